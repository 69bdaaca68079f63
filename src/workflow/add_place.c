/* Putting a run among those of the store, so that none of its counts are there twice. */
#include "workflow/add_shared.h"

#include "format/overlap.h"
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
    if (list->count && list->items[0].id == INGREDIENT_UNNAMED)
        list->items[0] = ingredient_of_run(&own);
    else if (!ingredients_name_a_run(list))
        ingredients_add(&arrival->arena, list, ingredient_of_run(&own));
}

static bool keep_known(Adder *adder, Arrival *arrival, int64_t same, Error *error)
{
    Run stored;

    if (adder->request->copy_number)
        overlap_tell_contained(adder->request->notes, arrival->source.path, 1);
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
    if (adder->request->copy_number)
        return overlap_refuse(arrival->source.path, stored.command, error);
    error_set(error, ERROR_FAILED,
              "%s: it has counts in common with run %" PRId64 " (%s), and each has counts that the "
              "other lacks. Merged runs cannot be taken apart, so some would count twice. Add the "
              "store that it came from, or an export of all the runs, or prune run %" PRId64
              " first",
              arrival->source.path, clash, stored.command, clash);
    return adder_skip(adder, arrival->listed, error);
}

static bool tell_of_covered(const Adder *adder, Arrival *arrival, const RunIds *covered,
                            Error *error)
{
    size_t count = 0;
    Run part;

    for (size_t i = 0; i < covered->count; i++)
        count += covered->items[i] != arrival->run.id;
    if (count && adder->request->copy_number) {
        if (!store_get_run(adder->store, &arrival->arena, covered->items[0], &part, error))
            return false;
        overlap_tell_contained(adder->request->notes, part.command, count);
    } else if (count) {
        progress_tell(adder->request->progress, PROGRESS_NOTE,
                      "%s has all the counts of %zu stored run%s and more, so it takes %s place "
                      "wherever both are selected",
                      arrival->source.path, count, plural(count),
                      count == 1 ? "that run's" : "their");
    }
    return true;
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

    return (!stored->id || store_forget_losses(store, stored->origin, error)) &&
           store_put_run(store, run, &arrival->packed, error) &&
           store_put_ingredients(store, run->id, list, covered, error) &&
           adder_keep_losses(adder, run->origin, &arrival->losses, error) &&
           tell_of_covered(adder, arrival, covered, error);
}

static bool find_overlap(Adder *adder, Arrival *arrival, Ingredients *list, Overlap *overlap,
                         Error *error)
{
    ingredients_tidy(list);
    return arena_check(&arrival->arena, error) &&
           store_find_overlap(adder->store, &arrival->arena, list, arrival->stored.id, overlap,
                              error);
}

/* `longer` has the ingredients of the earlier states. Unless they would clash with another run, the
 * arrival takes them over, and `list` and `overlap` become those of both. */
static bool take_earlier_states(Adder *adder, Arrival *arrival, Growth *growth, Ingredients *longer,
                                Ingredients *list, Overlap *overlap, Error *error)
{
    Overlap wider;

    ingredients_join(&arrival->arena, longer, list);
    if (!find_overlap(adder, arrival, longer, &wider, error))
        return false;
    if (wider.clash) {
        growth->doubt = wider.clash;
        return true;
    }
    *list = *longer;
    return growth_take_over(adder, arrival, growth, error) &&
           find_overlap(adder, arrival, list, overlap, error);
}

static bool place(Adder *adder, Arrival *arrival, Growth *growth, Error *error)
{
    const AddRequest *request = adder->request;
    Ingredients list = {0}, earlier = {0};
    Overlap overlap = {0};

    list_ingredients(arrival, &list);
    if (request->copy_number &&
        (request->is_weighted || !ingredients_name_a_run(&arrival->profile.ingredients)))
        return arena_check(&arrival->arena, error) &&
               put(adder, arrival, &list, &overlap.covered, error);
    if (!find_overlap(adder, arrival, &list, &overlap, error))
        return false;
    /* A live file's later state may have no more counts, but it has more time. */
    if (overlap.known && (!arrival->stored.id || overlap.clash))
        return keep_known(adder, arrival, overlap.same, error);
    if (overlap.clash)
        return refuse_clash(adder, arrival, overlap.clash, error);
    if (!request->copy_number && !growth_find(adder, arrival, growth, &earlier, error))
        return false;
    if (growth->none)
        return keep_known(adder, arrival, 0, error);
    if (growth->found &&
        !take_earlier_states(adder, arrival, growth, &earlier, &list, &overlap, error))
        return false;
    growth_conclude(adder, arrival, growth, &list);
    return arena_check(&arrival->arena, error) &&
           put(adder, arrival, &list, &overlap.covered, error);
}

bool adder_place(Adder *adder, Arrival *arrival, Error *error)
{
    Growth growth = {0};
    bool ok = place(adder, arrival, &growth, error);

    growth_free(&growth);
    return ok;
}
