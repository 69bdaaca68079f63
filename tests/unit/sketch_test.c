#include "unit.h"

#include "analysis/compare.h"
#include "analysis/sketch.h"

#include <math.h>

enum { FUNCTIONS = 2000, COUNTERS = 8 };

/* Counts spread over a thousandfold. `changed` of the functions get other ones. */
static Profile make_profile(uint64_t seed, double changed, uint64_t times)
{
    Profile profile = {.kind = PROFILE_LLVM_IR};
    uint64_t other = ~seed, counts[COUNTERS];
    Error error;

    for (size_t i = 0; i < FUNCTIONS; i++) {
        Function function = {.id = next_random(&seed), .name = "f"};

        for (size_t j = 0; j < COUNTERS; j++) {
            uint64_t draws[] = {next_random(&seed), next_random(&other)};

            counts[j] = times << draws[(double)i < changed * FUNCTIONS] % 10;
        }
        function.counters[COUNTERS_FLOW] = (Counters){counts, COUNTERS};
        assert_true(profile_add_function(&profile, &function, &error));
    }
    return profile;
}

TEST(sketches_tell_the_distance_of_their_profiles)
{
    for (uint64_t seed = 0; seed <= 10; seed++) {
        Profile a = make_profile(seed, 0, 1), b = make_profile(seed, (double)seed / 10, 64);
        ProfileDifference exact = {0};
        Arena arena = {0};
        Sketch sketches[] = {sketch_of_profile(&arena, &a), sketch_of_profile(&arena, &b)}, read;
        Error error;

        assert_true(profiles_compare(&a, &b, &exact, &error));
        assert_true(sketch_decode(&arena, sketch_encode(&arena, &sketches[1]), &read));
        assert_true(fabs(sketch_distance(&sketches[0], &read) - exact.same_code -
                         exact.other_code) <= (seed ? 0.15 : 1e-6));
        profile_difference_free(&exact);
        profile_free(&a);
        profile_free(&b);
        arena_free(&arena);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sketches_tell_the_distance_of_their_profiles),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
