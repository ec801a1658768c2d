"""One run of a program: its imports are redirected and its calls counted, in its worker processes too."""

from __future__ import annotations

import contextlib
import dataclasses
import json
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from anyxp_devices import after_a_fork

from .._core.transfer_counts import observers
from . import _callers, _imports
from ._tally import Line, Tally, lines_in
from ._watching import Watch, is_watched

VARIABLE = "ANYXP_RUN"
_WORKER_SITE = str(Path(__file__).with_name("_worker_site"))


@dataclasses.dataclass
class Options:
    """What a worker must know of the run, besides the device and the dtype policy."""

    include: list[str] = dataclasses.field(default_factory=list)
    is_strict: bool = False
    checks: bool = False


def _count_anew() -> None:
    if Watch.tally is not None:
        Watch.tally.start_anew()


after_a_fork(_count_anew)


@contextlib.contextmanager
def _taking_part(options: Options, folder: Path) -> Iterator[None]:
    _callers.include(options.include)
    tally = Watch.tally = Tally(folder)
    Watch.is_strict, Watch.checks = options.is_strict, options.checks
    is_watched.append(None)
    observers.append(tally.count_transfer)
    stop = _imports.redirect()
    try:
        yield
    finally:
        stop()
        observers.remove(tally.count_transfer)
        is_watched.pop()
        Watch.tally, Watch.is_strict, Watch.checks = None, False, False


@contextlib.contextmanager
def _in_the_environment(variables: dict[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in variables}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name, value in before.items():
            os.environ.pop(name, None) if value is None else os.environ.update({name: value})


_open: set[Run] = set()
"""A run ends if it is collected, and a worker forked by a recent Python drops its exit handler."""


class Run:
    """It begins when it is made. A new Python process joins it through `_worker_site/sitecustomize.py`."""

    def __init__(self, options: Options) -> None:
        self.options, self._pid, self._stack = options, os.getpid(), contextlib.ExitStack()
        self._folder = Path(tempfile.mkdtemp(prefix="anyxp-run-"))
        message = {"prefix": sys.prefix, "folder": str(self._folder), **dataclasses.asdict(options)}
        paths = os.pathsep.join(filter(None, (_WORKER_SITE, os.environ.get("PYTHONPATH"))))
        self._stack.callback(shutil.rmtree, self._folder, ignore_errors=True)
        self._stack.enter_context(_in_the_environment({VARIABLE: json.dumps(message), "PYTHONPATH": paths}))
        self._stack.enter_context(_taking_part(options, self._folder))
        _open.add(self)
        self._stack.callback(_open.remove, self)

    @property
    def is_here(self) -> bool:
        """Whether this is the process that began the run, and not a fork of it."""
        return os.getpid() == self._pid

    def lines(self) -> list[Line]:
        """Return the counts of all its processes so far."""
        return lines_in(self._folder)

    def end(self) -> None:
        """Undo all that the run has set up."""
        self._stack.close()


_joined = contextlib.ExitStack()


def join(message: dict[str, object]) -> None:
    """Take part in the run that has started this process, for as long as the process lives."""
    folder, _ = Path(str(message.pop("folder"))), message.pop("prefix")
    _joined.enter_context(_taking_part(Options(**message), folder))  # type: ignore[arg-type]
