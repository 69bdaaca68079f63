/* Weak definitions of what sampled code needs of the runtime. A link that Hone does not see has no
 * runtime, and with these it gives a program that works and never counts. */
#include "ir.h"
#include "passes.h"

#include "abi/sampled.h"

#include <llvm-c/Comdat.h>

static bool define(LLVMModuleRef module, const char *name)
{
    Value variable = LLVMGetNamedGlobal(module, name);
    Value global = variable ? variable : LLVMGetNamedFunction(module, name);

    if (!global || !LLVMIsDeclaration(global))
        return false;
    if (variable) {
        LLVMSetInitializer(variable, LLVMConstNull(LLVMGlobalGetValueType(variable)));
    } else {
        LLVMBuilderRef builder =
            build_at_end(LLVMAppendBasicBlockInContext(context_of(global), global, ""));

        LLVMBuildRetVoid(builder);
        LLVMDisposeBuilder(builder);
    }
    LLVMSetLinkage(global, LLVMWeakAnyLinkage);
    LLVMSetComdat(global, LLVMGetOrInsertComdat(module, name));
    return true;
}

bool stand_ins_define(LLVMModuleRef module)
{
    bool any = false;

    for (const char *const *name =
             LIST(BURST_SYMBOL, HITS_SYMBOL, COUNT_TARGET_SYMBOL, COUNT_SIZE_SYMBOL);
         *name; name++)
        any |= define(module, *name);
    return any;
}
