// The integer and SIMD intrinsics, and arithmetic on 128-bit integers.
#include "show.cuh"

// Many of its bytes are at the limits of their range.
__device__ unsigned word(unsigned seed)
{
    return __byte_perm(scramble(seed), 0xff807f00, scramble(~seed) & 0x7777);
}

// clang-format off
#define INTRINSICS(ONE, TWO, THREE) \
    ONE(__vabs2) ONE(__vabs4) ONE(__vabsss2) ONE(__vabsss4) ONE(__vneg2) ONE(__vneg4) ONE(__vnegss2) ONE(__vnegss4) \
    TWO(__vabsdiffs2) TWO(__vabsdiffs4) TWO(__vabsdiffu2) TWO(__vabsdiffu4) TWO(__vadd2) TWO(__vadd4) TWO(__vaddss2) \
    TWO(__vaddss4) TWO(__vaddus2) TWO(__vaddus4) TWO(__vavgs2) TWO(__vavgs4) TWO(__vavgu2) TWO(__vavgu4) \
    TWO(__vcmpeq2) TWO(__vcmpeq4) TWO(__vcmpges2) TWO(__vcmpges4) TWO(__vcmpgtu2) TWO(__vcmpgtu4) TWO(__vcmplts2) \
    TWO(__vcmplts4) TWO(__vcmpleu2) TWO(__vcmpleu4) TWO(__vcmpne2) TWO(__vcmpne4) TWO(__vhaddu2) TWO(__vhaddu4) \
    TWO(__vmaxs2) TWO(__vmaxs4) TWO(__vmaxu2) TWO(__vmaxu4) TWO(__vmins2) TWO(__vmins4) TWO(__vminu2) TWO(__vminu4) \
    TWO(__vsads2) TWO(__vsads4) TWO(__vsadu2) TWO(__vsadu4) TWO(__vseteq2) TWO(__vseteq4) TWO(__vsetgts2) \
    TWO(__vsetgts4) TWO(__vsetleu2) TWO(__vsetleu4) TWO(__vsub2) TWO(__vsub4) TWO(__vsubss2) TWO(__vsubss4) \
    TWO(__vsubus2) TWO(__vsubus4) THREE(__vimax3_s16x2) THREE(__viaddmin_s16x2_relu) THREE(__vimin3_u32) ONE(__brev) \
    ONE(__clz) ONE(__ffs) ONE(__popc) TWO(__rhadd) TWO(__urhadd) TWO(__mul24) TWO(__umulhi) THREE(__sad) \
    THREE(__byte_perm) THREE(__funnelshift_l) THREE(__funnelshift_rc) THREE(__dp4a) THREE(wide_arithmetic)
// clang-format on

__device__ unsigned wide_arithmetic(unsigned a, unsigned b, unsigned c)
{
    __int128 x = (__int128)(int)a << 90 | (unsigned __int128)b << 40 | c, y = (__int128)(int)b << (c % 64) | 1;
    unsigned __int128 mixed =
        (unsigned __int128)x * y + x / y - x % y + (unsigned __int128)((double)y * (double)y / 1e22);
    return scramble(scramble(scramble(mixed >> 96) + (mixed >> 64)) + (mixed >> 32)) + mixed;
}

#define DEFINE(name, ...)                                                                                              \
    __device__ unsigned call##name(unsigned thread)                                                                    \
    {                                                                                                                  \
        return name(__VA_ARGS__);                                                                                      \
    }
#define DEFINE_ONE(name) DEFINE(name, word(thread))
#define DEFINE_TWO(name) DEFINE(name, word(thread), word(thread + 10000))
#define DEFINE_THREE(name) DEFINE(name, word(thread), word(thread + 10000), word(thread + 20000))
INTRINSICS(DEFINE_ONE, DEFINE_TWO, DEFINE_THREE)

int main()
{
#define SHOW_ONE(name) show<call##name>(#name, 16, 128);
    INTRINSICS(SHOW_ONE, SHOW_ONE, SHOW_ONE)
}
