// Sums and dot products of arrays: which terms go to which total, and how they are shared among threads.
#include "arguments.h"
#include "terms.h"
#include "threads.h"

// Totals whose terms are interleaved in memory are summed in groups, a run from each in turn, so that memory is read
// only once.
enum { GROUP = 16, TURN = 512 };

typedef struct total {
    void *out;
    sb_terms terms;
    sb_axes own_walk;
} total;

typedef struct job job;
struct job {
    const sb_array *out;
    void (*find)(const job *j, sb_int64 index, total *found);
    const void *arguments;
    sb_int64 count, elements;
    int group; // how many totals are taken together; all of them then have equally many terms
};

typedef struct group {
    int count;
    total totals[GROUP];
    sb_accumulator sums[GROUP];
} group;

static void find_group(group *g, const job *j, sb_int64 first, sb_int64 end)
{
    g->count = (int)(end - first < j->group ? end - first : j->group);
    for (int i = 0; i < g->count; i++)
        j->find(j, first + i, &g->totals[i]);
}

static sb_int64 length_of(const group *g)
{
    return g->totals[0].terms.end - g->totals[0].terms.first;
}

static void add_part(sb_accumulator *sums, const group *g, sb_int64 first, sb_int64 end)
{
    for (int i = 0; i < g->count; i++)
        sums[i] = (sb_accumulator){0};
    sb_int64 turn = g->count == 1 ? end - first : TURN;
    for (; first < end; first += turn) {
        for (int i = 0; i < g->count; i++) {
            sb_terms terms = g->totals[i].terms;
            terms.end = terms.first + (end - first < turn ? end : first + turn);
            terms.first += first;
            sb_add_terms(&sums[i], terms);
        }
    }
}

static void deliver(const group *g, sb_element type)
{
    for (int i = 0; i < g->count; i++) {
        if (type == SB_ACCUMULATOR)
            sb_accumulator_merge(g->totals[i].out, &g->sums[i]);
        else
            sb_store_rounded(g->totals[i].out, type, sb_accumulator_digits(&g->sums[i], false));
    }
}

static void do_whole_totals(void *context, int thread, sb_int64 first, sb_int64 end)
{
    (void)thread;
    const job *j = context;
    group g;
    for (; first < end; first += g.count) {
        find_group(&g, j, first, end);
        if (j->out->type != SB_ACCUMULATOR && (g.count == 1 || length_of(&g) <= TURN)) {
            for (int i = 0; i < g.count; i++)
                sb_round_terms(g.totals[i].out, j->out->type, g.totals[i].terms);
        } else {
            add_part(g.sums, &g, 0, length_of(&g));
            deliver(&g, j->out->type);
        }
    }
}

static void do_part_of_group(void *context, int thread, sb_int64 first, sb_int64 end)
{
    (void)thread;
    group *g = context;
    sb_accumulator sums[GROUP];
    add_part(sums, g, first, end);
    for (int i = 0; i < g->count; i++)
        sb_accumulator_atomic_merge(&g->sums[i], &sums[i]);
}

static sb_status run(job j)
{
    int threads = sb_threads_for(j.elements + GROUP * j.count);
    if (threads == 1 || j.count >= 2 * threads * j.group) {
        sb_share(threads, j.count, do_whole_totals, &j);
        return SB_OK;
    }
    group g;
    for (sb_int64 first = 0; first < j.count; first += g.count) {
        find_group(&g, &j, first, j.count);
        add_part(g.sums, &g, 0, 0);
        sb_share(sb_threads_for(length_of(&g) * g.count), length_of(&g), do_part_of_group, &g);
        deliver(&g, j.out->type);
    }
    return SB_OK;
}

static sb_terms terms_of(const sb_array *x, const sb_array *y, const sb_axes *walk)
{
    return (sb_terms){x->type, x->data, y ? y->data : NULL, walk, 0, walk->count};
}

static void *element_of(const sb_array *vector, sb_int64 index)
{
    return (char *)vector->data + index * vector->strides[0];
}

typedef struct axes {
    sb_terms terms; // of the first total
    sb_axes totalled, kept;
} axes;

