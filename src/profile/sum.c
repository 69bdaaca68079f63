/* Where inputs disagree on a description, a fixed preference decides, so that their order does not.
 * An older build's description only fills gaps. */
#include "profile/sum.h"

#include <string.h>

static int compare_provenance(const Provenance *a, const Provenance *b)
{
    int order = text_compare(a->compiler, b->compiler);

    if (!order)
        order = text_compare(a->optimization, b->optimization);
    return order ? order : COMPARE(a->lto, b->lto);
}

static int compare_compiles(const Unit *a, const Unit *b)
{
    int order = text_compare(a->paths.source, b->paths.source);

    if (!order)
        order = text_compare(a->paths.directory, b->paths.directory);
    if (!order)
        order = text_compare(a->paths.stem, b->paths.stem);
    if (!order)
        order = COMPARE(a->version, b->version);
    if (!order)
        order = COMPARE(a->stamp, b->stamp);
    return order ? order : COMPARE(a->checksum, b->checksum);
}

static bool add_unit(Sum *sum, const Unit *unit, bool older, size_t *index, Error *error)
{
    Arena *arena = &sum->head.arena;

    if (!profile_find_unit(&sum->head, unit->name, index))
        return profile_add_unit(&sum->head, unit, index, error) &&
               (totals_resize(&sum->largest_counts, *index + 1) || FAIL_MEMORY(error));

    Unit *total = &sum->head.units.items[*index];
    total->mixed |=
        unit->mixed || (!older && total->checksum != unit->checksum && total->stamp != unit->stamp);
    if (older ? !total->paths.source : compare_compiles(unit, total) > 0) {
        total->paths = unit_paths_copy(arena, &unit->paths);
        total->version = older ? total->version : unit->version;
        total->stamp = older ? total->stamp : unit->stamp;
        total->checksum = older ? total->checksum : unit->checksum;
    }
    total->wild_id = unit->wild_id > total->wild_id ? unit->wild_id : total->wild_id;
    total->counter_tags |= unit->counter_tags;
    total->runs = count_add(total->runs, unit->runs);
    if (!older && unit->record_count > total->record_count)
        total->record_count = unit->record_count;
    return arena_check(arena, error);
}

/* All but the units, the functions and the traces. */
static bool add_head(Sum *sum, const Profile *more, const char *input, bool older, Error *error)
{
    Profile *head = &sum->head;

    if (!profile_compatible(head, sum->first_input, more, input, error))
        return false;
    if (head->kind == PROFILE_EMPTY && more->kind != PROFILE_EMPTY) {
        head->kind = more->kind;
        sum->first_input = arena_text(&head->arena, input);
    }
    head->traits |= more->traits;
    head->formats.raw |= more->formats.raw;
    head->formats.indexed |= more->formats.indexed;
    head->formats.text |= more->formats.text;
    head->formats.spool |= more->formats.spool;
    head->raced |= more->raced;
    head->lost_wild |= more->lost_wild;
    sampling_add(&head->sampling, &more->sampling);
    if (more->kind != PROFILE_EMPTY)
        ingredients_join(&head->arena, &head->ingredients, &more->ingredients);
    if (more->dialect && (!head->dialect || more->dialect < head->dialect))
        head->dialect = more->dialect;
    if (older ? !head->provenance.compiler
              : compare_provenance(&more->provenance, &head->provenance) > 0)
        profile_set_provenance(head, &more->provenance);
    for (size_t i = 0; i < more->notices.count; i++) {
        Notice notice = more->notices.items[i];

        notice.example = notice.example ? notice.example : input;
        notices_add(&head->arena, &head->notices, notice);
    }
    for (size_t i = 0; i < more->symbols.count; i++)
        profile_add_symbol(head, more->symbols.items[i]);
    for (size_t i = 0; i < more->binary_ids.count; i++)
        profile_add_binary_id(head, more->binary_ids.items[i]);
    return arena_check(&head->arena, error);
}

static bool add_traces(Sum *sum, const Profile *more, Weight weight)
{
    sum->traces.seen = count_add(sum->traces.seen, more->traces_seen);
    for (size_t i = 0; i < more->traces.count; i++) {
        Trace trace = more->traces.items[i];

        trace.weight = weight_apply(weight, trace.weight);
        if (!traces_add(&sum->traces, trace))
            return false;
    }
    return true;
}

Batch *sum_begin(Sum *sum, const char *input)
{
    batch_start(&sum->batch, &sum->catalog, input);
    return &sum->batch;
}

