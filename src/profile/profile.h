/* The in-memory profile, one model for LLVM and GCC.
 *
 * A function is keyed by (unit, id, hash). LLVM has no units, and its id is the MD5 of the name,
 * which for a static function starts with its source path. GCC keeps one unit per object file,
 * and its id is a CRC that for a static function covers the source and object paths. Call targets
 * hold ids in both. */
#ifndef HONE_PROFILE_PROFILE_H
#define HONE_PROFILE_PROFILE_H

#include "base/table.h"

/* LLVM reserves the two values above this as markers. */
#define COUNT_MAX (UINT64_MAX - 2)

typedef enum {
    PROFILE_EMPTY,
    PROFILE_LLVM_IR,
    PROFILE_LLVM_FRONT_END,
    PROFILE_GCC,
} ProfileKind;

/* LLVM has only the first. */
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

/* The first two have LLVM's numbers; the last is GCC's. */
typedef enum {
    VALUES_CALL_TARGET,
    VALUES_MEMOP_SIZE,
    VALUES_OPERAND,
    VALUE_KIND_COUNT,
} ValueKind;

typedef struct {
    uint64_t *items;
    size_t count;
} Counters;

typedef struct {
    uint64_t value, count;
} ValueCount;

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
    uint32_t line_checksum;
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
    uint64_t runs, sum_max;
} Unit;

/* How a build was made. `compiler` is NULL when nothing is known. */
typedef struct {
    const char *compiler;     /* "clang 19.1.7" */
    const char *optimization; /* "-O2", or several such */
    bool lto;
} Provenance;

/* A zeroed Profile is empty. Its arena owns everything in it. */
typedef struct {
    Arena arena;
    ProfileKind kind;
    bool entry_first;
    Provenance provenance;
    ARRAY(Unit) units;
    ARRAY(Function) functions;
    Table function_index, unit_index;
} Profile;

void profile_free(Profile *profile);
const char *profile_kind_name(ProfileKind kind);

/* Adds `function`'s counts to those with its key, or copies it in. Changes nothing if the two
 * have different numbers of counters. */
bool profile_add_function(Profile *profile, const Function *function, Error *error);
/* Adds `unit`'s runs to the unit of that name, or copies it in. */
bool profile_add_unit(Profile *profile, const Unit *unit, size_t *index, Error *error);
void profile_set_provenance(Profile *profile, const Provenance *provenance);

/* Whether such a build could have made counts of this kind. */
bool provenance_fits(const Provenance *provenance, ProfileKind kind);

bool profile_find_unit(const Profile *profile, const char *name, size_t *index);
/* Yields the functions with this unit and id, whatever their hash. Start with *probe = 0. */
Function *profile_next_version(const Profile *profile, size_t unit, uint64_t id, size_t *probe);
Function *profile_find(const Profile *profile, size_t unit, uint64_t id, uint64_t hash);

/* Puts units, LLVM functions and values in an order that does not depend on how they were added.
 * Each GCC unit's functions end up together, in the compiler's order. */
bool profile_sort(Profile *profile, Error *error);

uint64_t count_add(uint64_t a, uint64_t b);
/* The sum of the flow counters. */
uint64_t function_weight(const Function *function);
uint64_t profile_weight(const Profile *profile);
/* Whether counts for one function would fit the other. */
bool function_same_shape(const Function *a, const Function *b);
/* The name or, lacking one, the id and unit. */
const char *function_label(Arena *arena, const Profile *profile, const Function *function);

#endif
