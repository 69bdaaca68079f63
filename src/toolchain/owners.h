/* Finding namesakes (profile/namesakes.h). The wrapper tells the plugin each compile's sources, the
 * map of each binary then has its functions' owners, and a run's build ids lead to those maps. */
#ifndef HONE_TOOLCHAIN_OWNERS_H
#define HONE_TOOLCHAIN_OWNERS_H

#include "store/store.h"

/* A zeroed Owners knows no binary. */
typedef struct {
    Arena arena;
    ARRAY(struct Owner) sources;
    ARRAY(struct OwnedCode) objects;
    Table sources_by_tag, sources_by_function, objects_by_digest, objects_by_binary;
    Table binaries, namesakes;
} Owners;

/* These read the maps of all of a build's binaries, since one that never ran may have namesakes. */
bool owners_add_build(Owners *owners, Store *store, int64_t build, Error *error);
bool owners_add_build_of(Owners *owners, Store *store, Bytes binary, Error *error);

bool owners_have_namesakes(const Owners *owners);
/* Tags the namesakes that have one owner in all of the profile's binaries. Pass the profile through
 * a sum afterwards. */
bool owners_tag(const Owners *owners, Profile *profile, Error *error);
void owners_free(Owners *owners);

#endif
