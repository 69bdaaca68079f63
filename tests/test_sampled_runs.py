"""What sampled runs weigh, when they are too few, and what their spools have lost."""

import os
import struct

import pytest
from mock_collector import Collector
from spool_file import BAD_SETTING, FULL_RATE, Sampled, sampled_file
from support import HONE, need_plugin

STARTED, SAMPLED, BURSTS, LABEL = 64, 80, 88, 256
DAY = 86400
NOW = 1_800_000_000


def write(here, name, counts, label="", bursts=100, rate=0.01, time=NOW, covered=None, **header):
    """A spool file of its own process. `covered` is the share of the time that bursts took."""
    functions = [
        Sampled(function, count if isinstance(count, tuple) else (count, 0))
        for function, count in counts.items()
    ]
    header.setdefault("process", int.from_bytes(name.encode()[-12:-4], "little"))
    contents = bytearray(sampled_file(functions, rate=int(rate * FULL_RATE), **header))
    struct.pack_into("<Q", contents, STARTED, time * 10**9)
    struct.pack_into("<QQ", contents, SAMPLED, int((covered or rate) * 10**9), bursts)
    struct.pack_into("256s", contents, LABEL, label.encode())
    (here / name).parent.mkdir(parents=True, exist_ok=True)
    (here / name).write_bytes(contents)


def mark(here, name, time=NOW):
    (here / name).parent.mkdir(parents=True, exist_ok=True)
    (here / name).touch()
    os.utime(here / name, (time, time))


def shares(here, options=""):
    here.hone(f"export {options} -o out.hone")
    return {f["function"]: f["share"] for f in here.json("show --top 0 out.hone")["hottest"]}


def near(**expected):
    return pytest.approx(expected, abs=0.005)


def kinds(result):
    return sorted(loss["kind"] for loss in result["losses"])


@pytest.mark.parametrize("labels", [("", ""), ("pool", "connect")])
def test_many_short_processes_weigh_only_their_time(here, labels):
    write(here, "spool/long.hraw", {"query": 90000}, labels[0], bursts=400)
    for i in range(50):
        write(here, f"spool/{i}.hraw", {"login": 199}, labels[1], bursts=i % 2)
    write(here, "spool/rare.hraw", {"vacuum": 50}, "nightly", bursts=1)
    here.hone("add spool")
    assert shares(here) == near(query=0.9, login=0.1, vacuum=0)
    survey = here.json("workloads")
    assert survey["outliers"] == [] and survey["workloads"][0]["runs"] == 1
    assert survey["workloads"][0]["share"] == pytest.approx(0.9, abs=0.005)


def test_a_short_sampled_run_is_no_outlier(here):
    for i in range(3):
        write(here, f"spool/{i}.hraw", {"query": 33000})
    write(here, "spool/short.hraw", {"login": 1000}, bursts=30)
    here.hone("add spool")
    assert shares(here) == near(query=0.99, login=0.01)


@pytest.mark.parametrize(
    "other, share",
    [
        (dict(rate=0.04), 0.2),
        (dict(rate=1), 0.0099),
        (dict(covered=0.03), 0.25),
        (dict(covered=0.03, bursts=2), 0.5),
        (dict(covered=0.001), 0.5),
    ],
)
def test_a_run_stands_for_its_counts_over_its_real_rate(here, other, share):
    write(here, "spool/a.hraw", {"a": 10000})
    write(here, "spool/b.hraw", {"b": 10000}, **other)
    here.hone("add spool")
    assert shares(here) == near(a=1 - share, b=share)


def test_labels_and_ages_multiply_the_time(here):
    write(here, "spool/a.hraw", {"a": 40000}, "old", time=NOW - 2 * DAY)
    write(here, "spool/b.hraw", {"b": 10000}, "new")
    here.hone("add spool")
    assert shares(here, "--half-life 1d") == near(a=0.5, b=0.5)
    assert shares(here, "--label-weight 12:new") == near(a=0.25, b=0.75)


