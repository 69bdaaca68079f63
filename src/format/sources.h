/* Adding up many files, on several threads. */
#ifndef HONE_FORMAT_SOURCES_H
#define HONE_FORMAT_SOURCES_H

#include "format/profile_files.h"
#include "format/spool_folder.h"

typedef struct {
    Source *items;
    size_t count, capacity;
    Spools spools;
} Sources;

typedef struct {
    unsigned threads; /* 0 chooses */
    bool skip_bad;    /* warn of a file that cannot be read, and go on */
    bool map_files;
    const Progress *progress; /* is told on the calling thread, in the order of the files */
    size_t files_read, files_skipped;
} Loading;

/* Lists a file, or all profiles below a folder, once their collectors have saved. */
bool sources_add(Arena *arena, Sources *sources, const char *path, Weight weight,
                 const Progress *progress, Error *error);
/* Also tells what the spools have lost, and counts listed runs once (overlap.h). After a failure,
 * the sum can only be freed. */
bool sources_sum(const Sources *sources, Loading *loading, Sum *sum, Error *error);
/* Fills an empty profile from a file or a folder, on this thread. */
bool profile_load(const char *path, const Progress *progress, Profile *profile, Error *error);

#endif
