/* The guarantees of rectification, on programs of random graphs. */
#include "graphs.h"

#include "analysis/compare.h"
#include "analysis/rectify.h"
#include "analysis/uniform.h"
#include "base/digest.h"
#include "base/text.h"

enum { PROGRAMS = 120, FUNCTIONS = 8, TARGETS = 3 };

typedef struct {
    Graph graphs[FUNCTIONS];
    MappedBlock sizes[MOST_BLOCKS];
    MappedSite site;
    ProgramMap map;
    Profile training, exact, sample;
} Program;

static const char *name_of(size_t function)
{
    return LIST("main", "b", "c", "d", "e", "f", "g", "h")[function];
}

static void add_counts(Profile *profile, const MappedFunction *mapped, uint64_t *counters,
                       const uint64_t *targets)
{
    ValueCount values[TARGETS];
    ValueSite site = {.items = values};
    Function function = {.name = mapped->name,
                         .id = mapped->id,
                         .hash = mapped->hash,
                         .counters[COUNTERS_FLOW] = {counters, mapped->counter_count},
                         .sites[VALUES_CALL_TARGET] = {&site, 1}};
    Error error;

    for (size_t i = 0; i < TARGETS; i++)
        if (targets[i])
            values[site.count++] = (ValueCount){digest_name(name_of(i)), targets[i]};
    profile->kind = PROFILE_LLVM_IR;
    assert_true(profile_add_function(profile, &function, &error));
}

/* Each workload shuns other branches, and calls some functions never. The first block calls one of
 * two targets. */
static void run(Program *program, Profile *profile, uint64_t most_calls, uint64_t *seed)
{
    for (size_t i = 0; i < FUNCTIONS; i++) {
        Graph *graph = &program->graphs[i];
        uint64_t calls = !i ? 1 : next_random(seed) % most_calls >> next_random(seed) % 10;
        uint64_t targets[TARGETS] = {0}, rare = 1 + next_random(seed) % (TARGETS - 1);

        memset(graph->counts, 0, sizeof graph->counts);
        graph->shunned = next_random(seed);
        graph->shunned &= next_random(seed);
        for (uint64_t call = 0; call < calls; call++)
            walk(graph, BLOCK_ENTRY, SIZE_MAX);
        flow_project(&(Flow){&graph->function, graph->counts}, graph->counters);
        targets[0] =
            flow_blocks(&profile->arena, &(Flow){&graph->function, graph->counts})[BLOCK_FIRST];
        targets[rare] = targets[0] / 4;
        targets[0] -= targets[rare];
        add_counts(profile, &graph->function, graph->counters, targets);
    }
}

static uint64_t thinned(uint64_t count, uint64_t one_in, uint64_t *seed)
{
    uint64_t kept = 0;

    while (count--)
        kept += next_random(seed) % one_in == 0;
    return kept;
}

static const Function *find(const Profile *profile, size_t function)
{
    return profile_find(profile, 0, digest_name(name_of(function)), function);
}

static uint64_t calls_to(const Function *function, size_t target)
{
    const ValueSite *site = function ? function->sites[VALUES_CALL_TARGET].items : NULL;

    for (size_t i = 0; site && i < site->count; i++)
        if (site->items[i].value == digest_name(name_of(target)))
            return site->items[i].count;
    return 0;
}

static void take_sample(Program *program, uint64_t one_in, uint64_t seed)
{
    profile_free(&program->sample);
    for (size_t i = 0; i < FUNCTIONS; i++) {
        const Function *exact = find(&program->exact, i);
        uint64_t counters[MOST_EDGES], targets[TARGETS];

        for (size_t j = 0; j < exact->counters[COUNTERS_FLOW].count; j++)
            counters[j] = thinned(exact->counters[COUNTERS_FLOW].items[j], one_in, &seed);
        for (size_t j = 0; j < TARGETS; j++)
            targets[j] = thinned(calls_to(exact, j), one_in, &seed);
        add_counts(&program->sample, &program->graphs[i].function, counters, targets);
    }
}

static void make_program(Program *program, uint64_t seed, uint64_t one_in)
{
    *program = (Program){.site = {VALUES_CALL_TARGET, {.block = BLOCK_FIRST}, "", "", 0}};
    for (uint32_t block = BLOCK_FIRST; block < MOST_BLOCKS; block++)
        program->sizes[block].size = 1 + block % 5;
    for (size_t i = 0; i < FUNCTIONS; i++) {
        MappedFunction *mapped = &program->graphs[i].function;

        make_graph(&program->graphs[i], seed * FUNCTIONS + i);
        mapped->name = name_of(i);
        mapped->id = digest_name(mapped->name);
        mapped->hash = i;
        mapped->blocks.items = program->sizes;
        mapped->blocks.count = mapped->block_count;
        mapped->sites.items = &program->site;
        mapped->sites.count = mapped->site_counts[VALUES_CALL_TARGET] = 1;
        for (size_t edge = 0; edge < mapped->edges.count; edge++)
            mapped->counter_count += mapped->edges.items[edge].counted;
        *ARRAY_ADD(&program->map.arena, &program->map.functions) = *mapped;
    }
    run(program, &program->training, 300, &seed);
    run(program, &program->exact, 3000, &seed);
    take_sample(program, one_in, seed);
}

