/* When bursts begin and end. They fall at random in real time, for all of the tree at once, so each
 * piece of code is met in proportion to the processor time that it takes. A busy machine may end a
 * burst late; the next gap grows to match, which keeps the cost at the rate. */
#include "collector.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>

/* A burst that ends later than this was frozen or stopped, and its hosts with it. */
static const int64_t most_lateness = 50 * MILLISECOND;

/* While no burst falls into work, short ones are made longer and rarer. That keeps the rate, and so
 * the chance of any work to be seen, with fewer wake-ups. */
static const int64_t quiet_time = 2 * SECOND, longest_stretched = MILLISECOND / 4;
enum { STRETCH = 4 };

/* From 0 to 1. */
static double next_random(Bursts *bursts)
{
    return (double)(scramble(++bursts->random) >> 32) / (double)UINT32_MAX;
}

/* As a multiple of the mean. */
static double next_gap(Bursts *bursts)
{
    return 0.5 + next_random(bursts);
}

/* As if the tree began at any moment, which is likelier to lie in a long gap. Otherwise some phases
 * of a short process would be seen more than others. */
static double rest_of_gap(Bursts *bursts)
{
    for (;;) {
        double rest = 1.5 * next_random(bursts);

        if (rest < next_gap(bursts))
            return rest;
    }
}

static int64_t time_after_gap(const Settings *settings, int64_t now, int64_t burst, double factor)
{
    double rate = (double)settings->rate;
    double gap = rate > 0 ? (double)burst * (SPOOL_FULL_RATE - rate) / rate * factor : 1e18;

    return gap < 1e18 ? now + (int64_t)gap : NEVER;
}

/* From Linux 6.12 on, this lets a burst end on time while all cores are busy. Filters for services
 * often kill a process for such a call. */
static void ask_for_short_slices(void)
{
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime, deadline, period;
    } settings = {0};

    if (SYSTEM(prctl, PR_GET_SECCOMP) == 0 &&
        SYSTEM(sched_getattr, 0, &settings, sizeof settings) == 0 &&
        settings.policy == SCHED_OTHER) {
        settings.runtime = MILLISECOND / 10;
        SYSTEM(sched_setattr, 0, &settings);
    }
}

/* See is_fit_for_collector(). */
static void clear_at_death(const volatile uint32_t *word)
{
    static struct robust_list_head head;
    static struct robust_list entry;

    head.list.next = &entry;
    entry.next = &head.list;
    head.futex_offset = (long)((uintptr_t)word - (uintptr_t)&entry);
    SYSTEM(set_robust_list, &head, sizeof head);
}

bool bursts_start(Collector *collector)
{
    Bursts *bursts = &collector->bursts;

    bursts->page = system_create_memory(PAGE);
    bursts->word = system_map(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, bursts->page, 0);
    if (!bursts->word)
        return false;
    SYSTEM(fcntl, bursts->page, F_ADD_SEALS, F_SEAL_FUTURE_WRITE);
    clear_at_death(bursts->word);
    ask_for_short_slices();
    bursts->random = system_random();
    return true;
}

void bursts_set_labels(const Collector *collector, const Member *member)
{
    size_t count = member->facts.labels_size / sizeof *member->labels;
    size_t wanted = (collector->bursts.on ? LABELS_SLOW : LABELS_FAST) * count;

    for (size_t i = 0; i < count; i++)
        if (member->labels[i] != member->labels[wanted + i])
            __atomic_store_n(&member->labels[i], member->labels[wanted + i], __ATOMIC_RELAXED);
}

static void set_burst(Collector *collector, bool on)
{
    collector->bursts.on = on;
    *collector->bursts.word = on ? (uint32_t)collector->pid : 0;
    for (const Member *member = collector->members; member; member = member->next)
        bursts_set_labels(collector, member);
}

/* In manual mode the hosts time their own bursts, and this one only allows them. */
static void begin_burst(Collector *collector)
{
    Bursts *bursts = &collector->bursts;
    bool endless = is_always_on(collector) || collector->settings->manual;

    set_burst(collector, true);
    bursts->number++;
    bursts->start = system_clock(CLOCK_MONOTONIC);
    bursts->end = endless ? NEVER : bursts->start + bursts->length;
}

static void end_burst(Collector *collector, int64_t now)
{
    Bursts *bursts = &collector->bursts;
    int64_t lateness = now > bursts->end ? now - bursts->end : 0;

    set_burst(collector, false);
    members_notice_hits(collector);
    bursts->total += now - bursts->start;
    bursts->length = collector->settings->burst_ns;
    if (now - bursts->last_hit > quiet_time && bursts->length <= longest_stretched)
        bursts->length *= STRETCH;
    bursts->next_start = time_after_gap(collector->settings, now,
                                        bursts->length + (lateness < most_lateness ? lateness : 0),
                                        next_gap(bursts));
}

int64_t bursts_step(Collector *collector, int64_t now)
{
    Bursts *bursts = &collector->bursts;
    bool idle = bursts->switched_off || !collector->sampled_count;

    if (bursts->on && (now >= bursts->end || idle))
        end_burst(collector, now);
    if (idle) {
        bursts->next_start = 0;
        return NEVER;
    }
    if (!bursts->next_start) {
        bursts->length = collector->settings->burst_ns;
        bursts->last_hit = now;
        bursts->next_start =
            time_after_gap(collector->settings, now, bursts->length, rest_of_gap(bursts));
    }
    if (!bursts->on && (now >= bursts->next_start || collector->settings->manual))
        begin_burst(collector);
    return bursts->on ? bursts->end : bursts->next_start;
}

int64_t bursts_time(const Collector *collector, int64_t now)
{
    const Bursts *bursts = &collector->bursts;

    return bursts->total + (bursts->on ? now - bursts->start : 0);
}
