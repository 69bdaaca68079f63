#include "workflow/fleet_shared.h"

#include "profile/wild.h"

#include <math.h>
#include <stdlib.h>

/* A spool file's origin is "spool PROCESS IMAGE PERIOD". */
static int compare_processes(const Run *a, const Run *b)
{
    static const char start[] = "spool ";
    bool spooled[] = {text_starts_with(a->origin, start), text_starts_with(b->origin, start)};

    if (!spooled[0] || !spooled[1])
        return spooled[0] != spooled[1] ? COMPARE(spooled[0], spooled[1]) : COMPARE(b->id, a->id);

    int order =
        strncmp(a->origin, b->origin, strlen(start) + strcspn(a->origin + strlen(start), " "));
    order = order ? order : strcmp(strrchr(a->origin, ' '), strrchr(b->origin, ' '));
    return order ? order : text_compare(a->label, b->label);
}

static int compare_runs(const void *left, const void *right)
{
    const Run *a = left, *b = right;
    int order = compare_processes(a, b);

    return order ? order : COMPARE(b->id, a->id);
}

static double weigh(const MergeRequest *request, const Run *run, int64_t newest)
{
    double weight = request->run_weights ? request->run_weights[run->id] : 1;

    for (size_t i = 0; i < request->label_weights.count; i++)
        if (text_equal(request->label_weights.items[i].label, run->label))
            weight *= request->label_weights.items[i].weight;
    return request->half_life > 0
               ? weight * fmax(0x1p-40, exp2((double)(run->time - newest) / request->half_life))
               : weight;
}

/* A run may have a wild count in its sketch and its weight, and one that an earlier release stored
 * may lack a sketch. Both are then made afresh from its counts. */
static bool measure_run(Store *store, Fleet *fleet, Run *run, Sketch *sketch, Error *error)
{
    Arena scratch = {0};
    Profile profile = {0};
    Bytes bytes = {0};
    bool wants_sketch = fleet->request->method == MERGE_CONSENSUS;
    bool is_doubtful =
        run->weight >= (double)LEAST_WILD_COUNT || table_has(&fleet->caps, (uint64_t)run->id);
    bool ok = !wants_sketch || store_get_sketch(store, &scratch, run->profile, &bytes, error);

    if (ok && (is_doubtful || (wants_sketch && !sketch_decode(&fleet->arena, bytes, sketch)))) {
        ok = store_get_profile(store, run->profile, &profile, error) &&
             fleet_cap_wild(fleet, run, &profile, error);
        run->weight = (double)profile_weight(&profile);
        *sketch = sketch_of_profile(&fleet->arena, &profile);
    }
    profile_free(&profile);
    arena_free(&scratch);
    return ok;
}

static bool add_run(Store *store, Fleet *fleet, Run *run, int64_t newest, Error *error)
{
    const Sitting *last = fleet->count ? &fleet->sittings[fleet->count - 1] : NULL;
    bool joins = last && last->runs->build == run->build && !compare_processes(last->runs, run);
    size_t index = joins ? fleet->count - 1 : fleet->count++;
    Member *member = &fleet->members[index];
    Sketch sketch = {0};

    if (!measure_run(store, fleet, run, &sketch, error))
        return false;
    if (joins) {
        sketch =
            sketch.count ? sketch_join(&fleet->arena, &member->sketch, &sketch) : member->sketch;
    } else {
        fleet->sittings[index] =
            (Sitting){.runs = run, .weight = weigh(fleet->request, run, newest)};
        *member = (Member){.sampled = run->sampled, .build = run->build, .label = run->label};
    }
    fleet->sittings[index].count++;
    member->sketch = sketch;
    member->size += run->weight / run->real_rate;
    /* Counts show that there was a burst, though the runtime may not have taken it for work. */
    if (run->sampled && run->rate < 1)
        member->bursts = (uint64_t)fmax((double)member->bursts, fmax(1, (double)run->bursts));
    return true;
}

static bool list_sittings(Store *store, Fleet *fleet, Runs *runs, Error *error)
{
    int64_t newest = 0;
    bool ok = true;

    fleet->sittings = arena_alloc(&fleet->arena, runs->count, sizeof(Sitting));
    fleet->members = arena_alloc(&fleet->arena, runs->count, sizeof(Member));
    if (!fleet->sittings || !fleet->members)
        return FAIL_MEMORY(error);
    for (size_t start = 0, end = 0; start < runs->count; start = end) {
        for (; end < runs->count && runs->items[end].build == runs->items[start].build; end++)
            newest = runs->items[end].time > newest ? runs->items[end].time : newest;
        qsort(runs->items + start, end - start, sizeof(Run), compare_runs);
    }
    for (size_t i = 0; ok && i < runs->count; i++)
        ok = add_run(store, fleet, &runs->items[i], newest, error);
    return ok;
}

/* A sum keeps them, as their zeros may say that code is cold. */
static bool leave_out_idle(Fleet *fleet, Error *error)
{
    size_t kept = 0;

    if (fleet->request->method != MERGE_CONSENSUS)
        return true;
    for (size_t i = 0; i < fleet->count; i++) {
        if (fleet->members[i].size > 0) {
            fleet->members[kept] = fleet->members[i];
            fleet->sittings[kept++] = fleet->sittings[i];
        } else {
            fleet->idle += fleet->sittings[i].count;
        }
    }
    fleet->count = kept;
    return kept || FAIL(error,
                        "%s no counts; the program was idle or ended before a burst, so collect "
                        "for longer and under load",
                        fleet->idle == 1 ? "the only run has" : "the runs have");
}

