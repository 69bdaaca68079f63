"""One wild count cannot take over a profile, and sound counts of any size are left alone."""

import sqlite3
import struct
import subprocess
import zlib

import pytest
from oracles import gcov_counts, llvm_merge, llvm_text
from raw_profile import Function, Target
from spool_file import Sampled, numbers, sampled_file
from support import both_families, need, sibling

WILD = [2**47, 2**50 + 7, 2**63, 2**64 - 5]
CALLS = 77777
# With an argument, it finds the counter of victim() by its value, and damages it.
PROGRAM = f"""
#include <stdlib.h>
extern unsigned long __data_start[], _end[];
static volatile unsigned long sink, calls = {CALLS} - 1;
__attribute__((noinline)) void victim(void) {{ sink += 2; }}
__attribute__((noinline)) void healthy(void) {{ sink += 2; }}
int main(int count, char **words)
{{
    for (int i = 0; i < 50000; i++)
        victim(), healthy();
    for (int i = 50000; i < {CALLS}; i++)
        victim();
    for (volatile unsigned long *at = __data_start; count > 1 && at < _end; at++)
        if (*at == calls + 1)
            *at = strtoul(words[1], NULL, 10);
}}
"""


def totals(folder, path):
    shown = folder.json(f"show {path}")["hottest"]
    return {function["symbol"]: function["counts"] for function in shown}


def left_out(result, place, function="victim"):
    return any(
        place in line and f"left out {function}" in line for line in result.stderr.splitlines()
    )


def write_profile(folder, name, form, count, calls=5):
    functions = [Function("victim", 3, [9, count], [[(1, calls)]]), Function("f", 1, [30, 4])]
    (folder / name).write_bytes(Target().image(functions))
    if form == "raw":
        return
    text = f":ir\nvictim\n3\n2\n9\n{count}\n1\n0\n1\n1\nf:{calls}\n\nf\n1\n2\n30\n4\n"
    (folder / name).write_text(text)
    if form == "indexed":
        folder.sh(f"{sibling('clang-19', 'llvm-profdata')} merge -o {name} {name}")
    if form == "exported":
        plain = numbers(1, 0, len(text)) + text.encode() + numbers(0, 0)
        packed = zlib.compress(plain)
        header = b"\x89HEXP\r\n\x1a" + numbers(1, len(plain), len(packed))
        (folder / name).write_bytes(header + packed)


@pytest.mark.parametrize("form", ["raw", "text", "indexed", "exported"])
@pytest.mark.parametrize(
    "count, calls", [*((wild, 5) for wild in WILD), (2, 2**50), (2, 2**63)]
)
def test_files_of_llvm_lose_only_that_function(here, form, count, calls):
    write_profile(here, "sound", form, 2)
    write_profile(here, "wild", form, count, calls)
    for name, inputs in (("a", "sound wild sound"), ("b", "wild sound sound")):
        assert left_out(here.hone(f"merge -j 1 -o {name} {inputs}"), "wild: ")
    assert here.bytes("a") == here.bytes("b")
    assert totals(here, "a") == {"victim": 22, "f": 102}
    (victim,) = here.json("show --function victim a")["matches"]
    assert [value["count"] for value in victim["call_targets"][0]["values"]] == [10]

    assert left_out(here.hone("add sound wild"), "wild: ")
    here.hone("export --method sum -o all.hone")
    assert totals(here, "all.hone") == {"victim": 11, "f": 68}


def test_several_wild_counts_do_not_hide_each_other(here):
    here.write_text_profile("wild", a=[2**50], b=[3, 2**50], f=[100000, 64])
    assert totals(here, "wild") == {"f": 100064}


def test_restored_flow_does_not_spread_a_wild_count(here):
    functions = [Sampled("f", (1, 9)), Sampled("victim", (1, 2**50), switches=((3, 5, 0),))]
    (here / "a.hraw").write_bytes(sampled_file(functions, rate=10**7))
    assert left_out(here.hone("merge -o out a.hraw"), "a.hraw")
    assert list(totals(here, "out")) == ["f"]


