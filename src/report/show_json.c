/* The keys here are a contract (docs/commands.md): add to them, never rename or remove. */
#include "report/profile_views.h"

#include "analysis/symbols.h"

static const char *const site_keys[] = {"call_targets", "memop_sizes", "vtables", "operands"};

static json_t *json_of_value(Arena *arena, const hone_profile *profile, hone_value_kind kind,
                             hone_value value)
{
    const char *symbol = value_symbol(profile, kind, value.value);

    if (kind == HONE_VALUES_MEMOP_SIZE || kind == HONE_VALUES_OPERAND)
        return json_pack("{sI so}", "value", (json_int_t)value.value, "count",
                         json_count(value.count));
    return json_pack(
        "{so so so so}", "name", json_text(symbol ? readable_name(arena, symbol) : NULL), "symbol",
        json_text(symbol), "id", json_hash(value.value), "count", json_count(value.count));
}

static void add_details(Arena *arena, const hone_profile *profile, size_t index, json_t *json)
{
    static const char *const counter_keys[] = {"counters",  "interval",  "power_of_two", "average",
                                               "alignment", "first_run", "conditions",   "paths"};
    hone_site site = {.size = sizeof site};

    for (size_t kind = 0; kind < COUNT_OF(counter_keys); kind++) {
        bool bits = kind == HONE_COUNTERS_ALIGNMENT || kind >= HONE_COUNTERS_CONDITIONS;
        const uint64_t *counts;
        size_t count = hone_profile_counters(profile, index, kind, &counts);
        json_t *list = json_array();

        for (size_t i = 0; i < count; i++)
            json_array_append_new(list, bits ? json_hash(counts[i]) : json_count(counts[i]));
        json_object_set_new(json, counter_keys[kind], list);
    }
    for (size_t kind = 0; kind < COUNT_OF(site_keys); kind++) {
        json_t *sites = json_array();

        for (size_t i = 0; hone_profile_site(profile, index, kind, i, &site); i++) {
            json_t *values = json_array();

            for (size_t j = 0; j < site.count; j++)
                json_array_append_new(values, json_of_value(arena, profile, kind, site.values[j]));
            json_array_append_new(sites, json_pack("{so so}", "executions",
                                                   json_count(site.executions), "values", values));
        }
        json_object_set_new(json, site_keys[kind], sites);
    }
}

static json_t *json_of_function(const Showing *showing, const Shown *shown)
{
    const hone_function *function = &shown->function;
    Arena arena = {0};
    json_t *json = json_pack("{so so so so so so so so sf sb sb}", "function",
                             json_text(function->name ? readable_name(&arena, function->name)
                                                      : shown_label(&arena, function)),
                             "symbol", json_text(function->name), "id", json_hash(function->id),
                             "hash", json_hash(function->hash), "object",
                             json_text(function->object), "file", json_text(function->file), "line",
                             function->line ? json_count(function->line) : json_null(), "counts",
                             json_count(function->total), "share",
                             share_of(function->total, showing->summary.total), "context_sensitive",
                             function->context_sensitive, "marked", function->marked);

    if (showing->in_full)
        add_details(&arena, showing->profile, shown->index, json);
    arena_free(&arena);
    return json;
}

static json_t *json_of_summary(const Showing *showing)
{
    const hone_summary *summary = &showing->summary;
    json_t *traits = json_array(), *ids = json_array(), *sites = json_object();

    for (unsigned trait = 1; trait <= HONE_TRAIT_TEMPORAL; trait *= 2)
        if (summary->traits & trait)
            json_array_append_new(traits, json_string(trait_name((Trait)trait)));
    for (size_t i = 0; i < summary->binary_ids; i++)
        json_array_append_new(ids, json_string(hone_profile_binary_id(showing->profile, i)));
    for (size_t kind = 0; kind < COUNT_OF(site_keys); kind++)
        json_object_set_new(sites, site_keys[kind], json_count(showing->sites[kind]));
    return json_pack("{ss so ss so so so so so so so so so so so so so so}", "kind",
                     profile_kind_name((ProfileKind)summary->kind), "traits", traits, "formats",
                     summary->formats, "compiler", json_text(summary->compiler), "optimization",
                     json_text(summary->optimization), "functions", json_count(summary->functions),
                     "functions_run", json_count(summary->functions_run), "counters",
                     json_count(summary->counters), "counters_run",
                     json_count(summary->counters_run), "counts", json_count(summary->total),
                     "largest", json_count(summary->largest), "sites", sites, "binary_ids", ids,
                     "traces", json_count(summary->traces), "traces_seen",
                     json_count(summary->traces_seen), "objects", json_count(summary->objects),
                     "runs", json_count(summary->runs));
}

static json_t *json_of_sampling(const hone_summary *summary)
{
    if (!summary->sampled_files)
        return json_null();
    return json_pack("{so so sf sf sf sf so}", "files", json_count(summary->sampled_files),
                     "bursts", json_count(summary->bursts), "least_rate", summary->least_rate,
                     "most_rate", summary->most_rate, "sampled_seconds", summary->sampled_seconds,
                     "elapsed_seconds", summary->elapsed_seconds, "functions_left",
                     json_count(summary->functions_left));
}

json_t *json_of_showing(const Showing *showing)
{
    json_t *json = json_of_summary(showing), *functions = json_array();

    for (size_t i = 0; i < showing->shown.count; i++)
        json_array_append_new(functions, json_of_function(showing, &showing->shown.items[i]));
    json_object_set_new(json, "sampling", json_of_sampling(&showing->summary));
    json_object_set_new(json, "values_dropped", json_count(showing->summary.values_dropped));
    json_object_set_new(json, showing->in_full ? "matches" : "hottest", functions);
    return json;
}
