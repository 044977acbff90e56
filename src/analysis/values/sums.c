#include "analysis/values/sums.h"

#include "analysis/values/products.h"

#include <math.h>
#include <stdlib.h>

enum {
    MOST_NODES = 1 << 20,
    MOST_VISITED = 1 << 22, // terms in a launch; a scan has as many sums as terms
    SHUFFLES = 6,
    FEWEST_FACTORS = 8,   // with fewer, a product that passes between threads is as likely a formula
    FEWEST_GATHERED = 32, // terms; with fewer, parts joined through global memory are as likely a formula as a sum
};

typedef struct node {
    double value;
    uint64_t key;         // a term's place in a serial loop, or the thread that did an addition
    uint32_t left, right; // in a term, 0 and the part that it is, if any
    uint32_t step;        // an addition's index, in its launch
    uint16_t launch;
    bool crosses : 1; // it holds a partial sum that another thread of its launch made
    bool is_atomic : 1, is_double : 1, is_listed : 1;
    // A part is one thread's own sum that went through global memory. It counts as a single term, unless it turns out
    // that parts are being gathered into the sum of one array.
    uint8_t parts : 2; // among its terms: none, one or more
    uint8_t uses : 2;  // as a part: likewise
} node;

typedef struct cell {
    sb_tag tag;
    uint32_t node : 30;
    uint32_t is_part : 1;
    uint32_t is_derived : 1; // the value is computed from the node's sum, and is not the sum itself
    uint64_t key;            // the address that the value came from, if it did come from memory
} cell;

typedef struct stored_sum {
    const sb_allocation *allocation;
    size_t offset;
    uint32_t node; // 0 for whatever atomics leave there
    bool is_derived;
} stored_sum;

struct sb_sums {
    sb_cells *cells;
    sb_observer observer;
    const sb_sums *original; // of a fork
    node *nodes;
    uint32_t capacity, room_for_parts; // in nodes
    uint32_t node_count, kept_count;   // nodes past the second count are referred to only from within running blocks
    uint32_t running_blocks;
    void (*begin_block)(void *self, uint64_t block, uint32_t block_resident);
    uint16_t launch;
    bool is_full;
    const sb_program *program;
    sb_memory *memory;
    const sb_launch *watched; // only while it runs
    sb_op joins;              // SB_OP_ADD, or SB_OP_MUL in a launch that multiplies across threads instead
    const bool *feeds;        // by step: whether its result can become a term that other threads see
    uint64_t block_threads;
    sb_arena arena; // for the launch
    SB_LIST(stored_sum) stored;
    sb_arena *list_arena; // for `stored`
};

bool sb_may_sum_across_threads(const sb_program *program, bool across_launches)
{
    bool adds = false, shares = across_launches || program->shared_size > 0;
    SB_EACH_STEP (step, program) {
        sb_op op = step->form.op;
        adds |= sb_is_real(step->form.type) && (op == SB_OP_ADD || step->form.operation == SB_MOD_ADD);
        shares |= op == SB_OP_SHFL || op == SB_OP_BAR || op == SB_OP_ATOM || op == SB_OP_RED || op == SB_OP_MEMBAR;
    }
    return (adds && shares) || sb_multiplies_across_threads(program);
}

// A backward slice from the values that leave a thread, through additions and moves. Most additions are outside it and
// need no node.
static const bool *find_feeding_steps(sb_arena *arena, const sb_program *program, sb_op joins)
{
    bool *feeds = SB_NEW(arena, bool, program->step_count), *wanted = SB_NEW(arena, bool, program->slot_count);
    // A pass may only mark a slot, for the next to find its writer.
    for (int quiet = 0; quiet < 2; quiet++) {
        for (const sb_step *step = program->steps + program->step_count; step-- > program->steps;) {
            sb_op op = step->form.op;
            bool passes = op == joins || op == SB_OP_MOV || op == SB_OP_SELP,
                 leaves = step->accesses || op == SB_OP_SHFL;
            if (step->result.width && wanted[step->result.index]) {
                quiet = feeds[step->index] ? quiet : -1;
                feeds[step->index] = true;
                wanted[step->result.index] = step->merges; // any other slot is in use for one basic block only
            }
            for (unsigned i = step->accesses; i < step->source_count && (leaves || (passes && feeds[step->index]));
                 i++) {
                wanted[step->sources[i].index] = true;
            }
        }
    }
    return feeds;
}

