"""`hone run` and `hone merge`, with the compilers' own tools as oracles."""

import re
import sqlite3

import pytest
from support import CORPUS, ROOT, Folder, both_families, every_clang, every_gcc, need, sibling

TALLY = "$CC -O2 tally.c -o tally"


def llvm_text(folder, tool, path):
    """Records in a fixed order; tied values may come in any."""
    text = folder.sh(f"{tool} merge -text {path}").stdout
    records = re.sub(r"^[#:].*\n", "", text, flags=re.M).split("\n\n")
    return sorted((record.split("\n")[0], sorted(record.split("\n"))) for record in records)


def llvm_summary(folder, tool, path):
    return folder.sh(f"{tool} show --detailed-summary {path}").stdout


def gcov_counts(folder, tool, path):
    """Each function's counters by kind, with value sites as sets."""
    counts = {}
    for line in folder.sh(f"{tool} -l {path}").stdout.splitlines():
        if match := re.search(r"FUNCTION (ident=.*)", line):
            function = match[1]
        elif match := re.search(r"COUNTERS (\w+)", line):
            values = counts[function, match[1]] = []
        elif match := re.search(r"SUMMARY (runs=\d+)", line):
            counts["summary"] = match[1]
        elif match := re.search(r"\s\d+: ([-\d ]+)$", line):
            values += match[1].split()
    for key in counts:
        if key[1] in ("topn", "indirect_call"):
            counts[key].sort()
    return counts


@every_clang
def test_raw_profiles_merge_as_with_llvm_profdata(here, cc):
    tool = sibling(cc, "llvm-profdata")
    here.copy("zoo").copy("single")
    here.sh(f"{TALLY} -fprofile-generate && $CXX -O2 -fprofile-generate main.cc animals.cc -o zoo")
    here.sh('for run in tally "tally idle" zoo; do LLVM_PROFILE_FILE=raw/%p.profraw ./$run; done')
    here.sh(f"{tool} merge -o theirs.profdata raw/*")
    here.hone("merge --method sum -o ours.profdata raw")
    expected = llvm_text(here, tool, "theirs.profdata")
    assert llvm_text(here, tool, "ours.profdata") == expected
    assert llvm_summary(here, tool, "ours.profdata") == llvm_summary(here, tool, "theirs.profdata")

    here.hone("merge -o ours.proftext theirs.profdata")
    assert llvm_text(here, tool, "ours.proftext") == expected
    here.hone("merge -o again.profdata $(ls -r raw/*)")
    here.hone("merge -o from-text.profdata ours.proftext")
    here.sh("cat raw/* > joined.profraw")
    here.hone("merge -o joined.profdata joined.profraw")
    for name in ("again", "from-text", "joined"):
        assert here.bytes(f"{name}.profdata") == here.bytes("ours.profdata")


@pytest.mark.parametrize(
    "name, tool",
    [
        ("c-general.v8.profraw", "llvm-profdata-14"),
        ("c-general.v10.profraw", "llvm-profdata-19"),
        ("compressed.v8.profraw", "llvm-profdata-14"),
        ("compressed.v10.profraw", "llvm-profdata-19"),
        ("rust-stable.v8.profraw", "llvm-profdata-14"),
        ("rust-cargo-testsuite.v7.profdata", "llvm-profdata-14"),
    ],
)
def test_public_profiles_give_llvms_counts(here, name, tool):
    need(tool)
    path = CORPUS / "llvm-binary" / name
    if not path.exists():
        pytest.skip("the corpus of public profiles is absent")
    here.hone(f"merge -o ours.profdata {path}")
    assert llvm_text(here, tool, "ours.profdata") == llvm_text(here, tool, path)


