/* Reads each function's graph as it was written, and tags the candidates for its witnesses. */
#include "witnesses.h"

#include "base/digest.h"

#include <stdlib.h>

/* Of one block. More would seldom help, and each slows the compile. */
enum { MOST_CANDIDATES = 6 };

typedef struct {
    SourceWatch *watch;
    size_t origin;
    SourceFunction *source;
    Table numbers;
    uint32_t *ways_in, *last_from; /* for each block */
} Reader;

Candidate *candidate_at(const SourceWatch *watch, Value instruction)
{
    Value tag = LLVMHasMetadata(instruction) ? LLVMGetMetadata(instruction, watch->tag_kind) : NULL;
    size_t index;

    return tag && index_find(&watch->candidate_index, tag, &index) ? &watch->candidates.items[index]
                                                                   : NULL;
}

Origin *origin_called(const SourceWatch *watch, Value instruction)
{
    Value callee = is_call(instruction) ? LLVMGetCalledValue(instruction) : NULL;
    size_t index;

    while (callee && LLVMIsAGlobalAlias(callee))
        callee = LLVMAliasGetAliasee(callee);
    return callee && index_find(&watch->origin_index, callee, &index) ? &watch->origins.items[index]
                                                                      : NULL;
}

static bool chooses(Value instruction)
{
    return LLVMIsABranchInst(instruction) && LLVMIsConditional(instruction);
}

/* Local variables are soon turned into values, and their loads and stores go. */
static bool may_last(Value instruction)
{
    LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);

    if (opcode == LLVMLoad || opcode == LLVMStore)
        return !LLVMIsAAllocaInst(LLVMGetOperand(instruction, opcode == LLVMStore));
    return is_call(instruction) || opcode == LLVMAtomicRMW || LLVMIsACmpInst(instruction) ||
           LLVMIsABinaryOperator(instruction);
}

static void set_candidate(SourceWatch *watch, Value instruction, size_t index)
{
    LLVMContextRef context = LLVMGetModuleContext(watch->module);
    LLVMMetadataRef number = LLVMValueAsMetadata(constant_64(context, index));
    Value tag = LLVMMetadataAsValue(context, LLVMMDNodeInContext2(context, &number, 1));

    LLVMSetMetadata(instruction, watch->tag_kind, tag);
    index_add(&watch->arena, &watch->candidate_index, tag, index);
}

static void add_candidate(SourceWatch *watch, Value instruction, Candidate candidate)
{
    set_candidate(watch, instruction, watch->candidates.count);
    APPEND(&watch->arena, &watch->candidates) = candidate;
}

static void add_edge(Reader *reader, uint32_t from, uint32_t to)
{
    if (reader->ways_in[to] && reader->last_from[to] == from)
        return;
    reader->ways_in[to]++;
    reader->last_from[to] = from;
    APPEND(&reader->watch->arena, &reader->source->graph.edges) =
        (MappedEdge){.from = from, .to = to};
}

/* A block that is nothing but `unreachable` gets no way out, which says that it never runs. */
static void read_edges(Reader *reader, Block block, uint32_t number)
{
    Value end = LLVMGetBasicBlockTerminator(block);
    size_t to = 0;

    for (unsigned i = 0; i < LLVMGetNumSuccessors(end); i++) {
        index_find(&reader->numbers, LLVMGetSuccessor(end, i), &to);
        add_edge(reader, number, (uint32_t)to);
    }
    if (!LLVMGetNumSuccessors(end) &&
        !(LLVMIsAUnreachableInst(end) && end == LLVMGetFirstInstruction(block)))
        add_edge(reader, number, BLOCK_EXIT);
}

/* Clang places a branch at its `if` or `&&`, which need not be the line of what it tests. */
static Value chooser_of(Value end)
{
    Value condition = LLVMIsABranchInst(end) ? LLVMIsAInstruction(LLVMGetCondition(end)) : NULL;

    return condition && !LLVMIsAPHINode(condition) && LLVMGetDebugLocLine(condition) ? condition
                                                                                     : end;
}

