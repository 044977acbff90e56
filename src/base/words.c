#include "base/words.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

void sb_words_append(sb_arena *arena, sb_words *words, const char *const *more)
{
    for (; *more; more++)
        SB_PUSH(arena, *words, *more);
}

sb_words sb_words_split(sb_arena *arena, const char *text)
{
    sb_words words = {0};
    char *out = sb_arena_alloc(arena, strlen(text) + 1, 1);
    for (const char *next = text; *next;) {
        if (isspace((unsigned char)*next)) {
            next++;
            continue;
        }
        SB_PUSH(arena, words, out);
        char quote = 0;
        for (; *next && (quote || !isspace((unsigned char)*next)); next++) {
            if (*next == quote)
                quote = 0;
            else if (!quote && (*next == '\'' || *next == '"'))
                quote = *next;
            else if (*next == '\\' && next[1] && (!quote || (quote == '"' && strchr("\"\\$`", next[1]))))
                *out++ = *++next;
            else
                *out++ = *next;
        }
        if (quote)
            sb_raise(SB_MALFORMED, "a %c is opened and never closed in: %s", quote, text);
        out++;
    }
    return words;
}

const char *sb_quote(sb_arena *arena, const char *word)
{
    bool plain = *word;
    for (const char *c = word; *c; c++)
        plain &= isalnum((unsigned char)*c) || strchr("_-+=/.,:@%", *c);
    if (plain)
        return word;
    char *quoted = sb_arena_alloc(arena, strlen(word) + 1, 4), *out = quoted;
    *out++ = '\'';
    for (; *word; word++)
        out = *word == '\'' ? stpcpy(out, "'\\''") : mempcpy(out, word, 1);
    *out = '\'';
    return quoted;
}

const char *sb_words_join(sb_arena *arena, sb_words words, const char *separator)
{
    size_t size = 1;
    SB_EACH (word, words)
        size += strlen(*word) + strlen(separator);
    char *text = SB_NEW(arena, char, size), *end = text;
    SB_EACH (word, words)
        end = stpcpy(stpcpy(end, word == words.items ? "" : separator), *word);
    return text;
}

const char *sb_words_list(sb_arena *arena, sb_words words, const char *last_separator)
{
    if (words.count < 2)
        return sb_words_join(arena, words, "");
    const char *last = words.items[--words.count];
    return sb_arena_format(arena, "%s%s%s", sb_words_join(arena, words, ", "), last_separator, last);
}
