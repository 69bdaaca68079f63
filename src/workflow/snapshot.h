/* A copy of the code that one build made. Workloads name the program where the build leaves it,
 * so builds are compared by putting each one's files there in turn. */
#ifndef HONE_WORKFLOW_SNAPSHOT_H
#define HONE_WORKFLOW_SNAPSHOT_H

#include "toolchain/build.h"

typedef struct {
    const char *path, *copy;
    int64_t modified_ns;
    bool runnable; /* a program or a shared library */
    bool linked;   /* Hone saw the linker write it */
} SavedFile;

typedef enum { NOT_CODE, OBJECT_CODE, RUNNABLE_CODE } CodeKind;

CodeKind code_kind_of(const char *path);

/* Sorted by path. */
typedef ARRAY(SavedFile) Snapshot;

/* Saves what the build's compilers wrote, and any other program, library or object below its
 * folder that changed since `since_ns`: archives, and copies made by strip or install. */
bool snapshot_take(Build *build, int64_t since_ns, const char *store_folder, const char *folder,
                   Snapshot *snapshot, Error *error);

/* NULL if it has no such file. */
SavedFile *snapshot_find(const Snapshot *snapshot, const char *path);
/* The first program or library that is not as it was saved, or NULL. */
const char *snapshot_difference(const Snapshot *snapshot);
/* The first linked file that was written with other contents since `since_ns`, or NULL. */
const char *snapshot_overwritten(const Snapshot *snapshot, int64_t since_ns);

/* Each file keeps the time of the one it replaces, so the build system finds nothing to redo. */
bool snapshot_restore(const Snapshot *snapshot, bool runnable_only, Error *error);

#endif
