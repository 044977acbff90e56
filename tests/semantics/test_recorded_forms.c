// forms.txt holds, for each instruction, a hash of what a real card computed. tools/record_forms made it.
#include "form_replay.h"
#include "unit.h"

static bool matches(const char *text, uint64_t recorded)
{
    static form_row sources[SB_MOST_SOURCES], results[FORM_RESULTS];
    form_operands(text, sources);
    return form_compute(text, FORM_OPERANDS, sources, results) && form_hash(results) == recorded;
}

static void every_form_gives_the_cards_bits(void **state)
{
    (void)state;
    assert_true(form_visit_recorded("forms.txt", matches) > 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_form_gives_the_cards_bits)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
