"""NumPy's functions beyond the standard, one file per topic of NumPy's manual. Each loads at first use."""

import importlib
from typing import TYPE_CHECKING

if not TYPE_CHECKING:

    def __getattr__(topic):
        if topic.startswith("_"):
            raise AttributeError(topic)
        return importlib.import_module(f"{__name__}.{topic}")
