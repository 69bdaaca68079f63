/* A computed goto, as in an interpreter. A check for each instruction that it interprets would
 * cost too much, so the runtime swaps the table of labels instead. Where the program could notice
 * that, because it keeps or compares the addresses, each label gets a check after all. */
#include "sampler.h"

typedef struct {
    Arena arena;
    Value shared;
    Values tables;
    Table seen;
} Dispatcher;

static bool is_new(Dispatcher *dispatcher, Value value)
{
    size_t index;

    if (index_find(&dispatcher->seen, value, &index))
        return false;
    index_add(&dispatcher->arena, &dispatcher->seen, value, 0);
    return true;
}

static bool is_element_address(Value value)
{
    return LLVMIsAGetElementPtrInst(value) ||
           (LLVMIsAConstantExpr(value) && LLVMGetConstOpcode(value) == LLVMGetElementPtr);
}

/* Follows a place in a table or, once it is `loaded`, a label. */
static bool leads_only_to_goto(Dispatcher *dispatcher, Value value, bool loaded)
{
    EACH_USE (use, value) {
        Value user = LLVMGetUser(use);
        bool passes_on = LLVMIsAPHINode(user) || LLVMIsASelectInst(user) ||
                         (!loaded && is_element_address(user));
        bool loads = !loaded && LLVMIsALoadInst(user) && LLVMTypeOf(user) == LLVMTypeOf(value);

        if (loaded && LLVMIsAIndirectBrInst(user))
            continue;
        if (!passes_on && !loads)
            return false;
        if (is_new(dispatcher, user) && !leads_only_to_goto(dispatcher, user, loaded || loads))
            return false;
    }
    return true;
}

static bool note_tables_of(Dispatcher *dispatcher, Block label)
{
    Value address = shim_label_address(label);

    if (!address)
        return true;
    EACH_USE (in_array, address) {
        if (!LLVMIsAConstantArray(LLVMGetUser(in_array)))
            return false;
        EACH_USE (use, LLVMGetUser(in_array)) {
            Value table = LLVMIsAGlobalVariable(LLVMGetUser(use));

            if (!table || !has_local_linkage(table) || !LLVMIsGlobalConstant(table) ||
                LLVMIsThreadLocal(table) || LLVMGetSection(table))
                return false;
            if (!is_new(dispatcher, table))
                continue;
            APPEND(&dispatcher->arena, &dispatcher->tables) = table;
            if (!leads_only_to_goto(dispatcher, table, false))
                return false;
        }
    }
    return true;
}

static bool find_tables(Dispatcher *dispatcher)
{
    Value function = function_of(dispatcher->shared);

    /* The linker might drop the function and keep what describes its tables. */
    if (!is_sole_definition(function))
        return false;
    for (unsigned i = 0; i < LLVMGetNumSuccessors(dispatcher->shared); i++)
        if (!note_tables_of(dispatcher, LLVMGetSuccessor(dispatcher->shared, i)))
            return false;
    return true;
}

static Value slow_labels(Dispatcher *dispatcher, Value fast, const Block *stubs)
{
    size_t count = LLVMGetArrayLength2(LLVMTypeOf(fast));
    Value *labels = NEW(&dispatcher->arena, Value, count);
    Table places = {0};

    for (unsigned i = 0; i < LLVMGetNumSuccessors(dispatcher->shared); i++)
        index_add(&dispatcher->arena, &places,
                  shim_label_address(LLVMGetSuccessor(dispatcher->shared, i)), i);
    for (size_t i = 0, place; i < count; i++) {
        labels[i] = LLVMGetAggregateElement(fast, (unsigned)i);
        if (index_find(&places, labels[i], &place))
            labels[i] = LLVMBlockAddress(function_of(dispatcher->shared), stubs[place]);
    }
    return LLVMConstArray2(LLVMTypeOf(labels[0]), labels, count);
}

/* Makes a LabelTable. */
static void describe_table(Dispatcher *dispatcher, Value table, const Block *stubs)
{
    LLVMModuleRef module = LLVMGetGlobalParent(table);
    LLVMContextRef context = context_of(table);
    Value fast = LLVMGetInitializer(table);
    Value fields[] = {
        table,
        add_variable(module, "__hone_fast_labels", fast, NULL),
        add_variable(module, "__hone_slow_labels", slow_labels(dispatcher, fast, stubs), NULL),
        constant_64(context, LLVMGetArrayLength2(LLVMTypeOf(fast))),
    };

    Value description = add_variable(
        module, "__hone_labels", LLVMConstStructInContext(context, fields, COUNT_OF(fields), false),
        TABLES_SECTION);

    LLVMSetGlobalConstant(table, false);
    LLVMSetSection(table, LABELS_SECTION);
    LLVMSetUnnamedAddress(table, LLVMNoUnnamedAddr);
    tie_to_function(description, function_of(dispatcher->shared));
    shim_keep(module, &description, 1, false);
}

static void add_destinations(Dispatcher *dispatcher, const Block *stubs, size_t count)
{
    enum { WEIGHT_WITHOUT_PROFILE = 1 << 20 };
    Value profile = LLVMGetMetadata(
        dispatcher->shared, LLVMGetMDKindIDInContext(context_of(dispatcher->shared), "prof", 4));
    size_t known = profile ? LLVMGetMDNodeNumOperands(profile) : 0;
    Value *operands = NEW(&dispatcher->arena, Value, known);
    uint64_t *weights = NEW(&dispatcher->arena, uint64_t, 2 * count);

    if (profile)
        LLVMGetMDNodeOperands(profile, operands);
    for (size_t i = 0; i < count; i++) {
        weights[i] = known > count ? LLVMConstIntGetZExtValue(operands[known - count + i])
                                   : WEIGHT_WITHOUT_PROFILE;
        LLVMAddDestination(dispatcher->shared, stubs[i]);
        counters_count_hit(stubs[i]);
    }
    set_branch_weights(dispatcher->shared, weights);
}

static Block add_stub(const Subject *subject, size_t index, Block label)
{
    Block stub = LLVMInsertBasicBlockInContext(context_of(subject->function), label, "");
    LLVMBuilderRef builder = build_at_end(stub);

    counters_count_switch(subject, index, COUNTING_BEGAN, LLVMBuildBr(builder, label));
    LLVMDisposeBuilder(builder);
    shim_redirect_phis(label, LLVMGetInstructionParent(subject->dispatch), stub);
    return stub;
}

static void check_at_label(Block label, Block stub)
{
    Block fast = shim_split_block(first_after_phis(label));

    LLVMInstructionEraseFromParent(LLVMGetBasicBlockTerminator(label));
    checks_branch(label, CHECK_REAL, fast, stub);
}

void dispatch_connect(const Subject *subject, size_t index, Value shared)
{
    Dispatcher dispatcher = {.shared = shared};
    unsigned count = LLVMGetNumSuccessors(shared);
    Block *stubs = NEW(&dispatcher.arena, Block, count);

    for (unsigned i = 0; i < count; i++)
        stubs[i] = add_stub(subject, index, LLVMGetSuccessor(subject->dispatch, i));
    if (find_tables(&dispatcher) && dispatcher.tables.count) {
        for (size_t i = 0; i < dispatcher.tables.count; i++)
            describe_table(&dispatcher, dispatcher.tables.items[i], stubs);
        add_destinations(&dispatcher, stubs, count);
    } else {
        for (unsigned i = 0; i < count; i++)
            check_at_label(LLVMGetSuccessor(shared, i), stubs[i]);
    }
    arena_free(&dispatcher.arena);
}
