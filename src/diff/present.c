#include "diff/present.h"

#include "diff/tables.h"
#include "report/chart.h"
#include "report/json.h"
#include "report/markup.h"
#include "report/page.h"

#include <string.h>

#define SAY(...) sb_arena_format(arena, __VA_ARGS__)

typedef sb_table table_maker(sb_arena *arena, const json_t *entry, const char *const names[2]);

static table_maker *const tables[] = {sb_signs_table, sb_worst_table, sb_mismatch_table, sb_words_table};

static const char *text_of(const json_t *object, const char *key)
{
    return sb_json_string_or(object, key, "");
}

static const char *side_of(const json_t *report, int side, const char *key)
{
    return text_of(json_object_get(report, side ? "b" : "a"), key);
}

// Tables call the files by their last names, or A and B where those are long or alike. True for the letters.
static bool choose_names(const json_t *report, const char *names[2])
{
    enum { LONGEST = 22 };
    for (int side = 0; side < 2; side++)
        names[side] = sb_name_of(side_of(report, side, "name"));
    if (strcmp(names[0], names[1]) != 0 && strlen(names[0]) <= LONGEST && strlen(names[1]) <= LONGEST &&
        !sb_starts_with(side_of(report, 0, "name"), "/dev/") && !sb_starts_with(side_of(report, 1, "name"), "/dev/"))
        return false;
    names[0] = "A";
    names[1] = "B";
    return true;
}

static bool is_same(const json_t *entry)
{
    return json_is_true(json_object_get(entry, "same"));
}

static const char *summary_of(sb_arena *arena, const json_t *report)
{
    const char *names[2], *sides[2];
    bool uses_letters = choose_names(report, names);
    for (int side = 0; side < 2; side++)
        sides[side] = SAY("%s%s, read as %s", uses_letters ? SAY("%s = ", names[side]) : "",
                          side_of(report, side, "name"), side_of(report, side, "read_as"));
    const json_t *arrays = json_object_get(report, "arrays");
    size_t count = json_array_size(arrays), differing = 0;
    for (size_t i = 0; i < count; i++)
        differing += !is_same(json_array_get(arrays, i));
    if (!count)
        return "Nothing was compared.";
    return SAY("Compared %s, with %s%s%s.", sides[0], sides[1],
               count == 1   ? ""
               : !differing ? ": all agree"
                            : SAY(": %zu of %zu differ%s", differing, count, differing == 1 ? "s" : ""),
               json_array_size(json_object_get(report, "errors")) ? ", but could not finish" : "");
}

// Where two results differ and there is a program, an experiment can do better than a hint.
static const char proof[] = "samebits why PROGRAM";

static bool invites_proof(const json_t *report)
{
    const json_t *arrays = json_object_get(report, "arrays");
    for (size_t i = 0; i < json_array_size(arrays); i++) {
        const json_t *entry = json_array_get(arrays, i);
        if (json_is_true(json_object_get(entry, "paired")) &&
            json_integer_value(json_object_get(entry, "beyond_tolerance")))
            return true;
    }
    return false;
}

static void print_table(sb_printer *p, sb_table table)
{
    enum { GAP = 3 };
    int starts[SB_TABLE_COLUMNS + 1] = {SB_INDENT};
    for (int column = 0; column < SB_TABLE_COLUMNS; column++) {
        int width = 0;
        SB_EACH (row, table)
            sb_widen_column(&width, row->cells[column] ? row->cells[column] : "");
        starts[column + 1] = starts[column] + (width ? width + GAP : 0);
    }
    if (table.count)
        sb_end_line(p);
    SB_EACH (row, table) {
        for (int column = 0; column < SB_TABLE_COLUMNS; column++) {
            const char *text = row->cells[column] ? row->cells[column] : "";
            sb_move_to(p, *text ? starts[column] : 0);
            sb_put(p, row == table.items ? SB_FAINT : SB_UNSTYLED, text);
        }
        sb_end_line(p);
    }
}

static void print_remark(sb_printer *p, const char *style, const char *lead, const char *text)
{
    enum { LEAD_WIDTH = 7 };
    sb_move_to(p, SB_INDENT);
    sb_put(p, style, lead);
    sb_paragraph(p, text, SB_INDENT + LEAD_WIDTH);
}

