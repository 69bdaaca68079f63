/* The collector: the process that samples one tree of processes and saves its counts (protocol.h).
 *
 * A member is an image that joined, together with all that was forked from it. The collector never
 * changes a member's counters. It harvests what they have gained, and adds that to a series: the
 * counts that go into one file each period. Sampled members of one build and label share a series,
 * so the spool does not grow with their number. Each lane of an instrumented member has its own,
 * since it is a training run, and since not all of GCC's counters add up.
 *
 * Members may be less trusted than the collector, so nothing in their memory is taken for an index
 * or a size. */
#ifndef HONE_RUNTIME_COLLECTOR_COLLECTOR_H
#define HONE_RUNTIME_COLLECTOR_COLLECTOR_H

#include "../protocol.h"

/* tally.c: counts by site and value. A zeroed one is empty. */
typedef struct {
    SpoolValue *entries;
    size_t count, capacity;
} Tally;

/* `site` is not 0. Counts wrap around, so one can be taken back. */
bool tally_add(Tally *tally, uint64_t site, uint64_t value, uint64_t count);
bool tally_has(const Tally *tally, uint64_t site, uint64_t value);
void tally_free(Tally *tally);

/* What all members that run one program or library have in common. */
typedef struct Build {
    struct Build *next;
    ImageFacts facts;
    Bytes description, stamp;
    Buffer copied;   /* may hold those two */
    long image_file; /* until its names are read */
    Buffer names;    /* the pieces of its map that hold them */
    size_t series_count;
} Build;

typedef struct Series {
    struct Series *next;
    Build *build;
    SpoolHeader header; /* as far as it is known before the file is laid out */
    uint64_t *counters;
    Tally values;
    size_t lanes;                      /* that count in it now */
    int64_t accounted, sampled_before; /* the clock and the time in bursts, when last accounted */
    uint64_t last_burst;               /* the last that it has counted */
    size_t file_size;                  /* of its live file, or 0 */
    bool raced, racing; /* a member that is gone, or one that is not, may have lost updates */
    bool changed;       /* since that was written */
    bool may_be_empty;  /* its zeros are exact, and no file has told of them yet */
    bool is_finished;   /* it is sealed, and has no lanes left */
} Series;

typedef struct {
    Series *series;
    Lane *harvested; /* a copy of the whole lane */
    bool was_harvested;
} Source;

typedef struct Member {
    struct Member *next;
    long counts;
    ImageFacts facts;
    const volatile Lane *first; /* the first page of its first lane, as it is now */
    uintptr_t *labels;
    uint64_t hits;
    bool waits_at_exit, loss_is_marked;
    size_t source_count;
    Source sources[EXACT_LANES];
} Member;

typedef struct {
    long page;
    volatile uint32_t *word; /* at its start */
    int64_t next_start;      /* 0 while there is nothing to sample */
    int64_t start, end, length;
    int64_t last_hit; /* the start of the last that fell into work */
    int64_t total;    /* the length of all that have ended */
    uint64_t number, random;
    bool on, switched_off;
} Bursts;

typedef struct {
    uint64_t bytes;
    int64_t until; /* when it has to be measured again, since 1970 */
} Usage;

typedef struct {
    long folder;
    int64_t lock; /* the offset of the one that it holds, or 0 */
    bool writable;
    Usage used;
} Spool;

typedef struct {
    int64_t began;
    long watched; /* a descriptor that tells when a process of the tree ends; may be negative */
    bool founder_lives;
} Tree;

typedef struct {
    const Founder *founder;
    const Settings *settings;
    uint64_t id, secret, period, serial, most_files;
    long pid, founder_user;
    bool has_news; /* a burst fell into work since the counts were saved */
    Build *builds;
    Series *series;
    Member *members;
    size_t member_count, sampled_count, sweep_at;
    Bursts bursts;
    Spool spool;
    Tree tree;
} Collector;

static inline bool is_always_on(const Collector *collector)
{
    return collector->settings->rate == SPOOL_FULL_RATE;
}

