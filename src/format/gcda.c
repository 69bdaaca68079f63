/* GCC's counts for one object: a summary, then for each function its id and checksums and a
 * record per kind of counter. The two kinds that hold values store, for each site, the executions
 * (negated if values were dropped), the number of values, and (value, count) pairs. */
#include "format/gcc.h"
#include "format/gcc_shared.h"

#include <inttypes.h>

enum {
    TAG_FIRST_COUNTER = 0x01a10000,
    TAG_COUNTER_STEP = 0x20000,
    /* Threads that race can take a site a little past GCC's own limit. */
    MOST_VALUES_READ = 256,
    /* Zeros take no room in the file, so only these bound their memory. */
    ZERO_BYTES_ALLOWED = 8 << 20,
    ZERO_BYTES_PER_BYTE = 256,
};
#define TAG_SUMMARY UINT32_C(0xa1000000)

static const char magic[4] = "adcg";

/* GCC's counter kinds, in the order of their tags. */
static const GcdaTag tags[GCDA_TAG_COUNT] = {
    {false, COUNTERS_FLOW},      {false, COUNTERS_INTERVAL},  {false, COUNTERS_POWER_OF_TWO},
    {true, VALUES_OPERAND},      {true, VALUES_CALL_TARGET},  {false, COUNTERS_AVERAGE},
    {false, COUNTERS_ALIGNMENT}, {false, COUNTERS_FIRST_RUN}, {false, COUNTERS_CONDITIONS},
    {false, COUNTERS_PATHS},
};

typedef struct {
    Arena arena;
    Unit unit;
    ARRAY(Function) functions;
    Table ids;
    bool in_function;
    size_t zero_bytes, most_zero_bytes;
} Contents;

GcdaTag gcda_tag(size_t index)
{
    return tags[index];
}

bool gcda_recognize(Bytes bytes)
{
    return bytes_start_with(bytes, magic, sizeof magic);
}

static bool read_site(Cursor *data, Arena *arena, ValueSite *site)
{
    uint64_t count;
    Cursor pairs;

    if (!cursor_u64(data, "a site's executions", &site->executions) ||
        !cursor_u64(data, "a number of values", &count) ||
        !cursor_take(data, count, 16, "values", &pairs))
        return false;
    if (count > MOST_VALUES_READ)
        return CURSOR_FAIL(&pairs, "wanted at most %d values at a site, found %" PRIu64,
                           MOST_VALUES_READ, count);
    site->overflowed = site->executions > INT64_MAX;
    if (site->overflowed)
        site->executions = -site->executions;
    site->count = count;
    site->items = arena_alloc(arena, count, sizeof(ValueCount));
    if (!site->items)
        return FAIL_MEMORY(data->error);
    for (size_t i = 0; i < count; i++)
        if (!cursor_u64(&pairs, "a value", &site->items[i].value) ||
            !cursor_u64(&pairs, "a value's count", &site->items[i].count))
            return false;
    return true;
}

static bool read_sites(GccRecord *record, Arena *arena, ValueSites *sites)
{
    size_t most = (record->zero_bytes + cursor_left(&record->data)) / 16;

    *sites = (ValueSites){arena_alloc(arena, most + 1, sizeof(ValueSite)), record->zero_bytes / 16};
    if (!sites->items)
        return FAIL_MEMORY(record->data.error);
    while (cursor_left(&record->data))
        if (!read_site(&record->data, arena, &sites->items[sites->count++]))
            return false;
    return true;
}

static bool read_counters(GccRecord *record, Arena *arena, Counters *counters)
{
    counters->count = (record->zero_bytes + cursor_left(&record->data)) / 8;
    if (record->zero_bytes) {
        counters->items = arena_alloc(arena, counters->count, sizeof(uint64_t));
        return counters->items || FAIL_MEMORY(record->data.error);
    }
    return cursor_u64_array(&record->data, arena, counters->count, "counters", &counters->items);
}

static bool read_function(Cursor *data, Contents *contents)
{
    uint32_t position = contents->unit.record_count++;
    size_t start = data->at;

    /* An empty record stands for a function whose counts another object has. */
    contents->in_function = cursor_left(data);
    if (!contents->in_function)
        return true;

    Function *function = ARRAY_ADD(&contents->arena, &contents->functions);
    if (!function)
        return FAIL_MEMORY(data->error);
    function->position = position;
    if (!cursor_integer(data, 4, "a function's id", &function->id) ||
        !cursor_u32(data, "a line checksum", &function->line_checksum) ||
        !cursor_integer(data, 4, "a control-flow checksum", &function->hash))
        return false;
    if (table_has(&contents->ids, function->id))
        return CURSOR_FAIL_AT(data, start, "wanted a new function, found the id %" PRIu64 " again",
                              function->id);
    return table_add(&contents->arena, &contents->ids, function->id, 0) || FAIL_MEMORY(data->error);
}

