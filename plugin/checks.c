/* The checks for a burst.
 *
 * A short function needs one for callers in other files, but not where it is inlined, and the check
 * must not keep it from being inlined. So until inlining is over it is a phantom: llvm.is.constant
 * of the byte's address. The inliner takes that for true and charges nothing for the other path,
 * and no other pass decides it before the end. */
#include "sampler.h"

static const char phantom_attribute[] = "hone-phantom-check";
static const char phantom_name[] = "llvm.is.constant";

static Value burst_byte(LLVMModuleRef module)
{
    Value byte = LLVMGetNamedGlobal(module, BURST_SYMBOL);

    if (!byte) {
        byte = LLVMAddGlobal(module, LLVMInt8TypeInContext(LLVMGetModuleContext(module)),
                             BURST_SYMBOL);
        LLVMSetVisibility(byte, LLVMHiddenVisibility);
    }
    return byte;
}

/* Both are true outside a burst. */
static Value build_real(LLVMBuilderRef builder, Value byte)
{
    Value load = LLVMBuildLoad2(builder, LLVMGlobalGetValueType(byte), byte, "");

    LLVMSetVolatile(load, true);
    set_metadata(load, "nosanitize", LLVMMDNodeInContext2(context_of(byte), NULL, 0));
    return LLVMBuildIsNull(builder, load, "");
}

static Value build_phantom(LLVMBuilderRef builder, Value byte)
{
    unsigned id = LLVMLookupIntrinsicID(phantom_name, strlen(phantom_name));
    LLVMTypeRef type = LLVMTypeOf(byte);

    return build_call(builder, LLVMGetIntrinsicDeclaration(LLVMGetGlobalParent(byte), id, &type, 1),
                      &byte);
}

void checks_branch(Block block, EntryCheck check, Block fast, Block slow)
{
    Value function = LLVMGetBasicBlockParent(block);
    Value byte = burst_byte(LLVMGetGlobalParent(function));
    LLVMBuilderRef builder = build_at_end(block);
    Value quiet = check == CHECK_PHANTOM ? build_phantom(builder, byte) : build_real(builder, byte);

    /* Far below the real rate, so that nothing is given up for the slow path's sake. */
    set_branch_weights(LLVMBuildCondBr(builder, quiet, fast, slow), (uint64_t[]){1 << 30, 1});
    if (check == CHECK_PHANTOM)
        add_text_attribute(function, phantom_attribute, "");
    LLVMDisposeBuilder(builder);
}

Block checks_open_entry(Arena *arena, Value function)
{
    Values variables = {0};

    EACH_INSTRUCTION (instruction, LLVMGetEntryBasicBlock(function))
        if (is_static_alloca(instruction))
            APPEND(arena, &variables) = instruction;

    Block entry =
        LLVMInsertBasicBlockInContext(context_of(function), LLVMGetEntryBasicBlock(function), "");
    for (size_t i = 0; i < variables.count; i++)
        shim_move_to_end(variables.items[i], entry);
    return entry;
}

static bool has_required_tail_call(Value function)
{
    EACH_BLOCK (block, function)
        EACH_INSTRUCTION (instruction, block)
            if (LLVMIsACallInst(instruction) &&
                LLVMGetTailCallKind(instruction) == LLVMTailCallKindMustTail)
                return true;
    return false;
}

static void copy_signature(Arena *arena, Value function, Value call)
{
    LLVMSetInstructionCallConv(call, LLVMGetFunctionCallConv(function));
    for (unsigned index = LLVMAttributeReturnIndex; index <= LLVMCountParams(function); index++) {
        unsigned count = LLVMGetAttributeCountAtIndex(function, index);
        LLVMAttributeRef *attributes = NEW(arena, LLVMAttributeRef, count);

        LLVMGetAttributesAtIndex(function, index, attributes);
        for (unsigned i = 0; i < count; i++)
            LLVMAddCallSiteAttribute(call, index, attributes[i]);
    }
}

