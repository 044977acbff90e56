// What passes from the command to the user's process: settings, flags and reference builds.
#include "base/reference.h"
#include "base/settings.h"
#include "base/system.h"
#include "unit.h"

#include <stdlib.h>
#include <string.h>

static void settings_arrive_as_they_were_sent(void **state)
{
    (void)state;
    sb_settings sent = {SB_COMMAND_TRACE,          SB_AS_EXACT, 13, .kernel = "a b*", .last_launch = INT64_MAX,
                        .trace_thread = {3, -1, 0}},
                got;
    assert_int_equal(sb_settings_import(&got, NULL), SB_SUCCESS);
    assert_true(got.command == SB_COMMAND_RUN && got.gpu == 90 && !got.folder && got.trace_block[2] == -1);

    sb_settings_export(&sent);
    assert_int_equal(sb_settings_import(&got, NULL), SB_SUCCESS);
    assert_true(got.command == SB_COMMAND_TRACE && got.arithmetic == SB_AS_EXACT && got.gpu == 13);
    assert_true(got.last_launch == INT64_MAX && !got.expect);
    assert_string_equal(got.kernel, "a b*");
    assert_memory_equal(got.trace_thread, sent.trace_thread, sizeof sent.trace_thread);

    setenv("SAMEBITS_ARITHMETIC", "7", 1);
    assert_int_equal(sb_settings_import(&got, NULL), SB_INVALID);
}

static void words_split_as_in_a_shell_but_expand_nothing(void **state)
{
    (void)state;
    static const char *const expected[] = {"-DA=b c", "", "d e", "$(f)", "\"g\\n", "*"};
    sb_arena arena = {0};
    sb_words words = sb_words_split(&arena, "  -DA='b c' '' d\\ e $(f)\t\"\\\"g\\n\" * ");
    assert_int_equal(words.count, SB_COUNT(expected));
    for (size_t i = 0; i < SB_COUNT(expected); i++)
        assert_string_equal(words.items[i], expected[i]);
    assert_string_equal(sb_quote(&arena, "it's $x"), "'it'\\''s $x'");
    sb_arena_free(&arena);
}

typedef struct parcel {
    sb_arena arena;
    char *ptx;
    size_t length, size;
    const char *reference;
} parcel;

static void unpack(void *context)
{
    parcel *p = context;
    p->length = strlen(p->ptx);
    p->reference = sb_reference_unpack(&p->arena, p->ptx, &p->length, &p->size);
}

static void a_reference_comes_back_whole_or_not_at_all(void **state)
{
    (void)state;
    static const char modules[] = "first \"module\"\n\0second";
    parcel p = {0};
    p.ptx = sb_arena_format(
        &p.arena, "ret;%s",
        sb_reference_pack(&p.arena, (sb_reference){modules, modules + strlen(modules) + 1}, (sb_reference){0}));
    assert_true(sb_reference_uncomment(p.ptx, strlen(p.ptx)));
    assert_int_equal(sb_protect(unpack, &p, NULL), SB_SUCCESS);
    assert_int_equal(p.size, sizeof modules);
    assert_memory_equal(p.reference, modules, sizeof modules);
    assert_int_equal(p.length, strlen("ret;"));

    p.ptx[strlen(p.ptx) - 8] = '"';
    assert_int_equal(sb_protect(unpack, &p, NULL), SB_MALFORMED);
    p.ptx[strlen("ret;")] = 0;
    assert_int_equal(sb_protect(unpack, &p, NULL), SB_SUCCESS);
    assert_null(p.reference);
    sb_arena_free(&p.arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(settings_arrive_as_they_were_sent),
        cmocka_unit_test(words_split_as_in_a_shell_but_expand_nothing),
        cmocka_unit_test(a_reference_comes_back_whole_or_not_at_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
