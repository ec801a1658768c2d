"""The pytest plugin inside a run of the official suite: it sets Hypothesis up and streams the outcomes."""

from __future__ import annotations

import json
import os
import platform
import sys
from typing import Any

import pytest
from hypothesis import HealthCheck, Phase, settings


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--anyxp-events", required=True)
    parser.addoption("--anyxp-examples", type=int, required=True)
    parser.addoption("--anyxp-random", action="store_true")


@pytest.hookimpl(trylast=True)
def pytest_configure(config: pytest.Config) -> None:
    examples = config.getoption("--anyxp-examples")
    # The suite's own options: it derives a smaller count from the first, and the run excludes nothing.
    config.option.hypothesis_max_examples = examples
    config.option.skips_file = config.option.xfails_file = os.devnull
    settings.register_profile(
        "anyxp",
        max_examples=examples,
        derandomize=not config.getoption("--anyxp-random"),
        database=None,
        deadline=None,
        suppress_health_check=[HealthCheck.too_slow],  # speed depends on the machine's load
        phases=[Phase.explicit, Phase.generate],  # shrinking many failures takes a quarter of an hour
    )
    settings.load_profile("anyxp")
    config.pluginmanager.register(_Stream(config.getoption("--anyxp-events")))


class _Stream:
    """Appends one line of JSON per event, so that a crash loses nothing before it."""

    def __init__(self, path: str) -> None:
        self._path = path

    def _emit(self, **event: Any) -> None:
        with open(self._path, "a", encoding="utf-8") as file:
            file.write(json.dumps(event) + "\n")

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._emit(event="outcome", id=report.nodeid, outcome="failed", message=report.longreprtext)

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        tested = os.environ["ARRAY_API_TESTS_MODULE"].split(".")
        device = os.environ.get("ANYXP_DEVICE", "").partition(":")[0]
        modules = {name: sys.modules.get(name) for name in (*tested, device, "numpy", "array_api_compat")}
        versions = {
            name: str(m.__version__) for name, m in modules.items() if m and hasattr(m, "__version__")
        }
        self._emit(
            event="collected",
            total=len(session.items),
            versions=versions | {"python": platform.python_version()},
        )

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self._emit(event="start", id=nodeid)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "call" or not report.passed:
            message = report.longrepr[2] if isinstance(report.longrepr, tuple) else report.longreprtext
            self._emit(event="outcome", id=report.nodeid, outcome=report.outcome, message=message)

    def pytest_sessionfinish(self) -> None:
        self._emit(event="finished")