static bool has_room(sb_sums *sums)
{
    sums->is_full |= sums->node_count + 3 * SB_LANES > sums->capacity;
    if (sums->is_full && sums->original)
        sb_abandon_fork();
    sums->observer.wants_steps = !sums->is_full;
    return !sums->is_full;
}

static cell cell_in(sb_cell_row row, const sb_warp *warp, sb_slot slot, unsigned lane)
{
    const cell *found = row.held >> lane & 1 ? (const cell *)row.cells + lane : NULL;
    return found && found->tag == sb_tag_of(sb_slot_value(warp, slot, lane), slot.type) ? *found : (cell){0};
}

static uint32_t node_for(sb_sums *sums, cell from, double value, uint64_t otherwise)
{
    if (from.node && !from.is_derived && !from.is_part)
        return from.node;
    uint32_t part = from.is_part ? from.node : 0;
    sums->nodes[part].uses += from.is_part && sums->nodes[part].uses < 2;
    sums->nodes[sums->node_count] =
        (node){value, from.key ? from.key : otherwise, .right = part, .launch = sums->launch, .parts = from.is_part};
    return sums->node_count++;
}

static uint32_t join(sb_sums *sums, const sb_step *step, uint64_t thread, uint32_t left, uint32_t right, double value)
{
    node sum = {value,
                thread,
                left,
                right,
                step->index,
                sums->launch,
                .is_atomic = step->accesses,
                .is_double = step->form.type == SB_TYPE_F64};
    for (const uint32_t *part = (const uint32_t[]){left, right, 0}; *part; part++) {
        const node *from = &sums->nodes[*part];
        if (from->launch != sums->launch || !from->left)
            continue;
        // The first addition that joins two threads' work gives the line, unless there are atomic additions.
        sum.step = from->crosses && !sum.crosses && !sum.is_atomic ? from->step : sum.step;
        sum.crosses |= from->crosses || from->key != thread;
    }
    unsigned parts = sums->nodes[left].parts + sums->nodes[right].parts;
    sum.parts = parts < 2 ? parts : 2;
    // A later launch may finish the job by adding up the parts.
    sum.crosses |= sums->nodes[left].crosses && sums->nodes[right].crosses;
    sums->nodes[sums->node_count] = sum;
    return sums->node_count++;
}

static void on_step(void *self, const sb_warp *warp, const sb_step *step, void *result)
{
    sb_sums *sums = self;
    if (!sb_computes_real(step) || !sb_is_real(step->sources[0].type) || step->source_count > 3 || !has_room(sums)) {
        sb_cells_step(sums->cells, warp, step);
        return;
    }
    sb_cell_row rows[3];
    bool adds = step->form.op == sums->joins, feeds = adds && sums->feeds[step->index];
    sb_lanes lanes = feeds ? UINT32_MAX : 0;
    for (unsigned i = 0; i < step->source_count; i++) {
        rows[i] = sb_cells_in(sums->cells, warp, step->sources[i]);
        lanes |= rows[i].held;
    }
    cell *out = (cell *)sb_cells_out(sums->cells, warp, step->result, lanes);
    SB_EACH_LANE (lane, warp->active & lanes) {
        uint64_t bits = sb_lane_value(result, step->result.width, lane),
                 thread = sb_thread_number(warp, lane, sums->block_threads);
        cell in[3], made = {sb_tag_of(bits, step->form.type), .is_derived = true};
        bool continues = false;
        for (unsigned i = step->source_count; i-- > 0;) {
            in[i] = cell_in(rows[i], warp, step->sources[i], lane);
            continues |= in[i].node && !in[i].is_derived && !in[i].is_part;
            made.key = in[i].key ? in[i].key : made.key;
            made.node = sums->nodes[in[i].node].crosses ? in[i].node : made.node;
        }
        // Adding to what was computed from a sum across threads keeps the link to that sum.
        bool follows_sum = made.node && (in[0].node == made.node ? in[0] : in[1]).is_derived;
        if (adds && (feeds || continues) && !follows_sum) {
            uint32_t left = node_for(sums, in[0], sb_real_in(warp, step->sources[0], lane), thread + 1);
            uint32_t right = node_for(sums, in[1], sb_real_in(warp, step->sources[1], lane), thread + 1);
            made.node = join(sums, step, thread, left, right, sb_real_of_bits(bits, step->form.type));
            made.is_derived = false;
        }
        out[lane] = made;
    }
}

