#include "ir.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/Comdat.h>
#include <llvm-c/DebugInfo.h>

static const unsigned whole_function = (unsigned)LLVMAttributeFunctionIndex;

void index_add(Arena *arena, Table *table, const void *object, size_t index)
{
    if (!table_add_once(arena, table, (uintptr_t)object, index))
        shim_out_of_memory();
}

bool index_find(const Table *table, const void *object, size_t *index)
{
    return table_find(table, (uintptr_t)object, index);
}

bool targets_x86_64_linux(LLVMModuleRef module)
{
    return text_matches(LLVMGetTarget(module), LIST("x86_64-*linux*")) &&
           !text_ends_with(LLVMGetTarget(module), "x32");
}

/* Clang sets this flag, one way or the other, when it writes a summary. */
bool is_for_lto(LLVMModuleRef module)
{
    static const char flag[] = "EnableSplitLTOUnit";

    return LLVMGetModuleFlag(module, flag, strlen(flag));
}

const char *name_of(Value value)
{
    size_t length;
    const char *name = LLVMGetValueName2(value, &length);

    return length ? name : "";
}

LLVMContextRef context_of(Value value)
{
    return LLVMGetTypeContext(LLVMTypeOf(value));
}

Value function_of(Value instruction)
{
    return LLVMGetBasicBlockParent(LLVMGetInstructionParent(instruction));
}

bool has_local_linkage(Value global)
{
    return LLVMGetLinkage(global) == LLVMInternalLinkage ||
           LLVMGetLinkage(global) == LLVMPrivateLinkage;
}

bool is_shared_definition(Value function)
{
    return LLVMGetLinkage(function) == LLVMLinkOnceODRLinkage ||
           LLVMGetLinkage(function) == LLVMWeakODRLinkage;
}

bool is_defined_elsewhere(Value function)
{
    return LLVMGetLinkage(function) == LLVMAvailableExternallyLinkage;
}

bool is_sole_definition(Value function)
{
    return !LLVMGetComdat(function) &&
           (has_local_linkage(function) || LLVMGetLinkage(function) == LLVMExternalLinkage);
}

bool read_integer(Value value, uint64_t *number)
{
    if (!LLVMIsAConstantInt(value) || LLVMGetTypeKind(LLVMTypeOf(value)) != LLVMIntegerTypeKind ||
        LLVMGetIntTypeWidth(LLVMTypeOf(value)) > 64)
        return false;
    *number = LLVMConstIntGetZExtValue(value);
    return true;
}

bool has_one_use(Value value)
{
    return LLVMGetFirstUse(value) && !LLVMGetNextUse(LLVMGetFirstUse(value));
}

bool is_call(Value instruction)
{
    LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);

    return opcode == LLVMCall || opcode == LLVMInvoke || opcode == LLVMCallBr;
}

Value callee_of(Value instruction)
{
    return is_call(instruction) ? LLVMIsAFunction(LLVMGetCalledValue(instruction)) : NULL;
}

bool calls_any(Value instruction, const char *const *patterns)
{
    Value callee = callee_of(instruction);

    return callee && LLVMIsDeclaration(callee) && text_matches(name_of(callee), patterns);
}

bool is_real_call(Value instruction)
{
    Value callee = callee_of(instruction);

    return callee ? !LLVMGetIntrinsicID(callee) : is_call(instruction) && !is_assembly(instruction);
}

bool is_assembly(Value instruction)
{
    return is_call(instruction) && LLVMIsAInlineAsm(LLVMGetCalledValue(instruction));
}

void set_callee(Value call, Value function)
{
    LLVMSetOperand(call, (unsigned)LLVMGetNumOperands(call) - 1, function);
}

bool is_static_alloca(Value instruction)
{
    return LLVMIsAAllocaInst(instruction) && LLVMIsAConstantInt(LLVMGetOperand(instruction, 0)) &&
           !LLVMGetPreviousBasicBlock(LLVMGetInstructionParent(instruction));
}

Value first_after_phis(Block block)
{
    Value instruction = LLVMGetFirstInstruction(block);

    while (LLVMIsAPHINode(instruction))
        instruction = LLVMGetNextInstruction(instruction);
    return instruction;
}

Blocks predecessors_of(Arena *arena, Block block)
{
    Blocks found = {0};
    Table seen = {0};
    size_t index;

    EACH_USE (use, LLVMBasicBlockAsValue(block)) {
        Value user = LLVMIsAInstruction(LLVMGetUser(use));

        if (user && !index_find(&seen, user, &index)) {
            index_add(arena, &seen, user, found.count);
            APPEND(arena, &found) = LLVMGetInstructionParent(user);
        }
    }
    return found;
}

