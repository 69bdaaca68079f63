"""What each further step gains over stock PGO with ThinLTO, with stock flags alone.

This decides which candidates `hone optimize --effort full` has."""

import argparse
import shutil
from pathlib import Path

from common import WORK, Job, count_instructions, interval, print_header, print_row, run, say
from common import time_in_slices
from layouts import Built, link_layouts
from programs import PROGRAMS, Program, checkout, toolchain, write_data

TOOLS = toolchain("clang-19")
THIN = "-flto=thin -fuse-ld=lld -Wno-unused-command-line-argument -ffunction-sections"
SPLIT = "-Wl,-mllvm,-enable-split-machine-functions,-mllvm,-enable-ext-tsp-block-placement"
SPLIT += " -Wl,-z,keep-text-section-prefix"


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
    flags = f"{thin(folder, 'split')} -fprofile-use={profile} {SPLIT}"
    link_layouts(program, Built(stock.tree, TOOLS.env(flags)), layouts, "split")

    flags = f"{THIN} -fprofile-use={profile} -fcs-profile-generate"
    both = train(program, build_with(program, folder / "context", flags), "both", str(profile))
    flags = f"{thin(folder, 'context')} -fprofile-use={both}"
    link_layouts(program, Built(stock.tree, TOOLS.env(flags)), layouts, "context")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", nargs="+", choices=PROGRAMS, default=list(PROGRAMS))
    parser.add_argument("--layouts", type=int, default=8)
    parser.add_argument("--only", choices=["build", "time"], help="do one of the two steps")
    options = parser.parse_args()
    write_data()
    names = ["stock", "split", "context"]
    print_header("Program", "Splitting", "Instructions", "Context-sensitive", "Instructions")
    for program in (PROGRAMS[name] for name in options.programs):
        folder = WORK / f"tunings-{program.name}"
        if options.only != "time":
            say(program.name)
            build_all(program, folder, options.layouts)
        if options.only == "build":
            continue
        tree, cells = folder / "stock", []
        times = [
            time_in_slices([Job(f"exec ./{name}-{n} {program.training}", tree) for name in names])
            for n in range(options.layouts)
        ]
        counts = [count_instructions(f"./{name}-0 {program.training}", tree) for name in names]
        for i in range(1, len(names)):
            gain = interval([row[0] / row[i] for row in times])
            cells += ["{:.3f} ({:.3f} to {:.3f})".format(*gain), f"{counts[i]/counts[0] - 1:+.1%}"]
        print_row(program.name, *cells)


if __name__ == "__main__":
    main()
