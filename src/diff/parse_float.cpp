#include <fast_float/fast_float.h>

extern "C" {
#include "diff/parse_float.h"
}

template <typename real> static bool parse(const char *text, const char *end, double *value)
{
    real number = 0;
    bool is_whole = fast_float::from_chars(text, end, number).ptr == end;
    *value = number;
    return is_whole;
}

bool sb_parse_float(const char *text, const char *end, bool to_float, double *value)
{
    return to_float ? parse<float>(text, end, value) : parse<double>(text, end, value);
}
