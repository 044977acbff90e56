#include "analysis/values/graph.h"

#include "analysis/common/naming.h"
#include "analysis/values/cells.h"
#include "base/map.h"
#include "comparison/log.h"
#include "semantics/host_math.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

// A launch may fill a part of the room that is left, and as much again with nothing but its stores.
enum { CAPACITY = 12 << 20, PARTS = 4, LEAST_SHARE = 1 << 16, RECENT_BITS = 16 };

// A step may need a site for each of these.
enum { SITE_MAIN, SITE_PRODUCT, SITE_UPDATE, SITE_OPERAND, SITES_OF_STEP = SITE_OPERAND + 3 };

typedef struct cell {
    sb_tag node;
    uint32_t low_bits; // of the value, to recognise one that was moved as an integer
} cell;

struct sb_value_graph {
    sb_cells *cells;
    sb_log *log;
    sb_gpu_operation *nodes;
    sb_arena arena;
    sb_map sites;
    uint32_t
        recent[1 << RECENT_BITS]; // by hash, so that threads share a node for the same operation on the same values

    const sb_launch_info *info;
    uint32_t launch_node;
    uint64_t end_of_all, end_of_stores;
    uint16_t (*step_sites)[SITES_OF_STEP];
    sb_observer observer;
};

static sb_precision precision_of(sb_type type)
{
    return type == SB_TYPE_F64   ? SB_PRECISION_DOUBLE
           : type == SB_TYPE_F32 ? SB_PRECISION_SINGLE
           : sb_is_half(type)    ? SB_PRECISION_HALF
                                 : SB_PRECISION_INTEGER;
}

static double value_of(uint64_t bits, sb_type type)
{
    if (precision_of(type) != SB_PRECISION_INTEGER)
        return sb_real_of_bits(bits, type);
    unsigned unused = 64 - sb_type_bits(type);
    return sb_type_bits(type) < 32 && sb_kind_of(type) != SB_KIND_SIGNED
               ? (double)(bits << unused >> unused)
               : (double)((int64_t)(bits << unused) >> unused);
}

static uint16_t site_for(sb_value_graph *graph, const void *identity, uintptr_t role, sb_site_description description)
{
    uintptr_t key[] = {(uintptr_t)identity, role, (uintptr_t)description.place.file, (uintptr_t)description.place.line};
    uint16_t *site = SB_RECORD(&graph->arena, &graph->sites, key, uint16_t);
    if (!*site)
        *site = (uint16_t)sb_log_site(graph->log, &description, graph->info->kernel);
    return *site;
}

static uint16_t site_of(sb_value_graph *graph, const sb_step *step, unsigned role, sb_operation_kind kind, sb_type type,
                        const char *name)
{
    uint16_t *site = &graph->step_sites[step->index][role];
    if (!*site)
        *site = site_for(graph, step, role,
                         (sb_site_description){sb_place_of_step(graph->info, step), kind, precision_of(type), name});
    return *site;
}

static bool is_access(const sb_value_graph *graph, const sb_gpu_operation *node)
{
    sb_operation_kind kind = graph->log->sites[node->site].kind;
    return kind == SB_OPERATION_LOAD || kind == SB_OPERATION_STORE;
}

static uint32_t add_node(sb_value_graph *graph, sb_gpu_operation node)
{
    uint64_t bits = sb_bits_of_double(node.value), element = is_access(graph, &node) ? node.element : 0;
    uint64_t hash = ((bits ^ bits >> 32) + node.site) * SB_GOLDEN_RATIO;
    hash = (hash + ((uint64_t)node.operands[0] << 32 | node.operands[1]) + element) * SB_GOLDEN_RATIO;
    graph->log->sites[node.site].logged++;
    uint32_t *recent = &graph->recent[hash >> (64 - RECENT_BITS)];
    const sb_gpu_operation *twin = &graph->nodes[*recent];
    if (*recent > graph->launch_node && twin->site == node.site && sb_bits_of_double(twin->value) == bits &&
        twin->operands[0] == node.operands[0] && twin->operands[1] == node.operands[1] &&
        (!is_access(graph, &node) || twin->element == node.element))
        return *recent;
    if (graph->log->count >= graph->end_of_stores)
        return 0;
    graph->nodes[graph->log->count] = node;
    return *recent = (uint32_t)graph->log->count++;
}

