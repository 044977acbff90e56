"""What Python's, NumPy's and SciPy's functions do, by their names."""

from .host import Kind


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# By the names of the module `operator` and of NumPy's ufuncs.
ARITHMETIC = {
    "add": Kind.ADD,
    "sub": Kind.SUBTRACT,
    "subtract": Kind.SUBTRACT,
    "mul": Kind.MULTIPLY,
    "multiply": Kind.MULTIPLY,
    "truediv": Kind.DIVIDE,
    "divide": Kind.DIVIDE,
    "true_divide": Kind.DIVIDE,
}
SELECTIONS = words("min max minimum maximum fmin fmax where clip")
CONVERSIONS = words(
    """int float complex round around floor ceil trunc rint fix astype float16 float32 float64 complex64 complex128
    int8 int16 int32 int64 uint8 uint16 uint32 uint64"""
)
# These convert only when they are given another type.
ARRAY_MAKERS = words("array asarray asanyarray ascontiguousarray asfortranarray require")
FILLS = words("zeros ones full zeros_like ones_like full_like")
# Their results hold no new numbers.
COPIES = FILLS | words(
    """empty empty_like ndarray copy view reshape ravel flatten squeeze transpose swapaxes moveaxis expand_dims
    atleast_1d atleast_2d atleast_3d broadcast_to broadcast_arrays as_strided sliding_window_view concatenate stack
    vstack hstack dstack column_stack block append insert delete split array_split roll rot90 flip fliplr flipud pad
    tile repeat take take_along_axis compress choose diag diagonal tril triu meshgrid sort item tolist fftshift
    ifftshift real imag load loadtxt genfromtxt fromfile frombuffer fromiter toarray"""
)
OVERWRITES = words("copyto fill")  # their first operand
# Their results say where or how many, and say nothing of the values.
POSITIONS = words(
    """len range shape size ndim id hash type isinstance argmax argmin nanargmax nanargmin unravel_index index"""
)
AGGREGATES = words("sum fsum prod sumprod dist matmul dot vecdot matvec vecmat")
# The largest or the smallest of one operand's many values.
EXTREMES = words("min max")
NUMERIC_BUILTINS = words("abs complex divmod float int max min pow round sum")
# Their results hold only values of their first operand.
MOVES = words("take take_along_axis reshape roll repeat tile delete broadcast_to item")
REDUCTIONS_IN_PARTS = words("sum prod max min mean")  # the host may finish one that the GPU has begun
SUMMARIES = {"fsum": "sum", "nansum": "sum", "amax": "max", "amin": "min", "average": "mean"}  # by their other names

# Tests of their first two arguments.
CLOSENESS = words(
    """isclose allclose assert_allclose assert_almost_equal assert_array_almost_equal assert_approx_equal
    assert_array_almost_equal_nulp assert_array_max_ulp assert_close assertAlmostEqual"""
)
EQUALITY = words(
    """eq ne equal not_equal array_equal array_equiv assert_equal assert_array_equal assertEqual assertListEqual
    assertTupleEqual assertSequenceEqual"""
)
TESTS = CLOSENESS | EQUALITY
DIFFERENCES = words("sub subtract")
RATIOS = words("truediv divide")
BOUNDS = words("assertLess assertLessEqual assertGreater assertGreaterEqual assert_array_less")
# What a program does to a difference when it is after the difference's size.
MAGNITUDES = words("abs absolute fabs norm square pow power dot vdot hypot std var count_nonzero any")
SIGNED_SUMMARIES = words("max min amax amin nanmax nanmin ptp sum mean")
DISTANCES = words(
    """dist euclidean sqeuclidean chebyshev cityblock minkowski mean_squared_error root_mean_squared_error
    mean_absolute_error max_error normalized_root_mse"""
)
LOGARITHMS = words("log log2 log10")
PRINTS = words("print pprint format repr str debug info warning error")
LOADS = words("load loadtxt genfromtxt fromfile")
SAVES = words("save savez savez_compressed savetxt tofile")

# Of the GPU's libraries.
DOWNLOADS = words("copy_to_host copy_to_host_async get asnumpy get_async")
UPLOADS = ARRAY_MAKERS | words("to_device copy_to_device to_gpu to_gpu_async set set_async pinned")
TRANSFERS = DOWNLOADS | CONVERSIONS | COPIES | ARRAY_MAKERS  # which pass values on as they are


def kind_of(name: str, is_elementwise: bool) -> Kind:
    if name in ARITHMETIC:
        return ARITHMETIC[name]
    if name in CONVERSIONS or name in ARRAY_MAKERS:
        return Kind.CONVERT
    if name in SELECTIONS:
        return Kind.SELECT
    return Kind.FUNCTION if is_elementwise and name not in AGGREGATES else Kind.AGGREGATE
