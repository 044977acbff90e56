#include "frontend/assembly/x86.h"

#include "base/text.h"
#include "frontend/assembly/callees.h"

#include <stdlib.h>

enum { MOST_OPERANDS = 4, LONGEST_MNEMONIC = 24 };

// Which operands are sources, given in Intel's order.
typedef enum form {
    UNARY,   // the last that is not an immediate
    BINARY,  // the last two, of which the first may also be the result
    COMPARE, // likewise, with no result
    MIXED,   // all of them
    SPECIAL, // implicit ones
} form;

// How a stem's ending gives the type.
typedef enum ending { NO_ENDING, REAL_ENDING, INTEGER_ENDING, PACKED_ENDING } ending;

typedef struct family {
    const char *stems; // each between spaces, without AVX's v
    ending ending;
    sb_action action;
    form form;
    sb_lane_type type, result_type; // where there is no ending
    uint8_t size;                   // of a memory operand, and 0 for as wide as the registers
} family;

#define WHOLE(stems, action, form, type, size)                                                                         \
    {                                                                                                                  \
        stems, NO_ENDING, SB_ACTION_##action, form, SB_##type, SB_##type, size                                         \
    }
#define CONVERSION(stems, from, to, size)                                                                              \
    {                                                                                                                  \
        stems, NO_ENDING, SB_ACTION_CONVERT, UNARY, SB_##from, SB_##to, size                                           \
    }

