"""`hone optimize --effort full`, and a build from bursts, over stock PGO with ThinLTO."""

import argparse
import json
import shlex
import shutil
import statistics
import time
from pathlib import Path

from common import HONE, WORK, Job, count_instructions, means_of, print_header, print_row, run, say
from common import time_in_slices, with_interval
from layouts import Built, link_layouts
from programs import PROGRAMS, Program, checkout, write_data
from tunings import TOOLS, build_stock, thin

LINKED_NAMES = {"lua": "lua", "bzip2": "bzip2"}
BURST_SECONDS = 10


def checkout_thin(program: Program, folder: Path, name: str, options: str) -> Built:
    """With the flags of the stock build, so that ThinLTO's cache spares the layouts its work."""
    env = TOOLS.env(thin(folder, name))
    return Built(checkout(program, folder / name, env), env, f"{HONE} build {options} --")


def build(program: Program, built: Built) -> None:
    run(f"{built.prefix} sh -c {shlex.quote(program.build)}", built.tree, built.env)


def optimize(program: Program, folder: Path, layouts: int, budget: float) -> None:
    built = checkout_thin(program, folder, "full", "--use ../full.hone")
    arguments = ["--build", program.build, "--run", f"./program {program.training}"]
    command = f"{HONE} optimize --json --effort full --budget {budget} {shlex.join(arguments)}"
    verdict = json.loads(run(command, built.tree, built.env))
    (folder / "verdict.json").write_text(json.dumps(verdict))
    if verdict["recipe"]:
        shutil.copy(verdict["recipe"], folder / "full.hone")
    else:
        built.prefix = f"{HONE} build --"
    link_layouts(program, built, layouts, linked_as=LINKED_NAMES.get(program.name, "program"))


def build_from_bursts(program: Program, folder: Path, layouts: int) -> None:
    """Ship with the training profile, sample the real workload, and rebuild."""
    shipped = checkout_thin(program, folder, "shipped", "--sample --use ../stock.profdata")
    build(program, shipped)
    end = time.monotonic() + BURST_SECONDS
    while time.monotonic() < end:
        settings = "HONE_SAMPLE_RATE=1% HONE_PROFILE_DIR=spool"
        run(f"{settings} ./program {program.real} >/dev/null", shipped.tree)
    run(f"{HONE} add spool && {HONE} export -o ../bursts.hone", shipped.tree)
    built = checkout_thin(program, folder, "bursts", "--use ../bursts.hone")
    build(program, built)
    link_layouts(program, built, layouts)


def compare(folder: Path, name: str, arguments: str, layouts: int, repeats: int) -> list[float]:
    """The speedup over stock in each layout."""
    ratios = []
    for layout in range(layouts):
        command = f"exec ./layout-{layout} {arguments}"
        jobs = [Job(command, folder / "stock"), Job(command, folder / name)]
        assert len({run(f"{command} | cksum", job.folder) for job in jobs}) == 1, "outputs differ"
        rounds = [time_in_slices(jobs) for _ in range(repeats)]
        ratios.append(statistics.median(stock / ours for stock, ours in rounds))
    return ratios


def report(programs: list[Program], layouts: int, repeats: int) -> None:
    print_header("Program", "Kept", "Full effort", "Instructions", "Bursts", "Instructions")
    columns: dict[str, list[list[float]]] = {"full": [], "bursts": []}
    for program in programs:
        folder = WORK / f"effort-{program.name}"
        cells = [json.loads((folder / "verdict.json").read_text())["kept"]]
        for name, arguments in (("full", program.training), ("bursts", program.real)):
            columns[name].append(compare(folder, name, arguments, layouts, repeats))
            stock, ours = (
                count_instructions(f"./layout-0 {arguments}", folder / side)
                for side in ("stock", name)
            )
            cells += [with_interval(columns[name][-1]), f"{ours / stock - 1:+.1%}"]
        print_row(program.name, *cells)
    full, bursts = (with_interval(means_of(column)) for column in columns.values())

    print_row("Geometric mean", "", full, "", bursts, "")


def main() -> None:
    steps = ["stock", "full", "bursts", "time"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", nargs="+", choices=PROGRAMS, default=list(PROGRAMS))
    parser.add_argument("--layouts", type=int, default=8)
    parser.add_argument("--repeats", type=int, default=2)
    parser.add_argument("--budget", type=float, default=300, help="for `hone optimize`")
    parser.add_argument("--steps", nargs="+", choices=steps, default=steps)
    options = parser.parse_args()
    write_data()
    programs = [PROGRAMS[name] for name in options.programs]
    for program in programs:
        folder = WORK / f"effort-{program.name}"
        say(program.name)
        if "stock" in options.steps:
            link_layouts(program, build_stock(program, folder)[0], options.layouts)
        if "full" in options.steps:
            optimize(program, folder, options.layouts, options.budget)
        if "bursts" in options.steps:
            build_from_bursts(program, folder, options.layouts)
    if "time" in options.steps:
        report(programs, options.layouts, options.repeats)


if __name__ == "__main__":
    main()
