/* The slow copies: whom they call, and how they are compiled and linked. */
#include "sampler.h"

#include "updates.h"

#include <inttypes.h>
#include <llvm-c/Comdat.h>

/* On a call in slow code, of a function that another library may replace. */
static const char unbound_tag[] = "hone.unbound";

bool is_copy(Value function)
{
    return function && text_starts_with(name_of(function), SLOW_PREFIX);
}

/* A function that another library may replace has to be reached by its name. */
bool copies_know_callee(const Subject *callee, Value call)
{
    Value function = callee->function;

    return LLVMGetCalledFunctionType(call) == LLVMGlobalGetValueType(function) &&
           (shim_binds_locally(function) || is_shared_definition(function) ||
            is_defined_elsewhere(function));
}

bool copies_may_call(const Subject *callee, Value call)
{
    return !callee->merged && !callee->heavy && copies_know_callee(callee, call);
}

/* Its twin is then inlined too. */
static bool is_inlined_as_copy(const Subject *callee, Value call)
{
    return !callee->merged && !callee->heavy && has_attribute(call, "alwaysinline") &&
           LLVMGetCalledFunctionType(call) == LLVMGlobalGetValueType(callee->function);
}

/* Inlined into slow code, most callees would lose their check and go uncounted. */
static bool may_be_inlined(const Sampler *sampler, Value call)
{
    Value function = callee_of(call);
    const Subject *callee = sampled_subject(sampler, function);

    if (!callee)
        return function && !LLVMIsDeclaration(function);
    return has_attribute(function, "alwaysinline") ||
           (callee->merged && has_attribute(call, "alwaysinline"));
}

void copies_redirect_calls(const Sampler *sampler, const Subject *subject)
{
    EACH_BLOCK (block, subject->copy) {
        /* Counters would keep a pragma from being honoured, and LLVM would warn of that. */
        if (shim_asks_for_vectors(block))
            set_metadata(LLVMGetBasicBlockTerminator(block), "llvm.loop", NULL);
        EACH_INSTRUCTION (call, block) {
            if (!is_real_call(call) || update_kind(call) != UPDATE_NONE)
                continue;

            const Subject *callee = sampled_subject(sampler, callee_of(call));
            if (callee && (copies_may_call(callee, call) || is_inlined_as_copy(callee, call))) {
                set_callee(call, callee->copy);
            } else if (!may_be_inlined(sampler, call)) {
                remove_attribute(call, "alwaysinline");
                add_attribute(call, "noinline");
                if (callee && !copies_know_callee(callee, call) &&
                    shim_may_inline(callee->function))
                    shim_set_tag(call, unbound_tag, "");
            }
        }
    }
}

/* Returns false if there are other calls. */
static bool find_unbound_calls(Arena *arena, Value function, Values *calls)
{
    EACH_USE (use, function) {
        Value call = LLVMIsAInstruction(LLVMGetUser(use));

        if (!call || callee_of(call) != function)
            continue;
        if (shim_tag(call, unbound_tag))
            APPEND(arena, calls) = call;
        else if (!is_copy(function_of(call)))
            return false;
    }
    return true;
}

/* Without -fsemantic-interposition, LLVM inlines a function although another library may replace
 * it. Where the fast code thus always runs this file's definition, so must the slow code. */
bool copies_bind(LLVMModuleRef module)
{
    Arena arena = {0};
    bool any = false;

    EACH_FUNCTION (function, module) {
        Values calls = {0};

        if (!shim_may_inline(function) || shim_binds_locally(function) ||
            !find_unbound_calls(&arena, function, &calls) || !calls.count)
            continue;

        Value own = LLVMAddAlias2(module, LLVMGlobalGetValueType(function), 0, function,
                                  arena_format(&arena, "%s.own", name_of(function)));
        LLVMSetLinkage(own, LLVMPrivateLinkage);
        for (size_t i = 0; i < calls.count; i++)
            set_callee(calls.items[i], own);
        any = true;
    }
    arena_free(&arena);
    return any;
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
