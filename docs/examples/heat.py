"""One NumPy program on every device, with its gradient and its time under `jit`."""

import timeit

import numpy

import anyxp as xp


def energy(np, u, rate):
    """Let heat spread over a plate, and return what is left in its differences."""
    u = u.copy()
    for _ in range(3):
        u[1:-1, 1:-1] += rate * (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4 * u[1:-1, 1:-1])
    return np.mean((u[1:] - u[:-1]) ** 2)


def milliseconds(function, *args):
    return 1000 * min(timeit.repeat(lambda: float(function(*args)), number=1, repeat=5))


if __name__ == "__main__":
    plate, h = numpy.random.default_rng(0).random((1200, 1200)), 1e-6
    expected = energy(numpy, plate, 0.1)
    slope = (energy(numpy, plate, 0.1 + h) - energy(numpy, plate, 0.1 - h)) / (2 * h)
    print(f"{'device':14}{'energy':>10}{'gradient':>11}{'plain':>11}{'under jit':>11}")
    print(
        f"{'NumPy itself':14}{expected:10.6f}{slope:11.6f}{milliseconds(energy, numpy, plate, 0.1):8.1f} ms"
    )
    for device in (*xp.available_devices(), xp.get_device("sim:0")):
        with xp.using_device(device):
            u, jitted = xp.random.default_rng(0).random(plate.shape), xp.jit(energy, strict=True)
            times = "".join(f"{milliseconds(f, xp, u, 0.1):8.1f} ms" for f in (energy, jitted))
            found = float(jitted(xp, u, 0.1)), float(xp.grad(energy, 2)(xp, u, 0.1))
        print(f"{device!s:14}{found[0]:10.6f}{found[1]:11.6f}{times}")
        numpy.testing.assert_allclose(found, (expected, slope), 1e-4)
