"""PCA and then k-means on scikit-learn's digits: one program for every device and dtype."""

import sys
import time

import numpy as np
from sklearn.datasets import load_digits

import anyxp as xp

COMPONENTS, CLUSTERS, STEPS = 12, 10, 20
TOLERANCE = {xp.float64: 1e-9, xp.float32: 1e-3}


def cluster(images):
    """Return the centres of the clusters, as images. Nothing here names a library, device or dtype."""
    x = xp.asfloat(images)
    mean = xp.mean(x, axis=0)
    centred = x - mean
    axes = xp.linalg.eigh(centred.T @ centred).eigenvectors[:, -COMPONENTS:]
    points = centred @ axes

    centres = points[:CLUSTERS]
    for _ in range(STEPS):
        distances = xp.sum((points[:, None] - centres) ** 2, axis=-1)
        members = xp.argmin(distances, axis=1) == xp.arange(CLUSTERS, device=x.device)[:, None]
        centres = (xp.astype(members, x.dtype) @ points) / xp.sum(members, axis=1, dtype=x.dtype)[:, None]
    return centres @ axes.T + mean


def reference(images):
    """The same in plain NumPy, by another route."""
    mean = images.mean(axis=0)
    axes = np.linalg.svd(images - mean, full_matrices=False).Vh[:COMPONENTS]
    points = (images - mean) @ axes.T
    centres = points[:CLUSTERS]
    for _ in range(STEPS):
        labels = np.linalg.norm(points[:, None] - centres, axis=-1).argmin(axis=1)
        centres = np.array([points[labels == k].mean(axis=0) for k in range(CLUSTERS)])
    return centres @ axes + mean


def main():
    images = load_digits().data.astype(np.int32)
    expected = reference(images)
    info = xp.__array_namespace_info__()
    runs = [
        (device, dtype)
        for device in (*xp.available_devices(), xp.get_device("sim:0"))
        for dtype in TOLERANCE
        if dtype in info.dtypes(device=device).values()
    ]
    failures = 0
    print(f"{'device':18}{'dtype':9}{'time':>10}{'distance':>11}")
    for spec, dtype in [*runs, (-1, xp.float64)]:
        with xp.using_dtype(dtype):
            x = xp.asarray(images, device=spec)
            cluster(x)  # the first run loads kernels
            start = time.perf_counter()
            result = cluster(x)
            values = xp.to_numpy(result)
            seconds = time.perf_counter() - start
        distance = np.linalg.norm(values - expected) / np.linalg.norm(expected)
        is_right = distance <= TOLERANCE[dtype] and result.dtype is dtype and result.device is x.device
        failures += not is_right
        label = f"-1 ({x.device})" if spec == -1 else str(spec)
        print(f"{label:18}{dtype:9}{1000 * seconds:7.1f} ms{distance:11.1e}  {'ok' if is_right else 'OFF'}")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
