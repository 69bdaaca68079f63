/* What pausing saw: samples, each of which holds the stack of every thread at one moment. Items
 * refer to each other by index. */
#ifndef HONE_PAUSE_RECORDING_H
#define HONE_PAUSE_RECORDING_H

#include "base/buffer.h"
#include "base/table.h"
#include "base/text.h"

#define RECORDING_VERSION 1

typedef enum { DETAIL_NONE, DETAIL_NAMES, DETAIL_LINES } Detail;

typedef struct {
    const char *path;
    const char *build_id; /* in hexadecimal; "" for none */
    Detail detail;
} RecordedModule;

typedef struct {
    const char *function;
    const char *home; /* the file that defines the function; "" if unknown */
    const char *file; /* "" if unknown */
    uint32_t line;    /* 0 if unknown */
} SourcePlace;

typedef ARRAY(SourcePlace) SourcePlaces;

/* An instruction on a stack. In a caller, it is the last byte of the call. */
typedef struct {
    size_t module;
    uint64_t address; /* as the module's file counts, so the same in every process */
    bool jumped; /* a function that left by a tail call, and so has no frame or line; its start */
    SourcePlaces places; /* innermost first; all but the last were inlined */
} Site;

typedef struct {
    size_t depth, level; /* which of the stack's sites, and which of that site's places */
    const char *name, *text;
} Argument;

typedef ARRAY(Argument) Arguments;

typedef struct {
    const size_t *sites; /* innermost first */
    size_t depth;
    const char *cut;     /* why the outer frames are missing; "" if they are not */
    bool guessed;        /* a frame was found without unwind tables */
    Arguments arguments; /* in the order of their frames */
} Stack;

typedef struct {
    int64_t process, id;
    const char *name;
} RecordedThread;

typedef enum {
    THREAD_RUNNING,
    THREAD_WAITING,
    THREAD_JOINING, /* waiting for a child or another thread to end */
    THREAD_STOPPED,
} ThreadState;

typedef struct {
    size_t thread, stack;
    ThreadState state;
    uint64_t switches;       /* off the processor, so far: the same number means it has not run */
    const char *call, *file; /* the system call that it is in, and that call's file; or "" */
} Sighting;

typedef struct {
    double seconds;
    ARRAY(Sighting) sightings;
} Sample;

/* Zeroed is empty. */
typedef struct {
    Arena arena;
    const char *program;
    double seconds;
    bool whole_run; /* the samples span a command from its start to its end */
    bool has_values;
    int status;         /* the command's, as a shell gives it; -1 for none */
    double median_stop; /* seconds for which a running thread was held; 0 if none was */
    ARRAY(RecordedModule) modules;
    ARRAY(Site) sites;
    ARRAY(Stack) stacks;
    ARRAY(RecordedThread) threads;
    ARRAY(Sample) samples;
    Table site_index, stack_index, text_index;
    Words texts;
} Recording;

/* These find an equal item or add a copy. Exhaustion is left for arena_check(). */
const char *recording_text(Recording *recording, const char *text);
size_t recording_site(Recording *recording, size_t module, uint64_t address, bool jumped);
size_t recording_stack(Recording *recording, const Stack *stack);

/* Whether any stack has a frame in it. */
bool recording_uses_module(const Recording *recording, size_t module);
/* Keeps the threads whose names match one of the patterns, and the samples that hold any. Fails,
 * listing the names, if none does. */
bool recording_keep_threads(Recording *recording, const char *const *patterns, Error *error);
void recording_drop_empty_samples(Recording *recording);
void recording_drop_values(Recording *recording);
void recording_free(Recording *recording);

const char *detail_name(Detail detail);
const char *thread_state_name(ThreadState state);

/* The file's form, which docs/formats.md describes. Every site must have a place. */
Bytes recording_encode(Arena *arena, const Recording *recording);
bool recording_decode(Bytes bytes, Recording *recording, Error *error);
bool recording_save(const Recording *recording, const char *path, Error *error);
bool recording_load(const char *path, Recording *recording, Error *error);

#endif
