/* From a sum's totals to a profile. The profile takes over the totals and names where they lie. */
#include "profile/sum.h"

#include "base/digest.h"
#include "base/path.h"

#include <inttypes.h>
#include <string.h>

enum { CLASHES_NAMED = 5 };

typedef struct {
    Sum *sum;
    const Progress *progress;
    uint64_t *totals;
    Function *functions; /* parallel to the catalog's entries */
    size_t count;
} Finish;

static bool make_sites(Arena *arena, const Entry *entry, const uint64_t *executions,
                       Function *function)
{
    size_t count = key_site_count(&entry->key);
    ValueSite *sites = count ? arena_alloc(arena, count, sizeof *sites) : NULL;

    if (!sites)
        return !count;
    for (size_t i = 0; entry->place && i < count; i++)
        sites[i] = (ValueSite){.executions = executions[i], .overflowed = executions[count + i]};
    for (int kind = 0; kind < VALUE_KIND_COUNT; sites += entry->key.sites[kind++])
        function->sites[kind] = (ValueSites){sites, entry->key.sites[kind]};
    return true;
}

static bool make_function(Arena *arena, const Entry *entry, uint64_t *totals, Function *function)
{
    function->unit = entry->key.unit;
    function->id = entry->key.id;
    function->hash = entry->key.hash;
    function->name = (const char *)entry->name.data;
    if (entry->place) {
        function->file = entry->place->file;
        function->line = entry->place->line;
        function->line_checksum = entry->place->line_checksum;
        function->position = entry->place->position;
    }
    totals += entry->first_total;
    for (int kind = 0; kind < COUNTER_KIND_COUNT; totals += entry->key.counters[kind++])
        function->counters[kind] = (Counters){totals, entry->key.counters[kind]};
    return make_sites(arena, entry, totals, function);
}

static ValueSite *site_of(const Finish *finish, const ValueKey *key)
{
    return &finish->functions[key->entry].sites[key->kind].items[key->site];
}

static bool make_values(const Finish *finish)
{
    const Buffer *buffer = &finish->sum->catalog.values;
    const ValueEntry *values = BUFFER_ITEMS(buffer, ValueEntry);
    size_t count = BUFFER_COUNT(buffer, ValueEntry);
    ValueCount *room = arena_alloc(&finish->sum->head.arena, count, sizeof *room);

    if (!room)
        return false;
    for (size_t i = 0; i < count; i++)
        site_of(finish, &values[i].key)->count++;
    for (size_t i = 0; i < count; i++) {
        ValueSite *site = site_of(finish, &values[i].key);

        if (!site->items) {
            site->items = room;
            room += site->count;
            site->count = 0;
        }
        site->items[site->count++] =
            (ValueCount){values[i].key.value, finish->totals[values[i].total]};
    }
    return true;
}

/* Of two records that cannot be added: the one with more counts, else a mark, else the smaller. */
static bool is_better(const Finish *finish, size_t a, size_t b)
{
    const FunctionKey *a_key = &catalog_entry(&finish->sum->catalog, a)->key;
    const FunctionKey *b_key = &catalog_entry(&finish->sum->catalog, b)->key;
    uint64_t a_weight = function_weight(&finish->functions[a]);
    uint64_t b_weight = function_weight(&finish->functions[b]);

    if (a_weight != b_weight)
        return a_weight > b_weight;
    if (a_key->marked != b_key->marked)
        return a_key->marked;
    if (key_counter_count(a_key) != key_counter_count(b_key))
        return key_counter_count(a_key) < key_counter_count(b_key);
    return memcmp(a_key, b_key, sizeof *a_key) < 0;
}

static void warn_of_clash(const Finish *finish, size_t kept, size_t dropped)
{
    const Entry *a = catalog_entry(&finish->sum->catalog, kept);
    const Entry *b = catalog_entry(&finish->sum->catalog, dropped);

    progress_tell(finish->progress, PROGRESS_WARNING,
                  "%s has records with one hash that cannot be added (%s): kept those like the one "
                  "in %s, and left out those like the one in %s, with %" PRIu64 " counts",
                  finish->functions[kept].name,
                  a->key.marked != b->key.marked ? "one is only marked as hot or warm"
                                                 : "their numbers of counters differ",
                  a->input, b->input, function_weight(&finish->functions[dropped]));
}

