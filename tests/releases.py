"""The project `release`, its edits, and what the compilers make of its profile."""

import re

import pytest

from support import need_plugin

BUILD = "$CC -O2 -Wall -Werror engine.c main.c -o app"
CARRIERS = ["clang-19", "clang-22", "gcc-11", "gcc-12", "gcc-16"]
every_carrier = pytest.mark.parametrize("cc", CARRIERS)


def start(folder):
    if "clang" in folder.env["CC"]:
        need_plugin(folder.env["CC"])
    return folder.copy("release")


def edit(folder, old, new, name="engine.c"):
    text = (folder / name).read_text()
    assert text.count(old) == 1
    (folder / name).write_text(text.replace(old, new))


def add_branches(folder):
    edit(folder, "    return x + 7;", "    if (x == -5)\n        rare(3);\n    return x + 7;")
    edit(folder, "    common(x + 2);", "    if (x < -9)\n        rare(4);\n    common(x + 2);")


def block_counts(folder, profile, source="engine.c", flags=""):
    """By function and callee, how often the compiler is told that each direct call runs."""
    if "clang" in folder.env["CC"]:
        dump = "-mllvm -print-after=pgo-instr-use -mllvm -print-module-scope"
        text = folder.hone(f"build --use {profile} -- $CC -O2 {flags} {dump} -c {source}").stderr
        return llvm_calls(text)
    folder.hone(f"build --use {profile} -- $CC -O2 {flags} -fdump-ipa-profile=dump -c {source}")
    return gcc_calls((folder / "dump").read_text())


def llvm_calls(text):
    weights = {
        number: [int(weight) for weight in re.findall(r"i\d+ (\d+)", rest)]
        for number, rest in re.findall(r'^!(\d+) = !{!"(?:branch_w|function_entry)(.*)', text, re.M)
    }
    calls = {}
    for name, head, body in re.findall(r"^define [^@]*@(\w+)(.*)\n((?:.*\n)*?)}", text, re.M):
        entry = re.search(r"!prof !(\d+)", head)
        counts = {"": weights[entry[1]][0]} if entry else {}
        for label, block in re.findall(r"(?:^(\d+):.*\n)?((?:  .*\n)+)", body, re.M):
            for callee in re.findall(r"call [^@\n]*@(\w+)", block):
                calls.setdefault((name, callee), []).append(counts.get(label))
            odds = re.search(r"br i1.*!prof !(\d+)", block)
            parts = weights[odds[1]] if odds else [counts.get(label)] * 2
            for target, part in zip(re.findall(r"label %(\d+)", block), parts):
                if entry:
                    counts[target] = counts.get(target, 0) + (part or 0)
    return calls


def gcc_calls(text):
    calls = {}
    for name, body in re.findall(r"^\w.*? (\w+) \(.*\)\n{\n((?:.*\n)*?)}", text, re.M):
        for local, count, block in re.findall(
            r"<bb \d+> \[(local )?count: (\d+)\]:\n((?:  .*\n)+)", body
        ):
            for callee in re.findall(r"(\w+) \(.*\);", block):
                calls.setdefault((name, callee), []).append(None if local else int(count))
    return calls
