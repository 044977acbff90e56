#include "diff/align.h"

#include "base/map.h"
#include "diff/cells.h"

#define NOTE(...) SB_PUSH(arena, *notes, sb_arena_format(arena, __VA_ARGS__))

static bool has_names(const sb_sheet *sheet)
{
    return sheet->header && !sheet->has_numbers_for_names;
}

static uint32_t first_named(const sb_sheet *sheet)
{
    return sheet->has_index || sheet->names.items[0].start == sheet->names.items[0].end;
}

// The columns of `b` in the order of `a`'s, or NULL if they have other names. An index stays where it is.
static const uint32_t *order_like(sb_arena *arena, const sb_sheet *a, const sb_sheet *b, bool *is_moved)
{
    uint32_t *order = SB_NEW(arena, uint32_t, b->width), place = first_named(b);
    sb_map columns = {0};
    if (a->width - first_named(a) != b->width - place)
        return NULL;
    for (sb_cell *name = b->names.items + place; name < b->names.items + b->width; name++)
        sb_map_set(arena, &columns, name->start, (size_t)(name->end - name->start), name);
    for (sb_cell *name = a->names.items + first_named(a); name < a->names.items + a->width; name++, place++) {
        const sb_cell *found = sb_map_get(&columns, name->start, (size_t)(name->end - name->start));
        if (!found)
            return NULL;
        sb_map_set(arena, &columns, name->start, (size_t)(name->end - name->start), NULL);
        order[place] = (uint32_t)(found - b->names.items);
        *is_moved |= order[place] != place;
    }
    return order;
}

static void match_columns(sb_arena *arena, const sb_sheet sheets[2], sb_text texts[2], sb_words *notes)
{
    const sb_sheet *a = &sheets[0], *b = &sheets[1];
    bool is_moved = false;
    const uint32_t *order = order_like(arena, a, b, &is_moved);
    if (!order || (is_moved && (sb_is_ragged(arena, a) || sb_is_ragged(arena, b))))
        return;
    bool drops_indices = first_named(a) && first_named(b) && a->first_index != b->first_index &&
                         sb_counts_rows(arena, a) && sb_counts_rows(arena, b);
    if (!is_moved && !drops_indices && (*a->header == '#') == (*b->header == '#'))
        return;
    texts[0] = sb_changed_sheet(arena, a, (sb_sheet_changes){drops_indices});
    texts[1] = sb_changed_sheet(arena, b, (sb_sheet_changes){drops_indices, .order = order});
    if (is_moved)
        NOTE("The columns of %s are in another order, and were matched by name.", texts[1].name);
    if (drops_indices)
        NOTE("The first columns only count the rows, one from 0 and one from 1, and were left out.");
}

// A line of words divided by blanks may as well be a message.
static bool has_plain_header(const sb_sheet *sheet)
{
    return has_names(sheet) && !(first_named(sheet) && !sheet->has_index) &&
           (sheet->delimiter != ' ' || (*sheet->header == '#' && sheet->width > 1));
}

void sb_match_names(sb_arena *arena, sb_text texts[2], sb_words *notes)
{
    if (sb_sort_keys(arena, texts)) {
        NOTE("The keys are in different orders, and were matched by name.");
        return;
    }
    const sb_sheet sheets[] = {sb_sheet_of(arena, &texts[0]), sb_sheet_of(arena, &texts[1])};
    if (has_names(&sheets[0]) && has_names(&sheets[1]))
        match_columns(arena, sheets, texts, notes);
}

// What a text might be read as.
typedef struct reading {
    const sb_sheet *sheet;
    sb_sheet_changes changes;
    sb_arena scratch;
    sb_survey survey;
} reading;

static sb_text text_of(sb_arena *arena, const reading *r)
{
    sb_text text = sb_changed_sheet(arena, r->sheet, r->changes);
    text.reads_missing = r->changes.fills_cells;
    return text;
}

static void survey(void *context)
{
    reading *r = context;
    sb_text text = text_of(&r->scratch, r);
    r->survey = sb_survey_of(&text);
}

static uint64_t count_in(reading *r, sb_sheet_changes changes)
{
    r->changes = changes;
    sb_with_arena(&r->scratch, survey, r);
    return r->survey.count;
}

static bool drop_to(sb_arena *arena, reading *r, uint64_t count)
{
    const sb_sheet *sheet = r->sheet;
    if (r->survey.count <= count)
        return r->survey.count == count;
    bool may_drop_index = sheet->has_index || sb_counts_rows(arena, sheet);
    for (int choice = 3; choice; choice--) {
        sb_sheet_changes changes = r->changes;
        changes.drops_index = choice & 1;
        changes.drops_header = choice & 2;
        if ((may_drop_index || !changes.drops_index) && (sheet->has_numbers_for_names || !changes.drops_header) &&
            count_in(r, changes) == count)
            return true;
    }
    return false;
}

// Gives whether the reading is other than the plain one.
static bool adopt(sb_arena *arena, const reading *r, sb_text *text, sb_words *notes)
{
    if (r->changes.drops_index)
        NOTE("The first column of %s was taken for an index, as pandas and R write, and left out.", text->name);
    if (r->changes.drops_header)
        NOTE("The header of %s was left out, since the other file has none.", text->name);
    if (r->changes.drops_title)
        NOTE("The lines above the table in %s were taken for a title, and their numbers left out.", text->name);
    if (r->survey.missing)
        NOTE("Missing values in %s, such as NA or empty cells, were read as NaN.", text->name);
    if (!r->changes.drops_index && !r->changes.drops_header && !r->changes.drops_title && !r->survey.missing)
        return false;
    *text = text_of(arena, r);
    return true;
}

static const sb_sheet_changes fillings[] = {{.fills_cells = true}, {.fills_cells = true, .fills_rows = true}, {0}};

bool sb_fit_text(sb_arena *arena, sb_text *text, uint64_t found, uint64_t count, sb_words *notes)
{
    sb_sheet sheet = sb_sheet_of(arena, text);
    // A table's labels can happen to be as many as its empty cells.
    if (found == count && !sheet.has_index && !sheet.has_numbers_for_names)
        return false;
    reading r = {&sheet};
    bool has_title = sheet.width && sheet.body > text->start && (sheet.header || *text->start == '#');
    for (int drops_title = 0; drops_title <= has_title; drops_title++) {
        for (size_t i = 0; i < SB_COUNT(fillings); i++) {
            sb_sheet_changes changes = fillings[i];
            changes.drops_title = drops_title;
            count_in(&r, changes);
            if (drop_to(arena, &r, count) && adopt(arena, &r, text, notes))
                return true;
        }
    }
    return false;
}

bool sb_fit_texts(sb_arena *arena, sb_text texts[2], sb_words *notes)
{
    const sb_sheet sheets[] = {sb_sheet_of(arena, &texts[0]), sb_sheet_of(arena, &texts[1])};
    reading readings[] = {{&sheets[0]}, {&sheets[1]}};
    for (size_t i = 0; i < SB_COUNT(fillings); i++) {
        int longer = count_in(&readings[0], fillings[i]) < count_in(&readings[1], fillings[i]);
        if (!drop_to(arena, &readings[longer], readings[!longer].survey.count))
            continue;
        bool is_changed = false;
        for (int side = 0; side < 2; side++) {
            readings[side].changes.drops_header |= has_plain_header(&sheets[side]) && !has_names(&sheets[!side]);
            is_changed |= adopt(arena, &readings[side], &texts[side], notes);
        }
        if (readings[longer].changes.drops_index)
            sb_match_names(arena, texts, notes);
        return is_changed;
    }
    return false;
}
