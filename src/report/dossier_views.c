/* The page's data is mostly the JSON of the other commands, so the two always agree. */
#include "report/dossier_views.h"

#include "analysis/symbols.h"
#include "base/digest.h"
#include "base/path.h"
#include "report/call_views.h"
#include "report/listings.h"
#include "report/pause_views.h"
#include "report/profile_views.h"
#include "report/shareable.h"
#include "report/workload_views.h"

#include <time.h>

/* Of each profile. A part of the store's runs lists fewer functions, since their sum has all. */
enum {
    MOST_LISTINGS = 100,
    MOST_FUNCTIONS_OF_PART = 1000,
    MOST_SITES = 1000,
    MOST_CHANGED_SITES = 100
};

typedef struct {
    Arena arena;
    Sources sources;
    const Dossier *dossier;
    json_t *names; /* of functions */
    Table name_index;
    Error *error;
} Viewer;

/* Optimize's own builds are told by its verdict. */
static bool has_own_build(const Dossier *dossier)
{
    const AppliedBuild *found = &dossier->applied;

    return found->files && (found->build.profile_name || !dossier->verdict);
}

static json_t *json_of_applied_build(Arena *arena, const AppliedBuild *found)
{
    const Applied *applied = &found->applied;
    json_t *misses = json_array();

    for (size_t i = 0; i < applied->hottest_count; i++)
        json_array_append_new(
            misses, json_pack("{so sf ss}", "function",
                              json_text(readable_name(arena, applied->hottest[i].function)),
                              "share", applied->hottest[i].share, "reason",
                              applied->hottest[i].fate == FATE_CHANGED ? "changed" : "unmatched"));
    return json_pack(
        "{sI sI so so sf sf so so so so so so}", "build", (json_int_t)found->build.id, "time",
        (json_int_t)found->build.time, "profile", json_text(found->build.profile_name), "files",
        json_count(found->files), "profile_applied", applied->share, "carried", applied->carried,
        "functions_applied", json_count(applied->functions_applied), "functions_missed",
        json_count(applied->functions_missed), "unprofiled_files", json_count(found->unprofiled),
        "functions_unknown", json_count(found->unknown.functions.count), "foreign_objects",
        json_words(&found->unknown.objects), "misses", misses);
}

/* A large page opens as fast as it can be read, so each name is there once for all profiles. */
static json_t *share_name(Viewer *viewer, json_t *name)
{
    uint64_t key = digest_name(json_string_value(name));
    size_t index;

    for (size_t probe = 0; table_next(&viewer->name_index, key, &probe, &index);)
        if (json_equal(json_array_get(viewer->names, index), name))
            return json_count(index);
    index = json_array_size(viewer->names);
    viewer->arena.exhausted |= json_array_append(viewer->names, name) != 0;
    table_add(&viewer->arena, &viewer->name_index, key, index);
    return json_count(index);
}

/* Likewise it has only what it shows. */
static void slim_function(Viewer *viewer, json_t *function)
{
    json_t *name = json_object_get(function, "function");

    if (name)
        json_object_set_new(function, "name", share_name(viewer, name));
    for (const char *const *key = LIST("function", "symbol", "id", "hash", "object", "marked");
         *key; key++)
        json_object_del(function, *key);
    for (const char *const *key = LIST("file", "line", "context_sensitive"); *key; key++)
        if (json_is_null(json_object_get(function, *key)) ||
            json_is_false(json_object_get(function, *key)))
            json_object_del(function, *key);
}

static json_t *json_of_slim_calls(const CallView *view)
{
    json_t *calls = json_of_calls(view);

    for (const char *const *key = LIST("sites", "messages"); *key; key++)
        for (size_t i = 0; i < json_array_size(json_object_get(calls, *key)); i++)
            json_object_del(json_array_get(json_object_get(calls, *key), i), "targets");
    return calls;
}

