/* The counts of Clang's own instrumentation, described by the records and names of a raw profile.
 */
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

static bool stage_function(Spool *spool, const RawImage *image, size_t index, Batch *batch)
{
    RawRecord record = raw_record(image, index);
    FunctionKey key = {.id = record.id, .hash = record.hash};
    Counters counters = {.count = record.counter_count};
    uint32_t site = 0;

    if (!counters.count)
        return CURSOR_FAIL_AT(&image->records, record.offset, "wanted counters, found none");
    if (!spool_locate(spool, record.offset, record.counters_at, counters.count, &counters.items) ||
        !spool_allow_sites(spool, record.offset, record.sites[0] + record.sites[1]))
        return false;
    if (spool_is_wild(counters, (const char *)catalog_name(batch->catalog, record.id).data, batch))
        return true;
    key.counters[COUNTERS_FLOW] = record.counter_count;
    buffer_add(&batch->counts, counters.items, counters.count * sizeof(uint64_t));
    if (batch->counts.exhausted)
        return FAIL_MEMORY(spool->error);
    for (int kind = VALUES_CALL_TARGET; kind <= VALUES_MEMOP_SIZE; kind++) {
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

    if (!read_description(spool, &image, &batch->head) ||
        !llvm_raw_read_names(&image, spool->counter_budget, batch))
        return false;
    batch->head.formats.raw = 0;
    for (size_t i = 0; i < image.record_count; i++)
        if (!stage_function(spool, &image, i, batch))
            return false;
    return true;
}
