#include "report/cure.h"

#include "report/cause.h"
#include "report/fortran.h"
#include "report/json.h"
#include "report/library_cures.h"
#include "report/rewrite.h"

#include <string.h>

static const char fix[] = "To fix it", agree[] = "To agree", trust[] = "To trust it";

// `in_c` is NULL where one wording serves both languages.
static const struct wording {
    const char *goal, *in_numba, *in_c;
} wordings[SB_REMEDY_COUNT] = {
    [SB_REMEDY_ATOMIC] = {fix, "make the update one atomic operation, such as cuda.atomic.add",
                          "make the update one atomic operation, such as atomicAdd"},
    [SB_REMEDY_BLOCK_BARRIER] =
        {fix, "call cuda.syncthreads() between the two accesses, where every thread of the block reaches it",
         "call __syncthreads() between the two accesses, where every thread of the block reaches it"},
    [SB_REMEDY_WARP_BARRIER] = {fix, "read into a variable, call cuda.syncwarp(), then write, and call it again",
                                "read into a variable, call __syncwarp(), then write, and call it again"},
    [SB_REMEDY_SEPARATE_OUTPUT] = {fix, "no barrier orders different blocks: write the results to a second array, or "
                                        "do the reading in a later launch"},
    [SB_REMEDY_ONE_WRITER] =
        {fix, "give each element one thread that writes it, or combine the values with cuda.atomic.add, max or min",
         "give each element one thread that writes it, or combine the values with atomicAdd, atomicMax or atomicMin"},
    [SB_REMEDY_FENCE] =
        {fix,
         "call cuda.threadfence() between writing the data and setting the flag, and again between seeing the flag and "
         "reading the data; set and test the flag with cuda.atomic. Under numba-cuda-mlir the fence is "
         "cuda.experimental.inline_ptx(\"membar.gl;\")",
         "call __threadfence() between writing the data and setting the flag, and again between seeing the flag and "
         "reading the data; set and test the flag with atomics whose scope covers both threads"},
    [SB_REMEDY_WIDER_SCOPE] = {fix, "use atomics of device scope, such as atomicAdd in place of atomicAdd_block"},
    [SB_REMEDY_ALL_ATOMIC] = {fix, "set starting values before the launch and read totals after it; in between, use "
                                   "only atomic operations on this element"},
    [SB_REMEDY_ORDER_STREAMS] = {fix,
                                 "put both pieces of work on one stream, or call event.record(first) after one and "
                                 "event.wait(second) before the other",
                                 "put both pieces of work on one stream, or call cudaEventRecord after one and "
                                 "cudaStreamWaitEvent before the other"},
    [SB_REMEDY_ZERO_GLOBAL] = {fix, "start from zeros, with cuda.to_device", "clear it first, with cudaMemset"},
    [SB_REMEDY_ZERO_SHARED] = {fix, "set every element that is read, then call cuda.syncthreads()",
                               "set every element that is read, then call __syncthreads()"},
    [SB_REMEDY_ZERO_LOCAL] = {fix, "clear the array before its first use"},
    [SB_REMEDY_WRITE_OUTPUT] =
        {fix,
         "store into the output's elements, as in `out[i] = value`; `out = value` only renames a variable. Check too "
         "that the kernel is given this array",
         "store into the output's elements, as in `out[i] = value`, and check that the kernel is given this array"},
    [SB_REMEDY_FILL_OUTPUT] = {fix, "round the number of blocks up and give edges and skipped elements a value; or "
                                    "clear the array first; or copy back only the part that is written"},
    [SB_REMEDY_GUARD_INDEX] = {fix,
                               "test the index against both ends of the array before using it, as in `if 0 <= i < "
                               "a.shape[0]:`, or make the array large enough",
                               "test the index against both ends of the array before using it, as in `if (i >= 0 && i "
                               "< n)`, or make the array large enough"},
    [SB_REMEDY_FREE_LATER] = {fix, "keep a reference to the device array until its last use",
                              "call cudaFree only after the memory's last use"},
    [SB_REMEDY_DEVICE_POINTER] =
        {fix, "pass an array made by cuda.to_device or cuda.device_array, and check how the index is computed",
         "pass a pointer from cudaMalloc or cudaMallocManaged, aligned for its type, and check how the address is "
         "computed"},
    [SB_REMEDY_LAUNCH_LIMIT] = {fix,
                                "keep the launch within the card's limits: put the long dimension in the grid's x, or "
                                "let each thread loop over several items",
                                "keep the launch within the card's limits: put the long dimension in the grid's x, or "
                                "let each thread loop over several items. Call cudaGetLastError() after each launch"},
    [SB_REMEDY_LAUNCH_SHAPE] =
        {fix, "launch with as many dimensions as the kernel indexes, as in `kernel[(blocks_x, blocks_y), (16, 16)]`",
         "launch with as many dimensions as the kernel indexes, as in `kernel<<<dim3(blocks_x, blocks_y), dim3(16, "
         "16)>>>`"},
    [SB_REMEDY_MORE_BLOCKS] = {fix,
                               "index by cuda.grid and launch `(n + threads - 1) // threads` blocks in that dimension, "
                               "or loop with a stride of cuda.gridsize",
                               "index by `blockIdx.x * blockDim.x + threadIdx.x` and launch `(n + threads - 1) / "
                               "threads` blocks in that dimension, or loop with a stride of the whole grid"},
    [SB_REMEDY_UNIFORM_BARRIER] =
        {fix,
         "move cuda.syncthreads() out of the branch or loop, so that every thread of the block reaches the same one",
         "move __syncthreads() out of the branch or loop, so that every thread of the block reaches the same one"},
    [SB_REMEDY_WARP_MASK] = {fix,
                             "let all 32 lanes take part, the idle ones with a neutral value; or take the mask from "
                             "cuda.ballot_sync before the branch, and use no value from a lane outside it",
                             "let all 32 lanes take part, the idle ones with a neutral value; or take the mask from "
                             "__ballot_sync before the branch, and use no value from a lane outside it"},
    [SB_REMEDY_NO_FUSING] =
        {"On a card",
         "write each a * b here as cuda.libdevice.dmul_rn(a, b), or fmul_rn for float32, which are never fused",
         "compile with nvcc -fmad=false, and the CPU's code with -ffp-contract=off"},
    [SB_REMEDY_FIXED_ORDER] = {"On a card", "add in one fixed order on both sides, or add integers (fixed point), "
                                            "whose order does not matter; otherwise compare with a tolerance"},
    [SB_REMEDY_SAME_GROUPING] = {agree, "add in the same tree on the CPU, or add integers (fixed point), whose "
                                        "grouping does not matter; otherwise compare with a tolerance"},
    [SB_REMEDY_SAME_FACTORS] = {agree, "multiply in the same tree on the CPU; otherwise compare with a tolerance"},
    [SB_REMEDY_MATH_TOLERANCE] = {"On a card", "compute these values on the host and pass them in; or, where the "
                                               "results differ only in the last places, compare with a tolerance"},
    [SB_REMEDY_NO_FAST_MATH] = {"On a card",
                                "take fastmath off this kernel's @cuda.jit, and call no libdevice.fast_ function here",
                                "compile without --use_fast_math, -ftz=true, -prec-div=false and -prec-sqrt=false, and "
                                "call no intrinsic such as __powf or __fdividef here"},
    [SB_REMEDY_CLAMP] =
        {"On a card",
         "bring the value into range before the cast or shift, as in `min(max(x, low), high)`, or use a wider type",
         "bring the value into range before the cast or shift, as in `fmin(fmax(x, low), high)`, or use a wider type"},
    [SB_REMEDY_MORE_PRECISION] =
        {"On a card",
         "keep these values in float64 if they are float32; otherwise reformulate this step, or compensate the sum",
         "keep these values in double if they are float; otherwise reformulate this step, or compensate the sum"},
    [SB_REMEDY_BETTER_INPUTS] = {trust, "compute the inputs in higher precision too, or reformulate"},
    [SB_REMEDY_SOFTEN_EDGE] = {"On a card", "remove the difference that tips it, or make the result continuous across "
                                            "the edge; rounding the operand first only moves the edge"},
    [SB_REMEDY_NEWER_CARD] = {"On a card",
                              "use a Fermi or later card; on this one, keep the product apart with __fmul_rn"},
    [SB_REMEDY_REFORMULATE] =
        {"On a card", "do every step that leads here in double-double too; if they all are, reformulate this one"},
    [SB_REMEDY_WIDER_INPUTS] = {trust, "compute the inputs in double-double too, or reformulate"},
    [SB_REMEDY_ATOMIC_TOTAL] =
        {fix, "add with samebits.atomic_add, since threads share this accumulator",
         "call the atomic form, such as sb_accumulator_atomic_add, since threads share this accumulator"},
    [SB_REMEDY_FREE_IN_ORDER] = {fix, "keep a reference to the array until every stream that uses it has finished",
                                 "call cudaFreeAsync in a stream that has waited for every use, or synchronize first; "
                                 "cudaFree does not wait for memory from cudaMallocAsync"},
    [SB_REMEDY_FREE_ONCE] = {fix, "free each allocation once, by the address that it was given and with the call that "
                                  "matches its allocator"},
    [SB_REMEDY_VALID_TRANSFER] = {fix, "check the order of the arguments, and that the size in bytes fits both arrays",
                                  "pass the destination first, then the source, a size in bytes that fits both, and "
                                  "cudaMemcpyDefault for the direction. Check the status that each call returns"},
    [SB_REMEDY_SKIP_EMPTY_LAUNCH] = {fix,
                                     "skip the launch when there is no work, as in `if n > 0:`; if there is some, "
                                     "round the number of blocks up, as in `(n + threads - 1) // threads`",
                                     "skip the launch when there is no work, as in `if (n > 0)`; if there is some, "
                                     "round the number of blocks up, as in `(n + threads - 1) / threads`"},
    [SB_REMEDY_FEWER_REGISTERS] = {fix, "launch smaller blocks, or give the block's size as launch_bounds to @cuda.jit",
                                   "launch smaller blocks, or give the block's size to the kernel's __launch_bounds__. "
                                   "Call cudaGetLastError() after each launch"},
};

