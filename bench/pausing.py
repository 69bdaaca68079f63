"""How long `hone pause` stops a thread, what it costs, and whether its intervals hold the truth."""

import argparse
import json
import shutil
import statistics
import subprocess
import time
from typing import Callable

from common import (
    HONE,
    ROOT,
    WORK,
    WORKLOADS,
    Job,
    interval,
    print_header,
    print_row,
    run,
    time_in_slices,
)

FOLDER = WORK / "pausing"
WINDOW_SECONDS = 0.25
PARTS = ["small_part", "dozing_part", "large_part"]


def build() -> None:
    shutil.copytree(ROOT / "examples" / "depot", FOLDER, dirs_exist_ok=True)
    run("make", FOLDER)
    for name in ("stalls", "churn", "parts"):
        run(f"cc -O2 -g -D_GNU_SOURCE -pthread {WORKLOADS}/{name}.c -o {name}", FOLDER)


def stalls_under(tool: Callable[[int], str], idle_threads: int = 0) -> tuple[list[float], float]:
    """The stops as the program itself times them, and the share of the time that they took."""
    target = subprocess.Popen(
        ["./stalls", str(idle_threads)], cwd=FOLDER, stdout=subprocess.PIPE, text=True
    )
    assert target.stdout and target.stdout.readline() == "ready\n"
    try:
        started = time.perf_counter()
        run(tool(target.pid), FOLDER)
        seconds = time.perf_counter() - started
    finally:
        target.terminate()
    stalls = [float(line) for line in target.communicate()[0].split()]
    return stalls, sum(stalls) / seconds


def report_stops() -> None:
    def repeated(count: int, command: str) -> Callable[[int], str]:
        return lambda pid: f"for i in $(seq {count}); do {command} -p {pid}; sleep 0.02; done"

    def hone(options: str) -> Callable[[int], str]:
        return lambda pid: f"{HONE} pause -n 300 {options} -p {pid}"

    print_header("Tool", "Stops", "Median", "90th percentile", "Time stopped")
    for name, tool, idle_threads in [
        ("`hone pause`", hone(""), 0),
        ("`hone pause`, with 199 idle threads", hone(""), 199),
        ("`hone pause --values`", hone("--values"), 0),
        ("`eu-stack`", repeated(100, "eu-stack"), 0),
        ("`gdb -batch -ex bt`", repeated(10, "gdb -nx -batch -ex bt"), 0),
    ]:
        stalls, share = stalls_under(tool, idle_threads)
        times = (statistics.median(stalls), statistics.quantiles(stalls, n=10)[-1])
        cost = f"{share:.2%}" if "hone" in name else ""
        print_row(name, len(stalls), *(f"{1000 * seconds:.3f} ms" for seconds in times), cost)


def slowdown(threads: int, idle_threads: int) -> float:
    """The program's rate of work alone, before and after, over its rate while it is sampled."""
    command = ["./churn", str(threads), str(idle_threads)]
    target = subprocess.Popen(
        command, cwd=FOLDER, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    )

    def progress() -> tuple[float, float]:
        assert target.stdin and target.stdout
        print(file=target.stdin, flush=True)
        work, seconds = map(float, target.stdout.readline().split())
        return work, seconds

    def rate() -> float:
        before = progress()
        time.sleep(WINDOW_SECONDS)
        after = progress()
        return (after[0] - before[0]) / (after[1] - before[1])

    try:
        rate()
        alone = rate()
        hone = subprocess.Popen(
            [HONE, "pause", "-n", "1000000", "-p", str(target.pid)],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        time.sleep(0.1)
        sampled = rate()
        hone.terminate()
        assert hone.wait() == 0
        return (alone + rate()) / 2 / sampled
    finally:
        target.communicate()


def report_slowdown(pairs: int) -> None:
    print_header("Busy threads", "Idle threads", "Slowdown")
    for threads, idle_threads in ((1, 0), (1, 199), (2, 0)):
        ratios = sorted(slowdown(threads, idle_threads) for _ in range(pairs))
        # The order statistics that hold the median 95% of the time.
        margin = max(0, int(pairs / 2 - pairs**0.5))
        mean, low, high = (
            f"{ratio - 1:+.1%}"
            for ratio in (statistics.median(ratios), ratios[margin], ratios[-1 - margin])
        )
        print_row(threads, idle_threads, f"{mean} ({low} to {high})")


def report_coverage(trials: int) -> None:
    print_header("Period", "Samples", "Part", "True share", "Mean estimate", "Intervals that held")
    patterns = " ".join(f"--match {part}" for part in PARTS)
    held_in_all = []
    for period, samples in ((0.02, 20), (0.001, 100)):
        truths, findings = [], []
        for _ in range(trials):
            command = f"sh -c 'exec ./parts 0.4 {period} 0.15 0.3 >truth'"
            report = json.loads(
                run(f"{HONE} pause --json -n {samples} {patterns} -- {command}", FOLDER)
            )
            truths.append(dict(zip(PARTS, map(float, (FOLDER / "truth").read_text().split()))))
            findings.append({finding["name"]: finding for finding in report["patterns"]})
        for part in PARTS:
            pairs = [(truth[part], found[part]) for truth, found in zip(truths, findings)]
            held = [found["interval"][0] <= truth <= found["interval"][1] for truth, found in pairs]
            held_in_all += held
            print_row(
                f"{1000 * period:g} ms",
                samples,
                part.removesuffix("_part"),
                f"{statistics.mean(truth for truth, _ in pairs):.3f}",
                f"{statistics.mean(found['share'] for _, found in pairs):.3f}",
                f"{statistics.mean(held):.1%}",
            )
    print_row("All", "", "", "", "", f"{statistics.mean(held_in_all):.1%}")


def report_example(repeats: int) -> None:
    print_header("Fixes", "Speedup of this fix", "Speedup so far")
    jobs = [Job(f"exec ./depot-{stage} 20000", FOLDER) for stage in range(7)]
    rounds = [time_in_slices(jobs) for _ in range(repeats)]
    for stage in range(1, 7):
        step = statistics.median(times[stage - 1] / times[stage] for times in rounds)
        mean, low, high = interval([times[0] / times[stage] for times in rounds])
        print_row(stage, f"{step:.1f}", f"{mean:.1f} ({low:.1f} to {high:.1f})")


def main() -> None:
    parts = ["stops", "slowdown", "coverage", "example"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--trials", type=int, default=200)
    parser.add_argument("--pairs", type=int, default=40)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    build()
    reports: dict[str, Callable[[], None]] = {
        "stops": report_stops,
        "slowdown": lambda: report_slowdown(options.pairs),
        "coverage": lambda: report_coverage(options.trials),
        "example": lambda: report_example(options.repeats),
    }
    for part in options.parts:
        reports[part]()
        print()


if __name__ == "__main__":
    main()
