/* Linux gives each thread its own privileges, and refuses some calls to a process with threads. So
 * the runtime ends its timer thread before such a call, and makes a new one after it. */
#include "sampler.h"

static const char *const guarded_names[] = {
    "setuid",    "seteuid",    "setreuid",  "setresuid",    "setgid", "setegid", "setregid",
    "setresgid", "initgroups", "setgroups", "cap_set_proc", "capset", "unshare", "setns",
};

static void call_before(Value instruction, const char *name)
{
    LLVMBuilderRef builder = build_before(instruction);

    build_call(builder,
               runtime_function(LLVMGetGlobalParent(function_of(instruction)), name, NULL, 0),
               NULL);
    LLVMDisposeBuilder(builder);
}

static void guard(Value call)
{
    if (LLVMIsACallInst(call) && LLVMGetTailCallKind(call) == LLVMTailCallKindMustTail)
        return;
    call_before(call, TIMER_HOLD_SYMBOL);
    call_before(LLVMIsAInvokeInst(call)
                    ? LLVMGetBasicBlockTerminator(
                          shim_split_edge(LLVMGetInstructionParent(call), LLVMGetNormalDest(call)))
                    : LLVMGetNextInstruction(call),
                TIMER_RELEASE_SYMBOL);
}

void privileges_guard_calls(LLVMModuleRef module)
{
    for (size_t i = 0; i < COUNT_OF(guarded_names); i++) {
        Value function = LLVMGetNamedFunction(module, guarded_names[i]);

        if (!function || !LLVMIsDeclaration(function))
            continue;
        EACH_USE (use, function) {
            Value call = LLVMIsAInstruction(LLVMGetUser(use));

            if (call && callee_of(call) == function)
                guard(call);
        }
    }
}
