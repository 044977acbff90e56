// OpenACC and OpenMP regions, which this library meets on their way into libgomp.
#pragma once

#include "device/session.h"

// If the launch is a region's, gives the request its name and arrays, for which `arrays` has `room`.
void sb_describe_region(sb_request *request, sb_array_view *arrays, size_t room);

// The same for a launch on a card, which has nothing to describe.
void sb_region_launched(void);
