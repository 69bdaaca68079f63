/* The counts of a sampled build (abi/sampled.h). A burst begins and ends in the middle of
 * functions, so their counters obey flow only after those places are accounted for. */
#include "base/digest.h"
#include "format/llvm_map.h"
#include "format/llvm_shared.h"
#include "format/spool_shared.h"
#include "profile/flow.h"

enum { RECORD_ALIGNMENT = 4 };

typedef struct {
    MappedFunction function;
    uint64_t *counters; /* LLVM's; NULL if the function is to have no record */
    uint64_t *extras;   /* those of the switches and value sites; NULL if it is left */
    uint64_t first;     /* the index of its first counter in the image */
    uint64_t weight;
} Record;

typedef struct {
    Spool *spool;
    Batch *batch;
    ARRAY(Record) records;
    Table places, left_versions;
    Table ids_run, versions_kept, targets;
    uint64_t earlier_weight; /* of all functions that count */
} Reader;

static uint64_t site_count(const MappedFunction *function)
{
    uint64_t count = 0;

    for (int kind = 0; kind < LLVM_VALUE_KINDS; kind++)
        count += function->site_counts[kind];
    return count;
}

static uint64_t sum_of(const uint64_t *counts, size_t count)
{
    uint64_t sum = 0;

    for (size_t i = 0; i < count; i++)
        sum = count_add(sum, counts[i]);
    return sum;
}

static uint64_t version_key(const MappedFunction *function)
{
    return table_mix(function->id, function->hash);
}

static uint64_t all_counter_count(const MappedFunction *function)
{
    return function->counter_count + 2 * function->switches.count + site_count(function);
}

/* `all` are its counters, unless it is left. Each object that has an inline function may bring a
 * record. */
static bool add_record(Reader *reader, size_t offset, const MappedFunction *function,
                       uint64_t first, uint64_t *all)
{
    Spool *spool = reader->spool;
    Table *seen = function->left ? &reader->left_versions : &reader->places;
    uint64_t key = function->left ? version_key(function) : first;

    if (table_has(seen, key))
        return true;

    Record *record = ARRAY_ADD(&spool->arena, &reader->records);
    if (!record || !table_add(&spool->arena, seen, key, 0))
        return FAIL_MEMORY(spool->error);
    *record = (Record){*function, .first = first};
    reader->batch->head.sampling.functions_left += function->left != LEFT_NOT;
    if (function->left)
        return spool_allow_sites(spool, offset, site_count(function));
    record->extras = all + function->counter_count;
    record->counters = arena_copy(&spool->arena, all, function->counter_count, sizeof *all);
    return record->counters || FAIL_MEMORY(spool->error);
}

static bool read_function(Reader *reader, Cursor *cursor)
{
    Arena *arena = &reader->spool->arena;
    size_t offset = cursor->at;
    uint64_t id, first, size;
    MappedFunction function;
    Cursor record;

    if (!cursor_u64(cursor, "a function's id", &id) ||
        !cursor_uleb128(cursor, "the place of a function's counters", &first) ||
        !cursor_uleb128(cursor, "a record's size", &size) ||
        !cursor_take(cursor, size, 1, "a function's record", &record) ||
        !llvm_map_read_nameless_record(&record, arena, &function))
        return false;
    function.id = id;

    uint64_t count = function.left ? 0 : all_counter_count(&function);
    Cursor ahead = *cursor;
    if (!cursor_skip(&ahead, count, "a function's counters"))
        return false;

    uint64_t *all = arena_alloc(arena, count, sizeof *all);
    if (!all)
        return FAIL_MEMORY(cursor->error);
    for (size_t i = 0; i < count; i++)
        if (!cursor_uleb128(cursor, "a counter", &all[i]))
            return false;
    return add_record(reader, offset, &function, first, all);
}

static bool name_functions(Reader *reader)
{
    Spool *spool = reader->spool;
    NameQuery query = {0};
    bool ok = true;

    for (size_t i = 0; ok && i < reader->records.count; i++)
        ok = name_query_add(&spool->arena, &query, reader->records.items[i].function.id);

    size_t function_count = query.symbols.count;
    for (size_t i = 0; ok && i < spool->values.count; i++)
        ok = name_query_add(&spool->arena, &query, spool->values.items[i].value);
    if (!ok)
        return FAIL_MEMORY(spool->error);
    if (!llvm_map_find_names(spool->names, &spool->arena, &query) ||
        !(llvm_map_find_names(cursor_over(spool->map, spool->error), &spool->arena, &query) ||
          FAIL_IN(spool->error, "in the store's map of its build")))
        return false;
    for (size_t i = 0; i < reader->records.count; i++) {
        MappedFunction *function = &reader->records.items[i].function;

        function->name = name_query_answer(&query, function->id);
        if (!function->name)
            return FAIL(spool->error,
                        "it names no functions, as its program was stripped of its map. `hone add` "
                        "it to the store that built that program, or together with the unstripped "
                        "program or with what `hone export --maps-only` writes there");
    }
    for (size_t i = function_count; i < query.symbols.count; i++)
        if (query.symbols.items[i].name)
            profile_add_symbol(&reader->batch->head, query.symbols.items[i]);
    return true;
}

