/* The reader's side of abi/spool_folder.h: having collectors save their counts before a folder is
 * read, and finding what the folder says was lost. Any folder may be a spool. */
#ifndef HONE_FORMAT_SPOOL_FOLDER_H
#define HONE_FORMAT_SPOOL_FOLDER_H

#include "base/file.h"
#include "base/table.h"
#include "profile/losses.h"

/* The spools that one command has met. Each is asked once. A zeroed one has met none. */
typedef struct {
    Table attended; /* by the identity of the folder: those that had a collector */
    Table marks;    /* by the identity of the file: those among the losses */
    Losses losses;
} Spools;

/* Like folder_list(), once the collectors of `root` and of the folders below it have saved. */
bool spools_list(Arena *arena, Spools *spools, const char *root, FolderFilter filter,
                 const Progress *progress, Words *paths, Error *error);
/* For a file that was named by itself: has the collectors save if it is a live one. */
bool spools_meet_file(Arena *arena, Spools *spools, const char *path, const Progress *progress,
                      Error *error);
/* Whether a collector was found in that folder. */
bool spools_is_attended(const Spools *spools, const char *folder);
bool spool_is_mark(const char *path);

/* These add to an error: why a folder that was listed may hold no counts, and who may read a file
 * or folder if we may not. */
void spools_explain_empty(Arena *arena, const Spools *spools, const char *folder, Error *error);
void spool_explain_denial(const char *path, Error *error);

#endif
