#include "report/text.h"

#include "report/cause.h"
#include "report/json.h"
#include "report/phrase.h"

#include <stdlib.h>
#include <string.h>

enum { INDENT = 3, GOAL_WIDTH = 14, MOST_QUOTED = 8, LONGEST_QUOTE = 300 };

static const char plain[] = "", bold[] = "1", faint[] = "2", red[] = "1;31", green[] = "32", yellow[] = "1;33",
                  cyan[] = "1;36";

typedef struct printer {
    sb_terminal terminal;
    sb_source *source;
    sb_arena *arena;
    int column;
} printer;

static int width_of(const char *text, size_t length)
{
    int width = 0;
    for (size_t i = 0; i < length; i++)
        width += (text[i] & 0xC0) != 0x80;
    return width;
}

static void widen(int *width, const char *text)
{
    int needed = width_of(text, strlen(text));
    *width = needed > *width ? needed : *width;
}

static void put_bytes(printer *p, const char *style, const char *text, size_t length)
{
    FILE *out = p->terminal.out;
    bool styled = p->terminal.colour && *style && length;
    if (styled)
        fprintf(out, "\033[%sm", style);
    for (size_t i = 0; i < length; i++) {
        unsigned char byte = (unsigned char)text[i];
        if (byte == 0xC2 && i + 1 < length && (unsigned char)text[i + 1] < 0xA0)
            fprintf(out, "\\x%02x", (unsigned char)text[++i]);
        else if ((byte < ' ' && byte != '\t') || byte == 0x7F)
            fprintf(out, "\\x%02x", byte);
        else
            fputc(byte, out);
    }
    if (styled)
        fputs("\033[0m", out);
    p->column += width_of(text, length);
}

static void put(printer *p, const char *style, const char *text)
{
    put_bytes(p, style, text, strlen(text));
}

static void end_line(printer *p)
{
    fputc('\n', p->terminal.out);
    p->column = 0;
}

static void move_to(printer *p, int column)
{
    while (p->column < column)
        put(p, plain, " ");
}

// Words from the current column on, broken at spaces, with further lines starting at `indent`.
static void flow(printer *p, const char *style, const char *text, int indent)
{
    move_to(p, indent);
    for (bool first = true; *(text += strspn(text, " ")); first = false) {
        size_t length = strcspn(text, " \n");
        bool overflows = p->column > indent && p->column + !first + width_of(text, length) > p->terminal.width;
        if (overflows || *text == '\n') {
            end_line(p);
            move_to(p, indent);
        } else if (!first && p->column > indent) {
            put(p, plain, " ");
        }
        put_bytes(p, style, text, length);
        text += length ? length : 1;
    }
}

static void paragraph(printer *p, const char *text, int indent)
{
    flow(p, plain, text, indent);
    end_line(p);
}

// Each line of `code` after a numbered margin, less the first line's indentation.
static void quote(printer *p, int number, const char *style, const char *code, const char *remark)
{
    size_t indentation = strspn(code, " \t");
    for (bool first = true; *code; first = false) {
        code += strspn(code, " \t") < indentation ? 0 : indentation;
        size_t length = strcspn(code, "\n"), shown = length > LONGEST_QUOTE ? LONGEST_QUOTE : length;
        while (shown && (code[shown] & 0xC0) == 0x80)
            shown--;
        move_to(p, 1);
        put(p, faint, first ? sb_arena_format(p->arena, "%4d | ", number) : "   + | ");
        put_bytes(p, style, code, shown);
        put(p, faint, shown < length ? " ..." : "");
        put(p, faint, remark);
        end_line(p);
        code += length + (code[length] == '\n');
    }
}

static const char *elsewhere(printer *p, sb_place place, sb_place home)
{
    return home.file && strcmp(place.file, home.file) == 0 ? "" : sb_arena_format(p->arena, "   (in %s)", place.file);
}

static void print_heading(printer *p, const json_t *finding)
{
    sb_place place = sb_json_place(finding);
    const char *kernel = sb_json_string_or(finding, "kernel", "");
    if (place.file)
        put(p, bold, sb_arena_format(p->arena, "%s  ", sb_place_words(p->arena, place)));
    put(p, sb_is_fault(finding) ? red : cyan, sb_json_string_or(finding, "cause", ""));
    put(p, plain, *kernel ? sb_arena_format(p->arena, " in %s: ", kernel) : ": ");
    flow(p, bold, sb_json_string_or(finding, "message", ""), INDENT);
    end_line(p);
}

