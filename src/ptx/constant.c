// Numbers and constant expressions. The caller provides the default floating-point environment.
#include "ptx/lexer.h"

#include "base/bits.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>

enum { DEEPEST_EXPRESSION = 100 };

static sb_operand constant(sb_type type, uint64_t bits)
{
    return (sb_operand){SB_OPERAND_IMMEDIATE, type, .value = bits};
}

static bool is_float(const sb_operand *operand)
{
    return sb_kind_of(operand->type) == SB_KIND_FLOAT;
}

static bool read_digits(const char *at, const char *end, unsigned base, uint64_t *value)
{
    bool any = at < end;
    for (*value = 0; at < end; at++) {
        unsigned digit = *at <= '9' ? (unsigned)(*at - '0') : (unsigned)((*at | 0x20) - 'a') + 10;
        if (digit >= base || __builtin_mul_overflow(*value, base, value) ||
            __builtin_add_overflow(*value, digit, value))
            return false;
    }
    return any;
}

static bool read_decimal_fraction(const sb_token *token, uint64_t *bits)
{
    char *end;
    locale_t plain = sb_need(newlocale(LC_ALL_MASK, "C", NULL));
    *bits = sb_bits_of_double(strtod_l(token->text, &end, plain));
    freelocale(plain);
    return end == token->text + token->length && strpbrk(token->text, ".eE") < end;
}

// number = 0f hex{8} | 0d hex{16} | (0x hex+ | 0b bit+ | 0 octal+ | digit+) U? | decimal fraction
static sb_operand number(sb_lexer *lexer)
{
    sb_token token = sb_expect(lexer, SB_TOKEN_NUMBER, "a number");
    const char *end = token.text + token.length;
    int prefix = token.length > 2 && *token.text == '0' ? token.text[1] | 0x20 : 0;
    uint64_t bits;
    if (prefix == 'f' || prefix == 'd') {
        if (token.length == (prefix == 'f' ? 10 : 18) && read_digits(token.text + 2, end, 16, &bits))
            return constant(prefix == 'f' ? SB_TYPE_F32 : SB_TYPE_F64, bits);
    } else {
        bool is_unsigned = end[-1] == 'U';
        bool prefixed = prefix == 'x' || prefix == 'b';
        unsigned base = prefixed ? (prefix == 'x' ? 16 : 2) : (*token.text == '0' ? 8 : 10);
        if (read_digits(token.text + (prefixed ? 2 : 0), end - is_unsigned, base, &bits))
            return constant(is_unsigned || bits > INT64_MAX ? SB_TYPE_U64 : SB_TYPE_S64, bits);
        if (strspn(token.text, "0123456789") < token.length && !prefixed && read_decimal_fraction(&token, &bits))
            return constant(SB_TYPE_F64, bits);
    }
    sb_reject(lexer, &token, SB_MALFORMED, "this is not a number that fits in 64 bits");
}

static sb_operand expression(sb_lexer *lexer, int weakest, int depth);

static void need_integer(const sb_lexer *lexer, const sb_token *token, const sb_operand *operand)
{
    if (is_float(operand))
        sb_reject(lexer, token, SB_UNSUPPORTED, "only an integer can stand here");
}

// unary = number | WARP_SZ | "(" expression ")" | ("+" | "-" | "!" | "~" | "(.s64)" | "(.u64)") unary
static sb_operand unary(sb_lexer *lexer, int depth)
{
    const sb_token token = lexer->token;
    if (token.kind == SB_TOKEN_NUMBER)
        return number(lexer);
    if (depth > DEEPEST_EXPRESSION)
        sb_reject(lexer, &token, SB_UNSUPPORTED, "this expression nests more than %d deep", DEEPEST_EXPRESSION);
    if (sb_accept_word(lexer, "WARP_SZ"))
        return constant(SB_TYPE_S64, 32);
    if (sb_accept(lexer, '(')) {
        sb_type cast = sb_accept_word(lexer, ".s64") ? SB_TYPE_S64 : sb_accept_word(lexer, ".u64") ? SB_TYPE_U64 : 0;
        sb_operand inner = cast ? constant(cast, 0) : expression(lexer, 0, depth + 1);
        sb_expect(lexer, ')', "`)`");
        if (!cast)
            return inner;
        inner = unary(lexer, depth + 1);
        need_integer(lexer, &token, &inner);
        return constant(cast, inner.value);
    }
    if (!sb_accept(lexer, '+') && !sb_accept(lexer, '-') && !sb_accept(lexer, '!') && !sb_accept(lexer, '~'))
        sb_reject(lexer, &token, SB_MALFORMED, "expected an operand");
    sb_operand operand = unary(lexer, depth + 1);
    if (token.kind == '+')
        return operand;
    if (token.kind == '-' && is_float(&operand))
        return constant(operand.type, operand.value ^ UINT64_C(1) << (sb_type_bits(operand.type) - 1));
    need_integer(lexer, &token, &operand);
    if (token.kind == '-')
        return constant(operand.type, -operand.value);
    return token.kind == '!' ? constant(SB_TYPE_S64, !operand.value) : constant(SB_TYPE_U64, ~operand.value);
}

