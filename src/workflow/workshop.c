#include "workflow/workshop.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"
#include "toolchain/collect.h"
#include "toolchain/diagnose.h"
#include "toolchain/rust.h"
#include "toolchain/stale.h"
#include "workflow/side_products.h"

#define PLAIN_IS_BACK                                                                              \
    "The plain build's programs and libraries are back in place; your next build remakes the "     \
    "rest."
#define PLAIN_IS_LOST "The plain build could not be put back (%s); `hone build -- CMD` remakes it."

static Child logged_command(const Workshop *workshop, const char *const *argv, const char *log_name)
{
    const char *log_path =
        arena_format(workshop->arena, "%s/%s.log", workshop->result->logs, log_name);

    return (Child){.argv = argv,
                   .out_path = log_path,
                   .err_path = log_path,
                   .unattended = true,
                   .contained = true,
                   .progress = workshop->progress};
}

static bool fail_command(const Workshop *workshop, const char *what, const Child *command,
                         const ChildResult *ended, Error *error)
{
    error_set(error, ERROR_FAILED, "the %s failed: `%s` %s", what, command->argv[2],
              child_describe(workshop->arena, ended));
    child_cite_log(error, command->out_path);
    return false;
}

static bool clean(const Workshop *workshop, Error *error)
{
    Child command =
        logged_command(workshop, LIST("/bin/sh", "-c", workshop->request->clean), "clean");
    ChildResult ended;

    if (!child_run(&command, &ended, error))
        return false;
    if (!file_is_folder(workshop->result->logs))
        return FAIL(error,
                    "`%s` removed Hone's store, %s; make it spare that, as `git clean -e .hone` "
                    "does, or set HONE_DIR to a folder elsewhere",
                    command.argv[2], workshop->store->folder);
    if (ended.status && workshop->last_begun && !workshop->broken)
        return fail_command(workshop, "cleaning", &command, &ended, error);
    if (ended.status)
        progress_tell(workshop->progress, PROGRESS_NOTE,
                      "`%s` %s; going on, as there may be nothing to clean yet", command.argv[2],
                      child_describe(workshop->arena, &ended));
    return true;
}

bool workshop_build(Workshop *workshop, const char *name, BuildRequest request, Build *build,
                    Snapshot *snapshot, Error *error)
{
    Arena *arena = workshop->arena;
    const char *how_to_clean =
        workshop->request->clean ? "check that the --clean command removes the objects"
        : rust_is_chosen(LIST(workshop->request->build))
            ? "add --clean 'cargo clean --release'"
            : "add --clean with the command that cleans it, such as --clean 'make clean'";

    request.command = logged_command(workshop, LIST("/bin/sh", "-c", workshop->request->build),
                                     arena_format(arena, "build.%s", name));
    request.from_scratch = true;
    request.differences_intended = true;
    /* Each build would give the same warnings. */
    request.progress = request.mode == MODE_INSTRUMENT ? workshop->progress : NULL;

    bool ready = arena_check(arena, error) && (!workshop->request->clean || clean(workshop, error));
    workshop->last_begun = name;
    workshop->broken = false;
    if (!ready)
        return false;

    int64_t started_ns = clock_file_mark();
    if (!build_run(workshop->store, &request, build, error))
        return false;
    workshop->trials.environment[0] =
        build->is_rust ? arena_text(arena, build->cargo_setting) : NULL;
    workshop->broken = true;
    if (build->ended.status) {
        fail_command(workshop, arena_format(arena, "%s build", name), &request.command,
                     &build->ended, error);
        diagnose_failure(&request, build, error);
        return false;
    }
    if (!diagnose_success(&request, build, how_to_clean, error)) {
        error_append(error, "\nThe log is %s", request.command.out_path);
        return false;
    }
    workshop->broken = false;
    workshop->built_ns = clock_file_mark();

    FileWatch watch = {build->directory, workshop->store->folder, started_ns, NULL};
    return side_data_compare(arena, &watch, request.mode == MODE_PLAIN, &workshop->plain_data,
                             &workshop->trials.tainted, error) &&
           (!snapshot || snapshot_take(build, started_ns, workshop->store->folder,
                                       path_join(arena, workshop->scratch, name), snapshot, error));
}

BuildRequest workshop_request(Workshop *workshop, const Variant *variant)
{
    bool plain = variant == &workshop->result->variants[VARIANT_PLAIN];

    return (BuildRequest){.mode = plain ? MODE_PLAIN : MODE_USE,
                          .recipe = variant->recipe,
                          .bolt = workshop->bolt,
                          .profile = &workshop->profile,
                          .maps = workshop->taken.counts.count ? &workshop->taken : NULL};
}

/* Old times make the next build redo these files, and so whatever else was made from another
 * build's. */
