"""The members of `Array`, which `_rules/members.py` declares for editors and type checkers.

Each class here is a subclass of `Array` only so that mypy holds its members to their declarations.
"""

from __future__ import annotations

from types import FunctionType

from .._core.array import Array
from .._interop.dask_protocol import Collection
from .._rules import spellings
from .._rules.dtypes import DType
from .numpy_methods import NumpyMethods, as_scalar, is_scalar_of, set_shape
from .operators import Operators
from .protocols import Protocols

_OF_A_CLASS = ("__module__", "__doc__", "__slots__", "__dict__", "__weakref__", "__annotations__")


def attach() -> None:
    """Give `Array` and `DType` all their members. Nothing adds to them later."""
    members = {**vars(NumpyMethods), **vars(Operators), **vars(Protocols), **vars(Collection)}
    members |= {name: spellings.Lacking(name) for name in spellings.MEMBERS}
    members["shape"] = vars(Array)["shape"].setter(set_shape)
    for name, member in members.items():
        if name not in _OF_A_CLASS:
            if type(member) is FunctionType:
                member.__name__, member.__qualname__ = name, f"Array.{name}"
            setattr(Array, name, member)
    for name, method in (("__call__", as_scalar), ("__instancecheck__", is_scalar_of)):
        setattr(DType, name, method)
