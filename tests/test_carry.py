import re

import pytest

from edits import Program
from releases import BUILD, add_branches, block_counts, edit, every_carrier, start
from support import both_families, need, need_plugin, sibling


def trained(folder, build=BUILD):
    start(folder).train(build, "./app")
    return folder


@every_carrier
def test_edited_functions_keep_their_counts_and_new_code_is_not_cold(here):
    expected = trained(here).sh("./app").stdout
    add_branches(here)
    result = here.use("profile", BUILD)
    assert (result["profile_applied"], result["lost"], result["functions_carried"]) == (1, 0, 2)
    assert 0 < result["carried"] < 1 and result["exact"] == pytest.approx(1 - result["carried"])
    assert here.sh("./app").stdout == expected
    calls = block_counts(here, "profile")
    assert calls["classify", "common"] == [9000, 9000]
    assert calls["classify", "rare"][0] == 1000
    assert 100 < calls["classify", "rare"][1] < 2000 and 100 < calls["dispatch", "rare"][0] < 2000
    assert calls["dispatch", "common"] == [10000]


@both_families
def test_a_fresh_profile_is_exact_and_gives_the_same_code_as_without_a_map(here):
    assert trained(here).use("profile", BUILD)["exact"] == 1
    with_map = here.bytes("app")
    here.sh("rm -r .hone app")
    assert not here.use("profile", BUILD)["has_map"]
    assert here.bytes("app") == with_map


@both_families
def test_swapped_branches_take_their_counts_along(here):
    arms = ["        rare(x);\n", "        common(x);\n        common(x + 1);\n"]
    edit(trained(here), "    } else {\n".join(arms), "    } else {\n".join(reversed(arms)))
    edit(here, "x % 10 == 0", "x % 10 != 0")
    calls = block_counts(here, "profile")
    assert (calls["classify", "rare"], calls["classify", "common"]) == ([1000], [9000, 9000])


@both_families
def test_an_early_return_is_not_cold(here):
    edit(trained(here), "    if (x % 10", "    if (x < 0) {\n rare(1);\n return 3; }\n if (x % 10")
    calls = block_counts(here, "profile")
    assert 100 < calls["classify", "rare"][0] < 2000
    assert calls["classify", "common"][0] == pytest.approx(9000, rel=0.05)


@both_families
def test_functions_are_found_in_another_file_and_folder(here, there):
    trained(here).hone("export -o app.hone")
    start(there).sh(
        f"mkdir core && (echo; echo; cat engine.c) >core/moved.c && cp {here.path}/app.hone ."
    )
    result = there.use("app.hone", "$CC -O2 -Werror -I. core/moved.c main.c -o app")
    assert (result["exact"], result["unprofiled_files"]) == (1, 0)
    assert block_counts(there, "app.hone", "core/moved.c", "-I.")["classify", "rare"] == [1000]


@every_carrier
def test_call_targets_come_along(here, cc):
    add_branches(trained(here))
    here.sh("mv engine.c moved.c")
    if "clang" in cc:
        here.use("profile", "$IR -O2 -c moved.c")
        assert re.search(r"icmp eq ptr %\w+, @twice", (here / "moved.ll").read_text())
    else:
        here.use("profile", "$CC -O2 -c -fdump-tree-optimized=dump moved.c")
        assert re.search(r"== twice\)", (here / "dump").read_text())


@both_families
def test_a_new_indirect_call_gets_no_targets_of_another(here, cc):
    new_call = "    if (x > 4)\n        rare(operations[x & 1](x));\n    common(x + 2);"
    edit(trained(here), "    common(x + 2);", new_call)
    if "clang" in cc:
        here.use("profile", "$IR -O2 -c engine.c")
        assert re.findall(r"icmp eq ptr (%\w+), @twice", (here / "engine.ll").read_text()) == ["%0"]
    else:
        here.use("profile", "$CC -O2 -c -fdump-tree-optimized=dump engine.c")
        assert "== twice)" not in (here / "dump").read_text()


@both_families
def test_a_changed_signature_is_found_and_a_new_overload_is_not_taken_for_it(here):
    build = "$CXX -O2 -Werror -x c++ engine.c main.c -o app"
    edit(trained(here, build), "long classify(long x)", "long classify(long x, int more)")
    edit(here, "x + 7", "x + 7 + more")
    edit(here, "classify(x);", "classify(x, (int)x);")
    overload = "long classify(const char *text)\n{\n    return *text ? text[1] * 3 : 11;\n}\n"
    edit(here, "long dispatch(", overload + "long dispatch(")
    assert here.use("profile", build)["lost"] == 0
    calls = block_counts(here, "profile", flags="-x c++")
    assert [counts for (name, callee), counts in calls.items() if "rare" in callee] == [[1000]]