static int precedence_of(int kind)
{
    switch (kind) {
    case '*':
    case '/':
    case '%': return 10;
    case '+':
    case '-': return 9;
    case SB_PAIR('<', '<'):
    case SB_PAIR('>', '>'): return 8;
    case '<':
    case '>':
    case SB_PAIR('<', '='):
    case SB_PAIR('>', '='): return 7;
    case SB_PAIR('=', '='):
    case SB_PAIR('!', '='): return 6;
    case '&': return 5;
    case '^': return 4;
    case '|': return 3;
    case SB_PAIR('&', '&'): return 2;
    case SB_PAIR('|', '|'): return 1;
    default: return -1;
    }
}

static sb_operand apply(int kind, sb_operand left, sb_operand right)
{
    sb_type type = right.type == SB_TYPE_U64 ? SB_TYPE_U64 : left.type;
    __int128 a = type == SB_TYPE_U64 ? (__int128)left.value : (int64_t)left.value;
    __int128 b = type == SB_TYPE_U64 ? (__int128)right.value : (int64_t)right.value;
    unsigned count = right.value & 63;
    switch (kind) {
    case '*': return constant(type, left.value * right.value);
    case '/': return constant(type, (uint64_t)(a / b));
    case '%': return constant(SB_TYPE_S64, left.value % right.value);
    case '+': return constant(type, left.value + right.value);
    case '-': return constant(type, left.value - right.value);
    case SB_PAIR('<', '<'): return constant(left.type, left.value << count);
    case SB_PAIR('>', '>'):
        return constant(left.type,
                        left.type == SB_TYPE_U64 ? left.value >> count : (uint64_t)((int64_t)left.value >> count));
    case '<': return constant(SB_TYPE_S64, a < b);
    case '>': return constant(SB_TYPE_S64, a > b);
    case SB_PAIR('<', '='): return constant(SB_TYPE_S64, a <= b);
    case SB_PAIR('>', '='): return constant(SB_TYPE_S64, a >= b);
    case SB_PAIR('=', '='): return constant(SB_TYPE_S64, a == b);
    case SB_PAIR('!', '='): return constant(SB_TYPE_S64, a != b);
    case '&': return constant(SB_TYPE_U64, left.value & right.value);
    case '^': return constant(SB_TYPE_U64, left.value ^ right.value);
    case '|': return constant(SB_TYPE_U64, left.value | right.value);
    case SB_PAIR('&', '&'): return constant(SB_TYPE_S64, a && b);
    default: return constant(SB_TYPE_S64, a || b);
    }
}

// expression = unary (operator unary)* ("?" expression ":" expression)?
static sb_operand expression(sb_lexer *lexer, int weakest, int depth)
{
    sb_operand left = unary(lexer, depth);
    while (precedence_of(lexer->token.kind) >= weakest) {
        sb_token sign = sb_take(lexer);
        sb_operand right = expression(lexer, precedence_of(sign.kind) + 1, depth + 1);
        need_integer(lexer, &sign, &left);
        need_integer(lexer, &sign, &right);
        if ((sign.kind == '/' || sign.kind == '%') && !right.value)
            sb_reject(lexer, &sign, SB_MALFORMED, "this divides by zero");
        left = apply(sign.kind, left, right);
    }
    if (weakest || lexer->token.kind != '?')
        return left;
    if (depth > DEEPEST_EXPRESSION)
        sb_reject(lexer, &lexer->token, SB_UNSUPPORTED, "this expression nests more than %d deep", DEEPEST_EXPRESSION);
    sb_take(lexer);
    sb_operand yes = expression(lexer, 0, depth + 1);
    sb_expect(lexer, ':', "`:`");
    sb_operand no = expression(lexer, 0, depth + 1);
    return left.value ? yes : no;
}

sb_operand sb_parse_constant(sb_lexer *lexer)
{
    return expression(lexer, 0, 0);
}

uint64_t sb_parse_count(sb_lexer *lexer, uint64_t most)
{
    const sb_token token = lexer->token;
    sb_operand count = number(lexer);
    if (is_float(&count) || count.value > most)
        sb_reject(lexer, &token, SB_MALFORMED, "expected an integer from 0 to %llu", (unsigned long long)most);
    return count.value;
}

uint64_t sb_parse_offset(sb_lexer *lexer)
{
    const sb_token token = lexer->token;
    if (token.kind != '+' && token.kind != '-')
        return 0;
    sb_operand offset = sb_parse_constant(lexer);
    need_integer(lexer, &token, &offset);
    return offset.value;
}

static double value_of(const sb_operand *operand)
{
    switch (operand->type) {
    case SB_TYPE_F32: return sb_float_of_bits((uint32_t)operand->value);
    case SB_TYPE_F64: return sb_double_of_bits(operand->value);
    case SB_TYPE_U64: return (double)operand->value;
    default: return (double)(int64_t)operand->value;
    }
}

bool sb_convert_constant(const sb_operand *constant, sb_type type, uint64_t *bits)
{
    unsigned width = sb_type_bits(type);
    if (type == SB_TYPE_PRED)
        *bits = constant->value != 0;
    else if (is_float(constant) ? width == sb_type_bits(constant->type) : !sb_is_real(type))
        *bits = constant->value & sb_low_bits(width);
    else if (type == SB_TYPE_F32 || type == SB_TYPE_B32)
        *bits = sb_bits_of_float((float)value_of(constant));
    else if (type == SB_TYPE_F64 || type == SB_TYPE_B64)
        *bits = sb_bits_of_double(value_of(constant));
    else
        return false;
    return true;
}
