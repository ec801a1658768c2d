"""Fit a Gaussian mixture by expectation and maximization on every device, and compare with scikit-learn."""

import numpy
from sklearn.datasets import load_iris
from sklearn.mixture import GaussianMixture

import anyxp as xp


def fit(x, means, tolerance, ridge=1e-6):
    """Return the mean log-likelihood of the rows of `x`, and the number of steps taken."""
    (count, width), classes = x.shape, len(means)
    identity = xp.eye(width, dtype=x.dtype, device=x.device)
    weights = xp.full(classes, 1 / classes, x.dtype, device=x.device)
    covariances, before = xp.stack([identity] * classes), -xp.inf
    for step in range(1, 200):
        factors = xp.linalg.cholesky(covariances)
        whitened = xp.linalg.solve_triangular(factors, (x - means[:, None]).mT, lower=True)
        scales = xp.log(xp.linalg.diagonal(factors)).sum(-1) + width / 2 * float(numpy.log(2 * xp.pi))
        joint = (xp.log(weights) - scales)[:, None] - (whitened**2).sum(1) / 2
        likelihood = xp.special.logsumexp(joint, axis=0).mean()
        shares = xp.special.softmax(joint, axis=0)
        sizes = shares.sum(1)
        weights, means = sizes / count, shares @ x / sizes[:, None]
        centred = x - means[:, None]
        covariances = (centred * shares[..., None]).mT @ centred / sizes[:, None, None] + ridge * identity
        weights, means, covariances, likelihood = xp.materialize(weights, means, covariances, likelihood)
        if abs(likelihood - before) < tolerance:  # the one value that the host reads
            return likelihood, step
        before = likelihood
    raise RuntimeError("the mixture did not converge")


if __name__ == "__main__":
    data = load_iris().data
    start = {"weights_init": [1 / 3] * 3, "means_init": data[::50], "precisions_init": [numpy.eye(4)] * 3}
    expected = GaussianMixture(3, tol=1e-5, **start).fit(data).lower_bound_
    for device in (*xp.available_devices(), xp.get_device("sim:0")):
        x = xp.asarray(data.tolist(), device=device)
        with xp.testing.count_transfers() as transfers:
            likelihood, steps = fit(x, x[::50], 1e-5)
        print(f"{device!s:10} {likelihood:.6f} after {steps} steps; scikit-learn has {expected:.6f}")
        assert abs(likelihood - expected) < (1e-9 if x.dtype == xp.float64 else 1e-4)
        assert transfers.to_device == 0 and transfers.to_host <= steps
