/* Whole files and folders. */
#ifndef HONE_BASE_FILE_H
#define HONE_BASE_FILE_H

#include "base/buffer.h"
#include "base/text.h"

#include <sys/stat.h>

/* The bytes are followed by a zero, so text can be used as a string. A NULL path means stdin. */
bool file_read(Arena *arena, const char *path, Bytes *bytes, Error *error);
/* Reads up to `size` leading bytes and returns how many; none if the file cannot be read. */
size_t file_peek(const char *path, void *start, size_t size);

typedef struct {
    const char *path;
    Bytes bytes;
} FileContents;

/* Replaces the file in one step: a reader, or a failure, never leaves half of it. It does not wait
 * for the disk, so it is for scratch files and others that can be made again. */
bool file_write(const char *path, Bytes bytes, Error *error);
/* The next three are for files that users keep. They also sync, so that a power cut leaves the old
 * file or the new one. */
bool file_save(const char *path, Bytes bytes, Error *error);
/* For its owner alone, whatever the file that it replaces allowed. */
bool file_write_private(const char *path, Bytes bytes, Error *error);
/* All are written before any is replaced, so a full disk leaves the old ones. */
bool files_write(const FileContents *files, size_t count, Error *error);
/* The copy gets the original's permissions and the given time of modification. */
bool file_copy(const char *from, const char *to, int64_t modified_ns, Error *error);

bool file_exists(const char *path);
bool file_is_folder(const char *path);
int64_t file_modified_ns(const struct stat *status);
int64_t file_changed_ns(const struct stat *status);
/* Text that stays the same when a file is renamed, and changes when it is written. */
const char *file_identity(Arena *arena, const char *path);
bool file_set_modified(const char *path, int64_t modified_ns, Error *error);

/* Creates missing parents too. */
bool folder_create(const char *path, Error *error);
/* A new private folder in `parent`, or in the system's temporary folder if that is NULL. */
bool folder_create_temporary(Arena *arena, const char *parent, const char *prefix,
                             const char **path, Error *error);
/* For Hone's own scratch folders only. Follows no links; accepts NULL. */
void folder_remove(const char *path);

typedef struct {
    const char *skip;         /* a folder to stay out of */
    int64_t changed_since_ns; /* leaves out files that are older */
    bool lenient;             /* passes over unreadable folders and version control's own */
    bool links;               /* lists links too */
    bool vanished;            /* lists names that were gone a moment after they were seen */
    /* May be NULL. Is called for each folder, before its names are read. */
    void (*enter)(void *context, const char *folder);
    void *context;
} FolderFilter;

/* Adds the regular files below `root`, sorted. Links are not followed. */
bool folder_list(Arena *arena, const char *root, FolderFilter filter, Words *paths, Error *error);

#endif
