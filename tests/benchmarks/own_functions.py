"""Every function that anyxp implements or corrects itself, at two sizes ten times apart.

Each is compared with the raw library's own, or with NumPy's where the library has none.
"""

import importlib
import re
import timeit
import warnings
from contextlib import nullcontext

import numpy as np
from timing import interleaved, table

import anyxp as xp
from anyxp._backends.loading import ops_for
from anyxp._rules.declaring import PRIMITIVES

SIZES = (40_000, 400_000)
DTYPES = ("int64", "uint64", "float64", "complex128")
# The standard's spelling, and after `=>` Torch's or JAX's own where that differs.
CALLS = """
    xp.all(mask); xp.any(mask); xp.argmax(a); xp.argmin(a); xp.argmax(z); xp.max(a); xp.min(a); xp.max(z)
    xp.sum(a); xp.prod(a); xp.mean(a); xp.mean(z); xp.std(a); xp.var(a); xp.count_nonzero(a); xp.nonzero(mask)
    xp.cumulative_sum(a) => xp.cumsum(a, 0); xp.cumulative_prod(a) => xp.cumprod(a, 0); xp.diff(a)
    xp.median(a); xp.median(m, 1); xp.quantile(a, 0.3)
    xp.quantile(a, q) => xp.quantile(a, xp.asarray(q, dtype=a.dtype))
    xp.sort(a); xp.sort(z); xp.argsort(a, stable=True); xp.isin(i, i[:99]); xp.bincount(i); xp.bincount(i, a)
    xp.searchsorted(table, a); xp.searchsorted(with_nan, a[:1]); xp.searchsorted(a, a[:1], sorter=order)
    xp.unique_values(i) => xp.unique(i); xp.unique_counts(i) => xp.unique(i, return_counts=True)
    xp.unique_inverse(i) => xp.unique(i, return_inverse=True); xp.unique_all(i)
    xp.arange(n); xp.linspace(0, 1, n); xp.empty(n); xp.zeros(n); xp.ones(n); xp.full((n,), 1.5); xp.eye(k)
    xp.zeros_like(a); xp.ones_like(a); xp.full_like(a, 2); xp.asarray(a, copy=True); xp.from_dlpack(a)
    xp.astype(a, xp.float32) => a.to(xp.float32); xp.meshgrid(a[:k], b[:k]); xp.tril(s); xp.triu(s)
    xp.clip(a, 0.2, 0.8); xp.where(mask, a, b); xp.concat([a, b]); xp.stack([a, b])
    xp.flip(a) => xp.flip(a, (0,))
    xp.roll(a, 1); xp.repeat(a, 2) => xp.repeat_interleave(a, 2); xp.take(a, i); xp.unstack(m)
    xp.take_along_axis(a, i, axis=0) => xp.gather(a, 0, i); xp.reshape(m.T, (-1,))
    xp.broadcast_to(a, (2, n)) + 1; xp.broadcast_arrays(a, b[:1])[1] + 1; xp.expand_dims(a, axis=0) + 1
    xp.squeeze(a[None], axis=0) + 1; xp.moveaxis(m, 0, 1) + 1; xp.permute_dims(m, (1, 0)) + 1
    xp.matrix_transpose(m) + 1; a[i]; a[mask]; a[::-1] + 1; a**2; a**4; a**0.5; i**2; i**5
    c += b; c[1:] += b[1:] => c = c.at[1:].add(b[1:]); c[i] = 1 => c = c.at[i].set(1)
    xp.put_along_axis(w, i[:9], 1.0, None) => w.view(-1)[i[:9]] = 1.0
    xp.matmul(s, s); xp.matmul(m32, m32.T); xp.matmul(m32, m32[0]); xp.vecdot(a, b) => xp.dot(a, b)
    xp.tensordot(a, b, axes=1) => xp.tensordot(a, b, 1); xp.einsum("ij,ij->i", m32, m32)
    xp.linalg.vector_norm(a); xp.linalg.vector_norm(a, ord=1); xp.linalg.matrix_norm(s); xp.linalg.det(t)
    xp.linalg.cross(t, t); xp.linalg.diagonal(s) + 1; xp.linalg.trace(s) => xp.trace(s)
    xp.linalg.outer(a[:k], b[:k]) => xp.outer(a[:k], b[:k]); xp.linalg.matrix_power(t, 3); xp.linalg.inv(t)
    xp.linalg.solve(t, t); xp.linalg.cholesky(t); xp.linalg.eigh(t); xp.linalg.eigvalsh(t); xp.linalg.eig(t)
    xp.linalg.eigvals(t); xp.linalg.svdvals(t); xp.linalg.pinv(t); xp.fft.ihfft(a)
    xp.linalg.slogdet(t)
"""
SHOWN = 20


