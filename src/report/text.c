#include "report/text.h"

#include "report/cause.h"
#include "report/json.h"
#include "report/phrase.h"
#include "report/verdict.h"

#include <stdlib.h>
#include <string.h>

enum { GOAL_WIDTH = 14, MOST_QUOTED = 8, LONGEST_QUOTE = 300 };

// Each line of `code` after a numbered margin, less the first line's indentation.
static void quote(sb_printer *printer, int number, const char *style, const char *code, const char *remark)
{
    size_t indentation = strspn(code, " \t");
    for (bool first = true; *code; first = false) {
        code += strspn(code, " \t") < indentation ? 0 : indentation;
        size_t length = strcspn(code, "\n"), shown = length > LONGEST_QUOTE ? LONGEST_QUOTE : length;
        while (shown && (code[shown] & 0xC0) == 0x80)
            shown--;
        sb_move_to(printer, 1);
        sb_put(printer, SB_FAINT, first ? sb_arena_format(printer->arena, "%4d | ", number) : "   + | ");
        sb_put_bytes(printer, style, code, shown);
        sb_put(printer, SB_FAINT, shown < length ? " ..." : "");
        sb_put(printer, SB_FAINT, remark);
        sb_end_line(printer);
        code += length + (code[length] == '\n');
    }
}

static const char *elsewhere(sb_printer *printer, sb_place place, sb_place home)
{
    return home.file && strcmp(place.file, home.file) == 0 ? ""
                                                           : sb_arena_format(printer->arena, "   (in %s)", place.file);
}

static void print_heading(sb_printer *printer, const json_t *finding)
{
    sb_place place = sb_json_place(finding);
    const char *kernel = sb_json_string_or(finding, "kernel", "");
    if (place.file)
        sb_put(printer, SB_BOLD, sb_arena_format(printer->arena, "%s  ", sb_place_words(printer->arena, place)));
    sb_put(printer, sb_is_fault(finding) ? SB_RED : SB_CYAN, sb_json_string_or(finding, "cause", ""));
    sb_put(printer, SB_UNSTYLED, *kernel ? sb_arena_format(printer->arena, " in %s: ", kernel) : ": ");
    sb_put_words(printer, SB_BOLD, sb_json_string_or(finding, "message", ""), SB_INDENT);
    sb_end_line(printer);
}

static int compare_lines(const void *one, const void *other)
{
    return ((const sb_place *)one)->line - ((const sb_place *)other)->line;
}

// Quotes the main line and the first few others of its file in source order, and lists the rest by place.
static void print_lines(sb_printer *printer, const json_t *finding)
{
    const json_t *places = json_object_get(finding, "places");
    sb_place home = sb_json_place(finding), quoted[MOST_QUOTED] = {home};
    size_t count = sb_source_line(printer->source, home) != NULL;
    sb_words rest = {0};
    for (size_t i = 0; i < json_array_size(places); i++) {
        sb_place place = sb_json_place(json_array_get(places, i));
        if (count && count < MOST_QUOTED && !*elsewhere(printer, place, home) && sb_source_line(printer->source, place))
            quoted[count++] = place;
        else
            SB_PUSH(printer->arena, rest, sb_place_words(printer->arena, place));
    }
    qsort(quoted, count, sizeof *quoted, compare_lines);
    for (size_t i = 0; i < count; i++) {
        bool is_home = quoted[i].line == home.line;
        sb_put(printer, SB_BOLD, is_home && count > 1 ? ">" : "");
        quote(printer, quoted[i].line, is_home ? SB_UNSTYLED : SB_FAINT, sb_source_line(printer->source, quoted[i]),
              "");
    }
    if (rest.count)
        sb_paragraph(printer, sb_arena_format(printer->arena, "Also at %s", sb_words_join(printer->arena, rest, ", ")),
                     SB_INDENT);
}

// The GPU's line above the CPU's, each with its value. False if the finding has no CPU line.
static bool print_sides(sb_printer *printer, const json_t *finding)
{
    enum { LABEL_END = SB_INDENT + 3, MARGIN = 7, GAP = 3 };
    sb_paired_lines sides = sb_paired_lines_of(printer->source, finding);
    int code = 0, value = 0;
    for (int i = 0; i < sides.count; i++) {
        sb_widen_column(&code, sides.items[i].code);
        sb_widen_column(&value, sides.items[i].value);
    }
    bool fits = LABEL_END + MARGIN + code + GAP + value <= printer->terminal.width;
    for (int i = 0; i < sides.count; i++) {
        const sb_paired_line *side = &sides.items[i];
        sb_move_to(printer, SB_INDENT);
        sb_put(printer, SB_BOLD, side->label);
        sb_put(printer, SB_FAINT, sb_arena_format(printer->arena, "%4d | ", side->place.line));
        sb_put(printer, SB_UNSTYLED, side->code);
        sb_move_to(printer, fits && *side->value ? LABEL_END + MARGIN + code : 0);
        sb_put(printer, SB_BOLD, *side->value ? sb_arena_format(printer->arena, "%*s%s", GAP, "", side->value) : "");
        sb_put(printer, SB_FAINT, side->place.file ? elsewhere(printer, side->place, sb_json_place(finding)) : "");
        sb_end_line(printer);
    }
    return sides.count;
}

