// The fields of a 128-bit instruction. NVIDIA does not publish them; they were read off nvdisasm's listings.
#include "ptxas/sass/sass.h"

#include "base/bits.h"

#include <string.h>

// Each is the number of its lowest bit.
enum { OPCODE = 0, LAYOUT = 9, GUARD = 12, RESULT = 16, FIRST = 24, WIDE_SLOT = 32, NARROW_SLOT = 64 };
enum { ACCESS_SIZE = 73, CONVERTED_SIZE = 75, IS_PAIR = 80, PREDICATE_RESULTS = 81, BRANCH_PREDICATE = 87 };

// What the wide slot holds. The narrow slot has a register, which is whichever of the second and third sources is left.
enum { SECOND_REGISTER = 1, THIRD_NUMBER, THIRD_FIXED, SECOND_NUMBER, SECOND_FIXED, SECOND_UNIFORM, THIRD_UNIFORM };

// clang-format off
enum {
    MOV = 0x002, R2P = 0x004, CS2R = 0x005, SEL = 0x007, FSEL = 0x008, FSETP = 0x00b, ISETP = 0x00c, IADD3 = 0x010,
    LEA = 0x011, LOP3 = 0x012, PLOP3 = 0x01c, FMUL = 0x020, FADD = 0x021, FFMA = 0x023, IMAD = 0x024, IMAD_WIDE = 0x025,
    DMUL = 0x028, DADD = 0x029, DSETP = 0x02a, DFMA = 0x02b, HFMA2 = 0x031, HSETP2 = 0x034, HFMA2_MMA = 0x035,
    FIRST_UNIFORM = 0x080, UMOV = 0x082, UISETP = 0x08c, UPLOP3 = 0x09c, ULDC = 0x0b9, R2UR = 0x0ca,
    LAST_UNIFORM = 0x0ff, FCHK = 0x102, F2F = 0x104, I2F = 0x106, FRND = 0x107, MUFU = 0x108, F2F_64 = 0x110,
    F2I_64 = 0x111, I2F_64 = 0x112, FRND_64 = 0x113, NOP = 0x118, DEPBAR = 0x11a, BAR = 0x11d, FIRST_CONTROL = 0x140,
    CALL_ABSOLUTE = 0x143, CALL = 0x144, BRA = 0x147, BRX = 0x149, EXIT = 0x14d, RET = 0x150, LAST_CONTROL = 0x15f,
    LD = 0x180, LDG = 0x181, LDC = 0x182, LDL = 0x183, LDS = 0x184, ST = 0x185, STG = 0x186, STL = 0x187, STS = 0x188,
    RED = 0x18e, MEMBAR = 0x192, REDG = 0x1a6, LDCU = 0x1ac, S2UR = 0x1c3, I2FP = 0x045,
};
// clang-format on

typedef struct word {
    uint64_t halves[2];
    int gpu;
} word;

static unsigned field(const word *bits, unsigned start, unsigned count)
{
    return (unsigned)(bits->halves[start / 64] >> start % 64 & sb_low_bits(count));
}

static uint16_t uniform_at(const word *bits, unsigned start)
{
    unsigned number = field(bits, start, 8), zero = bits->gpu < 100 ? 63 : 255;
    return (uint16_t)(number >= zero ? SB_SASS_ZERO : SB_SASS_UNIFORM + number);
}

static uint16_t wide_slot(const word *bits)
{
    switch (field(bits, LAYOUT, 3)) {
    case SECOND_REGISTER: return (uint16_t)field(bits, WIDE_SLOT, 8);
    case SECOND_UNIFORM:
    case THIRD_UNIFORM: return uniform_at(bits, WIDE_SLOT);
    default: return SB_SASS_CONSTANT;
    }
}

static void read_sources(const word *bits, uint16_t sources[3])
{
    unsigned layout = field(bits, LAYOUT, 3);
    bool is_third = layout == THIRD_NUMBER || layout == THIRD_FIXED || layout == THIRD_UNIFORM;
    sources[0] = (uint16_t)field(bits, FIRST, 8);
    sources[1 + is_third] = wide_slot(bits);
    sources[2 - is_third] = (uint16_t)field(bits, NARROW_SLOT, 8);
}

static void classify(sb_sass_instruction *made, sb_sass_kind kind, uint8_t source_count)
{
    made->kind = kind;
    made->source_count = source_count;
}

static void copy_of(sb_sass_instruction *made, uint16_t source)
{
    classify(made, SB_SASS_COPY, 1);
    made->sources[0] = source;
}

// Adding a zero is how the card negates, takes a magnitude, and negates a product.
static void read_arithmetic(const word *bits, unsigned opcode, sb_sass_instruction *made)
{
    made->is_double = opcode == DADD || opcode == DMUL || opcode == DFMA;
    made->width = 1 + made->is_double;
    if (opcode != FADD && opcode != DADD) {
        bool adds = (opcode == FFMA || opcode == DFMA) && made->sources[2] != SB_SASS_ZERO;
        classify(made, adds ? SB_SASS_FMA : SB_SASS_MULTIPLY, 2 + adds);
        return;
    }
    classify(made, SB_SASS_ADD, 2);
    made->sources[1] = opcode == FADD ? wide_slot(bits) : made->sources[2];
    if (made->sources[0] == SB_SASS_ZERO || made->sources[1] == SB_SASS_ZERO)
        copy_of(made, made->sources[made->sources[0] == SB_SASS_ZERO]);
}

