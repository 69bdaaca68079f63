/* The file in which one image (a program or a shared library) counts, for one period of one
 * process. It needs nothing beside it to be read. All is little-endian.
 *
 *     header        one page
 *     values        a hash table of SpoolValue
 *     counters      the image's own, which it updates through a shared mapping
 *     description   what the counters mean; its form depends on the kind
 *     stamp         how the image was built (abi/notes.h); may be empty
 *
 * Later versions may add to the end of the header without a new number. */
#ifndef HONE_ABI_SPOOL_H
#define HONE_ABI_SPOOL_H

#include <stdint.h>

#define SPOOL_MAGIC "\x89HONE\r\n\x1a"
/* A file is renamed as it goes from being written, to being counted in, to being finished. */
#define SPOOL_DRAFT_SUFFIX ".hpart"
#define SPOOL_LIVE_SUFFIX ".hlive"
#define SPOOL_SEALED_SUFFIX ".hraw"

enum {
    SPOOL_VERSION = 1,
    SPOOL_PAGE = 4096,
    SPOOL_BUILD_BYTES = 64,
    SPOOL_LABEL_BYTES = 256,
    SPOOL_FULL_RATE = 1000000000,
    SPOOL_USUAL_BUDGET_MB = 1024,
};

typedef enum {
    SPOOL_SAMPLED = 1, /* the description is the section of records in abi/sampled.h */
    SPOOL_LLVM = 2,    /* Clang's own instrumentation */
    SPOOL_GCC = 3,
} SpoolKind;

/* What the runtime, which never prints, has to tell. */
typedef enum {
    SPOOL_THREADED = 1,      /* the host had threads, so updates may have been lost */
    SPOOL_BAD_SETTING = 2,   /* a variable had a value that was ignored */
    SPOOL_NO_TIMER = 4,      /* the timer thread could not start */
    SPOOL_CONFINED = 8,      /* the timer ended, as it could not give up what the host gave up */
    SPOOL_PERIOD_MISSED = 16 /* the next file could not be made, so this one went on */
} SpoolFlag;

typedef struct {
    uint64_t offset, size;
} SpoolPart;

typedef struct {
    char magic[8];
    uint64_t version, kind, flags;
    uint64_t process;       /* random, and the same in all files of one process */
    uint64_t image, period; /* serial numbers within it; the three identify the file */
    uint64_t pid;
    uint64_t started_ns; /* since 1970 */
    uint64_t elapsed_ns, sampled_ns, bursts;
    uint64_t rate; /* as set, in billionths */
    uint64_t burst_ns;
    SpoolPart values, counters, description, stamp;
    uint64_t description_shift; /* in memory: its address less that of the counters */
    uint64_t build_size;
    uint8_t build[SPOOL_BUILD_BYTES]; /* the image's GNU build id */
    char label[SPOOL_LABEL_BYTES];
    uint64_t values_dropped; /* for want of room, in the kinds whose sites do not count that */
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
