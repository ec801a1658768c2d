"""Fit a curve with SciPy, clip gradients by example, and differentiate a long simulation in little memory."""

import tracemalloc

import numpy as np
from scipy.optimize import least_squares

import anyxp as xp


def ringing(params, t):
    height, decay, frequency = params
    return height * xp.exp(-decay * t) * xp.cos(frequency * t)


def fit():
    t, truth = xp.linspace(0, 5, 5000), [2.0, 0.7, 6.0]
    measured = ringing(truth, t) + xp.random.default_rng(0).normal(0, 0.05, 5000)

    def residuals(params):
        return ringing(params, t) - measured

    found = least_squares(xp.jit(residuals), np.array([1.0, 1.0, 5.5]), xp.jit(xp.jacobian(residuals))).x
    print("fitted:", found.round(2))
    assert np.allclose(found, truth, atol=0.01)


def clipped_gradient(params, x, y):
    slope = xp.grad(lambda params: (params @ x - y) ** 2)(params)
    return slope / xp.maximum(xp.linalg.norm(slope), 1)


def train():
    x = xp.random.default_rng(1).normal(size=(512, 3))
    y, params = x @ [1.0, -2.0, 0.5], xp.zeros(3)
    y[:10] = 1000  # outliers, which clipping keeps from taking over
    for _ in range(100):
        params -= 0.1 * xp.vmap(clipped_gradient, (None, 0, 0))(params, x, y).mean(0)
    print("trained:", xp.to_numpy(params).round(1))
    assert xp.allclose(params, [1.0, -2.0, 0.5], atol=0.05)


def twenty_steps(u, rate):
    u = u.copy()
    for _ in range(20):
        u[1:-1] += rate * (u[2:] - 2 * u[1:-1] + u[:-2]) + 0.001 * xp.sin(u[1:-1])
    return u


def sensitivity(stretch):
    """Return the derivative of the final energy by the rate, and the peak memory in MB."""

    def energy(rate):
        u = xp.cos(xp.linspace(0, 2000, 10_000))
        for _ in range(20):
            u = stretch(u, rate)
        return xp.mean(u**2)

    tracemalloc.start()
    slope = float(xp.grad(energy)(0.1))
    peak = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    return slope, peak


def simulate():
    (slope, much), (same, little) = sensitivity(twenty_steps), sensitivity(xp.checkpoint(twenty_steps))
    print(f"sensitivity {same:.4f}, in {little:.0f} MB instead of {much:.0f}")
    assert np.isclose(slope, same) and little < much / 8


if __name__ == "__main__":
    fit()
    train()
    simulate()
