"""The profiles and builds that the rectifying benchmark compares. What is up to date is kept."""

import hashlib
import json
import math
import random
import re
import shlex
import shutil
import time
from dataclasses import dataclass
from pathlib import Path

from common import count_instructions
from common import HONE, WORK, run, say
from layouts import Built, link_layouts
from programs import Program, Toolchain, checkout


def thin(text: str, rate: float, pick: random.Random) -> str:
    """A text profile in which each count, of a counter or a value, is kept with that chance."""

    def keep(count: str) -> int:
        kept, position = -1, 0
        while position <= int(count):
            kept += 1
            position += 1 + int(math.log(1 - pick.random()) / math.log(1 - rate))
        return kept

    def counters(match: re.Match[str]) -> str:
        return match[1] + "".join(f"{keep(count)}\n" for count in match[2].split())

    def site(match: re.Match[str]) -> str:
        values = [line.rsplit(":", 1) for line in match[1].splitlines()]
        kept = [f"{value}:{left}\n" for value, count in values if (left := keep(count))]
        return f"{len(kept)}\n{''.join(kept)}"

    text = re.sub(r"(# Counter Values:\n)((?:\d+\n)+)", counters, text)
    return re.sub(r"^\d+\n((?:[^#\n].*:\d+\n)+)", site, text, flags=re.M)


@dataclass
class Subject:
    """One program. It has one tree, which is rebuilt for each variant."""

    program: Program
    tools: Toolchain
    layouts: int

    @property
    def folder(self) -> Path:
        return WORK / f"rectifying-{self.program.name}-{self.tools.cc}"

    @property
    def tree(self) -> Path:
        return self.folder / "tree"

    def profile(self, variant: str) -> Path:
        return self.folder / f"{variant}.proftext"

    def binaries(self, variant: str) -> Path:
        return self.folder / "built" / variant

    def hone(self, arguments: str) -> str:
        return run(f"{HONE} {arguments}", self.tree, self.tools.env())

    def make(self, options: str) -> Built:
        say(f"{self.program.name}: build {options}")
        self.hone(f"build {options} -- sh -c {shlex.quote(self.program.build)}")
        return Built(self.tree, self.tools.env(), f"{HONE} build {options} --")

    def train(self) -> None:
        if self.profile("exact").exists():
            return
        checkout(self.program, self.tree, self.tools.env())
        self.make("--instrument")
        for name, arguments in ("training", self.program.training), ("exact", self.program.real):
            self.hone(f"run -o {self.profile(name)} -- ./program {arguments}")

    def sample(self, variant: str, one_in: int, seed: int) -> None:
        pick = random.Random(f"{self.program.name} {one_in} {seed}")
        self.profile(variant).write_text(thin(self.profile("exact").read_text(), 1 / one_in, pick))

    def rectify(self, variant: str, sample: str, prior: str, options: str = "") -> None:
        paths = [self.profile(name) for name in (sample, prior, variant)]
        self.hone("rectify {} --train {} -o {} ".format(*paths) + options)

    def go_round(self, variant: str, earlier: str, seconds: float) -> None:
        """The production loop itself: real bursts, which `hone merge` repairs unasked."""
        spool = self.folder / f"{variant}.spool"
        if self.profile(variant).exists():
            return
        self.make(f"--sample --use {self.profile(earlier)}")
        shutil.rmtree(spool, ignore_errors=True)
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            settings = f"HONE_SAMPLE_RATE=1% HONE_PROFILE_DIR={spool}"
            run(f"{settings} ./program {self.program.real} >/dev/null", self.tree)
        label = f"{variant}-{time.time_ns()}"
        self.hone(f"add --label {label} {spool}")
        merged = json.loads(self.hone(f"merge --json --label {label} -o {self.profile(variant)}"))
        assert merged["rectified"]

    def digest(self, variant: str) -> str:
        """Of the counts: the note in a profile makes no difference to the code."""
        text = "" if variant == "plain" else self.profile(variant).read_text()
        return hashlib.md5(re.sub(r"^#.*\n", "", text, flags=re.M).encode()).hexdigest()

    def is_built(self, variant: str) -> bool:
        stamp = self.binaries(variant) / "digest"
        return stamp.exists() and stamp.read_text() == self.digest(variant)

    def build(self, variant: str, options: str = "") -> None:
        if self.is_built(variant):
            return
        use = "" if variant == "plain" else f"--use {self.profile(variant)}"
        link_layouts(self.program, self.make(f"{use} {options}"), self.layouts)
        shutil.rmtree(self.binaries(variant), ignore_errors=True)
        self.binaries(variant).mkdir(parents=True)
        for layout in range(self.layouts):
            shutil.copy(self.tree / f"layout-{layout}", self.binaries(variant))
        (self.binaries(variant) / "digest").write_text(self.digest(variant))

    def instructions(self, variant: str) -> int:
        counts = self.binaries(variant) / "instructions"
        if not counts.exists():
            command = f"./layout-0 {self.program.real}"
            counts.write_text(str(count_instructions(command, counts.parent)))
        return int(counts.read_text())

    def overlap(self, variant: str) -> float:
        measures = self.hone(f"diff --json {self.profile('exact')} {self.profile(variant)}")
        return float(json.loads(measures)["overlap"])
