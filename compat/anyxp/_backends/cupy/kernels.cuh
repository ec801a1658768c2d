// The device functions behind kernels.py. T is the type of a real number, or of a part of a complex one.
#include <cupy/complex.cuh>

namespace anyxp {

template <class T> __device__ T not_a_number() { return T(__int_as_float(0x7fc00000)); }

// CuPy floors the rounded quotient, so that 1.0 // 0.1 is 10. These go by fmod, which is exact.
template <class T> __device__ T remainder_of(T a, T b) {
  T rest = fmod(a, b);
  return copysign(rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest, b);
}

template <class T> __device__ T floor_divide_of(T a, T b) {
  T quotient = a / b, rest = fmod(a, b);
  if (!isfinite(quotient) || isinf(b)) return quotient;  // as the standard wants
  T multiple = (a - rest) / b - (rest != 0 && (rest < 0) != (b < 0)), whole = floor(multiple);
  return copysign(whole + (multiple - whole > T(0.5)), quotient);
}

template <class T> __device__ T sign_of(T a) { return isnan(a) ? a : T((a > 0) - (a < 0)); }

// A NaN wins, wherever it is.
template <class T> __device__ T clip_of(T a, T low, T high) {
  T raised = a != a || a >= low ? a : low;
  return raised != raised || raised <= high ? raised : high;
}

// Half precision has 11 significant bits, and no step below 2 ** -24.
__device__ inline float half_nextafter_of(float a, float b) {
  if (isnan(a) || isnan(b) || a == b) return a == b ? b : a + b;
  if (isinf(a)) return copysignf(65504, a);
  int exponent;
  bool is_inward = a != 0 && (a < b) == (a < 0);
  if (fabsf(frexpf(a, &exponent)) == 0.5f && is_inward) exponent--;
  float step = ldexpf(1, a == 0 || exponent < -13 ? -24 : exponent - 11);
  float next = a < b ? a + step : a - step;
  return next == 0 ? copysignf(0, a) : next;
}

// C leaves a shift by the whole width, or by a negative count, undefined. NumPy shifts everything out.
template <class T> __device__ T bitwise_left_shift_of(T a, T b) {
  return (unsigned long long)b < 8 * sizeof(T) ? T((unsigned long long)a << b) : T(0);
}

template <class T> __device__ T bitwise_right_shift_of(T a, T b) {
  return (unsigned long long)b < 8 * sizeof(T) ? T(a >> b) : T(a >> (8 * sizeof(T) - 1) >> 1);
}

// Complex functions, with the standard's special cases.

template <class T> __device__ bool has_nan(complex<T> z) { return isnan(z.real()) || isnan(z.imag()); }
template <class Z> __device__ bool is_finite(Z z) { return isfinite(z.real()) && isfinite(z.imag()); }

template <class T> __device__ complex<T> complex_log_of(complex<T> z) {
  T x = z.real(), y = z.imag(), large = fmax(fabs(x), fabs(y)), small = fmin(fabs(x), fabs(y));
  T size = log(hypot(x, y));
  if (is_finite(z) && isinf(size) && large > 1) size = log(hypot(x / 2, y / 2)) + T(0.693147180559945309);
  if (fabs(size) < T(0.25)) size = log1p((large - 1) * (large + 1) + small * small) / 2;
  return complex<T>(size, atan2(y, x));
}

template <class T> __device__ complex<T> in_base(complex<T> z, double factor) {
  complex<T> natural = complex_log_of(z);
  return complex<T>(natural.real() * T(factor), natural.imag() * T(factor));
}

template <class Z> __device__ Z complex_log2_of(Z z) { return in_base(z, 1.44269504088896341); }
template <class Z> __device__ Z complex_log10_of(Z z) { return in_base(z, 0.434294481903251828); }

template <class T> __device__ complex<T> complex_log1p_of(complex<T> z) {
  T x = z.real(), y = z.imag();
  if (hypot(x, y) < T(0.5)) return complex<T>(log1p(x * (2 + x) + y * y) / 2, atan2(y, 1 + x));
  return complex_log_of(complex<T>(x + 1, y));
}

template <class T> __device__ complex<T> complex_expm1_of(complex<T> z) {
  T x = z.real(), y = z.imag(), half_sine = sin(y / 2);
  if (x == 0 && y == 0) return complex<T>(0, y);
  if (fabs(x) < 1 && isfinite(y))
    return complex<T>(expm1(x) * cos(y) - 2 * half_sine * half_sine, exp(x) * sin(y));
  if (isinf(x) && x < 0) return complex<T>(-1, 0);
  complex<T> far = exp(z);
  return complex<T>(far.real() - 1, far.imag());
}

template <class T> __device__ complex<T> complex_tanh_of(complex<T> z) {
  T x = z.real(), y = z.imag();
  if (isinf(x)) return complex<T>(copysign(T(1), x), copysign(T(0), y));
  if (isnan(x)) return complex<T>(x, y == 0 ? y : x);
  if (!isfinite(y)) return complex<T>(x == 0 ? x : not_a_number<T>(), not_a_number<T>());
  if (fabs(x) > 20) return complex<T>(copysign(T(1), x), 4 * sin(y) * cos(y) * exp(-2 * fabs(x)));
  T sine = sinh(x), cosine = cos(y), below = sine * sine + cosine * cosine;
  return complex<T>(sine * cosh(x) / below, sin(y) * cosine / below);
}

template <class T> __device__ complex<T> complex_tan_of(complex<T> z) {
  complex<T> turned = complex_tanh_of(complex<T>(-z.imag(), z.real()));
  return complex<T>(turned.imag(), -turned.real());
}

template <class T> __device__ complex<T> complex_acosh_of(complex<T> z) {
  T x = z.real(), y = z.imag();
  if (is_finite(z)) return acosh(z);
  return complex<T>(hypot(x, y), x == 0 && isnan(y) ? T(1.57079632679489662) : atan2(y, x));
}

template <class T> __device__ complex<T> complex_sign_of(complex<T> z) {
  T x = z.real(), y = z.imag(), scale = fmax(fabs(x), fabs(y));
  if (has_nan(z) || (isinf(x) && isinf(y))) return complex<T>(not_a_number<T>(), not_a_number<T>());
  if (scale == 0) return complex<T>(0, 0);
  x = isinf(x) ? sign_of(x) : x / scale, y = isinf(y) ? sign_of(y) : y / scale;
  T length = hypot(x, y);
  return complex<T>(x / length, y / length);
}

// By the ratio of the divisor's parts, which also gives NumPy's answers for a zero or an infinity.
template <class T> __device__ complex<T> complex_divide_of(complex<T> a, complex<T> b) {
  T x = a.real(), y = a.imag(), u = b.real(), v = b.imag();
  if (u == 0 && v == 0) return complex<T>(x / fabs(u), y / fabs(u));
  if (fabs(u) >= fabs(v)) {
    T ratio = v / u, below = u + v * ratio;
    return complex<T>((x + y * ratio) / below, (y - x * ratio) / below);
  }
  T ratio = u / v, below = v + u * ratio;
  return complex<T>((x * ratio + y) / below, (y * ratio - x) / below);
}

template <class T> __device__ complex<T> complex_reciprocal_of(complex<T> z) {
  return complex_divide_of(complex<T>(1, 0), z);
}

// Small whole powers are products, and a base of zero has NumPy's answers.
template <class T> __device__ complex<T> complex_pow_of(complex<T> a, complex<T> b) {
  T n = b.real();
  if (n == 0 && b.imag() == 0) return complex<T>(1, 0);
  if (a.real() == 0 && a.imag() == 0)
    return n > 0 ? complex<T>(0, 0) : complex<T>(not_a_number<T>(), not_a_number<T>());
  if (b.imag() == 0 && n == T(0.5)) return sqrt(a);
  if (b.imag() != 0 || n != rint(n) || fabs(n) >= 100) return exp(b * complex_log_of(a));
  complex<T> product = a;
  int times = fabs(n);
  for (int bit = 30 - __clz(times); bit >= 0; bit--) {
    product = product * product;
    if (times >> bit & 1) product = product * a;
  }
  return n < 0 ? complex_reciprocal_of(product) : product;
}

// The real part decides before the imaginary one, and a NaN in either compares false.
template <class T> __device__ bool complex_greater_of(complex<T> a, complex<T> b) {
  return !has_nan(a) && !has_nan(b) && (a.real() == b.real() ? a.imag() > b.imag() : a.real() > b.real());
}

template <class Z> __device__ bool complex_greater_equal_of(Z a, Z b) {
  return a == b || complex_greater_of(a, b);
}

template <class Z> __device__ bool complex_less_of(Z a, Z b) { return complex_greater_of(b, a); }
template <class Z> __device__ bool complex_less_equal_of(Z a, Z b) { return complex_greater_equal_of(b, a); }

template <class T> __device__ complex<T> complex_maximum_of(complex<T> a, complex<T> b) {
  return !has_nan(a) && (has_nan(b) || complex_greater_of(b, a)) ? b : a;
}

template <class T> __device__ complex<T> complex_minimum_of(complex<T> a, complex<T> b) {
  return !has_nan(a) && (has_nan(b) || complex_greater_of(a, b)) ? b : a;
}

template <class Z> __device__ Z complex_clip_of(Z a, Z low, Z high) {
  return complex_minimum_of(complex_maximum_of(a, low), high);
}

}  // namespace anyxp
