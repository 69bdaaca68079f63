/* Carrying the profile to the functions of one compile. */
#ifndef HONE_TOOLCHAIN_CARRYING_H
#define HONE_TOOLCHAIN_CARRYING_H

#include "analysis/carry.h"
#include "format/bundle.h"
#include "toolchain/exchange.h"

/* Starts a line of Clang's listing, which goes on as sighting_add_carried() does. */
#define CARRIED_MARK "Hone carried "

/* These two are for `hone build`. `digest` is NULL if there is no map. */
bool carrying_digest(Arena *arena, const Bundle *maps, Bytes *shapes, const char **digest,
                     Error *error);
bool carrying_prepare(const Exchange *exchange, const Bundle *maps, const ProfileFiles *gcc_counts,
                      Bytes shapes, Error *error);

/* A zeroed Carrying is empty. */
typedef struct {
    Profile profile; /* the whole one; its arena holds the rest */
    ProgramMap map;
    const Carried *results; /* for each function of the compile; NULL if none needs any */
} Carrying;

bool carrying_for_gcc(Carrying *carrying, const Exchange *exchange, const ProgramMap *compiled,
                      const UnitPaths *paths, Error *error);
void carrying_free(Carrying *carrying);

/* Answers the plugin, as abi/carry.h has it. `listing` receives a line for each function. */
bool carrying_serve_plugin(Arena *arena, Buffer *listing, Error *error);

#endif
