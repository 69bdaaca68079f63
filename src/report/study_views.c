#include "report/study_views.h"

#include "report/figures.h"

#include <inttypes.h>
#include <math.h>

static const char *form_name(const StudyRequest *request, StudyForm form)
{
    return form == STUDY_RAW ? "raw" : rectify_method_name(request->method);
}

static const char *rate_text(Arena *arena, SamplingWay way, double rate)
{
    if (rate == 0)
        return "none";
    return way == SAMPLED_IN_BURSTS
               ? arena_format(arena, "%g%%", 100 * rate)
               : arena_format(arena, "1 in %s", grouped(arena, (uint64_t)llround(1 / rate)));
}

static void add_row(Buffer *out, const char *title, const char *form, const Outcome *outcome)
{
    buffer_format(out, "  %-14s %-5s %8.3f %10.3f %8.3f %11.3f   %.3f (%.3f to %.3f)\n", title,
                  form, outcome->weighted_accuracy, outcome->unweighted_accuracy, outcome->coverage,
                  outcome->consistency, outcome->speedup.value, outcome->speedup.low,
                  outcome->speedup.high);
}

static const char *pair_text(Arena *arena, const double coefficients[2])
{
    const char *texts[2];

    for (int i = 0; i < 2; i++)
        texts[i] = isnan(coefficients[i]) ? "none" : arena_format(arena, "%.2f", coefficients[i]);
    return arena_format(arena, "%s weighted, %s unweighted", texts[0], texts[1]);
}

static void add_series(Buffer *out, Arena *arena, const StudyRequest *request, const Study *study,
                       SamplingWay way)
{
    const StudySeries *series = &study->series[way];

    buffer_text(out, way == SAMPLED_IN_BURSTS
                         ? "\nBursty sampling, by share of the time\n"
                         : "\nUniform sampling (simulated), by share of the instructions\n");
    for (size_t i = 0; i < series->points.count; i++) {
        const StudyPoint *point = &series->points.items[i];

        add_row(out, rate_text(arena, way, point->rate), "raw", &point->forms[STUDY_RAW]);
        add_row(out, point->counts ? "" : "(no samples)", form_name(request, STUDY_RECTIFIED),
                &point->forms[STUDY_RECTIFIED]);
    }
    buffer_format(out, "  Rank correlation of rate with accuracy:    %s\n",
                  pair_text(arena, series->rate_with_accuracy));
    buffer_format(out, "  Rank correlation of accuracy with speedup: %s\n",
                  pair_text(arena, series->accuracy_with_speedup));
    if (study->gains)
        buffer_format(out, "  Lowest rate that keeps %.0f%% of the gain:    %s raw, %s rectified\n",
                      100 * STUDY_KEPT_SHARE, rate_text(arena, way, series->lowest_rate[STUDY_RAW]),
                      rate_text(arena, way, series->lowest_rate[STUDY_RECTIFIED]));
}

void text_of_study(Buffer *out, const StudyRequest *request, const Study *study)
{
    Arena arena = {0};

    buffer_format(out, "  %-20s %8s %10s\n  %-20s %8s %10s %8s %11s   %s\n", "", "weighted",
                  "unweighted", "", "accuracy", "accuracy", "coverage", "consistency",
                  "speedup (95%)");
    add_row(out, "exact", "", &study->exact);
    add_row(out, "training", "", &study->training);
    for (SamplingWay way = 0; way < SAMPLING_WAYS; way++)
        if (study->series[way].points.count)
            add_series(out, &arena, request, study, way);
    if (!study->gains)
        buffer_text(out, "\nEven the exact profile gave no clear gain, so no rate can be said to "
                         "keep it; a longer "
                         "workload or a larger --budget may settle that.\n");
    out->exhausted |= arena.exhausted;
    arena_free(&arena);
}

/* The keys here are a contract (docs/commands.md): add to them, never rename or remove. */
static json_t *json_of_outcome(const Outcome *outcome)
{
    return json_pack("{sf sf sf sf sf sf s[ff]}", "weighted_accuracy", outcome->weighted_accuracy,
                     "unweighted_accuracy", outcome->unweighted_accuracy, "coverage",
                     outcome->coverage, "consistency", outcome->consistency, "overlap",
                     outcome->overlap, "speedup", outcome->speedup.value, "interval",
                     outcome->speedup.low, outcome->speedup.high);
}

static json_t *real_if(bool known, double value)
{
    return known ? json_real(value) : json_null();
}

static json_t *json_of_pair(const double coefficients[2])
{
    return json_pack("{so so}", "weighted", real_if(!isnan(coefficients[0]), coefficients[0]),
                     "unweighted", real_if(!isnan(coefficients[1]), coefficients[1]));
}

static json_t *json_of_series(const StudySeries *series)
{
    const double *lowest = series->lowest_rate;
    json_t *points = json_array();

    for (size_t i = 0; i < series->points.count; i++) {
        const StudyPoint *point = &series->points.items[i];

        json_array_append_new(
            points, json_pack("{sf so so so so}", "rate", point->rate, "counts",
                              json_count(point->counts), "bursts", json_count(point->bursts), "raw",
                              json_of_outcome(&point->forms[STUDY_RAW]), "rectified",
                              json_of_outcome(&point->forms[STUDY_RECTIFIED])));
    }
    return json_pack("{so so so s{so so}}", "rates", points, "rate_with_accuracy",
                     json_of_pair(series->rate_with_accuracy), "accuracy_with_speedup",
                     json_of_pair(series->accuracy_with_speedup), "lowest_rate", "raw",
                     real_if(lowest[STUDY_RAW] > 0, lowest[STUDY_RAW]), "rectified",
                     real_if(lowest[STUDY_RECTIFIED] > 0, lowest[STUDY_RECTIFIED]));
}

json_t *json_of_study(const StudyRequest *request, const Study *study)
{
    return json_pack("{ss so so sb so so so so}", "method", rectify_method_name(request->method),
                     "exact", json_of_outcome(&study->exact), "training",
                     json_of_outcome(&study->training), "gains", study->gains, "bursty",
                     json_of_series(&study->series[SAMPLED_IN_BURSTS]), "uniform",
                     json_of_series(&study->series[SAMPLED_UNIFORMLY]), "resumed",
                     json_count(study->resumed), "folder", json_text(study->folder));
}

static void add_cells(Buffer *out, const Outcome *outcome)
{
    buffer_format(out, ",%.6f,%.6f,%.6f,%.6f,%.6f,%.4f,%.4f,%.4f\n", outcome->weighted_accuracy,
                  outcome->unweighted_accuracy, outcome->coverage, outcome->consistency,
                  outcome->overlap, outcome->speedup.value, outcome->speedup.low,
                  outcome->speedup.high);
}

void csv_of_study(Buffer *out, const StudyRequest *request, const Study *study)
{
    buffer_text(out, "sampling,rate,counts,repair,weighted_accuracy,unweighted_accuracy,coverage,"
                     "consistency,overlap,speedup,low,high\nexact,,,raw");
    add_cells(out, &study->exact);
    buffer_text(out, "training,,,raw");
    add_cells(out, &study->training);
    for (SamplingWay way = 0; way < SAMPLING_WAYS; way++) {
        for (size_t i = 0; i < study->series[way].points.count; i++) {
            const StudyPoint *point = &study->series[way].points.items[i];

            for (StudyForm form = 0; form < STUDY_FORMS; form++) {
                buffer_format(out, "%s,%g,%" PRIu64 ",%s", sampling_way_name(way), point->rate,
                              point->counts, form_name(request, form));
                add_cells(out, &point->forms[form]);
            }
        }
    }
}
