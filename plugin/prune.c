#include "prune.h"

#include "abi/pruned.h"
#include "passes.h"
#include "updates.h"

#include <llvm-c/Comdat.h>
#include <stdio.h>

static const char module_mark[] = "hone.prunable";

typedef struct {
    LLVMModuleRef module;
    Arena arena;
    Values tables;
    size_t before, after, table_bytes;
} Pruner;

void prune_prepare(LLVMModuleRef module)
{
    enum { CONTEXT_SENSITIVE_BIT = 57 };
    Value version = LLVMGetNamedGlobal(module, "__llvm_profile_raw_version");
    uint64_t word = 0;

    if (version && LLVMGetInitializer(version))
        read_integer(LLVMGetInitializer(version), &word);
    if (!(word >> CONTEXT_SENSITIVE_BIT & 1) && targets_x86_64_linux(module))
        LLVMGetOrInsertNamedMetadata(module, module_mark, strlen(module_mark));
}

static uint64_t step_of(Value update)
{
    return LLVMConstIntGetZExtValue(LLVMGetOperand(update, 0));
}

static size_t count_terms(const Run *run)
{
    size_t terms = run->parent != NO_RUN;

    for (size_t i = 0; i < run->updates.count; i++)
        terms += step_of(run->updates.items[i]);
    return terms;
}

/* The inliner leaves a function that a record points to, though nothing can call it any more. */
static void drop_if_only_recorded(Value function)
{
    Value fields = has_local_linkage(function) && shim_has_one_live_use(function)
                       ? LLVMGetUser(LLVMGetFirstUse(function))
                       : NULL;
    Value record = fields && LLVMIsAConstantStruct(fields) && has_one_use(fields)
                       ? LLVMGetUser(LLVMGetFirstUse(fields))
                       : NULL;

    if (!record || !LLVMIsAGlobalVariable(record) || LLVMGetComdat(function) ||
        !text_equal(LLVMGetSection(record), "__llvm_prf_data"))
        return;
    LLVMReplaceAllUsesWith(function, LLVMConstNull(LLVMTypeOf(function)));
    LLVMDeleteFunction(function);
}

static bool needs_slot(const Run *run)
{
    return run->is_sum || run->parent != NO_RUN || run->updates.count > 1;
}

static Value element_of(Value array, LLVMTypeRef type, size_t index)
{
    Value offset = constant_64(context_of(array), index);

    return LLVMConstInBoundsGEP2(type, array, &offset, 1);
}

typedef struct {
    Arena *arena;
    Value table;
    Values words;
} Sums;

static void add_number(Sums *sums, size_t number)
{
    APPEND(sums->arena, &sums->words) =
        LLVMConstInt(LLVMInt32TypeInContext(context_of(sums->table)), number, false);
}

static void add_distance(Sums *sums, Value to)
{
    LLVMContextRef context = context_of(to);
    LLVMTypeRef word = LLVMInt32TypeInContext(context), wide = LLVMInt64TypeInContext(context);
    Value from = element_of(sums->table, word, sums->words.count);

    APPEND(sums->arena, &sums->words) = LLVMConstTrunc(
        LLVMConstSub(LLVMConstPtrToInt(to, wide), LLVMConstPtrToInt(from, wide)), word);
}

static void rewrite_run(const Run *run, Value slot, bool atomic)
{
    if (!run->is_sum)
        updates_add(atomic ? UPDATE_ATOMIC : UPDATE_PLAIN, NULL, slot,
                    run->updates.count ? run->updates.items[0] : first_after_phis(run->arm));
    for (size_t i = 0; i < run->updates.count; i++)
        LLVMInstructionEraseFromParent(run->updates.items[i]);
}

/* The two are a group of their own, which the linker can drop with the code. In the function's
 * group they would be lost where LTO inlines a definition that it discards. */
