"""Two programs' functions of one name and shape keep their own counts, and shared ones add up."""

import re

import pytest
from oracles import llvm_text
from support import Folder, need_plugin, sibling

# Each function goes its first way as often as the argument says, of 1,000 times.
LOOP = "{ for (int i = 0; i < 1000; i++) if (i < often) sink++; else other = i; }"
SOURCES = {
    "main.cc": f"""#include "../shared.h"
int main(int, char **words)
{{
    int often = atoi(words[1]);
    {LOOP}
    run(often), in_header(often), in_library(often);
}}
""",
    "util.cc": f"""#include "../shared.h"
KEPT static void helper(int often) {LOOP}
static void (*volatile chosen)(int) = helper;
void run(int often) {{ chosen(often); in_header(0); }}
""",
    "Makefile": """FLAGS = -O2
app: main.o util.o ../library.o; $(CXX) $(FLAGS) $^ -o $@
%.o: %.cc; $(CXX) $(FLAGS) -c $< -o $@
""",
}
SHARED = {
    "shared.h": f"""#include <stdlib.h>
#define KEPT __attribute__((noinline))
extern volatile int sink, other;
void run(int), in_library(int);
KEPT inline void in_header(int often) {LOOP}
""",
    "library.cc": f"""#include "shared.h"
volatile int sink, other;
void in_library(int often) {LOOP}
""",
    "Makefile": """FLAGS = -O2
all: a b c
a b c: library.o; $(MAKE) -C $@
library.o: library.cc; $(CXX) $(FLAGS) -c $<
.PHONY: a b c
""",
}
KEEP_IR = "FLAGS='-O1 -flto=thin -fuse-ld=lld'"
OWN = {"a": [(900, 100)], "b": [(200, 800)], "c": []}


def write_project(folder):
    for program in "abc":
        (folder / program).mkdir()
        for name, text in SOURCES.items():
            (folder / program / name).write_text(text)
    for name, text in SHARED.items():
        (folder / name).write_text(text)
    return folder


@pytest.fixture
def project(here, cc):
    if "clang" in cc:
        need_plugin(cc)
    return write_project(here)


def weights(folder, path, function):
    """Those of the function's `if`, as the compiler has them."""
    text = folder.sh(f"{folder.env['CC']} -S -emit-llvm -x ir -o - {path}").stdout
    body = re.search(rf"^define [^\n]*{function}.*?^}}", text, re.M | re.S)[0]
    found = [
        re.search(rf'^!{node} = !{{!"branch_weights", i32 (\d+), i32 (\d+)}}', text, re.M)
        for node in re.findall(r"br i1 .*!prof !(\d+)", body)
    ]
    pairs = [(int(match[1]), int(match[2])) for match in found]
    return [pair for pair in pairs if min(pair) > 10]


def check_own_counts(folder):
    for program, own in OWN.items():
        assert weights(folder, f"{program}/main.o", "@main") == own
        assert weights(folder, f"{program}/util.o", "helper") == own
    assert weights(folder, "library.o", "in_library") == [(1100, 900)]
    for program in "ab":
        assert weights(folder, f"{program}/main.o", "in_header") == [(1100, 2900)]


@pytest.mark.parametrize(
    "mode, runs, finish",
    [
        ("--instrument", ["a/app 900", "b/app 200"], "export --method sum -o out.hone"),
        ("--instrument", ["sh -c 'a/app 900; b/app 200'"], "merge -o out.proftext"),
        ("--sample", ["sh -c 'a/app 900; b/app 200'"], "export -o out.hone"),
    ],
)
def test_each_program_is_built_with_its_own_counts(project, there, mode, runs, finish):
    project.env["HONE_SAMPLE"] = "always"
    project.hone(f"build {mode} -- make FLAGS=-O1")
    for command in runs:
        project.hone(f"run -- {command}")
    assert "warning" not in project.hone(finish).stderr
    result = write_project(there).use(project / finish.split()[-1], f"make {KEEP_IR}")
    assert result["profile_applied"] == 1
    check_own_counts(there)


def test_programs_of_two_builds_and_a_spool(project):
    for program, often in (("a", 900), ("b", 200)):
        project.hone(f"build --instrument -- make FLAGS=-O1 {program}")
        project.sh(f"HONE_PROFILE_DIR=spool {program}/app {often}")
    project.hone("add spool")
    project.hone("export --method sum -o out.hone")
    hottest = [shown["function"] for shown in project.json("show out.hone")["hottest"]]
    assert {"main (a/main.cc)", "helper(int) (b/util.cc)", "in_library(int)"} <= set(hottest)
    project.use("out.hone", f"make {KEEP_IR}")
    check_own_counts(project)


def test_a_file_that_moved_between_builds_is_no_namesake(project):
    project.train("make FLAGS=-O1 a", "a/app 900")
    project.sh("rm -r a")
    project.train("make FLAGS=-O1 b", "b/app 200")
    project.hone("merge --method sum -o out")
    (match,) = project.json("show --function main out")["matches"]
    assert match["symbol"] == "main" and {1100, 900} & set(match["counters"])


