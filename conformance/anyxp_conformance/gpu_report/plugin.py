"""The pytest plugin inside the report's run of the tests. It leaves out those that need an absent package."""

from __future__ import annotations

import builtins
import importlib.util
import json
import random
import re
import sys
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

import anyxp as xp

from ..events import Stream


def _is_absent(package: str) -> bool:
    return package not in sys.modules and importlib.util.find_spec(package) is None


class _Absent:
    """Stands for a missing package. A file can import it, and a test that uses it is skipped."""

    def __init__(self, package: str) -> None:
        self._package = package

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # pytest looks into every global
            raise AttributeError(name)
        pytest.skip(f"needs {self._package}", allow_module_level=True)


def _import_lazily(folder: Path) -> None:
    """Only the files in `folder` get an `_Absent`. To anyxp and all else, the package stays missing."""
    plain = builtins.__import__

    def lenient(
        name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        try:
            return plain(name, globals, locals, fromlist, level)
        except ModuleNotFoundError as error:
            importer, package = Path((globals or {}).get("__file__") or ""), name.partition(".")[0]
            if error.name != package or not importer.is_relative_to(folder):
                raise
            return _Absent(package)

    builtins.__import__ = lenient


def _absent_package(text: str) -> str | None:
    """Return the package whose absence an error reports, even from another process or from anyxp."""
    named = re.findall(r"No module named '(\w+)", text)
    if "needs SciPy" in text:
        named.append("scipy")
    if "not installed" in text:
        named += [backend.library.partition(".")[0] for backend in xp.backends() if backend.name in text]
    return next(filter(_is_absent, named), None)


def _leave_out_for(report: pytest.TestReport | pytest.CollectReport, error: str) -> None:
    if package := _absent_package(error):
        report.outcome, report.longrepr = "skipped", ("", 0, f"Skipped: needs {package}")


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--anyxp-events", required=True)
    parser.addoption("--anyxp-job", required=True, help="a JSON file with `index`, `count` and `done`")


def pytest_configure(config: pytest.Config) -> None:
    _import_lazily(config.rootpath / "tests")
    config.pluginmanager.register(Stream(config.getoption("--anyxp-events")))


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    """Keep this job's share, shuffled so that what fits the time is a fair sample."""
    job = json.loads(Path(config.getoption("--anyxp-job")).read_text(encoding="utf-8"))
    done = set(job["done"])
    items.sort(key=lambda item: item.nodeid)
    random.Random(0).shuffle(items)
    items[:] = [item for item in items[job["index"] :: job["count"]] if item.nodeid not in done]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    call: pytest.CallInfo[None],
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if report.failed and call.excinfo:
        error = call.excinfo.value
        _leave_out_for(report, f"{error} {error.__cause__} {error.__context__}")
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report() -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
    report = yield
    if report.failed:
        _leave_out_for(report, report.longreprtext)
    return report
