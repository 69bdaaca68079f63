#include "base/table.h"

struct TableSlot {
    uint64_t key;
    size_t index_plus_one;
};

static struct TableSlot *slot_at(const Table *table, uint64_t key, size_t probe)
{
    uint64_t mixed = (key ^ key >> 32) * UINT64_C(0x9e3779b97f4a7c15);

    /* Only the top bits spread evenly spaced keys well. */
    size_t home = mixed >> (__builtin_clzll(table->capacity) + 1);
    return &table->slots[(home + probe) & (table->capacity - 1)];
}

static void place(Table *table, struct TableSlot entry)
{
    size_t probe = 0;

    while (slot_at(table, entry.key, probe)->index_plus_one)
        probe++;
    *slot_at(table, entry.key, probe) = entry;
    table->count++;
}

bool table_reserve(Arena *arena, Table *table, size_t count)
{
    if (2 * count <= table->capacity)
        return true;

    Table grown = {.capacity = 16};
    while (grown.capacity < 2 * count)
        grown.capacity *= 2;
    grown.slots = arena_alloc(arena, grown.capacity, sizeof *grown.slots);
    if (!grown.slots)
        return false;
    for (size_t i = 0; i < table->capacity; i++)
        if (table->slots[i].index_plus_one)
            place(&grown, table->slots[i]);
    *table = grown;
    return true;
}

bool table_add(Arena *arena, Table *table, uint64_t key, size_t index)
{
    if (!table_reserve(arena, table, table->count + 1))
        return false;
    place(table, (struct TableSlot){key, index + 1});
    return true;
}

bool table_next(const Table *table, uint64_t key, size_t *probe, size_t *index)
{
    while (table->capacity) {
        const struct TableSlot *slot = slot_at(table, key, *probe);

        if (!slot->index_plus_one)
            break;
        ++*probe;
        if (slot->key == key) {
            *index = slot->index_plus_one - 1;
            return true;
        }
    }
    return false;
}

bool table_find(const Table *table, uint64_t key, size_t *index)
{
    size_t probe = 0;

    return table_next(table, key, &probe, index);
}

bool table_has(const Table *table, uint64_t key)
{
    size_t index;

    return table_find(table, key, &index);
}

bool table_add_once(Arena *arena, Table *table, uint64_t key, size_t index)
{
    return table_has(table, key) || table_add(arena, table, key, index);
}

void table_prefetch(const Table *table, uint64_t key)
{
    __builtin_prefetch(slot_at(table, key, 0));
}
