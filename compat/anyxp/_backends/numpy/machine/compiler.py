"""Making machine code when that pays, and keeping it on disk.

Numba compiles the interpreter. Its LLVM, which alone loads in a fraction of the time, does all the rest.
"""

from __future__ import annotations

import contextlib
import ctypes
import functools
import hashlib
import importlib.util
import logging
import math
import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from anyxp_devices import fork_safe_lock

_PATIENCE = 6
"""Compiling may take this many times as long as `jit` has spent, since later runs gain from it too."""
_TO_LOAD, _TO_COMPILE = 0.06, 2.0
"""Seconds, roughly, for an interpreter from disk and for a new one."""
_ENTRY = "anyxp_entry"
_lock = fork_safe_lock()
_engines: list[Any] = []
"""They own the machine code."""


class Compiler:
    """The state of this process."""

    credit = 0.0
    """The seconds that may go into compiling. A loop that takes longer leaves a debt."""
    walk: Callable[..., int] | None = None
    problem: str | None = None
    """Why there is no machine code."""


def earn(seconds: float) -> None:
    """Note that `jit` has spent time which machine code would have saved."""
    Compiler.credit += _PATIENCE * seconds


def cache_folder() -> Path:
    """Return where machine code is kept."""
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(os.environ.get("ANYXP_CACHE_DIR") or Path(home, "anyxp"))


@functools.cache
def _target() -> tuple[Any, Callable[[], Any], str]:
    """Return LLVM, what makes a target for this processor, and what tells its code from any other."""
    from llvmlite import binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    triple, cpu, features = (
        llvm.get_process_triple(),
        llvm.get_host_cpu_name(),
        llvm.get_host_cpu_features().flatten(),
    )
    make = functools.partial(
        llvm.Target.from_triple(triple).create_target_machine,
        cpu,
        features,
        2,
        codemodel="jitdefault",
        jit=True,
    )
    return llvm, make, f"{llvm.llvm_version_info} {triple} {cpu} {features}"


def _cached(path: Path, make: Callable[[], bytes]) -> bytes:
    """A file begins with the digest of its name and its code, so a damaged or foreign one is made anew."""

    def digest(code: bytes) -> bytes:
        return hashlib.sha256(path.name.encode() + code).digest()

    with contextlib.suppress(OSError):
        if (stored := path.read_bytes())[:32] == digest(stored[32:]):
            return stored[32:]
    code = make()
    with contextlib.suppress(OSError):
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            (new := Path(folder, path.name)).write_bytes(digest(code) + code)
            new.replace(path)
    return code


def _loaded(prefix: str, make: Callable[[], Any]) -> int:
    """Return the address of the entry of a module, which is made only if the cache lacks it."""
    llvm, target, machine = _target()
    path = cache_folder() / f"{prefix}-{_name(machine)}.bin"
    code = _cached(path, lambda: target().emit_object(make()))
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target())
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    _engines.append(engine)
    if not (address := engine.get_function_address(_ENTRY)):
        raise RuntimeError("the machine code has no entry")
    return int(address)


def _name(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:24]


@functools.cache
def _interpreters_name() -> str:
    sources = [Path(__file__).with_name(name).read_text("utf-8") for name in ("interpreter.py", "table.py")]
    return _name(f"{sources} {object.__basicsize__} {tuple.__basicsize__}")


def _interpreter_module() -> Any:
    from .interpreter import as_llvm

    llvm, target, _ = _target()
    text, name = as_llvm()  # type: ignore[no-untyped-call]
    module = llvm.parse_assembly(text)
    for symbol in (*module.functions, *module.global_variables):
        if not symbol.is_declaration and symbol.name != name:
            symbol.linkage = "internal"
    module.get_function(name).name = _ENTRY
    passes = llvm.create_pass_builder(target(), llvm.create_pipeline_tuning_options(speed_level=1))
    passes.getModulePassManager().run(module, passes)
    needs = [one.name for one in module.functions if one.is_declaration and not one.name.startswith("llvm.")]
    if needs:  # for which LLVM would end the process
        raise RuntimeError(f"the interpreter needs {needs[0]}")
    return module


def _attempt(what: str, function: Callable[[], int], is_free: bool) -> int:
    started = time.perf_counter()
    try:
        return function()
    except Exception as error:
        Compiler.problem = f"{what} failed to compile ({type(error).__name__}: {error})"
        logging.getLogger("anyxp").info("%s", Compiler.problem)
        return 0
    finally:
        Compiler.credit -= 0 if is_free else time.perf_counter() - started


@functools.cache
def _price(folder: Path) -> float:
    return _TO_LOAD if any(folder.glob(f"{_interpreters_name()}-*")) else _TO_COMPILE


def is_ready(seconds: float) -> bool:
    """Return whether the interpreter is there. Get it, if this much more time, or infinity, earns it."""
    if not (insists := seconds == math.inf):
        earn(seconds)
    if Compiler.walk is None and Compiler.problem is None and (insists or Compiler.credit >= _TO_LOAD):
        with _lock:
            if Compiler.walk is not None or Compiler.problem is not None:
                pass
            elif not _has_numba() or ctypes.sizeof(ctypes.c_void_p) != 8:
                Compiler.problem = 'Numba is not installed. The extra "jit" brings it'
            elif insists or Compiler.credit >= _price(cache_folder()):
                make = functools.partial(_loaded, _interpreters_name(), _interpreter_module)
                if address := _attempt("Numba's interpreter", make, is_free=True):
                    Compiler.walk = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p)(address)
    return Compiler.walk is not None


def _has_numba() -> bool:
    try:
        return importlib.util.find_spec("numba") is not None
    except ImportError:
        return False


_loops: dict[str, int] = {}


def loop_address(source: str, insists: bool = False) -> int | None:
    """Return the address of a loop in LLVM's language: 0 if it fails, None until it is earned."""
    if source not in _loops and (insists or Compiler.credit > 0):
        with _lock:
            text = source.replace("@entry", f"@{_ENTRY}")
            _loops[source] = _attempt(
                "A loop", lambda: _loaded(_name(source), lambda: _target()[0].parse_assembly(text)), insists
            )
    return _loops.get(source)