// The node that a cell names, if it still has this value. One that was taken for an integer learns its real type here.
static uint32_t node_in(sb_value_graph *graph, const cell *held, uint64_t bits, sb_type type)
{
    if (!held || !held->node)
        return 0;
    sb_gpu_operation *node = &graph->nodes[held->node];
    bool is_real = precision_of(type) != SB_PRECISION_INTEGER, was_real = node->precision != SB_PRECISION_INTEGER;
    if (is_real && was_real)
        return fabs(node->value) == fabs(value_of(bits, type)) || isnan(node->value) ? held->node : 0;
    if ((uint16_t)held->low_bits != (uint16_t)bits || (sb_type_bits(type) > 16 && held->low_bits != (uint32_t)bits))
        return 0;
    if (is_real) {
        node->value = value_of(bits, type);
        node->precision = (uint8_t)precision_of(type);
    }
    return held->node;
}

static uint32_t node_of_source(sb_value_graph *graph, const sb_warp *warp, sb_slot slot, unsigned lane)
{
    if (slot.width < SB_WIDTH_32)
        return 0;
    sb_cell_row row = sb_cells_in(graph->cells, warp, slot);
    return row.held >> lane & 1
               ? node_in(graph, (const cell *)row.cells + lane, sb_slot_value(warp, slot, lane), slot.type)
               : 0;
}

// A source that has no node gets one as an input.
static uint32_t operand(sb_value_graph *graph, const sb_warp *warp, const sb_step *step, unsigned source, unsigned lane)
{
    sb_slot slot = step->sources[source];
    if (source >= step->source_count || slot.width < SB_WIDTH_32)
        return 0;
    return node_of_source(graph, warp, slot, lane)
               ?: add_node(graph,
                           (sb_gpu_operation){value_of(sb_slot_value(warp, slot, lane), slot.type),
                                              .site = site_of(graph, step, SITE_OPERAND + source, SB_OPERATION_INPUT,
                                                              slot.type, slot.is_literal ? SB_LITERAL : NULL),
                                              .precision = (uint8_t)precision_of(slot.type)});
}

static sb_operation_kind kind_of(const sb_step *step)
{
    switch (step->form.op) {
    case SB_OP_ADD:
    case SB_OP_MAD:
    case SB_OP_FMA: return SB_OPERATION_ADD;
    case SB_OP_SUB: return SB_OPERATION_SUBTRACT;
    case SB_OP_MUL: return SB_OPERATION_MULTIPLY;
    case SB_OP_DIV:
    case SB_OP_RCP: return SB_OPERATION_DIVIDE;
    case SB_OP_MIN:
    case SB_OP_MAX:
    case SB_OP_ABS:
    case SB_OP_NEG:
    case SB_OP_SELP:
    case SB_OP_COPYSIGN: return SB_OPERATION_SELECT;
    case SB_OP_CVT: return SB_OPERATION_CONVERT;
    case SB_OP_SET:
    case SB_OP_SETP: return SB_OPERATION_COMPARE;
    default: return SB_OPERATION_FUNCTION;
    }
}

static uint32_t compute(sb_value_graph *graph, const sb_warp *warp, const sb_step *step, const void *result,
                        unsigned lane)
{
    sb_op op = step->form.op;
    sb_type type = op == SB_OP_SETP ? step->sources[0].type : step->result.type;
    sb_gpu_operation node = {value_of(sb_lane_value(result, step->result.width, lane), step->result.type),
                             .thread = (uint32_t)sb_thread_number(warp, lane, sb_volume(graph->info->launch->block)),
                             .site = site_of(graph, step, SITE_MAIN, kind_of(step), type,
                                             op == SB_OP_MATH ? sb_math_name(step->form.function) : sb_op_name(op)),
                             .precision = (uint8_t)precision_of(type)};
    for (unsigned i = 0; i < 2; i++)
        node.operands[i] = operand(graph, warp, step, i, lane);
    bool is_fused = op == SB_OP_FMA || op == SB_OP_MAD || (op == SB_OP_MATH && step->form.function == SB_MATH_fma);
    if (is_fused) {
        sb_gpu_operation product = node;
        product.value = graph->nodes[node.operands[0]].value * graph->nodes[node.operands[1]].value;
        product.site = site_of(graph, step, SITE_PRODUCT, SB_OPERATION_MULTIPLY, type, NULL);
        node.operands[0] = add_node(graph, product);
        node.operands[1] = operand(graph, warp, step, 2, lane);
    }
    // A choice between values that were moved as integers.
    for (unsigned i = 0; op == SB_OP_SELP && i < 2; i++)
        if (sb_slot_value(warp, step->sources[2], lane) != i) {
            node.value = graph->nodes[node.operands[i]].value;
            node.precision = graph->nodes[node.operands[i]].precision;
        }
    return add_node(graph, node);
}

// Integer arithmetic counts only on data, and is otherwise addressing.
static bool is_logged(sb_value_graph *graph, const sb_warp *warp, const sb_step *step, unsigned lane)
{
    if (precision_of(step->form.type) != SB_PRECISION_INTEGER)
        return true;
    for (unsigned i = 0; i < step->source_count; i++)
        if (node_of_source(graph, warp, step->sources[i], lane))
            return true;
    return false;
}

