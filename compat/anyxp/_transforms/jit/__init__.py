"""`jit`, as a pipeline.

`function.py` finds the record for a call by its key (`keys.py`) and its `guards/`. If there is none,
`recording/` makes the call and notes its operations. `passes/` simplify and fuse them with the backends'
`engines.py`, and `replay/` runs the outcome. `loops.py` has the loop that a record can hold.
"""
