#include "report/rectify_views.h"

#include "report/figures.h"

#include <math.h>

static void add_change(Buffer *out, Arena *arena, size_t count, const char *noun, const char *what)
{
    if (count)
        buffer_format(out, "  %s %s%s %s\n", grouped(arena, count), noun, plural(count), what);
}

static void add_verdict(Buffer *out, Arena *arena, const Rectification *result)
{
    const char *amount = result->bursts
                             ? arena_format(arena, "%s burst%s", grouped(arena, result->bursts),
                                            plural(result->bursts))
                             : arena_format(arena, "%s count%s", grouped(arena, result->counts),
                                            plural(result->counts));

    if (rectification_is_enough(result))
        buffer_format(out,
                      "Enough samples to build from: %s, which missed about %.1f%% of the run.\n",
                      amount, 100 * result->missed);
    else
        buffer_format(
            out,
            "Too few samples: %s, which missed about %.0f%% of the run. The result leans on the "
            "earlier profile; collect at least %.0f times as many.\n",
            amount, 100 * result->missed, ceil(result->missed / RECTIFY_MOST_MISSED));
}

void text_of_repair(Buffer *out, const Repair *repair)
{
    const Rectification *result = &repair->result;
    Arena arena = {0};

    if (result->taken == TAKEN_EXACTLY && !result->changed)
        buffer_text(out, "The counts are exact, so nothing was changed.\n");
    else
        buffer_format(out, "Rectified with %s, by the %s method: %s of %s functions changed.\n",
                      repair->prior_name, rectify_method_name(result->method),
                      grouped(&arena, result->changed), grouped(&arena, result->functions));
    add_change(out, &arena, result->zeros_filled, "zero", "filled in");
    add_change(out, &arena, result->revived, "function", "kept that only the earlier profile saw");
    add_change(out, &arena, result->equalities, "group", "of counts made equal again");
    add_change(out, &arena, result->balanced, "function",
               "mended whose counts implied a negative one");
    add_change(out, &arena, result->trip_counts, "loop", "given the earlier trip count");
    add_change(out, &arena, result->call_targets, "call target", "kept from the earlier profile");
    add_change(out, &arena, result->outdated, "function",
               "edited since the earlier profile, which was no help there");
    if (result->scale > 1)
        buffer_format(out, "  Each sampled count became %s, to leave room for rarer code\n",
                      grouped(&arena, result->scale));
    if (result->taken != TAKEN_EXACTLY)
        add_verdict(out, &arena, result);
    out->exhausted |= arena.exhausted;
    arena_free(&arena);
}

/* The keys here are a contract (docs/commands.md): add to them, never rename or remove. */
json_t *json_of_repair(const Repair *repair)
{
    const Rectification *result = &repair->result;

    return json_pack("{ss so ss sb sf so so so sf so so so so so so so so so so}", "method",
                     rectify_method_name(result->method), "prior", json_text(repair->prior_name),
                     "taken", LIST("", "exact", "sampled", "bursts")[result->taken], "enough",
                     rectification_is_enough(result), "missed", result->missed, "sampled_counts",
                     json_count(result->counts), "bursts",
                     result->bursts ? json_count(result->bursts) : json_null(), "scale",
                     json_count(result->scale), "prior_share", result->prior_share, "functions",
                     json_count(result->functions), "changed", json_count(result->changed),
                     "unmapped", json_count(result->unmapped), "revived",
                     json_count(result->revived), "balanced", json_count(result->balanced),
                     "outdated", json_count(result->outdated), "zeros_filled",
                     json_count(result->zeros_filled), "equalities", json_count(result->equalities),
                     "trip_counts", json_count(result->trip_counts), "call_targets",
                     json_count(result->call_targets));
}
