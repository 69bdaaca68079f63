#include "report/flow_views.h"

#include "base/digest.h"
#include "profile/flow.h"
#include "profile/namesakes.h"

#include <inttypes.h>

/* The counts of its blocks, or NULL if the map lacks the function. */
static const uint64_t *expand(Arena *arena, const Showing *showing, const Shown *shown,
                              const ProgramMap *map, Flow *flow)
{
    const uint64_t *counters;
    size_t count =
        hone_profile_counters(showing->profile, shown->index, HONE_COUNTERS_FLOW, &counters);
    const char *tag = tag_of_name(shown->function.name);
    uint64_t id =
        tag ? digest_name(name_without_tag(arena, shown->function.name)) : shown->function.id;

    for (size_t i = 0; !shown->function.marked && i < map->functions.count; i++) {
        const MappedFunction *mapped = &map->functions.items[i];

        if (mapped->id == id && (!tag || owner_has_tag(mapped->owner, tag)) &&
            mapped->hash == shown->function.hash && mapped->counter_count == count &&
            mapped->traits == (showing->summary.traits & TRAITS_OF_MEANING))
            return flow_expand(arena, mapped, counters, NULL, flow) ? flow_blocks(arena, flow)
                                                                    : NULL;
    }
    return NULL;
}

/* A count is negative where a function was left by exit() or longjmp(). */
static uint64_t edge_count(const Flow *flow, size_t edge)
{
    return flow->edges[edge] > 0 ? (uint64_t)flow->edges[edge] : 0;
}

static const MappedLine *first_line(const MappedFunction *function, uint32_t block)
{
    for (size_t i = 0; i < function->lines.count; i++)
        if (function->lines.items[i].block == block)
            return &function->lines.items[i];
    return NULL;
}

static void add_block(Buffer *out, Arena *arena, const Flow *flow, uint32_t block, uint64_t count)
{
    const MappedFunction *function = flow->function;
    const MappedLine *line = first_line(function, block);
    Words exits = {0};

    for (size_t i = 0; i < function->edges.count; i++) {
        const MappedEdge *edge = &function->edges.items[i];

        if (edge->from == block && edge_count(flow, i))
            words_add(arena, &exits,
                      arena_format(arena, "%s (%.0f%%)",
                                   edge->to == BLOCK_EXIT
                                       ? "the exit"
                                       : arena_format(arena, "%" PRIu32, edge->to),
                                   100 * share_of(edge_count(flow, i), count)));
    }
    buffer_format(out, "  %6" PRIu32 "  %14s", block, grouped(arena, count));
    if (line)
        buffer_format(out, "  %s:%" PRIu32, line->file, line->line);
    buffer_format(out, "%s%s\n", exits.count ? "  to " : "", words_join(arena, &exits, ", "));
}

void text_of_flows(Buffer *out, const Showing *showing, const ProgramMap *map)
{
    for (size_t i = 0; i < showing->shown.count; i++) {
        Arena arena = {0};
        Flow flow;
        const uint64_t *blocks = expand(&arena, showing, &showing->shown.items[i], map, &flow);

        if (blocks)
            buffer_format(out, "\nBlocks of %s\n",
                          shown_label(&arena, &showing->shown.items[i].function));
        for (uint32_t block = BLOCK_FIRST; blocks && block < flow.function->block_count; block++)
            add_block(out, &arena, &flow, block, blocks[block]);
        out->exhausted |= arena.exhausted;
        arena_free(&arena);
    }
}

static void add_json(json_t *json, const Flow *flow, const uint64_t *counts)
{
    const MappedFunction *function = flow->function;
    json_t *blocks = json_array(), *edges = json_array();

    for (uint32_t block = 0; block < function->block_count; block++) {
        const MappedLine *line = first_line(function, block);

        json_array_append_new(
            blocks, json_pack("{so so so so}", "count", json_count(counts[block]), "size",
                              function->by_llvm ? json_count(function->blocks.items[block].size)
                                                : json_null(),
                              "file", json_text(line ? line->file : NULL), "line",
                              line ? json_count(line->line) : json_null()));
    }
    for (size_t i = 0; i < function->edges.count; i++)
        json_array_append_new(edges, json_pack("{so so so}", "from",
                                               json_count(function->edges.items[i].from), "to",
                                               json_count(function->edges.items[i].to), "count",
                                               json_count(edge_count(flow, i))));
    json_object_set_new(json, "blocks", blocks);
    json_object_set_new(json, "edges", edges);
}

void json_add_flows(json_t *document, const Showing *showing, const ProgramMap *map)
{
    for (size_t i = 0; i < showing->shown.count; i++) {
        Arena arena = {0};
        Flow flow;
        const uint64_t *blocks = expand(&arena, showing, &showing->shown.items[i], map, &flow);

        if (blocks)
            add_json(json_array_get(json_object_get(document, "matches"), i), &flow, blocks);
        arena_free(&arena);
    }
}
