#include "diff/compare.h"

#include "base/text.h"
#include "diff/describe.h"
#include "diff/pair.h"
#include "report/json.h"

#define SAY(...) sb_arena_format(&c->arena, __VA_ARGS__)

typedef struct comparison {
    const sb_diff_options *options;
    json_t *report;
    sb_arena arena;
    sb_arrays files[2];
    sb_array_pair pair;
    sb_members unmatched[2]; // coordinates and attributes that the other file need not have
    sb_members redescribed;  // descriptions that are not known to be the same
    bool differs;
} comparison;

static void say_how_read(comparison *c, int side, const char *words)
{
    json_object_set_new(json_object_get(c->report, side ? "b" : "a"), "read_as", sb_json_text(words));
}

static void add_sentence(comparison *c, const char *key, const char *sentence)
{
    json_array_append_new(json_object_get(c->report, key), sb_json_text(sentence));
}

static sb_diff_outcome new_outcome(const comparison *c)
{
    const sb_member *a = c->pair.members[0], *b = c->pair.members[1];
    const char *name = a && a->name ? a->name : b ? b->name : NULL;
    return (sb_diff_outcome){c->options, name, {{c->files[0].file.name}, {c->files[1].file.name}}};
}

static void compare_pair(void *context)
{
    comparison *c = context;
    const sb_member *const *members = c->pair.members;
    sb_diff_outcome outcome = new_outcome(c);
    if (members[0] && members[1])
        sb_compare_pair(&c->pair, &outcome);
    else
        outcome.mismatch =
            SAY("it is in %s but not in %s", c->files[!members[0]].file.name, c->files[!members[1]].file.name);
    for (int side = 0; side < 2; side++)
        if (outcome.sides[side].read_as)
            say_how_read(c, side, outcome.sides[side].read_as);
    json_t *entry = sb_describe_outcome(&c->pair.arena, &outcome);
    c->differs |= !json_is_true(json_object_get(entry, "same"));
    json_array_append_new(json_object_get(c->report, "arrays"), entry);
}

// Raises unless they are the same.
static void compare_descriptions(void *context)
{
    comparison *c = context;
    sb_diff_outcome outcome = new_outcome(c);
    sb_compare_pair(&c->pair, &outcome);
    if (outcome.mismatch || outcome.strings.differing)
        sb_raise(SB_INVALID, "they differ");
}

// One array that cannot be read does not stop the others. Either member may be NULL.
static void take_members(comparison *c, const sb_member *a, const sb_member *b)
{
    sb_error error;
    c->pair.members[0] = a;
    c->pair.members[1] = b;
    if (a && b && a->role == SB_ROLE_DESCRIPTION && b->role == SB_ROLE_DESCRIPTION) {
        if (sb_protect(compare_descriptions, c, NULL))
            SB_PUSH(&c->arena, c->redescribed, a);
    } else if (sb_protect(compare_pair, c, &error)) {
        add_sentence(c, "errors", error.message);
    }
    sb_release_pair(&c->pair);
}

// Another format may have no place for coordinates and attributes, and a description is no result.
static void take_unmatched(comparison *c, int side, const sb_member *member, bool is_renamed)
{
    bool are_alike = c->files[0].file.signature == c->files[1].file.signature && !is_renamed;
    if (member->role == SB_ROLE_ARRAY || (member->role == SB_ROLE_AUXILIARY && are_alike))
        take_members(c, side ? NULL : member, side ? member : NULL);
    else
        SB_PUSH(&c->arena, c->unmatched[side], member);
}

static void match_members(comparison *c)
{
    const sb_member *sole[] = {sb_sole_array(&c->files[0]), sb_sole_array(&c->files[1])};
    for (int side = 0; side < 2; side++)
        if (!sole[side] && sole[!side] && !sole[!side]->name)
            sb_raise(SB_INVALID, "%s holds %u arrays and %s holds one. Choose among %s with --array NAME",
                     c->files[side].file.name, c->files[side].archive.members.count, c->files[!side].file.name,
                     sb_member_names(&c->arena, c->files[side].archive.members));
    bool is_renamed = sole[0] && sole[1] && sb_find_member(&c->files[1].archive, sole[0]->name) != sole[1];
    if (is_renamed)
        take_members(c, sole[0], sole[1]);
    if (is_renamed && sole[0]->name && sole[1]->name && !c->options->files[0].array)
        add_sentence(c, "notes",
                     SAY("Each file has one array, so %s was compared with %s.", sole[0]->name, sole[1]->name));
    for (int side = 0; side < 2; side++) {
        SB_EACH (member, c->files[side].archive.members) {
            const sb_member *other = sb_find_member(&c->files[!side].archive, (*member)->name);
            if (is_renamed && *member == sole[side])
                continue;
            if (!other || (is_renamed && other == sole[!side]))
                take_unmatched(c, side, *member, is_renamed);
            else if (side == 0)
                take_members(c, *member, other);
        }
    }
}

