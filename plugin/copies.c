/* The slow copies: whom they call, and how they are compiled and linked. */
#include "sampler.h"

#include <inttypes.h>
#include <llvm-c/Comdat.h>

/* A function that another library may replace has to be reached by its name. */
bool copies_may_call(const Subject *callee, Value call)
{
    Value function = callee->function;

    return !callee->merged && !callee->heavy &&
           LLVMGetCalledFunctionType(call) == LLVMGlobalGetValueType(function) &&
           (shim_binds_locally(function) || is_shared_definition(function) ||
            is_defined_elsewhere(function));
}

static bool must_stay_inlinable(const Sampler *sampler, Value function)
{
    return function && !LLVMIsDeclaration(function) &&
           (has_attribute(function, "alwaysinline") || !sampled_subject(sampler, function));
}

void copies_redirect_calls(const Sampler *sampler, const Subject *subject)
{
    EACH_BLOCK (block, subject->copy) {
        /* Counters would keep a pragma from being honoured, and LLVM would warn of that. */
        if (shim_asks_for_vectors(block))
            set_metadata(LLVMGetBasicBlockTerminator(block), "llvm.loop", NULL);
        EACH_INSTRUCTION (call, block) {
            if (!is_real_call(call))
                continue;

            const Subject *callee = sampled_subject(sampler, callee_of(call));
            if (callee && copies_may_call(callee, call)) {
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
    Value copy = subject->copy;

    for (const char *const *name = LIST("hot", "inlinehint", "memory", "speculatable",
                                        "warn-stack-size", "patchable-function-entry");
         *name; name++)
        remove_attribute(copy, *name);
    if (!has_attribute(copy, "optnone"))
        add_attribute(copy, "optsize");
    /* Bursts see less of the code that counting slows down most, so hot copies go no further. */
    if (!subject->hot && !has_attribute(copy, "optnone")) {
        add_attribute(copy, "cold");
        add_attribute(copy, "minsize");
    }
    LLVMSetUnnamedAddress(copy, LLVMGlobalUnnamedAddr);
    LLVMSetVisibility(copy, LLVMDefaultVisibility);
    LLVMSetLinkage(copy, LLVMInternalLinkage);
    if (is_shared_definition(subject->function)) {
        const char *name = arena_format(arena, "%s.%016" PRIx64, name_of(copy), subject->identity);

        LLVMSetValueName2(copy, name, strlen(name));
        LLVMSetLinkage(copy, LLVMLinkOnceODRLinkage);
        LLVMSetVisibility(copy, LLVMHiddenVisibility);
        LLVMSetComdat(copy, LLVMGetOrInsertComdat(LLVMGetGlobalParent(copy), name_of(copy)));
    } else {
        LLVMSetComdat(copy, LLVMGetComdat(subject->function));
    }
}
