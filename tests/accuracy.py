"""The error of each special function over its whole range. Run this for the table in the manual.

SciPy is the reference. Where a result differs from its, mpmath decides.
"""

import itertools
import sys

import mpmath as mp
import numpy as np
import scipy.special

import anyxp as xp

BOUNDS = {"float64": 1e-12, "float32": 1e-5}
EDGES = [np.nan, np.inf, -np.inf, 0.0, -0.0, 1.0, -1.0, 2.0, -2.0, 0.5]


def _ndtri(p):
    start = float(scipy.special.ndtri(float(p)))
    return mp.findroot(lambda x: mp.log(mp.ncdf(x) / p), start)


EXACT = {
    "betaln": lambda a, b: (mp.loggamma(a) + mp.loggamma(b) - mp.loggamma(a + b)).real,
    "digamma": mp.digamma, "erf": mp.erf, "erfc": mp.erfc, "erfinv": mp.erfinv, "gamma": mp.gamma,
    "entr": lambda x: -x * mp.log(x), "erfcx": lambda x: mp.exp(x * x) * mp.erfc(x),
    "expit": lambda x: 1 / (1 + mp.exp(-x)), "gammaln": lambda x: mp.loggamma(x).real,
    "gammainc": lambda a, x: mp.gammainc(a, 0, x, regularized=True),
    "gammaincc": lambda a, x: mp.gammainc(a, x, regularized=True),
    "i0": lambda x: mp.besseli(0, x), "i0e": lambda x: mp.besseli(0, x) * mp.exp(-abs(x)),
    "i1": lambda x: mp.besseli(1, x), "i1e": lambda x: mp.besseli(1, x) * mp.exp(-abs(x)),
    "log_expit": lambda x: -mp.log1p(mp.exp(-x)), "logit": lambda p: mp.log(p / (1 - p)),
    "log_ndtr": lambda x: mp.log(mp.ncdf(x)) if x < 0 else mp.log1p(-mp.ncdf(-x)),
    "ndtr": mp.ncdf, "ndtri": _ndtri, "polygamma": lambda n, x: mp.psi(int(n), x),
    "rel_entr": lambda x, y: x * mp.log(x / y), "softplus": lambda x: mp.log1p(mp.exp(x)),
    "xlog1py": lambda x, y: x * mp.log1p(y), "xlogy": lambda x, y: x * mp.log(y),
}  # fmt: skip
HAS_ZEROS = ("betaln", "digamma", "gammaln", "polygamma")
"""Beside their zeros, the error counts against 0.1 and not against the value."""


def _line():
    sizes = np.concatenate(
        [np.geomspace(1e-30, 1e30, 61), np.linspace(0.013, 45, 230), np.geomspace(45, 720, 40)]
    )
    near = np.add.outer([-20, -3, -1, 0, 0.5, 1, 2], np.outer([1, -1], np.geomspace(1e-14, 0.1, 14))).ravel()
    return np.concatenate([sizes, -sizes, near, [1e-300, 1e300, 88.9, 91, 171.6, 712], EDGES])


def points(name, dtype):
    """Return the operands: the tails, the neighbourhoods of poles and zeros, and the edge values."""
    sizes = np.concatenate([np.geomspace(1e-8, 1e5, 27), [0.999, 1.001, 7.5, 21, 25, 30, 95, 105, 980, 9900]])
    if name == "polygamma":
        line = np.concatenate([sizes, [-0.3, -2.7, -10.25, 1e12], EDGES])
        found = np.array(list(itertools.product([0, 1, 2, 3, 6], line))).T
    elif name in ("betaln", "gammainc", "gammaincc", "rel_entr", "xlog1py", "xlogy"):
        edges = EDGES[:1] + EDGES[3:] * (name == "betaln") if name == "betaln" else EDGES
        line = np.concatenate([sizes, [-0.3, -2.75], [x for x in edges if name != "betaln" or not x <= 0]])
        found = np.array(list(itertools.product(line, line))).T
    else:
        found = _line()[None]
    with np.errstate(over="ignore"):
        return list(found.astype(dtype))


def errors(name, dtype, device):
    """Return the operands, and the relative error at each. It is infinite at a wrong NaN or infinity."""
    operands, info = points(name, dtype), np.finfo(dtype)
    found = xp.to_numpy(getattr(xp.special, name)(*[xp.asarray(x, device=device) for x in operands]))
    assert found.dtype == dtype
    floor = 0.1 if name in HAS_ZEROS else float(info.tiny) * 1e3 / BOUNDS[dtype]  # some flush what is less

    def against(expected):
        error = abs(found - expected) / np.maximum(abs(expected), floor)
        narrow = expected.astype(dtype)
        is_same = ~np.isfinite(narrow) & ((found == narrow) | (np.isnan(found) & np.isnan(narrow)))
        return np.where(is_same, 0, np.nan_to_num(error, nan=np.inf, posinf=np.inf))

    with np.errstate(all="ignore"), mp.workdps(60):
        expected = np.array(getattr(scipy.special, name)(*[x.astype(float) for x in operands]))
        is_scipys = against(expected) == 0
        for i in np.flatnonzero((against(expected) > BOUNDS[dtype] / 10) & np.isfinite(operands).all(0)):
            if np.isfinite(expected[i]) or np.isfinite(found[i]):
                try:
                    expected[i] = float(EXACT[name](*[mp.mpf(float(x[i])) for x in operands]))
                except (ArithmeticError, TypeError, ValueError, mp.libmp.NoConvergence):  # SciPy's stands
                    continue
        return operands, np.where(is_scipys, 0, against(expected))


def _cell(name, device):
    worst = {dtype: errors(name, dtype, device)[1].max() for dtype in BOUNDS}
    texts = {dtype: f"{error:.0e}".replace("e-0", "e-") if error else "0" for dtype, error in worst.items()}
    return ", ".join(f"**{text}**" if worst[d] >= BOUNDS[d] else text for d, text in texts.items())


if __name__ == "__main__":
    import jax

    jax.config.update("jax_enable_x64", True)
    for name in sorted(EXACT):
        print(f"| `{name}` | " + " | ".join(_cell(name, device) for device in sys.argv[1:]) + " |")
