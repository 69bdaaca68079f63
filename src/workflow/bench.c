#include "workflow/bench.h"

#include "base/child.h"
#include "base/file.h"
#include "base/path.h"

typedef struct {
    Arena arena;
    const char *const *commands;
    const char *log_path;
    bool command_failed;
} Bench;

static bool run_side(void *context, int side, double *seconds, Error *error)
{
    Bench *bench = context;
    Child child = {.argv = LIST("/bin/sh", "-c", bench->commands[side]),
                   .out_path = "/dev/null",
                   .err_path = bench->log_path,
                   .unattended = true};
    ChildResult result;

    if (!child_run(&child, &result, error))
        return false;
    *seconds = result.seconds;
    bench->command_failed = result.status;
    if (bench->command_failed) {
        error_set(error, ERROR_FAILED, "`%s` %s, so its time means nothing", bench->commands[side],
                  child_describe(&bench->arena, &result));
        child_cite_log(error, bench->log_path);
    }
    return !bench->command_failed;
}

bool bench_commands(const char *const commands[2], double budget, const Progress *progress,
                    Comparison *comparison, Error *error)
{
    Bench bench = {.commands = commands};
    Contest contest = {run_side, &bench, GOAL_MEASURE, budget, contest_random_seed(), progress};
    const char *scratch = NULL;
    double warm_up;
    bool ok = folder_create_temporary(&bench.arena, NULL, "hone-bench", &scratch, error);

    if (ok) {
        bench.log_path = path_join(&bench.arena, scratch, "stderr");
        progress_tell(progress, PROGRESS_STEP, "Timing the two commands in turns");
        ok = run_side(&bench, 0, &warm_up, error) && run_side(&bench, 1, &warm_up, error) &&
             contest_run(&contest, comparison, error);
    }
    if (ok && comparison->seconds[0] < SHORT_RUN_SECONDS)
        progress_tell(progress, PROGRESS_WARNING,
                      "runs this short mostly time the start of a process; give them more work");
    if (!bench.command_failed)
        folder_remove(scratch);
    arena_free(&bench.arena);
    return ok;
}
