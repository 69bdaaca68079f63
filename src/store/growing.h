/* The files that runs were added from, where a compiler's runtime may go on adding to them. */
#ifndef HONE_STORE_GROWING_H
#define HONE_STORE_GROWING_H

#include "store/store.h"

typedef struct {
    const char *path;   /* as the store keeps paths */
    int64_t run;        /* that has its counts */
    const char *name;   /* of its object in that run; "" for LLVM's counts */
    int64_t changed_ns; /* its time of last change when it was added */
} GrowingFile;

bool store_put_growing(Store *store, const GrowingFile *file, Error *error);
/* The latest that was added from this path and host, or the run 0. Runs without a host are of any,
 * and so is a NULL `host`. */
bool store_find_growing(Store *store, Arena *arena, const char *path, const char *host,
                        GrowingFile *file, Error *error);
bool store_forget_growing(Store *store, const GrowingFile *file, Error *error);

#endif
