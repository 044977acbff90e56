#include "frontend/binary/code.h"

#include "base/files.h"
#include "base/reference.h"
#include "base/text.h"
#include "frontend/binary/grid_sync.h"
#include "frontend/binary/register_limit.h"

#include <ar.h>
#include <errno.h>
#include <gelf.h>
#include <string.h>

static const char mark[] = "//samebits ", ptx_mark[] = "//samebits ptx\n", reference_mark[] = "//samebits twin\n";

// What nvcc passes to __cudaRegisterFatBinary. After -rdc, `parts` lists the fatbins that were linked.
typedef struct wrapper {
    uint32_t magic, version;
    const void *fatbin;
    const void *const *parts;
} wrapper;

enum { WRAPPER_MAGIC = 0x466243b1, WRAPPER_OF_LINKED_CODE = 2 };

static _Noreturn void lacks_ptx(void)
{
    sb_raise(
        SB_UNSUPPORTED,
        "The program's GPU code is machine code alone, and samebits needs its PTX. Put `samebits build` before its "
        "build command, as in `samebits build make -B`, or give nvcc `-gencode arch=compute_90,code=compute_90`.");
}

static bool starts_with(sb_bytes bytes, const char *prefix)
{
    return bytes.size >= strlen(prefix) && memcmp(bytes.data, prefix, strlen(prefix)) == 0;
}

// `text` ends in a zero and belongs to the code's arena.
static void add_text(sb_code *code, const char *text, bool is_reference)
{
    do {
        if (sb_starts_with(text, mark)) {
            is_reference = sb_starts_with(text, reference_mark);
            text += strcspn(text, "\n");
            text += *text != '\0';
        }
        const char *end = strstr(text, "\n//samebits ");
        sb_slice part = {text, end ? (size_t)(end + 1 - text) : strlen(text)};
        if (is_reference)
            SB_PUSH(&code->arena, code->reference, part);
        else
            SB_PUSH(&code->arena, code->ptx, part);
        text += part.length;
    } while (*text);
}

// Fatbins lie end to end in a section, perhaps with zeros between them.
static void add_fatbins(sb_code *code, sb_bytes rest)
{
    while (rest.size) {
        size_t size = 1;
        if (*rest.data) {
            sb_fatbin fatbin = sb_fatbin_read(&code->arena, rest, code->gpu);
            code->met_lto |= fatbin.has_lto;
            if (!fatbin.ptx.data)
                lacks_ptx();
            if (fatbin.is_too_new)
                *SB_RECORD(&code->arena, &code->too_new, code->ptx.count, sb_bytes) =
                    (sb_bytes){rest.data, fatbin.size};
            add_text(code, sb_limit_registers(&code->arena, fatbin.ptx.data, fatbin.most_registers), false);
            size = fatbin.size;
        }
        rest = (sb_bytes){rest.data + size, rest.size - size};
    }
}

typedef struct binary {
    sb_code *code;
    Elf *whole, *member;
} binary;

static void add_object(sb_code *code, Elf *object)
{
    GElf_Ehdr head;
    size_t names;
    if (!gelf_getehdr(object, &head) || elf_getshdrstrndx(object, &names) != 0)
        return; // an archive's index
    if (head.e_machine == EM_CUDA)
        lacks_ptx();
    for (Elf_Scn *section = elf_nextscn(object, NULL); section; section = elf_nextscn(object, section)) {
        GElf_Shdr facts;
        const char *name = gelf_getshdr(section, &facts) ? elf_strptr(object, names, facts.sh_name) : NULL;
        if (!name || (strcmp(name, "__nv_relfatbin") != 0 && strcmp(name, ".nv_fatbin") != 0))
            continue;
        Elf_Data *data = elf_rawdata(section, NULL);
        if (data && data->d_buf)
            add_fatbins(code, (sb_bytes){data->d_buf, data->d_size});
    }
}

static void add_members(void *context)
{
    binary *input = context;
    if (elf_kind(input->whole) != ELF_K_AR) {
        add_object(input->code, input->whole);
        return;
    }
    for (Elf_Cmd command = ELF_C_READ_MMAP; (input->member = elf_begin(-1, command, input->whole));) {
        add_object(input->code, input->member);
        command = elf_next(input->member);
        elf_end(input->member);
    }
}

static void close_binary(void *context)
{
    binary *input = context;
    elf_end(input->member);
    elf_end(input->whole);
}

static void add_binary(sb_code *code, sb_bytes bytes)
{
    elf_version(EV_CURRENT);
    binary input = {code, elf_memory(sb_arena_text(&code->arena, bytes.data, bytes.size), bytes.size)};
    if (!input.whole)
        sb_raise(SB_MALFORMED, "An object file of GPU code is damaged: %s. Rebuild it.", elf_errmsg(-1));
    sb_finally(add_members, close_binary, &input);
}

