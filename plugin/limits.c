/* What cannot be copied, and what can only be copied within its own function. */
#include "sampler.h"

LeftReason limits_find_unique(Arena *arena, const Macros *macros, Value function)
{
    LeftReason reason = LEFT_NOT;

    EACH_BLOCK (block, function) {
        EACH_INSTRUCTION (call, block) {
            Value callee = callee_of(call);

            if (is_assembly(call) ? assembly_awaits_constant(arena, call)
                                  : callee && text_attribute(arena, callee, "dontcall-error"))
                return LEFT_NEEDS_CONSTANTS;
            if (is_assembly(call) && !assembly_may_repeat(arena, macros, call))
                reason = LEFT_ASSEMBLY;
        }
    }
    return reason;
}

static bool forbids_duplicates(Value instruction)
{
    Value callee = callee_of(instruction);

    return is_call(instruction) && (has_attribute(instruction, "noduplicate") ||
                                    (callee && has_attribute(callee, "noduplicate")));
}

static bool can_pass_on_arguments(Value function)
{
    switch (LLVMGetFunctionCallConv(function)) {
    case LLVMX86INTRCallConv:
    case LLVMSwiftCallConv:
        return false;
    default:
        return true;
    }
}

bool limits_allow_switches(Value function)
{
    EACH_BLOCK (block, function)
        EACH_INSTRUCTION (instruction, block)
            if (LLVMGetTypeKind(LLVMTypeOf(instruction)) == LLVMTokenTypeKind)
                return false;
    return true;
}

/* A label that other edges also reach cannot check on the goto's behalf. LLVM has given nearly all
 * such labels a block of their own. */
static bool can_share_dispatch(Arena *arena, Value dispatch)
{
    Table seen = {0};
    size_t index;

    for (unsigned i = 0; i < LLVMGetNumSuccessors(dispatch); i++) {
        Block label = LLVMGetSuccessor(dispatch, i);

        if (index_find(&seen, label, &index) || predecessors_of(arena, label).count != 1 ||
            label == LLVMGetInstructionParent(dispatch))
            return false;
        index_add(arena, &seen, label, i);
    }
    return limits_allow_switches(function_of(dispatch));
}

static LeftReason find_limit(Arena *arena, Subject *subject)
{
    if (has_attribute(subject->function, "presplitcoroutine"))
        return LEFT_COROUTINE;
    if (!can_pass_on_arguments(subject->function))
        return LEFT_CONVENTION;
    EACH_BLOCK (block, subject->copy) {
        EACH_INSTRUCTION (instruction, block) {
            if (forbids_duplicates(instruction))
                return LEFT_NO_DUPLICATE;
            if (LLVMIsAIndirectBrInst(instruction)) {
                if (subject->dispatch || !can_share_dispatch(arena, instruction))
                    return LEFT_LABELS;
                subject->dispatch = instruction;
            }
            subject->merged |=
                is_call(instruction) && !is_real_call(instruction) &&
                calls_any(instruction,
                          LIST("llvm.*returnaddress*", "llvm.frameaddress*", "llvm.sponentry*",
                               "llvm.eh.dwarf.cfa", "llvm.eh.return*", "llvm.eh.unwind.init",
                               "llvm.read_*register*"));
        }
    }
    return LEFT_NOT;
}

void limits_find(Arena *arena, Subject *subject)
{
    subject->mapped.left = find_limit(arena, subject);
    subject->merged |= subject->dispatch || subject->labels.count ||
                       LLVMIsFunctionVarArg(LLVMGlobalGetValueType(subject->function)) ||
                       has_attribute(subject->function, "returns_twice");
    if (!subject->mapped.left && jumps_keep_stack_arguments(subject->function) &&
        (subject->merged || has_loop(subject->function) || !jumps_can_be_forced(subject->function)))
        subject->mapped.left = LEFT_TAIL_CALL;
}
