// The check that a compiler really uses the renamed libdevice.
#include "frontend/build/libdevice.h"
#include "unit.h"

static char *give_back(void *ptx, const char *source)
{
    (void)source;
    return ptx;
}

static void probe(void *ptx)
{
    sb_libdevice_probe(give_back, ptx);
}

static void a_compiler_that_still_inlines_is_refused(void **state)
{
    (void)state;
    char calls[] = ".version 9.0\n.extern .func (.param .b32 result) __nv_expf(.param .b32 x);\n";
    char inlines[] = ".version 9.0\n.visible .func probe() { ex2.approx.ftz.f32 %f1, %f2; }\n";
    assert_int_equal(sb_protect(probe, calls, NULL), SB_SUCCESS);
    assert_int_equal(sb_protect(probe, inlines, NULL), SB_UNSUPPORTED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_compiler_that_still_inlines_is_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
