/* A run's origin says which file it came from, wherever that file is by now. A spool file's is its
 * process, image and period; any other file's is the digest of its contents. */
#include "workflow/add.h"

#include "base/child.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"
#include "format/foreign.h"
#include "format/gcc.h"
#include "format/sources.h"
#include "format/spool.h"
#include "store/binaries.h"
#include "store/builds.h"
#include "toolchain/adopt.h"
#include "toolchain/complete.h"

#include <inttypes.h>

/* A commit for each file would take longer than reading it; one for all would lock others out. */
static const double commit_seconds = 0.5;

typedef struct {
    Store *store;
    Arena *arena;
    const char *label, *directory;
    const Progress *progress;
    Addition *addition;
    Input input;
    bool found_maps;
} Adder;

/* One file on its way into the store. */
typedef struct {
    Arena arena;
    Source source;
    Run run, stored; /* the id of `stored` is 0 if the file is new */
    Bytes build_id;
    Profile profile;
} Arrival;

static bool skip(Adder *adder, const char *path, const Error *error)
{
    SkippedFile *skipped =
        error->code == ERROR_FAILED ? ARRAY_ADD(adder->arena, &adder->addition->skipped) : NULL;

    if (!skipped)
        return false;
    *skipped = (SkippedFile){path, arena_text(adder->arena, error->message)};
    progress_tell(adder->progress, PROGRESS_WARNING, "skipped %s", error->message);
    return true;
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

static bool identify(Arrival *arrival, Bytes bytes, Error *error)
{
    struct stat status;

    if (spool_recognize(bytes))
        return identify_spool_file(arrival, bytes, error);
    arrival->run.origin = arena_format(&arrival->arena, "file %s", digest_bytes(bytes).hex);
    if (stat(arrival->source.path, &status) == 0)
        arrival->run.time = status.st_mtime;
    return true;
}

static bool decode(Adder *adder, Arrival *arrival, Bytes bytes, Error *error)
{
    const Source *source = &arrival->source;
    Input again = {0};
    Sum sum = {0};
    /* A .gcda has its names in the files beside it. */
    bool ok = gcda_recognize(bytes)
                  ? profile_read_into(source, &again, adder->progress, &sum, error)
                  : profile_decode_into(&(ProfileFile){.name = source->name, .counts = bytes},
                                        source->path, WEIGHT_ONE, adder->progress, &sum, error);

    ok = ok && sum_finish(&sum, adder->progress, &arrival->profile, error);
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
static bool is_later(const Arrival *arrival)
{
    const Run *run = &arrival->run, *stored = &arrival->stored;

    return !stored->id || !run->live || run->seconds > stored->seconds ||
           (double)profile_weight(&arrival->profile) > stored->weight;
}

static bool keep_stored(Adder *adder, const Run *stored, Error *error)
{
    if (!adder->label || text_equal(adder->label, stored->label)) {
        adder->addition->unchanged++;
        return true;
    }
    adder->addition->updated++;
    return store_label_run(adder->store, stored->id, adder->label, error);
}

static bool save(Adder *adder, Arrival *arrival, Error *error)
{
    Run *run = &arrival->run;

    ++*(arrival->stored.id ? &adder->addition->updated : &adder->addition->added);
    run->id = arrival->stored.id;
    run->label = adder->label ? adder->label : run->label ? run->label : arrival->stored.label;
    run->command = path_shorten(
        adder->store->home, path_absolute(&arrival->arena, adder->directory, arrival->source.path));
    run->host = "";
    return find_build(adder, arrival, error) && arena_check(&arrival->arena, error) &&
           store_put_run(adder->store, run, &arrival->profile, error);
}

/* Faults of the file skip it. Faults of the store are errors. */
static bool add_contents(Adder *adder, Arrival *arrival, const char *listed, Error *error)
{
    Bytes bytes = adder->input.bytes;

    if (!identify(arrival, bytes, error))
        return skip(adder, listed, error);
    if (!arena_check(&arrival->arena, error) ||
        !store_find_run(adder->store, &arrival->arena, arrival->run.origin, &arrival->stored,
                        error))
        return false;
    if (!may_be_later(&arrival->run, &arrival->stored))
        return keep_stored(adder, &arrival->stored, error);
    if (!decode(adder, arrival, bytes, error))
        return skip(adder, listed, error);
    if (!complete_counts(adder->store, adder->progress, &arrival->profile, error))
        return false;
    return is_later(arrival) ? save(adder, arrival, error)
                             : keep_stored(adder, &arrival->stored, error);
}

static bool add_file(Adder *adder, const Source *source, Error *error)
{
    Arrival arrival = {.source = *source};
    bool ok;

    /* The bytes are copied, so that a live file's identity and counts are of one moment. */
    if (spool_open_present(&arrival.arena, &adder->input, &arrival.source.path, error)) {
        ok = add_contents(adder, &arrival, source->path, error);
        ok = input_close(&adder->input, error) && ok;
    } else {
        ok = skip(adder, source->path, error);
    }
    profile_free(&arrival.profile);
    arena_free(&arrival.arena);
    return ok;
}

static bool add_files(Adder *adder, const Sources *sources, Error *error)
{
    for (size_t next = 0; next < sources->count;) {
        double start = clock_seconds();
        bool ok = store_begin(adder->store, error);

        while (ok && next < sources->count && clock_seconds() - start < commit_seconds &&
               !interrupts_seen())
            ok = add_file(adder, &sources->items[next++], error);
        if (!store_end(adder->store, ok, error) || !interrupts_check(error))
            return false;
        if (next < sources->count)
            progress_tell(adder->progress, PROGRESS_STATUS, "file %zu of %zu", next,
                          sources->count);
    }
    return true;
}

/* Maps go in at once, so that all runs find them, whatever the order of the paths. */
static bool list_path(Adder *adder, const char *path, Sources *sources, Error *error)
{
    Bundle bundle = {0};
    bool sound = adopt_read(path, &bundle, error);
    bool ok = sound ? adopt_save(adder->store, &bundle, &adder->addition->builds, error)
                    : skip(adder, path, error);
    bool only_maps = bundle.builds.count && !bundle.counts.count;

    bundle_free(&bundle);
    adder->found_maps |= sound && only_maps;
    return ok && (!sound || only_maps ||
                  sources_add(adder->arena, sources, path, WEIGHT_ONE, adder->progress, error) ||
                  skip(adder, path, error));
}

static bool list_files(Adder *adder, const Words *paths, Sources *sources, Error *error)
{
    for (size_t i = 0; i < paths->count; i++)
        if (!list_path(adder, paths->items[i], sources, error))
            return false;
    return true;
}

bool add_profiles(Store *store, Arena *arena, const Words *paths, const char *label,
                  const Progress *progress, Addition *addition, Error *error)
{
    Adder adder = {.store = store,
                   .arena = arena,
                   .label = label,
                   .progress = progress,
                   .addition = addition,
                   .input = {.check_start = profile_check_start}};
    Sources sources = {0};

    *addition = (Addition){0};

    bool ok = path_current(arena, &adder.directory, error) &&
              list_files(&adder, paths, &sources, error) && add_files(&adder, &sources, error) &&
              arena_check(arena, error);
    input_free(&adder.input);
    return ok && (addition->added || addition->updated || addition->unchanged || adder.found_maps ||
                  FAIL(error, "no profile could be read, so nothing was added"));
}