// For a kernel in an installed package or in a string.
static void print_caller(sb_printer *printer, const json_t *finding)
{
    sb_place place = sb_json_place(json_object_get(finding, "called_from"));
    if (!place.file || sb_is_same_place(place, sb_json_place(finding)))
        return;
    const char *line = sb_source_line(printer->source, place);
    sb_paragraph(printer,
                 sb_arena_format(printer->arena, "The kernel is launched by your call at %s%s",
                                 sb_place_words(printer->arena, place), line ? ":" : "."),
                 SB_INDENT);
    if (line)
        quote(printer, place.line, SB_FAINT, line, "");
}

static void print_example(sb_printer *printer, const json_t *finding)
{
    enum { GAP = 3, WIDEST_ELEMENT = 28 };
    sb_rows rows = sb_example_rows(printer->arena, finding);
    const char *element = sb_json_string_or(finding, "element", "");
    int elements = 0, labels = 0, values = 0;
    sb_widen_column(&elements, element);
    SB_EACH (row, rows) {
        sb_widen_column(&labels, row->label);
        sb_widen_column(&values, row->value);
    }
    if (rows.count) {
        sb_move_to(printer, SB_INDENT);
        sb_put(printer, SB_BOLD, element);
    }
    if (rows.count && elements > WIDEST_ELEMENT) {
        sb_end_line(printer);
        elements = 0;
    }
    int start = SB_INDENT + (*element ? elements + GAP : 0);
    SB_EACH (row, rows) {
        sb_move_to(printer, start);
        sb_put(printer, SB_UNSTYLED, row->label);
        sb_move_to(printer, start + labels + GAP);
        sb_put(printer, SB_BOLD, row->value);
        if (*row->note)
            sb_put_words(printer, SB_FAINT, row->note, start + labels + values + 2 * GAP);
        sb_end_line(printer);
    }
}

static void print_cures(sb_printer *printer, const json_t *finding)
{
    const json_t *cures = json_object_get(finding, "cures");
    for (size_t i = 0; i < json_array_size(cures); i++) {
        const json_t *cure = json_array_get(cures, i), *edits = json_object_get(cure, "edits");
        sb_move_to(printer, SB_INDENT);
        sb_put(printer, SB_GREEN, sb_arena_format(printer->arena, "%s:", sb_json_string_or(cure, "goal", "")));
        sb_put_words(printer, SB_UNSTYLED, sb_json_string_or(cure, "text", ""), SB_INDENT + GOAL_WIDTH);
        sb_put(printer, SB_BOLD, sb_json_string_or(cure, "command", "")); // never broken, so that it can be pasted
        sb_put(printer, SB_UNSTYLED, json_array_size(edits) ? ":" : "");
        sb_end_line(printer);
        for (size_t j = 0; j < json_array_size(edits); j++) {
            const json_t *edit = json_array_get(edits, j);
            sb_place place = sb_json_place(edit);
            quote(printer, place.line, SB_GREEN, sb_json_string_or(edit, "code", ""),
                  elsewhere(printer, place, sb_json_place(finding)));
        }
    }
}

static void print_findings(sb_printer *printer, const json_t *report)
{
    const json_t *findings = json_object_get(report, "findings");
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        if (sb_is_beside_the_gap(finding))
            continue;
        sb_end_line(printer);
        print_heading(printer, finding);
        bool has_sides = print_sides(printer, finding);
        if (!has_sides)
            print_lines(printer, finding);
        print_caller(printer, finding);
        if (!has_sides)
            print_example(printer, finding);
        if (json_object_get(finding, "explanation"))
            sb_paragraph(printer, sb_json_string_or(finding, "explanation", ""), SB_INDENT);
        print_cures(printer, finding);
    }
}

