/* The programs and shared libraries that builds linked, by their GNU build ids. */
#ifndef HONE_STORE_BINARIES_H
#define HONE_STORE_BINARIES_H

#include "format/bundle.h"
#include "profile/program_map.h"
#include "store/store.h"

/* `map` is the plugin's section, and may be empty. */
bool store_put_binary(Store *store, Bytes build_id, int64_t build, Bytes map, Error *error);
/* Empty if the store has none. */
bool store_get_map_section(Store *store, Arena *arena, Bytes build_id, Bytes *section,
                           Error *error);
/* Adds the binary's functions to `map`: none if the store has no map of it. */
bool store_get_map(Store *store, Bytes build_id, ProgramMap *map, Error *error);

/* The sections that were looked up so far. A zeroed one is empty. */
typedef struct {
    Arena arena;
    BundledBinary *items;
    size_t count, capacity;
} MapSections;

/* If `file` is a sampled spool file, sets its map to that of its binary, or to nothing. The file of
 * a stripped binary has no names of its own. */
bool store_lend_map(Store *store, MapSections *sections, ProfileFile *file, Error *error);

/* The newest build that linked it, or 0. */
bool store_find_binary(Store *store, Bytes build_id, int64_t *build, Error *error);

/* Likewise by the id in hexadecimal, which may be NULL. */
bool store_find_binary_by_text(Store *store, const char *build_id, int64_t *build, Error *error);

#endif
