#include "format/llvm_indexed.h"
#include "format/llvm_names.h"

#include <inttypes.h>
#include <string.h>

bool llvm_indexed_recognize(Bytes bytes)
{
    return bytes_start_with(bytes, INDEXED_MAGIC, 8);
}

static inline bool read_counters(Cursor *data, Batch *batch, CounterKind kind, FunctionKey *key)
{
    uint64_t count, least = kind == COUNTERS_FLOW;
    Cursor part;

    if (!cursor_u64(data, "a number of counters", &count))
        return false;
    if (count < least || count > LLVM_MOST_COUNTERS)
        return CURSOR_FAIL_AT(data, data->at - 8,
                              "wanted %" PRIu64 " to %d counters, found %" PRIu64, least,
                              LLVM_MOST_COUNTERS, count);
    if (!cursor_take(data, count, 8, "counters", &part))
        return false;

    uint64_t *counts = batch_counts(batch, count);
    if (!counts)
        return FAIL_MEMORY(data->error);
    cursor_drain_u64(&part, counts);
    for (size_t i = 0; kind == COUNTERS_CONDITIONS && i < count; i++)
        if (counts[i] > UINT8_MAX)
            return CURSOR_FAIL_AT(data, data->at - 8 * (count - i),
                                  "wanted a byte of a bitmap, found %" PRIu64, counts[i]);
    key->counters[kind] = (uint32_t)count;
    return true;
}

/* A name, and a record for each version of the function. */
static bool read_entry(Cursor *cursor, unsigned version, Batch *batch)
{
    uint64_t id, name_size, data_size;
    size_t start = cursor->at;
    Bytes name;
    Cursor data;

    if (!cursor_u64(cursor, "a name's hash", &id) ||
        !cursor_u64(cursor, "a name's size", &name_size) ||
        !cursor_u64(cursor, "a record's size", &data_size) ||
        !cursor_bytes(cursor, name_size, "a name", &name) ||
        !cursor_take(cursor, data_size, 1, "a record", &data))
        return false;
    if (!name.size)
        return CURSOR_FAIL_AT(cursor, start, "wanted a function's name, found an empty one");
    do {
        FunctionKey key = {.id = id};

        if (!cursor_u64(&data, "a function's hash", &key.hash) ||
            !read_counters(&data, batch, COUNTERS_FLOW, &key) ||
            (version >= INDEXED_BITMAPS &&
             !read_counters(&data, batch, COUNTERS_CONDITIONS, &key)) ||
            !llvm_read_values(&data, batch, &key))
            return false;
        if (!batch_keep(batch, &key, name, cursor->error))
            return FAIL_IN(cursor->error, "at offset %zu", start);
        name = (Bytes){0};
    } while (cursor_left(&data));
    return true;
}

/* The chains lie between the cursor and the table, so the table's offsets are not needed. */
static bool read_entries(Cursor cursor, uint64_t table_offset, unsigned version, Batch *batch)
{
    Cursor table = cursor;
    uint64_t buckets, entries, chain;

    if (!cursor_seek(&table, table_offset, "the hash table") ||
        !cursor_u64(&table, "the number of buckets", &buckets) ||
        !cursor_u64(&table, "the number of names", &entries) ||
        !cursor_take(&table, buckets, 8, "the hash table", NULL))
        return false;
    if (table_offset < cursor.at)
        return CURSOR_FAIL(&cursor, "wanted the hash table after the header, found it at %" PRIu64,
                           table_offset);
    for (cursor.end = table_offset; entries; entries -= chain) {
        if (!cursor_integer(&cursor, 2, "a bucket's length", &chain))
            return false;
        if (!chain || chain > entries)
            return CURSOR_FAIL_AT(&cursor, cursor.at - 2,
                                  "wanted a bucket of 1 to %" PRIu64 " names, found %" PRIu64,
                                  entries, chain);
        for (uint64_t i = 0; i < chain; i++)
            if (!read_entry(&cursor, version, batch))
                return false;
    }
    return cursor_left(&cursor) < 8 ||
           CURSOR_FAIL(&cursor, "wanted the hash table, found %zu more bytes of records",
                       cursor_left(&cursor));
}

