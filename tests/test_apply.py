"""How a profile reaches compiled code, and how Hone accounts for it."""

import shlex

import pytest
from support import (
    HELPERS,
    release,
    Folder,
    both_families,
    every_compiler,
    every_gcc,
    need,
    sibling,
)

TALLY = "$CC -O2 tally.c -o tally"
ZOO = "$CXX -O2 -std=c++17 main.cc animals.cc -o zoo"
GCC_USE = "-fprofile-correction -fprofile-partial-training"


@every_compiler
def test_the_code_is_what_the_stock_recipe_gives(here, cc):
    here.copy("single")
    build = "$CC -O2 -c tally.c"
    here.hone(f'build --instrument -- sh -c "{build} && $CC tally.o -o tally"')
    here.hone("run -o profile -- ./tally idle")
    assert here.use("profile", build)["profile_applied"] == 1
    ours = here.bytes("tally.o")

    here.sh(f"{build} -fprofile-generate=stock && $CC -fprofile-generate tally.o -o tally")
    here.sh("./tally idle")
    if "clang" in cc:
        here.sh(f"{sibling(cc, 'llvm-profdata')} merge -o stock/default.profdata stock/*.profraw")
    flags = "" if "clang" in cc else GCC_USE
    here.sh(f"{build} -Werror -fprofile-use=stock {flags}")
    assert ours == here.bytes("tally.o")
    here.sh(f"{build} -Werror -fprofile-use=profile {flags}")
    assert ours == here.bytes("tally.o"), "the stock compiler reads Hone's profile too"
    here.sh(build)
    assert ours != here.bytes("tally.o")


@every_compiler
def test_a_profile_applies_from_another_folder_and_spelling(here, there, cc):
    profile = here.copy("single").train(TALLY, "./tally")
    there.copy("single")

    def code(folder, source, output):
        result = folder.use(profile, f"$CC -O2 -c {source} -o {output}")
        assert (result["profile_applied"], result["misses"]) == (1, [])
        return folder.sh(f"objdump -d {output} | tail -n +4").stdout

    expected = code(here, "tally.c", "tally.o")
    assert code(here, "./tally.c", "other-name.o") == expected
    assert code(there, '"$PWD/tally.c"', '"$PWD/tally.o"') == expected
    assert code(there, "../é/./tally.c", "../up.o") == expected
    assert code(here, "tally.c", ".//tally.c.o") == expected
    assert code(here, "tally.c", "no-suffix") == expected


@every_compiler
def test_cxx_with_thunks_and_anonymous_namespaces_moves_too(here, there, cc):
    profile = here.copy("zoo").train(ZOO, "./zoo")
    there.copy("zoo")
    result = there.use(profile, '$CXX -O2 -std=c++17 "$PWD/main.cc" ./animals.cc -o moved')
    assert (result["profile_applied"], result["unprofiled_files"]) == (1, 0)
    assert there.sh("./moved").stdout == here.sh("./zoo").stdout


@both_families
def test_call_targets_in_other_files_follow_a_move(here, there, cc):
    """Only LTO can inline lib/areas.c's static `square` into main, and only by its right id."""
    build = '$CC -O2 -I"$PWD/include" "$PWD"/app/*.c "$PWD"/lib/*.c -o "$PWD/shapes"'
    profile = here.copy("shapes").train(build, "./shapes")

    def code(folder):
        result = folder.json(f"build --lto --use {profile} -- {build}")
        assert result["profile_applied"] == 1
        listing = folder.sh("objdump --disassemble=main --no-addresses shapes").stdout
        return [
            line.split("\t")[2].split()[0]
            for line in listing.splitlines()
            if "\t\t" not in line and line.count("\t") > 1
        ]

    assert "imul" in code(here)
    assert code(there.copy("shapes")) == code(here)


@both_families
def test_the_binary_does_not_depend_on_folder_or_store(here, there, cc):
    profile = here.copy("single").train(TALLY, "./tally")
    for folder in (here, there.copy("single")):
        folder.use(profile, '$CC -O2 -g -ffile-prefix-map="$PWD"=. tally.c -o tally')
    assert here.bytes("tally") == there.bytes("tally")


