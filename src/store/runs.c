#include "store/runs.h"

#include "abi/spool.h"
#include "analysis/sketch.h"
#include "store/database.h"
#include "store/ingredients.h"

#include <inttypes.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#define SELECT_RUNS                                                                                \
    "SELECT id, build, label, command, host, time, seconds, status, kind, functions, weight,"      \
    " profile, origin, live, build_id, sampled, rate, bursts, real_rate FROM runs"

bool run_filter_selects(const RunFilter *filter)
{
    return filter->build || filter->label || filter->host || filter->since || filter->until;
}

void run_ids_add(Arena *arena, RunIds *ids, int64_t id)
{
    int64_t *added = ARRAY_ADD(arena, ids);

    if (added)
        *added = id;
}

static bool write_run(Store *store, Run *run, Error *error)
{
    Query query = query_start(
        store,
        "REPLACE INTO runs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)");

    query_reference(&query, run->id);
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
    query_text(&query, run->origin);
    query_integer(&query, run->live);
    query_text(&query, run->build_id);
    query_integer(&query, run->sampled);
    query_real(&query, run->rate);
    query_integer(&query, run->bursts);
    query_real(&query, run->real_rate);
    if (!query_execute(&query, error))
        return false;
    run->id = sqlite3_last_insert_rowid(store->database);
    return true;
}

static void read_run(Query *query, Arena *arena, Run *run)
{
    run->id = column_integer(query);
    run->build = column_integer(query);
    run->label = column_text(query, arena);
    run->command = column_text(query, arena);
    run->host = column_text(query, arena);
    run->time = column_integer(query);
    run->seconds = column_real(query);
    run->status = (int)column_integer(query);
    run->kind = column_text(query, arena);
    run->functions = (size_t)column_integer(query);
    run->weight = column_real(query);
    run->profile = column_integer(query);
    run->origin = column_text(query, arena);
    run->live = column_integer(query);
    run->build_id = column_text(query, arena);
    run->sampled = column_integer(query);
    run->rate = column_real(query);
    run->bursts = column_integer(query);
    run->real_rate = column_real(query);
}

static bool find_profile_of(Store *store, int64_t run, int64_t *profile, Error *error)
{
    Query query = query_start(store, "SELECT profile FROM runs WHERE id = ?");

    query_integer(&query, run);
    *profile = query_row(&query) ? column_integer(&query) : 0;
    return query_finish(&query, error);
}

static bool put_sketch(Store *store, int64_t profile, Bytes sketch, Error *error)
{
    Query query = query_start(store, "INSERT OR IGNORE INTO sketches VALUES (?, ?)");

    query_integer(&query, profile);
    query_bytes(&query, sketch);
    return query_execute(&query, error);
}

bool store_get_sketch(Store *store, Arena *arena, int64_t profile, Bytes *sketch, Error *error)
{
    Query query = query_start(store, "SELECT sketch FROM sketches WHERE profile = ?");

    query_integer(&query, profile);
    *sketch = query_row(&query) ? column_bytes(&query, arena) : (Bytes){0};
    return query_finish(&query, error);
}

bool store_put_run(Store *store, Run *run, const PackedProfile *packed, Error *error)
{
    int64_t replaced;

    return find_profile_of(store, run->id, &replaced, error) &&
           store_put_packed(store, packed, &run->profile, error) &&
           (!packed->sketch.size || put_sketch(store, run->profile, packed->sketch, error)) &&
           write_run(store, run, error) &&
           (!replaced || store_release_profile(store, replaced, error));
}

bool store_pack_run_files(Arena *arena, Run *run, const Profile *profile, const ProfileFiles *files,
                          PackedProfile *packed, Error *error)
{
    Sketch sketch = sketch_of_profile(arena, profile);

    packed->sketch = sketch_encode(arena, &sketch);
    run->kind = profile_kind_name(profile->kind);
    run->functions = profile->functions.count;
    run->weight = (double)profile_weight(profile);
    run->sampled = profile->sampling.files;
    run->rate = (double)profile->sampling.most_rate / SPOOL_FULL_RATE;
    run->bursts = (int64_t)profile->sampling.bursts;
    run->real_rate = sampling_real_rate(&profile->sampling);
    return store_pack_files(arena, files, packed, error);
}

