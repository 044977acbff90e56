#include "experiments/uncompared.h"

#include "analysis/common/naming.h"
#include "experiments/advance.h"
#include "frontend/languages/math_library.h"

static void note_missing_reference(sb_report *report, const sb_kernel *kernel, const sb_launch_info *info)
{
    if (sb_is_python_file(info->place.file) && sb_starts_with(kernel->function->name, "_ZN3cub"))
        sb_report_unchecked(
            report, "CuPy's ready-made CUB kernels were checked for faults and for the order of their sums, but "
                    "digits lost were not counted. With CUPY_ACCELERATORS set to nothing it compiles its own, "
                    "which are explained in full but group a sum differently.");
    else
        sb_report_unchecked(report,
                            "%s was not built through samebits, so the compiler's fusing and the math library's "
                            "functions could not be told apart from the code as written, and digits lost were not "
                            "counted. Build it with `samebits build`, or name its source file.",
                            kernel->name);
}

void sb_note_uncompared(sb_report *report, sb_kernel *kernel, const sb_launch_info *info)
{
    if (!kernel->reference) {
        if (sb_computes_reals(kernel->program))
            note_missing_reference(report, kernel, info);
        return;
    }
    if (kernel->launches > 1)
        return;
    const sb_program *program = sb_kernel_variant(kernel, 0);
    SB_EACH_STEP (step, program) {
        const sb_function *callee = sb_callee_of(step->instruction);
        const char *name = callee && !sb_is_math_library(step->function) ? sb_uncompared_name(callee) : NULL;
        if (name)
            sb_report_unchecked(report,
                                "%s calls %s at %s. samebits has no CPU's version of that function, so it kept the "
                                "GPU's, which may round differently from yours.",
                                kernel->name, name, sb_name_place(sb_place_of_step(info, step)).text);
    }
}