static void list(sb_sums *sums, const sb_access *access, unsigned lane, cell what)
{
    SB_PUSH(sums->list_arena, sums->stored,
            (stored_sum){access->allocation, access->offsets[lane], what.node, what.is_derived});
}

// Notes an atomic addition, which has just made `sum`.
static void note_atomic(sb_sums *sums, const sb_access *access, unsigned lane, node *sum)
{
    const node *earlier = &sums->nodes[sum->left];
    sum->is_atomic = true;
    if (access->space != SB_MOD_GLOBAL)
        return;
    if (!earlier->is_atomic || earlier->launch != sums->launch)
        list(sums, access, lane, (cell){0});
    sums->kept_count = sums->node_count;
}

static void add_atomically(sb_sums *sums, const sb_warp *warp, const sb_access *access)
{
    const sb_step *step = access->step;
    sb_type type = step->form.type;
    sb_cell_row terms = sb_cells_in(sums->cells, warp, step->sources[1]);
    SB_EACH_LANE (lane, access->lanes) {
        uint64_t thread = sb_thread_number(warp, lane, sums->block_threads);
        cell *total = sb_cell_accessed(sums->cells, warp, access, lane, true),
             term = cell_in(terms, warp, step->sources[1], lane);
        term.key = 0; // a serial loop takes threads in order
        cell old = total->tag == sb_tag_of(access->before[lane], type)
                       ? (cell){.node = total->node, .is_part = total->is_part, .is_derived = total->is_derived}
                       : (cell){0};
        uint32_t left = node_for(sums, old, sb_real_of_bits(access->before[lane], type), 0);
        uint32_t right = node_for(sums, term, sb_real_in(warp, step->sources[1], lane), thread + 1);
        *total = (cell){sb_tag_of(access->after[lane], type),
                        join(sums, step, thread, left, right, sb_real_of_bits(access->after[lane], type))};
        note_atomic(sums, access, lane, &sums->nodes[total->node]);
    }
    if (step->result.width)
        sb_cells_out(sums->cells, warp, step->result, 0);
}

// A loop around compare-and-swap is an atomic addition too.
static void note_swaps(sb_sums *sums, const sb_warp *warp, const sb_access *access, sb_cell_row values)
{
    SB_EACH_LANE (lane, access->lanes & values.held) {
        cell stored = ((const cell *)values.cells)[lane];
        node *sum = &sums->nodes[stored.node];
        if (access->before[lane] != sb_slot_value(warp, access->step->sources[1], lane) || stored.is_derived ||
            stored.is_part || !sum->left)
            continue;
        if (sb_bits_of_real(sums->nodes[sum->right].value, sum->is_double ? SB_TYPE_F64 : SB_TYPE_F32) ==
            access->before[lane])
            *sum = (node){sum->value, sum->key,    sum->right,   sum->left,
                          sum->step,  sum->launch, sum->crosses, .is_double = sum->is_double};
        if (!sums->nodes[sum->left].left)
            sums->nodes[sum->left].key = 0;
        note_atomic(sums, access, lane, sum);
    }
}

