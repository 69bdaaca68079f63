#include "report/profile_views.h"

#include "analysis/symbols.h"

#include <inttypes.h>

enum { BINARY_IDS_NAMED = 3 };

static const char *const site_names[] = {"indirect call", "memory operation", "vtable", "operand"};

static void add_extras(Buffer *out, Arena *arena, const Showing *showing)
{
    const hone_summary *summary = &showing->summary;
    Words sites = {0}, ids = {0};

    for (size_t kind = 0; kind < COUNT_OF(site_names); kind++)
        if (showing->sites[kind])
            words_add(arena, &sites,
                      arena_format(arena, "%s %s%s", grouped(arena, showing->sites[kind]),
                                   site_names[kind], plural(showing->sites[kind])));
    if (sites.count)
        buffer_format(out, "Value sites  %s\n", words_join(arena, &sites, ", "));
    if (showing->bitmaps)
        buffer_format(out, "MC/DC        in %zu function%s\n", showing->bitmaps,
                      plural(showing->bitmaps));
    if (summary->traces)
        buffer_format(out, "Traces       %zu of %" PRIu64 " seen\n", summary->traces,
                      summary->traces_seen);
    for (size_t i = 0; i < summary->binary_ids && i < BINARY_IDS_NAMED; i++)
        words_add(arena, &ids, hone_profile_binary_id(showing->profile, i));
    if (summary->binary_ids > ids.count)
        words_add(arena, &ids,
                  arena_format(arena, "and %zu more", summary->binary_ids - ids.count));
    if (ids.count)
        buffer_format(out, "Binary ids   %s\n", words_join(arena, &ids, ", "));
}

static void add_sampling(Buffer *out, Arena *arena, const hone_summary *summary)
{
    const char *rate = arena_format(arena, "%g%%", 100 * summary->most_rate);

    if (summary->least_rate < summary->most_rate)
        rate = arena_format(arena, "%g%% to %s", 100 * summary->least_rate, rate);
    if (summary->sampled_files)
        buffer_format(
            out, "Sampling     %s burst%s at a rate of %s: %.3f of %.3f seconds, in %s file%s\n",
            grouped(arena, summary->bursts), plural(summary->bursts), rate,
            summary->sampled_seconds, summary->elapsed_seconds,
            grouped(arena, summary->sampled_files), plural(summary->sampled_files));
    if (summary->functions_left)
        buffer_format(out, "Not sampled  %s function%s, with any earlier counts kept\n",
                      grouped(arena, summary->functions_left), plural(summary->functions_left));
    if (summary->values_dropped)
        buffer_format(out, "Dropped      %s value%s that found no room\n",
                      grouped(arena, summary->values_dropped), plural(summary->values_dropped));
}

static void add_summary(Buffer *out, Arena *arena, const Showing *showing)
{
    const hone_summary *summary = &showing->summary;

    buffer_format(out, "Kind         %s (%s)\n",
                  profile_describe_kind(arena, (ProfileKind)summary->kind, summary->traits),
                  summary->formats);
    if (summary->compiler)
        buffer_format(out, "Built with   %s %s\n", summary->compiler, summary->optimization);
    if (summary->objects)
        buffer_format(out, "Objects      %zu, from %" PRIu64 " run%s\n", summary->objects,
                      summary->runs, plural(summary->runs));
    buffer_format(out, "Functions    %s, of which %s ran\n", grouped(arena, summary->functions),
                  grouped(arena, summary->functions_run));
    buffer_format(out, "Counters     %s, of which %s are above zero\n",
                  grouped(arena, summary->counters), grouped(arena, summary->counters_run));
    buffer_format(out, "Counts       %s in all; the largest is %s\n",
                  grouped(arena, summary->total), grouped(arena, summary->largest));
    add_sampling(out, arena, summary);
    add_extras(out, arena, showing);
}

static void add_hottest(Buffer *out, Arena *arena, const Showing *showing)
{
    int width = (int)strlen(grouped(arena, showing->shown.items[0].function.total));
    bool nameless = false;
    double running = 0;

    width = width < 6 ? 6 : width;
    buffer_format(out, "\n%6s %7s  %*s  %s\n", "share", "running", width, "counts", "function");
    for (size_t i = 0; i < showing->shown.count; i++) {
        const hone_function *function = &showing->shown.items[i].function;
        double share = 100 * share_of(function->total, showing->summary.total);

        running += share;
        nameless |= !function->name;
        buffer_format(out, "%5.1f%% %6.1f%%  %*s  %s\n", share, running, width,
                      grouped(arena, function->total),
                      brief_name(arena, shown_label(arena, function)));
    }
    if (nameless)
        buffer_text(out, "GCC's counts have no names: build with `hone build --instrument`, or "
                         "with -ftest-coverage and keep each .gcno beside its .gcda.\n");
    buffer_format(out, "Next: hone show --function NAME %s\n", shell_quote(arena, showing->path));
}

