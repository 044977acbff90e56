#include "frontend/assembly/instrument.h"

#include "base/map.h"
#include "base/text.h"
#include "frontend/assembly/callees.h"
#include "frontend/assembly/x86.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

// Subsections put the copies and their descriptions after all the code of their section.
enum { COPIES = 7001, DESCRIPTIONS = 7002 };

typedef struct step {
    const char *text; // NULL for a probe with no instruction to copy
    const char *address;
    sb_host_instruction meaning;
    unsigned label; // of the original
    bool has_probe;
} step;

typedef struct block {
    unsigned label;
    SB_LIST(step) steps;
} block;

typedef struct rewriting {
    sb_arena *arena;
    FILE *out;
    uint8_t register_size;
    sb_map readings;       // by their text, since most instructions recur
    SB_LIST(block) blocks; // whose copies are yet to be written
    block *open;
    unsigned labels;
    bool is_in_inline_assembly;
    bool is_in_linker_sequence; // for thread-local storage, which lasts until a call
    bool follows_prefix;
    bool is_in_epilogue;
} rewriting;

// The constructor that shows a program or library to libsamebits-host.so, if that is loaded. The linker keeps one.
static const char constructor[] = "\t.section .text.samebits.start,\"axG\",@progbits,samebits.start,comdat\n"
                                  "\t.weak samebits_attach, samebits_probe\n"
                                  ".Lsb_start:\n"
                                  "\tendbr64\n"
                                  "\tmovq samebits_attach@GOTPCREL(%rip), %rax\n"
                                  "\tleaq .Lsb_start(%rip), %rdi\n"
                                  "\ttestq %rax, %rax\n"
                                  "\tje .Lsb_alone\n"
                                  "\tjmp *%rax\n"
                                  ".Lsb_alone:\n"
                                  "\tret\n"
                                  "\t.section .init_array.00100,\"awG\",@init_array,samebits.start,comdat\n"
                                  "\t.balign 8\n"
                                  "\t.quad .Lsb_start\n";

static void write_probe(const rewriting *job, const step *at, unsigned label)
{
    enum { PUSHED = SB_RED_ZONE + 8 };
    fprintf(job->out, "\t.byte 0xeb, 0\n.Lsbp%u:\n\tleaq -%d(%%rsp), %%rsp\n\tpushq %%rax\n", label, SB_RED_ZONE);
    if (at->address && strstr(at->address, "(%rsp"))
        fprintf(job->out, "\tleaq %d%s%s, %%rax\n", PUSHED, *at->address == '(' ? "" : "+", at->address);
    else if (at->address)
        fprintf(job->out, "\tleaq %s, %%rax\n", at->address);
    fprintf(job->out, "\tcall *samebits_probe@GOTPCREL(%%rip)\n\t.byte 0x0f, 0x1f, 0x80\n\t.long .Lsbd%u-.\n.Lsbq%u:\n",
            label, label);
}

static void write_description(const rewriting *job, const step *at, unsigned label)
{
    sb_host_instruction meaning = at->meaning;
    meaning.register_size = job->register_size;
    uint64_t words[3];
    _Static_assert(sizeof words == sizeof meaning, "an instruction is written as three words");
    memcpy(words, &meaning, sizeof words);
    fprintf(job->out,
            ".Lsbd%u:\n\t.quad %#" PRIx64 ", %#" PRIx64 ", %#" PRIx64
            "\n\t.long .Lsb%u-., .Lsbp%u-1-., .Lsbq%u-.Lsbp%u, 0\n",
            label, words[0], words[1], words[2], at->label, label, label, label);
}

static void write_copy(rewriting *job, const block *copy)
{
    unsigned first = job->labels;
    fprintf(job->out, "\t.subsection %d\n.Lsbc%u:\n", COPIES, copy->label);
    SB_EACH (at, copy->steps) {
        if (at->has_probe)
            write_probe(job, at, job->labels++);
        if (at->text)
            fprintf(job->out, "\t%s\n", at->text);
    }
    fprintf(job->out, ".Lsbf%u:\n\t.byte 0xe9\n\t.long .Lsbe%u-.-4\n", copy->label, copy->label);
    fprintf(job->out, "\t.subsection %d\n\t.balign 8\n\t.quad %#" PRIx64 "\n\t.long .Lsbs%u-., .Lsbf%u-., %u, 0\n",
            DESCRIPTIONS, SB_BLOCK_MAGIC, copy->label, copy->label, job->labels - first);
    SB_EACH (at, copy->steps)
        if (at->has_probe)
            write_description(job, at, first++);
}

static void add_step(rewriting *job, step added)
{
    if (!job->open) {
        SB_PUSH(job->arena, job->blocks, (block){job->labels++});
        job->open = &job->blocks.items[job->blocks.count - 1];
        fprintf(job->out, ".Lsbs%u:\n\t.byte 0x0f, 0x1f, %#x, 0xe9\n\t.long .Lsbc%u-.-4\n", job->open->label,
                SB_SWITCH_OFF, job->open->label);
    }
    const step *last = job->open->steps.count ? &job->open->steps.items[job->open->steps.count - 1] : NULL;
    added.meaning.is_in_epilogue = job->is_in_epilogue;
    added.has_probe = added.meaning.action || (last && sb_has_result(&last->meaning));
    if (added.has_probe) {
        added.label = job->labels++;
        fprintf(job->out, ".Lsb%u:\n", added.label);
    }
    SB_PUSH(job->arena, job->open->steps, added);
}