/* It follows from the counts, and is computed anew on the way out. */
static bool skip_summary(Cursor *cursor)
{
    uint64_t fields, cutoffs;

    return cursor_u64(cursor, "the summary", &fields) &&
           cursor_u64(cursor, "the summary", &cutoffs) &&
           cursor_take(cursor, fields, 8, "the summary", NULL) &&
           cursor_take(cursor, cutoffs, 24, "the summary", NULL);
}

static bool take_section(Cursor file, uint64_t offset, const char *what, Cursor *section)
{
    uint64_t size;

    return cursor_seek(&file, offset, what) && cursor_u64(&file, what, &size) &&
           cursor_take(&file, size, 1, what, section);
}

static bool read_traces(Cursor cursor, uint64_t offset, Profile *head)
{
    uint64_t count, length;

    if (!cursor_seek(&cursor, offset, "temporal traces") ||
        !cursor_u64(&cursor, "a number of traces", &count) ||
        !cursor_u64(&cursor, "a number of traces", &head->traces_seen))
        return false;
    while (count--) {
        Trace *trace = ARRAY_ADD(&head->arena, &head->traces);

        if (!trace)
            return FAIL_MEMORY(cursor.error);
        if (!cursor_u64(&cursor, "a trace's weight", &trace->weight) ||
            !cursor_u64(&cursor, "a trace's length", &length) ||
            !cursor_u64_array(&cursor, &head->arena, length, "a trace", &trace->ids.items))
            return false;
        trace->ids.count = length;
    }
    return true;
}

static bool read_sections(Cursor file, const uint64_t *offsets, unsigned version, Profile *head)
{
    NameBudget budget = llvm_name_budget(file.end);
    Cursor section;

    if (version >= INDEXED_BINARY_IDS &&
        !(take_section(file, offsets[SECTION_BINARY_IDS], "binary ids", &section) &&
          llvm_read_binary_ids(section, head)))
        return false;
    if (version >= INDEXED_VTABLES &&
        !(take_section(file, offsets[SECTION_VTABLE_NAMES], "vtable names", &section) &&
          llvm_read_vtable_names(section, &budget, head)))
        return false;
    return version < INDEXED_TRACES || !(head->traits & TRAIT_TEMPORAL) ||
           read_traces(file, offsets[SECTION_TRACES], head);
}

static bool read_note(Cursor file, Profile *head)
{
    size_t end = file.end - 16;
    uint64_t size;

    if (memcmp(file.data + end + 8, INDEXED_NOTE_MARK, 8) != 0)
        return true;
    if (!cursor_seek(&file, end, "Hone's note") || !cursor_u64(&file, "the note's size", &size))
        return false;
    if (size > end)
        return CURSOR_FAIL_AT(
            &file, end, "wanted a note within the file, found one of %" PRIu64 " bytes", size);
    return llvm_read_note((Bytes){file.data + end - size, size}, head, file.error) ||
           FAIL_IN(file.error, "at offset %zu", (size_t)(end - size));
}

bool llvm_indexed_read(Bytes bytes, Batch *batch, Error *error)
{
    Cursor cursor = cursor_over(bytes, error);
    Profile *head = &batch->head;
    uint64_t word, hash_type, offsets[SECTION_COUNT] = {0};

    if (!cursor_skip(&cursor, 8, "the magic number") ||
        !cursor_u64(&cursor, "the version", &word) ||
        !llvm_check_version(&cursor, "indexed", (uint32_t)word, INDEXED_VALUES, INDEXED_NEWEST) ||
        !llvm_read_flags(&cursor, word, head) || !cursor_skip(&cursor, 8, "the header") ||
        !cursor_u64(&cursor, "the kind of hash", &hash_type))
        return false;
    if (hash_type)
        return CURSOR_FAIL_AT(&cursor, cursor.at - 8,
                              "wanted 0 for MD5 as the kind of hash, found %" PRIu64, hash_type);

    unsigned version = head->dialect = (uint32_t)word;
    head->formats.indexed = 1U << version;
    for (size_t i = 0; i < indexed_section_count(version); i++)
        if (!cursor_u64(&cursor, "the header", &offsets[i]))
            return false;
    if (version >= INDEXED_SUMMARY &&
        (!skip_summary(&cursor) ||
         (head->traits & TRAIT_CONTEXT_SENSITIVE && !skip_summary(&cursor))))
        return false;
    return read_entries(cursor, offsets[SECTION_TABLE], version, batch) &&
           read_sections(cursor, offsets, version, head) && read_note(cursor, head);
}