static const family families[] = {
    {" mov movabs ", INTEGER_ENDING, SB_ACTION_MOVE, UNARY},
    {" push pop ", INTEGER_ENDING, SB_ACTION_MOVE, SPECIAL},
    {" add inc ", INTEGER_ENDING, SB_ACTION_ADD, BINARY},
    {" lea ", INTEGER_ENDING, SB_ACTION_ADD, SPECIAL},
    {" sub ", INTEGER_ENDING, SB_ACTION_SUBTRACT, BINARY},
    {" imul ", INTEGER_ENDING, SB_ACTION_MULTIPLY, BINARY},
    {" idiv div ", INTEGER_ENDING, SB_ACTION_DIVIDE, SPECIAL},
    {" and or xor ", INTEGER_ENDING, SB_ACTION_BITWISE, BINARY},
    {" dec neg not sal sar shl shr rol ror adc sbb ", INTEGER_ENDING, SB_ACTION_OTHER, BINARY},
    {" cmp test ", INTEGER_ENDING, SB_ACTION_ORDER, COMPARE},
    {" mov mova movu movnt ", REAL_ENDING, SB_ACTION_MOVE, UNARY},
    {" add ", REAL_ENDING, SB_ACTION_ADD, BINARY},
    {" sub ", REAL_ENDING, SB_ACTION_SUBTRACT, BINARY},
    {" mul ", REAL_ENDING, SB_ACTION_MULTIPLY, BINARY},
    {" div ", REAL_ENDING, SB_ACTION_DIVIDE, BINARY},
    {" min max ", REAL_ENDING, SB_ACTION_EXTREME, BINARY},
    {" sqrt ", REAL_ENDING, SB_ACTION_SQRT, UNARY},
    {" round rndscale ", REAL_ENDING, SB_ACTION_ROUND, UNARY},
    {" rcp rcp14 rsqrt rsqrt14 ", REAL_ENDING, SB_ACTION_OTHER, UNARY},
    {" hadd hsub addsub ", REAL_ENDING, SB_ACTION_OTHER, BINARY},
    {" and andn or xor ", REAL_ENDING, SB_ACTION_BITWISE, BINARY},
    {" comi ucomi cmp cmplt cmple cmpnlt cmpnle cmpgt cmpge cmpngt cmpnge ", REAL_ENDING, SB_ACTION_ORDER, COMPARE},
    {" cmpeq cmpneq ", REAL_ENDING, SB_ACTION_EQUAL, COMPARE},
    {" fmadd132 fmadd213 fmadd231 fmsub132 fmsub213 fmsub231 fnmadd132 fnmadd213 fnmadd231 fnmsub132 fnmsub213 "
     "fnmsub231 ",
     REAL_ENDING, SB_ACTION_FMA, SPECIAL},
    {" shuf unpckl unpckh blend blendv permil perm permt2 permi2 broadcast ", REAL_ENDING, SB_ACTION_SHUFFLE, MIXED},
    {" padd ", PACKED_ENDING, SB_ACTION_ADD, BINARY},
    {" psub ", PACKED_ENDING, SB_ACTION_SUBTRACT, BINARY},
    {" pmull ", PACKED_ENDING, SB_ACTION_MULTIPLY, BINARY},
    {" pmaxs pmins pmaxu pminu ", PACKED_ENDING, SB_ACTION_EXTREME, BINARY},
    {" pabs ", PACKED_ENDING, SB_ACTION_BITWISE, UNARY},
    {" pcmpeq ", PACKED_ENDING, SB_ACTION_EQUAL, COMPARE},
    {" pcmpgt ", PACKED_ENDING, SB_ACTION_ORDER, COMPARE},
    WHOLE(" movd ", MOVE, UNARY, I32, 4),
    WHOLE(" movdqa movdqu movdqa32 movdqa64 movdqu8 movdqu16 movdqu32 movdqu64 ", MOVE, UNARY, I32, 0),
    WHOLE(" pxor pxord pxorq pand pandd pandq pandn por pord porq ", BITWISE, BINARY, I32, 0),
    WHOLE(" movhlps movlhps movshdup movsldup pshufd punpckldq punpckhdq punpcklqdq punpckhqdq psrldq palignr permd "
          "permq perm2f128 perm2i128 alignd alignq pblendvb ",
          SHUFFLE, MIXED, I32, 0),
    WHOLE(" insertps extractps pinsrd pextrd pbroadcastd ", SHUFFLE, MIXED, I32, 4),
    WHOLE(" movlps movhps movlpd movhpd movddup pinsrq pextrq pbroadcastq ", SHUFFLE, MIXED, I32, 8),
    WHOLE(" extractf128 extracti128 insertf128 inserti128 extractf32x4 extractf64x2 extracti32x4 extracti64x2 "
          "insertf32x4 insertf64x2 ",
          SHUFFLE, MIXED, I32, 16),
    WHOLE(" extractf32x8 extractf64x4 extracti32x8 extracti64x4 insertf32x8 insertf64x4 ", SHUFFLE, MIXED, I32, 32),
    CONVERSION(" cvtss2sd ", REAL32, REAL64, 4),
    CONVERSION(" cvtsd2ss ", REAL64, REAL32, 8),
    CONVERSION(" cvtsi2ss cvtsi2ssl cvtusi2ssl ", I32, REAL32, 4),
    CONVERSION(" cvtsi2sd cvtsi2sdl cvtusi2sdl ", I32, REAL64, 4),
    CONVERSION(" cvtsi2ssq cvtusi2ssq ", I64, REAL32, 8),
    CONVERSION(" cvtsi2sdq cvtusi2sdq ", I64, REAL64, 8),
    CONVERSION(" cvttss2si cvttss2sil cvtss2si cvtss2sil ", REAL32, I32, 4),
    CONVERSION(" cvttsd2si cvttsd2sil cvtsd2si cvtsd2sil ", REAL64, I32, 8),
    CONVERSION(" cvttss2siq cvtss2siq ", REAL32, I64, 4),
    CONVERSION(" cvttsd2siq cvtsd2siq ", REAL64, I64, 8),
    CONVERSION(" cvtps2pd ", REAL32, REAL64, 0),
    CONVERSION(" cvtpd2ps cvtpd2psx cvtpd2psy ", REAL64, REAL32, 0),
    CONVERSION(" cvtdq2ps ", I32, REAL32, 0),
    CONVERSION(" cvtdq2pd ", I32, REAL64, 0),
    CONVERSION(" cvttps2dq cvtps2dq ", REAL32, I32, 0),
    CONVERSION(" cvttpd2dq cvttpd2dqx cvttpd2dqy ", REAL64, I32, 0),
    CONVERSION(" pmovsxdq pmovzxdq ", I32, I64, 0),
    CONVERSION(" movzbl movsbl movzbw movsbw ", I8, I32, 1),
    CONVERSION(" movzbq movsbq ", I8, I64, 1),
    CONVERSION(" movzwl movswl ", I16, I32, 2),
    CONVERSION(" movzwq movswq ", I16, I64, 2),
    CONVERSION(" movslq ", I32, I64, 4),
};