void checks_add_gate(Arena *arena, const Subject *subject)
{
    Value function = subject->function, *arguments = NEW(arena, Value, LLVMCountParams(function));
    Block fast = LLVMGetEntryBasicBlock(function), entry = checks_open_entry(arena, function);
    Block slow = LLVMAppendBasicBlockInContext(context_of(function), function, "");
    LLVMBuilderRef builder = build_at_end(slow);

    LLVMGetParams(function, arguments);

    Value call = build_call(builder, subject->copy, arguments);
    copy_signature(arena, function, call);
    add_attribute(call, "noinline");
    /* A chain of such calls must not grow the stack. */
    if (has_required_tail_call(subject->copy))
        LLVMSetTailCallKind(call, LLVMTailCallKindMustTail);
    if (LLVMGetTypeKind(LLVMTypeOf(call)) == LLVMVoidTypeKind)
        LLVMBuildRetVoid(builder);
    else
        LLVMBuildRet(builder, call);
    LLVMDisposeBuilder(builder);
    checks_branch(entry, subject->check, fast, slow);
}

static bool is_phantom(Value instruction, Value byte)
{
    return LLVMIsAIntrinsicInst(instruction) && LLVMGetOperand(instruction, 0) == byte;
}

static void replace(Value instruction, Value by)
{
    LLVMReplaceAllUsesWith(instruction, by);
    LLVMInstructionEraseFromParent(instruction);
}

/* A function's own check stays in its entry, since it decides all that follows. */
static Value own_check(Value function, Value byte)
{
    if (LLVMIsDeclaration(function) || !text_attribute(NULL, function, phantom_attribute))
        return NULL;
    EACH_INSTRUCTION (instruction, LLVMGetEntryBasicBlock(function))
        if (is_phantom(instruction, byte) ||
            (LLVMIsALoadInst(instruction) && LLVMGetOperand(instruction, 0) == byte))
            return instruction;
    return NULL;
}

bool checks_drop_inlined(Value function)
{
    Value byte = LLVMGetNamedGlobal(LLVMGetGlobalParent(function), BURST_SYMBOL);
    bool changed = false;

    if (!byte)
        return false;

    Value own = own_check(function, byte);
    EACH_BLOCK (block, function) {
        for (Value next = LLVMGetFirstInstruction(block), instruction; (instruction = next);) {
            next = LLVMGetNextInstruction(instruction);
            if (instruction != own && is_phantom(instruction, byte)) {
                replace(instruction, LLVMConstAllOnes(LLVMTypeOf(instruction)));
                changed = true;
            }
        }
    }
    if (changed)
        shim_fold_branches(function);
    return changed;
}

bool checks_settle(LLVMModuleRef module)
{
    Value byte = LLVMGetNamedGlobal(module, BURST_SYMBOL);

    if (!byte)
        return false;
    EACH_FUNCTION (function, module) {
        checks_drop_inlined(function);

        Value own = own_check(function, byte);
        if (own && is_phantom(own, byte)) {
            LLVMBuilderRef builder = build_before(own);

            replace(own, build_real(builder, byte));
            LLVMDisposeBuilder(builder);
        }
    }
    return true;
}

bool checks_reopen(LLVMModuleRef module)
{
    Value byte = LLVMGetNamedGlobal(module, BURST_SYMBOL);

    if (!byte)
        return false;
    EACH_FUNCTION (function, module) {
        Value load = own_check(function, byte);
        LLVMUseRef use = load && LLVMIsALoadInst(load) ? LLVMGetFirstUse(load) : NULL;
        Value test = use && !LLVMGetNextUse(use) ? LLVMIsAICmpInst(LLVMGetUser(use)) : NULL;

        if (test && LLVMGetICmpPredicate(test) == LLVMIntEQ &&
            LLVMIsNull(LLVMGetOperand(test, 1))) {
            LLVMBuilderRef builder = build_before(load);

            replace(test, build_phantom(builder, byte));
            LLVMInstructionEraseFromParent(load);
            LLVMDisposeBuilder(builder);
        }
    }
    return true;
}
