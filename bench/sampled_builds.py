"""The builds that the sampling benchmark compares."""

import shlex
import shutil
import time
from dataclasses import dataclass, field
from pathlib import Path

from common import HONE, WORK, Job, run, time_in_slices
from layouts import Built, link_layouts, needs_linking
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

    def compile_ratio(self) -> float | None:
        """Of the sampled build to the baseline, if they were built together."""
        path = self.folder / "sampled" / "compile-ratio"
        return float(path.read_text()) if path.exists() else None

    def is_kept(self, variant: str) -> bool:
        return variant in self.reuse and (self.folder / variant / "built").exists()

    def train(self) -> None:
        """Stock instrumentation's profile of the real workload."""
        if "exact" in self.reuse and self.exact.exists():
            return
        env = self.tools.env("-fprofile-generate")
        tree = checkout(self.program, self.exact.parent / "instrumented", env)
        run(self.program.build, tree, env)
        run(f"LLVM_PROFILE_FILE=exact.profraw ./program {self.program.real} >/dev/null", tree)
        run(f"{HONE} merge -o {self.exact} exact.profraw", tree)

    def built(self, variant: str) -> Built:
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
        return Built(tree, self.tools.env(flags), f"{HONE} build {options} --" if options else "")

    def build(self, *variants: str) -> None:
        """Two variants that are built together take turns on a core, so their times compare."""
        builds = [self.built(variant) for variant in variants if not self.is_kept(variant)]
        for built in builds:
            checkout(self.program, built.tree, built.env)
        command = f"sh -c {shlex.quote(self.program.build)}"
        jobs = [Job(f"{built.prefix} {command}", built.tree, built.env) for built in builds]
        if len(jobs) > 1:
            first, second = time_in_slices(jobs)
            (builds[1].tree / "compile-ratio").write_text(str(second / first))
        elif jobs:
            run(jobs[0].command, jobs[0].folder, jobs[0].env)
        for built in builds:
            (built.tree / "built").touch()
        for built in map(self.built, variants):
            if needs_linking(built, self.layouts):
                link_layouts(self.program, built, self.layouts)

    def link_servers(self, variant: str, layouts: int) -> None:
        built = self.built(variant)
        if not needs_linking(built, layouts, "serve"):
            return
        handler = f"{self.program.handler} -O2 -c -o handler.obj"
        loop = f"$CC {SERVE}/serve.c -O2 -c -o serve.obj"
        run(f"{handler} && {loop}", built.tree, self.tools.env())
        more = "handler.obj serve.obj -pthread -Wl,--wrap=main"
        link_layouts(self.program, built, layouts, "serve", more)

    def rebuild(self, seconds: float) -> None:
        """Runs the real workload over and over, and builds from those bursts."""
        spool, tree = self.folder / "spool", self.folder / "sampled"
        if not self.is_kept("rebuilt"):
            shutil.rmtree(spool, ignore_errors=True)
            end = time.monotonic() + seconds
            while time.monotonic() < end:
                run(f"HONE_PROFILE_DIR={spool} ./layout-0 {self.program.real} >/dev/null", tree)
            run(f"{HONE} merge -o {self.bursts} {spool}", tree)
        self.build("rebuilt")

    def count_always(self) -> Path:
        spool, tree = self.folder / "always", self.folder / "sampled"
        shutil.rmtree(spool, ignore_errors=True)
        env = {"HONE_PROFILE_DIR": str(spool), "HONE_SAMPLE": "always"}
        run(f"./layout-0 {self.program.real} >/dev/null", tree, env)
        return spool
