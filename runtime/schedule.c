/* When bursts and periods begin and end. The timer thread and the host's ticks both drive this.
 *
 * Gaps are random, so that no rhythm of the program's is favoured. A busy machine may end a burst
 * late; the next gap grows to match, which keeps the cost at the rate. */
#include "runtime.h"

#include <time.h>

/* libc's, from 2.32 on. The timer thread is unknown to it. */
extern char libc_single_threaded __asm__("__libc_single_threaded") __attribute__((weak));

static const int64_t between_looks = SECOND, never = INT64_MAX;

/* From 0 to 1. */
static double next_random(Schedule *schedule)
{
    schedule->random = schedule->random * UINT64_C(6364136223846793005) + 1;
    return (double)(schedule->random >> 32) / (double)UINT32_MAX;
}

/* As a multiple of the mean. */
static double next_gap(Schedule *schedule)
{
    return 0.5 + next_random(schedule);
}

/* As if the process began at any moment, which is likelier to lie in a long gap. Otherwise some
 * phases of a short process would be seen more than others. */
static double rest_of_gap(Schedule *schedule)
{
    for (;;) {
        double rest = 1.5 * next_random(schedule);

        if (rest < next_gap(schedule))
            return rest;
    }
}

static int64_t time_after_gap(const Process *process, int64_t now, int64_t burst, double factor)
{
    double rate = (double)process->settings.rate;
    double gap = rate > 0 ? (double)burst * (SPOOL_FULL_RATE - rate) / rate * factor : 1e18;

    return gap < 1e18 ? now + (int64_t)gap : never;
}

static bool is_always_on(const Process *process)
{
    return process->settings.rate == SPOOL_FULL_RATE;
}

static void begin_period(Process *process, int64_t now)
{
    process->schedule.period_start = now;
    process->schedule.next_period =
        process->settings.period_ns ? now + process->settings.period_ns : never;
}

void schedule_start(Process *process)
{
    Schedule *schedule = &process->schedule;
    int64_t now = system_clock(CLOCK_MONOTONIC);

    *schedule = (Schedule){.random = process->id,
                           .next_look = now + between_looks,
                           .switched_off = spool_is_switched_off(process)};
    schedule->next_burst =
        time_after_gap(process, now, process->settings.burst_ns, rest_of_gap(schedule));
    begin_period(process, now);
    process->next_step = now;
}

static void account_at(Process *process, int64_t now)
{
    Schedule *schedule = &process->schedule;

    if (!&libc_single_threaded || !libc_single_threaded)
        process->flags |= SPOOL_THREADED;
    for (Image *image = process->images; image; image = image->next) {
        SpoolHeader *header = &image->window->header;

        if (!*image->name)
            continue;
        header->flags |= process->flags;
        header->elapsed_ns = (uint64_t)(now - schedule->period_start);
        if (!image->set_burst)
            header->sampled_ns = header->elapsed_ns;
        else if (schedule->bursting)
            header->sampled_ns += (uint64_t)(now - schedule->burst_start);
    }
    schedule->burst_start = now;
}

void schedule_account(Process *process)
{
    account_at(process, system_clock(CLOCK_MONOTONIC));
}

/* A burst of an idle process is no evidence. The clock of other threads is too coarse to tell of
 * one burst, so each counts by the share of the time that the process has lately been at work. */
static bool next_burst_counts(Schedule *schedule, int64_t now, int64_t cpu)
{
    double share =
        (double)(cpu - schedule->burst_start_cpu) / (double)(now - schedule->last_burst + 1);

    schedule->busy += share < 1 ? share : 1;

    bool counts = schedule->busy >= 0.5;
    schedule->busy -= counts;
    return counts;
}

static void switch_on(Image *image, bool counts)
{
    if (image->set_burst && *image->name) {
        image->window->header.bursts += counts || !image->window->header.bursts;
        image->set_burst(true);
    }
}