void sb_code_add(sb_code *code, sb_bytes input)
{
    if (sb_is_fatbin(input))
        add_fatbins(code, input);
    else if (starts_with(input, ELFMAG) || starts_with(input, ARMAG))
        add_binary(code, input);
    else
        add_text(code,
                 sb_limit_registers(&code->arena,
                                    sb_arena_text(&code->arena, input.data, strnlen(input.data, input.size)),
                                    code->most_registers),
                 false);
}

void sb_code_add_file(sb_code *code, const char *path)
{
    sb_bytes file = {0};
    file.data = sb_try_read(&code->arena, path, SIZE_MAX, &file.size);
    if (!file.data)
        sb_raise(SB_INVALID, "Cannot read %s: %s.", path, strerror(errno));
    sb_code_add(code, file);
}

static void add_unsized(sb_code *code, const char *image)
{
    sb_bytes start = {image, strnlen(image, SELFMAG)};
    if (starts_with(start, ELFMAG))
        lacks_ptx();
    sb_code_add(code, (sb_bytes){image, sb_is_fatbin(start) ? sb_fatbin_claimed_size(image) : strlen(image)});
}

static bool is_wrapper(const void *image)
{
    return strnlen(image, sizeof(uint32_t)) == sizeof(uint32_t) &&
           memcmp(image, &(uint32_t){WRAPPER_MAGIC}, sizeof(uint32_t)) == 0;
}

const void *sb_code_unwrapped(const void *image)
{
    return is_wrapper(image) ? ((const wrapper *)image)->fatbin : image;
}

void sb_code_add_image(sb_code *code, const void *image)
{
    const wrapper *wrapped = image;
    if (!is_wrapper(image))
        add_unsized(code, image);
    else if (wrapped->version != WRAPPER_OF_LINKED_CODE)
        add_unsized(code, wrapped->fatbin);
    else
        for (const void *const *part = wrapped->parts; *part; part++)
            add_unsized(code, *part);
}

// A module without a reference build can serve as its own, unless it has an fma, which might come from an inlined math
// function.
static void unpack_references(sb_code *code)
{
    bool has_own = code->reference.count, is_whole = true, found = false;
    SB_EACH (text, code->ptx) {
        size_t size;
        const char *reference = sb_reference_unpack(&code->arena, text->bytes, &text->length, &size);
        found |= reference != NULL;
        if (has_own)
            continue;
        for (const char *part = reference; part && part < reference + size; part += strlen(part) + 1)
            add_text(code, part, true);
        if (!reference) {
            is_whole &= !memmem(text->bytes, text->length, "fma.", strlen("fma."));
            SB_PUSH(&code->arena, code->reference, *text);
        }
    }
    if (!has_own && !(found && is_whole))
        code->reference.count = 0;
}

void sb_code_complete(sb_code *code)
{
    unpack_references(code);
    sb_slice supplied = {0};
    SB_EACH (text, code->ptx)
        if (!supplied.bytes)
            supplied = sb_grid_sync_for(*text);
    if (supplied.bytes)
        SB_PUSH(&code->arena, code->ptx, supplied);
    if (supplied.bytes && code->reference.count)
        SB_PUSH(&code->arena, code->reference, supplied);
}

static char *append(char *end, const char *part_mark, sb_slice text)
{
    return stpcpy(mempcpy(stpcpy(end, part_mark), text.bytes, text.length), "\n");
}

sb_bytes sb_code_bundle(sb_code *code)
{
    size_t size = 1;
    SB_EACH (text, code->ptx)
        size += sizeof ptx_mark + text->length;
    SB_EACH (text, code->reference)
        size += sizeof reference_mark + text->length;
    char *bundle = SB_NEW(&code->arena, char, size), *end = bundle;
    SB_EACH (text, code->ptx)
        end = append(end, ptx_mark, *text);
    SB_EACH (text, code->reference)
        end = append(end, reference_mark, *text);
    return (sb_bytes){bundle, (size_t)(end - bundle)};
}

typedef struct addition {
    sb_code *code;
    sb_code_input input;
} addition;

static void add_input(void *context)
{
    const addition *given = context;
    if (given->input.image)
        sb_code_add_image(given->code, given->input.image);
    else if (given->input.path)
        sb_code_add_file(given->code, given->input.path);
    else
        sb_code_add(given->code, given->input.bytes);
    if (given->input.completes)
        sb_code_complete(given->code);
}

sb_result_code sb_code_try_add(sb_code *code, sb_code_input input, sb_error *error)
{
    return sb_protect(add_input, &(addition){code, input}, error);
}
