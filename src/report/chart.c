#include "report/chart.h"

#include "report/json.h"
#include "report/markup.h"
#include "report/phrase.h"

#include <math.h>

// The plot's frame within a figure.
enum { WIDTH = 420, HEIGHT = 230, LEFT = 52, RIGHT = 408, TOP = 14, BOTTOM = 186 };

static void open_figure(FILE *out, const char *kind, const char *caption)
{
    sb_markup(out, "<figure class=\"$\"><figcaption>$</figcaption><svg role=\"img\" aria-label=\"$\"", kind, caption,
              caption);
    fprintf(out, " viewBox=\"0 0 %d %d\">\n", WIDTH, HEIGHT);
}

static void label(FILE *out, double x, double y, const char *anchor, const char *text)
{
    fprintf(out, "<text x=\"%.1f\" y=\"%.1f\" text-anchor=\"%s\">", x, y, anchor);
    sb_markup(out, "$</text>\n", text);
}

static void close_figure(FILE *out, const char *legend)
{
    label(out, (LEFT + RIGHT) / 2.0, HEIGHT - 6, "middle", legend);
    fputs("</svg></figure>\n", out);
}

static void level(FILE *out, double y, const char *text)
{
    fprintf(out, "<path class=\"grid\" d=\"M%d %.1fH%d\"/>", LEFT, y, RIGHT);
    label(out, LEFT - 6, y + 4, "end", text);
}

static void box(FILE *out, double x, double y, double width, double height, const char *fill, const char *tip)
{
    fprintf(out, "<rect x=\"%.2f\" y=\"%.2f\" width=\"%.2f\" height=\"%.2f\" fill=\"%s\">", x, y, width, height, fill);
    sb_markup(out, "<title>$</title></rect>\n", tip);
}

static double number_at(const json_t *array, size_t index)
{
    return sb_json_real_value(json_array_get(array, index));
}

static double greatest(const json_t *array)
{
    double most = 0;
    for (size_t i = 0; i < json_array_size(array); i++)
        most = isfinite(number_at(array, i)) ? fmax(most, number_at(array, i)) : most;
    return most;
}

static const char *brief(sb_arena *arena, double value)
{
    return sb_real_words(arena, value, value < 1e5 ? 5 : 2);
}

static void draw_histogram(FILE *out, sb_arena *arena, const json_t *counts)
{
    enum { FEWEST_BARS = 6, MOST_LABELS = 5 };
    size_t bars = json_array_size(counts);
    double most = greatest(counts);
    if (most <= 0)
        return;
    while (bars > FEWEST_BARS && number_at(counts, bars - 1) == 0)
        bars--;
    bars = bars < FEWEST_BARS ? FEWEST_BARS : bars;
    open_figure(out, "histogram", "How many elements differ, and by how much");
    level(out, TOP, brief(arena, most));
    level(out, BOTTOM, "0");
    double step = (RIGHT - LEFT) / (double)bars;
    for (size_t k = 0; k < bars; k++) {
        double count = number_at(counts, k), x = LEFT + step * (double)k, ulps = ldexp(1, (int)k);
        double height = fmax(1.5, (BOTTOM - TOP) * count / most);
        if (count > 0)
            box(out, x + step * 0.06, BOTTOM - height, step * 0.88, height, "currentColor",
                sb_arena_format(arena, "%.0f elements differ by %s up to %s ulps", count, brief(arena, ulps),
                                brief(arena, 2 * ulps)));
        if (k % ((bars + MOST_LABELS - 1) / MOST_LABELS) == 0)
            label(out, x, BOTTOM + 16, "middle", brief(arena, ulps));
    }
    close_figure(out, "difference, in units in the last place (ulps)");
}

// From pale amber at the least difference to dark red at the largest, on a logarithmic scale.
static const char *heat(sb_arena *arena, double ulps, double least, double most)
{
    double share = isfinite(ulps) && most > least ? log(ulps / least) / log(most / least) : 1;
    return sb_arena_format(arena, "hsl(%.0f,90%%,%.0f%%)", 45 - 50 * share, 68 - 32 * share);
}