static bool only_moves(const sb_step *step)
{
    sb_op op = step->form.op;
    bool is_integral = precision_of(step->form.type) == SB_PRECISION_INTEGER &&
                       precision_of(step->form.source_type) == SB_PRECISION_INTEGER;
    return op == SB_OP_MOV || !step->result.width || (op == SB_OP_CVT && is_integral) ||
           (step->result.width == SB_WIDTH_PREDICATE && (op != SB_OP_SETP || is_integral));
}

static bool has_room(sb_value_graph *graph)
{
    if (graph->log->count < graph->end_of_all)
        return true;
    graph->observer.wants_steps = false;
    graph->nodes[graph->launch_node].is_partial = true;
    return false;
}

static void on_step(void *self, const sb_warp *warp, const sb_step *step, void *result)
{
    sb_value_graph *graph = self;
    if (!has_room(graph))
        return;
    if (only_moves(step)) {
        sb_cells_step(graph->cells, warp, step);
        return;
    }
    cell made[SB_LANES];
    sb_lanes held = 0;
    SB_EACH_LANE (lane, warp->active) {
        made[lane] = (cell){is_logged(graph, warp, step, lane) ? compute(graph, warp, step, result, lane) : 0,
                            (uint32_t)sb_lane_value(result, step->result.width, lane)};
        held |= (sb_lanes)(made[lane].node != 0) << lane;
    }
    if (step->result.width == SB_WIDTH_PREDICATE)
        return;
    cell *out = (cell *)sb_cells_out(graph->cells, warp, step->result, held);
    SB_EACH_LANE (lane, held)
        out[lane] = made[lane];
}

// A load or a store of `bits`, which came from the node `source` if that is not 0.
static cell access_node(sb_value_graph *graph, const sb_warp *warp, const sb_access *access, unsigned lane,
                        sb_operation_kind kind, uint32_t source, uint64_t bits)
{
    const sb_step *step = access->step;
    const sb_allocation *allocation = access->allocation;
    uint64_t offset = access->offsets[lane];
    const sb_array_view *array = allocation ? sb_array_at(graph->info, allocation, allocation->address + offset) : NULL;
    sb_type type = array && array->type && sb_type_bits(array->type) == 8 * access->size &&
                           array->type != SB_TYPE_PRED && !sb_is_real(step->form.type)
                       ? array->type
                       : step->form.type;
    unsigned role = kind == SB_OPERATION_LOAD ? SITE_MAIN : SITE_PRODUCT;
    uint16_t site =
        graph->step_sites[step->index][role]
            ?: site_of(graph, step, role, kind, type,
                       allocation ? sb_name_array(graph->info, allocation, allocation->address + offset).text
                                  : sb_name_variable(step->variable, access->space).text);
    sb_gpu_operation node = {
        value_of(bits, type),
        {source, graph->observer.wants_steps ? node_of_source(graph, warp, step->sources[0], lane) : 0},
        .element = (uint32_t)((offset - (array ? array->address - allocation->address : 0)) / access->size),
        .site = site,
        .precision = (uint8_t)precision_of(type),
        .is_global = allocation};
    if (source && node.precision == SB_PRECISION_INTEGER) {
        node.value = graph->nodes[source].value;
        node.precision = graph->nodes[source].precision;
    }
    return (cell){add_node(graph, node), (uint32_t)bits};
}

// The value that an atomic leaves, from the one that it found.
static uint32_t update(sb_value_graph *graph, const sb_warp *warp, const sb_access *access, unsigned lane,
                       uint32_t found)
{
    const sb_step *step = access->step;
    sb_modifier operation = step->form.operation;
    uint32_t given = operand(graph, warp, step, operation == SB_MOD_CAS ? 2 : 1, lane);
    if (operation == SB_MOD_EXCH || operation == SB_MOD_CAS)
        return access->after[lane] == access->before[lane] ? found : given;
    sb_operation_kind kind = operation == SB_MOD_ADD                              ? SB_OPERATION_ADD
                             : operation == SB_MOD_MIN || operation == SB_MOD_MAX ? SB_OPERATION_SELECT
                                                                                  : SB_OPERATION_FUNCTION;
    return add_node(graph,
                    (sb_gpu_operation){value_of(access->after[lane], step->form.type),
                                       {found, given},
                                       {(uint32_t)sb_thread_number(warp, lane, sb_volume(graph->info->launch->block))},
                                       site_of(graph, step, SITE_UPDATE, kind, step->form.type, NULL),
                                       (uint8_t)precision_of(step->form.type)});
}

