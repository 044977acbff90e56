#include "experiments/difference.h"

#include "analysis/values/real.h"
#include "arrays/ulps.h"
#include "report/chart_data.h"
#include "report/phrase.h"
#include "semantics/formats.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

static sb_type value_type(sb_type type)
{
    return sb_is_composite(type) ? SB_TYPE_F64 : type == SB_TYPE_WIDENED ? SB_TYPE_F32 : type;
}

bool sb_is_floating(sb_type type)
{
    return sb_kind_of(value_type(type)) == SB_KIND_FLOAT;
}

size_t sb_bytes_of(sb_type type)
{
    if (type == SB_TYPE_WIDENED)
        return sizeof(double);
    return sb_is_composite(type) ? sb_composite_size(type) : (sb_type_bits(type) + 7) / 8;
}

double sb_epsilon_of(sb_type type)
{
    return ldexp(1, -sb_format_of(value_type(type)).fraction_bits);
}

static uint64_t bits_at(const uint8_t *bytes, sb_type type)
{
    uint64_t bits = 0;
    if (sb_is_composite(type))
        return sb_bits_of_double(sb_composite_value(bytes, type));
    memcpy(&bits, bytes, sb_bytes_of(type));
    return type == SB_TYPE_WIDENED ? sb_bits_of_float((float)sb_double_of_bits(bits)) : bits;
}

static __int128 integer_at(const uint8_t *bytes, sb_type type)
{
    uint64_t bits = bits_at(bytes, type);
    return sb_kind_of(type) == SB_KIND_SIGNED ? (__int128)sb_sign_extend(bits, sb_type_bits(type)) : (__int128)bits;
}

double sb_element_value(const uint8_t *bytes, sb_type type)
{
    if (!sb_is_floating(type))
        return (double)integer_at(bytes, type);
    uint64_t bits = bits_at(bytes, type);
    return value_type(type) == SB_TYPE_F64 ? sb_double_of_bits(bits)
                                           : sb_read_float(&(sb_form){0}, bits, value_type(type));
}

static sb_ruler ruler_for(sb_type type)
{
    sb_dtype dtype = {!sb_is_floating(type)  ? 'i'
                      : type == SB_TYPE_BF16 ? 'V'
                                             : 'f',
                      (uint32_t)sb_bytes_of(value_type(type))};
    return sb_ruler_for(dtype, dtype, (sb_tolerance){0});
}

static double ulps_between(const sb_ruler *ruler, const uint8_t *one, const uint8_t *other, sb_type type)
{
    if (!sb_is_floating(type))
        return fabs((double)(integer_at(one, type) - integer_at(other, type)));
    double a = sb_element_value(one, type), b = sb_element_value(other, type);
    return a == b || (isnan(a) && isnan(b)) ? 0 : sb_ulps_between(ruler, a, b, fabs(a - b));
}

static bool holds_floats(sb_span span, const uint8_t *bytes)
{
    for (size_t at = span.offset; at < span.offset + span.size; at += sizeof(double)) {
        double value = sb_element_value(bytes + at, SB_TYPE_F64);
        if ((float)value != value && !isnan(value))
            return false;
    }
    return true;
}

static void take_example(sb_difference *difference, sb_span span, size_t offset, double ulps)
{
    difference->span = span;
    difference->offset = offset;
    difference->ulps = ulps;
}

void sb_measure_difference(sb_difference *difference, sb_span span, const uint8_t *one, const uint8_t *other)
{
    size_t size = sb_bytes_of(span.type);
    if (one == other || memcmp(one + span.offset, other + span.offset, span.size) == 0)
        return;
    if (span.allocation->printout && span.type == SB_TYPE_F64 && holds_floats(span, one) && holds_floats(span, other))
        span.type = SB_TYPE_WIDENED;
    sb_ruler ruler = ruler_for(span.type);
    double scale = 0, most_absolute = 0;
    difference->compared += span.size / size;
    for (size_t at = span.offset; at + size <= span.offset + span.size; at += size) {
        double a = sb_element_value(one + at, span.type), ulps = ulps_between(&ruler, one + at, other + at, span.type);
        scale = isfinite(a) && fabs(a) > scale ? fabs(a) : scale;
        if (ulps == 0 && a == 0 && bits_at(one + at, span.type) != bits_at(other + at, span.type) &&
            !difference->opposite_zeros++ && !difference->differing)
            take_example(difference, span, at, 0);
        if (ulps == 0)
            continue;
        double b = sb_element_value(other + at, span.type), absolute = isfinite(a - b) ? fabs(a - b) : INFINITY;
        difference->differing++;
        difference->weight += log2(1 + ulps);
        sb_add_to_histogram(&difference->histogram, 0, ulps, 1);
        difference->most_relative =
            fmax(difference->most_relative, isfinite(absolute) ? sb_relative_between(a, b, absolute) : INFINITY);
        most_absolute = fmax(most_absolute, absolute);
        if (ulps > difference->ulps)
            take_example(difference, span, at, ulps);
    }
    difference->most_absolute = fmax(difference->most_absolute, most_absolute);
    difference->jumps |= sb_is_floating(span.type) ? most_absolute > SB_ROUNDING_ULPS * sb_epsilon_of(span.type) * scale
                                                   : most_absolute > 0;
}

