"""Builds of tests/projects/host, shared by the tests of the runtime."""

import functools
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from support import HONE, ROOT, Folder, release

FLAGS = f"-O2 -I{ROOT}/include"
BUILD = f"sh -c '$CC {FLAGS} -rdynamic host.c -o host && $CC -O2 -fPIC -shared plug.c -o plug.so'"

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
