"""NumPy, with its arrays on anyxp's default device. Whatever the device cannot do falls back to NumPy."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from numpy import *
    from numpy import __version__ as __version__
else:
    del TYPE_CHECKING
    from . import _assembly, _modules

    _assembly.attach()
    _modules.install()
