/* A run that crashes may leave a lock or a socket behind, on which every later run then fails. */
#ifndef HONE_WORKFLOW_LEFTOVERS_H
#define HONE_WORKFLOW_LEFTOVERS_H

#include "workflow/behavior.h"

/* Moves into `folder` whatever was created below the watched one while a run went on, except the
 * files that the reference writes too. Returns the first one's name, or NULL if it moved none. */
const char *leftovers_set_aside(Arena *arena, const FileWatch *watch, int64_t until_ns,
                                const char *folder);

#endif
