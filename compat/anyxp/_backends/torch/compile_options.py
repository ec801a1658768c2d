"""The options of Torch's compiler, which has gained and changed some within the versions that anyxp takes."""

from __future__ import annotations

from typing import Any

_CONTRACTION = "cpp.enable_floating_point_contract_flag"


def known(options: dict[str, Any]) -> dict[str, Any]:
    """Return those options that this Torch has. Those that it may lack matter only off the CPU."""
    from torch._inductor import config

    present = config.get_config_copy()
    found = {name: value for name, value in options.items() if name in present}
    if isinstance(present.get(_CONTRACTION), bool):  # before 2.8, where the text "off" would be true
        found[_CONTRACTION] = options[_CONTRACTION] != "off"
    return found
