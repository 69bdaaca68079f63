"""`hone build --sample` as a command: refusals, rebuilds, the summary and the production loop."""

import json
import re
import shutil
import sqlite3
from pathlib import Path

import pytest
from support import HELPERS, HONE, Folder, need, need_plugin

TALLY = "$CC -O2 tally.c -o tally"


@pytest.fixture
def installed(tmp_path):
    """A copy of Hone without its plugins."""
    root = tmp_path / "an installation, moved"
    shutil.copytree(HELPERS, root / "libexec" / "hone", ignore=shutil.ignore_patterns("plugin-*"))
    (root / "bin").mkdir()
    shutil.copy(HONE, root / "bin")
    return root


def hone_in(root):
    return f"'{root}/bin/hone'"


@pytest.mark.parametrize(
    "cc, flags, cause",
    [
        ("gcc-12", "", "uses gcc 12.*Build with CC=clang-19"),
        ("clang-14", "", "uses clang 14.*Build with CC=clang-19"),
    ],
)
def test_what_cannot_sample_is_refused_once(here, cc, flags, cause):
    here.copy("shapes")
    result = here.hone(f"build --sample -- make -k -j4 CFLAGS='-O2 {flags}'", status=1)
    assert result.stderr.count("--sample") == 1 and re.search(cause, result.stderr)
    assert not list(here.path.rglob("*.o"))


@pytest.mark.parametrize("cc", ["gcc-12"])
def test_a_refusal_stands_although_the_build_ignores_it(here, cc):
    result = here.copy("single").json(f"build --sample -- sh -c '{TALLY}; true'", status=1)
    assert "needs Clang" in result["error"]


def test_a_gcc_profile_is_refused_before_the_build(tmp_path):
    here = Folder(tmp_path, "gcc-12").copy("single")
    here.train(TALLY, "./tally")
    assert "GCC's" in here.hone("build --sample --use profile -- touch ran", status=1).stderr
    assert not (here / "ran").exists()


@pytest.mark.parametrize(
    "plugin, cause", [(None, "Install llvm-19-dev and build Hone again"), (b"junk", "cannot load")]
)
def test_without_a_working_plugin_only_sampling_is_lost(here, installed, plugin, cause):
    hone = hone_in(installed)
    if plugin:
        (installed / "libexec/hone/plugin-19.so").write_bytes(plugin)
    assert cause in here.copy("single").sh(f"{hone} build --sample -- {TALLY}", status=1).stderr
    here.sh(f"{hone} build --instrument -- {TALLY} && {hone} run -- ./tally")
    here.script("bin/clang", f'PATH={here.env["PATH"]} exec clang-19 "$@"')
    assert cause in here.sh(f"CC= CXX= PATH=$PWD/bin {hone} doctor").stdout


@pytest.mark.parametrize("cc, lto", [("clang-19", ""), ("clang-22", "--lto")])
def test_the_production_loop(here, there, cc, lto):
    need_plugin(cc)
    here.copy("single")
    first = here.hone(f"build --sample {lto} -- {TALLY} -Werror")
    assert "Sampling 5 of 5 functions" in first.stdout and "hone add" in first.stdout
    assert first.stderr == ""
    here.sh("strip tally && HONE_PROFILE_DIR=spool HONE_SAMPLE_RATE=1 ./tally")
    shown = here.json("show tally")
    assert (shown["built"], shown["optimized"]) == ("sampled", False)
    here.hone("add spool")
    (run,) = here.json("list")["runs"]
    assert (run["build"], run["build_id"], run["rate"]) == (1, shown["build_id"], 1)
    assert "hone build --sample --use profile" in here.hone("merge -o profile").stdout

    second = here.json(f"build --sample --use profile {lto} -- {TALLY}")
    assert (second["mode"], second["profile_applied"], second["files"]) == ("sample", 1, 1)
    assert (second["unprofiled_files"], second["left_share"]) == (0, 0)
    shown = here.json("show tally")
    assert (shown["built"], shown["profile_digest"]) == ("sampled", second["profile_digest"])
    there.copy("single").hone(f"build --sample --use {here / 'profile'} {lto} -- {TALLY}")
    assert there.bytes("tally") == here.bytes("tally")


LEFT = """
inline __attribute__((noinline)) int marked(int n) {
    int sum = 0;
    for (int i = 0; i < n; i++) { __asm__ volatile("a_name: nop"); sum += i; }
    return sum;
}
"""


