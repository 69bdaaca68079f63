"""Shares, findings and recordings."""

import json
import re
import shutil

import pytest

from paused import assert_share, build, functions, line_of, named, names, sample, started
from support import ROOT

STORED = ROOT / "tests" / "stores" / "recording-1.jsonl"


def test_a_periodic_program_cannot_hide(here):
    build(here, "shares")
    report = sample(here, "./shares periodic 60", "-n 80")
    assert report["samples"] == 80
    assert_share(report, functions(report)["small_part"], 0.3)


def test_few_samples_are_spread_over_the_whole_run(here):
    build(here, "shares")
    report = here.json("pause -n 150 -- ./shares phases 1.5")
    assert report["samples"] == 150
    assert_share(report, functions(report)["large_part"], 0.7)


def test_sleep_counts(here):
    build(here, "shares")
    result = here.hone("pause --json --interval 3 -- ./shares dozing 1")
    report, truth = json.loads(result.stdout), float(re.search(r"share (\S+)", result.stderr)[1])
    assert_share(report, functions(report)["dozing_part"], truth)
    assert_share(report, named(report, "kinds")["sleep"], truth)
    assert_share(report, named(report, "system_calls")["clock_nanosleep"], truth)


def test_a_forked_child_has_its_true_share_and_the_wait_for_it_none(here):
    build(here, "shares")
    report = here.json("pause --interval 3 -- ./shares forking 1")
    assert_share(report, functions(report)["large_part"], 0.5)
    assert report["processes"] == 2
    assert named(report, "system_calls").get("wait4", {"share": 0})["share"] < 0.1
    assert [group["state"] for group in report["idle"]] == ["joining"]


@pytest.mark.parametrize(
    "mode, file", [("piped", "pipe"), ("file", "large"), ("device", "urandom")]
)
def test_one_long_read_has_its_true_share_and_its_file(here, mode, file):
    build(here, "shares")
    here.sh("truncate -s 200M large")
    report = here.json(f"pause --interval 1 -- ./shares {mode} 1")
    (read,) = (call for call in report["system_calls"] if call["name"] == "read")
    assert report["status"] == 0 and read["file"].endswith(file)
    assert 0.25 < read["share"] < 0.75


def test_idle_threads_neither_dilute_the_busy_one_nor_hide_a_lock_wait(here):
    build(here, "shares")
    with started(here, "./shares crowd 60") as process:
        report = here.json(f"pause -n 20 -o recording -p {process.pid}")
        alone = here.json(f"pause -n 3 --thread 'locked*' -p {process.pid}")
        assert "pool" in here.hone(f"pause -n 1 --thread none -p {process.pid}", 1).stderr
    assert report["threads"] == 200 and functions(report)["keep_busy"]["share"] == 1
    assert not {"await_job", "start_thread", "clone3"} & set(functions(report))
    idle = {group["name"]: group for group in report["idle"]}
    assert (idle["pool"]["threads"], idle["pool"]["hits"]) == (197, 20)
    assert "want_table" in names(idle["locked-out"]) and idle["shares"]["state"] == "joining"
    assert "pthread_mutex_lock(&table_lock);" in here.hone("pause --read recording").stdout
    for only in (alone, here.json("pause --read recording --thread locked-out")):
        assert only["threads"] == 1 and named(only, "kinds")["locks"]["share"] == 1


def test_threads_outlive_the_first_and_count_once_a_sample(here):
    build(here, "shares")
    report = sample(here, "./shares headless 60", "-n 10")
    assert functions(report)["large_part"]["hits"] == report["samples"] == 10


def test_a_parallel_make_that_waits_for_its_jobs_is_doing_no_io(here):
    (here / "Makefile").write_text("all: a b c\na b c:\n\t@sleep 0.4\n")
    report = here.json("pause --interval 5 -- make -j2")
    assert named(report, "kinds").get("I/O", {"share": 0})["share"] < 0.25
    assert named(report, "kinds")["sleep"]["share"] > 0.7


def test_only_start_up_is_context(here):
    build(here, "stacks")
    report = sample(here, "./stacks plain 60", "-n 5 --interval 30")
    assert not {"main", "_start", "__libc_start_call_main"} & set(functions(report))
    always = [f for f in report["findings"] if f["hits"] == 5]
    assert {("line", "plain", line_of("stacks.c", "in plain")), ("function", "plain", None)} <= {
        (f["type"], f["function"], f["line"]) for f in always
    }
    assert ("plain", "folded_in") in {(f.get("caller"), f["function"]) for f in always}
    # Beta(6, 1) has the quantiles p^(1/6).
    assert always[0]["interval"] == pytest.approx([0.05 ** (1 / 6), 0.95 ** (1 / 6)])
    assert always[0]["speedup"] == pytest.approx(1 / (1 - 0.5 ** (1 / 6)))
    assert always[0]["mean_speedup"] is None
    assert min(finding["hits"] for finding in report["findings"]) >= 2


