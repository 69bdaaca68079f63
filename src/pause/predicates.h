/* Predicates that gather costs from many places: kinds of work, and the user's patterns. */
#ifndef HONE_PAUSE_PREDICATES_H
#define HONE_PAUSE_PREDICATES_H

#include "pause/frames.h"

typedef enum {
    WORK_ALLOCATION,
    WORK_IO,
    WORK_LOCKS,
    WORK_STRINGS,
    WORK_CONTAINERS,
    WORK_SLEEP,
    WORK_EXCEPTIONS,
    WORK_KINDS,
} WorkKind;

const char *work_kind_name(WorkKind kind);
bool frames_are_of_kind(const StackFrames *frames, WorkKind kind);
/* By its system call. */
bool sighting_kind(const Sighting *sighting, WorkKind *kind);

/* A pattern is a shell's, for a function, a source file or FILE:LINE. With semicolons between
 * several, each must match a frame that the one before it called, however indirectly. */
bool frames_match(const StackFrames *frames, const char *pattern);
/* By its system call, or that call's file. */
bool sighting_matches(const Sighting *sighting, const char *pattern);

#endif