static size_t cost_of(Value instruction)
{
    enum { CALL_PENALTY = 5 };

    if (is_real_call(instruction))
        return 1 + CALL_PENALTY + LLVMGetNumArgOperands(instruction);
    if (LLVMIsABranchInst(instruction))
        return (size_t)LLVMIsConditional(instruction);
    return !LLVMIsAPHINode(instruction) && !LLVMIsACastInst(instruction) &&
           !LLVMIsAGetElementPtrInst(instruction) && !LLVMIsAAllocaInst(instruction) &&
           !calls_any(instruction, LIST("llvm.lifetime.*", "llvm.dbg.*", "llvm.assume",
                                        "llvm.experimental.noalias.*"));
}

size_t inlining_cost(Value function)
{
    size_t cost = 0;

    EACH_BLOCK (block, function)
        EACH_INSTRUCTION (instruction, block)
            cost += cost_of(instruction);
    return cost;
}

size_t sure_cost(Value function)
{
    enum { USUAL = 50, FOR_ONE_BLOCK = 72 };

    return (LLVMCountBasicBlocks(function) == 1 ? FOR_ONE_BLOCK : USUAL) +
           LLVMCountParams(function);
}

static void note_loop(void *context, Block block, Block header, Block outer)
{
    (void)block, (void)header, (void)outer;
    *(bool *)context = true;
}

bool has_loop(Value function)
{
    bool found = false;

    shim_visit_loops(function, note_loop, &found);
    return found;
}

bool makes_calls(Value function, Value except)
{
    EACH_BLOCK (block, function)
        EACH_INSTRUCTION (call, block)
            if (is_real_call(call) && call != except)
                return true;
    return false;
}

bool is_short(Value function)
{
    return inlining_cost(function) <= SHORT_COST && !has_loop(function);
}

static unsigned attribute_kind(const char *name)
{
    return LLVMGetEnumAttributeKindForName(name, strlen(name));
}

bool has_attribute(Value holder, const char *name)
{
    return LLVMIsAFunction(holder)
               ? LLVMGetEnumAttributeAtIndex(holder, whole_function, attribute_kind(name))
               : LLVMGetCallSiteEnumAttribute(holder, whole_function, attribute_kind(name));
}

void add_attribute(Value holder, const char *name)
{
    LLVMAttributeRef attribute =
        LLVMCreateEnumAttribute(context_of(holder), attribute_kind(name), 0);

    if (LLVMIsAFunction(holder))
        LLVMAddAttributeAtIndex(holder, whole_function, attribute);
    else
        LLVMAddCallSiteAttribute(holder, whole_function, attribute);
}

void remove_attribute(Value holder, const char *name)
{
    if (!LLVMIsAFunction(holder))
        LLVMRemoveCallSiteEnumAttribute(holder, whole_function, attribute_kind(name));
    else if (attribute_kind(name))
        LLVMRemoveEnumAttributeAtIndex(holder, whole_function, attribute_kind(name));
    else
        LLVMRemoveStringAttributeAtIndex(holder, whole_function, name, (unsigned)strlen(name));
}

const char *text_attribute(Arena *arena, Value function, const char *name)
{
    LLVMAttributeRef attribute =
        LLVMGetStringAttributeAtIndex(function, whole_function, name, (unsigned)strlen(name));
    unsigned length = 0;
    const char *text = attribute ? LLVMGetStringAttributeValue(attribute, &length) : NULL;

    return !attribute ? NULL : length ? arena_text_n(arena, text, length) : "";
}

void add_text_attribute(Value function, const char *name, const char *text)
{
    LLVMAddAttributeAtIndex(function, whole_function,
                            LLVMCreateStringAttribute(context_of(function), name,
                                                      (unsigned)strlen(name), text,
                                                      (unsigned)strlen(text)));
}

unsigned metadata_kind(LLVMContextRef context, const char *name)
{
    return LLVMGetMDKindIDInContext(context, name, (unsigned)strlen(name));
}

const char *text_of_metadata(Arena *arena, Value metadata)
{
    unsigned length;
    const char *text = LLVMGetMDString(metadata, &length);

    return text ? arena_text_n(arena, text, length) : NULL;
}

void set_metadata(Value instruction, const char *kind, LLVMMetadataRef node)
{
    LLVMContextRef context = context_of(instruction);

    LLVMSetMetadata(instruction, metadata_kind(context, kind),
                    node ? LLVMMetadataAsValue(context, node) : NULL);
}

void set_branch_weights(Value terminator, const uint64_t *weights)
{
    static const char tag[] = "branch_weights";
    LLVMContextRef context = context_of(terminator);
    size_t count = LLVMGetNumSuccessors(terminator);
    Arena arena = {0};
    LLVMMetadataRef *items = NEW(&arena, LLVMMetadataRef, count + 1);

    items[0] = LLVMMDStringInContext2(context, tag, strlen(tag));
    for (size_t i = 0; i < count; i++)
        items[i + 1] =
            LLVMValueAsMetadata(LLVMConstInt(LLVMInt32TypeInContext(context), weights[i], false));
    set_metadata(terminator, "prof", LLVMMDNodeInContext2(context, items, count + 1));
    arena_free(&arena);
}

