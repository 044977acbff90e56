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
    uint64_t logged;   // in the GPU's log, this counts repeats too
} sb_site;

typedef struct sb_log {
    uint64_t capacity, record_size, count;
    uint32_t site_count, text_size;
    bool is_cut_short;            // the GPU's log lacks the later launches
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

// A record of the GPU's log, and a node of its dataflow graph. The operands are earlier nodes, or 0. An access has the
// value's source as its first operand, and as its second the address, if that depends on data.
typedef struct sb_gpu_operation {
    double value;
    uint32_t operands[2];
    union {
        uint32_t thread;  // the first in the grid that did this operation on these operands
        uint32_t element; // of an access
    };
    uint16_t site;
    uint8_t precision;
    bool is_global : 1;      // an access to global memory
    bool is_overwritten : 1; // a store that another of the same launch replaced
    bool is_partial : 1;     // a launch of which only the first part was logged, and then only stores
} sb_gpu_operation;

#define SB_LITERAL "literal" // the name of an input's site, if the number is written in the code
#define SB_CPU_LOG "cpu-log"
#define SB_GPU_LOG "gpu-log"