/* A landing pad is on no line of its own. */
static void read_lines(Reader *reader, Block block, uint32_t number)
{
    MappedFunction *graph = &reader->source->graph;
    Arena *arena = &reader->watch->arena;
    MappedLine last = {.file = graph->file};

    if (LLVMIsALandingPadInst(first_after_phis(block)))
        return;
    EACH_INSTRUCTION (instruction, block) {
        unsigned ways = LLVMGetNextInstruction(instruction) || is_call(instruction)
                            ? 0
                            : LLVMGetNumSuccessors(instruction);

        if (!does_work(instruction))
            continue;

        Value placed = ways > 1 ? chooser_of(instruction) : instruction;
        MappedLine place = place_of(arena, placed, number, last.file);
        bool is_new = place.line && (place.line != last.line || place.file != last.file);
        if (is_new)
            APPEND(arena, &graph->lines) = last = place;
        if (is_new && LLVMIsABranchInst(placed))
            reader->source->marks[number] |= SOURCE_JUMPS;
        if (ways > 1 && place.line)
            reader->source->marks[number] |= SOURCE_BRANCHES;
    }
}

/* A call may be inlined. What follows it may then follow a join, and it does not use up one of the
 * block's candidates. */
static void read_candidates(Reader *reader, Block block, uint32_t number)
{
    SourceWatch *watch = reader->watch;
    Origin *origin = &watch->origins.items[reader->origin];
    Candidate candidate = {reader->origin, number, .follows_join = reader->ways_in[number] > 1};
    size_t count = 0;

    EACH_INSTRUCTION (instruction, block) {
        Origin *callee = origin_called(watch, instruction);

        candidate.is_landing_pad = LLVMIsALandingPadInst(instruction);
        if (!origin->is_hidden && count < MOST_CANDIDATES &&
            (candidate.is_landing_pad || (may_last(instruction) && does_work(instruction)))) {
            add_candidate(watch, instruction, candidate);
            count += !callee;
        }
        if (!callee)
            continue;
        candidate.follows_join = true;
        APPEND(&watch->arena, &origin->callees) = (size_t)(callee - watch->origins.items);
        if (callee->is_local && !callee->is_address_taken)
            APPEND(&watch->arena, &callee->source.callers) =
                (SourceBlock){reader->source->key, number};
    }

    Value end = LLVMGetBasicBlockTerminator(block);
    if (!origin->is_hidden && chooses(end) &&
        LLVMGetSuccessor(end, 0) != LLVMGetSuccessor(end, 1)) {
        add_candidate(watch, end, (Candidate){reader->origin, number, .kind = OF_BRANCH});
        APPEND(&watch->arena, &watch->candidates) =
            (Candidate){reader->origin, number, .kind = OF_TURNED_BRANCH};
    }
}

/* Each compile may spell a header's path differently, so files are no part of it. */
static uint64_t key_of(Value function, const MappedFunction *graph)
{
    char *name = allocated(shim_profile_name(function));
    uint64_t key = table_mix(digest_name(name), graph->line);

    free(name);
    if (graph->owner)
        key = table_mix(key, digest_name(graph->owner));
    for (size_t i = 0; i < graph->edges.count; i++)
        key = table_mix(table_mix(key, graph->edges.items[i].from), graph->edges.items[i].to);
    for (size_t i = 0; i < graph->lines.count; i++)
        key = table_mix(table_mix(key, graph->lines.items[i].block), graph->lines.items[i].line);
    return table_mix(key, graph->block_count);
}

static void read_function(SourceWatch *watch, Value function, size_t index)
{
    Origin *origin = &watch->origins.items[index];
    MappedFunction *graph = &origin->source.graph;
    uint32_t count = BLOCK_FIRST + LLVMCountBasicBlocks(function), number = BLOCK_FIRST;
    Reader reader = {watch, index, &origin->source,
                     .ways_in = NEW(&watch->scratch, uint32_t, count),
                     .last_from = NEW(&watch->scratch, uint32_t, count)};

    graph->block_count = count;
    origin->source.marks = NEW(&watch->arena, uint8_t, count);
    EACH_BLOCK (block, function)
        index_add(&watch->scratch, &reader.numbers, block, number++);
    add_edge(&reader, BLOCK_ENTRY, number = BLOCK_FIRST);
    EACH_BLOCK (block, function) {
        read_edges(&reader, block, number);
        read_lines(&reader, block, number++);
    }
    origin->source.key = key_of(function, graph);
    origin->first_candidate = watch->candidates.count;
    number = BLOCK_FIRST;
    EACH_BLOCK (block, function)
        read_candidates(&reader, block, number++);
    origin->candidate_count = watch->candidates.count - origin->first_candidate;
}

