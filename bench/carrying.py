"""How much of the gain that a stale profile loses comes back when Hone carries it."""

import argparse
import json
import shlex
import shutil
import statistics
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Callable

from common import count_instructions
from common import HONE, WORK, WORKLOADS, Job, interval, print_header, print_row, run, say
from common import time_in_slices
from layouts import Built, link_layouts
from programs import PROGRAMS, Program, Toolchain, checkout, pristine, toolchain

# One added `if` in each of the four functions that take the most time: file, after, and the line.
LUA_EDITS = [
    (
        "lvm.c",
        "      vmcase(OP_FORLOOP) {\n",
        '        if (L->nCcalls == 0xdead) luaG_runerror(L, "bad depth");\n',
    ),
    (
        "lstrlib.c",
        "  init: /* using goto's to optimize tail recursion */\n",
        "  if (ms->level > 2 * LUA_MAXCAPTURES) return NULL;\n",
    ),
    (
        "lstrlib.c",
        "    int c = uchar(*s);\n",
        "    if (ep < p) lua_pushnil(ms->L);\n",
    ),
    (
        "lstring.c",
        "TString *luaS_newlstr (lua_State *L, const char *str, size_t l) {\n",
        "  if (str == NULL && l > 0) luaM_toobig(L);\n",
    ),
]

AMALGAMATION = replace(
    PROGRAMS["sqlite"],
    build=f"$CC -O2 -I. -c sqlite3.c {WORKLOADS}/run_sql.c"
    " && $CC sqlite3.o run_sql.o -lm -o program",
)
FOSSIL = replace(PROGRAMS["sqlite"], name="fossil", package="fossil")
VARIANTS = ["plain", "stale", "carried", "fresh"]


def write_lua(tree: Path, newer: bool) -> None:
    checkout(PROGRAMS["lua"], tree, {})
    for name, after, line in LUA_EDITS if newer else []:
        text = (tree / "src" / name).read_text()
        assert text.count(after) == 1
        (tree / "src" / name).write_text(text.replace(after, after + line))


def write_sqlite(tree: Path, newer: bool) -> None:
    source = pristine(FOSSIL) / "extsrc" if newer else WORK / "sources" / "amalgamation"
    if not (source / "sqlite3.c").exists():
        run("make sqlite3.c", checkout(PROGRAMS["sqlite"], source, {}))
    shutil.rmtree(tree, ignore_errors=True)
    tree.mkdir(parents=True)
    for name in ("sqlite3.c", "sqlite3.h"):
        shutil.copy(source / name, tree)


