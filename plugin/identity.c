/* Files share a copy only if it is the same in both, down to the copies that it calls. A function
 * that is always inlined can differ between files and the program still work, as when one of them
 * is compiled for a newer processor. */
#include "sampler.h"

#include "base/digest.h"

#include <llvm-c/Target.h>

static uint64_t identify_operand(Value operand)
{
    uint64_t bits;

    if (LLVMIsAGlobalValue(operand))
        return has_local_linkage(operand) ? 1 : digest_name(name_of(operand));
    if (read_integer(operand, &bits))
        return bits;
    if (!LLVMIsAConstantFP(operand))
        return LLVMGetValueKind(operand);

    double number = LLVMConstRealGetDouble(operand, &(LLVMBool){0});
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

void identity_find(Sampler *sampler, Subject *subject)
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
            if (callee && copies_may_call(callee, instruction)) {
                identity_find(sampler, callee);
                identity = table_mix(identity, callee->identity);
            }
        }
    }
    subject->identity = identity | 1;
}
