"""The report's counts are those that stock tools measure, and its page holds no secret."""

import json
import re

import pytest

import paused
from gateway import MAKE, instrumented, line_of, run_traffic
from line_oracles import compare, differences, listed_lines, listed_parts, llvm_truth, page_data
from support import PROJECTS, ROOT, Folder, both_families, need_plugin

EXAMPLES = ROOT / "examples"
C, CXX = "$CC $OPT *.c -o program", "$CXX $OPT *.cc -o program"
with_maps = pytest.mark.parametrize("cc", ["clang-19", "clang-22", "gcc-12"])


def checked(here, source, build, arguments, flags="-O2"):
    """The counts by file and line, all of which the oracle agrees with, and the profile."""
    cc = here.env["CC"]
    if "clang" in cc:
        need_plugin(cc)
    profile, wrong, tally = compare(source, here.path, cc, build, f"./program {arguments}", flags)
    assert wrong == []
    assert tally["right"] > tally["no count"]
    return {(name, line): count for name, line, count, _ in listed_lines(profile)}, profile


@with_maps
@pytest.mark.parametrize("flags", ["-O2", "-O3 -g"])
def test_wordfreq(here, cc, flags):
    counts, _ = checked(here, EXAMPLES / "wordfreq", C, "100", flags)
    assert counts["main.c", 13] == 202901 and counts["table.c", 35] == 23300
    if "clang" in cc:
        ours = Folder(here / "ours")
        ours.hone("merge -o all.profdata")
        (main,) = ours.json("show --function main all.profdata")["matches"]
        assert all(block["count"] <= 1 for block in main["blocks"] if block["line"] == 25)
        assert counts["main.c", 25] in (1, None) and counts["table.c", 34] == 23300


@both_families
def test_drawing(here):
    counts, profile = checked(here, EXAMPLES / "drawing", CXX, "10")
    assert counts["drawing.cc", 77] == 920
    # Each of these lines can throw, and none of them chooses.
    lines = {branch["line"] for part in listed_parts(profile) for branch in part["branches"]}
    assert 74 in lines and not lines & {73, 75, 77, 78}


@both_families
def test_gateway(here):
    checked(here, EXAMPLES / "gateway", C, "video 20")


@both_families
def test_depot(here):
    checked(here, EXAMPLES / "depot", f"make belts.txt && {C} -DFIXED=6", "")


@with_maps
@pytest.mark.parametrize("arguments", ["", "leave"])
def test_code_that_is_folded_before_it_is_counted(here, cc, arguments):
    source = PROJECTS / "folded"
    number = {text.strip(): i for i, text in enumerate((source / "main.cc").open(), 1)}
    if not (arguments and "clang" in cc):
        counts, _ = checked(here, source, CXX, arguments)
        assert counts["main.cc", number["sink = late;"]] == 100
        return

    # llvm-cov too takes it that calls return, so the truth here is worked out by hand.
    need_plugin(cc)
    profile, _, _ = compare(source, here.path, cc, CXX, "./program leave")
    counts = {line: count for name, line, count, _ in listed_lines(profile) if name == "main.cc"}
    assert counts[number["sink = late;"]] == 100
    assert counts[number["sink = 6;"]] is None and counts[number["sink = 7;"]] is None
    slack = {part["function"]: part["slack"] for part in listed_parts(profile)}
    assert slack["folds(int)"] == 0 and slack["main"] > 0
    assert abs(counts[number["sink = 4;"]] - 991) <= slack["passes_on(int)"]


def test_a_sampled_build_that_counts_all_the_time_has_the_same_lines(here, there):
    need_plugin(here.env["CC"])
    here.copy("folded").env["OPT"] = "-O2"
    here.hone(f"build --sample -- {CXX}")
    here.sh("HONE_SAMPLE=always HONE_PROFILE_DIR=spool ./program")
    here.hone("add spool")
    here.hone("report -o report.html")
    wrong, tally = differences(
        page_data(here / "report.html")["profiles"][0],
        llvm_truth(there.copy("folded"), CXX, "./program"),
    )
    assert wrong == [] and tally["right"] > tally["no count"]


def test_a_map_without_the_graphs_of_the_source_gives_lines_without_counts(here):
    here.hone(f"report {ROOT}/tests/stores/export-3-clang-19.hone -o report.html")
    lines = listed_lines(page_data(here / "report.html")["profiles"][0])
    assert lines and {count for _, _, count, _ in lines} == {None}


def test_a_map_of_version_4(here):
    here.hone(f"report {ROOT}/tests/stores/map-4.hone -o report.html")
    counts = {
        line[:2]: line[2] for line in listed_lines(page_data(here / "report.html")["profiles"][0])
    }
    assert (counts["main.c", 13], counts["table.c", 34]) == (202901, 23300)


def filter_counts(folder, profile):
    counts = {line: count for name, line, count, _ in listed_lines(profile) if name == "filter.c"}
    return [counts[line_of(folder, arm)] for arm in ("secure +=", "plain +=")]


