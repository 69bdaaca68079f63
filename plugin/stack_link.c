/* What stack.c does, for the calls into other files that a link can inline. It has tagged them.
 * The callee is inlined with its check and both of its versions, since no one sees all the cycles
 * of calls that need that check. */
#include "sampler.h"

#include <llvm-c/Comdat.h>

/* How far variables are followed from callee to callee. */
enum { MOST_DEPTH = 3 };

static bool may_inline(Value call, size_t most_cost)
{
    Value callee = callee_of(call);

    return callee && !LLVMIsDeclaration(callee) && callee != function_of(call) &&
           (shim_binds_locally(callee) || is_shared_definition(callee) ||
            is_defined_elsewhere(callee)) &&
           LLVMGetCalledFunctionType(call) == LLVMGlobalGetValueType(callee) &&
           !seals_cover(callee) && stack_allows_inlining(function_of(call), callee) &&
           inlining_cost(callee) <= most_cost;
}

static void force(Value call)
{
    remove_attribute(call, "noinline");
    add_attribute(call, "alwaysinline");
    set_metadata(call, STACK_TAG, NULL);
}

static Value find_hand_over(Value function)
{
    EACH_BLOCK (block, function)
        EACH_INSTRUCTION (call, block)
            if (is_copy(callee_of(call)) && has_attribute(call, "noinline"))
                return call;
    return NULL;
}

static void follow(Value call, bool is_slow, bool lends, unsigned depth);

static void follow_variables(Value function, unsigned depth)
{
    EACH_BLOCK (block, function) {
        EACH_INSTRUCTION (call, block) {
            if (!depth || !is_real_call(call) || !stack_passes_pointer(call))
                continue;

            const char *tag = shim_tag(call, STACK_TAG);
            if (is_copy(callee_of(call)) && may_inline(call, HOT_COST)) {
                force(call);
                follow_variables(callee_of(call), depth - 1);
            } else if (tag) {
                follow(call, strstr(tag, STACK_SLOW), true, depth - 1);
            }
        }
    }
}

static Value copy_with_real_check(Value function)
{
    Value both = shim_clone(function);

    LLVMSetComdat(both, NULL);
    LLVMSetVisibility(both, LLVMDefaultVisibility);
    LLVMSetLinkage(both, LLVMInternalLinkage);
    checks_settle_function(both);
    force(find_hand_over(both));
    return both;
}

static void follow(Value call, bool is_slow, bool lends, unsigned depth)
{
    if (!may_inline(call, 2 * (size_t)(lends ? HOT_COST : SHORT_COST)))
        return;

    Value callee = callee_of(call), hand_over = find_hand_over(callee);
    bool has_phantom = checks_has_phantom(callee);
    bool has_copy = hand_over && may_inline(hand_over, SIZE_MAX);

    /* Fast code inlines such a callee as it would without sampling. */
    if (!is_slow && has_phantom)
        return;
    /* Without its copy the callee goes uncounted here, which only a tail call is worth. */
    if (!lends && (!makes_calls(callee, hand_over) || (!has_copy && (hand_over || has_phantom))))
        return;
    force(call);
    if (has_copy)
        set_callee(call, callee = copy_with_real_check(callee));
    if (lends)
        follow_variables(callee, depth);
}

bool stack_link(LLVMModuleRef module)
{
    Arena arena = {0};
    Values calls = {0};

    if (!LLVMGetNamedGlobal(module, BURST_SYMBOL))
        return false;
    EACH_FUNCTION (function, module)
        EACH_BLOCK (block, function)
            EACH_INSTRUCTION (call, block)
                if (is_real_call(call) && shim_tag(call, STACK_TAG))
                    APPEND(&arena, &calls) = call;
    for (size_t i = 0; i < calls.count; i++) {
        const char *tag = shim_tag(calls.items[i], STACK_TAG);

        if (tag)
            follow(calls.items[i], strstr(tag, STACK_SLOW), strstr(tag, STACK_LENDS), MOST_DEPTH);
    }
    arena_free(&arena);
    return calls.count;
}
