#include "report/cure.h"

#include "report/cause.h"
#include "report/json.h"
#include "report/library_cures.h"
#include "report/rewrite.h"
#include "report/verdict.h"

#include <string.h>
#include <strings.h>

// The finding that is being given its cures.
typedef struct subject {
    sb_source *source;
    const json_t *finding;
    sb_place place;
    sb_language language;
    bool is_python;
} subject;

static void add_edit(json_t *edits, sb_place place, const char *code)
{
    if (code)
        json_array_append_new(
            edits, json_pack("{sssiso}", "file", place.file, "line", place.line, "code", sb_json_text(code)));
}

static void edit_updates(const subject *about, json_t *edits)
{
    const json_t *places = json_object_get(about->finding, "places");
    for (size_t i = 0; i <= json_array_size(places); i++) {
        sb_place place = i ? sb_json_place(json_array_get(places, i - 1)) : about->place;
        const char *line = sb_source_line(about->source, place);
        if (line)
            add_edit(edits, place, sb_rewrite_atomic(about->source->arena, line, about->is_python, i > 0));
    }
}

static void edit_allocation(const subject *about, json_t *edits)
{
    static const char import[] = "import numpy as ";
    sb_place place = sb_json_place(json_object_get(about->finding, "related"));
    const char *line = sb_source_line(about->source, place), *numpy = "numpy";
    if (!line)
        return;
    sb_words lines = sb_source_lines(about->source, place.file);
    SB_EACH (other, lines) {
        if (sb_starts_with(*other, import))
            numpy =
                sb_arena_text(about->source->arena, *other + strlen(import), strcspn(*other + strlen(import), " ,;#"));
    }
    add_edit(edits, place, sb_rewrite_allocation(about->source->arena, line, sb_is_python_file(place.file), numpy));
}

static void edit_declaration(const subject *about, json_t *edits)
{
    enum { MOST_LINES_BACK = 200 };
    const char *use = sb_source_line(about->source, about->place);
    for (int back = 1; use && back < about->place.line && back < MOST_LINES_BACK && !json_array_size(edits); back++) {
        sb_place place = {about->place.file, about->place.line - back};
        add_edit(edits, place,
                 sb_rewrite_local(about->source->arena, sb_source_line(about->source, place), about->is_python, use));
    }
}

static const char loop_carried[] =
    "the loop's iterations depend on each other: write the results to a second array, or "
    "split the loop in two; if this is a temporary, name it in a private clause";

static const struct remedy {
    const char *goal;
    const char *any, *numba, *cupy, *c, *fortran, *cuda_fortran;
    void (*edit)(const subject *about, json_t *edits); // rewrites lines of Python or C
    sb_library_cure library;
    bool by_exact_run;    // `run --as exact` gives the lost digits
    bool survives_as_cpu; // `run --as cpu` does not help here, whatever the cause's row says
} remedies[SB_REMEDY_COUNT] = {
#define SB_REMEDY(name, ...) [SB_REMEDY_##name] = {__VA_ARGS__},
#include "report/remedies.def"
#undef SB_REMEDY
};

static const char *wording_in(const struct remedy *remedy, sb_language language)
{
    const char *const own[SB_LANGUAGE_COUNT] = {
        [SB_IN_CUPY] = remedy->cupy, [SB_IN_FORTRAN] = remedy->fortran, [SB_IN_CUDA_FORTRAN] = remedy->cuda_fortran};
    const char *general = language == SB_IN_NUMBA || language == SB_IN_CUPY ? remedy->numba : remedy->c;
    return own[language] ?: general ?: remedy->any;
}

static void add_cure(json_t *cures, const char *goal, const char *text, json_t *edits)
{
    json_array_append_new(cures, json_pack("{sssoso*}", "goal", goal, "text", sb_json_text(text), "edits", edits));
}

// A card has no exact arithmetic. `--as` needs the kernel's reference build.
static void offer_command(const subject *about, json_t *cures, const struct remedy *remedy, const sb_rerun *rerun)
{
    const sb_cause_info *cause = &sb_causes[sb_cause_of(about->finding)];
    bool is_exact = remedy->by_exact_run, is_undone = cause->as_cpu != SB_NOT_UNDONE && !remedy->survives_as_cpu;
    bool on_card = rerun->on_card && !is_exact && cause->as_cpu == SB_UNDONE_ANYWHERE;
    if (!(is_exact || is_undone) || !(on_card || rerun->runs_on_cpu))
        return;
    if (json_is_true(json_object_get(about->finding, "lacks_twin")))
        add_cure(cures, "First", "build it through `samebits build`, or name its source file, which `--as` needs",
                 NULL);
    const char *command = sb_arena_format(about->source->arena, "samebits run --as %s %s%s", is_exact ? "exact" : "cpu",
                                          on_card ? "--on gpu " : "", rerun->words);
    json_array_append_new(
        cures, json_pack("{ssso}", "goal", is_exact ? "To be exact" : "To agree", "command", sb_json_text(command)));
}

