// What instrumented code calls: once as its program or library is loaded, and then at each probe that is on.
#include "base/settings.h"
#include "frontend/debug/objects.h"
#include "intercept/host/cpu_code.h"
#include "intercept/host/native/logging.h"
#include "intercept/host/native/pacing.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>

typedef struct thread {
    bool is_inside;    // so that a signal's handler, or the program's own malloc, runs unobserved
    sb_probe *running; // whose result the next probe sees
    sb_probe *calling; // the latest call
    sb_execution execution;
    sb_call call;
} thread;

static __attribute__((tls_model("initial-exec"))) _Thread_local thread self;

void samebits_attach(const void *address);
void sb_run_probe(const sb_probe_description *description, const sb_general_state *general,
                  const uint8_t (*vectors)[SB_VECTOR_SIZE]);

static void prepare_for_forks(void)
{
    pthread_atfork(sb_lock_probes, sb_unlock_probes, sb_unlock_probes);
}

void samebits_attach(const void *address)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int reason = errno;
    if (samebits_logs_operations()) {
        self.is_inside = true;
        pthread_once(&once, prepare_for_forks);
        struct dl_phdr_info object = sb_object_holding((uintptr_t)address);
        // Its switches are written for as long as the process lasts, so it must not be unloaded.
        if (*object.dlpi_name)
            dlopen(object.dlpi_name, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
        sb_lock_probes();
        sb_attach_probes(&object, sb_is_logged);
        sb_unlock_probes();
        self.is_inside = false;
    }
    errno = reason;
}

static void run(sb_probe *probe, sb_machine machine)
{
    const sb_host_instruction *instruction = &probe->description->instruction;
    if (self.running && self.running + 1 == probe) {
        sb_read_result(&self.execution, machine);
        if (self.running->is_logged)
            sb_log_execution(self.running, &self.execution);
    }
    self.running = NULL;
    if (instruction->action == SB_ACTION_CALL) {
        self.calling = probe;
        self.call = sb_read_call(machine);
    } else if (instruction->action == SB_ACTION_RETURN) {
        if (self.calling && self.calling + 1 == probe && probe->is_logged)
            sb_log_call(self.calling, &self.call, machine);
        self.calling = NULL;
    } else if (probe->is_logged) {
        self.running = probe;
        self.execution.instruction = instruction;
        sb_read_sources(&self.execution, machine);
    }
    if (probe->block->is_traced) {
        sb_lock_probes();
        sb_pace_before(probe);
        sb_pace_after(probe);
        sb_unlock_probes();
    }
}

void sb_run_probe(const sb_probe_description *description, const sb_general_state *general,
                  const uint8_t (*vectors)[SB_VECTOR_SIZE])
{
    if (self.is_inside)
        return;
    int reason = errno;
    self.is_inside = true;
    run(sb_probe_of(description), (sb_machine){general, vectors});
    self.is_inside = false;
    errno = reason;
}
