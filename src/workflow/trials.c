#include "workflow/trials.h"

#include "base/clock.h"
#include "base/path.h"
#include "toolchain/collect.h"

#include <math.h>
#include <time.h>

enum { RECHECKS = 3, HANG_FACTOR = 20, HANG_SECONDS = 30, PICK_BUDGET_SHARE = 3 };

static Variant *plain_of(const Trials *trials)
{
    return &trials->result->variants[VARIANT_PLAIN];
}

bool trials_open(Trials *trials, Error *error)
{
    Arena *arena = &trials->result->arena;
    Words commands = {0};

    words_add_all(arena, &commands, trials->request->runs.items);
    words_add_all(arena, &commands, trials->request->checks.items);
    for (size_t i = 0; i < commands.count; i++) {
        Workload *workload = ARRAY_ADD(arena, &trials->workloads);

        if (workload)
            *workload = (Workload){.command = commands.items[i],
                                   .argv = {"/bin/sh", "-c", commands.items[i]}};
    }
    return arena_check(arena, error) &&
           (!trials->request->server.command ||
            server_check_absent(&trials->request->server, trials->request->progress, error));
}

static const char *log_stem(const Trials *trials, Arena *arena, size_t workload,
                            const char *build_name)
{
    size_t runs = trials->request->runs.count;

    return arena_format(arena, "%s/%s-%zu.%s", trials->result->logs,
                        workload < runs ? "run" : "check",
                        workload < runs ? workload + 1 : workload - runs + 1, build_name);
}

Child trials_command(const Trials *trials, Arena *arena, size_t workload, const char *build_name)
{
    const char *stem = log_stem(trials, arena, workload, build_name);
    Server *server = trials->request->server.command
                         ? arena_copy(arena, &trials->request->server, 1, sizeof *server)
                         : NULL;

    if (server) {
        server->log_path = arena_format(arena, "%s.server", stem);
        server->linger = trials->linger;
    }
    return (Child){.argv = trials->workloads.items[workload].argv,
                   .environment = trials->environment,
                   .out_path = arena_format(arena, "%s.stdout", stem),
                   .err_path = arena_format(arena, "%s.stderr", stem),
                   .unattended = true,
                   .server = server,
                   .progress = trials->request->progress};
}

double trials_patience(const Trials *trials, size_t workload)
{
    return HANG_SECONDS + HANG_FACTOR * trials->workloads.items[workload].reference.ended.seconds;
}

bool trials_require_success(const Trials *trials, size_t workload, const Child *command,
                            const ChildResult *ended, const char *build_name, Error *error)
{
    if (!ended->status)
        return true;
    error_set(error, ERROR_FAILED,
              "the workload `%s` %s on the %s build; it has to succeed each time it runs",
              trials->workloads.items[workload].command,
              child_describe(&trials->result->arena, ended), build_name);
    if (ended->server_fault) {
        child_cite_log(error, command->server->log_path);
        return false;
    }
    child_cite_log(error, command->err_path);
    error_append(error, ", and its output is %s", command->out_path);
    return false;
}

/* A check that prints no figure is judged by its time. */
static bool lacks_figure(const Trials *trials, size_t index, const Behavior *behavior)
{
    return trials->request->metric.pattern && behavior->figure <= 0 &&
           (index < trials->request->runs.count ||
            trials->workloads.items[index].reference.figure > 0);
}

static bool require_figure(const Trials *trials, size_t index, const Child *command,
                           const Behavior *behavior, Error *error)
{
    if (!lacks_figure(trials, index, behavior))
        return true;
    metric_explain_absence(&trials->request->metric, command->argv[2], error);
    child_cite_log(error, command->out_path);
    return false;
}

typedef enum {
    OBSERVE_TIME,     /* with nothing else going on */
    OBSERVE_FILES,    /* also what it writes in the project */
    OBSERVE_COUNTERS, /* also that no instrumented code runs */
} Care;

static bool run_uninstrumented(const Trials *trials, const Child *child, ChildResult *ended,
                               Error *error)
{
    Profile counts = {0};
    bool ok = collect_counts(trials->store, child, NULL, &counts, NULL, ended, error);

    if (ok && counts.kind != PROFILE_EMPTY)
        ok = FAIL(error,
                  "`%s` runs a copy of the program outside this folder, or one that it makes "
                  "itself, so Hone cannot swap builds to time them. That copy is instrumented "
                  "now: make it again. Then name the program where the linker writes it",
                  child->argv[2]);
    profile_free(&counts);
    return ok;
}

/* Runs a workload on whichever build is in place, which should be `variant`. */
static bool observe(const Trials *trials, const Variant *variant, size_t index, Care care,
                    Arena *arena, Behavior *behavior, Error *error)
{
    Child child = trials_command(trials, arena, index, variant->name);
    FileWatch watch = {variant->build.directory, trials->store->folder, 0};
    bool plain = variant == plain_of(trials);

    if (care == OBSERVE_TIME)
        child.progress = NULL;
    else
        watch.since_ns = clock_file_mark();
    if (!plain)
        child.timeout = trials_patience(trials, index);
    return arena_check(arena, error) &&
           (care == OBSERVE_COUNTERS ? run_uninstrumented(trials, &child, &behavior->ended, error)
                                     : child_run(&child, &behavior->ended, error)) &&
           (!plain ||
            trials_require_success(trials, index, &child, &behavior->ended, "plain", error)) &&
           behavior_read(arena, &child, &trials->request->metric,
                         care == OBSERVE_TIME ? NULL : &watch, behavior, error) &&
           (!plain || require_figure(trials, index, &child, behavior, error));
}

