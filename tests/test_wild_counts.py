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


OVERRUNS = [(0x7FFD12345678, 0x7FFD12345690), (0x4141414141414141,) * 2]


@pytest.mark.parametrize("form", ["raw", "text", "indexed"])
@pytest.mark.parametrize("pair", OVERRUNS, ids=["addresses", "fill"])
def test_an_overrun_within_one_function(here, form, pair):
    write_profile(here, "wild", form, *pair)
    assert left_out(here.hone("merge -o out wild"), "wild: ")
    assert totals(here, "out") == {"f": 34}


@pytest.mark.parametrize("form", ["raw", "text", "indexed"])
def test_a_value_that_came_far_more_often_than_its_function_ran(here, form):
    write_profile(here, "wild", form, 2, calls=10**12)
    assert left_out(here.hone("merge -o out wild"), "wild: ")
    assert totals(here, "out") == {"f": 34}


def damage(path, *counts):
    data = path.read_bytes()
    at = data.index(struct.pack("<Q", CALLS))
    words = struct.pack(f"<{len(counts)}Q", *counts)
    path.write_bytes(data[:at] + words + data[at + len(words) :])


@both_families
def test_damage_to_real_files(here, cc):
    (here / "app.c").write_text(
        f"""volatile long sink, other;
__attribute__((noinline)) void healthy(void) {{ for (int i = 0; i < 1000000; i++) sink = i; }}
__attribute__((noinline)) void victim(int n)
{{ if (n & 1) sink++; else other = 2; if (n & 2) other++; else sink = 1; if (n & 4) sink--; }}
int main(void) {{ healthy(); for (int i = 0; i < {CALLS - 7}; i++) victim(1);
                  for (int i = 0; i < 7; i++) victim(1); }}"""
    )
    here.sh("$CC -O1 -fprofile-generate app.c -o stock && LLVM_PROFILE_FILE=a.profraw ./stock")
    here.hone("build --instrument -- $CC -O1 app.c -o app")
    here.sh("HONE_PROFILE_DIR=spool ./app")
    (stock,) = (here / ".").glob("*.gcda" if "gcc" in cc else "*.profraw")
    (spooled,) = (here / "spool").glob("*.hraw")
    cases = [(path, pair) for path in (stock, spooled) for pair in OVERRUNS]
    for path, counts in [*cases, (spooled, [2**45])]:
        sound = path.read_bytes()
        damage(path, *counts)
        shown = here.hone(f"show {path}")
        assert "left out" in shown.stderr
        assert 10**6 <= here.json(f"show {path}")["counts"] < 2 * 10**6
        path.write_bytes(sound)
    # So many trips could be one addition.
    damage(spooled, 2**32)
    assert "left out" not in here.hone(f"show {spooled}").stderr


@pytest.mark.parametrize("cc", ["clang-19"])
def test_hone_run_holds_the_compilers_own_file_to_its_time(here, cc):
    (here / "app.c").write_text(PROGRAM)
    here.hone("build --instrument -- $CC -O1 app.c -o app")
    here.sh("touch full")
    result = here.hone(f"run -o out -- env HONE_PROFILE_DIR=full/spool ./app {2**45}")
    assert left_out(result, "env: ")
    assert set(totals(here, "out")) == {"main", "healthy"}


def add_runs(folder, victims, others=lambda run: 10**6):
    for run, counts in enumerate(victims):
        folder.write_text_profile(f"run{run}", victim=counts, f=[others(run), run + 1])
        folder.hone(f"add run{run}")


@pytest.mark.parametrize("method", ["sum", "scaled", "consensus"])
def test_the_other_runs_show_a_wild_count(here, method):
    add_runs(here, [[9, 2], [9, 2], [9, 2], [9, 2], [9, 10**12]])
    assert left_out(here.hone(f"export --method {method} -o out.hone"), "run 5")
    found = totals(here, "out.hone")
    assert found == pytest.approx({"victim": 44, "f": 5 * 10**6 + 15}, abs=3)

    # Files alone are added as they are.
    assert "warning" not in here.hone("merge -o out run0 run1 run2 run3 run4").stderr
    assert totals(here, "out")["victim"] == 10**12 + 53


def test_a_function_that_only_the_wild_run_has_counts_for_stays_hot(here):
    add_runs(here, [[0, 0], [1, 10**12], [0, 0]])
    assert "capped victim" in here.hone("export --method sum -o out.hone").stderr
    assert 10**6 < totals(here, "out.hone")["victim"] < 2 * 10**6


@pytest.mark.parametrize(
    "victims, others",
    [
        ([2, 2, 10**10], lambda run: 1000),
        ([2, 2, 2, 10**12, 10**11], lambda run: 1000),
        ([2, 2, 10**12], lambda run: 10**10 if run == 2 else 1000),
        ([2, 10**12], lambda run: 1000),
    ],
    ids=["seconds in a loop", "two long runs", "long throughout", "one other run"],
)
def test_runs_of_very_different_lengths_are_kept(here, victims, others):
    add_runs(here, [[1, count] for count in victims], others)
    assert "victim" not in here.hone("export --method sum -o out.hone").stderr
    assert totals(here, "out.hone")["victim"] == sum(victims) + len(victims)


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
        {"spin": [10**14 + 1, 9 * 10**13, 10**4], "main": [10**4]},
    ],
    ids=["an hour's loop", "a fleet", "huge throughout", "weighted", "marked", "many runs"],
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
