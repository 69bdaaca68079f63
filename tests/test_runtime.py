"""The runtime as a guest in real processes."""

import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from hosts import FLAGS, NOBODY, Running, as_root, await_that, both_modes, build, calls, files
from hosts import headers, shown, targets
from spool_file import FULL_RATE
from support import ROOT, need

SYS_SOCKET = 41


@pytest.fixture
def bursts(host):
    host.env.update(HONE_SAMPLE="on", HONE_SAMPLE_RATE="20%")
    return host


def need_namespaces(flags):
    if subprocess.run(["unshare", *flags.split(), "true"]).returncode:
        pytest.skip(f"unshare {flags} is not allowed")


def test_the_host_notices_nothing(bursts):
    actions = "errno spin=100 poll=200 label=x spin=100 errno allocations childless"
    result = bursts.sh(f"./host {actions} show=Name 'shell=ls /proc/$PPID/fd >&2'")
    assert shown(result) == ["host"] and result.stderr.split() == ["0", "1", "2"]
    assert [header["bursts"] > 0 for header in headers(bursts)] == [True, True]


@pytest.mark.parametrize("setting", ["HONE_PROFILE_DIR=", "HONE_SAMPLE=off"])
def test_unasked_it_does_nothing(host, setting):
    host.sh(f"{setting} ./host work flush", status=3)
    assert not (host / "spool").exists()
    host.sh(f"./host work 'shell={setting} ./host work'")
    assert calls(host, "spool") == 10


def test_bursts_record_their_rate_and_find_the_shares(bursts):
    bursts.sh("./host spin=300")
    sampling = bursts.json("show spool")["sampling"]
    assert sampling["most_rate"] == 0.2 and sampling["bursts"] > 1
    assert 0 < sampling["sampled_seconds"] < sampling["elapsed_seconds"]
    found = targets(bursts, "spool", "serve")
    assert found["common"] / found["rare"] == pytest.approx(9, abs=1)


def test_an_idle_process_is_never_woken_and_has_no_bursts(bursts):
    def switches():
        status = Path(f"/proc/{running.pid}/status").read_text()
        return re.findall(r"ctxt_switches:.*", status) if "sleeping" in status else None

    with Running(bursts, "./host meet") as running:
        await_that(switches, "it to sleep")
        before = switches()
        await_that(lambda: list((bursts / "spool").glob("*.hlive")), "a sign of life")
        assert switches() == before
    [header] = headers(bursts)
    assert header["bursts"] <= 2 and header["sampled"] > 0


def test_manual_mode_follows_the_ticks(bursts):
    bursts.env["HONE_SAMPLE"] = "manual"
    bursts.sh("./host spin=30")
    assert not files(bursts)
    bursts.sh("./host suspend ticks=30")
    assert not files(bursts)
    bursts.sh("./host ticks=100")
    assert headers(bursts)[0]["bursts"] > 1 and calls(bursts, "spool") > 0


@both_modes
def test_a_server_that_never_exits_seals_each_period(host, mode):
    with Running(host, "env HONE_PROFILE_PERIOD=0.05 ./host work meet work") as running:
        await_that(lambda: list((host / "spool").glob("*.hraw")), "a sealed file")
        assert calls(host, "spool") == 10 and running.process.poll() is None
    assert len(files(host)) >= 2 and calls(host, "spool") == 20


@both_modes
def test_a_reader_gets_all_counts_so_far(host, mode):
    with Running(host, "./host work meet work meet work") as running:
        assert calls(host, "spool") == 10
        running.go_on()
        assert calls(host, "spool") == 20
    assert [path.suffix for path in files(host)] == [".hraw"] and calls(host, "spool") == 30


@both_modes
def test_flush_and_label_divide_the_counts(host, mode):
    host.sh("HONE_PROFILE_LABEL=start ./host work flush work work label=busy work work work")
    assert [header["label"] for header in headers(host)] == ["start", "start", "busy"]
    assert [calls(host, path) for path in files(host)] == [10, 20, 30]


@pytest.mark.parametrize("first", ["", pytest.param("lock", marks=as_root)])
def test_suspensions_nest(host, first):
    host.sh(f"./host {first} work suspend suspend work resume work resume work")
    assert calls(host, "spool") == 20


def test_a_suspension_holds_for_a_library_that_comes_later(host):
    host.sh("./host suspend visit=./plug.so resume visit=./plug.so")
    assert targets(host, "spool", "plug") == {"rare": 7}


@both_modes
def test_stop_seals_the_counts_for_good(host, mode):
    host.sh("./host work stop 'shell=ls spool/*.hraw' work visit=./plug.so work")
    assert calls(host, "spool") == 10


@both_modes
def test_a_sandbox_that_allows_only_exit_costs_nothing(host, mode):
    host.sh("./host work sandbox work")
    assert calls(host, "spool") == 20


