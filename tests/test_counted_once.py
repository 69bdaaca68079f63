"""The same counts are added once, by whatever way they come back. Each run of `tally` calls `usual`
75 times, so that function's count tells how many runs a store counts."""

import pytest
from spool_file import Sampled, sampled_file
from stored import restore
from support import HONE, both_families

TALLY = "$CC -O2 tally.c -o tally"
STOCK = "$CC -O2 -fprofile-generate=out"


def calls(folder, function="usual", options=""):
    folder.sh("rm -rf total")
    folder.hone(f"merge --method sum {options} -o total")
    matches = folder.json(f"show --function {function} total")["matches"]
    return sum(match["counts"] for match in matches if match["function"] == function)


def runs_counted(folder, options=""):
    return calls(folder, options=options) / 75


def add(folder, arguments, status=0):
    result = folder.json(f"add {arguments}", status)
    return tuple(result[key] for key in ("added", "updated", "unchanged", "skipped"))


def train(folder, *labels):
    """A run for each label, whose profile is also written under that name."""
    folder.copy("single").hone(f"build --instrument -- {TALLY}")
    for label in labels:
        folder.hone(f"run --label {label} -o {label} -- ./tally")


def stock_counts(folder):
    """The stock runtime's own sum of the runs so far."""
    return folder.json("show out")["counts"]


def stored_counts(folder):
    return sum(run["counts"] for run in folder.json("list")["runs"])


@both_families
def test_what_a_store_wrote_is_not_added_to_it_again(here):
    train(here, "a", "b")
    here.hone("export -o all.hone")
    here.hone("merge -o blend")
    here.hone("merge --label a -o part")
    here.hone("merge -o joined a b")
    here.hone("merge --method consensus -o agreed a b")
    for name in ("a", "b", "all.hone", "blend", "part", "joined", "agreed"):
        assert add(here, name) == (0, 0, 1, 0), name
    assert runs_counted(here) == 2
    assert add(here, "--label renamed a") == (0, 1, 0, 0)
    assert [run["label"] for run in here.json("list")["runs"]] == ["renamed", "b"]


def test_the_list_of_runs_outlasts_other_formats(here):
    train(here, "a")
    here.hone("merge -o a.proftext a")
    here.hone("merge --for clang-14 -o old.profdata a.proftext")
    here.sh("LLVM_PROFILE_FILE=prior.profraw ./tally idle")
    here.hone("rectify --assume sampled --train prior.profraw -o repaired a")
    assert add(here, "a.proftext old.profdata repaired") == (0, 0, 3, 0)


@both_families
def test_two_runs_with_equal_counts_both_count(here, there):
    train(here, "a", "b")
    assert here.json("diff a b")["overlap"] == 1
    assert add(there, f"{here / 'a'} {here / 'b'} {here / 'a'}") == (2, 0, 1, 0)
    assert runs_counted(there) == 2


@both_families
def test_an_export_that_went_through_another_store(here, there):
    train(here, "a", "b")
    here.hone("export -o out.hone")
    there.hone(f"add {here / 'out.hone'}")
    there.hone(f"export -o {here / 'back.hone'}")
    assert add(here, f"back.hone '{there / '.hone'}'") == (0, 0, 2, 0)
    assert add(there, here / ".hone") == (0, 0, 2, 0)
    assert runs_counted(here) == runs_counted(there) == 2


@both_families
def test_an_export_with_some_new_runs_stands_for_those_that_the_store_has(here, there):
    train(here, "a", "b")
    here.hone("export -o ab.hone")
    here.hone("run -- ./tally")
    here.hone("export -o abc.hone")
    there.hone(f"add --label mine {here / 'a'}")
    assert "takes that run's place" in there.hone(f"add {here / 'ab.hone'}").stderr
    assert runs_counted(there) == 2
    there.hone(f"add --host last {here / 'abc.hone'}")
    assert runs_counted(there) == 3 and len(there.json("list")["runs"]) == 1
    assert runs_counted(there, "--label mine") == 1

    here.sh("rm -r .hone")
    here.hone(f"add '{there / '.hone'}'")
    for folder in (here, there):
        assert runs_counted(folder) == 3
        folder.hone("prune --host last")
        assert runs_counted(folder) == 2


def test_blends_that_overlap_in_part_are_refused_and_their_store_completes_them(here, there):
    train(here, "a", "b", "c")
    here.hone("merge -o ab a b")
    here.hone("merge -o bc b c")
    there.hone(f"add {here / 'ab'}")
    assert "counts in common with run 1" in there.hone(f"add {here / 'bc'}", 1).stderr
    assert runs_counted(there) == 2
    assert add(there, here / ".hone") == (1, 0, 2, 0)
    assert add(there, here / "bc") == (0, 0, 1, 0)
    assert runs_counted(there) == 3 and not there.json("list")["set_aside"]


def test_counts_without_a_list_are_not_lost_in_a_merge_with_known_ones(here):
    train(here, "a")
    here.sh("LLVM_PROFILE_FILE=new.profraw ./tally")
    here.hone("merge -o both a new.profraw")
    assert add(here, "both") == (1, 0, 0, 0)
    assert runs_counted(here) == 2


