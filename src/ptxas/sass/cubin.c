// A cubin is an ELF file with a section of code for each function. With -lineinfo it also has a DWARF line program,
// under a name that libdw does not look for, which gives each instruction's line of PTX.
#include "ptxas/sass/sass.h"

#include "base/text.h"

#include <elfutils/libdw.h>
#include <gelf.h>
#include <string.h>

typedef struct reader {
    sb_arena *arena;
    Elf *elf;
    int gpu;
    sb_sass code;
    size_t section_count;
    uint64_t *addresses; // of each section of code
    Elf_Scn *lines, *relocations;
    Dwarf *dwarf;
} reader;

// Code is given addresses from here on, as if linked. What lies below belongs to functions that the linker dropped.
static const uint64_t CODE_START = 1ULL << 32;

static void require(bool holds)
{
    if (!holds)
        sb_raise(SB_MALFORMED, "this is not a cubin with line information");
}

static GElf_Shdr header_of(Elf_Scn *section)
{
    GElf_Shdr header = {0};
    require(gelf_getshdr(section, &header));
    return header;
}

static Elf_Data *data_of(Elf_Scn *section)
{
    Elf_Data *data = elf_getdata(section, NULL);
    if (!data || !data->d_buf)
        sb_raise(SB_MALFORMED, "a section of the cubin is empty");
    return data;
}

static void read_code(reader *state, Elf_Scn *section)
{
    const Elf_Data *data = data_of(section);
    uint32_t first = state->code.count, end = first + (uint32_t)(data->d_size / SB_SASS_BYTES);
    state->addresses[elf_ndxscn(section)] = CODE_START + (uint64_t)first * SB_SASS_BYTES;
    for (uint32_t index = first; index < end; index++) {
        const uint8_t *bytes = (const uint8_t *)data->d_buf + (size_t)(index - first) * SB_SASS_BYTES;
        sb_sass_instruction made = sb_sass_decode(bytes, index, state->gpu);
        made.target = made.target >= first && made.target < end ? made.target : UINT32_MAX;
        made.may_pass &= index + 1 < end;
        SB_PUSH(state->arena, state->code, made);
    }
}

// A list of attributes, each a format, a kind, and 16 bits that are its value or the size of what follows.
static void read_attributes(reader *state, Elf_Scn *section)
{
    enum { SIZED = 4, REGISTER_COUNT = 0x2f };
    const Elf_Data *data = data_of(section);
    Elf_Scn *symbols = elf_getscn(state->elf, header_of(section).sh_link);
    struct {
        uint8_t format, kind;
        uint16_t size;
        uint32_t symbol, value;
    } next;
    for (size_t at = 0; at + sizeof next <= data->d_size; at += 4 + (next.format == SIZED ? next.size : 0)) {
        memcpy(&next, (const char *)data->d_buf + at, sizeof next);
        GElf_Sym symbol;
        if (next.format != SIZED || next.kind != REGISTER_COUNT ||
            !gelf_getsym(data_of(symbols), (int)next.symbol, &symbol))
            continue;
        const char *name = elf_strptr(state->elf, header_of(symbols).sh_link, symbol.st_name);
        if (name)
            *(unsigned *)sb_map_record(state->arena, &state->code.registers, name, strlen(name), sizeof(unsigned)) =
                next.value;
    }
}

unsigned sb_sass_registers(const sb_sass *code, const char *kernel)
{
    const unsigned *count = sb_map_find(&code->registers, kernel, strlen(kernel));
    return count ? *count : 0;
}

