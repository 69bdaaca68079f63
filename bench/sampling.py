"""What `hone build --sample` costs, and how much of the exact profile's gain its bursts give."""

import argparse
import json
import re
import shutil
import statistics
from concurrent.futures import ThreadPoolExecutor
from typing import Sequence

from common import count_instructions
from common import HONE, WORK, Job, interval, print_header, print_row, run, say, time_in_slices
from programs import PROGRAMS, toolchain, write_data
from sampled_builds import Case

SPOOL = WORK / "timing-spool"
ENVIRONMENTS = {
    "on": {"HONE_PROFILE_DIR": str(SPOOL)},
    "llvm": {"LLVM_PROFILE_FILE": f"{SPOOL}/llvm.profraw"},
}
FOLDERS = {"on": "sampled", "off": "sampled"}

# By variant, a figure for each layout.
Ratios = dict[str, list[float]]


def job(case: Case, variant: str, command: str) -> Job:
    folder = case.folder / FOLDERS.get(variant, variant)
    return Job(f"exec ./{command}", folder, ENVIRONMENTS.get(variant))


def time_over_pgo(
    case: Case, variants: list[str], command: str, repeats: int, cores: int = 1
) -> Ratios:
    ratios: Ratios = {variant: [] for variant in variants}
    for layout in range(case.layouts):
        jobs = [job(case, v, command.replace("{}", str(layout))) for v in ["pgo", *variants]]
        shutil.rmtree(SPOOL, ignore_errors=True)
        rounds = [time_in_slices(jobs, cores) for _ in range(repeats)]
        for index, variant in enumerate(variants, 1):
            ratios[variant].append(statistics.median(times[index] / times[0] for times in rounds))
    return ratios


def latency_over_pgo(case: Case, repeats: int) -> list[float]:
    """Whole runs in turn, since a stopped process would count the stop as a request's time."""

    def percentile(variant: str, layout: int) -> int:
        server = job(case, variant, f"serve-{layout} 1 {case.program.requests // 4}")
        return int(run(server.command, server.folder, server.env))

    return [
        statistics.median(percentile("on", n) / percentile("pgo", n) for _ in range(repeats))
        for n in range(case.layouts)
    ]


def instructions(case: Case, variant: str) -> int:
    """With sampling off, as Valgrind distorts the time that bursts take."""
    return count_instructions(f"./program {case.program.real}", case.folder / variant)


def code_size(case: Case, variant: str) -> int:
    sections = run("size -A program", case.folder / variant)
    return sum(map(int, re.findall(r"^\.text\S* +(\d+)", sections, re.M)))


def share_sampled(case: Case) -> float:
    """Of the exact counts, those in functions that count when sampling is always on."""
    spool = case.count_always()
    exact, always = (
        json.loads(run(f"{HONE} show --json --top 0 {profile}", WORK))
        for profile in (case.exact, spool)
    )
    assert not always["sampling"]["functions_left"], "left functions would pass for sampled ones"
    # Static functions are named by their paths, which differ between the builds.
    keys = {(function["symbol"].split(";")[-1], function["hash"]) for function in always["hottest"]}
    return sum(
        float(function["share"])
        for function in exact["hottest"]
        if (function["symbol"].split(";")[-1], function["hash"]) in keys
    )


def percent(ratio: float) -> str:
    return f"{100 * (ratio - 1):+.1f}%"


def cost(ratios: Sequence[float], with_interval: bool = False) -> str:
    if len(ratios) < 2:
        return percent(ratios[0])
    mean, low, high = map(percent, interval(ratios))
    return f"{mean} ({low} to {high})" if with_interval else mean


def by_layout(rows: Sequence[list[float]]) -> list[float]:
    """The geometric mean over programs, for each layout."""
    return [statistics.geometric_mean(column) for column in zip(*rows)]


def build_each(cases: list[Case], *groups: list[str]) -> None:
    for case in cases:
        for group in groups:
            case.build(*group)


def build_all(cases: list[Case]) -> None:
    with ThreadPoolExecutor(1) as pool:
        timed = pool.submit(build_each, cases, ["pgo", "sampled"])
        build_each(cases, ["llvm"], ["plain"])
        timed.result()


