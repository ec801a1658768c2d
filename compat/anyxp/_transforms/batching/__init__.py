"""`vmap`: `function.py` starts the interpreter, which hands each operation to the rule of its family."""
