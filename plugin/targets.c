/* The table by which the runtime names the target of an indirect call. It takes each function's
 * address, which would hinder inlining, so it is made last. */
#include "sampler.h"

#include "format/llvm_map.h"
#include "sends.h"

#include <inttypes.h>
#include <stdlib.h>

static const char id_attribute[] = "hone-id";

void targets_name(Arena *arena, const Subject *subject)
{
    /* The parts that LLVM splits off a coroutine would inherit the name. */
    if (subject->mapped.left != LEFT_COROUTINE)
        add_text_attribute(subject->function, id_attribute,
                           arena_format(arena, "%" PRIx64, subject->mapped.id));
}

void targets_emit_names(Sampler *sampler)
{
    Arena *arena = &sampler->arena;
    Symbols symbols = {0};
    Buffer piece = {0};

    for (size_t i = 0; i < sampler->subjects.count; i++) {
        const MappedFunction *mapped = &sampler->subjects.items[i].mapped;

        APPEND(arena, &symbols) = (Symbol){mapped->id, mapped->name, false};
    }
    vtables_name(arena, sampler->module, &symbols);
    if (symbols.count) {
        llvm_map_write_names(&symbols, &piece);
        map_emit_piece(sampler->module, &piece);
    }
}

static bool can_be_target(Value function)
{
    return !LLVMIsDeclaration(function) && !is_defined_elsewhere(function) &&
           (!has_local_linkage(function) || shim_is_address_taken(function));
}

static Value add_entry(LLVMModuleRef module, Value function, uint64_t id)
{
    LLVMContextRef context = LLVMGetModuleContext(module);
    Value entry = add_variable(
        module, "__hone_target",
        LLVMConstStructInContext(context, (Value[]){function, constant_64(context, id)}, 2, false),
        TARGETS_SECTION);

    tie_to_function(entry, function);
    return entry;
}

bool targets_list(LLVMModuleRef module)
{
    Arena arena = {0};
    Values entries = {0};

    EACH_FUNCTION (function, module) {
        const char *id = text_attribute(&arena, function, id_attribute);

        if (id && can_be_target(function))
            APPEND(&arena, &entries) = add_entry(module, function, strtoull(id, NULL, 16));
    }
    vtables_add_entries(&arena, module, &entries);
    shim_keep(module, entries.items, entries.count, false);
    arena_free(&arena);
    return entries.count;
}

bool targets_unlist(LLVMModuleRef module)
{
    for (Value global = LLVMGetFirstGlobal(module); global; global = LLVMGetNextGlobal(global))
        if (text_equal(LLVMGetSection(global), TARGETS_SECTION) ||
            text_equal(LLVMGetSection(global), VTABLES_SECTION)) {
            shim_delete_section(module, TARGETS_SECTION);
            shim_delete_section(module, VTABLES_SECTION);
            return true;
        }
    return false;
}
