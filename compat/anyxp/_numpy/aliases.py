"""NumPy's other names for the standard's functions and dtypes."""

from .. import _standard as xp
from .._core.array import Array
from .._rules import dtypes as dt
from . import ufuncs

absolute = xp.abs
amax = xp.max
amin = xp.min
arccos = xp.acos
arccosh = xp.acosh
arcsin = xp.asin
arcsinh = xp.asinh
arctan = xp.atan
arctan2 = ufuncs.atan2
arctanh = xp.atanh
around = xp.round
asanyarray = xp.asarray
bitwise_not = invert = xp.bitwise_invert
concatenate = xp.concat
conjugate = xp.conj
fix = xp.trunc
left_shift = ufuncs.bitwise_left_shift
mod = ufuncs.remainder
power = ufuncs.pow
right_shift = ufuncs.bitwise_right_shift
transpose = xp.permute_dims
true_divide = ufuncs.divide

ndarray = Array

bool_ = dt.bool
byte = dt.int8
short = dt.int16
intc = dt.int32
int_ = intp = long = longlong = dt.int64
ubyte = dt.uint8
ushort = dt.uint16
uintc = dt.uint32
uint = uintp = ulong = ulonglong = dt.uint64
half = dt.float16
single = dt.float32
double = dt.float64
csingle = dt.complex64
cdouble = dt.complex128
