/* Tail calls, which have to stay jumps in both versions and in the gate between them. */
#include "sampler.h"

#include "updates.h"

static bool is_quiet(Value instruction)
{
    return !LLVMIsAStoreInst(instruction) && !LLVMIsALoadInst(instruction) &&
           !(is_real_call(instruction) && !is_update(instruction));
}

/* The last instruction of the block that a tail call could not be followed by, or NULL. */
static Value last_effect(Block block)
{
    Value instruction = LLVMGetLastInstruction(block);

    while (instruction && is_quiet(instruction))
        instruction = LLVMGetPreviousInstruction(instruction);
    return instruction;
}

static bool only_jumps(Block block)
{
    Value end = LLVMGetBasicBlockTerminator(block);

    return LLVMIsABranchInst(end) && !LLVMIsConditional(end);
}

/* Adds the calls that only quiet code separates from the end of the block. */
static void find_last_calls(Arena *arena, Block block, Values *calls)
{
    Value effect = last_effect(block);
    Blocks sources = effect ? (Blocks){0} : predecessors_of(arena, block);

    if (effect && LLVMIsACallInst(effect))
        APPEND(arena, calls) = effect;
    for (size_t i = 0; i < sources.count; i++)
        if (only_jumps(sources.items[i]))
            find_last_calls(arena, sources.items[i], calls);
}

static Values find_tail_calls(Arena *arena, Value function)
{
    Values calls = {0};

    EACH_BLOCK (block, function)
        if (LLVMIsAReturnInst(LLVMGetBasicBlockTerminator(block)))
            find_last_calls(arena, block, &calls);
    return calls;
}

static bool ends_in_tail_call(const Sampler *sampler, Arena *arena, Block block)
{
    Values calls = {0};

    find_last_calls(arena, block, &calls);
    for (size_t i = 0; i < calls.count; i++)
        if (stack_may_recur(sampler, calls.items[i]))
            return true;
    return false;
}

static Jumps kind_of(const Sampler *sampler, Value call)
{
    Value function = callee_of(call);
    const Subject *callee = sampled_subject(sampler, function);
    LLVMTypeRef own_type = LLVMGlobalGetValueType(function_of(call));
    bool returns_value = LLVMGetTypeKind(LLVMGetReturnType(own_type)) != LLVMVoidTypeKind;

    if (!stack_may_recur(sampler, call) || (returns_value && !LLVMGetFirstUse(call)))
        return JUMPS_NONE;
    if (callee)
        return callee->recursive || callee->frame.jumps == JUMPS_IN_CHAIN ? JUMPS_IN_CHAIN
                                                                          : JUMPS_ANY;
    return !function || LLVMGlobalGetValueType(function) == own_type ? JUMPS_IN_CHAIN : JUMPS_ANY;
}

Jumps jumps_find(const Sampler *sampler, Value function)
{
    Arena arena = {0};
    Values calls = find_tail_calls(&arena, function);
    Jumps jumps = JUMPS_NONE;

    for (size_t i = 0; i < calls.count; i++) {
        Jumps kind = kind_of(sampler, calls.items[i]);

        jumps = kind > jumps ? kind : jumps;
    }
    arena_free(&arena);
    return jumps;
}

static bool can_split_edges(const Blocks *sources)
{
    for (size_t i = 0; i < sources->count; i++) {
        Value end = LLVMGetBasicBlockTerminator(sources->items[i]);

        if (LLVMIsAIndirectBrInst(end) || LLVMGetInstructionOpcode(end) == LLVMCallBr)
            return false;
    }
    return true;
}