/* A sampled run's stake is the counts that it stands for. Training runs share theirs equally, since
 * their lengths are arbitrary; and as they cost the fleet nothing, together they weigh no more than
 * the fewest bursts that can be trusted. */
static void set_stakes(Fleet *fleet)
{
    double trained = 0, training_runs = 0, in_bursts = 0, bursts = 0;

    for (size_t i = 0; i < fleet->count; i++) {
        const Member *member = &fleet->members[i];

        fleet->sampled |= member->sampled;
        trained += member->sampled ? 0 : member->size;
        training_runs += !member->sampled;
        in_bursts += member->bursts ? member->size : 0;
        bursts += (double)member->bursts;
    }

    double allowed = bursts > 0 && fleet->request->method == MERGE_CONSENSUS
                         ? fmin(trained, FEWEST_BURSTS * in_bursts / bursts)
                         : trained;
    for (size_t i = 0; i < fleet->count; i++) {
        Sitting *sitting = &fleet->sittings[i];

        if (fleet->members[i].sampled) {
            sitting->stake = sitting->weight * fleet->members[i].size;
        } else {
            sitting->stake = sitting->weight * (fleet->sampled ? allowed / training_runs : 1);
            sitting->weight *= allowed < trained ? allowed / trained : 1;
        }
    }
}

static bool divide(Fleet *fleet, size_t *groups)
{
    const MergeRequest *request = fleet->request;
    /* Two runs within this of one leader are within the whole distance of each other. */
    double radius = (request->distance > 0 ? request->distance : USUAL_DISTANCE) / 2;
    bool by_consensus = request->method == MERGE_CONSENSUS;
    bool ok =
        !by_consensus || grouping_find_outliers(&fleet->arena, fleet->members, fleet->count,
                                                request->outliers, radius, &fleet->usual_size);

    for (size_t start = 0, end = 0; ok && start < fleet->count; start = end) {
        for (; end < fleet->count && fleet->members[end].build == fleet->members[start].build;
             end++)
            fleet->members[end].group = *groups;
        if (by_consensus)
            ok =
                grouping_divide(&fleet->arena, fleet->members + start, end - start, radius, groups);
        else
            ++*groups;
    }
    return ok;
}

static void warn_of_unused_weights(const MergeRequest *request, const Runs *runs)
{
    for (size_t i = 0; i < request->label_weights.count; i++) {
        const char *label = request->label_weights.items[i].label;
        size_t run = 0;

        while (run < runs->count && !text_equal(runs->items[run].label, label))
            run++;
        if (run == runs->count)
            progress_tell(request->progress, PROGRESS_WARNING, "no selected run has the label %s",
                          label);
    }
}

/* Before they can set what is usual. Other mismatches show only when the runs are read. */
static void leave_out_other_kinds(const Fleet *fleet, Runs *runs)
{
    const Run *newest = NULL;
    const char *other = NULL;
    size_t kept = 0;

    for (size_t i = 0; i < runs->count; i++)
        if (runs->items[i].build == fleet->onto)
            newest = &runs->items[i];
    if (!newest || fleet->request->one_kind)
        return;

    const char *kind = newest->kind;
    for (size_t i = 0; i < runs->count; i++)
        if (text_equal(runs->items[i].kind, kind))
            runs->items[kept++] = runs->items[i];
        else
            other = runs->items[i].kind;
    if (other)
        progress_tell(fleet->request->progress, PROGRESS_WARNING,
                      "left out %zu older run%s: %s counts do not go with the newest run's %s "
                      "counts; --build selects them",
                      runs->count - kept, plural(runs->count - kept), other, kind);
    runs->count = kept;
}

static void keep_only(const Table *ids, Runs *runs)
{
    size_t kept = 0;

    for (size_t i = 0; i < runs->count; i++)
        if (table_has(ids, (uint64_t)runs->items[i].id))
            runs->items[kept++] = runs->items[i];
    runs->count = kept;
}

bool fleet_list_members(Store *store, Fleet *fleet, size_t *groups, Error *error)
{
    RunFilter filter = fleet->request->filter;
    Runs runs = {0};

    filter.by_build = true;
    if (!store_list_runs(store, &fleet->arena, filter, &runs, error))
        return false;
    if (fleet->request->only)
        keep_only(fleet->request->only, &runs);
    if (!runs.count)
        return FAIL(error, "the store in %s has no %s", store->folder,
                    run_filter_selects(&filter)
                        ? "such runs; `hone list` shows those it has"
                        : "runs; use `hone build --instrument -- CMD` and then `hone run -- CMD`, "
                          "or `hone add PATH`, or name the profiles to merge");
    fleet->onto = fleet->request->onto ? fleet->request->onto : runs.items[0].build;
    warn_of_unused_weights(fleet->request, &runs);
    leave_out_other_kinds(fleet, &runs);
    *groups = 0;
    if (!fleet_find_wild(store, fleet, &runs, error) ||
        !list_sittings(store, fleet, &runs, error) || !leave_out_idle(fleet, error))
        return false;
    set_stakes(fleet);
    return (divide(fleet, groups) && !fleet->arena.exhausted) || FAIL_MEMORY(error);
}
