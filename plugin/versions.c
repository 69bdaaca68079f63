/* Code versions. A function that the profile has versions of is copied under their names, so that
 * LLVM gives each copy its own counts. The original keeps those of all workloads, and hands over to
 * the copy that is chosen. */
#include "sampler.h"

#include "abi/versions.h"
#include "base/path.h"

#include <llvm-c/Comdat.h>
#include <stdlib.h>

typedef struct {
    Value function;
    Value *copies; /* one for each workload, or NULL */
} Original;

struct Versioner {
    Arena arena;
    LLVMModuleRef module;
    Words names;
    Macros macros;
    ARRAY(Original) originals;
    Table index;
};

/* What the sampler could copy only within the function itself cannot be handed over. */
static bool can_hand_over(Versioner *versioner, Value function)
{
    Arena *arena = &versioner->arena;
    Subject subject = {.function = function, .copy = function};

    if (!is_counted_by_llvm(function) || is_defined_elsewhere(function))
        return false;
    limits_find(arena, &subject);
    return !subject.mapped.left && !subject.merged &&
           !limits_find_unique(arena, &versioner->macros, function);
}

static Value copy_as(Value function, const char *name)
{
    Value copy = shim_clone(function);

    LLVMSetValueName2(copy, name, strlen(name));
    LLVMSetComdat(copy, NULL);
    LLVMSetLinkage(copy, LLVMExternalLinkage);
    LLVMSetVisibility(copy, LLVMDefaultVisibility);
    return copy;
}

static void copy_function(Versioner *versioner, ShimProfile *profile, Value function)
{
    Arena *arena = &versioner->arena;
    char *own_name = allocated(shim_profile_name(function));
    const char *bare = path_name(own_name);
    Value *copies = NULL;

    for (size_t i = 0; i < versioner->names.count; i++) {
        const char *name =
            arena_format(arena, VERSION_FORMAT, i + 1, strchr(bare, ';') ? "" : ";", bare);

        if (!shim_profile_has(profile, name) || !can_hand_over(versioner, function))
            continue;
        copies = copies ? copies : NEW(arena, Value, versioner->names.count);
        copies[i] = copy_as(function, name);
    }
    if (copies) {
        index_add(arena, &versioner->index, function, versioner->originals.count);
        APPEND(arena, &versioner->originals) = (Original){function, copies};
    }
    free(own_name);
}

Versioner *versions_copy(LLVMModuleRef module, const char *names, const char *profile_path)
{
    Versioner *versioner = allocated(calloc(1, sizeof *versioner));
    ShimProfile *profile = shim_profile_open(profile_path);
    Values functions = {0};

    versioner->module = module;
    versioner->macros = assembly_find_macros(&versioner->arena, module);
    for (size_t length; *names; names += length + (names[length] == '\n')) {
        length = strcspn(names, "\n");
        words_add(&versioner->arena, &versioner->names,
                  arena_text_n(&versioner->arena, names, length));
    }
    /* IR that is compiled a second time has them already. */
    if (profile && !LLVMGetNamedFunction(module, "hone.choose_workload"))
        EACH_FUNCTION (function, module)
            if (!LLVMIsDeclaration(function))
                APPEND(&versioner->arena, &functions) = function;
    for (size_t i = 0; i < functions.count; i++)
        copy_function(versioner, profile, functions.items[i]);
    shim_profile_close(profile);
    return versioner;
}

/* Each file defines it, and all that are linked or loaded together share one. */
static Value shared_variable(LLVMModuleRef module, const char *name, Value contents)
{
    Value declared = LLVMGetNamedGlobal(module, name);
    Value variable = LLVMAddGlobal(module, LLVMTypeOf(contents), "");

    if (declared) {
        LLVMReplaceAllUsesWith(declared, variable);
        LLVMDeleteGlobal(declared);
    }
    LLVMSetValueName2(variable, name, strlen(name));
    LLVMSetInitializer(variable, contents);
    LLVMSetLinkage(variable, LLVMWeakAnyLinkage);
    LLVMSetAlignment(variable, sizeof(int));
    return variable;
}

static Value call_libc(LLVMBuilderRef builder, const char *name, LLVMTypeRef result,
                       Value *arguments, unsigned count)
{
    LLVMModuleRef module =
        LLVMGetGlobalParent(LLVMGetBasicBlockParent(LLVMGetInsertBlock(builder)));
    LLVMTypeRef pointer = LLVMTypeOf(arguments[0]);
    LLVMTypeRef type = LLVMFunctionType(result, (LLVMTypeRef[]){pointer, pointer}, count, false);
    Value function = LLVMGetNamedFunction(module, name);

    return LLVMBuildCall2(builder, type, function ? function : LLVMAddFunction(module, name, type),
                          arguments, count, "");
}

