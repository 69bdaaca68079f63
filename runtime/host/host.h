/* The half of the runtime that is a guest in someone else's process (see protocol.h).
 *
 * After its start it makes no system call unless the program asks for one, through <hone/sample.h>
 * or by forking while instrumented. All of an image's state lies in the image's own data, so
 * closing a library needs none either. */
#ifndef HONE_RUNTIME_HOST_HOST_H
#define HONE_RUNTIME_HOST_HOST_H

#include "../protocol.h"
#include "abi/exact.h"
#include "abi/pruned.h"

/* Constructors with priorities up to 100 are for the implementation, which this is part of. */
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wprio-ctor-dtor"
#endif

/* Images */

typedef struct Image Image;

/* Another image of this process. `end` is 0 in a free entry. */
typedef struct {
    _Atomic uintptr_t start, end;
    Image *_Atomic image;
} Peer;

enum { MOST_PEERS = 1024 };

/* What an image takes over from those that joined before it. */
typedef struct {
    uint64_t token, process;
    Reply terms; /* the collector's */
    unsigned suspensions;
    bool stopped;
} Membership;

struct Image {
    /* Set by the part of the runtime that knows the kind, before image_join(). */
    ImageFacts facts;
    Lane *lane;
    uint64_t *counters;
    CallTarget *targets;
    size_t target_count;
    const Vtable *vtables, *vtables_end;
    Bytes (*describe)(Buffer *room);
    volatile char *burst; /* a page; NULL if it always counts */
    uintptr_t *labels;
    const LabelTable *tables, *tables_end;

    uintptr_t start, end; /* of its segments */
    const char *path;     /* "" for the program */
    Bytes stamp;
    /* A page. If instrumented: the start of the memory for counts. In manual mode: the collector's
     * burst page, which then says whether sampling is switched on. */
    void *anchor;
    Membership member;
    _Atomic bool joined;
    bool targets_sorted, waits_at_exit;
    bool program_has_runtime; /* the program is this image, or another with a runtime */
    bool may_be_late;         /* it is a library that dlopen may have loaded */
    _Atomic long lock;        /* the id of the process one of whose threads holds it */
    _Atomic int travellers;   /* threads in this image's code that are going through its peers */
    _Atomic size_t peer_count;
    Peer peers[MOST_PEERS];
};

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

/* Makes a section start and end on a page, given that the runtime is linked first. The section
 * NAME_end follows it, and by pointing to the padding keeps --gc-sections off it. */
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
    return (uintptr_t)counter - (uintptr_t)image->counters < image->facts.counters_size;
}

/* Otherwise its counts are exact. Only for an image that has joined. */
static inline bool image_counts_in_bursts(const Image *image)
{
    return image->burst && image->member.terms.rate < SPOOL_FULL_RATE;
}

/* image.c. None of these makes a system call. */

/* The size in whole pages of a section from `start` to `stop`, or 0 unless the linker left it alone
 * on them. */
size_t image_section_pages(const void *start, const void *stop, const void *next_section);
/* Reads this image's notes, and returns another image that has joined, or NULL. */
const Image *image_look_around(void);
/* Makes this image and the others known to each other, and then unknown again. */
void image_meet_peers(void);
void image_leave_peers(void);
/* The image that holds an address which the caller is using, so that it cannot be closed; or NULL.
 */
Image *image_at(uintptr_t address);
/* Visits this image and then its peers, none of which is closed meanwhile. True if all visits were.
 */
bool image_each(bool (*visit)(Image *image, const void *context), const void *context);

/* settings.c */

typedef enum { ASKED_NOTHING, ASKED_FOR_PROFILE, ASKED_FOR_NONE } Asked;

/* What the environment says. Makes no system call. */
Asked settings_asked(void);
/* Fills in the settings, and their digest and the label in the request. Both must be zeroed. */
bool settings_read(Settings *settings, Request *request);

/* token.c */

/* The token of the tree that this process descends from, or 0. */
uint64_t token_inherited(void);
uint64_t token_create(uint64_t filters);
void token_pass_on(uint64_t token);
uint64_t token_filters(uint64_t token);

/* sandbox.c: whether the process may have confined itself, so that joining could kill it. If not,
 * sets the number of its seccomp filters. */
bool sandbox_may_object(uint64_t token, uint64_t *filters);

/* launch.c: starts a collector that listens on the token's socket. */
bool launch_collector(uint64_t token, const Settings *settings, const Request *request);

/* join.c */

/* Whether image_join() could succeed. */
bool image_is_wanted(void);
/* For the kind's first constructor. `usable` is false if the link left it no way to count. */
bool image_join(bool usable);
/* For its last destructor. Makes no system call. */
void image_leave(void);

/* connection.c. These need signals blocked. */

/* Has the image count in fresh memory that the token's collector reads. */
Answer connection_join(Image *image, Request *request);
bool connection_flush(const Image *image);

/* memory.c */

/* A descriptor of the image's tables of labels, as protocol.h lays them out. */
long memory_copy_labels(const Image *image);
/* Only for pages that are private and writable: sets the burst byte and the tables. */
void memory_set_burst(const Image *image, bool on);
/* Makes the image follow the collector's bursts, from these two descriptors. */
bool memory_follow_bursts(const Image *image, long burst, long labels);
/* Ends that in this process, or lets it go on. */
bool memory_hold_bursts(const Image *image, bool held);
/* Leaves the image counters that nobody reads. */
void memory_detach(Image *image);
/* For a forked child of an instrumented program. */
void memory_take_lane(const Image *image);

/* exact.c */

/* Whether this image's counts go to the spool, and not to the compiler's runtime. */
extern bool exact_spooled;

/* Joins if the counts can be saved. `start_stock` is for a later exact_hand_over(). */
bool exact_join(size_t value_sites, void (*start_stock)(void));
/* Keeps the counts so far, and leaves the rest to the compiler's runtime. */
void exact_hand_over(void);
/* For a program that asks the compiler's runtime to write or to reset its counts. Those that it
 * asked to have written outlast the next reset. */
void exact_note_write(void);
void exact_reset(bool whole_process);

/* values.c and value_lists.c */

void values_prepare(void);
/* These are false if the value found no room. */
bool values_count_target(uint64_t site, uintptr_t address);
bool values_count_size(uint64_t site, uint64_t size);
/* For GCC's sites. False if the site is in no image that joined. */
bool value_lists_count(uint64_t *site, uint64_t value, bool atomic);

#endif
