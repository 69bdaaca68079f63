/* What the plugin puts into an object whose counters it has pruned.
 *
 * Code updates slots, which lie among LLVM's counters but belong to no record. A table for each
 * function says what its slots stand for, in 32-bit words:
 *
 *     the number of slots; 0 is padding
 *     the distance to RESTORE_SYMBOL, which only makes a link without the runtime fail
 *     the distance to the first slot
 *     for each slot: a number of terms, and for each the distance to a counter that it adds to
 *
 * A distance is signed, and from its own word. A slot may add to a later one of its table. */
#ifndef HONE_ABI_PRUNED_H
#define HONE_ABI_PRUNED_H

#define SUMS_SECTION "hone_sums"
#define RESTORE_SYMBOL "__hone_pruned_counters_need_runtime_pruned_o"
/* For --wrap. Every way of writing a profile leads through it. */
#define PRUNED_WRAPPED "lprofWriteData"

/* Starts a line of the listing, which goes on with the numbers of updates before and after, and the
 * bytes of tables. */
#define PRUNED_MARK "Hone pruned "

#endif
