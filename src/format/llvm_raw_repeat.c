#include "format/llvm_raw_repeat.h"

#include "profile/wild.h"

typedef struct {
    size_t counters_at, count, first_total;
} Stretch;

void raw_repeat_start(Batch *batch, const RawImage *image, uint64_t digest)
{
    KnownLayout *layout = &batch->layout;

    layout->digest = digest;
    layout->usable = image->counter_size == 8 && !image->timestamps;
    layout->counters = layout->stretches.size = layout->entries_with_sites.size = 0;
}

void raw_repeat_learn(Batch *batch, const RawRecord *record, const Entry *entry)
{
    KnownLayout *layout = &batch->layout;

    if (!layout->usable || !entry || record->bitmap_size) {
        layout->usable = false;
        return;
    }

    size_t count = BUFFER_COUNT(&layout->stretches, Stretch);
    Stretch *last = count ? &BUFFER_ITEMS(&layout->stretches, Stretch)[count - 1] : NULL;
    if (last && last->counters_at + 8 * last->count == record->counters_at &&
        last->first_total + last->count == entry->first_total)
        last->count += record->counter_count;
    else
        buffer_add(&layout->stretches,
                   &(Stretch){record->counters_at, record->counter_count, entry->first_total},
                   sizeof(Stretch));
    layout->counters += record->counter_count;
    if (key_site_count(&entry->key))
        buffer_add(&layout->entries_with_sites, &(size_t){catalog_index(batch->catalog, entry)},
                   sizeof(size_t));
    layout->usable = !layout->stretches.exhausted && !layout->entries_with_sites.exhausted;
}

static bool stage_counts(Batch *batch, const RawImage *image, const Stretch *stretch)
{
    Cursor section = image->counters, counters;

    if (!cursor_skip(&section, stretch->counters_at, "counters") ||
        !cursor_take(&section, stretch->count, 8, "counters", &counters))
        return false;

    uint64_t *counts = batch_counts(batch, stretch->count);
    if (!counts)
        return false;
    cursor_drain_u64(&counters, counts);
    return counts_are_small(counts, stretch->count);
}

static bool stage_values(Batch *batch, Cursor *values, size_t entry)
{
    FunctionKey key = {0};

    if (!llvm_read_values(values, batch, &key) ||
        memcmp(key.sites, catalog_entry(batch->catalog, entry)->key.sites, sizeof key.sites) != 0)
        return false;
    return batch_keep_values(batch, entry);
}

bool raw_repeat(Batch *batch, const RawImage *image, uint64_t digest, Cursor *values)
{
    const KnownLayout *layout = &batch->layout;
    const Stretch *stretches = BUFFER_ITEMS(&layout->stretches, Stretch);
    size_t count = BUFFER_COUNT(&layout->stretches, Stretch), first_value = batch->values_kept;
    Cursor rest = *values;
    bool ok = layout->usable && layout->digest == digest;

    for (size_t i = 0; ok && i < count; i++)
        ok = stage_counts(batch, image, &stretches[i]);
    for (size_t i = 0; ok && i < BUFFER_COUNT(&layout->entries_with_sites, size_t); i++)
        ok = stage_values(batch, &rest, BUFFER_ITEMS(&layout->entries_with_sites, size_t)[i]);
    if (!ok) {
        batch->values_kept = first_value;
        batch_drop(batch);
        return false;
    }
    for (size_t i = 0; i < count; i++)
        batch_keep_counts(batch, stretches[i].first_total, stretches[i].count);
    batch->small_counts += layout->counters;
    *values = rest;
    return true;
}
