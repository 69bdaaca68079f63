/* Indexed profiles, which Clang reads (LLVM's InstrProf.h and OnDiskHashTable.h): a header, a
 * summary of the whole program's counts, chains of records by name, and the chains' offsets.
 *
 * Hone appends the provenance, which LLVM's readers never reach: JSON, its size, and a mark. */
#include "format/llvm.h"

#include "base/digest.h"
#include "base/json.h"
#include "format/llvm_shared.h"
#include "format/provenance.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { OLDEST_VERSION = 7, NEWEST_VERSION = 13, WRITTEN_VERSION = 7, CUTOFF_SCALE = 1000000 };

static const char magic[8] = "\xfflprofi\x81";
static const char trailer_mark[8] = "HONEMETA";

bool llvm_indexed_recognize(Bytes bytes)
{
    return bytes_start_with(bytes, magic, sizeof magic);
}

static bool read_versions(Cursor data, Function function, uint32_t version, Arena *scratch,
                          Profile *profile)
{
    while (cursor_left(&data)) {
        Counters *flow = &function.counters[COUNTERS_FLOW];
        uint64_t count, bitmap_size = 0;

        memset(function.sites, 0, sizeof function.sites);
        if (!cursor_u64(&data, "a function's hash", &function.hash) ||
            !cursor_u64(&data, "a number of counters", &count) ||
            !cursor_u64_array(&data, scratch, count, "counters", &flow->items) ||
            (version >= 11 && !cursor_u64(&data, "a bitmap's size", &bitmap_size)))
            return false;
        flow->count = count;
        if (bitmap_size)
            return llvm_refuse("MC/DC bitmaps", data.error);
        if (!llvm_read_values(&data, scratch, &function) ||
            !profile_add_function(profile, &function, data.error))
            return false;
    }
    return true;
}

static bool read_entry(Cursor *cursor, uint32_t version, Arena *scratch, Profile *profile)
{
    uint64_t id, name_size, data_size;
    Bytes name;
    Cursor data;

    if (!cursor_u64(cursor, "a name's hash", &id) ||
        !cursor_u64(cursor, "a name's size", &name_size) ||
        !cursor_u64(cursor, "a record's size", &data_size) ||
        !cursor_bytes(cursor, name_size, "a name", &name) ||
        !cursor_take(cursor, data_size, 1, "a record", &data))
        return false;

    Function function = {.name = arena_text_n(scratch, (const char *)name.data, name.size),
                         .id = id};
    if (!arena_check(scratch, cursor->error))
        return false;
    if (digest_name(function.name) != id)
        return CURSOR_FAIL(&data, "a name does not match its hash; the file is damaged");
    return read_versions(data, function, version, scratch, profile);
}

static bool read_trailer(Bytes bytes, Profile *profile, Error *error)
{
    Cursor cursor = cursor_over(bytes, error);
    size_t end = bytes.size - 16;
    uint64_t size;

    if (memcmp(bytes.data + end + 8, trailer_mark, sizeof trailer_mark) != 0)
        return true;
    cursor.at = end;
    if (!cursor_u64(&cursor, "the size of the provenance", &size))
        return false;
    if (size > end)
        return CURSOR_FAIL(&cursor, "the provenance is larger than the file; it is damaged");
    return provenance_read((Bytes){bytes.data + end - size, size}, profile, error);
}

