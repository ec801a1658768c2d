"""Python imports this at its start in each process that a program under `anyxp run` starts."""

import importlib.machinery
import importlib.util
import json
import os
import sys


def _start() -> None:
    here = os.path.dirname(__file__)
    sys.path[:] = [path for path in sys.path if path != here]
    if (
        spec := importlib.machinery.PathFinder.find_spec(__name__)
    ) and spec.loader:  # the one that this hides
        sys.modules[__name__] = module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
    message = json.loads(os.environ.get("ANYXP_RUN", "{}"))
    if message.get("prefix") == sys.prefix:  # another Python may have no anyxp
        from anyxp.numpy._run import join

        join(message)


_start()
