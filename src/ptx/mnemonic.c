// From an instruction's dotted name to its form. ptx.h declares the way back, sb_form_text.

#include "base/text.h"
#include "ptx/ptx.h"
#include "ptx/table.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Names that stand for an operation with some of its modifiers given. The first that matches wins.
static const struct {
    const char *name;
    sb_mnemonic meaning;
} aliases[] = {
    {"bar.warp.sync", {{SB_OP_BAR, .mode = SB_MOD_WARP}}},
    {"bar", {{SB_OP_BAR, .flags = SB_BIT(SB_FLAG_ALIGNED)}}},
    {"barrier", {{SB_OP_BAR}}},
    {"membar.proxy", {{SB_OP_NOP}, .ignores_operands = true}},
    {"membar.gl", {{SB_OP_MEMBAR, .order = SB_MOD_SC, .scope = SB_MOD_GPU}}},
    {"membar", {{SB_OP_MEMBAR, .order = SB_MOD_SC}}},
    {"fence.proxy", {{SB_OP_NOP}, .ignores_operands = true}},
    {"createpolicy", {{SB_OP_MOV, SB_TYPE_B64}, .ignores_operands = true}},
    {"vadd.u32.u32", {{SB_OP_VADD}}},
    {"vsub.u32.u32", {{SB_OP_VSUB}}},
    {"vabsdiff2.u32.u32", {{SB_OP_VABSDIFF2}}},
    {"vabsdiff4.u32.u32", {{SB_OP_VABSDIFF4}}},
    {"cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes", {{SB_OP_BULK_LOAD}}},
    {"cp.async.bulk.shared::cta.global.mbarrier::complete_tx::bytes", {{SB_OP_BULK_LOAD}}},
    {"cp.async.bulk.global.shared::cta.bulk_group", {{SB_OP_BULK_STORE}}},
    {"cp.async.bulk.commit_group", {{SB_OP_NOP}, .ignores_operands = true}},
    {"cp.async.bulk.wait_group", {{SB_OP_NOP}, .ignores_operands = true}},
    {"cp.async.mbarrier.arrive.noinc", {{SB_OP_MBARRIER_COPIED}}},
    {"cp.async.mbarrier.arrive", {{SB_OP_NOP}, .ignores_operands = true}}, // its two effects cancel
    {"fence.mbarrier_init", {{SB_OP_NOP}, .ignores_operands = true}},
    {"fence", {{SB_OP_MEMBAR}}},
    {"mbarrier.init", {{SB_OP_MBARRIER_INIT}}},
    {"mbarrier.inval", {{SB_OP_NOP}, .ignores_operands = true}},
    {"mbarrier.arrive", {{SB_OP_MBARRIER_ARRIVE}}},
    {"mbarrier.arrive_drop", {{SB_OP_MBARRIER_DROP}}},
    {"mbarrier.expect_tx", {{SB_OP_MBARRIER_EXPECT}}},
    {"mbarrier.try_wait.parity", {{SB_OP_MBARRIER_PARITY}}},
    {"mbarrier.test_wait.parity", {{SB_OP_MBARRIER_PARITY}}},
    {"mbarrier.try_wait", {{SB_OP_MBARRIER_WAIT}}},
    {"mbarrier.test_wait", {{SB_OP_MBARRIER_WAIT}}},
    {"prefetch", {{SB_OP_PREFETCH}, .ignores_operands = true}},
    {"prefetchu", {{SB_OP_PREFETCH}, .ignores_operands = true}},
    {"applypriority", {{SB_OP_PREFETCH}, .ignores_operands = true}},
    {"discard", {{SB_OP_PREFETCH}, .ignores_operands = true}},
    {"griddepcontrol", {{SB_OP_NOP}, .ignores_operands = true}},
    {"pmevent", {{SB_OP_NOP}, .ignores_operands = true}},
};

static const struct {
    const char *names, *reason;
} refused[] = {
    {" mma wmma wgmma tcgen05 ldmatrix stmatrix movmatrix ", "it is a tensor-core instruction"},
    {" tex tld4 txq istypep ", "it is a texture instruction"},
    {" suld sust sured suq ", "it is a surface instruction"},
    {" mapa getctarank clusterlaunchcontrol ", "it is a cluster instruction"},
};

static const char *reason_to_refuse(const char *text, const char *otherwise)
{
    char name[32];
    snprintf(name, sizeof name, " %.*s ", (int)strcspn(text, "."), text);
    for (size_t i = 0; i < SB_COUNT(refused); i++)
        if (strstr(refused[i].names, name))
            return refused[i].reason;
    if (strstr(text, "cluster"))
        return "it is a cluster instruction";
    if (strstr(text, ".b128"))
        return "it works on 128-bit registers";
    static const char *const video[] = {"vadd", "vsub", "vabsdiff", "vmin", "vmax", "vsh", "vmad", "vset", "vavrg"};
    for (size_t i = 0; i < SB_COUNT(video); i++)
        if (sb_starts_with(text, video[i]))
            return "it is a video instruction";
    return otherwise;
}