def test_an_edited_namesake_carries_its_own_counts(project):
    project.train("make FLAGS=-O1", "sh -c 'a/app 900; b/app 200'")
    project.hone("export -o out.hone")
    assert "b/main.cc" in project.hone("show --function 'main (b' out.hone").stdout
    for program, end in (("a", "abort()"), ("b", "exit(3)")):
        edited = SOURCES["main.cc"].replace("    run(", f"    if (sink < 0) {end};\n    run(")
        (project / program / "main.cc").write_text(edited)
    assert project.use("out.hone", f"make {KEEP_IR}")["profile_applied"] == 1
    check_own_counts(project)

    # The store carries the older runs onto the newer build, of which only one program ran.
    project.train("make FLAGS=-O1", "a/app 900")
    project.hone("export --method sum -o out.hone")
    assert project.use("out.hone", f"make {KEEP_IR}")["profile_applied"] == 1
    assert weights(project, "a/main.o", "@main") == [(1800, 200)]
    assert weights(project, "b/main.o", "@main") == OWN["b"]


def test_stock_tools_get_the_sum_and_keep_the_parts(project, there, cc):
    tool = sibling(cc, "llvm-profdata")
    project.train("make FLAGS=-O1", "sh -c 'a/app 900; b/app 200'", "ours")
    project.sh("cd a && $CXX -O1 -fprofile-use=../ours -flto=thin -c main.cc util.cc")
    assert weights(project, "a/main.o", "@main") == [(1100, 900)]
    assert weights(project, "a/util.o", "helper") == [(1100, 900)]

    project.sh(f"{tool} merge -o theirs ours ours")
    project.hone("merge -o twice ours ours")
    assert llvm_text(project, tool, "theirs") == llvm_text(project, tool, "twice")
    assert project.json("show theirs")["counts"] == 2 * project.json("list")["runs"][0]["counts"]


def test_a_build_that_begins_in_another_folder(project):
    project.train("make FLAGS=-O1", "sh -c 'a/app 900; b/app 200'")
    inside = Folder(project / "b", project.env["CC"])
    inside.use("../profile", f"make -B {KEEP_IR} util.o")
    assert weights(inside, "util.o", "helper") == OWN["b"]


@pytest.mark.parametrize("cc", ["gcc-12"])
def test_gcc_keeps_them_apart_by_object(project):
    project.train("make FLAGS=-O1", "sh -c 'a/app 900; b/app 200'")
    project.use("profile", "make FLAGS='-O1 -fdump-ipa-profile'")
    for program in "ab":
        for source in ("main", "util"):
            (dump,) = (project / program).glob(f"{source}.cc.*.profile")
            counts = {int(count) for count in re.findall(r"count: (\d+)\]", dump.read_text())}
            assert counts & {900, 100, 200, 800} == set(*OWN[program]), dump


def test_a_run_of_one_program_gives_the_others_nothing(project):
    project.train("make FLAGS=-O1", "a/app 900")
    project.use("profile", f"make {KEEP_IR}")
    for program, own in (("a", OWN["a"]), ("b", [])):
        assert weights(project, f"{program}/main.o", "@main") == own
        assert weights(project, f"{program}/util.o", "helper") == own


def test_the_fate_of_a_call_in_a_namesake_is_told(project):
    project.train("make FLAGS=-O1", "sh -c 'a/app 900; b/app 200'")
    result = project.hone("build --use profile -- make FLAGS=-O1")
    assert "indirect" in result.stdout + result.stderr
    assert "does not tell" not in result.stdout + result.stderr


@pytest.mark.parametrize("linked", ["apart", "together"])
def test_a_static_function_of_an_untrained_file_with_the_same_base_name(project, there, linked):
    together = "-Drun=other_run" if linked == "together" else ""
    build = (
        "sh -c '$CXX $0 -c a/util.cc -o a/util.o && "
        f"$CXX $0 {together} -c b/util.cc -o b/util.o && $CXX $0 -c a/main.cc library.cc && "
        + (
            "$CXX $0 main.o library.o a/util.o b/util.o -o a/app'"
            if together
            else "for p in a b; do $CXX $0 main.o library.o $p/util.o -o $p/app; done'"
        )
    )
    project.train(f"{build} -O1", "a/app 900")
    project.hone("export -o out.hone")
    write_project(there).use(project / "out.hone", f"{build} '-O1 -flto=thin -fuse-ld=lld'")
    assert weights(there, "a/util.o", "helper") == OWN["a"]
    assert weights(there, "b/util.o", "helper") == []


@pytest.mark.parametrize("cc", ["gcc-12"])
def test_gcc_gives_nothing_to_a_program_that_never_ran(project, there):
    project.train("make FLAGS=-O1 a b", "a/app 900")
    project.hone("export -o out.hone")
    write_project(there)
    with open(there / "b" / "util.cc", "a") as edited:
        edited.write("void added() { sink++; }")
    there.use(project / "out.hone", "make FLAGS='-O1 -fdump-ipa-profile' a b")
    for program, own in (("a", {900, 100}), ("b", set())):
        for source in ("main", "util"):
            (dump,) = (there / program).glob(f"{source}.cc.*.profile")
            counts = {int(count) for count in re.findall(r"count: (\d+)\]", dump.read_text())}
            assert counts & {900, 100} == own, dump