static bool put_plain_back(const Workshop *workshop, Error *error)
{
    Variant *plain = &workshop->result->variants[VARIANT_PLAIN];
    BackdatedFiles for_good = {0};

    if (!snapshot_restore(&plain->snapshot, false, error))
        return false;
    for (size_t i = 0; i < plain->build.outputs.count; i++)
        output_refresh(&plain->build.outputs.items[i]);
    return stale_backdate(workshop->arena, &plain->build.outputs, NULL, NULL, &for_good, error);
}

/* The store is left alone, as its connection does not survive a fork. It does not mind old times.
 */
static void rescue(void *context)
{
    const Workshop *workshop = context;
    Error error;

    if (put_plain_back(workshop, &error))
        progress_tell(workshop->progress, PROGRESS_NOTE, "Hone was killed. " PLAIN_IS_BACK);
    else
        progress_tell(workshop->progress, PROGRESS_WARNING, "Hone was killed. " PLAIN_IS_LOST,
                      error.message);
}

bool workshop_build_plain(Workshop *workshop, Error *error)
{
    Variant *plain = &workshop->result->variants[VARIANT_PLAIN];

    progress_tell(workshop->progress, PROGRESS_STEP, "Building as usual");
    plain->built = workshop_build(workshop, plain->name, workshop_request(workshop, plain),
                                  &plain->build, &plain->snapshot, error);
    return plain->built && workshop_take_plain(workshop, error);
}

bool workshop_take_plain(Workshop *workshop, Error *error)
{
    double seconds = 0;

    workshop->last_begun = workshop->result->variants[VARIANT_PLAIN].name;
    if (!guard_post(&workshop->guard, rescue, workshop, error))
        return false;
    progress_tell(workshop->progress, PROGRESS_STEP, "Running the workloads on the plain build");
    if (!trials_observe_plain(&workshop->trials, error))
        return false;
    for (size_t i = 0; i < workshop->request->runs.count; i++)
        seconds += workshop->trials.workloads.items[i].reference.ended.seconds;
    if (seconds < SHORT_RUN_SECONDS && !workshop->request->metric.pattern)
        progress_tell(
            workshop->progress, PROGRESS_WARNING,
            "the workload takes %.0f ms, most of it to start; a gain shows only with more work",
            seconds * 1000);
    return true;
}

/* A load that is in Rust too would leave counts of its own, and hide the loss. */
static bool require_server_counts(const Workshop *workshop, const ChildResult *ended, Error *error)
{
    return !ended->server_killed || !workshop->result->variants[VARIANT_PLAIN].build.is_rust ||
           FAIL(error, "the server died of SIGTERM, and Rust writes its counts only when main() "
                       "returns or exit() is called; make the server handle that signal");
}

bool workshop_count(Workshop *workshop, size_t index, Sum *sum, Error *error)
{
    const char *text = workshop->trials.workloads.items[index].command;
    Child command = trials_command(&workshop->trials, workshop->arena, index, "instrumented");
    Run run = {.label = TRAINING_LABEL, .command = text};
    Profile counts = {0};
    const char *folder;
    ChildResult ended;

    progress_tell(workshop->progress, PROGRESS_STEP, "Training: %s", text);

    bool ok =
        collect_keeping(workshop->store, &command, workshop->progress, &counts, NULL, &ended,
                        &folder, error) &&
        trials_require_success(&workshop->trials, index, &command, &ended, "instrumented", error);
    if (ended.status && !ended.server_fault)
        side_link_explain(&command, error);

    bool finished = !ended.status && !interrupts_seen();
    ok = ok && require_server_counts(workshop, &ended, error) &&
         (collect_save(workshop->store, "/bin/sh", &ended, &counts, &run, error) ||
          FAIL_IN(error, "`%s`", text));
    collect_release(folder, ok || !finished, TRAINING_LABEL, error);
    ok = ok && (!sum || sum_add_profile(sum, &counts, text, WEIGHT_ONE, error));
    profile_free(&counts);
    return ok;
}

bool workshop_check_swapping(Workshop *workshop, Error *error)
{
    const Trials *trials = &workshop->trials;
    FileWatch watch = {workshop->result->variants[VARIANT_PLAIN].build.directory,
                       workshop->store->folder, workshop->built_ns, NULL};

    return trials_confirm_plain(&workshop->trials, error) &&
           side_programs_check(trials, &watch, error);
}

static bool build_again(Workshop *workshop, const Variant *variant, const char *why, Error *error)
{
    Build again = {0};

    progress_tell(workshop->progress, PROGRESS_STEP, "Building %s again, %s", variant->name, why);

    bool ok = workshop_build(workshop, "mended", workshop_request(workshop, variant), &again, NULL,
                             error);
    if (ok) {
        workshop->last_begun = variant->name;
        workshop->trials.tainted = false;
    }
    build_free(&again);
    return ok;
}

static bool rebuild_plain(void *context, Error *error)
{
    Workshop *workshop = context;

    return build_again(workshop, &workshop->result->variants[VARIANT_PLAIN],
                       "as the last build made other data files", error);
}

/* Putting files back would not do, as Ninja and Cargo keep records of their own. The last sound
 * candidate is the likeliest to be kept, which then spares a build. */
