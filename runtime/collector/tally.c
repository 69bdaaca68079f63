#include "collector.h"

enum { LEAST_CAPACITY = 512, MOST_CAPACITY = 1 << 22 };

static SpoolValue *find(const Tally *tally, uint64_t site, uint64_t value)
{
    for (size_t index = scramble(scramble(site) + value);; index++) {
        SpoolValue *entry = &tally->entries[index & (tally->capacity - 1)];

        if (!entry->site || (entry->site == site && entry->value == value))
            return entry;
    }
}

static bool grow(Tally *tally)
{
    Tally larger = {.count = tally->count,
                    .capacity = tally->capacity ? 4 * tally->capacity : LEAST_CAPACITY};

    if (tally->capacity < MOST_CAPACITY)
        larger.entries = system_allocate(NULL, larger.capacity * sizeof(SpoolValue));
    if (!larger.entries)
        return false;
    for (const SpoolValue *entry = tally->entries; entry < tally->entries + tally->capacity;
         entry++)
        if (entry->site)
            *find(&larger, entry->site, entry->value) = *entry;
    tally_free(tally);
    *tally = larger;
    return true;
}

bool tally_add(Tally *tally, uint64_t site, uint64_t value, uint64_t count)
{
    if (tally->count >= tally->capacity / 4 * 3 && !grow(tally))
        return false;

    SpoolValue *entry = find(tally, site, value);
    tally->count += !entry->site;
    *entry = (SpoolValue){site, value, entry->count + count};
    return true;
}

bool tally_has(const Tally *tally, uint64_t site, uint64_t value)
{
    return tally->count && find(tally, site, value)->site;
}

void tally_free(Tally *tally)
{
    if (tally->entries)
        SYSTEM(munmap, tally->entries, tally->capacity * sizeof(SpoolValue));
    *tally = (Tally){0};
}
