/* Counters and their records (abi/sampled.h).
 *
 * Until the end of optimization an update is a call that touches only memory out of the program's
 * reach. A store would make LLVM think worse of every fast function that can call a slow one. */
#include "sampler.h"

#include "base/digest.h"
#include "format/llvm_map.h"

#include <llvm-c/Comdat.h>

static const char update_name[] = "__hone_update";

static size_t switch_counter(const MappedFunction *mapped, size_t index, SwitchEvent event)
{
    return mapped->counter_count + 2 * index + event;
}

static size_t site_counter(const MappedFunction *mapped, size_t site)
{
    return switch_counter(mapped, mapped->switches.count, COUNTING_BEGAN) + site;
}

static Value add_record(LLVMModuleRef module, Value counters, Bytes bytes, size_t size,
                        const char *name)
{
    LLVMContextRef context = LLVMGetModuleContext(module);
    LLVMTypeRef word = LLVMInt32TypeInContext(context), wide = LLVMInt64TypeInContext(context);
    Value fields[] = {
        LLVMConstInt(word, size, false), LLVMConstNull(word),
        LLVMConstStringInContext2(context, (const char *)bytes.data, bytes.size, true)};
    Value record = add_variable(module, name, LLVMConstStructInContext(context, fields, 3, true),
                                RECORDS_SECTION);

    fields[1] = LLVMConstTrunc(
        LLVMConstSub(LLVMConstPtrToInt(counters, wide), LLVMConstPtrToInt(record, wide)), word);
    LLVMSetInitializer(record, LLVMConstStructInContext(context, fields, 3, true));
    LLVMSetGlobalConstant(record, true);
    LLVMSetAlignment(record, sizeof(uint32_t));
    return record;
}

static void share_between_files(Value global, LLVMComdatRef group)
{
    LLVMSetLinkage(global, LLVMLinkOnceODRLinkage);
    LLVMSetVisibility(global, LLVMHiddenVisibility);
    LLVMSetComdat(global, group);
}

/* Files may compile one inline function differently, so they share counters only where their
 * records agree. */
void counters_create(Sampler *sampler, Subject *subject)
{
    Arena *arena = &sampler->arena;
    const MappedFunction *mapped = &subject->mapped;
    LLVMTypeRef wide = LLVMInt64TypeInContext(context_of(subject->function));
    Buffer bytes = {0};

    llvm_map_write_record(mapped, &bytes);

    size_t size = bytes.size;
    buffer_align(&bytes, sizeof(uint32_t));
    arena->exhausted |= bytes.exhausted;
    subject->digest = arena_text(arena, digest_bytes(buffer_bytes(&bytes)).hex);

    const char *name = arena_format(arena, "__hone_counters.%s", subject->digest);
    subject->counters =
        add_variable(sampler->module, name,
                     LLVMConstNull(LLVMArrayType2(wide, site_counter(mapped, mapped->sites.count))),
                     COUNTERS_SECTION);

    Value record = add_record(sampler->module, subject->counters, buffer_bytes(&bytes), size,
                              arena_format(arena, "__hone_record.%s", subject->digest));
    if (is_shared_definition(subject->function) || is_defined_elsewhere(subject->function)) {
        share_between_files(subject->counters, LLVMGetOrInsertComdat(sampler->module, name));
        share_between_files(record, LLVMGetComdat(subject->counters));
    }
    APPEND(arena, &sampler->kept) = record;
    buffer_free(&bytes);
}

/* All three take a number and a counter. */
static Value updater(LLVMModuleRef module, const char *name)
{
    /* Two bits for each kind of memory, of which this is the second. */
    enum { ONLY_INACCESSIBLE_MEMORY = 3 << 2 };
    LLVMContextRef context = LLVMGetModuleContext(module);
    Value function = LLVMGetNamedFunction(module, name);

    if (function)
        return function;
    function = runtime_function(
        module, name, (LLVMTypeRef[]){LLVMInt64TypeInContext(context), pointer_type(context)}, 2);
    LLVMAddAttributeAtIndex(function, (unsigned)LLVMAttributeFunctionIndex,
                            LLVMCreateEnumAttribute(context,
                                                    LLVMGetEnumAttributeKindForName("memory", 6),
                                                    ONLY_INACCESSIBLE_MEMORY));
    add_attribute(function, "nofree");
    add_attribute(function, "nosync");
    /* What the inliner charges for one instruction. */
    if (name == update_name)
        add_text_attribute(function, "call-inline-cost", "5");
    return function;
}

static void update(const Subject *subject, const char *name, Value number, size_t counter,
                   Value before)
{
    LLVMContextRef context = context_of(before);
    LLVMBuilderRef builder = build_before(before);
    Value index = constant_64(context, counter);

    build_call(builder, updater(LLVMGetGlobalParent(subject->counters), name),
               (Value[]){number ? number : constant_64(context, 1),
                         LLVMConstInBoundsGEP2(LLVMInt64TypeInContext(context), subject->counters,
                                               &index, 1)});
    LLVMDisposeBuilder(builder);
}

void counters_attach(const Subject *subject)
{
    for (size_t i = 0; i < subject->graph.marks.count; i++) {
        Value mark = subject->graph.marks.items[i];
        MarkKind kind = mark_kind(mark);

        if (kind != MARK_VALUES)
            update(subject, update_name,
                   kind == MARK_SELECT ? LLVMGetOperand(mark, MARK_STEP) : NULL,
                   mark_argument(mark, MARK_INDEX), mark);
        else if (mark_argument(mark, MARK_VALUE_KIND) != VALUES_VTABLE)
            update(subject,
                   mark_argument(mark, MARK_VALUE_KIND) == VALUES_CALL_TARGET ? COUNT_TARGET_SYMBOL
                                                                              : COUNT_SIZE_SYMBOL,
                   LLVMGetOperand(mark, MARK_VALUE),
                   site_counter(&subject->mapped, graph_site(&subject->mapped, mark)), mark);
        LLVMInstructionEraseFromParent(mark);
    }
}

void counters_count_switch(const Subject *subject, size_t index, SwitchEvent event, Value before)
{
    update(subject, update_name, NULL, switch_counter(&subject->mapped, index, event), before);
}

/* Volatile, so that a link's optimizer keeps no count in a register across the end of a period. */
bool counters_lower(LLVMModuleRef module)
{
    Value function = LLVMGetNamedFunction(module, update_name);
    LLVMContextRef context = LLVMGetModuleContext(module);

    if (!function)
        return false;
    while (LLVMGetFirstUse(function)) {
        Value call = LLVMGetUser(LLVMGetFirstUse(function)), counter = LLVMGetOperand(call, 1);
        LLVMBuilderRef builder = build_before(call);
        Value accesses[2] = {LLVMBuildLoad2(builder, LLVMInt64TypeInContext(context), counter, "")};

        accesses[1] = LLVMBuildStore(
            builder, LLVMBuildAdd(builder, accesses[0], LLVMGetOperand(call, 0), ""), counter);
        for (size_t i = 0; i < COUNT_OF(accesses); i++) {
            LLVMSetVolatile(accesses[i], true);
            set_metadata(accesses[i], "nosanitize", LLVMMDNodeInContext2(context, NULL, 0));
        }
        LLVMDisposeBuilder(builder);
        LLVMInstructionEraseFromParent(call);
    }
    LLVMDeleteFunction(function);
    return true;
}
