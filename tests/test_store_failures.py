"""A store that is full, locked or short of memory loses nothing, and keeps its commands private."""

import fcntl
import os
import random
import re
import select
import signal
import sqlite3
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from stored import restore
from support import HONE, both_families, need

TALLY = "$CC -O2 tally.c -o tally"
FILL = "{ cat /dev/zero >>disk/fill || true; } 2>/dev/null"


def on_a_small_disk(folder, size, script):
    """Runs the script with the store on a disk of its own. `hone` is Hone."""
    if subprocess.run("unshare -Urm true", shell=True, capture_output=True).returncode:
        pytest.skip("no namespace for a private mount")
    start = f"mkdir disk; mount -t tmpfs -o size={size} none disk; export HONE_DIR=disk/store"
    folder.script("script", f'set -e; hone() {{ "{HONE}" "$@"; }}\n{start}\n{script}')
    return folder.sh("unshare -Urm ./script")


def instrument(folder):
    folder.copy("single").hone(f"build --instrument -- {TALLY}")
    (folder / "tmp").mkdir()
    folder.env["TMPDIR"] = str(folder / "tmp")


def follow_advice(folder, message):
    """Runs the `hone add` that the message names, and returns the store's runs."""
    folder.hone(re.search("`hone (add .*)` stores", message)[1])
    return [(run["label"], run["functions"]) for run in folder.json("list")["runs"]]


