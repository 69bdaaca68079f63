/* Section 3 of Garrett, Dean, Grove and Chambers, "Measurement and Application of Dynamic Receiver
 * Class Distributions". */
#include "analysis/calls.h"

#include <stdlib.h>

static int compare_largest_first(const void *left, const void *right)
{
    return COMPARE(*(const double *)right, *(const double *)left);
}

/* `catches` has the share that each possible test would catch. */
static void trace_curve(double *catches, size_t sites, CallShapes *shapes)
{
    double caught = 0;

    qsort(catches, shapes->possible_tests, sizeof *catches, compare_largest_first);
    for (size_t i = 0, step = 0; i < shapes->possible_tests; i++) {
        caught += catches[i];
        if (i < sites)
            shapes->caught_by_one_per_site = caught;

        size_t reached = (size_t)(caught * CURVE_POINTS + 1e-9);
        if ((reached > step || i + 1 == shapes->possible_tests) &&
            shapes->curve_points < CURVE_POINTS)
            shapes->curve[shapes->curve_points++] = (struct CurvePoint){i + 1, caught};
        step = reached;
    }
}

static void add_site(const Calls *calls, const CallSite *site, Buffer *catches, CallShapes *shapes)
{
    const Receivers *receivers = receivers_of(&site->sends);
    struct Degree *degree =
        &shapes->degrees[receivers->count < HIGHEST_DEGREE ? receivers->count - 1
                                                           : HIGHEST_DEGREE - 1];
    double share = (double)site->sends.targets.total / (double)calls->sends;

    degree->sites++;
    degree->share += share;
    shapes->by_class += site->sends.classes.count ? share : 0;
    for (size_t i = 0; i < receivers->count; i++) {
        double part = share * (double)receivers->items[i].count / (double)receivers->total;

        degree->shape[i < HIGHEST_DEGREE ? i : HIGHEST_DEGREE - 1] += part;
        shapes->unnamed += receivers->items[i].value ? 0 : part;
        shapes->most_common += i ? 0 : part;
        shapes->caught_by_site += i || site->message == NO_MESSAGE ? 0 : part;
        buffer_add(catches, &part, sizeof part);
    }
}

bool calls_measure(const Calls *calls, CallShapes *shapes, Error *error)
{
    Buffer catches = {0};

    *shapes = (CallShapes){.lost = calls->sends ? (double)calls->lost / (double)calls->sends : 0};
    for (size_t i = 0; i < calls->sites.count; i++)
        add_site(calls, &calls->sites.items[i], &catches, shapes);
    shapes->monomorphic = shapes->degrees[0].share;
    for (size_t i = 0; i < HIGHEST_DEGREE; i++)
        for (size_t rank = 0; shapes->degrees[i].sites && rank <= i; rank++)
            shapes->degrees[i].shape[rank] /= shapes->degrees[i].share;
    for (size_t i = 0; i < calls->messages.count; i++) {
        shapes->with_message +=
            (double)calls->messages.items[i].sends.targets.total / (double)calls->sends;
        shapes->caught_by_message += (double)calls->messages.items[i].caught / (double)calls->sends;
    }
    if (shapes->with_message > 0) {
        shapes->caught_by_message /= shapes->with_message;
        shapes->caught_by_site /= shapes->with_message;
    }

    bool ok = !catches.exhausted || FAIL_MEMORY(error);
    shapes->possible_tests = BUFFER_COUNT(&catches, double);
    if (ok && catches.size)
        trace_curve(BUFFER_ITEMS(&catches, double), calls->sites.count, shapes);
    buffer_free(&catches);
    return ok;
}