typedef struct reading {
    sb_x86_instruction *out;
    const char *mnemonic;
    sb_host_operand operands[MOST_OPERANDS]; // in Intel's order
    unsigned count;
    bool is_broadcast;
    uint8_t size; // as in a family
} reading;

static bool is_among(const char *words, const char *word, size_t length)
{
    char spaced[LONGEST_MNEMONIC + 3] = " ";
    if (length > LONGEST_MNEMONIC)
        return false;
    memcpy(spaced + 1, word, length);
    spaced[length + 1] = ' ';
    return strstr(words, spaced);
}

// `name` follows the percent sign.
static sb_host_operand read_register(const char *name, size_t length)
{
    static const char *const names[] = {" rax eax ax al ",  " rcx ecx cx cl ",  " rdx edx dx dl ",  " rbx ebx bx bl ",
                                        " rsp esp sp spl ", " rbp ebp bp bpl ", " rsi esi si sil ", " rdi edi di dil "};
    char *end;
    if (length > 3 && strchr("xyz", *name) && sb_starts_with(name + 1, "mm")) {
        unsigned long number = strtoul(name + 3, &end, 10);
        bool is_valid = end == name + length && number < 32;
        return (sb_host_operand){is_valid ? SB_IN_VECTOR : SB_ABSENT, (uint8_t)number, (uint8_t)(16 << (*name - 'x'))};
    }
    unsigned long number = length > 1 && *name == 'r' ? strtoul(name + 1, &end, 10) : 0;
    if (number >= SB_R8 && number < SB_GENERAL_COUNT)
        return (sb_host_operand){SB_IN_GENERAL, (uint8_t)number,
                                 *end == 'b'   ? 1
                                 : *end == 'w' ? 2
                                 : *end == 'd' ? 4
                                               : 8};
    for (size_t i = 0; i < SB_COUNT(names); i++)
        if (is_among(names[i], name, length))
            return (sb_host_operand){SB_IN_GENERAL, (uint8_t)i,
                                     *name == 'r'              ? 8
                                     : *name == 'e'            ? 4
                                     : name[length - 1] == 'l' ? 1
                                                               : 2};
    return (sb_host_operand){0};
}

// Absent for an address that `lea` cannot give, and for a masked operand, of which only a part may be accessible.
static sb_host_operand read_operand(sb_arena *arena, reading *in, const char *text, size_t length)
{
    if (*text == '$') {
        in->out->meaning.immediate = (int32_t)strtoll(text + 1, NULL, 0);
        return (sb_host_operand){SB_IMMEDIATE};
    }
    if (*text == '%')
        return read_register(text + 1, length - 1);
    char *address = sb_arena_text(arena, text, length), *broadcast = strstr(address, "{1to");
    if (broadcast) {
        *broadcast = 0;
        in->is_broadcast = true;
    }
    if (!*address || strpbrk(address, "@{*") || strstr(address, "mm") > strchrnul(address, '(') || in->out->address)
        return (sb_host_operand){0};
    in->out->address = address;
    const char *base = strchr(address, '(');
    in->out->meaning.is_in_array = base && !is_among(" (%rbp) (%rsp) (%rip) ", base, strlen(base));
    return (sb_host_operand){SB_IN_MEMORY};
}