def report_costs(cases: list[Case], times: list[Ratios]) -> None:
    print_header(
        "Program", "Sampling", "Off", "LLVM's sampling", "Instructions, off", "Code", "Compile time"
    )
    for case, ratios in zip(cases, times):
        print_row(
            case.name,
            cost(ratios["on"], True),
            cost(ratios["off"]),
            cost(ratios["llvm"]),
            percent(instructions(case, "sampled") / instructions(case, "pgo")),
            f"{code_size(case, 'sampled') / code_size(case, 'pgo'):.2f}",
            f"{case.build_seconds('sampled') / case.build_seconds('pgo'):.2f}",
        )
    means = [by_layout([ratios[variant] for ratios in times]) for variant in ("on", "off", "llvm")]
    print_row("Geometric mean", cost(means[0], True), cost(means[1]), cost(means[2]), "", "", "")


def report_gains(cases: list[Case], times: list[Ratios], bursts: list[int]) -> None:
    print_header(
        "Program", "Counts in sampled code", "Bursts", "Overlap", "Exact speedup", "From bursts"
    )
    exact = [ratios["plain"] for ratios in times]
    rebuilt = [[p / r for p, r in zip(ratios["plain"], ratios["rebuilt"])] for ratios in times]
    for case, count, *speedups in zip(cases, bursts, exact, rebuilt):
        overlap = json.loads(run(f"{HONE} diff --json {case.exact} {case.bursts}", WORK))["overlap"]
        means = (f"{statistics.geometric_mean(ratios):.3f}" for ratios in speedups)
        print_row(case.name, f"{share_sampled(case):.2%}", count, f"{overlap:.2f}", *means)
    best = statistics.geometric_mean(by_layout(exact))
    kept = interval([ours / theirs for theirs, ours in zip(by_layout(exact), by_layout(rebuilt))])
    mean, low, high = (f"{(best * ratio - 1) / (best - 1):.0%}" for ratio in kept)
    summary = f"{best * kept[0]:.3f}: {mean} of the gain ({low} to {high})"
    print_row("Geometric mean", "", "", "", f"{best:.3f}", summary)


def report_servers(cases: list[Case], repeats: int) -> None:
    print_header("Program", "2 threads", "64 threads", "LLVM's, 2 threads", "99th percentile")
    rows = []
    for case in cases:
        command = f"serve-{{}} %d {case.program.requests}"
        two = time_over_pgo(case, ["on", "llvm"], command % 2, repeats, cores=2)
        many = time_over_pgo(case, ["on"], command % 64, repeats, cores=2)
        rows.append([two["on"], many["on"], two["llvm"], latency_over_pgo(case, repeats)])
        print_row(case.name, *map(cost, rows[-1]))
    print_row("Geometric mean", *(cost(by_layout(column), True) for column in zip(*rows)))


def measure(cases: list[Case], seconds: float, repeats: int) -> None:
    say("building")
    build_all(cases)
    say("collecting bursts")
    bursts = [case.collect(seconds) for case in cases]
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(Case.build, cases, ["rebuilt"] * len(cases)))
    say("timing")
    variants = ["on", "off", "llvm", "plain", "rebuilt"]
    times = []
    for case in cases:
        command = f"layout-0 {case.program.real} | cksum"
        jobs = [job(case, variant, command) for variant in variants]
        assert len({run(j.command, j.folder, j.env) for j in jobs}) == 1, "the outputs differ"
        times.append(time_over_pgo(case, variants, f"layout-{{}} {case.program.real}", repeats))
    report_costs(cases, times)
    print()
    report_gains(cases, times, bursts)
    print()
    report_servers(cases, max(repeats // 2, 1))
    print()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", nargs="+", choices=PROGRAMS, default=list(PROGRAMS))
    parser.add_argument("--compiler", default="clang-19")
    parser.add_argument("--lto", nargs="+", choices=["none", "thin"], default=["none", "thin"])
    parser.add_argument("--layouts", type=int, default=4, help="at least 2")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=10, help="of the workload, for bursts")
    parser.add_argument("--reuse", nargs="+", default=[], help="builds to keep from the last run")
    options = parser.parse_args()
    write_data()
    tools = toolchain(options.compiler)
    for lto in options.lto:
        cases = [
            Case(PROGRAMS[name], tools, lto == "thin", options.layouts, options.reuse)
            for name in options.programs
        ]
        if lto == options.lto[0]:
            with ThreadPoolExecutor(2) as pool:
                list(pool.map(Case.train, cases))
        measure(cases, options.seconds, options.repeats)


if __name__ == "__main__":
    main()
