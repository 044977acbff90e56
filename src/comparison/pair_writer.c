#include "comparison/pair_writer.h"

#include "base/hash.h"
#include "comparison/gap.h"
#include "comparison/pair_file.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

// Once the files reach BUDGET bytes, each further one holds FEWEST_ELEMENTS at most.
enum { MOST_SITES = 2048, MOST_ELEMENTS = 1 << 21, FEWEST_ELEMENTS = 1 << 10, BUDGET = 256 << 20 };

typedef enum role { FIRST, WORST, LAST, ROLE_COUNT } role;

typedef struct summary {
    uint64_t hash, differing;
    double relative_gap; // the largest gap over the largest value
} summary;

typedef struct slot {
    sb_pair_file *file;
    size_t capacity;
    summary summary;
} slot;

typedef struct sb_pair_site {
    uint64_t key;
    slot slots[ROLE_COUNT]; // scalars use only the last
    uint64_t worst_scalar;
} site;

static size_t size_of(size_t capacity)
{
    return sizeof(sb_pair_file) + capacity * sizeof(sb_pair_element);
}

static uint64_t hash_text(uint64_t hash, const char *text)
{
    return sb_hash(hash, text ?: "", strlen(text ?: "") + 1);
}

static site *site_of(sb_pair_writer *writer, const sb_pair *pair)
{
    char numbers[48];
    snprintf(numbers, sizeof numbers, "%d %d %d %d", pair->place.line, pair->place.column, (int)pair->precision,
             !pair->dimensions);
    uint64_t key = hash_text(SB_EMPTY_HASH, numbers);
    key = hash_text(hash_text(hash_text(key, pair->place.file), pair->gpu_name), pair->cpu_name);
    for (size_t i = writer->site_count; i-- > 0;)
        if (writer->sites[i].key == key)
            return &writer->sites[i];
    writer->sites = writer->sites ?: calloc(MOST_SITES, sizeof(site));
    if (!writer->sites || writer->site_count == MOST_SITES)
        return NULL;
    writer->sites[writer->site_count].key = key;
    return &writer->sites[writer->site_count++];
}

static void unmap(sb_pair_writer *writer, slot *place)
{
    if (!place->file)
        return;
    munmap(place->file, size_of(place->capacity));
    writer->mapped_size -= size_of(place->capacity);
}

