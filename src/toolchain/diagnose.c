#include "toolchain/diagnose.h"

#include "base/file.h"
#include "base/path.h"
#include "format/gcc.h"

#include <string.h>

enum { FOREIGN_NAMED = 3 };

static const double stale_share = 0.1;

static const Compiler *find_family(const Build *build, CompilerFamily family)
{
    for (size_t i = 0; i < build->compilers.count; i++)
        if (build->compilers.items[i].family == family)
            return &build->compilers.items[i];
    return NULL;
}

void diagnose_failure(const BuildRequest *request, Build *build, Error *error)
{
    Arena *arena = &build->arena;
    const char *scratch = NULL;
    Error ignored;

    if (interrupts_seen() || request->mode != MODE_INSTRUMENT ||
        !folder_create_temporary(arena, NULL, "hone-trial", &scratch, &ignored))
        return;
    for (size_t i = 0; i < build->compilers.count; i++) {
        const Compiler *compiler = &build->compilers.items[i];

        if (compiler_supported(compiler) && !compiler_has_runtime(arena, compiler, scratch)) {
            error_append(error, "\n%s cannot link its profile runtime; on Debian: apt install %s",
                         compiler_label(arena, compiler),
                         compiler_runtime_package(arena, compiler));
            break;
        }
    }
    folder_remove(scratch);
}

static bool check_compilers(const BuildRequest *request, Build *build, Error *error)
{
    Words unsupported = {0};

    for (size_t i = 0; i < build->compilers.count; i++)
        if (!compiler_supported(&build->compilers.items[i]))
            words_add(&build->arena, &unsupported,
                      compiler_label(&build->arena, &build->compilers.items[i]));
    if (!unsupported.count || (request->mode == MODE_PLAIN && !request->recipe.lto))
        return true;
    error_set(error, ERROR_FAILED,
              "%s was run without Hone's flags: Hone works with Clang %d to %d, GCC %d to %d and "
              "rustc from 1.60; "
              "`hone doctor` lists those installed",
              words_join(&build->arena, &unsupported, " and "), OLDEST_CLANG, NEWEST_CLANG,
              OLDEST_GCC, NEWEST_GCC);
    if (unsupported.count == build->compilers.count)
        return false;
    progress_tell(request->progress, PROGRESS_WARNING, "%s", error->message);
    return true;
}

static void warn_of_foreign(const BuildRequest *request, Build *build, const char *how_to_clean)
{
    size_t count = build->foreign.count;
    Words named = build->foreign;

    if (!count)
        return;
    if (count > FOREIGN_NAMED)
        named.count = FOREIGN_NAMED;
    progress_tell(request->progress, PROGRESS_WARNING,
                  "%zu linked object%s not compiled by this build (%s%s); if they come from your "
                  "sources, %s",
                  count, count == 1 ? " was" : "s were", words_join(&build->arena, &named, ", "),
                  count > named.count ? ", ..." : "", how_to_clean);
}

/* An incremental build sees only some of the levels that a project uses. */
static bool levels_within(const char *some, const char *all)
{
    for (const char *level = some; *level; level += strspn(level, " ")) {
        size_t length = strcspn(level, " ");

        if (!memmem(all, strlen(all), level, length))
            return false;
        level += length;
    }
    return true;
}

/* How this build differs from the one that was trained, or "". */
static const char *describe_differences(const Provenance *trained, Build *build)
{
    const Provenance *now = &build->provenance;
    Arena *arena = &build->arena;
    Words differences = {0};

    if (!trained->compiler || !now->compiler)
        return "";
    if (!strstr(trained->compiler, now->compiler))
        words_add(arena, &differences,
                  arena_format(arena, "with %s, and this build uses %s", trained->compiler,
                               now->compiler));
    if (trained->optimization && *trained->optimization &&
        !levels_within(now->optimization, trained->optimization))
        words_add(arena, &differences,
                  arena_format(arena, "with %s, and this build uses %s", trained->optimization,
                               now->optimization));
    if (trained->lto != now->lto)
        words_add(arena, &differences,
                  trained->lto ? "with LTO, and this build has none"
                               : "without LTO, and this build uses it");
    return words_join(arena, &differences, "; ");
}

static bool explain_nothing_applied(const Profile *profile, Build *build, const char *differences,
                                    const char *reason, Error *error)
{
    bool gcc = profile->kind == PROFILE_GCC;
    const Compiler *compiler = find_family(build, gcc              ? COMPILER_GCC
                                                  : build->is_rust ? COMPILER_RUST
                                                                   : COMPILER_CLANG);
    int release = profile_gcc_release(profile);
    const Applied *applied = &build->applied;

    error_set(error, ERROR_FAILED, "0%% of the profile applied: ");
    if (build->compilers.count && !compiler)
        error_append(error, "it is for %s, and this build uses %s", gcc ? "GCC" : "Clang",
                     compiler_label(&build->arena, &build->compilers.items[0]));
    else if (compiler && gcc && compiler->major != release)
        error_append(error, "it is for GCC %d, and this build uses %s", release,
                     compiler_label(&build->arena, compiler));
    else if (*differences)
        error_append(error, "it was trained %s", differences);
    else if (reason && applied->lost_to_changes > 0)
        error_append(error,
                     "its functions (the hottest is %s) have changed, or are another "
                     "program's, and %s",
                     applied->hottest[0].function, reason);
    else
        error_append(error,
                     "none of its %zu function%s (the hottest is %s) was compiled with the same "
                     "control flow, so it seems to be of another program",
                     applied->functions_missed, plural(applied->functions_missed),
                     applied->hottest[0].function);
    error_append(error, ".\nTrain this program as it is built here: `hone build --instrument`, "
                        "then `hone run`.");
    return false;
}

