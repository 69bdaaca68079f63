/* The command line that the wrapper was given, and the one that it runs in its place. */
#ifndef HONE_TOOLCHAIN_COMMAND_H
#define HONE_TOOLCHAIN_COMMAND_H

#include "toolchain/job.h"

/* A command split into launchers such as ccache, the compiler or linker, and its arguments. */
typedef struct {
    Child original;
    const char *const *tool_argv;
    const char *tool_path;
    const char *ccache; /* the program, if it is the only launcher */
} Command;

/* False if launchers are all that it names. */
bool command_split(Arena *arena, const char *const *arguments, Command *command);
/* The command with the job's changes. */
bool command_rewrite(Job *job, const Command *command, Child *child, Error *error);

#endif
