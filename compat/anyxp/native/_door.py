"""Bind a backend's functions into a native namespace.

A call in the standard's form gets anyxp's function. Any other call, such as one with the library's own
keywords or array subclasses, gets the function that the namespace started with.
"""

from __future__ import annotations

import inspect
import sys
from types import FunctionType, MethodType, ModuleType
from typing import Any

from .._backends.base import Kernel, Ops, function_at
from .._backends.loading import ops_for
from .._rules.declaring import PRIMITIVES
from ._creation import TAKE_A_DEVICE, Creation
from ._elementwise import elementwise
from ._inspection import dtype_test, info_class, limits

_ALSO_IN_LINALG = ("matmul", "matrix_transpose", "tensordot", "vecdot")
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
    found: dict[str, dict[str, Any]] = {"": {}, "linalg": {}, "fft": {}}
    for primitive in PRIMITIVES.values():
        if primitive.in_standard and primitive.path is not None and primitive.name not in ops.lacking:
            function, (module, _, name) = getattr(ops, primitive.name), primitive.path.rpartition(".")
            theirs = function_at(start, primitive.path) or function
            if primitive.arity:
                function = ops.follow_operands(elementwise(ops, name, theirs))
            elif name in TAKE_A_DEVICE:
                function = creation.bind(name, function, theirs)
            elif primitive.name in ops.overridden or isinstance(function, MethodType):
                function = ops.follow_operands(_either(ops, function, theirs))
            else:
                function = ops.follow_operands(function)
            found[module][name] = function
    ours = found[""]
    ours |= {name: limits(ops, getattr(start, name)) for name in ("finfo", "iinfo")}
    ours |= {name: getattr(ops, name) for name in ("can_cast", "result_type") if hasattr(ops, name)}
    ours["isdtype"] = dtype_test(ops, start.isdtype)
    ours["__array_namespace_info__"] = info_class(start.__array_namespace_info__, creation)
    found["linalg"] |= {name: ours[name] for name in _ALSO_IN_LINALG if name in ours}
    for name in ("fftfreq", "rfftfreq"):
        if (frequencies := function_at(start, f"fft.{name}")) is not None:
            found["fft"][name] = creation.bind(name, getattr(ops, name, frequencies), frequencies)
    _fill(names, start, ours, ops)
    for name in ("linalg", "fft"):
        if hasattr(start, name):
            names[name] = sys.modules[f"{owner}.{name}"] = ModuleType(f"{owner}.{name}")
            _fill(vars(names[name]), getattr(start, name), found[name], ops)


def _fill(names: dict[str, Any], start: Any, ours: dict[str, Any], ops: Ops) -> None:
    public = [name for name in dir(start) if not name.startswith("_") or name in _KEPT_DUNDERS]
    names.update({name: getattr(start, name) for name in public if hasattr(start, name)}, **ours)
    names["__all__"] = sorted({name for name in (*public, *ours) if name in names})
    if hasattr(start, "__version__"):
        names["__version__"] = start.__version__
    backends_own = {
        id(member.__func__) for member in vars(type(ops)).values() if type(member) is staticmethod
    }
    for name, function in ours.items():
        is_hidden = id(function) in backends_own and "._" in (function.__module__ or "")
        if (type(function) is FunctionType and is_hidden) or "<locals>" in getattr(
            function, "__qualname__", ""
        ):
            # So that it prints and pickles by its public name.
            function.__module__, function.__name__, function.__qualname__ = names["__name__"], name, name


def _same_parameters(signature: inspect.Signature, theirs: Kernel) -> bool:
    """Return whether the namespace's function is array-api-compat's, and takes no more than ours."""
    if not (inspect.isfunction(theirs) and theirs.__module__.startswith("array_api_compat")):
        return False
    return [(p.name, p.kind) for p in inspect.signature(theirs).parameters.values()] == [
        (p.name, p.kind) for p in signature.parameters.values()
    ]


def _either(ops: Ops, ours: Kernel, theirs: Kernel) -> Kernel:
    """Return the function that takes each call to the backend's own primitive or to the namespace's."""
    try:
        signature = inspect.signature(ours)
    except ValueError:  # it is compiled, and so is the library's
        return ours
    parameters = signature.parameters.values()
    if (
        ours is theirs
        or any(p.kind is p.VAR_KEYWORD for p in parameters)  # it hands the library's keywords on by itself
        or (ops.takes_arrays_only and _same_parameters(signature, theirs))
    ):
        if type(ours) is FunctionType:
            return ours
        return _described(lambda *args, **kwargs: ours(*args, **kwargs), ours, signature)
    positional = [p for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    most = sys.maxsize if any(p.kind is p.VAR_POSITIONAL for p in parameters) else len(positional)
    least = sum(p.default is p.empty for p in positional)
    keywords = frozenset(p.name for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY))
    array_type, is_plain = ops.array_type, ops.is_plain
    takes_anything = array_type is None and type(ops).is_plain is Ops.is_plain  # it names no class to keep to
    scalar_first = (
        (bool, int, float, complex) if {"x1", "condition"} & signature.parameters.keys() else (int,)
    )

    joins = most == 1 and "arrays" in signature.parameters
    takes_one, takes_two = least <= 1 <= most, least <= 2 <= most

    def is_ours(args: tuple[Any, ...]) -> bool:
        first = args[0]
        if takes_anything:
            return True
        if type(first) in (list, tuple):
            return joins and bool(first) and is_plain(first[0])
        return is_plain(first) or (type(first) in scalar_first and is_plain(args[-1]))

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

    return _described(function, ours, signature)


def _described(function: Kernel, ours: Kernel, signature: inspect.Signature) -> Kernel:
    function.__doc__ = ours.__doc__
    function.__signature__ = signature  # type: ignore[attr-defined]
    return function
