// sb_apply.
#include "arguments.h"
#include "threads.h"
#include "walk.h"

#include <samebits/math.h>
#include <string.h>

// One run along the inner axis.
typedef void loop(char *out, const char *x, const char *y, const sb_axis *axis, sb_int64 count);

#define ARGUMENT(type, array, which) *(const type *)(array + i * axis->strides[which])
#define ARGUMENTS_1(type) ARGUMENT(type, x, SB_X)
#define ARGUMENTS_2(type) ARGUMENTS_1(type), ARGUMENT(type, y, SB_Y)
#define LOOP(type, name, arity)                                                                                        \
    static void name##_loop(char *out, const char *x, const char *y, const sb_axis *axis, sb_int64 count)              \
    {                                                                                                                  \
        (void)y;                                                                                                       \
        for (sb_int64 i = 0; i < count; i++)                                                                           \
            *(type *)(out + i * axis->strides[SB_OUT]) = sb_##name(ARGUMENTS_##arity(type));                           \
    }
#define LOOPS(name, arity) LOOP(float, name##f, arity) LOOP(double, name, arity)
SB_MATH_FUNCTIONS(LOOPS)

#define ROW(name, arity) {#name, arity, {[SB_FLOAT] = name##f_loop, [SB_DOUBLE] = name##_loop}},
static const struct function {
    const char *name;
    int arity;
    loop *loops[2];
} functions[] = {SB_MATH_FUNCTIONS(ROW){0}};

typedef struct application {
    loop *loop;
    char *out;
    const char *x, *y;
    sb_axes walk;
} application;

static void apply_some(void *context, int thread, sb_int64 first, sb_int64 end)
{
    (void)thread;
    const application *a = context;
    for (sb_int64 at[SB_OPERANDS], run; first < end; first += run) {
        run = sb_locate(&a->walk, first, end, at);
        a->loop(a->out + at[SB_OUT], a->x + at[SB_X], a->y + at[SB_Y], a->walk.axis, run);
    }
}

sb_status sb_apply(const char *function, const sb_array *out, const sb_array *x, const sb_array *y)
{
    const struct function *found = functions;
    while (found->name && !(function && strcmp(function, found->name) == 0))
        found++;
    sb_status status = sb_check_apply(function, found->arity, out, x, y);
    if (status)
        return status;
    application a = {found->loops[x->type], out->data, x->data, (y ? y : x)->data};
    sb_plan_walk(&a.walk, ~0U, x, y, out);
    sb_share(sb_threads_for(16 * a.walk.count), a.walk.count, apply_some, &a);
    return SB_OK;
}