static void end_block(rewriting *job)
{
    if (!job->open)
        return;
    add_step(job, (step){0});
    fprintf(job->out, ".Lsbe%u:\n", job->open->label);
    job->open = NULL;
}

static void write_copies(rewriting *job)
{
    end_block(job);
    SB_EACH (copy, job->blocks)
        write_copy(job, copy);
    if (job->blocks.count)
        fputs("\t.subsection 0\n", job->out);
    job->blocks.count = 0;
}

// The block's latest comparison turns out to be one for equality.
static void ask_if_equal(block *open)
{
    for (uint32_t i = open->steps.count; i-- > 0;) {
        sb_host_instruction *meaning = &open->steps.items[i].meaning;
        if (meaning->action == SB_ACTION_ORDER || meaning->action == SB_ACTION_EQUAL) {
            meaning->action = SB_ACTION_EQUAL;
            return;
        }
    }
}

static void rewrite_instruction(rewriting *job, const char *text)
{
    sb_x86_instruction *read = sb_map_find(&job->readings, text, strlen(text));
    if (!read) {
        read = sb_map_record(job->arena, &job->readings, text, strlen(text), sizeof *read);
        *read = sb_read_x86(job->arena, text);
    }
    if (job->open && read->asks_if_equal)
        ask_if_equal(job->open);
    job->is_in_linker_sequence |= strcasestr(text, "@tls") != NULL;
    bool may_probe = !job->is_in_linker_sequence && !job->follows_prefix;
    if (may_probe && (read->meaning.action || (job->open && !read->is_fixed)))
        add_step(job, (step){read->is_fixed ? NULL : text, read->address, read->meaning});
    if (read->is_fixed)
        end_block(job);
    fprintf(job->out, "\t%s\n", text);

    bool is_call = sb_starts_with(text, "call");
    if (may_probe && is_call && read->meaning.immediate)
        add_step(job, (step){.meaning = {read->meaning.immediate, SB_ACTION_RETURN}});
    job->is_in_linker_sequence &= !is_call;
    job->is_in_epilogue =
        !read->is_fixed && (job->is_in_epilogue || !strcmp(text, "leave") || !strcmp(text, "popq\t%rbp"));
    job->follows_prefix = read->is_fixed && !strpbrk(text, " \t") && !sb_starts_with(text, "endbr");
}

// Whether a label or directive only describes the code: GCC's labels for jumps have a digit after the L.
static bool is_annotation(const char *text)
{
    if (sb_ends_with(text, ":"))
        return sb_starts_with(text, ".L") && isupper((unsigned char)text[2]);
    return sb_starts_with(text, ".loc") || sb_starts_with(text, ".file") ||
           (sb_starts_with(text, ".cfi_") && !sb_starts_with(text, ".cfi_endproc"));
}

static bool changes_section(const char *text)
{
    static const char *const directives[] = {".section",  ".text",        ".data",       ".bss",
                                             ".previous", ".pushsection", ".popsection", ".subsection"};
    for (size_t i = 0; i < SB_COUNT(directives); i++)
        if (sb_starts_with(text, directives[i]))
            return true;
    return false;
}

static void rewrite_line(rewriting *job, const char *line)
{
    const char *text = line + strspn(line, " \t");
    if (strcmp(text, "#APP") == 0 || strcmp(text, "#NO_APP") == 0) {
        write_copies(job);
        job->is_in_inline_assembly = text[1] == 'A';
    } else if (job->is_in_inline_assembly || !*text || *text == '#') {
        // It is passed on as it is.
    } else if (text != line && isalpha((unsigned char)*text)) {
        size_t length = strcspn(text, "#");
        while (isspace((unsigned char)text[length - 1]))
            length--;
        rewrite_instruction(job, sb_arena_text(job->arena, text, length));
        return;
    } else if (changes_section(text)) {
        write_copies(job);
    } else if (!is_annotation(text)) {
        end_block(job);
        job->follows_prefix = sb_starts_with(text, ".byte") || sb_starts_with(text, ".value");
    }
    fprintf(job->out, "%s\n", line);
}

// Text that only looks like a register costs a little time.
static uint8_t widest_register(const char *text)
{
    uint8_t size = 16;
    for (const char *name = text; (name = strchr(name, '%'));) {
        bool is_vector = *++name && strchr("xyz", *name) && sb_starts_with(name + 1, "mm");
        if (*name == 'k' || (is_vector && (*name == 'z' || strtoul(name + 3, NULL, 10) >= 16)))
            return 64;
        size = is_vector && *name == 'y' ? 32 : size;
    }
    return size;
}

bool sb_instrument_assembly(sb_arena *arena, const char *text, FILE *out)
{
    if (!strstr(text, "\t.ident\t\"GCC: ") || !strstr(text, "@function") || strstr(text, "\t.intel_syntax") ||
        strstr(text, ".Lsb_start:"))
        return false;
    rewriting job = {arena, out, widest_register(text)};
    for (char *rest = sb_arena_text(arena, text, strlen(text)); rest;)
        rewrite_line(&job, strsep(&rest, "\n"));
    write_copies(&job);
    fputs(constructor, out);
    return true;
}