@dataclass
class Upgrade:
    """Each build has a tree and a store of its own, and gets its profile as a file."""

    program: Program
    write: Callable[[Path, bool], None]
    tools: Toolchain

    def tree(self, name: str) -> Path:
        return WORK / f"carrying-{self.program.name}-{self.tools.cc}" / name

    def hone(self, name: str, arguments: str) -> Any:
        return json.loads(run(f"{HONE} --json {arguments}", self.tree(name), self.tools.env()))

    def build_command(self, options: str) -> str:
        return f"{HONE} build --json {options} -- sh -c {shlex.quote(self.program.build)} >report"

    def train(self, name: str, newer: bool) -> None:
        say(f"{self.program.name}, {self.tools.cc}: training the {name} version")
        self.write(self.tree(name), newer)
        run(self.build_command("--instrument"), self.tree(name), self.tools.env())
        self.hone(name, f"run -o profile -- ./program {self.program.real}")
        self.hone(name, "export -o app.hone")

    def build(self, layouts: int) -> float:
        """Returns the time of the build that carries, over that of one with nothing to carry."""
        say(f"{self.program.name}, {self.tools.cc}: building")
        options = {
            "plain": "",
            "stale": "--use ../old/profile",
            "carried": "--use ../old/app.hone",
            "fresh": "--use ../new/profile",
        }
        jobs = {}
        for name in VARIANTS:
            self.write(self.tree(name), True)
            jobs[name] = Job(self.build_command(options[name]), self.tree(name), self.tools.env())
        for name in ("plain", "stale"):
            run(jobs[name].command, self.tree(name), self.tools.env())
        carried, fresh = time_in_slices([jobs["carried"], jobs["fresh"]])
        for name in VARIANTS:
            prefix = f"{HONE} build {options[name]} --"
            link_layouts(self.program, Built(self.tree(name), self.tools.env(), prefix), layouts)
        return carried / fresh

    def speedups(self, layouts: int, repeats: int) -> dict[str, list[float]]:
        command = f"./layout-0 {self.program.real} | cksum"
        assert len({run(command, self.tree(name)) for name in VARIANTS}) == 1, "the outputs differ"
        speedups: dict[str, list[float]] = {name: [] for name in VARIANTS}
        for layout in range(layouts):
            command = f"exec ./layout-{layout} {self.program.real}"
            jobs = [Job(command, self.tree(name)) for name in VARIANTS]
            rounds = [time_in_slices(jobs) for _ in range(repeats)]
            for index, name in enumerate(VARIANTS):
                speedups[name].append(statistics.median(t[0] / t[index] for t in rounds))
        return speedups

    def instructions(self, name: str) -> int:
        return count_instructions(f"./layout-0 {self.program.real}", self.tree(name))

    def functions(self, profile: str) -> set[tuple[str, str]]:
        shown = self.hone("new", f"show --top 0 {profile}")["hottest"]
        return {(found["symbol"], found["hash"]) for found in shown if found["counts"]}

    def edges(self, profile: str, symbol: str) -> list[int]:
        shown = self.hone("new", f"show --function {shlex.quote(symbol)} {profile}")["matches"]
        return [edge["count"] for edge in shown[0]["edges"]]

    def overlap(self) -> tuple[int, float]:
        """Over all edges of the functions that the old profile lacks, or has in another form."""
        self.hone("new", "add --label old ../old/app.hone")
        self.hone("new", "export --label old --onto 1 -o carried.hone")
        changed = self.functions("app.hone") - self.functions("../old/app.hone")
        found = self.functions("carried.hone")
        pairs: list[tuple[int, int]] = []
        for key in changed:
            fresh = self.edges("app.hone", key[0])
            carried = self.edges("carried.hone", key[0]) if key in found else [0] * len(fresh)
            pairs += zip(fresh, carried, strict=True)
        totals = [sum(side) for side in zip(*pairs)]
        return len(changed), sum(min(a / totals[0], b / totals[1]) for a, b in pairs)


def report(upgrade: Upgrade, build_ratio: float, layouts: int, repeats: int) -> None:
    speedups = upgrade.speedups(layouts, repeats)
    stale, carried, fresh = (statistics.geometric_mean(speedups[name]) for name in VARIANTS[1:])
    kept = interval([a / b for a, b in zip(speedups["carried"], speedups["fresh"])])
    share, low, high = (f"{(fresh * ratio - stale) / (fresh - stale):.0%}" for ratio in kept)
    counts = {name: upgrade.instructions(name) for name in VARIANTS[1:]}
    applied = json.loads((upgrade.tree("carried") / "report").read_text())
    changed, overlap = upgrade.overlap()
    print_row(
        upgrade.program.name,
        upgrade.tools.cc,
        " / ".join(f"{applied[key]:.1%}" for key in ("exact", "carried", "lost")),
        *(f"{speedup:.3f}" for speedup in (stale, carried, fresh)),
        f"{share} ({low} to {high})",
        f"{(counts['stale'] - counts['carried']) / (counts['stale'] - counts['fresh']):.0%}",
        f"{overlap:.3f} in {changed}",
        f"{build_ratio - 1:+.0%}",
    )


def main() -> None:
    subjects = {"lua": (PROGRAMS["lua"], write_lua), "sqlite": (AMALGAMATION, write_sqlite)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", nargs="+", choices=subjects, default=list(subjects))
    parser.add_argument("--compilers", nargs="+", default=["clang-19", "clang-22", "gcc-12"])
    parser.add_argument("--layouts", type=int, default=8, help="at least 2")
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    print_header(
        *("Program", "Compiler", "Exact / carried / lost", "Stale", "Carried", "Fresh"),
        *("Recovered", "In instructions", "Overlap", "Build time"),
    )
    for name in options.programs:
        for compiler in options.compilers:
            upgrade = Upgrade(*subjects[name], toolchain(compiler))
            upgrade.train("old", False)
            upgrade.train("new", True)
            report(upgrade, upgrade.build(options.layouts), options.layouts, options.repeats)


if __name__ == "__main__":
    main()
