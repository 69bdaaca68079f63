/* Making a build system redo files that were compiled another way.
 *
 * Such files are not deleted but given the oldest possible time, so that make and Ninja find them
 * out of date. Those that the build does not remake get their time back. */
#ifndef HONE_TOOLCHAIN_STALE_H
#define HONE_TOOLCHAIN_STALE_H

#include "store/builds.h"

typedef struct {
    const char *path;
    int64_t modified_ns;
    bool removable; /* the same command made it, and nothing has touched it since */
    bool linked;
} Backdated;

typedef ARRAY(Backdated) BackdatedFiles;

/* Whether the file is as its build left it. */
bool output_intact(const Output *output);
/* Notes the file's present size and time. False if it is not a regular file. */
bool output_refresh(Output *output);

/* Backdates the known outputs of other recipes, or all of them if `recipe` is NULL. */
bool stale_backdate(Arena *arena, const Outputs *known, const char *recipe, const char *command,
                    BackdatedFiles *files, Error *error);
/* For build systems that ignore times. Returns how many files it removed. */
size_t stale_remove(const BackdatedFiles *files, bool linked_only);
void stale_restore(const BackdatedFiles *files);

bool is_archive_name(const char *path);
/* The names of an archive's members; none if it is no archive or cannot be read. */
Words archive_members(Arena *arena, const char *path);

#endif
