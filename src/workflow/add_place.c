/* Putting a run among those of the store, so that none of its counts are there twice. */
#include "workflow/add_shared.h"

#include "store/ingredients.h"
#include "store/losses.h"

#include <inttypes.h>

/* The counts that came without a list get the name of the file that brought them. */
static void list_ingredients(Arrival *arrival, Ingredients *list)
{
    Run own = arrival->run;

    own.origin = arrival->true_origin ? arrival->true_origin : own.origin;
    ingredients_join(&arrival->arena, list, &arrival->profile.ingredients);
    ingredients_tidy(list);
    if (!list->count)
        ingredients_add(&arrival->arena, list, ingredient_of_run(&own));
    else if (list->items[0].id == INGREDIENT_UNNAMED)
        list->items[0] = ingredient_of_run(&own);
}

static bool keep_known(Adder *adder, Arrival *arrival, int64_t same, Error *error)
{
    Run stored;

    if (same)
        return store_get_run(adder->store, &arrival->arena, same, &stored, error) &&
               adder_keep_stored(adder, &stored, error);
    adder->addition->unchanged++;
    return true;
}

static bool refuse_clash(Adder *adder, Arrival *arrival, int64_t clash, Error *error)
{
    Run stored;

    if (!store_get_run(adder->store, &arrival->arena, clash, &stored, error))
        return false;
    error_set(error, ERROR_FAILED,
              "%s: it has counts in common with run %" PRId64 " (%s), and each has counts that the "
              "other lacks. Merged runs cannot be taken apart, so some would count twice. Add the "
              "store that it came from, or an export of all the runs, or prune run %" PRId64
              " first",
              arrival->source.path, clash, stored.command, clash);
    return adder_skip(adder, arrival->listed, error);
}

static void tell_of_covered(const Adder *adder, const Arrival *arrival, const RunIds *covered)
{
    size_t count = 0;

    for (size_t i = 0; i < covered->count; i++)
        count += covered->items[i] != arrival->run.id;
    if (count)
        progress_tell(adder->request->progress, PROGRESS_NOTE,
                      "%s has all the counts of %zu stored run%s and more, so it takes %s place "
                      "wherever both are selected",
                      arrival->source.path, count, plural(count),
                      count == 1 ? "that run's" : "their");
}

static bool put(Adder *adder, Arrival *arrival, const Ingredients *list, const RunIds *covered,
                Error *error)
{
    const AddRequest *request = adder->request;
    const Run *stored = &arrival->stored;
    Store *store = adder->store;
    Run *run = &arrival->run;

    ++*(stored->id ? &adder->addition->updated : &adder->addition->added);
    run->id = stored->id;
    run->label = request->label ? request->label : run->label ? run->label : stored->label;
    run->host = request->host               ? request->host
                : *run->host || !stored->id ? run->host
                                            : stored->host;

    bool ok = (!stored->id || store_forget_losses(store, stored->origin, error)) &&
              store_put_run(store, run, &arrival->packed, error) &&
              store_put_ingredients(store, run->id, list, covered, error) &&
              adder_keep_losses(adder, run->origin, &arrival->losses, error);
    for (size_t i = 0; ok && i < arrival->growing.count; i++) {
        arrival->growing.items[i].file.run = run->id;
        ok = store_put_growing(store, &arrival->growing.items[i].file, error);
    }
    tell_of_covered(adder, arrival, covered);
    return ok;
}

static bool place(Adder *adder, Arrival *arrival, Growth *growth, Error *error)
{
    Store *store = adder->store;
    Arena *arena = &arrival->arena;
    Ingredients list = {0};
    Overlap overlap = {0};

    list_ingredients(arrival, &list);
    if (!growth_find(adder, arrival, growth, &list, error))
        return false;
    ingredients_tidy(&list);
    if (!arena_check(arena, error) ||
        (!adder->request->copy_number && !store_find_overlap(store, arena, &list, &overlap, error)))
        return false;
    /* A live file's later state may have no more counts, but it has more time. */
    if (growth->none || (overlap.known && !arrival->stored.id))
        return keep_known(adder, arrival, growth->none ? 0 : overlap.same, error);
    if (overlap.clash && overlap.clash != arrival->stored.id)
        return overlap.known ? keep_known(adder, arrival, 0, error)
                             : refuse_clash(adder, arrival, overlap.clash, error);
    return (!growth->count || (growth_take_over(adder, arrival, growth, error) &&
                               store_find_overlap(store, arena, &list, &overlap, error))) &&
           put(adder, arrival, &list, &overlap.covered, error);
}

bool adder_place(Adder *adder, Arrival *arrival, Error *error)
{
    Growth growth = {0};
    bool ok = place(adder, arrival, &growth, error);

    growth_free(&growth);
    return ok;
}
