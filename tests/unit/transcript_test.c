/* Which differences between two outputs count, once the plain build's runs have shown what varies.
 */
#include "unit.h"

#include "base/text.h"
#include "workflow/transcript.h"

#include <inttypes.h>

enum { RUN_SECONDS = 2 };

typedef struct {
    const char *plain[4];
    const char *same, *wrong; /* either may be NULL */
} Case;

static Transcript learn_from(Arena *arena, const char *const *runs)
{
    Transcript transcript;
    Error error;

    assert_true(transcript_open(arena, bytes_of_text(*runs), &transcript, &error));
    while (*++runs)
        assert_true(transcript_learn(&transcript, bytes_of_text(*runs), &error));
    return transcript;
}

static bool agrees(Transcript *transcript, const char *text)
{
    Departure departure;
    Error error;

    assert_true(transcript_compare(transcript, bytes_of_text(text), RUN_SECONDS, transcript->arena,
                                   &departure, &error));
    return !departure.places.count;
}

static void check(const Case *cases, size_t count)
{
    for (const Case *one = cases; one < cases + count; one++) {
        Arena arena = {0};
        Transcript transcript = learn_from(&arena, one->plain);

        if (one->same && !agrees(&transcript, one->same))
            fail_msg("rejected: %s", one->same);
        if (one->wrong && agrees(&transcript, one->wrong))
            fail_msg("accepted: %s", one->wrong);
        arena_free(&arena);
    }
}

TEST(what_varies_hides_nothing_else)
{
    static const Case cases[] = {
        {{"42\ntook 913 us\n", "42\ntook 877 us\n"}, "42\ntook 1.2 ms\n", "43\ntook 913 us\n"},
        {{"42\n913\n", "42\n877\n"}, "42\n5\n", "43\n913\n"},
        {{"{\"sum\":7,\"t\":913}", "{\"sum\":7,\"t\":87}"},
         "{\"sum\":7,\"t\":1}",
         "{\"sum\":8,\"t\":1}"},
        {{"n: 98765432,237\n", "n: 98765432,877\n"}, "n: 98765432,100\n", "n: 11111111,237\n"},
        {{"765,237\n", "765,877\n"}, "765,100\n", "111,237\n"},
        {{"7,913,x\n", "7,877,x\n"}, "7,1024,x\n", "8,913,x\n"},
        {{"n 7 rate 998\n", "n 7 rate 971\n"}, "n 7 rate 1,204\n", "n -7 rate 998\n"},
        {{"ok   ( 9%)\n", "ok   (10%)\n"}, "ok  (100%)\n", "bad  ( 9%)\n"},
        {{"/tmp/aBcD: 7\n", "/tmp/x9Yz: 7\n"}, "/tmp/QQQQ: 7\n", "/tmp/aBcD: 8\n"},
        {{"\033[1m7\033[0m 913\n", "\033[1m7\033[0m 877\n"},
         "\033[1m7\033[0m 1\n",
         "\033[1m8\033[0m 1\n"},
        {{" .# \nt 913\n", " .# \nt 877\n"}, " .# \nt 1\n", ".#  \nt 913\n"},
        {{"7\n[==> ]\n", "7\n[===>]\n"}, "7\n[>   ]\n", "8\n[==> ]\n"},
        {{"a\nb\nt 913\n", "a\nb\nt 877\n"}, NULL, "b\na\nt 913\n"},
        {{"a\nt 913\n", "a\nt 877\n"}, NULL, "t 913\n"},
        {{"a\nt 913\n", "a\nt 877\n"}, NULL, "a\nt 913\noverflow\n"},
        {{"t 913\na\n", "t 877\na\n"}, NULL, "t 913\na"},
    };

    check(cases, COUNT_OF(cases));
}

TEST(lines_may_come_and_go_or_move)
{
    static const Case cases[] = {
        {{"at 30%\rat 60%\rsum 7\n", "at 45%\rsum 7\n"}, "sum 7\n", "at 45%\rsum 8\n"},
        {{"got 7\ngot 7\n", "got 7\ngot 7\ngot 7\n"}, "got 7\n", "got 7\ngot 8\n"},
        {{"sum 7\n", "waiting\nsum 7\n"}, "waiting\nwaiting\nsum 7\n", "overflow\nsum 7\n"},
        {{"done\n", "evicted ab\ndone\n", "evicted cd\ndone\n"},
         "evicted ef\ndone\n",
         "checksum mismatch\ndone\n"},
        {{"1 11\n2 22\n3 33\n", "3 33\n1 11\n2 22\n"}, "2 22\n3 33\n1 11\n", "1 22\n2 11\n3 33\n"},
        {{"a\na\nb\n", "b\na\na\n"}, "a\nb\na\n", "a\nb\nb\n"},
    };

    check(cases, COUNT_OF(cases));
}

