"""The processes under one keeper (see keeper.c), and what they use."""

import os
import re
import signal
import subprocess
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Iterable, Iterator

GONE = (FileNotFoundError, ProcessLookupError)
# Places in /proc/PID/stat, counted from the end of the name.
STATE, SESSION, CHILDREN_USER, CHILDREN_SYSTEM = 0, 3, 13, 14


def read(pid: int, name: str) -> str:
    with suppress(*GONE):
        return Path(f"/proc/{pid}/{name}").read_text()
    return ""


def status(pid: int) -> list[str]:
    return read(pid, "stat").rpartition(")")[2].split()


def children(pid: int) -> list[int]:
    with suppress(*GONE):
        threads = os.listdir(f"/proc/{pid}/task")
        return [int(child) for t in threads for child in read(pid, f"task/{t}/children").split()]
    return []


def family(pid: int) -> list[int]:
    return [pid, *(member for child in children(pid) for member in family(child))]


def clocks(pids: Iterable[int]) -> dict[int, float]:
    """The CPU seconds of each process, to the nanosecond: schedstat's, over all its threads."""
    seconds = {}
    for pid in pids:
        with suppress(OSError):
            seconds[pid] = time.clock_gettime(~pid << 3 | 2)  # as clock_getcpuclockid() does
    return seconds


def spent_since(before: dict[int, float]) -> float:
    """By those of the processes that are still there."""
    return sum(seconds - before[pid] for pid, seconds in clocks(before).items())


def reaped_seconds(pid: int) -> float:
    ticks = status(pid)[CHILDREN_USER : CHILDREN_SYSTEM + 1]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


@dataclass
class Tree:
    """A keeper that leads its own session, and all below it."""

    keeper: subprocess.Popen[bytes]

    def members(self) -> list[int]:
        return family(self.keeper.pid)[1:]

    def roots(self, detached: bool) -> list[int]:
        """The command, or the orphans that have left its session, as Hone's collector does."""
        return [
            pid
            for pid in children(self.keeper.pid)
            if (fields := status(pid))
            and fields[STATE] != "Z"
            and (int(fields[SESSION]) != self.keeper.pid) == detached
        ]

    def is_ending(self) -> bool:
        return bool(self.roots(detached=True)) and not self.roots(detached=False)

    def cpu_seconds(self) -> float:
        """Those of processes that have ended are known only to a clock tick."""
        while True:
            pids = family(self.keeper.pid)
            seconds = sum(clocks(pids).values()) + sum(map(reaped_seconds, pids))
            if pids == family(self.keeper.pid):
                return seconds

    def proportional_bytes(self) -> int:
        text = "".join(read(pid, "smaps_rollup") for pid in self.members())
        return 1024 * sum(map(int, re.findall(r"^Pss: +(\d+)", text, re.M)))

    def kill(self) -> None:
        """Members may fork meanwhile, and the keeper ends only after the last of them."""
        while self.keeper.poll() is None:
            self.keeper.send_signal(signal.SIGCONT)
            for pid in self.members():
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            time.sleep(0.01)

    @contextmanager
    def killed_after(self) -> Iterator["Tree"]:
        try:
            yield self
        finally:
            self.kill()
