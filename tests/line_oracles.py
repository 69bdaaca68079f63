#!/usr/bin/env python3
"""Holds each count of a report's listings against llvm-cov or gcov, on a build of their own.

For a real program: line_oracles.py SOURCE_FOLDER CC BUILD RUN. BUILD must use $CC or $CXX, and put
$OPT after its own level of optimization.
"""

import json
import re
import shlex
import shutil
import sys
import tempfile
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from support import Folder, sibling

LABEL = r"\bcase [^:]*:|\bdefault:"
NO_CODE = re.compile(rf"([\s{{}};):?]|&&|\|\||\belse\b|{LABEL}|/\*.*?\*/|//.*)*")
CODE_REGION, EXPANSION_REGION, GAP_REGION = 0, 1, 3


def page_data(path):
    found = re.search(r'<script id="data"[^>]*>(.*?)</script>', Path(path).read_text(), re.S)
    return json.loads(found[1])


def listed_parts(profile):
    return [part for hot in profile["hottest"] for part in hot.get("listing", {}).get("parts", [])]


def listed_lines(profile):
    """The file's name, the line, its count or None, and its text; each only once."""
    return {
        (Path(listed["file"]).name, *line)
        for part in listed_parts(profile)
        for listed in part["files"]
        for line in listed["lines"]
    }


@dataclass
class Truth:
    """By a file's name and a line. A line in a template has counts for each instance."""

    counts: dict = field(default_factory=lambda: defaultdict(set))
    ways: dict = field(default_factory=lambda: defaultdict(set))  # of the branches on it


def add_llvm_function(truth, function, texts):
    """A line counts as its hottest region or test. The region around it counts only if it has code
    there. llvm-cov often gives a macro the count of what is around its statement, so a line with a
    macro is right both with and without the macro's regions."""
    path, regions = function["filenames"][0], function["regions"]
    own = [r for r in regions if r[5] == 0 and r[7] in (CODE_REGION, GAP_REGION)]
    callers = {r[6]: r for r in regions if r[7] == EXPANSION_REGION}
    in_macros, tests = defaultdict(int), defaultdict(int)

    def lines_of(region, file):
        while file in callers:
            region, file = callers[file], callers[file][5]
        return [0] if file else range(region[0], region[2] + 1)

    for region in regions:
        if region[5] in callers and region[7] == CODE_REGION:
            number = lines_of(region, region[5])[0]
            in_macros[number] = max(in_macros[number], region[4])
    for branch in function["branches"]:
        lines = lines_of(branch, branch[6])
        tests[lines[0]] = max(tests[lines[0]], sum(branch[4:6]))
        for number in lines:
            truth.ways[Path(path).name, number].add(tuple(sorted(branch[4:6])))
    if path not in texts:
        texts[path] = Path(path).read_text(errors="replace").split("\n")
    for number in range(own[0][0], own[0][2] + 1) if own else ():
        text = texts[path][number - 1]
        start = [number, NO_CODE.match(text).end() + 1]
        around = [r for r in own if r[:2] <= start and start <= r[2:4]]
        inner = max(around, key=lambda r: (r[:2], -r[2], -r[3])) if around else own[0]
        starting = [r for r in own if r[0] == number and r[7] == CODE_REGION]
        counts = [r[4] for r in starting if not NO_CODE.fullmatch(text, r[1] - 1)]
        count = max(inner[4], 0 if re.search(LABEL, text) else tests[number], *counts)
        truth.counts[Path(path).name, number] |= {count, max(count, in_macros[number])}
        # Clang ends a loop's `a && b` with one branch on the whole, which llvm-cov does not list.
        chain = sorted(b for b in function["branches"] if b[6] == 0 and b[0] == number)
        if chain and re.search(r"\b(while|for) \(.*&&", text):
            goes_on = chain[-1][4]
            whole = sorted([goes_on, sum(chain[0][4:6]) - goes_on])
            truth.ways[Path(path).name, number].add(tuple(whole))
        if re.match(r"\W*while .*;", text):
            truth.counts[Path(path).name, number].add(tests[number])


