/* The options that choose among the store's runs, and those that say how to blend them. */
#ifndef HONE_CLI_SELECTION_H
#define HONE_CLI_SELECTION_H

#include "cli/cli.h"
#include "workflow/fleet.h"

/* As they were typed. */
typedef struct {
    const char *build, *label, *host, *since, *until;
    const char *onto, *method, *outliers, *distance, *half_life;
    Words label_weights;
} Selection;

/* clang-format off */
#define SELECTING_OPTIONS(selection)                                                               \
    {"--build", .value = &(selection).build}, {"--label", .value = &(selection).label},            \
    {"--host", .value = &(selection).host}, {"--since", .value = &(selection).since},              \
    {"--until", .value = &(selection).until}
#define WEIGHING_OPTIONS(selection)                                                                \
    {"--onto", .value = &(selection).onto}, {"--outliers", .value = &(selection).outliers},        \
    {"--distance", .value = &(selection).distance},                                                \
    {"--half-life", .value = &(selection).half_life},                                              \
    {"--label-weight", .values = &(selection).label_weights}
/* clang-format on */

#define SELECTING_HELP                                                                             \
    "  --build ID               Only the runs of this build\n"                                     \
    "  --label NAME             Only those with this label\n"                                      \
    "  --host NAME              Only those from this host\n"                                       \
    "  --since TIME             Only those from then on: 7d, 12h, 2026-03-01, 2026-03-01T14:05\n"  \
    "  --until TIME             Only those from before then\n"
#define WEIGHING_HELP                                                                              \
    "  --onto BUILD             Carry the runs onto this build, not the newest\n"                  \
    "  --label-weight W:LABEL   Count the runs with this label W times; may be repeated\n"         \
    "  --half-life AGE          Halve a run's weight for each such span of its age, such as 7d\n"  \
    "  --outliers RULE          Under 5% of the median (the default) or of the mean, or none\n"    \
    "  --distance D             The most between the runs of one workload; 0.4 of 2 by default\n"
#define METHOD_HELP                                                                                \
    "  --method METHOD          sum, scaled or consensus (the default for the store)\n"

bool selection_filter(Cli *cli, const Selection *selection, RunFilter *filter);
/* Fills the filter and the rest of `request`. */
bool selection_request(Cli *cli, const Selection *selection, MergeMethod usual,
                       MergeRequest *request);
/* Tells the store's losses that may concern the selected runs, and makes them the start of the
 * command's JSON, which it then has even if it fails. */
bool selection_report_losses(Cli *cli, const RunFilter *filter);
/* An age or a time. Leaves the result alone when `text` is NULL. */
bool options_time(Cli *cli, const char *name, const char *text, int64_t *moment);
/* A Manhattan distance. Leaves the result alone when `text` is NULL. */
bool options_distance(Cli *cli, const char *name, const char *text, double *distance);

#endif
