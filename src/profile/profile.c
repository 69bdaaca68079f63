#include "profile/profile.h"

#include "base/digest.h"
#include "base/text.h"

#include <inttypes.h>
#include <string.h>

void profile_free(Profile *profile)
{
    arena_free(&profile->arena);
    *profile = (Profile){0};
}

uint64_t count_add(uint64_t a, uint64_t b)
{
    return a > COUNT_MAX || b > COUNT_MAX - a ? COUNT_MAX : a + b;
}

bool counters_add_up(CounterKind kind)
{
    return kind <= COUNTERS_AVERAGE;
}

size_t histogram_width(CounterKind kind)
{
    return kind == COUNTERS_INTERVAL ? 4 : kind == COUNTERS_POWER_OF_TWO ? 2 : 0;
}

uint64_t counter_combine(CounterKind kind, uint64_t total, uint64_t more)
{
    if (!total || !more)
        return total | more;
    if (counters_add_up(kind))
        return count_add(total, more);
    if (kind == COUNTERS_FIRST_RUN)
        return more < total ? more : total;
    return total | more;
}

bool value_is_unknown(ValueKind kind, uint64_t value)
{
    return !value && (kind == VALUES_CALL_TARGET || kind == VALUES_VTABLE);
}

bool function_is_marked(const Function *function)
{
    const Counters *flow = &function->counters[COUNTERS_FLOW];

    return flow->count && flow->items[0] > COUNT_MAX;
}

bool function_is_context_sensitive(const Profile *profile, const Function *function)
{
    return profile->traits & TRAIT_CONTEXT_SENSITIVE && function->hash & HASH_CONTEXT_SENSITIVE;
}

uint64_t function_weight(const Function *function)
{
    const Counters *flow = &function->counters[COUNTERS_FLOW];
    uint64_t weight = 0;

    if (function_is_marked(function))
        return 0;
    for (size_t i = 0; i < flow->count; i++)
        weight = count_add(weight, flow->items[i]);
    return weight;
}

uint64_t profile_weight(const Profile *profile)
{
    uint64_t weight = 0;

    for (size_t i = 0; i < profile->functions.count; i++)
        weight = count_add(weight, function_weight(&profile->functions.items[i]));
    return weight;
}

const char *function_label(Arena *arena, const Profile *profile, const Function *function)
{
    if (function->name)
        return function->name;
    return arena_format(arena, "function %" PRIu64 " of %s", function->id,
                        profile->units.items[function->unit].name);
}

static uint64_t version_key(size_t unit, uint64_t id)
{
    return id + ((uint64_t)unit << 32);
}

static uint64_t function_key(size_t unit, uint64_t id, uint64_t hash)
{
    return table_mix(version_key(unit, id), hash);
}

Function *profile_next_version(const Profile *profile, size_t unit, uint64_t id, size_t *probe)
{
    size_t index;

    if (*probe)
        *probe = profile->functions.items[*probe - 1].other_version;
    else if (table_find(&profile->version_index, version_key(unit, id), &index) &&
             profile->functions.items[index].id == id)
        *probe = index + 1;
    return *probe ? &profile->functions.items[*probe - 1] : NULL;
}

Function *profile_find(const Profile *profile, size_t unit, uint64_t id, uint64_t hash)
{
    size_t probe = 0, index;

    while (table_next(&profile->function_index, function_key(unit, id, hash), &probe, &index)) {
        Function *function = &profile->functions.items[index];

        if (function->id == id && function->hash == hash && function->unit == unit)
            return function;
    }
    return NULL;
}

static bool index_function(Profile *profile, size_t index)
{
    Function *function = &profile->functions.items[index];
    size_t probe = 0;
    Function *first = profile_next_version(profile, function->unit, function->id, &probe);

    function->other_version = first ? first->other_version : 0;
    if (first)
        first->other_version = (uint32_t)index + 1;
    return (first || table_add(&profile->arena, &profile->version_index,
                               version_key(function->unit, function->id), index)) &&
           table_add(&profile->arena, &profile->function_index,
                     function_key(function->unit, function->id, function->hash), index);
}

bool profile_index_functions(Profile *profile)
{
    size_t count = profile->functions.count;

    profile->function_index = profile->version_index = (Table){0};

    bool ok = table_reserve(&profile->arena, &profile->function_index, count) &&
              table_reserve(&profile->arena, &profile->version_index, count);
    for (size_t i = 0; ok && i < count; i++)
        ok = index_function(profile, i);
    return ok;
}

