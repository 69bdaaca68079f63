/* Raw profiles, as an instrumented program writes them. Records name their function by its id
 * alone, and call targets and vtables by address. */
#include "format/llvm_names.h"
#include "format/llvm_raw_repeat.h"
#include "profile/wild.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct {
    uint64_t time, id;
} FirstCall;

typedef struct {
    Batch *batch;
    Error *error;
    NameBudget name_budget;
    uint64_t counter_budget; /* records may share counters, so the file's size bounds nothing */
    ARRAY(FirstCall) first_calls;

    /* Of the image being read. */
    Arena scratch;
    RawImage image;
    RawDigests digests;
    RawClaims claims;
    RawVtable *vtables; /* by rising address */
} Reader;

typedef struct {
    Catalog *catalog;
    Table records_by_id;
    bool *named;
} NameSearch;

static bool learn_name(void *context, uint64_t id, Bytes name)
{
    NameSearch *search = context;
    size_t record;

    if (!table_find(&search->records_by_id, id, &record))
        return true;
    search->named[record] = true;
    return catalog_learn_name(search->catalog, id, name).size;
}

static bool unpack_names(Reader *reader, Catalog *catalog)
{
    const RawImage *image = &reader->image;
    NameSearch search = {.catalog = catalog,
                         .named = arena_alloc(&reader->scratch, image->record_count, sizeof(bool))};

    if (!search.named ||
        !table_reserve(&reader->scratch, &search.records_by_id, image->record_count))
        return FAIL_MEMORY(reader->error);
    for (size_t i = 0; i < image->record_count; i++)
        table_add_once(&reader->scratch, &search.records_by_id, raw_record_id(image, i), i);
    if (!llvm_read_names(image->names, &reader->name_budget, learn_name, &search))
        return false;
    for (size_t i = 0, first; i < image->record_count; i++)
        if (!table_find(&search.records_by_id, raw_record_id(image, i), &first) ||
            !search.named[first])
            return CURSOR_FAIL_AT(&image->records, raw_record(image, i).offset,
                                  "wanted a name for the function 0x%016" PRIx64
                                  ", found none; the file is damaged",
                                  raw_record_id(image, i));
    return true;
}

/* Unpacking and hashing the names is nearly all the cost of a raw file, so it is done once for each
 * binary. */
static bool read_names(Reader *reader)
{
    Batch *batch = reader->batch, *keeper = batch->names_keeper ? batch->names_keeper : batch;
    uint64_t digest = reader->digests.names;

    if (!table_has(&keeper->sound_names, digest) &&
        !(unpack_names(reader, keeper->catalog) &&
          (table_add(&keeper->catalog->arena, &keeper->sound_names, digest, 0) ||
           FAIL_MEMORY(reader->error))))
        return false;
    for (size_t i = 0; keeper != batch && i < reader->image.record_count; i++) {
        uint64_t id = raw_record_id(&reader->image, i);

        if (!catalog_learn_name(batch->catalog, id, catalog_name(keeper->catalog, id)).size)
            return FAIL_MEMORY(reader->error);
    }
    return true;
}

bool llvm_raw_read_names(const RawImage *image, size_t file_size, Batch *batch)
{
    Reader reader = {.batch = batch,
                     .error = image->names.error,
                     .name_budget = llvm_name_budget(file_size),
                     .image = *image,
                     .digests = raw_digests(image)};
    bool ok = read_names(&reader);

    arena_free(&reader.scratch);
    return ok;
}

static int compare_vtables(const void *left, const void *right)
{
    const RawVtable *a = left, *b = right;

    return a->address != b->address ? COMPARE(a->address, b->address) : COMPARE(a->id, b->id);
}

/* A binary is loaded at another address in each run, but the distances within it stay. */
static bool index_functions(const Reader *reader)
{
    const RawImage *image = &reader->image;
    AddressIndex *index = &reader->batch->addresses;

    if (index->ids.capacity && index->digest == reader->digests.addresses)
        return true;
    arena_free(&index->arena);
    *index = (AddressIndex){.digest = reader->digests.addresses};
    if (!table_reserve(&index->arena, &index->ids, image->record_count))
        return false;
    for (size_t i = 0; i < image->record_count; i++) {
        uint64_t address = raw_record_address(image, i);

        if (address)
            table_add_once(&index->arena, &index->ids, address - reader->digests.first_address,
                           raw_record_id(image, i));
    }
    return true;
}

static bool index_addresses(Reader *reader)
{
    const RawImage *image = &reader->image;

    reader->vtables = arena_alloc(&reader->scratch, image->vtable_count, sizeof(RawVtable));
    if (!reader->vtables || !index_functions(reader))
        return FAIL_MEMORY(reader->error);
    for (size_t i = 0; i < image->vtable_count; i++)
        reader->vtables[i] = raw_vtable(image, i);
    qsort(reader->vtables, image->vtable_count, sizeof(RawVtable), compare_vtables);
    return true;
}