@contextmanager
def waiting(folder, *arguments):
    """Hone, once it has said that it waits for the store."""
    options = {"cwd": folder.path, "env": folder.env, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([HONE, *arguments], **options) as process:
        try:
            assert select.select([process.stderr], [], [], 60)[0]
            assert "waiting for another process" in process.stderr.readline()
            yield process
        finally:
            process.kill()


def lock(folder, kind):
    """Holds the store until the result is closed."""
    database = sqlite3.connect(folder / ".hone/store.db", isolation_level=None)
    database.execute(f"BEGIN {kind}")
    return database


@both_families
@pytest.mark.parametrize("output", ["", "-o saved"])
def test_a_run_outlives_a_full_store(here, output):
    instrument(here)
    script = f"hone run -- ./tally 2>&1; {FILL}; ! hone run --label 'a b' {output} -- ./tally"
    message = on_a_small_disk(here, "1m", script).stderr
    assert "disk is full" in message
    assert follow_advice(here, message) == [("a b", 5)]
    assert bool(list((here / "tmp").iterdir())) != bool(output)


def test_a_run_outlives_an_output_that_cannot_be_written(here):
    instrument(here)
    assert "The run is in the store" in here.hone("run -o absent/out -- ./tally", 1).stderr
    assert len(here.json("list")["runs"]) == 1 and not list((here / "tmp").iterdir())


@pytest.mark.parametrize("began_in", ["this version", "version 3"])
def test_pruning_makes_room_on_a_full_disk(here, began_in):
    pick = random.Random(1)
    for number in range(8):
        here.write_text_profile(f"r{number}", f=[pick.getrandbits(30) for _ in range(40000)])
    restore(here / "old", "version-3.sql").close()
    script = f"""
        {"cp -r old disk/store" if began_in == "version 3" else ""}
        hone add --label old r0 r1 r2 r3 r4 r5; hone add --label new r6; {FILL}
        if hone add r7 2>/dev/null; then exit 1; fi
        hone prune --label old; df -k --output=avail disk >room
        hone add --label new r7; cp -r disk/store .hone"""
    assert not on_a_small_disk(here, "4m", script).stderr
    assert int((here / "room").read_text().split()[1]) > 6 * 40000 * 30 / 8 / 1024
    database = sqlite3.connect(here / ".hone/store.db")
    assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    here.hone("merge --method sum --label new -o stored")
    assert here.json("show stored")["counts"] == here.json("merge -o direct r6 r7")["counts"]


@pytest.mark.parametrize("held, number", [("database", signal.SIGINT), ("folder", signal.SIGTERM)])
def test_a_wait_is_announced_and_a_signal_ends_it(here, held, number):
    here.write_text_profile("a", f=[1])
    here.hone("add a")
    folder = os.open(here / ".hone", os.O_RDONLY)
    holder = lock(here, "EXCLUSIVE") if held == "database" else fcntl.flock(folder, fcntl.LOCK_EX)
    with waiting(here, "prune", "--all") as waiter:
        waiter.send_signal(number)
        assert waiter.wait(60) == 128 + number
    os.close(folder)
    if holder:
        holder.close()
    assert len(here.json("list")["runs"]) == 1


def test_a_run_is_written_out_while_it_waits_and_stored_afterwards(here):
    instrument(here)
    holder = lock(here, "IMMEDIATE")
    with waiting(here, "run", "-o", "saved", "--", "./tally") as waiter:
        assert here.json("show saved")["functions"] == 5
        holder.close()
        assert waiter.wait(60) == 0
    assert len(here.json("list")["runs"]) == 1


def test_a_run_outlives_a_wait_that_is_given_up(here):
    instrument(here)
    holder = lock(here, "IMMEDIATE")
    with waiting(here, "run", "--", "./tally") as waiter:
        waiter.terminate()
        message = waiter.stderr.read()
    holder.close()
    assert follow_advice(here, message) == [(None, 5)]


@pytest.mark.parametrize("fixture, first", [(None, 1), ("version-3.sql", 3)])
def test_the_id_of_a_run_is_never_used_again(here, fixture, first):
    if fixture:
        restore(here / ".hone", fixture).close()
    for number in range(first, first + 2):
        here.write_text_profile("a", f=[number])
        here.hone("prune --all")
        here.hone("add a")
        assert [run["run"] for run in here.json("list")["runs"]] == [number]


@both_families
def test_a_file_too_large_for_memory_is_set_aside_by_name(here, cc):
    if b"__asan_init" in Path(HONE).read_bytes():
        pytest.skip("a sanitizer cannot start under a limit on memory")
    here.copy("single").sh("$CC -O2 -fprofile-generate=out tally.c -o tally && ./tally")
    (sound,) = (path for path in (here / "out").rglob("*") if path.is_file())
    large = sound.with_stem("0")
    large.write_bytes(sound.read_bytes())
    os.truncate(large, 2 << 30)
    message = here.sh(f"ulimit -v 600000; {HONE} add out").stderr
    assert large.name in message and "not enough memory" in message
    listed = here.json("list")
    assert [run["functions"] for run in listed["runs"]] == [5]
    assert [os.path.basename(file["path"]) for file in listed["set_aside"]] == [large.name]


def test_export_tells_of_files_that_were_set_aside(here):
    here.write_text_profile("good.proftext", f=[1])
    (here / "cut.profraw").touch()
    here.hone("add --label web .")
    for selection in ("", "--label web"):
        message = here.hone(f"export {selection} -o app.hone").stderr
        assert "1 file that `hone add` set aside" in message and "cut.profraw" in message
    assert [file["path"] for file in here.json("export -o a.hone")["set_aside"]] == ["cut.profraw"]
    here.sh("cp good.proftext cut.profraw")
    here.hone("add .")
    assert "set aside" not in here.hone("export -o app.hone").stderr


def synced_and_renamed(folder, arguments):
    """The drafts that were synced before they were renamed, and all that were renamed."""
    need("strace")
    folder.env["ASAN_OPTIONS"] += ":detect_leaks=0"
    folder.sh(f"strace -f -y -o trace -e trace=fsync,/rename {HONE} {arguments}")
    synced, safe, renamed = set(), set(), set()
    for line in (folder / "trace").read_text().splitlines():
        for draft in re.findall(r"\.hone-\d+-\d+\.tmp", line):
            (synced if "fsync" in line else renamed).add(draft)
            safe |= {draft} & synced & renamed if "rename" in line else set()
    return safe, renamed


@both_families
def test_kept_files_are_synced_and_those_of_a_compile_are_not(here):
    here.copy("single").train(TALLY, "./tally")
    for arguments in ("export -o app.hone", "merge -o merged"):
        safe, renamed = synced_and_renamed(here, arguments)
        assert renamed and safe == renamed
    safe, renamed = synced_and_renamed(here, f"build --use merged -- {TALLY}")
    assert renamed and not safe


def modes(folder, name=".hone"):
    return [(folder / path).stat().st_mode & 0o777 for path in (name, f"{name}/store.db")]


def test_only_those_who_may_write_a_store_can_read_it(here, there):
    here.write_text_profile("a", f=[1])
    here.sh(f"umask 022; {HONE} add a")
    assert modes(here) == [0o700, 0o600]
    here.sh(f"chmod -R a+rX .hone; {HONE} add a")
    assert modes(here) == [0o755, 0o644], "the user's own choice stays"
    for mode, expected in ((0o755, 0o600), (0o775, 0o640)):
        here.sh(f"umask 002; mkdir -m {mode:o} {mode}; HONE_DIR={mode} {HONE} add a")
        assert modes(here, str(mode)) == [mode, expected]
    restore(there / ".hone", "version-3.sql").close()
    there.sh(f"chmod 755 .hone; chmod 644 .hone/store.db; {HONE} list")
    assert modes(there) == [0o700, 0o600]