def test_two_labels_of_one_process_tree_are_two_runs(here):
    write(here, "a.hraw", {"a": 10000}, "web", process=1)
    write(here, "b.hraw", {"b": 10000}, "batch", process=1)
    image = bytearray(here.bytes("b.hraw"))
    struct.pack_into("<Q", image, 40, 1)
    (here / "b.hraw").write_bytes(image)
    here.hone("add a.hraw b.hraw")
    assert shares(here, "--label-weight 3:web") == near(a=0.75, b=0.25)


def test_conflicts_are_voted_by_time(here):
    write(here, "spool/long.hraw", {"pick": (90000, 500)}, "long")
    for i in range(9):
        write(here, f"spool/{i}.hraw", {"pick": (10, 1000)}, "short")
    here.hone("add spool")
    assert [c["winner"] for c in here.json("workloads")["conflicts"]] == ["long"]


def test_training_runs_count_for_a_few_bursts_at_most_and_equally(here):
    here.write_text_profile("long.proftext", long=[9 * 10**9])
    here.write_text_profile("brief.proftext", brief=[10**9])
    write(here, "a.hraw", {"serve": 10**6}, bursts=19 * 38)
    here.hone("add long.proftext brief.proftext a.hraw")
    assert shares(here) == near(serve=0.95, long=0.025, brief=0.025)


def test_runs_without_counts_form_no_workload(here):
    for i in range(6):
        write(here, f"spool/{i}.hraw", {"work": 0}, "idle", bursts=0)
    here.hone("add spool")
    for command in ("workloads", "export -o out.hone"):
        assert "no counts" in here.hone(command, 1).stderr
    assert "no counts" in here.hone("report -o report.html", 1).stderr
    write(here, "spool/a.hraw", {"work": 900}, "busy")
    here.hone("add spool")
    survey = here.json("workloads")
    assert [(w["name"], w["share"]) for w in survey["workloads"]] == [("busy", 1)]
    assert (survey["outliers"], survey["idle_runs"]) == ([], 6)
    assert "nan" not in here.hone("workloads").stdout


@pytest.mark.parametrize(
    "sampling, thin",
    [(dict(bursts=37), True), (dict(bursts=38), False), (dict(bursts=0, rate=1), False)],
)
def test_a_profile_of_few_bursts_is_thin(here, sampling, thin):
    write(here, "a.hraw", {"work": 900}, **sampling)
    here.hone("add a.hraw")
    assert here.json("export -o out.hone")["thin"] == here.json("workloads")["thin"] == thin
    assert ("too thin" in here.hone("export -o out.hone").stderr) == thin
    assert here.json("rectify a.hraw --train a.hraw -o repaired")["enough"] != thin


