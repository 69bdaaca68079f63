"""What `hone build --sample` costs, and how much of the exact profile's gain its bursts give."""

import argparse
import json
import random
import shutil
import statistics
from concurrent.futures import ThreadPoolExecutor
from typing import Callable

from common import HONE, WORK, Job, code_bytes, cost, count_instructions, means_of, percent
from common import print_header, print_row, run, say, share_of_gain, time_in_slices, use_settings
from common import keeper, wall_seconds
from programs import PROGRAMS, Toolchain, toolchain, write_data
from sampled_builds import Case

SPOOL = WORK / "timing-spool"
ENVIRONMENTS = {
    "on": {"HONE_PROFILE_DIR": str(SPOOL)},
    "llvm": {"LLVM_PROFILE_FILE": f"{SPOOL}/llvm.profraw"},
}
FOLDERS = {"on": "sampled", "off": "sampled"}
PARTS = ["cost", "code", "gain", "threads", "latency", "start"]
BUILDS = ["exact", "pgo", "sampled", "llvm", "plain", "rebuilt"]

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


def time_workload(case: Case, variants: list[str], repeats: int) -> Ratios:
    jobs = [job(case, v, f"layout-0 {case.program.real} | cksum") for v in ["pgo", *variants]]
    assert len({run(j.command, j.folder, j.env) for j in jobs}) == 1, "the outputs differ"
    return time_over_pgo(case, variants, f"layout-{{}} {case.program.real}", repeats)


def latency_over_pgo(case: Case, layouts: int, repeats: int) -> list[float]:
    """Whole runs in turn, since a stopped process would count the stop as a request's time."""

    def ratio(layout: int) -> float:
        percentiles = {}
        for variant in random.sample(["on", "pgo"], 2):
            server = job(case, variant, f"serve-{layout} 1 {case.program.requests}")
            # The keeper lets no collector outlast its run, and disturb the next.
            command = f"{keeper()} sh -c '{server.command}'"
            percentiles[variant] = int(run(command, server.folder, server.env))
        return percentiles["on"] / percentiles["pgo"]

    shutil.rmtree(SPOOL, ignore_errors=True)
    rounds = [[ratio(layout) for layout in range(layouts)] for _ in range(repeats)]
    return [statistics.median(ratios) for ratios in zip(*rounds)]


def instructions(case: Case, variant: str) -> int:
    """With sampling off, as Valgrind distorts the time that bursts take."""
    return count_instructions(f"./layout-0 {case.program.real}", case.folder / variant)


def share_sampled(case: Case) -> float:
    """Of the exact counts, those in functions that count when sampling is always on."""
    spool = case.count_always()
    exact, always = (
        json.loads(run(f"{HONE} show --json --top 0 {profile}", case.folder / "sampled"))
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


def for_each(cases: list[Case], step: Callable[[Case], None]) -> None:
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(step, cases))


def build_for(parts: set[str], case: Case, options: argparse.Namespace) -> None:
    say(f"building {case.name}")
    case.build("pgo", "sampled")
    if parts & {"cost", "threads"}:
        case.build("llvm")
    if "gain" in parts:
        case.build("plain")
    for variant in ("pgo", "sampled") if "latency" in parts else ():
        case.link_servers(variant, options.latency_layouts)
    for variant in ("pgo", "sampled", "llvm") if "threads" in parts else ():
        case.link_servers(variant, case.layouts)


def report_costs(cases: list[Case], repeats: int) -> None:
    print_header("Program", "Sampling", "Off", "LLVM's sampling")
    rows = []
    for case in cases:
        on, off, llvm = time_workload(case, ["on", "off", "llvm"], repeats).values()
        rows.append([on, off, llvm])
        print_row(case.name, cost(on, True), cost(off), cost(llvm))
    on, off, llvm = map(means_of, zip(*rows))
    print_row("Geometric mean", cost(on, True), cost(off), cost(llvm))


def report_code(cases: list[Case]) -> None:
    print_header("Program", "Instructions, off", "Code", "Compile time")
    for case in cases:
        sampled, pgo = (code_bytes(case.folder / v / "layout-0") for v in ("sampled", "pgo"))
        ratio = case.compile_ratio()
        print_row(
            case.name,
            percent(instructions(case, "sampled") / instructions(case, "pgo")),
            f"{sampled / pgo:.2f}",
            f"{ratio:.2f}" if ratio else "",
        )