@pytest.mark.parametrize(
    "functions",
    [
        {"spin": [1, 2**44], "main": [1]},
        {"spin": [1, 2**55], "work": [2**44, 9], "main": [1]},
        {"spin": [2**60, 2**59], "main": [1]},
        {"spin": [10**9, 10**18], "main": [10**9]},
        {"hot": [2**64 - 1], "main": [1]},
    ],
    ids=["an hour's loop", "a fleet", "huge throughout", "weighted", "marked"],
)
def test_skewed_profiles_are_those_of_llvm_profdata(here, cc, functions):
    tool = sibling(cc, "llvm-profdata")
    here.write_text_profile("skewed", **functions)
    llvm_merge(here, tool, "skewed skewed", "theirs")
    assert "warning" not in here.hone("merge -o ours skewed skewed").stderr
    assert llvm_text(here, tool, "ours") == llvm_text(here, tool, "theirs")


def test_weights_that_make_a_count_look_wild_are_warned_of(here):
    here.write_text_profile("a", f=[1])
    here.write_text_profile("b", g=[3, 1])
    assert "a count of f" in here.hone("merge --weight 1e15:a -o out b").stderr


@both_families
@pytest.mark.parametrize("count", [2**50 + 2**31, 2**63 - 1])
def test_a_program_that_damages_its_counter(here, cc, count):
    (here / "app.c").write_text(PROGRAM)
    here.train("$CC -O1 app.c -o app", "./app", "sound")
    assert "victim" in here.hone(f"run -- ./app {count}").stderr
    here.sh(f"HONE_PROFILE_DIR=spool ./app {count}")
    assert "victim" in here.hone("add spool").stderr
    here.hone("export --method sum -o app.hone")
    found = totals(here, "app.hone")
    assert (found["victim"], found["healthy"]) == (CALLS, 3 * 50000)
    if "gcc" in cc:
        here.hone("merge -o out app.hone")
        dump = here.sh(f"{sibling(cc, 'gcov-dump')} out/*.gcda").stdout
        assert CALLS < int(dump.split("sum_max=")[1].split()[0]) < 2**31


@both_families
@pytest.mark.parametrize("count", [2**50, 2**64 - 5])
def test_a_build_from_a_damaged_file_is_that_of_the_other_functions(here, cc, count):
    (here / "app.c").write_text(PROGRAM)
    profile = here.train("$CC -O1 app.c -o app", "./app", "wild")
    (path,) = profile.glob("*.gcda") if profile.is_dir() else [profile]
    # In an indexed file, the summary comes first.
    before, _, after = path.read_bytes().rpartition(struct.pack("<Q", CALLS))
    path.write_bytes(before + struct.pack("<Q", count) + after)
    assert left_out(here.hone("build --use wild -- $CC -O1 app.c -o app"), path.name)
    damaged = here.bytes("app")
    here.hone("merge -o rest wild")
    assert set(totals(here, "rest")) == {"main", "healthy"}
    here.use("rest", "$CC -O1 app.c -o app")
    assert here.bytes("app") == damaged


@pytest.mark.parametrize("cc", ["gcc-12"])
def test_huge_weights_give_the_counts_of_gcov_tool(here, cc):
    tool, dump = sibling(cc, "gcov-tool"), sibling(cc, "gcov-dump")
    (here / "a").mkdir()
    (here / "a" / "app.c").write_text("volatile int n; int main() { while (++n < 50000000); }")
    here.sh("cd a && $CC -fprofile-arcs app.c -o app && ./app")
    here.sh(f"{tool} rewrite -s {2**24} -o theirs a")
    assert "warning" not in here.hone("merge -o ours theirs").stderr
    ours = gcov_counts(here, dump, "ours/app.gcda")
    assert ours == gcov_counts(here, dump, "theirs/app.gcda")
    assert max(int(count) for key in ours if key[1] == "arcs" for count in ours[key]) > 2**46


@pytest.mark.parametrize("method", ["sum", "scaled", "consensus"])
def test_a_wild_run_that_an_earlier_release_stored(here, method):
    need("zstd")
    here.write_text_profile("sound", victim=[9, 2], f=[300, 4])
    here.write_text_profile("other", f=[300, 4])
    here.write_text_profile("wild", victim=[9, 2**50], f=[300, 4])
    here.hone("add sound other")
    here.hone(f"merge --method {method} -o expected")
    packed = subprocess.check_output(["zstd", "-c", here / "wild"])
    with sqlite3.connect(here / ".hone" / "store.db") as database:
        database.execute(f"UPDATE runs SET weight = {2**50} WHERE id = 2")
        database.execute("UPDATE profile_files SET counts = ? WHERE profile = 2", [packed])
    assert left_out(here.hone(f"merge --method {method} -o out"), "run 2")
    assert here.bytes("out") == here.bytes("expected")
