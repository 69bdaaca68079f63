#include "profile/profile.h"

#include "base/digest.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

void profile_free(Profile *profile)
{
    arena_free(&profile->arena);
    *profile = (Profile){0};
}

const char *profile_kind_name(ProfileKind kind)
{
    static const char *const names[] = {"empty", "LLVM IR", "LLVM front-end", "GCC"};

    return names[kind];
}

uint64_t count_add(uint64_t a, uint64_t b)
{
    return a > COUNT_MAX || b > COUNT_MAX - a ? COUNT_MAX : a + b;
}

uint64_t function_weight(const Function *function)
{
    const Counters *flow = &function->counters[COUNTERS_FLOW];
    uint64_t weight = 0;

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

static uint64_t function_key(size_t unit, uint64_t id)
{
    return id + ((uint64_t)unit << 32);
}

Function *profile_next_version(const Profile *profile, size_t unit, uint64_t id, size_t *probe)
{
    size_t index;

    while (table_next(&profile->function_index, function_key(unit, id), probe, &index))
        if (profile->functions.items[index].id == id)
            return &profile->functions.items[index];
    return NULL;
}

Function *profile_find(const Profile *profile, size_t unit, uint64_t id, uint64_t hash)
{
    size_t probe = 0;
    Function *function;

    do
        function = profile_next_version(profile, unit, id, &probe);
    while (function && function->hash != hash);
    return function;
}

bool profile_find_unit(const Profile *profile, const char *name, size_t *index)
{
    return table_find(&profile->unit_index, digest_name(name), index);
}

static const char *keep(Profile *profile, const char *text)
{
    return text ? arena_text(&profile->arena, text) : NULL;
}

void profile_set_provenance(Profile *profile, const Provenance *provenance)
{
    profile->provenance = (Provenance){keep(profile, provenance->compiler),
                                       keep(profile, provenance->optimization), provenance->lto};
}

bool provenance_fits(const Provenance *provenance, ProfileKind kind)
{
    return provenance->compiler &&
           strstr(provenance->compiler, kind == PROFILE_GCC ? "gcc" : "clang");
}

bool profile_add_unit(Profile *profile, const Unit *unit, size_t *index, Error *error)
{
    if (!profile_find_unit(profile, unit->name, index)) {
        Unit *added = ARRAY_ADD(&profile->arena, &profile->units);

        *index = profile->units.count - 1;
        if (!added ||
            !table_add(&profile->arena, &profile->unit_index, digest_name(unit->name), *index))
            return FAIL_MEMORY(error);
        *added = (Unit){.name = keep(profile, unit->name),
                        .version = unit->version,
                        .stamp = unit->stamp,
                        .checksum = unit->checksum};
    }

    Unit *total = &profile->units.items[*index];
    if (!total->paths.source)
        total->paths =
            (UnitPaths){keep(profile, unit->paths.directory), keep(profile, unit->paths.source),
                        keep(profile, unit->paths.stem)};
    total->counter_tags |= unit->counter_tags;
    total->runs = count_add(total->runs, unit->runs);
    total->sum_max = count_add(total->sum_max, unit->sum_max);
    return arena_check(&profile->arena, error);
}

bool function_same_shape(const Function *a, const Function *b)
{
    for (int kind = 0; kind < COUNTER_KIND_COUNT; kind++)
        if (a->counters[kind].count != b->counters[kind].count)
            return false;
    for (int kind = 0; kind < VALUE_KIND_COUNT; kind++)
        if (a->sites[kind].count != b->sites[kind].count)
            return false;
    return true;
}

static uint64_t combine(CounterKind kind, uint64_t total, uint64_t more)
{
    if (!total || !more)
        return total | more;
    switch (kind) {
    case COUNTERS_ALIGNMENT:
    case COUNTERS_CONDITIONS:
    case COUNTERS_PATHS:
        return total | more;
    case COUNTERS_FIRST_RUN:
        return more < total ? more : total;
    case COUNTERS_AVERAGE:
        return total + more; /* holds signed sums */
    default:
        return count_add(total, more);
    }
}

static ValueCount *find_value(const ValueSite *site, uint64_t value)
{
    for (size_t i = 0; i < site->count; i++)
        if (site->items[i].value == value)
            return &site->items[i];
    return NULL;
}

static bool add_site(Arena *arena, ValueSite *total, const ValueSite *more)
{
    size_t fresh = 0;

    for (size_t i = 0; i < more->count; i++)
        fresh += !find_value(total, more->items[i].value);
    if (fresh) {
        ValueCount *grown = arena_alloc(arena, total->count + fresh, sizeof *grown);

        if (!grown)
            return false;
        if (total->count)
            memcpy(grown, total->items, total->count * sizeof *grown);
        total->items = grown;
    }
    for (size_t i = 0; i < more->count; i++) {
        ValueCount *known = find_value(total, more->items[i].value);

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
                      .line_checksum = model->line_checksum};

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
    if (!added || !table_add(arena, &profile->function_index, function_key(model->unit, model->id),
                             profile->functions.count - 1))
        return NULL;
    *added = blank;
    return added;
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
    if (!total->name) {
        total->name = keep(profile, function->name);
        total->file = keep(profile, function->file);
    }
    for (int kind = 0; kind < COUNTER_KIND_COUNT; kind++) {
        uint64_t *counts = total->counters[kind].items;

        for (size_t i = 0; i < total->counters[kind].count; i++)
            counts[i] = combine((CounterKind)kind, counts[i], function->counters[kind].items[i]);
    }
    for (int kind = 0; kind < VALUE_KIND_COUNT; kind++)
        for (size_t i = 0; i < total->sites[kind].count; i++)
            if (!add_site(&profile->arena, &total->sites[kind].items[i],
                          &function->sites[kind].items[i]))
                return FAIL_MEMORY(error);
    return arena_check(&profile->arena, error);
}

static int compare_numbers(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static int compare_values(const void *left, const void *right)
{
    const ValueCount *a = left, *b = right;

    return a->count != b->count ? compare_numbers(b->count, a->count)
                                : compare_numbers(a->value, b->value);
}

static int compare_units(const void *a, const void *b)
{
    return strcmp(((const Unit *)a)->name, ((const Unit *)b)->name);
}

static int compare_names(const void *left, const void *right)
{
    const Function *a = left, *b = right;
    int order = strcmp(a->name, b->name);

    return order ? order : compare_numbers(a->hash, b->hash);
}

/* A counting sort, since it must keep the order within each unit. */
static bool sort_by_unit(Profile *profile)
{
    Arena scratch = {0};
    size_t unit_count = profile->units.count, count = profile->functions.count;
    const Unit *old_units = arena_copy(&scratch, profile->units.items, unit_count, sizeof(Unit));
    Function *old = arena_copy(&scratch, profile->functions.items, count, sizeof(Function));
    size_t *moved_to = arena_alloc(&scratch, unit_count, sizeof(size_t));
    size_t *starts = arena_alloc(&scratch, unit_count + 1, sizeof(size_t));
    bool ok = !scratch.exhausted;

    if (ok) {
        qsort(profile->units.items, unit_count, sizeof(Unit), compare_units);
        profile->unit_index = (Table){0};
    }
    for (size_t i = 0; ok && i < unit_count; i++)
        ok = table_add(&profile->arena, &profile->unit_index,
                       digest_name(profile->units.items[i].name), i);
    for (size_t i = 0; ok && i < unit_count; i++)
        profile_find_unit(profile, old_units[i].name, &moved_to[i]);
    for (size_t i = 0; ok && i < count; i++) {
        old[i].unit = moved_to[old[i].unit];
        starts[old[i].unit + 1]++;
    }
    for (size_t i = 0; ok && i < unit_count; i++)
        starts[i + 1] += starts[i];
    for (size_t i = 0; ok && i < count; i++)
        profile->functions.items[starts[old[i].unit]++] = old[i];
    arena_free(&scratch);
    return ok;
}

bool profile_sort(Profile *profile, Error *error)
{
    if (profile->units.count && !sort_by_unit(profile))
        return FAIL_MEMORY(error);
    if (!profile->units.count && profile->functions.count)
        qsort(profile->functions.items, profile->functions.count, sizeof(Function), compare_names);

    profile->function_index = (Table){0};
    for (size_t i = 0; i < profile->functions.count; i++) {
        Function *function = &profile->functions.items[i];

        if (!table_add(&profile->arena, &profile->function_index,
                       function_key(function->unit, function->id), i))
            return FAIL_MEMORY(error);
        for (int kind = 0; kind < VALUE_KIND_COUNT; kind++)
            for (size_t j = 0; j < function->sites[kind].count; j++) {
                ValueSite *site = &function->sites[kind].items[j];

                if (site->count > 1)
                    qsort(site->items, site->count, sizeof *site->items, compare_values);
            }
    }
    return true;
}
