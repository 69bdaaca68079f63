#include "format/llvm_indexed.h"
#include "format/llvm_names.h"

#include <stdlib.h>
#include <string.h>

enum { CUTOFF_SCALE = 1000000, OFFSETS_AT = 32 };

static int compare_descending(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

    return COMPARE(b, a);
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

/* LLVM goes by the hash alone, even in a front-end profile. Doing the same gives Clang the
 * thresholds that it would get from llvm-profdata. */
static bool is_summarized(const Function *function, bool context_sensitive)
{
    return !function_is_marked(function) &&
           (bool)(function->hash & HASH_CONTEXT_SENSITIVE) == context_sensitive;
}

static void write_summary(const Profile *profile, bool context_sensitive, Buffer *out)
{
    static const uint32_t cutoffs[] = {10000,  100000, 200000, 300000, 400000, 500000,
                                       600000, 700000, 800000, 900000, 950000, 990000,
                                       999000, 999900, 999990, 999999};
    uint64_t functions = 0, counters = 0, total = 0, most_first = 0, most_other = 0;
    Buffer nonzero = {0};

    for (size_t i = 0; i < profile->functions.count; i++) {
        const Counters *flow = &profile->functions.items[i].counters[COUNTERS_FLOW];

        if (!is_summarized(&profile->functions.items[i], context_sensitive))
            continue;
        functions++;
        counters += flow->count;
        most_first = larger(most_first, flow->items[0]);
        for (size_t j = 0; j < flow->count; j++) {
            if (flow->items[j])
                buffer_add(&nonzero, &flow->items[j], sizeof(uint64_t));
            total = count_add(total, flow->items[j]);
            most_other = larger(most_other, j ? flow->items[j] : 0);
        }
    }

    size_t count = BUFFER_COUNT(&nonzero, uint64_t);
    if (count)
        qsort(nonzero.data, count, sizeof(uint64_t), compare_descending);

    const uint64_t fields[] = {functions,  counters, most_first, larger(most_first, most_other),
                               most_other, total};
    buffer_integer(out, COUNT_OF(fields), 8);
    buffer_integer(out, COUNT_OF(cutoffs), 8);
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        buffer_integer(out, fields[i], 8);
    write_cutoffs(BUFFER_ITEMS(&nonzero, uint64_t), count, total, cutoffs, COUNT_OF(cutoffs), out);
    out->exhausted |= nonzero.exhausted;
    buffer_free(&nonzero);
}

static void write_counters(Counters counters, Buffer *out)
{
    buffer_integer(out, counters.count, 8);
    for (size_t i = 0; i < counters.count; i++)
        buffer_integer(out, counters.items[i], 8);
}

/* Writes the function at `first` and the other versions of it, which follow. */
static void write_entry(const Profile *profile, size_t first, unsigned version, Buffer *out)
{
    const Function *functions = profile->functions.items;
    Bytes name = bytes_of_text(functions[first].name);

    buffer_integer(out, functions[first].id, 8);
    buffer_integer(out, name.size, 8);

    size_t size_at = out->size;
    buffer_integer(out, 0, 8);
    buffer_add(out, name.data, name.size);

    size_t start = out->size;
    for (size_t i = first; i < profile->functions.count && functions[i].id == functions[first].id;
         i++) {
        buffer_integer(out, functions[i].hash, 8);
        write_counters(functions[i].counters[COUNTERS_FLOW], out);
        if (version >= INDEXED_BITMAPS)
            write_counters(llvm_bitmap(profile, &functions[i], version), out);
        llvm_write_values(&functions[i], version, out);
    }
    buffer_patch(out, size_at, out->size - start, 8);
}

static void start_section(Section section, Buffer *out)
{
    buffer_align(out, 8);
    buffer_patch(out, OFFSETS_AT + 8 * (size_t)section, out->size, 8);
}

static bool write_table(const Profile *profile, unsigned version, Arena *scratch, Buffer *out,
                        Error *error)
{
    const Function *functions = profile->functions.items;
    size_t count = profile->functions.count, buckets = 1, entries = 0;

    while (3 * buckets < 4 * count)
        buckets *= 2;

    /* Chains link function indices plus one. Each head gives way to its chain's file offset. */
    size_t *heads = arena_alloc(scratch, buckets, sizeof *heads);
    size_t *links = arena_alloc(scratch, count, sizeof *links);
    if (!heads || !links)
        return FAIL_MEMORY(error);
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
        buffer_integer(out, 0, 2);
        for (size_t link = heads[bucket]; link; link = links[link - 1], length++)
            write_entry(profile, link - 1, version, out);
        if (length > UINT16_MAX)
            return FAIL(error,
                        "%zu names fall into one bucket, more than the indexed format "
                        "holds; write text instead",
                        length);
        buffer_patch(out, start, length, 2);
        heads[bucket] = start;
    }
    start_section(SECTION_TABLE, out);
    buffer_integer(out, buckets, 8);
    buffer_integer(out, entries, 8);
    for (size_t bucket = 0; bucket < buckets; bucket++)
        buffer_integer(out, heads[bucket], 8);
    return true;
}

static void write_sized(const Profile *profile, Section section,
                        void (*write)(const Profile *, Buffer *), Buffer *out)
{
    start_section(section, out);
    buffer_integer(out, 0, 8);

    size_t start = out->size;
    write(profile, out);
    buffer_patch(out, start - 8, out->size - start, 8);
    buffer_align(out, 8);
}

static void write_traces(const Profile *profile, Buffer *out)
{
    start_section(SECTION_TRACES, out);
    buffer_integer(out, profile->traces.count, 8);
    buffer_integer(out, profile->traces_seen, 8);
    for (size_t i = 0; i < profile->traces.count; i++) {
        buffer_integer(out, profile->traces.items[i].weight, 8);
        write_counters(profile->traces.items[i].ids, out);
    }
}

bool llvm_indexed_write(const Profile *profile, unsigned version, Buffer *out, Error *error)
{
    const Profile *summarized = profile->summarized ? profile->summarized : profile;
    Arena scratch = {0};

    buffer_text(out, INDEXED_MAGIC);
    buffer_integer(out, version | llvm_flags(profile, version), 8);
    /* An unused word, MD5 as the hash, and the offsets. */
    buffer_zeros(out, 16 + 8 * indexed_section_count(version));
    write_summary(summarized, false, out);
    if (profile->traits & TRAIT_CONTEXT_SENSITIVE)
        write_summary(summarized, true, out);

    bool ok = write_table(profile, version, &scratch, out, error);
    if (version >= INDEXED_BINARY_IDS)
        write_sized(profile, SECTION_BINARY_IDS, llvm_write_binary_ids, out);
    if (version >= INDEXED_VTABLES)
        write_sized(profile, SECTION_VTABLE_NAMES, llvm_write_vtable_names, out);
    if (version >= INDEXED_TRACES && profile->traits & TRAIT_TEMPORAL)
        write_traces(profile, out);

    const char *note = llvm_write_note(&scratch, profile, version);
    if (note) {
        buffer_text(out, note);
        buffer_integer(out, strlen(note), 8);
        buffer_text(out, INDEXED_NOTE_MARK);
    } else if (!out->exhausted && memcmp(out->data + out->size - 8, INDEXED_NOTE_MARK, 8) == 0) {
        buffer_zeros(out, 8); /* lest a last id pass for the mark */
    }
    ok = ok && (!(scratch.exhausted || out->exhausted) || FAIL_MEMORY(error));
    arena_free(&scratch);
    return ok;
}
