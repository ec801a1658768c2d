"""The `xp_device` fixture. Nothing is imported until a test asks for it."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from anyxp import Device


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "xp_device" not in metafunc.fixturenames:
        return
    for mark in metafunc.definition.iter_markers("parametrize"):
        names = mark.args[0] if mark.args else mark.kwargs["argnames"]
        if "xp_device" in (names.replace(",", " ").split() if isinstance(names, str) else names):
            return  # the test names its own devices
    import anyxp

    metafunc.parametrize("xp_device", [*map(str, anyxp.available_devices()), "sim:0"], indirect=True)


@pytest.fixture
def xp_device(request: pytest.FixtureRequest) -> Device:
    """Run the test on every available device and on `sim:0`.

    It is not made the default device, so that a forgotten `device=` fails the test.
    """
    import anyxp

    return anyxp.get_device(request.param)