def test_the_summary_names_what_is_left_once(here):
    need_plugin("clang-19")
    (here / "a.cc").write_text(LEFT + "int b(int); int main(int n, char **) { marked(b(n)); }")
    (here / "b.cc").write_text(LEFT + "int b(int n) { return marked(n * 30); }")
    (here / "Makefile").write_text("CXXFLAGS = -O2\napp: a.o b.o\n\t$(CXX) a.o b.o -o app\n")
    here.train("make", "./app")
    weights = {f["function"]: f["share"] for f in here.json("show profile")["hottest"]}
    for compiled in (2, 0):
        result = here.json("build --sample --use profile -- make")
        assert (result["compiled"], result["functions_sampled"]) == (compiled, 2)
        (left,) = result["left"]
        assert left["function"] == "marked(int)" and "assembly" in left["reason"]
        assert left["share"] == result["left_share"] == pytest.approx(weights["marked(int)"])
    assert "%  marked(int): it has" in here.hone("build --sample --use profile -- make").stdout


def test_switching_modes_or_plugins_remakes_the_files(here, installed):
    need_plugin("clang-19")
    need("ccache")
    plugin = Path(shutil.copy(HELPERS / "plugin-19.so", installed / "libexec" / "hone"))
    here.env["CCACHE_DIR"] = str(here / "cache")
    (here.copy("single") / "Makefile").write_text("CFLAGS = -O2\ntally: tally.o\n")

    def build(mode):
        command = f"{hone_in(installed)} build --json {mode} -- make CC='ccache clang-19'"
        return json.loads(here.sh(command).stdout)["compiled"], here.json("show tally")["built"]

    def cache_hits():
        return sum(
            map(int, re.findall(r"cache_hit\t(\d+)", here.sh("ccache --print-stats").stdout))
        )

    assert [build("--sample"), build("--sample")] == [(1, "sampled"), (0, "sampled")]
    assert [build(""), build("--sample")] == [(1, "unknown"), (1, "sampled")]
    assert cache_hits() == 1
    plugin.write_bytes(plugin.read_bytes() + b"newer")
    assert build("--sample") == (1, "sampled") and cache_hits() == 1


def test_a_generator_may_use_another_compiler(here):
    need_plugin("clang-19")
    need("gcc-12")
    here.copy("single").env["HONE_PROFILE_DIR"] = str(here / "spool")
    generator = "gcc-12 -O2 other.c -o other && ./other"
    result = here.hone(f"build --sample -- sh -c '{generator} && {TALLY} && ./tally'")
    assert "some files were compiled as usual" in result.stderr
    assert not (here / "spool").exists(), "what the build runs is no workload"
    assert [here.json(f"show {name}")["sampled"] for name in ("other", "tally")] == [False, True]
    (here / "tally").unlink()
    assert "needs Clang" in here.hone(f"build --sample -- sh -c '{generator}'", status=1).stderr


def test_the_runtime_is_linked_whatever_the_command_looks_like(here):
    need_plugin("clang-19")
    (here.copy("single") / "arguments").write_text("-O2 -x c tally.c -Wl,--build-id=0xabcd -o a")
    here.hone("build --sample -- $CC @arguments")
    here.sh("HONE_PROFILE_DIR=spool HONE_SAMPLE_RATE=1 ./a")
    assert here.json("show spool")["binary_ids"] == ["abcd"]


def test_the_store_keeps_the_map_of_an_instrumented_binary(here):
    need_plugin("clang-19")
    here.copy("single").hone(f"build --instrument -- {TALLY} -s")
    database = sqlite3.connect(here / ".hone" / "store.db")
    ((build_id, packed),) = database.execute("SELECT build_id, map FROM binaries")
    assert build_id.hex() == here.json("show tally")["build_id"] and b"HMAP" in packed


def test_a_new_plugin_remakes_an_optimized_build(here, installed):
    need_plugin("clang-19")
    here.copy("shapes").train("make", "./shapes")
    use = f"{hone_in(installed)} --json build --use profile -- make"
    files = json.loads(here.sh(use).stdout)["compiled"]
    assert json.loads(here.sh(use).stdout)["compiled"] == 0
    shutil.copy(HELPERS / "plugin-19.so", installed / "libexec" / "hone")
    assert json.loads(here.sh(use).stdout)["compiled"] == files > 0
