/* Where to check. The aim is that little time passes between checks, next to a burst's length,
 * while hot code runs few of them. Work is in instructions, as the earlier profile implies. */
#include "sampler.h"

#include "profile/flow.h"

/* A call this long pays for a check of its own. */
static const double heavy_work = 1000;
/* A call into another file, or through a pointer. */
static const double unseen_work = 40;
/* A loop gets a check if work per visit, times the square of work per trip, comes to this. So the
 * tighter it is, the longer it must run. */
static const double loop_bar = 5e7, least_loop_work = 2000;
/* Code that holds less than this share of the counts can afford any check. */
static const double rare_share = 1e-4;
/* A check in a loop of so few trips adds little, unless they outlast a burst. */
static const double few = 8, burst_work = 3e5;
static const double guessed_trips = 10;

/* Loops go by the number of their header, and 0 is none. */
typedef struct {
    uint32_t outer;
    double work, visits;
    size_t branches;
    bool exists, calls, walks, has_pragma, has_inner, checked;
    bool passed; /* its block, by check_other_cycles() */
} Loop;

typedef struct {
    Subject *subject;
    const int64_t *edges; /* NULL if nothing is known */
    const uint64_t *counts;
    uint32_t *loop_of;
    Loop *loops;
} Shape;

static void plan_subject(Sampler *sampler, Subject *subject);

static void note_loop(void *context, Block block, Block header, Block outer)
{
    Shape *shape = context;
    const Graph *graph = &shape->subject->graph;
    Loop *loop = &shape->loops[graph_number(graph, header)];

    shape->loop_of[graph_number(graph, block)] = graph_number(graph, header);
    loop->exists = true;
    loop->outer = outer ? graph_number(graph, outer) : 0;
    shape->loops[loop->outer].has_inner = true;
}

static Shape find_shape(Arena *arena, Subject *subject)
{
    Shape shape = {subject, .loop_of = NEW(arena, uint32_t, subject->mapped.block_count),
                   .loops = NEW(arena, Loop, subject->mapped.block_count)};
    Flow flow;

    shim_visit_loops(subject->copy, note_loop, &shape);
    if (subject->earlier && flow_expand(arena, &subject->mapped, subject->earlier, NULL, &flow)) {
        shape.edges = flow.edges;
        shape.counts = allocated(flow_blocks(arena, &flow));
    }
    return shape;
}

static double work_of_call(Sampler *sampler, Value call)
{
    Subject *callee = sampled_subject(sampler, callee_of(call));

    if (!callee)
        return unseen_work;
    /* Every cycle of calls needs a check, or a burst that began in it might never end. Only
     * within one function can LLVM still turn the recursion into a loop, on which a program's stack
     * may depend. */
    if (callee->state == PLANNING) {
        callee->merged = callee->recursive = true;
        return unseen_work;
    }
    plan_subject(sampler, callee);
    return callee->work;
}

static bool steps_through_array(Value instruction)
{
    for (int i = 0; LLVMIsAGetElementPtrInst(instruction) && i < LLVMGetNumOperands(instruction);
         i++) {
        Value operand = LLVMGetOperand(instruction, (unsigned)i);

        if (LLVMIsAPHINode(LLVMIsACastInst(operand) ? LLVMGetOperand(operand, 0) : operand))
            return true;
    }
    return false;
}

/* Adds to each loop around the block, and to loop 0, which stands for the function. */
static void add_block(Sampler *sampler, Shape *shape, uint32_t number)
{
    Block block = shape->subject->graph.blocks[number];
    double work = shape->subject->mapped.blocks.items[number].size;
    bool calls = false;

    EACH_INSTRUCTION (instruction, block) {
        shape->loops[shape->loop_of[number]].walks |= steps_through_array(instruction);
        if (is_real_call(instruction)) {
            work += work_of_call(sampler, instruction);
            calls = true;
        }
    }
    shape->loops[shape->loop_of[number]].has_pragma |= shim_asks_for_vectors(block);
    work *= shape->counts            ? (double)shape->counts[number]
            : shape->loop_of[number] ? guessed_trips
                                     : 1;
    for (uint32_t header = shape->loop_of[number];; header = shape->loops[header].outer) {
        shape->loops[header].work += work;
        shape->loops[header].calls |= calls;
        shape->loops[header].branches +=
            LLVMGetNumSuccessors(LLVMGetBasicBlockTerminator(block)) > 1;
        if (!header)
            break;
    }
}

