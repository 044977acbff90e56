#include "intercept/driver/link.h"

#include <stdio.h>

// The options that this leaves out concern only the speed of machine code.
void sb_link_start(CUlinkState link, unsigned count, const CUjit_option *options, void **values)
{
    char *information = NULL;
    size_t information_size = 0;
    link->code.gpu = sb_the_driver.card.gpu;
    for (unsigned index = 0; options && values && index < count; index++) {
        unsigned number = (unsigned)(uintptr_t)values[index];
        switch (options[index]) {
        case CU_JIT_INFO_LOG_BUFFER: information = values[index]; break;
        case CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES: information_size = number; break;
        case CU_JIT_ERROR_LOG_BUFFER: link->errors = values[index]; break;
        case CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES: link->errors_size = number; break;
        case CU_JIT_MAX_REGISTERS: link->code.most_registers = number; break;
        default: break;
        }
    }
    if (information && information_size)
        *information = '\0';
    if (link->errors && link->errors_size)
        *link->errors = '\0';
}

CUresult sb_link_fail(CUlinkState link, const sb_error *error)
{
    if (link->errors)
        (void)snprintf(link->errors, link->errors_size, "%s", error->message);
    return sb_result_of(error->status);
}

// A missing file is an ordinary error for the program. Code that samebits cannot read is also recorded as a refusal.
CUresult sb_link_reject(CUlinkState link, const sb_error *error)
{
    sb_link_fail(link, error);
    if (error->status == SB_INVALID)
        return CUDA_ERROR_FILE_NOT_FOUND;
    sb_session_refuse(sb_the_driver.session, sb_this_thread.place, error->message);
    return error->status == SB_UNSUPPORTED ? CUDA_ERROR_NO_BINARY_FOR_GPU : CUDA_ERROR_INVALID_IMAGE;
}

void sb_link_release(void *link)
{
    sb_arena_free(&((CUlinkState)link)->code.arena);
}

// Works without cuInit, because our nvJitLink is built on it and NVIDIA's needs none.
CUresult cuLinkCreate(unsigned int numOptions, CUjit_option *options, void **optionValues, CUlinkState *stateOut)
{
    SB_ENTER(SB_SESSION);
    SB_REQUIRE(stateOut, INVALID_VALUE);
    CUlinkState link = *stateOut = sb_handle_new(sizeof *link, (sb_handle){SB_HANDLE_LINK, NULL, sb_link_release});
    SB_REQUIRE(link, OUT_OF_MEMORY);
    sb_link_start(link, numOptions, options, optionValues);
    return CUDA_SUCCESS;
}

CUresult samebits_link_add(CUlinkState link, const void *data, size_t size, const char *name, int *is_lto)
{
    SB_ENTER(SB_SESSION | SB_LOCATED);
    SB_REQUIRE(sb_handle_find(SB_HANDLE_LINK, link), INVALID_HANDLE);
    SB_REQUIRE(data || name, INVALID_VALUE);
    uint32_t before = link->code.ptx.count;
    link->code.met_lto = false;
    sb_error error;
    sb_result_code status =
        sb_code_try_add(&link->code, (sb_code_input){.path = data ? NULL : name, {data, size}}, &error);
    if (is_lto && (*is_lto = link->code.met_lto)) {
        link->code.ptx.count = before;
        return CUDA_SUCCESS;
    }
    return status ? sb_link_reject(link, &error) : CUDA_SUCCESS;
}

CUresult cuLinkAddData(CUlinkState state, CUjitInputType type, void *data, size_t size, const char *name,
                       unsigned int numOptions, CUjit_option *options, void **optionValues)
{
    (void)name, (void)numOptions, (void)options, (void)optionValues;
    SB_REQUIRE(type <= CU_JIT_INPUT_LIBRARY, INVALID_VALUE);
    return samebits_link_add(state, data, size, NULL, NULL);
}

CUresult cuLinkAddFile(CUlinkState state, CUjitInputType type, const char *path, unsigned int numOptions,
                       CUjit_option *options, void **optionValues)
{
    (void)numOptions, (void)options, (void)optionValues;
    SB_REQUIRE(type <= CU_JIT_INPUT_LIBRARY, INVALID_VALUE);
    return samebits_link_add(state, NULL, 0, path, NULL);
}

static void make_bundle(void *context)
{
    CUlinkState link = context;
    link->bundle = sb_code_bundle(&link->code);
}

CUresult cuLinkComplete(CUlinkState state, void **cubinOut, size_t *sizeOut)
{
    SB_ENTER(SB_SESSION);
    SB_REQUIRE(sb_handle_find(SB_HANDLE_LINK, state), INVALID_HANDLE);
    SB_TRY(sb_result_of(sb_protect(make_bundle, state, NULL)));
    SB_ANSWER(sizeOut, state->bundle.size + 1);
    return SB_GIVE(cubinOut, (void *)state->bundle.data);
}

CUresult cuLinkDestroy(CUlinkState state)
{
    SB_ENTER(SB_SESSION);
    SB_REQUIRE(sb_handle_find(SB_HANDLE_LINK, state), INVALID_HANDLE);
    sb_handle_delete(state);
    return CUDA_SUCCESS;
}
