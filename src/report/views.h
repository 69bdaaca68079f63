/* Each command's result, as text for people and as JSON. */
#ifndef HONE_REPORT_VIEWS_H
#define HONE_REPORT_VIEWS_H

#include "base/json.h"
#include "store/runs.h"
#include "toolchain/inventory.h"
#include "workflow/add.h"
#include "workflow/bench.h"
#include "workflow/optimize.h"

/* What a command made of some counts. */
typedef struct {
    const hone_profile *profile;
    const char *output; /* may be NULL */
    unsigned indexed_version;
    const Run *run; /* of `hone run` */
    size_t inputs;  /* of `hone merge` */
    size_t skipped;
    bool from_store;
} ProfileOutcome;

void text_of_applied(Buffer *out, Arena *arena, const Build *build);
void text_of_build(Buffer *out, const BuildRequest *request, const Build *build);
void text_of_profile(Buffer *out, const ProfileOutcome *outcome);
void text_of_addition(Buffer *out, const Addition *addition);
void text_of_runs(Buffer *out, const Runs *runs, const SetAsideFiles *bad);
void text_of_bench(Buffer *out, const BenchRequest *request, const Comparison *comparison);
void text_of_optimization(Buffer *out, const OptimizeRequest *request, const Optimization *result);
void text_of_inventory(Buffer *out, const Inventory *inventory);

json_t *json_of_applied(const Build *build);
json_t *json_of_build(const BuildRequest *request, const Build *build);
json_t *json_of_profile(const ProfileOutcome *outcome);
json_t *json_of_addition(const Addition *addition);
json_t *json_of_set_aside(const SetAsideFiles *bad);
json_t *json_of_runs(const Runs *runs, const SetAsideFiles *bad);
json_t *json_of_bench(const BenchRequest *request, const Comparison *comparison);
json_t *json_of_optimization(const OptimizeRequest *request, const Optimization *result);
json_t *json_of_inventory(const Inventory *inventory);

#endif