// Global memory keeps sums across threads, and parts while there is room to spare. The nodes of all others can go when
// their block ends.
static void store_globally(sb_sums *sums, const sb_warp *warp, const sb_access *access)
{
    sb_cell_row values = sb_cells_in(sums->cells, warp, access->step->sources[1]);
    sb_lanes kept = 0, parts = 0;
    SB_EACH_LANE (lane, access->lanes & values.held) {
        cell stored = ((const cell *)values.cells)[lane];
        node *sum = &sums->nodes[stored.node];
        bool is_part = !sum->crosses && sum->left && !stored.is_derived && sums->node_count < sums->room_for_parts;
        if (!sum->crosses && !is_part)
            continue;
        parts |= (sb_lanes)is_part << lane;
        if (!sum->is_listed && sum->launch == sums->launch && (sum->crosses || sum->parts > 1))
            list(sums, access, lane, stored);
        sum->is_listed = true;
        sums->kept_count = sums->node_count;
        kept |= 1U << lane;
    }
    sb_access part = *access;
    part.lanes = kept;
    sb_cells_access(sums->cells, warp, &part);
    SB_EACH_LANE (lane, parts) {
        cell *stored = sb_cell_accessed(sums->cells, warp, access, lane, true);
        stored->is_part = true;
        stored->key = access->allocation->address + access->offsets[lane];
    }
    SB_EACH_LANE (lane, access->lanes & ~kept)
        sb_cells_copy(sums->cells, access->allocation, access->offsets[lane], NULL, 0, access->size);
}

// A value loaded from global memory records its address, which orders it among the terms.
static void key_by_address(sb_sums *sums, const sb_warp *warp, const sb_access *access)
{
    sb_warp fresh = *warp;
    fresh.active = access->lanes & ~sb_cells_in(sums->cells, warp, access->step->result).held;
    cell *out = (cell *)sb_cells_out(sums->cells, &fresh, access->step->result, UINT32_MAX);
    SB_EACH_LANE (lane, fresh.active)
        out[lane] = (cell){sb_tag_of(access->before[lane], access->size == 8 ? SB_TYPE_F64 : SB_TYPE_F32),
                           .key = access->allocation->address + access->offsets[lane]};
}

static void on_access(void *self, const sb_warp *warp, const sb_access *access)
{
    sb_sums *sums = self;
    const sb_form *form = &access->step->form;
    if (!has_room(sums))
        return;
    // A fork has none of the earlier nodes.
    if (sums->original && access->space == SB_MOD_GLOBAL && access->kind != SB_ACCESS_STORE &&
        sb_cells_any_in(sums->original->cells, access->allocation))
        sb_abandon_fork();
    if (access->kind == SB_ACCESS_ATOMIC && form->operation == SB_MOD_ADD && sb_is_real(form->type)) {
        add_atomically(sums, warp, access);
    } else if (access->kind == SB_ACCESS_STORE && access->space == SB_MOD_GLOBAL) {
        store_globally(sums, warp, access);
    } else {
        if (form->operation == SB_MOD_CAS)
            note_swaps(sums, warp, access, sb_cells_in(sums->cells, warp, access->step->sources[2]));
        if (access->kind == SB_ACCESS_ATOMIC && access->space == SB_MOD_GLOBAL &&
            (form->operation == SB_MOD_CAS || form->operation == SB_MOD_EXCH))
            sums->kept_count = sums->node_count;
        sb_cells_access(sums->cells, warp, access);
        if (access->kind == SB_ACCESS_LOAD && access->space == SB_MOD_GLOBAL && access->size >= 4)
            key_by_address(sums, warp, access);
    }
}

static void on_block_begin(void *self, uint64_t block, uint32_t block_resident)
{
    sb_sums *sums = self;
    sums->running_blocks++;
    sums->begin_block(self, block, block_resident);
}

static void on_block_end(void *self, uint64_t block, uint32_t block_resident)
{
    (void)block, (void)block_resident;
    sb_sums *sums = self;
    if (--sums->running_blocks == 0 && !sums->is_full)
        sums->node_count = sums->kept_count;
}

sb_sums *sb_sums_new(void)
{
    sb_sums *sums = sb_need(calloc(1, sizeof *sums + MOST_NODES * sizeof(node)));
    sums->nodes = (node *)(sums + 1);
    sums->node_count = 1;
    sums->capacity = MOST_NODES;
    sums->room_for_parts = MOST_NODES / 4;
    sums->cells = sb_cells_new(sizeof(cell));
    return sums;
}

