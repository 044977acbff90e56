#include "ptx/reading.h"

#include <stdlib.h>
#include <string.h>

sb_arena arena;

static void call(void *test)
{
    ((void (*)(void))test)();
}

void run_protected(void **test)
{
    sb_error error;
    sb_result_code status = sb_protect(call, *test, &error);
    sb_arena_free(&arena);
    if (status)
        fail_msg("%s", error.message);
}

sb_module *parse(const char *text)
{
    return sb_ptx_parse(&arena, text, strlen(text));
}

sb_function *parse_kernel(const char *text)
{
    sb_function *kernel = sb_module_function(parse(text), "k");
    if (kernel->refusal)
        fail_msg("%s", kernel->refusal);
    return kernel;
}

static void parse_text(void *text)
{
    parse(text);
}

sb_error error_of(const char *text)
{
    sb_error error = {0};
    if (!sb_protect(parse_text, (void *)text, &error))
        fail_msg("this was accepted:\n%s", text);
    return error;
}

const char *printed(const sb_module *module)
{
    return sb_ptx_print(&arena, module);
}

const char *mnemonics(const sb_function *function)
{
    sb_ptx_verify(function);
    const char *all = "";
    char one[96];
    SB_EACH (instruction, function->instructions)
        all = sb_arena_format(&arena, "%s%s ", all, sb_form_text(&instruction->form, one, sizeof one));
    return all;
}

void assert_contains_at(const char *text, const char *part, const char *file, int line)
{
    if (!text || !strstr(text, part))
        fail_msg("%s:%d: \"%s\" is not in:\n%s", file, line, part, text ? text : "(nothing)");
}
