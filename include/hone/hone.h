/* libhone: read, merge, compare and write the instrumentation profiles of LLVM and GCC.
 *
 * Errors. A function that can fail returns NULL, or an error that the caller frees. After an error,
 * a result that is given through a pointer is NULL. The library never prints or exits.
 *
 * Pointers. Arguments must not be NULL unless that is stated, and are not kept after the call.
 * What a profile or a diff hands out lasts until it is freed. Each *_free() accepts NULL.
 *
 * Threads. Profiles and diffs never change, so any threads may share them. A merge belongs to one
 * thread at a time.
 *
 * Growth. Later releases only add. A struct that starts with `size` may grow, so zero it and set
 * that member: `hone_summary summary = {.size = sizeof summary};`. */
#ifndef HONE_HONE_H
#define HONE_HONE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

typedef struct hone_error hone_error;
typedef struct hone_profile hone_profile;
typedef struct hone_merge hone_merge;
typedef struct hone_diff hone_diff;

/* Such as "0.2.0". */
const char *hone_version(void);

/* Errors and options */

typedef enum {
    HONE_ERROR_FAILED = 1, /* a file is damaged, of another sort, or cannot be read or written */
    HONE_ERROR_ARGUMENT,
    HONE_ERROR_STOPPED, /* by should_stop */
    HONE_ERROR_MEMORY,
    HONE_ERROR_MISMATCH /* sound profiles that do not go together */
} hone_error_kind;

hone_error_kind hone_error_get_kind(const hone_error *error);
/* Names the file, the place, what was wanted and what was found. Lasts as long as the error. */
const char *hone_error_message(const hone_error *error);
void hone_error_free(hone_error *error);

typedef enum {
    HONE_MESSAGE_STATUS = 1, /* replaces the last status */
    HONE_MESSAGE_NOTE,
    HONE_MESSAGE_WARNING /* something was left out */
} hone_message_kind;

typedef enum {
    HONE_FORMAT_FITTING, /* gcda for GCC; text for a name that ends in .proftext; else indexed */
    HONE_FORMAT_INDEXED,
    HONE_FORMAT_TEXT,
    HONE_FORMAT_GCDA
} hone_format;

/* Zero is the default of each member, and NULL may stand for the whole. */
typedef struct {
    size_t size;
    /* Called on the caller's thread. Without it, warnings go unseen. */
    void (*on_message)(void *context, hone_message_kind kind, const char *text);
    /* Asked between files, by any thread. */
    bool (*should_stop)(void *context);
    void *context;

    /* Reading */
    unsigned threads; /* 0: one for each processor, up to 8 */
    bool skip_bad;    /* warn of a file or folder that cannot be read, and go on */
    /* Map large files, which is about three times as fast. This installs a handler for SIGBUS,
     * which passes on the faults that are not its own, so never unload the library afterwards. */
    bool map_files;

    /* Writing */
    hone_format format;
    int llvm_release; /* of the reader, 12 or later; 0: the oldest that can take all the data */
    int gcc_release;  /* of the reader; if given, the counts must come from it */
} hone_options;

/* Profiles */

/* Reads a file of any format, or adds up the profiles below a folder. */
hone_error *hone_profile_read(const char *path, const hone_options *options,
                              hone_profile **profile);
/* A .gcda needs the `name` that it has within its folder. Otherwise that is for messages. */
hone_error *hone_profile_read_memory(const void *data, size_t size, const char *name,
                                     const hone_options *options, hone_profile **profile);
/* Writes a file for LLVM or a folder for GCC. After a failure, what was there is whole.
 * `indexed_version`, which may be NULL, gets the version written, or 0 for another format. */
hone_error *hone_profile_write(const hone_profile *profile, const char *path,
                               const hone_options *options, unsigned *indexed_version);
void hone_profile_free(hone_profile *profile);

typedef enum {
    HONE_KIND_EMPTY,
    HONE_KIND_LLVM_IR,
    HONE_KIND_LLVM_FRONT_END,
    HONE_KIND_GCC
} hone_kind;

/* How LLVM's counters were placed and filled. */
enum {
    HONE_TRAIT_ENTRY_FIRST = 1,
    HONE_TRAIT_LOOP_ENTRIES = 2,
    HONE_TRAIT_BYTE_COVERAGE = 4,
    HONE_TRAIT_ENTRIES_ONLY = 8,
    HONE_TRAIT_CONTEXT_SENSITIVE = 16,
    HONE_TRAIT_TEMPORAL = 32
};

/* "Counters" are those of control flow, and sums of counts stop at 2^64 - 3. */
typedef struct {
    size_t size;
    hone_kind kind;
    unsigned traits;
    const char *formats;                 /* that were read, such as "raw 8, raw 10" */
    const char *compiler, *optimization; /* NULL unless Hone made the build */
    size_t functions, functions_run, counters, counters_run;
    uint64_t total, largest;
    size_t objects; /* GCC: .gcda files */
    uint64_t runs;  /* GCC */
    size_t binary_ids, traces;
    uint64_t traces_seen; /* of which those are a sample */
    /* Of the files of sampled builds; all 0 without any. Amounts are summed over the files. */
    uint64_t sampled_files, bursts;
    double least_rate, most_rate; /* as set, from 0 to 1 */
    double sampled_seconds, elapsed_seconds;
    uint64_t functions_left; /* that could not be sampled; the most in any one file */
    uint64_t values_dropped; /* executions whose call target or size found no room */
} hone_summary;

void hone_profile_summary(const hone_profile *profile, hone_summary *summary);

