/* A run's origin says which file it came from, wherever that file is by now. A spool file's is its
 * process, image and period; any other file's is the digest of its contents. */
#include "workflow/add_shared.h"

#include "base/child.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"
#include "format/foreign.h"
#include "format/gcc.h"
#include "format/llvm.h"
#include "format/sources.h"
#include "format/spool.h"
#include "store/binaries.h"
#include "store/builds.h"
#include "store/other.h"
#include "toolchain/adopt.h"
#include "toolchain/complete.h"

#include <inttypes.h>

/* A commit for each file would take longer than reading it; one for all would lock others out. */
static const double commit_seconds = 0.5;

/* A file that is larger is mapped, so that it takes no memory of its own. */
enum { MOST_COPIED_BYTES = 64 << 20 };

const char *adder_stored_path(const Adder *adder, Arena *arena, const char *path)
{
    return path_shorten(adder->store->home, path_absolute(arena, adder->directory, path));
}

bool adder_skip(Adder *adder, const char *path, Error *error)
{
    struct stat status;
    bool is_file = stat(path, &status) == 0 && !S_ISDIR(status.st_mode);

    if (error->code == ERROR_MEMORY) {
        input_free(&adder->input);
        sum_free(&adder->names);
        error_set(error, ERROR_FAILED, "%s: there is not enough memory to read it", path);
        if (is_file)
            error_append(error, ", as it has %jd MiB; if that is right, add it with more memory",
                         (intmax_t)(status.st_size >> 20));
    }

    SkippedFile *skipped = error->code == ERROR_INTERRUPTED
                               ? NULL
                               : ARRAY_ADD(adder->arena, &adder->addition->skipped);
    if (!skipped)
        return false;
    *skipped = (SkippedFile){path, arena_text(adder->arena, error->message)};
    progress_tell(adder->request->progress, PROGRESS_WARNING, "skipped %s", error->message);
    return !is_file || store_set_aside(adder->store, adder_stored_path(adder, adder->arena, path),
                                       skipped->reason, error);
}

/* For a file that could be read this time. */
static bool take_back(Adder *adder, Arrival *arrival, const char *path, Error *error)
{
    return store_set_aside(adder->store, adder_stored_path(adder, &arrival->arena, path), NULL,
                           error);
}

static bool blame(Arrival *arrival)
{
    arrival->is_at_fault = true;
    return false;
}

static bool identify_spool_file(Arrival *arrival, Bytes bytes, Error *error)
{
    Arena *arena = &arrival->arena;
    Run *run = &arrival->run;
    SpoolIdentity file;

    if (!spool_read_identity(bytes, &file, error))
        return FAIL_IN(error, "%s", arrival->source.path);
    run->origin = arena_format(arena, "spool %016" PRIx64 " %" PRIu64 " %" PRIu64, file.process,
                               file.image, file.period);
    run->live = !text_ends_with(arrival->source.path, SPOOL_SEALED_SUFFIX);
    run->label = *file.label ? arena_text(arena, file.label) : NULL;
    run->time = (int64_t)(file.started_ns / 1000000000);
    run->seconds = (double)file.elapsed_ns / 1e9;
    arrival->build_id = (Bytes){arena_copy(arena, file.build, file.build_size, 1), file.build_size};
    return true;
}

static void identify_by_digest(Adder *adder, Arrival *arrival, const char *path, Digest digest)
{
    size_t copy_number = adder->request->copy_number;
    Run *run = &arrival->run;
    struct stat status;

    run->origin = arena_format(&arrival->arena, "file %s", digest.hex);
    if (copy_number) {
        arrival->true_origin = run->origin;
        run->origin = arena_format(&arrival->arena, "copy %zu %zu", copy_number, adder->copies++);
    }
    if (stat(path, &status) == 0)
        run->time = status.st_mtime;
}

