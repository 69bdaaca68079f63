"""`hone optimize` beside the stock PGO recipe, on real programs, over several link layouts."""

import argparse
import json
import shlex
import shutil
import statistics
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from common import HONE, WORK, Job, interval, print_header, print_row, run, say, time_in_slices
from layouts import Built, link_layouts
from programs import PROGRAMS, Program, Toolchain, checkout, toolchain, write_data


def build_plain(program: Program, tools: Toolchain, folder: Path) -> Built:
    tree = checkout(program, folder / "plain", tools.env())
    run(program.build, tree, tools.env())
    return Built(tree, tools.env())


def build_stock(program: Program, tools: Toolchain, folder: Path) -> Built:
    """The recipe of the compilers' manuals."""
    counts = folder / "stock-counts"
    env = tools.env(f"-fprofile-generate={counts}")
    tree = checkout(program, folder / "stock", env)
    run(program.build, tree, env)
    shutil.rmtree(counts, ignore_errors=True)
    run(f"./program {program.training}", tree)
    if tools.is_clang:
        merge = tools.cc.replace("clang", "llvm-profdata")
        run(f"{merge} merge -o {counts}/default.profdata {counts}/*.profraw", tree)
    env = tools.env(f"-fprofile-use={counts}")
    run(program.build, checkout(program, tree, env), env)
    return Built(tree, env)


def optimize(program: Program, tools: Toolchain, folder: Path) -> tuple[Built, dict[str, Any]]:
    tree = checkout(program, folder / "hone", tools.env())
    arguments = ["--build", program.build, "--run", f"./program {program.training}"]
    verdict = json.loads(run(f"{HONE} optimize --json {shlex.join(arguments)}", tree, tools.env()))
    flags = {"plain": "", "pgo": f"--use {verdict['profile']}"}
    flags["pgo+lto"] = flags["pgo"] + " --lto"
    return Built(tree, tools.env(), f"{HONE} build {flags[verdict['kept']]} --"), verdict


def build_hone_pgo(program: Program, tools: Toolchain, folder: Path, profile: str) -> Built:
    """Hone's profile without LTO, built in another folder than it was trained in."""
    tree = checkout(program, folder / "hone-pgo", tools.env())
    command = f"{HONE} build --json --use {profile} -- sh -c {shlex.quote(program.build)}"
    applied = json.loads(run(command, tree, tools.env()))["profile_applied"]
    say(f"  from another folder, {applied:.2%} of the profile applied")
    return Built(tree, tools.env())


def time_layouts(
    builds: list[Built], arguments: str, layouts: int, repeats: int
) -> list[list[float]]:
    """For each build after the first, its speedup over the first in each layout."""
    speedups: list[list[float]] = [[] for _ in builds[1:]]
    for layout in range(layouts):
        jobs = [Job(f"exec ./layout-{layout} {arguments}", built.tree) for built in builds]
        outputs = {run(f"{job.command} | cksum", job.folder) for job in jobs}
        assert len(outputs) == 1, "the builds' outputs differ"
        rounds = [time_in_slices(jobs) for _ in range(repeats)]
        for index, ratios in enumerate(speedups, 1):
            ratios.append(statistics.median(times[0] / times[index] for times in rounds))
    return speedups


def measure(program: Program, tools: Toolchain, layouts: int, repeats: int) -> None:
    folder = WORK / f"{program.name}-{tools.cc}"
    say(f"{program.name} with {tools.cc}")
    hone, verdict = optimize(program, tools, folder)
    with ThreadPoolExecutor(2) as pool:
        stock = pool.submit(build_stock, program, tools, folder)
        plain = pool.submit(build_plain, program, tools, folder)
        pgo = pool.submit(build_hone_pgo, program, tools, folder, verdict["profile"])
        builds = [plain.result(), stock.result(), pgo.result(), hone]
        list(pool.map(lambda built: link_layouts(program, built, layouts), builds))

    low, high = verdict["interval"]
    told = f"{verdict['kept']}: {verdict['speedup']:.2f} ({low:.2f} to {high:.2f})"
    for name, arguments in (("training", program.training), ("real", program.real)):
        speedups = time_layouts(builds, arguments, layouts, repeats)
        lead = interval([ours / theirs for theirs, ours in zip(speedups[0], speedups[2])])
        print_row(
            program.name,
            tools.cc,
            name,
            *(f"{interval(ratios)[0]:.2f}" for ratios in speedups),
            "{:.2f} ({:.2f} to {:.2f})".format(*lead),
            told if name == "training" else "",
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", nargs="+", choices=PROGRAMS, default=list(PROGRAMS))
    parser.add_argument("--compilers", nargs="+", default=["clang-19", "gcc-12"])
    parser.add_argument("--layouts", type=int, default=4)
    parser.add_argument("--repeats", type=int, default=2)
    options = parser.parse_args()
    write_data()
    print_header(
        "Program",
        "Compiler",
        "Workload",
        "Stock PGO",
        "Hone, PGO alone",
        "`hone optimize`",
        "`hone optimize` over stock",
        "Its own verdict",
    )
    for name in options.programs:
        for cc in options.compilers:
            measure(PROGRAMS[name], toolchain(cc), options.layouts, options.repeats)


if __name__ == "__main__":
    main()
