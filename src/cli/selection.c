#include "cli/selection.h"

#include "report/loss_views.h"
#include "store/losses.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

static bool read_span(const char *text, double *seconds)
{
    static const char units[] = "smhdw";
    static const double lengths[] = {1, 60, 3600, 86400, 7 * 86400};
    char *end;
    double number = strtod(text, &end);
    const char *unit = end != text && *end && !end[1] ? strchr(units, *end) : NULL;

    *seconds = unit ? number * lengths[unit - units] : 0;
    return unit && *seconds >= 0 && *seconds < 1e11;
}

static bool read_date(const char *text, int64_t *moment)
{
    for (const char *const *form = LIST("%Y-%m-%d", "%Y-%m-%dT%H:%M", "%Y-%m-%d %H:%M",
                                        "%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M:%S", "@%s", "%s");
         *form; form++) {
        struct tm parts = {.tm_isdst = -1};
        const char *end = strptime(text, *form, &parts);
        /* A bare year, or a span without its unit, is no number of seconds since 1970. */
        bool is_short = text_equal(*form, "%s") && strlen(text) < strlen("1000000000");

        if (end && !is_short && (!*end || text_equal(end, "Z"))) {
            int day = parts.tm_mday;

            /* These two would take February 31 for a day in March, and 01-03-26 for the year 1. */
            *moment = *end && !strstr(*form, "%s") ? timegm(&parts) : mktime(&parts);
            return parts.tm_mday == day && parts.tm_year >= 1969 - 1900;
        }
    }
    return false;
}

bool options_time(Cli *cli, const char *name, const char *text, int64_t *moment)
{
    double seconds;

    if (!text)
        return true;
    if (read_span(text, &seconds))
        *moment = time(NULL) - (int64_t)seconds;
    else if (!read_date(text, moment))
        return FAIL_USAGE(&cli->error,
                          "%s wants an age such as 7d, 12h or 30m, or a time such as 2026-03-01 or "
                          "2026-03-01T14:05, not %s",
                          name, text);
    /* 0 would select everything. */
    *moment = *moment > 0 ? *moment : 1;
    return true;
}

bool selection_filter(Cli *cli, const Selection *selection, RunFilter *filter)
{
    *filter = (RunFilter){.label = selection->label, .host = selection->host};
    return options_id(cli, "--build", selection->build, &filter->build) &&
           options_time(cli, "--since", selection->since, &filter->since) &&
           options_time(cli, "--until", selection->until, &filter->until);
}

bool selection_report_losses(Cli *cli, const RunFilter *filter)
{
    Losses losses = {0};

    if (!store_list_losses(&cli->store, &cli->arena, *filter, &losses, &cli->error))
        return false;
    losses_tell(&losses, &cli->progress);
    cli->document = json_pack("{so}", "losses", json_of_losses(&losses));
    return cli->document || FAIL_MEMORY(&cli->error);
}

bool options_distance(Cli *cli, const char *name, const char *text, double *distance)
{
    char *end;

    if (!text)
        return true;
    *distance = strtod(text, &end);
    return (!*end && *distance > 0 && *distance <= 2) ||
           FAIL_USAGE(&cli->error, "%s wants a distance above 0 and up to 2, not %s", name, text);
}

/* Leaves *index alone when `text` is NULL. */
static bool choose(Cli *cli, const char *name, const char *text, const char *const *choices,
                   int *index)
{
    for (int i = 0; text && choices[i]; i++) {
        if (text_equal(choices[i], text)) {
            *index = i;
            return true;
        }
    }
    return !text || FAIL_USAGE(&cli->error, "%s wants %s, %s or %s, not %s", name, choices[0],
                               choices[1], choices[2], text);
}

static bool add_label_weight(Cli *cli, const char *text, MergeRequest *request)
{
    LabelWeight *added = ARRAY_ADD(&cli->arena, &request->label_weights);
    char *end;

    if (!added)
        return FAIL_MEMORY(&cli->error);
    added->weight = strtod(text, &end);
    added->label = end + (*end == ':');
    for (const LabelWeight *earlier = request->label_weights.items; earlier < added; earlier++)
        if (text_equal(earlier->label, added->label))
            return FAIL_USAGE(&cli->error, "--label-weight is given twice for %s", added->label);
    return (*end == ':' && end[1] && added->weight >= 1e-6 && added->weight <= 1e6) ||
           FAIL_USAGE(&cli->error,
                      "--label-weight wants WEIGHT:LABEL with a weight from 0.000001 to 1000000, "
                      "such as 0.5:nightly, not %s",
                      text);
}

bool selection_request(Cli *cli, const Selection *selection, MergeMethod usual,
                       MergeRequest *request)
{
    int method = (int)usual, outliers = OUTLIERS_BY_MEDIAN;
    bool ok =
        selection_filter(cli, selection, &request->filter) &&
        options_id(cli, "--onto", selection->onto, &request->onto) &&
        options_distance(cli, "--distance", selection->distance, &request->distance) &&
        choose(cli, "--method", selection->method,
               LIST(merge_method_name(MERGE_SUM), merge_method_name(MERGE_SCALED),
                    merge_method_name(MERGE_CONSENSUS)),
               &method) &&
        choose(cli, "--outliers", selection->outliers, LIST("median", "mean", "none"), &outliers);

    for (size_t i = 0; ok && i < selection->label_weights.count; i++)
        ok = add_label_weight(cli, selection->label_weights.items[i], request);
    request->method = (MergeMethod)method;
    request->outliers = (OutlierRule)outliers;
    request->progress = &cli->progress;
    if (ok && method != MERGE_CONSENSUS && (selection->outliers || selection->distance))
        return FAIL_USAGE(&cli->error, "--outliers and --distance go with --method consensus");
    return ok &&
           (!selection->half_life ||
            (read_span(selection->half_life, &request->half_life) && request->half_life > 0) ||
            FAIL_USAGE(&cli->error, "--half-life wants an age such as 7d or 12h, not %s",
                       selection->half_life));
}
