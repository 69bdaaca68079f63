"""Hone as users get it."""

import os
import tempfile
from pathlib import Path

import pytest

from support import HONE, ROOT, Folder, need, need_plugin

BUILD = Path(HONE).resolve().parent.parent
TALLY = "$CC -O2 tally.c -o tally"


@pytest.fixture
def open_folder():
    """Not pytest's folder, which only its owner may enter."""
    need("setpriv", "groff")
    need_plugin("clang-19")
    with tempfile.TemporaryDirectory() as path:
        os.chmod(path, 0o777)
        yield Folder(path, "clang-19")


def use_as_another_user(folder, prefix):
    folder.copy("single").sh("chmod 777 .")
    user = "setpriv --reuid 65534 --regid 65534 --clear-groups" if os.getuid() == 0 else ""
    hone = f"{user} {prefix}/bin/hone"
    kept = folder.sh(f"{hone} optimize --budget 0.5 --build '{TALLY}' --run ./tally").stdout
    assert "Profile applied: 100%" in kept
    folder.sh(f"{hone} build --sample -- {TALLY}")
    assert "Stored run" in folder.sh(f"HONE_SAMPLE=always {hone} run -- ./tally").stderr
    page = folder.sh(f"groff -man -ww -Tascii {prefix}/share/man/man1/hone.1")
    assert "--predict-budget" in page.stdout and not page.stderr
    assert (folder / f"{prefix}/share/bash-completion/completions/hone").exists()
    assert (folder / f"{prefix}/include/hone/hone.h").exists()


def test_the_package_works_elsewhere_for_a_user_who_is_not_root(open_folder):
    need("cpack", "dpkg-deb", "dpkg-shlibdeps", "file")
    open_folder.sh(f"cpack --config {BUILD}/CPackConfig.cmake -B package")
    assert "libsqlite3" in open_folder.sh("dpkg-deb -f package/hone_*.deb Depends").stdout
    open_folder.sh("dpkg-deb -x package/hone_*.deb root && rm -r package")
    use_as_another_user(open_folder, "root/usr")


def test_an_install_from_a_clone_outlives_the_checkout(open_folder):
    need("git", "cmake", "ninja")
    if not (ROOT / ".git").exists():
        pytest.skip("the source is not a Git checkout")
    open_folder.sh(f"git clone -q --depth 1 {ROOT.as_uri()} clone")
    # Unoptimized and with one plugin, it builds in a third of the time.
    quickly = "-G Ninja -DCMAKE_BUILD_TYPE=None -DLLVM_22_CONFIG=false"
    open_folder.sh(f"cmake -S clone -B clone/build {quickly} && cmake --build clone/build -j2")
    open_folder.sh("cmake --install clone/build --prefix installed && rm -rf clone")
    use_as_another_user(open_folder, "installed")


@pytest.mark.parametrize(
    "line, choices", [("work", ["workloads"]), ("build --pru", ["--prune"]), ("run -- ls --l", [])]
)
def test_completion(here, line, choices):
    (here / "try").write_text(
        f"source {ROOT}/packaging/hone.bash; COMP_WORDS=(hone {line})\n"
        f"COMP_CWORD={len(line.split())}; _hone {HONE}; echo ${{COMPREPLY[@]}}"
    )
    assert here.sh("bash try").stdout.split() == choices


def test_a_project_file_gives_what_the_command_line_lacks(here):
    text = (
        f"\ufeff# tally\r\nbuild = {TALLY}\r\n\r\nrun=false\r\nbudget = 0.3\r\n no-lto = yes \r\n"
    )
    (here.copy("single") / "hone.conf").write_bytes(text.encode())
    assert "`false`" in here.hone("optimize", 1).stderr
    result = here.json("optimize --run 'A=1 ./tally'")
    assert result["profile_applied"] == 1 and not result["candidates"][1]["built"]


@pytest.mark.parametrize("line", ["make", "biuld = make", "no-lto = 1", "run =", "build = again"])
def test_a_bad_line_of_a_project_file_is_named(here, line):
    (here / "hone.conf").write_text(f"build = make\n{line}\n")
    assert "hone.conf, line 2" in here.hone("optimize", 1).stderr
