"""What each further step gains over stock PGO with ThinLTO, with stock flags alone.

This decides which candidates `hone optimize --effort full` has."""

import argparse
import shutil
from pathlib import Path

from common import WORK, Job, interval, means_of, print_header, print_row, run, say
from common import time_in_slices, with_interval
from layouts import Built, link_layouts
from programs import PROGRAMS, Program, checkout, toolchain, write_data

TOOLS = toolchain("clang-19")
THIN = "-flto=thin -fuse-ld=lld -Wno-unused-command-line-argument -ffunction-sections"
SPLIT = "-Wl,-z,keep-text-section-prefix,-mllvm,-enable-split-machine-functions"


def for_llvm(*options: str) -> str:
    return " ".join(f"-Wl,-mllvm,-{option}" for option in options)


# With ThinLTO each of these takes effect in the link. lld always orders functions by their calls.
LINK_FLAGS = {
    "splitting": SPLIT,
    "placement": f"{SPLIT} {for_llvm('enable-ext-tsp-block-placement')}",
    "O3": "-Wl,--lto-O3,--lto-CGO3",
    "tails": for_llvm(
        "tail-dup-pred-size=1000", "tail-dup-succ-size=1000", "tail-dup-placement-threshold=6"
    ),
    "alignment": for_llvm(
        "align-all-functions=6", "x86-experimental-pref-innermost-loop-alignment=6"
    ),
    "inlining": for_llvm(
        "hot-callsite-threshold=8000", "import-instr-limit=300", "profile-summary-cutoff-hot=999000"
    ),
}


def build_with(program: Program, tree: Path, flags: str) -> Built:
    env = TOOLS.env(flags)
    run(program.build, checkout(program, tree, env), env)
    return Built(tree, env)


def train(program: Program, built: Built, name: str, more: str = "") -> Path:
    profile = built.tree.parent / f"{name}.profdata"
    shutil.rmtree(built.tree / "raw", ignore_errors=True)
    run(f"./program {program.training} >/dev/null", built.tree, {"LLVM_PROFILE_FILE": "raw/%p"})
    run(f"llvm-profdata-19 merge -o {profile} raw/* {more}", built.tree)
    return profile


def thin(folder: Path, name: str) -> str:
    shutil.rmtree(folder / f"{name}-cache", ignore_errors=True)
    return f"{THIN} -Wl,--thinlto-cache-dir={folder}/{name}-cache"


def build_stock(program: Program, folder: Path) -> tuple[Built, Path]:
    """The recipe of Clang's manual, with ThinLTO."""
    counting = build_with(program, folder / "stock", "-fprofile-generate")
    profile = train(program, counting, "stock")
    flags = f"{thin(folder, 'stock')} -fprofile-use={profile}"
    return build_with(program, folder / "stock", flags), profile


def build_all(program: Program, folder: Path, layouts: int) -> None:
    stock, profile = build_stock(program, folder)
    link_layouts(program, stock, layouts, "stock")
    for name, more in LINK_FLAGS.items():
        flags = f"{thin(folder, name)} -fprofile-use={profile} {more}"
        link_layouts(program, Built(stock.tree, TOOLS.env(flags)), layouts, name)

    flags = f"{THIN} -fprofile-use={profile} -fcs-profile-generate"
    both = train(program, build_with(program, folder / "context", flags), "both", str(profile))
    flags = f"{thin(folder, 'context')} -fprofile-use={both}"
    link_layouts(program, Built(stock.tree, TOOLS.env(flags)), layouts, "context")


def report(programs: list[Program], layouts: int) -> None:
    names = ["stock", "context", *LINK_FLAGS]

    def time_layout(program: Program, layout: int) -> list[float]:
        tree = WORK / f"tunings-{program.name}" / "stock"
        return time_in_slices([Job(f"exec ./{n}-{layout} {program.training}", tree) for n in names])

    times = [[time_layout(program, layout) for layout in range(layouts)] for program in programs]
    print_header("Step", *(program.name for program in programs), "Geometric mean")
    for i, name in enumerate(names[1:], 1):
        gains = [[row[0] / row[i] for row in rows] for rows in times]
        print_row(name, *(f"{interval(g)[0]:.2f}" for g in gains), with_interval(means_of(gains)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", nargs="+", choices=PROGRAMS, default=list(PROGRAMS))
    parser.add_argument("--layouts", type=int, default=8)
    parser.add_argument("--only", choices=["build", "time"], help="do one of the two steps")
    options = parser.parse_args()
    write_data()
    programs = [PROGRAMS[name] for name in options.programs]
    for program in programs if options.only != "time" else []:
        say(program.name)
        build_all(program, WORK / f"tunings-{program.name}", options.layouts)
    if options.only != "build":
        report(programs, options.layouts)


if __name__ == "__main__":
    main()
