/* libhone's promises, through its public header alone. */
#include "unit.h"

#include <hone/hone.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char caller[] = ":ir\n:temporal_prof_traces\n1\n1\n3\nf,_Z1gv,\n"
                             "f\n7\n2\n10\n0\n1\n0\n1\n2\n** External Symbol **:1\n_Z1gv:9\n"
                             "_Z1gv\n8\n1\n9\n";
static const char other[] = ":ir\nf\n7\n2\n5\n5\n1\n0\n1\n0\n";

static void assert_error(hone_error *error, hone_error_kind kind, const char *part)
{
    assert_non_null(error);
    assert_int_equal(hone_error_get_kind(error), kind);
    assert_non_null(strstr(hone_error_message(error), part));
    hone_error_free(error);
}

static hone_profile *profile_of(const char *text)
{
    hone_profile *profile;

    assert_null(hone_profile_read_memory(text, strlen(text), "text", NULL, &profile));
    return profile;
}

static uint64_t total_of(const hone_profile *profile)
{
    hone_summary summary = {.size = sizeof summary};

    hone_profile_summary(profile, &summary);
    return summary.total;
}

TEST(all_of_a_profile_can_be_read_out)
{
    hone_profile *profile = profile_of(caller);
    hone_function function = {.size = sizeof function};
    hone_site site = {.size = sizeof site};
    const uint64_t *numbers;
    uint64_t weight;

    assert_true(hone_profile_function(profile, 1, &function));
    assert_string_equal(function.name, "f");
    assert_int_equal(function.hash, 7);
    assert_int_equal(hone_profile_counters(profile, 1, HONE_COUNTERS_FLOW, &numbers), 2);
    assert_int_equal(numbers[0], 10);
    assert_true(hone_profile_site(profile, 1, HONE_VALUES_CALL_TARGET, 0, &site));
    assert_int_equal(site.executions, 10);
    assert_string_equal(hone_profile_name(profile, site.values[0].value), "_Z1gv");
    assert_int_equal(site.values[1].value, 0);
    assert_int_equal(hone_profile_trace(profile, 0, &numbers, &weight), 2);
    assert_int_equal(numbers[0], function.id);
    assert_int_equal(weight, 3);
    hone_profile_free(profile);
}

TEST(what_is_not_there_is_said_to_be_absent)
{
    hone_profile *profile = profile_of(caller);
    hone_site site = {.size = sizeof site};
    const uint64_t *numbers;

    assert_false(
        hone_profile_function(profile, 2, &(hone_function){.size = sizeof(hone_function)}));
    assert_int_equal(hone_profile_counters(profile, 2, HONE_COUNTERS_FLOW, &numbers), 0);
    assert_int_equal(hone_profile_counters(profile, 0, HONE_COUNTERS_PATHS, &numbers), 0);
    assert_false(hone_profile_site(profile, 1, HONE_VALUES_CALL_TARGET, 1, &site));
    assert_int_equal(hone_profile_trace(profile, 1, &numbers, &(uint64_t){0}), 0);
    assert_null(hone_profile_binary_id(profile, 0));
    assert_null(hone_profile_name(profile, 12345));
    hone_profile_free(profile);
    hone_profile_free(NULL);
    hone_merge_free(NULL);
    hone_diff_free(NULL);
    hone_error_free(NULL);
}

TEST(a_merge_goes_on_after_a_refusal_and_not_after_its_end)
{
    hone_profile *part = profile_of(other), *sum;
    hone_merge *merge;

    assert_null(hone_merge_new(NULL, &merge));
    assert_null(hone_merge_add_memory(merge, caller, strlen(caller), "a", 2));
    assert_error(hone_merge_add_memory(merge, other, 12, "cut", 1), HONE_ERROR_FAILED, "cut");
    assert_error(hone_merge_add_memory(merge, ":fe\nf\n7\n1\n1\n", 12, "fe", 1),
                 HONE_ERROR_MISMATCH, "front-end");
    assert_error(hone_merge_add_memory(merge, "adcg", 4, "../a.gcda", 1), HONE_ERROR_ARGUMENT,
                 "within its folder");
    assert_error(hone_merge_add_profile(merge, part, NAN), HONE_ERROR_ARGUMENT, "weight");
    assert_null(hone_merge_add_profile(merge, part, 0.2));
    assert_null(hone_merge_finish(merge, &sum));
    assert_int_equal(total_of(sum), 2 * 19 + 2);
    assert_int_equal(hone_merge_added(merge), 2);
    assert_error(hone_merge_add_profile(merge, part, 1), HONE_ERROR_ARGUMENT, "ended");
    hone_merge_free(merge);
    hone_profile_free(part);
    hone_profile_free(sum);
}

