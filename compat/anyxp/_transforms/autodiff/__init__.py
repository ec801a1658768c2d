"""Reverse-mode differentiation.

`tape.py` notes each operation with what its rule in `rules/` needs, which `residuals.py` keeps safe.
`backward.py` is the way back, and `masks.py` keeps what was not selected at 0. `gradients.py` and
`custom_rules.py` have the public functions.
"""