static bool read_functions(Reader *reader)
{
    for (Cursor cursor = reader->spool->description; cursor_left(&cursor);)
        if (!read_function(reader, &cursor))
            return false;
    reader->earlier_weight = reader->spool->earlier_weight;
    return name_functions(reader);
}

/* Version 1 has all counters in one part, and a copy of the image's named records. `at` is where
 * the counters of one are. */
static bool read_named_record(Reader *reader, Cursor contents, uint64_t at)
{
    Spool *spool = reader->spool;
    size_t offset = contents.at;
    MappedFunction function;
    uint64_t *all = NULL;

    if (!llvm_map_read_record(&contents, &spool->arena, &function))
        return false;
    if (!function.left && !table_has(&reader->places, at / sizeof *all)) {
        if (!spool_locate(spool, offset, at, all_counter_count(&function), &all))
            return false;
        reader->earlier_weight = count_add(reader->earlier_weight, function.earlier_weight);
    }
    return add_record(reader, offset, &function, at / sizeof *all, all);
}

static bool add_vtable(Reader *reader, Cursor contents)
{
    Bytes name = cursor_rest(&contents);
    const char *text = arena_text_n(&reader->spool->arena, (const char *)name.data, name.size);

    if (*text)
        profile_add_symbol(&reader->batch->head, (Symbol){digest_name(text), text, true});
    return arena_check(&reader->spool->arena, contents.error);
}

static bool read_named_records(Reader *reader)
{
    const Spool *spool = reader->spool;
    Cursor cursor = spool->description, contents;

    while (cursor_left(&cursor)) {
        uint64_t start = cursor.at - spool->description.at;
        uint32_t size, distance;

        if (!cursor_u32(&cursor, "a record's size", &size))
            return false;
        if (size && !(cursor_u32(&cursor, "the distance to a function's counters", &distance) &&
                      cursor_take(&cursor, size, 1, "a function's record", &contents) &&
                      cursor_skip(&cursor, -size % RECORD_ALIGNMENT, "padding") &&
                      (distance ? read_named_record(reader, contents,
                                                    spool->description_shift + start +
                                                        (uint64_t)(int32_t)distance)
                                : add_vtable(reader, contents))))
            return false;
    }
    return true;
}

static bool is_exact(const Reader *reader)
{
    return reader->spool->identity.rate == SPOOL_FULL_RATE;
}

static bool mend_flow(const Reader *reader, Arena *scratch, Record *record)
{
    const MappedFunction *function = &record->function;
    int64_t *arrivals = arena_alloc(scratch, function->block_count, sizeof *arrivals);
    bool partial = !is_exact(reader), changed;
    Flow flow;

    if (!arrivals)
        return false;
    for (size_t i = 0; i < function->switches.count; i++) {
        int64_t *block = &arrivals[function->switches.items[i]];

        *block = (int64_t)((uint64_t)*block + record->extras[2 * i] - record->extras[2 * i + 1]);
    }
    for (size_t block = 0; block < function->block_count; block++)
        partial |= arrivals[block] != 0;
    if (!partial)
        return !(reader->spool->identity.flags & SPOOL_THREADED) ||
               flow_restore(scratch, function, record->counters, &changed);
    if (!flow_expand(scratch, function, record->counters, arrivals, &flow) ||
        !flow_repair(scratch, &flow))
        return false;
    flow_project(&flow, record->counters);
    return true;
}

static bool scale_earlier(Arena *scratch, double factor, Record *record)
{
    Counters earlier = record->function.earlier;
    bool changed;

    for (size_t i = 0; i < earlier.count; i++) {
        double scaled = (double)earlier.items[i] * factor + 0.5;

        if (earlier.items[i])
            earlier.items[i] = scaled < 1 ? 1 : scaled < 0x1p56 ? (uint64_t)scaled : 1ULL << 56;
    }
    record->counters = earlier.items;
    return flow_restore(scratch, &record->function, record->counters, &changed);
}

static bool weigh(Reader *reader, Record *record)
{
    record->weight = sum_of(record->counters, record->function.counter_count);
    return !record->weight ||
           table_add_once(&reader->spool->arena, &reader->ids_run, record->function.id, 0);
}

