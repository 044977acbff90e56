#include "report/html.h"

#include "report/chart.h"
#include "report/json.h"
#include "report/markup.h"
#include "report/page.h"
#include "report/phrase.h"
#include "report/verdict.h"

#include <stdlib.h>
#include <string.h>

// Pages get attached to public bug reports, so they show only the lines next to a finding's, and no arguments.
enum { CONTEXT_LINES = 2 };

typedef struct mark {
    sb_place place;
    size_t finding;
    bool is_main;
} mark;

typedef struct page {
    FILE *out;
    sb_source *source;
    sb_arena *arena;
    const json_t *findings;
    const char *command, *public_command; // as the report has it, and as the page shows it
    SB_LIST(mark) marks;
} page;

static const char *text_of(const json_t *object, const char *key)
{
    return sb_json_string_or(object, key, "");
}

static const char *number(page *html, size_t value)
{
    return sb_arena_format(html->arena, "%zu", value);
}

// A file's index is that of its first mark.
static size_t file_index(const page *html, const char *file)
{
    size_t index = 0;
    while (index < html->marks.count && strcmp(html->marks.items[index].place.file, file) != 0)
        index++;
    return index;
}

static const char *anchor(page *html, sb_place place)
{
    return sb_arena_format(html->arena, "line-%zu-%d", file_index(html, place.file), place.line);
}

static void collect_marks(page *html)
{
    for (size_t i = 0; i < json_array_size(html->findings); i++) {
        const json_t *finding = json_array_get(html->findings, i), *places = json_object_get(finding, "places");
        for (size_t j = 0; j <= json_array_size(places); j++) {
            mark found = {sb_json_place(j ? json_array_get(places, j - 1) : finding), i, j == 0};
            if (sb_source_line(html->source, found.place) && !sb_is_beside_the_gap(finding))
                SB_PUSH(html->arena, html->marks, found);
        }
    }
}

static void write_example(page *html, const json_t *finding)
{
    sb_rows rows = sb_example_rows(html->arena, finding);
    if (!rows.count)
        return;
    sb_markup(html->out, "<table class=\"example\"><caption><code>$</code></caption>\n", text_of(finding, "element"));
    SB_EACH (row, rows)
        sb_markup(html->out, "<tr><th>$</th><td class=\"value\">$</td><td class=\"note\">$</td></tr>\n", row->label,
                  row->value, row->note);
    fputs("</table>\n", html->out);
}

static void write_sides(page *html, sb_paired_lines sides)
{
    fputs("<div class=\"table\"><table class=\"example\">\n", html->out);
    for (const sb_paired_line *side = sides.items; side < sides.items + sides.count; side++)
        sb_markup(html->out,
                  "<tr><th>$</th><td class=\"note\">$</td><td><code>$</code></td><td class=\"value\">$</td></tr>\n",
                  side->label, sb_place_words(html->arena, side->place), side->code, side->value);
    fputs("</table></div>\n", html->out);
}

// A cure's command ends with the user's own.
static const char *without_arguments(const page *html, const char *command)
{
    if (!sb_ends_with(command, html->command))
        return command;
    return sb_arena_format(html->arena, "%.*s%s", (int)(strlen(command) - strlen(html->command)), command,
                           html->public_command);
}

static void write_cures(page *html, const json_t *cures)
{
    fputs("<dl>\n", html->out);
    for (size_t i = 0; i < json_array_size(cures); i++) {
        const json_t *cure = json_array_get(cures, i), *edits = json_object_get(cure, "edits");
        sb_markup(html->out, "<dt>$</dt><dd>$<code>$</code>", text_of(cure, "goal"), text_of(cure, "text"),
                  without_arguments(html, text_of(cure, "command")));
        for (size_t j = 0; j < json_array_size(edits); j++) {
            const json_t *edit = json_array_get(edits, j);
            sb_markup(html->out, "<pre><span class=\"number\">$</span>\n$</pre>",
                      sb_place_words(html->arena, sb_json_place(edit)), text_of(edit, "code"));
        }
        fputs("</dd>\n", html->out);
    }
    fputs("</dl>\n", html->out);
}