static void complete_functions(Viewer *viewer, const Exhibit *exhibit, const Showing *showing,
                               SourceCounter *counter, json_t *list)
{
    const Profile *profile = &exhibit->profile->profile;

    for (size_t i = 0; i < json_array_size(list); i++) {
        const Function *function = &profile->functions.items[showing->shown.items[i].index];
        const MappedFunction *mapped = map_index_find(counter->index, profile, function);
        json_t *item = json_array_get(list, i);

        slim_function(viewer, item);
        if (mapped && mapped->line)
            json_object_update_new(item, json_pack("{so so}", "file", json_text(mapped->file),
                                                   "line", json_count(mapped->line)));
        if (mapped && i < MOST_LISTINGS)
            json_object_set_new(
                item, "listing",
                json_of_listing(&viewer->arena, &viewer->sources, exhibit, counter, function));
    }
}

static json_t *json_of_exhibit(Viewer *viewer, const Exhibit *exhibit)
{
    Arena scratch = {0};
    Showing showing = {.path = exhibit->name};
    CallView calls = {.calls = {&exhibit->calls}, .most = MOST_SITES};
    MapIndex index;
    SourceCounter counter;
    json_t *json = NULL;

    if (map_index_make(&scratch, &exhibit->program->map, &index) &&
        source_counter_make(&scratch, &exhibit->profile->profile, &index, &counter) &&
        showing_choose(&scratch, exhibit->profile, NULL,
                       exhibit_is_part(exhibit) ? MOST_FUNCTIONS_OF_PART : SIZE_MAX, &showing,
                       viewer->error) &&
        (!exhibit->calls.sites.count ||
         calls_measure(&exhibit->calls, &calls.shapes, viewer->error))) {
        json = json_of_showing(&showing);
        complete_functions(viewer, exhibit, &showing, &counter, json_object_get(json, "hottest"));
        json_object_update_new(
            json, json_pack("{so so sb ss si so}", "name", json_text(exhibit->name), "stored_runs",
                            json_count(exhibit->runs), "carried", exhibit->carried, "origin",
                            LIST("file", "runs", "applied", "workload", "label")[exhibit->origin],
                            "listed", MOST_LISTINGS, "calls",
                            exhibit->calls.sites.count ? json_of_slim_calls(&calls) : json_null()));
    }
    arena_free(&scratch);
    return json;
}

static json_t *json_of_distances(const Dossier *dossier)
{
    size_t count = dossier->compared.count;
    json_t *rows = json_array();

    for (size_t i = 0; i < count; i++) {
        json_t *row = json_array();

        for (size_t j = 0; j < count; j++)
            json_array_append_new(row, json_real(dossier->distances[i * count + j]));
        json_array_append_new(rows, row);
    }
    return json_pack("{so so}", "names", json_words(&dossier->compared), "rows", rows);
}

static json_t *json_of_call_pair(const CallPair *pair)
{
    CallView view = {.calls = {&pair->exhibits[0]->calls, &pair->exhibits[1]->calls},
                     .comparison = &pair->comparison,
                     .most = MOST_CHANGED_SITES};
    json_t *json = json_of_call_stability(&view);

    json_object_update_new(json,
                           json_pack("{s[oo] so}", "names", json_text(pair->exhibits[0]->name),
                                     json_text(pair->exhibits[1]->name), "changed_count",
                                     json_count(pair->comparison.changed.count)));
    return json;
}

static json_t *json_of_recording(Viewer *viewer, const PauseExhibit *pause)
{
    PauseView view = {&viewer->arena, &viewer->sources, &pause->recording, &pause->findings,
                      .path = pause->path};
    json_t *json = json_of_pause(&view);

    warn_of_gaps(&view, viewer->dossier->request->progress);
    json_object_set_new(json, "whole", json_of_shared_samples(&view));
    return json;
}

static json_t *json_of_shareable_survey(Viewer *viewer)
{
    SurveyView view = {.survey = &viewer->dossier->survey, .most_drift = USUAL_DISTANCE};

    if (!view.survey->count)
        return json_null();

    json_t *whole = json_of_survey(&view);
    json_t *shareable = whole ? json_shareable(&viewer->arena, whole) : NULL;
    json_decref(whole);
    return shareable;
}