static int compare_lines(const void *one, const void *other)
{
    return ((const sb_place *)one)->line - ((const sb_place *)other)->line;
}

// The weightiest line and the first few others of its file, in the file's order; then the rest, by name alone.
static void print_lines(printer *p, const json_t *finding)
{
    const json_t *places = json_object_get(finding, "places");
    sb_place home = sb_json_place(finding), quoted[MOST_QUOTED] = {home};
    size_t count = sb_source_line(p->source, home) != NULL;
    const char *rest = "";
    for (size_t i = 0; i < json_array_size(places); i++) {
        sb_place place = sb_json_place(json_array_get(places, i));
        if (count && count < MOST_QUOTED && !*elsewhere(p, place, home) && sb_source_line(p->source, place))
            quoted[count++] = place;
        else
            rest = sb_arena_format(p->arena, "%s%s %s", rest, *rest ? "," : "Also at", sb_place_words(p->arena, place));
    }
    qsort(quoted, count, sizeof *quoted, compare_lines);
    for (size_t i = 0; i < count; i++) {
        bool is_home = quoted[i].line == home.line;
        put(p, bold, is_home && count > 1 ? ">" : "");
        quote(p, quoted[i].line, is_home ? plain : faint, sb_source_line(p->source, quoted[i]), "");
    }
    if (*rest)
        paragraph(p, rest, INDENT);
}

static void print_example(printer *p, const json_t *finding)
{
    enum { GAP = 3, WIDEST_ELEMENT = 28 };
    sb_rows rows = sb_example_rows(p->arena, finding);
    const char *element = sb_json_string_or(finding, "element", "");
    int elements = 0, labels = 0, values = 0;
    widen(&elements, element);
    SB_EACH (row, rows) {
        widen(&labels, row->label);
        widen(&values, row->value);
    }
    if (rows.count) {
        move_to(p, INDENT);
        put(p, bold, element);
    }
    if (rows.count && elements > WIDEST_ELEMENT) {
        end_line(p);
        elements = 0;
    }
    int start = INDENT + (*element ? elements + GAP : 0);
    SB_EACH (row, rows) {
        move_to(p, start);
        put(p, plain, row->label);
        move_to(p, start + labels + GAP);
        put(p, bold, row->value);
        if (*row->note)
            flow(p, faint, row->note, start + labels + values + 2 * GAP);
        end_line(p);
    }
}

static void print_cures(printer *p, const json_t *finding)
{
    const json_t *cures = json_object_get(finding, "cures");
    for (size_t i = 0; i < json_array_size(cures); i++) {
        const json_t *cure = json_array_get(cures, i), *edits = json_object_get(cure, "edits");
        move_to(p, INDENT);
        put(p, green, sb_arena_format(p->arena, "%s:", sb_json_string_or(cure, "goal", "")));
        flow(p, plain, sb_json_string_or(cure, "text", ""), INDENT + GOAL_WIDTH);
        put(p, bold, sb_json_string_or(cure, "command", "")); // never broken, so that it can be pasted
        put(p, plain, json_array_size(edits) ? ":" : "");
        end_line(p);
        for (size_t j = 0; j < json_array_size(edits); j++) {
            const json_t *edit = json_array_get(edits, j);
            sb_place place = sb_json_place(edit);
            quote(p, place.line, green, sb_json_string_or(edit, "code", ""),
                  elsewhere(p, place, sb_json_place(finding)));
        }
    }
}

static void print_findings(printer *p, const json_t *report)
{
    const json_t *findings = json_object_get(report, "findings");
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        end_line(p);
        print_heading(p, finding);
        print_lines(p, finding);
        print_example(p, finding);
        if (json_object_get(finding, "explanation"))
            paragraph(p, sb_json_string_or(finding, "explanation", ""), INDENT);
        print_cures(p, finding);
    }
}

// An error is not wrapped: it may quote a compiler or PTX, whose lines must keep their shape.
void sb_print_error(sb_terminal terminal, const char *message)
{
    printer p = {terminal};
    size_t length = strcspn(message, "\n");
    put(&p, red, "samebits: error: ");
    for (; *message; length = strcspn(message, "\n")) {
        move_to(&p, length ? INDENT : 0);
        put_bytes(&p, plain, message, length);
        end_line(&p);
        message += length + (message[length] == '\n');
    }
}

static void print_sentences(printer *p, const json_t *sentences, const char *style, const char *lead, int indent)
{
    for (size_t i = 0; i < json_array_size(sentences); i++) {
        put(p, style, lead);
        paragraph(p, json_string_value(json_array_get(sentences, i)), indent);
    }
}

