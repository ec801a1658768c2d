"""`jit` on NumPy in machine code.

`stretches.py` turns a record's nodes into the entries of a table, which `interpreter.py` walks. An entry
names a form and its arrays. A form is a list of steps, each of which calls a strided loop: NumPy's own, or
one that `fusing.py` has written for several operations. `compiler.py` makes and keeps the code.
"""
