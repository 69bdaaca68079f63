/* The slow copies: whom they call, and how they are compiled and linked. */
#include "sampler.h"

#include <llvm-c/Comdat.h>

/* A function that another library may replace has to be reached by its name. */
static bool may_call_copy(const Subject *callee, Value call)
{
    Value function = callee->function;

    return !callee->merged && !callee->heavy &&
           LLVMGetCalledFunctionType(call) == LLVMGlobalGetValueType(function) &&
           (shim_binds_locally(function) || is_shared_definition(function) ||
            LLVMGetLinkage(function) == LLVMAvailableExternallyLinkage);
}

static bool must_stay_inlinable(const Sampler *sampler, Value function)
{
    return function && !LLVMIsDeclaration(function) &&
           (has_attribute(function, "alwaysinline") || !sampled_subject(sampler, function));
}

void copies_redirect_calls(const Sampler *sampler, const Subject *subject)
{
    EACH_BLOCK (block, subject->copy) {
        EACH_INSTRUCTION (call, block) {
            if (!is_real_call(call))
                continue;

            const Subject *callee = sampled_subject(sampler, callee_of(call));
            if (callee && may_call_copy(callee, call)) {
                LLVMSetOperand(call, (unsigned)LLVMGetNumOperands(call) - 1, callee->copy);
            } else if (!must_stay_inlinable(sampler, callee_of(call))) {
                /* Inlined here, the callee would lose its check and go uncounted. */
                remove_attribute(call, "alwaysinline");
                add_attribute(call, "noinline");
            }
        }
    }
}

void copies_finish(Arena *arena, const Subject *subject)
{
    enum { DIGEST_LENGTH_IN_NAME = 12 };
    Value copy = subject->copy;

    for (const char *const *name = LIST("hot", "inlinehint", "memory", "speculatable",
                                        "warn-stack-size", "patchable-function-entry");
         *name; name++)
        remove_attribute(copy, *name);
    /* Bursts see less of the code that counting slows down most, so hot copies are kept fast. */
    if (!subject->hot && !has_attribute(copy, "optnone")) {
        add_attribute(copy, "cold");
        add_attribute(copy, "optsize");
        add_attribute(copy, "minsize");
    }
    LLVMSetUnnamedAddress(copy, LLVMGlobalUnnamedAddr);
    LLVMSetVisibility(copy, LLVMDefaultVisibility);
    LLVMSetLinkage(copy, LLVMInternalLinkage);
    if (is_shared_definition(subject->function)) {
        const char *name =
            arena_format(arena, "%s.%.*s", name_of(copy), DIGEST_LENGTH_IN_NAME, subject->digest);

        LLVMSetValueName2(copy, name, strlen(name));
        LLVMSetLinkage(copy, LLVMLinkOnceODRLinkage);
        LLVMSetVisibility(copy, LLVMHiddenVisibility);
        LLVMSetComdat(copy, LLVMGetOrInsertComdat(LLVMGetGlobalParent(copy), name_of(copy)));
    } else {
        LLVMSetComdat(copy, LLVMGetComdat(subject->function));
    }
}
