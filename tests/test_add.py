"""Adding files to the store."""

import sqlite3
import struct
import subprocess

import pytest
from spool_file import FULL_RATE, Sampled, sampled_file
from stored import restore
from support import HONE, both_families

TALLY = "$CC -O2 tally.c -o tally"
LABEL_OFFSET = 256
ECHO = """#include <unistd.h>
__attribute__((noinline)) static void answer(char *byte) { write(1, byte, 1); }
int main(void) { for (char byte; read(0, &byte, 1) == 1;) answer(&byte); }
"""


def write(folder, name, count, label=b"", **header):
    contents = bytearray(sampled_file([Sampled("work", (count, 0))], **header))
    struct.pack_into("256s", contents, LABEL_OFFSET, label)
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_bytes(contents)


def add(folder, arguments):
    result = folder.json(f"add {arguments}")
    return tuple(result[key] for key in ("added", "updated", "unchanged", "skipped"))


def listed(folder, key):
    return [run[key] for run in folder.json("list")["runs"]]


@both_families
def test_stock_profiles_are_added_once_and_merge_as_the_files_do(here, cc):
    here.copy("shapes").sh("$CC -O2 -Iinclude -fprofile-generate=out */*.c -lm -o app.bin")
    here.sh("./app.bin")
    assert add(here, "--label stock out") == (1, 0, 0, 0)
    here.sh("cp -r out moved")
    assert add(here, "out moved") == (0, 0, 2, 0)
    assert listed(here, "label") == ["stock"]
    assert listed(here, "rate") == listed(here, "bursts") == [None]
    assert here.json("merge -o stored")["inputs"] == 1
    here.hone("merge -o direct out")
    assert here.json("show --top 0 stored") == here.json("show --top 0 direct")


def test_a_run_is_tied_to_the_build_that_linked_its_binary(here):
    here.copy("single")
    first = here.json(f"build --instrument -- {TALLY}")["build"]
    here.hone("build --instrument -- $CC -O1 other.c -o other")
    here.sh("LLVM_PROFILE_FILE=a.profraw ./tally")
    here.hone("add a.profraw")
    assert listed(here, "build") == [first]
    assert listed(here, "build_id") == [here.json("show tally")["build_id"]]
    here.hone("merge -o merged")
    assert here.json("show merged")["optimization"] == "-O2"


@both_families
def test_a_running_program_is_added_as_it_goes(here, there, cc):
    (here / "echo.c").write_text(ECHO)
    here.hone("build --instrument -- $CC -O2 echo.c -o echo")
    environment = {**here.env, "HONE_PROFILE_DIR": str(here / "spool")}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([here / "echo"], env=environment, bufsize=0, **pipes) as program:
        for outcome in ((1, 0, 0, 0), (0, 1, 0, 0)):
            program.stdin.write(b"x")
            program.stdout.read(1)
            assert add(here, "spool") == outcome
        assert listed(here, "live") == [True]
    assert add(here, "spool") == (0, 1, 0, 0)
    assert (listed(here, "live"), listed(here, "build")) == ([False], [1])
    here.hone("merge -o merged")
    assert here.json("show --function answer merged")["matches"][0]["counters"][0] == 2
    (there / "echo.c").write_text(ECHO)
    assert there.use(here / "merged", "$CC -O2 echo.c")["profile_applied"] == 1


def test_only_a_later_state_replaces_a_spool_file(here):
    states = [
        ("first.hlive", 10, 2, (1, 0, 0, 0), 10),
        ("again.hlive", 10, 2, (0, 0, 1, 0), 10),
        ("grown.hlive", 20, 2, (0, 1, 0, 0), 20),
        ("older.hlive", 15, 1, (0, 0, 1, 0), 20),
        ("later.hlive", 30, 3, (0, 1, 0, 0), 30),
        ("sealed.hraw", 40, 3, (0, 1, 0, 0), 40),
        ("stale.hlive", 50, 9, (0, 0, 1, 0), 40),
    ]
    for name, count, elapsed, outcome, stored in states:
        write(here, name, count, elapsed=elapsed)
        assert add(here, name) == outcome, name
        assert listed(here, "counts") == [stored]
    assert (listed(here, "run"), listed(here, "live")) == ([1], [False])
    database = sqlite3.connect(here / ".hone" / "store.db")
    assert database.execute("SELECT count(*) FROM profile_files").fetchone() == (1,)