typedef struct patient {
    sb_source *source;
    const json_t *finding;
    sb_place place;
    bool is_python;
    bool is_cupy; // one of its operations on whole arrays
} patient;

static void add_edit(json_t *edits, sb_place place, const char *code)
{
    if (code)
        json_array_append_new(
            edits, json_pack("{sssiso}", "file", place.file, "line", place.line, "code", sb_json_text(code)));
}

static void edit_updates(const patient *p, json_t *edits)
{
    const json_t *places = json_object_get(p->finding, "places");
    for (size_t i = 0; i <= json_array_size(places); i++) {
        sb_place place = i ? sb_json_place(json_array_get(places, i - 1)) : p->place;
        const char *line = sb_source_line(p->source, place);
        if (line)
            add_edit(edits, place, sb_rewrite_atomic(p->source->arena, line, p->is_python, i > 0));
    }
}

static void edit_allocation(const patient *p, json_t *edits)
{
    static const char import[] = "import numpy as ";
    sb_place place = sb_json_place(json_object_get(p->finding, "related"));
    const char *line = sb_source_line(p->source, place), *numpy = "numpy";
    if (!line)
        return;
    sb_words lines = sb_source_lines(p->source, place.file);
    SB_EACH (other, lines) {
        if (sb_starts_with(*other, import))
            numpy = sb_arena_text(p->source->arena, *other + strlen(import), strcspn(*other + strlen(import), " ,;#"));
    }
    add_edit(edits, place, sb_rewrite_allocation(p->source->arena, line, sb_is_python_file(place.file), numpy));
}

