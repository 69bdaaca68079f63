#include "profile/batch.h"

#include "base/digest.h"
#include "profile/namesakes.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

void batch_start(Batch *batch, Catalog *catalog, const char *input)
{
    batch->catalog = catalog;
    batch->input = input;
    batch->first_new_entry = catalog_count(catalog);
    catalog->expected = catalog->expected_value = 0;
}

void batch_value(Batch *batch, ValueKind kind, uint32_t site, ValueCount value)
{
    StagedValue *staged = BUFFER_ADD(&batch->values, StagedValue);

    if (staged)
        *staged =
            (StagedValue){{.kind = kind, .site = site, .value = value.value}, value.count, false};
}

void batch_drop(Batch *batch)
{
    batch->counts.size = batch->counts_kept;
    batch->values.size = batch->values_kept;
}

static inline void add_span(Batch *batch, size_t first_total, size_t count, CounterKind kind,
                            bool marked)
{
    size_t spans = BUFFER_COUNT(&batch->spans, Span);
    Span *span = spans ? &BUFFER_ITEMS(&batch->spans, Span)[spans - 1] : NULL;

    if (span && span->first_total + span->count == first_total && span->kind == kind &&
        span->marked == marked) {
        span->count += count;
        return;
    }
    span = BUFFER_ADD(&batch->spans, Span);
    if (span)
        *span = (Span){first_total, count, kind, marked};
}

/* Brings each site's unknown targets together, the commonest first. */
static int compare_staged(const void *left, const void *right)
{
    const StagedValue *a = left, *b = right;

    if (a->key.kind != b->key.kind)
        return COMPARE(a->key.kind, b->key.kind);
    if (a->key.site != b->key.site)
        return COMPARE(a->key.site, b->key.site);
    return a->key.value != b->key.value ? COMPARE(a->key.value, b->key.value)
                                        : COMPARE(b->count, a->count);
}

/* Adding unknown targets together would make one of them look common, and Clang stops promoting
 * a site's calls at the first target that it cannot name. */
static void rank_unknown(StagedValue *values, size_t count)
{
    size_t unknown = 0;

    for (size_t i = 0; i < count; i++)
        unknown += value_is_unknown((ValueKind)values[i].key.kind, values[i].key.value);
    if (unknown < 2)
        return;
    qsort(values, count, sizeof *values, compare_staged);
    for (size_t i = 1; i < count; i++) {
        ValueKey *key = &values[i].key;
        const ValueKey *previous = &values[i - 1].key;

        if (value_is_unknown((ValueKind)key->kind, key->value) && previous->kind == key->kind &&
            previous->site == key->site)
            key->rank = previous->rank + 1;
    }
}

void batch_keep_counts(Batch *batch, size_t first_total, size_t count)
{
    add_span(batch, first_total, count, COUNTERS_FLOW, false);
    batch->counts_kept += count * sizeof(uint64_t);
}

bool batch_keep_values(Batch *batch, size_t entry)
{
    StagedValue *values = BUFFER_ITEMS(&batch->values, StagedValue);
    size_t count = BUFFER_COUNT(&batch->values, StagedValue);

    for (size_t i = batch->values_kept / sizeof *values; i < count; i++) {
        values[i].key.entry = entry;
        values[i].ends_function = i + 1 == count;
    }
    batch->values_kept = batch->values.size;
    return !batch->values.exhausted;
}

static inline bool close_function(Batch *batch, const Entry *entry)
{
    batch->counts_kept = batch->counts.size;
    if (batch->values.size > batch->values_kept)
        batch_keep_values(batch, catalog_index(batch->catalog, entry));
    return !batch->counts.exhausted && !batch->spans.exhausted && !batch->values.exhausted;
}

static Entry *add_entry(Batch *batch, const FunctionKey *key, Bytes name, bool gcc)
{
    Entry *entry = catalog_add(batch->catalog, key, name, gcc);

    if (!batch->lasting_input)
        batch->lasting_input = arena_text(&batch->catalog->arena, batch->input);
    if (entry)
        entry->input = batch->lasting_input;
    return entry;
}

