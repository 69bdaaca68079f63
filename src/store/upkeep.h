/* Forgetting runs, and remembering the files that could not become any. */
#ifndef HONE_STORE_UPKEEP_H
#define HONE_STORE_UPKEEP_H

#include "store/runs.h"

typedef struct {
    const char *path, *reason;
    int64_t time;
} SetAsideFile;

typedef ARRAY(SetAsideFile) SetAsideFiles;

/* A NULL reason says that the file is sound by now. */
bool store_set_aside(Store *store, const char *path, const char *reason, Error *error);
/* Such files have only a time, so any other part of the filter selects none. */
bool store_list_set_aside(Store *store, Arena *arena, RunFilter filter, SetAsideFiles *files,
                          Error *error);

typedef struct {
    size_t removed, kept;
} Pruning;

bool store_prune(Store *store, RunFilter filter, bool dry_run, const Progress *progress,
                 Pruning *pruning, Error *error);

#endif