@both_families
def test_a_rewritten_function_is_lost_and_named(here):
    text = (trained(here) / "engine.c").read_text()
    body = text[text.index("    if (x % 10") : text.index("    return x + 7;\n")]
    edit(
        here,
        body + "    return x + 7;",
        "    while (x > 99)\n        x = x / 3 + (x & 2);\n return x;",
    )
    result = here.use("profile", BUILD)
    assert result["carried"] == 0 and result["lost"] > 0.1
    assert "classify" in result["misses"][0]["function"]
    shown = here.hone(f"build --use profile -- {BUILD}")
    assert "time for a fresh profile" in shown.stderr and "lost" in shown.stdout
    assert (
        "--min-applied" in here.hone(f"build --use profile --min-applied 95% -- {BUILD}", 1).stderr
    )
    here.hone(f"build --use profile --min-applied 0.5 -- {BUILD}")
    here.hone(f"build --use profile --min-applied 90 -- {BUILD}", 2)


@both_families
def test_without_a_map_the_rest_applies_and_the_message_says_what_was_missed(here):
    add_branches(trained(here))
    here.sh("rm -r .hone")
    shown = here.hone(f"build --use profile -- {BUILD}")
    assert "no program map" in shown.stderr and "hone export" in shown.stderr
    assert "classify" in shown.stdout and "dispatch" in shown.stdout
    assert 0.3 < here.use("profile", BUILD)["exact"] < 1


@both_families
def test_an_incremental_build_reports_the_same(here):
    (start(here) / "Makefile").write_text("CFLAGS = -O2\napp: engine.o main.o\n\t$(CC) $^ -o $@\n")
    add_branches(trained(here, "make"))
    first, second = here.use("profile", "make"), here.use("profile", "make")
    assert second["compiled"] == 0 and first["carried"] == second["carried"] > 0


def test_a_cached_compile_reports_the_same(here):
    need("ccache")
    add_branches(trained(here))
    here.env["CCACHE_DIR"] = str(here / "cache")
    results = [here.use("profile", "ccache $CC -O2 -c engine.c") for _ in range(2)]
    assert results[0]["carried"] == results[1]["carried"] > 0
    assert re.search(r"cache_hit\t1", here.sh("ccache --print-stats").stdout)


@pytest.mark.parametrize("flags", ["-flto=thin -fuse-ld=lld", "-flto -fuse-ld=lld", "-g"])
def test_files_with_and_without_edits_link_together(here, flags):
    add_branches(trained(here, f"{BUILD} {flags}"))
    result = here.json(f"build --sample --use profile -- {BUILD} {flags}")
    assert result["lost"] == 0 and result["carried"] > 0
    assert here.use("profile", f"{BUILD} {flags}")["carried"] == result["carried"]


def test_a_clang_without_the_plugin_says_why_nothing_was_carried(here):
    need("clang-14")
    add_branches(trained(here))
    shown = here.hone(f"build --use profile -- {BUILD.replace('$CC', 'clang-14')}")
    assert "not carried" in shown.stderr and "plugin" in shown.stderr


@pytest.mark.parametrize(
    "cc, seed",
    [(cc, seed) for cc in ("clang-19", "gcc-12") for seed in range(6)]
    + [("clang-22", 6), ("gcc-16", 7)],
)
def test_random_edits_compile_and_conserve_flow(here, cc, seed):
    if "clang" in cc:
        need_plugin(cc)
    suffix, driver = [(".c", "$CC"), (".cc", "$CXX")][seed % 2]
    build = f"{driver} -O2 -Wall -Werror one{suffix} two{suffix} main{suffix} -o app"
    program = Program(seed)
    program.write(here, suffix)
    here.train(build, "./app", "old")
    program.edit()
    program.write(here, suffix)
    new_build = here.json(f"build --instrument -- {build}")["build"]
    expected = here.hone("run -o fresh -- ./app").stdout
    result = here.use("old", build)
    assert result["lost"] == 0 and result["carried"] > 0
    assert here.sh("./app").stdout == expected
    here.hone(f"merge --build 1 --onto {new_build} -o carried")
    assert here.json("diff fresh carried")["overlap"] > 0.85
    check = here.json("rectify carried --train carried --assume exact -o checked")
    assert (check["balanced"], check["unmapped"]) == (0, 0)
    if "clang" in cc:
        here.sh(f"{sibling(cc, 'llvm-profdata')} show carried")
        here.sh(f"{build} -fprofile-use=carried -Wbackend-plugin")
    else:
        # Without -fprofile-correction, GCC refuses counts that break flow.
        here.sh(f"{build} -fprofile-use=carried")
