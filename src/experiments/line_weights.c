#include "experiments/line_weights.h"

uint32_t sb_weigh_line(sb_arena *arena, sb_line_weights *lines, sb_place place, double weight)
{
    uint32_t at = 0;
    while (at < lines->count && !sb_is_same_place(lines->items[at].place, place))
        at++;
    if (at == lines->count)
        SB_PUSH(arena, *lines, (sb_weighted_line){place});
    lines->items[at].weight += weight;
    return at;
}

static bool outweighs(const sb_weighted_line *one, const sb_weighted_line *other)
{
    return one->weight != other->weight ? one->weight > other->weight : one < other;
}

bool sb_blame_lines(const sb_line_weights *lines, sb_finding *finding)
{
    const sb_weighted_line *last = NULL;
    for (int rank = 0; rank <= SB_MOST_LINES; rank++) {
        const sb_weighted_line *next = NULL;
        SB_EACH (each, *lines)
            if (each->weight > 0 && (!last || outweighs(last, each)) && (!next || outweighs(each, next)))
                next = each;
        if (!next)
            break;
        *(rank ? &finding->lines[rank - 1] : &finding->place) = next->place;
        last = next;
    }
    return last;
}
