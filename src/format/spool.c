/* A spool file's header and the parts that every kind has. */
#include "format/spool_shared.h"
#include "profile/wild.h"

#include "base/file.h"
#include "format/llvm_raw_repeat.h"
#include "format/provenance.h"

#include <inttypes.h>
#include <stdlib.h>

static const struct {
    SpoolFlag flag;
    const char *text;
} troubles[] = {
    {SPOOL_BAD_SETTING, "the program ignored a HONE_SAMPLE* or HONE_PROFILE_* variable whose value "
                        "made no sense, and used the default; docs/runtime.md has the values"},
    {SPOOL_NO_TIMER, "an older runtime's timer thread could not start, so bursts and periods "
                     "stopped; build the program again, as it then needs no thread"},
    {SPOOL_CONFINED,
     "counting ended early, since an older runtime's timer thread could not give up "
     "what the program gave up; build the program again, as it then needs no thread"},
    {SPOOL_PERIOD_MISSED, "a file could not be sealed on time, so its period went on; make room in "
                          "the folder, or raise HONE_PROFILE_BUDGET_MB"},
};

static const char values_dropped[] =
    "some call targets or other values found no room in the program's table, and were dropped; "
    "those that came first are kept";

typedef struct {
    SpoolPart values, counters, description, stamp, names;
    uint64_t version, description_shift, values_dropped, earlier_weight;
} Layout;

bool spool_recognize(Bytes bytes)
{
    return bytes_start_with(bytes, SPOOL_MAGIC, sizeof SPOOL_MAGIC - 1);
}

bool spool_has_suffix(const char *path)
{
    return text_ends_with(path, SPOOL_SEALED_SUFFIX) || text_ends_with(path, SPOOL_LIVE_SUFFIX);
}

const char *spool_present_path(Arena *arena, const char *path)
{
    if (!text_ends_with(path, SPOOL_LIVE_SUFFIX) || file_exists(path))
        return path;

    const char *sealed = arena_format(arena, "%.*s" SPOOL_SEALED_SUFFIX,
                                      (int)(strlen(path) - strlen(SPOOL_LIVE_SUFFIX)), path);
    return file_exists(sealed) ? sealed : path;
}

bool spool_open_present(Arena *arena, Input *input, const char **path, Error *error)
{
    const char *listed = *path;

    if (input_open(input, listed, error))
        return true;
    *path = spool_present_path(arena, listed);
    return *path != listed && input_open(input, *path, error);
}

static bool check_known(const Cursor *cursor, size_t offset, const char *what, uint64_t found,
                        uint64_t newest)
{
    return (found && found <= newest) ||
           CURSOR_FAIL_AT(cursor, offset,
                          "wanted %s from 1 to %" PRIu64 ", found %" PRIu64
                          "; the file is damaged, or newer than this Hone",
                          what, newest, found);
}

static bool read_header(Cursor *cursor, SpoolIdentity *identity, Layout *layout)
{
    uint64_t kind, build_size;
    uint64_t *const fields[] = {&layout->version,
                                &kind,
                                &identity->flags,
                                &identity->process,
                                &identity->image,
                                &identity->period,
                                &identity->pid,
                                &identity->started_ns,
                                &identity->elapsed_ns,
                                &identity->sampled_ns,
                                &identity->bursts,
                                &identity->rate,
                                &identity->burst_ns,
                                &layout->values.offset,
                                &layout->values.size,
                                &layout->counters.offset,
                                &layout->counters.size,
                                &layout->description.offset,
                                &layout->description.size,
                                &layout->stamp.offset,
                                &layout->stamp.size,
                                &layout->description_shift,
                                &build_size};
    Bytes build, label;

    memset(identity, 0, sizeof *identity);
    *layout = (Layout){0};
    if (!spool_recognize(cursor_rest(cursor)))
        return CURSOR_FAIL(cursor, "wanted a file of Hone's runtime, found other bytes");
    cursor->at += sizeof SPOOL_MAGIC - 1;
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (!cursor_u64(cursor, "the header", fields[i]))
            return false;
    if (!check_known(cursor, offsetof(SpoolHeader, version), "a version", layout->version,
                     SPOOL_VERSION) ||
        !check_known(cursor, offsetof(SpoolHeader, kind), "a kind", kind, SPOOL_GCC) ||
        !cursor_bytes(cursor, SPOOL_BUILD_BYTES, "the build id", &build) ||
        !cursor_bytes(cursor, SPOOL_LABEL_BYTES, "the label", &label) ||
        !cursor_u64(cursor, "the header", &layout->values_dropped))
        return false;
    if (layout->version > 1 && !(cursor_u64(cursor, "the header", &layout->names.offset) &&
                                 cursor_u64(cursor, "the header", &layout->names.size) &&
                                 cursor_u64(cursor, "the header", &layout->earlier_weight)))
        return false;
    if (build_size > SPOOL_BUILD_BYTES || identity->rate > SPOOL_FULL_RATE)
        return CURSOR_FAIL_AT(cursor, offsetof(SpoolHeader, rate),
                              "wanted a rate and the size of a build id, found %" PRIu64
                              " and %" PRIu64 "; the file is damaged",
                              identity->rate, build_size);
    identity->kind = (SpoolKind)kind;
    identity->build_size = build_size;
    memcpy(identity->build, build.data, build_size);
    memcpy(identity->label, label.data, SPOOL_LABEL_BYTES - 1);
    return true;
}

