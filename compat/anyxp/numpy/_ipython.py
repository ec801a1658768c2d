"""`%load_ext anyxp`: a run whose program is the cells."""

from __future__ import annotations

import atexit
import dataclasses
import os
import sys
from typing import Any

from anyxp_devices import get_default_device

from . import _report
from ._run import Options, Run
from ._tally import COUNTS, Line


class _Extension:
    """Reports after each cell that fell back, and on all cells at the end."""

    def __init__(self, shell: Any) -> None:
        self._shell, self._run = shell, Run(Options())
        self._before: dict[tuple[str, int], Line] = {}
        shell.events.register("post_run_cell", self._after_a_cell)
        atexit.register(self.end)

    def _after_a_cell(self, result: object) -> None:
        lines = {(line.file, line.line): line for line in self._run.lines()}
        new = [_since(line, self._before.get(key, Line(*key))) for key, line in lines.items()]
        self._before = lines
        if any(line.fallbacks for line in new):
            _show(new)

    def end(self) -> None:
        atexit.unregister(self.end)
        if self._run.is_here:
            self._shell.events.unregister("post_run_cell", self._after_a_cell)
            _show(self._run.lines())
            self._run.end()


def _since(now: Line, then: Line) -> Line:
    return dataclasses.replace(now, **{name: getattr(now, name) - getattr(then, name) for name in COUNTS})


def _show(lines: list[Line]) -> None:
    print(_report.as_text(str(get_default_device()), lines, False, os.getcwd()), file=sys.stderr)


_loaded: list[_Extension] = []


def load_ipython_extension(shell: Any) -> None:
    """From now on, have `import numpy` in a cell give `anyxp.numpy`."""
    if not _loaded:
        _loaded.append(_Extension(shell))


def unload_ipython_extension(shell: Any) -> None:
    """Give the report, and let `import numpy` give NumPy again."""
    if _loaded:
        _loaded.pop().end()