static void edit_declaration(const patient *p, json_t *edits)
{
    enum { MOST_LINES_BACK = 200 };
    const char *use = sb_source_line(p->source, p->place);
    for (int back = 1; use && back < p->place.line && back < MOST_LINES_BACK && !json_array_size(edits); back++) {
        sb_place place = {p->place.file, p->place.line - back};
        add_edit(edits, place, sb_rewrite_local(p->source->arena, sb_source_line(p->source, place), p->is_python, use));
    }
}

static json_t *edits_for(const patient *p, sb_remedy remedy)
{
    json_t *edits = json_array();
    if (remedy == SB_REMEDY_ATOMIC)
        edit_updates(p, edits);
    else if (remedy == SB_REMEDY_ZERO_GLOBAL)
        edit_allocation(p, edits);
    else if (remedy == SB_REMEDY_ZERO_LOCAL)
        edit_declaration(p, edits);
    return edits;
}

static void add_cure(json_t *cures, const char *goal, const char *text, json_t *edits)
{
    json_array_append_new(cures, json_pack("{sssoso*}", "goal", goal, "text", sb_json_text(text), "edits", edits));
}

static void add_command(json_t *cures, const char *goal, const char *command)
{
    json_array_append_new(cures, json_pack("{ssso}", "goal", goal, "command", sb_json_text(command)));
}

// `--as` needs the kernel's reference build. On a card it leaves the order of atomics alone, and has no exact
// arithmetic.
static void offer_command(const patient *p, json_t *cures, sb_remedy remedy, const sb_rerun *rerun)
{
    sb_cause cause = sb_cause_of(p->finding);
    bool is_exact = remedy == SB_REMEDY_MORE_PRECISION || remedy == SB_REMEDY_REFORMULATE;
    bool on_card = rerun->on_card && !is_exact && cause != SB_CAUSE_ORDER;
    if (sb_cause_is_fault(cause) || (cause == SB_CAUSE_PRECISION && !is_exact) || remedy == SB_REMEDY_SAME_GROUPING ||
        remedy == SB_REMEDY_SAME_FACTORS || !(on_card || rerun->runs_on_cpu))
        return;
    if (json_is_true(json_object_get(p->finding, "lacks_twin")))
        add_cure(cures, "First", "build it through `samebits build`, or name its source file, which `--as` needs",
                 NULL);
    add_command(cures, is_exact ? "To be exact" : agree,
                sb_arena_format(p->source->arena, "samebits run --as %s %s%s", is_exact ? "exact" : "cpu",
                                on_card ? "--on gpu " : "", rerun->words));
}

