"""What the benchmarks share: places, running commands, and timing in slices."""

import math
import os
import select
import signal
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Mapping, Sequence

ROOT = Path(__file__).resolve().parent.parent
WORKLOADS = ROOT / "bench" / "workloads"
HONE = os.environ.get("HONE", str(ROOT / "build" / "bin" / "hone"))
WORK = Path(os.environ.get("HONE_BENCH_DIR", ROOT / "build" / "bench"))
SLICE_SECONDS = 0.02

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


@dataclass
class Job:
    command: str
    folder: Path
    env: Mapping[str, str] | None = None


def time_in_slices(jobs: Sequence[Job], cores: int = 1) -> list[float]:
    """CPU seconds of jobs that take turns on the same cores, so that all meet the same noise."""
    core_list = ",".join(map(str, sorted(os.sched_getaffinity(0))[-cores:]))
    waiting: dict[int, subprocess.Popen[bytes] | None] = dict.fromkeys(range(len(jobs)))
    seconds = [0.0] * len(jobs)
    try:
        while waiting:
            for index, process in list(waiting.items()):
                if process:
                    os.killpg(process.pid, signal.SIGCONT)
                else:
                    process = waiting[index] = start(jobs[index], core_list)
                ended = os.pidfd_open(process.pid)
                finished = select.select([ended], [], [], SLICE_SECONDS)[0]
                os.close(ended)
                if not finished:
                    os.killpg(process.pid, signal.SIGSTOP)
                    continue
                _, process.returncode, usage = os.wait4(process.pid, 0)
                del waiting[index]
                if process.returncode:
                    sys.exit(f"`{jobs[index].command}` failed in {jobs[index].folder}")
                seconds[index] = usage.ru_utime + usage.ru_stime
    finally:
        for process in filter(None, waiting.values()):
            os.killpg(process.pid, signal.SIGKILL)
    return seconds


def start(job: Job, core_list: str) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        ["taskset", "-c", core_list, "sh", "-c", job.command],
        cwd=job.folder,
        env={**os.environ, **(job.env or {})},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


def wall_seconds(command: str, folder: Path, env: Mapping[str, str] | None = None) -> float:
    started = time.perf_counter()
    run(command, folder, env)
    return time.perf_counter() - started


def count_instructions(command: str, folder: Path) -> int:
    tool = "valgrind --tool=cachegrind --cache-sim=no --cachegrind-out-file=cachegrind"
    run(f"{tool} {command} >/dev/null", folder)
    return int((folder / "cachegrind").read_text().split("summary:")[1])


def interval(ratios: Sequence[float]) -> tuple[float, float, float]:
    """The geometric mean of two or more ratios, and its 95% interval."""
    logs = [math.log(ratio) for ratio in ratios]
    mean = statistics.mean(logs)
    margin = T_95[min(len(logs) - 2, len(T_95) - 1)] * statistics.stdev(logs) / math.sqrt(len(logs))
    return math.exp(mean), math.exp(mean - margin), math.exp(mean + margin)


def with_interval(ratios: Sequence[float]) -> str:
    return "{:.3f} ({:.3f} to {:.3f})".format(*interval(ratios))


def means_of(programs: Sequence[Sequence[float]]) -> list[float]:
    """For each layout, the geometric mean of the programs' ratios."""
    return [statistics.geometric_mean(row) for row in zip(*programs)]


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*cells: str) -> None:
    print_row(*cells)
    print_row(*["---"] * len(cells))
