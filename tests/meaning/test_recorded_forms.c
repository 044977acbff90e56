// forms.txt holds, for each instruction, a hash of what a real card computed. tools/record_forms made it.
#include "form_replay.h"
#include "unit.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void every_form_gives_the_cards_bits(void **state)
{
    (void)state;
    static form_row sources[SB_MOST_SOURCES], results[FORM_RESULTS];
    FILE *file = fopen("forms.txt", "r");
    assert_non_null(file);
    unsigned forms = 0, wrong = 0;
    for (char line[200]; fgets(line, sizeof line, file); forms++) {
        char *text;
        uint64_t recorded = strtoull(line, &text, 16);
        form_operands(text, sources);
        bool computed = form_compute(text, sources, results);
        if (!computed || form_hash(results) != recorded) {
            print_error("%s:%s", computed ? "differs from the card" : "refused", text);
            wrong++;
        }
    }
    fclose(file);
    assert_true(forms > 1000);
    assert_int_equal(wrong, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_form_gives_the_cards_bits)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
