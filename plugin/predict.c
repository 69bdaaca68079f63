/* Gives the calls that have no targets in the profile those of their message, in the form in which
 * LLVM has just given the others theirs. LLVM then inserts the tests. */
#include "sampler.h"
#include "sends.h"

#include "abi/calls.h"

#include <inttypes.h>
#include <stdlib.h>

/* A test and a small method, in instructions. Even a small file may have a few. */
enum { MOST_TARGETS = 3, SIZE_OF_TEST = 20, FEWEST_TESTS = 16 };

typedef struct {
    Value call;
    const char *function;
    uint64_t message, keys[2];
    uint64_t count; /* of its block */
    bool in_loop;
} Site;

struct Predictor {
    Arena arena;
    LLVMModuleRef module;
    ShimProfile *profile;
    uint64_t least_reported, hot;
    unsigned growth;
    bool sampled;
    Table idle;    /* functions that the profile's build had, and that did not run */
    Table defined; /* ids */
    ARRAY(Site) blank;
};

static bool has_indirect_call(Value function)
{
    EACH_BLOCK (block, function)
        EACH_INSTRUCTION (instruction, block)
            if (is_indirect_call(instruction))
                return true;
    return false;
}

Predictor *predictor_open(LLVMModuleRef module, const char *settings, const char *profile_path,
                          bool has_shapes)
{
    Predictor *predictor = allocated(calloc(1, sizeof *predictor));
    char *rest;

    predictor->module = module;
    predictor->profile = shim_profile_open(profile_path);
    predictor->least_reported = strtoull(settings, &rest, 10);
    predictor->growth = *rest ? (unsigned)strtoul(rest + 1, &rest, 10) : 0;
    predictor->sampled = text_equal(rest, ",1");

    Bytes shapes = has_shapes && !predictor->sampled ? carry_read_shapes(&predictor->arena, module)
                                                     : (Bytes){0};
    EACH_FUNCTION (function, module)
        if (shapes.size && is_counted_by_llvm(function) && has_indirect_call(function) &&
            carry_knows(shapes, function))
            index_add(&predictor->arena, &predictor->idle, function, 0);
    return predictor;
}

static bool is_defined(Predictor *predictor, uint64_t id)
{
    for (Value function = predictor->defined.count ? NULL : LLVMGetFirstFunction(predictor->module);
         function; function = LLVMGetNextFunction(function)) {
        char *name = LLVMIsDeclaration(function) ? NULL : allocated(shim_profile_name(function));

        if (name)
            table_add_once(&predictor->arena, &predictor->defined, digest_name(name), 0);
        free(name);
    }
    return table_has(&predictor->defined, id);
}

/* The metadata is "VP", the kind, the total, and each value with its count. */
static bool read_targets(Arena *arena, Value call, uint64_t *total, uint64_t *first)
{
    Value node = LLVMGetMetadata(call, metadata_kind(context_of(call), "prof"));
    unsigned count = node ? LLVMGetMDNodeNumOperands(node) : 0;
    Value *items = NEW(arena, Value, count);

    if (count < 5)
        return false;
    LLVMGetMDNodeOperands(node, items);
    return read_integer(items[2], total) && read_integer(items[3], first);
}

static void write_targets(Value call, uint64_t total, const ValueCount *targets, size_t count,
                          uint64_t all)
{
    LLVMContextRef context = context_of(call);
    LLVMMetadataRef items[3 + 2 * MOST_TARGETS] = {
        LLVMMDStringInContext2(context, "VP", 2),
        LLVMValueAsMetadata(
            LLVMConstInt(LLVMInt32TypeInContext(context), VALUES_CALL_TARGET, false)),
        LLVMValueAsMetadata(constant_64(context, total))};

    for (size_t i = 0; i < count; i++) {
        items[3 + 2 * i] = LLVMValueAsMetadata(constant_64(context, targets[i].value));
        items[4 + 2 * i] = LLVMValueAsMetadata(constant_64(
            context, (uint64_t)((double)total * (double)targets[i].count / (double)all)));
    }
    set_metadata(call, "prof", LLVMMDNodeInContext2(context, items, 3 + 2 * count));
}

typedef struct {
    Site *items;
    size_t count;
} Sites;

