#include "transform/agree/unsettled.h"

#include "transform/agree/arithmetic.h"

// Each follows the kernel's name.
static const struct {
    unsigned left;
    const char *words;
} wordings[] = {
    {SB_LEFT_NO_REFERENCE,
     "is only partly settled, since it has no reference build: the compiler's own fusing, its math functions, and "
     "casts or shifts out of range stay the card's. If it is CUDA C, put `samebits build` before its build command; in "
     "Python, keep code from other files out of the kernel."},
    {SB_LEFT_ATOMICS,
     "adds floating-point numbers atomically, in whatever order its threads come, so those totals may still differ. "
     "To settle them, add into an sb_accumulator on both sides, or call sb_device_scatter_add (in Python, "
     "samebits.scatter_add)."},
    {SB_LEFT_APPROXIMATE,
     "has approximate instructions that stay the card's, as in inline assembly and 16-bit math functions. To settle "
     "them, compute those values in float, with the functions of <samebits/math.h>."},
    {SB_LEFT_MATRICES, "multiplies matrices on tensor cores, which round as no CPU does. To settle the products, use "
                       "sb_accumulator_add_product on both sides."},
    {SB_LEFT_OWN_FMA,
     "is not known to be Fortran, and GCC compiles C's fma() as it does a fused multiply and add, so any call of it "
     "was undone too. To keep one, call sb_fma and build with -g."},
};

sb_words sb_word_unsettled(sb_arena *arena, const char *kernel, unsigned left, sb_words math)
{
    sb_words sentences = {0};
    for (size_t i = 0; i < SB_COUNT(wordings); i++)
        if (left & wordings[i].left)
            SB_PUSH(arena, sentences, sb_arena_format(arena, "%s %s", kernel, wordings[i].words));
    if (math.count)
        SB_PUSH(arena, sentences,
                sb_arena_format(arena,
                                "%s calls %s, which samebits has no correctly rounded version of, so the card may "
                                "still round otherwise than the host. To settle that, write both sides in terms of "
                                "the functions of <samebits/math.h>, such as exp, log, atan2 and pow.",
                                kernel, sb_words_list(arena, math, " and ")));
    return sentences;
}

const char *sb_word_unchanged(sb_arena *arena, const char *kernel, const char *failure)
{
    if (failure)
        return sb_arena_format(arena,
                               "%s ran unchanged, with the card's own arithmetic, because %s. Without --on gpu it "
                               "would run on the CPU, with the CPU's.",
                               kernel, failure);
    return sb_arena_format(arena,
                           "%s ran unchanged, with the card's own arithmetic, because it has machine code alone. If "
                           "it is CUDA C, put `samebits build` before its build command.",
                           kernel);
}

const char sb_vendors_unchanged[] =
    "Ready-made kernels of NVIDIA's libraries, or of a framework such as PyTorch or CuPy, ran unchanged, with the "
    "card's own arithmetic. To settle their sums, products and math functions, call samebits.sum, samebits.dot and "
    "samebits.math on both sides (in C, the calls of <samebits/device.h>).";

const char sb_strangers_unknown[] =
    "Kernels that the program did not look up by name were launched, and may have kept the card's own arithmetic.";

const char sb_races_unsettled[] =
    "No arithmetic settles a race, or a sum that threads group otherwise than the CPU's loop does. `samebits why` "
    "finds both; sb_accumulator and sb_device_sum (in Python, samebits.sum) settle such a sum.";

const char sb_nothing_launched[] =
    "The program launched no kernel on the card, so only the host's math functions were changed.";