@both_families
def test_workloads_and_all_runs_have_their_measured_counts(here):
    runs = ["web 100", "video 300", "web 150", "names 120", "web 1"]
    run_traffic(instrumented(here), *runs)
    alone = {}
    for i, run in enumerate(runs):
        here.sh(f"cp -r .hone store-{i}")
        here.env["HONE_DIR"] = str(here / f"store-{i}")
        here.hone(f"run -o {i}.profile -- ./gateway {run}")
        here.hone(f"report {i}.profile -o alone.html")
        (profile,) = page_data(here / "alone.html")["profiles"]
        alone[run] = [profile["counts"], profile["calls"]["sends"], *filter_counts(here, profile)]
    del here.env["HONE_DIR"]

    here.hone("report -o report.html")
    shown = {
        profile["name"]: [
            profile["counts"],
            profile["calls"]["sends"],
            *filter_counts(here, profile),
        ]
        for profile in page_data(here / "report.html")["profiles"]
    }
    parts = {"all runs": runs, "web": runs[0:3:2], "video": runs[1:2], "names": runs[3:4]}
    assert shown == {
        name: [sum(column) for column in zip(*(alone[run] for run in part))]
        for name, part in parts.items()
    }


def secrets_in(page):
    """Both as the page is written and as a script decodes it."""
    return set(re.findall(r"SECRET\w*", page.read_text() + json.dumps(page_data(page))))


@both_families
def test_builds_and_runs_leave_no_secret_in_the_page(here):
    here.env["TOKEN"] = "SECRET_ENVIRONMENT"
    build = f"{MAKE} CPPFLAGS=-DKEY=SECRET_MACRO PASSWORD=SECRET_BUILD"
    instrumented(here).hone(f"build --instrument -- {build} -B")
    for rounds in (100, 120, 1):
        here.hone(f"run --label web -- env KEY=SECRET_RUN ./gateway web {rounds}")
    here.hone("export -o web.hone")
    here.use("web.hone", build)
    assert "SECRET_RUN" in here.hone("workloads").stdout
    for inputs in ("web.hone", ""):
        here.hone(f"report {inputs} -o report.html")
        assert secrets_in(here / "report.html") == set()
    data = page_data(here / "report.html")
    assert data["build"] and data["survey"]["outliers"]


def test_a_verdict_leaves_no_secret_in_the_page(here):
    here.copy("single")
    here.marking_compiler()
    verdict = here.json(
        "optimize --build 'bin/cc -O2 -DKEY=SECRET_MACRO moods.c -o moods' --no-lto --budget 5"
        " --run 'A=SECRET_RUN ./moods 20 5' --check 'A=SECRET_CHECK ./moods 10 5'"
    )
    assert "SECRET_MACRO" in json.dumps(verdict)
    here.hone("report -o report.html")
    assert secrets_in(here / "report.html") == set()

    reasons = {
        "rejected: `a: SECRET_1` failed: SECRET_2": "rejected: a command failed",
        'rejected: the stdout of `a` differs: "`SECRET_9"': "rejected: the stdout of a command",
        "its build failed: cc -DKEY=SECRET_3": "its build failed",
        "not tried: no llvm-bolt; SECRET_4": "not tried: no llvm-bolt",
    }
    checks = [{"command": "SECRET_5", "speedup": 2}]
    verdict["candidates"] = [{"name": "pgo", "reason": r, "checks": checks} for r in reasons]
    verdict["of_a_later_release"] = {"text": "SECRET_6", "list": ["SECRET_7"]}
    (here / "verdict.json").write_text(json.dumps(verdict))
    here.hone("report verdict.json -o report.html")
    assert secrets_in(here / "report.html") == set()
    candidates = page_data(here / "report.html")["verdict"]["candidates"]
    assert [candidate["reason"] for candidate in candidates] == list(reasons.values())
    assert candidates[0]["checks"] == [{"speedup": 2}]

    (here / ".hone" / "verdict.json").write_text('{"build_command": SECRET_8}')
    assert "SECRET" in here.hone("report -o report.html").stderr
    assert secrets_in(here / "report.html") == set()


def test_a_recording_leaves_no_secret_in_the_page_unless_asked(here):
    (here / "spin.c").write_text(
        "#include <stdio.h>\nvolatile long sink;\n"
        "void burn(const char *key) { for (;;) sink += *key; }\n"
        'int main(int argc, char **argv) { puts("ready"); fflush(stdout); burn(argv[1]); }\n'
    )
    here.sh("$CC -O0 -g -DKEY=SECRET_MACRO spin.c -o spin")
    paused.sample(here, "env A=SECRET_SET ./spin SECRET_KEY", "-n 9 --interval 5 --values -o p")
    here.hone("report p -o report.html")
    assert secrets_in(here / "report.html") == set()
    here.hone("report --values p -o report.html")
    assert secrets_in(here / "report.html") == {"SECRET_KEY"}