void sb_sums_delete(sb_sums *sums)
{
    if (!sums)
        return;
    sb_cells_delete(sums->cells);
    sb_arena_free(&sums->arena);
    free(sums);
}

sb_cells *sb_sums_cells(const sb_sums *sums)
{
    return sums->cells;
}

static sb_observer *fork_sums(void *self, sb_arena *arena);

static uint32_t renumber(const sb_sums *fork, uint32_t number)
{
    return number ? number - 1 + fork->original->node_count : 0;
}

static void renumber_cell(void *fork, void *stored)
{
    ((cell *)stored)->node = renumber(fork, ((cell *)stored)->node);
}

static void merge_sums(void *self, void *fork)
{
    sb_sums *sums = self, *part = fork;
    for (uint32_t i = 1; i < part->node_count; i++) {
        node *moved = &sums->nodes[renumber(part, i)];
        *moved = part->nodes[i];
        moved->left = renumber(part, moved->left);
        moved->right = renumber(part, moved->right);
    }
    SB_EACH (stored, part->stored) {
        stored->node = renumber(part, stored->node);
        SB_PUSH(&sums->arena, sums->stored, *stored);
    }
    sb_cells_merge(sums->cells, part->cells, renumber_cell, part);
    sums->node_count = sums->kept_count = renumber(part, part->node_count);
}

static sb_observer *observe(sb_sums *sums)
{
    sums->observer = sb_cells_observer(sums->cells, sums->watched, sums);
    sums->begin_block = sums->observer.block_begin;
    sums->observer.block_begin = on_block_begin;
    sums->observer.block_end = on_block_end;
    sums->observer.step = on_step;
    sums->observer.access = on_access;
    sums->observer.fork = fork_sums;
    sums->observer.merge = merge_sums;
    return &sums->observer;
}

// Each fork gets an equal share of the nodes up to the next limit, so that together they cannot pass it.
static sb_observer *fork_sums(void *self, sb_arena *arena)
{
    const sb_sums *sums = self;
    bool keeps_parts = sums->node_count < sums->room_for_parts;
    sb_sums *fork = SB_NEW(arena, sb_sums, 1);
    *fork = *sums;
    fork->original = sums;
    fork->node_count = fork->kept_count = 1;
    fork->capacity =
        ((keeps_parts ? sums->room_for_parts : sums->capacity) - sums->node_count) / sums->watched->threads;
    fork->room_for_parts = keeps_parts ? fork->capacity : 0;
    fork->nodes = SB_NEW(arena, node, fork->capacity + 1);
    fork->list_arena = arena;
    memset(&fork->stored, 0, sizeof fork->stored);
    fork->cells = sb_cells_fork(sums->cells);
    return observe(fork);
}

sb_observer *sb_sums_observer(sb_sums *sums, const sb_launch *launch)
{
    sb_op joins = sb_multiplies_across_threads(launch->program) ? SB_OP_MUL : SB_OP_ADD;
    // Sums of earlier launches then count as single terms.
    if (sums->node_count > MOST_NODES / 2 || sums->launch == UINT16_MAX || joins != sums->joins) {
        sums->joins = joins;
        sb_cells_forget_all(sums->cells);
        sums->node_count = 1;
        sums->launch = 0;
    }
    sb_arena_free(&sums->arena);
    memset(&sums->stored, 0, sizeof sums->stored);
    sums->launch++;
    sums->kept_count = sums->node_count;
    sums->running_blocks = 0;
    sums->is_full = false;
    sums->program = launch->program;
    sums->memory = launch->memory;
    sums->feeds = find_feeding_steps(&sums->arena, launch->program, joins);
    sums->block_threads = sb_volume(launch->block);
    sums->watched = launch;
    sums->list_arena = &sums->arena;
    return observe(sums);
}

typedef struct workbench {
    SB_LIST(const node *) pending, leaves;
    SB_LIST(double) terms, arrivals;
    size_t visited;
} workbench;

