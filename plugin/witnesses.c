/* Chooses the witnesses among the candidates that are left. */
#include "witnesses.h"

#include "format/llvm_map.h"

#include <inttypes.h>
#include <stdlib.h>

static const char witness_tag[] = "hone.witness";

/* A function whose copies go on growing, as by recursion, is taken to have too many to find. */
enum { MOST_RECOUNTS = 64, TOO_MANY_COPIES = 1 << 24 };

/* Functions have been deleted and copied, so only their tags still tell which they are. */
static void find_bodies(SourceWatch *watch)
{
    watch->origin_index = (Table){0};
    EACH_FUNCTION (function, watch->module) {
        const char *tag = LLVMIsDeclaration(function) ? NULL : shim_tag(function, ORIGIN_TAG);
        size_t index = tag ? strtoul(tag, NULL, 10) : SIZE_MAX;

        if (index < watch->origins.count) {
            index_add(&watch->arena, &watch->origin_index, function, index);
            watch->origins.items[index].bodies++;
        }
        LLVMGlobalEraseMetadata(function, watch->tag_kind);
    }
}

/* LLVM may copy the test of such a block into one of the blocks before it. The original then stays,
 * with its tags, for the other paths alone. */
static bool is_bare_test(Block block)
{
    EACH_INSTRUCTION (instruction, block)
        if (LLVMIsAPHINode(instruction) || LLVMIsAStoreInst(instruction) ||
            is_real_call(instruction))
            return false;
    return LLVMGetNumSuccessors(LLVMGetBasicBlockTerminator(block)) > 1;
}

static void find_what_is_left(SourceWatch *watch, Value function)
{
    bool is_counted = is_counted_by_llvm(function);

    EACH_BLOCK (block, function) {
        bool is_bare = is_bare_test(block);

        EACH_INSTRUCTION (instruction, block) {
            Candidate *candidate = candidate_at(watch, instruction);
            Origin *callee = origin_called(watch, instruction);

            if (callee)
                callee->calls_left++;
            if (candidate && (!candidate->kind || LLVMGetNumSuccessors(instruction) == 2)) {
                candidate->found++;
                candidate->doubtful |= !is_counted || (is_bare && candidate->follows_join);
            }
        }
    }
}

/* Each copy of a caller had the call, and each call that is gone may have been inlined. */
static void count_copies(SourceWatch *watch)
{
    size_t count = watch->origins.count;
    size_t *recounts = NEW(&watch->arena, size_t, count);
    bool *waits = NEW(&watch->arena, bool, count);
    ARRAY(size_t) queue = {0};

    for (size_t i = 0; i < count; i++) {
        APPEND(&watch->arena, &queue) = i;
        waits[i] = true;
    }
    for (size_t next = 0; next < queue.count; next++) {
        size_t index = queue.items[next];
        Origin *origin = &watch->origins.items[index];
        size_t copies = origin->bodies + (origin->runs_at_start && !origin->bodies);

        waits[index] = false;
        if (origin->calls_made > origin->calls_left)
            copies += origin->calls_made - origin->calls_left;
        if (copies > TOO_MANY_COPIES || recounts[index] > MOST_RECOUNTS)
            copies = TOO_MANY_COPIES;
        for (size_t i = 0; copies > origin->copies && i < origin->callees.count; i++) {
            size_t callee = origin->callees.items[i];

            watch->origins.items[callee].calls_made += copies - origin->copies;
            if (!waits[callee])
                APPEND(&watch->arena, &queue) = callee;
            waits[callee] = true;
        }
        recounts[index] += copies > origin->copies;
        origin->copies = copies;
    }
}

/* Of one block. A candidate with too many copies shows that paths through the block were split,
 * and then the others need not be on all of them. */
static bool choose_among(Candidate *candidates, size_t count, size_t copies)
{
    for (size_t i = 0; i < count; i++)
        if (candidates[i].found > copies)
            return false;
    for (Candidate *candidate = candidates; candidate < candidates + count; candidate++)
        if (!candidate->kind && !candidate->doubtful &&
            (candidate->found == copies || candidate->is_landing_pad))
            return candidate->chosen = true;
    return false;
}

/* `turned` is the second candidate of a branch. */
static bool choose_branch(Candidate *turned, size_t copies)
{
    Candidate *written = turned - 1;

    return written->chosen = turned->chosen =
               !written->doubtful && !turned->doubtful && written->found + turned->found == copies;
}

/* A call through a pointer may have been inlined as well, which shows only by the extra copies. */
static bool has_unknown_copies(const Origin *origin, const Candidate *candidates)
{
    for (size_t i = 0; origin->is_address_taken && i < origin->candidate_count; i++)
        if (candidates[i].found > origin->copies)
            return true;
    return false;
}

