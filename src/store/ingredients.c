#include "store/ingredients.h"

#include "store/database.h"

#include <math.h>

/* What a stored run has in common with a list. */
typedef struct {
    int64_t run;
    size_t shared;
    bool is_ahead; /* it has a later state of some */
} Neighbor;

typedef struct {
    ARRAY(Neighbor) list;
    Table by_run;
} Neighbors;

uint64_t ingredient_id(const char *origin)
{
    uint64_t id = digest_name(origin);

    return id == INGREDIENT_UNNAMED ? id + 1 : id;
}

Ingredient ingredient_of_run(const Run *run)
{
    return (Ingredient){ingredient_id(run->origin),
                        run->live ? (int64_t)fmin(run->weight, 0x1p62) : INGREDIENT_WHOLE, false};
}

/* NULL when memory runs out. */
static Neighbor *neighbor_of(Arena *arena, Neighbors *neighbors, int64_t run)
{
    size_t index;

    if (table_find(&neighbors->by_run, (uint64_t)run, &index))
        return &neighbors->list.items[index];

    Neighbor *added = table_add(arena, &neighbors->by_run, (uint64_t)run, neighbors->list.count)
                          ? ARRAY_ADD(arena, &neighbors->list)
                          : NULL;
    if (added)
        added->run = run;
    return added;
}

static bool find_neighbors(Store *store, Arena *arena, const Ingredients *list,
                           Neighbors *neighbors, bool *known, Error *error)
{
    Query query = query_start(store, "SELECT run, extent FROM ingredients WHERE id = ?");
    Neighbor *neighbor;

    *known = true;
    for (size_t i = 0; i < list->count; i++) {
        bool has_it = false;

        if (list->items[i].is_file)
            continue;
        query_again(&query);
        query_integer(&query, (int64_t)list->items[i].id);
        while (query_row(&query) &&
               (neighbor = neighbor_of(arena, neighbors, column_integer(&query)))) {
            int64_t extent = column_integer(&query);

            neighbor->shared++;
            neighbor->is_ahead |= extent > list->items[i].extent;
            has_it |= extent >= list->items[i].extent;
        }
        *known &= has_it;
    }
    return query_finish(&query, error) && arena_check(arena, error);
}

bool store_find_overlap(Store *store, Arena *arena, const Ingredients *list, int64_t replaced,
                        Overlap *overlap, Error *error)
{
    Neighbors neighbors = {0};
    size_t runs = 0;

    for (size_t i = 0; i < list->count; i++)
        runs += !list->items[i].is_file;
    *overlap = (Overlap){0};
    if (!find_neighbors(store, arena, list, &neighbors, &overlap->known, error))
        return false;
    if (!neighbors.list.count)
        return true;

    /* The limit spares counting all of a large blend for each of its runs. */
    Query query = query_start(
        store, "SELECT count(*) FROM (SELECT 1 FROM ingredients WHERE run = ? LIMIT ?)");
    for (size_t i = 0; i < neighbors.list.count; i++) {
        const Neighbor *neighbor = &neighbors.list.items[i];

        query_again(&query);
        query_integer(&query, neighbor->run);
        query_integer(&query, (int64_t)neighbor->shared + 1);

        bool has_no_others =
            query_row(&query) && (size_t)column_integer(&query) == neighbor->shared;
        if (has_no_others && neighbor->shared == runs)
            overlap->same = neighbor->run;
        if (has_no_others && !neighbor->is_ahead)
            run_ids_add(arena, &overlap->covered, neighbor->run);
        else if (neighbor->run != replaced)
            overlap->clash = neighbor->run;
    }
    return query_finish(&query, error) && arena_check(arena, error);
}

static bool put_covers(Store *store, int64_t run, const RunIds *covered, Error *error)
{
    Query query = query_start(store, "INSERT OR IGNORE INTO covers SELECT id, ?1 FROM runs"
                                     " WHERE id = ?2 AND id != ?1");

    for (size_t i = 0; i < covered->count; i++) {
        query_again(&query);
        query_integer(&query, run);
        query_integer(&query, covered->items[i]);
        query_row(&query);
    }
    return query_finish(&query, error);
}

static bool put_items(Store *store, int64_t run, const Ingredients *list, bool files, Error *error)
{
    Query query = query_start(store, files ? "INSERT INTO growing_files VALUES (?, ?, ?)"
                                           : "INSERT INTO ingredients VALUES (?, ?, ?)");

    for (size_t i = 0; i < list->count; i++) {
        if (list->items[i].is_file != files)
            continue;
        query_again(&query);
        query_integer(&query, run);
        query_integer(&query, (int64_t)list->items[i].id);
        query_integer(&query, list->items[i].extent);
        query_row(&query);
    }
    return query_finish(&query, error);
}

bool store_forget_ingredients(Store *store, int64_t run, Error *error)
{
    return database_execute_for(store, "DELETE FROM ingredients WHERE run = ?", run, error) &&
           database_execute_for(store, "DELETE FROM growing_files WHERE run = ?", run, error) &&
           database_execute_for(store, "DELETE FROM covers WHERE part = ?1 OR whole = ?1", run,
                                error);
}

bool store_put_ingredients(Store *store, int64_t run, const Ingredients *list,
                           const RunIds *covered, Error *error)
{
    return store_forget_ingredients(store, run, error) &&
           put_items(store, run, list, false, error) && put_items(store, run, list, true, error) &&
           (!covered->count || put_covers(store, run, covered, error));
}

bool store_get_ingredients(Store *store, Arena *arena, int64_t run, Ingredients *list, Error *error)
{
    Query query =
        query_start(store, "SELECT id, extent, 0 FROM ingredients WHERE run = ?1 UNION ALL"
                           " SELECT id, extent, 1 FROM growing_files WHERE run = ?1");

    query_integer(&query, run);
    while (query_row(&query)) {
        uint64_t id = (uint64_t)column_integer(&query);
        int64_t extent = column_integer(&query);

        ingredients_add(arena, list, (Ingredient){id, extent, column_integer(&query)});
    }
    return query_finish(&query, error) && arena_check(arena, error);
}
