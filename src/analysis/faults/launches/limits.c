#include "analysis/faults/launches/limits.h"

#include "analysis/common/check.h"
#include "base/bits.h"

#include <inttypes.h>

// The same on every card from sm_75 to sm_120.
enum { MOST_THREADS = 1024, DEFAULT_SHARED = 48 * 1024, MOST_LOCAL = 512 * 1024 };
static const uint32_t most_block[3] = {1024, 1024, 64}, most_grid[3] = {INT32_MAX, 65535, 65535};

// As in NVIDIA's cuda_occupancy.h: a warp's registers come from one quarter of the file, eight for each thread at a
// time.
unsigned sb_most_warps_for(unsigned registers)
{
    enum { QUARTERS = 4, QUARTER = 16384, GRAIN = 8 };
    registers = registers < SB_MOST_REGISTERS ? registers : SB_MOST_REGISTERS;
    return QUARTER / (SB_LANES * (unsigned)sb_align_up(registers ? registers : 1, GRAIN)) * QUARTERS;
}

unsigned sb_most_threads_for(unsigned registers)
{
    unsigned threads = sb_most_warps_for(registers) * SB_LANES;
    return threads < MOST_THREADS ? threads : MOST_THREADS;
}

static sb_result_code check_extents(sb_dimensions shape, const uint32_t most[3], const char *whole, const char *parts,
                                    sb_error *reason)
{
    for (unsigned d = 0; d < 3; d++) {
        uint32_t extent = sb_along(shape, d);
        if (!extent)
            return sb_fail(reason, SB_LAUNCH_REFUSED, "%s has 0 %s in %c", whole, parts, "xyz"[d]);
        if (extent > most[d])
            return sb_fail(reason, SB_LAUNCH_REFUSED, "%s has %u %s in %c, and the limit is %u", whole, extent, parts,
                           "xyz"[d], most[d]);
    }
    return SB_SUCCESS;
}

// A directive may leave out its later extents.
static sb_dimensions declared_shape(const uint32_t extents[3])
{
    return (sb_dimensions){extents[0], extents[1] ?: 1, extents[2] ?: 1};
}

static sb_result_code check_threads(const sb_launch *launch, sb_error *reason)
{
    const sb_function *kernel = launch->program->kernel;
    uint64_t threads = sb_volume(launch->block), most = sb_volume(declared_shape(kernel->max_threads));
    if (threads > MOST_THREADS)
        return sb_fail(reason, SB_LAUNCH_REFUSED, "a block has %" PRIu64 " threads, and the limit is %d", threads,
                       MOST_THREADS);
    if (most && threads > most)
        return sb_fail(reason, SB_LAUNCH_REFUSED,
                       "a block has %" PRIu64 " threads, and the kernel's launch bounds allow %" PRIu64, threads, most);
    sb_dimensions wanted = declared_shape(kernel->required_threads);
    if (wanted.x && memcmp(&wanted, &launch->block, sizeof wanted) != 0)
        return sb_fail(reason, SB_LAUNCH_REFUSED, "a block has %s threads, and the kernel requires %s",
                       sb_name_shape(launch->block).text, sb_name_shape(wanted).text);
    return SB_SUCCESS;
}

static sb_result_code check_memory(const sb_launch *launch, uint32_t dynamic_limit, sb_error *reason)
{
    const sb_program *program = launch->program;
    if (!dynamic_limit && program->shared_size < DEFAULT_SHARED)
        dynamic_limit = DEFAULT_SHARED - program->shared_size;
    if (launch->dynamic_shared > dynamic_limit)
        return sb_fail(reason, SB_LAUNCH_REFUSED,
                       "a block asks for %u bytes of dynamic shared memory, and this kernel's limit is %u",
                       launch->dynamic_shared, dynamic_limit);
    if (program->local_size > MOST_LOCAL)
        return sb_fail(reason, SB_LAUNCH_REFUSED, "a thread needs %u bytes of local memory, and the limit is %d",
                       program->local_size, MOST_LOCAL);
    return SB_SUCCESS;
}

sb_result_code sb_check_limits(const sb_launch_info *info, uint32_t dynamic_shared_limit, sb_report *report,
                               sb_error *error)
{
    const sb_launch *launch = info->launch;
    sb_error reason;
    if (!check_extents(launch->grid, most_grid, "the grid", "blocks", &reason) &&
        !check_extents(launch->block, most_block, "a block", "threads", &reason) && !check_threads(launch, &reason) &&
        !check_memory(launch, dynamic_shared_limit, &reason))
        return SB_SUCCESS;

    bool is_empty = !sb_volume(launch->grid);
    char message[sizeof reason.message + 64], explanation[512];
    (void)snprintf(message, sizeof message, "the card refuses this launch: %s", reason.message);
    (void)snprintf(explanation, sizeof explanation, "It asks for %s block%s of %s threads. This launch does nothing%s.",
                   sb_name_shape(launch->grid).text, sb_plural(sb_volume(launch->grid)),
                   sb_name_shape(launch->block).text,
                   is_empty ? ", and leaves an error that a later check of CUDA's last error will meet"
                            : ", so its outputs keep whatever they held");
    sb_report_add(report, &(sb_finding){.cause = SB_CAUSE_LAUNCH,
                                        .remedy = is_empty ? SB_REMEDY_SKIP_EMPTY_LAUNCH : SB_REMEDY_LAUNCH_LIMIT,
                                        .kernel = info->kernel,
                                        .place = info->place,
                                        .related = info->place,
                                        .message = message,
                                        .explanation = explanation,
                                        .weight = sb_fault_weight(SB_CAUSE_LAUNCH, info->number)});
    return sb_fail(error, SB_LAUNCH_REFUSED, "%s", message);
}
