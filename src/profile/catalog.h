/* The functions that a sum has met, and where each one's totals are. */
#ifndef HONE_PROFILE_CATALOG_H
#define HONE_PROFILE_CATALOG_H

#include "profile/totals.h"

/* Records that agree in all of this can be added, though one may lack the sites of vtables. It has
 * no padding. */
typedef struct {
    uint64_t id, hash;
    uint32_t unit;
    uint32_t marked;
    uint32_t counters[COUNTER_KIND_COUNT], sites[VALUE_KIND_COUNT];
} FunctionKey;

/* What GCC's files say of a function besides its counts. */
typedef struct {
    const char *file;
    uint32_t line, line_checksum, position;
} Place;

/* Its totals are its counters, kind by kind. With GCC, the executions of each value site follow,
 * and then whether each overflowed. */
typedef struct {
    FunctionKey key;
    Bytes name; /* followed by a zero; empty if GCC's map is missing */
    size_t first_total;
    const char *input; /* the first that had it */
    Place *place;      /* GCC only */
} Entry;

typedef struct {
    size_t entry;
    uint32_t kind, site;
    uint64_t value;
    uint64_t rank; /* tells a site's unknown targets apart: the commonest of each run is 0 */
} ValueKey;

typedef struct {
    ValueKey key;
    size_t total;
} ValueEntry;

/* A zeroed Catalog is empty. */
typedef struct {
    Arena arena;
    Arena name_arena; /* passes to the finished profile */
    Buffer entries, values, names;
    Table entry_index, value_index, name_index;
    Totals totals;
    size_t expected, expected_value; /* those after the last ones found */
    bool has_parts;                  /* see namesakes_add_sums() */
} Catalog;

static inline size_t catalog_count(const Catalog *catalog)
{
    return BUFFER_COUNT(&catalog->entries, Entry);
}

static inline Entry *catalog_entry(const Catalog *catalog, size_t index)
{
    return &BUFFER_ITEMS(&catalog->entries, Entry)[index];
}

static inline size_t catalog_index(const Catalog *catalog, const Entry *entry)
{
    return (size_t)(entry - catalog_entry(catalog, 0));
}

Entry *catalog_search(Catalog *catalog, const FunctionKey *key);

/* Readers have just stored these members one by one, and memcmp()'s wider loads would wait for
 * that. */
static inline bool keys_equal(const FunctionKey *a, const FunctionKey *b)
{
    for (int kind = 0; kind < COUNTER_KIND_COUNT; kind++)
        if (a->counters[kind] != b->counters[kind])
            return false;
    for (int kind = 0; kind < VALUE_KIND_COUNT; kind++)
        if (a->sites[kind] != b->sites[kind] && kind != VALUES_VTABLE)
            return false;
    return a->id == b->id && a->hash == b->hash && a->unit == b->unit && a->marked == b->marked;
}

/* Runs of one binary list their functions in one order, so the first guess is nearly always right.
 * The entry moves when another is added. */
static inline Entry *catalog_find(Catalog *catalog, const FunctionKey *key)
{
    Entry *entry = catalog->expected < catalog_count(catalog) &&
                           keys_equal(&catalog_entry(catalog, catalog->expected)->key, key)
                       ? catalog_entry(catalog, catalog->expected++)
                       : catalog_search(catalog, key);

    if (entry && entry->key.sites[VALUES_VTABLE] < key->sites[VALUES_VTABLE])
        entry->key.sites[VALUES_VTABLE] = key->sites[VALUES_VTABLE];
    return entry;
}

/* NULL when memory runs out. `name` must last as long as the name arena. */
Entry *catalog_add(Catalog *catalog, const FunctionKey *key, Bytes name, bool gcc);
/* Forgets the entries from `count` on. They must have no values yet. */
void catalog_truncate(Catalog *catalog, size_t count);
/* Finds or adds the value's total. */
bool catalog_value_total(Catalog *catalog, const ValueKey *key, size_t *total);

/* LLVM's names by id. Each is kept once, and outlives the entries that catalog_truncate() forgets.
 * Both are empty for a name that is not known or found no memory. */
Bytes catalog_name(const Catalog *catalog, uint64_t id);
Bytes catalog_learn_name(Catalog *catalog, uint64_t id, Bytes name);

size_t key_counter_count(const FunctionKey *key);
size_t key_site_count(const FunctionKey *key);
void catalog_free(Catalog *catalog);

#endif