static bool is_pointer(const sb_value_graph *graph, const sb_access *access, unsigned lane)
{
    return access->size == 8 && access->step->form.type != SB_TYPE_F64 &&
           sb_memory_nearest(graph->info->launch->memory, access->before[lane]);
}

static void on_access(void *self, const sb_warp *warp, const sb_access *access)
{
    sb_value_graph *graph = self;
    const sb_step *step = access->step;
    bool is_whole = has_room(graph);
    if (!is_whole && (access->kind == SB_ACCESS_LOAD || !access->allocation))
        return;
    if (access->space == SB_MOD_LOCAL) {
        sb_cells_access(graph->cells, warp, access);
        return;
    }
    cell loaded[SB_LANES];
    sb_lanes held = 0;
    SB_EACH_LANE (lane, access->lanes) {
        // Cells are not kept for single bytes.
        cell *kept = access->size > 1
                         ? sb_cell_accessed(graph->cells, warp, access, lane, access->kind != SB_ACCESS_LOAD)
                         : NULL;
        uint32_t earlier = node_in(graph, kept, access->before[lane], step->form.type);
        loaded[lane] = (cell){0};
        if (is_whole && access->kind != SB_ACCESS_STORE && !is_pointer(graph, access, lane))
            loaded[lane] = access_node(graph, warp, access, lane, SB_OPERATION_LOAD, earlier, access->before[lane]);
        held |= (sb_lanes)(loaded[lane].node != 0) << lane;
        if (access->kind == SB_ACCESS_LOAD)
            continue;
        uint32_t source = !is_whole                         ? 0
                          : access->kind == SB_ACCESS_STORE ? operand(graph, warp, step, 1, lane)
                                                            : update(graph, warp, access, lane, loaded[lane].node);
        cell stored = access_node(graph, warp, access, lane, SB_OPERATION_STORE, source, access->after[lane]);
        if (earlier > graph->launch_node && earlier != stored.node)
            graph->nodes[earlier].is_overwritten = true;
        if (kept)
            *kept = stored;
    }
    if (!step->result.width || !is_whole)
        return;
    sb_warp accessing = *warp;
    accessing.active = access->lanes;
    cell *out = (cell *)sb_cells_out(graph->cells, &accessing, step->result, held);
    SB_EACH_LANE (lane, held)
        out[lane] = loaded[lane];
}

sb_observer *sb_value_graph_observer(sb_value_graph *graph, const sb_launch_info *info)
{
    uint64_t count = graph->log->count, share = (CAPACITY - count) / PARTS;
    graph->log->is_cut_short = share < LEAST_SHARE;
    if (graph->log->is_cut_short)
        return NULL;
    graph->info = info;
    graph->launch_node = (uint32_t)graph->log->count++;
    graph->nodes[graph->launch_node] = (sb_gpu_operation){
        (double)info->number,
        .site = site_for(graph, info->launch->program, 0, (sb_site_description){info->place, SB_OPERATION_LAUNCH})};
    graph->end_of_all = count + share;
    graph->end_of_stores = count + 2 * share;
    free(graph->step_sites);
    graph->step_sites = NULL;
    graph->step_sites = sb_need(calloc(info->launch->program->step_count, sizeof *graph->step_sites));
    graph->observer = sb_cells_observer(graph->cells, info->launch, graph);
    graph->observer.step = on_step;
    graph->observer.access = on_access;
    return &graph->observer;
}

void sb_value_graph_notify(void *self, const sb_host_event *event)
{
    const sb_value_graph *graph = self;
    const sb_transfer *copy = event->transfer;
    if (event->kind == SB_HOST_TRANSFER && copy->to)
        sb_cells_copy(graph->cells, copy->to, copy->to_offset, copy->from, copy->from_offset, copy->size);
    else if (event->kind == SB_HOST_FREE)
        sb_cells_copy(graph->cells, event->allocation, 0, NULL, 0, event->allocation->size);
}

sb_value_graph *sb_value_graph_new(const char *folder)
{
    sb_log *log = sb_log_create(folder, SB_GPU_LOG, CAPACITY, sizeof(sb_gpu_operation));
    if (!log)
        sb_raise(SB_INVALID, "cannot make a log in %s: %s", folder, strerror(errno));
    log->count = 1; // node 0 stands for none
    sb_value_graph *graph = sb_need(calloc(1, sizeof *graph));
    graph->cells = sb_cells_new(sizeof(cell));
    graph->log = log;
    graph->nodes = (sb_gpu_operation *)log->records;
    return graph;
}

void sb_value_graph_delete(sb_value_graph *graph)
{
    if (!graph)
        return;
    sb_cells_delete(graph->cells);
    sb_log_close(graph->log);
    sb_arena_free(&graph->arena);
    free(graph->step_sites);
    free(graph);
}
