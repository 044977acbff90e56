#include "intercept/driver/transfer.h"

#include "intercept/driver/block.h"
#include "intercept/driver/gpu_values.h"
#include "intercept/driver/host_data.h"

sb_extent sb_extent_at(uint64_t address)
{
    const sb_allocation *found = sb_session_nearest(sb_the_driver.session, address);
    // The address just past device memory cannot be the host's, so it counts as part of the allocation.
    if (!found || address < found->address || address - found->address >= found->size + !sb_host_can_write(found))
        return (sb_extent){0};
    return (sb_extent){found->address, found->size, found->kind, !found->bytes, found->allocated_at, found->freed_at};
}

CUresult sb_check_copy(const CUDA_MEMCPY3D *copy)
{
    if (copy->srcMemoryType == CU_MEMORYTYPE_ARRAY || copy->dstMemoryType == CU_MEMORYTYPE_ARRAY)
        return samebits_refuse_call("CUDA arrays");
    SB_REQUIRE(sb_range_is_valid(sb_copy_source(copy)) && sb_range_is_valid(sb_copy_destination(copy)), INVALID_VALUE);
    return CUDA_SUCCESS;
}

CUresult sb_check_fill(const CUDA_MEMSET_NODE_PARAMS *fill)
{
    SB_REQUIRE(fill->elementSize == 1 || fill->elementSize == 2 || fill->elementSize == 4, INVALID_VALUE);
    SB_REQUIRE(fill->dst % fill->elementSize == 0 && sb_range_is_valid(sb_fill_destination(fill)), INVALID_VALUE);
    return CUDA_SUCCESS;
}

static sb_result_code copy_row(uint64_t to, bool to_device, uint64_t from, bool from_device, size_t size,
                               sb_origin origin)
{
    sb_session *session = sb_the_driver.session;
    if (to_device && from_device)
        return sb_session_copy(session, to, from, size, origin);
    if (to_device)
        return sb_session_write(session, to, (const void *)from, size, origin);
    if (from_device)
        return sb_session_read(session, (void *)to, from, size, origin);
    return sb_session_move(session, (void *)to, (const void *)from, size, origin);
}

// A graph's memory may have been freed since its node was checked.
CUresult sb_perform_copy(const CUDA_MEMCPY3D *copy, sb_origin origin)
{
    SB_TRY(sb_check_copy(copy));
    sb_range to = sb_copy_destination(copy), from = sb_copy_source(copy);
    bool to_device = sb_residence_of(to) >= SB_MANAGED, from_device = sb_residence_of(from) >= SB_MANAGED;
    size_t width = copy->WidthInBytes, height = copy->Height;
    sb_note_copy(copy, origin.place);
    if (copy->dstPitch == width && copy->srcPitch == width) {
        width *= height;
        height = 1;
    }
    for (size_t layer = 0; width && layer < copy->Depth; layer++)
        for (size_t row = 0; row < height; row++)
            SB_TRY(sb_result_of(copy_row(to.start + (layer * copy->dstHeight + row) * copy->dstPitch, to_device,
                                         from.start + (layer * copy->srcHeight + row) * copy->srcPitch, from_device,
                                         width, origin)));
    sb_show_copy(copy, true);
    return CUDA_SUCCESS;
}

CUresult sb_perform_fill(const CUDA_MEMSET_NODE_PARAMS *fill, sb_origin origin)
{
    SB_TRY(sb_check_fill(fill));
    for (size_t row = 0; fill->width && row < fill->height; row++)
        SB_TRY(sb_result_of(sb_session_fill(sb_the_driver.session, fill->dst + row * fill->pitch, fill->value,
                                            fill->elementSize, fill->width, origin)));
    return CUDA_SUCCESS;
}
