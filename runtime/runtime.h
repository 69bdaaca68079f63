/* The runtime, a guest in someone else's process.
 *
 * Each image (the program, or a shared library) has a copy of this code and an Image. They share
 * one Process, whose timer runs the code of one of them. An image's counters are pages of its own
 * data with a file mapped over them, so they need no writing and outlive any end of the process.
 *
 * Unless it says otherwise, a function that takes the Process needs its lock held. */
#ifndef HONE_RUNTIME_RUNTIME_H
#define HONE_RUNTIME_RUNTIME_H

#include "abi/notes.h"
#include "abi/sampled.h"
#include "abi/spool.h"
#include "system.h"
#include "text.h"

#include <limits.h>
#include <stdatomic.h>

/* Settings */

typedef struct {
    char folder[PATH_MAX]; /* absolute */
    char label[SPOOL_LABEL_BYTES];
    bool manual;
    bool period_is_set;
    bool some_ignored;
    uint64_t rate; /* in billionths */
    int64_t burst_ns, period_ns;
    uint64_t budget; /* in bytes */
} Settings;

/* Whether the environment asks for a profile at all. Makes no system call. */
bool settings_ask_for_profile(void);
bool settings_read(Settings *settings);

/* Images */

typedef struct Process Process;

/* A file being written. A failure is sticky. */
typedef struct {
    long descriptor;
    uint64_t size, most;
    bool failed;
} Draft;

void draft_add(Draft *draft, const void *bytes, size_t size);

enum { MOST_VALUES = 1 << 18, SPOOL_NAME_BYTES = 96 };

/* The start of an image's file, as it is mapped. */
typedef struct {
    _Alignas(SPOOL_PAGE) SpoolHeader header;
    _Alignas(SPOOL_PAGE) SpoolValue values[MOST_VALUES];
} Window;

typedef struct Image {
    /* Set by the part of the runtime that knows the kind, before image_join(). */
    SpoolKind kind;
    void *counters;
    size_t counters_size; /* whole pages that hold nothing else */
    size_t value_sites;   /* a rough count, to size the table */
    CallTarget *targets;
    size_t target_count;
    uint64_t description_shift;
    void (*describe)(Draft *draft);
    void (*set_burst)(bool on); /* NULL if it always counts */

    struct Image *_Atomic next;
    Process *_Atomic process;
    void (*timer_main)(void *process);
    uint64_t serial;
    const uint8_t *build, *stamp;
    size_t build_size, stamp_size;
    Window *window;
    _Atomic size_t value_count; /* a power of two; 0 until it has had a file */
    uint64_t salt;
    _Atomic bool targets_sorted;
    _Atomic int searches;        /* this image's threads that are going through the other images */
    char name[SPOOL_NAME_BYTES]; /* of its live file without the suffix, or empty */
} Image;

extern Image this_image;

/* Gives this_image its note. Each kind uses it once. */
#define RUNTIME_NOTE(kind)                                                                         \
    __asm__(".pushsection .note.hone.runtime, \"a\", @note\n"                                      \
            ".balign 4\n"                                                                          \
            ".long 5, 12, 2\n"                                                                     \
            ".asciz \"" NOTE_OWNER "\"\n"                                                          \
            ".balign 4\n"                                                                          \
            ".long " AS_TEXT(RUNTIME_VERSION) ", " #kind ", this_image - .\n"                      \
                                              ".popsection")
#define AS_TEXT(macro) AS_TEXT_EXPANDED(macro)
#define AS_TEXT_EXPANDED(text) #text

/* Makes a section of counters start and end on a page, given that the runtime is linked first.
 * The section NAME_end follows it. */
#define PAD_SECTION(name)                                                                          \
    __asm__(".pushsection " name ", \"aw\", @progbits\n"                                           \
            ".balign 4096\n"                                                                       \
            ".popsection\n"                                                                        \
            ".pushsection " name "_end, \"awR\", @progbits\n"                                      \
            ".balign 4096\n"                                                                       \
            ".quad 0\n"                                                                            \
            ".popsection")

/* Takes the counters from `start` to `stop`, if the linker left them alone on their pages. */
bool image_claim_counters(char *start, const char *stop, const char *next_section);
/* Reads this image's notes, and returns the Process of another image or NULL. */
Process *image_look_around(void);
/* For the kind's first constructor and last destructor. They take the lock. */
bool image_join(void);
void image_leave(void);

/* The process */

typedef struct {
    int64_t period_start, next_period, next_burst;
    int64_t next_look, next_try; /* for the off switch, and at making a file */
    int64_t burst_start, burst_end, burst_start_cpu;
    uint64_t random;
    bool bursting, switched_off;
} Schedule;

typedef struct {
    _Atomic int id;
    _Atomic int news; /* changes when the thread should look again */
    _Atomic bool ending;
    unsigned holds;
    Image *owner; /* whose code it runs */
} Timer;

enum { TIMER_STACK_BYTES = 64 * 1024 };

struct Process {
    _Alignas(16) char stack[TIMER_STACK_BYTES];
    _Atomic int lock;
    long pid;
    _Atomic bool stopped; /* for good: no more system calls */
    _Atomic int64_t next_step;
    Image *_Atomic images;
    uint64_t id, images_joined, period, flags;
    unsigned suspensions;
    Settings settings;
    Schedule schedule;
    Timer timer;
};

void process_lock(Process *process);
void process_unlock(Process *process);
/* For the host's threads: locks this image's process with signals blocked. NULL if there is none,
 * or if this is a child that libc's fork did not make. */
Process *process_enter(Signals *signals);
void process_exit(Process *process, Signals signals);
/* Records a SpoolFlag in all files from now on. */
void process_flag(Process *process, SpoolFlag flag);
/* Ends all counting for good, sealing the files or not. */
void process_stop(Process *process, bool seal);

/* Files */

/* Gives the image a new file and seals its last. Changes nothing if that fails. */
bool spool_begin(Process *process, Image *image);
/* Takes the image's file away, and leaves it counters that nobody reads. */
void spool_end(Process *process, Image *image, bool seal);
bool spool_is_switched_off(const Process *process);

/* Bursts and periods */

void schedule_start(Process *process);
/* Does what is due, and sets next_step. */
void schedule_step(Process *process);
void schedule_end_burst(Process *process);
/* Whether all images got their new files. */
bool schedule_next_period(Process *process);
/* Gives an image that joins what the others have. */
void schedule_admit(Process *process, Image *image);
/* Brings the times in the files up to date. */
void schedule_account(Process *process);

/* The timer thread */

void timer_main(void *process);
/* Starts it if it is wanted and not running. */
void timer_start(Process *process);
/* Returns when the kernel has forgotten the thread. Lets go of the lock meanwhile. */
void timer_stop(Process *process);
void timer_notify(Process *process);

/* What the timer knows of its own privileges. */
typedef struct {
    long host_status, own_status; /* descriptors */
    bool keeps_open, privileged;
} Watch;

void privileges_watch(Watch *watch, bool own_descriptors);
/* Drops what the host has dropped. False if that cannot be done. */
bool privileges_follow(Watch *watch, long pid);

/* Value sites */

void values_sort_targets(Image *image);
/* These need no lock. They are false if the value found no room. */
bool values_count_target(uint64_t site, uintptr_t address);
bool values_count_size(uint64_t site, uint64_t size);

#endif
