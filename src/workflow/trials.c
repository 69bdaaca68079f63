#include "workflow/trials.h"

#include "base/clock.h"
#include "base/path.h"
#include "toolchain/collect.h"
#include "workflow/leftovers.h"

#include <math.h>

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
            *workload = (Workload){
                .command = commands.items[i],
                .reference = {.command = commands.items[i], .progress = trials->request->progress},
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
                   .contained = true,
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
    OBSERVE_SLOWED,   /* the same, while it is held up; it may then fail */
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

static bool require_untouched(const Variant *variant, const Child *child, int64_t since_ns,
                              Error *error)
{
    const char *path = snapshot_overwritten(&variant->snapshot, since_ns);

    return !path ||
           FAIL(error,
                "`%s` made %s anew, so it did not run the %s build that Hone put there; "
                "give a workload that only runs the program",
                child_title(child), path_shorten(variant->build.directory, path), variant->name);
}

/* Runs a workload on whichever build is in place, which should be `variant`. The behaviour of a run
 * that failed has no products. */
static bool observe(Trials *trials, const Variant *variant, size_t index, Care care, Arena *arena,
                    Behavior *behavior, Error *error)
{
    Behavior *reference = &trials->workloads.items[index].reference;
    bool slowed = care == OBSERVE_SLOWED, must_succeed = variant == plain_of(trials) && !slowed;
    Child child = trials_command(trials, arena, index, slowed ? "plain-slowed" : variant->name);
    FileWatch watch = {variant->build.directory, trials->store->folder, 0,
                       behavior == reference ? NULL : reference};

    child.slowed = slowed;
    if (care == OBSERVE_TIME)
        child.progress = NULL;
    else
        behavior_note_files(reference);
    watch.since_ns = care == OBSERVE_TIME ? clock_file_now() : clock_file_mark();
    behavior->started_ns = watch.since_ns;
    behavior->tainted = trials->tainted;
    if (!must_succeed)
        child.timeout = trials_patience(trials, index);

    bool ok =
        arena_check(arena, error) &&
        (care == OBSERVE_COUNTERS ? run_uninstrumented(trials, &child, &behavior->ended, error)
                                  : child_run(&child, &behavior->ended, error)) &&
        (!must_succeed ||
         trials_require_success(trials, index, &child, &behavior->ended, "plain", error));
    if (!ok || behavior->ended.status)
        return ok;
    return (care == OBSERVE_TIME || require_untouched(variant, &child, watch.since_ns, error)) &&
           behavior_read(arena, &child, &trials->request->metric,
                         care == OBSERVE_TIME ? NULL : &watch, behavior, error) &&
           (!must_succeed || require_figure(trials, index, &child, behavior, error));
}

static Measure measure_of(const Workload *workload, const Behavior *behavior)
{
    return (Measure){behavior->ended.seconds,
                     workload->reference.figure > 0 ? behavior->figure : 0};
}

static void suspect_rejected(const Trials *trials, Error *error)
{
    for (int kind = VARIANT_PGO; error->code == ERROR_FAILED && kind < VARIANT_COUNT; kind++)
        if (trials->result->variants[kind].rejected)
            error_append(error,
                         "\n%s was rejected before. If it left a lock or a damaged file behind, "
                         "make the workload clear that away first.",
                         trials->result->variants[kind].name);
}

static bool rerun_plain(Trials *trials, size_t index, Care care, Measure *measure, Error *error)
{
    Workload *workload = &trials->workloads.items[index];
    Arena arena = {0};
    Behavior again = {0};
    bool ok = observe(trials, plain_of(trials), index, care, &arena, &again, error);

    if (!ok && again.ended.status)
        suspect_rejected(trials, error);
    if (ok && !again.ended.status && !trials->tainted)
        ok = behavior_learn(&workload->reference, &again, care == OBSERVE_SLOWED, error);
    *measure = measure_of(workload, &again);
    arena_free(&arena);
    return ok;
}

bool trials_observe_plain(Trials *trials, Error *error)
{
    bool ok = true;

    for (size_t i = 0; ok && i < trials->workloads.count; i++)
        ok = observe(trials, plain_of(trials), i, OBSERVE_FILES, &trials->result->arena,
                     &trials->workloads.items[i].reference, error);
    for (size_t i = 0; ok && i < trials->workloads.count; i++)
        ok = rerun_plain(trials, i, OBSERVE_FILES, &(Measure){0}, error);
    return ok;
}

static bool remove_taint(Trials *trials, Error *error)
{
    return !trials->tainted || trials->build_plain(trials->context, error);
}

/* Puts the plain build in place, so that its runs can be trusted. */
static bool return_to_plain(Trials *trials, Error *error)
{
    return remove_taint(trials, error) &&
           snapshot_restore(&plain_of(trials)->snapshot, true, error);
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

/* A clock's reading or a measurement may have been the same twice by luck. So the plain build gets
 * a few more runs before a difference is held against another. The last is in a later second, and
 * is slowed, which shows what depends on a build's speed. */
static bool recheck_plain(Trials *trials, size_t index, const Behavior *behavior,
                          Difference *difference, Error *error)
{
    Behavior *reference = &trials->workloads.items[index].reference;
    bool ok = return_to_plain(trials, error);

    for (int i = 0; ok && difference->product && i <= RECHECKS; i++) {
        if (i == RECHECKS)
            clock_rest(1);
        ok = rerun_plain(trials, index, i == RECHECKS ? OBSERVE_SLOWED : OBSERVE_FILES,
                         &(Measure){0}, error) &&
             behavior_compare(reference, behavior, difference, error);
    }
    return ok;
}

/* Sets `repeated` if the variant differs at some place each time. */
static bool recheck_variant(Trials *trials, const Variant *variant, size_t index,
                            Difference *difference, bool *repeated, Error *error)
{
    Behavior *reference = &trials->workloads.items[index].reference;
    bool ok = true;

    *repeated = true;
    for (int i = 0; ok && *repeated && i < RECHECKS; i++) {
        Arena arena = {0};
        Behavior behavior = {0};

        ok = observe(trials, variant, index, OBSERVE_FILES, &arena, &behavior, error) &&
             (behavior.ended.status ||
              difference_narrow(reference, &behavior, difference, repeated, error));
        arena_free(&arena);
        if (behavior.ended.status)
            break;
    }
    return ok;
}

/* Leaves out each difference of a doubtful kind that the variant does not repeat. */
static bool forgive_chance(Trials *trials, const Variant *variant, size_t index,
                           const Behavior *behavior, Difference *difference, Error *error)
{
    Behavior *reference = &trials->workloads.items[index].reference;
    bool ok = true, repeated;

    while (ok && difference->product &&
           (difference->extra || difference->departure.reordered ||
            (!behavior->tainted && difference_is_unsettled(reference, difference)))) {
        ok = recheck_variant(trials, variant, index, difference, &repeated, error);
        if (!ok || repeated)
            break;
        ok = difference_forgive(reference, behavior, difference, error) &&
             behavior_compare(reference, behavior, difference, error);
    }
    return ok;
}

/* Finds a difference that neither chance nor speed explains. The variant stays in place. One that
 * ran with data of its own can run again only until the plain build replaces that. */
static bool find_difference(Trials *trials, const Variant *variant, size_t index,
                            const Behavior *behavior, Difference *difference, Error *error)
{
    Behavior *reference = &trials->workloads.items[index].reference;
    bool ok =
        behavior_compare(reference, behavior, difference, error) &&
        (!trials->tainted || forgive_chance(trials, variant, index, behavior, difference, error));

    if (!ok || !difference->product)
        return ok;
    return recheck_plain(trials, index, behavior, difference, error) &&
           snapshot_restore(&variant->snapshot, true, error) &&
           (behavior->tainted ||
            forgive_chance(trials, variant, index, behavior, difference, error));
}

/* After a variant's run has failed: makes sure that the workload still runs at all, lest the next
 * candidate take the blame. */
static bool clear_up(Trials *trials, const Variant *variant, size_t index, const Behavior *failed,
                     Error *error)
{
    Arena *arena = &trials->result->arena;
    FileWatch watch = {variant->build.directory, trials->store->folder, failed->started_ns,
                       &trials->workloads.items[index].reference};
    int64_t ended_ns = clock_file_mark();

    if (!return_to_plain(trials, error))
        return false;
    if (rerun_plain(trials, index, OBSERVE_TIME, &(Measure){0}, error))
        return true;

    const char *folder =
        arena_format(arena, "%s.left", log_stem(trials, arena, index, variant->name));
    const char *moved = error->code == ERROR_FAILED && !arena->exhausted
                            ? leftovers_set_aside(arena, &watch, ended_ns, folder)
                            : NULL;
    if (!moved)
        return false;
    progress_tell(trials->request->progress, PROGRESS_NOTE,
                  "what that run left behind, such as %s, was in the way, and is now in %s", moved,
                  folder);
    return rerun_plain(trials, index, OBSERVE_TIME, &(Measure){0}, error);
}

static void reject(Trials *trials, Variant *variant, const char *reason)
{
    variant->dropped = arena_format(&trials->result->arena, "rejected: %s", reason);
    variant->rejected = true;
}

static bool judge_behavior(Trials *trials, Variant *variant, size_t index, const Behavior *behavior,
                           Error *error)
{
    Arena *arena = &trials->result->arena;
    const char *command = trials->workloads.items[index].command;
    Difference difference;

    if (behavior->ended.status)
        reject(trials, variant,
               arena_format(arena, "`%s` %s, where the plain build succeeds", command,
                            child_describe(arena, &behavior->ended)));
    else if (lacks_figure(trials, index, behavior))
        reject(trials, variant, arena_format(arena, "`%s` printed no figure", command));
    else if (!find_difference(trials, variant, index, behavior, &difference, error))
        return false;
    else if (difference.product)
        reject(trials, variant, difference_describe(arena, &difference, command));
    if (variant->rejected)
        progress_tell(trials->request->progress, PROGRESS_WARNING,
                      "%s %s. The program may rely on undefined behaviour, or show when it was "
                      "built; the logs are %s",
                      variant->name, variant->dropped, log_stem(trials, arena, index, "*"));
    return !behavior->ended.status || clear_up(trials, variant, index, behavior, error);
}

/* Puts a variant in place and runs some workloads, until one goes differently. Their times add up,
 * and their figures, which need not have one size, give a geometric mean. */
static bool try_variant(Trials *trials, Variant *variant, size_t first, size_t count,
                        Measure *total, Error *error)
{
    bool ok = snapshot_restore(&variant->snapshot, true, error);

    *total = (Measure){.figure = 1};
    for (size_t i = first; ok && !variant->dropped && i < first + count; i++) {
        Arena arena = {0};
        Behavior behavior = {0};
        Measure one = {0};

        if (variant == plain_of(trials)) {
            ok = rerun_plain(trials, i, OBSERVE_TIME, &one, error);
        } else {
            ok = observe(trials, variant, i, OBSERVE_TIME, &arena, &behavior, error) &&
                 judge_behavior(trials, variant, i, &behavior, error);
            one = measure_of(&trials->workloads.items[i], &behavior);
        }
        total->seconds += one.seconds;
        total->figure *= pow(one.figure, 1 / (double)count);
        arena_free(&arena);
    }
    return ok;
}

bool trials_note_scopes(Trials *trials, Error *error)
{
    Optimization *result = trials->result;

    for (size_t i = 0; i < trials->workloads.count; i++) {
        const Behavior *reference = &trials->workloads.items[i].reference;
        WorkloadScope *workload = ARRAY_ADD(&result->arena, &result->scopes);

        if (!workload)
            break;
        workload->command = trials->workloads.items[i].command;
        for (size_t j = 0; j < reference->products.count; j++) {
            Product *product = &reference->products.items[j];
            Scope *scope = product->path ? ARRAY_ADD(&result->arena, &workload->products) : NULL;

            if (!scope)
                continue;
            *scope = behavior_scope(product);
            result->output_compared |= scope->compared && !scope->empty;
        }
    }
    return arena_check(&result->arena, error);
}

static bool compare_libraries(Trials *trials, Variant *variant, Error *error)
{
    Optimization *result = trials->result;
    ComparedLibraries compared = {0};
    const char *difference;

    if (!libraries_compare(&result->arena, variant->build.directory, &plain_of(trials)->snapshot,
                           &variant->snapshot, &compared, &difference, error))
        return false;
    if (difference) {
        reject(trials, variant, difference);
        progress_tell(trials->request->progress, PROGRESS_WARNING, "%s %s", variant->name,
                      variant->dropped);
    } else {
        result->libraries = compared;
    }
    return true;
}

/* All workloads run before any is judged, as that may replace the data that the build made. A run
 * that fails is the last, and is the one to judge. */
bool trials_verify(Trials *trials, Variant *variant, Error *error)
{
    Arena arena = {0};
    Behavior *runs = arena_alloc(&arena, trials->workloads.count, sizeof *runs);
    bool ok = (runs || FAIL_MEMORY(error)) && compare_libraries(trials, variant, error) &&
              snapshot_restore(&variant->snapshot, true, error);
    size_t count = 0;

    for (; ok && !variant->dropped && count < trials->workloads.count; count++)
        ok = observe(trials, variant, count, OBSERVE_FILES, &arena, &runs[count], error) &&
             (!runs[count].ended.status ||
              judge_behavior(trials, variant, count, &runs[count], error));
    for (size_t i = 0; ok && !variant->dropped && i < count; i++)
        ok = judge_behavior(trials, variant, i, &runs[i], error);
    if (!variant->dropped)
        trials->tainted = false;
    arena_free(&arena);
    return ok;
}

typedef struct {
    Trials *trials;
    Variant *sides[2];
    size_t first, count;
    bool conceded; /* a side was dropped, which ends the race without an error */
} Race;

static bool run_side(void *context, int side, Measure *measure, Error *error)
{
    Race *race = context;

    if (!try_variant(race->trials, race->sides[side], race->first, race->count, measure, error))
        return false;
    race->conceded = race->sides[side]->dropped;
    return !race->conceded;
}

bool trials_race(Trials *trials, Variant *a, Variant *b, size_t first, size_t count, Goal goal,
                 Comparison *comparison, Error *error)
{
    const OptimizeRequest *request = trials->request;
    Race race = {trials, {a, b}, first, count, false};
    double budget = request->budget / (goal == GOAL_PICK ? PICK_BUDGET_SHARE : 1);
    Contest contest = {run_side,
                       &race,
                       goal,
                       budget,
                       contest_random_seed(),
                       request->progress,
                       request->metric.higher_is_better};

    return remove_taint(trials, error) &&
           (contest_run(&contest, comparison, error) || race.conceded);
}