def test_bursts_need_no_system_call(bursts):
    bursts.sh("./host sandbox spin=100")
    assert calls(bursts, "spool") > 0


@pytest.mark.parametrize("later", ["visit=./plug.so", "again=./host work", "'shell=./host work'"])
def test_what_is_loaded_into_a_sandbox_stays_out(host, later):
    host.sh(f"./host work forbid={SYS_SOCKET} {later}")
    assert 10 <= calls(host, "spool") < 20
    assert ("sandbox" in host.hone("show spool").stderr) == later.startswith("visit")


@pytest.mark.parametrize("between", ["", "fork", "detach"])
def test_a_library_stays_out_of_a_plain_programs_sandbox(host, between):
    host.sh(f"$CC {FLAGS} host.c -o plain")
    result = host.sh(f"./plain forbid={SYS_SOCKET} {between} visit=./plug.so show=Name")
    assert shown(result) == ["plain"] and not (host / "spool").exists()


@as_root
def test_a_library_stays_out_where_it_cannot_see_its_filters(host):
    host.sh(
        f"mkdir jail && cp plug.so jail && ./host chroot=jail forbid={SYS_SOCKET} visit=/plug.so"
    )
    assert "sandbox" in host.hone("show spool").stderr


def test_the_functions_fit_on_a_small_signal_stack(host):
    host.sh("./host work handler work")
    assert headers(host)[-1]["label"] == "late" and calls(host, "spool") == 20


def test_a_filter_that_the_tree_began_with_is_no_obstacle(host):
    host.sh(f"$CC {FLAGS} host.c -o plain")
    host.sh('./plain forbid=999 "shell=./host work again=./host work"')
    assert calls(host, "spool") == 20


def test_the_last_threads_exit_status_is_the_programs(bursts):
    bursts.sh("./host spin=50 vanish=7", status=7)
    assert calls(bursts, "spool") > 0


def test_a_call_that_needs_a_lone_thread_works(bursts):
    need_namespaces("-U")
    bursts.sh("./host unshare spin=100")
    assert calls(bursts, "spool") > 0


@both_modes
def test_nothing_done_to_the_spool_harms_the_program(host, mode):
    with Running(host, "./host work meet work meet work") as running:
        assert calls(host, "spool") == 10
        os.truncate(next((host / "spool").glob("*.hlive")), 0)
        running.go_on()
        host.sh("rm spool/*")
    assert calls(host, "spool") == 30


def test_it_follows_a_spool_that_is_replaced(host):
    with Running(host, "./host work meet work"):
        host.sh("mv spool old && mkdir spool")
        await_that(lambda: list((host / "spool").glob("*.hlive")), "a file in the new spool")
    assert calls(host, "spool") == 20


@both_modes
def test_a_spool_that_is_deleted_is_made_again(host, mode):
    host.sh("./host work 'shell=rm -r spool' work")
    assert calls(host, "spool") == 20


@both_modes
def test_exact_counts_are_sealed_when_the_program_ends(host, mode):
    host.sh("for i in 1 2 3 4 5; do ./host work; set -- spool/*.hraw; [ $# = $i ] || exit; done")


def test_a_file_named_off_stops_sampling_without_a_restart(host):
    host.sh("./host work 'shell=touch spool/off' poll=2000 work")
    assert calls(host, "spool") == 10
    host.sh("./host work work 'shell=rm spool/off' poll=2000 work")
    assert calls(host, "spool") == 20


def test_a_bad_setting_is_reported_by_the_reader(host):
    assert host.sh("HONE_PROFILE_PERIOD=soon ./host work").stderr == ""
    assert "made no sense" in host.hone("show spool").stderr
    assert headers(host)[0]["rate"] == FULL_RATE


@pytest.mark.parametrize(
    "obstacle, mark",
    [
        ("touch spool;", None),
        ("mkdir real; ln -s real spool;", None),
        ("mkdir real; ln -s real spool; HONE_PROFILE_DIR=spool/.", None),
        ("ulimit -f 8;", "start"),
        ("ulimit -n 5;", "start"),
        ("HONE_PROFILE_BUDGET_MB=0.0001", "budget"),
    ],
)
def test_an_obstacle_costs_only_the_profile(host, obstacle, mark):
    result = host.sh(f"{obstacle} ./host errno work fork errno work")
    assert result.stdout == result.stderr == "" and not files(host)
    marks = [path.stem.split("-")[1] for path in host.path.glob("*/*.hlost")]
    assert marks == ([mark] if mark else [])


def test_counts_wait_for_room_in_the_budget(host):
    host.sh("./host work")
    [first] = files(host)
    host.env["HONE_PROFILE_BUDGET_MB"] = str(1.5 * first.stat().st_size / 1e6)
    host.sh("./host work flush", status=3)
    assert files(host) == [first]
    assert "HONE_PROFILE_BUDGET_MB" in host.hone("show spool").stderr
    with Running(host, "./host work work meet poll=1500"):
        assert calls(host, "spool") == 10
        first.unlink()
    assert calls(host, "spool") == 20


