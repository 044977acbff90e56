#include "agree/prune.h"

#include "agree/outline.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

typedef struct pruner {
    sb_pruning *pruning;
    sb_outline **modules;
    size_t count;
    sb_words pieces; // of the module being written
} pruner;

static bool is_reached(const pruner *work, const char *name)
{
    return sb_map_find(&work->pruning->is_needed, name, strlen(name));
}

static void reach(pruner *work, const char *text, size_t length)
{
    sb_pruning *pruning = work->pruning;
    if (sb_map_find(&pruning->is_needed, text, length))
        return;
    const char *name = sb_arena_text(pruning->arena, text, length);
    sb_map_record(pruning->arena, &pruning->is_needed, name, length, sizeof(bool));
    SB_PUSH(pruning->arena, pruning->needed, name);
}

// The linker may have added $N to a private name.
static size_t stem_length(const char *name)
{
    const char *dollar = strrchr(name, '$');
    bool is_numbered = dollar && dollar[1] && !dollar[1 + strspn(dollar + 1, "0123456789")];
    return is_numbered ? (size_t)(dollar - name) : strlen(name);
}

static void find_needed(pruner *work)
{
    SB_EACH (root, work->pruning->roots) {
        reach(work, *root, strlen(*root));
        reach(work, *root, stem_length(*root));
    }
    for (uint32_t next = 0; next < work->pruning->needed.count; next++) {
        const char *name = work->pruning->needed.items[next];
        for (size_t i = 0; i < work->count; i++) {
            const sb_item *item = sb_outline_find(work->modules[i], name, strlen(name));
            if (!item)
                continue;
            sb_lexer lexer;
            sb_lexer_start(&lexer, item->start);
            for (sb_token word; (word = sb_next_name(&lexer, item)).kind != SB_TOKEN_END;)
                reach(work, word.text, word.length);
        }
    }
}

// The linker numbers the private names that clash, so a name that takes part in that has to stay.
static bool affects_numbering(const pruner *work, const char *name)
{
    size_t definitions = 0;
    for (size_t i = 0; i < work->count; i++) {
        const sb_item *item = sb_outline_find(work->modules[i], name, strlen(name));
        definitions += item && item->is_defined;
    }
    return definitions > 1 || (work->count > 1 && stem_length(name) < strlen(name));
}

static void add(pruner *work, const char *start, const char *end, const char *after)
{
    sb_arena *arena = work->pruning->arena;
    SB_PUSH(arena, work->pieces, sb_arena_format(arena, "%.*s%s\n", (int)(end - start), start, after));
}

static void add_empty(pruner *work, const sb_item *item)
{
    const char *initializer = memchr(item->start, '=', (size_t)(item->end - item->start));
    if (item->is_function)
        add(work, item->start, item->body, "{ trap; }");
    else
        add(work, item->start, initializer ?: item->end - 1, ";");
}

// An indirect call can reach the functions whose addresses are taken anywhere, and that may have been in pruned code.
static void take_addresses(pruner *work, size_t module)
{
    sb_arena *arena = work->pruning->arena;
    SB_PUSH(arena, work->pieces, sb_arena_format(arena, ".func __call_targets_%zu() {\n.reg .u64 %%a;\n", module));
    SB_EACH (item, work->modules[module]->items)
        if (item->body && !item->is_kernel && is_reached(work, item->name))
            SB_PUSH(arena, work->pieces, sb_arena_format(arena, "mov.u64 %%a, %s;\n", item->name));
    SB_PUSH(arena, work->pieces, "ret;\n}\n");
}

static const char *pruned_text(pruner *work, size_t module)
{
    const sb_outline *outline = work->modules[module];
    work->pieces.count = 0;
    add(work, outline->text, outline->header_end, "");
    SB_EACH (line, outline->line_information)
        if (sb_starts_with(line->text, ".file"))
            add(work, line->text, line->text + line->length, "");
    SB_EACH (item, outline->items) {
        if (is_reached(work, item->name))
            add(work, item->start, item->end, "");
        else if (item->is_defined && affects_numbering(work, item->name))
            add_empty(work, item);
    }
    if (work->pruning->calls_indirectly)
        take_addresses(work, module);
    SB_EACH (line, outline->line_information)
        if (!sb_starts_with(line->text, ".file"))
            add(work, line->text, line->text + line->length, "");
    return sb_words_join(work->pruning->arena, work->pieces, "");
}

void sb_prune(sb_pruning *pruning, const char **texts, size_t count)
{
    pruner work = {pruning, SB_NEW(pruning->arena, sb_outline *, count), count};
    for (size_t i = 0; i < count; i++)
        work.modules[i] = sb_outline_of(pruning->arena, texts[i]);
    pruning->module_count = count;
    find_needed(&work);
    for (size_t i = 0; i < count; i++)
        texts[i] = pruned_text(&work, i);
}

bool sb_is_kept(const sb_pruning *pruning, const char *name)
{
    return sb_map_find(&pruning->is_needed, name, strlen(name)) ||
           (pruning->module_count > 1 && sb_map_find(&pruning->is_needed, name, stem_length(name)));
}
