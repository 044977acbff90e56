#include "report/markup.h"

#include <stdarg.h>
#include <string.h>

static void escape(FILE *out, const char *text)
{
    for (; *text; text++) {
        if (strchr("<>&\"'", *text))
            fprintf(out, "&#%d;", *text);
        else if ((unsigned char)*text < ' ' && *text != '\n' && *text != '\t')
            fputs("&#xFFFD;", out);
        else
            fputc(*text, out);
    }
}

void sb_markup(FILE *out, const char *pattern, ...)
{
    va_list arguments;
    va_start(arguments, pattern);
    for (; *pattern; pattern++) {
        if (*pattern == '$')
            escape(out, va_arg(arguments, const char *));
        else
            fputc(*pattern, out);
    }
    va_end(arguments);
}
