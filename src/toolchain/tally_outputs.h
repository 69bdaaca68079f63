/* The part of the tally that works out which files belong to a build. */
#ifndef HONE_TOOLCHAIN_TALLY_OUTPUTS_H
#define HONE_TOOLCHAIN_TALLY_OUTPUTS_H

#include "toolchain/tally.h"

typedef struct {
    const Tally *tally;
    Build *build;
    Arena *arena;
    Table outputs_by_path, outputs_by_name;
    Words link_inputs, levels;
    Words details; /* of every command that counts, even if its output was renamed or replaced */
    Fate *fates;
    Instrumented instrumented;
    Words new_files; /* below the build's folder; listed only once an output has gone missing */
    Table new_files_by_identity, counts_paths;
    Table live_inputs;  /* of the links that are part of this build */
    Table by_loose_key; /* the profile's functions, once they are needed */
} TallyState;

void tally_add_output(TallyState *state, Output output);
/* Where an output is now: rules often write to a temporary name and then rename it. */
const char *tally_follow_rename(TallyState *state, const char *path, const char *identity);
json_t *tally_describe_inputs(const TallyState *state, const json_t *record);
/* Adopts the related files of this recipe that are still up to date, but for objects that a link
 * has just dropped. */
void tally_adopt_up_to_date(TallyState *state);
/* No compiler writes archives, but they go stale like objects, and their members may be gone. */
void tally_add_new_archives(TallyState *state);
/* Objects of the project that were linked although no wrapped compiler made them this way. */
void tally_find_foreign(TallyState *state);

#endif
