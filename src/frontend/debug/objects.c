#include "frontend/debug/objects.h"

#include <stddef.h>

typedef struct search {
    uintptr_t address;
    struct dl_phdr_info holder;
} search;

static int visit_object(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    search *wanted = context;
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum; part++)
        if (part->p_type == PT_LOAD && wanted->address - (object->dlpi_addr + part->p_vaddr) < part->p_memsz)
            wanted->holder = *object;
    return wanted->holder.dlpi_phdr != NULL;
}

struct dl_phdr_info sb_object_holding(uintptr_t address)
{
    search wanted = {address};
    dl_iterate_phdr(visit_object, &wanted);
    return wanted.holder;
}