static void read_sections(reader *state)
{
    size_t names = 0;
    char *source_lines = NULL;
    require(!elf_getshdrnum(state->elf, &state->section_count) && !elf_getshdrstrndx(state->elf, &names));
    state->addresses = SB_NEW(state->arena, uint64_t, state->section_count);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(state->elf, section));) {
        char *name = elf_strptr(state->elf, names, header_of(section).sh_name);
        if (!name)
            continue;
        if (sb_starts_with(name, ".text."))
            read_code(state, section);
        else if (!strcmp(name, ".nv.info"))
            read_attributes(state, section);
        else if (!strcmp(name, ".nv_debug_line_sass"))
            state->lines = section;
        else if (!strcmp(name, ".rela.nv_debug_line_sass") || !strcmp(name, ".rel.nv_debug_line_sass"))
            state->relocations = section;
        else if (!strcmp(name, ".debug_line"))
            source_lines = name;
    }
    require(state->lines && state->relocations);
    // libdw reads the section that is called .debug_line. This is a copy of the cubin, so its names can be changed.
    if (source_lines)
        *source_lines = '_';
    memcpy(elf_strptr(state->elf, names, header_of(state->lines).sh_name), ".debug_line", sizeof ".debug_line");
}

// Each sequence of rows starts with an address that is relocated to its function.
static void relocate_lines(reader *state)
{
    GElf_Shdr header = header_of(state->relocations);
    Elf_Data *entries = data_of(state->relocations), *program = data_of(state->lines);
    Elf_Data *symbols = data_of(elf_getscn(state->elf, header.sh_link));
    GElf_Rela entry = {0};
    GElf_Rel plain;
    for (int i = 0; header.sh_type == SHT_RELA ? !!gelf_getrela(entries, i, &entry) : !!gelf_getrel(entries, i, &plain);
         i++) {
        if (header.sh_type != SHT_RELA)
            entry = (GElf_Rela){plain.r_offset, plain.r_info};
        GElf_Sym symbol;
        uint64_t address;
        if (!gelf_getsym(symbols, (int)GELF_R_SYM(entry.r_info), &symbol) || symbol.st_shndx >= state->section_count)
            continue;
        require(entry.r_offset < program->d_size && program->d_size - entry.r_offset >= sizeof address);
        char *place = (char *)program->d_buf + entry.r_offset;
        memcpy(&address, place, sizeof address);
        address += state->addresses[symbol.st_shndx] + symbol.st_value + (uint64_t)entry.r_addend;
        memcpy(place, &address, sizeof address);
    }
}

// A row holds until the next one.
static void assign_line(reader *state, Dwarf_Line *row, Dwarf_Line *next)
{
    Dwarf_Addr start = 0, end = 0;
    int line = 0;
    bool ends_sequence = false;
    require(!dwarf_lineaddr(row, &start) && !dwarf_lineaddr(next, &end) && !dwarf_lineno(row, &line) &&
            !dwarf_lineendsequence(row, &ends_sequence));
    if (ends_sequence || start < CODE_START)
        return;
    for (uint64_t i = (start - CODE_START) / SB_SASS_BYTES;
         i < (end - CODE_START) / SB_SASS_BYTES && i < state->code.count; i++)
        state->code.items[i].line = (uint32_t)line;
}

static void read_cubin(void *context)
{
    reader *state = context;
    require(state->elf);
    read_sections(state);
    relocate_lines(state);
    state->dwarf = dwarf_begin_elf(state->elf, DWARF_C_READ, NULL);
    require(state->dwarf);
    Dwarf_CU *unit = NULL;
    Dwarf_Lines *rows = NULL;
    size_t count = 0;
    int status = 0;
    for (Dwarf_Off at = 0; !(status = dwarf_next_lines(state->dwarf, at, &at, &unit, NULL, NULL, &rows, &count));)
        for (size_t i = 1; i < count; i++)
            assign_line(state, dwarf_onesrcline(rows, i - 1), dwarf_onesrcline(rows, i));
    if (status < 0)
        sb_raise(SB_MALFORMED, "the cubin's line information is damaged");
}

static void close_cubin(void *context)
{
    const reader *state = context;
    dwarf_end(state->dwarf);
    elf_end(state->elf);
}

sb_sass sb_sass_read(sb_arena *arena, const void *cubin, size_t size, int gpu)
{
    elf_version(EV_CURRENT);
    reader state = {arena, elf_memory(sb_arena_text(arena, cubin, size), size), gpu};
    sb_finally(read_cubin, close_cubin, &state);
    return state.code;
}
