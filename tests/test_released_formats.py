"""What earlier releases wrote still opens, whole. The figures are those that they gave themselves.

Exported files are in test_export.py, recordings in test_pause_findings.py, and the stores of each
version also in test_add.py and test_fleet_store.py."""

import json
import shutil
import sqlite3

import pytest
from stored import STORED, restore
from support import need_plugin

SAMPLED_TALLY = "4f7033da40701b2fd6ced516e60915c3a97a7353"


def rows(here, query):
    database = sqlite3.connect(here / ".hone" / "store.db")
    found = database.execute(query).fetchall()
    database.close()
    return found


def only_match(here, function, profile):
    (match,) = here.json(f"show --function {function} {profile}")["matches"]
    return match


@pytest.mark.parametrize(
    "kind, compiler, totals",
    [
        ("sampled", "clang 19.1.7", [1751, 126, 75, 25]),
        ("clang-19", "clang 19.1.7", [1751, 126, 75, 25]),
        ("gcc-12", "gcc 12.2.0", [1751, 129, 75, 25]),
    ],
)
def test_spool_files_of_version_1(here, kind, compiler, totals):
    here.hone(f"add {STORED}/spool-1-{kind}.hraw")
    here.hone("merge -o merged")
    for profile in (f"{STORED}/spool-1-{kind}.hraw", "merged"):
        shown = here.json(f"show {profile}")
        assert (shown["compiler"], shown["functions"]) == (compiler, 5)
        assert [function["counts"] for function in shown["hottest"]] == totals
        assert shown["sites"]["call_targets"] == 1
        if "clang" in compiler:
            assert only_match(here, "churn", profile)["counters"] == [1000, 750, 1]
            (site,) = only_match(here, "main", profile)["call_targets"]
            assert [value["count"] for value in site["values"]] == [75, 25]


def test_a_spool_file_of_version_1_with_bursts(here):
    here.hone(f"add {STORED}/spool-1-bursts.hraw")
    (run,) = here.json("list")["runs"]
    assert (run["label"], run["rate"], run["bursts"], run["counts"]) == ("web", 0.1, 115, 8780161)


def test_a_store_of_version_3_is_migrated_whole(here):
    restore(here / ".hone", "version-3-sampled.sql").close()
    tables = [name for (name,) in rows(here, "SELECT name FROM sqlite_master WHERE type = 'table'")]
    before = {table: rows(here, f"SELECT * FROM {table}") for table in tables}
    result = here.json("export --label web -o app.hone")
    assert (result["counts"], result["mapped"]) == (893285945, 1)
    assert result["rectified"]["prior"] == "the profile of build 2"
    for table, old in before.items():
        new = rows(here, f"SELECT * FROM {table}")
        assert len(new) == len(old) and all(n[: len(o)] == o for n, o in zip(new, old))
    assert rows(here, "SELECT real_rate FROM runs ORDER BY id") == [(1,), (0.1,)]
    assert here.json(f"add {STORED}/spool-1-bursts.hraw")["unchanged"] == 1


def test_a_store_of_version_4_keeps_its_losses(here):
    restore(here / ".hone", "version-4.sql").close()
    (loss,) = here.json("workloads")["losses"]
    assert (loss["kind"], loss["host"], loss["build_id"]) == ("budget", "example", "abcd")


def test_sketches_of_version_1_compare_with_new_ones(here, there):
    restore(here / ".hone", "version-3-sampled.sql").close()
    there.hone(f"add {STORED}/spool-1-bursts.hraw")
    assert rows(there, "SELECT sketch FROM sketches")[0] in rows(
        here, "SELECT sketch FROM sketches"
    )


def test_a_binary_with_a_map_of_version_3_and_a_stamp_of_version_1(here):
    (here / "old.s").write_text(
        f"""
        .section .note.hone.stamp, "a", @note
        .balign 4
        .incbin "{STORED}/stamp-1.bin"
        .section .hone.map, "", @progbits
        .incbin "{STORED}/map-3.bin"
        """
    )
    here.sh(f"$CC -shared -nostdlib -Wl,--build-id=0x{SAMPLED_TALLY} old.s -o old")
    shown = here.json("show old")
    assert (shown["compiler"], shown["optimization"]) == ("clang 19.1.7", "-O2")
    assert shown["profile_digest"] == "2e0114159584eef3a8be4bfe878992e5"
    assert here.json("add old")["builds"] == 1
    blocks = only_match(here, "churn", STORED / "spool-1-sampled.hraw")["blocks"]
    assert [block["count"] for block in blocks] == [1, 1, 1, 1001, 1, 1000, 750, 1000]
    assert [block["line"] for block in blocks] == [None, None, 15, 15, 23, 16, 17, 15]


def test_an_hmap_of_version_1(here):
    churn = only_match(here, "churn", STORED / "hmap-1")
    assert (churn["file"], churn["line"], churn["counters"]) == ("tally.c", 13, [1, 750, 1000])
    assert here.json(f"show {STORED}/hmap-1")["compiler"] == "gcc 12.2.0"


def test_a_verdict_of_version_1(here):
    restore(here / ".hone", "version-3-sampled.sql").close()
    shutil.copy(STORED / "verdict-1.json", here / ".hone" / "verdict.json")
    assert "verdict" in here.json("report -o report.html")["sections"]
    assert "no significant gain in 6 rounds" in (here / "report.html").read_text()


def test_a_study_with_a_journal_of_version_1_resumes(here, cc):
    need_plugin(cc)
    restore(here / ".hone", "study-1/store.sql").close()
    shutil.copytree(STORED / "study-1", here / ".hone" / "study")
    speedups = json.loads((STORED / "study-1" / "journal.json").read_text())["speedups"]
    study = here.copy("single").json(
        "study --build '$CC -O2 router.c -o router' --run './router 300000 9' "
        "--train './router 2000' --budget 0.05 --bursty none --uniform 1/100 --resume"
    )
    assert study["resumed"] == len(speedups)
    assert study["uniform"]["rates"][0]["raw"]["speedup"] == speedups["uniform-0.01-seed-0"][0]
