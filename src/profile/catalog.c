#include "profile/catalog.h"

#include <string.h>

size_t key_counter_count(const FunctionKey *key)
{
    size_t count = 0;

    for (int kind = 0; kind < COUNTER_KIND_COUNT; kind++)
        count += key->counters[kind];
    return count;
}

size_t key_site_count(const FunctionKey *key)
{
    size_t count = 0;

    for (int kind = 0; kind < VALUE_KIND_COUNT; kind++)
        count += key->sites[kind];
    return count;
}

static uint64_t digest_key(const void *key, size_t size)
{
    uint64_t digest = 0, word;

    for (size_t at = 0; at < size; at += sizeof word) {
        memcpy(&word, (const char *)key + at, sizeof word);
        digest = table_mix(digest, word);
    }
    return digest;
}

static uint64_t digest_function(const FunctionKey *key)
{
    FunctionKey essential = *key;

    essential.sites[VALUES_VTABLE] = 0;
    return digest_key(&essential, sizeof essential);
}

Entry *catalog_search(Catalog *catalog, const FunctionKey *key)
{
    uint64_t digest = digest_function(key);
    size_t probe = 0, index;

    /* The index may still list entries that were forgotten. */
    while (table_next(&catalog->entry_index, digest, &probe, &index)) {
        if (index < catalog_count(catalog) &&
            keys_equal(&catalog_entry(catalog, index)->key, key)) {
            catalog->expected = index + 1;
            return catalog_entry(catalog, index);
        }
    }
    return NULL;
}

Entry *catalog_add(Catalog *catalog, const FunctionKey *key, Bytes name, bool gcc)
{
    size_t first = totals_count(&catalog->totals), index = catalog_count(catalog);
    size_t count = key_counter_count(key) + (gcc ? 2 * key_site_count(key) : 0);
    Place *place = gcc ? arena_alloc(&catalog->arena, 1, sizeof *place) : NULL;

    if (!table_add(&catalog->arena, &catalog->entry_index, digest_function(key), index) ||
        catalog->arena.exhausted || !totals_resize(&catalog->totals, first + count))
        return NULL;

    Entry *entry = BUFFER_ADD(&catalog->entries, Entry);
    if (entry)
        *entry = (Entry){.key = *key, .name = name, .first_total = first, .place = place};
    catalog->expected = index + 1;
    return entry;
}

void catalog_truncate(Catalog *catalog, size_t count)
{
    if (count == catalog_count(catalog))
        return;
    totals_resize(&catalog->totals, catalog_entry(catalog, count)->first_total);
    catalog->entries.size = count * sizeof(Entry);
}

static bool take_value(Catalog *catalog, size_t index, const ValueKey *key, size_t *total)
{
    const ValueEntry *values = BUFFER_ITEMS(&catalog->values, ValueEntry);

    if (index >= BUFFER_COUNT(&catalog->values, ValueEntry) ||
        memcmp(&values[index].key, key, sizeof *key) != 0)
        return false;
    *total = values[index].total;
    catalog->expected_value = index + 1;
    return true;
}

bool catalog_value_total(Catalog *catalog, const ValueKey *key, size_t *total)
{
    if (take_value(catalog, catalog->expected_value, key, total))
        return true;

    uint64_t digest = digest_key(key, sizeof *key);
    size_t probe = 0, index;
    while (table_next(&catalog->value_index, digest, &probe, &index))
        if (take_value(catalog, index, key, total))
            return true;
    *total = totals_count(&catalog->totals);
    index = BUFFER_COUNT(&catalog->values, ValueEntry);

    ValueEntry *added = BUFFER_ADD(&catalog->values, ValueEntry);
    if (added)
        *added = (ValueEntry){*key, *total};
    return added && totals_resize(&catalog->totals, *total + 1) &&
           table_add(&catalog->arena, &catalog->value_index, digest, index);
}

Bytes catalog_name(const Catalog *catalog, uint64_t id)
{
    size_t index;

    return table_find(&catalog->name_index, id, &index)
               ? BUFFER_ITEMS(&catalog->names, Bytes)[index]
               : (Bytes){0};
}

Bytes catalog_learn_name(Catalog *catalog, uint64_t id, Bytes name)
{
    Bytes known = catalog_name(catalog, id);

    if (known.size)
        return known;

    const char *copy = arena_text_n(&catalog->name_arena, (const char *)name.data, name.size);
    size_t index = BUFFER_COUNT(&catalog->names, Bytes);
    Bytes *added = catalog->name_arena.exhausted ? NULL : BUFFER_ADD(&catalog->names, Bytes);
    if (!added)
        return (Bytes){0};
    *added = (Bytes){(const uint8_t *)copy, name.size};
    return table_add(&catalog->arena, &catalog->name_index, id, index) ? *added : (Bytes){0};
}

void catalog_free(Catalog *catalog)
{
    arena_free(&catalog->arena);
    arena_free(&catalog->name_arena);
    buffer_free(&catalog->entries);
    buffer_free(&catalog->values);
    buffer_free(&catalog->names);
    totals_free(&catalog->totals);
    *catalog = (Catalog){0};
}