/* Objects point into their vtable, not at its start. */
static uint64_t vtable_at(const Reader *reader, uint64_t address)
{
    size_t low = 0, high = reader->image.vtable_count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (reader->vtables[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }

    const RawVtable *below = low ? &reader->vtables[low - 1] : NULL;
    return below && below->address && address - below->address < below->size ? below->id : 0;
}

/* Turns the addresses among the image's values into ids. One outside the image becomes 0, as in
 * LLVM's own reader. */
static bool resolve_addresses(Reader *reader, size_t first)
{
    enum { LOOKAHEAD = 16 };
    StagedValue *values = BUFFER_ITEMS(&reader->batch->values, StagedValue);
    size_t count = BUFFER_COUNT(&reader->batch->values, StagedValue), id;
    const Table *ids = &reader->batch->addresses.ids;

    if (first < count && !index_addresses(reader))
        return false;
    for (size_t i = first; i < count; i++) {
        ValueKey *key = &values[i].key;

        if (i + LOOKAHEAD < count)
            table_prefetch(ids, values[i + LOOKAHEAD].key.value - reader->digests.first_address);
        if (key->kind == VALUES_CALL_TARGET)
            key->value = table_find(ids, key->value - reader->digests.first_address, &id) ? id : 0;
        else if (key->kind == VALUES_VTABLE)
            key->value = vtable_at(reader, key->value);
    }
    return true;
}

static bool read_values(Reader *reader, Cursor *values, const RawRecord *record, FunctionKey *key)
{
    size_t start = values->at;

    if (!(record->sites[0] | record->sites[1] | record->sites[2]))
        return true;
    if (!cursor_left(values))
        return CURSOR_FAIL(values,
                           "wanted value data, found the end; the file is cut short, or was "
                           "written in continuous mode, which needs -mllvm -disable-vp");
    if (!llvm_read_values(values, reader->batch, key))
        return false;
    for (int kind = 0; kind < LLVM_VALUE_KINDS; kind++)
        if (key->sites[kind] != record->sites[kind])
            return CURSOR_FAIL_AT(values, start,
                                  "wanted %" PRIu32 " value sites, found %" PRIu32
                                  "; the file is damaged",
                                  record->sites[kind], key->sites[kind]);
    return true;
}

/* Finds the items of one function within a section. */
static inline bool locate(Reader *reader, const RawRecord *record, Cursor section, uint64_t at,
                          uint64_t count, size_t size, Cursor *part)
{
    size_t left = cursor_left(&section);

    if (!count || count > LLVM_MOST_COUNTERS || at > left || count * size > left - at)
        return CURSOR_FAIL_AT(&section, record->offset,
                              "wanted a function's counters within the %zu bytes of their section, "
                              "found %" PRIu64 " of them at %" PRId64 "; the file is damaged",
                              left, count, (int64_t)at);
    if (count > reader->counter_budget)
        return CURSOR_FAIL_AT(&section, record->offset,
                              "wanted at most one counter for each byte of the file, found more");
    reader->counter_budget -= count;
    section.at += at;
    return cursor_take(&section, count, size, "counters", part);
}

static bool read_first_call(Reader *reader, const RawRecord *record, Cursor *counters)
{
    uint64_t time;

    if (!cursor_u64(counters, "a timestamp", &time))
        return false;
    if (!cursor_left(counters))
        return CURSOR_FAIL(counters, "wanted counters after a timestamp, found none");
    if (!time || time == UINT64_MAX)
        return true;

    FirstCall *call = ARRAY_ADD(&reader->batch->head.arena, &reader->first_calls);
    if (call)
        *call = (FirstCall){time, record->id};
    return call || FAIL_MEMORY(reader->error);
}

static bool read_counters(Reader *reader, const RawRecord *record, bool owned, FunctionKey *key,
                          uint64_t *largest)
{
    const RawImage *image = &reader->image;
    Cursor counters;

    if (!locate(reader, record, image->counters, record->counters_at, record->counter_count,
                image->counter_size, &counters) ||
        (image->timestamps && !read_first_call(reader, record, &counters)))
        return false;

    size_t count = image->counter_size == 1 ? cursor_left(&counters) : cursor_left(&counters) / 8;
    uint64_t *counts = batch_counts(reader->batch, count);
    if (!counts)
        return FAIL_MEMORY(reader->error);
    key->counters[COUNTERS_FLOW] = (uint32_t)count;
    if (!owned) {
        memset(counts, 0, count * sizeof *counts);
        return true;
    }
    if (image->counter_size == 1) {
        /* Code clears its byte when it runs. */
        for (size_t i = 0; i < count; i++)
            counts[i] = !cursor_rest(&counters).data[i];
        return true;
    }
    cursor_drain_u64(&counters, counts);
    for (size_t i = 0; i < count; i++)
        *largest = counts[i] > *largest ? counts[i] : *largest;
    return true;
}

static bool read_bitmap(Reader *reader, const RawRecord *record, FunctionKey *key)
{
    Cursor bitmap;

    if (!record->bitmap_size)
        return true;
    if (!locate(reader, record, reader->image.bitmaps, record->bitmap_at, record->bitmap_size, 1,
                &bitmap))
        return false;

    uint64_t *bytes = batch_counts(reader->batch, record->bitmap_size);
    for (size_t i = 0; bytes && i < record->bitmap_size; i++)
        bytes[i] = cursor_rest(&bitmap).data[i];
    key->counters[COUNTERS_CONDITIONS] = record->bitmap_size;
    return bytes || FAIL_MEMORY(reader->error);
}

static void drop_wild_function(Reader *reader, uint64_t id, uint64_t count)
{
    Batch *batch = reader->batch;
    Bytes name = catalog_name(batch->catalog, id);

    batch_drop(batch);
    wild_warn(&batch->head.arena, &batch->warnings,
              name.size ? (const char *)name.data : "a function", count);
}

static bool read_function(Reader *reader, Cursor *values, size_t index)
{
    RawRecord record = raw_record(&reader->image, index);
    FunctionKey key = {.id = record.id, .hash = record.hash};
    uint64_t largest = 0;
    bool owned =
        raw_claim_counters(&reader->scratch, &reader->image, index, &record, &reader->claims);

    if (!arena_check(&reader->scratch, reader->error) ||
        !read_counters(reader, &record, owned, &key, &largest) ||
        !read_bitmap(reader, &record, &key) || !read_values(reader, values, &record, &key))
        return false;
    if (largest > WILD_COUNT) {
        drop_wild_function(reader, record.id, largest);
        raw_repeat_learn(reader->batch, &record, NULL);
        return true;
    }

    const Entry *entry = batch_keep(reader->batch, &key, (Bytes){0}, reader->error);
    raw_repeat_learn(reader->batch, &record, owned ? entry : NULL);
    return entry || FAIL_IN(reader->error, "at offset %zu", record.offset);
}

static bool read_functions(Reader *reader, Cursor *values)
{
    Batch *batch = reader->batch;

    if (batch->layout.counters <= reader->counter_budget &&
        raw_repeat(batch, &reader->image, reader->digests.layout, values)) {
        reader->counter_budget -= batch->layout.counters;
        return true;
    }
    raw_repeat_start(batch, &reader->image, reader->digests.layout);
    for (size_t i = 0; i < reader->image.record_count; i++)
        if (!read_function(reader, values, i))
            return false;
    return true;
}

static bool read_image(Reader *reader, Cursor *cursor)
{
    Profile *head = &reader->batch->head;
    size_t first_value = BUFFER_COUNT(&reader->batch->values, StagedValue);

    if (!raw_image_read(cursor, &reader->image, head))
        return false;
    reader->digests = raw_digests(&reader->image);
    reader->claims = (RawClaims){0};

    bool ok = read_names(reader) &&
              llvm_read_vtable_names(reader->image.vtable_names, &reader->name_budget, head) &&
              read_functions(reader, cursor) && resolve_addresses(reader, first_value);
    arena_free(&reader->scratch);
    return ok;
}

static int compare_first_calls(const void *left, const void *right)
{
    const FirstCall *a = left, *b = right;

    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->id, b->id);
}

static bool make_trace(Reader *reader)
{
    Profile *head = &reader->batch->head;
    size_t count = reader->first_calls.count;

    if (!count)
        return true;

    uint64_t *ids = arena_alloc(&head->arena, count, sizeof *ids);
    Trace *trace = ARRAY_ADD(&head->arena, &head->traces);
    if (!ids || !trace)
        return FAIL_MEMORY(reader->error);
    qsort(reader->first_calls.items, count, sizeof(FirstCall), compare_first_calls);
    for (size_t i = 0; i < count; i++)
        ids[i] = reader->first_calls.items[i].id;
    *trace = (Trace){1, {ids, count}};
    head->traces_seen = 1;
    return true;
}

bool llvm_raw_read(Bytes bytes, Batch *batch, Error *error)
{
    Cursor cursor = cursor_over(bytes, error);
    Reader reader = {.batch = batch,
                     .error = error,
                     .name_budget = llvm_name_budget(bytes.size),
                     .counter_budget = bytes.size};

    do {
        if (!read_image(&reader, &cursor))
            return false;
        while (cursor_left(&cursor) && !cursor_rest(&cursor).data[0])
            cursor.at++;
    } while (cursor_left(&cursor));
    return make_trace(&reader);
}
