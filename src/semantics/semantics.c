#include "semantics/semantics.h"

#include "semantics/intrinsics.h"
#include "semantics/rules.h"

#include <stddef.h>

static bool contains(sb_set set, unsigned member)
{
    return set ? (set >> member) & 1 : member == 0;
}

static bool matches(const sb_rule *rule, const sb_form *form)
{
    return contains(rule->types, form->type) && contains(rule->source_types, form->source_type) &&
           contains(rule->roundings, form->rounding) && contains(rule->compares, form->compare) &&
           contains(rule->operations, form->operation) && contains(rule->modes, form->mode) &&
           (form->flags & ~rule->may) == rule->must && rule->vector == form->vector;
}

static sb_evaluator *look_up(const sb_rule *rules, const sb_form *form, unsigned result, unsigned source_count)
{
    for (const sb_rule *rule = rules; rule->evaluate; rule++)
        if (contains(rule->ops, form->op) && rule->result == result &&
            (!rule->sources || rule->sources == source_count) && matches(rule, form))
            return rule->evaluate;
    return NULL;
}

sb_evaluator *sb_evaluator_of(const sb_form *form, unsigned result, unsigned source_count)
{
    static const sb_rule *const families[] = {
        sb_integer_rules, sb_carry_rules,   sb_bitwise_rules,   sb_move_rules,      sb_float_rules, sb_double_rules,
        sb_compare_rules, sb_convert_rules, sb_host_math_rules, sb_intrinsic_rules, NULL,
    };
    if (form->rounding == SB_MOD_APPROX || form->rounding == SB_MOD_FULL)
        return result == 0 ? sb_evaluator_of_approximate(form) : NULL;
    if (form->op == SB_OP_MATH &&
        (form->function >= SB_MATH_COUNT || (form->rounding && !sb_is_correctly_rounded(form->function))))
        return NULL;
    sb_evaluator *evaluate = NULL;
    for (const sb_rule *const *family = families; !evaluate && *family; family++)
        evaluate = look_up(*family, form, result, source_count);
    return evaluate;
}

sb_evaluator *sb_evaluator_of_atomic(const sb_form *form)
{
    if (form->op != SB_OP_ATOM && form->op != SB_OP_RED)
        return NULL;
    // A red leaves what an atom leaves, and a vector is its elements one by one.
    sb_form element = *form;
    element.op = SB_OP_ATOM;
    element.vector = 0;
    return look_up(sb_atomic_rules, &element, 0, 0);
}
