#include "sampler.h"

#include "base/digest.h"
#include "sends.h"

#include <stdlib.h>

/* Marks a module, for when its IR is compiled again. */
static const char done_mark[] = "hone.sampled";

/* LLVM's passes will replace some phis, but no other instruction. */
static void note_twins(Arena *arena, Subject *subject)
{
    Block slow_block = LLVMGetFirstBasicBlock(subject->copy);

    EACH_BLOCK (block, subject->function) {
        Value slow = LLVMGetFirstInstruction(slow_block);

        if (shim_label_address(block))
            APPEND(arena, &subject->labels) =
                (Twins){LLVMBasicBlockAsValue(block), LLVMBasicBlockAsValue(slow_block)};
        EACH_INSTRUCTION (fast, block) {
            if (!LLVMIsAPHINode(fast))
                APPEND(arena, &subject->twins) = (Twins){fast, slow};
            slow = LLVMGetNextInstruction(slow);
        }
        slow_block = LLVMGetNextBasicBlock(slow_block);
    }
}

Sampler *sampler_copy(LLVMModuleRef module, bool has_vector_library)
{
    if (LLVMGetNamedMetadata(module, done_mark, strlen(done_mark)))
        return NULL;
    if (!targets_x86_64_linux(module)) {
        shim_report_error(module, "sampling works only for x86-64 Linux; use --instrument instead");
        return NULL;
    }

    Sampler *sampler = allocated(calloc(1, sizeof *sampler));
    Arena *arena = &sampler->arena;
    sampler->module = module;
    sampler->macros = assembly_find_macros(arena, module);
    sampler->may_fuse = floats_may_fuse(module);
    sampler->has_vector_library = has_vector_library;
    sampler->last_global = LLVMGetLastGlobal(module);
    LLVMGetOrInsertNamedMetadata(module, done_mark, strlen(done_mark));
    EACH_FUNCTION (function, module)
        if (is_counted_by_llvm(function))
            APPEND(arena, &sampler->subjects) = (Subject){.function = function};
    for (size_t i = 0; i < sampler->subjects.count; i++) {
        Subject *subject = &sampler->subjects.items[i];
        const char *name = arena_format(arena, SLOW_PREFIX "%s", name_of(subject->function));

        subject->copy = shim_clone(subject->function);
        LLVMSetValueName2(subject->copy, name, strlen(name));
        note_twins(arena, subject);
        add_attribute(subject->function, "skipprofile");
    }
    return sampler;
}

static void read_subject(Sampler *sampler, Subject *subject)
{
    Arena *arena = &sampler->arena;
    char *name = allocated(shim_profile_name(subject->function));

    remove_attribute(subject->function, "skipprofile");
    if (graph_read(arena, subject->copy, &subject->graph, &subject->mapped)) {
        subject->mapped.name = arena_text(arena, name);
        subject->mapped.id = digest_name(name);
        shim_fix_costly_odds(subject->copy);
    } else {
        LLVMDeleteFunction(subject->copy);
        subject->copy = NULL;
    }
    free(name);
}

void sampler_read(Sampler *sampler)
{
    size_t count = 0;

    for (size_t i = 0; i < sampler->subjects.count; i++) {
        Subject subject = sampler->subjects.items[i];

        read_subject(sampler, &subject);
        if (subject.copy) {
            index_add(&sampler->arena, &sampler->subject_index, subject.function, count);
            sampler->subjects.items[count++] = subject;
        }
    }
    sampler->subjects.count = count;

    /* LLVM's runtime is not linked, so nothing of LLVM's may stay. */
    for (Value global; (global = LLVMGetLastGlobal(sampler->module)) != sampler->last_global;) {
        LLVMReplaceAllUsesWith(global, LLVMConstNull(LLVMTypeOf(global)));
        LLVMDeleteGlobal(global);
    }
}

Subject *find_subject(const Sampler *sampler, Value function)
{
    size_t index;

    return function && index_find(&sampler->subject_index, function, &index)
               ? &sampler->subjects.items[index]
               : NULL;
}

Subject *sampled_subject(const Sampler *sampler, Value function)
{
    Subject *subject = find_subject(sampler, function);

    return subject && !subject->mapped.left ? subject : NULL;
}

static void find_earlier_counts(Arena *arena, ShimProfile *profile, Subject *subject)
{
    MappedFunction *mapped = &subject->mapped;
    uint64_t *counters = NEW(arena, uint64_t, mapped->counter_count);

    if (!shim_profile_counters(profile, mapped->name, mapped->hash, counters,
                               mapped->counter_count) ||
        counters[0] > COUNT_MAX)
        return;
    for (size_t i = 0; i < mapped->counter_count; i++)
        mapped->earlier_weight = count_add(mapped->earlier_weight, counters[i]);
    subject->earlier = mapped->earlier_weight ? counters : NULL;
    if (subject->earlier && mapped->left)
        mapped->earlier = (Counters){counters, mapped->counter_count};
}

static void transform(Sampler *sampler)
{
    Arena *arena = &sampler->arena;
    Subject *first = sampler->subjects.items, *end = first + sampler->subjects.count;

    for (Subject *subject = first; subject < end; subject++) {
        counters_create(sampler, subject);
        targets_name(arena, subject);
        layout_choose(sampler, subject);
        if (!subject->sealed)
            floats_pin(subject);
    }
    for (Subject *subject = first; subject < end; subject++)
        if (!subject->mapped.left && !subject->merged && is_shared_definition(subject->function))
            identity_find(sampler, subject);
    for (Subject *subject = first; subject < end; subject++) {
        if (!subject->mapped.left) {
            counters_attach(subject);
            jumps_count_before(sampler, subject);
            copies_redirect_calls(sampler, subject);
        }
    }
    for (Subject *subject = first; subject < end; subject++) {
        if (subject->mapped.left) {
            LLVMDeleteFunction(subject->copy);
        } else if (subject->merged) {
            merge_versions(sampler, subject);
        } else {
            copies_finish(arena, subject);
            if (subject->check)
                checks_add_gate(arena, subject);
            stack_offer_copy(subject);
        }
    }
    counters_reserve_values(sampler);
    targets_emit_names(sampler);
    shim_keep(sampler->module, sampler->kept.items, sampler->kept.count, true);
}

static void write_map(Sampler *sampler)
{
    ProgramMap map = {0};

    for (size_t i = 0; i < sampler->subjects.count; i++)
        APPEND(&map.arena, &map.functions) = sampler->subjects.items[i].mapped;
    map_emit(sampler->module, &map);
    arena_free(&map.arena);
}

void sampler_connect(Sampler *sampler, const char *profile_path)
{
    ShimProfile *profile = shim_profile_open(profile_path);

    if (profile)
        sampler->weight = shim_profile_weight(profile);
    else
        shim_report_error(
            sampler->module,
            arena_format(&sampler->arena,
                         "cannot read %s; give -hone-sample the file of -fprofile-use",
                         profile_path));
    for (size_t i = 0; i < sampler->subjects.count; i++) {
        limits_find(&sampler->arena, &sampler->subjects.items[i]);
        shim_fix_costly_odds(sampler->subjects.items[i].function);
    }
    seals_apply(sampler);
    for (size_t i = 0; profile && i < sampler->subjects.count; i++)
        find_earlier_counts(&sampler->arena, profile, &sampler->subjects.items[i]);
    shim_profile_close(profile);
    plan_checks(sampler);
    stack_plan(sampler);
    transform(sampler);
    write_map(sampler);
    verify_module(&sampler->arena, sampler->module);
    arena_free(&sampler->arena);
    free(sampler);
}
