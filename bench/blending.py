"""How each way of merging serves unlike workloads, when one ran 100 times as long as the others."""

import argparse
import json
import shlex
import shutil
import statistics
from dataclasses import dataclass, replace
from pathlib import Path

from common import HONE, ROOT, WORK, WORKLOADS, Job, print_header, print_row, run, say
from common import time_in_slices
from layouts import Built, link_layouts
from programs import PROGRAMS, Program, checkout, toolchain

METHODS = ["sum", "scaled", "consensus"]
# The gateway is one small loop, whose time moves by half with its place in a cache line.
LAYOUTS = {"lua": 6, "gateway": 24}
GATEWAY = replace(
    PROGRAMS["lua"],
    name="gateway",
    build="make CFLAGS=-O2 && cp gateway program",
    objects=("*.o",),
    libraries="",
)
SUBJECTS = {
    "lua": (
        PROGRAMS["lua"],
        {
            "numbers": f"{WORKLOADS}/training.lua",
            "text": f"{WORKLOADS}/real.lua",
            "objects": f"{WORKLOADS}/objects.lua",
        },
    ),
    "gateway": (GATEWAY, {name: f"{name} 10000" for name in ("web", "video", "names", "mail")}),
}


@dataclass
class Subject:
    program: Program
    workloads: dict[str, str]  # the first is the long one
    compiler: str

    @property
    def tree(self) -> Path:
        return WORK / f"blending-{self.program.name}-{self.compiler}"

    def hone(self, arguments: str) -> str:
        return run(f"{HONE} {arguments}", self.tree, toolchain(self.compiler).env())

    def make(self, options: str) -> str:
        return self.hone(f"build --json {options} -- sh -c {shlex.quote(self.program.build)}")

    def train(self) -> None:
        if self.program is GATEWAY:
            shutil.rmtree(self.tree, ignore_errors=True)
            shutil.copytree(ROOT / "examples" / "gateway", self.tree)
        else:
            checkout(self.program, self.tree, {})
        self.make("--instrument")
        for number, (name, arguments) in enumerate(self.workloads.items()):
            times = 1 if number else 100
            loop = f"for i in $(seq {times}); do ./program {arguments}; done"
            self.hone(f"run --label {name} -o own-{name} -- sh -c {shlex.quote(loop)}")
        for method in METHODS:
            self.hone(f"merge --method {method} -o {method}")

    def build(self, variant: str, options: str, layouts: int) -> str:
        say(f"{self.program.name}, {self.compiler}: {variant}")
        report = self.make(options)
        built = Built(self.tree, toolchain(self.compiler).env(), f"{HONE} build {options} --")
        link_layouts(self.program, built, layouts, f"{variant}-layout")
        return report

    def speedups(self, name: str, variants: list[str], layouts: int, repeats: int) -> list[float]:
        ratios: list[list[float]] = []
        for layout in range(layouts):
            jobs = [
                Job(
                    f"exec ./{v}-layout-{layout} {self.workloads[name]}",
                    self.tree,
                    {"HONE_WORKLOAD": name},
                )
                for v in ["plain", *variants]
            ]
            rounds = [time_in_slices(jobs) for _ in range(repeats)]
            ratios.append(
                [statistics.median(t[0] / t[i] for t in rounds) for i in range(1, len(jobs))]
            )
        return [statistics.geometric_mean(column) for column in zip(*ratios)]


def report(subject: Subject, layouts: int, repeats: int) -> None:
    subject.train()
    subject.build("plain", "", layouts)
    for profile in [*METHODS, *(f"own-{name}" for name in subject.workloads)]:
        subject.build(profile, f"--use {profile}", layouts)
    variants = list(METHODS)
    if "clang" in subject.compiler:
        plan = json.loads(subject.build("versions", "--use consensus --versions", layouts))
        say(f"versions: {plan['versions']}")
        variants += ["versions"] if plan["versions"]["copies"] else []
    for name in subject.workloads:
        own, *others = subject.speedups(name, [f"own-{name}", *variants], layouts, repeats)
        cells = [f"{speedup:.3f}" for speedup in (own, *others)]
        versions = [f"{cells.pop()}: {(others[-1] - 1) / (own - 1):.0%}" if others[3:] else ""]
        print_row(subject.program.name, subject.compiler, name, *cells, *versions)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", nargs="+", choices=SUBJECTS, default=list(SUBJECTS))
    parser.add_argument("--compilers", nargs="+", default=["clang-19", "gcc-12"])
    parser.add_argument("--layouts", type=int)
    parser.add_argument("--repeats", type=int, default=1)
    options = parser.parse_args()
    print_header("Program", "Compiler", "Workload", "Its own", *METHODS, "Versions")
    for name in options.programs:
        for compiler in options.compilers:
            layouts = options.layouts or LAYOUTS[name]
            report(Subject(*SUBJECTS[name], compiler), layouts, options.repeats)


if __name__ == "__main__":
    main()
