#include "intercept/compilers/math_library.h"

#include "frontend/build/libdevice.h"
#include "intercept/compilers/real.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { SMALLEST_LIBDEVICE = 1 << 18, LARGEST_LIBDEVICE = 1 << 20 };

typedef struct bitcode {
    sb_arena arena;
    char *place, *original, *altered;
    size_t size;
    int protection;
} bitcode;

static void alter(void *context)
{
    bitcode *code = context;
    code->original = sb_arena_text(&code->arena, code->place, code->size);
    code->altered = sb_arena_text(&code->arena, code->place, code->size);
    sb_libdevice_hide((unsigned char *)code->altered, code->size);
}

// NVRTC holds several files of bitcode, one after another. Only libdevice has all the names to alter.
static bitcode search_segment(char *start, size_t size, int protection)
{
    static const char magic[] = "BC\xc0\xde";
    const char *end = start + size;
    for (char *place = memmem(start, size, magic, strlen(magic)), *next; place; place = next) {
        next = memmem(place + 1, (size_t)(end - place - 1), magic, strlen(magic));
        bitcode code = {.place = place, .size = (size_t)((next ? next : end) - place), .protection = protection};
        if (code.size >= SMALLEST_LIBDEVICE && code.size <= LARGEST_LIBDEVICE && !sb_protect(alter, &code, NULL))
            return code;
        sb_arena_free(&code.arena);
    }
    return (bitcode){0};
}

static bitcode search(void)
{
    Dl_info nvrtc;
    bitcode code = {0};
    if (!dladdr(sb_real_function("libnvrtc.so", "nvrtcVersion"), &nvrtc))
        return code;
    char *base = nvrtc.dli_fbase;
    const Elf64_Ehdr *head = nvrtc.dli_fbase;
    const Elf64_Phdr *segments = (const Elf64_Phdr *)(base + head->e_phoff);
    for (const Elf64_Phdr *each = segments; each < segments + head->e_phnum && !code.place; each++)
        if (each->p_type == PT_LOAD)
            code = search_segment(base + each->p_vaddr, each->p_filesz,
                                  PROT_READ | (each->p_flags & PF_W ? PROT_WRITE : 0) |
                                      (each->p_flags & PF_X ? PROT_EXEC : 0));
    return code;
}

bool sb_nvrtc_hide_math(bool is_hidden)
{
    static bitcode code;
    static bool has_searched;
    if (!has_searched)
        code = search();
    has_searched = true;
    size_t lead = (uintptr_t)code.place % (size_t)getpagesize();
    if (!code.place || mprotect(code.place - lead, lead + code.size, code.protection | PROT_WRITE))
        return false;
    memcpy(code.place, is_hidden ? code.altered : code.original, code.size);
    mprotect(code.place - lead, lead + code.size, code.protection);
    return true;
}
