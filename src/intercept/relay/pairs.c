#include "intercept/relay/pairs.h"

#include "base/map.h"
#include "base/text.h"
#include "frontend/binary/code.h"
#include "intercept/driver/state.h"
#include "intercept/relay/real.h"

#include <elf.h>

typedef struct pair {
    sb_bytes cubin;
    const char *bundle;
} pair;

static sb_arena arena;
static SB_LIST(pair) pairs;
static sb_map links; // the code that each of the driver's linkers has been given

static void keep_pair(void *context)
{
    const pair *given = context;
    pair kept = {{sb_arena_text(&arena, given->cubin.data, given->cubin.size), given->cubin.size},
                 sb_arena_text(&arena, given->bundle, strlen(given->bundle))};
    SB_PUSH(&arena, pairs, kept);
}

void samebits_keep_ptx(const void *cubin, size_t size, const char *bundle)
{
    if (size >= sizeof(Elf64_Ehdr))
        SB_WITH_LOCK (SB_SESSION)
            sb_protect(keep_pair, &(pair){{cubin, size}, bundle}, NULL);
}

// The image's size is unknown. Equal ELF headers imply equal sizes, since they locate the tables that end the file.
const char *samebits_ptx_of(const void *image)
{
    if (!sb_starts_with(image, ELFMAG))
        return NULL;
    SB_WITH_LOCK (SB_SESSION)
        for (uint32_t i = pairs.count; i-- > 0;) {
            sb_bytes cubin = pairs.items[i].cubin;
            if (memcmp(image, cubin.data, sizeof(Elf64_Ehdr)) == 0 && memcmp(image, cubin.data, cubin.size) == 0)
                return pairs.items[i].bundle;
        }
    return NULL;
}

typedef struct linking {
    CUlinkState state;
    sb_bytes bytes; // an input, or the result
    const char *path;
} linking;

static sb_code *code_of(const linking *link)
{
    sb_code *code = SB_RECORD(&arena, &links, link->state, sb_code);
    code->gpu = sb_the_driver.card.gpu;
    return code;
}

// An input with no PTX is left out, and the session says what is missing if a kernel needs it.
static void add_input(void *context)
{
    const linking *link = context;
    sb_code_try_add(code_of(link), (sb_code_input){.path = link->path, link->bytes}, NULL);
}

static void complete(void *context)
{
    const linking *link = context;
    if (code_of(link)->ptx.count)
        samebits_keep_ptx(link->bytes.data, link->bytes.size, sb_code_bundle(code_of(link)).data);
}

static void destroy(void *context)
{
    sb_code *code = code_of(context);
    sb_arena_free(&code->arena);
    *code = (sb_code){0};
}

static void follow(void (*step)(void *link), linking link, const void *caller)
{
    SB_WITH_LOCK (SB_SESSION)
        if (!sb_is_in_vendor_library(caller))
            sb_protect(step, &link, NULL);
}

#define FOLLOW(call, step, ...)                                                                                        \
    SB_TRY(call);                                                                                                      \
    follow(step, (linking){__VA_ARGS__}, SB_CALLER);                                                                   \
    return CUDA_SUCCESS

SB_RELAY(cuLinkAddData_v2,
         (CUlinkState state, CUjitInputType type, void *data, size_t size, const char *name, unsigned numOptions,
          CUjit_option *options, void **optionValues),
         FOLLOW(real(state, type, data, size, name, numOptions, options, optionValues), add_input, state, {data, size}))
SB_RELAY(cuLinkAddFile_v2,
         (CUlinkState state, CUjitInputType type, const char *path, unsigned numOptions, CUjit_option *options,
          void **optionValues),
         FOLLOW(real(state, type, path, numOptions, options, optionValues), add_input, state, .path = path))
SB_RELAY(cuLinkComplete, (CUlinkState state, void **cubinOut, size_t *sizeOut), size_t size = 0;
         sizeOut = sizeOut ?: &size; FOLLOW(real(state, cubinOut, sizeOut), complete, state, {*cubinOut, *sizeOut}))
SB_RELAY(cuLinkDestroy, (CUlinkState state), follow(destroy, (linking){state}, SB_CALLER); return real(state))