static int in_serial_order(const void *one, const void *other)
{
    const node *a = *(const node *const *)one, *b = *(const node *const *)other;
    if (a->launch != b->launch)
        return a->launch < b->launch ? -1 : 1;
    return a->key != b->key ? (a->key < b->key ? -1 : 1) : (a > b) - (a < b);
}

static int by_address(const void *one, const void *other)
{
    const node *a = *(const node *const *)one, *b = *(const node *const *)other;
    return (a->key > b->key) - (a->key < b->key);
}

// A stencil or a time step also adds up earlier sums, but uses them more than once or draws on several arrays.
static bool covers_one_array(const sb_sums *sums, const workbench *bench)
{
    const node *const *leaves = bench->leaves.items;
    uint32_t count = bench->leaves.count;
    for (uint32_t i = 1; i < count; i++)
        if (leaves[i]->key == leaves[i - 1]->key)
            return false;
    const sb_allocation *array = count >= FEWEST_GATHERED ? sb_memory_find(sums->memory, leaves[0]->key) : NULL;
    return array && leaves[count - 1]->key - array->address < array->size;
}

// Returns false if they are too many, or are not the terms of one sum.
static bool gather_terms(sb_sums *sums, workbench *bench, const node *root)
{
    bool opens_parts = !root->crosses;
    bench->pending.count = bench->leaves.count = bench->terms.count = 0;
    SB_PUSH(&sums->arena, bench->pending, root);
    while (bench->pending.count) {
        const node *at = bench->pending.items[--bench->pending.count];
        if (at->left) {
            SB_PUSH(&sums->arena, bench->pending, &sums->nodes[at->left]);
            SB_PUSH(&sums->arena, bench->pending, &sums->nodes[at->right]);
        } else if (opens_parts && at->right) {
            if (sums->nodes[at->right].uses > 1)
                return false;
            SB_PUSH(&sums->arena, bench->pending, &sums->nodes[at->right]);
        } else if (++bench->visited > MOST_VISITED || bench->leaves.count == MOST_NODES) {
            return false;
        } else if (at->value != (sums->joins == SB_OP_MUL ? 1 : 0)) {
            SB_PUSH(&sums->arena, bench->leaves, at);
        }
    }
    if (bench->leaves.count)
        qsort(bench->leaves.items, bench->leaves.count, sizeof(const node *),
              opens_parts ? by_address : in_serial_order);
    SB_EACH (leaf, bench->leaves)
        SB_PUSH(&sums->arena, bench->terms, (*leaf)->value);
    if (sums->joins == SB_OP_MUL && bench->leaves.count < FEWEST_FACTORS)
        return false;
    return !opens_parts || covers_one_array(sums, bench);
}

static double add_up(sb_recorded_sum *sum, double start, const double *terms, size_t count)
{
    double total = start;
    for (size_t i = 0; i < count; i++) {
        total = sum->is_product ? total * terms[i] : total + terms[i];
        total = sum->type == SB_TYPE_F64 ? total : (float)total;
    }
    sum->least = fmin(sum->least, total);
    sum->most = fmax(sum->most, total);
    return total;
}

// Atomics may arrive in any order: backwards, and then in some drawn at random from a fixed seed.
static void reorder_arrivals(sb_sums *sums, workbench *bench, const node *at, sb_recorded_sum *sum)
{
    bench->arrivals.count = 0;
    for (; at->is_atomic && at->launch == sums->launch; at = &sums->nodes[at->left])
        SB_PUSH(&sums->arena, bench->arrivals, sums->nodes[at->right].value);
    double *arrivals = bench->arrivals.items;
    uint64_t random = 1;
    for (int turn = 0; turn <= SHUFFLES; turn++) {
        add_up(sum, at->value, arrivals, bench->arrivals.count);
        for (uint32_t left = bench->arrivals.count; left > 1; left--) {
            random = random * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
            uint32_t other = (uint32_t)((random >> 32) * left >> 32);
            double swapped = arrivals[other];
            arrivals[other] = arrivals[left - 1];
            arrivals[left - 1] = swapped;
        }
    }
}

