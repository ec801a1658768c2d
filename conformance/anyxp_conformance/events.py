"""A pytest plugin that tells another process what happens in a run."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

import pytest


class Stream:
    """Appends one line of JSON per event, so that a crash loses nothing before it."""

    def __init__(self, path: str, versions: Callable[[], dict[str, str]] = dict) -> None:
        self._path, self._versions = path, versions

    def _emit(self, **event: Any) -> None:
        with open(self._path, "a", encoding="utf-8") as file:
            file.write(json.dumps(event) + "\n")

    def _emit_outcome(self, report: pytest.CollectReport | pytest.TestReport) -> None:
        message = report.longrepr[2] if isinstance(report.longrepr, tuple) else report.longreprtext
        self._emit(event="outcome", id=report.nodeid, outcome=report.outcome, message=message)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            self._emit_outcome(report)

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self._emit(event="collected", total=len(session.items), versions=self._versions())

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self._emit(event="start", id=nodeid)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "call" or not report.passed:
            self._emit_outcome(report)

    def pytest_sessionfinish(self) -> None:
        self._emit(event="finished")
