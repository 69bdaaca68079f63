/* The algebra of merging, on seeded random profiles. */
#include "profiles.h"

#include <string.h>

#define ORDINARY (UINT64_C(1) << 44)

enum { INPUTS = 6, SEEDS = 140 };

__extension__ typedef unsigned __int128 Wide;

static Weight weight(double factor)
{
    Weight result;
    Error error;

    assert_true(weight_of(factor, &result, &error));
    return result;
}

static void add(Sum *sum, const Profile *profile, Weight by)
{
    Error error;

    assert_true(sum_add_profile(sum, profile, "input", by, &error));
}

/* Through the format's own reader, which has its own way into a sum. */
static void add_encoded(Sum *sum, Profile *profile, Weight by)
{
    ProfileFile file = encode(profile, (ProfileTarget){0});
    Error error;

    assert_true(profile_decode_into(&file, "input", by, NULL, sum, &error));
}

static Profile finish(Sum *sum)
{
    Profile profile = {0};
    Error error;

    assert_true(sum_finish(sum, NULL, &profile, &error));
    return profile;
}

static void assert_same_sum(Sum *a, Sum *b)
{
    Profile first = finish(a), second = finish(b);

    assert_same_profile(&first, &second);
    profile_free(&first);
    profile_free(&second);
}

TEST(neither_order_nor_grouping_shows_in_the_result)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        Sum whole = {0}, parts[3] = {0};
        Profile inputs[INPUTS];
        Weight weights[INPUTS];
        uint64_t dice = seed;
        Error error;

        for (size_t i = 0; i < INPUTS; i++) {
            /* Every other seed saturates. */
            inputs[i] = random_profile(sorts[seed % COUNT_OF(sorts)],
                                       seed % 2 ? INT64_MAX : ORDINARY, next_random(&dice));
            weights[i] = i % 2 ? WEIGHT_ONE : weight((double)(1 + next_random(&dice) % 9999) / 777);
            add(&whole, &inputs[i], weights[i]);
        }
        for (size_t i = INPUTS; i--;) {
            add_encoded(&parts[next_random(&dice) % 3], &inputs[i], weights[i]);
            profile_free(&inputs[i]);
        }
        for (size_t i = 2; i; i--) {
            assert_true(sum_absorb(&parts[i - 1], &parts[i], &error));
            sum_free(&parts[i]);
        }
        assert_same_sum(&whole, &parts[0]);
    }
}

static uint64_t expected_count(const Profile *inputs, const uint64_t *thousandths,
                               const Function *total, int kind, size_t index)
{
    uint64_t bits = 0, first = 0;
    Wide sum = 0;

    for (size_t i = 0; i < INPUTS; i++) {
        const Function *function = profile_find(&inputs[i], 0, total->id, total->hash);
        uint64_t count = function ? function->counters[kind].items[index] : 0;

        sum += (Wide)count * thousandths[i];
        bits |= count;
        first = count && (!first || count < first) ? count : first;
    }
    if (kind == COUNTERS_FIRST_RUN)
        return first;
    if (kind == COUNTERS_ALIGNMENT || kind == COUNTERS_CONDITIONS || kind == COUNTERS_PATHS)
        return bits;
    sum = sum && sum < 500 ? 1 : (sum + 500) / 1000;
    return sum > UINT64_MAX - 2 ? UINT64_MAX - 2 : (uint64_t)sum;
}

TEST(each_counter_is_the_exact_weighted_sum_rounded_once)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        Profile inputs[INPUTS];
        uint64_t thousandths[INPUTS], dice = seed;
        Sum sum = {0};

        for (size_t i = 0; i < INPUTS; i++) {
            inputs[i] = random_profile(sorts[seed % COUNT_OF(sorts)],
                                       seed % 2 ? INT64_MAX : 1 << 20, next_random(&dice));
            thousandths[i] = seed % 3 ? 1 + next_random(&dice) % 4000 : 1000;
            add_encoded(&sum, &inputs[i], weight((double)thousandths[i] / 1000));
        }

        Profile total = finish(&sum);
        assert_in_range(total.functions.count, 8, 2 * FUNCTIONS);
        for (size_t i = 0; i < total.functions.count; i++) {
            const Function *function = &total.functions.items[i];

            for (int kind = 0; kind < COUNTER_KIND_COUNT; kind++)
                for (size_t j = 0; j < function->counters[kind].count; j++)
                    assert_int_equal(function->counters[kind].items[j],
                                     expected_count(inputs, thousandths, function, kind, j));
        }
        for (size_t i = 0; i < INPUTS; i++)
            profile_free(&inputs[i]);
        profile_free(&total);
    }
}

