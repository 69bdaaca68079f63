/* How a program, shared library or object was built, from what survives stripping. */
#ifndef HONE_TOOLCHAIN_BINARY_H
#define HONE_TOOLCHAIN_BINARY_H

#include "store/builds.h"
#include "toolchain/stamp.h"

typedef struct {
    const char *path;
    Bytes build_id; /* may be empty */
    Stamp stamp;    /* its mode is NULL if there is none */
    /* What was found in the code, whatever the stamp says: such as "GCC". */
    Words instrumentation;
    bool instrumented, sampled, optimized;
    /* In the store. An id is 0 if it has no such build. */
    StoredBuild build, profile_build; /* that linked it, and that applied its profile */
    size_t profile_functions;
    uint64_t profile_counts;
} Binary;

bool binary_examine(Arena *arena, const char *path, Binary *binary, Error *error);
bool binary_look_up(Store *store, Arena *arena, Binary *binary, Error *error);
/* The first of "instrumented", "sampled" and "optimized" that holds, or "unknown". */
const char *binary_manner(const Binary *binary);

#endif
