/* LLVM's BOLT, which lays a linked file's code out again from counts of its very instructions. It
 * runs as part of each link, so that whatever the build makes from that file gets the result. */
#ifndef HONE_TOOLCHAIN_BOLT_H
#define HONE_TOOLCHAIN_BOLT_H

#include "base/progress.h"
#include "format/bundle.h"

#define BOLT_VARIABLE "HONE_BOLT"

typedef struct {
    const char *program; /* inside LLVM's own folder, where it finds its runtime; NULL for none */
    int release;
} Bolt;

/* The one that HONE_BOLT names, or of those on PATH the `wanted` release, or else the newest. */
bool bolt_find(Arena *arena, int wanted, Bolt *bolt, Error *error);

/* Runs it on `input`, with its messages in `log`. A function that it cannot move is left alone. */
bool bolt_run(Arena *arena, const char *program, const char *input, const char *output,
              const char *const *options, const char *log, Error *error);

/* A counting link keeps a folder of these below the one that it is given. */
#define BOLT_ABOUT_NAME "about.json"
#define BOLT_ORIGINAL_NAME "original"
#define BOLT_RUN_NAME "run"

/* After a workload: takes over the counts that it left below `folder`, or discards them. */
bool bolt_take_runs(const char *folder, bool keep, Error *error);
/* After the last: adds a layout for each linked file that ran. */
bool bolt_plan(Arena *arena, const Bolt *bolt, const char *folder, Recipe *recipe, Error *error);

#endif
