/* The stack. Copies are compiled for size and inline little, which costs a few frames at the top of
 * the stack and no more, except in two cases. For those, a copy inlines at least what LLVM would.
 *
 * - Small functions that may lead back to their callers would each cost a frame at every level of
 *   a recursion.
 * - A callee that is lent the caller's variables keeps them in memory. The caller's last call is
 *   then no jump, and a chain of such calls overflows the stack.
 *
 * Both versions in one body are more than LLVM cares to inline, so there fast callers are told too.
 */
#include "sampler.h"

#include <llvm-c/Target.h>

/* More would outweigh the frame that inlining saves. */
enum { MOST_VARIABLE_BYTES = 256 };

/* A larger function has a frame beside which one more counts little. */
enum { SMALL_COST = 2 * SHORT_COST };

typedef enum { HEAT_USUAL, HEAT_COLD, HEAT_HOT } Heat;

bool stack_may_recur(const Sampler *sampler, Value call)
{
    Value function = callee_of(call);
    const Subject *callee = sampled_subject(sampler, function);

    if (callee)
        return callee->frame.may_recur;
    /* LLVM gives the last two to what it knows of the C library. */
    return !function ||
           !(has_attribute(function, "noreturn") || has_attribute(function, "nofree") ||
             has_attribute(function, "allockind"));
}

static uint64_t variable_bytes(Value function)
{
    LLVMTargetDataRef layout = LLVMGetModuleDataLayout(LLVMGetGlobalParent(function));
    uint64_t bytes = 0;

    EACH_BLOCK (block, function) {
        EACH_INSTRUCTION (variable, block) {
            if (is_static_alloca(variable))
                bytes += LLVMABISizeOfType(layout, LLVMGetAllocatedType(variable)) *
                         LLVMConstIntGetZExtValue(LLVMGetOperand(variable, 0));
            else if (LLVMIsAAllocaInst(variable))
                return UINT64_MAX;
        }
    }
    return bytes;
}

static bool have_same_target(Value one, Value other)
{
    for (const char *const *name = LIST("target-cpu", "target-features"); *name; name++) {
        unsigned whole = (unsigned)LLVMAttributeFunctionIndex, length = (unsigned)strlen(*name);

        if (LLVMGetStringAttributeAtIndex(one, whole, *name, length) !=
            LLVMGetStringAttributeAtIndex(other, whole, *name, length))
            return false;
    }
    return true;
}

bool stack_allows_inlining(Value caller, Value callee)
{
    return !has_attribute(callee, "noinline") && !has_attribute(caller, "optnone") &&
           have_same_target(caller, callee) && variable_bytes(callee) <= MOST_VARIABLE_BYTES;
}

static Heat heat_of(const Sampler *sampler, Value call)
{
    size_t heat = HEAT_USUAL;

    index_find(&sampler->heats, LLVMGetInstructionParent(call), &heat);
    return (Heat)heat;
}

/* A function that another library may replace is inlined only where LLVM surely would. */
static bool is_bound(const Sampler *sampler, const Subject *callee, Value call)
{
    Value function = callee->function;

    return copies_know_callee(callee, call) ||
           (shim_may_inline(function) && !has_attribute(function_of(call), "optsize") &&
            LLVMGetCalledFunctionType(call) == LLVMGlobalGetValueType(function) &&
            callee->frame.cost <=
                (heat_of(sampler, call) == HEAT_HOT ? HOT_COST / 2 : sure_cost(function)));
}

/* NULL unless the call may be inlined. */
static Subject *inlinable_callee(const Sampler *sampler, Value call)
{
    Subject *callee = sampled_subject(sampler, callee_of(call));

    return callee && !callee->recursive && callee->frame.cost <= SOLE_CALL_COST &&
                   is_bound(sampler, callee, call) && !has_attribute(call, "noinline") &&
                   stack_allows_inlining(function_of(call), callee->function)
               ? callee
               : NULL;
}

static bool is_into_other_file(Value call)
{
    return is_real_call(call) && callee_of(call) && LLVMIsDeclaration(callee_of(call)) &&
           !has_attribute(call, "noinline");
}

/* Whether LLVM would inline it without sampling. */
static bool is_cheap(const Subject *callee, Heat heat)
{
    size_t most = heat == HEAT_COLD                     ? COLD_COST
                  : heat == HEAT_HOT && !callee->merged ? HOT_COST
                                                        : SHORT_COST;

    return callee->frame.cost <= most && (callee->merged || !callee->heavy);
}

/* Whether it conceivably would. */
static bool is_affordable(const Subject *callee)
{
    return callee->frame.flat_cost <=
           (has_local_linkage(callee->function) && callee->frame.callers == 1 ? SOLE_CALL_COST
                                                                              : HOT_COST);
}

bool stack_passes_pointer(Value call)
{
    for (unsigned i = 0; i < LLVMGetNumArgOperands(call); i++)
        if (LLVMGetTypeKind(LLVMTypeOf(LLVMGetOperand(call, i))) == LLVMPointerTypeKind &&
            !LLVMIsConstant(LLVMGetOperand(call, i)))
            return true;
    return false;
}

