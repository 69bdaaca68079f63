/* A direct call is known by the anchor of its callee's name, and an indirect one by the targets
 * that the profile has. Two names with one anchor only put more functions in doubt. */
#include "analysis/early_ends.h"

#include "base/digest.h"

typedef struct {
    size_t caller, next; /* an index of the map's functions, and of these plus one */
} Call;

typedef struct {
    Arena *arena;
    const ProgramMap *map;
    ARRAY(Call) calls; /* the first for each callee only heads its list */
    Table by_callee;
    ARRAY(size_t) queue;
    bool *doubted;
} Search;

static void add_call(Search *search, uint64_t callee, size_t caller)
{
    size_t head = search->calls.count;

    if (!table_find(&search->by_callee, callee, &head) &&
        !(ARRAY_ADD(search->arena, &search->calls) &&
          table_add(search->arena, &search->by_callee, callee, head)))
        return;

    Call *call = ARRAY_ADD(search->arena, &search->calls);
    if (call) {
        *call = (Call){caller, search->calls.items[head].next};
        search->calls.items[head].next = search->calls.count;
    }
}

static void doubt_calls(Search *search, uint64_t callee)
{
    size_t head;

    if (!search->calls.items || !table_find(&search->by_callee, callee, &head))
        return;
    for (size_t i = search->calls.items[head].next; i--; i = search->calls.items[i].next) {
        size_t caller = search->calls.items[i].caller;
        size_t *queued = search->doubted[caller] ? NULL : ARRAY_ADD(search->arena, &search->queue);

        if (queued)
            *queued = caller;
        search->doubted[caller] = true;
    }
    search->calls.items[head].next = 0;
}

/* A static function's name starts with its path, and a call does not have that. */
static void doubt_callers(Search *search, const MappedFunction *callee)
{
    const char *path_end = strrchr(callee->name, ';');

    doubt_calls(search, callee->id);
    doubt_calls(search, map_shorten(digest_name(path_end ? path_end + 1 : callee->name)));
}

static void add_indirect_calls(Search *search, const Runner *runner)
{
    ValueSites sites = runner->function->sites[VALUES_CALL_TARGET];

    for (size_t i = 0; i < sites.count; i++)
        for (size_t j = 0; j < sites.items[i].count; j++)
            add_call(search, sites.items[i].items[j].value,
                     (size_t)(runner->mapped - search->map->functions.items));
}

bool *early_ends_find(Arena *arena, const ProgramMap *map, const Runners *runners)
{
    Search search = {arena, map, .doubted = arena_alloc(arena, map->functions.count, sizeof(bool))};

    for (size_t i = 0; i < map->functions.count; i++)
        for (size_t j = 0; j < map->functions.items[i].anchors.count; j++)
            add_call(&search, map->functions.items[i].anchors.items[j], i);
    for (size_t i = 0; i < runners->count; i++)
        add_indirect_calls(&search, &runners->items[i]);
    if (arena->exhausted)
        return NULL;
    for (size_t i = 0; i < runners->count; i++)
        if (runners->items[i].leaps)
            doubt_callers(&search, runners->items[i].mapped);
    for (size_t i = 0; i < search.queue.count; i++)
        doubt_callers(&search, &map->functions.items[search.queue.items[i]]);
    return arena->exhausted ? NULL : search.doubted;
}