def test_patterns(here):
    build(here, "stacks")
    line = line_of("stacks.c", "in plain")
    hit = ["fold*", "plain;settle", f"stacks.c:{line}", "here/stacks.c", "clock_nanosleep"]
    missed = ["settle;plain", "stacks", f"stacks.c:{line + 1}", "%s%n"]
    options = " ".join(f"--match '{pattern}'" for pattern in hit + missed)
    found = named(sample(here, "./stacks plain -60", f"-n 4 {options}"), "patterns")
    assert {name for name in found if found[name]["hits"] >= 3} == set(hit)
    assert {name for name in found if not found[name]["hits"]} == set(missed)


def test_sampling_can_stop_at_the_first_thing_seen_twice(here):
    build(here, "shares")
    assert sample(here, "./shares periodic 60", "--until-twice")["samples"] == 2
    report = sample(here, "./shares periodic 60", "--until-twice --match small_part")
    assert named(report, "patterns")["small_part"]["hits"] in (2, 3)


def test_a_recording_reads_back_compares_and_folds(here):
    build(here, "shares")
    live = here.json("pause --interval 4 -o first --stacks -- ./shares phases 0.6")
    here.hone("pause --interval 4 -o second -- ./shares dozing 0.6")
    (here / "shares").unlink()
    assert here.json("pause --read first --stacks --folded folded") == live
    rows = [line.rsplit(" ", 1) for line in (here / "folded").read_text().splitlines()]
    assert sum(int(count) for _, count in rows) == live["samples"]
    large = sum(int(count) for stack, count in rows if re.search(";main;.*;large_part", stack))
    assert large == functions(live)["large_part"]["hits"]

    changes = here.json("pause --read second --against first")["against"]["changes"]
    clear = {c["function"]: c["change"] for c in changes if c["clear"] and c["type"] == "function"}
    assert clear["large_part"] < -0.4 and clear["dozing_part"] > 0.2
    assert "No share changed" in here.hone("pause --read first --against first").stdout
    assert here.hone("pause --read first --sample 3").stdout.startswith("Sample 3, at ")


def test_folded_stacks_do_not_replace_a_recording_under_another_name(here):
    shutil.copy(STORED, here / "kept")
    (here / "link").symlink_to("kept")
    assert "would overwrite" in here.hone("pause --read kept --folded link", 2).stderr


def test_a_recording_of_version_1_opens_whole(here):
    report = here.json(f"pause --read {STORED} --values")
    assert report["samples"] == functions(report)["ship"]["hits"] == 3
    assert "hidden lane" in json.dumps(report["stacks"])


@pytest.mark.parametrize(
    "edit, message",
    [
        (lambda text: text.replace('"version":1', '"version":2'), "use a newer Hone"),
        (lambda text: text[: text.rindex('{"is"')], "holds 2 of 3 samples"),
        (lambda text: text[:-9], "wanted JSON"),
        (lambda text: text.replace('"sites":[', '"sites":[999,'), "wanted the number of a site"),
        (lambda text: "", "not a recording"),
    ],
)
def test_a_bad_recording_is_refused(here, edit, message):
    (here / "bad").write_text(edit(STORED.read_text()))
    assert message in here.hone("pause --read bad", 1).stderr


@pytest.mark.parametrize(
    "arguments, status, message",
    [
        ("", 2, "give one of"),
        ("-p 5 -- true", 2, "give one of"),
        ("-n 0 -- true", 2, "from 1 up"),
        ("--interval soon -- true", 2, "milliseconds"),
        ("-o same --folded same -- true", 2, "would overwrite"),
        ("-o same --folded ./same -- true", 2, "would overwrite"),
        ("-p 2147483647", 1, "there is no process"),
        ("-- ./absent", 1, "cannot run ./absent"),
        ("--interval 100000000 -- true", 1, "before the first sample"),
        ("--interval 100000000 -- false", 1, "ended with status 1"),
        ("-o absent/file -- touch ran", 1, "cannot write absent/file"),
        ("--symbols absent -- touch ran", 1, "cannot read absent"),
        (f"--read {STORED} --sample 4", 1, "the recording has 3"),
    ],
)
def test_mistakes_are_explained(here, arguments, status, message):
    assert message in here.hone(f"pause {arguments}", status).stderr
    assert not here.files()


def test_each_problem_of_the_example_is_found_in_turn(here):
    shutil.copytree(ROOT / "examples" / "depot", here.path, dirs_exist_ok=True)
    here.sh("make")
    culprits = ["read_seconds", "nth_belt", "schedule", "follow_up", "note_delivery", "belt_named"]
    parcels = [1000, 2000, 5000, 15000, 30000, 60000]
    for stage, culprit in enumerate(culprits):
        found = functions(here.json(f"pause -n 100 -- ./depot-{stage} {parcels[stage]}"))
        assert found[culprit]["share"] > 0.1
    assert len({here.sh(f"./depot-{stage} 500").stdout for stage in range(7)}) == 1
