/* A bounded sample of temporal traces. LLVM draws its sample at random; this one keeps the traces
 * with the lowest digests, which is as arbitrary but the same in any order. */
#ifndef HONE_PROFILE_TRACES_H
#define HONE_PROFILE_TRACES_H

#include "profile/profile.h"

enum { TRACES_KEPT = 1000 };

/* A zeroed TraceSample is empty. */
typedef struct {
    Buffer kept; /* by rising digest */
    uint64_t seen;
    bool cut; /* some were left out */
} TraceSample;

/* These are false when memory runs out. Adding leaves `seen` to the caller. */
bool traces_add(TraceSample *sample, Trace trace);
bool traces_absorb(TraceSample *sample, const TraceSample *other);
bool traces_copy_to(const TraceSample *sample, Profile *profile);
void traces_free(TraceSample *sample);

#endif
