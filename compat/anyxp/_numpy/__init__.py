"""NumPy's functions beyond the standard, one file per topic of NumPy's manual. Each loads at first use."""

import importlib.util
from typing import TYPE_CHECKING

if not TYPE_CHECKING:

    def __getattr__(topic):
        # Tools such as `pickle` and `torch.compile` ask every loaded module for names that it lacks.
        name = f"{__name__}.{topic}"
        if topic.startswith("_") or not topic.isidentifier() or importlib.util.find_spec(name) is None:
            raise AttributeError(topic)
        return importlib.import_module(name)
