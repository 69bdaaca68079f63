/* A hash table from 64-bit keys to array indices. A key may have several. Zeroed is empty. */
#ifndef HONE_BASE_TABLE_H
#define HONE_BASE_TABLE_H

#include "base/arena.h"

#include <stdint.h>

typedef struct {
    struct TableSlot *slots;
    size_t count, capacity;
} Table;

/* Makes one key of several numbers: start from the first, and mix in the others. */
static inline uint64_t table_mix(uint64_t key, uint64_t more)
{
    key = (key ^ key >> 31) * UINT64_C(0xbf58476d1ce4e5b9);
    return (key ^ key >> 29) + more;
}

/* These are false when the arena is exhausted. */
bool table_reserve(Arena *arena, Table *table, size_t count);
bool table_add(Arena *arena, Table *table, uint64_t key, size_t index);
/* A key that is there keeps its index. */
bool table_add_once(Arena *arena, Table *table, uint64_t key, size_t index);
/* Yields the key's indices one by one. Start with *probe = 0. */
bool table_next(const Table *table, uint64_t key, size_t *probe, size_t *index);
bool table_find(const Table *table, uint64_t key, size_t *index);
bool table_has(const Table *table, uint64_t key);
/* For a key that will soon be looked up in a table that has room. */
void table_prefetch(const Table *table, uint64_t key);

#endif
