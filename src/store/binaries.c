#include "store/binaries.h"

#include "format/llvm_map.h"
#include "store/database.h"

bool store_put_binary(Store *store, Bytes build_id, int64_t build, Bytes map, Error *error)
{
    Query query = query_start(store, "REPLACE INTO binaries VALUES (?, ?, ?)");

    query_bytes(&query, build_id);
    query_integer(&query, build);
    query_packed(&query, map);
    return query_execute(&query, error);
}

bool store_get_map(Store *store, Bytes build_id, ProgramMap *map, Error *error)
{
    Query query = query_start(store, "SELECT map FROM binaries WHERE build_id = ?");

    query_bytes(&query, build_id);

    Bytes section = query_row(&query) ? column_packed(&query, &map->arena) : (Bytes){0};
    return query_finish(&query, error) && (!section.size || llvm_map_read(section, map, error) ||
                                           FAIL_IN(error, "the store's map of the binary %s",
                                                   bytes_as_hex(&map->arena, build_id)));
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
