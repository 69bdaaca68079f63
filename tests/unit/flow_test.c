/* The flow solver, against random walks through random graphs. */
#include "graphs.h"

static Flow expand(Arena *arena, Graph *graph)
{
    Flow flow = {&graph->function, graph->counts};

    flow_project(&flow, graph->counters);
    assert_true(flow_expand(arena, &graph->function, graph->counters, graph->arrivals, &flow));
    return flow;
}

TEST(whole_calls_are_expanded_exactly_and_need_no_repair)
{
    for (uint64_t seed = 0; seed < GRAPHS; seed++) {
        Arena arena = {0};
        Graph graph;

        make_graph(&graph, seed);
        for (int call = 0; call < 20; call++)
            walk(&graph, BLOCK_ENTRY, SIZE_MAX);

        Flow flow = expand(&arena, &graph);
        assert_int_equal(flow_blocks(&arena, &flow)[BLOCK_ENTRY], 20);
        assert_true(flow_repair(&arena, &flow));
        assert_memory_equal(flow.edges, graph.counts, graph.function.edges.count * sizeof(int64_t));
        arena_free(&arena);
    }
}

TEST(bursts_are_expanded_exactly_and_repaired_without_making_anything_cold)
{
    for (uint64_t seed = 0; seed < GRAPHS; seed++) {
        Arena arena = {0};
        Graph graph;

        make_graph(&graph, seed);
        for (uint64_t burst = 0; burst <= seed % 9; burst++)
            walk(&graph,
                 BLOCK_FIRST +
                     next_random(&graph.seed) % (graph.function.block_count - BLOCK_FIRST),
                 1 + next_random(&graph.seed) % 30);

        Flow flow = expand(&arena, &graph);
        assert_memory_equal(flow.edges, graph.counts, graph.function.edges.count * sizeof(int64_t));
        assert_true(flow_repair(&arena, &flow));
        assert_conserved(&flow);
        assert_true(flow.edges[0] > 0);
        for (size_t i = 0; i < graph.function.edges.count; i++)
            assert_true(flow.edges[i] || !graph.counts[i]);
        arena_free(&arena);
    }
}

TEST(any_counters_can_be_restored)
{
    size_t restored = 0;

    for (uint64_t seed = 0; seed < GRAPHS; seed++) {
        Arena arena = {0};
        Graph graph;
        Flow flow;
        bool changed;

        make_graph(&graph, seed);
        for (size_t i = 0; i < MOST_EDGES; i++)
            graph.counters[i] = next_random(&graph.seed) >> (16 + next_random(&graph.seed) % 48);
        assert_true(flow_restore(&arena, &graph.function, graph.counters, &changed));
        assert_true(flow_expand(&arena, &graph.function, graph.counters, NULL, &flow));
        assert_conserved(&flow);
        restored += changed;
        arena_free(&arena);
    }
    assert_true(restored > GRAPHS / 4);
}

/* Block 3 is entered 5 times too seldom. A new way in would be shorter, but it never ran. */
TEST(the_change_goes_where_counts_are_large)
{
    MappedEdge edges[] = {{.from = 0, .to = 2}, {.from = 2, .to = 4}, {.from = 4, .to = 3},
                          {.from = 2, .to = 3}, {.from = 3, .to = 1}, {.from = 2, .to = 1}};
    MappedFunction function = {.block_count = 5, .edges = {edges, COUNT_OF(edges), 0}};
    int64_t counts[] = {1003, 1000, 1000, 0, 1005, 3};
    Arena arena = {0};

    assert_true(flow_repair(&arena, &(Flow){&function, counts}));
    assert_conserved(&(Flow){&function, counts});
    assert_int_equal(counts[3], 0);
    assert_int_equal(counts[5], 3);
    arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(whole_calls_are_expanded_exactly_and_need_no_repair),
        cmocka_unit_test(bursts_are_expanded_exactly_and_repaired_without_making_anything_cold),
        cmocka_unit_test(any_counters_can_be_restored),
        cmocka_unit_test(the_change_goes_where_counts_are_large),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
