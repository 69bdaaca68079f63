/* What the readers of each kind of spool file have in common. */
#ifndef HONE_FORMAT_SPOOL_SHARED_H
#define HONE_FORMAT_SPOOL_SHARED_H

#include "base/cursor.h"
#include "format/spool.h"

/* The counters and values are copies, since those of a live file of version 1 change while it is
 * read. */
typedef struct {
    SpoolIdentity identity;
    Arena arena;
    Error *error;
    Counters counters;
    ARRAY(SpoolValue) values; /* those in use, by site */
    Cursor description, names;
    Bytes map;
    uint64_t version, earlier_weight;
    uint64_t description_shift;
    uint64_t counter_budget; /* records may overlap, so the file's size alone bounds nothing */
} Spool;

/* Finds a function's counters, `at` bytes into the part. `record` is its offset, for the error. */
bool spool_locate(Spool *spool, size_t record, uint64_t at, uint64_t count, uint64_t **counters);
/* For value sites that have no counters to bound their number. */
bool spool_allow_sites(Spool *spool, size_t record, uint64_t count);
/* The values of one site. Returns how many. */
size_t spool_site_values(const Spool *spool, uint64_t site, const SpoolValue **values);
/* Gives a site of LLVM's its values, and `dropped` executions whose values found no room. */
void spool_stage_site(const Spool *spool, uint64_t number, uint64_t dropped, ValueKind kind,
                      uint32_t site, Batch *batch);
/* Whether the function has a count that the file's time cannot explain, and is to be left out.
 * Warns of it. Ask before restoring flow, which would spread a wild count so that it no longer
 * stands alone. */
bool spool_is_wild(const Spool *spool, Counters counters, const char *name, Batch *batch);

bool spool_read_sampled(Spool *spool, Batch *batch);
bool spool_read_llvm(Spool *spool, Batch *batch);
bool spool_read_objects(Spool *spool, Profile *profile);

#endif
