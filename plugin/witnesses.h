/* How often a line ran cannot be read off the blocks that LLVM counts, since by then it has inlined
 * functions, joined conditions and moved instructions. So the map also holds each function's graph
 * as it was written, and ties the two together.
 *
 * Before any pass, a few instructions of each block get a tag, and are its candidates. LLVM drops a
 * tag when it hoists or joins instructions, and source_watch.c drops it when one is moved down. A
 * candidate that is then still there in every copy of its function is the block's witness: the
 * block ran as often as the witness's copies together.
 *
 * A block's branch is a candidate too, for the counts of its two ways. LLVM may lead some paths
 * around it unseen, so those are believed only if they add up to the block's count. */
#ifndef HONE_PLUGIN_WITNESSES_H
#define HONE_PLUGIN_WITNESSES_H

#include "graph.h"
#include "source_watch.h"

#define ORIGIN_TAG "hone.origin"

/* A branch has two candidates in a row: as it was written, and with its ways turned around. These
 * numbers are in the witnesses' tags. */
typedef enum { OF_BLOCK, OF_BRANCH, OF_TURNED_BRANCH } CandidateKind;

typedef struct {
    size_t origin;
    uint32_t block;
    CandidateKind kind;
    bool follows_join;   /* more than one path may lead to it */
    bool is_landing_pad; /* such a one goes only if nothing can throw to it */
    bool doubtful;       /* some path may have been led around it */
    bool chosen;
    size_t found; /* how many copies of it are left */
} Candidate;

/* A function of the source. */
typedef struct {
    SourceFunction source;
    bool is_local, is_address_taken;
    bool is_hidden;        /* some of its runs would not be counted, whatever is left of it */
    bool runs_at_start;    /* LLVM may work out what it does, and delete it */
    ARRAY(size_t) callees; /* an origin for each direct call */
    size_t first_candidate, candidate_count;

    /* After the passes. */
    size_t bodies;     /* functions that are still this one */
    size_t calls_left; /* direct calls of those */
    size_t calls_made; /* by all copies of its callers */
    size_t copies;     /* at most: its bodies, and one for each call that is gone */
} Origin;

struct SourceWatch {
    Arena arena;
    LLVMModuleRef module;
    unsigned tag_kind;
    ARRAY(Origin) origins;
    ARRAY(Candidate) candidates;
    Table origin_index, candidate_index; /* by function, and by tag */
    Arena scratch;
    Table bearings; /* of the candidates in one function, before a pass */
};

/* NULL if the instruction is none. */
Candidate *candidate_at(const SourceWatch *watch, Value instruction);
/* NULL unless it is a direct call of a function that the module defines. */
Origin *origin_called(const SourceWatch *watch, Value instruction);

/* Adds the witnesses of a function in which LLVM has placed its counters. */
void witnesses_read(Arena *arena, Value function, const Graph *graph, MappedFunction *mapped);

#endif
