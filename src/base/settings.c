#include "base/settings.h"

#include "base/arena.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// NUMBER(variable, field, the value when absent, least, most) and TEXT(variable, field).
#define SETTINGS(NUMBER, TEXT)                                                                                         \
    NUMBER("SAMEBITS_COMMAND", command, SB_COMMAND_RUN, SB_COMMAND_RUN, SB_COMMAND_TRACE)                              \
    NUMBER("SAMEBITS_ARITHMETIC", arithmetic, SB_AS_GPU, SB_AS_GPU, SB_AS_EXACT)                                       \
    NUMBER("SAMEBITS_GPU", gpu, 90, 0, INT_MAX)                                                                        \
    NUMBER("SAMEBITS_BITS", bits, 0, 0, INT_MAX)                                                                       \
    NUMBER("SAMEBITS_THREADS", threads, 0, 0, INT_MAX)                                                                 \
    NUMBER("SAMEBITS_ALL", all, 0, 0, 1)                                                                               \
    NUMBER("SAMEBITS_FIRST_LAUNCH", first_launch, 0, 0, INT64_MAX)                                                     \
    NUMBER("SAMEBITS_LAST_LAUNCH", last_launch, 0, 0, INT64_MAX)                                                       \
    NUMBER("SAMEBITS_TRACE_LINE", trace_line, 0, 0, INT_MAX)                                                           \
    NUMBER("SAMEBITS_TRACE_THREAD_X", trace_thread[0], -1, -1, INT64_MAX)                                              \
    NUMBER("SAMEBITS_TRACE_THREAD_Y", trace_thread[1], -1, -1, INT64_MAX)                                              \
    NUMBER("SAMEBITS_TRACE_THREAD_Z", trace_thread[2], -1, -1, INT64_MAX)                                              \
    NUMBER("SAMEBITS_TRACE_BLOCK_X", trace_block[0], -1, -1, INT64_MAX)                                                \
    NUMBER("SAMEBITS_TRACE_BLOCK_Y", trace_block[1], -1, -1, INT64_MAX)                                                \
    NUMBER("SAMEBITS_TRACE_BLOCK_Z", trace_block[2], -1, -1, INT64_MAX)                                                \
    NUMBER("SAMEBITS_ON_CARD", on_card, 0, 0, 1)                                                                       \
    NUMBER("SAMEBITS_LOGS_OPERATIONS", logs_operations, 0, 0, 1)                                                       \
    NUMBER("SAMEBITS_EXPECT", expect, 0, 0, 1)                                                                         \
    TEXT("SAMEBITS_CAPTURE", capture)                                                                                  \
    TEXT("SAMEBITS_FOLDER", folder)                                                                                    \
    TEXT("SAMEBITS_KERNEL", kernel)                                                                                    \
    TEXT("SAMEBITS_TRACE_FILE", trace_file)

static void export_text(const char *variable, const char *text)
{
    if (text ? setenv(variable, text, 1) : unsetenv(variable))
        sb_raise(SB_MEMORY_EXHAUSTED, "cannot set %s: %s", variable, strerror(errno));
}

static void export_number(const char *variable, int64_t number)
{
    char text[24];
    snprintf(text, sizeof text, "%" PRId64, number);
    export_text(variable, text);
}

void sb_settings_export(const sb_settings *settings)
{
#define NUMBER(variable, field, absent, least, most) export_number(variable, (int64_t)settings->field);
#define TEXT(variable, field) export_text(variable, settings->field);
    SETTINGS(NUMBER, TEXT)
#undef NUMBER
#undef TEXT
}

static int64_t import_number(const char *variable, int64_t absent, int64_t least, int64_t most)
{
    const char *text = getenv(variable);
    if (!text)
        return absent;
    char *end = NULL;
    int64_t number = strtoll(text, &end, 10);
    if (end == text || *end || number < least || number > most)
        sb_raise(SB_INVALID, "the variable %s has the value '%s', which samebits did not set; unset it", variable,
                 text);
    return number;
}

static void import_all(void *context)
{
    sb_settings *settings = context;
#define NUMBER(variable, field, absent, least, most)                                                                   \
    settings->field = (__typeof__(settings->field))import_number(variable, absent, least, most);
#define TEXT(variable, field) settings->field = getenv(variable);
    SETTINGS(NUMBER, TEXT)
#undef NUMBER
#undef TEXT
}

sb_result_code sb_settings_import(sb_settings *settings, sb_error *error)
{
    *settings = (sb_settings){0};
    return sb_protect(import_all, settings, error);
}