static void write_finding(page *html, size_t index)
{
    const json_t *finding = json_array_get(html->findings, index);
    sb_place place = sb_json_place(finding);
    const char *line = sb_source_line(html->source, place), *where = sb_place_words(html->arena, place);
    sb_markup(html->out,
              "<section class=\"finding $\" id=\"finding-$\"><div class=\"where\"><span class=\"cause\">$</span>",
              text_of(finding, "class"), number(html, index), text_of(finding, "cause"));
    if (*text_of(finding, "kernel"))
        sb_markup(html->out, " in <code>$</code>", text_of(finding, "kernel"));
    if (line)
        sb_markup(html->out, " at <a href=\"#$\">$</a>", anchor(html, place), where);
    else
        sb_markup(html->out, " at $", where);
    sb_place caller = sb_json_place(json_object_get(finding, "called_from"));
    if (caller.file)
        sb_markup(html->out, ", called from $", sb_place_words(html->arena, caller));
    sb_markup(html->out, "</div>\n<h2>$</h2>\n", text_of(finding, "message"));
    sb_paired_lines sides = sb_paired_lines_of(html->source, finding);
    if (line && !sides.count)
        sb_markup(html->out, "<pre>$</pre>\n", line + strspn(line, " \t"));
    if (sides.count)
        write_sides(html, sides);
    else
        write_example(html, finding);
    sb_markup(html->out, "<p>$</p>\n", text_of(finding, "explanation"));
    write_cures(html, json_object_get(finding, "cures"));
    sb_draw_charts(html->out, html->arena, html->findings, index);
    fputs("</section>\n", html->out);
}

static void write_line(page *html, sb_place place)
{
    const char *class = NULL;
    SB_EACH (marked, html->marks) {
        if (!class && sb_is_same_place(marked->place, place))
            class = text_of(json_array_get(html->findings, marked->finding), "class");
    }
    if (class)
        sb_markup(html->out, "<div class=\"marked $\" id=\"$\">", class, anchor(html, place));
    else
        fputs("<div>", html->out);
    sb_markup(html->out, "<span class=\"number\">$</span>$</div>\n", number(html, (size_t)place.line),
              sb_source_line(html->source, place));
    SB_EACH (marked, html->marks) {
        const json_t *finding = json_array_get(html->findings, marked->finding);
        if (sb_is_same_place(marked->place, place))
            sb_markup(html->out, "<p class=\"$\"><a class=\"cause\" href=\"#finding-$\">$</a> $</p>\n",
                      text_of(finding, "class"), number(html, marked->finding), text_of(finding, "cause"),
                      marked->is_main ? text_of(finding, "message") : "involves this line too");
    }
}

static void write_file(page *html, const char *file)
{
    int count = (int)sb_source_lines(html->source, file).count;
    bool was_shown = true;
    sb_markup(html->out, "<h2>$</h2>\n<div class=\"source\">\n", file);
    for (int line = 1; line <= count; line++) {
        bool shown = false;
        SB_EACH (marked, html->marks)
            shown |= abs(marked->place.line - line) <= CONTEXT_LINES && strcmp(marked->place.file, file) == 0;
        if (shown)
            write_line(html, (sb_place){file, line});
        else if (was_shown)
            fputs("<div><span class=\"number\">&#8942;</span></div>\n", html->out);
        was_shown = shown;
    }
    fputs("</div>\n", html->out);
}

void sb_write_page(FILE *out, sb_source *source, const json_t *report, const char *public_command)
{
    page html = {out,           source, source->arena, json_object_get(report, "findings"), text_of(report, "command"),
                 public_command};
    collect_marks(&html);
    sb_open_page(out, "why", public_command, sb_summary(html.arena, report));
    sb_opening opening = sb_opening_of(html.arena, report);
    if (*opening.headline)
        sb_markup(out, "<section class=\"$\"><h2>$</h2>\n<p>$</p></section>\n", text_of(report, "verdict"),
                  opening.headline, opening.detail);
    sb_write_sentences(out, json_object_get(report, "errors"), "error", "samebits could not do its job",
                       "<pre>$</pre>\n");
    sb_write_sentences(out, json_object_get(report, "warnings"), "amplifier", "Warnings", "<p>$</p>\n");
    for (size_t i = 0; i < json_array_size(html.findings); i++)
        if (!sb_is_beside_the_gap(json_array_get(html.findings, i)))
            write_finding(&html, i);
    if (*sb_beside_the_gap_words(html.arena, report))
        sb_markup(out, "<p>$</p>\n", sb_beside_the_gap_words(html.arena, report));
    const json_t *nan_origins = json_object_get(report, "non_finite");
    for (size_t i = 0; i < json_array_size(nan_origins); i++)
        sb_markup(out, "<section class=\"amplifier\"><h2>Not a finite number</h2>\n<p>$</p></section>\n",
                  text_of(json_array_get(nan_origins, i), "message"));
    sb_write_sentences(out, json_object_get(report, "unchecked"), "unchecked", "Not checked", "<p>$</p>\n");
    for (size_t i = 0; i < html.marks.count; i++) {
        if (file_index(&html, html.marks.items[i].place.file) == i)
            write_file(&html, html.marks.items[i].place.file);
    }
    fputs("</html>\n", out);
}
