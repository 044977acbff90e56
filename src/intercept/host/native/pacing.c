#include "intercept/host/native/pacing.h"

#include "intercept/host/native/copy_loops.h"

enum {
    FIRST_RUNS = 2,
    IDLE_HEAT = 40,       // the runs after which a block may fall asleep
    BUSY_HEAT = 600,      // and must
    IDLE_PROBES = 1500,   // after the last GPU value, until a thread counts as idle
    FULL_PACE = 3 << 20,  // probes, after which blocks fall asleep sooner
    FIRST_DOWNLOADS = 16, // of the later ones, only the powers of two wake blocks
};

static sb_block *asleep;
static uint32_t phase;
static bool wakes_at_download;
static uint64_t traced, downloads;
static _Thread_local uint32_t interest; // probes left until it is idle

static void wake(void)
{
    sb_end_copy_loops();
    __atomic_add_fetch(&phase, 1, __ATOMIC_RELAXED);
    for (; asleep; asleep = asleep->next_asleep) {
        asleep->is_traced = true;
        asleep->is_last_pass = false;
        sb_switch_block(asleep);
    }
}

void sb_pace_before(sb_probe *probe)
{
    sb_block *block = probe->block;
    traced++;
    interest -= interest > 0;
    if (probe != block->probes)
        return;
    if (block->runs < FIRST_RUNS) {
        block->runs++;
        wake();
    }
    if (block->phase != phase && !block->is_last_pass)
        block->heat = 0;
    block->phase = phase;
    bool is_hurried = traced > FULL_PACE;
    uint32_t most = interest ? (is_hurried ? 2 * IDLE_HEAT : BUSY_HEAT) : is_hurried ? IDLE_HEAT / 4 : IDLE_HEAT;
    block->is_last_pass |= ++block->heat > most;
}

void sb_pace_after(sb_probe *probe)
{
    sb_block *block = probe->block;
    if (!block->is_last_pass || probe != block->probes + block->description->count - 1)
        return;
    block->is_traced = false;
    block->next_asleep = asleep;
    asleep = block;
    sb_switch_block(block);
}

void sb_pace_interest(void)
{
    interest = IDLE_PROBES;
}

void sb_pace_download(void)
{
    if (++downloads <= FIRST_DOWNLOADS || (downloads & (downloads - 1)) == 0 || wakes_at_download)
        wake();
    wakes_at_download = false;
}

void sb_wake_at_next_download(void)
{
    wakes_at_download = true;
}

uint64_t sb_download_count(void)
{
    return downloads;
}

uint32_t sb_phase(void)
{
    return __atomic_load_n(&phase, __ATOMIC_RELAXED);
}
