/* The checks for a burst.
 *
 * A short function needs one for callers in other files, but not where it is inlined, and the check
 * must not keep it from being inlined. So until inlining is over it is a phantom: llvm.is.constant
 * of the byte's address plus a number that names the function. The inliner takes that for true and
 * charges nothing for the other path, and no other pass decides it before the end. */
#include "sampler.h"

#include <inttypes.h>
#include <stdlib.h>

/* It holds the function's number. */
static const char phantom_attribute[] = "hone-phantom-check";
static const char phantom_name[] = "llvm.is.constant";

/* To one, which is far below the real rate, so that nothing is given up for the slow path's sake.
 */
enum { FAST_WEIGHT = 1 << 30 };

/* Both are true outside a burst. */
static Value build_real(LLVMBuilderRef builder, Value byte)
{
    Value load = LLVMBuildLoad2(builder, LLVMGlobalGetValueType(byte), byte, "");

    LLVMSetVolatile(load, true);
    set_metadata(load, "nosanitize", LLVMMDNodeInContext2(context_of(byte), NULL, 0));
    return LLVMBuildIsNull(builder, load, "");
}

/* The argument of the function's own phantom, or NULL. */
static Value own_mark(Value function, Value byte)
{
    Arena arena = {0};
    const char *text = text_attribute(&arena, function, phantom_attribute);
    Value number = text ? constant_64(context_of(byte), strtoull(text, NULL, 10)) : NULL;

    arena_free(&arena);
    return number ? LLVMConstGEP2(LLVMGlobalGetValueType(byte), byte, &number, 1) : NULL;
}

static Value build_phantom(LLVMBuilderRef builder, Value function, Value byte)
{
    unsigned id = LLVMLookupIntrinsicID(phantom_name, strlen(phantom_name));
    LLVMTypeRef type = LLVMTypeOf(byte);

    return build_call(builder, LLVMGetIntrinsicDeclaration(LLVMGetGlobalParent(byte), id, &type, 1),
                      (Value[]){own_mark(function, byte)});
}