static void note_the_rest(comparison *c)
{
    for (int side = 0; side < 2; side++)
        if (c->unmatched[side].count)
            add_sentence(c, "notes",
                         SAY("These coordinates or attributes are only in %s, and were not compared: %s.",
                             c->files[side].file.name, sb_member_names(&c->arena, c->unmatched[side])));
    if (c->redescribed.count)
        add_sentence(c, "notes",
                     SAY("These attributes differ or cannot be read, but hold no numbers: %s.",
                         sb_member_names(&c->arena, c->redescribed)));
}

// A file that ends within its first record has nothing to show that it is Fortran's but its likeness to the other.
static void refuse_half_record(const sb_file *file, const sb_file *other)
{
    if (file->format == SB_FORMAT_RAW && !file->options->format && other->format == SB_FORMAT_FORTRAN &&
        file->size >= sizeof(int32_t) && memcmp(file->bytes, other->bytes, sizeof(int32_t)) == 0)
        sb_raise(SB_MALFORMED,
                 "%s is cut short (truncated) or damaged in its first Fortran record. If it has no records, "
                 "add --format",
                 file->name);
}

static void compare_all(void *context)
{
    comparison *c = context;
    for (int side = 0; side < 2; side++)
        sb_open_arrays(&c->arena, &c->options->files[side], &c->files[side]);
    for (int side = 0; side < 2; side++) {
        const sb_file *file = &c->files[side].file;
        uint32_t count = 0;
        SB_EACH (member, c->files[side].archive.members)
            count += (*member)->role != SB_ROLE_DESCRIPTION;
        if (!count)
            sb_raise(SB_MALFORMED, "%s has no arrays in it. See that the program which wrote it finished", file->name);
        refuse_half_record(file, &c->files[!side].file);
        const char *what = file->signature ? file->signature->what : "an archive";
        if (file->format == SB_FORMAT_NPZ)
            say_how_read(c, side, file->options->array ? what : SAY("%s of %u array%s", what, count, sb_plural(count)));
    }
    match_members(c);
    note_the_rest(c);
    if (!json_array_size(json_object_get(c->report, "arrays")) &&
        !json_array_size(json_object_get(c->report, "errors")))
        sb_raise(SB_INVALID, "%s and %s have no array in common. Choose one of each with --array NAME,NAME",
                 c->files[0].file.name, c->files[1].file.name);
}

json_t *sb_compare_files(const sb_diff_options *options)
{
    const sb_tolerance *tolerance = &options->tolerance;
    comparison c = {options, .files = {{.file.descriptor = -1}, {.file.descriptor = -1}}, .pair.files = c.files};
    c.report = json_pack("{si si sb s{so} s{so} s{sfsfsf} s[] s[] s[]}", "format", 1, "status", 0, "same", 0, "a",
                         "name", sb_json_text(options->files[0].label), "b", "name",
                         sb_json_text(options->files[1].label), "tolerance", "ulps", tolerance->ulps, "rtol",
                         tolerance->relative, "atol", tolerance->absolute, "arrays", "notes", "errors");
    sb_error error;
    if (sb_protect(compare_all, &c, &error))
        add_sentence(&c, "errors", error.message);
    sb_release_pair(&c.pair);
    for (int side = 0; side < 2; side++)
        sb_close_file(&c.files[side].file);
    sb_arena_free(&c.arena);
    int status = json_array_size(json_object_get(c.report, "errors")) ? SB_DIFF_TROUBLE
                 : c.differs                                          ? SB_DIFF_DIFFERENT
                                                                      : SB_DIFF_SAME;
    json_object_set_new(c.report, "status", json_integer(status));
    json_object_set_new(c.report, "same", json_boolean(status == SB_DIFF_SAME));
    return c.report;
}