/* LLVM's formats hold one record for each name and hash, and GCC's one for each id. */
static bool find_clashes(const Finish *finish, Arena *scratch, bool *dropped, Error *error)
{
    const Catalog *catalog = &finish->sum->catalog;
    const Profile *head = &finish->sum->head;
    bool gcc = head->kind == PROFILE_GCC;
    size_t *best = arena_alloc(scratch, finish->count, sizeof *best), clashes = 0;
    Table firsts = {0};

    if (!best || !table_reserve(scratch, &firsts, finish->count))
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < finish->count; i++) {
        const Entry *entry = catalog_entry(catalog, i);
        uint64_t key = table_mix(entry->key.id, gcc ? entry->key.unit : entry->key.hash);
        size_t first;

        best[i] = i;
        if (!table_find(&firsts, key, &first)) {
            table_add(scratch, &firsts, key, i);
            continue;
        }
        if (gcc) {
            error_set(error, ERROR_MISMATCH,
                      "%s has other counters in %s than in %s; merge only runs of one build",
                      function_label(scratch, head, &finish->functions[i]), entry->input,
                      catalog_entry(catalog, first)->input);
            return false;
        }

        size_t loser = is_better(finish, i, best[first]) ? best[first] : i;
        best[first] = loser == i ? best[first] : i;
        dropped[loser] = true;
        if (++clashes <= CLASHES_NAMED)
            warn_of_clash(finish, best[first], loser);
    }
    if (clashes > CLASHES_NAMED)
        progress_tell(finish->progress, PROGRESS_WARNING, "left out %zu more such records",
                      clashes - CLASHES_NAMED);
    return true;
}

static bool drop_clashes(const Finish *finish, size_t *kept, Error *error)
{
    Arena scratch = {0};
    bool *dropped = arena_alloc(&scratch, finish->count, sizeof *dropped);
    bool ok = dropped ? find_clashes(finish, &scratch, dropped, error) : FAIL_MEMORY(error);

    *kept = 0;
    for (size_t i = 0; ok && i < finish->count; i++)
        if (!dropped[i] && (*kept)++ != i)
            finish->functions[*kept - 1] = finish->functions[i];
    arena_free(&scratch);
    return ok;
}

static bool make_functions(Sum *sum, const Progress *progress, Error *error)
{
    Profile *head = &sum->head;
    size_t count = catalog_count(&sum->catalog);
    Finish finish = {sum, progress, totals_round(&sum->catalog.totals, &head->arena),
                     arena_alloc(&head->arena, count + 1, sizeof(Function)), count};

    if (!finish.totals || !finish.functions)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < count; i++)
        if (!make_function(&head->arena, catalog_entry(&sum->catalog, i), finish.totals,
                           &finish.functions[i]))
            return FAIL_MEMORY(error);
    if (!make_values(&finish))
        return FAIL_MEMORY(error);
    if (!drop_clashes(&finish, &count, error))
        return false;
    finish.functions[count] = (Function){0};
    head->functions.items = finish.functions;
    head->functions.count = count;
    head->functions.capacity = count + 1;
    head->sorted = false;
    return true;
}

/* Files of one compile have one stamp, wherever their runs put them. */
static void warn_of_scattered_runs(Profile *head, const Progress *progress)
{
    const Unit *units = head->units.items;
    size_t scattered = 0, example[2] = {0}, first;
    Table firsts = {0};

    for (size_t i = 0; i < head->units.count; i++) {
        uint64_t key = table_mix(table_mix(digest_name(path_name(units[i].name)), units[i].stamp),
                                 units[i].checksum);

        if (!table_find(&firsts, key, &first))
            table_add(&head->arena, &firsts, key, i);
        else if (!scattered++)
            example[0] = first, example[1] = i;
    }
    if (scattered)
        progress_tell(
            progress, PROGRESS_WARNING,
            "did not add up runs of one object that lie at different paths (%zu file%s, such as "
            "%s and %s); give each run's own folder, as in runs/*",
            scattered, plural(scattered), units[example[0]].name, units[example[1]].name);
}

