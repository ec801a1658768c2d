"""SciPy, scikit-learn and array-api-extra compute on `Array`s, and give NumPy's values on their device."""

import array_api_extra as xpx
import numpy as np
import pytest
import sklearn
from scipy import cluster, differentiate, fft, integrate, signal, special, stats
from scipy.optimize import elementwise
from sklearn import decomposition, discriminant_analysis, linear_model, metrics, model_selection, pipeline
from sklearn import preprocessing as prep

import anyxp as xp

# `x` and `y` are vectors, `p` holds probabilities, `a` is a matrix with targets `t` and classes `c`.
SCIPY = """
    stats.describe(x)[2:]; stats.zscore(a); stats.zmap(x, y); stats.skew(a); stats.kurtosis(a); stats.sem(a)
    stats.moment(a, order=3); stats.gmean(p); stats.hmean(p); stats.pmean(p, 3); stats.variation(p)
    stats.entropy(p); stats.differential_entropy(x); stats.circmean(x); stats.circstd(x); stats.tmean(x)
    stats.kstat(x, 3); stats.ttest_1samp(x, 0.1)[:]; stats.ttest_ind(x, y)[:]; stats.ttest_rel(x, y)[:]
    stats.pearsonr(x, y)[:]; stats.chisquare(p)[:]; stats.bartlett(x, y)[:]; stats.normaltest(x)[:]
    stats.jarque_bera(x)[:]; stats.combine_pvalues(p)[:]; stats.quantile(x, 0.3); stats.rankdata(x)
    stats.bootstrap((x,), mean, n_resamples=99, rng=1).confidence_interval[:]
    stats.bootstrap((x, y), gap, n_resamples=99, rng=1, method="percentile").standard_error
    stats.permutation_test((x, y), gap, n_resamples=99, rng=1).null_distribution
    stats.permutation_test((x, y), gap, permutation_type="samples", n_resamples=99, rng=1).pvalue
    fft.fft(x); fft.ifft(x); fft.rfft(x, 50); fft.irfft(x); fft.fft2(a); fft.rfftn(a); fft.dct(x)
    fft.idst(x); fft.fftshift(a); fft.fht(p, 0.1, 0.5)
    signal.convolve(x, y); signal.fftconvolve(x, y); signal.oaconvolve(x, y[:5]); signal.correlate(x, y)
    signal.detrend(x); signal.lfilter(p[:3], p[3:5] + 1, x); signal.hilbert(x); signal.resample(x, 25)
    signal.medfilt(x); signal.wiener(x); signal.upfirdn(p[:4], x, 2, 3)
    special.logsumexp(a, axis=0); special.softmax(x); special.log_softmax(x); special.erf(x)
    special.gammaln(p); special.expit(x); special.logit(p); special.ndtr(x); special.xlogy(x, p)
    special.rel_entr(p, p * p); special.betainc(p, p + 1, p); special.i0(x)
    cluster.vq.whiten(a); cluster.vq.vq(a, a[:3]); cluster.vq.kmeans(a, a[:3]); cluster.vq.kmeans2(a, a[:3])
    cluster.hierarchy.linkage(a, "ward")
    cluster.hierarchy.fcluster(cluster.hierarchy.linkage(a), 3, "maxclust")
    integrate.trapezoid(x, y); integrate.cumulative_trapezoid(x, initial=0)
    integrate.cumulative_simpson(x, dx=0.5); integrate.tanhsinh(lambda u: m.exp(-u * u), 0 * p, p).integral
    integrate.nsum(lambda k: 1 / k**2, p[:2] + 1, p[:2] + 30).sum
    integrate.cubature(lambda u: m.sum(u * u, axis=-1), 0 * p[:2], p[:2]).estimate
    elementwise.find_root(lambda u, p: u**3 - p, (0 * p, p + 1), args=(p,)).x
    elementwise.bracket_root(lambda u, p: u - 9 * p, 0 * p, args=(p,)).bracket
    elementwise.find_minimum(lambda u, p: m.cosh(u - p), (p - 2, p + 0.3, p + 1), args=(p,)).f_x
    differentiate.derivative(m.sin, x).df; differentiate.jacobian(lambda u: m.sin(u) * u[0], p[:3]).df
"""
SKLEARN = """
    decomposition.PCA(2, svd_solver="full").fit_transform(a)
    decomposition.PCA(2, svd_solver="covariance_eigh").fit(a).explained_variance_
    discriminant_analysis.LinearDiscriminantAnalysis().fit(a, c).predict_proba(a)
    linear_model.Ridge(solver="svd").fit(a, t).predict(a); linear_model.RidgeCV().fit(a, t).coef_
    linear_model.RidgeClassifier(solver="svd").fit(a, c).predict(a)
    prep.StandardScaler().fit_transform(a); prep.MinMaxScaler().fit_transform(a); prep.normalize(a)
    prep.MaxAbsScaler().fit_transform(a); prep.PolynomialFeatures().fit_transform(a)
    prep.LabelEncoder().fit_transform(c * 3); metrics.confusion_matrix(c, m.flip(c))
    metrics.pairwise.rbf_kernel(a); metrics.pairwise.cosine_similarity(a)
    metrics.mean_squared_error(a, a * a, multioutput="raw_values")
    model_selection.train_test_split(a, c, random_state=0)
    model_selection.cross_val_predict(model(), a, t, cv=3)
"""
SKLEARN_NUMBERS = """
    metrics.accuracy_score(c, m.flip(c)); metrics.f1_score(c, m.flip(c), average="macro")
    metrics.r2_score(x, y); metrics.mean_absolute_error(x, y); metrics.log_loss(m.astype(x > 0, c.dtype), p)
    model_selection.cross_val_score(model(), a, t, cv=3, error_score="raise")
    model_selection.GridSearchCV(model(), {"ridge__alpha": [0.1, 9.0]}, cv=3).fit(a, t).best_score_
"""
EXTRA = """
    xpx.at(x)[2:5].set(1.0, copy=True); xpx.at(x)[x > 0].add(2.0, copy=True); xpx.atleast_nd(x, ndim=3)
    xpx.apply_where(x > 0, x, m.sqrt, fill_value=-1.0); xpx.cov(a.T); xpx.create_diagonal(p, offset=1)
    xpx.isclose(x, y, atol=0.5); xpx.kron(a[:2], a[:3]); xpx.nunique(c); xpx.one_hot(c, 3); xpx.pad(a, 2)
    xpx.sinc(x); xpx.setdiff1d(c, c[:1]); xpx.nan_to_num(m.log(x)); xpx.partition(x, 4)[4]
"""


