"""Pruned counters beside stock ones: updates, time, instructions, compile time, and exactness."""

import argparse
import json
import re
import shlex
import shutil
import struct
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from carrying import AMALGAMATION, write_sqlite
from common import HONE, WORK, WORKLOADS, Job, count_instructions, interval, print_header
from common import print_row, run, time_in_slices
from layouts import Built, link_layouts
from programs import PROGRAMS, Program, checkout, toolchain, write_data

SYSTEM_HEADERS = "-mllvm -system-headers-coverage -Wno-unused-command-line-argument"
SORT = replace(
    PROGRAMS["jsoncpp"],
    name="sort",
    build=f"$CXX -O3 -c {WORKLOADS}/run_sort.cc && $CXX run_sort.o -o program",
    objects=("run_sort.o",),
    real="4000000",
)
SUBJECTS = {**PROGRAMS, "sqlite": AMALGAMATION, "sort": SORT}
# Lua's counts would otherwise follow the clock, and the addresses of its strings.
STEADY = " -DSTRCACHE_N=1 -DSTRCACHE_M=2 -Dluai_makeseed\\(L\\)=1 -Dl_randomizePivot\\(\\)=0"
# Each has its flags, and Hone's options without and with pruning.
KINDS = {
    "coverage": ("", "--coverage --no-prune", "--coverage"),
    "system": (SYSTEM_HEADERS, "--coverage --no-prune", "--coverage"),
    "front-end": (f"{SYSTEM_HEADERS} -fno-coverage-mapping", "--coverage --no-prune", "--coverage"),
    "ir": ("", "--instrument", "--instrument --prune"),
}
USUAL_CASES = ["sort:front-end", "sort:system", "jsoncpp:system"]
USUAL_CASES += [f"{name}:{kind}" for kind in ("coverage", "ir") for name in PROGRAMS]
COUNTERS_PART_AT = 8 + 15 * 8


@dataclass
class Variant:
    tree: Path
    compile_seconds: float
    updates: int
    counts: list[str]


def prepare(program: Program, tree: Path, env: dict[str, str]) -> None:
    shutil.rmtree(tree, ignore_errors=True)
    if program is AMALGAMATION:
        write_sqlite(tree, False)
    elif program is SORT:
        tree.mkdir()
    else:
        checkout(program, tree, env)


def build(program: Program, tree: Path, env: dict[str, str], options: str, layouts: int) -> Variant:
    command = f"{HONE} build {options} --"
    run(
        f"/usr/bin/time -f '[%U, %S]' -o usage {command} sh -c {shlex.quote(program.build)}",
        tree,
        env,
    )
    link_layouts(program, Built(tree, env, command), layouts)
    # Valgrind fails on the symbols of some.
    run("strip program", tree)
    run(f"HONE_PROFILE_DIR=spool setarch -R ./program {program.real} >/dev/null", tree)
    (spooled,) = (path.read_bytes() for path in (tree / "spool").iterdir())
    offset, size = struct.unpack_from("2Q", spooled, COUNTERS_PART_AT)
    run(f"{HONE} merge -o counts.profdata spool", tree)
    counts = run("llvm-profdata-22 show --all-functions --counts counts.profdata", tree)
    records = re.split(r"\n(?=  \S|\w)", counts.replace(str(tree), ""))
    updates = sum(struct.unpack_from(f"{size // 8}Q", spooled, offset))
    return Variant(tree, sum(json.loads((tree / "usage").read_text())), updates, sorted(records))


def report(case: str, compiler: str, layouts: int) -> None:
    name, kind = case.split(":")
    program, (flags, *options) = SUBJECTS[name], KINDS[kind]
    flags += STEADY if name == "lua" else ""
    env, trees = toolchain(compiler).env(flags), [WORK / f"pruning-{side}" for side in "ab"]
    for tree in trees:
        prepare(program, tree, env)
    with ThreadPoolExecutor(2) as pool:
        stock, pruned = pool.map(
            lambda tree, how: build(program, tree, env, how, layouts), trees, options
        )
        instructions = list(
            pool.map(lambda tree: count_instructions(f"./program {program.real}", tree), trees)
        )
    quiet = {"LLVM_PROFILE_FILE": "/dev/null"}
    times = [
        time_in_slices(
            [Job(f"exec ./layout-{layout} {program.real}", tree, quiet) for tree in trees]
        )
        for layout in range(layouts)
    ]
    print_row(
        name,
        kind,
        f"{pruned.updates / stock.updates - 1:+.0%}",
        "{:+.1%} ({:+.1%} to {:+.1%})".format(
            *(x - 1 for x in interval([b / a for a, b in times]))
        ),
        f"{instructions[1] / instructions[0] - 1:+.1%}",
        f"{pruned.compile_seconds / stock.compile_seconds - 1:+.0%}",
        "same" if pruned.counts == stock.counts else "DIFFERENT",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=USUAL_CASES, metavar="PROGRAM:KIND")
    parser.add_argument("--compiler", default="clang-19")
    parser.add_argument("--layouts", type=int, default=6)
    options = parser.parse_args()
    write_data()
    print_header("Program", "Kind", "Updates run", "Time", "Instructions", "Compile time", "Counts")
    for case in options.cases:
        report(case, options.compiler, options.layouts)


if __name__ == "__main__":
    main()
