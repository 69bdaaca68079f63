#include "toolchain/collect.h"

#include "base/file.h"
#include "base/path.h"
#include "format/gcc.h"
#include "format/sources.h"
#include "format/spool.h"
#include "format/spool_copies.h"
#include "profile/wild.h"
#include "store/binaries.h"
#include "store/builds.h"
#include "store/maps.h"
#include "toolchain/adopt.h"
#include "toolchain/complete.h"
#include "toolchain/owners.h"

#include <string.h>
#include <time.h>

enum { MOST_REMOVALS = 4 };

typedef struct {
    Store *store;
    const char *folder, *program;
    const Progress *progress;
    Losses *losses;
    MapSections maps;
    Input input;
    Sum sum;
    Owners owners;
} Collection;

static bool add_counts(Collection *collection, const char *path, Error *error)
{
    static const char input[] = "one process";
    /* A second reading has nothing new to tell. */
    const Progress *progress =
        owners_have_namesakes(&collection->owners) ? NULL : collection->progress;
    Sum *sum = &collection->sum;
    Arena arena = {0};
    Profile one = {0};
    const char *counts_path = path + strlen(collection->folder);
    ProfileFile file = {.name = gcc_stock_name(&arena, &(UnitPaths){0}, counts_path),
                        .counts = collection->input.bytes};
    bool ok = store_lend_map(collection->store, &collection->maps, &file, error), decoded = true;

    if (ok && gcda_recognize(file.counts)) {
        decoded = profile_decode(&file, progress, &one, error) || FAIL_IN(error, input);
        if (decoded)
            one.units.items[0].counts_path = counts_path;
        ok = decoded && sum_add_profile(sum, &one, input, WEIGHT_ONE, error);
    } else if (ok && owners_have_namesakes(&collection->owners)) {
        decoded = profile_decode(&file, NULL, &one, error);
        ok = decoded && complete_counts(collection->store, NULL, &one, error) &&
             owners_tag(&collection->owners, &one, error) &&
             sum_add_profile(sum, &one, input, WEIGHT_ONE, error);
    } else if (ok) {
        ok = decoded = profile_decode_into(&file, input, WEIGHT_ONE, progress, sum, error);
    }
    if (!decoded && error->code == ERROR_FAILED) {
        progress_tell(progress, PROGRESS_WARNING, "lost the counts of %s", error->message);
        ok = true;
    }
    profile_free(&one);
    arena_free(&arena);
    return ok;
}

/* The folder is about to go, so they are the command's. They live as long as the store is open. */
static void take_losses(Collection *collection, const Losses *marked)
{
    Arena *arena = &collection->store->arena;
    Loss loss = {.place = arena_text(arena, collection->program),
                 .host = "",
                 .build_id = "",
                 .time = time(NULL)};

    losses_add_notices(arena, collection->losses, &collection->sum.head.notices, loss);
    collection->sum.head.notices.count = 0;
    for (size_t i = 0; i < marked->count; i++) {
        loss.kind = arena_text(arena, marked->items[i].kind);
        loss.text = marked->items[i].text;
        losses_add(arena, collection->losses, loss);
    }
    losses_tell(collection->losses, collection->progress);
}

static bool add_files(Collection *collection, Arena *arena, const Sources *files, Error *error)
{
    bool ok = true;

    for (size_t i = 0; ok && i < files->count; i++) {
        const char *path = files->items[i].path;

        ok = spool_open_present(arena, &collection->input, &path, error);
        if (ok) {
            ok = add_counts(collection, path, error);
            ok = input_close(&collection->input, error) && ok;
        }
    }
    return ok;
}

/* Only the sum shows which programs ran. If their builds have namesakes, it is made again. */
static bool keep_programs_apart(Collection *collection, Arena *arena, const Sources *files,
                                Error *error)
{
    const Profile *head = &collection->sum.head;

    for (size_t i = 0; head->kind == PROFILE_LLVM_IR && i < head->binary_ids.count; i++)
        if (!owners_add_build_of(&collection->owners, collection->store, head->binary_ids.items[i],
                                 error))
            return false;
    if (!owners_have_namesakes(&collection->owners))
        return true;
    sum_free(&collection->sum);
    return add_files(collection, arena, files, error);
}

