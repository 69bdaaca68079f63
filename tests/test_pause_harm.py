"""Being sampled changes nothing for the program."""

import json
import os
import random
import re
import signal
import subprocess
import time

import pytest

from paused import build, functions, last_stack, named, started, status_of
from support import HONE, need


def await_true(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def start_hone(folder, *arguments, **options):
    command = [HONE, "pause", *map(str, arguments)]
    return subprocess.Popen(
        command,
        cwd=folder.path,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        **options,
    )


@pytest.mark.parametrize("mode", ["waits", "pipe", "vector", "socket", "signals", "churn"])
def test_the_program_notices_nothing(here, mode):
    build(here, "touchy")
    report = here.json(f"pause --interval 0.3 -- ./touchy {mode} 1.5")
    assert report["status"] == 0 and report["samples"] > 100


def test_epoll_wait_is_not_even_woken(here):
    build(here, "touchy")
    with started(here, "./touchy long_wait 60") as process:
        await_true(lambda: status_of(process, "State") == "S")
        before = status_of(process, "voluntary_ctxt_switches")
        report = here.json(f"pause -n 50 --interval 1 -p {process.pid}")
        assert status_of(process, "voluntary_ctxt_switches") == before
    assert named(report, "system_calls")["epoll_wait"]["hits"] == 50


@pytest.mark.parametrize("mode", ["waits", "pipe"])
def test_killing_hone_at_any_moment_leaves_the_program_running(here, mode):
    build(here, "touchy")
    delays = random.Random(1)
    with started(here, f"./touchy {mode} 120") as process:
        for _ in range(15):
            hone = start_hone(
                here, "-n", 10**6, "--interval", 0.05, "-p", process.pid, start_new_session=True
            )
            time.sleep(delays.uniform(0.02, 0.1))
            os.killpg(hone.pid, signal.SIGKILL)
            hone.communicate(timeout=20)
            assert process.poll() is None
            assert status_of(process, "State") in "RS" and status_of(process, "TracerPid") == "0"


def test_killing_the_sampler_itself_leaves_the_program_running(here):
    build(here, "stacks")
    with started(here, "./stacks deep 60") as process:
        for _ in range(5):
            hone = start_hone(
                here, "-n", 10**6, "--interval", 0.05, "--values", "-p", process.pid
            )
            await_true(lambda: status_of(process, "TracerPid") != "0")
            with open(f"/proc/{hone.pid}/task/{hone.pid}/children") as children:
                os.kill(int(children.read()), signal.SIGKILL)
            assert "the sampler was ended by signal 9" in hone.communicate(timeout=20)[1]
            assert status_of(process, "State") == "R" and status_of(process, "TracerPid") == "0"


def test_a_stopped_program_stays_stopped(here):
    build(here, "stacks")
    with started(here, "./stacks plain 60") as process:
        for _ in range(5):
            process.send_signal(signal.SIGCONT)
            hone = start_hone(here, "-n", 10**6, "--interval", 0.05, "-p", process.pid)
            await_true(lambda: status_of(process, "TracerPid") != "0")
            process.send_signal(signal.SIGSTOP)
            time.sleep(0.05)
            hone.kill()
            hone.communicate(timeout=20)
            await_true(lambda: status_of(process, "State") == "T")
        report = here.json(f"pause -n 3 --stacks -p {process.pid}")
        assert status_of(process, "State") == "T"
    assert last_stack(report)["state"] == "stopped" and "plain" in functions(report)


def test_a_command_keeps_its_input_output_signals_and_limits(here):
    here.script(
        "probe",
        "cat; grep -E '^Sig(Blk|Ign)' /proc/self/status; ulimit -n; ls /proc/self/fd\n"
        "cat /proc/self/timerslack_ns; sleep 0.3; exit 3",
    )
    alone = here.sh("echo in | ./probe", 3).stdout
    result = here.sh(f"echo in | {HONE} pause --interval 5 -- ./probe")
    # glibc's posix_spawn() leaves its own two signals ignored, as it does for make's children.
    seen, alone = (
        re.sub(r"(SigIgn:\t0{7})[01][08]", r"\g<1>00", text) for text in (result.stdout, alone)
    )
    assert seen.startswith(alone)
    assert "ended with status 3" in result.stderr


def test_a_command_runs_to_its_end_after_the_last_sample(here):
    report = here.json("pause -n 2 --interval 1 -- sh -c 'sleep 0.5; touch ended'")
    assert (report["samples"], report["status"]) == (2, 0) and (here / "ended").exists()


def test_an_interrupt_ends_a_command_and_keeps_the_samples(here):
    build(here, "stacks")
    hone = start_hone(here, "--interval", 2, "-o", "recording", "--", "./stacks", "plain", 60)
    assert hone.stdout.readline() == "ready\n"
    time.sleep(0.3)
    hone.terminate()
    assert "folded_in" in hone.communicate(timeout=20)[0]
    assert here.json("pause --read recording")["status"] == 128 + signal.SIGTERM


def test_an_interrupt_leaves_a_process_alone(here):
    build(here, "stacks")
    with started(here, "./stacks plain 60") as process:
        hone = start_hone(here, "-n", 10**6, "--interval", 0.1, "-p", process.pid)
        await_true(lambda: status_of(process, "TracerPid") != "0")
        time.sleep(0.1)
        hone.terminate()
        assert "folded_in" in hone.communicate(timeout=20)[0] and process.poll() is None


def test_the_time_that_a_job_is_suspended_does_not_count(here):
    build(here, "stacks")
    hone = start_hone(
        here,
        "--json",
        "--stacks",
        "--interval",
        5,
        "--",
        "./stacks",
        "plain",
        60,
        start_new_session=True,
    )
    assert hone.stderr.readline() == "ready\n"
    for number, seconds in ((0, 0.2), (signal.SIGSTOP, 0.5), (signal.SIGCONT, 0.2)):
        os.killpg(hone.pid, number)
        time.sleep(seconds)
    hone.terminate()
    samples = json.loads(hone.communicate(timeout=20)[0])["stacks"]
    assert sum(sample["threads"][0]["state"] == "stopped" for sample in samples) < 10


def test_a_traced_process_is_refused_with_the_fix(here):
    need("strace")
    build(here, "stacks")
    with started(here, "strace -D -o /dev/null ./stacks plain -60") as process:
        assert "detach that debugger" in here.hone(f"pause -p {process.pid}", 1).stderr
