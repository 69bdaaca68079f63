/* Bursty sampling. Each function keeps its fast code, which the profile optimizes as usual, and
 * gains a slow copy with LLVM's counters. A check of one byte chooses between them, at entries and
 * at the heads of long loops; slow code calls slow code until the next check.
 *
 * A block is thus counted if a burst was on at the check that governs it, which happens at the
 * same rate for every block wherever the checks are. More checks only lower the noise.
 *
 * All is inserted before optimization and means the same on either path. Where the optimizer could
 * still make the two differ, in floating point, assembly or their use of the stack, floats.c,
 * seals.c and stack.c prevent it. */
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

/* A function's tail calls. */
typedef enum {
    JUMPS_NONE, /* or none that could lead back to it */
    JUMPS_ANY,
    JUMPS_IN_CHAIN, /* through a pointer, in a cycle, or to another file's function of its own type
                     */
} Jumps;

/* What stack.c knows of a function. */
typedef struct {
    bool may_recur; /* it may lead back to its callers */
    Jumps jumps;
    Jumps borrows_from; /* those of the callers whose variables it gets */
    size_t callers;
    size_t cost;      /* with the callees that LLVM would inline; 0 until it is known */
    size_t flat_cost; /* with those too that it may pass variables to */
} Frame;

/* The assembler's. */
typedef struct {
    Words names;
    bool unknown; /* a file is included */
} Macros;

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
    bool recursive; /* a cycle of calls has its check here */
    bool hot;
    bool sealed, needs_constants;
    Frame frame;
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
    Table heats;       /* of the fast blocks that have counts */
    Macros macros;
    bool may_fuse, has_vector_library;
};

/* NULL if LLVM would not instrument the function. */
Subject *find_subject(const Sampler *sampler, Value function);
/* NULL if the function is not sampled. */
Subject *sampled_subject(const Sampler *sampler, Value function);

/* limits.c: sets `left`, `merged` and `dispatch` as the function's code demands. */
void limits_find(Arena *arena, Subject *subject);
/* Why the function must exist only once, if its assembly or its calls demand that. */
LeftReason limits_find_unique(Arena *arena, const Macros *macros, Value function);
/* Whether its values can pass from one version to the other. */
bool limits_allow_switches(Value function);

/* assembly.c */
Macros assembly_find_macros(Arena *arena, LLVMModuleRef module);
bool assembly_may_repeat(Arena *arena, const Macros *macros, Value call);
bool assembly_awaits_constant(Arena *arena, Value call);

/* floats.c */
bool floats_may_fuse(LLVMModuleRef module);
/* Whether its results depend on how it is optimized, in ways that cannot be pinned. */
bool floats_are_loose(const Sampler *sampler, Value function);
void floats_pin(Subject *subject);

/* seals.c: sets `sealed` and `left`. */
void seals_apply(Sampler *sampler);
bool seals_cover(Value function);

/* plan.c: places the checks. */
void plan_checks(Sampler *sampler);

/* stack.c */
/* Marks the calls that are to be inlined, and may set `merged`. */
void stack_plan(Sampler *sampler);
void stack_offer_copy(const Subject *subject);
/* Whether the callee may lead back to its caller. */
bool stack_may_recur(const Sampler *sampler, Value call);
bool stack_allows_inlining(Value caller, Value callee);
bool stack_passes_pointer(Value call);
/* A call into another file has this tag if it is in slow code or lends variables, or both. */
#define STACK_TAG "hone.stack"
#define STACK_SLOW "slow;"
#define STACK_LENDS "lends;"

/* jumps.c */
enum { ARGUMENT_REGISTERS = 6 };
/* Its callees' frames must be known. */
Jumps jumps_find(const Sampler *sampler, Value function);
/* Whether one passes arguments on the stack. Two versions in one body could not both do that. */
bool jumps_keep_stack_arguments(Value function);
bool jumps_can_be_forced(Value function);
/* Whether its gate must be told to leave no frame behind. */
bool jumps_needed_in_gate(Arena *arena, const Subject *subject);
/* Moves updates ahead of the tail calls that they follow. */
void jumps_count_before(const Sampler *sampler, const Subject *subject);

/* layout.c: notes the sections that the function and its copy are to get. */
void layout_choose(const Sampler *sampler, const Subject *subject);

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
/* The function may be NULL. */
bool is_copy(Value function);
/* Whether the call is sure to mean what the body in this file does. */
bool copies_know_callee(const Subject *callee, Value call);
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
/* Makes the slow arm of the check at its entry the first, if it can. */
bool checks_turn_around(Value function);
bool checks_has_phantom(Value function);
/* Makes its own phantom real. */
void checks_settle_function(Value function);

/* merge.c */
void merge_versions(Sampler *sampler, Subject *subject);

/* dispatch.c: with the computed goto shared, gives it ways into the slow labels. */
void dispatch_connect(const Subject *subject, size_t index, Value shared);

/* targets.c */
void targets_name(Arena *arena, const Subject *subject);
/* Puts the names of the functions and vtables into the section of the map. */
void targets_emit_names(Sampler *sampler);

#endif