// Gives whether it took more than a heading.
static bool print_entry(sb_printer *p, const json_t *entry, const char *const names[2])
{
    const json_t *hints = json_object_get(entry, "hints"), *notes = json_object_get(entry, "notes");
    if (json_object_get(entry, "name"))
        sb_put(p, SB_BOLD, sb_arena_format(p->arena, "%s  ", text_of(entry, "name")));
    sb_put(p, is_same(entry) ? SB_GREEN : SB_RED, is_same(entry) ? "agree" : "differ");
    sb_put(p, SB_UNSTYLED, ": ");
    sb_put_words(p, SB_BOLD, text_of(entry, "message"), SB_INDENT);
    sb_end_line(p);
    if (*text_of(entry, "explanation"))
        sb_paragraph(p, text_of(entry, "explanation"), SB_INDENT);
    bool has_tables = false;
    for (size_t i = 0; i < SB_COUNT(tables); i++) {
        sb_table table = tables[i](p->arena, entry, names);
        has_tables |= table.count > 0;
        print_table(p, table);
    }
    print_table(p, sb_histogram_table(p->arena, entry));
    if (has_tables && json_array_size(hints) + json_array_size(notes))
        sb_end_line(p);
    for (size_t i = 0; i < json_array_size(hints); i++)
        print_remark(p, SB_CYAN, "Hint:", text_of(json_array_get(hints, i), "message"));
    for (size_t i = 0; i < json_array_size(notes); i++)
        print_remark(p, SB_YELLOW, "Note:", json_string_value(json_array_get(notes, i)));
    return has_tables;
}

void sb_print_comparison(sb_terminal terminal, sb_arena *arena, const json_t *report)
{
    sb_printer p = {terminal, .arena = arena};
    const json_t *arrays = json_object_get(report, "arrays"), *notes = json_object_get(report, "notes");
    const char *names[2];
    choose_names(report, names);
    for (size_t i = 0; i < json_array_size(arrays); i++)
        if (print_entry(&p, json_array_get(arrays, i), names))
            sb_end_line(&p);
    for (size_t i = 0; i < json_array_size(notes); i++)
        print_remark(&p, SB_YELLOW, "Note:", json_string_value(json_array_get(notes, i)));
    if (json_array_size(arrays))
        sb_paragraph(&p, summary_of(arena, report), 0);
    if (invites_proof(report)) {
        sb_put(&p, SB_GREEN, "To name the cause and its line: ");
        sb_put(&p, SB_BOLD, proof);
        sb_end_line(&p);
    }
    fflush(terminal.out);
}

static void write_table(FILE *out, sb_table table)
{
    if (!table.count)
        return;
    fputs("<div class=\"table\"><table class=\"example\">\n", out);
    SB_EACH (row, table) {
        fputs("<tr>", out);
        for (int column = 0; column < SB_TABLE_COLUMNS; column++)
            if (row->cells[column])
                sb_markup(out, row == table.items ? "<th class=\"note\">$</th>" : "<td class=\"value\">$</td>",
                          row->cells[column]);
        fputs("</tr>\n", out);
    }
    fputs("</table></div>\n", out);
}

static void write_entry(FILE *out, sb_arena *arena, const json_t *arrays, size_t index, const char *const names[2])
{
    const json_t *entry = json_array_get(arrays, index);
    const json_t *hints = json_object_get(entry, "hints"), *notes = json_object_get(entry, "notes");
    sb_markup(out, "<section class=\"$\"><div class=\"where\"><span class=\"cause\">$</span> <code>$</code></div>\n",
              is_same(entry) ? "same" : "difference", is_same(entry) ? "agree" : "differ", text_of(entry, "name"));
    sb_markup(out, "<h2>$</h2>\n<p>$</p>\n<dl>\n", text_of(entry, "message"), text_of(entry, "explanation"));
    for (size_t i = 0; i < json_array_size(hints); i++)
        sb_markup(out, "<dt>Hint</dt><dd>$</dd>\n", text_of(json_array_get(hints, i), "message"));
    for (size_t i = 0; i < json_array_size(notes); i++)
        sb_markup(out, "<dt>Note</dt><dd>$</dd>\n", json_string_value(json_array_get(notes, i)));
    fputs("</dl>\n", out);
    for (size_t i = 0; i < SB_COUNT(tables); i++)
        write_table(out, tables[i](arena, entry, names));
    json_t *alone = json_pack("[O]", entry); // each array has its own charts, however like another's
    sb_draw_charts(out, arena, alone, 0);
    json_decref(alone);
    fputs("</section>\n", out);
}

void sb_write_comparison_page(FILE *out, sb_arena *arena, const json_t *report)
{
    const json_t *arrays = json_object_get(report, "arrays");
    const char *names[2];
    choose_names(report, names);
    sb_open_page(out, "diff", SAY("%s %s", side_of(report, 0, "name"), side_of(report, 1, "name")),
                 summary_of(arena, report));
    sb_write_sentences(out, json_object_get(report, "errors"), "error", "samebits could not do its job",
                       "<pre>$</pre>\n");
    for (size_t i = 0; i < json_array_size(arrays); i++)
        write_entry(out, arena, arrays, i, names);
    sb_write_sentences(out, json_object_get(report, "notes"), "note", "Notes", "<p>$</p>\n");
    if (invites_proof(report))
        sb_markup(out, "<dl><dt>To name the cause and its line</dt><dd><code>$</code></dd></dl>\n", proof);
    fputs("</html>\n", out);
}