/* A collector outlives its program by a moment, and may seal its file while the folder is read. */
static bool read_folder(Collection *collection, Arena *arena, Error *error)
{
    Sources found = {0}, unique = {0};
    Words paths = {0};
    /* The counts of a command that was interrupted are still wanted. */
    Progress patient = collection->progress ? *collection->progress : (Progress){0};

    patient.stopping = NULL;

    bool ok =
        spools_list(arena, &found.spools, collection->folder, (FolderFilter){.vanished = true},
                    collection->progress ? &patient : NULL, &paths, error);
    for (size_t i = 0; ok && i < paths.count; i++) {
        Source *source =
            text_ends_with(paths.items[i], SPOOL_DRAFT_SUFFIX) ? NULL : ARRAY_ADD(arena, &found);

        if (source)
            source->path = paths.items[i];
    }
    ok = ok && spool_drop_copies(arena, &found, NULL, &unique, error) &&
         add_files(collection, arena, &unique, error);
    take_losses(collection, &found.spools.losses);
    return ok && keep_programs_apart(collection, arena, &unique, error);
}

/* The compilers' own files do not say how long they took. Only Hone's builds are held to the time,
 * since in others a loop may add any number of trips at once. */
static bool hold_to_time(const Collection *collection, double seconds, Profile *profile,
                         Error *error)
{
    int64_t build = 0;

    if (profile->sampling.files || profile_weight(profile) <= wild_limit(seconds))
        return true;
    if (!store_find_build_of(collection->store, profile, &build, error))
        return false;
    if (!build)
        return true;
    profile->count_limit = wild_limit(seconds);
    return wild_screen(profile, collection->program, collection->progress, error);
}

/* A collector's last file may appear after the folder was listed for removal. */
static void remove_folder(const char *folder)
{
    for (int tries = 0; tries < MOST_REMOVALS && file_exists(folder); tries++)
        folder_remove(folder);
}

void collect_tell_place(const char *path, const char *label, Error *error)
{
    Arena arena = {0};

    error_append(error, "\nThe run's counts are kept: `hone add%s%s %s` stores them.",
                 label ? " --label " : "", label ? shell_quote(&arena, label) : "",
                 shell_quote(&arena, path));
    arena_free(&arena);
}

void collect_release(const char *folder, bool saved, const char *label, Error *error)
{
    Arena arena = {0};
    Sources found = {0};

    if (folder && !saved && sources_add(&arena, &found, folder, WEIGHT_ONE, NULL, &(Error){0}))
        collect_tell_place(folder, label, error);
    else if (folder)
        remove_folder(folder);
    arena_free(&arena);
}

bool collect_counts(Store *store, const Child *command, const Progress *progress, Profile *profile,
                    Losses *losses, ChildResult *ended, Error *error)
{
    const char *folder;
    bool ok = collect_keeping(store, command, progress, profile, losses, ended, &folder, error);

    collect_release(folder, true, NULL, error);
    return ok;
}

