#include "intercept/compilers/embedded.h"

#include "base/files.h"
#include "base/text.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    SHORTEST_LINE = 5, // a shorter one, such as a brace, is found anywhere
    LIKE_ENDS = 8,     // a line with a substitution still starts or ends with this many of its template's characters
    MOST_FILES = 64,
    LARGEST_FILE = 4 << 20,
    MOST_PAIRS = 1 << 24,
};

// A line without the space around it.
typedef struct line {
    const char *text;
    size_t length;
    int indentation;
} line;

typedef SB_LIST(line) lines;

static lines lines_of(sb_arena *arena, const char *text)
{
    lines all = {0};
    for (char *rest = sb_arena_format(arena, "%s", text); rest;) {
        char *start = strsep(&rest, "\n");
        size_t indentation = strspn(start, " \t"), length = strlen(start += indentation);
        while (length && isspace((unsigned char)start[length - 1]))
            start[--length] = '\0';
        SB_PUSH(arena, all, (line){start, length, (int)indentation});
    }
    return all;
}

// One line of CUDA is enough to place it, if it is quoted or has a semicolon. The user's CPU code has neither.
typedef enum likeness { UNLIKE, ALIKE, SURE } likeness;

static likeness likeness_of(const line *own, const line *in_file)
{
    if (own->length < SHORTEST_LINE)
        return UNLIKE;
    const char *found = strstr(in_file->text, own->text);
    if (found)
        return strchr(own->text, ';') || in_file->text + strcspn(in_file->text, "\"'") < found ? SURE : ALIKE;
    if (own->length < LIKE_ENDS || in_file->length < LIKE_ENDS)
        return UNLIKE;
    return !memcmp(own->text, in_file->text, LIKE_ENDS) ||
           !memcmp(own->text + own->length - LIKE_ENDS, in_file->text + in_file->length - LIKE_ENDS, LIKE_ENDS);
}

// Lines of the string that follow each other in the file too, `shift` lines on.
typedef struct run {
    int64_t shift;
    uint32_t first, last, score;
} run;

// Of equal runs, the last that starts before the call is the likeliest to be the one that it compiles.
static run best_run(const uint8_t *likenesses, lines own, lines file, const sb_place *places, int call)
{
    run best = {0};
    for (int64_t shift = 1 - (int64_t)own.count; shift < file.count; shift++) {
        run each = {shift};
        for (uint32_t i = shift < 0 ? (uint32_t)-shift : 0; i < own.count && i + shift < file.count; i++) {
            likeness found = places[i + 1].line ? UNLIKE : likenesses[(size_t)i * file.count + (size_t)(i + shift)];
            each.first = each.score || !found ? each.first : i;
            each.last = found ? i : each.last;
            each.score += found;
        }
        if (each.score > best.score || (each.score == best.score && each.first + shift < call))
            best = each;
    }
    return best;
}

// A string may be joined from several, so runs are taken until none is left. Returns their total score.
static uint32_t embed(sb_arena *arena, lines own, const char *path, int call, sb_embedding *embedding)
{
    lines file = lines_of(arena, sb_try_read(arena, path, LARGEST_FILE, NULL) ?: "");
    if (!own.items || !file.items || (uint64_t)own.count * file.count > MOST_PAIRS)
        return 0;
    uint8_t *likenesses = SB_NEW(arena, uint8_t, (size_t)own.count * file.count);
    for (size_t i = 0; i < (size_t)own.count * file.count; i++)
        likenesses[i] = likeness_of(&own.items[i / file.count], &file.items[i % file.count]);
    *embedding = (sb_embedding){SB_NEW(arena, sb_place, own.count + 1), own.count + 1};
    uint32_t total = 0;
    for (run found; (found = best_run(likenesses, own, file, embedding->items, call)).score >= SURE;
         total += found.score) {
        // The braces that close the run stand where its lines lead.
        while (found.last + 1 < own.count && found.last + 1 + found.shift < file.count &&
               *own.items[found.last + 1].text == '}' && *file.items[found.last + 1 + found.shift].text == '}')
            found.last++;
        for (uint32_t i = found.first; i <= found.last; i++) {
            const line *there = &file.items[i + found.shift];
            const char *start = strstr(there->text, own.items[i].text) ?: there->text;
            if (!embedding->items[i + 1].line)
                embedding->items[i + 1] =
                    (sb_place){path, (int)(i + found.shift + 1),
                               there->indentation + (int)(start - there->text) - own.items[i].indentation};
        }
    }
    return total;
}

