#include "workflow/undecided.h"

#include "base/file.h"
#include "base/path.h"
#include "store/verdict.h"

#include <dirent.h>
#include <unistd.h>

#define START_AFRESH "run `hone optimize` without --resume"

enum { NOTE_VERSION = 1 };

static const char *note_path(Arena *arena, const Store *store)
{
    return path_join(arena, store->folder, "optimize" COPIES_SUFFIX "/undecided.json");
}

static json_t *json_of_commands(const OptimizeRequest *request)
{
    return json_pack("{so so so so so so so sb}", "build", json_text(request->build), "clean",
                     json_text(request->clean), "runs", json_words(&request->runs), "checks",
                     json_words(&request->checks), "serve", json_text(request->server.command),
                     "ready", json_text(request->server.ready), "pattern",
                     json_text(request->metric.pattern), "higher",
                     request->metric.higher_is_better);
}

static const char *optional_text(Arena *arena, const json_t *object, const char *key)
{
    return json_to_text(arena, json_object_get(object, key));
}

static bool is_source(const char *path)
{
    return text_matches(path_name(path),
                        LIST("*.[chCHsSyl]", "*.cc", "*.hh", "*.[chit]pp", "*.[chi]xx", "*.[ch]++",
                             "*.cppm", "*.in[cl]", "*.tcc", "*.def", "*.asm", "*.rs", "*.[fF]",
                             "*.[fF][09][0-9]", "*.ld", "*.lds", "*[Mm]akefile", "*.mk", "*.a[cm]",
                             "CMakeLists.txt", "CMakeCache.txt", "*.cmake", "meson.build",
                             "build.ninja", "Cargo.toml", "Cargo.lock"));
}

/* "" for a file that cannot be read. */
static Digest digest_if_present(const char *path)
{
    Digest digest;

    return digest_file(path, &digest, &(Error){0}) ? digest : (Digest){0};
}

static void list_one_folder(Arena *arena, const char *folder, Words *paths)
{
    DIR *listing = opendir(folder);

    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));)
        words_add(arena, paths, path_join(arena, folder, entry->d_name));
    closedir(listing);
}

/* An object of digests: of the sources below the build's folder, and of those beside any file that
 * it compiled elsewhere. */
static json_t *survey_sources(const Workshop *workshop, Error *error)
{
    const Build *plain = &workshop->result->variants[VARIANT_PLAIN].build;
    const char *directory = plain->directory;
    Arena arena = {0};
    Words folders = {0}, paths = {0};
    FolderFilter filter = {.skip = workshop->store->folder, .lenient = true, .links = true};

    for (size_t i = 0; i < plain->sources.count; i++)
        if (!path_below(directory, plain->sources.items[i]))
            words_add_once(&arena, &folders, path_folder(&arena, plain->sources.items[i]));
    for (size_t i = 0; i < folders.count; i++)
        list_one_folder(&arena, folders.items[i], &paths);

    json_t *sources = folder_list(&arena, directory, filter, &paths, error) ? json_object() : NULL;
    for (size_t i = 0; sources && i < paths.count; i++) {
        json_t *key = is_source(paths.items[i]) ? json_text(paths.items[i]) : NULL;

        if (key)
            json_object_set_new(sources, json_string_value(key),
                                json_string(digest_if_present(paths.items[i]).hex));
        json_decref(key);
    }
    arena_free(&arena);
    return sources;
}

/* A candidate is only timed, so it needs no objects. */
static json_t *json_of_copies(const Variant *variant, bool is_plain)
{
    json_t *copies = json_array();

    for (size_t i = 0; i < variant->snapshot.count; i++) {
        const SavedFile *file = &variant->snapshot.items[i];

        if (!is_plain && !(variant->undecided && file->runnable)) {
            unlink(file->copy);
            continue;
        }
        json_array_append_new(
            copies, json_pack("{so so sI sb sb ss}", "path", json_text(file->path), "copy",
                              json_text(file->copy), "modified", (json_int_t)file->modified_ns,
                              "runnable", file->runnable, "linked", file->linked, "digest",
                              digest_if_present(file->copy).hex));
    }
    return copies;
}