static bool identify(Adder *adder, Arrival *arrival, Bytes bytes, Error *error)
{
    if (spool_recognize(bytes))
        return identify_spool_file(arrival, bytes, error);
    identify_by_digest(adder, arrival, arrival->source.path, digest_bytes(bytes));
    if (gcda_recognize(bytes) || llvm_raw_recognize(bytes))
        growth_note_file(adder, arrival, &arrival->source, gcda_recognize(bytes));
    return true;
}

static bool decode(Adder *adder, Arrival *arrival, const ProfileFile *file, Error *error)
{
    const Source *source = &arrival->source;
    Input again = {0};
    Sum sum = {.batch.names_keeper = sum_begin(&adder->names, "")};
    /* A .gcda has its names in the files beside it. */
    bool ok = gcda_recognize(file->counts)
                  ? profile_read_into(source, &again, adder->request->progress, &sum, error)
                  : profile_decode_into(file, source->path, WEIGHT_ONE, adder->request->progress,
                                        &sum, error);

    /* They are kept as losses, and told once for all files. */
    for (; sum.head.notices.count; sum.head.notices.count--)
        notices_add(&arrival->arena, &arrival->notices,
                    sum.head.notices.items[sum.head.notices.count - 1]);
    ok = ok && sum_finish(&sum, adder->request->progress, &arrival->profile, error);
    sum_free(&sum);
    input_free(&again);
    return ok;
}

/* The store's record of a build says more of its compiles than the binary's stamp can. */
static bool find_build(Adder *adder, Arrival *arrival, Error *error)
{
    Profile *profile = &arrival->profile;
    StoredBuild build;

    if (!arrival->build_id.size && profile->binary_ids.count == 1)
        arrival->build_id = profile->binary_ids.items[0];
    if (arrival->build_id.size)
        arrival->run.build_id = bytes_as_hex(&arrival->arena, arrival->build_id);
    if (!store_find_binary(adder->store, arrival->build_id, &arrival->run.build, error) ||
        (!arrival->run.build &&
         !store_find_build_of(adder->store, profile, &arrival->run.build, error)) ||
        !store_get_build(adder->store, &arrival->arena, arrival->run.build, &build, error))
        return false;
    if (provenance_fits(&build.provenance, profile->kind))
        profile_set_provenance(profile, &build.provenance);
    return true;
}

/* What can be told before the counts are read. */
static bool may_be_later(const Run *run, const Run *stored)
{
    return !stored->id || (stored->live && (!run->live || run->seconds >= stored->seconds));
}

/* A live file's time advances only now and then, and its counts grow in between. */
bool run_is_later(const Run *run, const Run *stored)
{
    return may_be_later(run, stored) &&
           (!stored->id || !run->live || run->seconds > stored->seconds ||
            run->weight > stored->weight);
}

bool adder_keep_stored(Adder *adder, const Run *stored, Error *error)
{
    if (!adder->request->label || text_equal(adder->request->label, stored->label)) {
        adder->addition->unchanged++;
        return true;
    }
    adder->addition->updated++;
    return store_label_run(adder->store, stored->id, adder->request->label, error);
}

static bool save(Adder *adder, Arrival *arrival, Error *error)
{
    Run *run = &arrival->run;

    run->command = adder_stored_path(adder, &arrival->arena, arrival->source.path);
    run->host = arrival->stored.id ? arrival->stored.host : "";
    /* A file that no longer changes is told by its origin, which spares hashing it again. */
    if (!run->live)
        arrival->packed.digest = digest_bytes(bytes_of_text(run->origin));
    if (!find_build(adder, arrival, error))
        return false;
    adder_find_losses(adder, arrival, run);
    return adder_submit(adder, arrival, error);
}

bool adder_find_stored(Adder *adder, Arrival *arrival, Error *error)
{
    const PendingRun *pending = &adder->pending;
    bool is_pending =
        pending->waiting && text_equal(pending->arrival.run.origin, arrival->run.origin);

    return arena_check(&arrival->arena, error) && (!is_pending || adder_flush(adder, error)) &&
           store_find_run(adder->store, &arrival->arena, arrival->run.origin, &arrival->stored,
                          error);
}

