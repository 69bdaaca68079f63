#include "report/call_views.h"

#include "analysis/call_names.h"
#include "analysis/symbols.h"
#include "report/figures.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { RECEIVERS_NAMED = 3, SHAPE_SHOWN = 6, ADVISED_ONE_IN = 100 };

AdviceList advise_on_calls(Arena *arena, const Calls *calls)
{
    AdviceList list = {0};

    for (size_t i = 0; i < calls->sites.count &&
                       calls->sites.items[i].sends.targets.total >= calls->sends / ADVISED_ONE_IN;
         i++) {
        const CallSite *site = &calls->sites.items[i];
        const Receivers *receivers = receivers_of(&site->sends);
        Advice *advice =
            receivers->count == 1 && receivers->items[0].value ? ARRAY_ADD(arena, &list) : NULL;

        if (advice)
            *advice =
                (Advice){site, receiver_name(arena, calls->profile, receivers->items[0].value),
                         class_that_could_be_final(arena, calls, site)};
    }
    return list;
}

static int compare_hottest_first(const void *left, const void *right)
{
    const Message *a = *(const Message *const *)left, *b = *(const Message *const *)right;
    int order = COMPARE(b->sends.targets.total, a->sends.targets.total);

    return order ? order : COMPARE(a->key, b->key);
}

const Message **sort_messages(Arena *arena, const Calls *calls)
{
    const Message **sorted =
        (const Message **)arena_alloc(arena, calls->messages.count, sizeof(const Message *));

    for (size_t i = 0; sorted && i < calls->messages.count; i++)
        sorted[i] = &calls->messages.items[i];
    if (sorted)
        qsort((void *)sorted, calls->messages.count, sizeof(const Message *),
              compare_hottest_first);
    return sorted;
}

const char *caller_name(Arena *arena, const Calls *calls, const CallSite *site)
{
    return readable_name(arena, function_label(arena, calls->profile, site->function));
}

static const char *describe_site(Arena *arena, const Calls *calls, const CallSite *site)
{
    const char *caller = brief_name(arena, caller_name(arena, calls, site));

    return site->line && site->file
               ? arena_format(arena, "%s:%" PRIu32 " in %s", site->file, site->line, caller)
               : arena_format(arena, "call %zu in %s", site->index + 1, caller);
}

static void add_receivers(Buffer *out, Arena *arena, const Calls *calls, const Receivers *receivers,
                          size_t most)
{
    for (size_t i = 0; i < receivers->count && i < most; i++)
        buffer_format(
            out, "%s%.0f%% %s", i ? ", " : "",
            100 * share_of(receivers->items[i].count, receivers->total),
            brief_name(arena, receiver_name(arena, calls->profile, receivers->items[i].value)));
    if (receivers->count > most && most > 1)
        buffer_format(out, ", and %zu more", receivers->count - most);
}

static void add_summary(Buffer *out, Arena *arena, const Calls *calls, const CallShapes *shapes)
{
    buffer_format(out,
                  "%s sends at %zu site%s; %.0f%% of them by class, the rest by target.\n"
                  "Most common receiver  %5.1f%%\nMonomorphic           %5.1f%%\nLost to full "
                  "slots    %5.1f%%\n",
                  grouped(arena, calls->sends), calls->sites.count, plural(calls->sites.count),
                  100 * shapes->by_class, 100 * shapes->most_common, 100 * shapes->monomorphic,
                  100 * shapes->lost);
    if (shapes->unnamed > 0)
        buffer_format(out, "Without a name        %5.1f%%\n", 100 * shapes->unnamed);
    if (calls->profile->sampling.values_dropped)
        buffer_format(out, "%s values found no room in the runtime's table.\n",
                      grouped(arena, calls->profile->sampling.values_dropped));
    if (calls->full_sites)
        buffer_format(
            out,
            "The slots of %zu site%s may be full; what they lost shows only with a program map.\n",
            calls->full_sites, plural(calls->full_sites));
    buffer_text(out, "\nreceivers   sites   sends  shape\n");
    for (size_t i = 0; i < HIGHEST_DEGREE; i++) {
        const struct Degree *degree = &shapes->degrees[i];

        if (!degree->sites)
            continue;
        buffer_format(out, "%8zu%s %7zu  %5.1f%% ", i + 1, i + 1 == HIGHEST_DEGREE ? "+" : " ",
                      degree->sites, 100 * degree->share);
        for (size_t rank = 0; rank <= i && rank < SHAPE_SHOWN; rank++)
            buffer_format(out, " %3.0f", 100 * degree->shape[rank]);
        buffer_text(out, i < SHAPE_SHOWN ? "\n" : " ...\n");
    }
    buffer_format(out, "\nOf %zu possible tests, the best", shapes->possible_tests);
    for (size_t i = 0, shown = 0; i < shapes->curve_points && shown < 3; i++) {
        if (shapes->curve[i].caught + 1e-9 < (double[]){0.5, 0.8, 0.95}[shown] &&
            i + 1 < shapes->curve_points)
            continue;
        buffer_format(out, shown++ ? ", %zu %.0f%%" : " %zu catch %.0f%%", shapes->curve[i].tests,
                      100 * shapes->curve[i].caught);
    }
    buffer_format(out, "; as many as there are sites, %.0f%%.\n",
                  100 * shapes->caught_by_one_per_site);
}