static LLVMBuilderRef new_builder(Value function, LLVMMetadataRef place)
{
    LLVMBuilderRef builder = LLVMCreateBuilderInContext(context_of(function));
    LLVMMetadataRef scope = LLVMGetSubprogram(function);

    if (scope && !place)
        place = LLVMDIBuilderCreateDebugLocation(context_of(function),
                                                 LLVMDISubprogramGetLine(scope), 0, scope, NULL);
    LLVMSetCurrentDebugLocation2(builder, place);
    return builder;
}

LLVMBuilderRef build_before(Value instruction)
{
    LLVMBuilderRef builder =
        new_builder(function_of(instruction), LLVMInstructionGetDebugLoc(instruction));
    LLVMMetadataRef place = LLVMGetCurrentDebugLocation2(builder);

    LLVMPositionBuilderBefore(builder, instruction);
    LLVMSetCurrentDebugLocation2(builder, place);
    return builder;
}

LLVMBuilderRef build_at_end(Block block)
{
    LLVMBuilderRef builder = new_builder(LLVMGetBasicBlockParent(block), NULL);

    LLVMPositionBuilderAtEnd(builder, block);
    return builder;
}

Value constant_64(LLVMContextRef context, uint64_t number)
{
    return LLVMConstInt(LLVMInt64TypeInContext(context), number, false);
}

LLVMTypeRef pointer_type(LLVMContextRef context)
{
    return LLVMPointerTypeInContext(context, 0);
}

Value add_variable(LLVMModuleRef module, const char *name, Value contents, const char *section)
{
    Value variable = LLVMAddGlobal(module, LLVMTypeOf(contents), name);

    LLVMSetInitializer(variable, contents);
    LLVMSetLinkage(variable, LLVMPrivateLinkage);
    LLVMSetAlignment(variable, sizeof(uint64_t));
    if (section)
        LLVMSetSection(variable, section);
    return variable;
}

void share_between_files(Value global, LLVMComdatRef group)
{
    LLVMSetLinkage(global, LLVMLinkOnceODRLinkage);
    LLVMSetVisibility(global, LLVMHiddenVisibility);
    LLVMSetComdat(global, group);
}

/* LTO rejects a link to a definition that it has replaced. */
void tie_to_function(Value variable, Value function)
{
    LLVMContextRef context = context_of(function);

    if (LLVMGetComdat(function))
        LLVMSetComdat(variable, LLVMGetComdat(function));
    else if (is_sole_definition(function))
        LLVMGlobalSetMetadata(
            variable, metadata_kind(context, "associated"),
            LLVMMDNodeInContext2(context, (LLVMMetadataRef[]){LLVMValueAsMetadata(function)}, 1));
}

Value runtime_variable(LLVMModuleRef module, const char *name, LLVMTypeRef type)
{
    Value variable = LLVMGetNamedGlobal(module, name);

    if (!variable) {
        variable = LLVMAddGlobal(module, type, name);
        LLVMSetVisibility(variable, LLVMHiddenVisibility);
    }
    return variable;
}

Value runtime_function(LLVMModuleRef module, const char *name, LLVMTypeRef *parameters,
                       unsigned count)
{
    Value function = LLVMGetNamedFunction(module, name);

    if (function)
        return function;
    function = LLVMAddFunction(module, name,
                               LLVMFunctionType(LLVMVoidTypeInContext(LLVMGetModuleContext(module)),
                                                parameters, count, 0));
    LLVMSetVisibility(function, LLVMHiddenVisibility);
    for (const char *const *attribute = LIST("nounwind", "willreturn", "nocallback"); *attribute;
         attribute++)
        add_attribute(function, *attribute);
    return function;
}

Value build_call(LLVMBuilderRef builder, Value function, Value *arguments)
{
    return LLVMBuildCall2(builder, LLVMGlobalGetValueType(function), function, arguments,
                          LLVMCountParams(function), "");
}

void verify_module(Arena *arena, LLVMModuleRef module)
{
    char *message = NULL;

    if (arena->exhausted)
        shim_out_of_memory();
    if (LLVMVerifyModule(module, LLVMReturnStatusAction, &message))
        shim_report_error(module,
                          arena_format(arena,
                                       "it made invalid IR, which is a fault in Hone; mark the "
                                       "function no_profile_instrument_function to go on:\n%.2000s",
                                       message));
    LLVMDisposeMessage(message);
}
