"""The runtime as a guest in real processes."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from hosts import FLAGS, calls, install, targets
from spool_file import FULL_RATE, read_header
from support import ROOT, Folder, need

NOBODY = 65534
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root has privileges to drop")
both_modes = pytest.mark.parametrize("mode", ["sample", "instrument"])


@pytest.fixture
def mode():
    return "sample"


@pytest.fixture
def host(mode):
    """A folder that any user can reach, whose ./host writes to ./spool."""
    with tempfile.TemporaryDirectory(prefix="hone-host-") as path:
        folder = install(Folder(path, "clang-19"), mode)
        folder.path.chmod(0o777)
        folder.env["HONE_PROFILE_DIR"] = "spool"
        yield folder


@pytest.fixture
def bursts(host):
    host.env.update(HONE_SAMPLE="on", HONE_SAMPLE_RATE="20%")
    return host


def files(folder):
    return sorted((folder / "spool").glob("*.h*"), key=lambda path: read_header(path)["started"])


def headers(folder):
    return [read_header(path) for path in files(folder)]


def shown(result):
    """The values of the lines that ./host showed, one for each thread."""
    return [line.split()[1] for line in result.stdout.splitlines()]


def test_the_host_notices_nothing(bursts):
    result = bursts.sh("./host errno spin=30 poll=200 label=x spin=30 poll=200 errno allocations")
    assert result.stdout == result.stderr == ""
    assert [header["bursts"] > 0 for header in headers(bursts)] == [True, True]


@pytest.mark.parametrize("setting", ["HONE_PROFILE_DIR=", "HONE_SAMPLE=off"])
def test_unasked_it_does_nothing(host, setting):
    assert shown(host.sh(f"{setting} ./host work show=Name")) == ["host"]
    host.sh(f"{setting} ./host flush", status=3)
    assert not (host / "spool").exists()


def test_bursts_record_their_rate_and_find_the_shares(bursts):
    assert shown(bursts.sh("./host spin=300 show=Name")) == ["host", "hone-timer"]
    sampling = bursts.json("show spool")["sampling"]
    assert sampling["most_rate"] == 0.2 and sampling["bursts"] > 1
    assert 0 < sampling["sampled_seconds"] < sampling["elapsed_seconds"]
    found = targets(bursts, "spool", "serve")
    assert found["common"] / found["rare"] == pytest.approx(9, abs=1)


def test_bursts_of_an_idle_process_are_not_counted(bursts):
    bursts.env["HONE_SAMPLE_RATE"] = "5%"
    bursts.sh("./host poll=600")
    header = headers(bursts)[0]
    assert 0 < header["bursts"] * 200_000 < header["sampled"] / 4


def test_a_forked_child_goes_on_sampling(bursts):
    assert shown(bursts.sh("./host poll=200 fork poll=200 show=Name")) == ["host", "hone-timer"]
    parent, child = headers(bursts)
    assert parent["process"] != child["process"] and child["bursts"] > 0


def test_manual_mode_has_no_thread_and_follows_the_ticks(bursts):
    bursts.env["HONE_SAMPLE"] = "manual"
    assert shown(bursts.sh("./host spin=30 show=Name")) == ["host"] and not files(bursts)
    assert shown(bursts.sh("./host ticks=100 show=Name")) == ["host"]
    assert headers(bursts)[0]["bursts"] > 1 and calls(bursts, "spool") > 0


@both_modes
def test_a_server_that_never_exits_seals_each_period(host, mode):
    host.sh("HONE_PROFILE_PERIOD=0.05 ./host work poll=300 work kill", status=137)
    host.hone("merge -o sealed spool/*.hraw")
    assert 10 <= calls(host, "sealed") <= calls(host, "spool") == 20


@both_modes
def test_flush_and_label_divide_the_counts(host, mode):
    host.sh("HONE_PROFILE_LABEL=start ./host work flush work work label=busy work work work")
    assert [header["label"] for header in headers(host)] == ["start", "start", "busy"]
    assert [calls(host, path) for path in files(host)] == [10, 20, 30]


def test_suspensions_nest(host):
    host.sh("./host work suspend suspend work resume work resume work")
    assert calls(host, "spool") == 20


@both_modes
def test_after_stop_it_makes_no_system_call(host, mode):
    host.sh("./host work stop sandbox work")
    assert [path.suffix for path in files(host)] == [".hraw"] and calls(host, "spool") == 10


def test_a_file_named_off_stops_sampling_without_a_restart(host):
    host.sh("./host work 'shell=touch spool/off' poll=1500 work")
    assert calls(host, "spool") == 10
    host.sh("./host work work 'shell=rm spool/off' poll=1500 work")
    assert calls(host, "spool") == 20


def test_a_bad_setting_is_reported_by_the_reader(host):
    assert host.sh("HONE_PROFILE_PERIOD=soon ./host work").stderr == ""
    assert "made no sense" in host.hone("show spool").stderr
    assert headers(host)[0]["rate"] == FULL_RATE


@pytest.mark.parametrize(
    "obstacle",
    [
        "touch spool;",
        "mkdir real; ln -s real spool;",
        "mkdir real; ln -s real spool; HONE_PROFILE_DIR=spool/.",
        "ulimit -f 8;",
        "HONE_PROFILE_BUDGET_MB=0.01",
    ],
)
def test_an_obstacle_costs_only_the_profile(host, obstacle):
    result = host.sh(f"{obstacle} ./host errno work fork errno work")
    assert result.stdout == result.stderr == ""
    assert not list(host.path.glob("*/*-*.h*"))


def test_the_budget_bounds_the_folder_and_the_last_file_goes_on(host):
    host.sh("./host work")
    budget = 3.5 * files(host)[0].stat().st_size / 1e6
    host.sh(f"HONE_PROFILE_BUDGET_MB={budget} ./host work flush work flush", status=3)
    assert len(files(host)) == 3 and calls(host, "spool") == 30
    assert "HONE_PROFILE_BUDGET_MB" in host.hone("show spool").stderr
    host.env["HONE_PROFILE_BUDGET_MB"] = str(budget)
    assert "filled" not in host.hone("run -- ./host fork").stderr
    assert "filled" in host.hone("run -- ./host fork fork fork").stderr


def test_a_disk_that_fills_up_costs_nothing_that_was_begun(host):
    mount = "mount -t tmpfs -o size=1m none spool"
    (host / "spool").mkdir()
    if subprocess.run(f"unshare -m {mount}", shell=True, cwd=host.path).returncode:
        pytest.skip("cannot mount a small file system")
    fill = "shell=cat /dev/zero > spool/filler || true"
    host.script("full", f"{mount} && ./host '{fill}' work fork work && cp -r spool kept")
    host.sh("unshare -m ./full")
    assert len(list((host / "kept").iterdir())) == 2 and calls(host, "kept") == 10


def test_a_library_in_a_plain_program_leaves_nothing_behind(host):
    host.sh(f"$CC {FLAGS} host.c -o plain")
    host.sh("./plain flush", status=3)
    visit = "visit=./plug.so "
    once, often = shown(host.sh(f"./plain {visit} show=VmSize {visit * 40} show=VmSize"))
    assert int(often) - int(once) < 200
    assert targets(host, "spool", "plug") == {"?": 7 * 41}
    assert {path.suffix for path in files(host)} == {".hraw"} and len(files(host)) == 41


def test_the_timer_does_not_outlive_the_hosts_last_thread(host):
    host.sh("timeout 20 ./host work vanish")
    assert calls(host, "spool") == 10


def test_the_timer_ends_rather_than_escape_a_filter(host):
    assert shown(host.sh("./host work filter poll=1500 show=Name")) == ["host"]
    assert "seccomp" in host.hone("show spool").stderr and calls(host, "spool") == 10


def test_a_call_that_needs_a_lone_thread_works(bursts):
    if subprocess.run(["unshare", "-U", "true"]).returncode:
        pytest.skip("user namespaces are not allowed")
    assert len(shown(bursts.sh("./host spin=10 unshare show=Name"))) == 2


@as_root
@pytest.mark.parametrize("how", [f"setuid={NOBODY}", f"drop={NOBODY} poll=1500"])
def test_the_timer_keeps_no_privilege_that_the_host_dropped(bursts, how):
    bursts.sh("mkdir -m 777 spool")
    result = bursts.sh(f"./host spin=10 {how} show=Uid show=CapPrm flush poll=300")
    assert shown(result) == [str(NOBODY)] * 2 + ["0" * 16] * 2
    assert files(bursts)[-1].stat().st_uid == NOBODY


@as_root
def test_a_setuid_program_ignores_the_environment(host):
    shutil.chown(host / "host", NOBODY)
    (host / "host").chmod(0o4755)
    if host.sh("./host show=Uid").stdout.split()[2] != str(NOBODY):
        pytest.skip("the file system ignores the setuid bit")
    assert not (host / "spool").exists()


def system_calls(folder, command):
    folder.sh(f"strace -f -qq -o trace {command}")
    return set(re.findall(r"^\d+ +(\w+)\(", (folder / "trace").read_text(), re.M))


def test_the_manual_lists_its_system_calls(bursts):
    need("strace")
    command = "./host spin=50 flush fork spin=50"
    ours = system_calls(bursts, command) - system_calls(bursts, "-E HONE_SAMPLE=off ./host fork")
    sources = "".join(path.read_text() for path in Path(ROOT, "runtime").rglob("*.c"))
    ours |= set(re.findall(r"SYSTEM\((\w+)", sources))
    assert "fallocate" in ours
    assert ours <= set(re.findall(r"`(\w+)`", (ROOT / "docs" / "runtime.md").read_text()))