/* Functions that are left get their share of the earlier profile. */
static bool settle_counts(Reader *reader)
{
    uint64_t weight = 0, earlier_weight = reader->earlier_weight;
    bool ok = true;

    for (size_t i = 0; ok && i < reader->records.count; i++) {
        Record *record = &reader->records.items[i];
        const MappedFunction *function = &record->function;
        Arena scratch = {0};

        if (!record->extras)
            continue;
        if (spool_is_wild(
                reader->spool,
                (Counters){record->extras - function->counter_count, all_counter_count(function)},
                function->name, reader->batch)) {
            record->counters = record->extras = NULL;
            continue;
        }
        if (sum_of(record->counters, function->counter_count) ||
            sum_of(record->extras, 2 * function->switches.count))
            ok = mend_flow(reader, &scratch, record) && weigh(reader, record);
        weight = count_add(weight, record->weight);
        arena_free(&scratch);
    }

    double factor = earlier_weight ? (double)weight / (double)earlier_weight : 1;
    for (size_t i = 0; ok && weight && i < reader->records.count; i++) {
        Record *record = &reader->records.items[i];
        Arena scratch = {0};

        if (record->function.left && record->function.earlier.count)
            ok = scale_earlier(&scratch, factor, record) && weigh(reader, record);
        arena_free(&scratch);
    }
    return ok || FAIL_MEMORY(reader->spool->error);
}

/* Zeros say "cold". Bursts cannot know that, and nor can a variant of an inline function that the
 * linker dropped for another. */
static bool deserves_record(const Reader *reader, const Record *record)
{
    return record->weight || (record->counters && is_exact(reader) &&
                              !table_has(&reader->ids_run, record->function.id) &&
                              !table_has(&reader->versions_kept, version_key(&record->function)));
}

static bool stage_function(Reader *reader, const Record *record)
{
    Spool *spool = reader->spool;
    const MappedFunction *function = &record->function;
    const uint64_t *site = record->extras ? record->extras + 2 * function->switches.count : NULL;
    uint64_t number = record->first + all_counter_count(function) - site_count(function) + 1;
    FunctionKey key = {.id = function->id, .hash = function->hash};

    key.counters[COUNTERS_FLOW] = (uint32_t)function->counter_count;
    buffer_add(&reader->batch->counts, record->counters,
               function->counter_count * sizeof(uint64_t));
    if (reader->batch->counts.exhausted ||
        !table_add_once(&spool->arena, &reader->versions_kept, version_key(function), 0))
        return FAIL_MEMORY(spool->error);
    for (int kind = 0; kind < LLVM_VALUE_KINDS; kind++) {
        key.sites[kind] = function->site_counts[kind];
        for (uint32_t i = 0; site && i < key.sites[kind]; i++, site++)
            spool_stage_site(spool, number++, *site, (ValueKind)kind, i, reader->batch);
    }
    return batch_keep(reader->batch, &key, bytes_of_text(function->name), spool->error);
}

static bool stage_functions(Reader *reader)
{
    Spool *spool = reader->spool;
    Profile *head = &reader->batch->head;

    for (size_t i = 0; i < spool->values.count; i++)
        if (!table_add_once(&spool->arena, &reader->targets, spool->values.items[i].value, 0))
            return FAIL_MEMORY(spool->error);
    for (size_t i = 0; i < reader->records.count; i++) {
        const Record *record = &reader->records.items[i];
        const MappedFunction *function = &record->function;

        if (i && function->traits != head->traits)
            return FAIL(spool->error,
                        "the counters of %s are placed differently from those before; compile "
                        "all files with the same -mllvm -pgo-instrument options",
                        function->name);
        head->traits = function->traits;
        if (!deserves_record(reader, record)) {
            if (table_has(&reader->targets, function->id))
                profile_add_symbol(head, (Symbol){function->id, function->name, false});
        } else if (!stage_function(reader, record)) {
            return false;
        }
    }
    return true;
}

bool spool_read_sampled(Spool *spool, Batch *batch)
{
    const SpoolIdentity *identity = &spool->identity;
    Reader reader = {.spool = spool, .batch = batch};

    batch->head.kind = PROFILE_LLVM_IR;
    batch->head.sampling = (Sampling){.files = 1,
                                      .least_rate = identity->rate,
                                      .most_rate = identity->rate,
                                      .bursts = identity->bursts,
                                      .sampled_ns = identity->sampled_ns,
                                      .elapsed_ns = identity->elapsed_ns};
    return (spool->version > 1 ? read_functions(&reader) : read_named_records(&reader)) &&
           settle_counts(&reader) && stage_functions(&reader);
}
