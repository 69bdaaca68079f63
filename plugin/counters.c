/* Counters and their records (abi/sampled.h). */
#include "sampler.h"

#include "base/digest.h"
#include "format/llvm_map.h"
#include "updates.h"

#include <llvm-c/Comdat.h>

static size_t switch_counter(const MappedFunction *mapped, size_t index, SwitchEvent event)
{
    return mapped->counter_count + 2 * index + event;
}

static size_t site_counter(const MappedFunction *mapped, size_t site)
{
    return switch_counter(mapped, mapped->switches.count, COUNTING_BEGAN) + site;
}

/* The fields before the bytes are a RecordHead. */
static Value add_record(Arena *arena, const Subject *subject)
{
    const MappedFunction *mapped = &subject->mapped;
    LLVMContextRef context = context_of(subject->function);
    LLVMTypeRef word = LLVMInt32TypeInContext(context), wide = LLVMInt64TypeInContext(context);
    Buffer bytes = {0};

    llvm_map_write_nameless_record(mapped, &bytes);

    size_t size = bytes.size;
    buffer_align(&bytes, _Alignof(RecordHead));
    arena->exhausted |= bytes.exhausted;

    Value fields[] = {
        LLVMConstInt(word, size, false),
        LLVMConstNull(word),
        LLVMConstInt(word, mapped->left ? 0 : site_counter(mapped, mapped->sites.count), false),
        constant_64(context, mapped->id),
        constant_64(context, mapped->earlier_weight),
        LLVMConstStringInContext2(context, (const char *)bytes.data, bytes.size, true)};
    Value record = add_variable(LLVMGetGlobalParent(subject->function),
                                arena_format(arena, "__hone_record.%s", subject->digest),
                                LLVMConstStructInContext(context, fields, COUNT_OF(fields), true),
                                RECORDS_SECTION);

    fields[1] = LLVMConstTrunc(
        LLVMConstSub(LLVMConstPtrToInt(subject->counters, wide), LLVMConstPtrToInt(record, wide)),
        word);
    LLVMSetInitializer(record, LLVMConstStructInContext(context, fields, COUNT_OF(fields), true));
    LLVMSetGlobalConstant(record, true);
    LLVMSetAlignment(record, _Alignof(RecordHead));
    buffer_free(&bytes);
    return record;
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
    arena->exhausted |= bytes.exhausted;
    subject->digest = arena_text(arena, digest_bytes(buffer_bytes(&bytes)).hex);

    const char *name = arena_format(arena, "__hone_counters.%s", subject->digest);
    subject->counters =
        add_variable(sampler->module, name,
                     LLVMConstNull(LLVMArrayType2(wide, site_counter(mapped, mapped->sites.count))),
                     COUNTERS_SECTION);

    Value record = add_record(arena, subject);
    /* ThinLTO inlines no code into other files that names a private variable in a section. */
    if (is_shared_definition(subject->function) || is_defined_elsewhere(subject->function) ||
        is_for_lto(sampler->module)) {
        share_between_files(subject->counters, LLVMGetOrInsertComdat(sampler->module, name));
        share_between_files(record, LLVMGetComdat(subject->counters));
    }
    APPEND(arena, &sampler->kept) = record;
    buffer_free(&bytes);
}

/* Only some of the files that have an inline function bring it into the link. */
void counters_reserve_values(const Sampler *sampler)
{
    enum { SHARED_PART = 4 };
    Arena arena = {0};
    size_t bytes = 0;

    for (size_t i = 0; i < sampler->subjects.count; i++) {
        const Subject *subject = &sampler->subjects.items[i];

        bytes += subject->mapped.sites.count * VALUES_BYTES_PER_SITE /
                 (is_sole_definition(subject->function) ? 1 : SHARED_PART);
    }

    const char *assembly = arena_format(
        &arena, ".pushsection " VALUES_SECTION ",\"awR\",@nobits\n.zero %zu\n.popsection\n", bytes);
    if (bytes)
        LLVMAppendModuleInlineAsm(sampler->module, assembly, strlen(assembly));
    arena_free(&arena);
}

static void update(const Subject *subject, UpdateKind kind, Value number, size_t counter,
                   Value before)
{
    LLVMContextRef context = context_of(before);
    Value index = constant_64(context, counter);

    updates_add(
        kind, number,
        LLVMConstInBoundsGEP2(LLVMInt64TypeInContext(context), subject->counters, &index, 1),
        before);
}

void counters_attach(const Subject *subject)
{
    for (size_t i = 0; i < subject->graph.marks.count; i++) {
        Value mark = subject->graph.marks.items[i];
        MarkKind kind = mark_kind(mark);

        if (kind != MARK_VALUES)
            update(subject, UPDATE_PLAIN,
                   kind == MARK_SELECT ? LLVMGetOperand(mark, MARK_STEP) : NULL,
                   mark_argument(mark, MARK_INDEX), mark);
        else if (mark_argument(mark, MARK_VALUE_KIND) != VALUES_VTABLE ||
                 !LLVMIsAConstantInt(LLVMGetOperand(mark, MARK_VALUE)))
            update(subject,
                   mark_argument(mark, MARK_VALUE_KIND) == VALUES_MEMOP_SIZE ? UPDATE_SIZE
                                                                             : UPDATE_TARGET,
                   LLVMGetOperand(mark, MARK_VALUE),
                   site_counter(&subject->mapped, graph_site(&subject->mapped, mark)), mark);
        LLVMInstructionEraseFromParent(mark);
    }
}

void counters_count_hit(Block slow)
{
    LLVMModuleRef module = LLVMGetGlobalParent(LLVMGetBasicBlockParent(slow));
    LLVMTypeRef wide = LLVMInt64TypeInContext(LLVMGetModuleContext(module));

    updates_add(UPDATE_PLAIN, NULL, runtime_variable(module, HITS_SYMBOL, wide),
                first_after_phis(slow));
}

void counters_count_switch(const Subject *subject, size_t index, SwitchEvent event, Value before)
{
    update(subject, UPDATE_PLAIN, NULL, switch_counter(&subject->mapped, index, event), before);
}