static void warn_of_losses(Sum *sum, const Progress *progress)
{
    const char *example = NULL;
    size_t mixed = 0, saturated = 0;

    for (size_t i = 0; i < sum->head.functions.count; i++) {
        const Counters *flow = &sum->head.functions.items[i].counters[COUNTERS_FLOW];

        for (size_t j = 0; j < flow->count; j++)
            saturated += flow->items[j] == COUNT_MAX;
    }

    for (size_t i = 0; i < sum->head.units.count; i++) {
        Unit *unit = &sum->head.units.items[i];

        if (unit->mixed && !mixed++)
            example = unit->name;
        unit->mixed = false;
    }
    if (mixed)
        progress_tell(progress, PROGRESS_WARNING,
                      "added up .gcda files that have one name but come from different compiles "
                      "(%zu name%s, such as %s); if they are of different objects, give the "
                      "folders above them",
                      mixed, plural(mixed), example);
    if (saturated)
        progress_tell(progress, PROGRESS_WARNING,
                      "%zu counter%s reached the largest count, 2^64 - 3, and stopped there; "
                      "smaller weights would keep the proportions",
                      saturated, plural(saturated));
    if (sum->traces.cut)
        progress_tell(progress, PROGRESS_WARNING,
                      "kept a sample of %d of the %" PRIu64 " temporal traces", TRACES_KEPT,
                      sum->traces.seen);
}

/* GCC takes what is hot from sum_max, the sum of each run's largest count. Every object of a run
 * has it, so a wild count reaches them all. The largest of the counts that are left is near. */
static void mend_largest_counts(Profile *head)
{
    uint64_t largest = 0;

    for (size_t i = 0; i < head->functions.count; i++) {
        const Counters *flow = &head->functions.items[i].counters[COUNTERS_FLOW];

        for (size_t j = 0; j < flow->count; j++)
            largest = flow->items[j] > largest ? flow->items[j] : largest;
    }
    for (size_t i = 0; i < head->units.count; i++)
        head->units.items[i].sum_max = largest;
    head->lost_wild = false;
}

bool sum_finish(Sum *sum, const Progress *progress, Profile *profile, Error *error)
{
    Profile *head = &sum->head;
    const uint64_t *largest = totals_round(&sum->largest_counts, &head->arena);

    batch_free(&sum->batch);
    if (head->kind == PROFILE_GCC && totals_need_rounding(&sum->catalog.totals))
        progress_tell(progress, PROGRESS_WARNING,
                      "rounded counts may disagree by one, which GCC refuses; use them with "
                      "`hone build --use` or -fprofile-correction, or give whole weights");
    for (size_t i = 0; largest && i < head->units.count; i++)
        head->units.items[i].sum_max = largest[i];

    bool ok = make_functions(sum, progress, error) &&
              (traces_copy_to(&sum->traces, head) || FAIL_MEMORY(error));
    if (ok && head->lost_wild)
        mend_largest_counts(head);
    if (ok) {
        notices_tell(&head->notices, progress);
        head->notices = (Notices){0};
        warn_of_losses(sum, progress);
        warn_of_scattered_runs(head, progress);
        arena_absorb(&head->arena, &sum->catalog.name_arena);
        *profile = *head;
        *head = (Profile){0};
    }
    sum_free(sum);
    return ok && profile_sort(profile, error);
}

bool sum_copy_profile(const Profile *profile, Profile *copy, Error *error)
{
    Sum sum = {0};
    bool ok = sum_add_profile(&sum, profile, "the profile", WEIGHT_ONE, error) &&
              sum_finish(&sum, NULL, copy, error);

    sum_free(&sum);
    return ok;
}
