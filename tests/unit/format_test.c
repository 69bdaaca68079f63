/* Round trips and damage, on seeded random profiles. */
#include "unit.h"

#include "base/digest.h"
#include "format/profile_files.h"
#include "profile/merge.h"

#include <string.h>

enum { GCC_11 = 0x4231332a, GCC_12 = 0x4232322a, FLOW_AND_CALL_TAGS = 0x11 };

static void add_random_function(Profile *profile, uint64_t *seed, unsigned number)
{
    bool gcc = profile->kind == PROFILE_GCC;
    uint64_t counts[5], scale = next_random(seed) % 3 ? 1000 : 1;
    ValueCount targets[] = {{gcc ? 1 : digest_name("a.c;f0"), 1 + next_random(seed) % 9}};
    ValueSite sites[] = {{.items = targets, .count = 1, .executions = gcc ? 20 : 0}, {0}};
    Function function = {
        .name = arena_format(&profile->arena, "a.c;f%u", number), .file = "a.c", .hash = number};
    Error error;

    function.id = gcc ? number + 1 : digest_name(function.name);
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        counts[i] = next_random(seed) % scale;
    function.counters[COUNTERS_FLOW] = (Counters){counts, 1 + number % 5};
    function.sites[VALUES_CALL_TARGET] = (ValueSites){sites, number % 3};
    assert_true(profile_add_function(profile, &function, &error));
}

static Profile random_profile(uint32_t gcc_version, uint64_t seed)
{
    Profile profile = {.kind = gcc_version ? PROFILE_GCC : PROFILE_LLVM_IR,
                       .provenance = {"some compiler", "-O2", true}};
    Unit unit = {
        "a.gcda", {"/src", "a.c", "a"}, gcc_version, .counter_tags = FLOW_AND_CALL_TAGS, .runs = 1};
    size_t index;
    Error error;

    if (gcc_version)
        assert_true(profile_add_unit(&profile, &unit, &index, &error));
    for (unsigned number = 0; number < 12; number++)
        add_random_function(&profile, &seed, number);
    return profile;
}

static ProfileFile encode(Arena *arena, Profile *profile, ProfileFormat format)
{
    ProfileFiles files = {0};
    Error error;

    assert_true(profile_encode(arena, profile, format, &files, &error));
    assert_int_equal(files.count, 1);
    return files.count ? files.items[0] : (ProfileFile){0};
}

static void assert_same_bytes(Bytes a, Bytes b)
{
    assert_int_equal(a.size, b.size);
    assert_memory_equal(a.data, b.data, a.size);
}

static const struct {
    ProfileFormat format;
    uint32_t gcc_version;
} formats[] = {{FORMAT_INDEXED, 0}, {FORMAT_TEXT, 0}, {FORMAT_GCDA, GCC_11}, {FORMAT_GCDA, GCC_12}};

TEST(what_is_written_reads_back_the_same)
{
    for (uint64_t seed = 0; seed < 200; seed++) {
        ProfileFormat format = formats[seed % COUNT_OF(formats)].format;
        Profile profile = random_profile(formats[seed % COUNT_OF(formats)].gcc_version, seed),
                copy = {0};
        ProfileFile file = encode(&profile.arena, &profile, format);
        Error error;

        assert_true(profile_decode(&file, &copy, &error));
        assert_int_equal(profile_weight(&copy), profile_weight(&profile));
        assert_true(copy.provenance.lto);

        ProfileFile again = encode(&copy.arena, &copy, format);
        assert_same_bytes(file.counts, again.counts);
        assert_same_bytes(file.map, again.map);
        profile_free(&profile);
        profile_free(&copy);
    }
}

/* The sanitized build turns any overrun here into a failure. */
TEST(damage_gives_an_error_or_a_profile_that_can_be_written)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        Profile profile = random_profile(formats[i].gcc_version, i);
        ProfileFile whole = encode(&profile.arena, &profile, formats[i].format);
        uint64_t seed = i;
        int refused = 0;

        for (int trial = 0; whole.counts.size && trial < 3000; trial++) {
            Profile copy = {0};
            size_t size =
                trial % 4 ? whole.counts.size : 1 + next_random(&seed) % whole.counts.size;
            uint8_t *damaged = arena_copy(&copy.arena, whole.counts.data, size, 1);
            ProfileFile file = {whole.name, {damaged, size}, whole.map};
            Error error = {0};

            damaged[next_random(&seed) % size] = (uint8_t)next_random(&seed);
            if (profile_decode(&file, &copy, &error)) {
                encode(&copy.arena, &copy, FORMAT_FITTING);
            } else {
                assert_true(strlen(error.message) > 10);
                assert_null(strstr(error.message, "out of memory"));
                refused++;
            }
            profile_free(&copy);
        }
        assert_in_range(refused, 500, 3000);
        profile_free(&profile);
    }
}

TEST(sums_saturate_below_llvms_markers)
{
    Profile total = random_profile(0, 1), more = random_profile(0, 2);
    Error error;

    total.functions.items[0].counters[COUNTERS_FLOW].items[0] = COUNT_MAX - 1;
    more.functions.items[0].counters[COUNTERS_FLOW].items[0] = 5;
    assert_true(profile_merge(&total, &more, &error));
    assert_int_equal(total.functions.items[0].counters[COUNTERS_FLOW].items[0], UINT64_MAX - 2);
    profile_free(&total);
    profile_free(&more);
}

TEST(a_refused_merge_changes_nothing)
{
    Profile total = random_profile(GCC_12, 1), more = random_profile(GCC_12, 2);
    uint64_t weight = profile_weight(&total);
    Error error;

    more.functions.items[11].hash++;
    assert_false(profile_merge(&total, &more, &error));
    assert_non_null(strstr(error.message, "f11"));
    assert_int_equal(profile_weight(&total), weight);
    assert_int_equal(total.units.items[0].runs, 1);
    profile_free(&total);
    profile_free(&more);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_is_written_reads_back_the_same),
        cmocka_unit_test(damage_gives_an_error_or_a_profile_that_can_be_written),
        cmocka_unit_test(sums_saturate_below_llvms_markers),
        cmocka_unit_test(a_refused_merge_changes_nothing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