TEST(structs_of_older_and_newer_releases_are_served)
{
    hone_profile *profile = profile_of(other);
    hone_summary older = {.size = offsetof(hone_summary, total), .total = 77};
    struct {
        hone_options known;
        uint64_t later;
    } newer = {{.size = sizeof newer}, 0};
    hone_merge *merge;

    hone_profile_summary(profile, &older);
    assert_int_equal(older.functions, 1);
    assert_int_equal(older.total, 77);
    assert_null(hone_merge_new(&newer.known, &merge));
    hone_merge_free(merge);
    newer.later = 1;
    assert_error(hone_merge_new(&newer.known, &merge), HONE_ERROR_ARGUMENT, "newer");
    assert_null(merge);
    hone_profile_free(profile);
}

static bool stop_at_once(void *context)
{
    (void)context;
    return true;
}

static void count_warning(void *context, hone_message_kind kind, const char *text)
{
    *(int *)context += kind == HONE_MESSAGE_WARNING && strstr(text, "temporal");
}

TEST(the_caller_hears_warnings_and_can_stop_a_merge)
{
    char path[] = "api-test-XXXXXX";
    hone_profile *profile = profile_of(caller), *copy;
    int warnings = 0;
    hone_options options = {.size = sizeof options,
                            .on_message = count_warning,
                            .context = &warnings,
                            .llvm_release = 15};
    unsigned version;

    close(mkstemp(path));
    assert_null(hone_profile_write(profile, path, &options, &version));
    assert_int_equal(version, 8);
    assert_int_equal(warnings, 1);
    assert_null(hone_profile_read(path, NULL, &copy));
    assert_int_equal(total_of(copy), 19);
    hone_profile_free(copy);
    options.should_stop = stop_at_once;
    assert_error(hone_profile_read(path, &options, &copy), HONE_ERROR_STOPPED, "");
    assert_null(copy);
    hone_profile_free(profile);
    unlink(path);
}

TEST(a_diff_outlives_its_profiles)
{
    hone_profile *a = profile_of(caller), *b = profile_of(other);
    hone_difference difference = {.size = sizeof difference};
    hone_diff *diff;

    assert_null(hone_diff_new(a, b, &diff));
    hone_profile_free(a);
    hone_profile_free(b);
    assert_true(hone_diff_function(diff, 1, &difference));
    assert_string_equal(difference.name, "_Z1gv");
    assert_true(difference.in_other == SIZE_MAX);
    assert_false(hone_diff_function(diff, 2, &difference));
    hone_diff_free(diff);
}

/* Table 3 of Wu et al., "Simple Profile Rectifications Go a Long Way". */
TEST(the_papers_example_has_a_rank_correlation_of_minus_0_4)
{
    const double accuracies[] = {0.89, 0.93, 0.90, 0.86}, speedups[] = {1.1, 1.08, 1.2, 1.15};
    double coefficient;

    assert_null(hone_rank_correlation(accuracies, speedups, 4, &coefficient));
    assert_true(fabs(coefficient + 0.4) < 1e-12);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(all_of_a_profile_can_be_read_out),
        cmocka_unit_test(what_is_not_there_is_said_to_be_absent),
        cmocka_unit_test(a_merge_goes_on_after_a_refusal_and_not_after_its_end),
        cmocka_unit_test(structs_of_older_and_newer_releases_are_served),
        cmocka_unit_test(the_caller_hears_warnings_and_can_stop_a_merge),
        cmocka_unit_test(a_diff_outlives_its_profiles),
        cmocka_unit_test(the_papers_example_has_a_rank_correlation_of_minus_0_4),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