static bool is_in_loop(const Shape *shape, uint32_t number, uint32_t header)
{
    uint32_t around = shape->loop_of[number];

    while (around && around != header)
        around = shape->loops[around].outer;
    return around;
}

static void count_visits(Shape *shape)
{
    const MappedFunction *mapped = &shape->subject->mapped;

    for (size_t i = 0; shape->edges && i < mapped->edges.count; i++) {
        const MappedEdge *edge = &mapped->edges.items[i];

        if (!is_in_loop(shape, edge->from, edge->to) && shape->edges[i] > 0)
            shape->loops[edge->to].visits += (double)shape->edges[i];
    }
}

static double at_least_one(double count)
{
    return count > 1 ? count : 1;
}

static bool is_rare(const Sampler *sampler, double count)
{
    return count <= rare_share * (double)sampler->weight;
}

static bool wants_check(const Sampler *sampler, const Shape *shape, uint32_t header)
{
    const Loop *loop = &shape->loops[header];
    double per_visit = loop->work / at_least_one(loop->visits);
    /* What was rare may be a main loop in production. */
    bool may_grow = !loop->outer && (loop->calls || loop->has_inner);

    if (loop->has_pragma)
        return false;
    /* With no profile at all, only a straight walk over an array is spared: it soon ends, and a
     * check would keep it from being vectorized. */
    if (!sampler->weight)
        return loop->calls || loop->branches > 1 || !loop->walks;
    if (!shape->counts)
        return may_grow && per_visit >= heavy_work;

    double trips = (double)shape->counts[header], calls = (double)shape->counts[BLOCK_ENTRY];
    double per_trip = loop->work / at_least_one(trips);
    if (may_grow && is_rare(sampler, trips) && is_rare(sampler, calls) &&
        (calls <= few || per_visit >= heavy_work))
        return true;
    return per_visit >= least_loop_work && per_visit * per_trip * per_trip >= loop_bar &&
           (trips >= few * loop->visits || per_visit >= burst_work);
}

/* The loops around a switch get one too. Otherwise they could be entered through it, in their
 * middle, and LLVM would no longer treat them as loops. */
static void check_with_outer_loops(Shape *shape, uint32_t header)
{
    for (; header; header = shape->loops[header].outer)
        shape->loops[header].checked = true;
}

/* A cycle with several entries is no loop to LLVM. In reverse postorder it has an edge that leads
 * back, and not to the head of a loop around it. */
static void check_other_cycles(void *context, Block block)
{
    Shape *shape = context;
    const Graph *graph = &shape->subject->graph;
    Value end = LLVMGetBasicBlockTerminator(block);
    uint32_t from = graph_number(graph, block);

    shape->loops[from].passed = true;
    for (unsigned i = 0; i < LLVMGetNumSuccessors(end); i++) {
        uint32_t to = graph_number(graph, LLVMGetSuccessor(end, i));

        if (shape->loops[to].passed && !is_in_loop(shape, from, to)) {
            shape->loops[to].checked = true;
            check_with_outer_loops(shape, shape->loop_of[to]);
        }
    }
}

/* Such cycles are often tight, so they check only where a call may far outlast a burst. */
static bool wants_checks_in_other_cycles(const Sampler *sampler, const Subject *subject)
{
    enum { BURSTS = 30 };

    return !subject->dispatch && (is_rare(sampler, (double)subject->mapped.earlier_weight) ||
                                  subject->work >= BURSTS * burst_work);
}

static bool can_switch_at(Block header)
{
    return !shim_label_address(header) && !LLVMIsALandingPadInst(first_after_phis(header));
}

