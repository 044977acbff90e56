// Intercepts the calls into libgomp that run OpenACC and OpenMP regions.
#pragma once

#include "device/session.h"

// If the launch belongs to a region, sets the request's name and fills in at most `room` of `arrays`.
void sb_describe_region(sb_request *request, sb_array_view *arrays, size_t room);

// Records that the current region has launched on a card.
void sb_region_launched(void);
