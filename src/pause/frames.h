/* A recorded stack as a programmer reads it: a frame for each function, inlined or not. */
#ifndef HONE_PAUSE_FRAMES_H
#define HONE_PAUSE_FRAMES_H

#include "pause/recording.h"

typedef struct {
    const SourcePlace *place;
    const RecordedModule *module;
    uint64_t address;
    bool inlined, jumped;
    bool in_runtime;  /* of C or C++: libc, the standard library, the loader */
    bool is_start_up; /* from the outermost frame down to main, or to a thread's own function */
    bool is_main;
    const Argument *arguments;
    size_t argument_count;
} StackFrame;

/* Outermost first. */
typedef ARRAY(StackFrame) StackFrames;

/* Exhaustion is left for arena_check(). */
StackFrames frames_of(Arena *arena, const Recording *recording, size_t stack);
bool module_is_runtime(const RecordedModule *module);

#endif
