"""The tests' oracle. anyxp follows recent NumPy whichever is installed, so an old one is corrected."""

from types import SimpleNamespace

import numpy as np

from anyxp_devices import release

RELEASE = release(np.__version__)


def _matvec(a, x):
    if a.ndim < 2 or x.ndim < 1:
        raise ValueError("too few dimensions")
    return (a @ x[..., None])[..., 0]


def _vecmat(x, a):
    if a.ndim < 2 or x.ndim < 1:
        raise ValueError("too few dimensions")
    return ((x.conj() if x.dtype.kind == "c" else x)[..., None, :] @ a)[..., 0, :]


def _size(a, axis=None):
    return np.size(a, None if axis is None else np.lib.array_utils.normalize_axis_index(axis, np.ndim(a)))


def _zero_if_empty(norm, usual):
    """The greatest of no sizes is 0, as the usual norm of none is."""

    def call(x, ord=usual, axis=None, keepdims=False):
        try:
            return norm(x, ord=ord, keepdims=keepdims, **({} if axis is None else {"axis": axis}))
        except ValueError as error:
            if "zero-size array to reduction operation maximum" not in str(error):
                raise
        return call(x, usual, axis, keepdims)

    return call


_top, _linalg = {}, {}
if RELEASE < (2, 2):
    _top |= {"matvec": _matvec, "vecmat": _vecmat}
if RELEASE < (2, 3):
    _linalg["vector_norm"] = _zero_if_empty(np.linalg.vector_norm, 2)
    _linalg["norm"] = _zero_if_empty(np.linalg.norm, None)
    _linalg["matrix_norm"] = _zero_if_empty(np.linalg.matrix_norm, "fro")
    _linalg["cond"] = lambda x, p=None: np.linalg.cond(x, p).real
if RELEASE < (2, 4):
    _top["size"] = _size

numpy = np
if _top:
    _top |= {"fft": np.fft, "linalg": SimpleNamespace(**vars(np.linalg) | _linalg)}
    numpy = SimpleNamespace(**vars(np) | _top)