static void free_program(Program *program)
{
    profile_free(&program->training);
    profile_free(&program->exact);
    profile_free(&program->sample);
    program_map_free(&program->map);
}

static Rectification rectify(Program *program, RectifyMethod method, Taking assumed)
{
    RectifyRequest request = {method, assumed, .map = &program->map, .sample_name = "a",
                              .prior_name = "b"};
    Rectification result;
    Error error;

    if (!profile_rectify(&program->sample, &program->training, &request, &result, &error))
        fail_msg("%s", error.message);
    return result;
}

static Flow flow_of(Program *program, const Profile *profile, size_t function)
{
    static const uint64_t zeros[MOST_EDGES];
    const Function *found = find(profile, function);
    Flow flow;

    assert_true(flow_expand(&program->map.arena, &program->graphs[function].function,
                            found ? found->counters[COUNTERS_FLOW].items : zeros, NULL, &flow));
    return flow;
}

static double overlap(const Program *program)
{
    ProfileDifference difference = {0};
    Error error;

    assert_true(profiles_compare(&program->exact, &program->sample, &difference, &error));

    double result = difference.overlap;
    profile_difference_free(&difference);
    return result;
}

static void check_guarantees(RectifyMethod method, Taking taking)
{
    for (uint64_t seed = 0; seed < PROGRAMS; seed++) {
        Program program;
        Flow seen[FUNCTIONS];

        make_program(&program, seed, UINT64_C(2) << seed % 14);
        for (size_t i = 0; i < FUNCTIONS; i++)
            seen[i] = flow_of(&program, &program.sample, i);
        if (taking == TAKEN_IN_BURSTS)
            program.sample.sampling = (Sampling){.files = 1, .least_rate = 1, .bursts = 1 + seed};
        rectify(&program, method, TAKEN_SINGLY);
        for (size_t i = 0; i < FUNCTIONS; i++) {
            Flow after = flow_of(&program, &program.sample, i),
                 prior = flow_of(&program, &program.training, i);
            const uint64_t *blocks = flow_blocks(&program.map.arena, &after);
            const uint64_t *prior_blocks = flow_blocks(&program.map.arena, &prior);

            assert_conserved(&after);
            for (size_t edge = 0; edge < after.function->edges.count; edge++) {
                const MappedEdge *mapped = &after.function->edges.items[edge];
                bool sampled = mapped->counted && seen[i].edges[edge] > 0;

                assert_true(blocks[mapped->from] || !(sampled || prior_blocks[mapped->from]));
                assert_true(method == RECTIFY_PAPER || after.edges[edge] ||
                            !(sampled || prior.edges[edge]));
            }
            assert_true(blocks[BLOCK_ENTRY] || !blocks[BLOCK_FIRST]);
        }
        free_program(&program);
    }
}

TEST(no_count_is_negative_and_nothing_known_to_run_is_cold)
{
    check_guarantees(RECTIFY_FLOW, TAKEN_SINGLY);
    check_guarantees(RECTIFY_FLOW, TAKEN_IN_BURSTS);
    check_guarantees(RECTIFY_PAPER, TAKEN_SINGLY);
}

TEST(an_exact_profile_comes_out_unchanged)
{
    for (uint64_t seed = 0; seed < PROGRAMS; seed++) {
        Program program;

        make_program(&program, seed, 1);
        assert_int_equal(rectify(&program, RECTIFY_FLOW, TAKEN_UNKNOWN).changed, 0);
        for (size_t i = 0; i < FUNCTIONS; i++) {
            const Function *before = find(&program.exact, i), *after = find(&program.sample, i);

            assert_memory_equal(after->counters[COUNTERS_FLOW].items,
                                before->counters[COUNTERS_FLOW].items,
                                before->counters[COUNTERS_FLOW].count * sizeof(uint64_t));
            assert_int_equal(calls_to(after, 0), calls_to(before, 0));
        }
        free_program(&program);
    }
}

TEST(a_sample_is_known_for_one)
{
    size_t recognized = 0;

    for (uint64_t seed = 0; seed < PROGRAMS; seed++) {
        Program program;

        make_program(&program, seed, 100);
        recognized += rectify(&program, RECTIFY_FLOW, TAKEN_UNKNOWN).taken == TAKEN_SINGLY;
        free_program(&program);
    }
    assert_true(recognized > 0.9 * PROGRAMS);
}

