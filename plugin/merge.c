/* Both versions of a function in one body, for those that must switch while they run or cannot
 * pass their frame on.
 *
 * At a switch the two share one block, which holds the phis and the check. Every loop thus keeps a
 * single way in. Values that live across a switch are joined afterwards. */
#include "sampler.h"

#include <llvm-c/DebugInfo.h>

typedef struct {
    Sampler *sampler;
    Subject *subject;
    Arena arena;
    Table slow_to_twins;
} Merger;

static Twins *twins_of_slow(const Merger *merger, Value slow)
{
    size_t index;

    return index_find(&merger->slow_to_twins, slow, &index) ? &merger->subject->twins.items[index]
                                                            : NULL;
}

/* Blocks that end alike have the same phis. Those that LLVM added on edges have no twins, and need
 * none, as their values go no further than the next block. */
static void complete_twins(Merger *merger)
{
    Subject *subject = merger->subject;

    for (size_t i = 0, count = subject->twins.count; i < count; i++) {
        Twins end = subject->twins.items[i];

        if (!LLVMIsATerminatorInst(end.fast))
            continue;
        for (Value fast = LLVMGetFirstInstruction(LLVMGetInstructionParent(end.fast)),
                   slow = LLVMGetFirstInstruction(LLVMGetInstructionParent(end.slow));
             LLVMIsAPHINode(fast);
             fast = LLVMGetNextInstruction(fast), slow = LLVMGetNextInstruction(slow))
            APPEND(&merger->sampler->arena, &subject->twins) = (Twins){fast, slow};
    }
    for (size_t i = 0; i < subject->twins.count; i++)
        index_add(&merger->arena, &merger->slow_to_twins, subject->twins.items[i].slow, i);
}

static Block fast_block_of(const Merger *merger, Block slow)
{
    return LLVMGetInstructionParent(twins_of_slow(merger, LLVMGetBasicBlockTerminator(slow))->fast);
}

/* From now on the fast instruction serves both versions. */
static void share(Twins *twins)
{
    LLVMReplaceAllUsesWith(twins->slow, twins->fast);
    LLVMInstructionEraseFromParent(twins->slow);
    twins->slow = NULL;
}

/* The copy's debug information belongs to a function that is about to go. */
static void borrow_places(const Merger *merger)
{
    Subject *subject = merger->subject;

    for (size_t i = 0; i < subject->twins.count; i++)
        if (LLVMIsADbgInfoIntrinsic(subject->twins.items[i].fast))
            subject->twins.items[i].slow = NULL;
    shim_strip_debug_info(subject->copy);
    EACH_BLOCK (block, subject->copy) {
        LLVMMetadataRef place = NULL;

        for (Value slow = LLVMGetLastInstruction(block); slow;
             slow = LLVMGetPreviousInstruction(slow)) {
            const Twins *twins = twins_of_slow(merger, slow);

            place = twins ? LLVMInstructionGetDebugLoc(twins->fast) : place;
            LLVMInstructionSetDebugLoc(slow, place);
        }
    }
}

static void move_in(Merger *merger)
{
    Subject *subject = merger->subject;
    Value function = subject->function;
    Block fast = LLVMGetEntryBasicBlock(function), slow = LLVMGetEntryBasicBlock(subject->copy);

    for (size_t i = 0; i < subject->twins.count; i++)
        if (is_static_alloca(subject->twins.items[i].fast))
            share(&subject->twins.items[i]);
    for (size_t i = 0; i < subject->labels.count; i++)
        shim_replace_label(LLVMValueAsBasicBlock(subject->labels.items[i].slow),
                           LLVMValueAsBasicBlock(subject->labels.items[i].fast));
    for (unsigned i = 0; i < LLVMCountParams(function); i++)
        LLVMReplaceAllUsesWith(LLVMGetParam(subject->copy, i), LLVMGetParam(function, i));
    shim_move_body(subject->copy, function);
    LLVMDeleteFunction(subject->copy);
    subject->copy = NULL;
    checks_branch(checks_open_entry(&merger->arena, function), CHECK_REAL, fast, slow);
}