// Returns what follows the operation's name, or NULL.
static const char *read_operation(const char *text, sb_mnemonic *mnemonic)
{
    for (size_t i = 0; i < SB_COUNT(aliases); i++) {
        size_t length = strlen(aliases[i].name);
        if (!strncmp(text, aliases[i].name, length) && (!text[length] || text[length] == '.')) {
            *mnemonic = aliases[i].meaning;
            return mnemonic->ignores_operands ? "" : text + length;
        }
    }
    size_t length = strcspn(text, ".");
    sb_op op = sb_op_named(text, length);
    *mnemonic = (sb_mnemonic){{op}};
    return op == SB_OP_COUNT ? NULL : text + length;
}

static bool read_word(const char *word, size_t length, sb_mnemonic *mnemonic)
{
    if (sb_starts_with(word, "L1::") || sb_starts_with(word, "L2::")) {
        mnemonic->has_policy |= sb_starts_with(word + 4, "cache_hint");
        return true;
    }
    if (mnemonic->form.op == SB_OP_MATH && sb_starts_with(word, "fn")) {
        mnemonic->form.function = (uint8_t)strtoul(word + 2, NULL, 10);
        return true;
    }
    if (mnemonic->form.op == SB_OP_MOV && length == 2 && sb_starts_with(word, "v2")) {
        mnemonic->moves_pair = true;
        return true;
    }
    const char *colon = memchr(word, ':', length);
    if (colon && (sb_starts_with(colon, "::cta") || sb_starts_with(word, "param::")))
        length = (size_t)(colon - word);
    return sb_form_add(&mnemonic->form, word, length);
}

const char *sb_read_mnemonic(const char *text, sb_mnemonic *mnemonic)
{
    const char *rest = read_operation(text, mnemonic);
    if (!rest)
        return reason_to_refuse(text, "no such instruction is known");
    while (*rest++) {
        size_t length = strcspn(rest, ".");
        if (!read_word(rest, length, mnemonic))
            return reason_to_refuse(text, "it has a modifier or type that is unknown or out of place");
        rest += length;
    }
    sb_form *form = &mnemonic->form;
    if (form->op == SB_OP_MEMBAR && !form->order)
        form->order = SB_MOD_ACQ_REL;
    if (sb_op_syncs(form->op) && !strstr(text, ".sync"))
        return "only its .sync form exists on sm_70 and later";
    return sb_form_fault(form);
}

static const char *stem_of(const sb_form *form)
{
    switch (form->op) {
    case SB_OP_BAR: return sb_has(form, SB_FLAG_ALIGNED) || form->mode == SB_MOD_WARP ? "bar" : "barrier";
    case SB_OP_MEMBAR: return "fence";
    case SB_OP_BRX: return "brx.idx";
    case SB_OP_CP: return form->mode ? "cp.async" : "cp.async.ca.shared.global";
    default: return sb_op_name(form->op);
    }
}

static void append(char *text, size_t size, const char *word)
{
    size_t length = strlen(text);
    if (*word)
        snprintf(text + length, size - length, ".%s", word);
}

static void append_flags(char *text, size_t size, uint32_t flags)
{
    for (sb_flag flag = 0; flag < SB_FLAG_COUNT; flag++)
        if (flags & SB_BIT(flag))
            append(text, size, sb_flag_name(flag));
}

const char *sb_form_text(const sb_form *form, char *text, size_t size)
{
    const uint32_t leading = SB_BIT(SB_FLAG_TO) | SB_BIT(SB_FLAG_LEFT) | SB_BIT(SB_FLAG_RIGHT) | SB_BIT(SB_FLAG_PACK);
    snprintf(text, size, "%s%s", stem_of(form), sb_op_syncs(form->op) ? ".sync" : "");
    append_flags(text, size, form->flags & leading);
    const sb_modifier modifiers[] = {form->order,   form->scope,     form->space,   form->mode,
                                     form->compare, form->operation, form->rounding};
    for (size_t i = 0; i < SB_COUNT(modifiers); i++)
        append(text, size, sb_modifier_name(modifiers[i]));
    if (form->mode == SB_MOD_WARP)
        append(text, size, "sync");
    append_flags(text, size, form->flags & ~leading & ~SB_BIT(SB_FLAG_ALIGNED));
    char word[8] = "";
    if (form->op == SB_OP_MATH)
        snprintf(word, sizeof word, "fn%d", form->function);
    else if (form->vector && form->op != SB_OP_MOV)
        snprintf(word, sizeof word, "v%d", form->vector);
    append(text, size, word);
    append(text, size, sb_type_name(form->type));
    append(text, size, sb_type_name(form->source_type));
    if (sb_has(form, SB_FLAG_PACK) && sb_type_bits(form->type) < 16)
        append(text, size, "b32");
    return text;
}
