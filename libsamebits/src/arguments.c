#include "arguments.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>

#define REQUIRE(call)                                                                                                  \
    do {                                                                                                               \
        sb_status status = call;                                                                                       \
        if (status)                                                                                                    \
            return status;                                                                                             \
    } while (0)

static const struct element {
    const char *name;
    sb_int64 size, alignment;
} elements[] = {
    [SB_FLOAT] = {"float32", sizeof(float), sizeof(float)},
    [SB_DOUBLE] = {"float64", sizeof(double), sizeof(double)},
    [SB_INT32] = {"int32", sizeof(int32_t), sizeof(int32_t)},
    [SB_INT64] = {"int64", sizeof(int64_t), sizeof(int64_t)},
    [SB_ACCUMULATOR] = {"accumulators", sizeof(sb_accumulator), sizeof(sb_int64)},
    [SB_COMPACT] = {"compact accumulators", sizeof(sb_compact), sizeof(sb_int64)},
};

typedef struct types {
    unsigned set;
    const char *words;
} types;

static const types reals = {1U << SB_FLOAT | 1U << SB_DOUBLE, "float32 or float64"};
static const types results = {1U << SB_FLOAT | 1U << SB_DOUBLE | 1U << SB_ACCUMULATOR,
                              "float32, float64 or full accumulators"};
static const types integers = {1U << SB_INT32 | 1U << SB_INT64, "int32 or int64"};
static const types accumulators = {1U << SB_ACCUMULATOR | 1U << SB_COMPACT, "accumulators"};

enum { ANY_RANK = -1, SENTENCE = 1024 };
static _Thread_local char last_error[SENTENCE];

const char *sb_last_error(void)
{
    return last_error;
}

sb_status sb_refuse(sb_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(last_error, sizeof last_error, format, arguments);
    va_end(arguments);
    return status;
}

sb_int64 sb_element_size(sb_element type)
{
    return (unsigned)type <= SB_COMPACT ? elements[type].size : 0;
}

sb_int64 sb_element_count(const sb_array *array)
{
    sb_int64 count = 1;
    for (int axis = 0; axis < array->rank; axis++)
        count *= array->shape[axis];
    return count;
}

sb_array sb_vector(const void *data, sb_element type, size_t count)
{
    return (sb_array){(void *)data, type, 1, {(sb_int64)count}, {sb_element_size(type)}};
}

sb_array sb_matrix(const void *data, sb_element type, size_t rows, size_t columns)
{
    sb_int64 size = sb_element_size(type);
    return (sb_array){(void *)data, type, 2, {(sb_int64)rows, (sb_int64)columns}, {(sb_int64)(columns * size), size}};
}

typedef struct shape_text {
    char text[SB_MOST_AXES * sizeof "9223372036854775807, " + sizeof "()"];
} shape_text;

static shape_text shape_of(const sb_array *array)
{
    shape_text shape = {"("};
    char *end = shape.text + 1;
    for (int axis = 0; axis < array->rank; axis++)
        end += sprintf(end, "%s%lld", axis ? ", " : "", array->shape[axis]);
    *end = ')';
    return shape;
}

static sb_status check_view(const char *name, const sb_array *array, types allowed, int rank)
{
    if (!array)
        return sb_refuse(SB_WRONG_VALUE, "%s is NULL", name);
    if (!sb_element_size(array->type) || !(allowed.set >> array->type & 1))
        return sb_refuse(SB_WRONG_TYPE, "%s must hold %s, not %s", name, allowed.words,
                         sb_element_size(array->type) ? elements[array->type].name : "an unknown type");
    if (array->rank < 0 || array->rank > SB_MOST_AXES)
        return sb_refuse(SB_WRONG_SHAPE, "%s has %d axes, and the limit is %d", name, array->rank, SB_MOST_AXES);
    if (rank != ANY_RANK && array->rank != rank)
        return sb_refuse(SB_WRONG_SHAPE, "%s must have %d axis, but its shape is %s", name, rank, shape_of(array).text);
    sb_int64 count = 1;
    uintptr_t addresses = (uintptr_t)array->data;
    for (int axis = 0; axis < array->rank; axis++) {
        if (array->shape[axis] < 0 || __builtin_mul_overflow(count, array->shape[axis], &count))
            return sb_refuse(SB_WRONG_SHAPE, "%s has the impossible shape %s", name, shape_of(array).text);
        addresses |= array->shape[axis] > 1 ? (uintptr_t)array->strides[axis] : 0;
    }
    if (count && !array->data)
        return sb_refuse(SB_WRONG_VALUE, "%s has elements, but its data is NULL", name);
    if (count && addresses % elements[array->type].alignment)
        return sb_refuse(SB_WRONG_VALUE, "the elements of %s are not aligned to %lld bytes; pass a copy", name,
                         elements[array->type].alignment);
    return SB_OK;
}

static sb_status check_output(const sb_array *out, types allowed, int rank)
{
    REQUIRE(check_view("out", out, allowed, rank));
    for (int axis = 0; axis < out->rank && sb_element_count(out); axis++)
        if (out->shape[axis] > 1 && out->strides[axis] == 0)
            return sb_refuse(SB_WRONG_VALUE, "out repeats one element along axis %d; pass an array of its own", axis);
    return SB_OK;
}

