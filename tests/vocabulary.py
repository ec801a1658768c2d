"""One typical call of every public function on arrays, for the tests, the benchmarks and the reference."""

import math
import re
from types import SimpleNamespace

import numpy as np

from recent_numpy import numpy

_ARGUMENTS = {
    "a": """abs acos asin asinh atan atanh ceil conj cos cosh exp expm1 floor isfinite isinf isnan log log10
        log1p log2 negative positive reciprocal sign signbit sin sinh sqrt square tan tanh trunc exp2
        cbrt fabs
        rint degrees radians sinc i0 modf frexp spacing isposinf isneginf asarray array copy asfloat
        asarray_chkfinite empty_like zeros_like ones_like argmax argmin count_nonzero sort argsort sum
        prod max
        min mean std var ptp median cumulative_sum cumulative_prod diff ediff1d gradient unwrap sort_complex
        atleast_1d atleast_2d atleast_3d polyder polyint histogram_bin_edges stop_gradient from_dlpack
        linalg.vector_norm linalg.norm fft.rfft fft.ihfft fft.fftshift fft.ifftshift""",
    "b": """special.digamma special.entr special.erf special.erfc special.erfcx special.erfinv special.expit
        special.gamma special.gammaln special.i0 special.i0e special.i1 special.i1e special.log_expit
        special.log_ndtr special.logit special.ndtr special.ndtri special.softplus special.logsumexp
        special.softmax special.log_softmax""",
    "b, a": """special.betaln special.gammainc special.gammaincc special.rel_entr special.xlog1py
        special.xlogy""",
    "a, b": """add atan2 copysign divide equal floor_divide greater greater_equal hypot less less_equal
        logaddexp maximum minimum multiply nextafter not_equal pow remainder subtract float_power fmax fmin
        fmod divmod heaviside logaddexp2 isclose allclose array_equal array_equiv append dot vdot inner vecdot
        trapezoid cov corrcoef polyadd polysub histogram2d""",
    "[a, b]": "concat stack hstack vstack dstack column_stack lexsort",
    "gaps": """nan_to_num nansum nanprod nancumsum nancumprod nanmax nanmin nanargmax nanargmin nanmean nanvar
        nanstd nanmedian""",
    "z": "real imag angle real_if_close iscomplex isreal fft.fft fft.ifft fft.irfft fft.hfft",
    "i": """bitwise_invert bitwise_count unique unique_all unique_counts unique_inverse unique_values bincount
        trim_zeros""",
    "i, j": """bitwise_and bitwise_or bitwise_xor bitwise_left_shift bitwise_right_shift gcd lcm isin union1d
        intersect1d setxor1d setdiff1d""",
    "mask": "all any logical_not nonzero argwhere flatnonzero packbits",
    "mask, mask": "logical_and logical_or logical_xor",
    "mask, a": "compress extract",
    "M": """tril triu matrix_transpose flipud fliplr rot90 diag diagonal trace diag_indices_from unstack
        tril_indices_from triu_indices_from asfortranarray linalg.diagonal linalg.trace linalg.matrix_norm
        fft.fft2 fft.ifft2 fft.rfft2 fft.irfft2 fft.fftn fft.ifftn fft.rfftn fft.irfftn""",
    "M.T": "ravel ascontiguousarray ascontiguous",
    "S": """linalg.cholesky linalg.det linalg.eig linalg.eigh linalg.eigvals linalg.eigvalsh linalg.inv
        linalg.matrix_rank linalg.pinv linalg.qr linalg.slogdet linalg.svd linalg.svdvals linalg.cond""",
    "M, M": "matmul tensordot",
    "M, v": "matvec",
    "v, M": "vecmat",
    "M, 0, 1": "moveaxis swapaxes",
    "M, 2": "split array_split hsplit vsplit",
    "v": "diagflat vander",
    "v, v": "outer linalg.outer kron meshgrid",
    "T, T": "cross linalg.cross",
    "a, w": "convolve correlate polymul",
    "a, 0": "flip expand_dims cumsum cumprod",
    "a, 2": "full_like repeat roll tile round pad",
    "a, 0.3": "quantile percentile",
    "gaps, 0.3": "nanquantile nanpercentile",
    "a, n // 2": "partition argpartition",
    "a, i": "take",
    "n": "arange empty ones zeros fft.fftfreq fft.rfftfreq bartlett blackman hamming hanning diag_indices",
    "k": "eye identity tri",
    "k, 1": "tril_indices triu_indices",
    "1, 2, n": "linspace logspace geomspace",
}
_OTHERS = """
    acosh(a + 1); astype(a, xp.float16); average(a, weights=b); block([[M, M], [M, M]])
    broadcast_arrays(M, v)
    broadcast_to(a, (2, n)); choose(j % 2, [a, b]); clip(a, 0.2, 0.8); delete(a, v_i); digitize(a, table)
    dsplit(T[None], 3); einsum("ij,ij->i", M, M); full((n,), 1.5); histogram(a, 10); histogramdd(T, 4)
    indices((k, k)); insert(a, v_i, v); interp(a, table, v); ix_(v_i, v_i); kaiser(n, 5.0); ldexp(a, j)
    mask_indices(k, xp.triu); permute_dims(M, (1, 0)); polydiv(v, w); polyfit(a, b, 2); polyval(w, a); poly(w)
    piecewise(a, [mask], [xp.sin, 1.0]); ravel_multi_index((j, j), (9, 9)); reshape(M.T, (-1,))
    rollaxis(M, 1); take_along_axis(a, i, axis=0)
    resize(a, 2 * n); roots(w); searchsorted(table, a); select([mask, a > b], [a, b]); squeeze(a[None], 0)
    unpackbits(octets); unravel_index(i, (k, k)); where(mask, a, b); fromfunction(xp.add, (k, k))
    apply_along_axis(xp.sum, 1, M); apply_over_axes(xp.sum, M, [0, 1]); copyto(c, b, where=mask)
    put(c, i, b); place(c, mask, w); putmask(c, mask, b); fill_diagonal(C, 1.0); put_along_axis(c, i, b, 0)
    fromiter(range(n), xp.int64); frombuffer(data, xp.int32); linalg.lstsq(T, T[:, 0])
    linalg.multi_dot([S, S, S[0]])
    linalg.matrix_power(S, 3); linalg.solve(S, S); linalg.tensorinv(S, 1); linalg.tensorsolve(S, S[0])
    top_k(a, 3); one_hot(j, 9); sliding_window_view(a, 3); materialize(a); linalg.solve_triangular(S, S)
    linalg.cho_solve((S, True), S); linalg.lu(S); linalg.expm(S); special.polygamma(j, a)
    add.reduce(a); add.accumulate(a); add.outer(v, v); add.at(c, i, b); add.reduceat(a, starts)
    maximum.accumulate(a); maximum.at(c, i, b); bitwise_xor.reduce(i); logical_or.accumulate(mask)
"""
CALLS = {name: f"xp.{name}({given})" for given, names in _ARGUMENTS.items() for name in names.split()}
"""By the function's path, an expression in `xp` and the names of `operands`."""
CALLS |= {
    call.partition("(")[0]: f"xp.{call}"
    for line in _OTHERS.strip().splitlines()
    for call in line.strip().split("; ")
}


