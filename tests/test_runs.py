"""`hone run`, the store, and merging what it holds."""

import re
import sqlite3

from stored import restore
from support import Folder, both_families, need

TALLY = "$CC -O2 tally.c -o tally"


def test_runs_add_up_and_keep_their_call_targets(here):
    here.copy("single").hone(f"build --instrument -- {TALLY}")
    here.hone("run --label twice -- sh -c './tally; ./tally'")
    here.hone("run -- ./tally")
    here.hone("run --label 'it'\\''s \"x\"; --' -- ./tally")
    assert here.json("merge -o all.proftext")["inputs"] == 3
    assert "usual:300\ntally.c;unusual:100\n" in (here / "all.proftext").read_text()
    here.hone("merge --label twice -o some.proftext")
    assert "usual:150\n" in (here / "some.proftext").read_text()
    assert [run["label"] for run in here.json("list")["runs"]] == ["twice", None, 'it\'s "x"; --']


@both_families
def test_run_keeps_the_programs_streams_and_status_and_leaves_no_litter(here, cc):
    here.copy("single").hone(f"build --instrument -- {TALLY}")
    before = here.files()
    assert re.fullmatch(r"\d+\n", here.hone("run -- ./tally fail", status=3).stdout)
    assert here.files() == before
    assert [run["status"] for run in here.json("list")["runs"]] == [3]
    assert here.json("run -- ./tally")["functions"] == 5


@both_families
def test_a_run_without_counts_says_why(here, cc):
    assert "--instrument" in here.hone("run -- true", status=1).stderr
    here.copy("single").hone(f"build --instrument -- {TALLY}")
    assert "signal 9" in here.hone("run -- sh -c 'kill -9 $$'", status=137).stderr
    here.hone("run -- ./absent", status=127)
    assert here.json("list")["runs"] == []
    assert "no runs" in here.hone("merge -o profile", status=1).stderr


@both_families
def test_the_store_merges_onto_the_newest_build(here, cc):
    here.copy("single").train(TALLY, "./tally")
    here.train(f"{TALLY} -DEDITED", "./tally")
    assert here.json("merge -o merged")["other_builds"]["carried"] > 0.5
    assert here.use("merged", f"{TALLY} -DEDITED")["profile_applied"] == 1
    here.hone("merge --build 1 -o old")
    assert here.use("old", TALLY)["profile_applied"] == 1


def test_without_maps_older_records_of_changed_functions_are_left_out(here):
    need("clang-14")
    here.env["CC"] = "clang-14"
    here.copy("single").train(TALLY, "./tally")
    here.train(f"{TALLY} -DEDITED", "./tally")
    assert "left out 1 record" in here.hone("merge -o merged").stderr


def test_the_store_keeps_builds_with_their_flags_and_profiles(here):
    here.env["HONE_DIR"] = "elsewhere"
    here.use(here.copy("single").train(f"{TALLY} -DFLAG", "./tally"), TALLY)
    database = sqlite3.connect(here / "elsewhere" / "store.db")
    builds = database.execute("SELECT mode, flags, profile FROM builds").fetchall()
    (trained,) = database.execute("SELECT profile FROM runs WHERE build = 1").fetchone()
    assert builds == [("instrument", "-DFLAG -O2", None), ("use", "-O2", trained)]
    assert not (here / ".hone").exists()


def test_a_store_of_version_1_opens_whole(here):
    restore(here / ".hone", "version-1.sql").close()
    assert [run["label"] for run in here.json("list")["runs"]] == ["clang", "gcc"]
    here.copy("single")
    for label, compiler in (("clang", "clang-19"), ("gcc", "gcc-12")):
        here.hone(f"merge --label {label} -o {label}")
        assert here.use(label, f"{compiler} -O2 tally.c")["profile_applied"] == 1
    assert "left out 1 older run" in here.hone("merge -o newest").stderr


def test_a_newer_or_damaged_store_is_refused_untouched(here):
    here.hone("run -- true", status=1)
    sqlite3.connect(here / ".hone" / "store.db").execute("PRAGMA user_version = 99")
    assert "version 99" in here.hone("list", status=1).stderr
    (here / ".hone" / "store.db").write_text("not a database" * 100)
    assert "move that folder aside" in here.hone("list", status=1).stderr
    assert (here / ".hone" / "store.db").read_text().startswith("not a database")


def test_a_gcc_folder_is_replaced_but_the_users_counts_are_not(tmp_path):
    here = Folder(tmp_path, "gcc-12").copy("single")
    here.train(TALLY, "./tally", "out")
    (here / "out" / "notes.txt").write_text("mine")
    here.train("$CC -O2 other.c -o other", "./other", "out")
    assert sorted(path.name.split("#")[-1] for path in (here / "out").iterdir()) == [
        "notes.txt",
        "other.gcda",
        "other.hmap",
    ]
    here.sh("cp out/*.gcda out/mine.gcda")
    assert "mine.gcda" in here.hone("merge -o out", status=1).stderr
    assert (here / "out" / "mine.gcda").exists()


def test_names_need_not_be_utf8(tmp_path):
    here = Folder(tmp_path, "gcc-12").copy("single")
    source = "$(printf 'caf\\351.c')"
    here.sh(f"mv tally.c {source}")
    profile = here.train(f"$CC -O2 {source}", "./a.out")
    assert here.use(profile, f"$CC -O2 ./{source}")["profile_applied"] == 1