bool store_pack_run(Arena *arena, Run *run, Profile *profile, PackedProfile *packed, Error *error)
{
    ProfileFiles files = {0};

    return profile_encode(arena, profile, &(ProfileTarget){0}, &files, error) &&
           store_pack_run_files(arena, run, profile, &files, packed, error);
}

bool run_identify(Arena *arena, Run *run, Profile *profile, Error *error)
{
    struct utsname system;

    run->id = 0;
    run->host = arena_text(arena, uname(&system) == 0 ? system.nodename : "");
    run->time = time(NULL);
    run->origin = arena_format(arena, "run %s %" PRId64 " %.9f %d", run->host, run->time,
                               run->seconds, (int)getpid());
    profile->ingredients = (Ingredients){0};
    ingredients_add(&profile->arena, &profile->ingredients, ingredient_of_run(run));
    return arena_check(arena, error) && arena_check(&profile->arena, error);
}

bool store_add_run(Store *store, Run *run, Profile *profile, Error *error)
{
    Arena arena = {0};
    PackedProfile packed = {0};
    bool ok = store_pack_run(&arena, run, profile, &packed, error) && store_begin(store, error) &&
              store_end(store,
                        store_put_run(store, run, &packed, error) &&
                            store_put_ingredients(store, run->id, &profile->ingredients,
                                                  &(RunIds){0}, error),
                        error);

    arena_free(&arena);
    return ok;
}

/* Rows of other tables that still name it lead nowhere, as its id is never used again. */
bool store_remove_run(Store *store, const Run *run, Error *error)
{
    return database_execute_for(store, "DELETE FROM runs WHERE id = ?", run->id, error) &&
           store_forget_ingredients(store, run->id, error) &&
           store_release_profile(store, run->profile, error);
}

bool store_label_run(Store *store, int64_t id, const char *label, Error *error)
{
    Query query = query_start(store, "UPDATE runs SET label = ? WHERE id = ?");

    query_text(&query, label);
    query_integer(&query, id);
    return query_execute(&query, error);
}

static bool read_one(Query *query, Arena *arena, Run *run, Error *error)
{
    *run = (Run){0};
    if (query_row(query))
        read_run(query, arena, run);
    return query_finish(query, error);
}

bool store_find_run(Store *store, Arena *arena, const char *origin, Run *run, Error *error)
{
    Query query = query_start(store, SELECT_RUNS " WHERE origin = ?");

    query_text(&query, origin);
    return read_one(&query, arena, run, error);
}

bool store_get_run(Store *store, Arena *arena, int64_t id, Run *run, Error *error)
{
    Query query = query_start(store, SELECT_RUNS " WHERE id = ?");

    query_integer(&query, id);
    return read_one(&query, arena, run, error);
}

bool store_find_last_run(Store *store, int64_t *id, Error *error)
{
    return database_ask(store, "SELECT max(id) FROM runs", id, error);
}

bool store_list_runs(Store *store, Arena *arena, RunFilter filter, Runs *runs, Error *error)
{
    Query query = query_filtered(
        store,
        SELECT_RUNS WHERE_RUNS
        " AND id > ?7 AND (?8 OR NOT EXISTS (SELECT 1 FROM covers WHERE part = runs.id"
        "  AND EXISTS (SELECT 1 FROM runs" WHERE_RUNS " AND id = whole)))"
        " ORDER BY"
        " (SELECT time FROM builds WHERE ?6 AND builds.id = runs.build) DESC,"
        " CASE WHEN ?6 THEN build END DESC, id",
        filter);
    Run *run;

    query_integer(&query, filter.by_build);
    query_integer(&query, filter.after_run);
    query_integer(&query, filter.with_covered);
    while (query_row(&query) && (run = ARRAY_ADD(arena, runs)))
        read_run(&query, arena, run);
    return query_finish(&query, error) && arena_check(arena, error);
}
