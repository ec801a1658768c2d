"""All that a function can read from outside, so that it is replayed only where a call would be the same.

`reads.py` says which names an instruction uses, and `purity.py` which code has no effects. `capture.py`
follows the names to the state, and `checks.py` compares that at each call. `execution.py` finds out which
instructions run.
"""
