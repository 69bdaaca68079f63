#include "workflow/dossier_shared.h"

#include "base/file.h"
#include "base/path.h"
#include "pause/naming.h"
#include "store/losses.h"
#include "store/verdict.h"

#include <unistd.h>

#define STUDY_FILE "study.json"

typedef enum { INPUT_PROFILE, INPUT_STORE, INPUT_RECORDING, INPUT_RESULT } InputKind;

void dossier_note(Dossier *dossier, const char *text)
{
    progress_tell(dossier->request->progress, PROGRESS_WARNING, "%s", text);
    words_add(&dossier->arena, &dossier->notes, arena_text(&dossier->arena, text));
}

/* A study's folder or its table leads to its JSON, and `path` is changed to that. */
static InputKind recognize(Arena *arena, const char **path)
{
    char start[128] = "";
    struct stat status;

    if (file_exists(path_join(arena, *path, STORE_FILE)))
        return INPUT_STORE;
    if (file_exists(path_join(arena, *path, STUDY_FILE))) {
        *path = path_join(arena, *path, STUDY_FILE);
        return INPUT_RESULT;
    }
    /* A look at a pipe would use up its start. */
    if (stat(*path, &status) == 0 && S_ISREG(status.st_mode))
        file_peek(*path, start, sizeof start - 1);
    if (text_starts_with(start, "sampling,rate,")) {
        *path = path_join(arena, path_folder(arena, *path), STUDY_FILE);
        return INPUT_RESULT;
    }
    if (strstr(start, "\"hone-recording\""))
        return INPUT_RECORDING;
    return start[strspn(start, " \t\r\n")] == '{' ? INPUT_RESULT : INPUT_PROFILE;
}

static bool is_study(json_t *json)
{
    json_t *any;
    double number;

    return json_unpack(json, "{s{sF} s{sF} s{so} s{so}}", "exact", "speedup", &number, "training",
                       "speedup", &number, "bursty", "rates", &any, "uniform", "rates", &any) == 0;
}

static bool is_verdict(json_t *json)
{
    return json_is_string(json_object_get(json, "kept")) &&
           json_is_array(json_object_get(json, "candidates"));
}

static bool add_result(Dossier *dossier, const char *path, Error *error)
{
    json_t *json = json_read_file(path, error);
    bool ok = json;

    if (ok && is_study(json)) {
        dossier->studies = dossier->studies ? dossier->studies : json_array();
        json_object_set_new(json, "path", json_text(path));
        ok = json_array_append(dossier->studies, json) == 0 || FAIL_MEMORY(error);
    } else if (ok && is_verdict(json)) {
        ok = !dossier->verdict ||
             FAIL_USAGE(error, "%s is a second verdict, and a report has one; leave it out", path);
        dossier->verdict = ok ? json_incref(json) : dossier->verdict;
    } else if (ok) {
        ok = FAIL(error,
                  "%s is JSON, but not that of `hone study` or `hone optimize`; for `hone pause`, "
                  "name the recording that its -o keeps",
                  path);
    }
    json_decref(json);
    return ok;
}

static bool add_recording(Dossier *dossier, const char *path, Error *error)
{
    PauseExhibit *pause = arena_alloc(&dossier->arena, 1, sizeof *pause);
    PauseExhibit **listed = pause ? ARRAY_ADD(&dossier->arena, &dossier->pauses) : NULL;
    SymbolFiles files = {0};

    if (!listed)
        return FAIL_MEMORY(error);
    *listed = pause;
    pause->path = path;
    if (!recording_load(path, &pause->recording, error))
        return false;
    if (!dossier->request->values)
        recording_drop_values(&pause->recording);
    else if (!pause->recording.has_values)
        dossier_note(dossier, arena_format(&dossier->arena,
                                           "%s holds no values; record with --values", path));

    bool ok =
        name_from_this_machine(&pause->recording, &files, dossier->request->progress, error) &&
        findings_make(&pause->recording, &(Words){0}, &pause->findings, error);
    arena_free(&files.arena);
    return ok;
}

/* The problem may quote the file, and so is not for the page. */
static void note_left_out(Dossier *dossier, const char *what, const Error *problem)
{
    const char *text = arena_format(&dossier->arena, "left out the store's %s", what);

    progress_tell(dossier->request->progress, PROGRESS_WARNING, "%s: %s", text, problem->message);
    words_add(&dossier->arena, &dossier->notes,
              arena_format(&dossier->arena, "%s, which cannot be read", text));
}

