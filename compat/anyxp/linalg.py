"""Linear algebra: the standard's extension, the rest of `numpy.linalg`, and four functions of SciPy's.

Half precision is computed in float32. Where a result is floating, integers give the default dtype.
"""

from numpy.linalg import LinAlgError

from anyxp_devices import publish

from ._numpy.linear_algebra import cond, lstsq, multi_dot, norm, tensorinv, tensorsolve
from ._numpy.matrix_functions import cho_solve, expm, lu, solve_triangular
from ._rules.results import EighResult, EigResult, QRResult, SlogdetResult, SVDResult
from ._standard.linalg import (
    cholesky,
    cross,
    det,
    diagonal,
    eig,
    eigh,
    eigvals,
    eigvalsh,
    inv,
    matrix_norm,
    matrix_power,
    matrix_rank,
    outer,
    pinv,
    qr,
    slogdet,
    solve,
    svd,
    svdvals,
    trace,
    vector_norm,
)
from ._standard.linear_algebra import matmul, matrix_transpose, tensordot, vecdot

__all__ = [
    "LinAlgError", "cholesky", "cond", "cross", "det", "diagonal", "eig", "eigh", "eigvals", "eigvalsh",
    "inv", "lstsq", "matmul", "matrix_norm", "matrix_power", "matrix_rank", "matrix_transpose", "multi_dot",
    "norm", "outer", "pinv", "qr", "slogdet", "solve", "svd", "svdvals", "tensordot", "tensorinv",
    "tensorsolve", "trace", "vecdot", "vector_norm", "cho_solve", "expm", "lu", "solve_triangular",
]  # fmt: skip

publish("anyxp", matmul, matrix_transpose, tensordot, vecdot)
publish(__name__, EighResult, EigResult, QRResult, SlogdetResult, SVDResult, *map(globals().get, __all__))
