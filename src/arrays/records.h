// Fortran's unformatted sequential files, in which each record lies between two markers that hold its length. A long
// record is divided into subrecords, whose markers are negative where the record goes on.
#pragma once

#include "arrays/dtype.h"
#include "arrays/stream.h"

#include <stdbool.h>

typedef struct sb_framing {
    int marker_size; // 4 or 8; 0 if the file does not seem to have records
    bool is_big_endian;
    uint64_t whole_records;
    bool is_cut_short, is_damaged; // in the record after those
} sb_framing;

sb_framing sb_framing_of(const char *bytes, uint64_t size);

// The records after the first `skip`, end to end. A short record that is no whole number of elements is a header, such
// as the array's size, and is set aside. So is a first record of small integers before reals.
typedef struct sb_records {
    uint64_t size, count;
    uint64_t headers, header_hash;
    uint64_t start; // in the file, if the elements are in one piece; else 0
    sb_stream stream;
} sb_records;

// The framing is whole. Raises.
sb_records sb_open_records(sb_arena *arena, const char *name, const char *bytes, uint64_t size, sb_framing framing,
                           uint64_t skip, sb_dtype type);