@every_gcc
@pytest.mark.parametrize("output", ["", "-o sub/x.c.o", "-o ./sub/../y.o", '-o "$PWD/z.o"'])
def test_gcc_counts_are_named_whatever_the_object_is_called(here, cc, output):
    here.copy("single").sh("mkdir sub")
    build = f"$CC -O2 -c tally.c {output} && $CC $(find . -name '*.o') -o tally"
    profile = here.train(f"sh -c {shlex.quote(build)}", "./tally")
    (names,) = profile.rglob("*.hmap")
    assert "churn" in names.read_text()


def test_gcc_compiles_again_when_a_header_is_spelled_unforeseeably(tmp_path):
    here = Folder(tmp_path, "gcc-12").copy("shapes")
    profile = here.train("make", "./shapes")
    here.use(profile, "$CC -O2 -Iinclude -c lib/areas.c -o lib/areas.o")
    expected = here.bytes("lib/areas.o")
    here.use(profile, "$CC -O2 -pipe -Iapp/../include -c lib/areas.c -o lib/areas.o")
    assert here.bytes("lib/areas.o") == expected


def test_gcc_reads_no_further_than_its_counts_when_an_edit_adds_a_value_site(tmp_path):
    need("valgrind")
    here = Folder(tmp_path, "gcc-12")
    (here / "a.c").write_text(
        "int x = 9; int f(void) { return x OP (x - 2); }\nint main(void) { return f() / x > 99; }\n"
    )
    profile = here.train("$CC -O2 -fno-inline -DOP=+ a.c", "./a.out")
    watched = "-wrapper valgrind,-q,--undef-value-errors=no,--error-exitcode=1"
    assert here.use(profile, f"$CC -O2 -fno-inline -DOP=/ {watched} -c a.c")["profile_applied"] == 1


@both_families
def test_a_stock_profile_applies_from_another_folder(here, there, cc):
    here.copy("single").sh(f"{TALLY} -fprofile-generate=stock && ./tally")
    result = there.copy("single").use(here / "stock", "$CC -O2 ./tally.c -o renamed")
    assert result["profile_applied"] == 1


@pytest.mark.parametrize("trained, used", [("clang-14", "clang-19"), ("clang-22", "clang-14")])
def test_static_functions_are_renamed_between_clang_releases(tmp_path, trained, used):
    profile = Folder(tmp_path / "a", trained).copy("shapes").train("make", "./shapes")
    result = Folder(tmp_path / "b", used).copy("shapes").use(profile, "make")
    assert "lib/util.c" not in str(result["misses"])
    assert result["profile_applied"] > 0.5


@every_compiler
def test_an_edited_inline_function_is_carried_or_without_a_map_lost(here, cc):
    profile = here.copy("zoo").train(ZOO, "./zoo")
    if cc != "clang-14" and ("gcc" in cc or (HELPERS / f"plugin-{release(cc)}.so").exists()):
        result = here.use(profile, f"{ZOO} -DEDITED -Werror")
        assert result["lost"] == 0 and result["carried"] > 0.3
    here.sh("rm -r .hone")
    result = here.use(profile, f"{ZOO} -DEDITED -Werror")
    miss = result["misses"][0]
    assert miss["function"] == "digest(long)"
    assert miss["reason"] == ("unmatched" if cc == "clang-14" else "changed")
    assert miss["share"] > 0.3
    assert result["profile_applied"] == pytest.approx(1 - sum(m["share"] for m in result["misses"]))
    assert result["lost"] == pytest.approx(1 - result["profile_applied"])


@both_families
def test_the_hottest_misses_are_named(here, cc):
    profile = here.copy("single").train(TALLY, "./tally")
    here.sh("rm -r .hone")
    text = here.hone(f"build --use {profile} -- {TALLY} -DEDITED -Werror").stdout
    assert "churn" in text and "control flow has changed" in text


@both_families
def test_a_function_made_static_is_a_miss_or_truly_applied(here, cc):
    profile = here.copy("single").train(TALLY, "./tally")
    here.sh("sed -i 's/OPAQUE void usual/OPAQUE static void usual/' tally.c")
    assert here.use(profile, TALLY)["exact"] == 1
    here.sh("rm -r .hone")
    missed = [miss["function"] for miss in here.use(profile, TALLY)["misses"]]
    assert missed == (["usual"] if "clang" in cc else [])