def _calls(ops):
    """Return each call's spellings. The list must hold every function that the backend overrides."""
    calls = [call.strip().split(" => ") for line in CALLS.strip().splitlines() for call in line.split(";")]
    for name, kernels in ops.corrections.items():
        for dtype in [dtype.name for dtype in kernels if dtype.name in DTYPES]:
            calls.append([f"xp.{name}({', '.join([f'a_{dtype}', f'b_{dtype}'][: PRIMITIVES[name].arity])})"])
    missing = [name for name in ops.overridden if PRIMITIVES[name].path and f".{name}(" not in CALLS]
    if missing:
        raise LookupError(f"add a call of {', '.join(missing)} to the benchmark.")
    return calls


def _scopes(device, n):
    """Return what a call sees: through the wrapper, in the raw library, and in NumPy."""
    rng, k = np.random.default_rng(0), int(n**0.5)
    a, b = rng.uniform(0.1, 0.9, (2, n))
    hosts = {"a": a, "b": b, "z": a + 1j * b, "mask": a > 0.5, "i": rng.integers(0, n, n), "target": a.copy()}
    hosts |= {"m": a.reshape(4, -1), "m32": a.reshape(4, -1).astype("float32"), "w": b.reshape(4, -1).copy()}
    hosts |= {"s": a[: k * k].reshape(k, k), "t": a[: n // 90 * 9].reshape(-1, 3, 3) / 9 + np.eye(3)}
    hosts |= {"table": np.sort(a), "with_nan": np.append(np.sort(a), np.nan), "order": np.argsort(a)}
    hosts |= {f"{name}_{d}": (x * 9 + 1).astype(d) for d in DTYPES for name, x in (("a", a), ("b", b))}
    arrays, shared = xp.send(hosts, device), {"n": n, "k": k, "q": np.linspace(0, 1, 200).tolist()}
    library = importlib.import_module("jax.numpy" if device.backend == "jax" else device.backend)
    named = ((xp, arrays), (library, xp.to_native(arrays)), (np, hosts))
    return [{"xp": module, **shared, **values} for module, values in named]


def _timer(code, scope, device):
    """JAX returns before it has computed, so each call waits for its result."""
    finish = "jax.block_until_ready(to_native(c))" if device.backend == "jax" else "pass"
    statement = code if re.search(r"(^|[^=]\s)[+]?= ", code) else f"c = {code}"
    names = scope | {
        "to_native": xp.to_native,
        "jax": device.backend == "jax" and importlib.import_module("jax"),
    }
    timer = timeit.Timer(f"{statement}; {finish}", "c = target", globals=names)
    timer.timeit(1)
    return timer


def _rival(spellings, scopes, device):
    for scope, code in (*((scopes[1], code) for code in spellings), (scopes[2], spellings[0])):
        try:
            return _timer(code, scope, device), "raw" if scope is scopes[1] else "NumPy"
        except (AttributeError, TypeError, ValueError, RuntimeError):  # the library lacks it
            pass
    raise LookupError(f"NumPy cannot run {spellings[0]}.")


def run(device, only=""):
    """Print the slowest against their rival, and those whose time grows most."""
    mode = importlib.import_module("jax").enable_x64(True) if device.backend == "jax" else nullcontext()
    rows = []
    # On one thread, because waking others takes longer and varies more than most of these calls.
    with mode, xp.using_threads(1), xp.using_device(device), warnings.catch_warnings(action="ignore"):
        by_size = [_scopes(device, size) for size in SIZES]
        for spellings in filter(lambda call: re.search(only, call[0]), _calls(ops_for(device.backend))):
            times = []
            for scopes in by_size:
                rival, against = _rival(spellings, scopes, device)
                timers = {"ours": _timer(spellings[0], scopes[0], device), "theirs": rival}
                times.append(interleaved(timers, None if device.kind == "cpu" else device, rounds=3))
            ratios = [time["ours"] / time["theirs"] for time in times]
            rows.append([f"`{spellings[0]}`", against, *ratios, times[1]["ours"] / times[0]["ours"]])
    header = ["Call", "Against", *(f"{size:,} elements" for size in SIZES), "Growth"]
    for title, column, count in (("slowest", 3, SHOWN), ("that grow most", 4, 5)):
        chosen = sorted(rows, key=lambda row, column=column: -row[column])[:count]
        table(f"anyxp's own functions on {device}: the {count} {title}, of {len(rows)}", header, chosen)
