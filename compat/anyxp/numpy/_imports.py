"""Making `import numpy` give this namespace, in the user's own code alone.

`sys.modules` stays as it is, because installed packages need the real NumPy.
"""

from __future__ import annotations

import builtins
import functools
import importlib
import sys
from collections.abc import Callable
from typing import Any

from ._callers import NAMESPACE, Owner, owner


def _redirected(name: Any) -> str | None:
    """Return what the caller of a hook gets in the place of a module, if not that module."""
    is_numpys = type(name) is str and name.partition(".")[0] == "numpy"
    return (
        NAMESPACE + name.removeprefix("numpy")
        if is_numpys and owner(sys._getframe(2)) is Owner.USER
        else None
    )


def _without_this_frame(error: BaseException) -> None:
    """A bare `raise` then leaves the hook out of the traceback."""
    error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next


def redirect() -> Callable[[], None]:
    """Start to redirect imports. Return the function that stops it."""
    own_import, own_import_module = builtins.__import__, importlib.import_module

    @functools.wraps(own_import)
    def statement(
        name: Any, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        try:
            # Compiled code, such as pickle's, passes an empty list, and the globals of whoever called it.
            ours = None if level or (fromlist == [] and globals is not None) else _redirected(name)
            if ours is None:
                return own_import(name, globals, locals, fromlist, level)
            module = own_import(ours, globals, locals, fromlist, 0)
            return module if fromlist else sys.modules[NAMESPACE]
        except BaseException as error:
            _without_this_frame(error)
            raise

    @functools.wraps(own_import_module)
    def import_module(name: str, package: str | None = None) -> Any:
        try:
            return own_import_module(_redirected(name) or name, package)
        except BaseException as error:
            _without_this_frame(error)
            raise

    def stop() -> None:
        builtins.__import__, importlib.import_module = own_import, own_import_module

    builtins.__import__, importlib.import_module = statement, import_module
    return stop