bool llvm_indexed_read(Bytes bytes, Profile *profile, Error *error)
{
    Cursor cursor = cursor_over(bytes, error), table = cursor;
    uint64_t version_word, table_offset, fields, cutoffs, buckets, entries;

    if (!cursor_skip(&cursor, sizeof magic, "the magic number") ||
        !cursor_u64(&cursor, "the version", &version_word))
        return false;

    uint32_t version = (uint32_t)version_word;
    if (version < OLDEST_VERSION || version > NEWEST_VERSION)
        return FAIL(error,
                    "this indexed profile has version %" PRIu32 "; Hone reads %d to %d, which "
                    "LLVM 14 to 22 write",
                    version, OLDEST_VERSION, NEWEST_VERSION);

    size_t later_offsets = (version >= 8) + (version >= 9) + (version >= 10) + (version >= 12);
    if (!llvm_read_flags(version_word, profile, error) || !cursor_skip(&cursor, 16, "the header") ||
        !cursor_u64(&cursor, "the hash table's offset", &table_offset) ||
        !cursor_take(&cursor, later_offsets, 8, "the header", NULL) ||
        !cursor_u64(&cursor, "the summary", &fields) ||
        !cursor_u64(&cursor, "the summary", &cutoffs) ||
        !cursor_take(&cursor, fields, 8, "the summary", NULL) ||
        !cursor_take(&cursor, cutoffs, 24, "the summary", NULL) ||
        !cursor_skip(&table, table_offset, "the records") ||
        !cursor_u64(&table, "the number of buckets", &buckets) ||
        !cursor_u64(&table, "the number of names", &entries) ||
        !cursor_take(&table, buckets, 8, "the hash table", NULL))
        return false;

    Arena scratch = {0};
    bool ok = true;
    for (uint64_t chain = 0; ok && entries; entries--, chain--) {
        if (!chain)
            ok = cursor_integer(&cursor, 2, "a bucket's length", &chain);
        ok = ok && read_entry(&cursor, version, &scratch, profile);
    }
    arena_free(&scratch);
    return ok && read_trailer(bytes, profile, error);
}

static int compare_descending(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

    return (a < b) - (a > b);
}

