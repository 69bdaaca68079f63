/* What the samples have in common. A finding is a predicate, and its hits are the samples in which
 * it holds of any thread that counts: so at most one a sample, whatever the recursion or the number
 * of threads, and a share is always one of wall-clock time. */
#ifndef HONE_PAUSE_FINDINGS_H
#define HONE_PAUSE_FINDINGS_H

#include "analysis/shares.h"
#include "pause/frames.h"

typedef enum {
    FINDING_FUNCTION,
    FINDING_LINE,
    FINDING_CALL,
    FINDING_KIND,
    FINDING_SYSTEM_CALL,
    FINDING_PATTERN,
} FindingType;

typedef struct {
    FindingType type;
    const char *name;   /* the function (of a call, the callee), kind, system call or pattern */
    const char *caller; /* of a call; otherwise "" */
    const char *file;   /* the source, or the system call's file; or "" */
    uint32_t line;      /* of a line; otherwise 0 */
    bool inner;         /* only seen within the language's runtime, which the user cannot change */
    size_t hits;
    size_t example; /* the first sample that it hit */
    size_t height;  /* of its frame there, from the outermost */
    size_t latest;  /* one more than the last sample that it hit */
    ShareEstimate estimate;
} Finding;

/* The threads that were left out of the findings at one stack. */
typedef struct {
    Sighting example;
    size_t threads, hits, latest;
} Bystanders;

/* Zeroed is empty. It borrows from the recording and the patterns. */
typedef struct {
    Arena arena;
    size_t samples;
    ARRAY(Finding) list; /* most hits first; those seen only once are included */
    ARRAY(Bystanders) bystanders;
    bool *idle;                /* for each thread: it never ran between samples */
    size_t threads, processes; /* that were seen */
    size_t sightings, cut, guessed;
    Table index;
} Findings;

bool findings_make(const Recording *recording, const Words *patterns, Findings *findings,
                   Error *error);
/* Whether the thread's stack counts in that sample. */
bool findings_count(const Findings *findings, const Sample *sample, const Sighting *sighting);
/* Seen twice, or asked for by the user. */
bool finding_is_shown(const Finding *finding);
const char *finding_type_name(FindingType type);
void findings_free(Findings *findings);

#endif
