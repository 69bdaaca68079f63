/* Round trips and damage, on seeded random profiles. */
#include "profiles.h"

#include <string.h>

#define ORDINARY (UINT64_C(1) << 44)

static Profile decode(const ProfileFile *file)
{
    Profile profile = {0};
    Error error;

    if (!profile_decode(file, NULL, &profile, &error))
        fail_msg("%s", error.message);
    return profile;
}

/* Field by field, so that a writer and a reader cannot agree on losing something. */
static void assert_same_counts(const Profile *a, const Profile *b, int value_kinds, bool bitmaps)
{
    assert_int_equal(a->functions.count, b->functions.count);
    for (size_t i = 0; i < a->functions.count && i < b->functions.count; i++) {
        const Function *x = &a->functions.items[i], *y = &b->functions.items[i];

        assert_string_equal(x->name, y->name);
        assert_int_equal(x->hash, y->hash);
        assert_int_equal(x->line, y->line);
        assert_int_equal(x->position, y->position);
        for (int kind = 0; kind < COUNTER_KIND_COUNT; kind++) {
            size_t count = kind == COUNTERS_CONDITIONS && !bitmaps ? 0 : x->counters[kind].count;

            assert_int_equal(y->counters[kind].count, count);
            assert_memory_equal(x->counters[kind].items, y->counters[kind].items, 8 * count);
        }
        for (int kind = 0; kind < VALUE_KIND_COUNT; kind++) {
            assert_int_equal(y->sites[kind].count, kind < value_kinds ? x->sites[kind].count : 0);
            for (size_t j = 0; j < y->sites[kind].count; j++) {
                const ValueSite *s = &x->sites[kind].items[j], *t = &y->sites[kind].items[j];

                assert_int_equal(s->count, t->count);
                assert_int_equal(s->executions, t->executions);
                assert_int_equal(s->overflowed, t->overflowed);
                assert_memory_equal(s->items, t->items, s->count * sizeof *s->items);
            }
        }
    }
}

TEST(what_is_written_reads_back_the_same)
{
    for (uint64_t seed = 0; seed < 700; seed++) {
        Sort sort = sorts[seed % COUNT_OF(sorts)];
        Profile profile = random_profile(sort, INT64_MAX, seed);
        bool text = !sort.gcc_version && seed % 2;
        ProfileFile file =
            encode(&profile, (ProfileTarget){.format = text ? FORMAT_TEXT : FORMAT_FITTING});
        Profile copy = decode(&file);

        assert_same_counts(&profile, &copy, VALUE_KIND_COUNT, true);
        assert_int_equal(copy.kind, sort.kind);
        assert_int_equal(copy.traits, sort.traits);
        assert_int_equal(copy.binary_ids.count, profile.binary_ids.count);
        assert_int_equal(copy.traces.count, profile.traces.count);
        assert_true(copy.provenance.lto);
        assert_same_profile(&profile, &copy);
        profile_free(&profile);
        profile_free(&copy);
    }
}

static void keep_message(void *context, ProgressKind kind, const char *text)
{
    if (kind == PROGRESS_WARNING)
        buffer_format(context, "%s\n", text);
}

TEST(each_version_keeps_what_it_can_and_names_the_rest)
{
    static const unsigned versions[] = {[14] = 7, 8, 9, 10, 11, 12, 12, 12, 13};

    for (uint64_t seed = 0; seed < 180; seed++) {
        int release = 14 + (int)(seed / 4 % 9);
        Sort sort = sorts[seed % 4];
        Profile profile = random_profile(sort, ORDINARY, seed);
        Buffer messages = {0};
        Progress progress = {.tell = keep_message, .context = &messages};
        ProfileFile file =
            encode(&profile, (ProfileTarget){.llvm_release = release, .progress = &progress});
        const char *said = buffer_into_text(&messages, &profile.arena);
        Profile copy = decode(&file);

        assert_int_equal(copy.formats.indexed, 1U << versions[release]);
        assert_same_counts(&profile, &copy, release >= 19 ? 3 : 2, release >= 19);
        assert_int_equal(copy.traces.count, release >= 17 ? profile.traces.count : 0);
        assert_int_equal(copy.binary_ids.count, 1);
        assert_int_equal(!!strstr(said, "vtable"), release < 19);
        assert_int_equal(!!strstr(said, "MC/DC"),
                         release < 19 && sort.kind == PROFILE_LLVM_FRONT_END);
        assert_int_equal(!!strstr(said, "temporal"), release < 17 && sort.traits & TRAIT_TEMPORAL);
        assert_int_equal(!!strstr(said, "binary ids"), release < 16);
        profile_free(&profile);
        profile_free(&copy);
    }
}

/* The sanitized build turns any overrun here into a failure. */
TEST(damage_gives_a_placed_error_or_a_profile_that_can_be_written)
{
    for (uint64_t seed = 0; seed < 2 * COUNT_OF(sorts); seed++) {
        Sort sort = sorts[seed / 2];
        Profile profile = random_profile(sort, ORDINARY, seed);
        bool text = !sort.gcc_version && seed % 2;
        ProfileFile whole =
            encode(&profile, (ProfileTarget){.format = text ? FORMAT_TEXT : FORMAT_FITTING});
        uint64_t dice = seed;
        int refused = 0;

        for (int trial = 0; whole.counts.size && trial < 300; trial++) {
            Profile copy = {0};
            size_t size =
                trial % 4 ? whole.counts.size : 1 + next_random(&dice) % whole.counts.size;
            uint8_t *damaged = arena_copy(&profile.arena, whole.counts.data, size, 1);
            Error error = {0};

            damaged[next_random(&dice) % size] = (uint8_t)next_random(&dice);
            if (profile_decode(&(ProfileFile){whole.name, {damaged, size}, whole.map}, NULL, &copy,
                               &error)) {
                encode(&copy, (ProfileTarget){0});
            } else {
                assert_int_equal(error.code, ERROR_FAILED);
                if (!strstr(error.message, "at offset ") || !strstr(error.message, "wanted "))
                    fail_msg("%s", error.message);
                refused++;
            }
            profile_free(&copy);
        }
        assert_in_range(refused, 60, 299);
        profile_free(&profile);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_is_written_reads_back_the_same),
        cmocka_unit_test(each_version_keeps_what_it_can_and_names_the_rest),
        cmocka_unit_test(damage_gives_a_placed_error_or_a_profile_that_can_be_written),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
