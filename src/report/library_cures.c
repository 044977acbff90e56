#include "report/library_cures.h"

#include "report/json.h"
#include "report/rewrite.h"

typedef const char *const wording[SB_LANGUAGE_COUNT];

static wording import = {"import samebits", "import samebits", "#include <samebits.h>", "use samebits"};

static wording products = {"write each a * b here as samebits.mul(a, b), which is never fused", NULL,
                           "write each a * b here as sb_mul(a, b), or sb_mulf for floats, which is never fused",
                           "write each a * b here as sb_mul(a, b), which is never fused"};

static wording sums = {"write each a + b here as samebits.add(a, b), which is never fused", NULL,
                       "write each a + b here as sb_add(a, b), or sb_addf for floats, which is never fused",
                       "write each a + b here as sb_add(a, b), which is never fused"};

static wording totals = {
    "make the totals with samebits.accumulators, add each term with samebits.atomic_add, and read them with "
    "samebits.rounded; for a whole array, call samebits.sum or samebits.dot. These sums are exact in any order",
    "call samebits.sum, samebits.dot or samebits.scatter_add here, which are exact in any order",
    "make the total an sb_accumulator of zero bytes, add each term with sb_accumulator_atomic_add, and read it with "
    "sb_accumulator_round; for a whole array, call sb_device_sum, and sb_sum on the CPU. These sums are exact in any "
    "order",
    "make the total a type(sb_accumulator), add each term with `call sb_atomic_add(total, term)`, and read it with "
    "sb_round. That sum is exact in any order"};

static wording double_double_types = {"samebits.dd", NULL, "sb_dd", "type(sb_dd)"};

static const char *on_both_sides(sb_arena *arena, const char *change, sb_language language, const char *example)
{
    return sb_arena_format(arena, "%s. Both sides must change, with `%s`; see examples/%s", change, import[language],
                           example);
}

static const char *math_words(sb_arena *arena, const json_t *finding, sb_language language)
{
    const char *function = sb_json_string_or(finding, "function", "");
    if (language == SB_IN_C)
        return sb_arena_format(arena, "call %s here, which is correctly rounded",
                               sb_json_string_or(finding, "library_function", ""));
    return sb_arena_format(arena, "call %s%s here, which is correctly rounded",
                           language == SB_IN_FORTRAN ? "sb_" : "samebits.math.", function);
}

static const char *double_double_words(sb_arena *arena, sb_language language, const char *line)
{
    const char *name = line ? sb_assigned_name(arena, line) : NULL;
    return sb_arena_format(arena, "keep %s in %s, which has 31 digits, and do the steps that lead to it in that too",
                           name ? sb_arena_format(arena, "`%s`", name) : "these values", double_double_types[language]);
}

static bool says(const json_t *finding, const char *key)
{
    return json_is_true(json_object_get(finding, key));
}

const char *sb_word_library_cure(sb_arena *arena, const json_t *finding, sb_library_cure cure, sb_language language,
                                 const char *line)
{
    const char *change = NULL, *example = "back-projection";
    if (cure == SB_CURE_UNFUSED) {
        change = (says(finding, "with_call") ? sums : products)[language];
        example = language == SB_IN_NUMBA ? example : "mesh-gradient";
    } else if (cure == SB_CURE_EXACT_SUM && (!sb_is_fault(finding) || says(finding, "floating"))) {
        change = totals[language];
        example = "shared-total";
    } else if (cure == SB_CURE_MATH && json_object_get(finding, "library_function")) {
        change = math_words(arena, finding, language);
    } else if (cure == SB_CURE_DOUBLE_DOUBLE && says(finding, "double_double_suffices") &&
               double_double_types[language]) {
        change = double_double_words(arena, language, line);
        example = "option-tree";
    }
    return change ? on_both_sides(arena, change, language, example) : NULL;
}
