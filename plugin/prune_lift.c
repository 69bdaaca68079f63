/* Finding LLVM's updates in optimized code, and making each one instruction. Within a block LLVM
 * may load a counter once and store it several times. What it has spread over blocks stays as it
 * is. */
#include "prune.h"

#include "updates.h"

#include <llvm-c/Comdat.h>

enum { LARGEST_STEP = 64 };

/* The function's array of them, or NULL. */
static Value counters_at(Value address)
{
    if (LLVMIsAConstantExpr(address) && LLVMGetConstOpcode(address) == LLVMGetElementPtr)
        address = LLVMGetOperand(address, 0);
    return LLVMIsAGlobalVariable(address) &&
                   text_equal(LLVMGetSection(address), LLVM_COUNTERS_SECTION)
               ? address
               : NULL;
}

/* A table cannot point to what the linker may discard with another group. */
static bool is_lasting_counter(Value address)
{
    Value counters = counters_at(address);

    return counters && !(has_local_linkage(counters) && LLVMGetComdat(counters) &&
                         LLVMGetComdatSelectionKind(LLVMGetComdat(counters)) !=
                             LLVMNoDeduplicateComdatSelectionKind);
}

/* 0 unless it adds a small number of 64 bits. */
static uint64_t step_of(Value addition)
{
    Value operand = LLVMGetOperand(addition, 1);
    uint64_t step;

    return read_integer(operand, &step) && step <= LARGEST_STEP &&
                   LLVMGetIntTypeWidth(LLVMTypeOf(operand)) == 64
               ? step
               : 0;
}

static bool is_addition(Value value)
{
    return LLVMGetInstructionOpcode(value) == LLVMAdd && step_of(value);
}

static bool is_only_stored_back(Value load)
{
    EACH_USE (use, load) {
        Value sum = LLVMGetUser(use),
              store = has_one_use(sum) ? LLVMGetUser(LLVMGetFirstUse(sum)) : NULL;

        if (!store || !is_addition(sum) || !LLVMIsAStoreInst(store) ||
            LLVMGetOperand(store, 1) != LLVMGetOperand(load, 0) ||
            LLVMGetInstructionParent(store) != LLVMGetInstructionParent(load))
            return false;
    }
    return true;
}

static void replace(Value instruction, UpdateKind kind, uint64_t step, Value counter)
{
    updates_add(kind, constant_64(context_of(counter), step), counter, instruction);
    LLVMInstructionEraseFromParent(instruction);
}

/* Its stores come in the order of their steps. */
static void lift_load(Value load)
{
    for (uint64_t stored = 0; LLVMGetFirstUse(load);) {
        Value least = NULL;

        EACH_USE (use, load)
            if (!least || step_of(LLVMGetUser(use)) < step_of(least))
                least = LLVMGetUser(use);
        replace(LLVMGetUser(LLVMGetFirstUse(least)), UPDATE_PLAIN, step_of(least) - stored,
                LLVMGetOperand(load, 0));
        stored = step_of(least);
        LLVMInstructionEraseFromParent(least);
    }
    LLVMInstructionEraseFromParent(load);
}

void prune_lift(Arena *arena, Value function)
{
    Values found = {0};

    EACH_BLOCK (block, function) {
        EACH_INSTRUCTION (access, block) {
            bool loads = LLVMIsALoadInst(access);

            if ((loads || LLVMIsAAtomicRMWInst(access)) && !LLVMGetVolatile(access) &&
                is_lasting_counter(LLVMGetOperand(access, 0)) &&
                (loads ? is_only_stored_back(access)
                       : LLVMGetAtomicRMWBinOp(access) == LLVMAtomicRMWBinOpAdd &&
                             step_of(access) && !LLVMGetFirstUse(access)))
                APPEND(arena, &found) = access;
        }
    }
    for (size_t i = 0; i < found.count; i++) {
        if (LLVMIsALoadInst(found.items[i]))
            lift_load(found.items[i]);
        else
            replace(found.items[i], UPDATE_ATOMIC, step_of(found.items[i]),
                    LLVMGetOperand(found.items[i], 0));
    }
}