static bool read_operands(sb_arena *arena, reading *in, const char *text)
{
    while (*(text += strspn(text, " \t,"))) {
        size_t length = 0;
        for (bool is_inside = false; text[length] && (is_inside || text[length] != ','); length++)
            is_inside = text[length] == '(' || (is_inside && text[length] != ')');
        if (in->count == MOST_OPERANDS)
            return false;
        memmove(in->operands + 1, in->operands, in->count++ * sizeof *in->operands);
        in->operands[0] = read_operand(arena, in, text, length);
        // A comparison may write a mask register, which is not followed.
        if (!in->operands[0].storage && !(sb_starts_with(text, "%k") && strstr(in->mnemonic, "cmp") && length == 3))
            return false;
        text += length;
    }
    return in->count;
}

// Sets the type and size that the mnemonic gives, if it is of this family.
static bool is_of_family(reading *in, const family *candidate)
{
    const char *name = in->mnemonic, *letters = candidate->ending == INTEGER_ENDING ? "bwlq" : "bwdq";
    size_t length = strlen(name), ending_length = candidate->ending == REAL_ENDING ? 2 : !!candidate->ending;
    if (length <= ending_length)
        return false;
    const char *end = name + length - ending_length, *letter = strchr(letters, *end);
    bool has_ending = candidate->ending == REAL_ENDING ? is_among(" ss sd ps pd ", end, 2) : letter != NULL;
    if ((candidate->ending && !has_ending) || !is_among(candidate->stems, name, length - ending_length))
        return false;
    sb_host_instruction *meaning = &in->out->meaning;
    meaning->type = !candidate->ending                 ? candidate->type
                    : candidate->ending != REAL_ENDING ? (sb_lane_type)(letter - letters)
                    : end[1] == 's'                    ? SB_REAL32
                                                       : SB_REAL64;
    meaning->result_type = candidate->ending ? meaning->type : candidate->result_type;
    bool is_scalar = candidate->ending == INTEGER_ENDING || (candidate->ending == REAL_ENDING && *end == 's');
    in->size = is_scalar ? (uint8_t)sb_lane_size(meaning->type) : candidate->size;
    return true;
}

// The registers that `lea` adds, where it is used for 32-bit arithmetic.
static bool choose_terms(reading *in)
{
    sb_host_instruction *meaning = &in->out->meaning;
    const char *term = in->out->address;
    in->out->address = NULL;
    for (unsigned i = 0; term && i < 2 && (term = strchr(term, '%')); i++) {
        term++;
        meaning->sources[i] = read_register(term, strcspn(term, ",)"));
    }
    return meaning->type == SB_I32 && meaning->sources[0].storage && meaning->result.storage == SB_IN_GENERAL;
}

static bool choose_implicit_operands(reading *in)
{
    sb_host_instruction *meaning = &in->out->meaning;
    sb_host_operand *given = in->operands, *sources = meaning->sources;
    if (meaning->action == SB_ACTION_FMA) {
        const char *order = strpbrk(in->mnemonic, "123");
        for (unsigned i = 0; i < SB_MOST_SOURCES; i++)
            sources[i] = given[order[i] - '1'];
        meaning->negates_product = in->mnemonic[1] == 'n';
        meaning->negates_addend = strstr(in->mnemonic, "sub");
        return in->count == 3;
    }
    if (meaning->action == SB_ACTION_ADD)
        return choose_terms(in);
    if (meaning->action == SB_ACTION_DIVIDE) {
        meaning->result = sources[0] = (sb_host_operand){SB_IN_GENERAL, SB_RAX, 8};
        sources[1] = given[0];
        return true;
    }
    if (in->out->address)
        return false;
    bool is_push = in->mnemonic[1] == 'u';
    in->out->address = is_push ? "-8(%rsp)" : "(%rsp)";
    sources[0] = given[0];
    *(is_push ? &meaning->result : &sources[0]) = (sb_host_operand){SB_IN_MEMORY};
    return meaning->type == SB_I64;
}

