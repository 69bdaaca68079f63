#include "store/runs.h"

#include "base/child.h"

#include "store/database.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <time.h>

static bool insert_run(Store *store, Run *run, Error *error)
{
    Query query =
        query_start(store, "INSERT INTO runs VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)");

    query_reference(&query, run->build);
    query_text(&query, run->label);
    query_text(&query, run->command);
    query_text(&query, run->host);
    query_integer(&query, run->time);
    query_real(&query, run->seconds);
    query_integer(&query, run->status);
    query_text(&query, run->kind);
    query_integer(&query, (int64_t)run->functions);
    query_real(&query, run->weight);
    query_integer(&query, run->profile);
    if (!query_execute(&query, error))
        return false;
    run->id = sqlite3_last_insert_rowid(store->database);
    return true;
}

bool store_add_run(Store *store, Run *run, Profile *profile, Error *error)
{
    struct utsname system;
    Arena arena = {0};
    ProfileFiles files = {0};

    run->host = arena_text(&store->arena, uname(&system) == 0 ? system.nodename : "");
    run->time = time(NULL);
    run->kind = profile_kind_name(profile->kind);
    run->functions = profile->functions.count;
    run->weight = (double)profile_weight(profile);

    bool ok = profile_encode(&arena, profile, &(ProfileTarget){0}, &files, error) &&
              store_begin(store, error) &&
              store_end(store,
                        store_put_profile(store, &files, &run->profile, error) &&
                            insert_run(store, run, error),
                        error);
    arena_free(&arena);
    return ok;
}

bool store_list_runs(Store *store, Arena *arena, RunFilter filter, Runs *runs, Error *error)
{
    Query query = query_start(store, "SELECT id, build, label, command, host, time, seconds,"
                                     " status, kind, functions, weight, profile FROM runs"
                                     " WHERE (?1 IS NULL OR build = ?1)"
                                     " AND (?2 IS NULL OR label = ?2) ORDER BY id");
    Run *run;

    query_reference(&query, filter.build);
    query_text(&query, filter.label);
    while (query_row(&query) && (run = ARRAY_ADD(arena, runs))) {
        run->id = column_integer(&query);
        run->build = column_integer(&query);
        run->label = column_text(&query, arena);
        run->command = column_text(&query, arena);
        run->host = column_text(&query, arena);
        run->time = column_integer(&query);
        run->seconds = column_real(&query);
        run->status = (int)column_integer(&query);
        run->kind = column_text(&query, arena);
        run->functions = (size_t)column_integer(&query);
        run->weight = column_real(&query);
        run->profile = column_integer(&query);
    }
    return query_finish(&query, error) && arena_check(arena, error);
}

static int compare_newest_first(const void *left, const void *right)
{
    const Run *a = left, *b = right;

    if (a->build != b->build)
        return a->build < b->build ? 1 : -1;
    return (a->id < b->id) - (a->id > b->id);
}

static bool sum_runs(Store *store, const Runs *runs, const Progress *progress, Sum *sum,
                     size_t *summed, Error *error)
{
    size_t superseded = 0;
    Error mismatch;
    bool ok = true;

    for (size_t i = 0; ok && i < runs->count; i++) {
        Profile one = {0};
        const char *input = arena_format(&store->arena, "run %" PRId64, runs->items[i].id);

        ok = store_get_profile(store, runs->items[i].profile, &one, error) &&
             interrupts_check(error);
        if (ok && profile_compatible(&sum->head, sum->first_input, &one, input, &mismatch)) {
            /* Programs of one LLVM build may each have their own version of a function. */
            bool current = runs->items[i].build == runs->items[0].build && one.kind != PROFILE_GCC;

            ok = current ? sum_add_profile(sum, &one, input, WEIGHT_ONE, error)
                         : sum_add_older(sum, &one, input, &superseded, error);
            ++*summed;
        }
        profile_free(&one);
    }
    if (ok && *summed < runs->count)
        progress_tell(progress, PROGRESS_WARNING, "left out %zu older run%s: %s",
                      runs->count - *summed, plural(runs->count - *summed), mismatch.message);
    if (ok && superseded)
        progress_tell(
            progress, PROGRESS_WARNING,
            "left out %zu record%s from older builds, of functions that have changed since",
            superseded, plural(superseded));
    return ok;
}

bool store_sum_runs(Store *store, RunFilter filter, const Progress *progress, Profile *total,
                    size_t *summed, Error *error)
{
    Arena arena = {0};
    Runs runs = {0};
    Sum sum = {0};
    bool ok = store_list_runs(store, &arena, filter, &runs, error);

    *summed = 0;
    if (ok && !runs.count)
        ok = FAIL(error, "the store in %s has no %s", store->folder,
                  filter.build || filter.label
                      ? "such runs; `hone list` shows those it has"
                      : "runs; use `hone build --instrument -- CMD` and then `hone run -- CMD`, "
                        "or name the profiles to merge");
    if (ok) {
        qsort(runs.items, runs.count, sizeof *runs.items, compare_newest_first);
        ok = sum_runs(store, &runs, progress, &sum, summed, error) &&
             sum_finish(&sum, progress, total, error);
    }
    sum_free(&sum);
    arena_free(&arena);
    return ok;
}
