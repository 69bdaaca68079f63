/* What a workload visibly does, and whether two builds do the same. */
#ifndef HONE_WORKFLOW_BEHAVIOR_H
#define HONE_WORKFLOW_BEHAVIOR_H

#include "base/child.h"
#include "base/digest.h"
#include "timing/metric.h"
#include "workflow/transcript.h"

typedef struct {
    const char *name; /* "stdout", "stderr", "server output", or a file's path */
    const char *path; /* NULL for the server, if there is none */
    bool is_file, empty;
    bool appended; /* runs add to the file, and this is only what one run added */
    Digest digest;
    Bytes text;            /* has no data if it can be compared only as a whole */
    ARRAY(size_t) figures; /* where the text has the metric's */
    /* The rest is what the plain build's later runs have shown. */
    bool varies;            /* as a whole, so it proves nothing */
    Transcript *transcript; /* once a part has varied */
    size_t last_lesson;     /* the last run that showed more to vary */
    bool told, told_of_excuse;
    size_t size_before; /* of the file, before the latest run */
    Digest digest_before;
} Product;

typedef struct {
    Arena *arena;
    ChildResult ended;
    double figure;           /* the one that it printed, or 0 */
    ARRAY(Product) products; /* the streams, then the files that it wrote */
    int64_t started_ns;      /* on the clock that stamps files */
    bool tainted;            /* it ran with data that the plain build does not make */
    bool has_files;          /* files were looked for */
    /* The rest is for the reference, which is the plain build's first run. */
    const char *command;
    const Progress *progress;
    Table file_shapes; /* of the names that any plain run wrote; see tokens.h */
    size_t reruns;     /* that it has learned from */
} Behavior;

typedef struct {
    const char *directory, *store_folder;
    int64_t since_ns;
    const Behavior *reference; /* may be NULL */
} FileWatch;

/* How a run differs from the plain build's. */
typedef struct {
    Product *product; /* the reference's first that differs, or NULL */
    bool missing;
    bool extra;          /* the product is the other's own: a file that no plain run wrote */
    Departure departure; /* empty if the product is compared as a whole */
} Difference;

/* Whether a file that changed in the project can be a build's or a workload's output. */
bool is_output_file(const char *path);

/* Before a run whose files are to be compared with these. */
void behavior_note_files(Behavior *reference);
/* Reads what a finished run left in its logs and, given `watch`, in the project's folder. */
bool behavior_read(Arena *arena, const Child *command, const Metric *metric, const FileWatch *watch,
                   Behavior *behavior, Error *error);

bool behavior_writes(const Behavior *behavior, const char *name);

/* Leaves out the parts in which `again`, a run of the same build, differs. */
bool behavior_learn(Behavior *reference, const Behavior *again, bool slowed, Error *error);
/* The result lives as long as `other`. */
bool behavior_compare(Behavior *reference, const Behavior *other, Difference *difference,
                      Error *error);
const char *difference_describe(Arena *arena, const Difference *difference, const char *command);

/* Whether the plain build's latest runs were still showing more of the product to vary. */
bool difference_is_unsettled(const Behavior *reference, const Difference *difference);
/* Keeps the places at which another run differs too. `repeated` tells whether any is left. */
bool difference_narrow(Behavior *reference, const Behavior *again, Difference *difference,
                       bool *repeated, Error *error);
/* Leaves out the parts of the product in which `other` differs. */
bool difference_forgive(Behavior *reference, const Behavior *other, const Difference *difference,
                        Error *error);

/* How much of a product was compared. */
typedef struct {
    const char *name;
    bool is_file, empty;
    bool compared, whole;
    Steadiness steadiness; /* if only a part was */
} Scope;

Scope behavior_scope(Product *product);

#endif