bool trials_observe_plain(Trials *trials, Error *error)
{
    for (size_t i = 0; i < trials->workloads.count; i++)
        if (!observe(trials, plain_of(trials), i, OBSERVE_FILES, &trials->result->arena,
                     &trials->workloads.items[i].reference, error))
            return false;
    return true;
}

static Measure measure_of(const Workload *workload, const Behavior *behavior)
{
    return (Measure){behavior->ended.seconds,
                     workload->reference.figure > 0 ? behavior->figure : 0};
}

static bool rerun_plain(Trials *trials, size_t index, Care care, Measure *measure, Error *error)
{
    Workload *workload = &trials->workloads.items[index];
    Arena arena = {0};
    Behavior again = {0};
    bool ok = observe(trials, plain_of(trials), index, care, &arena, &again, error);

    if (ok)
        behavior_learn(&workload->reference, &again, workload->command, trials->request->progress);
    *measure = measure_of(workload, &again);
    arena_free(&arena);
    return ok;
}

bool trials_confirm_plain(Trials *trials, Error *error)
{
    if (!snapshot_restore(&plain_of(trials)->snapshot, true, error))
        return false;
    for (size_t i = 0; i < trials->workloads.count; i++)
        if (!rerun_plain(trials, i, OBSERVE_COUNTERS, &(Measure){0}, error))
            return false;
    return true;
}

/* Output that holds a clock's reading may have been the same twice by luck, so the plain build
 * gets a few more runs, one of them in a later second, before a difference is held against
 * another. */
static bool confirm_difference(Trials *trials, size_t index, const Behavior *behavior,
                               const char **product, Error *error)
{
    const Behavior *reference = &trials->workloads.items[index].reference;

    if (!snapshot_restore(&plain_of(trials)->snapshot, true, error))
        return false;
    for (int i = 0; *product && i < RECHECKS; i++) {
        if (i == RECHECKS - 1)
            nanosleep(&(struct timespec){.tv_sec = 1}, NULL);
        if (!rerun_plain(trials, index, OBSERVE_FILES, &(Measure){0}, error))
            return false;
        *product = behavior_difference(reference, behavior);
    }
    return true;
}

static bool judge_behavior(Trials *trials, Variant *variant, size_t index, const Behavior *behavior,
                           Error *error)
{
    Arena *arena = &trials->result->arena;
    const Workload *workload = &trials->workloads.items[index];
    const char *product = behavior_difference(&workload->reference, behavior);

    if (behavior->ended.status) {
        variant->dropped = arena_format(arena, "rejected: `%s` %s, where the plain build succeeds",
                                        workload->command, child_describe(arena, &behavior->ended));
    } else if (lacks_figure(trials, index, behavior)) {
        variant->dropped =
            arena_format(arena, "rejected: `%s` printed no figure", workload->command);
    } else if (product) {
        if (!confirm_difference(trials, index, behavior, &product, error))
            return false;
        if (!product)
            return snapshot_restore(&variant->snapshot, true, error);
        variant->dropped =
            arena_format(arena, "rejected: its output (%s) differs from the plain build's in `%s`",
                         product, workload->command);
    }
    variant->rejected = variant->dropped;
    if (variant->rejected)
        progress_tell(trials->request->progress, PROGRESS_WARNING,
                      "%s %s. The program may rely on undefined behaviour, or show when it was "
                      "built; the logs are %s",
                      variant->name, variant->dropped, log_stem(trials, arena, index, "*"));
    return true;
}

/* Puts a variant in place and runs some workloads, until one goes differently. Their times add up,
 * and their figures, which need not have one size, give a geometric mean. */
static bool try_variant(Trials *trials, Variant *variant, size_t first, size_t count, Care care,
                        Measure *total, Error *error)
{
    bool ok = snapshot_restore(&variant->snapshot, true, error);

    *total = (Measure){.figure = 1};
    for (size_t i = first; ok && !variant->dropped && i < first + count; i++) {
        Arena arena = {0};
        Behavior behavior = {0};
        Measure one = {0};

        if (variant == plain_of(trials)) {
            ok = rerun_plain(trials, i, care, &one, error);
        } else {
            ok = observe(trials, variant, i, care, &arena, &behavior, error) &&
                 judge_behavior(trials, variant, i, &behavior, error);
            one = measure_of(&trials->workloads.items[i], &behavior);
        }
        total->seconds += one.seconds;
        total->figure *= pow(one.figure, 1 / (double)count);
        arena_free(&arena);
    }
    return ok;
}

bool trials_compare_output(const Trials *trials)
{
    for (size_t i = 0; i < trials->workloads.count; i++)
        if (behavior_has_steady_output(&trials->workloads.items[i].reference))
            return true;
    return false;
}

bool trials_verify(Trials *trials, Variant *variant, Error *error)
{
    return try_variant(trials, variant, 0, trials->workloads.count, OBSERVE_FILES, &(Measure){0},
                       error);
}

typedef struct {
    Trials *trials;
    Variant *sides[2];
    size_t first, count;
} Race;

static bool run_side(void *context, int side, Measure *measure, Error *error)
{
    Race *race = context;

    return try_variant(race->trials, race->sides[side], race->first, race->count, OBSERVE_TIME,
                       measure, error) &&
           !race->sides[side]->dropped;
}

bool trials_race(Trials *trials, Variant *a, Variant *b, size_t first, size_t count, Goal goal,
                 Comparison *comparison, Error *error)
{
    const OptimizeRequest *request = trials->request;
    Race race = {trials, {a, b}, first, count};
    double budget = request->budget / (goal == GOAL_PICK ? PICK_BUDGET_SHARE : 1);
    Contest contest = {run_side,
                       &race,
                       goal,
                       budget,
                       contest_random_seed(),
                       request->progress,
                       request->metric.higher_is_better};

    return contest_run(&contest, comparison, error) || a->dropped || b->dropped;
}
