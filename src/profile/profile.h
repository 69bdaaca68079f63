/* The in-memory profile, one model for LLVM and GCC.
 *
 * A function is keyed by (unit, id, hash). LLVM has no units, and its id is the MD5 of the name,
 * which for a static function starts with its source path. GCC keeps one unit per object file,
 * and its id is a CRC that for a static function covers the source and object paths. Call targets
 * hold ids in both. */
#ifndef HONE_PROFILE_PROFILE_H
#define HONE_PROFILE_PROFILE_H

#include "base/buffer.h"
#include "base/table.h"
#include "profile/ingredients.h"
#include "profile/notices.h"
#include "profile/sampling.h"

#include <hone/hone.h>

/* LLVM reserves the two values above this. As a function's first count, they mark it as warm or
 * hot without measuring it. */
#define COUNT_MAX (UINT64_MAX - 2)
/* In an LLVM profile: the hash of a function that was counted after inlining. */
#define HASH_CONTEXT_SENSITIVE (UINT64_C(1) << 60)
/* What Clang 22 keeps of a front-end hash. */
#define HASH_SHORT_MASK (HASH_CONTEXT_SENSITIVE - 1)

/* A call target with one count, which no compiler heeds, marks a site whose first target changes
 * between workloads. So the mark passes through every format and tool. The id is the name's. */
#define UNSETTLED_NAME "__hone_unsettled"
#define UNSETTLED_ID UINT64_C(0xc1a6252dfdd400f1)

typedef enum {
    PROFILE_EMPTY,
    PROFILE_LLVM_IR,
    PROFILE_LLVM_FRONT_END,
    PROFILE_GCC,
} ProfileKind;

/* How LLVM's counters were placed and filled. */
typedef enum {
    TRAIT_ENTRY_FIRST = 1,
    TRAIT_LOOP_ENTRIES = 2,
    TRAIT_BYTE_COVERAGE = 4,
    TRAIT_ENTRIES_ONLY = 8,
    TRAIT_CONTEXT_SENSITIVE = 16,
    TRAIT_TEMPORAL = 32,
    /* These change what every counter means, so profiles that differ in them do not add up. */
    TRAITS_OF_MEANING =
        TRAIT_ENTRY_FIRST | TRAIT_LOOP_ENTRIES | TRAIT_BYTE_COVERAGE | TRAIT_ENTRIES_ONLY,
} Trait;

/* LLVM has flow counters, and its MC/DC bitmap is held as conditions, a byte in each. */
typedef enum {
    COUNTERS_FLOW,
    COUNTERS_INTERVAL,
    COUNTERS_POWER_OF_TWO,
    COUNTERS_AVERAGE,
    COUNTERS_ALIGNMENT,
    COUNTERS_FIRST_RUN,
    COUNTERS_CONDITIONS,
    COUNTERS_PATHS,
    COUNTER_KIND_COUNT,
} CounterKind;

/* The first three have LLVM's numbers; the last is GCC's. */
typedef enum {
    VALUES_CALL_TARGET,
    VALUES_MEMOP_SIZE,
    VALUES_VTABLE,
    VALUES_OPERAND,
    VALUE_KIND_COUNT,
} ValueKind;

typedef struct {
    uint64_t *items;
    size_t count;
} Counters;

typedef hone_value ValueCount;

/* Each call target or vtable that LLVM could not name is an entry of its own, with the value 0. */
typedef struct {
    ValueCount *items;
    size_t count;
    uint64_t executions; /* GCC only; may exceed the sum of the counts */
    bool overflowed;     /* GCC only: some values found no slot */
} ValueSite;

typedef struct {
    ValueSite *items;
    size_t count;
} ValueSites;

typedef struct {
    size_t unit;
    uint64_t id, hash;
    const char *name; /* NULL in a GCC profile that came without a map */
    const char *file; /* GCC: where it is defined, as the compiler spelled it; may be NULL */
    uint32_t line;    /* GCC: 0 if it is not known */
    uint32_t line_checksum;
    uint32_t position;      /* GCC: among the records of its unit */
    uint32_t other_version; /* the index plus one of the next function with this id, or 0 */
    Counters counters[COUNTER_KIND_COUNT];
    ValueSites sites[VALUE_KIND_COUNT];
} Function;

/* The paths that GCC compiled one object with. All NULL when they are not known. */
typedef struct {
    const char *directory;
    const char *source; /* as spelled on the command line */
    const char *stem;   /* the object's path without its extension, as spelled */
} UnitPaths;

typedef struct {
    const char *name; /* of the .gcda, within the profile's folder */
    UnitPaths paths;
    uint32_t version, stamp, checksum;
    uint32_t counter_tags; /* a bit for each of GCC's counter kinds that the object has */
    uint32_t record_count; /* with the empty ones, of functions that another object counted */
    uint64_t runs, sum_max;
    bool mixed;              /* in a sum: the counts came from different compiles */
    const char *counts_path; /* where the program would write it; NULL unless fresh from a run */
    uint64_t wild_id;        /* of a function that was left out before its name was known, or 0 */
} Unit;

/* How a build was made. `compiler` is NULL when nothing is known. */
typedef struct {
    const char *compiler;     /* "clang 19.1.7" */
    const char *optimization; /* "-O2", or several such */
    bool lto;
} Provenance;

