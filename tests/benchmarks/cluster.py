"""Reduce an array four times the size of a cluster's memory, beside plain `dask.array`, and lose a worker."""

import os
import signal
import statistics
import sys
import time

import dask.array as da
from distributed import Client, LocalCluster, futures_of
from timing import table

import anyxp as xp

WORKERS, WORKER_BYTES, COLUMNS, ROUNDS = 2, 2**29, 1024, 5


def data(seed):
    rows = 4 * WORKERS * WORKER_BYTES // (8 * COLUMNS)
    return da.random.default_rng(seed).random((rows, COLUMNS), chunks=(2048, COLUMNS))  # 16 MiB a chunk


def reduction(m, x):
    return m.sum(m.sqrt(x) * 2 + x, axis=0) + m.std(x, axis=0)


def gradient_error():
    """Return the worst error in the gradient for the whole array."""
    x = xp.asarray(data(0))
    found = xp.grad(lambda x: xp.sum(xp.where(x > 0.5, xp.sin(x) ** 2, 0)))(x)
    return float(xp.max(abs(found - xp.where(x > 0.5, xp.sin(2 * x), 0))))


def timed(client, lazy):
    start = time.perf_counter()
    result = client.compute(lazy).result()
    return time.perf_counter() - start, xp.to_numpy(result)


def with_a_death(client, lazy, after):
    victim = next(iter(client.run(os.getpid).values()))
    kept = client.persist(lazy)
    time.sleep(after)
    assert not all(future.done() for future in futures_of(kept)), "the work ended before the kill"
    os.kill(victim, signal.SIGKILL)
    return xp.to_numpy(kept)


def main():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50, "threads_per_worker": 1}
    with (
        LocalCluster(n_workers=WORKERS, memory_limit=WORKER_BYTES, **options) as cluster,
        Client(cluster) as client,
    ):
        ratios = []
        for seed in range(ROUNDS + 1):  # the first round warms the workers up
            rivals = {"dask": reduction(da, data(seed)), "anyxp": reduction(xp, xp.asarray(data(seed)))}
            found = {name: timed(client, rivals[name]) for name in sorted(rivals, reverse=bool(seed % 2))}
            xp.testing.assert_close(found["anyxp"][1], found["dask"][1])
            ratios.append(found["anyxp"][0] / found["dask"][0])
        seconds, expected = found["anyxp"]
        xp.testing.assert_equal(with_a_death(client, rivals["anyxp"], seconds / 2), expected)
        assert gradient_error() < 1e-14
    ratio = statistics.median(ratios[1:])
    row = [
        f"{data(0).nbytes / 2**30:.0f} GiB",
        f"{WORKERS * WORKER_BYTES / 2**30:.0f} GiB",
        seconds,
        ratio,
        1.1,
        "the same",
    ]
    table("A cluster", ["Array", "Memory", "Seconds", "Against dask.array", "At most", "After a kill"], [row])
    return int(ratio > 1.1)


if __name__ == "__main__":
    sys.exit(main())
