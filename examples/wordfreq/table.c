#include "wordfreq.h"

#include <stdlib.h>
#include <string.h>

static uint32_t mix_by_shift(uint32_t hash, int byte)
{
    return hash * 33 + (uint32_t)byte;
}

void table_init(Table *table)
{
    table->mix = mix_by_shift;
}

bool table_count(Table *table, const char *word)
{
    uint32_t hash = 5381;
    size_t length = 0;

    for (; word[length]; length++)
        hash = table->mix(hash, word[length]);
    for (;; hash++) {
        Entry *entry = &table->entries[hash % TABLE_SLOTS];
        size_t same = 0;

        if (!entry->count) {
            if (++table->used == TABLE_SLOTS)
                return false;
            memcpy(entry->word, word, length + 1);
        }
        while (same <= length && entry->word[same] == word[same])
            same++;
        if (same > length) {
            entry->count++;
            return true;
        }
    }
}

static int by_count(const void *left, const void *right)
{
    const Entry *a = left, *b = right;

    return a->count != b->count ? (a->count < b->count) - (a->count > b->count)
                                : strcmp(a->word, b->word);
}

void table_print_top(Table *table, size_t count)
{
    size_t used = 0;

    for (size_t i = 0; i < TABLE_SLOTS; i++)
        if (table->entries[i].count)
            table->entries[used++] = table->entries[i];
    qsort(table->entries, used, sizeof(Entry), by_count);
    for (size_t i = 0; i < count && i < used; i++)
        printf("%9ld %s\n", table->entries[i].count, table->entries[i].word);
}