static bool choose_operands(reading *in, form shape)
{
    sb_host_instruction *meaning = &in->out->meaning;
    sb_host_operand *given = in->operands;
    unsigned count = in->count;
    // An immediate that follows vector operands only steers the instruction.
    if (count > 2 && given[count - 1].storage == SB_IMMEDIATE && meaning->action != SB_ACTION_MULTIPLY) {
        count--;
        if (shape == COMPARE && meaning->immediate % 4 == 0 && meaning->immediate % 16 < 8)
            meaning->action = SB_ACTION_EQUAL;
    }
    meaning->result = shape == COMPARE ? (sb_host_operand){0} : given[0];
    if (shape == SPECIAL)
        return choose_implicit_operands(in);
    unsigned used = shape == UNARY ? 1 : shape == MIXED ? SB_MOST_SOURCES : 2;
    used = used < count ? used : count;
    memcpy(meaning->sources, given + count - used, used * sizeof *given);
    return count > 1 || meaning->action != SB_ACTION_MULTIPLY;
}

static void count_lanes(reading *in)
{
    sb_host_instruction *meaning = &in->out->meaning;
    unsigned from = sb_lane_size(meaning->type), to = sb_lane_size(meaning->result_type), width = 0;
    for (unsigned i = 0; i < in->count; i++)
        width = in->operands[i].size > width ? in->operands[i].size : width;
    if (from > to && !in->size && in->out->address)
        width = sb_ends_with(in->mnemonic, "y") || width > 16 ? 2 * width : width;
    meaning->lanes = (uint8_t)(in->size ? 1 : width / (from > to ? from : to));
    uint8_t size = (uint8_t)(in->is_broadcast ? from : in->size ? in->size : meaning->lanes * from);
    if (meaning->result.storage == SB_IN_MEMORY)
        meaning->result.size = size;
    for (unsigned i = 0; i < SB_MOST_SOURCES; i++)
        if (meaning->sources[i].storage == SB_IN_MEMORY || meaning->sources[i].storage == SB_IMMEDIATE)
            meaning->sources[i].size = size;
}

// Idioms that are not what their mnemonics say.
static void recognise_idioms(const reading *in)
{
    sb_host_instruction *meaning = &in->out->meaning;
    sb_host_operand *sources = meaning->sources;
    bool are_same = memcmp(&sources[0], &sources[1], sizeof *sources) == 0;
    if (are_same && (strstr(in->mnemonic, "xor") || sb_starts_with(in->mnemonic, "sbb")))
        meaning->action = SB_ACTION_CONSTANT;
    else if (sb_starts_with(in->mnemonic, "test"))
        sources[1] = (sb_host_operand){SB_IMMEDIATE, 0, sources[0].size};
    else if (meaning->action == SB_ACTION_SHUFFLE && meaning->result.storage == SB_IN_MEMORY)
        sources[0] = (sb_host_operand){0}; // a store does not read its destination
    bool is_stack_pointer = meaning->result.storage == SB_IN_GENERAL && meaning->result.number == SB_RSP;
    bool is_too_wide = meaning->lanes * sb_lane_size(meaning->type) > SB_VECTOR_SIZE;
    if (is_stack_pointer || is_too_wide || !meaning->lanes || meaning->result.storage == SB_IMMEDIATE)
        meaning->action = SB_ACTION_NONE;
}

// Those whose mnemonics hold a condition, and whose registers give the type.
static const family *conditional_family(reading *in)
{
    static const family move = {.action = SB_ACTION_SHUFFLE, .form = MIXED};
    static const family set = {.action = SB_ACTION_CONSTANT, .form = UNARY};
    bool is_set = sb_starts_with(in->mnemonic, "set");
    if (in->operands[0].storage != SB_IN_GENERAL || !(is_set || sb_starts_with(in->mnemonic, "cmov")))
        return NULL;
    in->size = in->operands[0].size;
    in->out->meaning.type = in->out->meaning.result_type = (uint8_t)__builtin_ctz(in->size);
    return is_set ? &set : &move;
}

