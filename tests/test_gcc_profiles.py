"""GCC's formats, with its runtime, gcov, gcov-dump and gcov-tool as oracles."""

import json
import re

import pytest
from oracles import gcov_counts
from support import every_gcc, need, release, sibling

TALLY = "$CC -O2 tally.c -o tally"


def run_into(folder, *runs):
    """Without address randomization, even the counters that hold pointers repeat."""
    for name, argument in runs:
        folder.sh(f"GCOV_PREFIX={name} GCOV_PREFIX_STRIP=99 setarch -R ./tally {argument}")


@every_gcc
def test_each_counter_kind_merges_as_in_the_runtime(here, cc):
    dump = sibling(cc, "gcov-dump")
    flags = " -fcondition-coverage" * (release(cc) >= 14) + " -fpath-coverage" * (release(cc) >= 15)
    here.copy("single").sh(f"$CC -O2 -fprofile-generate {flags} -c tally.c arithmetic.c")
    here.sh("$CC -fprofile-generate tally.o arithmetic.o -o tally")
    runs = ["", "idle", "a b c"]
    run_into(here, *zip("abc", runs), *zip("sss", runs))
    here.hone("merge -o ours a b c")
    here.hone("merge -o reversed c b a")
    kinds = set()
    for name in ("tally.gcda", "arithmetic.gcda"):
        expected = gcov_counts(here, dump, f"s/{name}")
        kinds |= {key[1] for key, values in expected.items() if set(values) - {"0"}}
        assert gcov_counts(here, dump, f"ours/{name}") == expected
        assert here.bytes(f"reversed/{name}") == here.bytes(f"ours/{name}")
    assert {"arcs", "interval", "pow2", "topn", "indirect_call", "average", "ior"} <= kinds
    assert ("conditions" in kinds, "paths" in kinds) == (release(cc) >= 14, release(cc) >= 15)


@every_gcc
def test_gcc_compiles_the_same_object_as_from_gcov_tool(here, cc):
    tool = sibling(cc, "gcov-tool")
    here.copy("single").sh(f"{TALLY} -fprofile-generate")
    run_into(here, ("a", ""), ("b", "idle"))
    here.sh(f"{tool} merge -o theirs a b")
    here.hone("merge -o ours a b")
    here.sh("$CC -O2 -c tally.c -o plain.o")
    for name in ("theirs", "ours"):
        here.sh(f"cp {name}/tally.gcda . && $CC -O2 -Werror -fprofile-use -c tally.c")
        here.sh(f"mv tally.o {name}.o")
    assert here.bytes("ours.o") == here.bytes("theirs.o") != here.bytes("plain.o")


@every_gcc
def test_the_runtime_adds_to_what_hone_wrote(here, cc):
    dump = sibling(cc, "gcov-dump")
    here.copy("single").sh(f"{TALLY} -fprofile-generate")
    run_into(here, ("a", ""), ("s", ""), ("s", "idle"))
    here.hone("merge -o ours a")
    run_into(here, ("ours", "idle"))
    assert gcov_counts(here, dump, "ours/tally.gcda") == gcov_counts(here, dump, "s/tally.gcda")


@every_gcc
def test_notes_give_the_map_that_gcov_sees(here, cc):
    gcov, dump = sibling(cc, "gcov"), sibling(cc, "gcov-dump")
    here.copy("single").sh(f"{TALLY} --coverage && ./tally")
    (source,) = json.loads(here.sh(f"{gcov} --json-format --stdout tally.gcda").stdout)["files"]
    notes = here.json("show tally.gcno")["map"]
    assert {(f["symbol"], f["line"], f["last_line"]) for f in notes} == {
        (f["name"], f["start_line"], f["end_line"]) for f in source["functions"]
    }
    assert {line["line"] for f in notes for line in f["lines"]} == {
        line["line_number"] for line in source["lines"]
    }
    arcs = re.findall(r"ARCS (\d+) arcs", here.sh(f"{dump} tally.gcno").stdout)
    assert sum(len(f["edges"]) for f in notes) == sum(map(int, arcs))
    for function in notes:
        (counted,) = here.json(f"show --function {function['symbol']} tally.gcda")["matches"]
        assert len(counted["counters"]) == sum(edge["counted"] for edge in function["edges"])
    assert "edge 0 -> 2" in here.hone("show --function usual tally.gcno").stdout


@pytest.mark.parametrize("cc", ["gcc-12"])
def test_weights_scale_amounts_but_not_bits_or_ranks(here, cc):
    here.copy("single").sh(f"{TALLY} arithmetic.c -fprofile-generate -ftest-coverage && ./tally")
    assert "warning" not in here.hone("merge --weight 0.5:. --weight 1.5:. -o ../whole").stderr
    assert "-fprofile-correction" in here.hone("merge --weight 2.5:. -o ../scaled").stderr
    assert here.use("../scaled", f"{TALLY} arithmetic.c")["profile_applied"] == 1
    (before,) = here.json("show --function compute .")["matches"]
    (after,) = here.json("show --function compute ../scaled")["matches"]
    for key in ("counters", "interval", "power_of_two", "average"):
        assert any(before[key]) and after[key] == [(5 * n + 1) // 2 for n in before[key]]
    for key in ("alignment", "first_run"):
        assert any(before[key]) and after[key] == before[key]
    assert "2^63" in here.hone(f"merge {'--weight 1e15:../scaled ' * 4} -o ../huge").stderr


@pytest.mark.parametrize("cc", ["gcc-12"])
def test_other_builds_and_releases_are_refused(here, cc):
    need("gcc-11")
    here.copy("single")
    for name, command in (("a", "$CC"), ("edited", "$CC -DEDITED"), ("older", "gcc-11")):
        here.sh(f"{command} -O2 -fprofile-generate tally.c -o tally")
        run_into(here, (name, ""))
    assert "runs of one build" in here.hone("merge -o out a edited", status=1).stderr
    assert re.search("GCC 1[12].*GCC 1[12]", here.hone("merge -o out a older", status=1).stderr)
    assert "train with that" in here.hone("merge --for gcc-11 -o out a", status=1).stderr
    assert not (here / "out").exists()
    assert "-ftest-coverage" in here.hone("show a").stdout


@pytest.mark.parametrize("cc", ["gcc-11", "gcc-12"])
def test_paths_that_pair_the_wrong_files_are_warned_of(here, cc):
    here.copy("shapes").sh("$CC -O2 -Iinclude -fprofile-generate -c app/util.c -o app/util.o")
    here.sh("$CC -O2 -Iinclude -fprofile-generate -c lib/util.c -o lib/util.o")
    here.sh("$CC -O2 -Iinclude -fprofile-generate app/main.c lib/areas.c */util.o -lm -o app/run")
    here.sh("GCOV_PREFIX=runs/a app/run && GCOV_PREFIX=runs/b app/run && app/run")
    assert "different compiles" in here.hone("merge -o fused app/util.gcda lib/util.gcda").stderr
    assert "runs/*" in here.hone("merge -o apart runs").stderr
    assert "warning" not in here.hone("merge -o added runs/*").stderr


@pytest.mark.parametrize("cc", ["gcc-12"])
def test_a_diff_pairs_files_that_were_renamed_or_lack_names(here, cc):
    here.copy("single").sh(f"{TALLY} -fprofile-generate -ftest-coverage && ./tally")
    here.sh("mkdir bare && cp tally.gcda bare && cp tally.gcda renamed.gcda")
    for other in ("bare", "renamed.gcda"):
        result = here.json(f"diff tally.gcda {other}")
        assert (result["overlap"], result["functions_shared"]) == (1, 5)
