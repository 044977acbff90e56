// Operands that find mistakes: every pair of edge cases, then random ones that favour ties, cancellation and the limits
// of each format. Nothing here uses src/semantics, so that mending it cannot move the operands.
#include "form_replay.h"

#include "base/arena.h"
#include "base/bits.h"

static uint64_t draw(uint64_t *state)
{
    uint64_t x = *state += 0x9e3779b97f4a7c15;
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
    x = (x ^ x >> 27) * 0x94d049bb133111eb;
    return x ^ x >> 31;
}

typedef struct layout {
    unsigned width, fraction; // an integer has no fraction
} layout;

static layout layout_of(char letter)
{
    switch (letter) {
    case 'b': return (layout){8, 0};
    case 'h': return (layout){16, 0};
    case 'd': return (layout){64, 0};
    case 'H': return (layout){16, 10};
    case 'B': return (layout){16, 7};
    case 'F': return (layout){32, 23};
    case 'D': return (layout){64, 52};
    default: return (layout){32, 0};
    }
}

enum { EDGES = 40 };

static uint64_t edge(layout shape, unsigned index)
{
    uint64_t sign = UINT64_C(1) << (shape.width - 1), unit = UINT64_C(1) << shape.fraction;
    if (!shape.fraction) {
        const uint64_t edges[EDGES / 2] = {0,        1,        2,          3,          7,        31,      32,
                                           0x7f,     0x80,     0xff,       0x7fff,     0x8000,   0xffff,  0x7fffff,
                                           0x800000, 0xffffff, 0x7fffffff, 0xffffffff, sign - 2, sign - 1};
        return (index % 2 ? ~edges[index / 2] : edges[index / 2]) & sb_low_bits(shape.width);
    }
    uint64_t infinity = sign - unit, one = (infinity >> 1) & infinity;
    const uint64_t edges[EDGES / 2] = {0,
                                       1,
                                       unit / 2,
                                       unit - 1,
                                       unit,
                                       unit + 1,
                                       2 * unit - 1,
                                       one - unit,
                                       one - 2,
                                       one - 1,
                                       one,
                                       one + 1,
                                       one + unit / 2,
                                       one + unit,
                                       infinity - 1,
                                       infinity,
                                       infinity + 1,
                                       infinity + unit / 4 + 5,
                                       infinity + unit / 2 + 3,
                                       sign - 1};
    return edges[index / 2] | (index % 2 ? sign : 0);
}

// Random bits, often ending in a long run of zeros or ones.
static uint64_t ragged_bits(uint64_t *state, unsigned count)
{
    uint64_t bits = draw(state), choice = draw(state), run = sb_low_bits((choice >> 8) % (count + 1));
    switch (choice % 5) {
    case 0: bits |= run; break;
    case 1: bits &= ~run; break;
    case 2: bits = (bits & ~run) | 1; break;
    default: break;
    }
    return bits & sb_low_bits(count);
}

static uint64_t random_number(uint64_t *state, layout shape, uint64_t neighbour)
{
    uint64_t choice = draw(state), detail = choice >> 16, mask = sb_low_bits(shape.width);
    uint64_t sign = ((choice >> 8) & 1) << (shape.width - 1);
    if (choice % 8 == 0)
        return edge(shape, detail % EDGES);
    if (choice % 8 == 1)
        return ((neighbour ^ sign) + detail % 5 - 2) & mask;
    uint64_t bits = ragged_bits(state, shape.width);
    if (choice % 8 == 2)
        return bits;
    if (!shape.fraction)
        return ((bits >> detail % shape.width) ^ (sign ? mask : 0)) & mask;
    // Where integers and the narrower formats begin and end.
    static const int landmarks[] = {0,  0,  0,   0,   -1,  4,    7,    15,   23,  31,    52,
                                    63, -8, -14, -24, -63, -126, -133, -149, 127, -1022, 1023};
    int bias = (1 << (shape.width - shape.fraction - 2)) - 1;
    int field = bias + landmarks[(detail >> 8) % SB_COUNT(landmarks)] + (int)(detail % 5) - 2;
    if (field < 0 || field > 2 * bias)
        field = (int)((detail >> 24) % (2 * (unsigned)bias));
    return sign | (uint64_t)field << shape.fraction | (bits & sb_low_bits(shape.fraction));
}

// Nearly the product of two numbers, so that adding or subtracting it cancels.
static uint64_t near_product(char letter, uint64_t a, uint64_t b)
{
    double product = letter == 'D' ? sb_double_of_bits(a) * sb_double_of_bits(b)
                                   : (double)sb_float_of_bits((uint32_t)a) * sb_float_of_bits((uint32_t)b);
    if (__builtin_isnan(product)) // whose bits depend on the host
        return 0;
    return letter == 'D' ? sb_bits_of_double(product) : sb_bits_of_float((float)product);
}

static uint64_t operand(uint64_t *state, char letter, unsigned position, unsigned index, const uint64_t *earlier)
{
    uint64_t neighbour = position ? earlier[position - 1] : 0;
    if (letter == 'X' || letter == 'Y') {
        char element = letter == 'X' ? 'H' : 'B';
        uint64_t high = random_number(state, layout_of(element), neighbour >> 16);
        return high << 16 | operand(state, element, position, index, earlier);
    }
    if (letter == 'p' || letter == 'l')
        return draw(state) % (letter == 'p' ? 2 : 32);
    if (letter == 'c' && draw(state) % 4)
        return draw(state) % (index % 4 ? 34 : 300);
    layout shape = layout_of(letter);
    if (index < 2 * EDGES * EDGES)
        return edge(shape, position == 0 ? index % EDGES : position == 1 ? index / EDGES % EDGES : draw(state) % EDGES);
    if (position == 2 && (letter == 'F' || letter == 'D') && index % 2)
        neighbour = near_product(letter, earlier[0], earlier[1]);
    return random_number(state, shape, neighbour);
}

void form_operands(const char *text, form_row sources[SB_MOST_SOURCES])
{
    char letters[SB_MOST_SOURCES + 1] = "ppppp";
    for (const char *name = strchr(text, '%'); name; name = strchr(name + 1, '%'))
        if (name[2] >= '4' && name[2] <= '8')
            letters[name[2] - '4'] = name[1];
    if (strchr(text, '['))
        letters[0] = letters[1];
    bool exhaustive = letters[1] == 'p' && layout_of(letters[0]).width == 16;

    // Neighbouring forms mostly take the same kinds of operand.
    static char made_for[sizeof letters];
    static form_row made[SB_MOST_SOURCES];
    if (strcmp(made_for, letters) != 0) {
        uint64_t state = 0, in[SB_MOST_SOURCES] = {0};
        for (unsigned i = 0; i < FORM_OPERANDS; i++)
            for (unsigned k = 0; k < SB_MOST_SOURCES; k++)
                made[k][i] = in[k] = exhaustive && k == 0 ? i : operand(&state, letters[k], k, i, in);
        memcpy(made_for, letters, sizeof letters);
    }
    memcpy(sources, made, sizeof made);
}
