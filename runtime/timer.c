/* The timer thread. It is made by clone and not by libc, since pthread_create calls the host's
 * calloc, slows malloc and stdio for good, and keeps a process alive after its last pthread_exit.
 * The price is that libc's setuid does not reach it; privileges.c sees to that. */
#include "runtime.h"

#include <linux/close_range.h>
#include <sched.h>
#include <sys/prctl.h>
#include <time.h>

enum { MOST_WAITS_FOR_END = 10000 };

static const int64_t between_checks = SECOND, between_privileged_checks = 40 * MILLISECOND;

static bool may_touch_files(const Process *process, int64_t now)
{
    if (now >= process->schedule.next_look || now >= process->schedule.next_period)
        return true;
    for (const Image *image = process->images; image; image = image->next)
        if (!*image->name)
            return true;
    return false;
}

/* From Linux 6.12 on, this lets the thread end a burst on time while all cores are busy. Filters
 * for services often kill a process for such a call. */
static void ask_for_short_slices(void)
{
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime, deadline, period;
    } settings = {0};

    if (SYSTEM(sched_getattr, 0, &settings, sizeof settings) == 0 &&
        settings.policy == SCHED_OTHER) {
        settings.runtime = MILLISECOND / 10;
        SYSTEM(sched_setattr, 0, &settings);
    }
}

void timer_main(void *argument)
{
    Process *process = argument;
    Timer *timer = &process->timer;
    Watch watch;
    int64_t next_check = 0;

    /* With descriptors of its own, it cannot take a number that the host expects to get. */
    bool own_descriptors = SYSTEM(close_range, 0, UINT_MAX, CLOSE_RANGE_UNSHARE) == 0;
    SYSTEM(prctl, PR_SET_NAME, "hone-timer");
    SYSTEM(prctl, PR_SET_TIMERSLACK, 1);
    privileges_watch(&watch, own_descriptors);

    for (;;) {
        int news = timer->news;
        int64_t now = system_clock(CLOCK_MONOTONIC);

        if (timer->ending)
            return;
        process_lock(process);
        if (!process->stopped && (now >= next_check || may_touch_files(process, now) ||
                                  privileges_were_dropped(&watch, process->pid))) {
            if (!privileges_follow(&watch, process->pid)) {
                process_flag(process, SPOOL_CONFINED);
                process_stop(process, false);
            } else if (watch.alone) {
                process_stop(process, true);
            }
            if (!next_check && !watch.filtered)
                ask_for_short_slices();
            next_check = now + between_checks;
        }
        if (!process->stopped)
            schedule_step(process);

        int64_t latest = now + (watch.permitted ? between_privileged_checks : between_checks);
        int64_t wake = process->next_step < latest ? process->next_step : latest;
        process_unlock(process);
        if (process->stopped)
            return;
        system_wait(&timer->news, news, wake - system_clock(CLOCK_MONOTONIC));
    }
}

static bool is_wanted(const Process *process)
{
    const Settings *settings = &process->settings;

    if (settings->manual || process->stopped || process->timer.holds)
        return false;
    for (const Image *image = process->images; image; image = image->next)
        if (image->set_burst ? settings->rate : settings->period_is_set && settings->period_ns)
            return true;
    return false;
}

/* The thread inherits the caller's blocked signals. */
void timer_start(Process *process)
{
    Timer *timer = &process->timer;

    if (timer->owner || !is_wanted(process))
        return;
    timer->ending = false;
    timer->owner = process->images;
    if (!system_start_thread(timer->owner->timer_main, process,
                             process->stack + sizeof process->stack, &timer->id)) {
        timer->owner = NULL;
        process_flag(process, SPOOL_NO_TIMER);
    }
}

void timer_notify(Process *process)
{
    process->timer.news++;
    system_wake(&process->timer.news);
}

void timer_stop(Process *process)
{
    Timer *timer = &process->timer;
    int id = timer->id;

    if (!timer->owner)
        return;
    timer->ending = true;
    timer->holds++;
    timer_notify(process);
    process_unlock(process);
    while (id && timer->id == id)
        system_wait(&timer->id, id, SECOND);
    /* It counts as a thread for a moment longer, or until a debugger has seen it go. */
    for (int waits = 0; waits < MOST_WAITS_FOR_END && SYSTEM(tgkill, process->pid, id, 0) == 0;
         waits++)
        SYSTEM(sched_yield);
    process_lock(process);
    timer->holds--;
    timer->owner = NULL;
    if (process->settings.rate != SPOOL_FULL_RATE)
        schedule_end_burst(process);
}