json_t *json_of_dossier(const Dossier *dossier, Error *error)
{
    Viewer viewer = {.dossier = dossier, .names = json_array(), .error = error};
    json_t *profiles = json_array(), *pairs = json_array(), *pauses = json_array();
    const char *folder = NULL;
    bool ok = path_current(&viewer.arena, &folder, error);

    /* Jansson gives no reason when it fails, and has no other. */
    if (ok)
        error_set(error, ERROR_MEMORY, "out of memory");
    for (size_t i = 0; ok && i < dossier->exhibit_count; i++)
        ok = json_array_append_new(profiles, json_of_exhibit(&viewer, &dossier->exhibits[i])) == 0;
    for (size_t i = 0; ok && i < dossier->call_pairs.count; i++)
        ok = json_array_append_new(pairs, json_of_call_pair(&dossier->call_pairs.items[i])) == 0;
    for (size_t i = 0; ok && i < dossier->pauses.count; i++)
        ok = json_array_append_new(pauses, json_of_recording(&viewer, dossier->pauses.items[i])) ==
             0;

    json_t *json = json_pack(
        "{ss sI so so so so so so so so so so so so so so}", "version", hone_version(), "time",
        (json_int_t)time(NULL), "folder", json_text(folder), "store",
        json_text(dossier->store_folder), "inputs", json_words(&dossier->request->inputs), "notes",
        json_words(&dossier->notes), "runs", json_count(dossier->survey.fleet.runs), "verdict",
        json_shareable(&viewer.arena, dossier->verdict), "build",
        has_own_build(dossier) ? json_of_applied_build(&viewer.arena, &dossier->applied)
                               : json_null(),
        "names", viewer.names, "profiles", profiles, "survey", json_of_shareable_survey(&viewer),
        "distances", json_of_distances(dossier), "stability", pairs, "studies",
        dossier->studies ? json_shareable(&viewer.arena, dossier->studies) : json_array(), "pauses",
        pauses);
    if (!ok || !arena_check(&viewer.arena, error)) {
        json_decref(json);
        json = NULL;
    }
    arena_free(&viewer.arena);
    return json;
}

static Words sections_of(Arena *arena, const Dossier *dossier)
{
    bool has_calls = false;
    Words names = {0};

    for (size_t i = 0; i < dossier->exhibit_count; i++)
        has_calls |= dossier->exhibits[i].calls.sites.count > 0;

    const struct {
        const char *name;
        bool filled;
    } sections[] = {
        {"verdict", dossier->verdict},
        {"applied", dossier->verdict || has_own_build(dossier)},
        {"functions", dossier->exhibit_count},
        {"workloads", dossier->survey.count},
        {"calls", has_calls},
        {"study", dossier->studies},
        {"pauses", dossier->pauses.count},
    };
    for (size_t i = 0; i < COUNT_OF(sections); i++)
        if (sections[i].filled)
            words_add(arena, &names, sections[i].name);
    return names;
}

void text_of_report(Buffer *out, const Dossier *dossier, const char *output, size_t bytes)
{
    Arena arena = {0};
    Words sections = sections_of(&arena, dossier);

    buffer_format(out, "Wrote %s (%s kB): %s.\nNext: open it in a browser; it needs no network\n",
                  output, grouped(&arena, (bytes + 999) / 1000),
                  words_join(&arena, &sections, ", "));
    out->exhausted |= arena.exhausted;
    arena_free(&arena);
}

/* The keys here are a contract (docs/commands.md): add to them, never rename or remove. */
json_t *json_of_report(const Dossier *dossier, const char *output, size_t bytes)
{
    Arena arena = {0};
    Words sections = sections_of(&arena, dossier);
    json_t *json = json_pack("{so so so}", "output", json_text(output), "bytes", json_count(bytes),
                             "sections", json_words(&sections));

    arena_free(&arena);
    return json;
}