bool sum_end(Sum *sum, bool sound, Weight weight, const Progress *progress, Error *error)
{
    Batch *batch = &sum->batch;
    bool ok = sound && arena_check(&batch->head.arena, error) &&
              add_head(sum, &batch->head, batch->input, false, error);

    if (!ok)
        batch_undo(batch);
    else if (!add_traces(sum, &batch->head, weight) || !batch_apply(batch, weight))
        ok = FAIL_MEMORY(error);
    for (size_t i = 0; ok && i < batch->warnings.count; i++)
        progress_tell(progress, PROGRESS_WARNING, "%s: %s", batch->input, batch->warnings.items[i]);
    batch_clear(batch);
    return ok;
}

static int compare_places(const char *a_name, const Place *a, const char *b_name, const Place *b)
{
    int order = text_compare(a_name, b_name);

    if (!order)
        order = text_compare(a->file, b->file);
    if (!order)
        order = COMPARE(a->line, b->line);
    return order ? order : COMPARE(a->line_checksum, b->line_checksum);
}

static void describe_gcc_function(Sum *sum, Entry *entry, bool is_new, const char *name,
                                  Place place, bool older)
{
    Arena *arena = &sum->head.arena;
    const char *known = (const char *)entry->name.data;
    Place *kept = entry->place;
    /* A file that lacks the empty records gives positions that are too low. */
    uint32_t position =
        is_new || (!older && place.position > kept->position) ? place.position : kept->position;

    if (is_new || (older ? !known && name : compare_places(name, &place, known, kept) > 0)) {
        entry->name = name ? bytes_of_text(arena_text(arena, name)) : (Bytes){0};
        *kept = place;
        kept->file = place.file ? arena_text(arena, place.file) : NULL;
    }
    kept->position = position;
}

static uint64_t id_key(size_t unit, uint64_t id)
{
    return table_mix(id, unit);
}

static bool is_superseded(Sum *sum, const Function *function, size_t unit)
{
    FunctionKey key = function_key_of(function, unit, sum->head.kind == PROFILE_GCC);

    return table_has(&sum->known_ids, id_key(unit, function->id)) &&
           !catalog_search(&sum->catalog, &key);
}

/* `superseded` is NULL unless the profile is of an older build. */
static bool stage_profile(Sum *sum, const Profile *profile, Weight weight, size_t *superseded,
                          Error *error)
{
    Batch *batch = &sum->batch;
    bool gcc = profile->kind == PROFILE_GCC;
    size_t *units = arena_alloc(&batch->head.arena, profile->units.count + 1, sizeof *units);

    if (!units || (weight.billionths && !totals_allow_fractions(&sum->largest_counts)))
        return FAIL_MEMORY(error);
    if (!add_head(sum, profile, batch->input, superseded, error))
        return false;
    for (size_t i = 0; i < profile->units.count; i++) {
        if (!add_unit(sum, &profile->units.items[i], superseded, &units[i], error))
            return false;
        totals_add(&sum->largest_counts, units[i], &profile->units.items[i].sum_max, 1,
                   COUNTERS_FLOW, weight);
    }
    for (size_t i = 0; i < profile->functions.count; i++) {
        const Function *function = &profile->functions.items[i];
        size_t known = catalog_count(&sum->catalog);

        if (superseded && is_superseded(sum, function, units[function->unit])) {
            *superseded += function_weight(function) > 0;
            continue;
        }

        Entry *entry = batch_add_function(batch, function, units[function->unit], gcc);
        if (!entry)
            return FAIL_MEMORY(error);
        if (gcc)
            describe_gcc_function(sum, entry, catalog_count(&sum->catalog) > known, function->name,
                                  (Place){function->file, function->line, function->line_checksum,
                                          function->position},
                                  superseded);
    }
    return add_traces(sum, profile, weight) || FAIL_MEMORY(error);
}

bool sum_add_profile(Sum *sum, const Profile *profile, const char *input, Weight weight,
                     Error *error)
{
    sum_begin(sum, input);
    return sum_end(sum, stage_profile(sum, profile, weight, NULL, error), weight, NULL, error);
}

bool sum_add_older(Sum *sum, const Profile *older, const char *input, Weight weight,
                   size_t *superseded, Error *error)
{
    for (; sum->known_id_entries < catalog_count(&sum->catalog); sum->known_id_entries++) {
        const FunctionKey *key = &catalog_entry(&sum->catalog, sum->known_id_entries)->key;

        if (!table_add_once(&sum->catalog.arena, &sum->known_ids, id_key(key->unit, key->id), 0))
            return FAIL_MEMORY(error);
    }
    sum_begin(sum, input);
    return sum_end(sum, stage_profile(sum, older, weight, superseded, error), weight, NULL, error);
}

