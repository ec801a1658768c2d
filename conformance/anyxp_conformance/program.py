"""Starting a script or a module as `python` does."""

from __future__ import annotations

import builtins
import importlib.machinery
import importlib.util
import os
import pkgutil
import sys
from types import CodeType, ModuleType, TracebackType

from anyxp.numpy._callers import Owner, owner

from .errors import CannotRun


class Program:
    """Making one checks that it is there, and runs none of its code."""

    def __init__(self, name: str, arguments: list[str], is_module: bool) -> None:
        self._arguments, self._source, self.path = arguments, None, name
        self._module = name if is_module else None
        if is_module:
            self._folder = os.getcwd()
            _check_module(name, [self._folder, *sys.path[not sys.flags.safe_path :]])
        elif name != "-" and pkgutil.get_importer(name) is not None:  # a folder or a zip file
            self._module, self._folder = "__main__", os.path.abspath(name)
            if importlib.machinery.PathFinder.find_spec("__main__", [self._folder]) is None:
                raise CannotRun(f"{name} has no __main__.py. Name a script.")
        else:
            self._folder = "" if name == "-" else os.path.dirname(os.path.realpath(name))
            self._source = _read(name)

    def run(self) -> None:
        """Run it as `__main__`. An exception is shown with the program's own frames, and then ends Python."""
        if not sys.flags.safe_path or self._module == "__main__":
            sys.path[: not sys.flags.safe_path] = [self._folder]
        sys.argv = [self.path, *self._arguments]
        main = sys.modules["__main__"] = ModuleType("__main__")
        vars(main).update(__builtins__=builtins, __cached__=None)
        if sys.version_info < (3, 14):
            main.__annotations__ = {}
        try:
            exec(self._code(main), vars(main))
        except SystemExit:
            raise
        except BaseException as error:
            _keep_the_programs_frames(error, set())
            sys.excepthook(type(error), error, error.__traceback__)
            sys.excepthook = lambda *_: None  # Python still sets the exit status, or dies of the signal
            raise

    def _code(self, main: ModuleType) -> CodeType:
        if self._source is not None:
            main.__file__ = file = "<stdin>" if self.path == "-" else os.path.abspath(self.path)
            main.__loader__ = importlib.machinery.SourceFileLoader("__main__", file)
            return compile(self._source, file, "exec", dont_inherit=True)
        if self._module == "__main__":
            spec = importlib.machinery.PathFinder.find_spec("__main__", [self._folder])
        else:
            spec = importlib.util.find_spec(str(self._module))
            if spec is not None and spec.submodule_search_locations is not None:
                spec = importlib.util.find_spec(f"{self._module}.__main__")
            sys.argv[0] = spec.origin  # type: ignore[union-attr, assignment]
        assert spec is not None
        vars(main).update(__file__=spec.origin, __cached__=spec.cached, __loader__=spec.loader)
        vars(main).update(__package__=spec.parent, __spec__=spec)
        return spec.loader.get_code(spec.name)  # type: ignore[union-attr, no-any-return]


def _read(name: str) -> bytes:
    try:
        with open(sys.stdin.fileno() if name == "-" else name, "rb", closefd=name != "-") as file:
            return file.read()
    except OSError as error:
        raise CannotRun(f"cannot read the script {name!r} ({error.strerror}). Check its path.") from None


def find_module(name: str, path: list[str]) -> importlib.machinery.ModuleSpec | None:
    """Return a module's spec, without importing the packages that it is in."""
    top, *parts = name.split(".")
    spec = importlib.machinery.PathFinder.find_spec(top, path) if top else None
    spec = spec or (importlib.util.find_spec(top) if top else None)
    for part in parts:
        folders = list(spec.submodule_search_locations or ()) if spec else []
        spec = importlib.machinery.PathFinder.find_spec(part, folders) if part else None
    return spec


def _check_module(name: str, path: list[str]) -> None:
    spec = find_module(name, path)
    if spec is None:
        remedy = "Leave out -m to run a file." if name.endswith(".py") else "Check its name, or install it."
        raise CannotRun(f"there is no module {name!r}. {remedy}")
    if spec.submodule_search_locations is not None and find_module(f"{name}.__main__", path) is None:
        raise CannotRun(f"the package {name!r} has no __main__.py. Name one of its modules.")


def _keep_the_programs_frames(error: BaseException | None, seen: set[int]) -> None:
    """Take anyxp's frames out of the tracebacks of an exception and of those that led to it."""
    if error is None or id(error) in seen:
        return
    seen.add(id(error))
    entries, entry = [], error.__traceback__
    while entry is not None:
        entries.append(entry)
        entry = entry.tb_next
    for old in reversed(entries):
        if owner(old.tb_frame) is not Owner.ANYXP:
            entry = TracebackType(entry, old.tb_frame, old.tb_lasti, old.tb_lineno)
    error.__traceback__ = entry
    members = error.exceptions if isinstance(error, BaseExceptionGroup) else ()
    for other in (error.__cause__, error.__context__, *members):
        _keep_the_programs_frames(other, seen)
