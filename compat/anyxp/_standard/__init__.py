# ruff: noqa: F403
"""The standard's functions, one file per chapter. Composites use this package as their namespace."""

from .creation import *
from .data_types import *
from .elementwise import *
from .indexing import *
from .linear_algebra import *
from .manipulation import *
from .ranges import *
from .searching import *
from .sets import *
from .sorting import *
from .statistics import *
from .utility import *