// Offsets count from the next instruction. From sm_90 on, their low bits lie where a result's register would.
static uint32_t target_of(const word *bits, uint32_t index)
{
    int64_t quarters = sb_sign_extend(field(bits, WIDE_SLOT + 2, 30), 30);
    if (bits->gpu >= 90)
        quarters = quarters * 256 + field(bits, RESULT, 8);
    int64_t target = index + INT64_C(1) + quarters / (SB_SASS_BYTES / 4);
    return target < 0 || target > UINT32_MAX ? UINT32_MAX : (uint32_t)target;
}

static void read_control(const word *bits, unsigned opcode, uint32_t index, sb_sass_instruction *made)
{
    made->width = 0;
    if (opcode == BRA || opcode == CALL)
        made->target = target_of(bits, index);
    if (opcode == CALL || opcode == CALL_ABSOLUTE)
        made->kind = SB_SASS_CALL;
    if (opcode != BRA && opcode != BRX && opcode != EXIT && opcode != RET)
        return;
    made->kind = opcode == BRA ? SB_SASS_BRANCH : SB_SASS_LEAVE;
    // A branch may also test a second predicate, a uniform one, or whether the warp has diverged.
    made->may_pass = made->guard != SB_SASS_ALWAYS || field(bits, BRANCH_PREDICATE, 4) != SB_SASS_ALWAYS ||
                     (opcode == BRA && (field(bits, LAYOUT, 3) != SECOND_NUMBER || field(bits, WIDE_SLOT, 2)));
}

static uint8_t loaded_width(const word *bits)
{
    enum { WORD = 4, FOUR_WORDS = 6 };
    unsigned size = field(bits, ACCESS_SIZE, 3);
    return (uint8_t)(size > WORD && size <= FOUR_WORDS ? 1 << (size - WORD) : 1);
}

static uint8_t written_predicates(const word *bits)
{
    return (uint8_t)(1 << field(bits, PREDICATE_RESULTS, 3) | 1 << field(bits, PREDICATE_RESULTS + 3, 3));
}

static void read_operation(const word *bits, unsigned opcode, sb_sass_instruction *made)
{
    // clang-format off
    switch (opcode) {
    case FADD: case FMUL: case FFMA: case DADD: case DMUL: case DFMA:
        read_arithmetic(bits, opcode, made);
        break;
    case MOV:
        made->width += field(bits, IS_PAIR, 1) && bits->gpu >= 100;
        copy_of(made, wide_slot(bits));
        break;
    case UMOV:
        made->width += field(bits, LAYOUT, 3) == THIRD_NUMBER;
        copy_of(made, wide_slot(bits));
        break;
    case R2UR:
        copy_of(made, made->sources[0]);
        break;
    case IMAD: case HFMA2: case HFMA2_MMA: // zero times anything is a move that leaves another unit free
        if (made->sources[0] == SB_SASS_ZERO)
            copy_of(made, made->sources[2]);
        break;
    case SEL: case FSEL:
        classify(made, SB_SASS_COPY, 2);
        break;
    case CS2R:
        made->width += field(bits, IS_PAIR, 1);
        classify(made, SB_SASS_COPY, 0);
        break;
    case LDC: case ULDC: case LDCU:
        made->width = loaded_width(bits);
        classify(made, SB_SASS_COPY, 0);
        break;
    case LD: case LDG: case LDL: case LDS:
        made->width = loaded_width(bits);
        made->kind = SB_SASS_LOAD;
        break;
    case F2F_64: case F2I_64: case I2F_64: case FRND_64: case F2F: case I2F: case I2FP: case FRND: case MUFU:
        made->width += opcode >= F2F_64 && field(bits, CONVERTED_SIZE, 2) == 3;
        made->kind = SB_SASS_FUNCTION;
        break;
    case IMAD_WIDE:
        made->width = 2;
        break;
    case IADD3: case LEA: case LOP3:
        made->predicates = written_predicates(bits);
        break;
    case FSETP: case ISETP: case DSETP: case HSETP2: case PLOP3: case FCHK:
        made->predicates = written_predicates(bits);
        made->width = 0;
        break;
    case R2P:
        made->predicates = UINT8_MAX;
        made->width = 0;
        break;
    case UISETP: case UPLOP3: case NOP: case DEPBAR: case BAR: case MEMBAR:
    case ST: case STG: case STL: case STS: case RED: case REDG:
        made->width = 0;
        break;
    default: break;
    }
    // clang-format on
}

sb_sass_instruction sb_sass_decode(const uint8_t *bytes, uint32_t index, int gpu)
{
    word bits = {.gpu = gpu};
    memcpy(bits.halves, bytes, sizeof bits.halves);
    unsigned opcode = field(&bits, OPCODE, 9);
    bool is_uniform = (opcode >= FIRST_UNIFORM && opcode <= LAST_UNIFORM) || opcode == LDCU || opcode == S2UR;
    sb_sass_instruction made = {.may_pass = true,
                                .guard = (uint8_t)field(&bits, GUARD, 4),
                                .width = 1,
                                .result = is_uniform ? uniform_at(&bits, RESULT) : (uint16_t)field(&bits, RESULT, 8),
                                .target = UINT32_MAX};
    read_sources(&bits, made.sources);
    if (opcode >= FIRST_CONTROL && opcode <= LAST_CONTROL)
        read_control(&bits, opcode, index, &made);
    else
        read_operation(&bits, opcode, &made);
    if (made.result == SB_SASS_ZERO)
        made.width = 0;
    return made;
}
