/* The slow copies: whom they call, and how they are compiled and linked. */
#include "sampler.h"

#include "base/digest.h"

#include <inttypes.h>
#include <llvm-c/Comdat.h>
#include <llvm-c/Target.h>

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

static uint64_t identify_operand(Value operand)
{
    if (LLVMIsAGlobalValue(operand))
        return has_local_linkage(operand) ? 1 : digest_name(name_of(operand));
    if (LLVMIsAConstantInt(operand) &&
        LLVMGetTypeKind(LLVMTypeOf(operand)) == LLVMIntegerTypeKind &&
        LLVMGetIntTypeWidth(LLVMTypeOf(operand)) <= 64)
        return LLVMConstIntGetZExtValue(operand);
    if (!LLVMIsAConstantFP(operand))
        return LLVMGetValueKind(operand);

    double number = LLVMConstRealGetDouble(operand, &(LLVMBool){0});
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    return bits;
}

static uint64_t identify_instruction(Value instruction)
{
    LLVMModuleRef module = LLVMGetGlobalParent(function_of(instruction));
    uint64_t identity =
        table_mix(LLVMGetInstructionOpcode(instruction), LLVMGetTypeKind(LLVMTypeOf(instruction)));

    if (LLVMIsAICmpInst(instruction))
        identity = table_mix(identity, LLVMGetICmpPredicate(instruction));
    if (LLVMIsAGetElementPtrInst(instruction))
        identity = table_mix(identity, LLVMABISizeOfType(LLVMGetModuleDataLayout(module),
                                                         LLVMGetGEPSourceElementType(instruction)));
    for (int i = 0; i < LLVMGetNumOperands(instruction); i++)
        identity = table_mix(identity, identify_operand(LLVMGetOperand(instruction, (unsigned)i)));
    return identity;
}

/* Files share a copy only if it is the same in both, down to the copies that it calls. A function
 * that is always inlined can differ between files and the program still work, as when one of them
 * is compiled for a newer processor. */
void copies_identify(Sampler *sampler, Subject *subject)
{
    if (subject->identity)
        return;

    uint64_t identity = digest_name(subject->digest);
    for (const char *const *name = LIST("target-cpu", "target-features"); *name; name++) {
        const char *text = text_attribute(&sampler->arena, subject->function, *name);

        identity = table_mix(identity, text ? digest_name(text) : 0);
    }
    EACH_BLOCK (block, subject->copy) {
        EACH_INSTRUCTION (instruction, block) {
            Subject *callee = sampled_subject(sampler, callee_of(instruction));

            identity = table_mix(identity, identify_instruction(instruction));
            if (callee && may_call_copy(callee, instruction)) {
                copies_identify(sampler, callee);
                identity = table_mix(identity, callee->identity);
            }
        }
    }
    subject->identity = identity | 1;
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
