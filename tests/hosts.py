"""Builds of tests/projects/host, shared by the tests of the runtime."""

import contextlib
import fcntl
import functools
import os
import shutil
import struct
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from spool_file import read_header
from support import HONE, ROOT, Folder, release

FLAGS = f"-O2 -I{ROOT}/include"
BUILD = f"sh -c '$CC {FLAGS} -rdynamic host.c -o host && $CC -O2 -fPIC -shared plug.c -o plug.so'"

NOBODY = 65534
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root has privileges to drop")
both_modes = pytest.mark.parametrize("mode", ["sample", "instrument"])

_builds = tempfile.TemporaryDirectory(prefix="hone-hosts-")


def build(folder, mode, command):
    """Skips the test if sampling needs a plugin that is absent."""
    result = subprocess.run(
        f"{HONE} build --{mode} -- {command}",
        shell=True,
        cwd=folder.path,
        env=folder.env,
        capture_output=True,
        text=True,
    )
    if result.returncode and mode == "sample" and not has_plugin(folder.env["CC"]):
        pytest.skip(f"the plugin for {folder.env['CC']} is not built")
    assert result.returncode == 0, result.stderr
    if mode == "sample":
        folder.env["HONE_SAMPLE"] = "always"


def has_plugin(cc):
    helpers = Path(HONE).parent.parent / "libexec" / "hone"
    return any(helpers.glob(f"*{release(cc)}*.so"))


@functools.cache
def _built(cc, mode):
    folder = Folder(f"{_builds.name}/{cc}-{mode}", cc).copy("host")
    build(folder, mode, BUILD)
    return folder


def install(folder, mode):
    """Gives the folder ./host, ./plug.so and the store that knows them."""
    built = _built(folder.env["CC"], mode)
    shutil.copytree(built.path, folder.path, dirs_exist_ok=True)
    if mode == "sample":
        folder.env["HONE_SAMPLE"] = "always"
    return folder


@contextlib.contextmanager
def open_host(mode):
    """A folder that any user can reach, whose ./host writes to ./spool."""
    with tempfile.TemporaryDirectory(prefix="hone-host-") as path:
        folder = install(Folder(path, "clang-19"), mode)
        folder.path.chmod(0o755)
        folder.env["HONE_PROFILE_DIR"] = "spool"
        yield folder
        await_collectors(folder / "spool")


def await_that(condition, what):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.005)


def await_collectors(spool):
    """For a test that looks at the files itself, once the program has ended."""
    if spool.is_dir():
        any_lock = struct.pack("hhqqi", fcntl.F_WRLCK, 0, 0, 0, 0)
        folder = os.open(spool, os.O_RDONLY)
        await_that(
            lambda: fcntl.fcntl(folder, fcntl.F_OFD_GETLK, any_lock)[0] == fcntl.F_UNLCK,
            "the collectors",
        )
        os.close(folder)


def files(folder, spool="spool"):
    await_collectors(folder / spool)
    found = [*(folder / spool).glob("*.hraw"), *(folder / spool).glob("*.hlive")]
    return sorted(found, key=lambda path: read_header(path)["started"])


def headers(folder):
    return [read_header(path) for path in files(folder)]


def shown(result):
    """The values of the lines that ./host showed, one for each thread."""
    return [line.split()[1] for line in result.stdout.splitlines()]


class Running:
    """A ./host that stops at each `meet` until it is told to go on."""

    def __init__(self, folder, command):
        pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.process = subprocess.Popen(
            f"exec {command}", shell=True, cwd=folder.path, env=folder.env, **pipes
        )
        self.pid = int(self.process.stdout.readline())

    def __enter__(self):
        return self

    def __exit__(self, kind, *_):
        if kind:
            self.process.kill()
        self.process.communicate("\n")
        assert kind or self.process.returncode == 0

    def go_on(self):
        self.process.stdin.write("\n")
        self.process.stdin.flush()
        self.pid = int(self.process.stdout.readline())

    def collector(self):
        """The process that listens on the socket which this one's token names."""
        limits = Path(f"/proc/{self.pid}/limits").read_text()
        name = f"@hone-{int(limits.split('Max file locks')[1].split()[0]):016x}"
        sockets = [line.split() for line in Path("/proc/net/unix").read_text().splitlines()]
        [inode] = {row[6] for row in sockets if row[-1] == name and int(row[3], 16)}
        for link in Path("/proc").glob("[0-9]*/fd/*"):
            with contextlib.suppress(OSError):
                if os.readlink(link) == f"socket:[{inode}]":
                    return link.parent.parent


def function(folder, path, name):
    [match] = folder.json(f"show --function {name} {path}")["matches"]
    return match


def calls(folder, path, name="rare"):
    """Of a function with no branch."""
    [count] = function(folder, path, name)["counters"]
    return count


def targets(folder, path, name):
    sites = function(folder, path, name)["call_targets"]
    values = [value for site in sites for value in site["values"]]
    return {(value["name"] or "?").split()[0]: value["count"] for value in values}