static void add_note(void *context, ProgressKind kind, const char *text)
{
    Dossier *dossier = context;

    if (kind == PROGRESS_WARNING)
        dossier_note(dossier, text);
    else
        progress_tell(dossier->request->progress, kind, "%s", text);
}

static bool note_losses(Store *store, Dossier *dossier, Error *error)
{
    Losses losses = {0};

    if (!store_list_losses(store, &dossier->arena, (RunFilter){0}, &losses, error))
        return false;
    losses_tell(&losses, &(Progress){.tell = add_note, .context = dossier});
    return true;
}

/* A damaged verdict or study costs only its own section. */
static bool add_store(Store *store, Dossier *dossier, Error *error)
{
    Arena *arena = &dossier->arena;
    const char *study = path_join(arena, store->folder, "study/" STUDY_FILE);
    Error problem;

    dossier->store_folder = store->folder;
    if (!dossier->verdict && !store_get_verdict(store, &dossier->verdict, &problem))
        note_left_out(dossier, "verdict", &problem);
    if (file_exists(study) && !add_result(dossier, study, &problem))
        note_left_out(dossier, "study", &problem);
    return applied_build_find_newest(store, arena, &dossier->applied, error) &&
           store_list_runs(store, arena, (RunFilter){0}, &dossier->runs, error) &&
           note_losses(store, dossier, error) && dossier_add_stored_profiles(store, dossier, error);
}

static bool check_own_store(Store *store, const char *path, Error *error)
{
    struct stat ours, named;

    return (stat(store->folder, &ours) == 0 && stat(path, &named) == 0 &&
            ours.st_dev == named.st_dev && ours.st_ino == named.st_ino) ||
           FAIL_USAGE(error, "%s is another store; to report it, set HONE_DIR=%s", path,
                      shell_quote(&store->arena, path));
}

bool dossier_gather(Store *store, const DossierRequest *request, Dossier *dossier, Error *error)
{
    Words profiles = {0};
    bool ok = true, of_store = !request->inputs.count;

    dossier->request = request;
    for (size_t i = 0; ok && i < request->inputs.count; i++) {
        const char *path = request->inputs.items[i];

        if (access(path, R_OK) != 0)
            return FAIL_ERRNO(error, "cannot read %s", path);

        InputKind kind = recognize(&dossier->arena, &path);
        of_store |= kind == INPUT_STORE;
        if (kind == INPUT_PROFILE)
            words_add_once(&dossier->arena, &profiles, path);
        else
            ok = kind == INPUT_STORE       ? check_own_store(store, path, error)
                 : kind == INPUT_RECORDING ? add_recording(dossier, path, error)
                                           : add_result(dossier, path, error);
    }
    if (ok && of_store && profiles.count)
        return FAIL_USAGE(
            error,
            "name the store or profiles, not both; `hone add %s` puts that one into the store",
            shell_quote(&dossier->arena, profiles.items[0]));
    ok = ok && (of_store ? add_store(store, dossier, error)
                         : dossier_add_files(store, dossier, &profiles, error));
    if (ok && !dossier->verdict && !dossier->studies && !dossier->exhibit_count &&
        !dossier->pauses.count)
        return FAIL(error,
                    "there is nothing to report in %s; fill it with `hone optimize`, `hone run` or "
                    "`hone add`, or name a profile or a pause recording",
                    store->folder);
    return ok && arena_check(&dossier->arena, error);
}

bool exhibit_is_part(const Exhibit *exhibit)
{
    return exhibit->origin == ORIGIN_WORKLOAD || exhibit->origin == ORIGIN_LABEL;
}

void dossier_free(Dossier *dossier)
{
    for (size_t i = 0; i < dossier->call_pairs.count; i++)
        arena_free(&dossier->call_pairs.items[i].comparison.arena);
    for (size_t i = 0; i < dossier->exhibit_count; i++) {
        Exhibit *exhibit = &dossier->exhibits[i];

        arena_free(&exhibit->calls.arena);
        hone_profile_free(exhibit->profile);
        if (exhibit->program && !exhibit_is_part(exhibit))
            program_map_free(&exhibit->program->map);
    }
    for (size_t i = 0; i < dossier->pauses.count; i++) {
        findings_free(&dossier->pauses.items[i]->findings);
        recording_free(&dossier->pauses.items[i]->recording);
    }
    survey_free(&dossier->survey);
    json_decref(dossier->verdict);
    json_decref(dossier->studies);
    arena_free(&dossier->arena);
}
