"""Train a Torch module with a loss written in anyxp, then evaluate the same loss on NumPy."""

import numpy as np
import torch

import anyxp as xp


@xp.device_agnostic
def cross_entropy(scores, labels):
    shifted = scores - xp.stop_gradient(xp.max(scores, axis=1, keepdims=True))
    chosen = xp.take_along_axis(shifted, labels[:, None], axis=1)[:, 0]
    return xp.mean(xp.log(xp.sum(xp.exp(shifted), axis=1)) - chosen)


def main():
    points = xp.random.default_rng(0, device="torch").normal(size=(400, 2), dtype=xp.float32)
    labels = xp.astype(xp.linalg.vector_norm(points, axis=1) > 1.2, xp.int64)  # outside a circle or not
    points, labels = xp.to_native((points, labels))

    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(2, 16), torch.nn.Tanh(), torch.nn.Linear(16, 2))
    optimizer = torch.optim.Adam(model.parameters(), lr=0.05)
    for _ in range(200):
        optimizer.zero_grad()
        cross_entropy(model(points), labels).backward()  # tensors in, a tensor out
        optimizer.step()

    scores = model(points)
    on_torch = cross_entropy(scores, labels).item()
    on_numpy = cross_entropy(xp.to_numpy(scores), xp.to_numpy(labels)).item()
    print(f"loss on Torch {on_torch:.6f}, on NumPy {on_numpy:.6f}")
    assert on_torch < 0.1 and np.isclose(on_torch, on_numpy, rtol=1e-4)


if __name__ == "__main__":
    main()