def oracle():
    """Return NumPy, with SciPy's functions and some of anyxp's own where anyxp has them."""
    import scipy.linalg
    import scipy.special

    extra = {name: getattr(scipy.linalg, name) for name in ("cho_solve", "expm", "lu", "solve_triangular")}

    def top_k(x, k):
        places = np.argpartition(x, -k)[-k:]
        places = places[np.argsort(-x[places])]
        return x[places], places

    own = {"top_k": top_k, "one_hot": lambda x, n: (x[..., None] == np.arange(n)).astype(float)}
    own |= {"materialize": np.asarray, "sliding_window_view": np.lib.stride_tricks.sliding_window_view}
    own |= {"special": scipy.special, "linalg": SimpleNamespace(**vars(numpy.linalg) | extra)}
    return SimpleNamespace(**vars(numpy) | own | {"fft": np.fft})


WRITTEN = ("c", "C")
FROM_NOTHING = [
    path for path, call in CALLS.items() if not re.search(r"[(\[ ~](?!xp|[nk]\b|range|data)[a-zA-Z]", call)
]
FACTORING = {"polyfit"} | {
    f"linalg.{name}"
    for name in """cholesky cond expm eig eigh eigvals eigvalsh inv lstsq matrix_rank pinv solve svd svdvals
    tensorinv
    tensorsolve""".split()
}
"""A GPU is waited for, to learn whether one of these failed."""
_HERMITIAN = "(S + m.conj(S.T))"
_MORE = f"""
    m.linalg.cholesky({_HERMITIAN}); m.linalg.cholesky({_HERMITIAN}, upper=True)
    m.linalg.eigvalsh({_HERMITIAN})
    [abs(p) ** 2 for p in m.linalg.eigh({_HERMITIAN})]; [abs(p) ** 2 for p in m.linalg.eig(M)]
    [abs(p) ** 2 for p in m.linalg.svd(T, False)]; [abs(p) ** 2 for p in m.linalg.svd(T.T, False)]
    (lambda u, s, v: u @ v)(*m.linalg.svd(M)); m.linalg.svd(T)[1]; m.linalg.qr(T); m.linalg.qr(T.T)
    m.linalg.qr(M)
    m.linalg.lu(T); m.linalg.lu(T.T); m.linalg.pinv(T); m.linalg.pinv(T.T); m.linalg.det(m.stack([M, S]))
    m.linalg.slogdet(M); m.linalg.solve(m.stack([M, S]), v); m.linalg.solve(S, m.stack([M, C]))
    m.linalg.expm(M)
    m.linalg.solve_triangular(S + M, v, "C", True); m.linalg.solve_triangular(M, C, unit_diagonal=True)
    m.linalg.matrix_power(S, -2); m.linalg.matrix_power(M, 5)
    [m.linalg.norm(T, p) for p in (1, -2, "nuc", m.inf)]
    [m.linalg.norm(T, p, 1) for p in (1, 3, 0.5, -m.inf)]; m.linalg.diagonal(T, offset=-1)
    m.linalg.cross(T, T[0] ** 2)
    M @ v; v @ M; v @ v; m.stack([M, C]) @ S; S @ m.stack([M, C]); v @ m.stack([M, C]); m.stack([M, C]) @ v
    m.einsum("ii,ij->j", M, C); m.einsum("...i,i,j->...", T, w[:3], v); m.einsum("ij,ij->", M, C[:1])
    m.einsum("ij->j", M)
    m.tensordot(T, M[:3], (1, 0)); m.vecdot(M, v); M * v[:, None] / C[0, 0]; 2.0**M; M**C; M**-1.5
    m.sign(M); m.conj(M) * M
    m.sum(M, 0); m.mean(T, (0,), keepdims=True); m.prod(T, 1); m.var(T, 0, ddof=1); m.std(T, -1)
    m.max(m.real(T), 0)
    m.cumulative_prod(T, axis=0, include_initial=True); m.cumsum(T, 1); m.diff(T, 2, 0, v[0])
    m.sort(m.real(T), 0)
    a[[1, 1, 3]]; M[[0, 0], 1:]; M[:, [2, 2]]; M[[[0], [0]], None, [1, 1]]; a[mask]; a[::-3]; M[j[0] % 4]
    m.take(M, j % 4, 1)
    m.repeat(T, [2, 0, 1], 1); m.tile(T, (2, 1, 2)); m.roll(T, (1, 2), (0, 1)); m.concat([T, v], None)
    m.stack([M, C], -1)
    m.pad(T, 2, "reflect"); m.meshgrid(v, w); m.clip(m.real(a), m.real(b) - 0.1, m.real(b) + 0.1)
    m.bincount(j, m.real(a))
    m.fft.fft(T, 7, 0, "ortho"); m.fft.ifft(T, 2); m.fft.irfft(T, 5); m.fft.irfft(T, 2)
    m.fft.hfft(T, 6, norm="forward")
    m.fft.rfft(m.real(T), 4); m.fft.ihfft(m.real(T), axis=0); m.fft.irfftn(T, (4, 5), (0, 1))
    m.fft.rfftn(m.real(T), (3,), (0,))
    m.special.gammainc(2.5, m.real(a)); m.special.gammaincc(2.5, m.real(a)); m.special.logsumexp(M, 1, C)
    m.special.log_ndtr(-9 * m.real(a)); m.linspace(a[0], a[1], 3); m.asarray([[a[0], 1.0], [b[1], a[0]]])
    m.full(2, a[0])
    m.fft.fftfreq(4, m.real(a[0]), device=a.device); m.to_device(M.to_device("sim:1") ** 2, M.device)
"""
DIFFERENTIATED = [call.strip() for call in re.split("; |\n", _MORE.strip())]
"""Further calls, of the namespace `m`, that reach the corners of the rules."""