static bool passes_variable(Value call)
{
    for (unsigned i = 0; i < LLVMGetNumArgOperands(call); i++)
        if (shim_may_point_to_variable(LLVMGetOperand(call, i)))
            return true;
    return false;
}

static void force_inlining(const Twins *call, Subject *callee, bool in_both)
{
    /* A gate would hand the variables on to a copy. */
    callee->merged |= callee->heavy;
    add_attribute(call->slow, "alwaysinline");
    if ((in_both && callee->merged) || !copies_know_callee(callee, call->fast))
        add_attribute(call->fast, "alwaysinline");
}

typedef struct {
    Sampler *sampler;
    uint64_t hot_count;
} Thermometer;

static void note_heat(void *context, Block block, uint64_t count, bool in_loop)
{
    const Thermometer *thermometer = context;
    Sampler *sampler = thermometer->sampler;

    (void)in_loop;
    if (!count || count >= thermometer->hot_count)
        index_add(&sampler->arena, &sampler->heats, block, count ? HEAT_HOT : HEAT_COLD);
}

/* Callees come first. Every cycle has a function that is `recursive`, and is never inlined. */
static void follow_recursion(Sampler *sampler, Subject *subject)
{
    Frame *frame = &subject->frame;

    if (frame->cost)
        return;
    frame->cost = frame->flat_cost = inlining_cost(subject->function);

    bool is_small = frame->cost <= SMALL_COST;
    for (size_t i = 0; i < subject->twins.count; i++) {
        const Twins *call = &subject->twins.items[i];

        if (!is_real_call(call->fast))
            continue;

        Subject *callee = sampled_subject(sampler, callee_of(call->fast));
        if (callee && !callee->recursive)
            follow_recursion(sampler, callee);
        frame->may_recur |= stack_may_recur(sampler, call->fast);
        if (is_into_other_file(call->fast))
            shim_set_tag(call->slow, STACK_TAG, STACK_SLOW);
        if (!callee || !inlinable_callee(sampler, call->fast))
            continue;

        bool cheap = is_cheap(callee, heat_of(sampler, call->fast));
        frame->cost += cheap ? callee->frame.cost : 0;
        if (cheap || (stack_passes_pointer(call->fast) && is_affordable(callee)))
            frame->flat_cost += callee->frame.flat_cost;
        /* With counts, LLVM inlines both versions where that pays. */
        if (cheap && is_small && callee->frame.cost <= SMALL_COST && callee->frame.may_recur)
            force_inlining(call, callee, !subject->earlier);
    }
    frame->jumps = jumps_find(sampler, subject->function);
}

/* A function that borrows variables may pass them on by any pointer. In a chain, failing to inline
 * is fatal, so no estimate is trusted far. */
static void follow_variables(Sampler *sampler, Subject *subject, Jumps jumps, bool borrows)
{
    if (subject->frame.borrows_from >= jumps)
        return;
    if (borrows)
        subject->frame.borrows_from = jumps;
    for (size_t i = 0; i < subject->twins.count; i++) {
        const Twins *call = &subject->twins.items[i];
        Subject *callee = inlinable_callee(sampler, call->fast);
        bool lends = is_real_call(call->fast) &&
                     (borrows ? stack_passes_pointer(call->fast) : passes_variable(call->fast));

        if (lends && is_into_other_file(call->fast) && jumps == JUMPS_IN_CHAIN) {
            shim_set_tag(call->fast, STACK_TAG, STACK_LENDS);
            shim_set_tag(call->slow, STACK_TAG, STACK_SLOW STACK_LENDS);
        }
        if (!callee || !is_affordable(callee) ||
            (jumps != JUMPS_IN_CHAIN && !is_cheap(callee, heat_of(sampler, call->fast))))
            continue;
        if (lends) {
            force_inlining(call, callee, true);
            follow_variables(sampler, callee, jumps, true);
        } else if (callee->frame.may_recur &&
                   LLVMGetNumArgOperands(call->fast) > ARGUMENT_REGISTERS) {
            /* Arguments on the stack rule out a jump too. */
            force_inlining(call, callee, true);
        }
    }
}

void stack_plan(Sampler *sampler)
{
    Subject *first = sampler->subjects.items, *end = first + sampler->subjects.count;
    Thermometer thermometer = {sampler, shim_hot_count(sampler->module)};

    for (Subject *subject = first; subject < end; subject++) {
        subject->frame.may_recur = subject->recursive;
        if (subject->earlier)
            shim_visit_counts(subject->function, note_heat, &thermometer);
        EACH_USE (use, subject->function) {
            Value user = LLVMIsAInstruction(LLVMGetUser(use));

            subject->frame.callers += !user || find_subject(sampler, function_of(user));
        }
    }
    for (Subject *subject = first; subject < end; subject++)
        if (!subject->mapped.left)
            follow_recursion(sampler, subject);
    for (Subject *subject = first; subject < end; subject++)
        if (!subject->mapped.left)
            follow_variables(sampler, subject, subject->frame.jumps, false);
}

/* ThinLTO would not fetch the copy along with the function, as the call of it is cold. */
void stack_offer_copy(const Subject *subject)
{
    if (!has_local_linkage(subject->function) && subject->frame.cost <= SHORT_COST)
        shim_import_together(subject->function, subject->copy);
}
