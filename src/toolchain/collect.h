/* Running an instrumented program and reading the counts that it writes. */
#ifndef HONE_TOOLCHAIN_COLLECT_H
#define HONE_TOOLCHAIN_COLLECT_H

#include "base/child.h"
#include "profile/losses.h"
#include "store/runs.h"

/* Runs the command with its counts sent to a scratch folder, and reads those of all its processes
 * into the empty `profile`, which stays empty if none wrote any. `progress` hears of damaged
 * files and of losses, which are also added to `losses` unless that is NULL. */
bool collect_counts(Store *store, const Child *command, const Progress *progress, Profile *profile,
                    Losses *losses, ChildResult *ended, Error *error);

/* The same, but the files of counts stay in the folder *kept_in, or that is NULL. So they
 * outlive a failure to save them. collect_release() must follow. */
bool collect_keeping(Store *store, const Child *command, const Progress *progress, Profile *profile,
                     Losses *losses, ChildResult *ended, const char **kept_in, Error *error);
/* Removes the folder, unless it has counts that were not `saved`. Then the error says how to add
 * them. `label` may be NULL. */
void collect_release(const char *folder, bool saved, const char *label, Error *error);
/* Adds to the error how to store the counts that are in `path`. */
void collect_tell_place(const char *path, const char *label, Error *error);

/* Fills in the run's identity, and what the store knows of the build that made `program`. Fails,
 * saying why, if there are no counts. If the store fails, the profile can still be written. */
bool collect_describe(Store *store, const char *program, const ChildResult *ended, Profile *profile,
                      Run *run, Error *error);
/* Adds the counts to the store, as a run of the build that made `program`. Fails, saying why, if
 * there are none. `run` brings the label and the command. */
bool collect_save(Store *store, const char *program, const ChildResult *ended, Profile *profile,
                  Run *run, Error *error);

#endif