@both_families
def test_moved_lines_lose_nothing(here, cc):
    profile = here.copy("single").train(TALLY, "./tally")
    here.sh(r"sed -i '1s/^/\n\n/' tally.c")
    assert here.use(profile, f"{TALLY} -Werror")["profile_applied"] == 1


@both_families
@pytest.mark.parametrize("source", ["other.c", "renamed/tally.c"])
def test_a_profile_of_another_program_fails(here, cc, source):
    profile = here.copy("single").train(TALLY, "./tally")
    here.use(profile, TALLY)
    here.sh("mkdir renamed && cp other.c renamed/tally.c")
    result = here.use(profile, f"$CC -O2 {source} -o other", status=1)
    assert result["profile_applied"] == 0
    assert "0%" in result["error"] and "another program" in result["error"]


@pytest.mark.parametrize(
    "trained, used, cause",
    [
        ("clang-19", "gcc-12", "it is for Clang"),
        ("gcc-12", "clang-19", "it is for GCC"),
        ("gcc-11", "gcc-12", "it is for GCC 11"),
    ],
)
def test_a_profile_of_another_compiler_fails(tmp_path, trained, used, cause):
    need(used)
    here = Folder(tmp_path, trained).copy("single")
    profile = here.train(TALLY, "./tally")
    assert cause in here.use(profile, f"{used} -O2 tally.c", status=1)["error"]


@both_families
def test_a_new_file_builds_under_werror_and_is_counted_in_one_line(here, cc):
    profile = here.copy("shapes").train("make", "./shapes")
    for name in ("one", "two"):
        (here / f"app/{name}.c").write_text(f"int {name}(int x) {{ return x ? 1 : 2; }}\n")
    result = here.hone(f"build --use {profile} -- make -s")
    assert result.stderr == ""
    assert "2 of 6 files unprofiled" in result.stdout


@both_families
def test_the_compilers_own_diagnostics_still_arrive(here, cc):
    profile = here.copy("single").train(TALLY, "./tally")
    here.sh("echo 'static int forgotten;' >> tally.c")
    stderr = here.hone(f"build --use {profile} -- {TALLY} -Wall").stderr
    assert stderr == here.sh(f"{TALLY} -Wall").stderr != ""
    here.hone(f"build --use {profile} -- {TALLY} -Wall -Werror", status=1)


@both_families
@pytest.mark.parametrize(
    "flags, named", [("-O3", "with -O2, and this build uses -O3"), ("-flto", "without LTO")]
)
def test_a_difference_from_the_training_build_is_named(here, there, cc, flags, named):
    profile = here.copy("single").train(TALLY, "./tally")
    there.copy("single")
    assert named in there.hone(f"build --use {profile} -- $CC -O2 {flags} -c tally.c").stderr
    assert there.hone(f"build --use {profile} -- $CC -O2 -c tally.c").stderr == ""


@both_families
def test_untrained_code_is_not_made_cold(here, cc):
    def cold_sections():
        symbols = here.sh("objdump -t tally.o").stdout.splitlines()
        return [line for line in symbols if line.endswith(" idle") and "unlikely" in line]

    profile = here.copy("single").train(TALLY, "./tally")
    here.sh(
        "$CC -O2 -c tally.c -fprofile-generate=stock && $CC tally.o -fprofile-generate && ./a.out"
    )
    if "clang" in cc:
        here.hone("merge -o stock/default.profdata stock")
    here.sh("$CC -O2 -c tally.c -fprofile-use=stock")
    assert cold_sections(), "the stock recipe does make it cold"
    here.use(profile, "$CC -O2 -c tally.c")
    assert not cold_sections()


def test_a_raw_profile_can_be_used_directly(here):
    here.copy("single").hone(f"build --instrument -- {TALLY}")
    here.sh("LLVM_PROFILE_FILE=raw.profraw ./tally")
    result = here.hone("build --use raw.profraw -- $CC -O3 tally.c")
    assert "Profile applied" in result.stdout and "with -O2" in result.stderr


def test_a_front_end_profile_is_refused(here):
    here.copy("single").sh(f"{TALLY} -fprofile-instr-generate=fe.profraw && ./tally")
    assert "front-end" in here.use("fe.profraw", TALLY, status=1)["error"]