TEST(ten_tenths_are_one_and_a_weight_of_three_is_three_times)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        /* Traces and GCC's runs are counted, not weighed. */
        Profile profile = random_profile(sorts[seed % 2 * 3], ORDINARY, seed);
        Sum tenths = {0}, one = {0}, thrice = {0}, three = {0};

        for (int i = 0; i < 10; i++)
            add(&tenths, &profile, weight(0.1));
        add(&one, &profile, WEIGHT_ONE);
        assert_same_sum(&tenths, &one);
        for (int i = 0; i < 3; i++)
            add(&thrice, &profile, WEIGHT_ONE);
        add(&three, &profile, weight(3));
        assert_same_sum(&thrice, &three);
        profile_free(&profile);
    }
}

TEST(a_refused_input_changes_nothing)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        Sort sort = sorts[seed % COUNT_OF(sorts)];
        Profile good = random_profile(sort, ORDINARY, seed),
                bad = random_profile(sort, ORDINARY, seed + SEEDS);
        Profile alien = random_profile(sorts[(seed + 1) % COUNT_OF(sorts)], ORDINARY, seed);
        ProfileFile cut =
            encode(&bad, (ProfileTarget){.format = sort.gcc_version ? FORMAT_GCDA : FORMAT_TEXT});
        ProfileFile other = encode(&alien, (ProfileTarget){0});
        Sum troubled = {0}, calm = {0};
        Error error;

        /* Text is cut before the counters of its last function. */
        do
            cut.counts.size--;
        while (!sort.gcc_version &&
               !text_starts_with((const char *)cut.counts.data + cut.counts.size, "# Counter"));
        assert_false(profile_decode_into(&cut, "cut", WEIGHT_ONE, NULL, &troubled, &error));
        add(&troubled, &good, WEIGHT_ONE);
        assert_false(profile_decode_into(&cut, "cut", WEIGHT_ONE, NULL, &troubled, &error));
        assert_false(profile_decode_into(&other, "alien", WEIGHT_ONE, NULL, &troubled, &error));
        assert_int_equal(error.code, ERROR_MISMATCH);
        add_encoded(&troubled, &good, WEIGHT_ONE);
        add(&calm, &good, WEIGHT_ONE);
        add(&calm, &good, WEIGHT_ONE);
        assert_same_sum(&troubled, &calm);
        profile_free(&good);
        profile_free(&bad);
        profile_free(&alien);
    }
}

TEST(the_sample_of_traces_is_bounded_and_the_same_in_any_order)
{
    enum { TRACES = 3 * TRACES_KEPT };
    TraceSample samples[2] = {0};
    Profile profiles[2] = {0};

    for (int side = 0; side < 2; side++) {
        for (uint64_t i = 0; i < TRACES; i++) {
            uint64_t ids[] = {(side ? TRACES - 1 - i : i) / 2};

            assert_true(traces_add(&samples[side], (Trace){1, {ids, 1}}));
        }
        assert_true(samples[side].cut);
        assert_true(traces_copy_to(&samples[side], &profiles[side]));
        assert_int_equal(profiles[side].traces.count, TRACES_KEPT);
    }
    for (size_t i = 0; i < profiles[0].traces.count && i < profiles[1].traces.count; i++) {
        assert_int_equal(profiles[0].traces.items[i].ids.items[0],
                         profiles[1].traces.items[i].ids.items[0]);
        assert_int_equal(profiles[1].traces.items[i].weight, 2);
    }
    for (int side = 0; side < 2; side++) {
        traces_free(&samples[side]);
        profile_free(&profiles[side]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(neither_order_nor_grouping_shows_in_the_result),
        cmocka_unit_test(each_counter_is_the_exact_weighted_sum_rounded_once),
        cmocka_unit_test(ten_tenths_are_one_and_a_weight_of_three_is_three_times),
        cmocka_unit_test(a_refused_input_changes_nothing),
        cmocka_unit_test(the_sample_of_traces_is_bounded_and_the_same_in_any_order),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
