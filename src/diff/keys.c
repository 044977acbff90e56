// The members of JSON's objects and of Python's dicts have no order that matters.
#include "diff/align.h"

#include "base/hash.h"

#include <stdlib.h>
#include <string.h>

enum { DEEPEST = 64 };

typedef struct member {
    const char *start, *key_end, *end;
    uint64_t line;
} member;

typedef struct sorter {
    sb_arena *arena;
    char *out;
    SB_LIST(uint64_t) lines;
    uint64_t order; // a hash of the keys as they came
    bool has_failed;
} sorter;

// Past a string, or else past one byte.
static const char *past_item(const char *at)
{
    const char *end = at + 1;
    if (*at != '"' && *at != '\'')
        return end;
    while (*end && *end != *at && *end != '\n')
        end += 1 + (*end == '\\' && end[1] && end[1] != '\n');
    return *end == *at ? end + 1 : at + 1;
}

// From its key to the comma or brace that ends it. Advances `line` to there.
static member read_member(const char *at, uint64_t *line)
{
    for (; *at && strchr(" \t\r\n", *at); at++)
        *line += *at == '\n';
    member m = {at, .line = *line};
    for (uint64_t depth = 0; *at && (depth || !strchr(",}])", *at)); at = past_item(at)) {
        depth += (*at == '{' || *at == '[' || *at == '(') - (*at == '}' || *at == ']' || *at == ')');
        *line += *at == '\n';
        if (*at == ':' && !depth && !m.key_end)
            m.key_end = at;
    }
    m.end = at;
    return m;
}

// Without its quotes.
static const char *key_of(const member *m, size_t *length)
{
    const char *start = m->start + strspn(m->start, "\"'"), *end = m->key_end;
    while (end > start && strchr("\"' \t", end[-1]))
        end--;
    *length = (size_t)(end - start);
    return start;
}

static int by_key(const void *one, const void *other)
{
    const member *a = one, *b = other;
    size_t m, n;
    const char *x = key_of(a, &m), *y = key_of(b, &n);
    return memcmp(x, y, m < n ? m : n) ?: (m > n) - (m < n) ?: (a->start > b->start) - (a->start < b->start);
}

static void begin_line(sorter *s, uint64_t line)
{
    *s->out++ = '\n';
    SB_PUSH(s->arena, s->lines, line);
}

static void copy_sorted(sorter *s, const char *at, const char *end, uint64_t line, int depth);

// Gives its closing brace, and advances `line` to there. Each member begins a line of the copy.
static const char *copy_object(sorter *s, const char *at, uint64_t *line, int depth)
{
    SB_LIST(member) members = {0};
    do {
        member m = read_member(at + 1, line);
        at = m.end;
        if (m.key_end) {
            size_t length;
            const char *key = key_of(&m, &length);
            s->order = sb_hash(s->order, key, length);
            SB_PUSH(s->arena, members, m);
        }
        s->has_failed |= !m.key_end && m.start < m.end;
    } while (*at == ',');
    s->has_failed |= *at != '}' || depth == DEEPEST;
    if (members.count)
        qsort(members.items, members.count, sizeof(member), by_key);
    SB_EACH (m, members) {
        begin_line(s, m->line);
        copy_sorted(s, m->start, m->end, m->line, depth + 1);
    }
    begin_line(s, *line);
    return at;
}

static void copy_sorted(sorter *s, const char *at, const char *end, uint64_t line, int depth)
{
    while (at < end && !s->has_failed) {
        const char *next = *at == '{' ? copy_object(s, at, &line, depth) + 1 : past_item(at);
        if (*at == '\n')
            begin_line(s, ++line);
        for (bool is_copied = *at != '\n' && *at != '{'; is_copied && at < next; at++)
            *s->out++ = *at == '\r' ? ' ' : *at;
        at = next;
    }
}

bool sb_sort_keys(sb_arena *arena, sb_text texts[2])
{
    for (int side = 0; side < 2; side++) {
        char first = texts[side].start[strspn(texts[side].start, " \t\r\n")];
        if ((first != '{' && first != '[') || !strchr(texts[side].start, '{'))
            return false;
    }
    sorter sorters[2];
    sb_text sorted[2];
    for (int side = 0; side < 2; side++) {
        sorter *s = &sorters[side];
        const sb_text *text = &texts[side];
        // Line ends take the places of braces and commas, so the copy is no longer.
        char *start = sb_arena_alloc(arena, (size_t)(text->end - text->start) + 2, 1);
        *s = (sorter){arena, start, .order = SB_EMPTY_HASH};
        SB_PUSH(arena, s->lines, text->first_line);
        copy_sorted(s, text->start, text->end, text->first_line, 0);
        sorted[side] = *text;
        sorted[side].start = start;
        sorted[side].end = s->out;
        sorted[side].lines = s->lines.items;
    }
    if (sorters[0].has_failed || sorters[1].has_failed || sorters[0].order == sorters[1].order)
        return false;
    memcpy(texts, sorted, sizeof sorted);
    return true;
}
