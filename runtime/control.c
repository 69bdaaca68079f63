/* The host's side of <hone/sample.h>. */
#include "runtime.h"

#include <errno.h>
#include <hone/sample.h>
#include <time.h>

/* Through libc, whose clock needs no system call. */
static bool is_step_due(const Process *process)
{
    struct timespec now = {0};
    int saved = errno;

    clock_gettime(CLOCK_MONOTONIC, &now);
    errno = saved;
    return now.tv_sec * SECOND + now.tv_nsec >= process->next_step;
}

static bool is_idle_tick(void)
{
    this_image.visitors++;

    const Process *process = this_image.process;
    bool idle =
        process && !process->stopped && (!process->settings.manual || !is_step_due(process));
    this_image.visitors--;
    return idle;
}

static bool relabel(Process *process, const char *label)
{
    char *room = process->settings.label;

    if (text_is(room, label))
        return true;
    *room = 0;
    text_append(room, sizeof process->settings.label, label);
    return schedule_next_period(process);
}

static bool serve(Process *process, int request, const char *text)
{
    switch (request) {
    case HONE_SAMPLE_SUSPEND:
        process->suspensions++;
        return true;
    case HONE_SAMPLE_RESUME:
        process->suspensions -= process->suspensions > 0;
        return true;
    case HONE_SAMPLE_FLUSH:
        return schedule_next_period(process);
    case HONE_SAMPLE_LABEL:
        return relabel(process, text ? text : "");
    case HONE_SAMPLE_STOP:
        timer_stop(process);
        process_stop(process, true);
        return true;
    default:
        return request == HONE_SAMPLE_TICK;
    }
}

int hone_sample_control(int request, const char *text)
{
    Process *process;
    Signals signals;

    if (request == HONE_SAMPLE_TICK && is_idle_tick())
        return true;
    process = process_enter(&signals);
    if (!process)
        return false;

    bool ok = serve(process, request, text);
    if (!process->stopped) {
        schedule_step(process);
        if (process->timer.owner)
            timer_notify(process);
    }
    process_exit(process, signals);
    return ok;
}
