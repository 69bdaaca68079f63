"""Running Hone and the real compilers in a scratch folder."""

import json
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
HONE = os.environ.get("HONE", str(ROOT / "build" / "bin" / "hone"))
HELPERS = Path(HONE).resolve().parent.parent / "libexec" / "hone"
PROJECTS = ROOT / "tests" / "projects"
CORPUS = ROOT.parent / "shared" / "corpus"

CLANGS = ["clang-14", "clang-19", "clang-22"]
GCCS = ["gcc-11", "gcc-12", "gcc-13", "gcc-14", "gcc-15", "gcc-16"]
every_compiler = pytest.mark.parametrize("cc", CLANGS + GCCS)
every_clang = pytest.mark.parametrize("cc", CLANGS)
every_gcc = pytest.mark.parametrize("cc", GCCS)
both_families = pytest.mark.parametrize("cc", ["clang-19", "gcc-12"])

UNWANTED = ("CC", "CXX", "CFLAGS", "CXXFLAGS", "LDFLAGS", "HONE_DIR", "MAKEFLAGS", "MAKELEVEL")


def need(*tools):
    for tool in tools:
        if not shutil.which(tool):
            pytest.skip(f"{tool} is not installed")


def release(tool):
    return int(tool.rsplit("-", 1)[1])


def need_plugin(cc):
    if not (HELPERS / f"plugin-{release(cc)}.so").exists():
        pytest.skip(f"Hone was built without its plugin for {cc}")


def sibling(cc, tool):
    """The tool of the same release: llvm-profdata-19 for clang-19."""
    name = f"{tool}-{release(cc)}"
    need(name)
    return name


class Folder:
    def __init__(self, path, cc=None):
        self.path = Path(path)
        self.path.mkdir(parents=True, exist_ok=True)
        self.env = {name: value for name, value in os.environ.items() if name not in UNWANTED}
        self.env["PWD"] = str(self.path)
        # A sanitizer's report must not pass for Hone's own failure.
        self.env["ASAN_OPTIONS"] = self.env["UBSAN_OPTIONS"] = "exitcode=99"
        if cc:
            cxx = cc.replace("clang", "clang++").replace("gcc", "g++")
            need(cc, cxx)
            self.env.update(CC=cc, CXX=cxx, IR=str(ROOT / "tests" / "ir-clang"))

    def __truediv__(self, name):
        return self.path / name

    def copy(self, project):
        shutil.copytree(PROJECTS / project, self.path, dirs_exist_ok=True)
        return self

    def script(self, name, text):
        (self / name).parent.mkdir(parents=True, exist_ok=True)
        (self / name).write_text(f"#!/bin/sh\n{text}\n")
        (self / name).chmod(0o755)

    def marking_compiler(self, before=""):
        """bin/cc, which defines OPTIMIZED when it is handed a profile, and runs `before` first."""
        mark = 'case "$*" in *-fprofile-use*) set -- -DOPTIMIZED=1 "$@" ;; esac'
        self.script("bin/cc", f'{mark}\n{before}\nexec {self.env["CC"]} "$@"')
        return self

    def write_text_profile(self, name, **functions):
        """An IR profile with these functions and counters."""
        records = [[function, 1, len(counts), *counts] for function, counts in functions.items()]
        (self / name).write_text(":ir\n" + "".join(f"{line}\n" for r in records for line in r))

    def sh(self, command, status=0):
        result = subprocess.run(
            command,
            shell=True,
            cwd=self.path,
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=300,
        )
        assert result.returncode == status, f"{command}\n{result.stdout}{result.stderr}"
        return result

    def hone(self, arguments, status=0):
        return self.sh(f"{shlex.quote(HONE)} {arguments}", status)

    def json(self, arguments, status=0):
        return json.loads(self.hone(f"--json {arguments}", status).stdout)

    def train(self, build, run, profile="profile"):
        self.hone(f"build --instrument -- {build}")
        self.hone(f"run -o {profile} -- {run}")
        return self / profile

    def use(self, profile, build, status=0):
        return self.json(f"build --use {shlex.quote(str(profile))} -- {build}", status)

    def bytes(self, name):
        return (self / name).read_bytes()

    def files(self):
        """The project's files, leaving out Hone's own folder."""
        found = (path.relative_to(self.path) for path in self.path.rglob("*") if path.is_file())
        return {str(path) for path in found if path.parts[0] != ".hone"}

    def is_instrumented(self, name):
        return bool(re.search(rb"__llvm_prf_cnts|\.gcda", self.bytes(name)))
