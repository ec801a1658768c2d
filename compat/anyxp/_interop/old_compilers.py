"""Before 2.13, Torch's compiler follows `object.__new__` only where it is spelled out.

Spelling it out would slow every call on every library. So the modules hold it as `new`, which is replaced
once such a Torch is in use.
"""

from __future__ import annotations

import sys
from typing import Any

from anyxp_devices import release

from .._backends.base import Ops
from .._core.placement import on_first_use


def _spelled_out(cls: type) -> Any:
    return object.__new__(cls)


def _adapt(backend: Ops) -> None:
    torch = sys.modules.get("torch")
    if backend.is_compiling and torch and release(torch.__version__) < (2, 13):
        for name, module in list(sys.modules.items()):
            if name.startswith("anyxp._") and vars(module).get("new") is object.__new__:
                vars(module)["new"] = _spelled_out


def register() -> None:
    """Adapt at the first use of a backend that has a compiler."""
    on_first_use.append(_adapt)
