// What instrumented code calls: once as its program or library is loaded, and then at each probe that is on. And what
// the driver calls (native_code.h).
#include "base/settings.h"
#include "frontend/debug/objects.h"
#include "intercept/host/cpu_code.h"
#include "intercept/host/native/buffers.h"
#include "intercept/host/native/calls.h"
#include "intercept/host/native/copy_loops.h"
#include "intercept/host/native/delivery.h"
#include "intercept/host/native/flow.h"
#include "intercept/host/native/logging.h"
#include "intercept/host/native/pacing.h"
#include "intercept/host/native/shadow.h"
#include "intercept/host/native/undelivered.h"
#include "intercept/host/native_code.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

typedef struct thread {
    bool is_inside;    // so that a signal's handler, or the program's own malloc, runs unobserved
    sb_probe *running; // whose result the next probe sees
    bool is_following; // its tags are being followed
    sb_execution execution;
    sb_call call;
} thread;

static _Thread_local thread self;
static bool is_attached;

void samebits_attach(const void *address);
void sb_run_probe(const sb_probe_description *description, sb_general_state *general,
                  const uint8_t (*vectors)[SB_VECTOR_SIZE]);

// Gives errno, for `leave`; or -1 if this thread is inside already.
static int enter(void)
{
    if (self.is_inside)
        return -1;
    self.is_inside = true;
    return errno;
}

static void leave(int reason)
{
    errno = reason;
    self.is_inside = false;
}

static void conclude(void)
{
    int reason = enter();
    if (reason < 0)
        return;
    sb_lock_probes();
    sb_conclude();
    sb_unlock_probes();
    sb_deliver();
    leave(reason);
}

static void start(void)
{
    sb_settings settings;
    if (sb_settings_import(&settings, NULL) || (settings.command != SB_COMMAND_WHY && !settings.logs_operations))
        return;
    pthread_atfork(sb_lock_probes, sb_unlock_probes, sb_unlock_probes);
    is_attached = atexit(conclude) == 0;
}

// A variable's initial value counts as a literal.
static void add_literals(const struct dl_phdr_info *object)
{
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum; part++)
        if (part->p_type == PT_LOAD && part->p_filesz)
            sb_add_buffer(object->dlpi_addr + part->p_vaddr, part->p_filesz, SB_FROM_LITERAL, part->p_flags & PF_W);
}

void samebits_attach(const void *address)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int reason = enter();
    if (reason < 0)
        return;
    pthread_once(&once, start);
    if (is_attached) {
        struct dl_phdr_info object = sb_object_holding((uintptr_t)address);
        // Its switches are written for as long as the process lasts, so it must not be unloaded.
        if (*object.dlpi_name)
            dlopen(object.dlpi_name, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
        sb_lock_probes();
        if (sb_attach_probes(&object, sb_is_logged))
            add_literals(&object);
        sb_unlock_probes();
    }
    leave(reason);
}

void samebits_gpu_values(sb_movement movement, uint64_t address, uint64_t from, uint64_t size)
{
    int reason = is_attached ? enter() : -1;
    if (reason < 0)
        return;
    sb_lock_probes();
    sb_end_copy_loops();
    switch (movement) {
    case SB_MOVEMENT_LAUNCH: sb_note_launch(); break;
    case SB_MOVEMENT_UPLOAD: sb_add_buffer(address, size, SB_FROM_INPUT, true); break;
    case SB_MOVEMENT_DOWNLOAD:
    case SB_MOVEMENT_WRITE:
        sb_add_buffer(address, size, SB_FROM_GPU, movement == SB_MOVEMENT_DOWNLOAD);
        sb_pace_download();
        break;
    case SB_MOVEMENT_WITHIN_HOST: sb_copy_tags(address, from, size); break;
    case SB_MOVEMENT_FREE: sb_forget_buffers(address, size); break;
    }
    sb_unlock_probes();
    leave(reason);
}

uintptr_t samebits_original_address(uintptr_t address)
{
    return sb_original_address(address);
}

// Nothing here holds the lock, since reading the program's memory may fault, and threads log in parallel.
static void finish_previous(sb_probe *previous, sb_machine machine)
{
    sb_action action = previous->description->instruction.action;
    if (action == SB_ACTION_CALL && previous->is_logged) {
        sb_log_call(previous, &self.call, machine);
    } else if (action != SB_ACTION_CALL) {
        sb_read_result(&self.execution, machine);
        if (previous->is_logged)
            sb_log_execution(previous, &self.execution);
    }
}

static void begin(sb_probe *probe, sb_machine machine)
{
    const sb_host_instruction *instruction = &probe->description->instruction;
    if (instruction->action == SB_ACTION_CALL || instruction->action == SB_ACTION_REPEAT_MOVE)
        sb_read_call(&self.call, instruction, machine);
    self.execution.instruction = instruction;
    sb_read_sources(&self.execution, machine);
    bool has_effect = instruction->action == SB_ACTION_CALL ? instruction->immediate : sb_has_result(instruction);
    self.running = has_effect ? probe : NULL;
}

static void follow_previous(sb_probe *previous, sb_machine machine)
{
    const sb_host_instruction *instruction = &previous->description->instruction;
    const uint64_t *words = self.call.words;
    if (instruction->action == SB_ACTION_CALL)
        sb_flow_out_of_call(previous, &self.call, machine);
    else if (instruction->action == SB_ACTION_REPEAT_MOVE)
        sb_copy_tags(words[0], words[1], words[3] * sb_lane_size(instruction->type));
    else
        sb_flow_after(previous, &self.execution);
}

static void follow(sb_probe *probe, sb_machine machine)
{
    sb_action action = probe->description->instruction.action;
    self.is_following = probe->block->is_traced;
    if (self.is_following)
        sb_pace_before(probe);
    if (action == SB_ACTION_CALL)
        sb_flow_into_call(probe, &self.call, machine);
    else if (self.is_following && action && action < SB_ACTION_REPEAT_MOVE)
        sb_flow_before(probe, &self.execution);
    else if (probe->is_watched)
        sb_flow_untraced(probe, &self.execution);
    if (self.is_following)
        sb_pace_after(probe);
}

static void run(sb_probe *probe, sb_machine machine)
{
    sb_probe *previous = self.running && self.running + 1 == probe ? self.running : NULL;
    self.running = NULL;
    if (previous)
        finish_previous(previous, machine);
    if (previous && self.is_following) {
        sb_lock_probes();
        follow_previous(previous, machine);
        sb_unlock_probes();
    }
    self.is_following = false;
    bool is_wanted = probe->block->is_traced || probe->is_watched;
    if (is_wanted || probe->is_logged)
        begin(probe, machine);
    if (!is_wanted)
        return;
    sb_lock_probes();
    follow(probe, machine);
    sb_unlock_probes();
    sb_deliver();
}

void sb_run_probe(const sb_probe_description *description, sb_general_state *general,
                  const uint8_t (*vectors)[SB_VECTOR_SIZE])
{
    int reason = enter();
    if (reason < 0)
        return;
    if (description->instruction.is_in_epilogue)
        general->unwinding_from = 0;
    run(sb_probe_of(description), (sb_machine){general, vectors});
    leave(reason);
}
