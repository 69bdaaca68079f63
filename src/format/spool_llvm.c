/* The counts of Clang's own instrumentation, described by the records and names of a raw profile.
 * After those may come the sizes of the names of vtables and of the tables of abi/pruned.h, the
 * tables' address less that of the counters, and the two themselves. */
#include "format/llvm_names.h"
#include "format/llvm_raw_layout.h"
#include "format/spool_shared.h"

enum { OLDEST_RAW_VERSION = 8 };

static bool read_description(Spool *spool, RawImage *image, Profile *head)
{
    Cursor *cursor = &spool->description;
    uint64_t count, names_size;

    *image =
        (RawImage){.pointer_size = sizeof(uint64_t), .counters_delta = -spool->description_shift};
    if (!raw_image_read_version(cursor, image, head))
        return false;
    if (image->version < OLDEST_RAW_VERSION ||
        head->traits & ~(TRAIT_ENTRY_FIRST | TRAIT_LOOP_ENTRIES))
        return CURSOR_FAIL(cursor, "wanted plain counters of Clang 14 or later, found others");
    if (!cursor_u64(cursor, "the number of functions", &count) ||
        !cursor_u64(cursor, "the size of the names", &names_size))
        return false;
    image->record_count = count;
    return cursor_take(cursor, count, image->record_size, "function records", &image->records) &&
           cursor_take(cursor, names_size, 1, "names", &image->names);
}

/* `shift` turns an offset in the file into one among the counters. */
static bool follow_distance(Spool *spool, Cursor *sums, uint64_t shift, uint32_t count,
                            uint64_t **counters)
{
    size_t at = sums->at;
    uint32_t distance;

    if (!cursor_u32(sums, "the distance to a counter", &distance))
        return false;
    spool->counter_budget += count;
    return spool_locate(spool, at, at + shift + (uint64_t)(int32_t)distance, count, counters);
}

static bool restore_function(Spool *spool, Cursor *sums, uint64_t shift, uint32_t count)
{
    uint64_t *slots, *counter;
    uint32_t terms;

    if (!cursor_skip(sums, sizeof(uint32_t), "a table of sums") ||
        !follow_distance(spool, sums, shift, count, &slots))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (!cursor_u32(sums, "a number of terms", &terms))
            return false;
        while (terms--) {
            if (!follow_distance(spool, sums, shift, 1, &counter))
                return false;
            *counter = count_add(*counter, slots[i]);
        }
    }
    return true;
}

static bool read_tail(Spool *spool, Profile *head)
{
    Cursor *cursor = &spool->description, classes, sums;
    NameBudget budget = llvm_name_budget(spool->counter_budget);
    uint64_t sizes[2], shift;
    uint32_t count;

    if (!cursor_left(cursor))
        return true;
    if (!cursor_u64(cursor, "the size of the names of vtables", &sizes[0]) ||
        !cursor_u64(cursor, "the size of the sums", &sizes[1]) ||
        !cursor_u64(cursor, "the place of the sums", &shift) ||
        !cursor_take(cursor, sizes[0], 1, "names of vtables", &classes) ||
        !cursor_take(cursor, sizes[1], 1, "tables of sums", &sums) ||
        !llvm_read_vtable_names(classes, &budget, head))
        return false;
    for (shift -= sums.at; cursor_left(&sums);)
        if (!cursor_u32(&sums, "a number of slots", &count) ||
            (count && !restore_function(spool, &sums, shift, count)))
            return false;
    return true;
}

static bool stage_function(Spool *spool, const RawImage *image, size_t index, RawClaims *claims,
                           Batch *batch)
{
    RawRecord record = raw_record(image, index);
    FunctionKey key = {.id = record.id, .hash = record.hash};
    Counters counters = {.count = record.counter_count};
    uint32_t site = 0;

    if (!counters.count)
        return CURSOR_FAIL_AT(&image->records, record.offset, "wanted counters, found none");
    if (!spool_locate(spool, record.offset, record.counters_at, counters.count, &counters.items) ||
        !spool_allow_sites(spool, record.offset,
                           record.sites[0] + record.sites[1] + record.sites[2]))
        return false;
    if (spool_is_wild(spool, counters, (const char *)catalog_name(batch->catalog, record.id).data,
                      batch))
        return true;
    key.counters[COUNTERS_FLOW] = record.counter_count;
    if (raw_claim_counters(&spool->arena, image, index, &record, claims))
        buffer_add(&batch->counts, counters.items, counters.count * sizeof(uint64_t));
    else
        buffer_zeros(&batch->counts, counters.count * sizeof(uint64_t));
    if (batch->counts.exhausted || spool->arena.exhausted)
        return FAIL_MEMORY(spool->error);
    for (int kind = 0; kind < LLVM_VALUE_KINDS; kind++) {
        key.sites[kind] = record.sites[kind];
        for (uint32_t i = 0; i < record.sites[kind]; i++, site++)
            spool_stage_site(spool, SPOOL_LLVM_SITE(index * image->record_size, site), 0,
                             (ValueKind)kind, i, batch);
    }
    return batch_keep(batch, &key, (Bytes){0}, spool->error);
}

bool spool_read_llvm(Spool *spool, Batch *batch)
{
    RawImage image;
    RawClaims claims = {0};

    if (!read_description(spool, &image, &batch->head) || !read_tail(spool, &batch->head) ||
        !llvm_raw_read_names(&image, spool->counter_budget, batch))
        return false;
    batch->head.formats.raw = 0;
    for (size_t i = 0; i < image.record_count; i++)
        if (!stage_function(spool, &image, i, &claims, batch))
            return false;
    return true;
}
