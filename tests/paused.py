"""Programs for `hone pause` to sample, and reading what it says."""

import contextlib
import os
import signal
import subprocess
from pathlib import Path

import pytest

from support import PROJECTS


def build(folder, program, flags="-O2 -g"):
    folder.copy("paused")
    folder.sh(f"$CC {flags} -D_GNU_SOURCE -pthread {program}.c -o {program}")


def build_libraries(folder):
    for name in ("first", "second"):
        folder.sh(f"$CC -O2 -g -shared -fPIC -DNAME=in_{name} library.c -o {name}.so")


@contextlib.contextmanager
def started(folder, command, **options):
    """A process of our own, once it says that it is ready."""
    process = subprocess.Popen(
        f"exec {command}",
        shell=True,
        cwd=folder.path,
        stdout=subprocess.PIPE,
        start_new_session=True,
        **options,
    )
    try:
        assert process.stdout.readline() == b"ready\n"
        yield process
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        process.communicate()


def sample(folder, command, options="-n 5 --interval 5 --stacks"):
    with started(folder, command) as process:
        return folder.json(f"pause {options} -p {process.pid}")


def status_of(process, field):
    lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
    return next(line.split()[1] for line in lines if line.startswith(f"{field}:"))


def line_of(source, text):
    lines = (PROJECTS / "paused" / source).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)


def functions(report):
    return {f["function"]: f for f in report["findings"] if f["type"] == "function"}


def named(report, key):
    return {finding["name"]: finding for finding in report[key]}


def last_stack(report):
    return report["stacks"][-1]["threads"][0]


def names(stack):
    return [frame["function"] for frame in stack["frames"]]


def assert_share(report, finding, truth):
    """Within five standard errors, and a little for a busy machine."""
    assert report["samples"] >= 40
    error = (truth * (1 - truth) / report["samples"]) ** 0.5
    assert abs(finding["share"] - truth) < 5 * error + 0.03, (finding, report["samples"])


def need_root():
    if os.geteuid():
        pytest.skip("this needs root")