const char *profile_name_of(const Profile *profile, uint64_t id)
{
    size_t index;

    if (id == UNSETTLED_ID)
        return UNSETTLED_NAME;
    for (size_t unit = 0; !unit || unit < profile->units.count; unit++) {
        const Function *function = profile_next_version(profile, unit, id, &(size_t){0});

        if (function)
            return function->name;
    }
    return table_find(&profile->symbol_index, id, &index) ? profile->symbols.items[index].name
                                                          : NULL;
}

bool profile_find_unit(const Profile *profile, const char *name, size_t *index)
{
    return table_find(&profile->unit_index, digest_name(name), index);
}

static const char *keep(Arena *arena, const char *text)
{
    return text ? arena_text(arena, text) : NULL;
}

void profile_set_provenance(Profile *profile, const Provenance *provenance)
{
    profile->provenance =
        (Provenance){keep(&profile->arena, provenance->compiler),
                     keep(&profile->arena, provenance->optimization), provenance->lto};
}

bool provenance_fits(const Provenance *provenance, ProfileKind kind)
{
    return provenance->compiler &&
           text_matches(provenance->compiler,
                        kind == PROFILE_GCC ? LIST("*gcc*") : LIST("*clang*", "*rustc*"));
}

UnitPaths unit_paths_copy(Arena *arena, const UnitPaths *paths)
{
    return (UnitPaths){keep(arena, paths->directory), keep(arena, paths->source),
                       keep(arena, paths->stem)};
}

bool profile_add_unit(Profile *profile, const Unit *unit, size_t *index, Error *error)
{
    Unit *added = ARRAY_ADD(&profile->arena, &profile->units);

    *index = profile->units.count - 1;
    if (!added ||
        !table_add(&profile->arena, &profile->unit_index, digest_name(unit->name), *index))
        return FAIL_MEMORY(error);
    *added = *unit;
    added->name = keep(&profile->arena, unit->name);
    added->counts_path = keep(&profile->arena, unit->counts_path);
    added->paths = unit_paths_copy(&profile->arena, &unit->paths);
    profile->sorted = false;
    return arena_check(&profile->arena, error);
}

void profile_add_symbol(Profile *profile, Symbol symbol)
{
    size_t index;

    if (table_find(&profile->symbol_index, symbol.id, &index)) {
        profile->symbols.items[index].is_vtable |= symbol.is_vtable;
        return;
    }

    Symbol *added = ARRAY_ADD(&profile->arena, &profile->symbols);
    if (!added)
        return;
    *added = (Symbol){symbol.id, keep(&profile->arena, symbol.name), symbol.is_vtable};
    table_add(&profile->arena, &profile->symbol_index, symbol.id, profile->symbols.count - 1);
    profile->sorted = false;
}

void profile_add_binary_id(Profile *profile, Bytes id)
{
    uint64_t key = digest_64(id);

    if (table_has(&profile->binary_id_index, key))
        return;

    const uint8_t *copy = arena_copy(&profile->arena, id.data, id.size, 1);
    Bytes *added = copy ? ARRAY_ADD(&profile->arena, &profile->binary_ids) : NULL;
    if (!added)
        return;
    *added = (Bytes){copy, id.size};
    table_add(&profile->arena, &profile->binary_id_index, key, 0);
    profile->sorted = false;
}

bool function_same_shape(const Function *a, const Function *b)
{
    for (int kind = 0; kind < COUNTER_KIND_COUNT; kind++)
        if (a->counters[kind].count != b->counters[kind].count)
            return false;
    for (int kind = 0; kind < VALUE_KIND_COUNT; kind++)
        if (a->sites[kind].count != b->sites[kind].count && kind != VALUES_VTABLE)
            return false;
    return true;
}

static ValueCount *find_value(const ValueSite *site, ValueKind kind, uint64_t value)
{
    for (size_t i = 0; !value_is_unknown(kind, value) && i < site->count; i++)
        if (site->items[i].value == value)
            return &site->items[i];
    return NULL;
}

