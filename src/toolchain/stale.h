/* Making a build system redo files that were compiled another way.
 *
 * Such files are not deleted but given the oldest possible time, so that make and Ninja find them
 * out of date. Those that the build does not remake get their time back, unless they count and the
 * user's own next build would take them for its own. */
#ifndef HONE_TOOLCHAIN_STALE_H
#define HONE_TOOLCHAIN_STALE_H

#include "store/builds.h"

/* Starts the recipe of files with counting code. */
#define COUNTING_RECIPE "counting-"

typedef struct {
    const char *path;
    int64_t modified_ns;
    bool removable; /* the same command made it, and nothing has touched it since */
    bool linked, counts, same_command;
    const char *aside; /* where it is while the build is made to do without it, or NULL */
} Backdated;

typedef ARRAY(Backdated) BackdatedFiles;

/* Whether the file is as its build left it. */
bool output_intact(const Output *output);
/* Notes the file's present size and time. False if it is not a regular file. */
bool output_refresh(Output *output);

/* Backdates the known outputs of other recipes, or all of them if `recipe` is NULL. Those of this
 * recipe that an earlier build left backdated get their time back. */
bool stale_backdate(Arena *arena, const Outputs *known, const char *recipe, const char *command,
                    BackdatedFiles *files, Error *error);
/* For build systems that ignore times. Returns how many files it moved. */
size_t stale_set_aside(Arena *arena, BackdatedFiles *files, bool linked_only);
/* Puts back what was set aside and not remade, and gives files their time back. `remade` are the
 * paths that the build wrote. */
void stale_restore(const BackdatedFiles *files, const Words *remade, bool failed);

bool is_archive_name(const char *path);
/* The names of an archive's members; none if it is no archive or cannot be read. */
Words archive_members(Arena *arena, const char *path);

#endif
