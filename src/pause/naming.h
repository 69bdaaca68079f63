/* Giving sites their functions, files and lines. */
#ifndef HONE_PAUSE_NAMING_H
#define HONE_PAUSE_NAMING_H

#include "base/progress.h"
#include "pause/mappings.h"

/* Names the sites that have no places yet, from the images that the processes had. */
void name_new_sites(Recording *recording, const Modules *modules);
/* Names anew the sites of each module for which this machine has better symbols. */
bool name_from_this_machine(Recording *recording, const SymbolFiles *files,
                            const Progress *progress, Error *error);

#endif
