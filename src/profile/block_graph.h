/* A function's edges, arranged for walking. */
#ifndef HONE_PROFILE_BLOCK_GRAPH_H
#define HONE_PROFILE_BLOCK_GRAPH_H

#include "profile/program_map.h"

/* Each block's edges in and out, as lists of indices plus one, and the blocks in reverse postorder.
 */
typedef struct {
    const MappedEdge *edges;
    size_t *first_in, *first_out, *next_in, *next_out;
    uint32_t *order, *rank;
    size_t first; /* in `order`, of the blocks that the entry leads to */
} BlockGraph;

#define EACH_IN(graph, block, i)                                                                   \
    for (size_t i = (graph)->first_in[block]; (i)--; (i) = (graph)->next_in[i])
#define EACH_OUT(graph, block, i)                                                                  \
    for (size_t i = (graph)->first_out[block]; (i)--; (i) = (graph)->next_out[i])

/* The function must have blocks. False when the arena is exhausted. */
bool block_graph_make(Arena *arena, const MappedFunction *function, BlockGraph *graph);
bool block_graph_leads_back(const BlockGraph *graph, size_t edge);

#endif