bool collect_keeping(Store *store, const Child *command, const Progress *progress, Profile *profile,
                     Losses *losses, ChildResult *ended, const char **kept_in, Error *error)
{
    Arena arena = {0};
    Child child = *command;
    Words settings = {0};
    Losses unkept = {0};

    *ended = (ChildResult){.status = 1};
    *kept_in = NULL;
    if (!folder_create_temporary(&store->arena, NULL, "hone-run", kept_in, error))
        return false;

    const char *folder = *kept_in;
    /* The compilers' own runtimes count where Hone's is absent or finds no room. Clang's gets a
     * file per process, since it distorts call targets when it merges. */
    words_add_all(&arena, &settings, command->environment);
    words_add_all(&arena, &settings,
                  LIST(arena_format(&arena, "LLVM_PROFILE_FILE=%s/%%p-%%m.profraw", folder),
                       arena_format(&arena, "GCOV_PREFIX=%s", folder), "GCOV_PREFIX_STRIP",
                       arena_format(&arena, "HONE_PROFILE_DIR=%s", folder)));
    child.environment = settings.items;

    Collection collection = {.store = store,
                             .folder = folder,
                             .program = command->argv[0],
                             .progress = progress,
                             .losses = losses ? losses : &unkept};
    bool ok = arena_check(&arena, error) && child_run(&child, ended, error) &&
              read_folder(&collection, &arena, error) &&
              sum_finish(&collection.sum, progress, profile, error) &&
              hold_to_time(&collection, ended->seconds, profile, error) &&
              complete_counts(store, progress, profile, error);
    if (!ok && error->code == ERROR_MISMATCH)
        error_prefix(error, "the command ran programs of different builds");
    sum_free(&collection.sum);
    owners_free(&collection.owners);
    input_free(&collection.input);
    arena_free(&collection.maps.arena);
    arena_free(&arena);
    return ok;
}

static bool explain_no_counts(Arena *arena, const ChildResult *ended, const StoredBuild *build,
                              Error *error)
{
    if (ended->signal)
        return FAIL(error,
                    "the command %s and left no profile; counts outlive that only in a program "
                    "that has Hone's runtime (see docs/runtime.md)",
                    child_describe(arena, ended));
    if (build->provenance.compiler && text_starts_with(build->provenance.compiler, "rustc"))
        return FAIL(error,
                    "the command wrote no profile. Check that it runs the program from the "
                    "instrumented build. Cargo compiles what is missing without counters, so "
                    "instrument the same targets and features first, as in `hone build "
                    "--instrument -- cargo bench --no-run`");
    return FAIL(error, "the command wrote no profile. %s",
                build->id ? "Check that it runs the program from the instrumented build, with "
                            "its environment intact. A sampled program that ends before its first "
                            "burst writes nothing; HONE_SAMPLE=always counts all of it"
                          : "Build the program with `hone build --instrument -- CMD` first");
}

/* By what the counts say of themselves. A program that another store built brings its own map. */
static bool find_own_build(Store *store, Arena *arena, const char *program, const Profile *profile,
                           StoredBuild *build, Error *error)
{
    Bundle maps = {0};
    int64_t id;
    bool ok = store_find_build_of(store, profile, &id, error);

    if (ok && !id && profile->binary_ids.count && adopt_read(program, &maps, &(Error){0}))
        ok = adopt_save(store, &maps, &(size_t){0}, error) &&
             store_find_build_of(store, profile, &id, error);
    bundle_free(&maps);
    return ok && store_get_build(store, arena, id, build, error);
}

bool collect_describe(Store *store, const char *program, const ChildResult *ended, Profile *profile,
                      Run *run, Error *error)
{
    Arena arena = {0};
    const char *found = path_search(&arena, program), *directory;
    StoredBuild build;

    run->seconds = ended->seconds;
    run->status = ended->status;

    bool ok = run_identify(&store->arena, run, profile, error) &&
              path_current(&arena, &directory, error) &&
              find_own_build(store, &arena, found ? found : program, profile, &build, error) &&
              (build.id ||
               store_find_instrumented(store, &arena,
                                       path_absolute(&arena, directory, found ? found : program),
                                       &build, error)) &&
              (profile->kind != PROFILE_EMPTY || explain_no_counts(&arena, ended, &build, error));

    /* A program that another toolchain built is none of that build's. */
    if (ok && provenance_fits(&build.provenance, profile->kind)) {
        profile_set_provenance(profile, &build.provenance);
        run->build = build.id;
    }
    arena_free(&arena);
    return ok;
}

bool collect_save(Store *store, const char *program, const ChildResult *ended, Profile *profile,
                  Run *run, Error *error)
{
    return collect_describe(store, program, ended, profile, run, error) &&
           store_add_run(store, run, profile, error);
}