@every_gcc
def test_gcda_files_merge_as_libgcov_does(here, cc):
    """Without address randomization, even the counters that hold pointers repeat."""
    dump = sibling(cc, "gcov-dump")
    here.copy("single").sh(f"{TALLY} -fprofile-generate")
    for folder, argument in (("a", ""), ("b", "idle"), ("s", ""), ("s", "idle")):
        here.sh(f"GCOV_PREFIX={folder} GCOV_PREFIX_STRIP=99 setarch -R ./tally {argument}")
    here.hone("merge -o ours a b")
    expected = gcov_counts(here, dump, "s/tally.gcda")
    assert len(expected) > 10
    assert gcov_counts(here, dump, "ours/tally.gcda") == expected
    here.hone("merge -o reversed b a")
    assert here.bytes("reversed/tally.gcda") == here.bytes("ours/tally.gcda")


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
    assert "signal 9" in here.hone("run -- ./tally die", status=137).stderr
    here.hone("run -- ./absent", status=127)
    assert here.json("list")["runs"] == []
    assert "no runs" in here.hone("merge -o profile", status=1).stderr


@both_families
def test_the_store_merges_onto_the_newest_build(here, cc):
    here.copy("single").train(TALLY, "./tally")
    here.train(f"{TALLY} -DEDITED", "./tally")
    assert "left out 1 record" in here.hone("merge -o merged").stderr
    assert here.use("merged", f"{TALLY} -DEDITED")["profile_applied"] == 1
    here.hone("merge --build 1 -o old")
    assert here.use("old", TALLY)["profile_applied"] == 1


def test_the_store_keeps_builds_with_their_flags_and_profiles(here):
    here.env["HONE_DIR"] = "elsewhere"
    here.use(here.copy("single").train(f"{TALLY} -DFLAG", "./tally"), TALLY)
    database = sqlite3.connect(here / "elsewhere" / "store.db")
    builds = database.execute("SELECT mode, flags, profile FROM builds").fetchall()
    (trained,) = database.execute("SELECT profile FROM runs WHERE build = 1").fetchone()
    assert builds == [("instrument", "-DFLAG -O2", None), ("use", "-O2", trained)]
    assert not (here / ".hone").exists()


def test_a_store_of_version_1_opens_whole(here):
    (here / ".hone").mkdir()
    database = sqlite3.connect(here / ".hone" / "store.db")
    database.executescript((ROOT / "tests" / "stores" / "version-1.sql").read_text())
    database.close()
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


def test_a_bad_file_is_named_and_the_old_output_survives(here):
    here.copy("single").sh(f"{TALLY} -fprofile-generate && LLVM_PROFILE_FILE=good.profraw ./tally")
    here.sh("head -c 200 good.profraw > cut.profraw; : > empty.profraw; echo old > out")
    stderr = here.hone("merge -o out good.profraw cut.profraw", status=1).stderr
    assert re.search(r"cut.profraw: at offset \d+: wanted \d+ bytes", stderr)
    assert "empty.profraw: the file is empty" in here.hone("merge -o out empty.*", status=1).stderr
    assert "not an instrumentation profile" in here.hone("merge -o out tally", status=1).stderr
    assert here.bytes("out") == b"old\n"
    result = here.json("merge --skip-bad -o out *.profraw")
    assert (result["inputs"], result["skipped"]) == (1, 2)


def test_kinds_are_not_mixed(here):
    here.copy("single").sh(f"{TALLY} -fprofile-generate && LLVM_PROFILE_FILE=ir.profraw ./tally")
    here.sh(f"{TALLY} -fprofile-instr-generate=fe.profraw && ./tally")
    stderr = here.hone("merge -o out ir.profraw fe.profraw", status=1).stderr
    assert all(word in stderr for word in ("ir.profraw", "fe.profraw", "front-end", "LLVM IR"))
    assert "GCC's format" in here.hone("merge --format gcda -o out ir.profraw", status=1).stderr


def test_text_survives_an_editor(here):
    here.copy("single").train(TALLY, "./tally", "clean.proftext")
    edited = b"\xef\xbb\xbf" + here.bytes("clean.proftext").replace(b"\n", b" \t\r\n")
    (here / "edited.proftext").write_bytes(edited)
    here.hone("merge -o again.proftext edited.proftext")
    assert here.bytes("again.proftext") == here.bytes("clean.proftext")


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
