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

typedef struct {
    Catalog *catalog;
    const char *input; /* its name, for messages */
    Profile head;      /* all but the functions; its arena also serves as the reader's scratch */
    Words warnings;
    Buffer counts, spans, values;
    size_t counts_kept, values_kept; /* in bytes, of the functions that are closed */
    size_t first_new_entry;
    const char *lasting_input;
    /* Digests of name sections that were found sound, so that a binary's are unpacked only once. */
    Table sound_names;
    AddressIndex addresses; /* of the last binary that had call targets */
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
 * Fails if it is not the name of key->id. */
bool batch_keep(Batch *batch, FunctionKey *key, Bytes name, Error *error);
void batch_drop(Batch *batch);

/* Adds a whole function of either compiler. `unit` is its unit's index in the sum. */
Entry *batch_add_function(Batch *batch, const Function *function, size_t unit, bool gcc);
FunctionKey function_key_of(const Function *function, size_t unit, bool gcc);

/* Adds the batch to the catalog's totals. */
bool batch_apply(Batch *batch, Weight weight);
/* Ends the input, and keeps the memory for the next. */
void batch_clear(Batch *batch);
void batch_free(Batch *batch);

#endif