def report_gains(cases: list[Case], repeats: int) -> None:
    print_header(
        "Program", "Counts in sampled code", "Bursts", "Overlap", "Exact speedup", "From bursts"
    )
    rows = []
    for case in cases:
        plain, rebuilt = time_workload(case, ["plain", "rebuilt"], repeats).values()
        rows.append([plain, [p / r for p, r in zip(plain, rebuilt)]])
        bursts = json.loads(run(f"{HONE} show --json {case.bursts}", WORK))["sampling"]["bursts"]
        overlap = json.loads(run(f"{HONE} diff --json {case.exact} {case.bursts}", WORK))["overlap"]
        means = (f"{statistics.geometric_mean(ratios):.3f}" for ratios in rows[-1])
        print_row(case.name, f"{share_sampled(case):.2%}", bursts, f"{overlap:.2f}", *means)
    exact, ours = map(means_of, zip(*rows))
    summary = f"{statistics.geometric_mean(ours):.3f}: {share_of_gain(exact, ours)}"
    print_row("Geometric mean", "", "", "", f"{statistics.geometric_mean(exact):.3f}", summary)


def report_threads(cases: list[Case], repeats: int) -> None:
    print_header("Program", "2 threads", "64 threads", "LLVM's, 2 threads")
    rows = []
    for case in cases:
        command = f"serve-{{}} %d {case.program.requests}"
        two = time_over_pgo(case, ["on", "llvm"], command % 2, repeats, cores=2)
        many = time_over_pgo(case, ["on"], command % 64, repeats, cores=2)
        rows.append([two["on"], many["on"], two["llvm"]])
        print_row(case.name, *map(cost, rows[-1]))
    print_row("Geometric mean", *(cost(means_of(column), True) for column in zip(*rows)))


def report_latency(cases: list[Case], layouts: int, repeats: int) -> None:
    print_header("Program", "99th percentile")
    rows = []
    for case in cases:
        rows.append(latency_over_pgo(case, layouts, repeats))
        print_row(case.name, cost(rows[-1], True))
    print_row("Geometric mean", cost(means_of(rows), True))


def report_start(tools: Toolchain, repeats: int, starts: int = 200) -> None:
    """Whole loops in turn, since all that a collector does here is owed to a start or an end."""
    folder = WORK / "sampling-nothing"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    (folder / "nothing.c").write_text("int main(void) { return 0; }\n")
    run(f"{tools.cc} -O2 nothing.c -o plain", folder)
    run(f"{HONE} build --sample -- {tools.cc} -O2 nothing.c -o sampled", folder)
    times: dict[str, list[tuple[float, float]]] = {"plain": [], "off": [], "on": []}
    for variant in list(times) * repeats:
        loop = f"for _ in $(seq {starts}); do ./{FOLDERS.get(variant, variant)}; done"
        env = ENVIRONMENTS.get(variant)
        shutil.rmtree(SPOOL, ignore_errors=True)
        wall = wall_seconds(loop, folder, env)
        (cpu,) = time_in_slices([Job(loop, folder, env)], turn=3600)
        times[variant].append((cpu, wall))
    print_header("A process that does nothing", "CPU time", "Wall time")
    for name, rounds in zip(("Plain", "Off", "Sampling"), times.values()):
        medians = [statistics.median(column) for column in zip(*rounds)]
        print_row(name, *(f"{1000 * seconds / starts:.2f} ms" for seconds in medians))


def measure(cases: list[Case], options: argparse.Namespace) -> None:
    repeats = options.repeats
    reports: dict[str, Callable[[], None]] = {
        "cost": lambda: report_costs(cases, repeats),
        "code": lambda: report_code(cases),
        "gain": lambda: report_gains(cases, repeats),
        "threads": lambda: report_threads(cases, max(repeats // 2, 1)),
        "latency": lambda: report_latency(cases, options.latency_layouts, (repeats + 1) // 2),
    }
    for_each(cases, lambda case: build_for(set(options.parts), case, options))
    if "gain" in options.parts:
        for_each(cases, lambda case: case.rebuild(options.seconds))
    for part in [] if options.only_build else options.parts:
        if part in reports:
            reports[part]()
            print()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--programs", nargs="+", choices=PROGRAMS, default=list(PROGRAMS))
    parser.add_argument("--compiler", default="clang-19")
    parser.add_argument("--lto", nargs="+", choices=["none", "thin"], default=["none", "thin"])
    parser.add_argument("--layouts", type=int, default=4, help="at least 2")
    parser.add_argument("--latency-layouts", type=int, default=12)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=10, help="of the workload, for bursts")
    parser.add_argument("--reuse", nargs="+", choices=BUILDS, default=[], help="builds to keep")
    parser.add_argument("--only-build", action="store_true", help="what the parts need")
    parser.add_argument("--settings", nargs="+", default=[], metavar="NAME=VALUE")
    options = parser.parse_args()
    use_settings(options.settings)
    write_data()
    tools = toolchain(options.compiler)
    for lto in options.lto if options.parts != ["start"] else []:
        cases = [
            Case(PROGRAMS[name], tools, lto == "thin", options.layouts, options.reuse)
            for name in options.programs
        ]
        if lto == options.lto[0]:
            for_each(cases, Case.train)
        measure(cases, options)
    if "start" in options.parts and not options.only_build:
        report_start(tools, options.repeats)


if __name__ == "__main__":
    main()
