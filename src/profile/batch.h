/* One input on its way into a sum. A reader lays its counts out here, and nothing reaches the
 * totals until all of it has proved sound.
 *
 * For each function, a reader gives the counters kind by kind, and the values, and then closes the
 * function with batch_keep(), or batch_drop(). */
#ifndef HONE_PROFILE_BATCH_H
#define HONE_PROFILE_BATCH_H

#include "base/text.h"
#include "profile/catalog.h"

/* Counts that go to consecutive totals. For runs of one binary, one span covers everything. */
typedef struct {
    size_t first_total, count;
    CounterKind kind;
    bool marked;
} Span;

typedef struct {
    ValueKey key;
    uint64_t count;
    bool ends_function;
} StagedValue;

/* The ids of one binary's functions, by their places in it. */
typedef struct {
    uint64_t digest;
    Arena arena;
    Table ids;
} AddressIndex;

/* Where one binary's counts went. */
typedef struct {
    bool usable;
    uint64_t digest;
    size_t counters;
    Buffer stretches, entries_with_sites;
} KnownLayout;

typedef struct Batch {
    Catalog *catalog;
    const char *input; /* its name, for messages */
    Profile head;      /* all but the functions; its arena also serves as the reader's scratch */
    Words warnings;
    Buffer counts, spans, values;
    size_t counts_kept, values_kept; /* in bytes, of the functions that are closed */
    size_t small_counts; /* how many of the counts the reader has found too small to be wild */
    size_t first_new_entry;
    const char *lasting_input;

    /* What raw files leave for the next run of their binary. */
    Table sound_names;          /* digests of name sections, which are unpacked only once */
    struct Batch *names_keeper; /* may be NULL; does that for a series of sums */
    KnownLayout layout;         /* of the last binary */
    AddressIndex addresses;     /* of the last binary that had call targets */
} Batch;

void batch_start(Batch *batch, Catalog *catalog, const char *input);

/* Room for the function's next counters, or NULL. */
static inline uint64_t *batch_counts(Batch *batch, size_t count)
{
    return buffer_extend(&batch->counts, count * sizeof(uint64_t));
}

/* Exhaustion is left for batch_keep(). */
void batch_value(Batch *batch, ValueKind kind, uint32_t site, ValueCount value);
/* Closes an LLVM function, and sets key->marked. `name` is empty if the catalog has learnt it.
 * NULL if it is not the name of key->id. */
const Entry *batch_keep(Batch *batch, FunctionKey *key, Bytes name, Error *error);
void batch_drop(Batch *batch);
/* For a reader that knows the entries already: these close the next `count` flow counters, and the
 * values since the last close. Exhaustion by the first is left for batch_apply(). */
void batch_keep_counts(Batch *batch, size_t first_total, size_t count);
bool batch_keep_values(Batch *batch, size_t entry);

/* Adds a whole function of either compiler. `unit` is its unit's index in the sum. */
Entry *batch_add_function(Batch *batch, const Function *function, size_t unit, bool gcc);
FunctionKey function_key_of(const Function *function, size_t unit, bool gcc);

/* Adds the batch to the catalog's totals. */
bool batch_apply(Batch *batch, Weight weight);
/* Forgets the functions, and takes those that were new out of the catalog again. */
void batch_undo(Batch *batch);
/* Ends the input, and keeps the memory for the next. */
void batch_clear(Batch *batch);
void batch_free(Batch *batch);

#endif