def operands(k):
    """Return NumPy arrays of `k` or `n = k * k` elements, for an even `k` of 4 or more, and those numbers."""
    rng, n = np.random.default_rng(0), k * k
    a, b = rng.uniform(0.1, 0.9, (2, n))
    side = min(k, 200)  # a factorization takes the cube of this
    factor = a[: side * side].reshape(side, side) / side
    return {
        "n": n, "k": k, "data": a.tobytes(),
        "a": a, "b": b, "c": a.copy(), "z": a + 1j * b, "gaps": np.where(b > 0.7, np.nan, a), "mask": a > 0.5,
        "i": rng.permutation(n), "j": rng.integers(1, 9, n), "octets": rng.integers(0, 256, n, "uint8"),
        "M": a.reshape(k, k), "C": b.reshape(k, k).copy(), "S": factor @ factor.T + np.eye(side),
        "T": b[: n // 3 * 3].reshape(-1, 3), "v": b[:k].copy(), "table": np.sort(b[:k]),
        "v_i": rng.permutation(k),
        "starts": np.arange(0, n, k), "w": np.array([1.0, -1.5, -5.5, 3.0, 0.5]) / math.e,
    }  # fmt: skip


def scope(xp, device, k):
    """Return all the names that a call sees, with new copies of the arrays on a device."""
    names = operands(k)
    if "float64" not in xp.__array_namespace_info__().dtypes(device=device):
        narrow = {"d": "f", "D": "F"}
        names |= {name: x.astype(narrow.get(x.dtype.char, x.dtype)) for name, x in _arrays(names).items()}
    return names | {name: xp.asarray(x, device=device) for name, x in _arrays(names).items()} | {"xp": xp}


def _arrays(names):
    return {name: x.copy() for name, x in names.items() if type(x) is np.ndarray}


def evaluated(path, names):
    """Make a function's call. Return its result, or for one that writes the arrays that it may write to."""
    result = eval(CALLS[path], names)
    return tuple(names[name] for name in WRITTEN) if result is None else result


def transfers(xp, path, device):
    """Return the result of a function's call, and the count of its transfers."""
    names = scope(xp, device, 4)
    with xp.using_device(device), xp.testing.count_transfers() as counted:
        return evaluated(path, names), counted


def leaves(tree):
    return [leaf for part in tree for leaf in leaves(part)] if isinstance(tree, tuple | list) else [tree]