// CUDA Fortran cannot call the library, and a string that is compiled as the program runs may not find its headers.
static void offer_library(const patient *p, json_t *cures, sb_remedy remedy)
{
    const char *file = p->place.file;
    if (sb_is_cuda_fortran_file(file) || (file && *file == '<' && !p->is_python))
        return;
    sb_language language = p->is_cupy                 ? SB_IN_CUPY
                           : p->is_python             ? SB_IN_NUMBA
                           : sb_is_fortran_file(file) ? SB_IN_FORTRAN
                                                      : SB_IN_C;
    const char *text =
        sb_library_cure(p->source->arena, p->finding, remedy, language, sb_source_line(p->source, p->place));
    if (text)
        add_cure(cures, remedy == SB_REMEDY_ATOMIC ? "Or better" : "To cure it", text, NULL);
}

static json_t *cures_for(const patient *p, bool fault_stands, const sb_rerun *rerun)
{
    sb_cause cause = sb_cause_of(p->finding);
    json_int_t remedy = json_integer_value(json_object_get(p->finding, "remedy"));
    json_t *cures = json_array();
    if (sb_cause_is_fault(cause) && !sb_is_fault(p->finding)) {
        add_cure(cures, "To be tidy", "let one thread do the write; the result is the same either way", NULL);
        return cures;
    }
    if (fault_stands && !sb_cause_is_fault(cause)) {
        add_cure(cures, "First", "mend the fault and ask again; it may change or remove this finding", NULL);
        return cures;
    }
    offer_command(p, cures, (sb_remedy)remedy, rerun);
    if (!sb_cause_is_fault(cause))
        offer_library(p, cures, (sb_remedy)remedy);
    if (remedy > SB_REMEDY_NONE && remedy < SB_REMEDY_COUNT) {
        const struct wording *wording = &wordings[remedy];
        const char *in_fortran = sb_fortran_cure(p->place.file, (sb_remedy)remedy);
        if (p->is_cupy && (remedy == SB_REMEDY_NO_FUSING || remedy == SB_REMEDY_NO_FAST_MATH))
            add_cure(
                cures, wording->goal,
                "CuPy chooses how this operation is compiled; compare with a tolerance, or write it as a RawKernel",
                NULL);
        else if (p->is_cupy && remedy == SB_REMEDY_ORDER_STREAMS)
            add_cure(cures, wording->goal,
                     "put both pieces of work on one stream, or call second.wait_event(first.record()) between them",
                     NULL);
        else if (in_fortran)
            add_cure(cures, wording->goal, in_fortran, json_array());
        else
            add_cure(cures, wording->goal, p->is_python || !wording->in_c ? wording->in_numba : wording->in_c,
                     edits_for(p, (sb_remedy)remedy));
    }
    if (sb_cause_is_fault(cause))
        offer_library(p, cures, (sb_remedy)remedy);
    if (!json_array_size(cures))
        add_cure(cures, "To see more", "run `samebits trace --at FILE:LINE` on this line", NULL);
    return cures;
}

static const char *as_plain_text(sb_arena *arena, const json_t *cures)
{
    const char *text = "";
    for (size_t i = 0; i < json_array_size(cures); i++) {
        const json_t *cure = json_array_get(cures, i), *edits = json_object_get(cure, "edits");
        text = sb_arena_format(arena, "%s%s%s: %s", text, i ? "\n" : "", sb_json_string_or(cure, "goal", ""),
                               sb_json_string_or(cure, "text", sb_json_string_or(cure, "command", "")));
        for (size_t j = 0; j < json_array_size(edits); j++)
            text = sb_arena_format(arena, "%s\n%s", text, sb_json_string_or(json_array_get(edits, j), "code", ""));
    }
    return text;
}

// CuPy's own, or one of the CUB kernels that it comes with.
static bool is_cupys_kernel(const char *name)
{
    return sb_starts_with(name, "cupy_") || (strstr(name, "Device") && strstr(name, "Kernel"));
}

void sb_add_cures(sb_source *source, json_t *findings, const sb_rerun *rerun)
{
    // Faults rank first.
    bool fault_stands = sb_is_fault(json_array_get(findings, 0));
    for (size_t i = 0; i < json_array_size(findings); i++) {
        json_t *finding = json_array_get(findings, i);
        sb_place place = sb_json_place(finding);
        patient p = {source, finding, place, sb_is_python_file(place.file)};
        p.is_cupy = p.is_python && is_cupys_kernel(sb_json_string_or(finding, "kernel", ""));
        json_t *cures = cures_for(&p, fault_stands, rerun);
        json_object_set_new(finding, "cure", sb_json_text(as_plain_text(source->arena, cures)));
        json_object_set_new(finding, "cures", cures);
        json_object_del(finding, "remedy");
    }
}
