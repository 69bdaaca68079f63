#include "sends.h"

#include "abi/calls.h"
#include "abi/sampled.h"
#include "passes.h"

#include <llvm-c/Comdat.h>
#include <llvm-c/Target.h>
#include <stdlib.h>

static const char name_tag[] = "hone.vtable";

VtableTypes vtable_types(Arena *arena, Value global)
{
    LLVMContextRef context = context_of(global);
    VtableTypes types = {0};
    size_t count;

    if (!text_matches(name_of(global), LIST("_ZT[VC]*")))
        return types;

    LLVMValueMetadataEntry *entries = LLVMGlobalCopyAllMetadata(global, &count);
    for (unsigned i = 0; i < count; i++) {
        Value offset_and_type[2];

        if (LLVMValueMetadataEntriesGetKind(entries, i) != metadata_kind(context, "type"))
            continue;
        LLVMGetMDNodeOperands(
            LLVMMetadataAsValue(context, LLVMValueMetadataEntriesGetMetadata(entries, i)),
            offset_and_type);
        APPEND(arena, &types) =
            (VtableType){offset_and_type[1], LLVMConstIntGetZExtValue(offset_and_type[0])};
    }
    LLVMDisposeValueMetadataEntries(entries);
    return types;
}

static bool is_defined_here(Value global)
{
    return !LLVMIsDeclaration(global) && !is_defined_elsewhere(global);
}

static const char *name_in_profile(Arena *arena, Value table)
{
    size_t length;
    const char *file = LLVMGetSourceFileName(LLVMGetGlobalParent(table), &length);

    return has_local_linkage(table)
               ? arena_format(arena, "%.*s;%s", (int)length, file, name_of(table))
               : arena_text(arena, name_of(table));
}

/* It is a struct with an array of pointers for each base that has a pointer of its own to it. */
static Counters read_methods(Arena *arena, Value table, uint64_t offset)
{
    Value contents = LLVMGetInitializer(table);
    uint64_t slot = offset / sizeof(void *);

    for (int part = 0; LLVMIsAConstantStruct(contents) && part < LLVMGetNumOperands(contents);
         part++) {
        Value array = LLVMGetOperand(contents, (unsigned)part);
        uint64_t length = LLVMIsAConstantArray(array) ? (uint64_t)LLVMGetNumOperands(array) : 0;

        if (slot > length) {
            slot -= length;
            continue;
        }

        Counters methods = {NEW(arena, uint64_t, length - slot), length - slot};
        for (size_t i = 0; i < methods.count; i++) {
            Value method = LLVMIsAFunction(LLVMGetOperand(array, (unsigned)(slot + i)));
            char *name = method ? allocated(shim_profile_name(method)) : NULL;

            methods.items[i] = name ? digest_name(name) : 0;
            free(name);
        }
        return methods;
    }
    return (Counters){0};
}

void vtables_read(LLVMModuleRef module, ProgramMap *map)
{
    Arena *arena = &map->arena;

    for (Value table = LLVMGetFirstGlobal(module); table; table = LLVMGetNextGlobal(table)) {
        VtableTypes types = is_defined_here(table) ? vtable_types(arena, table) : (VtableTypes){0};

        for (size_t i = 0; i < types.count; i++) {
            const char *type = text_of_metadata(arena, types.items[i].type);

            /* The others are the types of pointers to members. */
            if (type && !text_ends_with(type, ".virtual"))
                APPEND(arena, &map->vtables) =
                    (MappedVtable){name_in_profile(arena, table), type,
                                   read_methods(arena, table, types.items[i].offset)};
        }
    }
}

static Value *marks_by_site(Arena *arena, const Graph *graph, const MappedFunction *mapped)
{
    Value *marks = NEW(arena, Value, mapped->sites.count);

    for (size_t i = 0; i < graph->marks.count; i++)
        if (mark_kind(graph->marks.items[i]) == MARK_VALUES)
            marks[graph_site(mapped, graph->marks.items[i])] = graph->marks.items[i];
    return marks;
}

