/* What the plugin puts into an object with sampled code, and what that code needs of the runtime.
 * The names are hidden, so each program or library has its own. */
#ifndef HONE_ABI_SAMPLED_H
#define HONE_ABI_SAMPLED_H

#include <stdint.h>

/* 64-bit counters. Each function has, in this order: LLVM's; for each switch, how often counting
 * began and ended there; and for each value site, how many values found no room. The index of that
 * last counter in the section, plus one, is the site's number in a SpoolValue. */
#define COUNTERS_SECTION "hone_counters"

/* For each function: a 32-bit size, the 32-bit signed distance from the record's start to its
 * counters, and that many bytes (format/llvm_map.h), padded to a multiple of 4. With the distance
 * 0, the bytes are the name of a vtable. */
#define RECORDS_SECTION "hone_records"

/* Of CallTarget, for each function that a pointer may lead to. */
#define TARGETS_SECTION "hone_targets"

/* Of Vtable, for each that the file defines. */
#define VTABLES_SECTION "hone_vtables"

/* Of LabelTable, for each table of a computed goto. */
#define TABLES_SECTION "hone_tables"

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

/* A byte that is set during a burst. */
#define BURST_SYMBOL "__hone_burst"
/* A 64-bit counter of the checks that found it set. It tells which bursts fell into work. */
#define HITS_SYMBOL "__hone_hits"
/* Both take the value and the site's counter. */
#define COUNT_TARGET_SYMBOL "__hone_count_target"
#define COUNT_SIZE_SYMBOL "__hone_count_size"
/* These stand around a call that changes privileges, or that fails if there are threads. */
#define TIMER_HOLD_SYMBOL "__hone_timer_hold"
#define TIMER_RELEASE_SYMBOL "__hone_timer_release"

#endif
