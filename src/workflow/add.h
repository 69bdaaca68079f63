/* Taking profiles that were made elsewhere into the store, as a run for each file. */
#ifndef HONE_WORKFLOW_ADD_H
#define HONE_WORKFLOW_ADD_H

#include "store/runs.h"

typedef struct {
    const char *path, *reason;
} SkippedFile;

typedef struct {
    size_t added;
    size_t updated;   /* a later state of a live file, or a new label */
    size_t unchanged; /* the store had them, or a later state */
    size_t builds;    /* whose maps were new */
    ARRAY(SkippedFile) skipped;
} Addition;

/* `paths` are files and folders; `label` may be NULL. A file that cannot be read is skipped with a
 * warning, and that is an error only if no other could be. */
bool add_profiles(Store *store, Arena *arena, const Words *paths, const char *label,
                  const Progress *progress, Addition *addition, Error *error);

#endif