def test_exports_of_a_live_file_follow_its_state(here, there):
    for name, count in (("a.hlive", 10), ("b.hlive", 20), ("c.hraw", 30)):
        (here / name).write_bytes(sampled_file([Sampled("work", (count, 0))], elapsed=count))
        here.hone(f"add {name}")
        here.hone(f"export -o {count}.hone")
        there.hone(f"add {here.path}/{count}.hone")
        assert calls(there, "work") == count
    for folder in (here, there):
        assert add(folder, f"{here.path}/10.hone {here.path}/b.hlive") == (0, 0, 2, 0)


@both_families
def test_a_build_does_not_depend_on_which_run_made_its_counts(here):
    train(here, "a", "b")
    here.use("a", TALLY)
    built = here.bytes("tally")
    here.use("b", TALLY)
    assert here.bytes("tally") == built


@both_families
def test_a_stock_file_that_has_grown_replaces_its_earlier_counts(here):
    here.copy("single").sh(f"{STOCK} tally.c -o tally && ./tally")
    assert add(here, "--label kept out") == (1, 0, 0, 0)
    here.hone("export -o first.hone")
    here.sh("cp -r out first")
    for request in ("", "idle"):
        here.sh(f"./tally {request}")
        assert add(here, "out") == (0, 1, 0, 0)
        assert stored_counts(here) == stock_counts(here)
    assert add(here, "out first first.hone") == (0, 0, 3, 0)
    assert [run["label"] for run in here.json("list")["runs"]] == ["kept"]


@both_families
def test_a_fresh_copy_of_a_growing_file_replaces_the_last(here, there):
    here.copy("single").sh(f"{STOCK} tally.c -o tally")
    for _ in range(2):
        here.sh("./tally")
        there.sh(f"rm -rf out && cp -a {here / 'out'} out")
        there.hone("add --host one out")
    assert stored_counts(there) == stock_counts(here)
    here.sh(f"./tally && cp -a out '{there.path}'")
    assert add(there, "--host another out") == (1, 0, 0, 0)


@both_families
def test_a_stock_file_that_was_made_anew_is_another_run(here):
    here.copy("single").sh(f"{STOCK} tally.c -o tally && ./tally")
    if here.sh("stat -c %W out").stdout.strip() in ("0", "?"):
        pytest.skip("the file system does not say when a file was made")
    here.hone("add out")
    first = stock_counts(here)
    here.sh("rm -r out && ./tally && ./tally idle")
    assert add(here, "out") == (1, 0, 0, 0)
    assert stored_counts(here) == first + stock_counts(here)


def test_a_raw_file_that_is_overwritten_by_a_longer_run_is_another_run(here):
    here.copy("single").sh(f"{STOCK} tally.c -o tally")
    for request in ("", "idle"):
        here.sh(f"LLVM_PROFILE_FILE=run_1.profraw ./tally {request}")
        assert add(here, "run_1.profraw") == (1, 0, 0, 0)
    assert runs_counted(here) == 2


@pytest.mark.parametrize("cc", ["gcc-12"])
def test_each_object_of_a_folder_is_followed_by_itself(here):
    here.copy("single").sh(f"{STOCK} tally.c -o tally && {STOCK} other.c -o other && ./tally")
    here.hone("add out")
    here.sh("./other")
    assert add(here, "out") == (0, 1, 0, 0)
    assert add(here, "$(find out -name '*other.gcda')") == (0, 0, 1, 0)
    assert stored_counts(here) == stock_counts(here)

    before_the_edit = here.json("show $(find out -name '*tally.gcda')")["counts"]
    here.sh(f"{STOCK} -DEDITED tally.c -o tally && ./tally idle && ./other")
    here.hone("add out")
    assert stored_counts(here) == before_the_edit + stock_counts(here)
    here.sh("./tally && ./other")
    assert add(here, "out") == (0, 1, 0, 0)
    assert stored_counts(here) == before_the_edit + stock_counts(here)


@both_families
def test_files_that_a_store_of_version_3_took_are_followed_too(here):
    here.copy("single").sh(f"{STOCK} tally.c -o tally && {STOCK} other.c -o other")
    here.sh(f"./tally && ./other && HONE_DIR=new {HONE} add out")
    copy_as_version_3(here / "new", here / ".hone")
    here.sh("./tally")
    assert add(here, "out")[:2] == (0, 1)
    assert stored_counts(here) == stock_counts(here)


def copy_as_version_3(source, target):
    """The runs of a store, in the tables of the fixture."""
    database = restore(target, "version-3.sql")
    database.execute("ATTACH ? AS new", [str(source / "store.db")])
    for table in ("runs", "profiles", "profile_files", "sketches"):
        columns = ", ".join(row[1] for row in database.execute(f"PRAGMA main.table_info({table})"))
        database.execute(f"DELETE FROM main.{table}")
        database.execute(f"INSERT INTO main.{table} SELECT {columns} FROM new.{table}")
    database.close()
