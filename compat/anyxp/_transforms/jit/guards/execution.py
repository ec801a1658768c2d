"""Telling a captured state of each instruction that really runs, beside any debugger or coverage tool."""

from __future__ import annotations

import sys
from collections.abc import Callable
from types import CodeType, FrameType
from typing import Any

from .capture import CapturedState
from .reads import Read, reads_of, with_nested


class Execution:
    """A trace function for one call, which passes every event on to the one that was there."""

    def __init__(self, state: CapturedState, on_obstacle: Callable[[], None]) -> None:
        self._state, self._on_obstacle = state, on_obstacle
        self._waiting: dict[CodeType, dict[int, Read]] = {}
        """For each code object that is followed, the reads that have not run yet."""
        self._compiled: set[CodeType] = set()
        """The code that was compiled during the call, as by `eval`."""
        self._frames: set[FrameType] = set()
        self._previous: Any = None

    def run(self, function: Callable[..., Any], /, *args: Any, **options: Any) -> Any:
        """Call a function under the trace."""
        self._previous, hook = sys.gettrace(), self._on_call
        self._hook = hook
        own = sys._getframe()
        own.f_trace_opcodes = True  # without which Python 3.12 reports no instruction of any frame
        sys.settrace(hook)
        own.f_trace_opcodes = False
        try:
            return function(*args, **options)
        finally:
            is_whole = sys.gettrace() is hook
            if is_whole:
                sys.settrace(self._previous)
            if not is_whole or self._frames:
                self._state.block("a debugger has taken over")
            self._frames.clear()
            del self._hook

    def _on_call(self, frame: FrameType, event: str, arg: Any) -> Any:
        theirs = None
        if self._previous is not None:
            theirs = self._previous(frame, event, arg)
            if sys.gettrace() is self._previous:  # coverage.py puts itself back at each call
                sys.settrace(self._hook)
        code = frame.f_code
        if code.co_name == "<module>" and frame.f_back in self._frames:
            self._compiled.update(with_nested(code))
        if (
            code not in self._state.scopes and code not in self._compiled
        ) or self._state.obstacle is not None:
            return theirs
        if code not in self._waiting:
            reads = reads_of(code)
            self._waiting[code] = dict(reads.by_offset)
            self._state.has_handlers |= reads.has_handlers
        self._frames.add(frame)
        frame.f_trace_opcodes = bool(self._waiting[code])
        frame.f_trace = local = self._following(self._waiting[code], theirs)
        return local

    def _following(self, waiting: dict[int, Read], theirs: Any) -> Any:
        state = self._state

        def trace(frame: FrameType, event: str, arg: Any) -> Any:
            nonlocal theirs
            if event == "opcode":
                if frame.f_lasti in waiting and state.obstacle is None:
                    state.execute(frame.f_code, waiting.pop(frame.f_lasti), frame.f_globals)
                    if state.obstacle is not None:
                        self._on_obstacle()
                return trace
            if event == "return":
                self._frames.discard(frame)
            if theirs is not None:
                theirs = theirs(frame, event, arg)
            return trace

        return trace