static bool same_name(Bytes a, Bytes b)
{
    return a.size == b.size && memcmp(a.data, b.data, a.size) == 0;
}

static Entry *refuse_name(const FunctionKey *key, Bytes name, Error *error)
{
    error_set(error, ERROR_FAILED,
              "wanted a name with the hash 0x%016" PRIx64 ", found \"%.*s\"; "
              "the file is damaged",
              key->id, name.size < 80 ? (int)name.size : 80,
              name.size ? (const char *)name.data : "");
    return NULL;
}

/* No file holds the plain name by which calls know a namesake. */
static void meet_namesake(Batch *batch, const char *name)
{
    const char *plain = name_without_tag(&batch->head.arena, name);

    profile_add_symbol(&batch->head, (Symbol){digest_name(plain), plain, false});
    batch->catalog->has_parts |= name_is_part(name);
}

/* A name that was checked once needs only comparing, which is many times faster than MD5. */
static Entry *add_llvm_entry(Batch *batch, const FunctionKey *key, Bytes name, Error *error)
{
    Bytes known = catalog_name(batch->catalog, key->id);

    if (known.size ? name.size && !same_name(known, name)
                   : !name.size || memchr(name.data, 0, name.size) || digest_64(name) != key->id)
        return refuse_name(key, name, error);
    if (!known.size)
        known = catalog_learn_name(batch->catalog, key->id, name);

    Entry *entry = known.size ? add_entry(batch, key, known, false) : NULL;
    if (!entry)
        (void)FAIL_MEMORY(error);
    else if (tag_of_name((const char *)known.data))
        meet_namesake(batch, (const char *)known.data);
    return entry;
}

const Entry *batch_keep(Batch *batch, FunctionKey *key, Bytes name, Error *error)
{
    size_t flow = key->counters[COUNTERS_FLOW], bitmap = key->counters[COUNTERS_CONDITIONS];

    key->marked = flow && *(const uint64_t *)(batch->counts.data + batch->counts_kept) > COUNT_MAX;

    const Entry *entry = catalog_find(batch->catalog, key);
    if (!entry)
        entry = add_llvm_entry(batch, key, name, error);
    else if (name.size && !same_name(entry->name, name))
        return refuse_name(key, name, error);
    if (!entry)
        return NULL;
    add_span(batch, entry->first_total, flow, COUNTERS_FLOW, key->marked);
    if (bitmap)
        add_span(batch, entry->first_total + flow, bitmap, COUNTERS_CONDITIONS, false);
    return close_function(batch, entry) || FAIL_MEMORY(error) ? entry : NULL;
}

FunctionKey function_key_of(const Function *function, size_t unit, bool gcc)
{
    FunctionKey key = {.id = function->id,
                       .hash = function->hash,
                       .unit = (uint32_t)unit,
                       .marked = !gcc && function_is_marked(function)};

    for (int kind = 0; kind < COUNTER_KIND_COUNT; kind++)
        key.counters[kind] = (uint32_t)function->counters[kind].count;
    for (int kind = 0; kind < VALUE_KIND_COUNT; kind++)
        key.sites[kind] = (uint32_t)function->sites[kind].count;
    return key;
}

static void add_site_counts(Batch *batch, const Function *function, size_t first, size_t count)
{
    uint64_t *executions = count ? batch_counts(batch, 2 * count) : NULL;

    if (!executions)
        return;
    for (int kind = 0; kind < VALUE_KIND_COUNT; kind++) {
        for (size_t i = 0; i < function->sites[kind].count; i++, executions++) {
            executions[0] = function->sites[kind].items[i].executions;
            executions[count] = function->sites[kind].items[i].overflowed;
        }
    }
    add_span(batch, first, count, COUNTERS_FLOW, false);
    add_span(batch, first + count, count, COUNTERS_CONDITIONS, false);
}