bool spool_read_identity(Bytes bytes, SpoolIdentity *identity, Error *error)
{
    Cursor cursor = cursor_over(bytes, error);
    Layout layout;

    return read_header(&cursor, identity, &layout);
}

static bool take_part(Cursor file, SpoolPart part, const char *what, Cursor *contents)
{
    return cursor_seek(&file, part.offset, what) &&
           cursor_take(&file, part.size, 1, what, contents);
}

static int compare_values(const void *left, const void *right)
{
    const SpoolValue *a = left, *b = right;

    return a->site != b->site ? COMPARE(a->site, b->site) : COMPARE(a->value, b->value);
}

static bool read_values(Cursor table, Spool *spool)
{
    spool->values.items = arena_alloc(&spool->arena, 1, sizeof(SpoolValue));
    if (!spool->values.items)
        return FAIL_MEMORY(spool->error);
    while (cursor_left(&table)) {
        SpoolValue value, *kept;

        if (!cursor_u64(&table, "a site", &value.site) ||
            !cursor_u64(&table, "a value", &value.value) ||
            !cursor_u64(&table, "a value's count", &value.count))
            return false;
        /* The process may have been between taking an entry and counting in it. */
        if (!value.site || !value.count)
            continue;
        kept = ARRAY_ADD(&spool->arena, &spool->values);
        if (!kept)
            return FAIL_MEMORY(spool->error);
        *kept = value;
    }
    qsort(spool->values.items, spool->values.count, sizeof(SpoolValue), compare_values);
    return true;
}

static bool read_stamp(Cursor stamp, Profile *head)
{
    Bytes text = cursor_rest(&stamp);

    text.size = strnlen((const char *)text.data, text.size);
    if (!text.size)
        return true;

    json_t *json = json_decode(text, stamp.error);
    if (!json)
        return FAIL_IN(stamp.error, "at offset %zu, in the build's stamp", stamp.at);
    head->provenance = provenance_from_json(&head->arena, json);
    json_decref(json);
    return true;
}

static bool open_spool(Bytes bytes, Spool *spool, Profile *head)
{
    Cursor file = cursor_over(bytes, spool->error), values, counters, stamp;
    Layout layout;

    if (!read_header(&file, &spool->identity, &layout) ||
        !take_part(file, layout.values, "the values", &values) ||
        !take_part(file, layout.counters, "the counters", &counters) ||
        !take_part(file, layout.description, "the description", &spool->description) ||
        !take_part(file, layout.stamp, "the stamp", &stamp) ||
        !take_part(file, layout.names, "the names", &spool->names))
        return false;
    spool->version = layout.version;
    spool->earlier_weight = layout.earlier_weight;
    spool->description_shift = layout.description_shift;
    spool->counter_budget = bytes.size;
    spool->counters.count = layout.counters.size / sizeof(uint64_t);
    head->formats.spool = true;
    head->sampling.values_dropped = layout.values_dropped;
    /* In version 1 the program counted in the file itself, so the time may lag behind. */
    if (layout.version > 1 && spool->identity.elapsed_ns)
        head->count_limit = wild_limit((double)spool->identity.elapsed_ns / 1e9);
    /* A process that met a sudden end had no chance to tell of its threads. */
    head->raced = spool->identity.kind != SPOOL_SAMPLED &&
                  (spool->identity.flags & SPOOL_THREADED || !spool->identity.elapsed_ns);
    if (spool->identity.build_size)
        profile_add_binary_id(head, (Bytes){spool->identity.build, spool->identity.build_size});
    return cursor_u64_array(&counters, &spool->arena, spool->counters.count, "the counters",
                            &spool->counters.items) &&
           read_values(values, spool) && read_stamp(stamp, head);
}