sb_value sb_example_value(const char *key, const char *label, const uint8_t *bytes, sb_type type)
{
    bool is_integer = !sb_is_floating(type) && integer_at(bytes, type) <= INT64_MAX;
    return (sb_value){key,
                      label,
                      NULL,
                      is_integer,
                      sb_element_value(bytes, type),
                      is_integer ? (int64_t)integer_at(bytes, type) : 0,
                      sb_is_floating(type) && value_type(type) != SB_TYPE_F64 ? FLT_DECIMAL_DIG : 0};
}

sb_value sb_example_real(const char *key, const char *label, double value, sb_type type)
{
    uint64_t bits = sb_bits_of_real(value, type);
    return sb_example_value(key, label, (const uint8_t *)&bits, type);
}

const char *sb_difference_words(sb_arena *arena, const sb_difference *difference)
{
    uint64_t differing = difference->differing ? difference->differing : difference->opposite_zeros;
    const char *count = difference->compared == 1
                            ? "the value differs"
                            : sb_arena_format(arena, "%" PRIu64 " of %" PRIu64 " values differ%s", differing,
                                              difference->compared, differing == 1 ? "s" : "");
    if (!difference->differing)
        return sb_arena_format(arena, "%s, only in the sign of zero", count);
    const char *by = difference->differing == 1 ? "by" : "by up to";
    if (!sb_is_floating(difference->span.type))
        return sb_arena_format(arena, "%s, %s %.0f", count, by, difference->ulps);
    if (isinf(difference->most_absolute))
        return sb_arena_format(arena, "%s, and one side has a NaN or an infinity where the other does not", count);
    return sb_arena_format(arena, "%s, %s %.3g unit%s in the last place (%.2g absolute, %.2g relative)", count, by,
                           difference->ulps, difference->ulps == 1 ? "" : "s", difference->most_absolute,
                           difference->most_relative);
}

const char *sb_difference_verdict(sb_arena *arena, const sb_difference *difference)
{
    if (!difference->differing)
        return "The two zeros compare as equal. The sign shows only in print, in a comparison of bits, and through a "
               "division, atan2 or copysign.";
    if (difference->jumps)
        return sb_is_floating(difference->span.type)
                   ? "That is more than last-place rounding, so a tolerance would only hide it."
                   : "These are integers, so no tolerance covers it.";
    if (difference->ulps <= SB_LAST_PLACES)
        return sb_arena_format(
            arena, "That is harmless rounding: a test should allow a relative difference of %.0e, either way.",
            sb_tolerance_for(difference->most_relative));
    return sb_arena_format(
        arena,
        "That is harmless rounding of the array's larger values, which looks large only beside results near zero: "
        "a test should allow a relative difference of %.0e plus an absolute one of %.0e, either way.",
        sb_tolerance_for(sb_epsilon_of(difference->span.type)), sb_tolerance_for(difference->most_absolute));
}

// A row-major array is drawn in two dimensions, and any other memory as a strip.
static json_t *heat_map(sb_span span, const char *name, const uint8_t *one, const uint8_t *other)
{
    const sb_array_view *array = &span.allocation->array;
    size_t size = sb_bytes_of(span.type), count = span.size / size, width = count;
    if (!count)
        return NULL;
    if (array->dimensions >= 2 && array->strides[array->dimensions - 1] == (int64_t)size &&
        array->address == span.allocation->address + span.offset)
        width = (size_t)array->shape[array->dimensions - 1];
    width = width && count % width == 0 ? width : count;
    sb_heat_map map = {0};
    sb_plan_heat_map(&map, &(sb_layout){.axes = 2, .shape = {count / width, width}, .count = count});
    sb_ruler ruler = ruler_for(span.type);
    for (size_t i = 0, at = span.offset; i < count; i++, at += size)
        sb_add_to_heat_map(&map, i, ulps_between(&ruler, one + at, other + at, span.type));
    return sb_heat_map_json(&map, name);
}

json_t *sb_difference_details(const sb_difference *difference, const char *array, const uint8_t *one,
                              const uint8_t *other)
{
    return json_pack("{sIsIsIsfso*so*sbsoso*}", "differing", (json_int_t)difference->differing, "opposite_zeros",
                     (json_int_t)difference->opposite_zeros, "compared", (json_int_t)difference->compared, "ulps",
                     difference->ulps, "absolute", json_real(difference->most_absolute), "relative",
                     json_real(difference->most_relative), "harmless", !difference->jumps, "histogram",
                     sb_histogram_json(&difference->histogram, difference->ulps), "heat_map",
                     heat_map(difference->span, array, one, other));
}