sb_embedding sb_find_embedding(sb_arena *arena, const char *text, sb_place caller)
{
    sb_embedding best = {0}, found;
    if (!caller.file || !sb_ends_with(caller.file, ".py"))
        return best;
    lines own = lines_of(arena, text);
    uint32_t most = embed(arena, own, caller.file, caller.line, &best), substantial = 0;
    SB_EACH (each, own)
        substantial += each->length >= SHORTEST_LINE;
    // A file that has only a few of the lines has another kernel.
    uint32_t enough = substantial > SURE ? substantial : SURE;
    sb_words others = most < enough ? sb_matching(arena, sb_folder_of(arena, caller.file), "*.py") : (sb_words){0};
    for (uint32_t i = 0; i < others.count && i < MOST_FILES; i++) {
        uint32_t score = embed(arena, own, others.items[i], 0, &found);
        best = score > most ? found : best;
        most = score > most ? score : most;
    }
    return most >= enough ? best : (sb_embedding){0};
}

sb_place sb_embedded_place(sb_embedding embedding, sb_place place)
{
    if (place.line < 1 || (uint32_t)place.line >= embedding.count || !embedding.items[place.line].line)
        return place;
    sb_place found = embedding.items[place.line];
    found.column = place.column && place.column + found.column > 0 ? place.column + found.column : 0;
    return found;
}

static void write_directive(FILE *out, long number, const char *path)
{
    fprintf(out, ".file %ld \"" SB_EMBEDDED_MARK, number);
    for (const unsigned char *at = (const unsigned char *)path; *at; at++)
        fprintf(out, *at < ' ' || *at > '~' || *at == '"' || *at == '\\' ? "\\%03o" : "%c", *at);
    fputs("\"\n\t", out);
}

// The start of the next position, "file line column", which follows `.loc` and its `inlined_at`.
static const char *next_position(const char *at)
{
    for (; (at = strpbrk(at, ".i")); at++)
        if (sb_starts_with(at, ".loc\t") || sb_starts_with(at, ".loc ") || sb_starts_with(at, "inlined_at "))
            return at + strcspn(at, " \t") + 1;
    return NULL;
}

const char *sb_embed_lines(sb_arena *arena, const char *ptx, const char *path, sb_embedding embedding)
{
    enum { ADDED_NUMBERS = 1000 };
    const char *directive = path, *python_file = NULL;
    while (directive > ptx && !sb_starts_with(directive, ".file"))
        directive--;
    SB_EACH (place, embedding)
        python_file = place->file ?: python_file;
    if (!python_file)
        return ptx;
    long number = strtol(directive + strlen(".file"), NULL, 10);
    char *text = NULL, *end;
    size_t size = 0;
    FILE *out = sb_need(open_memstream(&text, &size));
    const char *copied = ptx;
    // NVRTC lists the files after the code.
    for (const char *at = ptx; (at = next_position(at)) && at < directive;) {
        long file = strtol(at, &end, 10);
        sb_place place = {NULL, (int)strtol(end, &end, 10)};
        place.column = (int)strtol(end, &end, 10);
        place = sb_embedded_place(embedding, place);
        if (file != number || !place.file)
            continue;
        fwrite(copied, 1, (size_t)(at - copied), out);
        fprintf(out, "%ld %d %d", number + ADDED_NUMBERS, place.line, place.column);
        copied = at = end;
    }
    fwrite(copied, 1, (size_t)(directive - copied), out);
    write_directive(out, number + ADDED_NUMBERS, python_file);
    fputs(directive, out);
    fclose(out);
    const char *moved = sb_arena_text(arena, sb_need(text), size);
    free(text);
    return moved;
}
