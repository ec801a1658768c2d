"""Whose code is calling: the user's, an installed package's, Python's or anyxp's own."""

from __future__ import annotations

import enum
import os
import sys
import sysconfig
from collections.abc import Sequence
from types import FrameType, ModuleType
from typing import Any

NAMESPACE = __name__.rpartition(".")[0]
_OWN_PACKAGES = ("anyxp", "anyxp_conformance", "anyxp_devices")
_STANDARD_LIBRARY = tuple({sysconfig.get_path(name) + os.sep for name in ("stdlib", "platstdlib")})
_SITES = frozenset(("site-packages", "dist-packages"))
_PANDAS_CONSTRUCTORS = ("sanitize_array", "array")
_ONLY_READING = ("scipy.spatial.transform.", "scipy.signal._signaltools.sosfilt")
"""These write to no argument, but their compiled code refuses a read-only one."""


class Owner(enum.Enum):
    """Who has written a module."""

    USER = enum.auto()
    PACKAGE = enum.auto()
    PYTHON = enum.auto()
    ANYXP = enum.auto()


_included: list[str] = []
_by_file: dict[str, Owner] = {}


def include(packages: list[str]) -> None:
    """Count these installed packages, or parts of them, as the user's own."""
    _included.extend(packages)
    _by_file.clear()


def is_imported_by(variables: dict[str, Any]) -> bool:
    """Return whether some variables hold `anyxp.numpy`, or one of its submodules or functions."""
    for value in list(variables.values()):
        home = getattr(value, "__name__", None) if type(value) is ModuleType else type(value).__module__
        if type(home) is str and home.startswith(NAMESPACE) and not hasattr(type(value), "__array__"):
            return True
    return False


def _owner_of(variables: dict[str, Any], path: str) -> Owner:
    spec = variables.get("__spec__")
    name = f"{getattr(spec, 'name', None) or variables.get('__name__')}."
    if name.partition(".")[0] in _OWN_PACKAGES:
        return Owner.ANYXP
    if name in ("__main__.", "__mp_main__.") or any(name.startswith(f"{one}.") for one in _included):
        return Owner.USER
    if not _SITES.isdisjoint(path.split(os.sep)):
        return Owner.USER if is_imported_by(variables) else Owner.PACKAGE
    is_pythons = path.startswith(_STANDARD_LIBRARY) or path.startswith("<frozen")
    return Owner.PYTHON if is_pythons and name.partition(".")[0] in sys.stdlib_module_names else Owner.USER


def owner(frame: FrameType | None) -> Owner:
    """Return whose code a frame runs. Text that was given to `exec` belongs to whoever runs it."""
    while frame is not None:
        path = frame.f_code.co_filename
        if (found := _by_file.get(path)) is not None:
            return found
        variables = frame.f_globals
        if not path.startswith("<") or path.startswith("<frozen"):
            return _by_file.setdefault(path, _owner_of(variables, str(variables.get("__file__") or path)))
        if variables.get("__file__") or variables.get("__name__") == "__main__":
            return _owner_of(variables, str(variables.get("__file__")))
        frame = frame.f_back
    return Owner.USER


def calling_frame() -> FrameType:
    """Return the innermost frame that is not anyxp's."""
    frame = sys._getframe(1)
    while frame.f_back is not None and owner(frame) is Owner.ANYXP:
        frame = frame.f_back
    return frame


def is_called_by_a_package() -> bool:
    """Return whether the caller is an installed package that was written for the real NumPy."""
    return owner(calling_frame()) is Owner.PACKAGE


def users_frame() -> FrameType:
    """Return the innermost frame of the user's own code, or else the innermost that is not anyxp's."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and (_by_file.get(frame.f_code.co_filename) or owner(frame)) is not Owner.USER:
        frame = frame.f_back
    return frame or calling_frame()


def caller_level() -> int:
    """Return the `stacklevel` at which a warning names the code that has called anyxp."""
    frame, level = sys._getframe(1), 1
    while frame.f_back is not None and owner(frame) is Owner.ANYXP:
        frame, level = frame.f_back, level + 1
    return level


def expects_an_ndarray(frame: FrameType) -> bool:
    """Return whether some code is better off if an array of a device passes for an ndarray.

    Most is, because it would take the array for a list. But pandas would keep it for its compiled code.
    """
    if owner(frame) is Owner.ANYXP:
        return False
    if str(frame.f_globals.get("__name__")).startswith("pandas."):
        return frame.f_code.co_name not in _PANDAS_CONSTRUCTORS
    return True


def is_numpys_shuffle(frame: FrameType) -> bool:
    """The real NumPy's `shuffle` asks whether an array is a sequence, and would then duplicate its rows."""
    if frame.f_code.co_name != "__instancecheck__" or frame.f_locals.get("cls") is not Sequence:
        return False
    return frame.f_back is not None and "shuffle" in frame.f_back.f_code.co_names


def needs_a_writable_copy(frame: FrameType | None) -> bool:
    """Return whether a package is reading an array that it must find writable, but never changes."""
    while frame is not None and owner(frame) is Owner.PACKAGE:
        if f"{frame.f_globals.get('__name__')}.{frame.f_code.co_name}".startswith(_ONLY_READING):
            return True
        frame = frame.f_back
    return False