/* LLVM takes anything that a function's pointer is loaded from for a vtable. Such a site has to
 * stay, as compilers expect it, but would fill the table with addresses of the heap. */
void vtables_link_sites(Arena *arena, const Graph *graph, MappedFunction *mapped)
{
    size_t count = mapped->site_counts[VALUES_VTABLE], first = mapped->sites.count - count,
           next = 0;
    Value *marks = count ? marks_by_site(arena, graph, mapped) : NULL;

    for (size_t i = 0; next < count && i < mapped->site_counts[VALUES_CALL_TARGET]; i++) {
        Value call = LLVMGetNextInstruction(marks[i]), mark = marks[first + next];
        Value value = LLVMGetOperand(mark, MARK_VALUE);

        if (!LLVMIsAPtrToIntInst(value) || LLVMGetOperand(value, 0) != shim_vtable_of(call))
            continue;
        next++;
        if (text_starts_with(selector_of(call), SELECTOR_VIRTUAL)) {
            mapped->sites.items[i].classes = (uint32_t)next;
            shim_move_before(mark, marks[i]);
        } else {
            LLVMSetOperand(mark, MARK_VALUE, LLVMConstNull(LLVMTypeOf(value)));
            LLVMInstructionEraseFromParent(value);
        }
    }
}

bool vtables_tidy(LLVMModuleRef module)
{
    /* LLVM would print these groups in a form that no assembler takes. */
    for (Value global = LLVMGetFirstGlobal(module); global; global = LLVMGetNextGlobal(global))
        if (text_starts_with(name_of(global), "__profvt_") && LLVMGetComdat(global) &&
            LLVMGetComdatSelectionKind(LLVMGetComdat(global)) ==
                LLVMNoDeduplicateComdatSelectionKind)
            LLVMSetComdat(global, NULL);
    Value counter = LLVMGetNamedFunction(module, "__llvm_profile_instrument_target");
    LLVMUseRef first = counter ? LLVMGetFirstUse(counter) : NULL;

    for (LLVMUseRef use = first, next; use; use = next) {
        Value call = LLVMGetUser(use);

        next = LLVMGetNextUse(use);
        if (LLVMIsACallInst(call) && LLVMIsAConstantInt(LLVMGetOperand(call, 0)))
            LLVMInstructionEraseFromParent(call);
    }
    return first;
}

/* A link may rename it. */
void vtables_name(Arena *arena, LLVMModuleRef module, Symbols *symbols)
{
    for (Value table = LLVMGetFirstGlobal(module); table; table = LLVMGetNextGlobal(table)) {
        if (!is_defined_here(table) || !text_matches(name_of(table), LIST("_ZT[VC]*")))
            continue;

        const char *name = name_in_profile(arena, table);
        shim_set_tag(table, name_tag, name);
        APPEND(arena, symbols) = (Symbol){digest_name(name), name, true};
    }
}

void vtables_add_entries(Arena *arena, LLVMModuleRef module, Values *entries)
{
    LLVMContextRef context = LLVMGetModuleContext(module);

    for (Value table = LLVMGetFirstGlobal(module); table; table = LLVMGetNextGlobal(table)) {
        const char *name = is_defined_here(table) ? shim_tag(table, name_tag) : NULL;

        if (!name)
            continue;

        uint64_t size =
            LLVMABISizeOfType(LLVMGetModuleDataLayout(module), LLVMGlobalGetValueType(table));
        Value fields[] = {constant_64(context, digest_name(name)), table,
                          LLVMConstInt(LLVMInt32TypeInContext(context), size, false)};
        Value entry =
            add_variable(module, "__hone_vtable",
                         LLVMConstStructInContext(context, fields, 3, false), VTABLES_SECTION);
        tie_to_function(entry, table);
        APPEND(arena, entries) = entry;
    }
}
