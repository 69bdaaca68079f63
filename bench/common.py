"""What the benchmarks share: places, running commands, and timing in slices."""

import math
import os
import random
import re
import select
import signal
import statistics
import subprocess
import sys
import time
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import IO, Generator, Mapping, Sequence

from processes import Tree, clocks, spent_since

ROOT = Path(__file__).resolve().parent.parent
WORKLOADS = ROOT / "bench" / "workloads"
HONE = os.environ.get("HONE", str(ROOT / "build" / "bin" / "hone"))
WORK = Path(os.environ.get("HONE_BENCH_DIR", ROOT / "build" / "bench"))
SLICE_SECONDS = 0.02
NOBODY = 65534
WITHOUT_ROOT = "" if os.getuid() else f"setpriv --reuid={NOBODY} --regid={NOBODY} --clear-groups"

# Student's t for a 95% interval, by degrees of freedom.
T_95 = [12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26, 2.23, 2.20, 2.18, 2.16, 2.14]


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def run(command: str, folder: Path, env: Mapping[str, str] | None = None) -> str:
    """Runs a shell command and returns its output; shows the rest only if it fails."""
    result = subprocess.run(
        command,
        shell=True,
        cwd=folder,
        env={**os.environ, **(env or {})},
        capture_output=True,
        text=True,
        errors="replace",
    )
    if result.returncode:
        sys.exit(f"`{command}` failed in {folder}:\n{result.stdout[-2000:]}{result.stderr[-4000:]}")
    return result.stdout


def use_settings(settings: Sequence[str]) -> None:
    """Passes each NAME=VALUE on to all programs, and says so above the figures."""
    for setting in settings:
        name, _, value = setting.partition("=")
        os.environ[name] = value
        print(f"With {setting}\n")


@dataclass
class Job:
    command: str
    folder: Path
    env: Mapping[str, str] | None = None
    server: Tree | None = None  # if the job is a load, what is timed in its place


@cache
def keeper() -> Path:
    WORK.mkdir(parents=True, exist_ok=True)
    run(f"cc -O2 -static {ROOT}/bench/keeper.c -o keeper.$$ && mv keeper.$$ keeper", WORK)
    return WORK / "keeper"


def start(job: Job, cores: int = 0, log: IO[bytes] | None = None) -> Tree:
    """Starts the job on the last cores, or on all."""
    core_list = ",".join(map(str, sorted(os.sched_getaffinity(0))[-cores:]))
    process = subprocess.Popen(
        ["taskset", "-c", core_list, keeper(), "sh", "-c", job.command],
        cwd=job.folder,
        env={**os.environ, **(job.env or {})},
        stdin=subprocess.DEVNULL,
        stdout=log or subprocess.DEVNULL,
        stderr=log or subprocess.DEVNULL,
        start_new_session=True,
    )
    return Tree(process)


def ends_within(tree: Tree, seconds: float) -> bool:
    ended = os.pidfd_open(tree.keeper.pid)
    try:
        return bool(select.select([ended], [], [], seconds)[0])
    finally:
        os.close(ended)


def in_turns(job: Job, cores: int, turn: float) -> Generator[float | None, None, None]:
    """Runs the job for one turn at each step, and gives its CPU seconds after the last.

    Hone's collector keeps time by the wall clock, so it is left running between the turns, and is
    charged only for what it does during them and after the job's end."""
    seconds = -job.server.cpu_seconds() if job.server else 0.0
    with start(job, cores).killed_after() as tree:
        pid, timed = tree.keeper.pid, job.server or tree
        while not ends_within(tree, turn):
            if tree.is_ending():
                continue
            os.killpg(pid, signal.SIGSTOP)
            detached = clocks(timed.roots(detached=True))
            yield None
            if not tree.is_ending():
                seconds -= spent_since(detached)
            os.killpg(pid, signal.SIGCONT)
        _, tree.keeper.returncode, usage = os.wait4(pid, 0)
    if tree.keeper.returncode:
        sys.exit(f"`{job.command}` failed in {job.folder}")
    yield seconds + (job.server.cpu_seconds() if job.server else usage.ru_utime + usage.ru_stime)


def time_in_slices(jobs: Sequence[Job], cores: int = 1, turn: float = SLICE_SECONDS) -> list[float]:
    """CPU seconds of jobs that take turns on the same cores, so that all meet the same noise."""
    seconds: dict[int, float] = {}
    order = random.sample(range(len(jobs)), len(jobs))
    with ExitStack() as stack:
        turns = [stack.enter_context(closing(in_turns(job, cores, turn))) for job in jobs]
        while len(seconds) < len(jobs):
            for index in order:
                if index not in seconds and (total := next(turns[index])) is not None:
                    seconds[index] = total
    return [seconds[index] for index in range(len(jobs))]


def wall_seconds(command: str, folder: Path, env: Mapping[str, str] | None = None) -> float:
    started = time.perf_counter()
    run(command, folder, env)
    return time.perf_counter() - started


def count_instructions(command: str, folder: Path) -> int:
    tool = "valgrind --tool=cachegrind --cache-sim=no --cachegrind-out-file=cachegrind"
    run(f"{tool} {command} >/dev/null", folder)
    return int((folder / "cachegrind").read_text().split("summary:")[1])


def code_bytes(program: Path) -> int:
    sections = run(f"size -A {program.name}", program.parent)
    return sum(map(int, re.findall(r"^\.text\S* +(\d+)", sections, re.M)))


def interval(ratios: Sequence[float]) -> tuple[float, float, float]:
    """The geometric mean of two or more ratios, and its 95% interval."""
    logs = [math.log(ratio) for ratio in ratios]
    mean = statistics.mean(logs)
    margin = T_95[min(len(logs) - 2, len(T_95) - 1)] * statistics.stdev(logs) / math.sqrt(len(logs))
    return math.exp(mean), math.exp(mean - margin), math.exp(mean + margin)


def with_interval(ratios: Sequence[float]) -> str:
    return "{:.3f} ({:.3f} to {:.3f})".format(*interval(ratios))


def percent(ratio: float) -> str:
    return f"{100 * (ratio - 1):+.1f}%"


def cost(ratios: Sequence[float], with_interval: bool = False) -> str:
    if len(ratios) < 2:
        return percent(ratios[0])
    mean, low, high = map(percent, interval(ratios))
    return f"{mean} ({low} to {high})" if with_interval else mean


def share_of_gain(exact: Sequence[float], ours: Sequence[float]) -> str:
    """From the speedups of the same layouts."""
    best = statistics.geometric_mean(exact)
    kept = interval([own / theirs for theirs, own in zip(exact, ours)])
    mean, low, high = (f"{(best * ratio - 1) / (best - 1):.0%}" for ratio in kept)
    return f"{mean} of the gain ({low} to {high})"


def means_of(programs: Sequence[Sequence[float]]) -> list[float]:
    """For each layout, the geometric mean of the programs' ratios."""
    return [statistics.geometric_mean(row) for row in zip(*programs)]


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*cells: str) -> None:
    print_row(*cells)
    print_row(*["---"] * len(cells))
