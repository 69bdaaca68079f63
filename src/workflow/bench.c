#include "workflow/bench.h"

#include "base/file.h"
#include "base/path.h"

typedef struct {
    Arena arena;
    const BenchRequest *request;
    const char *out_path, *err_path, *server_path;
    bool logs_cited;
} Bench;

static bool read_figure(Bench *bench, const char *command, double *figure, Error *error)
{
    const Metric *metric = &bench->request->metric;
    Arena arena = {0};
    bool ok = true;

    for (const char *const *path = LIST(bench->err_path, bench->out_path); ok && *path; path++) {
        Bytes output;

        ok = file_read(&arena, *path, &output, error) &&
             metric_read(metric, output, figure, NULL, error);
    }
    arena_free(&arena);
    if (!ok || *figure > 0)
        return ok;
    metric_explain_absence(metric, command, error);
    child_cite_log(error, bench->out_path);
    bench->logs_cited = true;
    return false;
}

static bool run_side(void *context, int side, Measure *measure, Error *error)
{
    Bench *bench = context;
    const char *command = bench->request->commands[side];
    Server server = bench->request->servers[side];
    Child child = {.argv = LIST("/bin/sh", "-c", command),
                   .out_path = bench->out_path,
                   .err_path = bench->err_path,
                   .unattended = true,
                   .contained = true,
                   .server = server.command ? &server : NULL};
    ChildResult result;

    server.log_path = bench->server_path;
    if (!child_run(&child, &result, error))
        return false;
    *measure = (Measure){.seconds = result.seconds};
    if (!result.status)
        return !bench->request->metric.pattern ||
               read_figure(bench, command, &measure->figure, error);
    error_set(error, ERROR_FAILED, "`%s` %s, so its time means nothing", command,
              child_describe(&bench->arena, &result));
    child_cite_log(error, result.server_fault ? bench->server_path : bench->err_path);
    bench->logs_cited = true;
    return false;
}

bool bench_commands(const BenchRequest *request, Comparison *comparison, Error *error)
{
    const Progress *progress = request->progress;
    Bench bench = {.request = request};
    Contest contest = {run_side,
                       &bench,
                       GOAL_MEASURE,
                       request->budget,
                       contest_random_seed(),
                       progress,
                       request->metric.higher_is_better};
    const char *scratch = NULL;
    Measure warm_up;
    bool ok = (!request->servers[0].command ||
               server_check_absent(&request->servers[0], progress, error)) &&
              folder_create_temporary(&bench.arena, NULL, "hone-bench", &scratch, error);

    if (ok) {
        bench.out_path =
            request->metric.pattern ? path_join(&bench.arena, scratch, "stdout") : "/dev/null";
        bench.err_path = path_join(&bench.arena, scratch, "stderr");
        bench.server_path = path_join(&bench.arena, scratch, "server");
        progress_tell(progress, PROGRESS_STEP, "Timing the two %s in turns",
                      request->servers[0].command ? "servers" : "commands");
        ok = run_side(&bench, 0, &warm_up, error) && run_side(&bench, 1, &warm_up, error) &&
             contest_run(&contest, comparison, error);
    }
    if (ok && !request->metric.pattern && comparison->seconds[0] < SHORT_RUN_SECONDS)
        progress_tell(progress, PROGRESS_WARNING,
                      "runs this short mostly time the start of a process; give them more work");
    if (!bench.logs_cited)
        folder_remove(scratch);
    arena_free(&bench.arena);
    return ok;
}
