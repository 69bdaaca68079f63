/* Finding the run that has an earlier state of a file to which a compiler's runtime adds. */
#ifndef HONE_STORE_GROWING_H
#define HONE_STORE_GROWING_H

#include "store/store.h"

/* The run that lists this growing file with the most counts, or 0, and those counts. */
bool store_find_growing(Store *store, uint64_t file, int64_t *run, int64_t *extent, Error *error);

typedef struct {
    int64_t run; /* 0 if there is none */
    /* For a run of a store version that listed no growing files, a time by which it had been
     * added. Otherwise 0. */
    int64_t added_by_ns;
} RunAtPath;

/* The latest run that was added from this path and host, and has a file of this name. Runs without
 * a host are of any, and so is a NULL `host`. */
bool store_find_at_path(Store *store, const char *path, const char *name, const char *host,
                        RunAtPath *found, Error *error);

#endif
