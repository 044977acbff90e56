#include "report/page.h"

#include "page_css.h"
#include "report/markup.h"

#define OPENING                                                                                                        \
    "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"                                                  \
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"                                       \
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"        \
    "<title>samebits "

const sb_output_kind sb_page_output = {"--html", "a page", {OPENING}};

void sb_write_sentences(FILE *out, const json_t *sentences, const char *class, const char *title, const char *item)
{
    if (!json_array_size(sentences))
        return;
    sb_markup(out, "<section class=\"$\"><h2>$</h2>\n", class, title);
    for (size_t i = 0; i < json_array_size(sentences); i++)
        sb_markup(out, item, json_string_value(json_array_get(sentences, i)));
    fputs("</section>\n", out);
}

void sb_open_page(FILE *out, const char *verb, const char *subject, const char *summary)
{
    sb_markup(out, OPENING "$ $</title>\n", verb, subject);
    fprintf(out, "<style>\n%s</style>\n", page_css);
    sb_markup(out, "<h1>samebits $ $</h1>\n<p>$</p>\n", verb, subject, summary);
}
