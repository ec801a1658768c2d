"""NumPy's names that the standard spells otherwise, and the errors that say how."""

from __future__ import annotations

from typing import NoReturn

_RENAMED = {
    **{f"arc{name}": f"xp.a{name}" for name in ("cos", "cosh", "sin", "sinh", "tan", "tanh", "tan2")},
    "absolute": "xp.abs",
    "amax": "xp.max",
    "amin": "xp.min",
    "append": "xp.concat([x, values])",
    "around": "xp.round",
    "array": "xp.asarray(values, copy=True)",
    "array_equal": "a.shape == b.shape and xp.all(a == b)",
    "asanyarray": "xp.asarray",
    "ascontiguousarray": "xp.ascontiguous",
    "bitwise_not": "xp.bitwise_invert",
    "bool_": "xp.bool",
    "column_stack": "xp.stack(columns, axis=1)",
    "concatenate": "xp.concat",
    "conjugate": "xp.conj",
    "copy": "xp.asarray(x, copy=True)",
    "cross": "xp.linalg.cross",
    "cumprod": "xp.cumulative_prod",
    "cumsum": "xp.cumulative_sum",
    "diag": "xp.linalg.diagonal(x), or xp.eye(n) * v to build a matrix",
    "diagonal": "xp.linalg.diagonal",
    "dot": "xp.matmul, or a @ b",
    "double": "xp.float64",
    "fabs": "xp.abs",
    "fix": "xp.trunc",
    "flatnonzero": "xp.nonzero(xp.reshape(x, (-1,)))[0]",
    "flatten": "xp.reshape(x, (-1,), copy=True)",
    "fliplr": "xp.flip(x, axis=1)",
    "flipud": "xp.flip(x, axis=0)",
    "hstack": "xp.concat(arrays, axis=1), or axis=0 for 1-d arrays",
    "identity": "xp.eye",
    "inner": "xp.vecdot",
    "int_": "xp.int64",
    "intp": "xp.int64",
    "invert": "xp.bitwise_invert",
    "left_shift": "xp.bitwise_left_shift",
    "mod": "xp.remainder",
    "ndarray": "xp.Array",
    "ndim": "x.ndim",
    "outer": "xp.linalg.outer",
    "percentile": "xp.quantile(x, q / 100)",
    "power": "xp.pow",
    "promote_types": "xp.result_type",
    "ravel": "xp.reshape(x, (-1,))",
    "right_shift": "xp.bitwise_right_shift",
    "rint": "xp.round",
    "shape": "x.shape",
    "single": "xp.float32",
    "swapaxes": "xp.moveaxis or xp.permute_dims",
    "trace": "xp.linalg.trace",
    "transpose": "xp.permute_dims(x, axes), x.T or x.mT",
    "true_divide": "xp.divide",
    "unique": "xp.unique_values, unique_counts, unique_inverse or unique_all",
    "vdot": "xp.vecdot",
    "vstack": "xp.concat(arrays), or xp.stack for 1-d arrays",
}
LINALG = {"norm": "xp.linalg.vector_norm or xp.linalg.matrix_norm", "lstsq": "xp.linalg.pinv(a) @ b"}

_AS_FUNCTIONS = (
    *("argmax", "argmin", "argsort", "clip", "conj", "imag", "nonzero", "prod", "real", "repeat", "round"),
    *("searchsorted", "sort", "squeeze", "std", "take", "var"),
)
_RENAMED_METHODS = (
    *(
        "conjugate",
        "cumprod",
        "cumsum",
        "diagonal",
        "dot",
        "flatten",
        "ravel",
        "swapaxes",
        "trace",
        "transpose",
    ),
)
METHODS = {
    **{name: f"xp.{name}(x)" for name in _AS_FUNCTIONS},
    **{name: _RENAMED[name] for name in _RENAMED_METHODS},
    "fill": "x[...] = value",
    "itemsize": "x.dtype.itemsize",
    "strides": "xp.layout(x).strides",
}


def missing(owner: str, name: str, spellings: dict[str, str] = _RENAMED) -> NoReturn:
    """Raise the `AttributeError` for a name, with the standard's spelling if it has one."""
    if name not in spellings:
        raise AttributeError(f"{owner} has no attribute {name!r}")
    # With no object to search, Python adds no guess of its own, such as "stack" for "hstack".
    raise AttributeError(
        f"{owner} has no attribute {name!r}. The standard spells it {spellings[name]}.", obj=None
    )


class Misspelt:
    """Stands for a NumPy method on `Array`. A `__getattr__` there would slow every attribute."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, instance: object, owner: type) -> NoReturn:
        missing("'Array' object", self._name, METHODS)
