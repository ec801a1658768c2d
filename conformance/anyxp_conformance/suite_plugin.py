"""The pytest plugin inside a run of the official suite: it sets Hypothesis up and streams the outcomes."""

from __future__ import annotations

import os
import platform
import sys

import pytest
from hypothesis import HealthCheck, Phase, settings

from .events import Stream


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
    config.pluginmanager.register(Stream(config.getoption("--anyxp-events"), _versions))


def _versions() -> dict[str, str]:
    tested = os.environ["ARRAY_API_TESTS_MODULE"].split(".")
    device = os.environ.get("ANYXP_DEVICE", "").partition(":")[0]
    modules = {name: sys.modules.get(name) for name in (*tested, device, "numpy", "array_api_compat")}
    versions = {name: str(m.__version__) for name, m in modules.items() if m and hasattr(m, "__version__")}
    return versions | {"python": platform.python_version()}
