#include "store/binaries.h"

#include "format/llvm_map.h"
#include "format/spool.h"
#include "store/database.h"

bool store_put_binary(Store *store, Bytes build_id, int64_t build, Bytes map, Error *error)
{
    Query query = query_start(store, "REPLACE INTO binaries VALUES (?, ?, ?)");

    query_bytes(&query, build_id);
    query_integer(&query, build);
    query_packed(&query, map);
    return query_execute(&query, error);
}

bool store_get_map_section(Store *store, Arena *arena, Bytes build_id, Bytes *section, Error *error)
{
    Query query = query_start(store, "SELECT map FROM binaries WHERE build_id = ?");

    query_bytes(&query, build_id);
    *section = query_row(&query) ? column_packed(&query, arena) : (Bytes){0};
    return query_finish(&query, error) && arena_check(arena, error);
}

bool store_get_map(Store *store, Bytes build_id, ProgramMap *map, Error *error)
{
    Bytes section;

    return store_get_map_section(store, &map->arena, build_id, &section, error) &&
           (!section.size || llvm_map_read(section, map, error) ||
            FAIL_IN(error, "the store's map of the binary %s",
                    bytes_as_hex(&map->arena, build_id)));
}

bool store_lend_map(Store *store, MapSections *sections, ProfileFile *file, Error *error)
{
    Arena *arena = &sections->arena;
    SpoolIdentity identity;

    if (!spool_read_identity(file->counts, &identity, &(Error){0}) ||
        identity.kind != SPOOL_SAMPLED)
        return true;

    Bytes id = {identity.build, identity.build_size};
    for (size_t i = 0; i < sections->count; i++) {
        if (bytes_compare(sections->items[i].id, id) == 0) {
            file->map = sections->items[i].map;
            return true;
        }
    }
    if (!store_get_map_section(store, arena, id, &file->map, error))
        return false;

    BundledBinary *kept = ARRAY_ADD(arena, sections);
    if (kept)
        *kept = (BundledBinary){{arena_copy(arena, id.data, id.size, 1), id.size}, file->map};
    return arena_check(arena, error);
}

bool store_find_binary(Store *store, Bytes build_id, int64_t *build, Error *error)
{
    Query query = query_start(store, "SELECT build FROM binaries WHERE build_id = ?");

    query_bytes(&query, build_id);
    *build = query_row(&query) ? column_integer(&query) : 0;
    return query_finish(&query, error);
}

bool store_find_binary_by_text(Store *store, const char *build_id, int64_t *build, Error *error)
{
    Query query = query_start(store, "SELECT build FROM binaries WHERE lower(hex(build_id)) = ?");

    query_text(&query, build_id);
    *build = query_row(&query) ? column_integer(&query) : 0;
    return query_finish(&query, error);
}