void checks_branch(Block block, EntryCheck check, Block fast, Block slow)
{
    Value function = LLVMGetBasicBlockParent(block);
    Value byte = runtime_variable(LLVMGetGlobalParent(function), BURST_SYMBOL,
                                  LLVMInt8TypeInContext(context_of(function)));
    LLVMBuilderRef builder = build_at_end(block);
    Value quiet =
        check == CHECK_PHANTOM ? build_phantom(builder, function, byte) : build_real(builder, byte);

    set_branch_weights(LLVMBuildCondBr(builder, quiet, fast, slow), (uint64_t[]){FAST_WEIGHT, 1});
    LLVMDisposeBuilder(builder);
    counters_count_hit(slow);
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

Value checks_hand_over(Arena *arena, Value function, Value copy)
{
    Value *arguments = NEW(arena, Value, LLVMCountParams(function));
    LLVMBuilderRef builder =
        build_at_end(LLVMAppendBasicBlockInContext(context_of(function), function, ""));

    LLVMGetParams(function, arguments);

    Value call = build_call(builder, copy, arguments);
    copy_signature(arena, function, call);
    /* A chain of such calls must not grow the stack. */
    if (has_required_tail_call(copy))
        LLVMSetTailCallKind(call, LLVMTailCallKindMustTail);
    if (LLVMGetTypeKind(LLVMTypeOf(call)) == LLVMVoidTypeKind)
        LLVMBuildRetVoid(builder);
    else
        LLVMBuildRet(builder, call);
    LLVMDisposeBuilder(builder);
    return call;
}

void checks_add_gate(Arena *arena, const Subject *subject)
{
    Value function = subject->function;
    Block fast = LLVMGetEntryBasicBlock(function), entry = checks_open_entry(arena, function);
    Value call = checks_hand_over(arena, function, subject->copy);

    add_attribute(call, "noinline");
    if (jumps_needed_in_gate(arena, subject))
        LLVMSetTailCallKind(call, LLVMTailCallKindMustTail);
    if (subject->check == CHECK_PHANTOM)
        add_text_attribute(function, phantom_attribute,
                           arena_format(arena, "%" PRIu64, subject->mapped.id >> 2 | 1));
    checks_branch(entry, subject->check, fast, LLVMGetInstructionParent(call));
}

static bool is_phantom(Value instruction, Value byte)
{
    Value mark = LLVMIsAIntrinsicInst(instruction) ? LLVMGetOperand(instruction, 0) : NULL;

    return LLVMIsAConstantExpr(mark) && LLVMGetOperand(mark, 0) == byte;
}

static void replace(Value instruction, Value by)
{
    LLVMReplaceAllUsesWith(instruction, by);
    LLVMInstructionEraseFromParent(instruction);
}

static void make_real(Value phantom, Value byte)
{
    LLVMBuilderRef builder = build_before(phantom);

    replace(phantom, build_real(builder, byte));
    LLVMDisposeBuilder(builder);
}

/* A function's own phantom need not be in its entry: tail recursion may have become a loop. */
static bool decide_phantoms(Value function, bool settle)
{
    Value byte = LLVMGetNamedGlobal(LLVMGetGlobalParent(function), BURST_SYMBOL);
    Value own = byte ? own_mark(function, byte) : NULL;
    bool dropped = false;

    if (!byte)
        return false;
    EACH_BLOCK (block, function) {
        for (Value next = LLVMGetFirstInstruction(block), instruction; (instruction = next);) {
            next = LLVMGetNextInstruction(instruction);
            if (!is_phantom(instruction, byte))
                continue;
            if (LLVMGetOperand(instruction, 0) != own) {
                replace(instruction, LLVMConstAllOnes(LLVMTypeOf(instruction)));
                dropped = true;
            } else if (settle) {
                make_real(instruction, byte);
            }
        }
    }
    if (dropped)
        shim_fold_branches(function);
    return dropped;
}

bool checks_drop_inlined(Value function)
{
    return decide_phantoms(function, false);
}

bool checks_has_phantom(Value function)
{
    Value byte = LLVMGetNamedGlobal(LLVMGetGlobalParent(function), BURST_SYMBOL);

    return byte && own_mark(function, byte);
}

void checks_settle_function(Value function)
{
    decide_phantoms(function, true);
}

bool checks_settle(LLVMModuleRef module)
{
    EACH_FUNCTION (function, module)
        checks_settle_function(function);
    return LLVMGetNamedGlobal(module, BURST_SYMBOL);
}

/* A check in the entry can only be the function's own. NULL if it has moved. */
static Value find_entry_test(Value function, Value byte)
{
    EACH_INSTRUCTION (test, LLVMGetEntryBasicBlock(function)) {
        Value load = LLVMIsAICmpInst(test) ? LLVMIsALoadInst(LLVMGetOperand(test, 0)) : NULL;

        if (load && LLVMGetOperand(load, 0) == byte && has_one_use(load) &&
            LLVMGetICmpPredicate(test) == LLVMIntEQ && LLVMIsNull(LLVMGetOperand(test, 1)))
            return test;
    }
    return NULL;
}

/* A link's optimizer would turn a comparison with a known zero back. */
static Value build_hidden_zero(LLVMBuilderRef builder, LLVMTypeRef type)
{
    static const char constraints[] = "=q,0";
    LLVMTypeRef signature = LLVMFunctionType(type, &type, 1, false);
    Value nothing = LLVMGetInlineAsm(signature, "", 0, constraints, strlen(constraints), false,
                                     false, LLVMInlineAsmDialectATT, false);

    return LLVMBuildCall2(builder, signature, nothing, (Value[]){LLVMConstNull(type)}, 1, "");
}

bool checks_turn_around(Value function)
{
    Value test =
        find_entry_test(function, LLVMGetNamedGlobal(LLVMGetGlobalParent(function), BURST_SYMBOL));
    Value branch = test && has_one_use(test) ? LLVMGetUser(LLVMGetFirstUse(test)) : NULL;

    if (!branch || !LLVMIsABranchInst(branch))
        return false;

    LLVMBuilderRef builder = build_before(test);
    Block fast = LLVMGetSuccessor(branch, 0);
    Value load = LLVMGetOperand(test, 0), zero = build_hidden_zero(builder, LLVMTypeOf(load));
    replace(test, LLVMBuildICmp(builder, LLVMIntUGT, load, zero, ""));
    LLVMDisposeBuilder(builder);
    LLVMSetSuccessor(branch, 0, LLVMGetSuccessor(branch, 1));
    LLVMSetSuccessor(branch, 1, fast);
    set_branch_weights(branch, (uint64_t[]){1, FAST_WEIGHT});
    return true;
}

/* One that has moved stays real. */
static void reopen(Value function, Value byte)
{
    Value test = find_entry_test(function, byte);

    if (!test)
        return;

    Value load = LLVMGetOperand(test, 0);
    LLVMBuilderRef builder = build_before(load);
    replace(test, build_phantom(builder, function, byte));
    LLVMInstructionEraseFromParent(load);
    LLVMDisposeBuilder(builder);
}

bool checks_reopen(LLVMModuleRef module)
{
    Value byte = LLVMGetNamedGlobal(module, BURST_SYMBOL);

    if (!byte)
        return false;
    EACH_FUNCTION (function, module)
        if (!LLVMIsDeclaration(function) && own_mark(function, byte))
            reopen(function, byte);
    return true;
}
