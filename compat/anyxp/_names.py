"""Where each public function is defined. A module is loaded when one of its names is first used."""

SUBMODULES = ("fft", "linalg", "native", "random", "special", "testing")

MODULES = {
    "_standard.creation": """asarray empty zeros ones empty_like zeros_like ones_like full full_like eye
        meshgrid tril triu""",
    "_standard.ranges": "arange linspace",
    "_standard.data_types": "astype asfloat can_cast finfo iinfo isdtype result_type",
    "_standard.elementwise": """abs acos acosh asin asinh atan atanh bitwise_invert ceil clip conj cos cosh
        exp expm1 floor imag isfinite isinf isnan log log10 log1p log2 logical_not negative positive real
        reciprocal round sign signbit sin sinh sqrt square tan tanh trunc""",
    "_standard.indexing": "take take_along_axis",
    "_standard.linear_algebra": "matmul matrix_transpose tensordot vecdot",
    "_standard.manipulation": """broadcast_arrays broadcast_to concat stack unstack expand_dims squeeze flip
        moveaxis permute_dims repeat reshape roll tile""",
    "_standard.searching": "argmax argmin count_nonzero nonzero searchsorted where",
    "_standard.sets": "isin unique_all unique_counts unique_inverse unique_values",
    "_standard.sorting": "argsort sort",
    "_standard.statistics": "sum prod cumulative_sum cumulative_prod max min mean std var",
    "_standard.utility": "all any diff",
    "_numpy.ufuncs": """add atan2 bitwise_and bitwise_left_shift bitwise_or bitwise_right_shift bitwise_xor
        copysign divide equal floor_divide greater greater_equal hypot less less_equal logaddexp logical_and
        logical_or logical_xor maximum minimum multiply nextafter not_equal pow remainder subtract""",
    "_numpy.aliases": """absolute amax amin arccos arccosh arcsin arcsinh arctan arctan2 arctanh around
        asanyarray bitwise_not invert concatenate conjugate fix left_shift mod power right_shift transpose
        true_divide ndarray bool_ byte short intc int_ intp long longlong ubyte ushort uintc uint uintp ulong
        ulonglong half single double csingle cdouble""",
    "_numpy.assignment": "copyto put_along_axis put place putmask fill_diagonal",
    "_numpy.bits": "bitwise_count packbits unpackbits",
    "_numpy.calculus": "cumsum cumprod ediff1d gradient trapezoid interp unwrap",
    "_numpy.convolution": "convolve correlate",
    "_numpy.creation": """array copy ascontiguousarray asfortranarray asarray_chkfinite identity tri vander
        logspace geomspace indices fromfunction fromiter frombuffer""",
    "_numpy.data_types": """generic number integer signedinteger unsignedinteger inexact floating
        complexfloating dtype issubdtype promote_types""",
    "_numpy.einstein": "einsum",
    "_numpy.floating_point": "modf ldexp frexp spacing isposinf isneginf nan_to_num",
    "_numpy.functional": "apply_along_axis apply_over_axes vectorize",
    "_numpy.histograms": "histogram_bin_edges histogram histogramdd histogram2d digitize bincount",
    "_numpy.index_arrays": """argwhere flatnonzero diag_indices diag_indices_from tril_indices triu_indices
        tril_indices_from triu_indices_from mask_indices ix_ ravel_multi_index unravel_index""",
    "_numpy.iteration": "ndenumerate",
    "_numpy.joining": """hstack vstack dstack column_stack block append array_split split hsplit vsplit dsplit
        delete insert""",
    "_numpy.logic": """isclose allclose array_equal array_equiv iscomplex isreal iscomplexobj isrealobj
        isscalar iterable shares_memory may_share_memory""",
    "_numpy.mathematics": """exp2 cbrt fabs rint degrees radians float_power fmax fmin fmod divmod gcd lcm
        heaviside logaddexp2 sinc i0 angle real_if_close rad2deg deg2rad""",
    "_numpy.nan_functions": """nansum nanprod nancumsum nancumprod nanmax nanmin nanargmax nanargmin nanmean
        nanvar nanstd""",
    "_numpy.padding": "pad",
    "_numpy.polynomials": "polyval polyadd polysub polymul polydiv polyder polyint poly roots polyfit",
    "_numpy.products": "dot vdot inner outer kron cross matvec vecmat",
    "_numpy.quantiles": "median nanmedian quantile percentile nanquantile nanpercentile",
    "_numpy.selection": "choose select piecewise compress extract diagonal trace diagflat diag",
    "_numpy.sets": "unique union1d intersect1d setxor1d setdiff1d trim_zeros",
    "_numpy.shapes": """shape ndim isfortran ravel swapaxes rollaxis atleast_1d atleast_2d atleast_3d flipud
        fliplr rot90 resize""",
    "_numpy.sorting": "lexsort partition argpartition sort_complex",
    "_numpy.statistics": "ptp average cov corrcoef",
    "_numpy.windows": "bartlett blackman hamming hanning kaiser",
    "_numpy.index_tricks": "mgrid ogrid r_ c_",
    "_numpy.beyond": "top_k one_hot sliding_window_view lib",
    "_interop.dlpack": "from_dlpack",
    "_interop.numpy_protocols": "to_numpy",
    "_interop.compat_helpers": """device get_namespace size to_device is_array_api_obj is_lazy_array
        is_writeable_array is_cupy_array is_dask_array is_jax_array is_ndonnx_array is_numpy_array
        is_pydata_sparse_array is_torch_array is_array_api_strict_namespace is_cupy_namespace
        is_dask_namespace is_jax_namespace is_ndonnx_namespace is_numpy_namespace is_pydata_sparse_namespace
        is_torch_namespace is_dpnp_array is_dpnp_namespace is_mparray_array is_mparray_namespace""",
    "_runtime.constant": "Constant",
    "_runtime.containers": "device_agnostic send to_native",
    "_runtime.files": "load save savez savez_compressed",
    "_runtime.text_files": "loadtxt genfromtxt savetxt",
    "_runtime.layout": "ascontiguous estimate_nbytes layout materialize",
    "_transforms.autodiff.gradients": "stop_gradient grad value_and_grad vjp",
    "_transforms.autodiff.forward": "jvp",
    "_transforms.autodiff.checkpoints": "checkpoint",
    "_transforms.batching.function": "vmap",
    "_transforms.jacobians": "jacobian jacfwd jacrev hessian",
    "_transforms.custom_rules": "custom_vjp",
    "_transforms.jit.function": "jit JitWarning",
    "_transforms.jit.loops": "while_loop",
}

HOMES = {name: module for module, names in MODULES.items() for name in names.split()}
