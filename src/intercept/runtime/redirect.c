// NVIDIA's runtime works only with NVIDIA's driver. So wherever a program or a library brings a copy of it, each entry
// point of that copy is overwritten in memory with a jump to ours. Only the file's symbols are needed, whatever
// language the rest of it was written in.
#include "base/text.h"
#include "intercept/common/vendors.h"
#include "intercept/runtime/release12.h"
#include "intercept/runtime/unknown.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <link.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct symbols {
    Elf *file;
    size_t names; // the section that holds them
    const Elf64_Sym *items;
    size_t count;
} symbols;

// All of the file's symbols or, if it is stripped, those that it exports.
static symbols symbols_of(Elf *file)
{
    symbols found = {file};
    for (Elf_Scn *section = elf_nextscn(file, NULL); section; section = elf_nextscn(file, section)) {
        const Elf64_Shdr *facts = elf64_getshdr(section);
        bool serves = facts && (facts->sh_type == SHT_SYMTAB || (facts->sh_type == SHT_DYNSYM && !found.count));
        const Elf_Data *data = serves ? elf_getdata(section, NULL) : NULL;
        if (data)
            found = (symbols){file, facts->sh_link, data->d_buf, data->d_size / sizeof *found.items};
    }
    return found;
}

// The symbol's name, if it is a function of this file that is named as the runtime's are.
static const char *entry_name(const symbols *table, size_t index)
{
    const Elf64_Sym *symbol = &table->items[index];
    if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC || symbol->st_shndx == SHN_UNDEF)
        return NULL;
    const char *name = elf_strptr(table->file, table->names, symbol->st_name);
    return name && sb_starts_with(name + strspn(name, "_"), "cuda") ? name : NULL;
}

static bool defines(const symbols *table, const char *wanted)
{
    for (size_t index = 0; index < table->count; index++) {
        const char *name = entry_name(table, index);
        if (name && strcmp(name, wanted) == 0)
            return true;
    }
    return false;
}

// The runtime's functions are aligned to 16 bytes, so even the shortest has room. One that cannot be overwritten will
// ask our driver for its private tables, and be refused there.
static void write_jump(uintptr_t from, const void *to)
{
    enum { JUMP_BYTES = 14 };
    uintptr_t page = from & -(uintptr_t)getpagesize();
    size_t size = from + JUMP_BYTES - page;
    if (mprotect((void *)page, size, PROT_READ | PROT_WRITE))
        return;
    sb_write_jump((unsigned char *)from, to);
    mprotect((void *)page, size, PROT_READ | PROT_EXEC);
}

static void redirect(const symbols *table, uintptr_t base)
{
    if (!defines(table, "__cudaRegisterFatBinary"))
        return;
    // Only CUDA 12 has the first symbol, and CUDA 13 has neither. An older runtime is left alone, and refused later.
    bool is_release_12 = defines(table, "cudaGetDeviceProperties_v2");
    if (!is_release_12 && defines(table, "cudaThreadExit"))
        return;
    void *ours = dlopen("libcudart.so.13", RTLD_LAZY | RTLD_NOLOAD);
    for (size_t index = 0; ours && index < table->count; index++) {
        const char *name = entry_name(table, index);
        const void *target = name && is_release_12 ? sb_release_12_entry(name) : NULL;
        if (name && (target || (target = dlsym(ours, name))))
            write_jump(base + table->items[index].st_value, target);
    }
    dlerror(); // the program must not find our failed searches there
}

static const struct link_map *object_at(const void *address)
{
    Dl_info unused;
    struct link_map *object = NULL;
    return dladdr1(address, &unused, (void **)&object, RTLD_DL_LINKMAP) ? object : NULL;
}

// The C library's start-up code in every program and shared library calls this profiling hook, if anyone defines it,
// just before that file's constructors: the last moment before nvcc's code registers its kernels, under dlopen too.
void __gmon_start__(void)
{
    int saved = errno;
    const struct link_map *object = object_at(__builtin_return_address(0));
    bool is_wanted = object && object != object_at((const void *)redirect) && !sb_vendor_library(object->l_name);
    int file = is_wanted ? open(*object->l_name ? object->l_name : "/proc/self/exe", O_RDONLY | O_CLOEXEC) : -1;
    if (file >= 0) {
        elf_version(EV_CURRENT);
        symbols table = symbols_of(elf_begin(file, ELF_C_READ_MMAP, NULL));
        redirect(&table, object->l_addr);
        sb_bind_unknown_calls(table.file, object->l_addr);
        elf_end(table.file);
        close(file);
    }
    errno = saved;
}