def llvm_truth(folder, build, run):
    cc = folder.env["CC"]
    folder.env["OPT"] = "-O0 -fprofile-instr-generate -fcoverage-mapping"
    folder.env["LLVM_PROFILE_FILE"] = str(folder / "oracle.profraw")
    folder.sh(f"{build} && {run}")
    folder.sh(f"{sibling(cc, 'llvm-profdata')} merge oracle.profraw -o oracle.profdata")
    export = f"{sibling(cc, 'llvm-cov')} export -instr-profile oracle.profdata {run.split()[0]}"
    truth, texts = Truth(), {}
    for function in json.loads(folder.sh(export).stdout)["data"][0]["functions"]:
        add_llvm_function(truth, function, texts)
    return truth


def gcov_truth(folder, build, run):
    """gcov counts a line again each time that a statement comes back to it. So where it does not
    agree, the hottest block that has the line is taken, which gcov lists under its last line."""
    folder.env["OPT"] = "-O0 --coverage"
    folder.sh(f"{build} && {run}")
    gcov, truth, groups = sibling(folder.env["CC"], "gcov"), Truth(), []
    for path in folder.path.rglob("*.gcda"):
        for row in folder.sh(f"cd {path.parent} && {gcov} -a -t {path}").stdout.splitlines():
            if match := re.match(r" +-: +0:Source:(.*)", row):
                name, unfinished = Path(match[1]).name, []
            elif match := re.match(r" *(\d+|[#=%$]{5})\*?: *(\d+)(:|-block)(.*)", row):
                count, place = int(match[1]) if match[1].isdigit() else 0, (name, int(match[2]))
                if match[3] == ":":
                    truth.counts[place].add(count)
                    statement, blocks = [*unfinished, place], []
                    groups.append((statement, blocks))
                    unfinished = [] if re.search(r"[;{}]", match[4]) else statement
                else:
                    blocks.append(count)
    for statement, blocks in groups:
        for place in statement if blocks else ():
            truth.counts[place].add(max(blocks))
    return truth


def differences(profile, truth):
    """What is wrong, and a tally. Braces and endless loops are passed over, as oracles differ."""
    wrong, tally = [], Counter()
    for name, number, count, text in sorted(listed_lines(profile), key=lambda line: line[:2]):
        expected = truth.counts.get((name, number))
        if expected and text and not NO_CODE.fullmatch(text) and "for (;;" not in text:
            tally["no count" if count is None else "right" if count in expected else "wrong"] += 1
            if count is not None and count not in expected:
                wrong.append(f"{name}:{number}: {count}, not {sorted(expected)}: {text.strip()}")
    for branch in (branch for part in listed_parts(profile) for branch in part["branches"]):
        place = Path(branch["file"]).name, branch["line"]
        ways = tuple(sorted(way["count"] for way in branch["ways"]))
        if len(ways) == 2 and place in truth.ways:
            tally["right branches" if ways in truth.ways[place] else "wrong branches"] += 1
            if ways not in truth.ways[place]:
                wrong.append(f"{place}: the branch went {ways}, not {sorted(truth.ways[place])}")
    return wrong, tally


def reported(folder, build, run, flags):
    folder.env["OPT"] = flags
    folder.hone(f"build --instrument -- sh -c {shlex.quote(build)}")
    folder.hone(f"run -- {run}")
    folder.hone("report -o report.html")
    return page_data(folder / "report.html")["profiles"][0]


def compare(source, scratch, cc, build, run, flags="-O2"):
    """The report's profile, what is wrong in it, and a tally."""
    ours, theirs = (
        Folder(shutil.copytree(source, Path(scratch) / name), cc) for name in ("ours", "theirs")
    )
    profile = reported(ours, build, run, flags)
    truth = (llvm_truth if "clang" in cc else gcov_truth)(theirs, build, run)
    return profile, *differences(profile, truth)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        _, faults, totals = compare(sys.argv[1], temporary, *sys.argv[2:])
    print(*faults, dict(totals), sep="\n")
    sys.exit(bool(faults))
