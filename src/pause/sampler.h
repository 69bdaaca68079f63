/* Sampling a command or a running process, from start to recording. */
#ifndef HONE_PAUSE_SAMPLER_H
#define HONE_PAUSE_SAMPLER_H

#include "base/progress.h"
#include "pause/debug_files.h"
#include "pause/recording.h"

#include <signal.h>

typedef struct {
    const char *const *command; /* or NULL, for `process` */
    bool output_to_stderr;
    pid_t process;
    double interval; /* the mean, in seconds */
    size_t samples;  /* 0 for no limit */
    bool spread;     /* those samples over the command's whole run, starting at that interval */
    bool until_twice, values;
    Words thread_patterns;
    Words patterns; /* if there are any, `until_twice` waits for one of them */
    const SymbolFiles *symbol_files;
    const Progress *progress;
} PauseRequest;

/* An interrupt ends the sampling, and is no error. A command is always left to end by itself. */
bool pause_record(const PauseRequest *request, Recording *recording, Error *error);

/* Its work, for a process that has no other children and was started by child_run(). */
bool sampler_run(const PauseRequest *request, const sigset_t *command_mask, Recording *recording,
                 Error *error);

#endif