static bool read_record(GccRecord *record, Contents *contents)
{
    Cursor *data = &record->data;

    if (record->tag == GCC_TAG_FUNCTION)
        return read_function(data, contents);
    if (record->tag == TAG_SUMMARY)
        return cursor_integer(data, 4, "the number of runs", &contents->unit.runs) &&
               cursor_integer(data, 4, "the largest count", &contents->unit.sum_max);

    uint32_t step = record->tag - TAG_FIRST_COUNTER, index = step / TAG_COUNTER_STEP;
    if (step % TAG_COUNTER_STEP || index >= COUNT_OF(tags) || !contents->in_function)
        return CURSOR_FAIL(data, "wanted a function or its counters, found the tag 0x%08" PRIx32,
                           record->tag);
    contents->zero_bytes += record->zero_bytes;
    if (contents->zero_bytes > contents->most_zero_bytes)
        return CURSOR_FAIL(
            data,
            "wanted at most %zu zero counters in a file of this size, found %zu; it is damaged",
            contents->most_zero_bytes / 8, contents->zero_bytes / 8);

    Function *function = &contents->functions.items[contents->functions.count - 1];
    contents->unit.counter_tags |= 1U << index;
    if (tags[index].holds_values)
        return read_sites(record, &contents->arena, &function->sites[tags[index].kind]);
    return read_counters(record, &contents->arena, &function->counters[tags[index].kind]);
}

bool gcda_read(Bytes bytes, const char *name, Profile *profile, Error *error)
{
    Cursor cursor = cursor_over(bytes, error);
    GccHeader header;
    GccRecord record;
    size_t unit;

    if (!gcc_read_header(&cursor, magic, &header))
        return false;

    Contents contents = {.unit = {.name = name,
                                  .version = header.version,
                                  .stamp = header.stamp,
                                  .checksum = header.checksum},
                         .most_zero_bytes = ZERO_BYTES_ALLOWED + ZERO_BYTES_PER_BYTE * bytes.size};
    bool ok;
    do
        ok = gcc_read_record(&cursor, header.version, &record) &&
             (!record.tag || read_record(&record, &contents));
    while (ok && record.tag);

    /* GCC 11 has no checksum to tell objects of one name apart. */
    for (size_t i = 0; !gcc_has_checksum(header.version) && i < contents.functions.count; i++)
        contents.unit.checksum ^= (uint32_t)contents.functions.items[i].id;
    profile->kind = PROFILE_GCC;
    ok = ok && profile_add_unit(profile, &contents.unit, &unit, error);
    for (size_t i = 0; ok && i < contents.functions.count; i++)
        ok = profile_add_function(profile, &contents.functions.items[i], error);
    arena_free(&contents.arena);
    return ok;
}

static uint64_t at_most(uint64_t value, uint64_t limit)
{
    return value < limit ? value : limit;
}

static void write_sites(const ValueSites *sites, Buffer *out)
{
    for (size_t i = 0; i < sites->count; i++) {
        const ValueSite *site = &sites->items[i];
        uint64_t executions = at_most(site->executions, INT64_MAX);
        size_t kept = at_most(site->count, GCC_VALUES_PER_SITE);

        buffer_integer(out, site->overflowed || kept < site->count ? -executions : executions, 8);
        buffer_integer(out, kept, 8);
        for (size_t j = 0; j < kept; j++) {
            buffer_integer(out, site->items[j].value, 8);
            buffer_integer(out, at_most(site->items[j].count, INT64_MAX), 8);
        }
    }
}

/* Returns the record's length in bytes, negative when all zeros were left out. */
static int64_t write_counters(const Counters *counters, int kind, Buffer *out)
{
    uint64_t limit = counters_add_up((CounterKind)kind) ? INT64_MAX : UINT64_MAX, any = 0;

    for (size_t i = 0; i < counters->count; i++)
        any |= counters->items[i];
    for (size_t i = 0; any && i < counters->count; i++)
        buffer_integer(out, at_most(counters->items[i], limit), 8);
    return (any ? 8 : -8) * (int64_t)counters->count;
}

static void write_function(const Unit *unit, const Function *function, Buffer *out)
{
    int64_t length_unit = (int64_t)gcc_length_unit(unit->version);

    buffer_integer(out, GCC_TAG_FUNCTION, 4);
    buffer_integer(out, (uint64_t)(12 / length_unit), 4);
    buffer_integer(out, function->id, 4);
    buffer_integer(out, function->line_checksum, 4);
    buffer_integer(out, function->hash, 4);
    for (size_t index = 0; index < COUNT_OF(tags); index++) {
        int kind = tags[index].kind;
        int64_t length;

        if (!(unit->counter_tags >> index & 1))
            continue;
        buffer_integer(out, TAG_FIRST_COUNTER + index * TAG_COUNTER_STEP, 4);
        buffer_zeros(out, 4);

        size_t start = out->size;
        if (tags[index].holds_values) {
            write_sites(&function->sites[kind], out);
            length = (int64_t)(out->size - start);
        } else {
            length = write_counters(&function->counters[kind], kind, out);
        }
        buffer_patch(out, start - 4, (uint64_t)(length / length_unit), 4);
    }
}

void gcda_write(const Unit *unit, FunctionRange functions, Buffer *out)
{
    buffer_add(out, magic, sizeof magic);
    buffer_integer(out, unit->version, 4);
    buffer_integer(out, unit->stamp, 4);
    if (gcc_has_checksum(unit->version))
        buffer_integer(out, unit->checksum, 4);
    buffer_integer(out, TAG_SUMMARY, 4);
    buffer_integer(out, 8 / gcc_length_unit(unit->version), 4);
    buffer_integer(out, at_most(unit->runs, UINT32_MAX), 4);
    buffer_integer(out, at_most(unit->sum_max, UINT32_MAX), 4);
    /* GCC's runtime and gcov-tool pair functions by position, so the empty records matter. */
    for (size_t i = 0, position = 0; i < functions.count || position < unit->record_count;
         position++) {
        if (i < functions.count && functions.items[i].position <= position)
            write_function(unit, &functions.items[i++], out);
        else
            buffer_integer(out, GCC_TAG_FUNCTION, 8);
    }
    buffer_zeros(out, 4);
}
