#include "engine/rig.h"

#include "ptx/ptx.h"

#include <stdlib.h>

int rig_setup(void **state)
{
    rig *bench = *state = calloc(1, sizeof *bench);
    bench->launch.memory = sb_memory_new();
    bench->buffer = sb_memory_allocate(bench->launch.memory, SB_MEMORY_DEVICE, RIG_WORDS * sizeof(uint32_t), NULL);
    bench->words = (uint32_t *)bench->buffer->bytes;
    bench->launch.parameters = &bench->buffer->address;
    return 0;
}

int rig_teardown(void **state)
{
    rig *bench = *state;
    sb_memory_delete(bench->launch.memory);
    sb_arena_free(&bench->arena);
    free(bench);
    return 0;
}

typedef struct loading {
    rig *bench;
    const char *functions, *body;
} loading;

static void load(void *context)
{
    const loading *job = context;
    sb_arena *arena = &job->bench->arena;
    const char *text = sb_arena_format(
        arena,
        ".version 9.0\n.target sm_90\n.address_size 64\n%s\n.entry kernel(.param .u64 buffer) {\n"
        ".reg .pred %%p<8>; .reg .b32 %%r<16>, %%t, %%i, %%size, %%block; .reg .b64 %%d<8>, %%base, %%own;\n"
        "ld.param.u64 %%base, [buffer]; mov.u32 %%t, %%tid.x; mov.u32 %%size, %%ntid.x; mov.u32 %%block, %%ctaid.x;\n"
        "mad.lo.u32 %%i, %%block, %%size, %%t; mad.wide.u32 %%own, %%i, 4, %%base;\n%s\nret;\n}\n",
        job->functions, job->body);
    const sb_module *module = sb_ptx_parse(arena, text, strlen(text));
    job->bench->launch.program = sb_decode(arena, sb_module_function(module, "kernel"),
                                           &(sb_decoding){module, .portable = job->bench->portable});
}

void rig_load(rig *bench, const char *functions, const char *body, uint32_t blocks, uint32_t threads)
{
    sb_error error;
    if (sb_protect(load, &(loading){bench, functions, body}, &error))
        fail_msg("%s", error.message);
    bench->launch.grid = (sb_dimensions){blocks, 1, 1};
    bench->launch.block = (sb_dimensions){threads, 1, 1};
    bench->launch.work_limit = 1 << 26; // so that a test of progress fails instead of hanging
}

void rig_load_long(rig *bench, const char *functions, const char *body, uint32_t blocks, uint32_t threads)
{
    char text[4096] = "mov.u32 %r0, %i;", *end = text + strlen(text);
    for (unsigned i = 0; i < 32; i++)
        end = stpcpy(end, "mad.lo.u32 %r0, %r0, 5, %t;");
    snprintf(end, sizeof text - (size_t)(end - text), "%s", body);
    rig_load(bench, functions, text, blocks, threads);
}

sb_result_code rig_run(rig *bench)
{
    return sb_run(&bench->launch, &bench->outcome);
}
