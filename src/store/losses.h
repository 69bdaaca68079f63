/* What `hone add` and `hone run` learned was lost. A loss belongs to the run with the given origin
 * and goes with it, or to a whole spool if the origin is OF_NO_RUN. */
#ifndef HONE_STORE_LOSSES_H
#define HONE_STORE_LOSSES_H

#include "profile/losses.h"
#include "store/runs.h"

#define OF_NO_RUN ""

/* Those that the store has already keep the later time. */
bool store_put_losses(Store *store, const char *origin, const Losses *losses, Error *error);
bool store_get_losses(Store *store, Arena *arena, const char *origin, Losses *losses, Error *error);
bool store_forget_losses(Store *store, const char *origin, Error *error);

/* Those that may concern the selected runs, the latest first, and each once for a spool. */
bool store_list_losses(Store *store, Arena *arena, RunFilter filter, Losses *losses, Error *error);
/* Forgets those whose runs are gone, and those of spools that surely lie within the selection. */
bool store_prune_losses(Store *store, RunFilter filter, Error *error);

#endif
