"""The standard's function names, and which dtypes each elementwise function takes."""

from __future__ import annotations

TO_FLOAT, TO_INT8, TO_BOOL = "float", "int8", "bool"

# Names, the dtype kinds that a backend must compute on, and what other bool or integer input becomes.
_UNARY: list[tuple[str, str, str | None]] = [
    ("acos acosh asin asinh atan atanh cos cosh exp expm1 log log10 log1p log2", "fc", TO_FLOAT),
    ("reciprocal sin sinh sqrt tan tanh", "fc", TO_FLOAT),
    ("signbit", "f", TO_FLOAT),
    ("abs imag isfinite isinf isnan real round", "biufc", None),
    ("ceil floor trunc", "biuf", None),
    ("negative positive sign", "iufc", None),
    ("conj square", "iufc", TO_INT8),
    ("bitwise_invert", "biu", None),
    ("logical_not", "b", TO_BOOL),
]
_BINARY: list[tuple[str, str, str | None]] = [
    ("divide", "fc", TO_FLOAT),
    ("atan2 copysign hypot logaddexp nextafter", "f", TO_FLOAT),
    ("add maximum minimum multiply", "biufc", None),
    ("equal not_equal greater greater_equal less less_equal", "biufc", None),
    ("subtract", "iufc", None),
    ("pow", "iufc", TO_INT8),
    ("floor_divide remainder", "iuf", TO_INT8),
    ("bitwise_and bitwise_or bitwise_xor", "biu", None),
    ("bitwise_left_shift bitwise_right_shift", "iu", TO_INT8),
    ("logical_and logical_or logical_xor", "b", TO_BOOL),
]

UNARY = {name: (kinds, lift) for names, kinds, lift in _UNARY for name in names.split()}
BINARY = {name: (kinds, lift) for names, kinds, lift in _BINARY for name in names.split()}
ELEMENTWISE = UNARY | BINARY

COMPARISONS = ("equal", "not_equal", "greater", "greater_equal", "less", "less_equal")
IN_PLACE = (
    *("add", "subtract", "multiply", "divide", "floor_divide", "remainder", "pow"),
    *("bitwise_and", "bitwise_or", "bitwise_xor", "bitwise_left_shift", "bitwise_right_shift"),
)

OPERATORS = {
    **{"add": "add", "sub": "subtract", "mul": "multiply", "truediv": "divide", "pow": "pow"},
    **{"floordiv": "floor_divide", "mod": "remainder", "abs": "abs", "neg": "negative", "pos": "positive"},
    **{"and": "bitwise_and", "or": "bitwise_or", "xor": "bitwise_xor", "invert": "bitwise_invert"},
    **{"lshift": "bitwise_left_shift", "rshift": "bitwise_right_shift"},
    **dict(zip(("eq", "ne", "gt", "ge", "lt", "le"), COMPARISONS, strict=True)),
}
"""The function behind each of Python's operators."""

CREATION = (
    *("arange", "asarray", "empty", "empty_like", "eye", "from_dlpack", "full", "full_like"),
    *("linspace", "ones", "ones_like", "zeros", "zeros_like", "astype"),
)
"""The functions that take `device=`."""

STRUCTURAL = (
    *("meshgrid", "tril", "triu", "clip", "take", "take_along_axis"),
    *("matmul", "matrix_transpose", "tensordot", "vecdot"),
    *("broadcast_arrays", "broadcast_to", "concat", "expand_dims", "flip", "moveaxis", "permute_dims"),
    *("repeat", "reshape", "roll", "squeeze", "stack", "tile", "unstack"),
    *("argmax", "argmin", "count_nonzero", "nonzero", "searchsorted", "where"),
    *("isin", "unique_all", "unique_counts", "unique_inverse", "unique_values", "argsort", "sort"),
    *("cumulative_prod", "cumulative_sum", "max", "mean", "min", "prod", "std", "sum", "var"),
    *("all", "any", "diff"),
)
LINALG = (
    *("cholesky", "cross", "det", "diagonal", "eig", "eigh", "eigvals", "eigvalsh", "inv", "matrix_norm"),
    *("matrix_power", "matrix_rank", "outer", "pinv", "qr", "slogdet", "solve", "svd", "svdvals"),
    *("trace", "vector_norm"),
)
LINALG_ALSO_ON_TOP = ("matmul", "matrix_transpose", "tensordot", "vecdot")
FFT = (
    *("fft", "ifft", "fftn", "ifftn", "rfft", "irfft", "rfftn", "irfftn", "hfft", "ihfft"),
    *("fftshift", "ifftshift"),
)
EXTRAS = ("bincount", "einsum", "put_along_axis", "quantile")
