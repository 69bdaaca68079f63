/* One wrapped compiler command, and the two ways to apply a profile to it. */
#ifndef HONE_TOOLCHAIN_JOB_H
#define HONE_TOOLCHAIN_JOB_H

#include "base/buffer.h"
#include "base/child.h"
#include "format/profile_files.h"
#include "toolchain/compiler.h"
#include "toolchain/exchange.h"
#include "toolchain/invocation.h"

/* The first argument when GCC's driver runs one of its programs through the wrapper. */
#define GCC_STAGE_OPTION "--gcc-stage"
/* Tells that run the folder of its job. */
#define JOB_VARIABLE "HONE_JOB"

typedef struct {
    Arena *arena;
    Exchange exchange;
    Compiler compiler;
    Invocation invocation;
    const char *directory;
    const char *folder;   /* its own, in the exchange */
    Words flags;          /* to add to the command */
    Words environment;    /* changes for the compiler */
    const char *err_path; /* set when the compiler's stderr has to be read */
    json_t *sightings;    /* an array; GCC adds the places of its notes */
    Words trained_paths,
        trained_as;          /* Clang: paths in the profile, and the source each stands for */
    const char *simple_stem; /* GCC: set when the command needs no wrapper below the driver */
} Job;

/* `hone build` prepares the profile once; each wrapper then adds its flags, runs the compiler,
 * and collects what that made of the profile. */
bool clang_prepare_profile(const Exchange *exchange, const Profile *profile, Error *error);
bool clang_add_flags(Job *job, Error *error);
/* `diagnostics` receives what the compiler had to say to the user. */
bool clang_collect(Job *job, Buffer *diagnostics, Error *error);

bool gcc_prepare_profile(const Exchange *exchange, const Profile *profile,
                         const ProfileFiles *files, Error *error);
bool gcc_add_flags(Job *job, Error *error);
bool gcc_collect(Job *job, Error *error);
bool gcc_run_simple(Job *job, const Child *driver, int *status, Error *error);
/* Runs one of the driver's programs, with the profile if it is the compiler proper. */
bool gcc_run_stage(Arena *arena, const char *const *argv, int *status, Error *error);

#endif