// Grows the slot towards `wanted` elements, and keeps what it holds. The disk's blocks are reserved first, since a
// store to a mapped file on a full disk would kill the user's process.
static slot *reserve(sb_pair_writer *writer, site *where, role which, size_t wanted)
{
    slot *place = &where->slots[which];
    size_t most = writer->mapped_size < BUDGET ? MOST_ELEMENTS : FEWEST_ELEMENTS;
    size_t capacity = wanted < most ? wanted : most;
    if (place->file && capacity <= place->capacity)
        return place;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%d-%td-%d." SB_PAIR_ENDING, writer->folder, getpid(), where - writer->sites, which);
    int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    void *mapped = file < 0 || posix_fallocate(file, 0, (off_t)size_of(capacity))
                       ? MAP_FAILED
                       : mmap(NULL, size_of(capacity), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (file >= 0)
        close(file);
    if (mapped == MAP_FAILED)
        return place->file ? place : capacity > FEWEST_ELEMENTS ? reserve(writer, where, which, FEWEST_ELEMENTS) : NULL;
    unmap(writer, place);
    writer->mapped_size += size_of(capacity);
    place->file = mapped;
    place->capacity = capacity;
    return place;
}

static void set_whole(sb_pair_file *file, bool is_whole)
{
    __atomic_store_n(&file->is_whole, is_whole, __ATOMIC_SEQ_CST);
}

// Leaves the file with no elements.
static void describe(sb_pair_file *file, const sb_pair *pair, uint64_t serial)
{
    set_whole(file, false);
    file->pairing = (uint8_t)pair->pairing;
    file->judgement = (uint8_t)pair->judgement;
    file->precision = (uint8_t)pair->precision;
    file->line = pair->place.line;
    file->column = pair->place.column;
    snprintf(file->file, sizeof file->file, "%s", pair->place.file ?: "");
    snprintf(file->gpu_name, sizeof file->gpu_name, "%s", pair->gpu_name ?: "");
    snprintf(file->cpu_name, sizeof file->cpu_name, "%s", pair->cpu_name ?: "");
    file->serial = serial;
    file->dimensions = pair->dimensions;
    memcpy(file->shape, pair->shape, sizeof file->shape);
    file->count = file->differing = file->kept = 0;
}

static bool has_values(const sb_pair_element *element, const sb_pair *scalar)
{
    return sb_gap(element->gpu, *scalar->gpu) == 0 && sb_gap(element->cpu, *scalar->cpu) == 0;
}

// A test comes right after its subtraction, or else it is a test of the largest difference.
static bool judge_earlier_scalar(const site *where, const sb_pair *pair)
{
    sb_pair_file *file = where->slots[LAST].file;
    if (!file || !pair->judgement)
        return false;
    sb_pair_element *last = &file->elements[file->kept - 1], *worst = &file->elements[where->worst_scalar];
    sb_pair_element *earlier = !worst->judgement && has_values(worst, pair) ? worst
                               : !last->judgement && has_values(last, pair) ? last
                                                                            : NULL;
    if (earlier)
        earlier->judgement = pair->judgement;
    return earlier;
}

static double gap_of(const sb_pair_element *element)
{
    return sb_gap(element->gpu, element->cpu);
}

static bool write_scalar(sb_pair_writer *writer, site *where, const sb_pair *pair)
{
    if (judge_earlier_scalar(where, pair))
        return true;
    slot *place = &where->slots[LAST];
    bool is_new = !place->file;
    if ((is_new || place->file->kept == place->capacity) && !reserve(writer, where, LAST, 4 * place->capacity + 64))
        return false;
    sb_pair_file *file = place->file;
    if (is_new)
        describe(file, pair, writer->serial);
    sb_pair_element element = {*pair->gpu, *pair->cpu, file->count++, pair->judgement};
    file->differing += gap_of(&element) > 0;
    bool is_full = file->kept == place->capacity;
    uint64_t at = file->kept - is_full;
    if (is_full && gap_of(&element) <= gap_of(&file->elements[at]))
        return true;
    file->elements[at] = element;
    if (gap_of(&element) > gap_of(&file->elements[where->worst_scalar]))
        where->worst_scalar = at;
    file->kept = at + 1;
    set_whole(file, true);
    return true;
}

static summary summarize(const sb_pair *pair)
{
    summary found = {pair->count};
    double gap = 0, scale = 0;
    for (uint64_t i = 0; i < pair->count; i++) {
        uint64_t bits[2];
        memcpy(&bits[0], &pair->gpu[i], sizeof *bits);
        memcpy(&bits[1], &pair->cpu[i], sizeof *bits);
        for (int side = 0; side < 2; side++)
            found.hash = ((found.hash ^ found.hash >> 32) + bits[side]) * SB_GOLDEN_RATIO;
        double here = sb_gap(pair->gpu[i], pair->cpu[i]), size = fabs(pair->cpu[i]);
        found.differing += here > 0;
        gap = here > gap ? here : gap;
        scale = size > scale && isfinite(size) ? size : scale;
    }
    found.relative_gap = gap > 0 ? gap / scale : 0;
    return found;
}

static bool store(sb_pair_writer *writer, site *where, role which, const sb_pair *pair, summary found)
{
    uint64_t wanted = found.differing ? pair->count : 1;
    slot *place = reserve(writer, where, which, wanted);
    if (!place)
        return false;
    sb_pair_file *file = place->file;
    describe(file, pair, writer->serial);
    uint64_t kept = wanted < place->capacity ? wanted : place->capacity;
    for (uint64_t k = 0, start = 0; k < kept; k++) {
        uint64_t end = kept == pair->count ? k + 1 : (k + 1) * pair->count / kept, worst = start;
        for (uint64_t i = start + 1; i < end; i++)
            if (sb_gap(pair->gpu[i], pair->cpu[i]) > sb_gap(pair->gpu[worst], pair->cpu[worst]))
                worst = i;
        file->elements[k] = (sb_pair_element){pair->gpu[worst], pair->cpu[worst], worst};
        start = end;
    }
    file->count = pair->count;
    file->differing = found.differing;
    file->kept = kept;
    place->summary = found;
    set_whole(file, true);
    return true;
}

// Any gap that the program has not accepted is worse than one that it has.
static bool is_worse(const sb_pair *pair, summary found, const slot *other)
{
    if (!other->file)
        return true;
    bool is_accepted = pair->judgement == SB_JUDGEMENT_ACCEPTED;
    if (is_accepted != (other->file->judgement == SB_JUDGEMENT_ACCEPTED))
        return !is_accepted;
    return found.relative_gap > other->summary.relative_gap;
}

// The pair goes into one slot. Only a later pair that is not the worst needs the last.
static bool write_array(sb_pair_writer *writer, site *where, const sb_pair *pair)
{
    summary found = summarize(pair);
    slot *slots = where->slots;
    for (role each = 0; each < ROLE_COUNT; each++) {
        sb_pair_file *file = slots[each].file;
        if (!file || slots[each].summary.hash != found.hash)
            continue;
        file->judgement = pair->judgement ? (uint8_t)pair->judgement : file->judgement;
        if (each != LAST || !found.differing || !is_worse(pair, found, &slots[WORST]))
            return true;
    }
    role which = !found.differing                       ? LAST
                 : !slots[FIRST].file                   ? FIRST
                 : is_worse(pair, found, &slots[WORST]) ? WORST
                                                        : LAST;
    return store(writer, where, which, pair, found);
}

bool sb_pair_write(sb_pair_writer *writer, const sb_pair *pair)
{
    if (!pair->count || pair->dimensions > SB_PAIR_MOST_DIMENSIONS)
        return true;
    site *where = site_of(writer, pair);
    writer->serial++;
    return where && (!pair->dimensions ? write_scalar : write_array)(writer, where, pair);
}

void sb_pair_writer_close(sb_pair_writer *writer)
{
    for (size_t i = 0; i < writer->site_count; i++)
        for (role each = 0; each < ROLE_COUNT; each++)
            unmap(writer, &writer->sites[i].slots[each]);
    free(writer->sites);
    *writer = (sb_pair_writer){writer->folder};
}