static void print_thread(printer *p, const json_t *thread)
{
    enum { COLUMNS = 4, GAP = 3 };
    static const char *const keys[COLUMNS] = {"what", "gpu", "cpu", "exact"};
    static const char *const titles[COLUMNS] = {"", "GPU", "CPU", "exact"};
    const json_t *events = json_object_get(thread, "events");
    end_line(p);
    put(p, bold,
        sb_arena_format(p->arena, "%s, launch %lld, %s", sb_json_string_or(thread, "kernel", ""),
                        json_integer_value(json_object_get(thread, "launch")),
                        sb_json_string_or(thread, "thread", "")));
    end_line(p);

    int starts[COLUMNS + 1] = {INDENT};
    for (int column = 0; column < COLUMNS; column++) {
        int width = 0;
        for (size_t i = 0; i < json_array_size(events); i++)
            widen(&width, sb_json_string_or(json_array_get(events, i), keys[column], ""));
        if (width) {
            widen(&width, titles[column]);
            move_to(p, starts[column]);
            put(p, faint, titles[column]);
        }
        starts[column + 1] = starts[column] + (width ? width + GAP : 0);
    }
    end_line(p);
    for (size_t i = 0; i < json_array_size(events); i++) {
        const json_t *event = json_array_get(events, i);
        for (int column = 0; column < COLUMNS; column++) {
            const char *text = sb_json_string_or(event, keys[column], "");
            bool differs = strcmp(keys[column], "cpu") == 0 && strcmp(text, sb_json_string_or(event, "gpu", "")) != 0;
            move_to(p, *text ? starts[column] : 0);
            put(p, differs ? yellow : plain, text);
        }
        end_line(p);
    }
}

static void print_trace(printer *p, const json_t *report)
{
    const json_t *trace = json_object_get(report, "trace");
    sb_place place = sb_json_place(json_object_get(report, "at"));
    const char *line = sb_source_line(p->source, place);
    if (!json_array_size(trace))
        return;
    end_line(p);
    put(p, bold, sb_place_words(p->arena, place));
    end_line(p);
    if (line)
        quote(p, place.line, plain, line, "");
    for (size_t i = 0; i < json_array_size(trace); i++)
        print_thread(p, json_array_get(trace, i));
}

static void print_closing(printer *p, const json_t *report)
{
    const json_t *unchecked = json_object_get(report, "unchecked"), *expect = json_object_get(report, "expect");
    const json_t *births = json_object_get(report, "non_finite");
    for (size_t i = 0; i < json_array_size(births); i++) {
        const json_t *birth = json_array_get(births, i);
        const char *line = sb_source_line(p->source, sb_json_place(birth));
        end_line(p);
        put(p, cyan, "Not a finite number: ");
        paragraph(p, sb_json_string_or(birth, "message", ""), INDENT);
        if (line)
            quote(p, sb_json_place(birth).line, plain, line, "");
    }
    if (json_array_size(unchecked)) {
        end_line(p);
        put(p, yellow, "Not checked:");
        end_line(p);
        print_sentences(p, unchecked, plain, " - ", INDENT);
    }
    if (json_integer_value(json_object_get(report, "launches"))) {
        end_line(p);
        paragraph(p, sb_summary(p->arena, report), 0);
    }
    if (expect) {
        end_line(p);
        put(p, cyan, "Your CPU result: ");
        flow(p, bold, sb_json_string_or(expect, "message", ""), INDENT);
        end_line(p);
        if (*sb_json_string_or(expect, "explanation", ""))
            paragraph(p, sb_json_string_or(expect, "explanation", ""), INDENT);
    }
}

void sb_print_report(sb_terminal terminal, sb_source *source, const json_t *report, sb_command command)
{
    static const char warning[] = "samebits: warning: ";
    printer p = {terminal, source, source->arena, 0};
    const json_t *errors = json_object_get(report, "errors");
    for (size_t i = 0; i < json_array_size(errors); i++)
        sb_print_error(terminal, json_string_value(json_array_get(errors, i)));
    print_sentences(&p, json_object_get(report, "warnings"), yellow, warning, INDENT);
    if (command != SB_COMMAND_WHY)
        print_sentences(&p, json_object_get(report, "unchecked"), yellow, warning, INDENT);
    print_findings(&p, report);
    if (command == SB_COMMAND_TRACE)
        print_trace(&p, report);
    else if (command == SB_COMMAND_WHY)
        print_closing(&p, report);
    fflush(terminal.out);
}
