/* Finding the files that hold a stripped image's symbols. */
#ifndef HONE_PAUSE_DEBUG_FILES_H
#define HONE_PAUSE_DEBUG_FILES_H

#include "base/text.h"
#include "pause/image.h"

/* The ELF files that the user named, or that lie in folders that they named. Zeroed is empty. */
typedef struct {
    Arena arena;
    Words paths, build_ids; /* side by side; a file with debug data hides one without */
} SymbolFiles;

bool symbol_files_add(SymbolFiles *files, const char *path, Error *error);
/* NULL if none has the id. */
const char *symbol_files_find(const SymbolFiles *files, const char *build_id);

/* Looks among `files`, and then in the usual places below `root` (such as /proc/1/root) and /. */
void debug_file_attach(Image *image, const char *root, const SymbolFiles *files);
/* The best that this machine has for a build id that was once at `path`, or NULL. */
Image *debug_file_open(const char *build_id, const char *path, const SymbolFiles *files);

/* -1 unless it is a regular file, so that a pipe or a device is never opened. */
int open_regular(const char *path);

#endif
