/* The symbols that shared libraries export. Other programs rely on them, whether or not a workload
 * does. */
#ifndef HONE_WORKFLOW_LIBRARY_SYMBOLS_H
#define HONE_WORKFLOW_LIBRARY_SYMBOLS_H

#include "workflow/snapshot.h"

typedef struct {
    const char *name; /* from the build's folder */
    size_t symbols;
} ComparedLibrary;

typedef ARRAY(ComparedLibrary) ComparedLibraries;

/* Compares each shared library that both builds made. `difference` tells of the first that differs,
 * or is NULL. */
bool libraries_compare(Arena *arena, const char *directory, const Snapshot *plain,
                       const Snapshot *other, ComparedLibraries *compared, const char **difference,
                       Error *error);

#endif
