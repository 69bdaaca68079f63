#include "toolchain/collect.h"

#include "base/file.h"
#include "base/path.h"
#include "format/gcc.h"
#include "format/spool.h"
#include "store/builds.h"

#include <limits.h>
#include <string.h>

/* The name under which stock GCC's -fprofile-use=FOLDER looks for these counts. */
static const char *stock_name(Arena *arena, const UnitPaths *paths, const char *counts_path)
{
    const char *name = counts_path;

    if (paths->source && *paths->stem == '/')
        return counts_path + 1;
    if (paths->source)
        name = arena_format(arena, "%s/%s" GCDA_SUFFIX, paths->directory, paths->stem);
    name = gcc_mangle(arena, name);
    return strlen(name) <= NAME_MAX ? name : counts_path + 1;
}

/* Gives a .gcda the names and paths that its build noted. */
static bool name_counts(Store *store, const char *counts_path, Profile *one, Error *error)
{
    Unit *unit = &one->units.items[0];
    ProgramMap map = {0};
    UnitPaths paths;
    bool ok = store_get_notes(store, counts_path, unit->stamp, &paths, &map, error) &&
              program_map_name_functions(&map, one, 0, error);

    if (ok) {
        unit->name = stock_name(&one->arena, &paths, counts_path);
        if (paths.source)
            unit->paths = (UnitPaths){arena_text(&one->arena, paths.directory),
                                      arena_text(&one->arena, paths.source),
                                      arena_text(&one->arena, paths.stem)};
    }
    program_map_free(&map);
    return ok && arena_check(&one->arena, error);
}

static bool read_counts(Store *store, const char *folder, const char *path,
                        const Progress *progress, Sum *sum, Error *error)
{
    static const char input[] = "one process";
    Arena arena = {0};
    Profile one = {0};
    ProfileFile file = {.name = ""};
    bool ok = file_read(&arena, path, &file.counts, error), decoded = true;

    if (ok && gcda_recognize(file.counts)) {
        decoded = profile_decode(&file, progress, &one, error) || FAIL_IN(error, input);
        ok = decoded && name_counts(store, path + strlen(folder), &one, error) &&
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

bool collect_counts(Store *store, const Child *command, const Progress *progress, Profile *profile,
                    ChildResult *ended, Error *error)
{
    Arena arena = {0};
    Child child = *command;
    Words paths = {0};
    Sum sum = {0};
    const char *folder;

    *ended = (ChildResult){.status = 1};
    if (!folder_create_temporary(&arena, NULL, "hone-run", &folder, error)) {
        arena_free(&arena);
        return false;
    }
    /* A file per process, since Clang's runtime distorts call targets when it merges. */
    child.environment = LIST(arena_format(&arena, "LLVM_PROFILE_FILE=%s/%%p-%%m.profraw", folder),
                             arena_format(&arena, "GCOV_PREFIX=%s", folder), "GCOV_PREFIX_STRIP",
                             arena_format(&arena, "HONE_PROFILE_DIR=%s", folder));

    bool ok = arena_check(&arena, error) && child_run(&child, ended, error) &&
              folder_list(&arena, folder, (FolderFilter){0}, &paths, error);
    for (size_t i = 0; ok && i < paths.count; i++)
        if (!text_ends_with(paths.items[i], SPOOL_DRAFT_SUFFIX))
            ok = read_counts(store, folder, paths.items[i], progress, &sum, error);
    ok = ok && sum_finish(&sum, progress, profile, error);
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
                    "the command %s before it wrote a profile; counts are written when a "
                    "program returns from main or calls exit",
                    child_describe(arena, ended));
    return FAIL(error, "the command wrote no profile. %s",
                build->id ? "Check that it runs the program from the instrumented build, with "
                            "its environment intact, and that the program ends by exit or by "
                            "returning from main, not by _exit or a signal"
                          : "Build the program with `hone build --instrument -- CMD` first");
}

bool collect_save(Store *store, const char *program, const ChildResult *ended, Profile *profile,
                  Run *run, Error *error)
{
    Arena arena = {0};
    const char *found = path_search(&arena, program), *directory;
    StoredBuild build;
    bool ok = path_current(&arena, &directory, error) &&
              store_find_instrumented(store, &arena,
                                      path_absolute(&arena, directory, found ? found : program),
                                      &build, error) &&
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
