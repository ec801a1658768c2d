"""A dam breaks in a closed basin: the shallow-water equations, by finite volumes with Rusanov's flux.

It is plain NumPy but for the import and the decorator.
"""

import timeit

import anyxp as xp
import anyxp.numpy as np

GRAVITY, CELLS = 9.81, 128


def with_walls(q, sign):
    """Mirror the first and last rows. The flow across a wall changes its sign."""
    return np.concatenate([sign * q[:1], q, sign * q[-1:]])


def outflow(h, across, along):
    """Return what each cell loses along the first axis, of depth and of both momenta."""
    h, across, along = with_walls(h, 1), with_walls(across, -1), with_walls(along, 1)
    u = across / h
    speed = np.abs(u) + np.sqrt(GRAVITY * h)
    fastest = np.maximum(speed[1:], speed[:-1])
    losses = []
    for q, flux in ((h, across), (across, across * u + 0.5 * GRAVITY * h * h), (along, along * u)):
        through = 0.5 * (flux[1:] + flux[:-1] - fastest * (q[1:] - q[:-1]))
        losses.append(through[1:] - through[:-1])
    return losses


@xp.jit
def step(h, hu, hv):
    """Advance in place by the longest stable time, and return that."""
    dt = 0.2 / CELLS / np.max(np.sqrt(hu * hu + hv * hv) / h + np.sqrt(GRAVITY * h))
    dh_x, du_x, dv_x = outflow(h, hu, hv)
    dh_y, dv_y, du_y = outflow(h.T, hv.T, hu.T)
    h -= dt * CELLS * (dh_x + dh_y.T)
    hu -= dt * CELLS * (du_x + du_y.T)
    hv -= dt * CELLS * (dv_x + dv_y.T)
    return dt


def simulate(step, end=0.4):
    """Return the depth at a time, and the seconds of the quickest step."""
    x, y = np.meshgrid(*[np.linspace(0, 1, CELLS)] * 2)
    state = np.where(np.hypot(x - 0.3, y - 0.4) < 0.15, 2.0, 1.0), np.zeros_like(x), np.zeros_like(x)
    steps, seconds = [], []
    while sum(steps) < end:
        seconds.append(timeit.timeit(lambda: steps.append(float(step(*state))), number=1))
    return state[0], min(seconds)


if __name__ == "__main__":
    (expected, plain), (found, jitted) = simulate(step.__wrapped__), simulate(step)
    print(f"A step takes {1e3 * plain:.2f} ms in NumPy, and {1e3 * jitted:.2f} ms under jit.")
    np.testing.assert_array_equal(found, expected)
