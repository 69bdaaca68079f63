"""`hone show` and `hone diff`."""

import re

import pytest
from kinds import collect
from raw_profile import Function, Target
from support import both_families, sibling

MEASURES = ("weighted_accuracy", "unweighted_accuracy", "coverage", "consistency", "overlap")


def diff(folder, reference, other):
    folder.write_text_profile("a.proftext", **reference)
    folder.write_text_profile("b.proftext", **other)
    return folder.json("diff a.proftext b.proftext")


def test_the_summary_is_that_of_llvm_profdata(here, cc):
    collect(here, "ir")
    shown = here.json("show raw")
    tool = sibling(cc, "llvm-profdata")
    theirs = here.sh(f"{tool} merge -o all raw/* && {tool} show --detailed-summary all").stdout
    for key, label in (
        ("functions", "functions"),
        ("counters", "number of blocks"),
        ("counts", "count"),
    ):
        assert f"Total {label}: {shown[key]}\n" in theirs
    counts = [function["counts"] for function in here.json("show --top 0 raw")["hottest"]]
    assert counts == sorted(counts, reverse=True) and sum(counts) == shown["counts"]
    assert len(shown["hottest"]) == 10 < len(counts) == shown["functions_run"]


@both_families
def test_names_are_demangled_and_lists_stay_narrow(here, cc):
    here.copy("zoo").train("$CXX -O2 main.cc animals.cc", "./a.out")
    text = here.hone("show profile").stdout
    assert re.search(r"\d  digest\(long\)", text) and "<...>" in text
    assert max(map(len, text.splitlines())) < 400
    for name in ("digest", "_Z6digestl", "'digest(long)'", "iges"):
        assert here.json(f"show --function {name} profile")["matches"][0]["symbol"] == "_Z6digestl"
    assert "no function like" in here.hone("show --function absent profile", status=1).stderr


@both_families
def test_one_function_in_full(here, cc):
    here.copy("single").train("$CC -O2 tally.c", "./a.out")
    text = here.hone("show --function main profile").stdout
    assert re.search(r"run 100 times\n +75.0% +75  usual\n +25.0% +25  unusual", text)
    # A whole name wins over the names that contain it.
    assert len(here.json("show --function usual profile")["matches"]) == 1


def test_names_cannot_steer_the_terminal(here):
    (here / "a.profraw").write_bytes(Target().image([Function("a\x1b[2Jb", 1, [1])]))
    (here / "b.profraw").write_bytes(Target().image([Function("c", 1, [1])]))
    for command in ("show a.profraw", "show --function J a.profraw", "diff a.profraw b.profraw"):
        assert "a\\x1b[2Jb" in here.hone(command).stdout


def test_measures_by_hand(here):
    """Both total 100. f has a group of three that keeps two, and g one of two that keeps both."""
    result = diff(
        here,
        {"f": [20, 20, 20, 0], "g": [15, 15, 10]},
        {"f": [10, 10, 40, 0], "g": [15, 15, 0], "h": [10]},
    )
    assert [result[key] for key in MEASURES] == pytest.approx(
        [0.6, (3 * 0.5 + 3) / 8, 5 / 6, (2 / 3 + 1) / 2, 0.7]
    )
    assert result["manhattan"] == pytest.approx(0.6)
    for cause, distance, names in (("other_code", 0.2, ["g", "h"]), ("same_code", 0.4, ["f"])):
        assert result[cause]["distance"] == pytest.approx(distance)
        assert [function["symbol"] for function in result[cause]["functions"]] == names
    assert (result["functions_shared"], result["only_in_other"]) == (2, 1)


def test_scale_does_not_matter(here):
    result = diff(here, {"f": [1, 1, 5, 0]}, {"f": [70, 70, 350, 0]})
    assert [result[key] for key in MEASURES] == [1] * 5 and result["manhattan"] == 0
    assert "same proportions" in here.hone("diff a.proftext b.proftext").stdout


def test_disjoint_and_idle_profiles(here):
    result = diff(here, {"f": [3, 0]}, {"f": [0, 9]})
    assert (result["manhattan"], result["overlap"], result["coverage"]) == (2, 0, 0)
    assert diff(here, {"f": [3, 1]}, {"f": [0, 0]})["weighted_accuracy"] == 0
    assert "holds no counts" in here.hone("diff a.proftext b.proftext").stderr


@pytest.mark.parametrize(
    "x, y, coefficient",
    [
        ([89, 93, 90, 86], [110, 108, 120, 115], pytest.approx(-0.4)),  # Table 3 of Wu et al.
        ([1, 2, 2, 4], [1, 3, 2, 4], pytest.approx(0.9**0.5)),
        ([5, 5], [1, 2], None),
    ],
)
def test_rank_correlation(here, x, y, coefficient):
    assert diff(here, {"f": x}, {"f": y})["spearman"] == coefficient


def test_overlap_is_that_of_llvm_profdata(here, cc):
    collect(here, "ir")
    theirs = here.sh(f"{sibling(cc, 'llvm-profdata')} overlap raw/tally.* raw/idle.*").stdout
    ours = here.json("diff raw/tally.* raw/idle.*")["overlap"]
    assert f"Edge profile overlap: {100 * ours:.3f}%" in theirs


@both_families
def test_another_workload_in_another_folder(here, there, cc):
    here.copy("single").train("$CC -O2 $PWD/tally.c", "./a.out")
    there.copy("single").train('$CC -O2 "$PWD/tally.c"', "./a.out idle")
    result = here.json(f"diff profile '{there / 'profile'}'")
    assert result["functions_shared"] == 5
    assert result["other_code"]["functions"][0]["function"] == "idle"
    assert "churn" in result["same_code"]["functions"][0]["function"]


@both_families
def test_without_maps_an_edited_function_is_counted_as_changed(here, cc):
    here.copy("single").train("$CC -O2 tally.c", "./a.out", "old")
    here.train("$CC -O2 -DEDITED tally.c", "./a.out", "new")
    here.sh("rm -r .hone")
    assert "1 with changed control flow" in here.hone("diff old new").stdout


def test_kinds_are_not_compared(here):
    collect(here, "ir", "a")
    collect(here, "front-end", "b")
    assert "mean different things" in here.hone("diff a b", status=1).stderr
