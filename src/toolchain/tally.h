/* Adding up what a build's wrappers recorded, and what earlier builds left up to date. */
#ifndef HONE_TOOLCHAIN_TALLY_H
#define HONE_TOOLCHAIN_TALLY_H

#include "toolchain/build.h"

typedef struct {
    Build *build; /* receives the result */
    Store *store;
    const ProgramMap *map; /* of the programs that made the profile */
    const Prediction *prediction;
    const Profile *profile; /* sorted; NULL unless one was applied */
    const char *recipe;
    const char *command; /* the folder, a newline, and the command */
    int64_t started_ns;
    Outputs known; /* from before the build */
    json_t *records;
} Tally;

bool tally_build(const Tally *tally, Error *error);

#endif