/* Returns whether any of its blocks can be counted. */
static bool choose(SourceWatch *watch, Origin *origin)
{
    Candidate *candidates = watch->candidates.items + origin->first_candidate;
    uint8_t *marks = origin->source.marks;
    bool any = false;

    if (origin->is_hidden || has_unknown_copies(origin, candidates))
        return false;
    if (origin->copies == origin->bodies)
        marks[BLOCK_ENTRY] = SOURCE_WITNESSED;
    else if (origin->source.callers.count)
        marks[BLOCK_ENTRY] = SOURCE_CALLED;
    if (marks[BLOCK_ENTRY] != SOURCE_CALLED)
        origin->source.callers.count = 0;
    for (size_t start = 0, end = 0; start < origin->candidate_count; start = end) {
        while (end < origin->candidate_count && candidates[end].block == candidates[start].block)
            end++;
        if (choose_among(candidates + start, end - start, origin->copies)) {
            marks[candidates[start].block] |= SOURCE_WITNESSED;
            any |= !candidates[start].is_landing_pad;
        }
        if (candidates[end - 1].kind && choose_branch(&candidates[end - 1], origin->copies))
            marks[candidates[start].block] |= SOURCE_WAYS_WITNESSED;
    }
    return any || marks[BLOCK_ENTRY];
}

static void set_witness_tag(SourceWatch *watch, Value value, const Origin *origin,
                            const Candidate *candidate)
{
    shim_set_tag(value, witness_tag,
                 arena_format(&watch->arena, "%" PRIx64 " %" PRIx32 " %d", origin->source.key,
                              candidate->block, candidate->kind));
}

static void tag_witnesses(SourceWatch *watch, Value function)
{
    size_t own;

    if (index_find(&watch->origin_index, function, &own))
        set_witness_tag(watch, function, &watch->origins.items[own],
                        &(Candidate){.block = BLOCK_ENTRY});
    EACH_BLOCK (block, function) {
        EACH_INSTRUCTION (instruction, block) {
            const Candidate *candidate = candidate_at(watch, instruction);

            if (!candidate)
                continue;
            LLVMSetMetadata(instruction, watch->tag_kind, NULL);
            if (candidate->chosen)
                set_witness_tag(watch, instruction, &watch->origins.items[candidate->origin],
                                candidate);
        }
    }
}

void source_watch_end(SourceWatch *watch)
{
    ProgramMap map = {0};
    Buffer piece = {0};

    find_bodies(watch);
    EACH_FUNCTION (function, watch->module)
        find_what_is_left(watch, function);
    count_copies(watch);
    for (size_t i = 0; i < watch->origins.count; i++) {
        Origin *origin = &watch->origins.items[i];

        /* Another file may have all witnesses of its own copies, and must learn of these. */
        if (choose(watch, origin))
            APPEND(&watch->arena, &map.sources) = origin->source;
        else if (origin->copies && origin->source.graph.line)
            APPEND(&watch->arena, &map.sources) = (SourceFunction){.key = origin->source.key};
    }
    EACH_FUNCTION (function, watch->module)
        tag_witnesses(watch, function);
    if (map.sources.count) {
        llvm_map_write(&map, &piece);
        map_emit_piece(watch->module, &piece);
    }
    arena_free(&watch->scratch);
    arena_free(&watch->arena);
    free(watch);
}

static void read_witness(Arena *arena, const Graph *graph, Value value, uint32_t block,
                         MappedFunction *mapped)
{
    const char *tag = shim_tag(value, witness_tag);
    Witness witness = {.block = block};
    char *rest;

    if (!tag)
        return;
    witness.source.key = strtoull(tag, &rest, 16);
    witness.source.block = (uint32_t)strtoul(rest, &rest, 16);

    CandidateKind kind = (CandidateKind)strtoul(rest, NULL, 10);
    if (kind && LLVMGetNumSuccessors(value) != 2)
        return;
    for (unsigned way = 0; kind && way < 2; way++)
        witness.ways[way] =
            graph_number(graph, LLVMGetSuccessor(value, way ^ (kind == OF_TURNED_BRANCH)));
    APPEND(arena, &mapped->witnesses) = witness;
}

void witnesses_read(Arena *arena, Value function, const Graph *graph, MappedFunction *mapped)
{
    read_witness(arena, graph, function, BLOCK_ENTRY, mapped);
    for (uint32_t number = BLOCK_FIRST; number < mapped->block_count; number++)
        EACH_INSTRUCTION (instruction, graph->blocks[number])
            if (LLVMHasMetadata(instruction))
                read_witness(arena, graph, instruction, number, mapped);
}
