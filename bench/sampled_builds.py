"""The builds that the sampling benchmark compares."""

import json
import shlex
import shutil
import time
from dataclasses import dataclass, field
from pathlib import Path

from common import HONE, WORK, Job, run, time_in_slices, wall_seconds
from layouts import Built, link_layouts
from programs import SERVE, Program, Toolchain, checkout

LLVM_SAMPLING = "-fprofile-generate -mllvm -sampled-instrumentation"


@dataclass
class Case:
    """One program, with or without ThinLTO. Its builds are folders, named by their variant."""

    program: Program
    tools: Toolchain
    lto: bool
    layouts: int
    reuse: list[str] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.program.name + (", ThinLTO" if self.lto else "")

    @property
    def folder(self) -> Path:
        return self.exact.parent / ("thin" if self.lto else "separate")

    @property
    def exact(self) -> Path:
        return WORK / f"sampling-{self.program.name}-{self.tools.cc}" / "exact.profdata"

    @property
    def bursts(self) -> Path:
        return self.folder / "bursts.profdata"

    def build_seconds(self, variant: str) -> float:
        return float((self.folder / variant / "build-seconds").read_text())

    def train(self) -> None:
        """Stock instrumentation's profile of the real workload."""
        if "exact" in self.reuse and self.exact.exists():
            return
        env = self.tools.env("-fprofile-generate")
        tree = checkout(self.program, self.exact.parent / "instrumented", env)
        run(self.program.build, tree, env)
        run(f"LLVM_PROFILE_FILE=exact.profraw ./program {self.program.real} >/dev/null", tree)
        run(f"{HONE} merge -o {self.exact} exact.profraw", tree)

    def prepare(self, variant: str) -> Built:
        """All profiles are applied by Hone, which gives the compiler's own flag the same counts."""
        tree = self.folder / variant
        options = {
            "pgo": f"--use {self.exact}",
            "sampled": f"--sample --use {self.exact}",
            "rebuilt": f"--use {self.bursts}",
        }.get(variant)
        flags = LLVM_SAMPLING if variant == "llvm" else ""
        if self.lto:
            flags += " -flto=thin -fuse-ld=lld -Wno-unused-command-line-argument"
            flags += f" -Wl,--thinlto-cache-dir={tree}/lto-cache"
        built = Built(tree, self.tools.env(flags), f"{HONE} build {options} --" if options else "")
        checkout(self.program, tree, built.env)
        return built

    def build(self, *variants: str) -> None:
        """Variants that are built together take turns on a core, so that their times compare."""
        if all(v in self.reuse and (self.folder / v / "build-seconds").exists() for v in variants):
            return
        builds = [self.prepare(variant) for variant in variants]
        command = f"sh -c {shlex.quote(self.program.build)}"
        jobs = [Job(f"{built.prefix} {command}", built.tree, built.env) for built in builds]
        if len(jobs) > 1:
            times = time_in_slices(jobs)
        else:
            times = [wall_seconds(jobs[0].command, jobs[0].folder, jobs[0].env)]
        for variant, built, seconds in zip(variants, builds, times):
            link_layouts(self.program, built, self.layouts)
            if variant in ("pgo", "sampled", "llvm"):
                self.link_servers(built)
            (built.tree / "build-seconds").write_text(str(seconds))

    def link_servers(self, built: Built) -> None:
        handler = f"{self.program.handler} -O2 -c -o handler.obj"
        loop = f"$CC {SERVE}/serve.c -O2 -c -o serve.obj"
        run(f"{handler} && {loop}", built.tree, self.tools.env())
        more = "handler.obj serve.obj -pthread -Wl,--wrap=main"
        link_layouts(self.program, built, self.layouts, "serve", more)

    def collect(self, seconds: float) -> int:
        """Runs the real workload over and over at the default rate, and returns the bursts."""
        spool, tree = self.folder / "spool", self.folder / "sampled"
        shutil.rmtree(spool, ignore_errors=True)
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            run(f"HONE_PROFILE_DIR={spool} ./program {self.program.real} >/dev/null", tree)
        run(f"{HONE} merge -o {self.bursts} {spool}", tree)
        return int(json.loads(run(f"{HONE} show --json {self.bursts}", tree))["sampling"]["bursts"])

    def count_always(self) -> Path:
        spool, tree = self.folder / "always", self.folder / "sampled"
        shutil.rmtree(spool, ignore_errors=True)
        env = {"HONE_PROFILE_DIR": str(spool), "HONE_SAMPLE": "always"}
        run(f"./program {self.program.real} >/dev/null", tree, env)
        return spool