TEST(call_targets_are_kept_and_add_up_to_their_block)
{
    for (uint64_t seed = 0; seed < PROGRAMS; seed++) {
        Program program;

        make_program(&program, seed, 50);
        rectify(&program, RECTIFY_FLOW, TAKEN_SINGLY);
        for (size_t i = 0; i < FUNCTIONS; i++) {
            Flow flow = flow_of(&program, &program.sample, i);
            uint64_t sum = 0, block = flow_blocks(&program.map.arena, &flow)[BLOCK_FIRST];

            for (size_t target = 0; target < TARGETS; target++) {
                uint64_t calls = calls_to(find(&program.sample, i), target);

                assert_true(calls || block < TARGETS ||
                            !calls_to(find(&program.training, i), target));
                sum += calls;
            }
            assert_true(sum == block || !sum);
        }
        free_program(&program);
    }
}

TEST(the_prior_yields_as_samples_grow_and_flow_comes_closer_than_the_paper)
{
    static const uint64_t rates[] = {2000, 200, 20, 2};
    double last_share = PROGRAMS;

    for (size_t rate = 0; rate < COUNT_OF(rates); rate++) {
        double share = 0, by_flow = 0, by_paper = 0, raw = 0;

        for (uint64_t seed = 0; seed < PROGRAMS; seed++) {
            Program program;

            make_program(&program, seed, rates[rate]);
            take_sample(&program, rates[rate], seed);
            raw += overlap(&program);
            share += rectify(&program, RECTIFY_FLOW, TAKEN_SINGLY).prior_share;
            by_flow += overlap(&program);
            take_sample(&program, rates[rate], seed);
            rectify(&program, RECTIFY_PAPER, TAKEN_SINGLY);
            by_paper += overlap(&program);
            free_program(&program);
        }
        assert_true(share < last_share);
        /* These priors are all but unrelated, so hedging with them may cost a little. */
        assert_true(by_flow > by_paper && by_flow > raw - 0.015 * PROGRAMS);
        last_share = share;
    }
    /* Not nothing: many of these functions have only a few counts, even when half are kept. */
    assert_true(last_share < 0.06 * PROGRAMS);
}

/* Block 3 is a loop, which the prior enters once for 50 trips. */
TEST(a_loop_whose_entry_was_missed_keeps_its_trip_count)
{
    MappedEdge edges[] = {{BLOCK_ENTRY, 2, false, false},
                          {2, 3, false, false},
                          {3, 3, true, false},
                          {3, BLOCK_EXIT, true, false}};
    Program program = {0};

    program.graphs[1].function = (MappedFunction){"b",
                                                  .id = digest_name("b"),
                                                  .hash = 1,
                                                  .block_count = 4,
                                                  .counter_count = 2,
                                                  .edges = {edges, COUNT_OF(edges), 0}};
    *ARRAY_ADD(&program.map.arena, &program.map.functions) = program.graphs[1].function;
    add_counts(&program.training, &program.graphs[1].function, (uint64_t[]){5000, 100},
               (uint64_t[TARGETS]){0});
    add_counts(&program.sample, &program.graphs[1].function, (uint64_t[]){20, 0},
               (uint64_t[TARGETS]){0});
    rectify(&program, RECTIFY_FLOW, TAKEN_SINGLY);

    Flow flow = flow_of(&program, &program.sample, 1);
    assert_in_range(flow.edges[2] / flow.edges[1], 45, 55);
    free_program(&program);
}

TEST(uniform_samples_favour_large_blocks_and_conserve_flow)
{
    for (uint64_t seed = 0; seed < PROGRAMS; seed++) {
        Program program;
        Error error;

        make_program(&program, seed, 1);
        assert_true(profile_sample_uniformly(&program.sample, &program.map, 0.1, seed, &error));
        for (size_t i = 0; i < FUNCTIONS; i++) {
            Flow flow = flow_of(&program, &program.sample, i),
                 exact = flow_of(&program, &program.exact, i);

            assert_conserved(&flow);
            assert_int_equal(calls_to(find(&program.sample, i), 0), 0);
            /* Its one block has three instructions. */
            if (flow.function->block_count == BLOCK_FIRST + 1 && flow.function->edges.count == 2 &&
                exact.edges[0] > 1000)
                assert_in_range(100 * flow.edges[0] / exact.edges[0], 22, 38);
        }
        free_program(&program);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_count_is_negative_and_nothing_known_to_run_is_cold),
        cmocka_unit_test(an_exact_profile_comes_out_unchanged),
        cmocka_unit_test(a_sample_is_known_for_one),
        cmocka_unit_test(call_targets_are_kept_and_add_up_to_their_block),
        cmocka_unit_test(the_prior_yields_as_samples_grow_and_flow_comes_closer_than_the_paper),
        cmocka_unit_test(a_loop_whose_entry_was_missed_keeps_its_trip_count),
        cmocka_unit_test(uniform_samples_favour_large_blocks_and_conserve_flow),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