static void absorb_totals(Totals *totals, size_t first, const Totals *other, const Entry *entry)
{
    size_t done = 0, sites = entry->place ? key_site_count(&entry->key) : 0;

    for (int kind = 0; kind < COUNTER_KIND_COUNT; done += entry->key.counters[kind++]) {
        size_t count = entry->key.counters[kind];

        if (entry->key.marked && kind == COUNTERS_FLOW)
            totals_keep_larger(totals, first,
                               BUFFER_ITEMS(&other->wholes, uint64_t) + entry->first_total, count);
        else if (count)
            totals_absorb(totals, first + done, other, entry->first_total + done, count,
                          (CounterKind)kind);
    }
    if (!sites)
        return;
    totals_absorb(totals, first + done, other, entry->first_total + done, sites, COUNTERS_FLOW);
    totals_absorb(totals, first + done + sites, other, entry->first_total + done + sites, sites,
                  COUNTERS_CONDITIONS);
}

/* Returns the entry's counterpart, or NULL when memory runs out. */
static Entry *absorb_entry(Sum *sum, const Sum *other, const Entry *theirs, size_t unit)
{
    Catalog *catalog = &sum->catalog;
    FunctionKey key = theirs->key;

    key.unit = (uint32_t)unit;

    Entry *entry = catalog_find(catalog, &key);
    bool is_new = !entry;
    if (is_new) {
        Bytes name = theirs->place ? (Bytes){0} : catalog_learn_name(catalog, key.id, theirs->name);

        entry = theirs->place || name.size ? catalog_add(catalog, &key, name, theirs->place) : NULL;
        if (!entry)
            return NULL;
        entry->input = arena_text(&catalog->arena, theirs->input);
    }
    if (theirs->place)
        describe_gcc_function(sum, entry, is_new, (const char *)theirs->name.data, *theirs->place,
                              false);
    absorb_totals(&catalog->totals, entry->first_total, &other->catalog.totals, theirs);
    return entry;
}

static bool absorb_functions(Sum *sum, const Sum *other, const size_t *units, size_t *entries)
{
    Catalog *catalog = &sum->catalog;
    const Catalog *theirs = &other->catalog;

    if (theirs->totals.billionths.data && !totals_allow_fractions(&catalog->totals))
        return false;
    for (size_t i = 0; i < catalog_count(theirs); i++) {
        const Entry *source = catalog_entry(theirs, i);
        const Entry *entry = absorb_entry(sum, other, source, units[source->key.unit]);

        if (!entry)
            return false;
        entries[i] = catalog_index(catalog, entry);
    }
    for (size_t i = 0; i < BUFFER_COUNT(&theirs->values, ValueEntry); i++) {
        ValueEntry value = BUFFER_ITEMS(&theirs->values, ValueEntry)[i];
        size_t total;

        value.key.entry = entries[value.key.entry];
        if (!catalog_value_total(catalog, &value.key, &total))
            return false;
        totals_absorb(&catalog->totals, total, &theirs->totals, value.total, 1, COUNTERS_FLOW);
    }
    return !catalog->arena.exhausted && !sum->head.arena.exhausted;
}

static bool absorb(Sum *sum, const Sum *other, Arena *scratch, Error *error)
{
    size_t *units = arena_alloc(scratch, other->head.units.count + 1, sizeof *units);
    size_t *entries = arena_alloc(scratch, catalog_count(&other->catalog), sizeof *entries);

    if (!units || !entries ||
        (other->largest_counts.billionths.data && !totals_allow_fractions(&sum->largest_counts)))
        return FAIL_MEMORY(error);
    if (!add_head(sum, &other->head, other->first_input, false, error))
        return false;
    for (size_t i = 0; i < other->head.units.count; i++) {
        if (!add_unit(sum, &other->head.units.items[i], false, &units[i], error))
            return false;
        totals_absorb(&sum->largest_counts, units[i], &other->largest_counts, i, 1, COUNTERS_FLOW);
    }
    return (absorb_functions(sum, other, units, entries) &&
            traces_absorb(&sum->traces, &other->traces)) ||
           FAIL_MEMORY(error);
}

bool sum_absorb(Sum *sum, const Sum *other, Error *error)
{
    Arena scratch = {0};
    bool ok = absorb(sum, other, &scratch, error);

    arena_free(&scratch);
    return ok;
}

void sum_free(Sum *sum)
{
    profile_free(&sum->head);
    catalog_free(&sum->catalog);
    batch_free(&sum->batch);
    traces_free(&sum->traces);
    totals_free(&sum->largest_counts);
    *sum = (Sum){0};
}