/* Sends all that went to the slow block to the fast one, and leaves the slow one without phis. */
static void share_head(Merger *merger, size_t index, Block fast, Block slow)
{
    Blocks sources = predecessors_of(&merger->arena, slow);

    for (size_t i = 0; i < sources.count; i++) {
        Value end = LLVMGetBasicBlockTerminator(sources.items[i]);

        if (LLVMGetNumSuccessors(end) > 1 || LLVMGetInstructionOpcode(end) == LLVMCallBr)
            sources.items[i] = shim_split_edge(sources.items[i], slow);
    }
    for (size_t i = 0; i < sources.count; i++) {
        Value end = LLVMGetBasicBlockTerminator(sources.items[i]);

        counters_count_switch(merger->subject, index, COUNTING_ENDED, end);
        LLVMSetSuccessor(end, 0, fast);
    }
    for (Value phi; LLVMIsAPHINode(phi = LLVMGetFirstInstruction(slow));) {
        Twins *twins = twins_of_slow(merger, phi);

        for (unsigned i = 0; i < LLVMCountIncoming(phi); i++)
            LLVMAddIncoming(twins->fast, (Value[]){LLVMGetIncomingValue(phi, i)},
                            (Block[]){LLVMGetIncomingBlock(phi, i)}, 1);
        share(twins);
    }
}

static void switch_at_loop(Merger *merger, size_t index, Block head, Block slow)
{
    Block fast = shim_split_block(first_after_phis(head));

    share_head(merger, index, head, slow);
    counters_count_switch(merger->subject, index, COUNTING_BEGAN, LLVMGetFirstInstruction(slow));
    LLVMInstructionEraseFromParent(LLVMGetBasicBlockTerminator(head));
    checks_branch(head, CHECK_REAL, fast, slow);
}

static bool only_computes(const Merger *merger, Block slow)
{
    EACH_INSTRUCTION (instruction, slow)
        if (is_call(instruction) || !twins_of_slow(merger, instruction))
            return false;
    return true;
}

/* There is one goto for both versions. All of its block is shared where that can be, so that the
 * code generator still copies it into each handler. */
static void switch_at_dispatch(Merger *merger, size_t index)
{
    Twins *gotos = twins_of_slow(merger, merger->subject->dispatch);
    Block fast = LLVMGetInstructionParent(gotos->fast),
          slow = LLVMGetInstructionParent(gotos->slow);

    if (!only_computes(merger, slow) || predecessors_of(&merger->arena, slow).count < 2) {
        fast = shim_split_block(gotos->fast);
        slow = shim_split_block(gotos->slow);
    }
    share_head(merger, index, fast, slow);
    while (LLVMGetFirstInstruction(slow) != gotos->slow)
        share(twins_of_slow(merger, LLVMGetFirstInstruction(slow)));
    dispatch_connect(merger->subject, index, gotos->fast);
    LLVMDeleteBasicBlock(slow);
    gotos->slow = NULL;
}

void merge_versions(Sampler *sampler, Subject *subject)
{
    Merger merger = {.sampler = sampler, .subject = subject};
    const BlockList *switches = &subject->mapped.switches;
    Block *heads = NEW(&merger.arena, Block, switches->count);

    complete_twins(&merger);
    for (size_t i = 0; i < switches->count; i++)
        heads[i] = fast_block_of(&merger, subject->graph.blocks[switches->items[i]]);
    borrow_places(&merger);
    move_in(&merger);
    for (size_t i = subject->dispatch ? 1 : 0; i < switches->count; i++)
        switch_at_loop(&merger, i, heads[i], subject->graph.blocks[switches->items[i]]);
    if (subject->dispatch)
        switch_at_dispatch(&merger, 0);
    for (size_t i = 0; switches->count && i < subject->twins.count; i++) {
        const Twins *twins = &subject->twins.items[i];

        if (twins->slow && (LLVMGetFirstUse(twins->fast) || LLVMGetFirstUse(twins->slow)))
            shim_join_values(twins->fast, twins->slow);
    }
    arena_free(&merger.arena);
}
