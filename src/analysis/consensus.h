/* Blending the profiles of several workloads. docs/workloads.md gives the method. */
#ifndef HONE_ANALYSIS_CONSENSUS_H
#define HONE_ANALYSIS_CONSENSUS_H

#include "analysis/map_index.h"

#define NO_VOTER SIZE_MAX

typedef struct {
    const Profile *profile;
    double factor; /* by which its counts went into the blend */
    double unit;   /* how many of its counts stand for one that was measured */
    bool votes;
} Voter;

typedef struct {
    const Voter *items;
    size_t count;
} Voters;

/* Without a map, a function's counters stand in for its branches. */
typedef enum { CONFLICT_BRANCH, CONFLICT_CALL, CONFLICT_COUNTERS } ConflictKind;

typedef struct {
    size_t voter;
    size_t way;  /* which of the branch's ways, or of the call's targets */
    double bias; /* the share of its runs that go that way */
} Side;

typedef struct {
    ConflictKind kind;
    size_t function;  /* its index in the blend */
    const char *file; /* may be NULL */
    uint32_t line;    /* may be 0 */
    double share;     /* how often it runs, over the blend's counts */
    ARRAY(Side) sides;
    size_t winner; /* a voter, or NO_VOTER for a tie */
} Conflict;

typedef ARRAY(Conflict) Conflicts;

/* The voter's own record of one of the blend's functions, or NULL. */
const Function *voter_function(const Voter *voter, const Profile *blend, const Function *function);

/* `blend` is the rounded sum of the voters by their factors. This makes it conserve flow, settles
 * what they disagree on, and lists that, the hottest first. False when the arena is exhausted. */
bool consensus_settle(Arena *arena, Profile *blend, Voters voters, const ProgramMap *map,
                      Conflicts *conflicts);

#endif