static bool add_site(Arena *arena, ValueKind kind, ValueSite *total, const ValueSite *more)
{
    size_t fresh = 0;

    for (size_t i = 0; i < more->count; i++)
        fresh += !find_value(total, kind, more->items[i].value);
    if (fresh) {
        ValueCount *grown = arena_alloc(arena, total->count + fresh, sizeof *grown);

        if (!grown)
            return false;
        if (total->count)
            memcpy(grown, total->items, total->count * sizeof *grown);
        total->items = grown;
    }
    for (size_t i = 0; i < more->count; i++) {
        ValueCount *known = find_value(total, kind, more->items[i].value);

        if (known)
            known->count = count_add(known->count, more->items[i].count);
        else
            total->items[total->count++] = more->items[i];
    }
    total->executions = count_add(total->executions, more->executions);
    total->overflowed |= more->overflowed;
    return true;
}

/* Adds a function with `model`'s key and shape, and no counts. */
static Function *add_blank(Profile *profile, const Function *model)
{
    Arena *arena = &profile->arena;
    Function blank = {.unit = model->unit,
                      .id = model->id,
                      .hash = model->hash,
                      .line_checksum = model->line_checksum,
                      .position = model->position};

    for (int kind = 0; kind < COUNTER_KIND_COUNT; kind++) {
        size_t count = model->counters[kind].count;

        if (count)
            blank.counters[kind] = (Counters){arena_alloc(arena, count, sizeof(uint64_t)), count};
    }
    for (int kind = 0; kind < VALUE_KIND_COUNT; kind++) {
        size_t count = model->sites[kind].count;

        if (count)
            blank.sites[kind] = (ValueSites){arena_alloc(arena, count, sizeof(ValueSite)), count};
    }

    Function *added = arena->exhausted ? NULL : ARRAY_ADD(arena, &profile->functions);
    if (!added)
        return NULL;
    *added = blank;
    return index_function(profile, profile->functions.count - 1) ? added : NULL;
}

static bool is_superseded(const Profile *profile, const Function *function, const Profile *newer)
{
    size_t unit = 0;

    if (profile->units.count &&
        !profile_find_unit(newer, profile->units.items[function->unit].name, &unit))
        return false;

    const Function *same = profile_find(newer, unit, function->id, function->hash);
    return same ? !function_same_shape(same, function)
                : profile_next_version(newer, unit, function->id, &(size_t){0}) != NULL;
}

bool profile_drop_superseded(Profile *profile, const Profile *newer, size_t *dropped)
{
    size_t kept = 0;

    for (size_t i = 0; i < profile->functions.count; i++) {
        Function function = profile->functions.items[i];

        function.other_version = 0;
        if (is_superseded(profile, &function, newer))
            *dropped += function_weight(&function) > 0;
        else
            profile->functions.items[kept++] = function;
    }
    profile->functions.count = kept;
    return profile_index_functions(profile);
}

static bool make_room(Arena *arena, ValueSites *sites, size_t count)
{
    ValueSite *items = count > sites->count ? arena_alloc(arena, count, sizeof *items) : NULL;

    for (size_t i = 0; items && i < sites->count; i++)
        items[i] = sites->items[i];
    if (items)
        *sites = (ValueSites){items, count};
    return sites->count >= count;
}

bool profile_add_function(Profile *profile, const Function *function, Error *error)
{
    Function *total = profile_find(profile, function->unit, function->id, function->hash);

    if (total && !function_same_shape(total, function))
        return FAIL(error, "%s appears twice with one hash but different numbers of counters",
                    function_label(&profile->arena, profile, function));
    if (!total)
        total = add_blank(profile, function);
    if (!total)
        return FAIL_MEMORY(error);
    profile->sorted = false;
    if (!total->name) {
        total->line = function->line;
        total->name = keep(&profile->arena, function->name);
        total->file = keep(&profile->arena, function->file);
    }
    for (int kind = 0; kind < COUNTER_KIND_COUNT; kind++) {
        uint64_t *counts = total->counters[kind].items;

        for (size_t i = 0; i < total->counters[kind].count; i++)
            counts[i] =
                counter_combine((CounterKind)kind, counts[i], function->counters[kind].items[i]);
    }
    if (!make_room(&profile->arena, &total->sites[VALUES_VTABLE],
                   function->sites[VALUES_VTABLE].count))
        return FAIL_MEMORY(error);
    for (int kind = 0; kind < VALUE_KIND_COUNT; kind++)
        for (size_t i = 0; i < function->sites[kind].count; i++)
            if (!add_site(&profile->arena, (ValueKind)kind, &total->sites[kind].items[i],
                          &function->sites[kind].items[i]))
                return FAIL_MEMORY(error);
    return arena_check(&profile->arena, error);
}