/* Counts on each edge into the block, or ahead of its call, what was counted after the call. */
static void count_earlier(const Sampler *sampler, Arena *arena, Block block)
{
    Value call = last_effect(block);
    Blocks sources = call ? (Blocks){0} : predecessors_of(arena, block);
    Values updates = {0};

    if (!ends_in_tail_call(sampler, arena, block) || !can_split_edges(&sources))
        return;
    for (Value at = LLVMGetLastInstruction(block); at != call; at = LLVMGetPreviousInstruction(at))
        if (is_update(at) && LLVMIsConstant(LLVMGetOperand(at, 0)))
            APPEND(arena, &updates) = at;
    for (size_t i = 0; i < sources.count; i++) {
        Block source = sources.items[i];

        if (updates.count && !only_jumps(source))
            source = shim_split_edge(source, block);
        for (size_t j = 0; j < updates.count; j++)
            updates_add(UPDATE_PLAIN, LLVMGetOperand(updates.items[j], 0),
                        LLVMGetOperand(updates.items[j], 1), LLVMGetBasicBlockTerminator(source));
        if (only_jumps(source))
            count_earlier(sampler, arena, source);
    }
    for (size_t i = 0; i < updates.count; i++) {
        if (call)
            shim_move_before(updates.items[i], call);
        else
            LLVMInstructionEraseFromParent(updates.items[i]);
    }
}

void jumps_count_before(const Sampler *sampler, const Subject *subject)
{
    Arena arena = {0};

    EACH_BLOCK (block, subject->copy)
        if (LLVMIsAReturnInst(LLVMGetBasicBlockTerminator(block)))
            count_earlier(sampler, &arena, block);
    arena_free(&arena);
}

static bool has_parameter(Value function, const char *attribute)
{
    for (unsigned i = 1; i <= LLVMCountParams(function); i++)
        if (LLVMGetEnumAttributeAtIndex(
                function, i, LLVMGetEnumAttributeKindForName(attribute, strlen(attribute))))
            return true;
    return false;
}

/* Such a call is a jump only if those arguments stay where they are. */
static bool passes_on_stack_arguments(Value call)
{
    Value function = function_of(call);
    unsigned count = LLVMCountParams(function);

    if (callee_of(call) == function ||
        LLVMGetCalledFunctionType(call) != LLVMGlobalGetValueType(function))
        return false;
    return has_parameter(function, "byval") ||
           (count > ARGUMENT_REGISTERS &&
            LLVMGetOperand(call, count - 1) == LLVMGetParam(function, count - 1));
}

bool jumps_keep_stack_arguments(Value function)
{
    Arena arena = {0};
    bool keeps = false;

    if (LLVMCountParams(function) <= ARGUMENT_REGISTERS && !has_parameter(function, "byval"))
        return false;

    Values calls = find_tail_calls(&arena, function);
    for (size_t i = 0; i < calls.count; i++)
        keeps |= LLVMGetTailCallKind(calls.items[i]) != LLVMTailCallKindMustTail &&
                 passes_on_stack_arguments(calls.items[i]);
    arena_free(&arena);
    return keeps;
}

/* LLVM makes the other hand-overs jumps by itself. */
bool jumps_needed_in_gate(Arena *arena, const Subject *subject)
{
    Value function = subject->function;

    return subject->frame.may_recur && jumps_can_be_forced(function) &&
           (has_parameter(function, "sret") || LLVMCountParams(function) > ARGUMENT_REGISTERS ||
            has_attribute(function, "optnone") ||
            text_equal(text_attribute(arena, function, "disable-tail-calls"), "true"));
}

bool jumps_can_be_forced(Value function)
{
    return !has_parameter(function, "byval");
}

static bool has_jump_with_stack_arguments(Value function)
{
    EACH_BLOCK (block, function)
        EACH_INSTRUCTION (call, block)
            if (LLVMIsACallInst(call) && LLVMGetTailCallKind(call) == LLVMTailCallKindTail &&
                is_real_call(call) && LLVMGetNumArgOperands(call) > ARGUMENT_REGISTERS)
                return true;
    return false;
}

/* Once the code generator has made one jump in a function, it makes no other with arguments on the
 * stack unless it is forced to, as a gate's is. It takes the second arm of a branch first, so that
 * has to be the fast one. */
bool jumps_order(LLVMModuleRef module)
{
    bool any = false;

    EACH_FUNCTION (function, module)
        if (!LLVMIsDeclaration(function) && LLVMCountParams(function) > ARGUMENT_REGISTERS &&
            has_jump_with_stack_arguments(function))
            any |= checks_turn_around(function);
    return any;
}