// CUDA Fortran cannot call the library, and a string that is compiled as the program runs may not find its headers.
static void offer_library(const subject *about, json_t *cures, const struct remedy *remedy, const char *goal)
{
    const char *file = about->place.file;
    if (about->language == SB_IN_CUDA_FORTRAN ||
        (file && (*file == '<' || sb_is_python_file(file)) && !about->is_python))
        return;
    const char *text = sb_word_library_cure(about->source->arena, about->finding, remedy->library, about->language,
                                            sb_source_line(about->source, about->place));
    if (text)
        add_cure(cures, goal, text, NULL);
}

static json_t *cures_for(const subject *about, bool follows_fault, const sb_rerun *rerun)
{
    bool is_fault = sb_cause_is_fault(sb_cause_of(about->finding));
    size_t number = (size_t)sb_json_integer(about->finding, "remedy");
    const struct remedy *remedy = &remedies[number < SB_REMEDY_COUNT ? number : SB_REMEDY_NONE];
    json_t *cures = json_array();
    if (is_fault && !sb_is_fault(about->finding)) {
        add_cure(cures, "To be tidy", "let one thread do the write; the result is the same either way", NULL);
        return cures;
    }
    if (follows_fault && !is_fault) {
        add_cure(cures, "First", "mend the fault and ask again; it may change or remove this finding", NULL);
        return cures;
    }
    if (sb_is_beside_the_gap(about->finding)) {
        add_cure(cures, "First", "find and mend what explains the gap from your CPU result; this does not", NULL);
        return cures;
    }
    if (!is_fault) {
        offer_command(about, cures, remedy, rerun);
        offer_library(about, cures, remedy, "To cure it");
    }
    if (remedy->goal) {
        json_t *edits = json_array();
        if (remedy->edit && about->language != SB_IN_FORTRAN)
            remedy->edit(about, edits);
        add_cure(cures, remedy->goal, wording_in(remedy, about->language), edits);
    }
    if (is_fault)
        offer_library(about, cures, remedy, "Or better");
    if (!json_array_size(cures))
        add_cure(cures, "To see more", "run `samebits trace --at FILE:LINE` on this line", NULL);
    return cures;
}

static const char *as_plain_text(sb_arena *arena, const json_t *cures)
{
    sb_words lines = {0};
    for (size_t i = 0; i < json_array_size(cures); i++) {
        const json_t *cure = json_array_get(cures, i), *edits = json_object_get(cure, "edits");
        SB_PUSH(arena, lines,
                sb_arena_format(arena, "%s: %s", sb_json_string_or(cure, "goal", ""),
                                sb_json_string_or(cure, "text", sb_json_string_or(cure, "command", ""))));
        for (size_t j = 0; j < json_array_size(edits); j++)
            SB_PUSH(arena, lines, sb_json_string_or(json_array_get(edits, j), "code", ""));
    }
    return sb_words_join(arena, lines, "\n");
}

// CuPy's own, or one of the CUB kernels that it comes with.
static bool is_cupys_kernel(const char *name)
{
    return sb_starts_with(name, "cupy_") || (strstr(name, "Device") && strstr(name, "Kernel"));
}

static sb_language language_of(const char *file, const char *kernel)
{
    if (sb_is_python_file(file))
        return is_cupys_kernel(kernel) ? SB_IN_CUPY : SB_IN_NUMBA;
    const char *extension = strrchr(file ?: "", '.') ?: "";
    if (strcasecmp(extension, ".cuf") == 0)
        return SB_IN_CUDA_FORTRAN;
    return strncasecmp(extension, ".f", 2) == 0 ? SB_IN_FORTRAN : SB_IN_C;
}

void sb_add_cures(sb_source *source, json_t *findings, const sb_rerun *rerun)
{
    // Faults rank first.
    bool has_fault = sb_is_fault(json_array_get(findings, 0));
    for (size_t i = 0; i < json_array_size(findings); i++) {
        json_t *finding = json_array_get(findings, i);
        sb_place place = sb_json_place(finding);
        const char *file = json_object_get(finding, "in_string") ? NULL : place.file;
        subject about = {source, finding, place, language_of(file, sb_json_string_or(finding, "kernel", "")),
                         sb_is_python_file(file)};
        json_t *cures = cures_for(&about, has_fault, rerun);
        json_object_set_new(finding, "cure", sb_json_text(as_plain_text(source->arena, cures)));
        json_object_set_new(finding, "cures", cures);
        json_object_del(finding, "remedy");
    }
}
