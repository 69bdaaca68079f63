/* The one order of a profile's contents, which makes what is written depend on them alone. */
#include "profile/profile.h"

#include "base/digest.h"

#include <stdlib.h>
#include <string.h>

static void sort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *))
{
    if (count > 1)
        qsort(items, count, size, compare);
}

static int compare_values(const void *left, const void *right)
{
    const ValueCount *a = left, *b = right;

    return a->count != b->count ? COMPARE(b->count, a->count) : COMPARE(a->value, b->value);
}

static int compare_units(const void *a, const void *b)
{
    return strcmp(((const Unit *)a)->name, ((const Unit *)b)->name);
}

static int compare_symbols(const void *a, const void *b)
{
    return strcmp(((const Symbol *)a)->name, ((const Symbol *)b)->name);
}

static int compare_binary_ids(const void *a, const void *b)
{
    return bytes_compare(*(const Bytes *)a, *(const Bytes *)b);
}

static int compare_llvm_functions(const void *left, const void *right)
{
    const Function *a = left, *b = right;

    return a->id != b->id ? strcmp(a->name, b->name) : COMPARE(a->hash, b->hash);
}

static int compare_gcc_functions(const void *left, const void *right)
{
    const Function *a = left, *b = right;

    if (a->unit != b->unit)
        return COMPARE(a->unit, b->unit);
    if (a->position != b->position)
        return COMPARE(a->position, b->position);
    return a->id != b->id ? COMPARE(a->id, b->id) : COMPARE(a->hash, b->hash);
}

static bool sort_units(Profile *profile)
{
    Arena scratch = {0};
    size_t count = profile->units.count;
    const Unit *old = arena_copy(&scratch, profile->units.items, count, sizeof(Unit));
    size_t *moved_to = arena_alloc(&scratch, count, sizeof(size_t));
    bool ok = old && moved_to;

    if (ok) {
        sort(profile->units.items, count, sizeof(Unit), compare_units);
        profile->unit_index = (Table){0};
    }
    for (size_t i = 0; ok && i < count; i++)
        ok = table_add(&profile->arena, &profile->unit_index,
                       digest_name(profile->units.items[i].name), i);
    for (size_t i = 0; ok && i < count; i++)
        profile_find_unit(profile, old[i].name, &moved_to[i]);
    for (size_t i = 0; ok && i < profile->functions.count; i++)
        profile->functions.items[i].unit = moved_to[profile->functions.items[i].unit];
    arena_free(&scratch);
    return ok;
}

static bool sort_symbols(Profile *profile)
{
    bool ok = true;

    sort(profile->symbols.items, profile->symbols.count, sizeof(Symbol), compare_symbols);
    profile->symbol_index = (Table){0};
    for (size_t i = 0; ok && i < profile->symbols.count; i++)
        ok = table_add(&profile->arena, &profile->symbol_index, profile->symbols.items[i].id, i);
    return ok;
}

static void sort_values(const Function *function)
{
    for (int kind = 0; kind < VALUE_KIND_COUNT; kind++)
        for (size_t i = 0; i < function->sites[kind].count; i++) {
            ValueSite *site = &function->sites[kind].items[i];

            sort(site->items, site->count, sizeof *site->items, compare_values);
        }
}

bool profile_sort(Profile *profile, Error *error)
{
    if (profile->sorted)
        return true;
    if (profile->units.count && !sort_units(profile))
        return FAIL_MEMORY(error);
    sort(profile->functions.items, profile->functions.count, sizeof(Function),
         profile->units.count ? compare_gcc_functions : compare_llvm_functions);
    for (size_t i = 0; i < profile->functions.count; i++)
        sort_values(&profile->functions.items[i]);
    sort(profile->binary_ids.items, profile->binary_ids.count, sizeof(Bytes), compare_binary_ids);
    profile->sorted = sort_symbols(profile) && profile_index_functions(profile);
    return profile->sorted || FAIL_MEMORY(error);
}
