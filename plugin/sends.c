/* Notes what each indirect call sends, and where code is in the source. The front end tells that by
 * type tests and debug information, which would sway the passes ahead of the counters and so change
 * hashes. So those that Hone asked for become tags, and are gone before any pass sees them. */
#include "sends.h"

#include "abi/calls.h"
#include "passes.h"

#include <ctype.h>
#include <inttypes.h>
#include <llvm-c/DebugInfo.h>
#include <stdlib.h>

static const char selector_tag[] = "hone.selector", place_tag[] = "hone.place";

bool is_indirect_call(Value instruction)
{
    return is_real_call(instruction) && !LLVMIsAConstant(LLVMGetCalledValue(instruction));
}

/* A call that is inlined into a `try` loses its tags, so the load of its pointer has them too. */
static Value spare_holder(Value value)
{
    return LLVMIsAInstruction(value) && is_indirect_call(value)
               ? LLVMIsALoadInst(LLVMGetCalledValue(value))
               : NULL;
}

static const char *get_tag(Value value, const char *kind)
{
    const char *tag = shim_tag(value, kind);

    return !tag && spare_holder(value) ? shim_tag(spare_holder(value), kind) : tag;
}

static void set_tag(Value value, const char *kind, const char *text)
{
    shim_set_tag(value, kind, text);
    if (spare_holder(value))
        shim_set_tag(spare_holder(value), kind, text);
}

const char *selector_of(Value call)
{
    const char *selector = get_tag(call, selector_tag);

    return selector ? selector : "";
}

const char *signature_of(Arena *arena, Value call)
{
    char *type = LLVMPrintTypeToString(LLVMGetCalledFunctionType(call));
    const char *text = arena_text(arena, type);

    LLVMDisposeMessage(type);
    return text;
}

unsigned source_line_of(Value value, Bytes *file)
{
    unsigned line = LLVMGetDebugLocLine(value), length = 0;
    const char *tag = line ? NULL : get_tag(value, place_tag);
    char *rest;

    if (!tag) {
        file->data = (const uint8_t *)(line ? LLVMGetDebugLocFilename(value, &length) : NULL);
        file->size = length;
        return line;
    }
    line = (unsigned)strtoul(tag, &rest, 10);
    *file = bytes_of_text(rest + 1);
    return line;
}

static void keep_place(Value value)
{
    Buffer tag = {0};
    Bytes file;
    unsigned line = source_line_of(value, &file);

    if (!line || !file.size)
        return;
    buffer_format(&tag, "%u %.*s", line, (int)file.size, file.data);
    set_tag(value, place_tag, allocated(tag.data));
    buffer_free(&tag);
}

static bool is_type_test(Value instruction)
{
    return LLVMIsACallInst(instruction) && calls_any(instruction, LIST("llvm.*type.test"));
}

/* A class in an unnamed namespace has no name here. Of the vtables that have its type, its own has
 * the fewest others. */
static const char *name_of_type(Arena *arena, LLVMModuleRef module, Value type)
{
    const char *name = text_of_metadata(arena, type);
    size_t fewest = SIZE_MAX;

    for (Value table = name ? NULL : LLVMGetFirstGlobal(module); table;
         table = LLVMGetNextGlobal(table)) {
        VtableTypes types = vtable_types(arena, table);

        for (size_t i = 0; i < types.count; i++) {
            if (types.items[i].type == type && types.count < fewest) {
                fewest = types.count;
                name = arena_format(arena, "_ZTS%s", name_of(table) + strlen("_ZTV"));
            }
        }
    }
    return name;
}

static const char *describe_virtual(Arena *arena, Value address)
{
    bool is_step = LLVMIsAGetElementPtrInst(address) && LLVMGetNumOperands(address) == 2;
    Value table = is_step ? LLVMGetOperand(address, 0) : address;
    uint64_t slot = 0;

    if (!LLVMIsAInstruction(table) || (is_step && !read_integer(LLVMGetOperand(address, 1), &slot)))
        return NULL;
    EACH_USE (use, table) {
        Value test = LLVMGetUser(use);
        const char *type = is_type_test(test)
                               ? name_of_type(arena, LLVMGetGlobalParent(function_of(test)),
                                              LLVMGetOperand(test, 1))
                               : NULL;

        if (type)
            return arena_format(arena, SELECTOR_VIRTUAL "%s %" PRIu64, type, slot);
    }
    return NULL;
}

