/* The file that holds the counts of one image (a program or a shared library) for one period. All
 * is little-endian.
 *
 *     header
 *     values        SpoolValue entries
 *     counters      the image's own; empty in a sampled file of version 2
 *     description   what the counters mean; its form depends on the kind
 *     stamp         how the image was built (abi/notes.h); may be empty
 *     names         sampled files of version 2: pieces of the map's section; may be empty
 *
 * A sampled file of version 2 describes only the functions that it has to: for each, its 64-bit id,
 * the index of its first counter, the size of its record, the record, and its counters. All but the
 * id and the record are ULEB128. Version 1 has a copy of the image's records there instead.
 *
 * Later versions may add to the end of the header without a new number. */
#ifndef HONE_ABI_SPOOL_H
#define HONE_ABI_SPOOL_H

#include <stdint.h>

#define SPOOL_MAGIC "\x89HONE\r\n\x1a"
/* A file is renamed as it goes from being written, to being one state of its period, to being the
 * last. */
#define SPOOL_DRAFT_SUFFIX ".hpart"
#define SPOOL_LIVE_SUFFIX ".hlive"
#define SPOOL_SEALED_SUFFIX ".hraw"

enum {
    SPOOL_VERSION = 2,
    SPOOL_BUILD_BYTES = 64,
    SPOOL_LABEL_BYTES = 256,
    SPOOL_FULL_RATE = 1000000000,
    SPOOL_USUAL_BUDGET_MB = 1024,
};

typedef enum {
    SPOOL_SAMPLED = 1, /* the plugin's counters (abi/sampled.h) */
    SPOOL_LLVM = 2,    /* Clang's own instrumentation */
    SPOOL_GCC = 3,
} SpoolKind;

/* What the runtime, which never prints, has to tell. */
typedef enum {
    SPOOL_THREADED = 1,      /* threads or processes may have lost updates to each other */
    SPOOL_BAD_SETTING = 2,   /* a variable had a value that was ignored */
    SPOOL_NO_TIMER = 4,      /* version 1: its timer thread could not start */
    SPOOL_CONFINED = 8,      /* version 1: that thread could not give up what the host gave up */
    SPOOL_PERIOD_MISSED = 16 /* the file could not be sealed on time, so its period went on */
} SpoolFlag;

typedef struct {
    uint64_t offset, size;
} SpoolPart;

typedef struct {
    char magic[8];
    uint64_t version, kind, flags;
    uint64_t process;       /* random, and the same in all files of one run */
    uint64_t image, period; /* serial numbers within it; the three identify the file */
    uint64_t pid;           /* of the first process that counted in it */
    uint64_t started_ns;    /* since 1970 */
    uint64_t elapsed_ns, sampled_ns, bursts;
    uint64_t rate; /* as set, in billionths */
    uint64_t burst_ns;
    SpoolPart values, counters, description, stamp;
    uint64_t description_shift; /* in memory: its address less that of the counters */
    uint64_t build_size;
    uint8_t build[SPOOL_BUILD_BYTES]; /* the image's GNU build id */
    char label[SPOOL_LABEL_BYTES];
    uint64_t values_dropped; /* for want of room, in the kinds whose sites do not count that */

    /* From version 2 on. */
    SpoolPart names;
    uint64_t
        earlier_weight; /* of all sampled functions, in the profile that they were built with */
} SpoolHeader;

/* Entries with the same site and value add up. */
typedef struct {
    uint64_t site;  /* 0 in a free entry; its meaning depends on the kind */
    uint64_t value; /* a size, or a function's id; never an address */
    uint64_t count;
} SpoolValue;

/* The number of one of Clang's own sites, from its record's offset and its index in the function.
 */
#define SPOOL_LLVM_SITE(record, site) (((uint64_t)(record) << 16) + (site) + 1)

/* A site of GCC's is three counters, and its number is the index of the first plus one. */
enum { SPOOL_GCC_SITE_WORDS = 3, SPOOL_GCC_VALUES_PER_SITE = 32 };

#endif
