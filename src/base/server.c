#include "base/server.h"

#include "base/clock.h"
#include "base/keeper.h"

static const double poll_seconds = 0.01;

static bool ask(const Server *server, bool *ready, Error *error)
{
    Child probe = {.argv = LIST("/bin/sh", "-c", server->ready),
                   .out_path = "/dev/null",
                   .err_path = "/dev/null",
                   .unattended = true,
                   .contained = true,
                   .timeout = server->ready_seconds};
    ChildResult result;
    bool ok = child_run(&probe, &result, error);

    *ready = ok && !result.status;
    return ok;
}

static bool await(const Server *server, Keeper *keeper, const char **fault, Error *error)
{
    double deadline = clock_seconds() + server->ready_seconds;

    for (bool ready = false; !ready && !*fault;) {
        clock_rest(poll_seconds);
        if (!ask(server, &ready, error))
            return false;
        if (keeper->failed)
            return FAIL(error, "%s", keeper->error.message);
        if (keeper->status)
            *fault = "had a server that failed before it was ready";
        else if (keeper->gone)
            *fault = "had a server that ended before it was ready";
        else if (!ready && clock_seconds() > deadline)
            *fault = "had a server that was not ready in time (see --ready and --ready-timeout)";
    }
    return true;
}

static bool run_beside(Keeper *keeper, const Child *child, ChildResult *result, Error *error)
{
    Child alone = *child;
    const char *fault = NULL;

    alone.server = NULL;

    bool ok =
        await(child->server, keeper, &fault, error) && (fault || child_run(&alone, result, error));
    if (ok && !fault) {
        clock_rest(child->server->linger);
        if (keeper->status && keeper->status != 128 + SIGTERM)
            fault = "had a server that failed under it";
    }
    ok = keeper_wait(keeper, error) && ok;
    /* Being told to stop excuses any other status. */
    if (!fault && status_is_crash(keeper->status))
        fault = "had a server that crashed";
    if (fault)
        *result =
            (ChildResult){.status = keeper->status ? keeper->status : 1, .server_fault = fault};
    result->server_killed = !keeper->exited;
    return ok;
}

bool server_run_with(const Child *child, ChildResult *result, Error *error)
{
    const Server *server = child->server;
    Child serving = {.argv = LIST("/bin/sh", "-c", server->command),
                     .environment = child->environment,
                     .out_path = server->log_path,
                     .err_path = server->log_path,
                     .unattended = true,
                     .slowed = child->slowed};
    Keeper *keeper;

    *result = (ChildResult){.status = 1};
    if (!keeper_start(&serving, true, &keeper, error))
        return false;

    bool ok = run_beside(keeper, child, result, error);
    keeper_free(keeper);
    return ok;
}

bool server_check_absent(const Server *server, const Progress *progress, Error *error)
{
    bool ready;

    if (!ask(server, &ready, error))
        return false;
    if (ready)
        progress_tell(progress, PROGRESS_WARNING,
                      "`%s` succeeds before the server has started; make sure that no other "
                      "server answers, and that it does not see what an earlier one left",
                      server->ready);
    return true;
}
