// Any text is either refused, or links, verifies, prints as text that reads back the same, still verifies after every
// pass, and is decoded or refused by the engine. A form feed separates two modules.
#include "fuzz.h"

#include "engine/engine.h"
#include "ptx/ptx.h"
#include "ptxas/ptxas.h"
#include "transform/tesla.h"
#include "transform/vary.h"

#include <stdlib.h>
#include <string.h>

typedef struct trial {
    sb_arena arena;
    const char *text;
    size_t size;
    sb_module *module;
    const sb_function *kernel;
} trial;

static void read_alone(void *context)
{
    trial *input = context;
    input->module = sb_ptx_parse(&input->arena, input->text, input->size);
}

static void read_and_link(void *context)
{
    trial *input = context;
    const char *feed = memchr(input->text, '\f', input->size);
    size_t first = feed ? (size_t)(feed - input->text) : input->size;
    sb_module *modules[2] = {sb_ptx_parse(&input->arena, input->text, first)};
    if (feed)
        modules[1] = sb_ptx_parse(&input->arena, feed, input->size - first);
    input->module = sb_ptx_link(&input->arena, modules, feed ? 2 : 1);
}

static void print_and_read_back(void *context)
{
    enum { CONTEXT = 60 };
    trial *input = context;
    const char *text = sb_ptx_print(&input->arena, input->module);
    const char *again = sb_ptx_print(&input->arena, sb_ptx_parse(&input->arena, text, strlen(text)));
    size_t at = 0;
    while (text[at] && text[at] == again[at])
        at++;
    at -= at < CONTEXT ? at : CONTEXT;
    if (strcmp(text, again) != 0)
        sb_raise(SB_INVALID, "the printed module reads back as another:\n%.200s\nas\n%.200s", text + at, again + at);
}

static void run_passes(void *context)
{
    trial *input = context;
    SB_EACH (each, input->module->functions) {
        sb_function *function = *each;
        sb_ptx_verify(function);
        sb_fuse(&input->arena, function, NULL);
        sb_ptx_verify(function);
        for (sb_behaviour behaviour = 0; behaviour < SB_BEHAVIOUR_COUNT; behaviour++)
            sb_ptx_verify(sb_vary(&input->arena, function, &(sb_variation){1U << behaviour, .is_reference = true}));
        sb_tesla(function);
        sb_ptx_verify(sb_vary(&input->arena, function, &(sb_variation){~0U}));
    }
}

static void decode(void *context)
{
    trial *input = context;
    sb_decode(&input->arena, input->kernel, &(sb_decoding){input->module});
}

static void insist(void (*work)(void *context), trial *input)
{
    sb_error error;
    if (sb_protect(work, input, &error)) {
        fprintf(stderr, "%s\n", error.message);
        abort();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    trial input = {.text = (const char *)data, .size = size};
    if (size && !sb_protect(read_alone, &input, NULL))
        insist(print_and_read_back, &input);
    if (size && !sb_protect(read_and_link, &input, NULL)) {
        insist(print_and_read_back, &input);
        insist(run_passes, &input);
        SB_EACH (function, input.module->functions) {
            input.kernel = *function;
            if (input.kernel->is_kernel && input.kernel->is_defined)
                sb_protect(decode, &input, NULL);
        }
    }
    sb_arena_free(&input.arena);
    return 0;
}
