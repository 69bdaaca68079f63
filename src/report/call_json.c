/* The keys here are a contract (docs/commands.md): add to them, never rename or remove. */
#include "report/call_views.h"

#include "analysis/call_names.h"
#include "report/figures.h"

#include <math.h>

static json_t *json_of_receivers(Arena *arena, const Calls *calls, const Receivers *receivers)
{
    json_t *list = json_array();

    for (size_t i = 0; i < receivers->count; i++) {
        ValueCount item = receivers->items[i];

        json_array_append_new(
            list,
            json_pack(
                "{so so sf}", "name",
                json_text(item.value ? receiver_name(arena, calls->profile, item.value) : NULL),
                "count", json_count(item.count), "share", share_of(item.count, receivers->total)));
    }
    return list;
}

static json_t *json_of_sends(Arena *arena, const Calls *calls, const Sends *sends)
{
    return json_pack("{so sf sb so so}", "sends", json_count(sends->targets.total), "share",
                     share_of(sends->targets.total, calls->sends), "by_class",
                     sends->classes.count > 0, "receivers",
                     json_of_receivers(arena, calls, receivers_of(sends)), "targets",
                     json_of_receivers(arena, calls, &sends->targets));
}

static json_t *json_of_place(Arena *arena, const Calls *calls, const CallSite *site)
{
    return json_pack(
        "{so so so so so}", "function", json_text(caller_name(arena, calls, site)), "site",
        json_count(site->index), "file", json_text(site->file), "line",
        site->line ? json_integer(site->line) : json_null(), "message",
        json_text(site->message == NO_MESSAGE
                      ? NULL
                      : message_name(arena, calls, &calls->messages.items[site->message])));
}

static json_t *joined(json_t *object, json_t *more)
{
    json_object_update_new(object, more);
    return object;
}

static json_t *json_of_shapes(const CallShapes *shapes)
{
    json_t *degrees = json_array(), *curve = json_array();

    for (size_t i = 0; i < HIGHEST_DEGREE; i++) {
        json_t *shape = shapes->degrees[i].sites ? json_array() : NULL;

        for (size_t rank = 0; shape && rank <= i; rank++)
            json_array_append_new(shape, json_real(shapes->degrees[i].shape[rank]));
        if (shape)
            json_array_append_new(degrees,
                                  json_pack("{so so sf so}", "degree", json_count(i + 1), "sites",
                                            json_count(shapes->degrees[i].sites), "share",
                                            shapes->degrees[i].share, "shape", shape));
    }
    for (size_t i = 0; i < shapes->curve_points; i++)
        json_array_append_new(curve,
                              json_pack("{so sf}", "tests", json_count(shapes->curve[i].tests),
                                        "caught", shapes->curve[i].caught));
    return json_pack("{sf sf sf sf sf so so sf so so}", "most_common_share", shapes->most_common,
                     "monomorphic_share", shapes->monomorphic, "class_share", shapes->by_class,
                     "lost_share", shapes->lost, "unnamed_share", shapes->unnamed, "degrees",
                     degrees, "tests", curve, "caught_by_one_test_per_site",
                     shapes->caught_by_one_per_site, "caught_by_message",
                     shapes->with_message > 0 ? json_real(shapes->caught_by_message) : json_null(),
                     "caught_by_site",
                     shapes->with_message > 0 ? json_real(shapes->caught_by_site) : json_null());
}

static json_t *json_of_agreement(const Agreement *agreement, size_t common)
{
    return common ? json_pack("{sf sf sf}", "first_same", agreement->first_same, "order_same",
                              agreement->order_same, "l2", agreement->l2)
                  : json_pack("{sn sn sn}", "first_same", "order_same", "l2");
}

static json_t *json_of_stability(const Stability *stability)
{
    return joined(
        json_of_agreement(&stability->weighted, stability->common),
        json_pack("{so so s[oo] s[ff] so}", "unweighted",
                  json_of_agreement(&stability->unweighted, stability->common), "common",
                  json_count(stability->common), "only", json_count(stability->only[0]),
                  json_count(stability->only[1]), "common_share", stability->common_share[0],
                  stability->common_share[1], "rank_correlation",
                  isnan(stability->rank_correlation) ? json_null()
                                                     : json_real(stability->rank_correlation)));
}

json_t *json_of_call_stability(const CallView *view)
{
    const CallComparison *comparison = view->comparison;
    json_t *list = json_array();
    Arena arena = {0};

    for (size_t i = 0; i < comparison->changed.count && i < view->most; i++) {
        const ChangedSite *changed = &comparison->changed.items[i];

        json_array_append_new(
            list,
            joined(json_of_place(&arena, view->calls[1], changed->sites[1]),
                   json_pack("{sf so so}", "share", changed->weight, "before",
                             json_of_receivers(&arena, view->calls[0], changed->receivers[0]),
                             "after",
                             json_of_receivers(&arena, view->calls[1], changed->receivers[1]))));
    }
    arena_free(&arena);
    return joined(json_of_stability(&comparison->sites),
                  json_pack("{so so}", "messages", json_of_stability(&comparison->messages),
                            "changed", list));
}

json_t *json_of_calls(const CallView *view)
{
    const Calls *calls = view->calls[0];
    Arena arena = {0};
    const Message **sorted = sort_messages(&arena, calls);
    AdviceList advised = advise_on_calls(&arena, calls);
    json_t *sites = json_array(), *messages = json_array(), *advice = json_array();

    for (size_t i = 0; i < calls->sites.count && i < view->most; i++) {
        const CallSite *site = &calls->sites.items[i];

        json_array_append_new(sites, joined(joined(json_of_place(&arena, calls, site),
                                                   json_of_sends(&arena, calls, &site->sends)),
                                            json_pack("{so sb}", "lost", json_count(site->lost),
                                                      "unsettled", site->unsettled)));
    }
    for (size_t i = 0; sorted && i < calls->messages.count && i < view->most; i++)
        json_array_append_new(
            messages, joined(json_pack("{so so sf}", "message",
                                       json_text(message_name(&arena, calls, sorted[i])), "sites",
                                       json_count(sorted[i]->sites), "caught",
                                       share_of(sorted[i]->caught, sorted[i]->sends.targets.total)),
                             json_of_sends(&arena, calls, &sorted[i]->sends)));
    for (size_t i = 0; i < advised.count; i++)
        json_array_append_new(
            advice, joined(json_of_place(&arena, calls, advised.items[i].site),
                           json_pack("{so sb}", "receiver", json_text(advised.items[i].class),
                                     "could_be_final", advised.items[i].could_be_final)));

    json_t *json = joined(json_of_shapes(&view->shapes),
                          json_pack("{so so so so so so so}", "sends", json_count(calls->sends),
                                    "site_count", json_count(calls->sites.count), "full_sites",
                                    json_count(calls->full_sites), "values_dropped",
                                    json_count(calls->profile->sampling.values_dropped), "sites",
                                    sites, "messages", messages, "advice", advice));
    if (view->comparison)
        json_object_set_new(json, "stability", json_of_call_stability(view));
    arena_free(&arena);
    return json;
}
