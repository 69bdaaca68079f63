/* The runtime, a guest in someone else's process.
 *
 * Each image (the program, or a shared library) has a copy of this code and an Image. They share
 * one Process, whose timer runs the code of one of them. An image's counters are pages of its own
 * data with a file mapped over them, so they need no writing and outlive any end of the process.
 *
 * Unless it says otherwise, a function that takes the Process needs its lock held. */
#ifndef HONE_RUNTIME_RUNTIME_H
#define HONE_RUNTIME_RUNTIME_H

#include "abi/exact.h"
#include "abi/notes.h"
#include "abi/pruned.h"
#include "abi/sampled.h"
#include "abi/spool.h"
#include "abi/spool_folder.h"
#include "system.h"
#include "text.h"

#include <limits.h>
#include <linux/limits.h>
#include <stdatomic.h>

/* Constructors with priorities up to 100 are for the implementation, which this is part of. */
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wprio-ctor-dtor"
#endif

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
    char *buffer;
    size_t buffered; /* the last of `size` */
    bool failed;
} Draft;

enum { DRAFT_BUFFER_BYTES = 32 * 1024 };

void draft_add(Draft *draft, const void *bytes, size_t size);
/* Real blocks, since a mapped hole on a full disk would be SIGBUS. */
void draft_add_zeros(Draft *draft, size_t size);
void draft_flush(Draft *draft);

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
    size_t counters_size;        /* whole pages that hold nothing else */
    size_t value_sites;          /* a rough count, to size the table */
    size_t (*count_sites)(void); /* or this, to put that work off until there is a file */
    CallTarget *targets;
    size_t target_count;
    size_t targets_mapped; /* in bytes, if they are to be unmapped when it leaves */
    const Vtable *vtables, *vtables_end;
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
    _Atomic size_t value_count;   /* a power of two; 0 until it has had a file */
    _Atomic uint64_t *keys;       /* a private word for each entry of the table */
    _Atomic size_t values_listed; /* GCC: how many entries are taken */
    uint64_t salt;
    _Atomic bool targets_sorted;
    _Atomic int searches;        /* this image's threads that are going through the other images */
    _Atomic int visitors;        /* and those that are using the Process */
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
 * The section NAME_end follows it, and by pointing to the padding keeps --gc-sections off it. */
#define PAD_SECTION(name)                                                                          \
    __asm__(".pushsection " name ", \"aw\", @progbits\n"                                           \
            ".balign 4096\n"                                                                       \
            "1:\n"                                                                                 \
            ".popsection\n"                                                                        \
            ".pushsection " name "_end, \"awR\", @progbits\n"                                      \
            ".balign 4096\n"                                                                       \
            ".quad 1b - .\n"                                                                       \
            ".popsection")

/* NULL if this image lacks it. GCC leaves the visibility off a renamed symbol, which would then be
 * found in another image. */
#define LINKER_SYMBOL(type, name, symbol)                                                          \
    __asm__(".weak " symbol "\n.hidden " symbol);                                                  \
    extern type name[] __asm__(symbol) __attribute__((weak, visibility("hidden")))

/* Declares wrap_NAME and real_NAME, for a symbol that abi/exact.h lists. */
#define WRAPPED(result, name, symbol, ...)                                                         \
    result wrap_##name(__VA_ARGS__) __asm__("__wrap_" symbol);                                     \
    result real_##name(__VA_ARGS__) __asm__("__real_" symbol)

static inline bool image_has_counter(const Image *image, const uint64_t *counter)
{
    return (uintptr_t)counter - (uintptr_t)image->counters < image->counters_size;
}

/* Whether image_join() could succeed. Makes no system call. */
bool image_is_wanted(void);
/* Takes the counters from `start` to `stop`, if the linker left them alone on their pages. */
bool image_claim_counters(char *start, const char *stop, const char *next_section);
/* Reads this image's notes, and returns the Process of another image or NULL. */
Process *image_look_around(void);
/* For the kind's first constructor and last destructor. They take the lock. */
bool image_join(void);
void image_leave(void);

/* Exact instrumentation. None of these needs the lock. */

/* Whether this image's counts go to the spool, and not to the compiler's runtime. */
extern bool exact_spooled;

/* Joins if a file can be made. `start_stock` is for a later exact_hand_over(). */
bool exact_join(void (*start_stock)(void));
/* Seals the counts so far, and leaves the rest to the compiler's runtime. */
void exact_hand_over(void);
/* For a program that asks the compiler's runtime to write or to reset its counts. Those that it
 * asked to have written outlast the next reset. */
void exact_note_write(void);
void exact_reset(bool whole_process);

/* The process */

typedef struct {
    int64_t period_start, next_period, next_burst;
    int64_t next_look, next_try; /* for the off switch, and at making a file */
    int64_t burst_start, burst_end, burst_start_cpu;
    int64_t last_burst; /* when it began; burst_start moves on as time is accounted for */
    double busy;        /* the bursts that fell into work and are not yet counted */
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
    _Alignas(16) char scratch[DRAFT_BUFFER_BYTES];
    _Atomic int lock;
    long pid;
    _Atomic bool stopped; /* for good: no more system calls */
    _Atomic int64_t next_step;
    Image *_Atomic images;
    uint64_t id, images_joined, period, flags;
    unsigned suspensions;
    bool pinned; /* an image left while one of its threads was still here */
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
/* The most that a new file may take. Reads the folder to its end. */
uint64_t budget_for_file(Process *process, long folder);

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
    bool keeps_open, filtered;
    bool alone; /* the host's threads all ended behind libc's back, and only this one is left */
    uint64_t permitted, in_effect; /* its capabilities */
} Watch;

void privileges_watch(Watch *watch, bool own_descriptors);
/* A quick test, which sees root giving up but not every loss. */
bool privileges_were_dropped(const Watch *watch, long pid);
/* Drops what the host has dropped. False if that cannot be done. */
bool privileges_follow(Watch *watch, long pid);

/* Value sites */

/* Gives this_image its table. */
void values_start(void);
void values_sort_targets(Image *image);
/* These need no lock. They are false if the value found no room. */
bool values_count_target(uint64_t site, uintptr_t address);
bool values_count_size(uint64_t site, uint64_t size);
/* For GCC's sites, and needs no lock. False if the site is in no image that joined. */
bool value_lists_count(uint64_t *site, uint64_t value, bool atomic);

#endif