static void add_origin(SourceWatch *watch, Value function, const char *usual_file)
{
    Arena *arena = &watch->arena;
    MappedLine place = place_of(arena, function, 0, usual_file);

    shim_set_tag(function, ORIGIN_TAG, arena_format(arena, "%zu", watch->origins.count));
    index_add(arena, &watch->origin_index, function, watch->origins.count);
    APPEND(arena, &watch->origins) = (Origin){
        .source.graph = {arena_text(arena, name_of(function)), place.file, .line = place.line},
        .is_local = has_local_linkage(function),
        .is_address_taken = shim_is_address_taken(function),
        .is_hidden = !place.line || !is_counted_by_llvm(function) ||
                     is_defined_elsewhere(function) || has_attribute(function, "presplitcoroutine"),
        .runs_at_start = text_starts_with(name_of(function), "_GLOBAL__"),
    };
}

/* Two programs may each have a `main` with the same graph. */
static void read_owners(SourceWatch *watch)
{
    ProgramMap map = {0};

    for (size_t i = 0; i < watch->origins.count; i++)
        APPEND(&map.arena, &map.functions) = watch->origins.items[i].source.graph;
    owners_read(watch->module, true, &map);
    for (size_t i = 0; i < watch->origins.count; i++)
        watch->origins.items[i].source.graph.owner = map.functions.items[i].owner;
    arena_absorb(&watch->arena, &map.arena);
}

SourceWatch *source_watch_begin(LLVMModuleRef module)
{
    if (!map_suits(module))
        return NULL;

    SourceWatch *watch = allocated(calloc(1, sizeof *watch));
    const char *file = "";
    size_t index = 0;

    watch->module = module;
    watch->tag_kind = metadata_kind(LLVMGetModuleContext(module), ORIGIN_TAG);
    EACH_FUNCTION (function, module) {
        if (!LLVMIsDeclaration(function)) {
            add_origin(watch, function, file);
            file = watch->origins.items[watch->origins.count - 1].source.graph.file;
        }
    }
    read_owners(watch);
    EACH_FUNCTION (function, module)
        if (!LLVMIsDeclaration(function))
            read_function(watch, function, index++);
    return watch;
}

/* What has to stay the same for a tag to keep its meaning. InstCombine moves instructions down into
 * other blocks, and turns branches around. SimplifyCFG joins the tests of two branches. */
static uintptr_t bearing_of(Value instruction, bool combines)
{
    if (!chooses(instruction))
        return (uintptr_t)LLVMGetInstructionParent(instruction);
    return combines ? (uintptr_t)LLVMGetSuccessor(instruction, 0)
                    : (uintptr_t)LLVMGetCondition(instruction);
}

static Value first_to_watch(Block block, bool combines)
{
    return combines ? LLVMGetFirstInstruction(block) : LLVMGetBasicBlockTerminator(block);
}

static bool is_watched(Value instruction, bool combines)
{
    return LLVMHasMetadata(instruction) && (combines || chooses(instruction));
}

static bool has_one_block(Value function)
{
    return LLVMGetFirstBasicBlock(function) == LLVMGetLastBasicBlock(function);
}

void source_watch_before(SourceWatch *watch, Value function, bool combines)
{
    if (has_one_block(function))
        return;
    arena_free(&watch->scratch);
    watch->bearings = (Table){0};
    EACH_BLOCK (block, function)
        for (Value at = first_to_watch(block, combines); at; at = LLVMGetNextInstruction(at))
            if (is_watched(at, combines))
                index_add(&watch->scratch, &watch->bearings, at, bearing_of(at, combines));
}

/* An instruction that was not there before is a copy, which has its tag by mistake. */
static void check_bearing(SourceWatch *watch, Value instruction, bool combines)
{
    size_t before = 0;

    if (index_find(&watch->bearings, instruction, &before) &&
        before == bearing_of(instruction, combines))
        return;

    const Candidate *candidate = candidate_at(watch, instruction);
    if (candidate && combines && chooses(instruction) &&
        before == (uintptr_t)LLVMGetSuccessor(instruction, 1))
        set_candidate(watch, instruction,
                      (size_t)(candidate + (candidate->kind == OF_BRANCH ? 1 : -1) -
                               watch->candidates.items));
    else if (candidate)
        LLVMSetMetadata(instruction, watch->tag_kind, NULL);
}

void source_watch_after(SourceWatch *watch, Value function, bool combines)
{
    if (has_one_block(function))
        return;
    EACH_BLOCK (block, function)
        for (Value at = first_to_watch(block, combines); at; at = LLVMGetNextInstruction(at))
            if (is_watched(at, combines))
                check_bearing(watch, at, combines);
}