static void draw_heat_map(FILE *out, sb_arena *arena, const json_t *map)
{
    enum { STRIP_HEIGHT = 60 };
    const json_t *cells = json_object_get(map, "cells"), *shape = json_object_get(map, "shape");
    size_t rows = (size_t)sb_json_integer(map, "rows");
    size_t columns = (size_t)sb_json_integer(map, "columns");
    if (!rows || !columns || rows * columns != json_array_size(cells))
        return;
    size_t dimensions = json_array_size(shape);
    double across = dimensions ? number_at(shape, dimensions - 1) : (double)columns;
    double down = dimensions > 1 ? number_at(shape, dimensions - 2) : (double)rows, most = greatest(cells);
    double least = most;
    for (size_t i = 0; i < rows * columns; i++)
        least = number_at(cells, i) > 0 ? fmin(least, number_at(cells, i)) : least;
    double height = rows > 1 ? BOTTOM - TOP : STRIP_HEIGHT, top = (TOP + BOTTOM - height) / 2;
    double cell_width = (RIGHT - LEFT) / (double)columns, cell_height = height / (double)rows;

    open_figure(out, "heat-map",
                sb_arena_format(arena, "Where the result differs: %s", sb_json_string_or(map, "array", "")));
    box(out, LEFT, top, RIGHT - LEFT, height, "var(--well)", "no difference");
    for (size_t i = 0; i < rows * columns; i++) {
        size_t row = i / columns, column = i % columns;
        double ulps = number_at(cells, i);
        if (ulps != 0)
            box(out, LEFT + cell_width * (double)column, top + cell_height * (double)row, cell_width, cell_height,
                heat(arena, ulps, least, most), sb_arena_format(arena, "up to %s ulps", brief(arena, ulps)));
    }
    label(out, LEFT, top + height + 16, "start", "0");
    label(out, RIGHT, top + height + 16, "end", brief(arena, across - 1));
    if (rows > 1) {
        label(out, LEFT - 6, top + 9, "end", "0");
        label(out, LEFT - 6, top + height, "end", brief(arena, down - 1));
    }
    close_figure(out, most > least ? sb_arena_format(arena, "grey: the same; amber to red: %s to %s ulps",
                                                     brief(arena, least), brief(arena, most))
                                   : "grey: the same; red: different");
}

static void draw_digits(FILE *out, sb_arena *arena, const json_t *points)
{
    enum { DIGITS_A_LEVEL = 4 };
    size_t count = json_array_size(points);
    if (count < 2)
        return;
    double first = number_at(json_array_get(points, 0), 0), last = number_at(json_array_get(points, count - 1), 0);
    double most = 2 * DIGITS_A_LEVEL;
    for (size_t i = 0; i < count; i++)
        most = number_at(json_array_get(points, i), 1) > most ? 4 * DIGITS_A_LEVEL : most;
    open_figure(out, "digits", "Correct digits over the launches");
    for (int digits = 0; digits <= most; digits += DIGITS_A_LEVEL)
        level(out, BOTTOM - (BOTTOM - TOP) * digits / most, brief(arena, digits));
    fputs("<polyline points=\"", out);
    for (size_t i = 0; i < count; i++) {
        const json_t *point = json_array_get(points, i);
        fprintf(out, "%.1f,%.1f ", LEFT + (RIGHT - LEFT) * (number_at(point, 0) - first) / fmax(last - first, 1),
                BOTTOM - (BOTTOM - TOP) * fmin(fmax(number_at(point, 1), 0), most) / most);
    }
    fputs("\"/>\n", out);
    label(out, LEFT, BOTTOM + 16, "start", brief(arena, first));
    label(out, RIGHT, BOTTOM + 16, "end", brief(arena, last));
    close_figure(out, "launch");
}

// Causes that act together on one result share its charts, which are drawn once.
static const json_t *if_new(const json_t *findings, size_t index, const char *key)
{
    const json_t *chart = json_object_get(json_array_get(findings, index), key);
    for (size_t i = 0; i < index; i++) {
        if (json_equal(chart, json_object_get(json_array_get(findings, i), key)))
            return NULL;
    }
    return chart;
}

void sb_draw_charts(FILE *out, sb_arena *arena, const json_t *findings, size_t index)
{
    fputs("<div class=\"charts\">", out);
    draw_histogram(out, arena, if_new(findings, index, "histogram"));
    draw_heat_map(out, arena, if_new(findings, index, "heat_map"));
    draw_digits(out, arena, if_new(findings, index, "digits"));
    fputs("</div>\n", out);
}