def calls(text):
    return [call.strip() for line in text.strip().splitlines() for call in line.split(";")]


def evaluate(call, spec):
    """Make a call on `Array`s of a device, or for None on NumPy's own arrays."""
    rng = np.random.default_rng(0)
    a = rng.normal(size=(30, 4))
    host = {"x": rng.normal(size=32), "y": rng.normal(size=32), "p": rng.uniform(0.1, 0.9, 32), "a": a}
    host |= {"t": a @ [1, 2, 0, -1] + rng.normal(size=30), "c": np.arange(30) % 3}
    m = np if spec is None else xp
    names = {
        "m": m,
        "mean": lambda u, axis: m.mean(u, axis=axis),
        "gap": lambda u, v, axis: m.mean(u, axis=axis) - m.mean(v, axis=axis),
        "model": lambda: pipeline.make_pipeline(
            prep.StandardScaler(), decomposition.PCA(3, svd_solver="full"), linear_model.Ridge(solver="svd")
        ),
    }
    libraries = (cluster, differentiate, elementwise, fft, integrate, signal, special, stats)
    libraries += (discriminant_analysis, metrics, model_selection)
    names |= {module.__name__.rpartition(".")[2]: module for module in libraries} | {"xpx": xpx}
    with sklearn.config_context(array_api_dispatch=spec is not None):
        return eval(call, globals() | names | (host if spec is None else xp.send(host, spec)))


def assert_matches(actual, expected, spec):
    if isinstance(expected, tuple | list):
        for one, other in zip(actual, expected, strict=True):
            assert_matches(one, other, spec)
    else:
        assert type(actual) is xp.Array and actual.device is xp.get_device(spec)
        xp.testing.assert_close(actual, np.asarray(expected), rtol=1e-8, atol=1e-10)


@pytest.mark.parametrize("spec", ["numpy", "torch"])
@pytest.mark.parametrize("call", calls(SCIPY) + calls(SKLEARN) + calls(EXTRA))
def test_results_are_arrays_on_the_inputs_device(call, spec):
    assert_matches(evaluate(call, spec), evaluate(call, None), spec)


@pytest.mark.parametrize("spec", ["numpy", "torch"])
@pytest.mark.parametrize("call", calls(SKLEARN_NUMBERS))
def test_scores_are_numpys(call, spec):
    np.testing.assert_allclose(evaluate(call, spec), evaluate(call, None), rtol=1e-9)


def test_compiled_code_refuses_an_accelerators_array_instead_of_fetching_it():
    with pytest.raises(TypeError, match="to_numpy"):
        evaluate("signal.medfilt(x)", "sim:0")