static void add_sites(Buffer *out, Arena *arena, const Calls *calls, size_t most)
{
    buffer_text(out, "\nHottest sites:\n");
    for (size_t i = 0; i < calls->sites.count && i < most; i++) {
        const CallSite *site = &calls->sites.items[i];

        buffer_format(out, "  %5.1f%%  %s\n          ",
                      100 * share_of(site->sends.targets.total, calls->sends),
                      describe_site(arena, calls, site));
        if (site->message != NO_MESSAGE)
            buffer_format(out, "%s: ",
                          brief_name(arena, message_name(arena, calls,
                                                         &calls->messages.items[site->message])));
        add_receivers(out, arena, calls, receivers_of(&site->sends), RECEIVERS_NAMED);
        if (site->lost)
            buffer_format(out, "; %s more lost", grouped(arena, site->lost));
        buffer_text(out, site->unsettled ? "; it changes between workloads\n" : "\n");
    }
}

static void add_messages(Buffer *out, Arena *arena, const CallView *view)
{
    const Calls *calls = view->calls[0];
    const Message **sorted = sort_messages(arena, calls);

    if (!calls->messages.count) {
        buffer_text(out,
                    "\nMessages and lines need the program map of a build with Clang 19 or 22.\n");
        return;
    }
    buffer_format(out,
                  "\nBy message, the first receiver catches %.1f%% of the sends, where each site's "
                  "own catches %.1f%%:\n",
                  100 * view->shapes.caught_by_message, 100 * view->shapes.caught_by_site);
    for (size_t i = 0; sorted && i < calls->messages.count && i < view->most; i++) {
        buffer_format(out, "  %5.1f%%  %s, at %zu site%s\n          ",
                      100 * share_of(sorted[i]->sends.targets.total, calls->sends),
                      brief_name(arena, message_name(arena, calls, sorted[i])), sorted[i]->sites,
                      plural(sorted[i]->sites));
        add_receivers(out, arena, calls, receivers_of(&sorted[i]->sends), RECEIVERS_NAMED);
        buffer_text(out, "\n");
    }
}

static void add_advice(Buffer *out, Arena *arena, const Calls *calls, size_t most)
{
    AdviceList list = advise_on_calls(arena, calls);

    buffer_text(out, list.count ? "\nWhere the source could help:\n" : "");
    for (size_t i = 0; i < list.count && i < most; i++) {
        const Advice *advice = &list.items[i];

        buffer_format(out, "  %s always reached %s; %s\n",
                      describe_site(arena, calls, advice->site), brief_name(arena, advice->class),
                      advice->could_be_final
                          ? "nothing here derives from that class, so it could be final"
                      : advice->site->sends.classes.count ? "if it must, use that type there"
                                                          : "if it must, call that directly");
    }
}

static void add_stability(Buffer *out, const char *name, const Stability *stability)
{
    if (!stability->common) {
        buffer_format(out, "%-9s %7d\n", name, 0);
        return;
    }
    buffer_format(
        out,
        "%-9s %7zu %7zu %7zu  %4.0f%% %4.0f%%  %5.1f%% (%3.0f%%)  %5.1f%% (%3.0f%%)  %.3f (%.3f)  ",
        name, stability->common, stability->only[0], stability->only[1],
        100 * stability->common_share[0], 100 * stability->common_share[1],
        100 * stability->weighted.first_same, 100 * stability->unweighted.first_same,
        100 * stability->weighted.order_same, 100 * stability->unweighted.order_same,
        stability->weighted.l2, stability->unweighted.l2);
    if (isnan(stability->rank_correlation))
        buffer_text(out, "-\n");
    else
        buffer_format(out, "%.3f\n", stability->rank_correlation);
}

static void add_comparison(Buffer *out, Arena *arena, const CallView *view)
{
    const CallComparison *comparison = view->comparison;

    buffer_text(out, "Weighted by execution, and unweighted in brackets.\n"
                     "           common  only A  only B  their sends  FirstSame      OrderSame     "
                     " L2             rank\n");
    add_stability(out, "sites", &comparison->sites);
    add_stability(out, "messages", &comparison->messages);
    if (comparison->changed.count)
        buffer_format(out, "\nThe first receiver changed at %zu site%s:\n",
                      comparison->changed.count, plural(comparison->changed.count));
    for (size_t i = 0; i < comparison->changed.count && i < view->most; i++) {
        const ChangedSite *changed = &comparison->changed.items[i];

        buffer_format(out, "  %5.1f%%  %s\n          ", 100 * changed->weight,
                      describe_site(arena, view->calls[1], changed->sites[1]));
        add_receivers(out, arena, view->calls[0], changed->receivers[0], 1);
        buffer_text(out, ", then ");
        add_receivers(out, arena, view->calls[1], changed->receivers[1], 1);
        buffer_text(out, "\n");
    }
}

void text_of_calls(Buffer *out, const CallView *view)
{
    Arena arena = {0};

    if (view->comparison) {
        add_comparison(out, &arena, view);
    } else {
        add_summary(out, &arena, view->calls[0], &view->shapes);
        add_sites(out, &arena, view->calls[0], view->most);
        add_messages(out, &arena, view);
        add_advice(out, &arena, view->calls[0], view->most);
    }
    buffer_text(out, "Next: hone build --use PROFILE -- CMD\n");
    out->exhausted |= arena.exhausted;
    arena_free(&arena);
}
