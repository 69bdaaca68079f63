/* Paths as text. Only path_current() and path_search() look at the file system. */
#ifndef HONE_BASE_PATH_H
#define HONE_BASE_PATH_H

#include "base/arena.h"

const char *path_name(const char *path);
/* The name without its last extension. */
const char *path_stem(Arena *arena, const char *path);
const char *path_folder(Arena *arena, const char *path);
const char *path_join(Arena *arena, const char *folder, const char *name);
/* Removes "." and resolves ".." without following links. */
const char *path_clean(Arena *arena, const char *path);
const char *path_absolute(Arena *arena, const char *base, const char *path);
/* What follows `folder` in `path`, or NULL when the path lies outside it. */
const char *path_below(const char *folder, const char *path);
/* The path from `folder` when it lies below it, else the path itself. */
const char *path_shorten(const char *folder, const char *path);
size_t path_depth(const char *path);
/* How many trailing components two clean paths share. */
size_t path_shared_tail(const char *a, const char *b);

bool path_current(Arena *arena, const char **folder, Error *error);
/* The executable that a shell would run for `name`, or NULL. */
const char *path_search(Arena *arena, const char *name);

#endif