/* The counts are left unread if the store surely has them. */
static bool read_contents(Adder *adder, Arrival *arrival, Error *error)
{
    ProfileFile file = {.name = arrival->source.name, .counts = adder->input.bytes};

    return (identify(adder, arrival, file.counts, error) || blame(arrival)) &&
           adder_find_stored(adder, arrival, error) &&
           (!may_be_later(&arrival->run, &arrival->stored) ||
            (store_lend_map(adder->store, &adder->maps, &file, error) &&
             (decode(adder, arrival, &file, error) || blame(arrival))));
}

static bool read_file(Adder *adder, Arrival *arrival, Error *error)
{
    const char *path = arrival->source.path;
    struct stat status;

    /* A live file is always copied, so that its identity and counts are of one moment. */
    adder->input.may_map = !text_ends_with(path, SPOOL_LIVE_SUFFIX) && stat(path, &status) == 0 &&
                           status.st_size > MOST_COPIED_BYTES;
    if (!spool_open_present(&arrival->arena, &adder->input, &arrival->source.path, error)) {
        spool_explain_denial(path, error);
        return blame(arrival);
    }

    bool ok = read_contents(adder, arrival, error);
    return (input_close(&adder->input, error) || blame(arrival)) && ok;
}

static bool add_contents(Adder *adder, Arrival *arrival, Error *error)
{
    const Run *stored = &arrival->stored;

    if (!take_back(adder, arrival, arrival->source.path, error))
        return false;
    if (!may_be_later(&arrival->run, stored))
        return adder_keep_stored(adder, stored, error);
    if (!complete_counts(adder->store, adder->request->progress, &arrival->profile, error))
        return false;
    arrival->run.weight = (double)profile_weight(&arrival->profile);
    if (run_is_later(&arrival->run, stored))
        return save(adder, arrival, error);
    adder_find_losses(adder, arrival, stored);
    return arena_check(&arrival->arena, error) &&
           adder_keep_losses(adder, stored->origin, &arrival->losses, error) &&
           adder_keep_stored(adder, stored, error);
}

/* Faults of the file skip it. Faults of the store are errors. */
static bool add_file(Adder *adder, const Source *source, Error *error)
{
    Arrival arrival = {.source = *source, .listed = source->path};
    bool ok = read_file(adder, &arrival, error) && add_contents(adder, &arrival, error);
    bool is_at_fault = arrival.is_at_fault;

    arrival_free(&arrival);
    return ok || (is_at_fault && adder_skip(adder, source->path, error));
}

/* Marks the files that are `unsound`, and keeps the digests of the others. A sum that ran out of
 * memory is of no more use, so it is begun again without that file. */
static bool sum_objects(Adder *adder, const Source *sources, size_t count, bool *unsound,
                        Digest *digests, Sum *sum, Error *error)
{
    for (size_t next = 0; next < count;) {
        size_t i = next++;

        if (unsound[i] ||
            (profile_read_into(&sources[i], &adder->input, adder->request->progress, sum, error) &&
             digest_file(sources[i].path, &digests[i], error)))
            continue;
        unsound[i] = true;
        if (error->code == ERROR_MEMORY) {
            sum_free(sum);
            next = 0;
        }
        if (!adder_skip(adder, sources[i].path, error))
            return false;
    }
    return true;
}

/* Two runs with equal counts differ only in their lists, which are not in the .gcda files. */
static Digest with_ingredients(Arrival *arrival, Digest digest)
{
    Arena *arena = &arrival->arena;
    const Ingredients *list = &arrival->profile.ingredients;

    return ingredients_name_a_run(list)
               ? digest_bytes(bytes_of_text(
                     arena_format(arena, "%s %s", digest.hex, ingredients_to_text(arena, list))))
               : digest;
}

