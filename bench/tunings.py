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
REPEATS = 3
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
    "boundaries": for_llvm("x86-branches-within-32B-boundaries"),
    "alignment": for_llvm(
        "align-all-functions=6", "x86-experimental-pref-innermost-loop-alignment=6"
    ),
    "inlining": for_llvm(
        "hot-callsite-threshold=8000", "import-instr-limit=300", "profile-summary-cutoff-hot=999000"
    ),
}


COMPILE_FLAGS = {"whole": "-flto=full", "no-plt": "-fno-plt"}
BOLT = "/usr/lib/llvm-22/bin/llvm-bolt"
BOLT_OPTIONS = "--reorder-blocks=ext-tsp --reorder-functions=cdsort --split-functions"
BOLT_OPTIONS += " --split-all-cold --split-eh"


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


def lay_out(program: Program, tree: Path, name: str) -> None:
    counts = tree / "bolt.fdata"
    run(f"{BOLT} {name} --instrument --instrumentation-file={counts} -o counting", tree)
    run(f"./counting {program.training} >/dev/null", tree)
    run(f"{BOLT} {name} --data {counts} {BOLT_OPTIONS} -o laid-out && mv laid-out {name}", tree)


def build_together(program: Program, folder: Path, layouts: int) -> None:
    """The steps that come out a little ahead, all at once."""
    tree = folder / "stock"
    more = f"{LINK_FLAGS['tails']} {LINK_FLAGS['alignment']} -Wl,--emit-relocs"
    flags = f"{thin(folder, 'together')} -fprofile-use={folder}/both.profdata {more}"
    link_layouts(program, Built(tree, TOOLS.env(flags)), layouts, "together")
    for layout in range(layouts):
        lay_out(program, tree, f"together-{layout}")


def build_all(program: Program, folder: Path, layouts: int) -> None:
    stock, profile = build_stock(program, folder)
    link_layouts(program, stock, layouts, "stock")
    link_layouts(program, stock, layouts, "BOLT", "-Wl,--emit-relocs")
    for layout in range(layouts):
        lay_out(program, stock.tree, f"BOLT-{layout}")
    for name, more in COMPILE_FLAGS.items():
        flags = f"{thin(folder, name)} -fprofile-use={profile} {more}"
        built = build_with(program, folder / name, flags)
        link_layouts(program, built, layouts, str(stock.tree / name))
    for name, more in LINK_FLAGS.items():
        flags = f"{thin(folder, name)} -fprofile-use={profile} {more}"
        link_layouts(program, Built(stock.tree, TOOLS.env(flags)), layouts, name)

    flags = f"{THIN} -fprofile-use={profile} -fcs-profile-generate"
    both = train(program, build_with(program, folder / "context", flags), "both", str(profile))
    flags = f"{thin(folder, 'context')} -fprofile-use={both}"
    link_layouts(program, Built(stock.tree, TOOLS.env(flags)), layouts, "context")
    build_together(program, folder, layouts)


def report(programs: list[Program], layouts: int) -> None:
    names = ["stock", "BOLT", "context", *LINK_FLAGS, *COMPILE_FLAGS, "together"]

    def time_layout(program: Program, layout: int) -> list[float]:
        tree = WORK / f"tunings-{program.name}" / "stock"
        jobs = [Job(f"exec ./{name}-{layout} {program.training}", tree) for name in names]
        return [sum(times) for times in zip(*(time_in_slices(jobs) for _ in range(REPEATS)))]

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