bool spool_locate(Spool *spool, size_t record, uint64_t at, uint64_t count, uint64_t **counters)
{
    uint64_t first = at / sizeof(uint64_t);

    if (at % sizeof(uint64_t) || first > spool->counters.count ||
        count > spool->counters.count - first)
        return CURSOR_FAIL_AT(&spool->description, record,
                              "wanted a function's counters among the %zu of the file, found "
                              "%" PRIu64 " of them at byte %" PRId64 "; the file is damaged",
                              spool->counters.count, count, (int64_t)at);
    if (count > spool->counter_budget)
        return CURSOR_FAIL_AT(&spool->description, record,
                              "wanted at most one counter for each byte of the file, found more");
    spool->counter_budget -= count;
    *counters = spool->counters.items + first;
    return true;
}

bool spool_allow_sites(Spool *spool, size_t record, uint64_t count)
{
    if (count > spool->counter_budget)
        return CURSOR_FAIL_AT(
            &spool->description, record,
            "wanted at most one value site for each byte of the file, found more");
    spool->counter_budget -= count;
    return true;
}

size_t spool_site_values(const Spool *spool, uint64_t site, const SpoolValue **values)
{
    size_t first = 0, end;

    for (size_t high = spool->values.count; first < high;) {
        size_t middle = first + (high - first) / 2;

        if (spool->values.items[middle].site < site)
            first = middle + 1;
        else
            high = middle;
    }
    for (end = first; end < spool->values.count && spool->values.items[end].site == site;)
        end++;
    *values = spool->values.items + first;
    return end - first;
}

void spool_stage_site(const Spool *spool, uint64_t number, uint64_t dropped, ValueKind kind,
                      uint32_t site, Batch *batch)
{
    Sampling *sampling = &batch->head.sampling;
    const SpoolValue *values;
    size_t count = spool_site_values(spool, number, &values);

    for (size_t i = 0; i < count; i++)
        batch_value(batch, kind, site, (ValueCount){values[i].value, values[i].count});
    /* Without them, the targets that were kept would look commoner than they are. */
    if (dropped && value_is_unknown(kind, 0))
        batch_value(batch, kind, site, (ValueCount){0, dropped});
    sampling->values_dropped = count_add(sampling->values_dropped, dropped);
}

/* No counter goes up this often in a nanosecond for long, however many threads share it. */
bool spool_is_wild(const Spool *spool, Counters counters, const char *name, Batch *batch)
{
    enum { MOST_PER_NANOSECOND = 16 };
    uint64_t limit = batch->head.count_limit;

    for (size_t i = 0; i < counters.count; i++) {
        uint64_t count = counters.items[i];

        if ((limit && count > limit) ||
            (count >= LEAST_WILD_COUNT &&
             (count > WILD_COUNT || count / MOST_PER_NANOSECOND > spool->identity.elapsed_ns))) {
            wild_warn(&batch->head.arena, &batch->warnings, name, count);
            return true;
        }
    }
    return false;
}

static bool close_spool(Spool *spool, bool sound, Profile *head)
{
    for (size_t i = 0; i < COUNT_OF(troubles); i++)
        if (spool->identity.flags & troubles[i].flag)
            notices_add(&head->arena, &head->notices, (Notice){troubles[i].text, NULL, 1});
    if (head->sampling.values_dropped)
        notices_add(&head->arena, &head->notices, (Notice){values_dropped, NULL, 1});
    arena_free(&spool->arena);
    return sound && arena_check(&head->arena, spool->error);
}

bool spool_is_gcc(Bytes bytes)
{
    SpoolIdentity identity;
    Error ignored;

    return spool_recognize(bytes) && spool_read_identity(bytes, &identity, &ignored) &&
           identity.kind == SPOOL_GCC;
}

bool spool_read_gcc(Bytes bytes, Profile *profile, Error *error)
{
    Spool spool = {.error = error};
    bool sound = open_spool(bytes, &spool, profile) && spool_read_objects(&spool, profile);

    return close_spool(&spool, sound, profile);
}

bool spool_read(Bytes bytes, Bytes map, Batch *batch, Error *error)
{
    Spool spool = {.error = error, .map = map};
    bool sound = open_spool(bytes, &spool, &batch->head) &&
                 (spool.identity.kind == SPOOL_SAMPLED ? spool_read_sampled(&spool, batch)
                                                       : spool_read_llvm(&spool, batch));

    /* Counts that were estimated from the measured ones are not bound by the time. */
    for (size_t i = 0; batch->head.count_limit && i < BUFFER_COUNT(&batch->counts, uint64_t); i++)
        if (BUFFER_ITEMS(&batch->counts, uint64_t)[i] > batch->head.count_limit)
            batch->head.count_limit = 0;
    return close_spool(&spool, sound, &batch->head);
}
