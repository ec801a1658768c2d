"""The counts of calls, fall-backs and transfers, by the line of the user's code that caused them.

Each process counts in a memory-mapped file of its own, so that a worker's counts survive its being killed.
"""

from __future__ import annotations

import json
import mmap
import tempfile
import threading
from dataclasses import dataclass
from pathlib import Path
from types import CodeType
from typing import Any

from ._callers import users_frame

COUNTS = ("calls", "fallbacks", "to_device", "to_host", "bytes")
_CALLS, _FALLBACKS, _TO_DEVICE, _TO_HOST, _BYTES = range(len(COUNTS))
_ROW = 8 * len(COUNTS)
_ROWS_AT_ONCE = mmap.ALLOCATIONGRANULARITY // 8


@dataclass
class Line:
    """What one line of a program has caused."""

    file: str
    line: int
    calls: int = 0
    fallbacks: int = 0
    reason: str | None = None
    """That of its first fall-back."""
    to_device: int = 0
    to_host: int = 0
    bytes: int = 0
    difference: str | None = None
    """The first that a repeated call has shown."""


class Tally:
    """The counts of this process, in a folder that it shares with the others of one run."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.start_anew()

    def start_anew(self) -> None:
        """Count in new files from now on, as the child of a fork must."""
        self._lock = threading.Lock()
        self._stem: Path | None = None
        self._by_instruction: dict[tuple[int, int], tuple[memoryview, CodeType]] = {}
        """It holds the code, so that no other gets the same `id`."""
        self._by_line: dict[tuple[str, int], memoryview] = {}
        self._noted: set[tuple[str, int, str]] = set()

    def _counts(self) -> memoryview:
        frame = users_frame()
        code = frame.f_code
        entry = self._by_instruction.get((id(code), frame.f_lasti))
        if entry is None:
            row = self._row(code.co_filename, frame.f_lineno or 0)
            entry = self._by_instruction[id(code), frame.f_lasti] = row, code
        return entry[0]

    def _row(self, file: str, line: int) -> memoryview:
        with self._lock:
            if (file, line) not in self._by_line:
                number = len(self._by_line)
                try:
                    if not number % _ROWS_AT_ONCE:
                        self._block = self._new_block(number * _ROW)
                    self._log({"file": file, "line": line, "row": number})
                except FileNotFoundError:  # this process has outlived the run, so nobody reads its counts
                    self._block = memoryview(bytearray(_ROWS_AT_ONCE * _ROW)).cast("q")
                start = number % _ROWS_AT_ONCE * len(COUNTS)
                self._by_line[file, line] = self._block[start : start + len(COUNTS)]
            return self._by_line[file, line]

    def _new_block(self, offset: int) -> memoryview:
        if self._stem is None:
            self._stem = Path(tempfile.mkdtemp(dir=self._folder))
        size = _ROWS_AT_ONCE * _ROW
        with (self._stem / "counts").open("a+b") as file:
            file.truncate(offset + size)
            return memoryview(mmap.mmap(file.fileno(), size, offset=offset)).cast("q")

    def _log(self, entry: dict[str, Any]) -> None:
        if self._stem is not None and self._stem.exists():
            with (self._stem / "lines").open("a", encoding="utf-8") as file:
                file.write(json.dumps(entry) + "\n")

    def _note(self, field: str, text: str) -> None:
        frame = users_frame()
        file, line = frame.f_code.co_filename, frame.f_lineno or 0
        if (file, line, field) not in self._noted:
            self._noted.add((file, line, field))
            self._log({"file": file, "line": line, field: text})

    def count_call(self) -> None:
        """Count a call that ran on the device."""
        self._counts()[_CALLS] += 1

    def count_fallback(self, reason: str) -> None:
        """Count a call that ran in NumPy instead."""
        self._counts()[_FALLBACKS] += 1
        self._note("reason", reason)

    def count_transfer(self, direction: str, nbytes: int) -> None:
        """Count a transfer "to_device" or "to_host"."""
        counts = self._counts()
        counts[_TO_HOST if direction == "to_host" else _TO_DEVICE] += 1
        counts[_BYTES] += nbytes

    def note_difference(self, text: str) -> None:
        """Note that a call's result is not NumPy's."""
        self._counts()
        self._note("difference", text)


def lines_in(folder: Path) -> list[Line]:
    """Return the sums over all the processes that have counted in a folder, by file and line."""
    lines: dict[tuple[str, int], Line] = {}
    for log in sorted(folder.glob("*/lines")):
        entries = log.read_text(encoding="utf-8").split("\n")[:-1]  # a process may have died within the last
        counts = memoryview(log.with_name("counts").read_bytes()).cast("q")
        for entry in map(json.loads, entries):
            line = lines.setdefault((entry["file"], entry["line"]), Line(entry["file"], entry["line"]))
            if "row" in entry:
                for i, name in enumerate(COUNTS, entry["row"] * len(COUNTS)):
                    setattr(line, name, getattr(line, name) + counts[i])
            line.reason = line.reason or entry.get("reason")
            line.difference = line.difference or entry.get("difference")
    return [lines[key] for key in sorted(lines)]
