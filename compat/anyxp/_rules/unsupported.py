"""The signal that a call may be right, but that anyxp or the device cannot make it.

`anyxp.numpy` falls back to NumPy on this signal and on no other error, so it must come before any effect.
It is a mark and not a class, because in `anyxp` these errors have the types that the standard asks for.
"""

from __future__ import annotations


def unsupported(problem: str, kind: type[Exception] = TypeError) -> Exception:
    """Return an error that carries the signal. The first sentence of `problem` is the reason in a report."""
    error = kind(problem)
    vars(error)["is_unsupported"] = True
    return error


def is_unsupported(error: BaseException) -> bool:
    """Return whether an error carries the signal."""
    return "is_unsupported" in vars(error)