static Value add_slots(Pruner *pruner, size_t count, size_t words, Value *table)
{
    LLVMContextRef context = LLVMGetModuleContext(pruner->module);
    Value slots =
        add_variable(pruner->module, "__hone_slots",
                     LLVMConstNull(LLVMArrayType2(LLVMInt64TypeInContext(context), count)),
                     LLVM_COUNTERS_SECTION);
    LLVMComdatRef group = LLVMGetOrInsertComdat(pruner->module, name_of(slots));

    *table = add_variable(pruner->module, "__hone_sums",
                          LLVMConstNull(LLVMArrayType2(LLVMInt32TypeInContext(context), words)),
                          SUMS_SECTION);
    LLVMSetComdatSelectionKind(group, LLVMNoDeduplicateComdatSelectionKind);
    LLVMSetComdat(slots, group);
    LLVMSetComdat(*table, group);
    LLVMSetGlobalConstant(*table, true);
    LLVMSetAlignment(*table, sizeof(int32_t));
    APPEND(&pruner->arena, &pruner->tables) = *table;
    pruner->table_bytes += words * sizeof(int32_t);
    return slots;
}

static void prune_function(Pruner *pruner, Arena *arena, Value function)
{
    LLVMTypeRef wide = LLVMInt64TypeInContext(context_of(function));
    prune_lift(arena, function);

    Runs runs = runs_find(arena, function);
    size_t *places = NEW(arena, size_t, runs.count), count = 0, words = 3;
    bool atomic = false;

    for (size_t i = runs.count; i--;) {
        const Run *run = &runs.items[i];

        places[i] = count;
        count += needs_slot(run);
        words += needs_slot(run) ? 1 + count_terms(run) : 0;
        pruner->before += run->updates.count;
        pruner->after += (run->updates.count || run->parent != NO_RUN) && !run->is_sum;
        for (size_t j = 0; j < run->updates.count; j++)
            atomic |= update_kind(run->updates.items[j]) == UPDATE_ATOMIC;
    }
    if (!count)
        return;

    Sums sums = {.arena = arena};
    Value slots = add_slots(pruner, count, words, &sums.table);
    add_number(&sums, count);
    add_distance(&sums, runtime_function(pruner->module, RESTORE_SYMBOL, NULL, 0));
    add_distance(&sums, slots);
    for (size_t i = runs.count; i--;) {
        const Run *run = &runs.items[i];

        if (!needs_slot(run))
            continue;
        add_number(&sums, count_terms(run));
        for (size_t j = 0; j < run->updates.count; j++)
            for (uint64_t step = step_of(run->updates.items[j]); step; step--)
                add_distance(&sums, LLVMGetOperand(run->updates.items[j], 1));
        if (run->parent != NO_RUN)
            add_distance(&sums, element_of(slots, wide, places[run->parent]));
        rewrite_run(run, element_of(slots, wide, places[i]), atomic);
    }
    LLVMSetInitializer(sums.table, LLVMConstArray2(LLVMTypeOf(sums.words.items[0]),
                                                   sums.words.items, sums.words.count));
}

bool prune_module(LLVMModuleRef module, bool reports)
{
    Pruner pruner = {module, .before = 0};

    if (!LLVMGetNamedMetadata(module, module_mark, strlen(module_mark)))
        return false;
    for (Value function = LLVMGetFirstFunction(module), next; function; function = next) {
        next = LLVMGetNextFunction(function);
        drop_if_only_recorded(function);
    }
    EACH_FUNCTION (function, module) {
        Arena scratch = {0};

        if (!LLVMIsDeclaration(function) && !is_defined_elsewhere(function))
            prune_function(&pruner, &scratch, function);
        arena_free(&scratch);
    }
    shim_keep(module, pruner.tables.items, pruner.tables.count, false);
    if (reports)
        fprintf(stderr, PRUNED_MARK "%zu %zu %zu\n", pruner.before, pruner.after,
                pruner.table_bytes);
    arena_free(&pruner.arena);
    return true;
}
