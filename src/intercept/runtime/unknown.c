#include "intercept/runtime/unknown.h"

#include "intercept/runtime/state.h"

#include <dlfcn.h>
#include <gelf.h>
#include <string.h>
#include <sys/mman.h>

void sb_write_jump(unsigned char *place, const void *target)
{
    static const unsigned char jump[] = {0xff, 0x25, 0, 0, 0, 0}; // jmp *0(%rip), and then the address
    memcpy(mempcpy(place, jump, sizeof jump), (const void *)&target, sizeof target);
}

static cudaError_t refuse(const char *name)
{
    return sb_note(samebits_refuse_call(name));
}

// Lasts as long as the process; NULL if it cannot be made.
static void *refusing_entry(const char *name)
{
    enum { NAME_OFFSET = 32, LOAD_BYTES = 7 };
    static const unsigned char load_name[LOAD_BYTES] = {0x48, 0x8d, 0x3d,
                                                        NAME_OFFSET - LOAD_BYTES}; // lea 25(%rip), %rdi
    size_t size = NAME_OFFSET + strlen(name) + 1;
    unsigned char *code = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (code == MAP_FAILED)
        return NULL;
    sb_write_jump(mempcpy(code, load_name, sizeof load_name), (const void *)refuse);
    memcpy(code + NAME_OFFSET, name, size - NAME_OFFSET);
    return mprotect(code, size, PROT_READ | PROT_EXEC) ? NULL : code;
}

// The section of this type after `section`, which may be NULL.
static Elf_Scn *next_section(Elf *file, Elf_Scn *section, Elf64_Word type)
{
    while ((section = elf_nextscn(file, section)) &&
           !(elf64_getshdr(section) && elf64_getshdr(section)->sh_type == type))
        continue;
    return section;
}

// The number by which the file knows the version of the runtime's symbols, or 0 if it uses none.
static GElf_Versym runtime_version(Elf *file)
{
    Elf_Scn *section = next_section(file, NULL, SHT_GNU_verneed);
    Elf_Data *needs = elf_getdata(section, NULL);
    GElf_Verneed need = {.vn_next = 1};
    GElf_Vernaux version;
    for (int at = 0; need.vn_next && gelf_getverneed(needs, at, &need); at += (int)need.vn_next) {
        const char *name = elf_strptr(file, elf64_getshdr(section)->sh_link, need.vn_file);
        if (name && strcmp(name, "libcudart.so.13") == 0 && gelf_getvernaux(needs, at + (int)need.vn_aux, &version))
            return version.vna_other;
    }
    return 0;
}

void sb_bind_unknown_calls(Elf *file, uintptr_t base)
{
    GElf_Versym wanted = runtime_version(file), version;
    Elf_Scn *symbols = next_section(file, NULL, SHT_DYNSYM);
    Elf_Data *versions = elf_getdata(next_section(file, NULL, SHT_GNU_versym), NULL);
    for (Elf_Scn *slots = NULL; wanted && (slots = next_section(file, slots, SHT_RELA));) {
        GElf_Rela slot;
        GElf_Sym symbol;
        for (int i = 0; gelf_getrela(elf_getdata(slots, NULL), i, &slot); i++) {
            int index = (int)GELF_R_SYM(slot.r_info);
            if (GELF_R_TYPE(slot.r_info) != R_X86_64_JUMP_SLOT || !gelf_getversym(versions, index, &version) ||
                version != wanted || !gelf_getsym(elf_getdata(symbols, NULL), index, &symbol) ||
                GELF_ST_BIND(symbol.st_info) == STB_WEAK)
                continue;
            const char *name = elf_strptr(file, elf64_getshdr(symbols)->sh_link, symbol.st_name);
            void *entry = name && !dlsym(RTLD_DEFAULT, name) ? refusing_entry(name) : NULL;
            if (entry)
                *(void **)(base + slot.r_offset) = entry;
        }
    }
    dlerror(); // the program must not find our failed searches there
}