/* LLVM numbers the names that it has seen before. */
static int length_without_number(const char *name, bool after_dot)
{
    size_t length = strlen(name);

    while (length && isdigit((unsigned char)name[length - 1]))
        length--;
    if (!after_dot)
        return (int)length;
    return length && name[length - 1] == '.' ? (int)length - 1 : (int)strlen(name);
}

static const char *describe_field(Arena *arena, Value address)
{
    LLVMTypeRef type = LLVMGetGEPSourceElementType(address);
    const char *name = LLVMGetTypeKind(type) == LLVMStructTypeKind ? LLVMGetStructName(type) : NULL;
    uint64_t index;

    if (!name || LLVMGetNumOperands(address) != 3 ||
        !read_integer(LLVMGetOperand(address, 2), &index))
        return NULL;
    name += strchr(name, '.') ? strcspn(name, ".") + 1 : 0;
    return arena_format(arena, SELECTOR_FIELD "%.*s %" PRIu64 "\t%.*s",
                        length_without_number(name, true), name, index,
                        length_without_number(name_of(address), false), name_of(address));
}

static Value only_value_of(Value variable)
{
    Value value = NULL;

    EACH_USE (use, variable) {
        if (!LLVMIsAStoreInst(LLVMGetUser(use)))
            continue;
        if (value)
            return NULL;
        value = LLVMGetOperand(LLVMGetUser(use), 0);
    }
    return value;
}

static bool is_offset(Value value)
{
    return LLVMIsAGetElementPtrInst(value) ||
           (LLVMIsAConstantExpr(value) && LLVMGetConstOpcode(value) == LLVMGetElementPtr);
}

static const char *describe_call(Arena *arena, Value call)
{
    Value pointer = LLVMGetCalledValue(call);

    if (LLVMIsALoadInst(pointer) && LLVMIsAAllocaInst(LLVMGetOperand(pointer, 0)))
        pointer = only_value_of(LLVMGetOperand(pointer, 0));
    if (!pointer || !LLVMIsALoadInst(pointer))
        return NULL;

    Value address = LLVMGetOperand(pointer, 0);
    const char *selector = describe_virtual(arena, address);
    for (; !selector && is_offset(address); address = LLVMGetOperand(address, 0))
        selector = describe_field(arena, address);
    return !selector && LLVMIsAGlobalVariable(address)
               ? arena_format(arena, SELECTOR_VARIABLE "%s", name_of(address))
               : selector;
}

static void erase_type_test(Value test)
{
    while (LLVMGetFirstUse(test) &&
           calls_any(LLVMGetUser(LLVMGetFirstUse(test)), LIST("llvm.assume")))
        LLVMInstructionEraseFromParent(LLVMGetUser(LLVMGetFirstUse(test)));
    if (!LLVMGetFirstUse(test))
        LLVMInstructionEraseFromParent(test);
}

static void label_function(Value function, Borrowed borrowed)
{
    Arena arena = {0};
    Values tests = {0};

    if (borrowed.lines)
        keep_place(function);
    EACH_BLOCK (block, function) {
        EACH_INSTRUCTION (instruction, block) {
            const char *selector =
                is_indirect_call(instruction) ? describe_call(&arena, instruction) : NULL;

            if (selector)
                set_tag(instruction, selector_tag, selector);
            if (borrowed.type_tests && is_type_test(instruction))
                APPEND(&arena, &tests) = instruction;
            if (borrowed.lines &&
                (is_real_call(instruction) || LLVMIsATerminatorInst(instruction) ||
                 LLVMIsACmpInst(instruction) || LLVMIsABinaryOperator(instruction)))
                keep_place(instruction);
        }
    }
    for (size_t i = 0; i < tests.count; i++)
        erase_type_test(tests.items[i]);
    if (arena.exhausted)
        shim_out_of_memory();
    arena_free(&arena);
}

void sends_label(LLVMModuleRef module, Borrowed borrowed)
{
    borrowed.lines &= shim_only_tracks_places(module);
    EACH_FUNCTION (function, module)
        if (!LLVMIsDeclaration(function))
            label_function(function, borrowed);
    if (borrowed.type_tests)
        shim_release_foreign_vtables(module);
    if (borrowed.lines)
        LLVMStripModuleDebugInfo(module);
}