static void note_block(void *context, Block block, uint64_t count, bool in_loop)
{
    const Sites *sites = context;

    for (size_t i = 0; i < sites->count; i++) {
        if (LLVMGetInstructionParent(sites->items[i].call) == block) {
            sites->items[i].count = count;
            sites->items[i].in_loop = in_loop;
        }
    }
}

static void read_function(Predictor *predictor, Value function)
{
    Arena *arena = &predictor->arena;
    char *name = allocated(shim_profile_name(function));
    size_t first_blank = predictor->blank.count, index = 0, ignored;
    bool may_predict = predictor->growth && (shim_has_counts(function) ||
                                             !index_find(&predictor->idle, function, &ignored));
    Table earlier = {0};

    EACH_BLOCK (block, function) {
        EACH_INSTRUCTION (call, block) {
            if (!is_indirect_call(call))
                continue;

            Site site = {call,
                         .message = message_key(*selector_of(call) ? selector_of(call)
                                                                   : signature_of(arena, call))};
            size_t ordinal = 0;
            uint64_t total, target;

            for (size_t probe = 0; table_next(&earlier, site.message, &probe, &ignored);)
                ordinal++;
            table_add(arena, &earlier, site.message, 0);
            site.keys[0] = site_key_by_index(name, index++);
            site.keys[1] = site_key_by_message(name, site.message, ordinal);
            if (!read_targets(arena, call, &total, &target)) {
                site.function = may_predict ? arena_text(arena, name) : NULL;
                if (may_predict)
                    APPEND(arena, &predictor->blank) = site;
            } else if (total >= predictor->least_reported) {
                outcomes_follow(call,
                                total < predictor->hot          ? CALL_LUKEWARM
                                : is_defined(predictor, target) ? CALL_OFFERED
                                                                : CALL_ELSEWHERE,
                                site.keys, "");
            }
        }
    }
    if (predictor->blank.count > first_blank)
        shim_visit_counts(
            function, note_block,
            &(Sites){predictor->blank.items + first_blank, predictor->blank.count - first_blank});
    free(name);
}

static int compare_likeliest_first(const void *left, const void *right)
{
    const Site *a = left, *b = right;

    if (a->count != b->count)
        return COMPARE(b->count, a->count);
    return a->in_loop != b->in_loop ? COMPARE(b->in_loop, a->in_loop)
                                    : COMPARE(a->keys[0], b->keys[0]);
}

/* Returns how many tests it may take. LLVM tests only at hot sites, so the site is made one. */
static size_t predict_site(Predictor *predictor, const Site *site)
{
    ValueCount targets[MOST_TARGETS];
    uint64_t all;
    size_t count = shim_profile_targets(
        predictor->profile, arena_format(&predictor->arena, MESSAGE_RECORD_FORMAT, site->message),
        targets, MOST_TARGETS, &all);

    if (!count || (!site->count && shim_has_counts(function_of(site->call))))
        return 0;

    uint64_t least = predictor->hot > 1000 ? predictor->hot : 1000;
    write_targets(site->call, site->count > least ? site->count : least, targets, count, all);
    outcomes_follow(site->call,
                    is_defined(predictor, targets[0].value) ? CALL_OFFERED : CALL_ELSEWHERE,
                    site->keys, site->function);
    return count;
}

void predictor_apply(Predictor *predictor)
{
    size_t size = 0, tests = 0;

    predictor->hot = shim_hot_count(predictor->module);
    EACH_FUNCTION (function, predictor->module) {
        if (text_starts_with(name_of(function), SLOW_PREFIX))
            continue;
        EACH_BLOCK (block, function)
            EACH_INSTRUCTION (instruction, block)
                size++;
        if (has_indirect_call(function))
            read_function(predictor, function);
    }

    size_t room = size * predictor->growth / 1000000 / SIZE_OF_TEST + FEWEST_TESTS;
    if (predictor->blank.count)
        qsort(predictor->blank.items, predictor->blank.count, sizeof(Site),
              compare_likeliest_first);
    for (size_t i = 0; predictor->profile && i < predictor->blank.count && tests < room; i++)
        tests += predict_site(predictor, &predictor->blank.items[i]);
    if (predictor->arena.exhausted)
        shim_out_of_memory();
    shim_profile_close(predictor->profile);
    arena_free(&predictor->arena);
    free(predictor);
}
