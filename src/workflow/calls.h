/* A profile's calls, with the map that names them. */
#ifndef HONE_WORKFLOW_CALLS_H
#define HONE_WORKFLOW_CALLS_H

#include "analysis/calls.h"
#include "store/store.h"

/* A zeroed one is empty. It must not move. */
typedef struct {
    Profile profile;
    ProgramMap map;
    Calls calls;
} LoadedCalls;

/* Fails, saying how to collect them, if it has none. */
bool calls_load(Store *store, const char *path, const Progress *progress, LoadedCalls *loaded,
                Error *error);
void calls_unload(LoadedCalls *loaded);

#endif
