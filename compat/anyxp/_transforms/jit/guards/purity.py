"""The code that is known to depend on its arguments alone, and to change nothing else."""

from __future__ import annotations

import collections
import re
import sys
import types
from typing import Any

import numpy as np

CONTAINERS = (collections.OrderedDict, dict, list, tuple, set, frozenset, collections.deque, bytearray)

_STANDARD = frozenset(
    """abc _abc bisect _bisect builtins cmath collections _collections contextlib copy copyreg dataclasses
    enum fractions functools _functools heapq _heapq itertools math numbers operator _operator reprlib
    statistics string types typing""".split()
)
_NUMERIC = ("anyxp", "anyxp_devices", "array_api_compat", "numpy")
_WITH_EFFECTS = frozenset(("random", "testing", "ctypeslib", "f2py", "npyio", "_npyio_impl", "format"))
"""Submodules of the numeric packages."""
_EFFECT = re.compile(
    "set_|seterr|setbufsize|register_|save|load|show_|get_(print|num|incl)|(gen)?from(txt|file|regex)"
    "|(memory_info|cpu_count|info|test|memmap|datetime64)$"
)
"""How the names of their other functions begin that read or change the state of the process."""
_IMPURE_BUILTINS = frozenset("breakpoint exit globals help id input open print quit __import__".split())
_REFLECTIVE = frozenset(
    """attrgetter asdict astuple copy deepcopy delattr dir getattr hasattr methodcaller replace setattr
    vars""".split()
)
MAKING_TEXT = frozenset(("repr", "str", "ascii", "format"))
RUNNING_TEXT = (eval, exec)
REFLECTIVE_ATTRIBUTES = frozenset(
    "__dict__ __getattribute__ __setattr__ __delattr__ __getstate__ __reduce_ex__ format format_map".split()
)
"""With one of these, or with a reflective function, code can reach attributes that it does not name."""
IMPURE_ATTRIBUTES = frozenset("tofile dump ctypes __globals__ __subclasses__ f_globals f_locals".split())

_HEAP_TYPE = 1 << 9
_SEE_THROUGH = (object, int, float, complex, str, types.SimpleNamespace, collections.defaultdict, *CONTAINERS)
"""The compiled classes whose instances keep all their state where it can be read."""


def home_of(thing: Any) -> str:
    """Return the name of the module whose code a function or a class runs."""
    if type(thing) is types.FunctionType:  # a wrapper has the `__module__` of what it wraps
        return str(thing.__globals__.get("__name__"))
    if isinstance(thing, np.ufunc):
        return "numpy" if getattr(np, thing.__name__, None) == thing else ""
    return str(getattr(thing, "__module__", None) or type(thing).__module__)


def is_trusted(module: str) -> bool:
    """Return whether a module's code is known, so that it need not be read."""
    package = module.partition(".")[0]
    if package in _NUMERIC:
        return True
    file = getattr(sys.modules.get(package), "__file__", None)  # the user may have a module of that name
    return package in _STANDARD and (file is None or file.startswith((sys.base_prefix, sys.base_exec_prefix)))


def is_numeric(module: str) -> bool:
    """Return whether a module belongs to anyxp, to array-api-compat or to NumPy."""
    return module.partition(".")[0] in _NUMERIC


def is_pure(module: str, name: str) -> bool:
    """Return whether a function or a class of a trusted module is pure."""
    if is_numeric(module):
        return _WITH_EFFECTS.isdisjoint(module.split(".")) and not _EFFECT.match(name)
    return is_trusted(module) and not (module == "builtins" and name in _IMPURE_BUILTINS)


def is_reflective(module: str, name: str) -> bool:
    """Return whether a trusted function reads attributes by names that are computed."""
    return name in _REFLECTIVE and not is_numeric(module)


def is_compiled(cls: type) -> bool:
    """Return whether a class itself, apart from its bases, is not written in Python."""
    members = vars(cls)
    return not cls.__flags__ & _HEAP_TYPE or any(
        type(members.get(name)) in (types.BuiltinFunctionType, types.WrapperDescriptorType)
        for name in ("__new__", "__init__", "__next__", "__call__")
    )


def is_transparent(cls: type) -> bool:
    """Return whether all the state of an instance is in its attributes, its items or its value."""
    return all(
        base in _SEE_THROUGH or base.__module__ == "typing" or not is_compiled(base) for base in cls.__mro__
    )