bool sb_sums_visit(sb_sums *sums, void (*visit)(void *context, const sb_recorded_sum *sum), void *context)
{
    workbench bench = {0};
    // The last sums stored hold the most terms.
    for (uint32_t i = sums->stored.count; i-- > 0 && bench.visited <= MOST_VISITED;) {
        const stored_sum *stored = &sums->stored.items[i];
        const cell *left =
            stored->node ? NULL : sb_cell_at(sums->cells, stored->allocation, stored->offset, sizeof(float));
        const node *root = &sums->nodes[left ? left->node : stored->node];
        bool gathers_parts = stored->node && root->parts > 1;
        if (!(root->crosses || gathers_parts) || root->launch != sums->launch || !gather_terms(sums, &bench, root))
            continue;
        sb_recorded_sum sum = {&sums->program->steps[root->step],
                               root->is_double ? SB_TYPE_F64 : SB_TYPE_F32,
                               root->is_atomic,
                               !root->is_atomic || sums->nodes[root->right].left,
                               stored->allocation,
                               stored->offset,
                               !stored->is_derived,
                               bench.terms.items,
                               bench.terms.count,
                               root->value,
                               .least = root->value,
                               .most = root->value,
                               .is_product = sums->joins == SB_OP_MUL};
        sum.serial = add_up(&sum, sum.is_product ? 1 : 0, sum.terms, sum.term_count);
        if (root->is_atomic)
            reorder_arrivals(sums, &bench, root, &sum);
        visit(context, &sum);
    }
    return !sums->is_full;
}

// The address from which an addition's term was loaded.
static uint64_t last_key(const sb_sums *sums, const node *sum)
{
    const node *left = &sums->nodes[sum->left], *right = &sums->nodes[sum->right];
    return right->left || (!left->left && left->key > right->key) ? left->key : right->key;
}

bool sb_sums_total(sb_sums *sums, const sb_allocation *allocation, sb_type type, size_t count, sb_total_of_parts *total)
{
    size_t size = sb_type_bits(type) / 8;
    uint32_t node_count = sums->node_count, root = 0, first = 0;
    if (count < 2 || sums->is_full || sums->joins != SB_OP_ADD || node_count + count > MOST_NODES)
        return false;
    *total = (sb_total_of_parts){{.type = type, .allocation = allocation}};
    size_t taken = 0;
    for (const cell *part; taken < count && (part = sb_cell_at(sums->cells, allocation, taken * size, size)); taken++) {
        const node *sum = &sums->nodes[part->node];
        if (part->is_derived || !sum->left || sum->launch != sums->launch)
            break;
        first = taken ? first : part->node;
        total->is_interleaved |= taken == 1 && last_key(sums, sum) - last_key(sums, &sums->nodes[first]) <= size;
        total->sum.step = &sums->program->steps[sums->nodes[first].step];
        total->sum.value = add_up(&total->sum, total->sum.value, &sum->value, 1);
        root = taken ? join(sums, total->sum.step, 0, root, part->node, total->sum.value) : first;
        sums->nodes[root].crosses |= taken > 0;
    }
    workbench bench = {0};
    bool is_total = taken == count && gather_terms(sums, &bench, &sums->nodes[root]) && covers_one_array(sums, &bench);
    sums->node_count = node_count;
    if (!is_total)
        return false;
    total->source = sb_memory_find(sums->memory, bench.leaves.items[0]->key);
    total->sum.terms = bench.terms.items;
    total->sum.term_count = bench.terms.count;
    total->sum.serial = add_up(&total->sum, 0, bench.terms.items, bench.terms.count);
    return true;
}

void sb_sums_store_serial(sb_sums *sums, const sb_recorded_sum *sum, uint8_t *bytes)
{
    cell *stored = (cell *)sb_cell_at(sums->cells, sum->allocation, sum->offset, sizeof(float));
    uint64_t bits = sb_bits_of_real(sum->value, sum->type), serial = sb_bits_of_real(sum->serial, sum->type);
    size_t size = sb_type_bits(sum->type) / 8;
    if (!stored || memcmp(bytes + sum->offset, &bits, size) != 0)
        return;
    memcpy(bytes + sum->offset, &serial, size);
    stored->tag = sb_tag_of(serial, sum->type);
}