static json_t *json_of_variants(const Optimization *result)
{
    json_t *variants = json_array();

    for (size_t kind = 0; kind < result->variant_count; kind++) {
        const Variant *variant = &result->variants[kind];

        json_array_append_new(
            variants,
            json_pack("{ss sb sb so so ss so}", "name", variant->name, "built", variant->built,
                      "rejected", variant->rejected, "dropped",
                      json_text(variant->undecided ? NULL : variant->dropped), "recipe",
                      json_text(variant->undecided ? variant->recipe_path : NULL), "digest",
                      variant->undecided ? digest_if_present(variant->recipe_path).hex : "",
                      "copies", json_of_copies(variant, kind == VARIANT_PLAIN)));
    }
    return variants;
}

bool undecided_save(Workshop *workshop, Error *error)
{
    Arena *arena = workshop->arena;
    const OptimizeRequest *request = workshop->request;
    const Optimization *result = workshop->result;
    const Build *plain = &result->variants[VARIANT_PLAIN].build;
    json_t *sources = survey_sources(workshop, error);

    return sources &&
           json_save_file(note_path(arena, workshop->store),
                          json_pack("{si so so sf sf so so sb so so so}", "version", NOTE_VERSION,
                                    "directory", json_text(plain->directory), "commands",
                                    json_of_commands(request), "ready_seconds",
                                    request->server.ready_seconds, "budget", request->budget,
                                    "output", json_text(request->output), "profile",
                                    json_text(result->profile_path), "reproducible",
                                    workshop->reproducible, "compiled", json_words(&plain->sources),
                                    "sources", sources, "variants", json_of_variants(result)),
                          error);
}

static json_t *read_note(Arena *arena, const Store *store, Error *error)
{
    const char *path = note_path(arena, store);

    if (!file_exists(path)) {
        error_set(error, ERROR_FAILED,
                  "there is nothing to resume: candidates are kept only when the last timing was "
                  "unclear; " START_AFRESH);
        return NULL;
    }

    json_t *note = json_read_file(path, error);
    const json_t *commands = json_object_get(note, "commands");
    size_t variants = json_array_size(json_object_get(note, "variants"));
    if (json_get_integer(note, "version") == NOTE_VERSION && variants > VARIANT_PGO &&
        variants <= VARIANT_COUNT && optional_text(arena, commands, "build") &&
        json_get_words(arena, commands, "runs").count)
        return note;
    json_decref(note);
    error_set(error, ERROR_FAILED, "%s is damaged, or another release wrote it; " START_AFRESH,
              path);
    return NULL;
}

bool undecided_fill_request(Store *store, Arena *arena, OptimizeRequest *request, Error *error)
{
    json_t *note =
        store_lock_builds(store, request->progress, error) ? read_note(arena, store, error) : NULL;

    if (!note)
        return false;

    const json_t *commands = json_object_get(note, "commands");
    json_t *given = json_of_commands(request), *none = json_of_commands(&(OptimizeRequest){0});
    bool agrees = json_equal(given, none) || json_equal(given, commands);

    request->build = optional_text(arena, commands, "build");
    request->clean = optional_text(arena, commands, "clean");
    request->runs = json_get_words(arena, commands, "runs");
    request->checks = json_get_words(arena, commands, "checks");
    if (!request->server.command)
        request->server =
            (Server){.command = optional_text(arena, commands, "serve"),
                     .ready = optional_text(arena, commands, "ready"),
                     .ready_seconds = json_number_value(json_object_get(note, "ready_seconds"))};
    request->metric =
        (Metric){optional_text(arena, commands, "pattern"), json_get_flag(commands, "higher")};
    if (!request->output)
        request->output = optional_text(arena, note, "output");
    if (request->budget <= 0)
        request->budget = RESUME_BUDGET_FACTOR * json_number_value(json_object_get(note, "budget"));
    json_decref(given);
    json_decref(none);
    json_decref(note);
    return (agrees || FAIL_USAGE(error, "--resume goes on with the last run's commands, and these "
                                        "differ; leave them out, or leave out --resume")) &&
           arena_check(arena, error);
}

static bool has_digest(const char *path, const json_t *entry)
{
    return text_equal(digest_if_present(path).hex,
                      json_string_value(json_object_get(entry, "digest")));
}

static bool check_kept(const char *path, const json_t *entry, Error *error)
{
    return has_digest(path, entry) ||
           FAIL(error, "cannot resume: the kept copy %s is changed or gone; " START_AFRESH, path);
}

