// What libsamebits-host.so exports, for the instrumentation of the user's CPU code. Any thread may call these, and
// none raises. The library does not need the driver, since CPU code may run before CUDA starts.
#pragma once

#include "comparison/log.h"
#include "comparison/pair.h"

#include <stdbool.h>
#include <stddef.h>

// Whether this is the second run, in which every operation of the user's CPU code is to be logged.
bool samebits_logs_operations(void);

// The number of a new site. Everything is copied.
uint32_t samebits_cpu_site(const sb_site_description *description);

// How many more of a site's operations the log will take. At 0 the caller should stop calling for that site.
size_t samebits_cpu_room(uint32_t site);

// Says that the caller will log no more of a site's operations, though there may be room.
void samebits_cpu_cut_short(uint32_t site);

// These log one operation, or many, and return whether the site has room for more. An operand that is missing or
// unknown is a NaN, or a NULL array.
bool samebits_cpu_operation(uint32_t site, double result, double first, double second);
bool samebits_cpu_operations(uint32_t site, size_t count, const double *results, const double *first,
                             const double *second);

// The same for operations of any sites, for a caller to whom each call is costly.
void samebits_cpu_records(size_t count, const sb_cpu_operation *records);

// Reports that the program holds a GPU result against a CPU result. Everything is copied. A later pair with the same
// place, names and values replaces the earlier one, as when the program's test has since judged it.
void samebits_pair(const sb_pair *pair);

// How many copies from the device there have been. It shows whether a call into a closed library used the GPU.
uint64_t samebits_download_count(void);

// A result that was never copied back leaves no value of the GPU's on the host. So while this says that some kernel's
// result may not have reached the host, the next two are told what the program does with the host's own values.
bool samebits_has_undelivered(void);

// Two sides, in either order, of which neither came from the GPU.
void samebits_host_pair(const sb_pair *pair);

// Memory that the program prints or saves. The file's name in `place` is copied.
void samebits_host_output(const sb_place *place, const void *data, size_t size);