static void print_thread(sb_printer *printer, const json_t *thread)
{
    enum { COLUMNS = 4, GAP = 3 };
    static const char *const keys[COLUMNS] = {"what", "gpu", "cpu", "exact"};
    static const char *const titles[COLUMNS] = {"", "GPU", "CPU", "exact"};
    const json_t *events = json_object_get(thread, "events");
    sb_end_line(printer);
    sb_put(printer, SB_BOLD,
           sb_arena_format(printer->arena, "%s, launch %lld, %s", sb_json_string_or(thread, "kernel", ""),
                           sb_json_integer(thread, "launch"), sb_json_string_or(thread, "thread", "")));
    sb_end_line(printer);

    int starts[COLUMNS + 1] = {SB_INDENT};
    for (int column = 0; column < COLUMNS; column++) {
        int width = 0;
        for (size_t i = 0; i < json_array_size(events); i++)
            sb_widen_column(&width, sb_json_string_or(json_array_get(events, i), keys[column], ""));
        if (width) {
            sb_widen_column(&width, titles[column]);
            sb_move_to(printer, starts[column]);
            sb_put(printer, SB_FAINT, titles[column]);
        }
        starts[column + 1] = starts[column] + (width ? width + GAP : 0);
    }
    sb_end_line(printer);
    for (size_t i = 0; i < json_array_size(events); i++) {
        const json_t *event = json_array_get(events, i);
        for (int column = 0; column < COLUMNS; column++) {
            const char *text = sb_json_string_or(event, keys[column], "");
            bool differs = strcmp(keys[column], "cpu") == 0 && strcmp(text, sb_json_string_or(event, "gpu", "")) != 0;
            sb_move_to(printer, *text ? starts[column] : 0);
            sb_put(printer, differs ? SB_YELLOW : SB_UNSTYLED, text);
        }
        sb_end_line(printer);
    }
}

static void print_trace(sb_printer *printer, const json_t *report)
{
    const json_t *trace = json_object_get(report, "trace");
    sb_place place = sb_json_place(json_object_get(report, "at"));
    const char *line = sb_source_line(printer->source, place);
    if (!json_array_size(trace))
        return;
    sb_end_line(printer);
    sb_put(printer, SB_BOLD, sb_place_words(printer->arena, place));
    sb_end_line(printer);
    if (line)
        quote(printer, place.line, SB_UNSTYLED, line, "");
    for (size_t i = 0; i < json_array_size(trace); i++)
        print_thread(printer, json_array_get(trace, i));
}

static void print_opening(sb_printer *printer, const json_t *report)
{
    sb_opening opening = sb_opening_of(printer->arena, report);
    if (!*opening.headline)
        return;
    sb_end_line(printer);
    sb_put_words(printer, SB_BOLD, opening.headline, 0);
    sb_end_line(printer);
    if (*opening.detail)
        sb_paragraph(printer, opening.detail, 0);
}

static void print_closing(sb_printer *printer, const json_t *report)
{
    const json_t *unchecked = json_object_get(report, "unchecked");
    const json_t *nan_origins = json_object_get(report, "non_finite");
    const char *beside = sb_beside_the_gap_words(printer->arena, report);
    if (*beside) {
        sb_end_line(printer);
        sb_paragraph(printer, beside, 0);
    }
    for (size_t i = 0; i < json_array_size(nan_origins); i++) {
        const json_t *nan_origin = json_array_get(nan_origins, i);
        const char *line = sb_source_line(printer->source, sb_json_place(nan_origin));
        sb_end_line(printer);
        sb_put(printer, SB_CYAN, "Not a finite number: ");
        sb_paragraph(printer, sb_json_string_or(nan_origin, "message", ""), SB_INDENT);
        if (line)
            quote(printer, sb_json_place(nan_origin).line, SB_UNSTYLED, line, "");
    }
    if (json_array_size(unchecked)) {
        sb_end_line(printer);
        sb_put(printer, SB_YELLOW, "Not checked:");
        sb_end_line(printer);
        sb_print_sentences(printer, unchecked, SB_UNSTYLED, " - ", SB_INDENT);
    }
    if (sb_json_integer(report, "launches") || json_array_size(json_object_get(report, "findings"))) {
        sb_end_line(printer);
        sb_paragraph(printer, sb_summary(printer->arena, report), 0);
    }
}

void sb_print_report(sb_terminal terminal, sb_source *source, const json_t *report, sb_command command)
{
    static const char warning[] = "samebits: warning: ";
    sb_printer printer = {terminal, source, source->arena, 0};
    const json_t *errors = json_object_get(report, "errors");
    for (size_t i = 0; i < json_array_size(errors); i++)
        sb_print_error(terminal, json_string_value(json_array_get(errors, i)));
    sb_print_sentences(&printer, json_object_get(report, "warnings"), SB_YELLOW, warning, SB_INDENT);
    if (command != SB_COMMAND_WHY)
        sb_print_sentences(&printer, json_object_get(report, "unchecked"), SB_YELLOW, warning, SB_INDENT);
    else
        print_opening(&printer, report);
    print_findings(&printer, report);
    if (command == SB_COMMAND_TRACE)
        print_trace(&printer, report);
    else if (command == SB_COMMAND_WHY)
        print_closing(&printer, report);
    fflush(terminal.out);
}
