#include "toolchain/collect.h"

#include "base/file.h"
#include "base/path.h"
#include "format/gcc.h"
#include "format/spool.h"
#include "store/builds.h"
#include "toolchain/adopt.h"
#include "toolchain/complete.h"

#include <stdlib.h>
#include <string.h>

static bool read_counts(const char *folder, const char *path, const Progress *progress, Sum *sum,
                        Error *error)
{
    static const char input[] = "one process";
    Arena arena = {0};
    Profile one = {0};
    const char *counts_path = path + strlen(folder);
    ProfileFile file = {.name = gcc_stock_name(&arena, &(UnitPaths){0}, counts_path)};
    bool ok = file_read(&arena, path, &file.counts, error), decoded = true;

    if (ok && gcda_recognize(file.counts)) {
        decoded = profile_decode(&file, progress, &one, error) || FAIL_IN(error, input);
        if (decoded)
            one.units.items[0].counts_path = counts_path;
        ok = decoded && sum_add_profile(sum, &one, input, WEIGHT_ONE, error);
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

/* A sampled process that finds no room has nowhere to say so. */
static void warn_if_full(const Words *paths, const Progress *progress)
{
    const char *setting = getenv("HONE_PROFILE_BUDGET_MB");
    double megabytes = setting && *setting ? strtod(setting, NULL) : SPOOL_USUAL_BUDGET_MB;
    double used = 0, largest = 0;
    struct stat status;

    for (size_t i = 0; i < paths->count; i++) {
        if (!spool_has_suffix(paths->items[i]) || stat(paths->items[i], &status) != 0)
            continue;
        used += (double)status.st_size;
        largest = (double)status.st_size > largest ? (double)status.st_size : largest;
    }
    if (used + largest > megabytes * 1e6)
        progress_tell(progress, PROGRESS_WARNING,
                      "the counts filled their %g MB, so later processes may have left none; raise "
                      "HONE_PROFILE_BUDGET_MB",
                      megabytes);
}

bool collect_counts(Store *store, const Child *command, const Progress *progress, Profile *profile,
                    ChildResult *ended, Error *error)
{
    Arena arena = {0};
    Child child = *command;
    Words paths = {0}, settings = {0};
    Sum sum = {0};
    const char *folder;

    *ended = (ChildResult){.status = 1};
    if (!folder_create_temporary(&arena, NULL, "hone-run", &folder, error)) {
        arena_free(&arena);
        return false;
    }
    /* The compilers' own runtimes count where Hone's is absent or finds no room. Clang's gets a
     * file per process, since it distorts call targets when it merges. */
    words_add_all(&arena, &settings, command->environment);
    words_add_all(&arena, &settings,
                  LIST(arena_format(&arena, "LLVM_PROFILE_FILE=%s/%%p-%%m.profraw", folder),
                       arena_format(&arena, "GCOV_PREFIX=%s", folder), "GCOV_PREFIX_STRIP",
                       arena_format(&arena, "HONE_PROFILE_DIR=%s", folder)));
    child.environment = settings.items;

    bool ok = arena_check(&arena, error) && child_run(&child, ended, error) &&
              folder_list(&arena, folder, (FolderFilter){0}, &paths, error);
    for (size_t i = 0; ok && i < paths.count; i++)
        if (!text_ends_with(paths.items[i], SPOOL_DRAFT_SUFFIX))
            ok = read_counts(folder, paths.items[i], progress, &sum, error);
    ok = ok && sum_finish(&sum, progress, profile, error) &&
         complete_counts(store, progress, profile, error);
    if (ok && profile->sampling.files)
        warn_if_full(&paths, progress);
    if (!ok && error->code == ERROR_MISMATCH)
        error_prefix(error, "the command ran programs of different builds");
    sum_free(&sum);
    folder_remove(folder);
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

bool collect_save(Store *store, const char *program, const ChildResult *ended, Profile *profile,
                  Run *run, Error *error)
{
    Arena arena = {0};
    const char *found = path_search(&arena, program), *directory;
    StoredBuild build;
    bool ok = path_current(&arena, &directory, error) &&
              find_own_build(store, &arena, found ? found : program, profile, &build, error) &&
              (build.id ||
               store_find_instrumented(store, &arena,
                                       path_absolute(&arena, directory, found ? found : program),
                                       &build, error)) &&
              (profile->kind != PROFILE_EMPTY || explain_no_counts(&arena, ended, &build, error));

    if (ok) {
        /* A program that another toolchain built is none of that build's. */
        if (provenance_fits(&build.provenance, profile->kind)) {
            profile_set_provenance(profile, &build.provenance);
            run->build = build.id;
        }
        run->seconds = ended->seconds;
        run->status = ended->status;
        ok = store_add_run(store, run, profile, error);
    }
    arena_free(&arena);
    return ok;
}
