"""Random numbers: one seed gives the same numbers on every device.

Stored pickles name `anyxp.random.rebuild`. Version 1 of its argument is a dict:

    version  1
    host     the state of NumPy's bit generator, as NumPy gives it
    device   the device's name, or None to follow the default device
    native   None, or the state of the device's own generator as bytes
    seeds    the state of NumPy's `SeedSequence`, for `spawn`; None or absent if there is none
"""

from numpy.random import MT19937, PCG64, PCG64DXSM, SFC64, BitGenerator, Philox, SeedSequence

from anyxp_devices import publish

from ._generator import VERSION as VERSION
from ._generator import Generator, default_rng, rebuild
from ._legacy import RandomState
from ._legacy import shared as _shared

__all__ = [
    "Generator", "RandomState", "default_rng", "BitGenerator", "MT19937", "PCG64", "PCG64DXSM", "Philox",
    "SFC64", "SeedSequence", "beta", "binomial", "bytes", "chisquare", "choice", "dirichlet", "exponential",
    "f", "gamma", "geometric", "get_state", "gumbel", "hypergeometric", "laplace", "logistic", "lognormal",
    "logseries", "multinomial", "multivariate_normal", "negative_binomial", "noncentral_chisquare",
    "noncentral_f", "normal", "pareto", "permutation", "poisson", "power", "rand", "randint", "randn",
    "random", "random_integers", "random_sample", "rayleigh", "seed", "set_state", "shuffle",
    "standard_cauchy", "standard_exponential", "standard_gamma", "standard_normal", "standard_t",
    "triangular", "uniform", "vonmises", "wald", "weibull", "zipf", "ranf", "sample",
]  # fmt: skip

publish(__name__, Generator, RandomState, default_rng, rebuild)

beta = _shared.beta
binomial = _shared.binomial
bytes = _shared.bytes
chisquare = _shared.chisquare
choice = _shared.choice
dirichlet = _shared.dirichlet
exponential = _shared.exponential
f = _shared.f
gamma = _shared.gamma
geometric = _shared.geometric
get_state = _shared.get_state
gumbel = _shared.gumbel
hypergeometric = _shared.hypergeometric
laplace = _shared.laplace
logistic = _shared.logistic
lognormal = _shared.lognormal
logseries = _shared.logseries
multinomial = _shared.multinomial
multivariate_normal = _shared.multivariate_normal
negative_binomial = _shared.negative_binomial
noncentral_chisquare = _shared.noncentral_chisquare
noncentral_f = _shared.noncentral_f
normal = _shared.normal
pareto = _shared.pareto
permutation = _shared.permutation
poisson = _shared.poisson
power = _shared.power
rand = _shared.rand
randint = _shared.randint
randn = _shared.randn
random = _shared.random
random_integers = _shared.random_integers
ranf = sample = random_sample = _shared.random_sample
rayleigh = _shared.rayleigh
seed = _shared.seed
set_state = _shared.set_state
shuffle = _shared.shuffle
standard_cauchy = _shared.standard_cauchy
standard_exponential = _shared.standard_exponential
standard_gamma = _shared.standard_gamma
standard_normal = _shared.standard_normal
standard_t = _shared.standard_t
triangular = _shared.triangular
uniform = _shared.uniform
vonmises = _shared.vonmises
wald = _shared.wald
weibull = _shared.weibull
zipf = _shared.zipf
