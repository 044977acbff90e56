// A log of operations, in a mapped file of fixed size, so that it outlives a crash and its memory is bounded. The
// user's process writes one for its CPU code and one for its kernels, and the command reads them.
#pragma once

#include "base/arena.h"
#include "comparison/operation.h"

enum { SB_MOST_SITES = 1 << 16, SB_LOG_TEXT_SIZE = 1 << 20 };

typedef struct sb_site {
    uint32_t file, name, kernel; // offsets into the log's text; 0 for none
    int32_t line, column;
    uint8_t kind, precision;
    bool is_cut_short; // it may have run more often than it was logged
    uint64_t logged;
} sb_site;

typedef struct sb_log {
    uint64_t capacity, record_size, count;
    uint32_t site_count, text_size;
    sb_site sites[SB_MOST_SITES]; // the first stands for all that did not fit
    char text[SB_LOG_TEXT_SIZE];
    uint64_t records[];
} sb_log;

// Makes <folder>/<pid>.<ending>. NULL, with errno set, on failure.
sb_log *sb_log_create(const char *folder, const char *ending, uint64_t capacity, size_t record_size);

// Maps a finished log privately, so that the reader may change it. Raises.
sb_log *sb_log_open(const char *path);
void sb_log_close(sb_log *log);

// The new site's number, or 0 if there is no room. `kernel` may be NULL. One call at a time.
uint32_t sb_log_site(sb_log *log, const sb_site_description *description, const char *kernel);

static inline const char *sb_log_text(const sb_log *log, uint32_t offset)
{
    return offset ? log->text + offset : NULL;
}

static inline sb_place sb_site_place(const sb_log *log, const sb_site *site)
{
    return (sb_place){sb_log_text(log, site->file), site->line, site->column};
}

// A record of the CPU's log. An operand that is missing or unknown is a NaN.
typedef struct sb_cpu_operation {
    double result, operands[2];
    uint32_t site;
} sb_cpu_operation;

#define SB_CPU_LOG "cpu-log"