def test_a_full_disk_is_reported(host):
    need_namespaces("-m")
    fill = "shell=cat /dev/zero > spool/filler || true"
    wait = "for i in $(seq 500); do ls spool/*.hlost && break; sleep 0.02; done"
    host.script("full", f"mount -t tmpfs -o size=1m none spool; ./host '{fill}' work; {wait}")
    assert "-write.hlost" in host.sh("mkdir spool && unshare -m ./full").stdout


def test_libraries_in_a_plain_program_come_and_go_in_any_order(host):
    host.sh(f"$CC {FLAGS} host.c -o plain")
    build(host, "sample", "$CC -O1 -fPIC -shared plug.c -o other.so")
    host.sh("./plain flush", status=3)
    visits = "pair=./other.so "
    once, often = shown(host.sh(f"./plain {visits} show=VmSize {visits * 20} show=VmSize"))
    assert int(often) - int(once) < 100
    assert [path.suffix for path in files(host)] == [".hraw"] * 2
    assert [targets(host, path, "plug") for path in files(host)] == [{"?": 7 * 21}] * 2


@as_root
def test_a_burst_ends_with_its_collector(host):
    def burst_byte():
        with open(f"/proc/{running.pid}/mem", "rb", buffering=0) as memory:
            memory.seek(int(start, 16))
            return memory.read(1)[0]

    with Running(host, "./host meet work") as running:
        maps = Path(f"/proc/{running.pid}/maps").read_text()
        [start] = re.findall(r"^(\w+)-\w+ r--p .*memfd:hone", maps, re.M)
        assert burst_byte()
        os.kill(int(running.collector().name), signal.SIGKILL)
        await_that(lambda: not burst_byte(), "the burst to end")


@as_root
def test_the_collector_keeps_nothing_of_the_hosts(host):
    (host / "spool").mkdir()
    shutil.chown(host / "spool", NOBODY, NOBODY)
    with Running(host, "env PASSWORD=sesame ./host work meet 9</dev/null") as running:
        collector = running.collector()
        status = dict(re.findall(r"(\w+):\s*(\S*)", (collector / "status").read_text()))
        assert (status["Name"], int(status["Uid"])) == ("hone-collector", NOBODY)
        assert int(status["CapPrm"], 16) == 0 and int(status["NSsid"]) == int(collector.name)
        held = [os.readlink(path) for path in (collector / "fd").iterdir()]
        assert not [name for name in held if name.startswith(("pipe:", "/dev/"))]
        assert not re.search(r"libc|\[stack\]|\[heap\]", (collector / "maps").read_text())
        assert os.readlink(collector / "cwd") == "/"
    await_that(lambda: not (collector / "cwd").exists(), "the collector to end")
    assert [path.stat().st_uid for path in files(host)] == [NOBODY]


def test_the_spool_is_private_under_any_umask(host):
    host.sh("umask 0; HONE_PROFILE_DIR=var/spool ./host work")
    paths = [host / "var", host / "var/spool", *files(host, "var/spool")]
    assert [path.stat().st_mode & 0o777 for path in paths] == [0o755, 0o700, 0o600]
    host.sh("mkdir -m 2770 spool && ./host work")
    assert files(host)[0].stat().st_mode & 0o777 == 0o640


def test_a_stripped_program_reveals_no_names_and_its_store_has_them(host):
    host.sh("strip -R .hone.map host && ./host work")
    for path in (host / "host", *files(host)):
        assert not re.search(rb"contend|host\.c", path.read_bytes())
    assert "stripped" in host.hone("show spool", status=1).stderr
    host.hone("add spool")
    host.hone("merge -o all")
    assert targets(host, "all", "serve") == {"common": 90, "rare": 10}


@as_root
def test_a_setuid_program_ignores_the_environment(host):
    shutil.chown(host / "host", NOBODY)
    (host / "host").chmod(0o4755)
    if host.sh("./host show=Uid").stdout.split()[2] != str(NOBODY):
        pytest.skip("the file system ignores the setuid bit")
    assert not (host / "spool").exists()


def test_the_manual_lists_the_system_calls(bursts):
    need("strace")

    def made(command):
        bursts.sh(f"strace -f -qq -o trace {command}")
        return set(re.findall(r"^\d+ +(\w+)\(", (bursts / "trace").read_text(), re.M))

    ours = made("./host spin=50 flush fork spin=50") - made("-E HONE_SAMPLE=off ./host fork")
    sources = "".join(path.read_text() for path in Path(ROOT, "runtime").rglob("*.c"))
    ours |= set(re.findall(r"SYSTEM\(\s*(\w+)", sources))
    assert "memfd_create" in ours
    assert ours <= set(re.findall(r"`(\w+)`", (ROOT / "docs" / "runtime.md").read_text()))