/* Some objects of a profile have only a part of each run that it lists. */
static bool save_objects(Adder *adder, Arrival *arrival, Error *error)
{
    if (arrival->stored.id)
        return adder_keep_stored(adder, &arrival->stored, error);
    if (arrival->profile.ingredients.shares && adder->request->copy_number)
        arrival->profile.ingredients = (Ingredients){0};
    if (!arrival->profile.ingredients.shares)
        return save(adder, arrival, error);
    error_set(error, ERROR_FAILED,
              "%s: it is only a part of a profile that Hone wrote, so the store could not count "
              "its runs once. Add the whole folder. To add just this part, `hone merge` it into a "
              "new folder and add that",
              arrival->listed);
    return adder_skip(adder, arrival->listed, error);
}

/* The objects of one run of GCC's. `folder` names it. */
static bool add_objects(Adder *adder, const Source *sources, size_t count, const char *folder,
                        Error *error)
{
    const char *path = count > 1 ? folder : sources->path;
    Arrival arrival = {.source.path = path, .listed = path};
    bool *unsound = arena_alloc(&arrival.arena, count, sizeof *unsound);
    Digest *digests = arena_alloc(&arrival.arena, count, sizeof *digests), chain[2] = {0};
    size_t sound = 0;
    Sum sum = {0};
    bool ok = arena_check(&arrival.arena, error) &&
              sum_objects(adder, sources, count, unsound, digests, &sum, error);

    for (size_t i = 0; ok && i < count; i++) {
        if (unsound[i])
            continue;
        chain[sound > 0] = digests[i];
        if (sound++)
            chain[0] = digest_bytes((Bytes){(const uint8_t *)chain, sizeof chain});
        growth_note_file(adder, &arrival, &sources[i], true);
        ok = take_back(adder, &arrival, sources[i].path, error);
    }
    if (ok && sound) {
        ok = sum_finish(&sum, adder->request->progress, &arrival.profile, error);
        identify_by_digest(adder, &arrival, sources->path, with_ingredients(&arrival, chain[0]));
        ok =
            ok && adder_find_stored(adder, &arrival, error) && save_objects(adder, &arrival, error);
    }
    sum_free(&sum);
    arrival_free(&arrival);
    return ok;
}

/* The folder that was named for it, or else its own. NULL unless it is a .gcda. */
static const char *folder_of_objects(Arena *arena, const Source *source)
{
    size_t length = strlen(source->path) - strlen(source->name);

    if (!text_ends_with(source->path, GCDA_SUFFIX))
        return NULL;
    return length ? arena_text_n(arena, source->path, length) : ".";
}

bool adder_pause(Adder *adder, size_t done, size_t all, Error *error)
{
    if (clock_seconds() - adder->began < commit_seconds && !interrupts_seen())
        return true;
    progress_tell(adder->request->progress, PROGRESS_STATUS, "%zu of %zu", done, all);

    bool ok = adder_flush(adder, error) && store_end(adder->store, true, error) &&
              interrupts_check(error) && store_begin(adder->store, error);
    adder->began = clock_seconds();
    return ok;
}

static bool add_files(Adder *adder, const Sources *sources, Error *error)
{
    bool ok = true;

    for (size_t start = 0, end; ok && start < sources->count; start = end) {
        const Source *first = &sources->items[start];
        const char *folder = folder_of_objects(adder->arena, first);

        for (end = start + 1; folder && end < sources->count; end++)
            if (!text_equal(folder_of_objects(adder->arena, &sources->items[end]), folder) ||
                text_equal(sources->items[end].path, first->path))
                break;
        ok = (folder ? add_objects(adder, first, end - start, folder, error)
                     : add_file(adder, first, error)) &&
             adder_pause(adder, end, sources->count, error);
    }
    return ok && adder_flush(adder, error);
}

