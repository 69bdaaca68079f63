#include "updates.h"

#include "abi/sampled.h"
#include "passes.h"

static const char *const names[] = {"__hone_update", "__hone_update_atomic", COUNT_TARGET_SYMBOL,
                                    COUNT_SIZE_SYMBOL};

static Value updater(LLVMModuleRef module, UpdateKind kind)
{
    /* Two bits for each kind of memory, of which this is the second. */
    enum { ONLY_INACCESSIBLE_MEMORY = 3 << 2 };
    LLVMContextRef context = LLVMGetModuleContext(module);
    Value function = LLVMGetNamedFunction(module, names[kind]);

    if (function)
        return function;
    function = runtime_function(
        module, names[kind],
        (LLVMTypeRef[]){LLVMInt64TypeInContext(context), pointer_type(context)}, 2);
    LLVMAddAttributeAtIndex(function, (unsigned)LLVMAttributeFunctionIndex,
                            LLVMCreateEnumAttribute(context,
                                                    LLVMGetEnumAttributeKindForName("memory", 6),
                                                    ONLY_INACCESSIBLE_MEMORY));
    add_attribute(function, "nofree");
    add_attribute(function, "nosync");
    /* What the inliner charges for one instruction. */
    if (kind <= UPDATE_ATOMIC)
        add_text_attribute(function, "call-inline-cost", "5");
    return function;
}

Value updates_add(UpdateKind kind, Value number, Value counter, Value before)
{
    LLVMBuilderRef builder = build_before(before);
    Value call =
        build_call(builder, updater(LLVMGetGlobalParent(function_of(before)), kind),
                   (Value[]){number ? number : constant_64(context_of(before), 1), counter});

    LLVMDisposeBuilder(builder);
    return call;
}

UpdateKind update_kind(Value instruction)
{
    Value callee = callee_of(instruction);
    UpdateKind kind = callee ? UPDATE_PLAIN : UPDATE_NONE;

    while (kind < UPDATE_NONE && !text_equal(name_of(callee), names[kind]))
        kind++;
    return kind;
}

bool is_update(Value instruction)
{
    return update_kind(instruction) <= UPDATE_ATOMIC;
}

/* Volatile, so that a link's optimizer keeps no count in a register across the end of a period, or
 * of the process. */
static void lower(Value call, UpdateKind kind)
{
    LLVMContextRef context = context_of(call);
    LLVMBuilderRef builder = build_before(call);
    Value number = LLVMGetOperand(call, 0), counter = LLVMGetOperand(call, 1), accesses[2];

    if (kind == UPDATE_ATOMIC) {
        accesses[0] = accesses[1] = LLVMBuildAtomicRMW(builder, LLVMAtomicRMWBinOpAdd, counter,
                                                       number, LLVMAtomicOrderingMonotonic, false);
    } else {
        accesses[0] = LLVMBuildLoad2(builder, LLVMInt64TypeInContext(context), counter, "");
        accesses[1] =
            LLVMBuildStore(builder, LLVMBuildAdd(builder, accesses[0], number, ""), counter);
    }
    for (size_t i = 0; i < COUNT_OF(accesses); i++) {
        LLVMSetVolatile(accesses[i], true);
        set_metadata(accesses[i], "nosanitize", LLVMMDNodeInContext2(context, NULL, 0));
    }
    LLVMDisposeBuilder(builder);
    LLVMInstructionEraseFromParent(call);
}

bool updates_lower(LLVMModuleRef module)
{
    bool any = false;

    for (UpdateKind kind = UPDATE_PLAIN; kind <= UPDATE_ATOMIC; kind++) {
        Value function = LLVMGetNamedFunction(module, names[kind]);

        any |= function != NULL;
        while (function && LLVMGetFirstUse(function))
            lower(LLVMGetUser(LLVMGetFirstUse(function)), kind);
        if (function)
            LLVMDeleteFunction(function);
    }
    return any;
}
