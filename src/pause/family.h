/* A process and its descendants, with their threads, as /proc shows them. */
#ifndef HONE_PAUSE_FAMILY_H
#define HONE_PAUSE_FAMILY_H

#include "pause/hold.h"
#include "pause/mappings.h"

#include <dirent.h>

typedef struct Thread {
    struct Thread *next;
    struct Process *process;
    pid_t id;
    bool listed, has_children;
    Hold hold;
    /* The rest is the sampler's. */
    Sighting last;
    bool named, waiting_as_last;
    long last_call;
    Buffer owed; /* the numbers of the samples that the next sighting goes to */
    Registers registers;
    Memory memory;
    uint64_t stack_top; /* above the outermost frame of the last whole stack; or 0 */
    bool copied;        /* and not yet unwound */
    double asked_at;
} Thread;

typedef struct Process {
    struct Process *next;
    pid_t id;
    DIR *tasks; /* open, so that a new process with the same id is not taken for this one */
    Thread *threads;
    Mappings mappings;
    bool mappings_fresh;
} Process;

/* Zeroed is empty. */
typedef struct {
    Process *processes;
    bool hides_children; /* the kernel does not list them */
    bool exhausted;
} Family;

/* These add at the end, so that a walk meets the newcomers too. */
void family_add(Family *family, pid_t id);
void family_add_children(Family *family, Thread *thread);
/* Brings the list of threads up to date. One that is held stays. */
void family_list_threads(Family *family, Process *process);
/* Forgets the processes that have no threads left. */
void family_prune(Family *family);
Thread *family_find_thread(const Family *family, pid_t id);
void family_free(Family *family);

#define EACH_THREAD(thread, family)                                                                \
    for (Process *owner = (family)->processes; owner; owner = owner->next)                         \
        for (Thread * (thread) = owner->threads; (thread); (thread) = (thread)->next)

#endif