static bool is_own_store(Adder *adder, const char *folder)
{
    Arena *arena = adder->arena;

    return text_equal(file_identity(arena, path_join(arena, folder, STORE_FILE)),
                      file_identity(arena, path_join(arena, adder->store->folder, STORE_FILE)));
}

static bool add_other_store(Adder *adder, const char *folder, Error *error)
{
    Store source = {.progress = adder->store->progress};
    bool ok = store_open_other(&source, folder, error) ? add_store(adder, &source, error)
                                                       : adder_skip(adder, folder, error);

    if (!ok)
        pending_drop(&adder->pending);
    store_close(&source);
    return ok;
}

static bool add_maps(Adder *adder, const char *path, bool *has_runs, Error *error)
{
    Bundle bundle = {0};
    bool sound = adopt_read(path, &bundle, error);
    bool ok = sound ? store_import_maps(adder->store, &bundle, &adder->addition->builds, error)
                    : adder_skip(adder, path, error);
    bool only_maps = bundle.builds.count && !bundle.counts.count;

    bundle_free(&bundle);
    adder->found_maps |= sound && only_maps;
    *has_runs = sound && !only_maps;
    return ok;
}

/* An exported file in a folder gives only its maps, as its counts may be those of the runs beside
 * it. For the same reason, spool files are the only runs that are taken beside a store. */
static bool search_folder(Adder *adder, const char *folder, const char *store, Sources *sources,
                          Error *error)
{
    Words paths = {0};
    bool ok = spools_list(adder->arena, &sources->spools, folder,
                          (FolderFilter){.skip = store, .lenient = true}, adder->request->progress,
                          &paths, error);

    for (size_t i = 0; ok && i < paths.count; i++)
        if (text_ends_with(paths.items[i], BUNDLE_SUFFIX) && bundle_is_file(paths.items[i]))
            ok = add_maps(adder, paths.items[i], &(bool){0}, error);
        else if (store && spool_has_suffix(paths.items[i]))
            ok = sources_add(adder->arena, sources, paths.items[i], WEIGHT_ONE, NULL, error);
    return ok;
}

/* Maps go in at once, so that all runs find them, whatever the order of the paths. */
static bool list_path(Adder *adder, const char *path, Sources *sources, Error *error)
{
    const char *store = add_find_store(adder->arena, path);
    bool has_runs = false;

    if (store && (adder->request->copy_number || is_own_store(adder, store)))
        store = NULL;
    if (file_is_folder(path) && !text_equal(path, store) &&
        !search_folder(adder, path, store, sources, error))
        return false;
    if (store)
        return add_other_store(adder, store, error);
    return add_maps(adder, path, &has_runs, error) &&
           (!has_runs ||
            sources_add(adder->arena, sources, path, WEIGHT_ONE, adder->request->progress, error) ||
            adder_skip(adder, path, error));
}

bool add_profiles(Store *store, Arena *arena, const Words *paths, const AddRequest *request,
                  Addition *addition, Error *error)
{
    Sources sources = {0};
    Adder adder = {.store = store,
                   .arena = arena,
                   .request = request,
                   .addition = addition,
                   .input = {.check_start = profile_check_start},
                   .spools = &sources.spools};

    *addition = (Addition){0};
    if (!path_current(arena, &adder.directory, error) || !store_begin(store, error))
        return false;
    adder.began = clock_seconds();

    bool ok = true;
    for (size_t i = 0; ok && i < paths->count; i++)
        ok = list_path(&adder, paths->items[i], &sources, error);
    ok = ok && adder_keep_losses_of_spools(&adder, error);
    ok = store_end(store, ok && add_files(&adder, &sources, error) && arena_check(arena, error),
                   error);
    input_free(&adder.input);
    sum_free(&adder.names);
    arena_free(&adder.maps.arena);
    pending_free(&adder.pending);
    return ok && (addition->added || addition->updated || addition->unchanged || adder.found_maps ||
                  FAIL(error, "no profile could be read, so nothing was added"));
}