static void read_meaning(sb_arena *arena, reading *in, const char *operands)
{
    if (!read_operands(arena, in, operands))
        return;
    const family *found = conditional_family(in);
    for (size_t i = 0; !found && i < SB_COUNT(families); i++)
        found = is_of_family(in, &families[i]) ? &families[i] : NULL;
    if (!found)
        return;
    in->out->meaning.action = (uint8_t)found->action;
    if (!choose_operands(in, found->form)) {
        in->out->meaning.action = SB_ACTION_NONE;
        return;
    }
    count_lanes(in);
    recognise_idioms(in);
}

static unsigned number_of(sb_arena *arena, const char *target)
{
    return sb_callee_number(sb_arena_text(arena, target, strcspn(target, "@")));
}

// A jump to a known function is a tail call.
static void read_call(sb_arena *arena, sb_x86_instruction *out, bool is_jump, const char *target)
{
    target += strspn(target, " \t*");
    out->meaning.lanes = 1;
    out->meaning.is_tail_call = is_jump;
    // The vector function ABI names a variant as in _ZGVdN4vv_pow, for 4 lanes and two operands.
    if (sb_starts_with(target, "_ZGV") && target[4] && target[5] == 'N') {
        char *end;
        unsigned long lanes = strtoul(target + 6, &end, 10);
        const char *name = end + strspn(end, "v");
        const sb_callee *scalar = sb_callee_of(*name == '_' ? number_of(arena, name + 1) : 0);
        if (scalar->kind == SB_CALLEE_MATH && lanes && lanes <= SB_VECTOR_SIZE / sb_lane_size(scalar->type)) {
            out->meaning.lanes = (uint8_t)lanes;
            target = name + 1;
        }
    }
    out->meaning.immediate = (int32_t)number_of(arena, target);
    out->meaning.action = is_jump && !out->meaning.immediate ? SB_ACTION_NONE : SB_ACTION_CALL;
}

sb_x86_instruction sb_read_x86(sb_arena *arena, const char *text)
{
    size_t length = strcspn(text, " \t");
    const char *mnemonic = sb_arena_text(arena, text, length), *condition = mnemonic, *operands = text + length;
    sb_x86_instruction out = {0};
    out.reads_flags = sb_skip(&condition, "set") || sb_skip(&condition, "cmov") || sb_skip(&condition, "j");
    out.asks_if_equal = out.reads_flags && is_among(" e ne z nz p np ", condition, strlen(condition));
    out.is_fixed = *mnemonic == 'j' || strchr(text, ';') || strcasestr(text, "@tls") ||
                   is_among(" call ret notrack bnd endbr64 xbegin loop rex64 data16 cs ", mnemonic, length) ||
                   (!*operands && is_among(" rep repz repe repnz repne lock ", mnemonic, length));
    if (is_among(" call jmp ", mnemonic, length) && !strchr(text, ';')) {
        read_call(arena, &out, *mnemonic == 'j', operands);
    } else if (sb_starts_with(text, "rep movs") && text[8] && strchr("bwlq", text[8])) {
        out.meaning.action = SB_ACTION_REPEAT_MOVE;
        out.meaning.type = (uint8_t)strcspn("bwlq", text + 8);
    } else if (strcmp(text, "cltq") == 0) {
        read_meaning(arena, &(reading){&out, "movslq"}, "%eax, %rax");
    } else if (!out.is_fixed) {
        read_meaning(arena, &(reading){&out, mnemonic + (*mnemonic == 'v')}, operands);
    }
    if (!out.meaning.action) {
        out.meaning = (sb_host_instruction){0};
        out.address = NULL;
    }
    return out;
}