/* Why the counts of edited functions were not carried, or NULL if that was tried. */
static const char *explain_not_carried(const BuildRequest *request, Build *build)
{
    if (build->uncarried)
        return arena_format(&build->arena,
                            "carrying needs Hone's plugin, which %s cannot use; see `hone doctor`",
                            build->uncarried);
    return build->has_map || build->is_rust || !request->may_be_stale
               ? NULL
               : "there is no program map of the profile's build; "
                 "where it was built, `hone export` "
                 "writes a file that has both";
}

static void warn_of_losses(const BuildRequest *request, Build *build)
{
    const Applied *applied = &build->applied;
    const char *reason = explain_not_carried(request, build);

    /* Older releases of Clang do not say which of the functions that they missed have changed. */
    if (reason && (build->uncarried ? applied->functions_missed : applied->lost_to_changes > 0))
        progress_tell(request->progress, PROGRESS_WARNING,
                      "the counts of edited functions were not carried: %s", reason);
    if (request->may_be_stale && 1 - applied->share >= stale_share)
        progress_tell(request->progress, PROGRESS_WARNING,
                      "%.0f%% of the profile was lost; it is time for a fresh profile",
                      100 * (1 - applied->share));
}

static void warn_of_unused_layouts(const BuildRequest *request, const Build *build)
{
    for (size_t i = 0; i < build->layouts.count; i++)
        if (build->layouts.items[i].fate == LAYOUT_LEFT)
            progress_tell(request->progress, PROGRESS_WARNING, "BOLT left out %s: %s",
                          build->layouts.items[i].path, build->layouts.items[i].reason);
    for (size_t i = 0; i < request->recipe.layouts.count; i++) {
        const char *path = request->recipe.layouts.items[i].path;
        bool linked = false;

        for (size_t j = 0; j < build->layouts.count; j++)
            linked |= path_shared_tail(path, build->layouts.items[j].path) > 0;
        if (!linked)
            progress_tell(
                request->progress, PROGRESS_WARNING,
                "the recipe has a layout for %s, and this build linked no file of that name", path);
    }
}

bool diagnose_success(const BuildRequest *request, Build *build, const char *how_to_clean,
                      Error *error)
{
    const Progress *progress = request->progress;

    if (!build->files && build->left_alone)
        return FAIL(error, "Hone left every compile alone: %s", build->left_alone);
    if (!build->files && build->has_other_language)
        return FAIL(error, "the command compiled only %s; set HONE_RUST=%d to profile that",
                    build->is_rust ? "C or C++" : "Rust", !build->is_rust);
    if (!build->files)
        return FAIL(error,
                    "the command compiled nothing%s.\n"
                    "If the project is up to date, %s.\n"
                    "Otherwise its compiler is out of Hone's sight: Hone wraps programs named like "
                    "cc, gcc or clang, started on this machine by a dynamically linked build tool, "
                    "not through a container or a daemon.",
                    build->probed ? " but configure probes" : "", how_to_clean);
    if (!check_compilers(request, build, error))
        return false;
    warn_of_foreign(request, build, how_to_clean);
    if (request->mode == MODE_PLAIN && !request->sample)
        return true;
    if (build->has_other_language)
        progress_tell(progress, PROGRESS_NOTE,
                      "the build's %s was compiled as usual, since Hone profiles one language in a "
                      "build; HONE_RUST=%d takes that one",
                      build->is_rust ? "C and C++" : "Rust", !build->is_rust);
    if (build->compiled_twice.count)
        progress_tell(progress, PROGRESS_WARNING,
                      "the object %s was compiled more than once, and GCC keeps the counts of only "
                      "one version; give each its own name",
                      build->compiled_twice.items[0]);
    if (build->profile_flags.count)
        progress_tell(progress, PROGRESS_WARNING, "left out the project's own profile flags: %s",
                      words_join(&build->arena, &build->profile_flags, " "));
    if (build->unpruned)
        progress_tell(progress, PROGRESS_NOTE,
                      "counters were not pruned: %s cannot use Hone's plugin; see `hone doctor`",
                      build->unpruned);
    if (text_equal(build->provenance.optimization, "-O0") && !request->coverage)
        progress_tell(progress, PROGRESS_WARNING,
                      "this build is not optimized, so a profile cannot speed it up; add -O2, or "
                      "choose the project's release build");
    if (build->unsampled && !build->sampling.sampled && build->linked)
        return FAIL(error, "%s", build->unsampled);
    if (build->unsampled)
        progress_tell(progress, PROGRESS_WARNING, "some files were compiled as usual: %s",
                      build->unsampled);
    if (request->mode != MODE_USE)
        return true;

    const char *differences = describe_differences(&request->profile->provenance, build);
    if (!build->applied.functions_applied)
        return explain_nothing_applied(request->profile, build, differences,
                                       explain_not_carried(request, build), error);
    if (*differences && !request->differences_intended)
        progress_tell(progress, build->applied.functions_missed ? PROGRESS_WARNING : PROGRESS_NOTE,
                      "the profile was trained %s; %s", differences,
                      build->applied.functions_missed
                          ? "train with the same settings for the full gain"
                          : "all of it still applies");
    warn_of_losses(request, build);
    warn_of_unused_layouts(request, build);
    return true;
}