/* It runs before the program's own constructors, and leaves a choice that was made already. */
static void add_constructor(const Versioner *versioner, Value number)
{
    LLVMContextRef context = LLVMGetModuleContext(versioner->module);
    LLVMTypeRef integer = LLVMInt32TypeInContext(context);
    Value function =
        LLVMAddFunction(versioner->module, "hone.choose_workload",
                        LLVMFunctionType(LLVMVoidTypeInContext(context), NULL, 0, false));
    Block entry = LLVMAppendBasicBlockInContext(context, function, "");
    Block choose = LLVMAppendBasicBlockInContext(context, function, "");
    Block done = LLVMAppendBasicBlockInContext(context, function, "");
    LLVMBuilderRef builder = build_at_end(entry);
    Value setting = call_libc(builder, "getenv", pointer_type(context),
                              (Value[]){LLVMBuildGlobalString(builder, VERSION_VARIABLE, "")}, 1);
    Value chosen = LLVMBuildLoad2(builder, integer, number, "");

    LLVMBuildCondBr(builder,
                    LLVMBuildAnd(builder, LLVMBuildIsNotNull(builder, setting, ""),
                                 LLVMBuildIsNull(builder, chosen, ""), ""),
                    choose, done);
    LLVMPositionBuilderAtEnd(builder, choose);
    for (size_t i = 0; i < versioner->names.count; i++) {
        Value name = LLVMBuildGlobalString(builder, versioner->names.items[i], "");
        Value order = call_libc(builder, "strcmp", integer, (Value[]){setting, name}, 2);

        chosen = LLVMBuildSelect(builder, LLVMBuildIsNull(builder, order, ""),
                                 LLVMConstInt(integer, i + 1, false), chosen, "");
    }
    LLVMBuildStore(builder, chosen, number);
    LLVMBuildBr(builder, done);
    LLVMPositionBuilderAtEnd(builder, done);
    LLVMBuildRetVoid(builder);
    LLVMDisposeBuilder(builder);
    LLVMSetLinkage(function, LLVMInternalLinkage);
    shim_add_constructor(function);
}

static Value add_choice(const Versioner *versioner)
{
    LLVMContextRef context = LLVMGetModuleContext(versioner->module);
    Buffer names = {0};

    for (size_t i = 0; i < versioner->names.count; i++)
        buffer_add(&names, versioner->names.items[i], strlen(versioner->names.items[i]) + 1);
    LLVMSetGlobalConstant(shared_variable(versioner->module, VERSION_NAMES_SYMBOL,
                                          LLVMConstStringInContext(context, allocated(names.data),
                                                                   (unsigned)names.size, false)),
                          true);
    buffer_free(&names);

    Value number = shared_variable(versioner->module, VERSION_NUMBER_SYMBOL,
                                   LLVMConstInt(LLVMInt32TypeInContext(context), 0, false));
    add_constructor(versioner, number);
    return number;
}

/* A copy that took no counts would only be a worse original. */
static void finish_copies(Versioner *versioner, const Original *original)
{
    for (size_t i = 0; i < versioner->names.count; i++) {
        Value copy = original->copies[i];
        const char *name =
            arena_format(&versioner->arena, "%s.version.%zu", name_of(original->function), i + 1);

        if (copy && !shim_has_counts(copy)) {
            LLVMDeleteFunction(copy);
            original->copies[i] = NULL;
        } else if (copy) {
            LLVMSetValueName2(copy, name, strlen(name));
            LLVMSetLinkage(copy, LLVMInternalLinkage);
            LLVMSetUnnamedAddress(copy, LLVMGlobalUnnamedAddr);
        }
    }
}

/* A function that another library may replace has to be reached by its name. */
static void keep_calls_in_version(const Versioner *versioner, Value copy, size_t version)
{
    EACH_BLOCK (block, copy) {
        EACH_INSTRUCTION (call, block) {
            Value callee = callee_of(call);
            size_t index;

            if (callee && index_find(&versioner->index, callee, &index) &&
                versioner->originals.items[index].copies[version] &&
                (shim_binds_locally(callee) || is_shared_definition(callee)))
                set_callee(call, versioner->originals.items[index].copies[version]);
        }
    }
}

static void add_gate(Versioner *versioner, const Original *original, Value number)
{
    Arena *arena = &versioner->arena;
    Value function = original->function;
    LLVMTypeRef integer = LLVMInt32TypeInContext(context_of(function));
    Block own = LLVMGetEntryBasicBlock(function);
    LLVMBuilderRef builder = build_at_end(checks_open_entry(arena, function));
    Value chosen = LLVMBuildLoad2(builder, integer, number, "");
    Value gate = LLVMBuildSwitch(builder, chosen, own, (unsigned)versioner->names.count);

    /* Unordered lets a caller's loop load it once. */
    LLVMSetOrdering(chosen, LLVMAtomicOrderingUnordered);
    LLVMSetAlignment(chosen, sizeof(int));
    set_metadata(chosen, "nosanitize", LLVMMDNodeInContext2(context_of(function), NULL, 0));
    LLVMDisposeBuilder(builder);
    remove_attribute(function, "memory");
    for (size_t i = 0; i < versioner->names.count; i++) {
        if (!original->copies[i])
            continue;
        keep_calls_in_version(versioner, original->copies[i], i);
        LLVMAddCase(
            gate, LLVMConstInt(integer, i + 1, false),
            LLVMGetInstructionParent(checks_hand_over(arena, function, original->copies[i])));
    }
}

void versions_connect(Versioner *versioner)
{
    const Original *first = versioner->originals.items;
    size_t count = versioner->originals.count;
    Value number = count ? add_choice(versioner) : NULL;

    for (size_t i = 0; i < count; i++)
        finish_copies(versioner, &first[i]);
    for (size_t i = 0; i < count; i++)
        add_gate(versioner, &first[i], number);
    if (count)
        verify_module(&versioner->arena, versioner->module);
    arena_free(&versioner->arena);
    free(versioner);
}
