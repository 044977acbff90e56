#include "experiments/ballot.h"

uint32_t sb_vote(sb_arena *arena, sb_ballot *ballot, sb_place place, double weight)
{
    uint32_t at = 0;
    while (at < ballot->count && !sb_is_same_place(ballot->items[at].place, place))
        at++;
    if (at == ballot->count)
        SB_PUSH(arena, *ballot, (sb_candidate){place});
    ballot->items[at].weight += weight;
    return at;
}

static bool outweighs(const sb_candidate *one, const sb_candidate *other)
{
    return one->weight != other->weight ? one->weight > other->weight : one < other;
}

bool sb_elect(const sb_ballot *ballot, sb_finding *finding)
{
    const sb_candidate *last = NULL;
    for (int rank = 0; rank <= SB_MOST_LINES; rank++) {
        const sb_candidate *next = NULL;
        SB_EACH (each, *ballot)
            if (each->weight > 0 && (!last || outweighs(last, each)) && (!next || outweighs(each, next)))
                next = each;
        if (!next)
            break;
        *(rank ? &finding->lines[rank - 1] : &finding->place) = next->place;
        last = next;
    }
    return last;
}