static inline bool is_exact(const Collector *collector, const ImageFacts *facts)
{
    return facts->kind != SPOOL_SAMPLED || is_always_on(collector);
}

/* isolate.c */

/* Lets go of the host's session, descriptors and memory. Returns how many descriptors it may have.
 */
uint64_t isolate_from_host(const Founder *founder);
/* Keeps only what it takes to write in the folder, which may be negative. */
void isolate_drop_privileges(long folder);

/* tree.c */

void tree_start(Collector *collector);
void tree_note_end_of_watched(Collector *collector);
/* Seals all when no member is left. */
bool tree_has_ended(Collector *collector, int64_t now);

/* bursts.c */

bool bursts_start(Collector *collector);
/* Begins or ends one if that is due, and returns when the next change is. */
int64_t bursts_step(Collector *collector, int64_t now);
/* Brings a member's labels into line. */
void bursts_set_labels(const Collector *collector, const Member *member);
/* The time spent in bursts so far. */
int64_t bursts_time(const Collector *collector, int64_t now);

/* requests.c: serves one that is waiting on the socket. */
void requests_serve(Collector *collector);

/* builds.c */

/* Gives NULL and ANSWER_DESCRIBE if the request has to come with a description. Takes over the
 * descriptor of the image's file if it needs it. */
Build *builds_find(Collector *collector, const Request *request, long *files, Answer *answer);
void builds_forget_unused(Collector *collector);

/* members.c */

/* Takes over the descriptors that it needs. */
Answer members_admit(Collector *collector, const Request *request, long *files, long pid);
/* Marks the series whose members have met a burst since the last call. */
void members_notice_hits(Collector *collector);
void members_harvest(Collector *collector, Member *member, bool is_last);
/* Harvests and forgets those that nothing maps any more. Unless `all`, stops at one that lives. */
void members_sweep(Collector *collector, bool all);

/* harvest.c: adds what a lane has gained to its series. */
void harvest_lane(Member *member, size_t lane, bool is_last);
/* Whether, as of that, threads or processes may have lost updates to each other there. */
bool harvest_may_have_raced(const Member *member, size_t lane);

/* series.c */

Series *series_attach(Collector *collector, Build *build, const char *label, uint64_t process,
                      uint64_t pid);
void series_detach(Collector *collector, Series *series, bool raced);
/* Drops the period's counts. */
void series_clear(Series *series);

typedef enum {
    SAVE_LIVE,   /* in live files */
    SAVE_PERIOD, /* sealed, where periods apply */
    SAVE_SEALED,
    SAVE_LAST, /* sealed, and no more will come */
} Saving;

/* Seals those of instrumented members that are gone. */
void series_seal_finished(Collector *collector);
/* Sweeps, harvests and saves. */
bool series_save_all(Collector *collector, Saving saving);

/* file.c: lays out the series' file, and returns whether it has any count. */
bool file_encode(const Series *series, Build *builds, Buffer *file);

/* names.c: adds the pieces of the build's names that have any of these ids, as values of NAMED. */
enum { NAMED = 1 };
void names_add(Build *build, const Tally *ids, Buffer *file);

/* spool.c */

/* Follows the path to the folder that is there now, or makes it again. Only while a host runs,
 * since a folder that is deleted after that is meant to be gone. */
void spool_open(Collector *collector);
bool spool_is_switched_off(const Collector *collector);
/* Whether a reader is waiting for the counts. */
bool spool_is_asked(const Collector *collector);
/* Takes a new lock, and returns the last for spool_unlock(). */
int64_t spool_lock(Collector *collector);
void spool_unlock(Collector *collector, int64_t lock);
/* Replaces the series' live file, or marks the loss. */
bool spool_write(Collector *collector, Series *series, Bytes file, bool seal);

/* budget.c */

bool budget_has_room(Collector *collector, uint64_t more);
void budget_spend(Collector *collector, uint64_t more);

#endif
