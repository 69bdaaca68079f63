#include "profile/skeleton.h"

bool mapped_has_fingerprints(const MappedFunction *function)
{
    return function && function->block_count > BLOCK_FIRST &&
           function->blocks.count == function->block_count;
}

uint64_t mapped_block_digest(const MappedFunction *function, uint32_t block)
{
    const MappedBlock *mapped = &function->blocks.items[block];
    uint64_t digest = mapped->fingerprint;

    for (size_t i = 0; i < mapped->anchor_count; i++)
        digest = table_mix(digest, function->anchors.items[mapped->first_anchor + i]);
    return digest;
}

static bool only_passes_on(const MappedFunction *function, const BlockGraph *graph, uint32_t block)
{
    size_t in = graph->first_in[block], out = graph->first_out[block];

    return block >= BLOCK_FIRST && function->blocks.items[block].size <= 1 && in && out &&
           !graph->next_in[in - 1] && !graph->next_out[out - 1] &&
           graph->edges[out - 1].to != BLOCK_EXIT;
}

bool skeleton_make(Arena *arena, const MappedFunction *function, Skeleton *skeleton)
{
    const MappedEdge *edges = function->edges.items;
    size_t count = function->edges.count, link_count = 0;
    MappedEdge *links = arena_alloc(arena, count, sizeof *links);
    bool *kept = arena_alloc(arena, function->block_count, sizeof *kept);
    size_t *link_of = arena_alloc(arena, count, sizeof *link_of);
    BlockGraph whole;

    if (!links || !kept || !link_of || !block_graph_make(arena, function, &whole))
        return false;
    for (uint32_t block = 0; block < function->block_count; block++)
        kept[block] = !only_passes_on(function, &whole, block);
    for (size_t i = 0; i < count; i++)
        link_of[i] = NO_LINK;
    for (size_t i = 0; i < count; i++) {
        size_t last = i;

        if (!kept[edges[i].from])
            continue;
        for (link_of[i] = link_count; !kept[edges[last].to]; link_of[last] = link_count)
            last = whole.first_out[edges[last].to] - 1;
        links[link_count++] =
            (MappedEdge){.from = edges[i].from, .to = edges[last].to, .fake = edges[i].fake};
    }
    *skeleton = (Skeleton){
        .function = function,
        .linked = {.block_count = function->block_count, .edges = {links, link_count, 0}},
        .kept = kept,
        .link_of = link_of};
    return block_graph_make(arena, &skeleton->linked, &skeleton->graph);
}

uint64_t mapped_shape(Arena *arena, const MappedFunction *function)
{
    uint64_t *places = arena_alloc(arena, function->block_count, sizeof *places), shape = 0;
    Skeleton skeleton = {0};

    if (!mapped_has_fingerprints(function))
        return function->hash;
    if (!places || !skeleton_make(arena, function, &skeleton) || !skeleton.graph.first_out)
        return 0;
    for (uint32_t block = 0; block < function->block_count; block++)
        if (skeleton.kept[block])
            places[block] = shape = table_mix(shape + 1, mapped_block_digest(function, block));

    /* The order of the edges depends on the counters, and so does the number of parallel ones. */
    uint32_t *last_from = arena_alloc(arena, function->block_count, sizeof *last_from);
    for (uint32_t block = 0; last_from && block < function->block_count; block++) {
        EACH_OUT (&skeleton.graph, block, link) {
            uint32_t to = skeleton.graph.edges[link].to;

            if (last_from[to] != block + 1)
                shape += table_mix(table_mix(places[block], places[to]), 0);
            last_from[to] = block + 1;
        }
    }
    return shape;
}
