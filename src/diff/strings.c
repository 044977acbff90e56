// Compares two stored arrays of strings.

#include "diff/describe.h"
#include "diff/pair.h"

// Bytes are taken for UTF-8, and NumPy's Unicode strings, which are UTF-32, are turned into that where they lie.
static size_t read_string(const sb_stored *array, uint64_t position, char *text)
{
    sb_dtype type = array->layout.type;
    sb_read_elements(array, position, 1, text);
    size_t length = type.kind == 'S' ? type.size : 0;
    for (size_t i = 0; type.kind == 'U' && i < type.size; i += sizeof(uint32_t)) {
        uint32_t code;
        memcpy(&code, text + i, sizeof code);
        int following = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
        text[length++] = (char)(following ? 0xFF80 >> following | code >> 6 * following : code);
        while (following--)
            text[length++] = (char)(0x80 | (code >> 6 * following & 0x3F));
    }
    while (length && !text[length - 1])
        length--;
    return length;
}

// The part that is near the byte `at`.
static const char *excerpt(sb_arena *arena, const char *text, size_t length, size_t at)
{
    enum { REACH = 30 };
    size_t start = at > REACH ? at - REACH : 0, end = length > at + REACH ? at + REACH : length;
    return sb_arena_format(arena, "\"%s%.*s%s\"", start ? "... " : "", (int)(end - start), text + start,
                           end < length ? " ..." : "");
}

void sb_compare_strings(sb_arena *arena, sb_stored arrays[2], sb_diff_outcome *outcome)
{
    const sb_layout *layout = &arrays[0].layout;
    sb_layout rows = layout->is_column_major ? sb_transposed(layout) : *layout;
    bool is_turned = sb_orders_differ(layout, &arrays[1].layout);
    if (is_turned)
        sb_allow_seeking(arena, &arrays[1]);
    char *a = sb_arena_alloc(arena, layout->type.size, 1), *b = sb_arena_alloc(arena, arrays[1].layout.type.size, 1);
    outcome->strings.count = layout->count;
    for (uint64_t i = 0; i < layout->count; i++) {
        size_t one = read_string(&arrays[0], i, a), same = 0;
        size_t other = read_string(&arrays[1], is_turned ? sb_column_major_position(&rows, i) : i, b);
        while (same < one && same < other && a[same] == b[same])
            same++;
        if ((same < one || same < other) && !outcome->strings.differing++)
            outcome->strings.first = sb_arena_format(
                arena, "%s against %s%s%s", excerpt(arena, a, one, same), excerpt(arena, b, other, same),
                layout->count > 1 ? " at " : "",
                layout->count > 1 ? sb_element_words(arena, &(sb_tally){.layout = *layout, .parts = 1}, i) : "");
    }
}
