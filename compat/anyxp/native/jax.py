"""JAX's own arrays under the standard: `jax.numpy`, with anyxp's corrections."""

import jax.numpy as _jnp
from jax.numpy import *  # noqa: F403

from ._door import open_door as _open_door

_open_door(globals(), "jax", _jnp)
