"""Bind a backend's functions into a native namespace.

A call in the standard's form gets anyxp's function. Any other call, such as one with the library's own
keywords or array subclasses, gets the function that the namespace started with.
"""

from __future__ import annotations

import inspect
import sys
from types import ModuleType
from typing import Any

from .._backends import ops_for
from .._backends.base import Kernel, Ops
from .._names import CREATION, ELEMENTWISE, FFT, LINALG, LINALG_ALSO_ON_TOP, STRUCTURAL
from ._creation import Creation
from ._elementwise import elementwise
from ._inspection import dtype_test, info_class, limits

_KEPT_DUNDERS = ("__array_api_version__", "__array_namespace_info__")


def plugin_namespace(backend: str) -> ModuleType:
    """Return a new native namespace for a backend that has no module here."""
    module = sys.modules[f"anyxp.native.{backend}"] = ModuleType(f"anyxp.native.{backend}")
    open_door(vars(module), backend, ops_for(backend).namespace)
    return module


def open_door(names: dict[str, Any], backend: str, start: Any) -> None:
    """Fill a module's `names` from the namespace `start`, then put the backend's functions over them."""
    ops, owner = ops_for(backend), names["__name__"]
    creation = Creation(ops, backend)
    ours: dict[str, Any] = {
        name: ops.follow_operands(elementwise(ops, name, getattr(start, name))) for name in ELEMENTWISE
    }
    ours |= _standard_calls(ops, STRUCTURAL, start)
    ours |= {name: creation.bind(name, *pair) for name, pair in _pairs(ops, CREATION, start).items()}
    ours |= {name: limits(ops, getattr(start, name)) for name in ("finfo", "iinfo")}
    ours |= {name: getattr(ops, name) for name in ("can_cast", "result_type") if hasattr(ops, name)}
    ours["isdtype"] = dtype_test(ops, start.isdtype)
    ours["__array_namespace_info__"] = info_class(start.__array_namespace_info__, creation)
    _fill(names, start, ours)

    extensions = {}
    if hasattr(start, "linalg"):
        on_top = {name: ours[name] for name in LINALG_ALSO_ON_TOP if name in ours}
        extensions["linalg"] = _standard_calls(ops, LINALG, start.linalg) | on_top
    if hasattr(start, "fft"):
        extensions["fft"] = _standard_calls(ops, FFT, start.fft) | {
            name: creation.bind(name, getattr(start.fft, name), getattr(start.fft, name))
            for name in ("fftfreq", "rfftfreq")
        }
    for name, functions in extensions.items():
        names[name] = sys.modules[f"{owner}.{name}"] = ModuleType(f"{owner}.{name}")
        _fill(vars(names[name]), getattr(start, name), functions)


def _fill(names: dict[str, Any], start: Any, ours: dict[str, Any]) -> None:
    public = [name for name in dir(start) if not name.startswith("_") or name in _KEPT_DUNDERS]
    names.update({name: getattr(start, name) for name in public if hasattr(start, name)}, **ours)
    names["__all__"] = sorted({name for name in (*public, *ours) if name in names})
    if hasattr(start, "__version__"):
        names["__version__"] = start.__version__
    for name, function in ours.items():
        if "<locals>" in getattr(function, "__qualname__", ""):  # so that it prints and pickles by name
            function.__module__, function.__name__, function.__qualname__ = names["__name__"], name, name


def _pairs(ops: Ops, names: tuple[str, ...], start: Any) -> dict[str, tuple[Kernel, Kernel]]:
    """Return the backend's function and the namespace's, which may lack it."""
    ours = {name: getattr(ops, name) for name in names if name not in ops.lacking}
    return {name: (function, getattr(start, name, function)) for name, function in ours.items()}


def _standard_calls(ops: Ops, names: tuple[str, ...], start: Any) -> dict[str, Kernel]:
    return {
        name: ops.follow_operands(_either(ops, *pair)) for name, pair in _pairs(ops, names, start).items()
    }


def _same_parameters(signature: inspect.Signature, theirs: Kernel) -> bool:
    """Return whether the namespace's function is array-api-compat's, and takes no more than ours."""
    if not (inspect.isfunction(theirs) and theirs.__module__.startswith("array_api_compat")):
        return False
    return [(p.name, p.kind) for p in inspect.signature(theirs).parameters.values()] == [
        (p.name, p.kind) for p in signature.parameters.values()
    ]


def _either(ops: Ops, ours: Kernel, theirs: Kernel) -> Kernel:
    if ours is theirs or not getattr(ours, "__module__", "").startswith("anyxp"):
        return ours
    signature = inspect.signature(ours)
    parameters = signature.parameters.values()
    if any(p.kind is p.VAR_KEYWORD for p in parameters):  # it hands the library's keywords on by itself
        return ours
    if ops.takes_arrays_only and _same_parameters(signature, theirs):
        return ours
    positional = [p for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    most = sys.maxsize if any(p.kind is p.VAR_POSITIONAL for p in parameters) else len(positional)
    least = sum(p.default is p.empty for p in positional)
    keywords = frozenset(p.name for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY))
    array_type, is_plain = ops.array_type, ops.is_plain

    joins = most == 1 and "arrays" in signature.parameters
    takes_one, takes_two = least <= 1 <= most, least <= 2 <= most

    def is_ours(args: tuple[Any, ...]) -> bool:
        first = args[0]
        if type(first) in (list, tuple):
            return joins and bool(first) and is_plain(first[0])
        return is_plain(first) or (type(first) is int and is_plain(args[-1]))

    def function(*args: Any, **kwargs: Any) -> Any:
        count = len(args)
        if count and (type(args[0]) is array_type or is_ours(args)):
            if not kwargs:
                if count == 1 and takes_one:  # these calls are quicker without a star
                    return ours(args[0])
                if count == 2 and takes_two:
                    return ours(args[0], args[1])
                if least <= count <= most:
                    return ours(*args)
            elif count <= most and keywords.issuperset(kwargs):
                return ours(*args, **kwargs)
        return theirs(*args, **kwargs)

    function.__doc__ = ours.__doc__
    function.__signature__ = signature  # type: ignore[attr-defined]
    return function
