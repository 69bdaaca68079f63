"""The same counts are added once, by whatever way they come back. Each run of `tally` calls `usual`
75 times, so that function's count tells how many runs a store counts."""

import random
import subprocess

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


@pytest.mark.parametrize("seed", range(4))
def test_any_order_of_adding_exporting_and_pruning(here, there, seed):
    """Three programs go through these states. No state is a sum of others."""
    states, names, chance = (10, 25, 62, 151), ("f", "g", "h"), random.Random(seed)
    truth, exports = {here.path: {}, there.path: {}}, []

    def counted(folder):
        if not folder.json("list")["runs"]:
            return {}
        folder.hone("merge --method sum --no-rectify -o total.proftext")
        records = (folder / "total.proftext").read_text().split("\n\n")
        words = [[w for w in r.split("\n") if w and w[0] not in "#:"] for r in records]
        return {record[0]: int(record[3]) for record in words if record}

    for step in range(60):
        folder, other = chance.sample((here, there), 2)
        before = truth[folder.path]
        action = chance.choices(("spool", "export", "file", "store", "prune"), (8, 4, 5, 1, 1))[0]
        path, brought = None, {}
        if action == "spool":
            name = chance.choice(names[: 1 + seed % 3])
            count = states[min(3, chance.randrange(1 + step // 10))]
            path = folder / f"{step}.{'hraw' if count == states[-1] else 'hlive'}"
            functions, process = [Sampled(name, (count, 0))], ord(name)
            path.write_bytes(sampled_file(functions, elapsed=count, process=process))
            brought = {name: count}
        elif action == "export" and before:
            folder.hone(f"export --method sum -o {step}.hone")
            exports.append((folder / f"{step}.hone", before))
            folder, before = other, truth[other.path]
            path, brought = exports[-1]
        elif action == "file" and exports:
            path, brought = chance.choice(exports)
        elif action == "store" and truth[other.path]:
            path, brought = other / ".hone", truth[other.path]
        elif action == "prune" and before:
            folder.hone(f"prune --host h{chance.randrange(2)}")
        else:
            continue

        said = path and folder.sh(f"{HONE} add --host h{step % 2} '{path}' 2>&1; true").stdout
        now = truth[folder.path] = counted(folder)
        assert set(now.values()) <= set(states), (step, action)
        for name in names:
            had, has = before.get(name, 0), now.get(name, 0)
            wanted = max(had, brought.get(name, 0))
            if action == "prune":
                assert has <= had
            elif "counts in common" in said:
                assert had <= has <= wanted and len(before) + len(brought) > 2
            else:
                assert has == wanted, (step, action, said)


@both_families
@pytest.mark.parametrize("method", ["sum", "scaled"])
def test_a_merge_counts_a_contained_file_once(here, method):
    def merged(inputs, status=0):
        here.sh("rm -rf m")
        said = here.hone(f"merge --method {method} -o m {inputs}", status).stderr
        return said if status else (here.json("show m")["counts"], "Passed over" in said)

    train(here, "a", "b", "c")
    here.hone("merge -o ab a b")
    here.hone("merge -o bc b c")
    here.hone("export --method sum -o all.hone")
    once = merged("ab c")
    assert not once[1] and merged("a ab b c") == merged("c b ab a") == (once[0], True)
    assert merged("a all.hone bc") == (merged("all.hone")[0], True)
    assert not merged("--weight 2:a ab")[1] and not merged("--weight 2:ab a")[1]
    assert not merged("a ab a")[1]
    if method == "sum":
        assert merged("--weight 2:a ab")[0] == merged("a ab a")[0] == once[0] / 3 * 4
    refusal = merged("ab bc", 1)
    assert "counts in common" in refusal and "ab" in refusal and "bc" in refusal


def test_a_damaged_file_does_not_stand_for_its_runs(here):
    train(here, "a", "b")
    here.hone("merge -o ab.proftext a b")
    assert here.json("merge -o m ab.proftext a")["counts"] == 2 * here.json("show a")["counts"]
    here.sh("printf 'broken\\nx\\n' >> ab.proftext")
    assert (
        here.json("merge --skip-bad -o n ab.proftext a")["counts"] == here.json("show a")["counts"]
    )


@pytest.mark.parametrize("cc", ["gcc-12"])
def test_some_objects_of_a_profile_do_not_stand_for_its_runs(here, there):
    here.copy("single").hone(f"build --instrument -- sh -c '{TALLY} && $CC -O2 other.c -o other'")
    here.hone("run -o both -- sh -c './tally && ./other'")
    for name in ("tally", "other"):
        for folder in (here, there):
            said = folder.hone(f"add {here / 'both'}/*{name}.gcda", 1).stderr
            assert "Add the whole folder" in said
        here.hone(f"merge -o {name}-part both/*{name}.gcda")
        assert add(there, here / f"{name}-part") == (1, 0, 0, 0)
    assert stored_counts(there) == stored_counts(here)
    assert add(here, "both/*.gcda") == (0, 0, 1, 0)


def test_errors_name_what_was_given(here):
    assert "--older-than wants" in here.hone("prune --older-than 30", 2).stderr
    train(here, "a")
    here.sh("mkdir runs && mv a runs")
    said = here.hone("add runs", 1).stderr
    assert "runs/a" in said and "HONE_PROFILE_DIR" not in said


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
@pytest.mark.parametrize("tidy", ["rm -rf out", "true"])
def test_fresh_files_that_are_fetched_with_their_times_all_count(here, there, tidy):
    here.copy("single").sh(f"{STOCK} tally.c -o tally")
    total = 0
    for runs in (1, 2, 3):
        here.sh("rm -rf out" + " && ./tally" * runs)
        total += stock_counts(here)
        there.sh(f"{tidy} && cp -a {here / 'out'} .")
        assert ("Both are kept" in there.hone("add out").stderr) == (runs > 1)
    assert stored_counts(there) == total


@pytest.mark.parametrize("cc", ["gcc-12"])
def test_a_gcda_with_more_counts_and_no_more_runs_has_not_grown(here, there):
    here.copy("single")
    (here / "loop.c").write_text(
        "volatile int v; int main(int c, char **a) { for (int i = 0; i < 99 * c; i++) v = i; }"
    )
    here.sh(f"{STOCK} loop.c -o loop")
    total = 0
    for arguments in ("", "longer"):
        here.sh(f"rm -rf out && ./loop {arguments}")
        total += stock_counts(here)
        there.sh(f"cp -r {here / 'out'} .")
        there.hone("add out")
    assert stored_counts(there) == total


@both_families
@pytest.mark.parametrize(
    "before, after",
    [
        ("ln -s out link", "hone add link"),
        ("hone export -o e.hone && hone prune --all && hone add e.hone", "hone add out"),
        ("hone export -o e.hone && rm -r .hone", "hone add e.hone out"),
        ("hone export -o e.hone && rm -r .hone", "hone add out e.hone"),
        ("mv .hone shard", "hone add shard out"),
        ("mv .hone shard", "hone add out && hone add shard"),
        ("true", "HONE_DIR=shard hone add out && hone add shard"),
    ],
)
def test_a_file_that_has_grown_is_known_by_any_way(here, before, after):
    here.copy("single").sh(f"{STOCK} tally.c -o tally && ./tally")
    here.sh(f'hone() {{ {HONE} "$@"; }}; hone add out && {before} && ./tally && {after}')
    assert stored_counts(here) == stock_counts(here)
    here.sh("./tally")
    here.hone("add out")
    assert stored_counts(here) == stock_counts(here)


@both_families
def test_a_file_that_has_grown_takes_no_other_runs_out_of_a_blend(here):
    here.copy("single").sh(f"{STOCK} tally.c -o tally && ./tally idle")
    here.hone("add out")
    here.sh("rm -r out && ./tally")
    here.hone("add out")
    here.hone("export --method sum -o e.hone")
    here.hone("prune --all")
    here.hone("add e.hone")
    blended = stored_counts(here)
    for round in range(2):
        here.sh("./tally idle && ./tally")
        assert ("Both are kept" in here.hone("add out").stderr) == (round == 0)
        assert stored_counts(here) == blended + stock_counts(here)


def test_a_file_that_a_program_counts_in_replaces_its_earlier_counts(here):
    (here / "echo.c").write_text(
        "#include <unistd.h>\nint main(void) { char c; while (read(0, &c, 1)) write(1, &c, 1); }"
    )
    here.sh("$CC -O2 -fprofile-generate -mllvm -runtime-counter-relocation echo.c -o echo")
    with subprocess.Popen(
        [here / "echo"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        bufsize=0,
        env={"LLVM_PROFILE_FILE": f"{here.path}/out/echo-%p%c.profraw"},
    ) as program:
        for _ in range(3):
            program.stdin.write(b"x")
            program.stdout.read(1)
            here.hone("add out")
    here.hone("add out")
    assert stored_counts(here) == stock_counts(here)


@both_families
def test_a_function_that_gets_a_wild_count_keeps_its_earlier_counts(here):
    (here / "w.c").write_text(
        "volatile long s; __attribute__((noinline)) void cold(void) { s = 1; }\n"
        "__attribute__((noinline)) void hot(void) { s = 2; }\n"
        "int main(void) { for (volatile int i = 0; i < 500; i++) { hot(); if (i < 77) cold(); } }"
    )
    here.sh(f"{STOCK} -O0 w.c -o w && ./w")
    here.hone("add out")
    here.sh("./w")
    (path,) = (path for path in (here / "out").rglob("*") if path.is_file())
    sound, count = stock_counts(here), (154).to_bytes(8, "little")
    contents = path.read_bytes()
    damaged = []
    for at in (at for at in range(len(contents)) if contents.startswith(count, at)):
        path.write_bytes(contents[:at] + (1 << 60).to_bytes(8, "little") + contents[at + 8 :])
        damaged.append((stock_counts(here), path.read_bytes()))
    assert max(damaged)[0] == sound - 154
    path.write_bytes(max(damaged)[1])
    assert add(here, "out") == (0, 1, 0, 0)
    assert stored_counts(here) == sound - 77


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
    here.sh(f"./other && sleep 1.1 && ./tally && HONE_DIR=new {HONE} add out")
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
