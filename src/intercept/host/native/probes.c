#include "intercept/host/native/probes.h"

#include "base/hash.h"
#include "frontend/debug/host_code.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
#include <unwind.h>

enum { MOST_PROBES = 1 << 24, MOST_FRAMES = 12 };

static sb_probe *probes; // room for the most, of which only the used pages cost memory
static uint32_t probe_count;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void sb_lock_probes(void)
{
    pthread_mutex_lock(&lock);
}

void sb_unlock_probes(void)
{
    pthread_mutex_unlock(&lock);
}

static uint8_t *target_of(int32_t *offset)
{
    return (uint8_t *)offset + *offset;
}

// Writing to code is slow even if it changes nothing.
static void set_switch(uint8_t *byte, uint8_t value)
{
    if (*byte != value)
        __atomic_store_n(byte, value, __ATOMIC_RELAXED);
}

void sb_switch_block(const sb_block *block)
{
    bool is_on = block->is_traced, follows_wanted = false;
    for (uint32_t i = 0; i < block->description->count; i++)
        is_on |= block->probes[i].is_logged || block->probes[i].is_watched;
    for (uint32_t i = 0; is_on && i < block->description->count; i++) {
        sb_probe_description *probe = block->probes[i].description;
        bool is_wanted = block->is_traced || block->probes[i].is_logged || block->probes[i].is_watched;
        set_switch(target_of(&probe->skip), is_wanted || follows_wanted ? 0 : (uint8_t)probe->length);
        follows_wanted = (block->is_traced || block->probes[i].is_logged) && sb_has_result(&probe->instruction);
    }
    set_switch(target_of(&block->description->start) + SB_SWITCH_OFFSET, is_on ? SB_SWITCH_ON : SB_SWITCH_OFF);
}

void sb_set_watched(sb_probe *probe, bool is_watched)
{
    if (probe->is_watched == is_watched)
        return;
    probe->is_watched = is_watched;
    probe->streak = 0;
    sb_switch_block(probe->block);
}

// A file may have code for registers that this processor lacks, which then never runs.
static uint8_t widest_register(void)
{
    return __builtin_cpu_supports("avx512bw") ? 64 : __builtin_cpu_supports("avx") ? 32 : 16;
}

static void attach_block(sb_block_description *description, bool (*is_logged)(const sb_host_instruction *))
{
    sb_block *block =
        description->count && description->count <= MOST_PROBES - probe_count ? malloc(sizeof *block) : NULL;
    if (!block)
        return;
    *block = (sb_block){description, probes + probe_count, .is_traced = true};
    for (uint64_t i = 0; i < description->count; i++) {
        sb_probe_description *probe = &description->probes[i];
        if (probe->instruction.register_size > widest_register())
            probe->instruction.register_size = widest_register();
        probe->number = probe_count;
        probes[probe_count++] = (sb_probe){probe, block, is_logged(&probe->instruction)};
    }
    sb_switch_block(block);
}

static bool attach_segment(uintptr_t start, uintptr_t end, bool (*is_logged)(const sb_host_instruction *))
{
    uintptr_t page = start & -(uintptr_t)getpagesize();
    if (mprotect((void *)page, end - page, PROT_READ | PROT_WRITE | PROT_EXEC))
        return false;
    for (uintptr_t at = (start + 7) & -(uintptr_t)8; at + sizeof(sb_block_description) <= end; at += 8) {
        sb_block_description *block = (sb_block_description *)at;
        if (block->magic == SB_BLOCK_MAGIC && (uintptr_t)(block->probes + block->count) <= end &&
            (uintptr_t)target_of(&block->start) - start < at - start)
            attach_block(block, is_logged);
    }
    return true;
}

bool sb_attach_probes(const struct dl_phdr_info *object, bool (*is_logged)(const sb_host_instruction *))
{
    if (!probes) {
        void *room = mmap(NULL, MOST_PROBES * sizeof *probes, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (room == MAP_FAILED)
            return false;
        probes = room;
    }
    __builtin_cpu_init();
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum; part++) {
        uintptr_t start = object->dlpi_addr + part->p_vaddr;
        if (part->p_type == PT_LOAD && part->p_flags & PF_X &&
            !attach_segment(start, start + part->p_filesz, is_logged))
            return false;
    }
    return true;
}

sb_probe *sb_probe_of(const sb_probe_description *description)
{
    return &probes[description->number];
}

// A copied instruction has the same length as its original.
uintptr_t sb_original_address(uintptr_t address)
{
    for (const sb_probe *probe = probes; probe && probe < probes + probe_count; probe++) {
        sb_probe_description *description = probe->description;
        sb_block_description *block = probe->block->description;
        uintptr_t copy = (uintptr_t)target_of(&description->skip) + 1 + description->length;
        bool is_last = description == block->probes + block->count - 1;
        uintptr_t end = is_last ? (uintptr_t)target_of(&block->end) : (uintptr_t)target_of(&description[1].skip);
        if (address >= copy && address <= end)
            return (uintptr_t)target_of(&description->original) + address - copy;
    }
    return address;
}

sb_place sb_place_of(sb_probe *probe)
{
    if (!probe->is_located)
        probe->place = sb_line_of_call(target_of(&probe->description->original) + 1);
    probe->is_located = true;
    return probe->place.file ? probe->place : sb_caller_line();
}

typedef struct chain {
    uintptr_t innermost; // the frames before it are this library's own
    uint64_t hash;
    unsigned frames;
} chain;

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *frame, void *context)
{
    chain *calls = context;
    uintptr_t address = _Unwind_GetIP(frame);
    if (calls->frames || address == calls->innermost) {
        calls->hash = sb_hash(calls->hash, &address, sizeof address);
        calls->frames++;
    }
    return calls->frames < MOST_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

uint64_t sb_chain_of(const sb_probe *probe)
{
    uintptr_t innermost = (uintptr_t)target_of(&probe->description->original) + 1;
    chain calls = {innermost, sb_hash(SB_EMPTY_HASH, &innermost, sizeof innermost)};
    _Unwind_Backtrace(add_frame, &calls);
    return calls.hash;
}
