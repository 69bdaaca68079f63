"""How a reader meets the collectors of a spool."""

import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import ExitStack

import mock_collector
import pytest
from mock_collector import Collector
from spool_file import Sampled, sampled_file
from support import HONE, need_plugin


def counts(amount, process=1):
    return sampled_file([Sampled("work", (amount, 0))], process=process)


def saving(folder, amount, process=1):
    return Collector(
        folder, lambda: (folder / f"{process}.hlive").write_bytes(counts(amount, process))
    )


def total(here, profile):
    return here.json(f"show {profile}")["counts"]


@pytest.mark.parametrize("path", ["spool", "spool/1.hlive"])
@pytest.mark.parametrize("command", ["merge -o out {}", "add {}"])
def test_a_collector_saves_before_its_files_are_read(here, command, path):
    with saving(here / "spool", 700):
        (here / "spool/1.hlive").write_bytes(counts(3))
        here.hone(command.format(path))
    if command.startswith("add"):
        here.hone("merge -o out")
    assert total(here, "out") == 700


def test_every_collector_below_a_folder_is_waited_for(here):
    with ExitStack() as stack:
        for process in range(1, 13):
            stack.enter_context(saving(here / f"spool/{process % 3}/app", 100, process))
        assert total(here, "spool") == 1200


def test_a_collector_that_does_not_answer_is_given_up_on(here):
    with Collector(here / "spool"):
        (here / "spool/1.hlive").write_bytes(counts(3))
        assert "spool: a collector did not save" in here.hone("add spool").stderr
    assert len(here.json("list")["runs"]) == 1


def test_an_interrupt_ends_the_wait(here):
    with Collector(here / "spool") as collector:
        (here / "spool/1.hlive").write_bytes(counts(3))
        with subprocess.Popen([HONE, "add", "spool"], cwd=here.path, stderr=subprocess.PIPE) as add:
            while not collector.is_asked() and add.poll() is None:
                time.sleep(0.002)
            add.send_signal(signal.SIGINT)
            assert b"did not save" not in add.stderr.read()
    assert add.returncode != 0 and here.json("list")["runs"] == []


def test_run_waits_for_a_collector_that_outlives_its_program(here):
    (here / "1.hraw").write_bytes(counts(700))
    (here / "abcd-budget.hlost").touch()
    result = here.hone(
        f"run -o out -- {sys.executable} {mock_collector.__file__} 1.hraw abcd-budget.hlost"
    )
    assert total(here, "out") == 700
    assert result.stderr.count("lost") == 1 and "HONE_PROFILE_BUDGET_MB" in result.stderr


@pytest.mark.parametrize(
    "then", ["strip -R .hone.map tally", "mv tally ../moved && cp ../moved tally.x"]
)
def test_the_map_is_kept_whatever_the_build_does_after_the_link(here, there, cc, then):
    need_plugin(cc)

    def build(folder, after):
        command = f"build --sample -- sh -c '$CC -O2 tally.c -o tally && {after}'"
        result = folder.copy("single").json(command)
        with sqlite3.connect(folder / ".hone/store.db") as store:
            sizes = store.execute("SELECT length(map) > 100 FROM binaries").fetchall()
        return result["functions_sampled"], sizes

    assert build(here, then) == (build(there, "true")[0], [(1,)])
