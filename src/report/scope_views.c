#include "report/scope_views.h"

#include "report/figures.h"

enum { FILES_NAMED = 3, LIBRARIES_NAMED = 5 };

static const char *describe_scope(Arena *arena, const Scope *scope)
{
    const Steadiness *steady = &scope->steadiness;
    Words gaps = {0}, notes = {0};

    if (scope->whole || !scope->compared)
        return scope->name;
    if (steady->lines_left_out)
        words_add(arena, &gaps,
                  arena_format(arena, "%zu of %zu lines", steady->lines_left_out, steady->lines));
    if (steady->tokens_left_out)
        words_add(arena, &gaps,
                  arena_format(arena, "%zu word%s", steady->tokens_left_out,
                               plural(steady->tokens_left_out)));
    if (steady->has_loose_lines)
        words_add(arena, &gaps, "lines that come and go");
    if (gaps.count)
        words_add(arena, &notes,
                  arena_format(arena, "but for %s", words_join(arena, &gaps, " and ")));
    if (steady->any_order)
        words_add(arena, &notes, "in any order");
    return arena_format(arena, "%s (%s)", scope->name,
                        notes.count ? words_join(arena, &notes, ", ") : "its steady parts");
}

/* Adds the products that were compared, or those that were not. */
static void list_products(Arena *arena, const WorkloadScope *workload, bool compared, Words *names)
{
    size_t files = 0, in_part = 0;

    for (size_t i = 0; i < workload->products.count; i++) {
        const Scope *scope = &workload->products.items[i];

        if (scope->compared != compared || (scope->empty && compared))
            continue;
        if (!scope->is_file || ++files <= FILES_NAMED)
            words_add(arena, names, describe_scope(arena, scope));
        else
            in_part += compared && !scope->whole;
    }
    if (files > FILES_NAMED)
        words_add(arena, names,
                  arena_format(arena, "%zu more file%s%s", files - FILES_NAMED,
                               plural(files - FILES_NAMED),
                               in_part ? arena_format(arena, " (%zu in part)", in_part) : ""));
}

static void add_workloads(Buffer *out, const Optimization *result, bool compared,
                          const char *heading)
{
    Arena arena = {0};

    for (size_t i = 0; i < result->scopes.count; i++) {
        Words names = {0};

        if (compared)
            words_add(&arena, &names, "exit status");
        list_products(&arena, &result->scopes.items[i], compared, &names);
        if (!names.count)
            continue;
        buffer_format(out, "%s  `%s`: %s\n", heading, result->scopes.items[i].command,
                      words_join(&arena, &names, ", "));
        heading = "";
    }
    arena_free(&arena);
}

void text_of_scopes(Buffer *out, const char *subject, const Optimization *result)
{
    const ComparedLibraries *libraries = &result->libraries;

    if (result->output_compared) {
        buffer_format(out, "%s behaves the same in what was compared:\n", subject);
        add_workloads(out, result, true, "");
    } else {
        buffer_format(out,
                      "Only its exit status was compared%s; add a --check whose output is the same "
                      "each time.\n",
                      libraries->count ? ", and the symbols below" : "");
    }
    for (size_t i = 0; i < libraries->count && i < LIBRARIES_NAMED; i++)
        buffer_format(out, "  %s: %zu exported symbol%s\n", libraries->items[i].name,
                      libraries->items[i].symbols, plural(libraries->items[i].symbols));
    if (libraries->count > LIBRARIES_NAMED)
        buffer_format(out, "  other libraries (%zu): their exported symbols\n",
                      libraries->count - LIBRARIES_NAMED);
    add_workloads(out, result, false, "Not compared, as it varies between runs:\n");
}

static json_t *json_of_scope(const Scope *scope)
{
    const Steadiness *steady = &scope->steadiness;
    json_t *json =
        json_pack("{so sb sb sb sb}", "name", json_text(scope->name), "file", scope->is_file,
                  "empty", scope->empty, "compared", scope->compared, "whole", scope->whole);

    if (scope->compared && !scope->whole)
        json_object_update_new(
            json, json_pack("{so so so sb sb}", "lines", json_count(steady->lines),
                            "lines_left_out", json_count(steady->lines_left_out), "words_left_out",
                            json_count(steady->tokens_left_out), "any_order", steady->any_order,
                            "lines_come_and_go", steady->has_loose_lines));
    return json;
}

json_t *json_of_scopes(const Optimization *result)
{
    json_t *workloads = json_array(), *libraries = json_array();

    for (size_t i = 0; i < result->scopes.count; i++) {
        const WorkloadScope *workload = &result->scopes.items[i];
        json_t *outputs = json_array();

        for (size_t j = 0; j < workload->products.count; j++)
            json_array_append_new(outputs, json_of_scope(&workload->products.items[j]));
        json_array_append_new(
            workloads,
            json_pack("{so so}", "command", json_text(workload->command), "outputs", outputs));
    }
    for (size_t i = 0; i < result->libraries.count; i++)
        json_array_append_new(
            libraries, json_pack("{so so}", "name", json_text(result->libraries.items[i].name),
                                 "symbols", json_count(result->libraries.items[i].symbols)));
    return json_pack("{so so}", "workloads", workloads, "libraries", libraries);
}