static uint64_t larger(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

/* For each share of the total: the smallest count needed to reach it, and how many are. Clang
 * takes its thresholds for hot and cold from these. */
static void write_cutoffs(const uint64_t *descending, size_t count, uint64_t total,
                          const uint32_t *cutoffs, size_t cutoff_count, Buffer *out)
{
    uint64_t sum = 0, least = 0;
    size_t taken = 0;

    for (size_t i = 0; i < cutoff_count; i++) {
        uint64_t wanted =
            total / CUTOFF_SCALE * cutoffs[i] + total % CUTOFF_SCALE * cutoffs[i] / CUTOFF_SCALE;

        while (sum < wanted && taken < count)
            for (least = descending[taken]; taken < count && descending[taken] == least; taken++)
                sum = count_add(sum, least);
        buffer_integer(out, cutoffs[i], 8);
        buffer_integer(out, least, 8);
        buffer_integer(out, taken, 8);
    }
}

static bool write_summary(const Profile *profile, Arena *scratch, Buffer *out)
{
    static const uint32_t cutoffs[] = {10000,  100000, 200000, 300000, 400000, 500000,
                                       600000, 700000, 800000, 900000, 950000, 990000,
                                       999000, 999900, 999990, 999999};
    uint64_t functions = 0, total = 0, most_first = 0, most_other = 0;
    size_t count = 0;

    for (size_t i = 0; i < profile->functions.count; i++)
        count += profile->functions.items[i].counters[COUNTERS_FLOW].count;

    uint64_t *counts = arena_alloc(scratch, count, sizeof *counts);
    if (!counts)
        return false;
    count = 0;
    for (size_t i = 0; i < profile->functions.count; i++) {
        const Counters *flow = &profile->functions.items[i].counters[COUNTERS_FLOW];

        if (!flow->count || flow->items[0] > COUNT_MAX)
            continue;
        functions++;
        most_first = larger(most_first, flow->items[0]);
        for (size_t j = 0; j < flow->count; j++) {
            counts[count++] = flow->items[j];
            total = count_add(total, flow->items[j]);
            most_other = larger(most_other, j ? flow->items[j] : 0);
        }
    }
    qsort(counts, count, sizeof *counts, compare_descending);

    const uint64_t fields[] = {functions,  count, most_first, larger(most_first, most_other),
                               most_other, total};
    buffer_integer(out, COUNT_OF(fields), 8);
    buffer_integer(out, COUNT_OF(cutoffs), 8);
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        buffer_integer(out, fields[i], 8);
    write_cutoffs(counts, count, total, cutoffs, COUNT_OF(cutoffs), out);
    return true;
}

/* Writes the function at `first` and the other versions of it, which follow. */
static void write_entry(const Profile *profile, size_t first, Buffer *out)
{
    const Function *functions = profile->functions.items;
    const char *name = functions[first].name;

    buffer_integer(out, functions[first].id, 8);
    buffer_integer(out, strlen(name), 8);

    size_t size_at = out->size;
    buffer_zeros(out, 8);
    buffer_text(out, name);

    size_t start = out->size;
    for (size_t i = first; i < profile->functions.count && functions[i].id == functions[first].id;
         i++) {
        const Counters *flow = &functions[i].counters[COUNTERS_FLOW];

        buffer_integer(out, functions[i].hash, 8);
        buffer_integer(out, flow->count, 8);
        for (size_t j = 0; j < flow->count; j++)
            buffer_integer(out, flow->items[j], 8);
        llvm_write_values(&functions[i], out);
    }
    buffer_patch(out, size_at, out->size - start, 8);
}

static bool write_table(const Profile *profile, size_t offset_at, Arena *scratch, Buffer *out)
{
    const Function *functions = profile->functions.items;
    size_t count = profile->functions.count, buckets = 1, entries = 0;

    while (3 * buckets < 4 * count)
        buckets *= 2;

    /* Chains link function indices plus one. Each head gives way to its chain's file offset. */
    size_t *heads = arena_alloc(scratch, buckets, sizeof *heads);
    size_t *links = arena_alloc(scratch, count, sizeof *links);
    if (!heads || !links)
        return false;
    for (size_t i = 0; i < count; i++) {
        if (i && functions[i].id == functions[i - 1].id)
            continue;
        links[i] = heads[functions[i].id & (buckets - 1)];
        heads[functions[i].id & (buckets - 1)] = i + 1;
        entries++;
    }
    for (size_t bucket = 0; bucket < buckets; bucket++) {
        size_t start = out->size, length = 0;

        if (!heads[bucket])
            continue;
        buffer_zeros(out, 2);
        for (size_t link = heads[bucket]; link; link = links[link - 1], length++)
            write_entry(profile, link - 1, out);
        buffer_patch(out, start, length, 2);
        heads[bucket] = start;
    }
    buffer_align(out, 8);
    buffer_patch(out, offset_at, out->size, 8);
    buffer_integer(out, buckets, 8);
    buffer_integer(out, entries, 8);
    for (size_t bucket = 0; bucket < buckets; bucket++)
        buffer_integer(out, heads[bucket], 8);
    return true;
}

bool llvm_indexed_write(const Profile *profile, Buffer *out, Error *error)
{
    Arena scratch = {0};

    buffer_add(out, magic, sizeof magic);
    buffer_integer(out,
                   WRITTEN_VERSION | (profile->kind == PROFILE_LLVM_IR ? LLVM_FLAG_IR : 0) |
                       (profile->entry_first ? LLVM_FLAG_ENTRY_FIRST : 0),
                   8);
    buffer_zeros(out, 24); /* unused, MD5 as the hash, and the table's offset */

    size_t offset_at = out->size - 8;
    bool ok =
        write_summary(profile, &scratch, out) && write_table(profile, offset_at, &scratch, out);
    if (ok && profile->provenance.compiler) {
        const char *trailer = json_encode(&scratch, provenance_to_json(&profile->provenance));

        buffer_text(out, trailer);
        buffer_integer(out, strlen(trailer), 8);
        buffer_add(out, trailer_mark, sizeof trailer_mark);
    }
    ok = ok && !scratch.exhausted && !out->exhausted;
    arena_free(&scratch);
    return ok || FAIL_MEMORY(error);
}
