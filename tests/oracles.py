"""What the compilers' own tools say of a profile."""

import itertools
import re

from support import release


def llvm_merge(folder, tool, inputs, output):
    keep = "--keep-vtable-symbols" if release(tool) >= 19 else ""
    folder.sh(f"{tool} merge {keep} -o {output} {inputs}")


def llvm_text(folder, tool, path):
    """Its lines as llvm-profdata writes them, but for the order of traces and of values."""
    llvm_merge(folder, tool, f"-text {path}", "oracle.txt")
    text = (folder / "oracle.txt").read_text(errors="surrogateescape")
    lines = [line for line in text.splitlines() if not line.startswith("#")]
    traces = sorted(line for line in lines if line.endswith(","))
    lines = [line for line in lines if not line.endswith(",")] + traces
    runs = itertools.groupby(lines, lambda line: bool(re.search(r".:\d+$", line)))
    return [line for are_values, run in runs for line in (sorted(run) if are_values else run)]


def llvm_summary(folder, tool, path):
    command = f"{tool} show --detailed-summary {path}"
    return folder.sh(f"{command} && {command} --showcs").stdout


def indexed_version(folder, name):
    return int.from_bytes(folder.bytes(name)[8:12], "little")


def gcov_counts(folder, tool, path):
    """Each function's counters by kind, with value sites as sets."""
    counts = {}
    for line in folder.sh(f"{tool} -l {path}").stdout.splitlines():
        if match := re.search(r"FUNCTION (ident=.*)", line):
            function = match[1]
        elif match := re.search(r"(\w{8}): +-?\d+:COUNTERS (\w+)", line):
            # gcov-dump calls the paths by the name of another kind.
            values = counts[function, "paths" if match[1] == "01b30000" else match[2]] = []
        elif match := re.search(r"SUMMARY (runs=\d+)", line):
            counts["summary"] = match[1]
        elif match := re.search(r"\s\d+: ([-\d ]+)$", line):
            values += match[1].split()
    for key in counts:
        if key[1] in ("topn", "indirect_call"):
            counts[key].sort()
    return counts
