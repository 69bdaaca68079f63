/* What a workload visibly does, and whether two builds do the same. */
#ifndef HONE_WORKFLOW_BEHAVIOR_H
#define HONE_WORKFLOW_BEHAVIOR_H

#include "base/child.h"
#include "base/digest.h"
#include "timing/metric.h"

typedef struct {
    const char *name; /* "stdout", "stderr", or a file's path */
    Digest digest;
    bool varies; /* between runs of the plain build, so it proves nothing */
} Product;

typedef struct {
    ChildResult ended;
    double figure;           /* the one that it printed, or 0 */
    ARRAY(Product) products; /* stdout and stderr, then the files that it wrote */
    bool has_files;          /* files were looked for */
} Behavior;

typedef struct {
    const char *directory, *store_folder;
    int64_t since_ns;
} FileWatch;

/* Reads what a finished run left in its two logs and, given `watch`, in the project's folder.
 * The lines that hold the metric's figure are no part of its products. */
bool behavior_read(Arena *arena, const Child *command, const Metric *metric, const FileWatch *watch,
                   Behavior *behavior, Error *error);

/* Marks the products in which another run of the same build differs, and warns of each. */
void behavior_learn(Behavior *reference, const Behavior *again, const char *command,
                    const Progress *progress);

bool behavior_has_steady_output(const Behavior *reference);

/* The first steady product that differs, or NULL. */
const char *behavior_difference(const Behavior *reference, const Behavior *other);

#endif