def test_equal_counts_of_two_processes_both_count(here):
    write(here, "spool/a.hlive", 10, process=1)
    write(here, "spool/b.hlive", 10, process=2)
    assert add(here, "spool") == (2, 0, 0, 0)
    (here / "spool/a.hlive").unlink()
    write(here, "spool/a.hraw", 30, process=1)
    assert add(here, "spool/a.hlive") == (0, 1, 0, 0), "it was sealed after the shell listed it"
    assert here.json("merge -o merged")["counts"] == 40


def test_labels_rates_and_bursts_are_listed(here):
    write(here, "spool/a.hraw", 10, b"web", process=1, rate=FULL_RATE // 100)
    write(here, "spool/b.hlive", 10, process=2)
    here.hone("add spool")
    assert listed(here, "label") == ["web", None]
    assert (listed(here, "rate"), listed(here, "bursts")) == ([0.01, 1], [5, 5])
    row = here.hone("list").stdout.splitlines()[1].split()
    assert (row[1], row[4], row[6:]) == ("abcd", "web", ["1%", "5", "spool/a.hraw"])
    assert add(here, "--label batch spool") == (0, 2, 0, 0)
    write(here, "spool/b.hlive", 20, process=2)
    assert add(here, "spool") == (0, 1, 1, 0)
    assert listed(here, "label") == ["batch", "batch"]


def test_bad_files_are_named_and_left_in_place(here):
    write(here, "spool/good.hraw", 10)
    write(here, "spool/cut.hraw", 10, process=2)
    (here / "spool/cut.hraw").write_bytes(here.bytes("spool/cut.hraw")[:-20])
    for name in ("empty.profraw", "draft.hpart", "off"):
        (here / "spool" / name).touch()
    before = here.files()
    result = here.json("add spool absent")
    assert result["added"] == 1 and here.files() == before
    reasons = {file["path"]: file["reason"] for file in result["skipped_files"]}
    assert sorted(reasons) == ["absent", "spool/cut.hraw", "spool/empty.profraw"]
    assert "the file is empty" in reasons["spool/empty.profraw"]
    stderr = here.hone("add spool/cut.hraw", status=1).stderr
    assert "skipped spool/cut.hraw: " in stderr and "nothing was added" in stderr
    write(here, "spool/cut.hraw", 10, process=2)
    assert add(here, "spool/cut.hraw") == (1, 0, 0, 0), "the rest of it has arrived"


def test_adding_at_once_stores_each_file_once(here):
    for process in range(30):
        write(here, f"spool/{process}.hraw", 10, process=process)
    adders = [subprocess.Popen([HONE, "add", "spool"], cwd=here.path, env=here.env) for _ in "abc"]
    assert [adder.wait() for adder in adders] == [0, 0, 0]
    assert listed(here, "counts") == [10] * 30


@pytest.mark.parametrize(
    "version, counts", [(1, [1977, 1980]), *((v, [1977, 10]) for v in (2, 3, 4))]
)
def test_an_older_store_keeps_its_runs_and_takes_more(here, version, counts):
    restore(here / ".hone", f"version-{version}.sql").close()
    assert listed(here, "counts") == counts
    assert here.json("merge --build 1 -o first")["counts"] == counts[0]
    write(here, "a.hraw", 25)
    assert add(here, "a.hraw") == ((1, 0, 0, 0) if version == 1 else (0, 1, 0, 0))
    assert listed(here, "counts")[-1] == 25
    assert here.copy("single").json(f"build --use first -- {TALLY}")["profile_applied"] == 1