def test_a_thin_profile_fails_min_applied_wherever_it_goes(here, there, cc):
    need_plugin(cc)
    build = "$CC -O2 tally.c -o tally"
    here.copy("single").hone(f"build --sample -- {build}")
    here.sh("HONE_SAMPLE=always HONE_PROFILE_DIR=spool ./tally")
    here.hone("merge -o always.profdata spool")
    (path,) = (here / "spool").glob("*.hraw")
    contents = bytearray(path.read_bytes())
    struct.pack_into("<QQ", contents, BURSTS, 2, FULL_RATE // 100)
    path.write_bytes(contents)
    here.hone("add spool")
    there.copy("single").hone(f"build --use {here.path}/always.profdata --min-applied 1 -- {build}")
    for command, name in (("export", "thin.hone"), ("merge", "thin.profdata")):
        here.hone(f"{command} -o {name}")
        refusal = there.hone(f"build --use {here.path}/{name} --min-applied 90% -- {build}", 1)
        assert "too thin to trust: it has 2 bursts" in refusal.stderr
    assert "warning: the profile is too thin" in here.hone(f"build --use {name} -- {build}").stderr


@pytest.mark.parametrize(
    "reason, fix",
    [
        ("budget", "HONE_PROFILE_BUDGET_MB"),
        ("write", "room on the disk"),
        ("start", "limits on processes"),
        ("novel", "does not know"),
    ],
)
def test_a_mark_is_reported_by_every_step(here, reason, fix):
    write(here, "spool/a.hraw", {"work": 900})
    mark(here, f"spool/abcd-{reason}.hlost")
    assert fix in here.hone("show spool").stderr
    assert here.hone("add --host web7 spool spool/*").stderr.count(fix) == 1
    here.sh("rm -r spool")
    for command in ("workloads", "export -o out.hone", "merge -o out", "report -o out.html"):
        assert here.hone(command).stderr.count(fix) == 1
    assert fix in (here / "out.html").read_text()
    (loss,) = here.json("export -o out.hone")["losses"]
    assert fix in loss.pop("reason")
    assert loss == dict(kind=reason, path="spool", host="web7", build_id="abcd", time=NOW)


def test_losses_are_selected_carried_and_pruned_with_the_runs(here, there):
    write(here, "spool/a.hraw", {"work": 900}, "web", flags=BAD_SETTING)
    write(here, "spool/b.hraw", {"work": 900}, "web", flags=BAD_SETTING)
    write(here, "spool/c.hraw", {"work": 900}, "batch")
    mark(here, "spool/abcd-budget.hlost", NOW - 9 * DAY)
    assert kinds(here.json("add spool")) == ["budget", "runtime"]
    assert kinds(there.json(f"add {here.path}/.hone")) == ["budget", "runtime"]
    for folder in (here, there):
        assert kinds(folder.json("workloads")) == ["budget", "runtime"]
        assert kinds(folder.json("workloads --label batch")) == ["budget"]
        assert kinds(folder.json(f"workloads --since @{NOW - DAY}")) == ["runtime"]
    here.hone("prune --label web")
    assert kinds(here.json("workloads")) == ["budget"]
    here.hone(f"prune --until @{NOW - DAY}")
    assert kinds(here.json("workloads")) == []


def test_a_live_file_without_a_collector_is_noted_until_it_is_sealed(here):
    write(here, "spool/a.hlive", {"work": 900}, process=1)
    with Collector(here / "spool", lambda: None):
        assert kinds(here.json("add spool")) == []
    assert kinds(here.json("add spool")) == ["unsealed"]
    stderr = here.hone("export -o out.hone").stderr
    assert "note: spool at " in stderr and "warning: spool" not in stderr
    (here / "spool/a.hlive").rename(here / "spool/a.hraw")
    assert kinds(here.json("add spool")) == kinds(here.json("workloads")) == []


def test_a_spool_that_cannot_be_written_is_reported_though_nothing_is_added(here):
    with Collector(here / "spool", lambda: None, writable=False):
        assert "cannot create files" in here.hone("add spool", 1).stderr
    assert kinds(here.json("workloads", 1)) == ["unwritable"]


def test_an_empty_spool_is_explained(here):
    (here / "spool").mkdir(0o700)
    stderr = here.hone("add spool", 1).stderr
    assert f"user {os.getuid()} and has the mode 0700" in stderr and "too short" in stderr
    with Collector(here / "spool", lambda: None):
        assert "put it under load" in here.hone("add spool", 1).stderr
    mark(here, "spool/off")
    assert "`off` stops all sampling" in here.hone("add spool", 1).stderr
    mark(here, "spool/abcd-write.hlost")
    assert "room on the disk" in here.hone("add spool", 1).stderr


@pytest.mark.parametrize("closed", ["spool", "spool/app", "spool/app/a.hraw"])
def test_an_unreadable_spool_names_the_permission(here, closed):
    write(here, "spool/app/a.hraw", {"work": 900})
    (here / closed).chmod(0o200)
    unprivileged = "" if os.getuid() else "setpriv --bounding-set -dac_override,-dac_read_search"
    stderr = here.sh(f"{unprivileged} {HONE} add spool", 1).stderr
    (here / closed).chmod(0o700)
    assert "Permission denied" in stderr and "has the mode 0200" in stderr
