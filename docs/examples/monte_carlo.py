"""Metropolis sampling that checkpoints on NumPy, resumes on Torch, and ends where an unbroken run does."""

import pickle
import tempfile
from pathlib import Path

import anyxp as xp

WALKERS, STEPS, SEED = 1000, 200, 7


def energy(x):
    return (x * x - 1) ** 2  # two wells


def advance(x, accepted, rng, steps):
    for _ in range(steps):
        proposal = x + rng.normal(scale=0.5, size=x.shape)
        accept = rng.random(x.shape) < xp.exp(energy(x) - energy(proposal))
        x, accepted = xp.where(accept, proposal, x), accepted + accept
    return x, accepted


def start():
    return xp.zeros(WALKERS), xp.zeros(WALKERS, dtype=xp.int64), xp.random.default_rng(SEED)


def main():
    with xp.using_device("numpy"):
        unbroken, unbroken_accepted = advance(*start(), STEPS)

    with tempfile.TemporaryDirectory() as folder:
        arrays, generator = Path(folder, "state.npz"), Path(folder, "rng.pickle")
        with xp.using_device("numpy"):
            x, accepted, rng = start()
            x, accepted = advance(x, accepted, rng, STEPS // 2)
            xp.savez(arrays, x=x, accepted=accepted)
            generator.write_bytes(pickle.dumps(rng))

        with xp.using_device("torch"):
            state, rng = xp.load(arrays), pickle.loads(generator.read_bytes())
            x, accepted = advance(state["x"], state["accepted"], rng, STEPS - STEPS // 2)

    xp.testing.assert_close(x, unbroken)
    xp.testing.assert_equal(accepted, unbroken_accepted)
    print(f"ended on {x.device} with <x^2> = {xp.mean(x * x):.4f}, as the unbroken run on {unbroken.device}")


if __name__ == "__main__":
    main()