/* Files are made for the first burst, so a process that ends sooner pays nothing. */
static void begin_burst(Process *process, int64_t now)
{
    Schedule *schedule = &process->schedule;
    bool any = false, made = false;

    for (Image *image = process->images; image; image = image->next) {
        if (image->set_burst && !*image->name && now >= schedule->next_try)
            made |= spool_begin(process, image);
        any |= image->set_burst && *image->name;
    }
    for (Image *image = process->images; image; image = image->next)
        if (!*image->name && now >= schedule->next_try)
            schedule->next_try = now + between_looks;
    if (!any) {
        schedule->next_burst = schedule->next_try > now ? schedule->next_try : now + between_looks;
        return;
    }
    /* The scheduler makes the timer wait for the time that a file took, once for each busy thread.
     * That wait must not fall into a burst. */
    if (made && !is_always_on(process) && !process->settings.manual) {
        schedule->next_burst = system_clock(CLOCK_MONOTONIC) + MILLISECOND / 10;
        return;
    }

    int64_t cpu = system_clock(CLOCK_PROCESS_CPUTIME_ID);
    bool counts = next_burst_counts(schedule, now, cpu);

    schedule->last_burst = now;
    schedule->burst_start_cpu = cpu;
    schedule->burst_start = system_clock(CLOCK_MONOTONIC);
    schedule->burst_end =
        is_always_on(process) ? never : schedule->burst_start + process->settings.burst_ns;
    schedule->bursting = true;
    for (Image *image = process->images; image; image = image->next)
        switch_on(image, counts);
}

void schedule_end_burst(Process *process)
{
    Schedule *schedule = &process->schedule;

    if (!schedule->bursting)
        return;
    for (Image *image = process->images; image; image = image->next)
        if (image->set_burst)
            image->set_burst(false);

    int64_t now = system_clock(CLOCK_MONOTONIC), planned = process->settings.burst_ns;
    int64_t length = now > schedule->burst_end ? planned + now - schedule->burst_end : planned;
    /* A process that slept or was stopped meanwhile has not had too much. */
    if (length > 2 * planned) {
        int64_t worked = system_clock(CLOCK_PROCESS_CPUTIME_ID) - schedule->burst_start_cpu;

        length = worked >= length ? length : worked > planned ? worked : planned;
    }
    account_at(process, now);
    schedule->bursting = false;
    schedule->next_burst = time_after_gap(process, now, length, next_gap(schedule));
}

static bool may_sample(const Process *process)
{
    return !process->suspensions && !process->schedule.switched_off;
}

void schedule_admit(Process *process, Image *image)
{
    if (!image->set_burst) {
        spool_begin(process, image);
    } else if (process->schedule.bursting) {
        if (spool_begin(process, image))
            switch_on(image, true);
    } else if (is_always_on(process) && may_sample(process)) {
        process->schedule.next_try = 0;
        begin_burst(process, system_clock(CLOCK_MONOTONIC));
    }
}

/* An image that samples gets its next file with its next burst. One that is counting needs it now,
 * and failing that goes on in the file that it has. */
bool schedule_next_period(Process *process)
{
    Schedule *schedule = &process->schedule;
    int64_t now = system_clock(CLOCK_MONOTONIC);
    bool ok = true;

    if (!is_always_on(process))
        schedule_end_burst(process);
    account_at(process, now);
    process->period++;
    begin_period(process, now);
    for (Image *image = process->images; image; image = image->next) {
        if (image->set_burst && !schedule->bursting) {
            spool_end(process, image, true);
        } else if (spool_begin(process, image)) {
            switch_on(image, true);
        } else {
            image->window->header.flags |= SPOOL_PERIOD_MISSED;
            ok = false;
        }
    }
    return ok;
}

static int64_t earlier(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

void schedule_step(Process *process)
{
    Schedule *schedule = &process->schedule;
    int64_t now = system_clock(CLOCK_MONOTONIC);

    if (schedule->bursting && now >= schedule->burst_end)
        schedule_end_burst(process);
    if (now >= schedule->next_look) {
        schedule->switched_off = spool_is_switched_off(process);
        schedule->next_look = now + between_looks;
        account_at(process, now);
    }
    if (!may_sample(process))
        schedule_end_burst(process);
    if (now >= schedule->next_period)
        schedule_next_period(process);
    if (!schedule->bursting && may_sample(process) && now >= schedule->next_burst)
        begin_burst(process, now);

    int64_t change = may_sample(process) ? schedule->next_burst : never;
    process->next_step = earlier(schedule->bursting ? schedule->burst_end : change,
                                 earlier(schedule->next_look, schedule->next_period));
}
