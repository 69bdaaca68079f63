/* Bursty sampling. Each function keeps its fast code, which the profile optimizes as usual, and
 * gains a slow copy with LLVM's counters. A check of one byte chooses between them, at entries and
 * at the heads of long loops; slow code calls slow code until the next check.
 *
 * A block is thus counted if a burst was on at the check that governs it, which happens at the
 * same rate for every block wherever the checks are. More checks only lower the noise.
 *
 * All is inserted before optimization and means the same on either path, so no later pass can
 * make the two disagree. */
#ifndef HONE_PLUGIN_SAMPLER_H
#define HONE_PLUGIN_SAMPLER_H

#include "abi/sampled.h"
#include "graph.h"
#include "passes.h"

#define SLOW_PREFIX "__hone_slow."

typedef struct {
    Value fast, slow;
} Twins;

typedef enum {
    CHECK_NONE,    /* only its callers' checks govern it */
    CHECK_PHANTOM, /* where it is called, but not where it is inlined */
    CHECK_REAL,
} EntryCheck;

/* A function that LLVM would instrument. */
typedef struct {
    Value function, copy;
    ARRAY(Twins) twins;  /* of all instructions but phis */
    ARRAY(Twins) labels; /* of blocks whose address is taken */
    Graph graph;         /* of the copy */
    MappedFunction mapped;
    uint64_t *earlier; /* its counters in the profile; NULL if it is not known to run */

    Value dispatch; /* the copy's computed goto, or NULL */
    bool merged;    /* both versions are one function */
    bool heavy;     /* it runs long, so slow callers check again */
    bool hot;
    EntryCheck check;
    double work; /* instructions in one call, its callees' included */
    enum { UNPLANNED, PLANNING, PLANNED } state;

    Value counters;
    const char *digest; /* of its record */
    uint64_t identity;  /* of its copy; 0 until it is needed */
} Subject;

struct Sampler {
    Arena arena;
    LLVMModuleRef module;
    ARRAY(Subject) subjects;
    Table subject_index;
    Value last_global; /* before LLVM added its own */
    uint64_t weight;   /* of the whole profile */
    Values kept;       /* for shim_keep() */
};

/* NULL if the function is not sampled. */
Subject *sampled_subject(const Sampler *sampler, Value function);

/* limits.c: sets `left`, `merged` and `dispatch` as the function's code demands. */
void limits_find(Arena *arena, Subject *subject);
/* Whether its values can pass from one version to the other. */
bool limits_allow_switches(Value function);

/* plan.c: places the checks. */
void plan_checks(Sampler *sampler);

/* counters.c */
void counters_create(Sampler *sampler, Subject *subject);
/* Adds room for the module's sites to the table of values. */
void counters_reserve_values(const Sampler *sampler);
/* Makes LLVM's marks in the copy update them. */
void counters_attach(const Subject *subject);
/* For a block that a check leads to during a burst. */
void counters_count_hit(Block slow);
typedef enum { COUNTING_BEGAN, COUNTING_ENDED } SwitchEvent;
void counters_count_switch(const Subject *subject, size_t index, SwitchEvent event, Value before);

/* identity.c */
void identity_find(Sampler *sampler, Subject *subject);

/* copies.c */
/* Whether slow code may go straight to the callee's copy. */
bool copies_may_call(const Subject *callee, Value call);
void copies_redirect_calls(const Sampler *sampler, const Subject *subject);
/* Makes it a function of its own. */
void copies_finish(Arena *arena, const Subject *subject);

/* checks.c */
/* Ends the block with a check. */
void checks_branch(Block block, EntryCheck check, Block fast, Block slow);
/* Gives the function a new entry that holds only its variables, and has no end yet. */
Block checks_open_entry(Arena *arena, Value function);
/* Adds a block that returns what the copy does with the same arguments, and returns that call. */
Value checks_hand_over(Arena *arena, Value function, Value copy);
/* Has the function call its copy during a burst. */
void checks_add_gate(Arena *arena, const Subject *subject);

/* merge.c */
void merge_versions(Sampler *sampler, Subject *subject);

/* dispatch.c: with the computed goto shared, gives it ways into the slow labels. */
void dispatch_connect(const Subject *subject, size_t index, Value shared);

/* targets.c */
void targets_name(Arena *arena, const Subject *subject);
/* Puts the names of the functions and vtables into the section of the map. */
void targets_emit_names(Sampler *sampler);

#endif
