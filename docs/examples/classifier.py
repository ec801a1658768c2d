"""Train a two-layer network on scikit-learn's digits, to the same loss on every device."""

from sklearn.datasets import load_digits

import anyxp as xp

HIDDEN, STEPS, RATE = 48, 60, 0.3


def scores(params, x):
    w1, b1, w2, b2 = params
    return xp.tanh(x @ w1 + b1) @ w2 + b2


def loss(params, x, targets):
    return -xp.mean(xp.sum(targets * xp.special.log_softmax(scores(params, x), axis=1), axis=1))


@xp.jit
def step(params, speeds, x, targets):
    value, slopes = xp.value_and_grad(loss)(params, x, targets)
    speeds = [0.9 * speed - RATE * slope for speed, slope in zip(speeds, slopes, strict=True)]
    return value, [param + speed for param, speed in zip(params, speeds, strict=True)], speeds


def train(images, labels):
    """Return the last loss, and the accuracy on every fifth image, which is held out."""
    x, labels = xp.asarray(images) / 16 - 0.5, xp.asarray(labels)
    is_held_out = xp.arange(len(x)) % 5 == 0
    seen, targets = xp.materialize(x[~is_held_out], xp.one_hot(labels[~is_held_out], 10))
    rng = xp.random.default_rng(0)
    params = [
        rng.normal(size=(64, HIDDEN)) / 8,
        xp.zeros(HIDDEN),
        rng.normal(size=(HIDDEN, 10)) / 8,
        xp.zeros(10),
    ]
    speeds = [xp.zeros_like(param) for param in params]
    for _ in range(STEPS):
        value, params, speeds = step(params, speeds, seen, targets)
        value, *state = xp.materialize(value, *params, *speeds)
        params, speeds = state[:4], state[4:]
    return float(value), float(xp.mean(xp.argmax(scores(params, x[::5]), axis=1) == labels[::5]))


if __name__ == "__main__":
    digits, losses = load_digits(), []
    for device in (*xp.available_devices(), xp.get_device("sim:0")):
        with xp.using_device(device):
            last, accuracy = train(digits.data.tolist(), digits.target.tolist())
        print(f"{device!s:12} loss {last:.5f}, {accuracy:.1%} of the held-out digits right")
        losses.append(last)
        assert accuracy >= 0.95 and abs(last - losses[0]) < 1e-4
