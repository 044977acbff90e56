#include "comparison/saved_result.h"

#include "diff/align.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

void sb_open_saved_file(sb_arena *arena, const char *path, sb_saved_file *file)
{
    // With bfloat16 named, a file with no type can be opened, and NumPy's untyped pairs of bytes are read as that.
    *file = (sb_saved_file){{path, path, .type = sb_dtype_named("bfloat16")}, {.file.descriptor = -1}};
    sb_open_arrays(arena, &file->options, &file->arrays);
}

bool sb_lacks_type(const sb_saved_file *file)
{
    return file->arrays.file.format == SB_FORMAT_RAW || file->arrays.file.format == SB_FORMAT_FORTRAN;
}

static sb_saved_result read_text(sb_arena *arena, const sb_file *file, uint64_t count)
{
    sb_text text = sb_text_of(file->name, file->bytes, file->size, 0, 0);
    sb_survey survey = sb_survey_of(&text);
    if (survey.count != count && survey.elided_line)
        sb_raise(SB_MALFORMED, "%s leaves numbers out at line %" PRIu64 ". Save the whole array", file->name,
                 survey.elided_line);
    text.reads_truth = !survey.count;
    if ((count && sb_fit_text(arena, &text, survey.count, count, &(sb_words){0})) || text.reads_truth)
        survey = sb_survey_of(&text);
    sb_saved_result result = {.count = survey.count, .digits = survey.most_digits};
    if (survey.count != count)
        return result;
    double *resolutions = SB_NEW(arena, double, count), *rests = SB_NEW(arena, double, count);
    result.values = SB_NEW(arena, double, count);
    result.resolutions = resolutions;
    result.rests = rests;
    sb_scanner scanner = sb_scanner_of(&text);
    sb_text_token token = {SB_TEXT_WORD};
    for (uint64_t i = 0; i < count && token.kind != SB_TEXT_END;) {
        sb_scan(&scanner, &token);
        if (token.kind == SB_TEXT_OVERFLOW)
            sb_raise(SB_MALFORMED, "%s has asterisks for a number at line %" PRIu64 ". Print it in a wider field",
                     file->name, token.line);
        if (token.kind != SB_TEXT_NUMBER)
            continue;
        double value = token.numeral.value, step = sb_printed_step(&survey, text.dialect.printer, &token);
        double spacing = nextafter(fabs(value), INFINITY) - fabs(value);
        resolutions[i] = step > spacing ? (step + spacing) / 2 : 0;
        rests[i] = token.numeral.rest;
        result.values[i++] = value;
    }
    return result;
}

typedef struct loading {
    sb_arena *arena;
    sb_stored stored;
    const void *numbers;
} loading;

static void load(void *context)
{
    loading *job = context;
    job->numbers = sb_read_whole(job->arena, &job->stored, false);
}

static void release(void *context)
{
    sb_release_stored(&((loading *)context)->stored);
}

sb_saved_result sb_read_saved_result(sb_arena *arena, sb_saved_file *file, const sb_member *member, sb_dtype type,
                                     uint64_t count)
{
    if (file->arrays.file.format == SB_FORMAT_TEXT)
        return read_text(arena, &file->arrays.file, count);
    file->options.type = sb_lacks_type(file) ? type : file->options.type;
    loading job = {arena, sb_open_array(arena, &file->arrays, member)};
    sb_layout layout = job.stored.layout;
    sb_dtype part = sb_part_type(layout.type);
    part.is_big_endian = false;
    uint64_t found = sb_is_string(part) ? 0 : layout.count * (layout.type.size / part.size);
    sb_saved_result result = {part, layout, job.stored.has_shape, found};
    if (!found || found != count) {
        release(&job);
        return result;
    }
    sb_finally(load, release, &job);
    bool is_exact = true;
    result.values = SB_NEW(arena, double, count);
    memmove(result.values, sb_as_doubles(part, job.numbers, count, result.values, &is_exact), count * sizeof(double));
    double *rests = is_exact || part.kind == 'd' ? NULL : SB_NEW(arena, double, count);
    for (uint64_t i = 0; rests && i < count; i++)
        rests[i] = sb_rest_of(part, job.numbers, i);
    result.rests = rests;
    return result;
}
