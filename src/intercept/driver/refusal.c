#include "intercept/driver/refusal.h"

#include "analysis/common/naming.h"
#include "intercept/common/error_text.h"

#include <stdio.h>

typedef struct sentence {
    char text[512];
} sentence;

typedef enum flaw { NO_FLAW, PITCH, NULL_POINTER, UNKNOWN, FREED, OVERRUN } flaw;

// The host's end of a copy can be checked only if CUDA knows the memory.
static flaw flaw_of(sb_range range, sb_extent extent)
{
    if (range.exceeds_pitch)
        return PITCH;
    if (!range.size)
        return NO_FLAW;
    if (!range.start)
        return NULL_POINTER;
    if (!extent.address)
        return range.must_be_known ? UNKNOWN : NO_FLAW;
    if (extent.is_freed)
        return FREED;
    return range.size > extent.size - (range.start - extent.address) ? OVERRUN : NO_FLAW;
}

sb_residence sb_residence_of(sb_range range)
{
    sb_extent extent = sb_extent_at(range.start);
    if (!extent.address)
        return range.must_be_known ? SB_ON_DEVICE : SB_PAGEABLE;
    return sb_is_host_memory(extent.kind) ? SB_PINNED : extent.kind == SB_MEMORY_MANAGED ? SB_MANAGED : SB_ON_DEVICE;
}

bool sb_range_is_valid(sb_range range)
{
    return flaw_of(range, sb_extent_at(range.start)) == NO_FLAW;
}

static sentence at_line(const char *words, sb_place place)
{
    sentence phrase = {0};
    if (place.file)
        (void)snprintf(phrase.text, sizeof phrase.text, "%s at %s", words, sb_name_place(place).text);
    return phrase;
}

#define SAY(reason, ...) (void)snprintf((reason).text, sizeof(reason).text, __VA_ARGS__)

// Empty if the range is valid.
static sentence reason_against(sb_range range, const char *end)
{
    sb_extent extent = sb_extent_at(range.start);
    sentence reason = {0};
    switch (flaw_of(range, extent)) {
    case NO_FLAW: break;
    case PITCH: SAY(reason, "its rows do not fit the pitch or the height of its %s", end); break;
    case NULL_POINTER: SAY(reason, "its %s is a null pointer", end); break;
    case UNKNOWN: SAY(reason, "its %s should be device memory, and is not", end); break;
    case FREED: SAY(reason, "its %s has been freed%.200s", end, at_line("", extent.freed_at).text); break;
    case OVERRUN:
        SAY(reason, "it takes %zu bytes of its %s, which has only %zu from there on", range.size, end,
            (size_t)(extent.size - (range.start - extent.address)));
        break;
    }
    return reason;
}

// Whether the call itself is to blame for this result. The runtime's codes for a pitch, a symbol and a direction are
// not among the driver's.
static bool is_refusal(int result)
{
    enum { INVALID_PITCH = 12, INVALID_SYMBOL = 13, INVALID_DIRECTION = 21 };
    switch (result) {
    case CUDA_ERROR_INVALID_VALUE:
    case INVALID_PITCH:
    case INVALID_SYMBOL:
    case INVALID_DIRECTION:
    case CUDA_ERROR_INVALID_CONTEXT:
    case CUDA_ERROR_INVALID_HANDLE:
    case CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE:
    case CUDA_ERROR_STREAM_CAPTURE_INVALIDATED:
    case CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED:
    case CUDA_ERROR_STREAM_CAPTURE_IMPLICIT: return true;
    default: return false;
    }
}

static void report(const char *call, const char *reason, int result, const char *outcome, sb_refusal refusal)
{
    char message[768], explanation[768];
    (void)snprintf(message, sizeof message, "CUDA refuses this %s%s%s", call, *reason ? ": " : "", reason);
    sentence origin = at_line(" The memory was allocated", refusal.allocated_at);
    (void)snprintf(explanation, sizeof explanation, "The call returns the error \"%s\", and %s.%s%s",
                   sb_error_text(result) ?: "unknown", outcome, origin.text, *origin.text ? "." : "");
    refusal.message = message;
    refusal.explanation = explanation;
    sb_session_report_refusal(sb_the_driver.session, &refusal);
    sb_this_thread.refusals++;
}

static const char unchanged[] = "its destination keeps whatever it held";

static CUresult refuse_transfer(const char *call, sb_range to, sb_range from, sb_place place, CUresult result)
{
    if (!is_refusal((int)result))
        return result;
    bool blames_source = sb_range_is_valid(to);
    sb_range blamed = blames_source ? from : to;
    sentence reason = reason_against(blamed, blames_source ? "source" : "destination");
    sb_place allocated_at = *reason.text ? sb_extent_at(blamed.start).allocated_at : (sb_place){0};
    report(call, reason.text, (int)result, unchanged,
           (sb_refusal){SB_CAUSE_TRANSFER, place, allocated_at, .destination = to.start});
    return result;
}

CUresult sb_refuse_copy(const CUDA_MEMCPY3D *copy, sb_place place, CUresult result)
{
    return refuse_transfer("copy", sb_copy_destination(copy), sb_copy_source(copy), place, result);
}

CUresult sb_refuse_fill(const CUDA_MEMSET_NODE_PARAMS *fill, sb_place place, CUresult result)
{
    return refuse_transfer("fill", sb_fill_destination(fill), (sb_range){0}, place, result);
}

// An invalid value is a shape, which the session has judged and reported.
CUresult sb_refuse_launch(sb_place place, CUresult result)
{
    const char *reason = result == CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE ? "its blocks cannot all be resident at once"
                         : result == CUDA_ERROR_INVALID_HANDLE             ? "its stream does not exist"
                         : result == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED
                             ? "an earlier call has spoiled its stream's capture"
                             : "";
    if (is_refusal((int)result) && result != CUDA_ERROR_INVALID_VALUE)
        report("launch", reason, (int)result, "the kernel does not run", (sb_refusal){SB_CAUSE_LAUNCH, place});
    return result;
}

int samebits_refuse_transfer(int error, const char *reason)
{
    if (!is_refusal(error))
        return error;
    sb_place place = samebits_host_line();
    SB_WITH_LOCK (SB_SESSION)
        if (!sb_current_context() || !sb_current_context()->sticky_error)
            report("copy", reason, error, unchanged, (sb_refusal){SB_CAUSE_TRANSFER, place});
    return error;
}

CUresult sb_refuse_free(uint64_t address, sb_extent extent, sb_place place, CUresult result)
{
    if (result != CUDA_ERROR_INVALID_VALUE && result != CUDA_ERROR_NOT_SUPPORTED)
        return result;
    sentence reason;
    if (!extent.address)
        SAY(reason, "the address is not that of a live allocation");
    else if (extent.is_freed)
        SAY(reason, "the memory has been freed already%.200s", at_line(",", extent.freed_at).text);
    else if (address != extent.address)
        SAY(reason, "the address lies %zu bytes into an allocation", (size_t)(address - extent.address));
    else
        SAY(reason, "this call cannot free memory that was allocated in that way");
    report("free", reason.text, (int)result, "frees nothing",
           (sb_refusal){SB_CAUSE_OUT_OF_BOUNDS, place, extent.allocated_at});
    return result;
}
