"""Pruned builds against stock ones, counter for counter."""

import pytest

from generated import check_pruning
from sampled import read_functions
from support import HELPERS, need, need_plugin, release, sibling

WAYS = ["return", "throw", "longjmp", "exit", "fork", "dump", "threads"]
COVERAGE = "-fprofile-instr-generate -fcoverage-mapping"
both_plugins = pytest.mark.parametrize("cc", ["clang-19", "clang-22"])


def build_command(flags):
    flags += " -fprofile-update=atomic -fverify-intermediate-code"
    return (
        f"sh -c '$CXX {flags} -fPIC -shared library.cc -o libstep.so"
        f" && $CXX {flags} main.cc ./libstep.so -pthread -o main'"
    )


def count_by_stock_runtime(folder, command):
    folder.sh(f"rm -rf raw; LLVM_PROFILE_FILE=raw/%p-%m.profraw {command}")
    return read_functions(folder, "raw")


@pytest.fixture(autouse=True)
def plugin(cc):
    if "clang" in cc and release(cc) >= 19:
        need_plugin(cc)


@pytest.mark.parametrize(
    "cc, flags",
    [
        ("clang-19", "-O2"),
        ("clang-22", "-O2"),
        ("clang-19", "-O0"),
        ("clang-22", "-O2 -flto=thin -fuse-ld=lld -Wl,--gc-sections"),
    ],
)
def test_counts_are_the_same_however_code_is_left(here, there, flags):
    there.copy("exits").sh(build_command(f"{flags} {COVERAGE}"))
    pruning = here.copy("exits").json(f"build --coverage -- {build_command(flags)}")["pruning"]
    assert pruning["removed"] > (0.3 * pruning["updates"] if "-O2" in flags else 0)
    for way in WAYS:
        expected = count_by_stock_runtime(there, f"./main {way}")
        assert count_by_stock_runtime(here, f"./main {way}") == expected, way
        # In the spool, a child of fork starts from zero, and a reset is of one image.
        if way not in ("fork", "dump"):
            here.hone(f"run -o spooled -- ./main {way}")
            assert read_functions(here, "spooled") == expected, way


@both_plugins
def test_a_killed_program_is_restored_as_it_is_read(here):
    profiles = []
    for option in ("--no-prune", ""):
        here.copy("exits").hone(f"build --coverage {option} -- {build_command('-O2')}")
        assert option or b"hone_sums" in here.bytes("libstep.so")
        here.hone("run -o killed -- ./main kill", 137)
        profiles.append(read_functions(here, "killed"))
    assert profiles[0] == profiles[1] and profiles[0]


@both_plugins
@pytest.mark.parametrize("kind", [COVERAGE, "-fprofile-generate -mllvm -disable-preinline"])
def test_the_plugin_works_by_itself_and_needs_its_link_flag(here, cc, kind):
    command = f"$CXX -O2 {kind} main.cc library.cc -o main"
    here.copy("exits").sh(command)
    expected = count_by_stock_runtime(here, "./main throw")
    command += f" -fpass-plugin={HELPERS}/plugin-{release(cc)}.so"
    assert "runtime_pruned_o" in here.sh(command, 1).stderr
    here.sh(f"{command} -Wl,--wrap=lprofWriteData,{HELPERS}/runtime-pruned.o")
    assert count_by_stock_runtime(here, "./main throw") == expected


def test_llvm_cov_reports_the_same_and_the_summary_tells_the_saving(here, cc):
    reports = []
    for option in ("--no-prune", ""):
        summary = here.copy("exits").hone(f"build --coverage {option} -- $CXX -O2 *.cc -o main")
        assert ("counter updates" in summary.stdout) == (not option)
        here.hone("run -o counts -- ./main longjmp")
        command = f"{sibling(cc, 'llvm-cov')} show --show-branches=count -instr-profile counts main"
        reports.append(here.sh(command).stdout)
    assert reports[0] == reports[1] and "Branch" in reports[0]


def test_instrumented_builds_may_be_pruned(here):
    profiles = []
    for option in ("", "--prune"):
        command = "$CXX -O2 -mllvm -disable-preinline *.cc -o main"
        here.copy("exits").hone(f"build --instrument {option} -- {command}")
        here.hone("run -o counts -- ./main throw")
        profiles.append(read_functions(here, "counts"))
    assert profiles[0] == profiles[1] and b"hone_sums" in here.bytes("main")


@pytest.mark.parametrize(
    "cc, seed", [("clang-19", 3), ("clang-19", 4), ("clang-22", 3), ("clang-22", 4)]
)
def test_generated_programs_count_the_same(here, seed):
    need("csmith")
    assert check_pruning(here, seed)


@pytest.mark.parametrize(
    "cc, status, text", [("gcc-12", 1, "needs Clang"), ("clang-14", 0, "not pruned")]
)
def test_other_compilers_say_what_they_lack(here, status, text):
    assert text in here.copy("single").hone("build --coverage -- $CC tally.c", status).stderr
    here.hone("build --coverage --sample -- true", 2)
    here.hone("build --no-prune -- true", 2)
