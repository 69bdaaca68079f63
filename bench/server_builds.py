"""The builds of a server that its benchmark compares. Each is made when it is first needed."""

import os
import resource
import shlex
import shutil
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Iterator

from common import HONE, NOBODY, WORK, run, say
from layouts import Built, link_layouts, needs_linking
from programs import checkout
from server_programs import PREFIX, TOOLS
from servers import Postgres, Server, give_away, scratch

VARIANTS = {
    "plain": "Plain",
    "instrumented": "Instrumented",
    "pgo": "Stock PGO",
    "sampled": "Sampled, with the exact profile",
    "first": "Sampled, first round",
    "rebuilt": "Rebuilt from traffic",
}


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


@dataclass
class Builds:
    server: type[Server]
    layouts: int
    jobs: int
    traffic_from: str
    traffic_seconds: int
    current: set[str] = field(default_factory=set)  # made in this run, or to be reused

    @property
    def name(self) -> str:
        return self.server.program.name

    @property
    def folder(self) -> Path:
        return WORK / "servers" / self.name

    @property
    def exact(self) -> Path:
        return self.folder / "exact.profdata"

    @property
    def exported(self) -> Path:
        return self.folder / "traffic.hone"

    def built(self, variant: str) -> Built:
        flags = {"instrumented": "-fprofile-generate", "pgo": f"-fprofile-use={self.exact}"}
        options = {
            "sampled": f"--sample --use {self.exact}",
            "first": "--sample",
            "rebuilt": f"--use {self.exported}",
        }.get(variant)
        env = TOOLS.env(flags.get(variant, "")) | {"MAKEFLAGS": f"-j{self.jobs}", "MAKELEVEL": "0"}
        return Built(self.folder / variant, env, f"{HONE} build {options} --" if options else "")

    def build_seconds(self, variant: str) -> float:
        return float((self.folder / variant / "build-seconds").read_text())

    def compile(self, variant: str) -> Built:
        built = self.built(variant)
        if variant in self.current and (built.tree / "build-seconds").exists():
            return built
        if variant in ("pgo", "sampled"):
            self.train()
        elif variant == "rebuilt":
            self.export_traffic()
        say(f"building {self.name}: {variant}")
        checkout(self.server.program, built.tree, built.env)
        before = children_seconds()
        command = f"{built.prefix} sh -c {shlex.quote(self.server.program.build)}"
        run(
            f"{command} >build.log 2>&1 || {{ tail -n 40 build.log; false; }}",
            built.tree,
            built.env,
        )
        (built.tree / "build-seconds").write_text(str(children_seconds() - before))
        self.current.add(variant)
        return built

    def binary(self, variant: str, layout: int = 0) -> Path:
        """Ready to run."""
        if self.server is Postgres:
            self.install_postgres()
        built = self.compile(variant)
        if variant == "instrumented":
            return built.tree / "program"
        if needs_linking(built, self.layouts):
            link_layouts(self.server.program, built, self.layouts)
        return built.tree / f"layout-{layout}"

    def install_postgres(self) -> None:
        """All that is not the backend comes from the plain build."""
        built = self.compile("plain")
        if not (built.tree / "installed").exists():
            run("make && make install && make -C src/test/regress", built.tree, built.env)
            run("chmod -R a+rX .", PREFIX)
            Postgres.make_data(built.tree / "program")
            (built.tree / "installed").touch()

    def train(self) -> None:
        """Stock instrumentation's profile of the load that is timed."""
        if "exact" in self.current and self.exact.exists():
            return
        binary = self.binary("instrumented")
        with scratch() as raw:
            env = {"LLVM_PROFILE_FILE": f"{give_away(raw)}/%m-%p.profraw"}
            with self.server.running(binary, env) as server:
                server.serve(server.load(10 * server.requests))
            run(f"llvm-profdata-19 merge -o {self.exact} *.profraw", raw)
        self.current.add("exact")

    @contextmanager
    def spool_folder(self, variant: str) -> Iterator[Path]:
        """A place for a spool, with a copy of the build's store that has no runs yet."""
        with scratch() as folder:
            shutil.copytree(self.folder / variant / ".hone", folder / ".hone")
            # nginx makes its spool as root, where its workers cannot write.
            if self.server is Postgres and not os.getuid():
                os.chown(folder, NOBODY, NOBODY)
            yield folder

    def export_traffic(self) -> None:
        """The production loop, with no option beyond those that it cannot do without."""
        binary = self.binary(self.traffic_from)
        say(f"sampling {self.traffic_seconds} s of {self.name}: {self.traffic_from}")
        with self.spool_folder(self.traffic_from) as folder:
            with self.server.running(binary, {"HONE_PROFILE_DIR": f"{folder}/spool"}) as server:
                server.serve(server.traffic(self.traffic_seconds))
            say(run(f"{HONE} add spool 2>&1 && {HONE} export -o {self.exported} 2>&1", folder))