static void find_along_axes(const job *j, sb_int64 index, total *found)
{
    const axes *a = j->arguments;
    sb_int64 offsets[SB_OPERANDS];
    sb_locate(&a->kept, index, index + 1, offsets);
    found->out = (char *)j->out->data + offsets[SB_OUT];
    found->terms = a->terms;
    if (a->totalled.count) {
        found->terms.x += offsets[SB_X];
        found->terms.y = a->terms.y ? a->terms.y + offsets[SB_Y] : NULL;
    }
}

static sb_status sum_axes(const sb_array *out, const sb_array *x, const sb_array *y)
{
    unsigned kept = 0;
    for (int axis = 0; axis < out->rank; axis++)
        kept |= (unsigned)(out->shape[axis] != 1) << axis;
    axes a;
    sb_plan_walk(&a.totalled, ~kept, x, y, NULL);
    sb_plan_walk(&a.kept, kept, x, y, out);
    a.terms = terms_of(x, y, &a.totalled);
    bool are_mingled = __builtin_llabs(a.kept.axis[0].strides[SB_X]) < 64;
    return run((job){out, find_along_axes, &a, a.kept.count, a.kept.count * a.totalled.count, are_mingled ? GROUP : 1});
}

sb_status sb_sum_axes(const sb_array *out, const sb_array *x, const sb_array *y)
{
    sb_status status = sb_check_sum_axes(out, x, y);
    return status ? status : sum_axes(out, x, y);
}

typedef struct segments {
    sb_terms terms; // of them all
    const sb_array *offsets;
} segments;

static void find_segment(const job *j, sb_int64 index, total *found)
{
    const segments *s = j->arguments;
    found->out = element_of(j->out, index);
    found->terms = s->terms;
    found->terms.first = sb_integer_at(s->offsets, index);
    found->terms.end = sb_integer_at(s->offsets, index + 1);
}

sb_status sb_sum_segments(const sb_array *out, const sb_array *x, const sb_array *y, const sb_array *offsets)
{
    sb_status status = sb_check_sum_segments(out, x, y, offsets);
    if (status)
        return status;
    sb_int64 last = 0;
    for (sb_int64 i = 0; i < offsets->shape[0]; i++) {
        sb_int64 offset = sb_integer_at(offsets, i);
        if (offset < last || offset > x->shape[0])
            return sb_refuse_offset(i, offset, x->shape[0]);
        last = offset;
    }
    sb_axes walk;
    sb_plan_walk(&walk, 1, x, y, NULL);
    segments s = {terms_of(x, y, &walk), offsets};
    return run((job){out, find_segment, &s, out->shape[0], last - sb_integer_at(offsets, 0), 1});
}

typedef struct several {
    const sb_array *const *x, *const *y;
} several;

static void find_among_several(const job *j, sb_int64 index, total *found)
{
    const several *s = j->arguments;
    const sb_array *x = s->x[index], *y = s->y ? s->y[index] : NULL;
    sb_plan_walk(&found->own_walk, 1, x, y, NULL);
    found->out = element_of(j->out, index);
    found->terms = terms_of(x, y, &found->own_walk);
}

sb_status sb_sum_several(const sb_array *out, const sb_array *const *x, const sb_array *const *y)
{
    sb_status status = sb_check_sum_several(out, x, y);
    if (status || out->shape[0] == 0)
        return status;
    return run((job){out, find_among_several, &(several){x, y}, out->shape[0], out->shape[0] * x[0]->shape[0], GROUP});
}

static void sum_contiguous(void *result, sb_element type, const void *x, const void *y, size_t count)
{
    sb_array first = sb_vector(x, type, count), second = sb_vector(y, type, count);
    sum_axes(&(sb_array){result, type}, &first, y ? &second : NULL);
}

double sb_dot(const double *x, const double *y, size_t count)
{
    double result = 0;
    sum_contiguous(&result, SB_DOUBLE, x, y, count);
    return result;
}

float sb_dotf(const float *x, const float *y, size_t count)
{
    float result = 0;
    sum_contiguous(&result, SB_FLOAT, x, y, count);
    return result;
}

double sb_sum(const double *x, size_t count)
{
    return sb_dot(x, NULL, count);
}

float sb_sumf(const float *x, size_t count)
{
    return sb_dotf(x, NULL, count);
}
