/* Code that must exist only once. Leaving such a function is not enough, as it could still be
 * inlined into both versions of a caller. So it is sealed: only other sealed functions may inline
 * it. A caller that should inline it, for speed or in order to compile, is sealed and left too. */
#include "sampler.h"

/* LLVM inlines a function only where the caller lacks all the built-ins that it lacks, also in a
 * link and at calls that become direct later. Linux has no such function as this one. */
static const char seal_attribute[] = "no-builtin-vec_malloc";

static bool comes_from_parameter(Value value, unsigned depth)
{
    if (LLVMIsAArgument(value))
        return true;
    if (!depth || !LLVMIsAInstruction(value) || LLVMIsALoadInst(value) || is_call(value))
        return false;
    for (int i = 0; i < LLVMGetNumOperands(value); i++)
        if (comes_from_parameter(LLVMGetOperand(value, (unsigned)i), depth - 1))
            return true;
    return false;
}

static bool passes_on_number(Value call)
{
    enum { DEPTH = 4 };

    for (unsigned i = 0; i < LLVMGetNumArgOperands(call); i++)
        if (LLVMGetTypeKind(LLVMTypeOf(LLVMGetOperand(call, i))) == LLVMIntegerTypeKind &&
            comes_from_parameter(LLVMGetOperand(call, i), DEPTH))
            return true;
    return false;
}

/* A function that other files can call has to compile as it stands. */
static bool compiles_only_inlined(const Subject *subject)
{
    return subject->needs_constants &&
           (has_local_linkage(subject->function) || is_shared_definition(subject->function) ||
            is_defined_elsewhere(subject->function));
}

/* A call costs little beside a loop, but assembly should appear as often as it would have. */
static bool should_be_inlined(const Subject *subject, LeftReason reason)
{
    Value function = subject->function;

    return !has_attribute(function, "noinline") &&
           (has_attribute(function, "alwaysinline") || compiles_only_inlined(subject) ||
            (reason == LEFT_FLOATS ? is_short(function) : inlining_cost(function) <= SHORT_COST));
}

static void seal(Sampler *sampler, Subject *subject, LeftReason reason, bool needs_constants)
{
    if (subject->sealed && (subject->needs_constants || !needs_constants))
        return;
    subject->sealed = true;
    add_text_attribute(subject->function, seal_attribute, "");
    subject->needs_constants = needs_constants;
    if (!subject->mapped.left)
        subject->mapped.left = reason;
    if (!should_be_inlined(subject, reason))
        return;
    EACH_USE (use, subject->function) {
        Value call = LLVMIsAInstruction(LLVMGetUser(use));
        Subject *caller = call && callee_of(call) == subject->function
                              ? find_subject(sampler, function_of(call))
                              : NULL;

        if (caller)
            seal(sampler, caller, reason, compiles_only_inlined(subject) && passes_on_number(call));
    }
}

bool seals_cover(Value function)
{
    return LLVMGetStringAttributeAtIndex(function, (unsigned)LLVMAttributeFunctionIndex,
                                         seal_attribute, sizeof seal_attribute - 1);
}

/* With -fno-builtin, every caller lacks them all. */
static void seal_call_by_call(const Subject *subject)
{
    EACH_USE (use, subject->function) {
        Value call = LLVMIsAInstruction(LLVMGetUser(use));

        if (call && callee_of(call) == subject->function && seals_cover(function_of(call)) &&
            inlining_cost(subject->function) <= sure_cost(subject->function) &&
            stack_allows_inlining(function_of(call), subject->function))
            add_attribute(call, "alwaysinline");
    }
    add_attribute(subject->function, "noinline");
}

void seals_apply(Sampler *sampler)
{
    Subject *first = sampler->subjects.items, *end = first + sampler->subjects.count;

    for (Subject *subject = first; subject < end; subject++) {
        LeftReason reason =
            limits_find_unique(&sampler->arena, &sampler->macros, subject->function);

        if (!reason && floats_are_loose(sampler, subject->function))
            reason = LEFT_FLOATS;
        if (reason)
            seal(sampler, subject, reason, reason == LEFT_NEEDS_CONSTANTS);
    }
    for (Subject *subject = first; subject < end; subject++)
        if (subject->sealed && text_attribute(&sampler->arena, subject->function, "no-builtins") &&
            !has_attribute(subject->function, "alwaysinline") && !compiles_only_inlined(subject))
            seal_call_by_call(subject);
}
