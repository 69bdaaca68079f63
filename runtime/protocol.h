/* What the two halves of the runtime share.
 *
 * The host is the user's program. Each of its images (the program, or a shared library) has a copy
 * of host/, which joins a collector before main() and from then on only reads and writes memory.
 * The collector, in collector/, is a process apart, one for a whole tree of processes. It begins
 * and ends the bursts, and writes the spool.
 *
 *     counts   written by the image and its forked children, and read by the collector
 *     labels   an image's tables of computed gotos, which only the collector can write
 *     burst    one page for the whole tree, which only the collector can write
 *
 * All three are memory with no file behind it. An image reaches the collector through a socket
 * whose name comes from a token, and descendants inherit the token. */
#ifndef HONE_RUNTIME_PROTOCOL_H
#define HONE_RUNTIME_PROTOCOL_H

#include "abi/notes.h"
#include "abi/sampled.h"
#include "abi/spool.h"
#include "abi/spool_folder.h"
#include "buffer.h"
#include "system.h"
#include "text.h"

#include <linux/limits.h>
#include <stdatomic.h>

/* Settings */

typedef struct {
    uint64_t rate; /* in billionths */
    int64_t burst_ns, period_ns;
    uint64_t budget; /* in bytes */
    uint8_t manual, period_is_set, some_ignored;
    char folder[PATH_MAX]; /* absolute */
} Settings;

/* Never 0. The settings' unused bytes must be zeros. */
static inline uint64_t settings_digest(const Settings *settings)
{
    size_t size = offsetof(Settings, folder) + text_length(settings->folder);

    return bytes_digest(0, settings, size) | 1;
}

/* Counts */

/* An entry of the table of values. */
typedef struct {
    uint64_t site, value, count; /* as in a SpoolValue */
    uint64_t key;                /* the address that it was made for, or GCC's link to the next */
} SharedValue;

/* A lane is this, in whole pages, and then the image's counters. Forked children of an instrumented
 * program take other lanes, so that they lose no updates to each other. */
typedef struct {
    _Alignas(64) uint64_t hits; /* HITS_SYMBOL */
    _Alignas(64) _Atomic uint64_t values_dropped;
    _Atomic uint64_t values_listed; /* GCC: how many entries are taken */
    _Atomic uint64_t bursts;        /* that the host began, in manual mode */
    _Atomic uint64_t resets;
    _Atomic uint8_t forked;      /* noted only where all is counted */
    _Atomic uint8_t turned_away; /* a library of its process could not join */
    _Atomic uint8_t crowded;     /* more than one process has counted here */
    _Atomic uint8_t calm;        /* its process ended without ever having had threads */
    _Atomic uint8_t ending;      /* the host sets it and waits; the collector seals and clears it */
    _Alignas(64) SharedValue values[];
} Lane;

enum { EXACT_LANES = 64 };

typedef struct {
    uint64_t kind;
    uint64_t process; /* random, and the same for the images of one process */
    uint64_t build_size;
    uint8_t build[SPOOL_BUILD_BYTES];
    uint64_t table_size, counters_size, labels_size; /* in bytes of whole pages */
    uint64_t description_shift;
} ImageFacts;

/* The memory for counts is a page that starts with the number of forks, the lanes, and then the
 * description and the stamp if the collector asked for them. That for labels has three parts: the
 * tables in use, and their fast and slow contents. */
enum { LABELS_LIVE, LABELS_FAST, LABELS_SLOW, LABELS_PARTS };

static inline size_t lane_count(const ImageFacts *facts)
{
    return facts->kind == SPOOL_SAMPLED ? 1 : EXACT_LANES;
}

static inline size_t lane_size(const ImageFacts *facts)
{
    return facts->table_size + facts->counters_size;
}

static inline size_t lane_offset(const ImageFacts *facts, size_t lane)
{
    return PAGE + lane * lane_size(facts);
}

static inline size_t value_count(const ImageFacts *facts)
{
    return (facts->table_size - sizeof(Lane)) / sizeof(SharedValue);
}

/* Messages */

typedef enum { ASK_TO_JOIN, ASK_TO_FLUSH } Action;

/* It comes with these descriptors, if it asks to join. */
enum { SENT_COUNTS, SENT_LABELS, SENT_IMAGE_FILE, MOST_SENT };

typedef struct {
    uint64_t version, action;
    uint64_t secret; /* from an earlier reply, or 0 */
    ImageFacts facts;
    uint64_t description_size, stamp_size; /* 0 until the collector asks */
    uint64_t settings_digest;              /* 0 if any will do */
    uint8_t has_label;                     /* without one, the founder's applies */
    uint8_t waits_at_exit;
    char label[SPOOL_LABEL_BYTES];
} Request;

typedef enum {
    ANSWER_NONE, /* no collector, or one for others */
    ANSWER_DONE, /* after joining, it comes with the burst page */
    ANSWER_FAILED,
    ANSWER_DESCRIBE, /* ask again, with the description */
} Answer;

typedef struct {
    uint64_t answer, secret, rate;
    int64_t burst_ns;
    uint8_t manual;
    char label[SPOOL_LABEL_BYTES];
} Reply;

/* message.c. The first two give a socket, or a negative number. */
long socket_listen(uint64_t token);
long socket_connect(uint64_t token);
/* The other end's effective user, and its process unless `pid` is NULL. -1 if it is not known. */
long socket_peer(long socket, long *pid);
/* Negative descriptors are passed as such. */
bool message_send(long socket, const void *bytes, size_t size, const long *files, size_t count);
bool message_receive(long socket, int64_t patience, void *bytes, size_t size, long *files,
                     size_t count);

/* proc.c: what /proc tells of a process, where 0 is this one. Each is 0 if it cannot be read. */
typedef struct {
    uint64_t parent, user, filters;
    uint64_t name; /* a digest */
    bool has_user, has_filters;
} ProcessStatus;

ProcessStatus proc_status(long pid);
/* Its soft RLIMIT_LOCKS, which carries the token. */
uint64_t proc_token(long pid);

/* folder.c: a descriptor of the spool, which it makes if need be, or a negative number. */
long folder_open(const char *path);
enum { FILE_NAME_BYTES = 128 };
/* Begins a file's name, which has FILE_NAME_BYTES, with the build. */
void folder_name_build(char *name, const ImageFacts *facts);
void folder_mark_loss(long folder, const ImageFacts *facts, const char *reason);

/* Starting a collector */

/* What a collector takes from the image that starts it. All lies within `start` to `end`, or on the
 * collector's stack. */
typedef struct {
    const Request *request;
    const Settings *settings;
    uint64_t token;
    long listener, pid;
    uintptr_t start, end, stack_start, stack_end;
    Bytes description, stamp; /* the first is empty if the image has to send it */
} Founder;

/* In a fresh fork of the host, with all signals blocked. */
void collector_main(const Founder *founder);

/* When the collector dies, the kernel clears the low 30 bits of a robust futex that holds its id.
 * The burst page starts with one, so no burst outlasts it. The first byte of that id must not be 0.
 */
static inline bool is_fit_for_collector(long pid)
{
    return pid & 0xff;
}

#endif