static sb_status check_shapes(const char *name, const sb_array *array, const char *other_name, const sb_array *other)
{
    bool is_same = array->rank == other->rank;
    for (int axis = 0; is_same && axis < array->rank; axis++)
        is_same = array->shape[axis] == other->shape[axis];
    if (is_same)
        return SB_OK;
    return sb_refuse(SB_WRONG_SHAPE, "%s has the shape %s, but %s has %s", name, shape_of(array).text, other_name,
                     shape_of(other).text);
}

static sb_status check_alike(const char *name, const sb_array *array, const sb_array *x)
{
    REQUIRE(check_view(name, array, reals, ANY_RANK));
    if (array->type != x->type)
        return sb_refuse(SB_WRONG_TYPE, "%s holds %s, but x holds %s; convert one of them", name,
                         elements[array->type].name, elements[x->type].name);
    return check_shapes(name, array, "x", x);
}

static sb_status check_terms(const sb_array *x, const sb_array *y, int rank)
{
    REQUIRE(check_view("x", x, reals, rank));
    return y ? check_alike("y", y, x) : SB_OK;
}

sb_status sb_check_sum_axes(const sb_array *out, const sb_array *x, const sb_array *y)
{
    REQUIRE(check_terms(x, y, ANY_RANK));
    REQUIRE(check_output(out, results, ANY_RANK));
    bool fits = out->rank == 0 || out->rank == x->rank;
    for (int axis = 0; fits && axis < out->rank; axis++)
        fits = out->shape[axis] == 1 || out->shape[axis] == x->shape[axis];
    if (fits)
        return SB_OK;
    return sb_refuse(SB_WRONG_SHAPE, "out has the shape %s, but needs that of x, %s, with 1 for each axis to total",
                     shape_of(out).text, shape_of(x).text);
}

sb_status sb_check_sum_segments(const sb_array *out, const sb_array *x, const sb_array *y, const sb_array *offsets)
{
    REQUIRE(check_terms(x, y, 1));
    REQUIRE(check_output(out, results, 1));
    REQUIRE(check_view("offsets", offsets, integers, 1));
    if (offsets->shape[0] - 1 == out->shape[0])
        return SB_OK;
    return sb_refuse(SB_WRONG_SHAPE, "%lld segments need one more offset than that, but there are %lld", out->shape[0],
                     offsets->shape[0]);
}

sb_status sb_check_sum_several(const sb_array *out, const sb_array *const *x, const sb_array *const *y)
{
    REQUIRE(check_output(out, results, 1));
    if (!x && out->shape[0])
        return sb_refuse(SB_WRONG_VALUE, "x is NULL");
    for (sb_int64 i = 0; i < out->shape[0]; i++) {
        REQUIRE(check_terms(x[i], y ? y[i] : NULL, 1));
        REQUIRE(check_shapes("one input", x[i], "the first", x[0]));
    }
    return SB_OK;
}

sb_status sb_check_scatter_add(const sb_array *out, const sb_array *index, const sb_array *values)
{
    REQUIRE(check_output(out, results, ANY_RANK));
    REQUIRE(check_view("index", index, integers, 1));
    REQUIRE(check_view("values", values, reals, ANY_RANK));
    if (out->rank == 0)
        return sb_refuse(SB_WRONG_SHAPE, "out has no axis to index");
    sb_array indexed = *out;
    indexed.shape[0] = index->shape[0];
    return check_shapes("values", values, "out[index]", &indexed);
}

sb_status sb_check_round_totals(const sb_array *out, const sb_array *totals)
{
    REQUIRE(check_output(out, reals, ANY_RANK));
    REQUIRE(check_view("totals", totals, accumulators, ANY_RANK));
    return check_shapes("out", out, "totals", totals);
}

sb_status sb_check_apply(const char *function, int arity, const sb_array *out, const sb_array *x, const sb_array *y)
{
    if (!arity)
        return sb_refuse(SB_WRONG_VALUE, "there is no math function named \"%s\"", function ? function : "");
    if (arity != (y ? 2 : 1))
        return sb_refuse(SB_WRONG_VALUE, "%s takes %s", function, y ? "one array, so y must be NULL" : "two arrays");
    REQUIRE(check_terms(x, y, ANY_RANK));
    REQUIRE(check_output(out, reals, ANY_RANK));
    return check_alike("out", out, x);
}

sb_status sb_refuse_index(sb_int64 position, sb_int64 index, sb_int64 length)
{
    return sb_refuse(SB_WRONG_INDEX, "index[%lld] is %lld, but must be at least 0 and less than out's length, %lld",
                     position, index, length);
}

sb_status sb_refuse_offset(sb_int64 position, sb_int64 offset, sb_int64 length)
{
    return sb_refuse(SB_WRONG_INDEX, "offsets[%lld] is %lld, but offsets must never fall, and must lie from 0 to %lld",
                     position, offset, length);
}

sb_status sb_refuse_total(sb_int64 position, bool is_overwritten)
{
    if (is_overwritten)
        return sb_refuse(SB_OUT_OF_RANGE,
                         "total %lld has no value, because a number other than 0 was assigned or cast to it, or to one "
                         "merged into it; start from empty accumulators, and add the number",
                         position);
    return sb_refuse(SB_OUT_OF_RANGE,
                     "total %lld was given a term that a compact accumulator cannot hold (its range is about 1e-47 to "
                     "3e38); use full accumulators",
                     position);
}
