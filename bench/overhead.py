"""What Hone's own work adds to a build: `hone build` against the same flags given by hand."""

import argparse
import shlex
import shutil
import statistics
from pathlib import Path

from common import HONE, WORK, Job, print_header, print_row, run, time_in_slices, wall_seconds
from programs import PROGRAMS, Program, Toolchain, checkout, toolchain, write_data

GCC_USE_FLAGS = "-fprofile-correction -fprofile-partial-training -Wno-missing-profile"


def compare(
    program: Program, tools: Toolchain, folder: Path, flags: str, mode: str, repeats: int
) -> tuple[float, float]:
    """Hone's share on top of the build by hand, and that build's CPU seconds."""
    rounds = []
    for _ in range(repeats):
        by_hand = checkout(program, folder / "by-hand", tools.env(flags))
        wrapped = checkout(program, folder / "wrapped", tools.env())
        command = f"{HONE} build {mode} -- sh -c {shlex.quote(program.build)}"
        jobs = [Job(program.build, by_hand, tools.env(flags)), Job(command, wrapped, tools.env())]
        rounds.append(time_in_slices(jobs))
    return (
        statistics.median(ours / theirs for theirs, ours in rounds) - 1,
        statistics.median(theirs for theirs, _ in rounds),
    )


def measure(program: Program, tools: Toolchain, repeats: int) -> None:
    folder = WORK / f"overhead-{program.name}-{tools.cc}"
    counts, profile = folder / "counts", folder / "profile"
    instrumented, seconds = compare(
        program, tools, folder, f"-fprofile-generate={counts}", "--instrument", repeats
    )

    shutil.rmtree(counts, ignore_errors=True)
    run(f"./program {program.training}", folder / "by-hand")
    run(f"{HONE} run -o {profile} -- ./program {program.training}", folder / "wrapped")
    # A run that does next to nothing still writes a whole profile, so this is the bookkeeping.
    idle = wall_seconds(
        f"{HONE} run --label idle -- ./program missing-input || true", folder / "wrapped"
    )
    merging = wall_seconds(f"{HONE} merge -o {folder}/merged", folder / "wrapped")

    use = f"-fprofile-use={counts}"
    if tools.is_clang:
        # Like Hone, -sparse drops the functions that never ran, so both compile the same code.
        merge = tools.cc.replace("clang", "llvm-profdata")
        run(f"{merge} merge -sparse -o {counts}/default.profdata {counts}/*.profraw", folder)
    else:
        use += " " + GCC_USE_FLAGS
    optimized, _ = compare(program, tools, folder, use, f"--use {profile}", repeats)
    print_row(
        program.name,
        tools.cc,
        f"{seconds:.1f} s",
        f"{instrumented:+.1%}",
        f"{optimized:+.1%}",
        f"{(idle + merging) * 1000:.0f} ms",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", nargs="+", choices=PROGRAMS, default=["lua", "jsoncpp"])
    parser.add_argument("--compilers", nargs="+", default=["clang-19", "gcc-12"])
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    write_data()
    print_header("Program", "Compiler", "Build", "`--instrument`", "`--use`", "`run` and `merge`")
    for name in options.programs:
        for cc in options.compilers:
            measure(PROGRAMS[name], toolchain(cc), options.repeats)


if __name__ == "__main__":
    main()
