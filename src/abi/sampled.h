/* What the plugin puts into an object with sampled code, and what that code needs of the runtime.
 * The names are hidden, so each program or library has its own. */
#ifndef HONE_ABI_SAMPLED_H
#define HONE_ABI_SAMPLED_H

#include <stdint.h>

/* 64-bit counters. Each function has, in this order: LLVM's; for each switch, how often counting
 * began and ended there; and for each value site, how many values found no room. The index of that
 * last counter in the section, plus one, is the site's number in a SpoolValue. */
#define COUNTERS_SECTION "hone_counters"

/* For each function: a RecordHead, and its record without the name (format/llvm_map.h), padded to a
 * multiple of 4. Zeros may lie between them. */
#define RECORDS_SECTION "hone_records"

/* Room for the table of values, to which each object adds for its own sites. It is not stored. */
#define VALUES_SECTION "hone_values"
enum { VALUES_BYTES_PER_SITE = 96 };

/* Of CallTarget, for each function that a pointer may lead to. */
#define TARGETS_SECTION "hone_targets"

/* Of Vtable, for each that the file defines. */
#define VTABLES_SECTION "hone_vtables"

/* Of LabelTable, for each table of a computed goto. */
#define TABLES_SECTION "hone_tables"
/* The tables themselves. */
#define LABELS_SECTION "hone_labels"

typedef struct __attribute__((packed, aligned(4))) {
    uint32_t size;     /* of the record */
    int32_t distance;  /* from here to its counters */
    uint32_t counters; /* of all three sorts; 0 if the function has no copy that counts */
    uint64_t id, earlier_weight;
} RecordHead;

typedef struct {
    uintptr_t address;
    uint64_t id;
} CallTarget;

/* LLVM's own records of vtables have this form too. */
typedef struct {
    uint64_t id;
    uintptr_t address;
    uint32_t size;
} Vtable;

/* The runtime copies `fast` or `slow` to `live`. Any mixture of the two is valid. */
typedef struct {
    uintptr_t *live;
    const uintptr_t *fast, *slow;
    uint64_t count;
} LabelTable;

/* A byte that is not 0 during a burst. Objects that name `__hone_burst` have other records, and
 * must fail to link. */
#define BURST_SYMBOL "__hone_burst_2"
/* A 64-bit counter of the checks that found it set. It tells which bursts fell into work. */
#define HITS_SYMBOL "__hone_hits"
/* Both take the value and the site's counter. */
#define COUNT_TARGET_SYMBOL "__hone_count_target"
#define COUNT_SIZE_SYMBOL "__hone_count_size"

#endif
