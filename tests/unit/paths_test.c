/* Paths, and the compiler command lines that they come from. */
#include "unit.h"

#include "analysis/respell.h"
#include "base/path.h"
#include "toolchain/invocation.h"
#include "toolchain/names.h"

static Arena arena;

TEST(paths_are_cleaned)
{
    assert_string_equal(path_clean(&arena, "./a//b/../c/."), "a/c");
    assert_string_equal(path_clean(&arena, "../../a"), "../../a");
    assert_string_equal(path_clean(&arena, "/../a/.."), "/");
    assert_string_equal(path_absolute(&arena, "/x/y", "../z.c"), "/x/z.c");
    assert_null(path_below("/x/y", "/x/yz/a"));
}

TEST(the_nearest_path_has_the_highest_affinity)
{
    const char *source = "/new/lib/util.c";

    assert_int_equal(path_affinity("/old/lib/myutil.c", source), 0);
    assert_true(path_affinity("/old/lib/util.c", source) > path_affinity("util.c", source));
    assert_true(path_affinity("util.c", source) > path_affinity("app/util.c", source));
    assert_true(path_affinity("/old/util.c", "/new/util.c") >
                path_affinity("/old/lib/util.c", "/new/util.c"));
}

TEST(one_files_new_spelling_carries_to_its_neighbours)
{
    static const char *const cases[][4] = {
        {"/a/src/x.c", "/b/src/x.c", "/a/lib/y.c", "/b/lib/y.c"},
        {"/v2/x.c", "/v3/x.c", "/v24/y.c", "/v24/y.c"},
        {"x.c", "./x.c", "lib/y.c", "./lib/y.c"},
        {"x.c", "./x.c", "/usr/include/y.h", "/usr/include/y.h"},
        {"/a/x.c", "x.c", "/a/lib/y.c", "lib/y.c"},
        {"app-x", "new-x", "app-y", "new-y"},
        {"x", "other", "x", "other"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Respelling respelling = respelling_between(&arena, cases[i][0], cases[i][1]);

        assert_string_equal(respelling_apply(&arena, respelling, cases[i][0]), cases[i][1]);
        assert_string_equal(respelling_apply(&arena, respelling, cases[i][2]), cases[i][3]);
    }
}

TEST(compilers_are_known_by_name)
{
    for (const char *const *name =
             LIST("cc", "c++", "gcc-12", "clang++-19", "x86_64-linux-gnu-g++-12", "gcc4.9");
         *name; name++)
        assert_true(is_compiler_name(*name));
    for (const char *const *name =
             LIST("cc1", "cc1plus", "gcc-ar-12", "clang-tidy-19", "yacc", "c++filt", "12", "");
         *name; name++)
        assert_false(is_compiler_name(*name));
}

static Invocation parse(const char *const *arguments)
{
    Invocation invocation;
    Error error;

    assert_true(invocation_parse(&arena, arguments, "/p", &invocation, &error));
    return invocation;
}

TEST(only_real_outputs_are_taken_for_outputs)
{
    Invocation compile =
        parse(LIST("-MT", "t.o", "-MF", "d.c", "-include", "i.c", "-c", "s/a.c", "b.S"));
    Invocation link = parse(LIST("-O3", "-x", "c", "text", "-x", "none", "x.o", "-o../app", "-O1"));

    assert_int_equal(compile.action, ACTION_COMPILE);
    assert_string_equal(words_join(&arena, &compile.sources, " "), "s/a.c");
    assert_string_equal(words_join(&arena, &compile.outputs, " "), "/p/a.o /p/b.o");
    assert_int_equal(link.action, ACTION_LINK);
    assert_string_equal(words_join(&arena, &link.sources, " "), "text");
    assert_string_equal(words_join(&arena, &link.outputs, " "), "/app");
    assert_string_equal(link.optimization, "-O1");
    assert_int_equal(parse(LIST("-S", "a.c", "-o", "-")).outputs.count, 0);
}

TEST(queries_and_probes_are_told_from_compiles)
{
    assert_int_equal(parse(LIST("-v")).action, ACTION_QUERY);
    assert_int_equal(parse(LIST("-MM", "a.c")).action, ACTION_QUERY);
    assert_int_equal(parse(LIST("-MMD", "-v", "-c", "a.c")).action, ACTION_COMPILE);
    assert_int_equal(parse(LIST("-c", "conftest.cpp")).action, ACTION_PROBE);
    assert_int_equal(parse(LIST("-x", "c", "-c", "/dev/null", "-o", "t.o")).action, ACTION_PROBE);
    assert_int_equal(parse(LIST("-c", "a.c", "-o", "CMakeFiles/cmTC_1a2b3.dir/a.o")).action,
                     ACTION_PROBE);
    assert_int_equal(parse(LIST("-c", "a.c", "-o", "CMakeFiles/app.dir/a.o")).action,
                     ACTION_COMPILE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(paths_are_cleaned),
        cmocka_unit_test(the_nearest_path_has_the_highest_affinity),
        cmocka_unit_test(one_files_new_spelling_carries_to_its_neighbours),
        cmocka_unit_test(compilers_are_known_by_name),
        cmocka_unit_test(only_real_outputs_are_taken_for_outputs),
        cmocka_unit_test(queries_and_probes_are_told_from_compiles),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);

    arena_free(&arena);
    return failures;
}
