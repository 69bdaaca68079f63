/* The collector's loop: what it does when, and when it ends. */
#include "collector.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <time.h>

/* Saving takes at most a thousandth of the time. */
enum { SAVES_APART = 1000 };

static const int64_t between_looks = SECOND, first_save = 700 * MILLISECOND;
static const int64_t least_between_saves = SECOND, most_between_saves = 60 * SECOND;
/* A reader, or a host that waits at its exit, is noticed within this. */
static const int64_t longest_sleep = 500 * MILLISECOND, shortest_sleep = MILLISECOND / 2;
/* Nothing else is done during a burst that ends within this. */
static const int64_t short_burst = 2 * MILLISECOND;

typedef struct {
    int64_t next_look, next_period, next_save;
} Loop;

static int64_t earlier(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

/* The end of a container's first process is the end of all, so there the first burst is saved at
 * once. */
static bool is_in_container(void)
{
    static const uint64_t first_pid_namespace = 0xeffffffc;
    struct stat status;

    return SYSTEM(newfstatat, AT_FDCWD, "/proc/self/ns/pid", &status) != 0 ||
           status.st_ino != first_pid_namespace;
}

static void save(Collector *collector, Loop *loop, Saving saving)
{
    int64_t start = system_clock(CLOCK_THREAD_CPUTIME_ID);

    series_save_all(collector, saving);

    int64_t wait = SAVES_APART * (system_clock(CLOCK_THREAD_CPUTIME_ID) - start);
    loop->next_save =
        system_clock(CLOCK_MONOTONIC) +
        (wait < least_between_saves ? least_between_saves : earlier(wait, most_between_saves));
}

static void look(Collector *collector, Loop *loop, int64_t now)
{
    if (collector->members)
        spool_open(collector);
    collector->bursts.switched_off = spool_is_switched_off(collector);
    members_notice_hits(collector);
    members_sweep(collector, false);
    for (const Series *series = collector->series; series; series = series->next)
        collector->has_news |=
            series->lanes && (!series->file_size || series->header.kind != SPOOL_SAMPLED);
    loop->next_look = now + between_looks;
}

/* Serves a host that waits at its exit, and returns how long it may sleep for the sake of one. With
 * exact counts that is a small part of the tree's life so far. */
static int64_t release_ending_host(Collector *collector, Loop *loop, int64_t now)
{
    int64_t age = now - collector->tree.began;
    Member *member = collector->members;

    while (member && !(member->waits_at_exit && member->first->ending))
        member = member->next;
    if (member) {
        /* Saving may forget the member, if its host has given up waiting. */
        long counts = SYSTEM(fcntl, member->counts, F_DUPFD, 0);
        size_t place = lane_offset(&member->facts, 0) + offsetof(Lane, ending);

        member->waits_at_exit = false;
        spool_open(collector);
        series_save_all(collector, SAVE_LAST);
        system_write_all(counts, &(uint8_t){0}, 1, place);
        system_close(counts);
    }
    if (!collector->tree.founder_lives || !is_exact(collector, &collector->founder->request->facts))
        return longest_sleep;
    /* A container's first process that crashes takes the collector along. */
    if (collector->founder->pid == 1 && age < least_between_saves) {
        collector->has_news = true;
        loop->next_save = earlier(loop->next_save, now + shortest_sleep + age / 4);
    }
    return earlier(shortest_sleep + age / 16, longest_sleep);
}

/* Returns when the next is due. */
static int64_t do_chores(Collector *collector, Loop *loop, int64_t now)
{
    int64_t sleep = release_ending_host(collector, loop, now);

    if (now >= loop->next_look)
        look(collector, loop, now);
    if (now >= loop->next_period) {
        if (collector->members)
            spool_open(collector);
        save(collector, loop, SAVE_PERIOD);
        loop->next_period = now + collector->settings->period_ns;
    }
    if (collector->spool.lock && spool_is_asked(collector)) {
        int64_t lock = spool_lock(collector);

        save(collector, loop, SAVE_LIVE);
        spool_unlock(collector, lock);
    }
    if (collector->has_news && now >= loop->next_save)
        save(collector, loop, SAVE_LIVE);
    return earlier(earlier(now + sleep, loop->next_period), loop->next_look + longest_sleep / 2);
}

static void wait_until(Collector *collector, int64_t wake, bool listens)
{
    struct pollfd events[] = {{(int)collector->founder->listener, POLLIN, 0},
                              {(int)collector->tree.watched, POLLIN, 0}};
    int64_t left = wake - system_clock(CLOCK_MONOTONIC);
    struct timespec time = {left > 0 ? left / SECOND : 0, left > 0 ? left % SECOND : 0};

    SYSTEM(ppoll, events, listens ? 2 : 0, &time);
    if (events[0].revents)
        requests_serve(collector);
    if (events[1].revents)
        tree_note_end_of_watched(collector);
}

void collector_main(const Founder *founder)
{
    const Settings *settings = founder->settings;
    Collector collector = {.founder = founder,
                           .settings = settings,
                           .id = system_random(),
                           .secret = system_random() | 1,
                           .pid = SYSTEM(getpid),
                           .founder_user = SYSTEM(geteuid),
                           .spool.folder = -1};

    collector.most_files = isolate_from_host(founder);
    collector.spool.folder = folder_open(settings->folder);
    isolate_drop_privileges(collector.spool.folder);
    collector.bursts.switched_off = spool_is_switched_off(&collector);
    if (!bursts_start(&collector))
        return;
    tree_start(&collector);

    int64_t now = system_clock(CLOCK_MONOTONIC);
    Loop loop = {.next_look = now + first_save,
                 .next_period = settings->period_ns ? now + settings->period_ns : NEVER,
                 .next_save = is_in_container() ? now : now + first_save};
    for (;; now = system_clock(CLOCK_MONOTONIC)) {
        int64_t wake = bursts_step(&collector, now);
        bool is_busy = collector.bursts.on && wake - now < short_burst;

        if (!is_busy && tree_has_ended(&collector, now))
            break;
        if (!is_busy)
            wake = earlier(wake, do_chores(&collector, &loop, now));
        wait_until(&collector, wake, !is_busy);
    }
    *collector.bursts.word = 0;
}