/* Functions are numbered from 0, in an order that depends only on the profile's contents. */
typedef struct {
    size_t size;
    const char *name;   /* the compiler's; NULL for GCC when no .hmap or .gcno was found */
    const char *object; /* GCC: its .gcda; else NULL */
    const char *file;   /* GCC: NULL and 0 when not known */
    unsigned line;
    uint64_t id;   /* what call targets and traces hold */
    uint64_t hash; /* of its control flow */
    uint64_t total;
    bool context_sensitive;
    bool marked; /* as hot or warm, in its first counter, and not measured */
} hone_function;

/* False when there is no such function. */
bool hone_profile_function(const hone_profile *profile, size_t index, hone_function *function);

typedef enum {
    HONE_COUNTERS_FLOW,
    HONE_COUNTERS_INTERVAL, /* this and the next four are GCC's */
    HONE_COUNTERS_POWER_OF_TWO,
    HONE_COUNTERS_AVERAGE,
    HONE_COUNTERS_ALIGNMENT,
    HONE_COUNTERS_FIRST_RUN,
    HONE_COUNTERS_CONDITIONS, /* for LLVM, the bytes of the MC/DC bitmap */
    HONE_COUNTERS_PATHS       /* GCC's */
} hone_counter_kind;

/* Returns how many counters of that kind a function has, and points to them. */
size_t hone_profile_counters(const hone_profile *profile, size_t function, hone_counter_kind kind,
                             const uint64_t **counters);

typedef enum {
    HONE_VALUES_CALL_TARGET,
    HONE_VALUES_MEMOP_SIZE,
    HONE_VALUES_VTABLE,
    HONE_VALUES_OPERAND /* GCC's */
} hone_value_kind;

/* A call target or vtable is an id, or 0 if it lay outside the instrumented code. */
typedef struct {
    uint64_t value, count;
} hone_value;

typedef struct {
    size_t size;
    const hone_value *values; /* the commonest first */
    size_t count;
    uint64_t executions; /* with GCC, this may be more than the values' counts */
} hone_site;

/* False when the function has no such site. */
bool hone_profile_site(const hone_profile *profile, size_t function, hone_value_kind kind,
                       size_t index, hone_site *site);
/* The name of the function or vtable with this id, or NULL. */
const char *hone_profile_name(const hone_profile *profile, uint64_t id);
/* In hexadecimal; NULL when there is no such id. */
const char *hone_profile_binary_id(const hone_profile *profile, size_t index);
/* Returns a trace's length, or 0, and points to its functions' ids in the order of first calls. */
size_t hone_profile_trace(const hone_profile *profile, size_t index, const uint64_t **ids,
                          uint64_t *weight);

/* A profile's name for a function as people write it, for C++ and Rust too. The caller frees it
 * with free(). NULL when memory runs out. */
char *hone_demangle(const char *name);

/* Merging
 *
 * Each count is multiplied by its input's weight, which is from 1e-9 to 1e15 and good to nine
 * places. Sums are exact until one rounding at the end, which never turns a count into 0. The
 * result is the same for any order of the inputs and any number of threads. */

/* The options are copied, and their context must outlast the merge. */
hone_error *hone_merge_new(const hone_options *options, hone_merge **merge);
/* Notes a file, or the profiles below a folder. hone_merge_finish() reads them. */
hone_error *hone_merge_add_path(hone_merge *merge, const char *path, double weight);
/* These add at once. An input that is refused changes nothing, unless memory ran out. */
hone_error *hone_merge_add_memory(hone_merge *merge, const void *data, size_t size,
                                  const char *name, double weight);
hone_error *hone_merge_add_profile(hone_merge *merge, const hone_profile *profile, double weight);
/* After this, whether it fails or not, the merge can only be counted and freed. */
hone_error *hone_merge_finish(hone_merge *merge, hone_profile **profile);
size_t hone_merge_added(const hone_merge *merge);
size_t hone_merge_skipped(const hone_merge *merge);
void hone_merge_free(hone_merge *merge);

/* Comparing
 *
 * The measures are over the flow counters of both profiles, where a function that one lacks counts
 * as zeros, and each profile is scaled to a total of 1. Context-sensitive counts take part only if
 * both have them. */

/* The diff does not depend on the profiles afterwards. */
hone_error *hone_diff_new(const hone_profile *reference, const hone_profile *other,
                          hone_diff **diff);
void hone_diff_free(hone_diff *diff);

typedef struct {
    size_t size;
    /* The mean of smaller / larger; weighted by the reference's counts, and not. */
    double weighted_accuracy, unweighted_accuracy;
    double coverage;    /* the share of the reference's non-zero counters that stay so */
    double consistency; /* how far a function's equal counters stay equal */
    double overlap;
    double spearman;              /* NaN when a profile's counters are all equal */
    double manhattan;             /* from 0 to 2, and the sum of the next two */
    double other_code, same_code; /* from counters that are zero on one side; on neither */
    size_t functions_shared, only_in_reference, only_in_other;
    size_t functions_changed; /* of those only in the reference: the other has another version */
} hone_measures;

void hone_diff_measures(const hone_diff *diff, hone_measures *measures);

typedef struct {
    size_t size;
    const char *name;
    size_t in_reference, in_other; /* its numbers, or SIZE_MAX */
    double reference_share, other_share;
    double other_code, same_code; /* its parts of the distance */
    bool context_sensitive;
} hone_difference;

/* The functions that differ, the most first. False past the last. */
bool hone_diff_function(const hone_diff *diff, size_t rank, hone_difference *difference);

/* Spearman's coefficient, with mean ranks for ties. NaN when either side is constant. */
hone_error *hone_rank_correlation(const double *x, const double *y, size_t count,
                                  double *coefficient);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