/* A name that no function of the profile has: a vtable's, or a call target's. */
typedef struct {
    uint64_t id;
    const char *name;
    bool is_vtable;
} Symbol;

typedef ARRAY(Symbol) Symbols;

/* The functions of one run, in the order of their first calls. */
typedef struct {
    uint64_t weight;
    Counters ids;
} Trace;

/* What a profile was read from: a bit for each version. */
typedef struct {
    uint32_t raw, indexed;
    bool text, spool;
} Formats;

/* A zeroed Profile is empty. Its arena owns everything in it. */
typedef struct Profile {
    Arena arena;
    ProfileKind kind;
    unsigned traits;
    /* The indexed version of the oldest LLVM that may have made these counts, or 0. Front-end
     * hashes and MC/DC bitmaps mean different things in different versions. */
    unsigned dialect;
    Formats formats;
    Provenance provenance;
    Sampling sampling;
    Ingredients ingredients;
    ARRAY(Unit) units;
    ARRAY(Function) functions;
    Symbols symbols;
    ARRAY(Bytes) binary_ids;
    ARRAY(Trace) traces;
    uint64_t traces_seen; /* of which `traces` may be a sample */
    /* The next three last only from the runtime's files to the profile that is first made of them.
     */
    Notices notices; /* told when a sum is finished */
    bool raced;      /* threads may have lost updates, and flow has not been restored */
    bool lost_wild;  /* a wild count was left out, but may still be in the units' sum_max */
    bool sorted;     /* by profile_sort(), and not changed since */
    /* While a file is read: the most that its time explains (profile/wild.h), or 0 if unknown. */
    uint64_t count_limit;
    const struct Profile *summarized; /* if set, it is written with the summary of this one */
    Table function_index, version_index, unit_index, symbol_index, binary_id_index;
} Profile;

void profile_free(Profile *profile);
const char *profile_kind_name(ProfileKind kind);

/* Such as "LLVM IR, entry-first". */
const char *profile_describe_kind(Arena *arena, ProfileKind kind, unsigned traits);
/* "entry-first" */
const char *trait_name(Trait trait);
/* GCC's version is four characters: "B22*" is 12.2. */
int gcc_version_major(uint32_t version);
/* The major release, or 0 for another compiler's profile. */
int profile_gcc_release(const Profile *profile);
/* Whether the two profiles' counters mean the same. The names are for the error. */
bool profile_compatible(const Profile *a, const char *a_name, const Profile *b, const char *b_name,
                        Error *error);

/* Adds `function`'s counts to those with its key, or copies it in. Changes nothing if the two
 * have different numbers of counters. To add up whole profiles, see sum.h. */
bool profile_add_function(Profile *profile, const Function *function, Error *error);
/* Copies in a unit, whose name must be new. */
bool profile_add_unit(Profile *profile, const Unit *unit, size_t *index, Error *error);
/* Makes the functions that were appended by hand findable. */
bool profile_index_functions(Profile *profile);
/* Removes the functions that `newer` has only in another version, and adds to *dropped those that
 * ran. False when the arena is exhausted. */
bool profile_drop_superseded(Profile *profile, const Profile *newer, size_t *dropped);
/* These copy what they are given, once. Exhaustion is left for arena_check(). */
void profile_add_symbol(Profile *profile, Symbol symbol);
void profile_add_binary_id(Profile *profile, Bytes id);
void profile_set_provenance(Profile *profile, const Provenance *provenance);
UnitPaths unit_paths_copy(Arena *arena, const UnitPaths *paths);

/* Whether such a build could have made counts of this kind. */
bool provenance_fits(const Provenance *provenance, ProfileKind kind);

bool profile_find_unit(const Profile *profile, const char *name, size_t *index);
/* Yields the functions with this unit and id, whatever their hash. Start with *probe = 0. */
Function *profile_next_version(const Profile *profile, size_t unit, uint64_t id, size_t *probe);
Function *profile_find(const Profile *profile, size_t unit, uint64_t id, uint64_t hash);

/* The name of the function or vtable with this id, or NULL. */
const char *profile_name_of(const Profile *profile, uint64_t id);

/* Puts everything in an order that does not depend on how they were added.
 * Each GCC unit's functions end up together, in the compiler's order. */
bool profile_sort(Profile *profile, Error *error);

uint64_t count_add(uint64_t a, uint64_t b);
/* Whether the kind holds amounts, as opposed to bits or a rank. */
bool counters_add_up(CounterKind kind);
/* How many counters GCC gives one site of the kind, or 0 if they are no histogram. */
size_t histogram_width(CounterKind kind);
uint64_t counter_combine(CounterKind kind, uint64_t total, uint64_t more);
bool value_is_unknown(ValueKind kind, uint64_t value);
/* Whether it is only marked as warm or hot. */
bool function_is_marked(const Function *function);
bool function_is_context_sensitive(const Profile *profile, const Function *function);
/* The sum of the flow counters; 0 for a marked function. */
uint64_t function_weight(const Function *function);
uint64_t profile_weight(const Profile *profile);
/* Whether counts for one function would fit the other. Their sites of vtables may differ. */
bool function_same_shape(const Function *a, const Function *b);
/* The name or, lacking one, the id and unit. */
const char *function_label(Arena *arena, const Profile *profile, const Function *function);

#endif
