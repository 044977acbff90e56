// libgomp silently runs a region on the host whenever it cannot run it on the device, so this checks that each region
// launches a kernel.
#include "intercept/driver/offload.h"

#include "frontend/debug/outlined.h"
#include "intercept/driver/region_data.h"

#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>

static _Thread_local const sb_outlined *running;
static _Thread_local bool awaits_launch;

static const sb_allocation *find_allocation(uint64_t address)
{
    return sb_session_find(sb_the_driver.session, address);
}

void sb_describe_region(sb_request *request, sb_array_view *arrays, size_t room)
{
    static sb_region_words words;
    if (!running)
        return;
    uint64_t table;
    memcpy(&table, request->parameters, sizeof table);
    words = sb_read_outlined(find_allocation, running, table, arrays, room);
    awaits_launch = false;
    request->name = *words.name ? words.name : NULL;
    request->arrays = arrays;
    request->array_count = words.array_count;
    sb_note_region_data(running, request);
    if (!words.is_fortran)
        sb_session_unchecked(
            sb_the_driver.session,
            "A region is not known to be Fortran (was it built with -g?). GCC compiles C's fma() as it "
            "does a fused multiply and add, so a call of it counts as contraction.");
}

void sb_region_launched(void)
{
    awaits_launch = false;
}

static void end_region(void)
{
    running = NULL;
    if (!awaits_launch)
        return;
    awaits_launch = false;
    SB_WITH_LOCK (SB_SESSION | SB_LOCATED)
        sb_session_refuse(sb_the_driver.session, sb_this_thread.place,
                          "An OpenACC or OpenMP region ran on the host, so it says nothing of a GPU. Check that GCC's "
                          "offload compiler is installed (gcc-12-offload-nvptx on Debian) and that the build does not "
                          "say -foffload=disable; then look at ACC_DEVICE_TYPE and OMP_TARGET_OFFLOAD.");
}

static void begin_region(const sb_outlined *region, bool asks_for_host)
{
    running = asks_for_host ? NULL : region;
    awaits_launch = running;
    if (!asks_for_host)
        return;
    // A false `if` clause is the program's own choice, so it gets a note and not a refusal.
    sb_place place = samebits_host_line();
    char message[512];
    (void)snprintf(message, sizeof message, "The region at %s:%d ran on the host, as its `if` clause asked.",
                   place.file ? basename(place.file) : "an unknown file", place.line);
    samebits_note_unchecked(message);
}

// Python loads an extension's libgomp with RTLD_LOCAL, where RTLD_NEXT cannot find it.
static void *from_libgomp(const char *name)
{
    return dlsym(dlopen("libgomp.so.1", RTLD_LAZY), name);
}

typedef void acc_entry(int flags, void (*function)(void *), size_t count, void **addresses, size_t *sizes,
                       unsigned short *kinds, ...);
typedef void omp_entry(int device, void (*function)(void *), size_t count, void **addresses, size_t *sizes,
                       unsigned short *kinds, unsigned flags, void **depend, void **arguments);
acc_entry GOACC_parallel_keyed;
omp_entry GOMP_target_ext;

// How many arguments follow a GOMP_LAUNCH tag: one per dimension in its mask, one for an async queue whose number does
// not fit in the tag, or one per queue to wait for.
static unsigned words_after(unsigned tag)
{
    enum { CODE_SHIFT = 28, DIMENSIONS = 1, ASYNC = 2, OPERAND = 0xffff };
    if (tag >> CODE_SHIFT == DIMENSIONS)
        return (unsigned)__builtin_popcount(tag & OPERAND);
    return tag >> CODE_SHIFT == ASYNC ? (tag & OPERAND) == OPERAND : tag & OPERAND;
}

void GOACC_parallel_keyed(int flags, void (*function)(void *), size_t count, void **addresses, size_t *sizes,
                          unsigned short *kinds, ...)
{
    enum { MOST_WORDS = 64, HOST_FALLBACK = 1 };
    unsigned words[MOST_WORDS] = {0}, used = 0;
    va_list rest;
    va_start(rest, kinds);
    for (unsigned tag; (tag = va_arg(rest, unsigned));) {
        if (used + words_after(tag) + 1 >= MOST_WORDS) {
            samebits_refuse_call("a region that waits for more than 50 queues");
            break;
        }
        words[used++] = tag;
        for (unsigned left = words_after(tag); left; left--)
            words[used++] = va_arg(rest, unsigned);
    }
    va_end(rest);
    sb_outlined region = {function, count, sizes, kinds, addresses};
    begin_region(&region, ~flags & HOST_FALLBACK); // the flags come inverted
#define FOUR(at) words[at], words[(at) + 1], words[(at) + 2], words[(at) + 3]
#define SIXTEEN(at) FOUR(at), FOUR((at) + 4), FOUR((at) + 8), FOUR((at) + 12)
    ((acc_entry *)from_libgomp("GOACC_parallel_keyed"))(flags, function, count, addresses, sizes, kinds, SIXTEEN(0),
                                                        SIXTEEN(16), SIXTEEN(32), SIXTEEN(48));
    end_region();
}

void GOMP_target_ext(int device, void (*function)(void *), size_t count, void **addresses, size_t *sizes,
                     unsigned short *kinds, unsigned flags, void **depend, void **arguments)
{
    enum { HOST_FALLBACK = -2, NOWAIT = 1 };
    sb_outlined region = {function, count, sizes, kinds, addresses};
    begin_region(&region, device == HOST_FALLBACK);
    // OpenMP allows `nowait` to be ignored, and without it the region launches within this call.
    ((omp_entry *)from_libgomp("GOMP_target_ext"))(device, function, count, addresses, sizes, kinds,
                                                   flags & ~(unsigned)NOWAIT, depend, arguments);
    end_region();
}