Entry *batch_add_function(Batch *batch, const Function *function, size_t unit, bool gcc)
{
    FunctionKey key = function_key_of(function, unit, gcc);
    Entry *entry = catalog_find(batch->catalog, &key);

    if (!entry) {
        Bytes name =
            gcc ? (Bytes){0}
                : catalog_learn_name(batch->catalog, key.id, bytes_of_text(function->name));

        entry = gcc || name.size ? add_entry(batch, &key, name, gcc) : NULL;
    }
    if (!entry)
        return NULL;

    size_t total = entry->first_total;
    for (int kind = 0; kind < COUNTER_KIND_COUNT; total += key.counters[kind++]) {
        if (!key.counters[kind])
            continue;
        buffer_add(&batch->counts, function->counters[kind].items,
                   key.counters[kind] * sizeof(uint64_t));
        add_span(batch, total, key.counters[kind], (CounterKind)kind,
                 key.marked && kind == COUNTERS_FLOW);
    }
    if (gcc)
        add_site_counts(batch, function, total, key_site_count(&key));
    for (int kind = 0; kind < VALUE_KIND_COUNT; kind++)
        for (uint32_t site = 0; site < key.sites[kind]; site++)
            for (size_t i = 0; i < function->sites[kind].items[site].count; i++)
                batch_value(batch, (ValueKind)kind, site,
                            function->sites[kind].items[site].items[i]);
    return close_function(batch, entry) ? entry : NULL;
}

static bool apply_values(Batch *batch, Weight weight)
{
    StagedValue *values = BUFFER_ITEMS(&batch->values, StagedValue);
    size_t count = BUFFER_COUNT(&batch->values, StagedValue), total;

    for (size_t i = 0, first = 0; i < count; i++) {
        if (!values[i].ends_function)
            continue;
        rank_unknown(values + first, i + 1 - first);
        for (; first <= i; first++) {
            if (!catalog_value_total(batch->catalog, &values[first].key, &total))
                return false;
            totals_add(&batch->catalog->totals, total, &values[first].count, 1, COUNTERS_FLOW,
                       weight);
        }
    }
    return true;
}

bool batch_apply(Batch *batch, Weight weight)
{
    Totals *totals = &batch->catalog->totals;
    const uint64_t *counts = BUFFER_ITEMS(&batch->counts, uint64_t);
    const Span *spans = BUFFER_ITEMS(&batch->spans, Span);

    if (batch->spans.exhausted || (weight.billionths && !totals_allow_fractions(totals)))
        return false;
    for (size_t i = 0; i < BUFFER_COUNT(&batch->spans, Span); counts += spans[i++].count) {
        if (spans[i].marked)
            totals_keep_larger(totals, spans[i].first_total, counts, spans[i].count);
        else
            totals_add(totals, spans[i].first_total, counts, spans[i].count, spans[i].kind, weight);
    }
    return apply_values(batch, weight);
}

static void forget_functions(Batch *batch)
{
    batch->counts.size = batch->spans.size = batch->values.size = 0;
    batch->counts_kept = batch->values_kept = batch->small_counts = 0;
}

void batch_undo(Batch *batch)
{
    catalog_truncate(batch->catalog, batch->first_new_entry);
    batch->layout.usable = false;
    forget_functions(batch);
}

void batch_clear(Batch *batch)
{
    profile_free(&batch->head);
    batch->warnings = (Words){0};
    forget_functions(batch);
    batch->lasting_input = NULL;
}

void batch_free(Batch *batch)
{
    profile_free(&batch->head);
    buffer_free(&batch->counts);
    buffer_free(&batch->spans);
    buffer_free(&batch->values);
    buffer_free(&batch->layout.stretches);
    buffer_free(&batch->layout.entries_with_sites);
    arena_free(&batch->addresses.arena);
    *batch = (Batch){0};
}
