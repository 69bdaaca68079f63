/* The companion of GCC's own instrumentation. The linker gathers the counters between two marks,
 * and its --wrap keeps the objects from registering with libgcov, which then has nothing to write.
 * If any object cannot be taken, libgcov gets them all. */
#include "../host/host.h"

RUNTIME_NOTE(3);

__asm__(".pushsection " GCC_FIRST_SECTION ", \"aw\", @nobits\n"
        ".balign 4096\n"
        "counters_start: .zero 8\n"
        ".popsection\n"
        ".pushsection " GCC_LAST_SECTION ", \"aw\", @nobits\n"
        ".balign 4096\n"
        "counters_stop: .zero 8\n"
        ".popsection");

extern uint64_t counters_start[] __attribute__((visibility("hidden")));
extern char counters_stop[] __attribute__((visibility("hidden")));

/* These three are libgcov.h's gcov_ctr_info, gcov_fn_info and gcov_info. */
typedef struct {
    uint32_t count;
    uint64_t *items;
} Counters;

typedef struct {
    const struct Object *owner;
    uint32_t id, line_checksum, hash;
    Counters counters[]; /* of each kind that the object has */
} Function;

typedef struct Object {
    uint32_t version;
    struct Object *next;
    uint32_t stamp, checksum; /* the second is padding in GCC 11 */
    const char *counts_path;
    const void *mergers[]; /* for each kind, NULL if the object has none; then a FunctionList */
} Object;

typedef struct {
    uint32_t count;
    const Function *const *items;
} FunctionList;

/* A call through a pointer leaves this for the function that it reaches. */
extern _Thread_local struct {
    const void *callee;
    uint64_t *site;
} pending_call __asm__("__gcov_indirect_call");

WRAPPED(void, register_object, "__gcov_init", Object *);
WRAPPED(void, count_value, "__gcov_topn_values_profiler", uint64_t *, uint64_t);
WRAPPED(void, count_value_atomic, "__gcov_topn_values_profiler_atomic", uint64_t *, uint64_t);
WRAPPED(void, count_call, "__gcov_indirect_call_profiler_v4", uint64_t, const void *);
WRAPPED(void, count_call_atomic, "__gcov_indirect_call_profiler_v4_atomic", uint64_t, const void *);
WRAPPED(void, dump, "__gcov_dump", void);
WRAPPED(void, reset, "__gcov_reset", void);

/* An operand takes many more values than a call has targets. */
enum { KIND_OPERANDS = 3, KIND_CALLS = 4, ROOM_FOR_OPERANDS = 4 };

static Object *objects, **objects_end = &objects;
static size_t value_sites;
static bool started;

/* The version is four characters: "B22*" is 12.2. 0 for a release whose layout is not known. */
static unsigned kind_count(const Object *object)
{
    unsigned release = ((object->version >> 24) - 'A') * 10 + (object->version >> 16 & 0xff) - '0';

    return release < 11 || release > 16 ? 0 : release < 14 ? 8 : release < 15 ? 9 : 10;
}

static const FunctionList *functions_of(const Object *object)
{
    return (const FunctionList *)&object->mergers[kind_count(object)];
}

/* NULL for an inline function that another object counts. */
static const Function *function_at(const Object *object, size_t index)
{
    const Function *function = functions_of(object)->items[index];

    return function && function->owner == object ? function : NULL;
}

static uint32_t kinds_of(const Object *object)
{
    uint32_t kinds = 0;

    for (unsigned kind = 0; kind < kind_count(object); kind++)
        kinds |= (uint32_t)(object->mergers[kind] != NULL) << kind;
    return kinds;
}

static bool admit_function(const Function *function, uint32_t kinds)
{
    for (const Counters *counters = function->counters; kinds; counters++, kinds &= kinds - 1) {
        int kind = __builtin_ctz(kinds);

        if (counters->count && !image_has_counter(&this_image, counters->items))
            return false;
        if (kind == KIND_OPERANDS || kind == KIND_CALLS)
            value_sites += (size_t)counters->count / SPOOL_GCC_SITE_WORDS *
                           (kind == KIND_OPERANDS ? ROOM_FOR_OPERANDS : 1);
    }
    return true;
}

static bool admit_objects(void)
{
    for (const Object *object = objects; object; object = object->next) {
        uint32_t kinds = kinds_of(object);

        if (!kind_count(object))
            return false;
        for (size_t i = 0; i < functions_of(object)->count; i++)
            if (function_at(object, i) && !admit_function(function_at(object, i), kinds))
                return false;
    }
    return objects;
}

static void describe_function(Buffer *room, const Function *function, uint32_t kinds)
{
    uint32_t head[] = {1, function->id, function->line_checksum, function->hash};

    buffer_add(room, head, sizeof head);
    for (const Counters *counters = function->counters; kinds; counters++, kinds &= kinds - 1) {
        uint32_t place[] = {counters->count, 0};

        if (counters->count)
            place[1] = (uint32_t)(counters->items - this_image.counters);
        buffer_add(room, place, sizeof place);
    }
}

static Bytes describe(Buffer *room)
{
    for (const Object *object = objects; object; object = object->next) {
        uint32_t kinds = kinds_of(object), count = functions_of(object)->count;
        uint32_t length = (uint32_t)text_length(object->counts_path);
        uint32_t head[] = {object->version, object->stamp, object->checksum, kinds, count, length};

        buffer_add(room, head, sizeof head);
        buffer_add(room, object->counts_path, length);
        for (size_t i = 0; i < count; i++)
            if (function_at(object, i))
                describe_function(room, function_at(object, i), kinds);
            else
                buffer_add(room, &(uint32_t){0}, sizeof(uint32_t));
    }
    return buffer_bytes(room);
}

static void start_stock(void)
{
    for (Object *object; (object = objects);) {
        objects = object->next;
        object->next = NULL;
        real_register_object(object);
    }
}

void wrap_register_object(Object *object)
{
    if (started) {
        real_register_object(object);
        return;
    }
    *objects_end = object;
    objects_end = &object->next;
}

/* The objects register with the priority 100. */
__attribute__((constructor(101))) static void start(void)
{
    started = true;
    this_image.facts.kind = SPOOL_GCC;
    this_image.describe = describe;
    this_image.counters = counters_start;
    this_image.facts.counters_size =
        image_section_pages(counters_start, counters_stop, counters_stop);
    if (!image_is_wanted() || !admit_objects() || !exact_join(value_sites, start_stock))
        start_stock();
}

__attribute__((destructor(1))) static void finish(void)
{
    image_leave();
}

void wrap_count_value(uint64_t *site, uint64_t value)
{
    if (!exact_spooled || !value_lists_count(site, value, false))
        real_count_value(site, value);
}

void wrap_count_value_atomic(uint64_t *site, uint64_t value)
{
    if (!exact_spooled || !value_lists_count(site, value, true))
        real_count_value_atomic(site, value);
}

static bool count_call(uint64_t id, const void *function, bool atomic)
{
    if (!exact_spooled ||
        (pending_call.callee == function && !value_lists_count(pending_call.site, id, atomic)))
        return false;
    pending_call.callee = NULL;
    return true;
}

void wrap_count_call(uint64_t id, const void *function)
{
    if (!count_call(id, function, false))
        real_count_call(id, function);
}

void wrap_count_call_atomic(uint64_t id, const void *function)
{
    if (!count_call(id, function, true))
        real_count_call_atomic(id, function);
}

/* libgcov's own versions reach the other libraries that count with it. */
void wrap_dump(void)
{
    exact_note_write();
    real_dump();
}

void wrap_reset(void)
{
    exact_reset(true);
    real_reset();
}