TEST(a_coarse_measurement_may_be_steady_by_chance)
{
    static const Case cases[] = {
        {{"7 in 0.12 s\n"}, "7 in 0.09 s\n", "8 in 0.09 s\n"},
        {{"7 in 1 second\n"}, "7 in 0 seconds\n", "7 in nan seconds\n"},
        {{"CPU time: 0.50\n"}, "CPU time: 0.40\n", NULL},
        {{"user\t0m0.120s\n"}, "user\t0m0.090s\n", NULL},
        {{"a 1 5\na 2 5\na 3 5\na 4 5\n", "a 1 6\na 2 4\na 3 6\na 4 5\n"},
         "a 1 3\na 2 3\na 3 3\na 4 3\n",
         "a 1 3\na 2 3\na 3 3\na 5 3\n"},
        /* These are too long for the run, too fine to repeat, or no times at all. */
        {{"the trip takes 35 min\n"}, NULL, "the trip takes 36 min\n"},
        {{"simulated 1.23456 s\n"}, NULL, "simulated 1.23457 s\n"},
        {{"bisection root = 0.25\n"}, NULL, "bisection root = 0.01\n"},
        {{"velocity: 42 m/s\n"}, NULL, "velocity: 41 m/s\n"},
        {{"mean 0.12\n"}, NULL, "mean 0.09\n"},
    };

    check(cases, COUNT_OF(cases));
}

/* Workers finish jobs in any order. Each line also has a counter, the worker and a coarse time. */
static const char *run_jobs(Arena *arena, uint64_t *seed, size_t wrong_job)
{
    enum { JOBS = 500, WORKERS = 4, TIMES = 5 };
    size_t order[JOBS] = {0};
    Buffer text = {0};

    for (size_t i = 0; i < JOBS; i++) {
        size_t other = next_random(seed) % (i + 1);

        order[i] = order[other];
        order[other] = i + 1;
    }
    for (size_t i = 0; i < JOBS; i++)
        buffer_format(&text, "[%zu/%d] worker %zu: job %zu gave %zu in 0.0%" PRIu64 "\n", i + 1,
                      JOBS, i % WORKERS, order[i], order[i] * 1000003 + (order[i] == wrong_job),
                      next_random(seed) % TIMES);
    return buffer_into_text(&text, arena);
}

TEST(one_wrong_answer_shows_among_shuffled_lines)
{
    for (uint64_t seed = 1; seed <= 20; seed++) {
        Arena arena = {0};
        uint64_t chance = seed;
        const char *first = run_jobs(&arena, &chance, 0);
        Transcript transcript = learn_from(&arena, LIST(first, run_jobs(&arena, &chance, 0)));

        assert_true(agrees(&transcript, run_jobs(&arena, &chance, 0)));
        assert_false(agrees(&transcript, run_jobs(&arena, &chance, seed)));
        arena_free(&arena);
    }
}

TEST(labels_alone_are_no_substance)
{
    Arena arena = {0};
    Transcript timing = learn_from(&arena, LIST("took 913 us\n\n", "took 877 us\n\n"));
    Transcript answer = learn_from(&arena, LIST("7 took 913 us\n[=>]\n", "7 took 877 us\n[>]\n"));
    Steadiness steadiness = transcript_steadiness(&answer);

    assert_false(transcript_steadiness(&timing).has_substance);
    assert_true(steadiness.has_substance && !steadiness.whole);
    assert_int_equal(steadiness.lines_left_out, 1);
    assert_int_equal(steadiness.tokens_left_out, 1);
    arena_free(&arena);
}

/* Whatever the bytes, a text that was learned from is then accepted. */
TEST(any_bytes_can_be_learned)
{
    static const char alphabet[] = "01e-.,: \n\n\r\033[msa\xc2\x9b";
    uint64_t seed = 1;

    for (int round = 0; round < 20000; round++) {
        char texts[3][24] = {""};
        Arena arena = {0};

        for (size_t i = 0; i < COUNT_OF(texts); i++)
            for (size_t left = next_random(&seed) % sizeof texts[i]; left--;)
                texts[i][left] = alphabet[next_random(&seed) % (sizeof alphabet - 1)];

        Transcript transcript = learn_from(&arena, LIST(texts[0], texts[1]));
        if (!agrees(&transcript, texts[0]) || !agrees(&transcript, texts[1]))
            fail_msg("learned in vain: \"%s\" and \"%s\"", texts[0], texts[1]);
        agrees(&transcript, texts[2]);
        arena_free(&arena);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_varies_hides_nothing_else),
        cmocka_unit_test(lines_may_come_and_go_or_move),
        cmocka_unit_test(a_coarse_measurement_may_be_steady_by_chance),
        cmocka_unit_test(one_wrong_answer_shows_among_shuffled_lines),
        cmocka_unit_test(labels_alone_are_no_substance),
        cmocka_unit_test(any_bytes_can_be_learned),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
