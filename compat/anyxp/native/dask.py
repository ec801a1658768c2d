"""Dask's own arrays under the standard: array-api-compat's namespace, with anyxp's corrections."""

import array_api_compat.dask.array as _compat
from array_api_compat.dask.array import *  # noqa: F403

from ._door import open_door as _open_door

_open_door(globals(), "dask", _compat)
