// What the host has read from the device, with all that the experiments know of its rounding. The user's process
// appends downloads to a file, and the command reads them once it has the CPU results.
#pragma once

#include "arrays/dtype.h"
#include "base/arena.h"
#include "comparison/pair.h"

enum { SB_MOST_VERSIONS = 17, SB_DOWNLOAD_NAME_SIZE = 160 };

// In the file, this is followed by the elements of each version and then, if `has_rounding`, by their sb_rounding.
typedef struct sb_download {
    char name[SB_DOWNLOAD_NAME_SIZE];
    uint64_t allocation; // its serial number
    uint64_t launch;     // the last before it
    uint64_t count;
    sb_dtype type;

    // How the program indexes it, if that is known. Otherwise it starts at element `first` of its array.
    uint32_t dimensions;
    uint64_t shape[SB_PAIR_MOST_DIMENSIONS], strides[SB_PAIR_MOST_DIMENSIONS]; // strides count elements
    int64_t first, lower[SB_PAIR_MOST_DIMENSIONS];
    bool is_fortran;

    // Version 0 is the GPU's. The others come from replays with a CPU's arithmetic, the least changed first.
    uint32_t version_count;
    uint32_t causes[SB_MOST_VERSIONS]; // a bit for each sb_cause that the version undoes; 0 if they are not known

    bool has_rounding;
    bool is_conjecture;    // it is a total that the host is likely to make of a download
    bool is_whole;         // every launch before it was replayed whole
    bool is_narrowed;      // some of its values have been through a narrower type than its own
    bool has_wider_inputs; // the kernels read values of a wider type than its own
} sb_download;

typedef struct sb_rounding {
    double exact;  // NaN if it is not known
    double spread; // how far rounding, order and one-ulp changes of the inputs move the element
} sb_rounding;

static inline size_t sb_version_size(const sb_download *download)
{
    return (download->count * download->type.size + 7) / 8 * 8;
}

static inline const void *sb_version_of(const sb_download *download, uint32_t version)
{
    return (const char *)(download + 1) + version * sb_version_size(download);
}

// NULL if it has none.
static inline const sb_rounding *sb_rounding_of(const sb_download *download)
{
    return download->has_rounding ? sb_version_of(download, download->version_count) : NULL;
}

// All zeros is empty.
typedef struct sb_value_range {
    double least, most;
} sb_value_range;

void sb_widen_range(sb_value_range *range, const double *values, uint64_t count);

// PTX stores signed and unsigned integers alike, so the values that the host has tell which they are.
sb_dtype sb_type_to_read(const sb_download *download, sb_value_range range);

// `type` is the download's, or the same with another sign.
double sb_download_value(const sb_download *download, sb_dtype type, uint32_t version, uint64_t position);

// Where an element lies, given its place in row-major order.
uint64_t sb_download_position(const sb_download *download, uint64_t index);

// "out[2, 5]"
const char *sb_download_element(sb_arena *arena, const sb_download *download, uint64_t position);

// Set the first two. The files keep the latest `budget` bytes at least, and about twice that at most.
typedef struct sb_download_writer {
    const char *folder;
    uint64_t budget;
    uint64_t generation, written;
} sb_download_writer;

// False, with errno set, on failure.
bool sb_download_write(sb_download_writer *writer, const sb_download *download, const void *const *versions,
                       const sb_rounding *rounding);

typedef struct sb_downloads {
    SB_LIST(const sb_download *) list; // the latest last
    SB_LIST(sb_slice) mappings;
} sb_downloads;

// Raises. They must be closed in either case.
void sb_downloads_open(sb_arena *arena, const char *folder, sb_downloads *downloads);
void sb_downloads_close(sb_downloads *downloads);
