// A cubin is an ELF file with a section of code for each function. With -lineinfo it also has a DWARF line program,
// under a name that libdw does not look for, which gives each instruction's line of PTX.
#include "ptxas/sass/sass.h"

#include "base/text.h"

#include <dwarf.h>
#include <gelf.h>
#include <string.h>

typedef struct extent {
    uint32_t first, end;
} extent;

typedef struct reader {
    sb_arena *arena;
    Elf *elf;
    int gpu;
    sb_sass code;
    size_t section_count;
    extent *extents; // of each section's instructions
    Elf_Scn *lines, *relocations;
    const uint8_t *start, *at, *end; // of the line program
} reader;

typedef struct row {
    extent section;
    uint64_t address;
    uint64_t line;
} row;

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
    state->extents[elf_ndxscn(section)] = (extent){first, end};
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
    require(!elf_getshdrnum(state->elf, &state->section_count) && !elf_getshdrstrndx(state->elf, &names));
    state->extents = SB_NEW(state->arena, extent, state->section_count);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(state->elf, section));) {
        const char *name = elf_strptr(state->elf, names, header_of(section).sh_name);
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
    }
    require(state->lines && state->relocations);
}

static uint64_t fixed(reader *state, size_t size)
{
    uint64_t value = 0;
    require(size <= (size_t)(state->end - state->at));
    memcpy(&value, state->at, size);
    state->at += size;
    return value;
}

static uint64_t leb128(reader *state, bool is_signed)
{
    uint64_t value = 0, byte = 0x80;
    unsigned shift = 0;
    for (; byte & 0x80; shift += 7) {
        require(shift < 63);
        byte = fixed(state, 1);
        value |= (byte & 0x7f) << shift;
    }
    return is_signed && byte & 0x40 ? value | UINT64_MAX << shift : value;
}

// Each sequence starts with an address that is relocated to its function. The linker drops that with the function.
static row starting_row(reader *state)
{
    size_t offset = (size_t)(state->at - state->start);
    row start = {.address = fixed(state, sizeof(uint64_t)), .line = 1};
    GElf_Shdr header = header_of(state->relocations);
    Elf_Data *entries = data_of(state->relocations);
    GElf_Rela entry = {0};
    GElf_Rel plain;
    for (int i = 0; header.sh_type == SHT_RELA ? !!gelf_getrela(entries, i, &entry) : !!gelf_getrel(entries, i, &plain);
         i++) {
        if (header.sh_type != SHT_RELA)
            entry = (GElf_Rela){plain.r_offset, plain.r_info};
        GElf_Sym symbol;
        if (entry.r_offset == offset &&
            gelf_getsym(data_of(elf_getscn(state->elf, header.sh_link)), (int)GELF_R_SYM(entry.r_info), &symbol) &&
            symbol.st_shndx < state->section_count) {
            start.section = state->extents[symbol.st_shndx];
            start.address += symbol.st_value + (uint64_t)entry.r_addend;
        }
    }
    return start;
}

// A row holds until the next one.
static void add_row(reader *state, row *last, row next)
{
    uint64_t end = next.address / SB_SASS_BYTES, size = last->section.end - last->section.first;
    for (uint64_t i = last->address / SB_SASS_BYTES; i < end && i < size; i++)
        state->code.items[last->section.first + i].line = (uint32_t)last->line;
    *last = next;
}

static void run_extended(reader *state, row *last, row *next)
{
    uint64_t size = leb128(state, false);
    require(size && size <= (size_t)(state->end - state->at));
    const uint8_t *end = state->at + size;
    uint64_t opcode = fixed(state, 1);
    if (opcode == DW_LNE_set_address)
        *next = starting_row(state);
    if (opcode == DW_LNE_end_sequence) {
        add_row(state, last, *next);
        *last = *next = (row){0};
    }
    state->at = end;
}

static void run_unit(reader *state)
{
    uint64_t size = fixed(state, 4);
    require(size <= (size_t)(state->end - state->at));
    const uint8_t *end = state->at + size;
    require(fixed(state, 2) <= 3);
    uint64_t header_size = fixed(state, 4);
    require(state->at <= end && header_size <= (size_t)(end - state->at));
    const uint8_t *program = state->at + header_size;
    uint64_t unit = fixed(state, 2) & UINT8_MAX, line_base = (uint64_t)(int8_t)fixed(state, 1);
    uint64_t line_range = fixed(state, 1), first_special = fixed(state, 1);
    const uint8_t *operand_counts = state->at - 1;
    if (!line_range || operand_counts + first_special > program)
        sb_raise(SB_MALFORMED, "the cubin's line information is damaged");
    row last = {0}, next = {0};
    for (state->at = program; state->at < end;) {
        uint64_t opcode = fixed(state, 1);
        if (opcode >= first_special) {
            next.address += unit * ((opcode - first_special) / line_range);
            next.line += line_base + (opcode - first_special) % line_range;
            add_row(state, &last, next);
            continue;
        }
        switch (opcode) {
        case 0: run_extended(state, &last, &next); break;
        case DW_LNS_copy: add_row(state, &last, next); break;
        case DW_LNS_advance_pc: next.address += unit * leb128(state, false); break;
        case DW_LNS_advance_line: next.line += leb128(state, true); break;
        case DW_LNS_const_add_pc: next.address += unit * ((UINT8_MAX - first_special) / line_range); break;
        case DW_LNS_fixed_advance_pc: next.address += fixed(state, 2); break;
        default:
            for (unsigned i = 0; i < operand_counts[opcode]; i++)
                leb128(state, false);
        }
    }
}

static void read_cubin(void *context)
{
    reader *state = context;
    require(state->elf);
    read_sections(state);
    const Elf_Data *program = data_of(state->lines);
    state->at = state->start = program->d_buf;
    state->end = state->start + program->d_size;
    while (state->at < state->end)
        run_unit(state);
}

static void close_cubin(void *context)
{
    elf_end(((reader *)context)->elf);
}

sb_sass sb_sass_read(sb_arena *arena, const void *cubin, size_t size, int gpu)
{
    elf_version(EV_CURRENT);
    reader state = {arena, elf_memory(sb_arena_text(arena, cubin, size), size), gpu};
    sb_finally(read_cubin, close_cubin, &state);
    return state.code;
}