static void add_counters(Buffer *out, Arena *arena, const Showing *showing, size_t index)
{
    static const char *const titles[] = {"Counters",       "Intervals", "Powers of two",
                                         "Sums and times", "Alignment", "Order of first call",
                                         "MC/DC",          "Paths"};

    for (size_t kind = 0; kind < COUNT_OF(titles); kind++) {
        bool bits = kind == HONE_COUNTERS_ALIGNMENT || kind >= HONE_COUNTERS_CONDITIONS;
        const uint64_t *counts;
        size_t count = hone_profile_counters(showing->profile, index, kind, &counts);

        if (count)
            buffer_format(out, "  %s\n", titles[kind]);
        for (size_t i = 0; i < count; i++)
            buffer_format(out, "  %6zu  %14s\n", i,
                          bits ? arena_format(arena, "0x%02" PRIx64, counts[i])
                               : grouped(arena, counts[i]));
    }
}

static const char *describe_value(Arena *arena, const hone_profile *profile, hone_value_kind kind,
                                  uint64_t value)
{
    const char *symbol = value_symbol(profile, kind, value);

    if (kind == HONE_VALUES_MEMOP_SIZE)
        return arena_format(arena, "size %" PRIu64, value);
    if (kind == HONE_VALUES_OPERAND)
        return arena_format(arena, "%" PRId64, (int64_t)value);
    if (symbol)
        return readable_name(arena, symbol);
    return value ? arena_format(arena, "(unnamed: %" PRIu64 ")", value)
                 : "(outside the instrumented code)";
}

static void add_sites(Buffer *out, Arena *arena, const Showing *showing, size_t index)
{
    hone_site site = {.size = sizeof site};

    for (size_t kind = 0; kind < COUNT_OF(site_names); kind++) {
        for (size_t i = 0; hone_profile_site(showing->profile, index, kind, i, &site); i++) {
            buffer_format(out, "  Site: %s %zu, run %s time%s\n", site_names[kind], i,
                          grouped(arena, site.executions), plural(site.executions));
            for (size_t j = 0; j < site.count; j++)
                buffer_format(out, "  %5.1f%%  %14s  %s\n",
                              100 * share_of(site.values[j].count, site.executions),
                              grouped(arena, site.values[j].count),
                              describe_value(arena, showing->profile, kind, site.values[j].value));
        }
    }
}

static void add_function(Buffer *out, const Showing *showing, const Shown *shown)
{
    const hone_function *function = &shown->function;
    Arena arena = {0};
    const char *label = shown_label(&arena, function);

    buffer_format(out, "%s\n", label);
    if (function->name && !text_equal(function->name, label))
        buffer_format(out, "  Symbol  %s\n", function->name);
    if (function->object)
        buffer_format(out, "  Object  %s\n", function->object);
    buffer_format(out, "  Hash    0x%016" PRIx64 "\n", function->hash);
    if (function->marked)
        buffer_text(out, "  Counts  none: it is marked as hot or warm\n");
    else
        buffer_format(out, "  Counts  %s, %.1f%% of the profile\n",
                      grouped(&arena, function->total),
                      100 * share_of(function->total, showing->summary.total));
    add_counters(out, &arena, showing, shown->index);
    add_sites(out, &arena, showing, shown->index);
    out->exhausted |= arena.exhausted;
    arena_free(&arena);
}

void text_of_showing(Buffer *out, const Showing *showing)
{
    Arena arena = {0};

    for (size_t i = 0; showing->in_full && i < showing->shown.count; i++) {
        buffer_text(out, i ? "\n" : "");
        add_function(out, showing, &showing->shown.items[i]);
    }
    if (showing->in_full && showing->matches > showing->shown.count)
        buffer_format(out, "\n%zu more match; `--top 0` shows all.\n",
                      showing->matches - showing->shown.count);
    if (!showing->in_full)
        add_summary(out, &arena, showing);
    if (!showing->in_full && showing->shown.count)
        add_hottest(out, &arena, showing);
    out->exhausted |= arena.exhausted;
    arena_free(&arena);
}