bool workshop_mend(Workshop *workshop, Error *error)
{
    Variant *variants = workshop->result->variants, *sound = &variants[VARIANT_COUNT - 1];

    while (sound > variants && (!sound->built || sound->dropped))
        sound--;
    return build_again(workshop, sound, "in place of the build that failed", error);
}

static bool check_rebuilt(Workshop *workshop, const Variant *variant, Error *error)
{
    const char *changed = snapshot_difference(&variant->snapshot);

    if (changed && workshop->reproducible)
        return FAIL(error,
                    "%s differs from the one that was checked and timed: a source, the compiler or "
                    "its flags have changed; run `hone optimize` without --resume",
                    path_shorten(variant->build.directory, changed));
    if (changed)
        progress_tell(workshop->progress, PROGRESS_WARNING,
                      "%s differs from the one that was checked and timed: a source has changed, "
                      "or the build is not reproducible",
                      path_shorten(variant->build.directory, changed));
    workshop->reproducible = !changed;
    return true;
}

/* Only the build itself knows all that is made from a program, such as a package. So the kept one
 * is built again, unless it was the last. */
bool workshop_install(Workshop *workshop, VariantKind kind, Error *error)
{
    Variant *variant = &workshop->result->variants[kind];

    if (workshop->last_begun == variant->name)
        return snapshot_restore(&variant->snapshot, true, error) &&
               build_reinstate(workshop->store, &variant->build, error);

    Build again = {0};
    Snapshot left = {0};
    progress_tell(workshop->progress, PROGRESS_STEP, "Building %s again, to leave it in place",
                  variant->name);

    bool ok = workshop_build(workshop, "final", workshop_request(workshop, variant), &again,
                             workshop->keeps_copies ? &left : NULL, error) &&
              check_rebuilt(workshop, variant, error);
    /* A later run is to put back just what is there now. */
    if (ok && workshop->keeps_copies) {
        guard_dismiss(&workshop->guard);
        folder_remove(path_join(workshop->arena, workshop->scratch, variant->name));
        variant->snapshot = left;
        workshop->last_begun = variant->name;
        arena_absorb(workshop->arena, &again.arena);
    }
    build_free(&again);
    return ok;
}

bool workshop_open(Workshop *workshop, const char *name, Store *store,
                   const OptimizeRequest *request, Optimization *result, Error *error)
{
    static const char *const names[VARIANT_COUNT] = {"plain", "pgo", "pgo+lto", "pgo+bolt"};
    const char *copies_name = arena_format(&result->arena, "%s" COPIES_SUFFIX, name);
    const char *logs_name = arena_format(&result->arena, "%s-logs", name), *logs;

    *workshop = (Workshop){.store = store,
                           .request = request,
                           .progress = request->progress,
                           .result = result,
                           .arena = &result->arena,
                           .keeps_copies = request->resume,
                           .trials = {.build_plain = rebuild_plain,
                                      .context = workshop,
                                      .store = store,
                                      .request = request,
                                      .result = result}};
    for (int kind = 0; kind < VARIANT_COUNT; kind++)
        result->variants[kind].name = names[kind];

    if (!arena_check(workshop->arena, error) ||
        !store_lock_builds(store, workshop->progress, error))
        return false;
    /* With the lock held, whatever is in these is left from an earlier run. */
    if (!request->resume) {
        folder_remove(path_join(workshop->arena, store->folder, copies_name));
        folder_remove(path_join(workshop->arena, store->folder, logs_name));
    }
    if (!store_subfolder(store, copies_name, &workshop->scratch, error) ||
        !store_subfolder(store, logs_name, &logs, error))
        return false;
    workshop->result->logs = arena_text(workshop->arena, logs);
    return trials_open(&workshop->trials, error);
}

static void recover(Workshop *workshop, Error *error)
{
    Variant *plain = &workshop->result->variants[VARIANT_PLAIN];
    Error failure;

    if (error->code == ERROR_INTERRUPTED && workshop->result->logs)
        error_append(error, "; the logs are in %s", workshop->result->logs);
    if (!plain->built || !workshop->last_begun)
        return;
    /* Then at most the programs were swapped, and the copies are still good. */
    if (workshop->last_begun == plain->name && snapshot_restore(&plain->snapshot, true, &failure))
        return;
    workshop->keeps_copies = false;
    if (!put_plain_back(workshop, &failure)) {
        error_append(error, "\n" PLAIN_IS_LOST, failure.message);
        return;
    }
    error_append(error, "\n" PLAIN_IS_BACK);
    /* If the store is out of reach, the next build merely redoes more. */
    build_reinstate(workshop->store, &plain->build, &failure);
}

void workshop_close(Workshop *workshop, bool ok, Error *error)
{
    if (!ok)
        recover(workshop, error);
    guard_dismiss(&workshop->guard);
    if (!workshop->keeps_copies)
        folder_remove(workshop->scratch);
    bundle_free(&workshop->taken);
    profile_free(&workshop->profile);
}
