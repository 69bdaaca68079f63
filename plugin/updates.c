#include "updates.h"

#include "abi/sampled.h"
#include "passes.h"

#include <llvm-c/Comdat.h>
#include <stdio.h>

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

/* A call that saves the registers itself adds nothing to its caller's frame. */
static bool save_registers(LLVMModuleRef module, UpdateKind kind)
{
    enum { ASYNCHRONOUS = 2 };
    LLVMContextRef context = LLVMGetModuleContext(module);
    Value function = LLVMGetNamedFunction(module, names[kind]);
    char name[64];

    snprintf(name, sizeof name, "%s.saving", names[kind]);
    if (!function || LLVMGetNamedFunction(module, name))
        return false;

    Value saver = LLVMAddFunction(module, name, LLVMGlobalGetValueType(function));
    EACH_USE (use, function)
        LLVMSetInstructionCallConv(LLVMGetUser(use), LLVMPreserveMostCallConv);
    LLVMReplaceAllUsesWith(function, saver);
    LLVMSetFunctionCallConv(saver, LLVMPreserveMostCallConv);
    share_between_files(saver, LLVMGetOrInsertComdat(module, name));
    for (const char *const *attribute =
             LIST("noinline", "nounwind", "disable_sanitizer_instrumentation");
         *attribute; attribute++)
        add_attribute(saver, *attribute);
    LLVMAddAttributeAtIndex(
        saver, (unsigned)LLVMAttributeFunctionIndex,
        LLVMCreateEnumAttribute(
            context, LLVMGetEnumAttributeKindForName("uwtable", strlen("uwtable")), ASYNCHRONOUS));

    LLVMBuilderRef builder = build_at_end(LLVMAppendBasicBlockInContext(context, saver, ""));
    build_call(builder, function, (Value[]){LLVMGetParam(saver, 0), LLVMGetParam(saver, 1)});
    LLVMBuildRetVoid(builder);
    LLVMDisposeBuilder(builder);
    return true;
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
    for (UpdateKind kind = UPDATE_TARGET; kind <= UPDATE_SIZE; kind++)
        any |= save_registers(module, kind);
    return any;
}
