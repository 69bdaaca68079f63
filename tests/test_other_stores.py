"""Another store is input like any other: a bad one is skipped, and leaves this one sound."""

import os
import sqlite3
import struct

import pytest
from stored import restore


def frame(contents, claimed=None):
    """A zstd frame with one raw block."""
    size = len(contents) if claimed is None else claimed
    block = (len(contents) << 3 | 1).to_bytes(3, "little")
    return "x'" + (b"\x28\xb5\x2f\xfd\xe0" + struct.pack("<Q", size) + block + contents).hex() + "'"


def add_beside_a_sound_file(here):
    """Returns the reasons for what was skipped, and the number of the other store's runs."""
    here.write_text_profile("sound.proftext", f=[1])
    before = here.bytes("other/store.db") if (here / "other/store.db").is_file() else None
    result = here.json("add other sound.proftext")
    assert before is None or here.bytes("other/store.db") == before
    for command in ("list", "workloads", "export -o all.hone", "report -o report.html"):
        here.hone(command)
    return " ".join(file["reason"] for file in result["skipped_files"]), result["added"] - 1


@pytest.mark.parametrize(
    "change, reason, runs",
    [
        ("PRAGMA application_id = 7", "another program", 0),
        ("PRAGMA user_version = -1", "another program", 0),
        ("PRAGMA user_version = 3", "never wrote", 0),
        ("CREATE TRIGGER t AFTER UPDATE ON runs BEGIN SELECT 1; END", "TRIGGER", 0),
        ("ALTER TABLE losses RENAME TO l; CREATE VIEW losses AS SELECT * FROM l", "never wrote", 0),
        ("DROP TABLE sketches", "it lacks", 0),
        ("UPDATE runs SET weight = 'much'", "runs.weight has a value that is no real", 0),
        ("UPDATE builds SET command = x'00'", "builds.command", 0),
        ("UPDATE runs SET seconds = 9e999", "impossible time", 0),
        ("DELETE FROM builds", "no build", 0),
        ("DELETE FROM profiles", "no profile", 0),
        (f"UPDATE profile_files SET counts = {frame(b'x', 1 << 32)}", "claims to unpack", 0),
        (f"UPDATE binaries SET map = {frame(b'x', 1 << 62)}", "claims to unpack", 0),
        ("UPDATE profile_files SET counts = x'1234' WHERE profile = 2", "run 2 of other", 1),
        (f"UPDATE profile_files SET counts = {frame(bytes(9))} WHERE profile = 2", "run 2 of", 1),
        ("UPDATE profile_files SET name = '../out.gcda' WHERE profile = 2", "found the path", 1),
        (f"UPDATE binaries SET map = {frame(b'HMAP no')} WHERE build = 1", "build 1 of other", 2),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_store_is_skipped_with_the_cause(here, change, reason, runs):
    database = restore(here / "other", "version-4.sql")
    database.executescript(change)
    database.close()
    reasons, added = add_beside_a_sound_file(here)
    assert reason in reasons and added == runs


def test_a_null_that_the_schema_forbids_is_found(here):
    database = restore(here / "other", "version-4.sql")
    strict, loose = "origin TEXT NOT NULL UNIQUE", "origin TEXT UNIQUE"
    rewrite = "UPDATE sqlite_master SET sql = replace(sql, '{}', '{}');"
    for script in (rewrite.format(strict, loose), "UPDATE runs SET origin = NULL;"):
        database.executescript(f"PRAGMA writable_schema = ON; {script}")
        database.close()
        database = sqlite3.connect(here / "other/store.db")
    database.executescript("PRAGMA writable_schema = ON;" + rewrite.format(loose, strict))
    database.close()
    reasons, added = add_beside_a_sound_file(here)
    assert "NULL value in runs.origin" in reasons and added == 0


def test_an_older_run_without_an_origin_gets_one(here):
    restore(here / "other", "version-3.sql").execute("UPDATE runs SET origin = NULL")
    assert add_beside_a_sound_file(here) == ("", 2)
    assert here.json("add other")["unchanged"] == 2


def test_what_a_row_says_of_its_counts_is_worked_out_anew(here):
    restore(here / "other", "version-4.sql").executescript(
        "UPDATE runs SET weight = -1e300, real_rate = 0, kind = 'odd', functions = -1;"
        "UPDATE sketches SET sketch = x'010000000000c07f0000c07f'"
    )
    assert add_beside_a_sound_file(here) == ("", 2)
    runs = here.json("list")["runs"]
    assert [(run["counts"], run["kind"]) for run in runs[:2]] == [
        (1977, "LLVM IR"),
        (10, "LLVM IR"),
    ]


@pytest.mark.parametrize("name", ["store.db", "store.db-journal"])
def test_a_pipe_is_not_waited_for(here, name):
    restore(here / "other", "version-4.sql").close()
    (here / "other" / name).unlink(missing_ok=True)
    os.mkfifo(here / "other" / name)
    reasons, added = add_beside_a_sound_file(here)
    assert "damaged" in reasons and added == 0


def test_a_journal_that_names_another_file_is_not_played_back(here):
    restore(here / "other", "version-4.sql").close()
    (here / "mine").write_text("kept")
    magic, name = bytes.fromhex("d9d505f920a163d7"), bytes(here / "mine")
    header = magic + struct.pack(">5I", 0, 0, 0, 512, 4096)
    ending = bytes(4) + name + struct.pack(">2I", len(name), sum(name)) + magic
    (here / "other/store.db-journal").write_bytes(header.ljust(512, b"\0") + ending)
    assert "journal" in add_beside_a_sound_file(here)[0]
    assert here.bytes("mine") == b"kept"


def test_another_programs_database_is_not_made_a_store(here):
    (here / ".hone").mkdir()
    sqlite3.connect(here / ".hone/store.db").execute("CREATE TABLE orders (item)")
    before = here.bytes(".hone/store.db")
    assert "another program" in here.hone("run -- true", 1).stderr
    assert here.bytes(".hone/store.db") == before