static bool load_copy(Arena *arena, const json_t *entry, Variant *variant, bool is_plain,
                      Error *error)
{
    SavedFile *file = ARRAY_ADD(arena, &variant->snapshot);

    if (!file)
        return FAIL_MEMORY(error);
    *file = (SavedFile){json_get_text(arena, entry, "path"), json_get_text(arena, entry, "copy"),
                        json_get_integer(entry, "modified"), json_get_flag(entry, "runnable"),
                        json_get_flag(entry, "linked")};
    return check_kept(file->copy, entry, error) &&
           (!is_plain || !file->runnable || has_digest(file->path, entry) ||
            FAIL(error,
                 "cannot resume: %s is no longer the plain build that was timed; make that again "
                 "with `hone build -- CMD`, or " START_AFRESH,
                 path_shorten(variant->build.directory, file->path)));
}

static bool load_variant(Arena *arena, const json_t *entry, Variant *variant, bool is_plain,
                         Error *error)
{
    const json_t *copies = json_object_get(entry, "copies");

    variant->name = json_get_text(arena, entry, "name");
    variant->built = json_get_flag(entry, "built");
    variant->rejected = json_get_flag(entry, "rejected");
    variant->recipe_path = optional_text(arena, entry, "recipe");
    if (!is_plain && !variant->recipe_path)
        variant->dropped = json_get_text(arena, entry, "dropped");
    for (size_t i = 0; i < json_array_size(copies); i++)
        if (!load_copy(arena, json_array_get(copies, i), variant, is_plain, error))
            return false;
    return !variant->recipe_path || check_kept(variant->recipe_path, entry, error);
}

/* The first key whose value the other object does not share, or NULL. */
static const char *first_unshared(json_t *object, const json_t *other)
{
    const char *key;
    json_t *value;

    json_object_foreach(object, key, value)
    {
        if (!json_equal(value, json_object_get(other, key)))
            return key;
    }
    return NULL;
}

static bool check_sources(const Workshop *workshop, const json_t *note, Error *error)
{
    const Build *plain = &workshop->result->variants[VARIANT_PLAIN].build;
    json_t *then = json_object_get(note, "sources"), *now = survey_sources(workshop, error);

    if (!now)
        return false;

    const char *changed = first_unshared(then, now), *added = first_unshared(now, then);
    bool ok = (!changed && !added) ||
              FAIL(error, "cannot resume: %s has %s since the candidates were built; " START_AFRESH,
                   path_shorten(plain->directory, changed ? changed : added),
                   changed ? "changed" : "been added");
    json_decref(now);
    return ok;
}

/* Those of the store's that are the plain build's. */
static bool load_outputs(Workshop *workshop, Variant *plain, Error *error)
{
    Outputs *outputs = &plain->build.outputs;
    size_t kept = 0;

    if (!store_get_outputs(workshop->store, workshop->arena, outputs, error))
        return false;
    for (size_t i = 0; i < outputs->count; i++)
        if (snapshot_find(&plain->snapshot, outputs->items[i].path))
            outputs->items[kept++] = outputs->items[i];
    outputs->count = kept;
    return true;
}

static bool load_note(Workshop *workshop, const json_t *note, Error *error)
{
    Arena *arena = workshop->arena;
    Optimization *result = workshop->result;
    Variant *plain = &result->variants[VARIANT_PLAIN];
    const json_t *variants = json_object_get(note, "variants");
    const char *directory = json_get_text(arena, note, "directory"), *here;

    if (!path_current(arena, &here, error))
        return false;
    if (!text_equal(here, directory))
        return FAIL(error,
                    "cannot resume: the candidates were built in %s; go there, or " START_AFRESH,
                    directory);
    result->variant_count = json_array_size(variants);
    result->profile_path = optional_text(arena, note, "profile");
    workshop->reproducible = json_get_flag(note, "reproducible");
    for (size_t kind = 0; kind < VARIANT_COUNT; kind++)
        result->variants[kind].build.directory = directory;
    plain->build.sources = json_get_words(arena, note, "compiled");
    if (!check_sources(workshop, note, error))
        return false;
    for (size_t kind = 0; kind < result->variant_count; kind++)
        if (!load_variant(arena, json_array_get(variants, kind), &result->variants[kind],
                          kind == VARIANT_PLAIN, error))
            return false;
    return load_outputs(workshop, plain, error) &&
           store_get_verdict(workshop->store, &result->earlier_verdict, error) &&
           arena_check(arena, error);
}

bool undecided_load(Workshop *workshop, Error *error)
{
    json_t *note = read_note(workshop->arena, workshop->store, error);
    bool ok = note && load_note(workshop, note, error);

    json_decref(note);
    return ok;
}
