/* Carrying counts from one version of a program to another. docs/carrying.md gives the method. */
#ifndef HONE_ANALYSIS_CARRY_H
#define HONE_ANALYSIS_CARRY_H

#include "analysis/map_index.h"

/* A function as one build compiled it. */
typedef struct {
    const char *name;   /* the compiler's */
    const char *symbol; /* without LLVM's path */
    const char *file;   /* the source file that was compiled, or "" */
    const char *object; /* GCC only; else "" */
    bool global;        /* its name alone says which function it is */
    const char *owner;  /* its tag (profile/namesakes.h), or NULL */
    bool is_namesake;   /* it goes only with a function of the same owner */
    uint64_t id, hash;
    size_t counter_count;
    const MappedFunction *mapped; /* may be NULL */
    const Function *function;     /* may be NULL */
} Version;

typedef ARRAY(Version) Versions;

/* These leave exhaustion for arena_check(). `paths` is NULL for Clang. */
Version version_of_mapped(Arena *arena, const MappedFunction *mapped, const UnitPaths *paths);
/* All functions of the profile and then, for LLVM, those of the map that it lacks. */
Versions versions_of_profile(Arena *arena, const Profile *profile, const ProgramMap *map);

typedef struct {
    const Function *source; /* NULL if nothing is known of the function */
    Function counts;        /* in the new version's terms; may share memory with the source */
    bool changed;           /* they were matched block by block */
} Carried;

/* A result for each of the newer versions, or NULL when the arena is exhausted. */
Carried *carry_functions(Arena *arena, const Versions *older, const Versions *newer);

/* Weights, in the older profile's counts. */
typedef struct {
    double exact, carried, lost;
} CarryShares;

typedef struct {
    const Profile *profile;
    const ProgramMap *map;
} MappedProfile;

/* Fills the empty `result` with the counts of `older` as the build of `onto` would have made them.
 * What has no counterpart stays as it is, unless `drop_removed` and most of its file has one.
 */
bool carry_profile(MappedProfile older, MappedProfile onto, bool drop_removed, Profile *result,
                   CarryShares *shares, Error *error);

#endif