static void choose_switches(Sampler *sampler, Shape *shape)
{
    Subject *subject = shape->subject;
    uint32_t dispatch = 0;

    if (subject->dispatch) {
        dispatch = graph_number(&subject->graph, LLVMGetInstructionParent(subject->dispatch));
        APPEND(&sampler->arena, &subject->mapped.switches) = dispatch;
        check_with_outer_loops(shape, shape->loop_of[dispatch]);
    }
    if (has_attribute(subject->function, "alwaysinline") || !limits_allow_switches(subject->copy) ||
        jumps_keep_stack_arguments(subject->function))
        return;
    if (wants_checks_in_other_cycles(sampler, subject))
        shim_visit_in_order(subject->copy, check_other_cycles, shape);
    for (uint32_t header = BLOCK_FIRST; header < subject->mapped.block_count; header++)
        if (shape->loops[header].exists && wants_check(sampler, shape, header))
            check_with_outer_loops(shape, header);
    for (uint32_t header = BLOCK_FIRST; header < subject->mapped.block_count; header++)
        if (shape->loops[header].checked && header != dispatch &&
            can_switch_at(subject->graph.blocks[header]))
            APPEND(&sampler->arena, &subject->mapped.switches) = header;
}

static void plan_subject(Sampler *sampler, Subject *subject)
{
    if (subject->state != UNPLANNED)
        return;
    subject->state = PLANNING;

    Arena arena = {0};
    Shape shape = find_shape(&arena, subject);
    for (uint32_t number = BLOCK_FIRST; number < subject->mapped.block_count; number++)
        add_block(sampler, &shape, number);
    count_visits(&shape);
    subject->work =
        shape.loops[0].work / (shape.counts ? at_least_one((double)shape.counts[BLOCK_ENTRY]) : 1);
    /* The definition that is linked comes from elsewhere, and may have no check. */
    if (subject->dispatch || !is_defined_elsewhere(subject->function)) {
        choose_switches(sampler, &shape);
        /* A short function spends its time in callees, which have checks of their own. */
        subject->heavy = subject->work >= heavy_work && !is_short(subject->function) &&
                         !has_attribute(subject->function, "alwaysinline");
    }
    subject->hot = !is_rare(sampler, (double)subject->mapped.earlier_weight);
    subject->merged |= subject->mapped.switches.count > 0;
    subject->state = PLANNED;
    arena_free(&arena);
}

/* No check governs such a call. But in a caller that was left for its arithmetic, one that stayed
 * after inlining a short leaf could keep a loop from being vectorized. */
static EntryCheck check_for_unsampled_callers(const Sampler *sampler, Value function)
{
    EntryCheck check = CHECK_NONE;

    EACH_USE (use, function) {
        Value user = LLVMIsAInstruction(LLVMGetUser(use));

        if (!user || sampled_subject(sampler, function_of(user)) || is_copy(function_of(user)))
            continue;

        const Subject *caller = find_subject(sampler, function_of(user));
        if (!caller || caller->mapped.left != LEFT_FLOATS || !is_short(function) ||
            makes_calls(function, NULL))
            return CHECK_REAL;
        check = CHECK_PHANTOM;
    }
    return check;
}

static EntryCheck choose_entry_check(const Sampler *sampler, const Subject *subject)
{
    Value function = subject->function;
    EntryCheck least = check_for_unsampled_callers(sampler, function);

    if (subject->merged || subject->heavy || least == CHECK_REAL)
        return CHECK_REAL;
    if (is_defined_elsewhere(function))
        return CHECK_NONE;
    return !has_local_linkage(function) || shim_is_address_taken(function) ? CHECK_PHANTOM : least;
}

void plan_checks(Sampler *sampler)
{
    for (size_t i = 0; i < sampler->subjects.count; i++)
        if (!sampler->subjects.items[i].mapped.left)
            plan_subject(sampler, &sampler->subjects.items[i]);
    for (size_t i = 0; i < sampler->subjects.count; i++)
        sampler->subjects.items[i].check = choose_entry_check(sampler, &sampler->subjects.items[i]);
}
