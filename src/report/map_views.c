#include "report/profile_views.h"

#include "analysis/symbols.h"

#include <inttypes.h>

size_t map_keep_named(ProgramMap *map, const char *name)
{
    Likeness best = HAS_PART;
    size_t kept = 0;

    for (size_t i = 0; i < map->functions.count; i++) {
        Likeness likeness = name_likeness(map->functions.items[i].name, name);

        if (likeness < best)
            continue;
        kept = likeness > best ? 0 : kept;
        best = likeness;
        map->functions.items[kept++] = map->functions.items[i];
    }
    map->functions.count = kept;
    return kept;
}

static void add_flow(Buffer *out, const MappedFunction *function)
{
    for (size_t i = 0, counter = 0; i < function->edges.count; i++) {
        const MappedEdge *edge = &function->edges.items[i];

        buffer_format(out, "  edge %" PRIu32 " -> %" PRIu32, edge->from, edge->to);
        if (edge->counted)
            buffer_format(out, ": counter %zu", counter++);
        buffer_text(out, edge->fake ? " (if a call does not return)\n" : "\n");
    }
    for (size_t i = 0; i < function->lines.count; i++) {
        const MappedLine *line = &function->lines.items[i];

        buffer_format(out, "  block %" PRIu32 ": %s:%" PRIu32 "\n", line->block, line->file,
                      line->line);
    }
}

void text_of_map(Buffer *out, const char *path, const ProgramMap *map, bool in_full)
{
    Arena arena = {0};

    buffer_format(out, "%6s %6s %8s  %s\n", "blocks", "edges", "counters", "function");
    for (size_t i = 0; i < map->functions.count; i++) {
        const MappedFunction *function = &map->functions.items[i];

        buffer_format(out, "%6" PRIu32 " %6zu %8zu  %s (%s:%" PRIu32 ")\n", function->block_count,
                      function->edges.count, function->counter_count,
                      brief_name(&arena, readable_name(&arena, function->name)), function->file,
                      function->line);
        if (in_full)
            add_flow(out, function);
    }
    if (!in_full)
        buffer_format(out, "Next: hone show --function NAME %s\n", shell_quote(&arena, path));
    out->exhausted |= arena.exhausted;
    arena_free(&arena);
}

static json_t *json_of_mapped(Arena *arena, const MappedFunction *function)
{
    json_t *edges = json_array(), *lines = json_array();

    for (size_t i = 0; i < function->edges.count; i++) {
        const MappedEdge *edge = &function->edges.items[i];

        json_array_append_new(edges, json_pack("{so so sb sb}", "from", json_count(edge->from),
                                               "to", json_count(edge->to), "counted", edge->counted,
                                               "fake", edge->fake));
    }
    for (size_t i = 0; i < function->lines.count; i++) {
        const MappedLine *line = &function->lines.items[i];

        json_array_append_new(lines,
                              json_pack("{so so so}", "block", json_count(line->block), "file",
                                        json_text(line->file), "line", json_count(line->line)));
    }
    return json_pack("{so so so so so so so so so so}", "function",
                     json_text(readable_name(arena, function->name)), "symbol",
                     json_text(function->name), "id", json_hash(function->id), "hash",
                     json_hash(function->hash), "file", json_text(function->file), "line",
                     json_count(function->line), "last_line", json_count(function->last_line),
                     "blocks", json_count(function->block_count), "edges", edges, "lines", lines);
}

json_t *json_of_map(const ProgramMap *map)
{
    json_t *functions = json_array();
    Arena arena = {0};

    for (size_t i = 0; i < map->functions.count; i++)
        json_array_append_new(functions, json_of_mapped(&arena, &map->functions.items[i]));
    arena_free(&arena);
    return json_pack("{ss so}", "kind", "GCC notes", "map", functions);
}
