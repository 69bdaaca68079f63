/* What a compiler made of source files: the functions that a profile's counters belong to. */
#ifndef HONE_PROFILE_PROGRAM_MAP_H
#define HONE_PROFILE_PROGRAM_MAP_H

#include "base/text.h"
#include "profile/profile.h"

/* These two hold no code. */
enum { BLOCK_ENTRY, BLOCK_EXIT, BLOCK_FIRST };

typedef struct {
    uint32_t from, to;
    bool counted; /* it lies outside the spanning tree; counters follow the order of these edges */
    bool fake;    /* stands for a call that may not return */
} MappedEdge;

typedef struct {
    uint32_t block, line;
    const char *file;
} MappedLine;

/* GCC's notes do not place value sites, so these say where the source text may have one. They are
 * stored. */
typedef enum { HINT_CALL_TARGET = 1, HINT_OPERAND = 2 } SiteHint;

/* Among the hints of one of LLVM's blocks: it throws, or makes a call that does not return. */
enum { HINT_LEAPS = 4 };

/* Makes a fingerprint or an anchor of a hash. */
static inline uint32_t map_shorten(uint64_t hash)
{
    return (uint32_t)(table_mix(hash, 0) >> 32);
}

typedef struct {
    uint32_t size;        /* in instructions; for GCC, its lines and its jump */
    uint32_t fingerprint; /* of what it does, not of where it is */
    uint32_t first_anchor, anchor_count;
    uint32_t hints;
} MappedBlock;

typedef struct {
    ValueKind kind;
    MappedLine place;      /* line 0 if it is not known */
    const char *signature; /* of an indirect call, or "" */
    const char *selector;  /* as abi/calls.h has it, or "" */
    uint32_t
        classes; /* of a virtual call: the index plus one of the site that counts its vtables */
} MappedSite;

/* Why a function of a sampled build has no copy that counts. These numbers are stored. */
typedef enum {
    LEFT_NOT = 0,
    LEFT_ASSEMBLY = 1,
    LEFT_NEEDS_CONSTANTS = 2,
    LEFT_COROUTINE = 3,
    LEFT_NO_DUPLICATE = 4,
    LEFT_CONVENTION = 5,
    LEFT_LABELS = 6,
    LEFT_FLOATS = 7,
    LEFT_TAIL_CALL = 8,
} LeftReason;

typedef ARRAY(uint32_t) BlockList;

/* A block of the SourceFunction with that key. */
typedef struct {
    uint64_t key;
    uint32_t block;
} SourceBlock;

/* A block that runs exactly as often as one copy of a block of the source. With `ways`, it only
 * ends in a copy of that block's branch, and these are where its two ways lead, in the source's
 * order. */
typedef struct {
    SourceBlock source;
    uint32_t block, ways[2];
} Witness;

typedef struct {
    const char *name, *file;
    uint64_t id, hash;
    uint32_t line, last_line, line_checksum, block_count;
    size_t counter_count; /* of the counted edges, and then of the selects */
    ARRAY(MappedEdge) edges;
    ARRAY(MappedLine) lines;   /* of the code as it was optimized, which may have moved */
    ARRAY(MappedBlock) blocks; /* none in GCC's notes until Hone has read the source */
    /* Hashes of what a block keeps when it is edited, such as the functions that it calls. */
    ARRAY(uint32_t) anchors;

    /* Clang only. */
    bool by_llvm;
    /* The source file that was compiled to make it, from the folder where the build began. NULL for
     * a header's inline function, which many files share, and in maps before version 4. */
    const char *owner;
    unsigned traits;
    uint32_t site_counts[VALUE_KIND_COUNT];
    ARRAY(MappedSite) sites; /* kind by kind */
    BlockList selects;
    ARRAY(Witness) witnesses; /* that of its own entry comes first */

    /* Sampled builds only. */
    BlockList switches; /* where counting can begin and end, besides the entry */
    LeftReason left;
    uint64_t earlier_weight; /* in the profile that it was compiled with */
    Counters earlier;        /* the counters there, if it is left */
} MappedFunction;

/* These numbers are stored. */
typedef enum {
    SOURCE_WITNESSED = 1,       /* each copy of the block has a witness */
    SOURCE_BRANCHES = 2,        /* it ends in a choice that is written on its last line */
    SOURCE_CALLED = 4,          /* of the entry: only its `callers` lead there */
    SOURCE_JUMPS = 8,           /* all that it does on its last line is to jump */
    SOURCE_WAYS_WITNESSED = 16, /* each copy of its branch has a witness */
    SOURCE_STORED_MARKS = 31,
    SOURCE_BYPASSED = 32, /* GCC may have led some paths around the test on its last line */
} SourceMark;

/* A function as it was written. LLVM inlines and folds code before it places counters, so this is
 * not the graph that they count. */
typedef struct {
    uint64_t key; /* of its name and its graph */
    /* Just its name, place, edges and lines. It has no blocks if none of them can be counted. */
    MappedFunction graph;
    uint8_t *marks; /* for each block */
    ARRAY(SourceBlock) callers;
} SourceFunction;

/* A class, as it serves the calls to itself or to one of its bases. */
typedef struct {
    const char *name; /* of the vtable, in a profile */
    const char *type; /* as in a selector */
    Counters methods; /* the ids in its slots, or 0 */
} MappedVtable;

/* A zeroed ProgramMap is empty. */
typedef struct {
    Arena arena;
    uint32_t version, stamp; /* GCC only */
    ARRAY(MappedFunction) functions;
    ARRAY(MappedVtable) vtables;   /* some more than once */
    ARRAY(SourceFunction) sources; /* once for each file that was compiled with them */
} ProgramMap;

/* Completes "it is not sampled because it ...". */
const char *left_reason_text(LeftReason reason);
/* One for each of the function's sites of that kind, or NULL. `mapped` may be NULL. */
const MappedSite *mapped_sites(const MappedFunction *mapped, const Function *function,
                               ValueKind kind);
/* Gives names and places to the functions of one unit. */
bool program_map_name_functions(const ProgramMap *map, Profile *profile, size_t unit, Error *error);
void program_map_free(ProgramMap *map);

#endif
