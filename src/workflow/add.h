/* Taking profiles that were made elsewhere into the store, as a run for each file, or for each
 * folder of GCC's. */
#ifndef HONE_WORKFLOW_ADD_H
#define HONE_WORKFLOW_ADD_H

#include "profile/losses.h"
#include "store/upkeep.h"

typedef struct {
    const char *path, *reason;
} SkippedFile;

typedef struct {
    size_t added;
    size_t updated;   /* a later state of a file that grows, or a new label */
    size_t unchanged; /* the store had them, or a later state */
    size_t builds;    /* whose maps were new */
    ARRAY(SkippedFile) skipped;
    Losses losses; /* that were found, for the caller to tell */
} Addition;

typedef struct {
    const char *label, *host; /* may be NULL */
    /* For the inputs of a merge. If not 0, files with the same contents all count, unless they list
     * their runs and have no weight. Each call needs another number. */
    size_t copy_number;
    bool is_weighted;
    const Progress *notes; /* hears of a merge's inputs that are passed over */
    const Progress *progress;
} AddRequest;

/* `paths` are files, folders and other stores. A file that cannot be read is set aside with a
 * warning, and that is an error only if no other could be. */
bool add_profiles(Store *store, Arena *arena, const Words *paths, const AddRequest *request,
                  Addition *addition, Error *error);

#endif
