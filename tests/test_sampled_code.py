"""The plugin: sampled programs behave as plain ones, and count as stock instrumentation does."""

import re
from pathlib import Path

import pytest

from generated import check_generated_program
from sampled import SETTINGS, build_sampled, read_functions, sample, train_with_stock_tools
from support import HONE, need, release

C_SOURCES = "constructs.c elsewhere.c"
PROGRAMS = {
    "c": f"$CC {C_SOURCES}",
    "c++": "$CXX -std=c++20 -pthread objects.cc",
}
both_clangs = pytest.mark.parametrize("cc", ["clang-19", "clang-22"])


@pytest.fixture
def hard(here, cc):
    if not (Path(HONE).parent.parent / f"libexec/hone/plugin-{release(cc)}.so").exists():
        pytest.skip(f"Hone was built without the headers of LLVM {release(cc)}")
    return here.copy("hard")


def names_of(functions):
    return {name for name, _ in functions}


def without(functions, pattern):
    return {key: value for key, value in functions.items() if not re.search(pattern, key[0])}


@pytest.mark.parametrize(
    "cc, flags, use",
    [
        ("clang-19", "-O0 -g", False),
        ("clang-19", "-O2 -g", False),
        ("clang-19", "-O2 -g", True),
        ("clang-19", "-O2 -flto=thin -fuse-ld=lld", True),
        ("clang-19", "-O3 -g -flto -fuse-ld=lld -Wl,--gc-sections", True),
        ("clang-22", "-Os -fno-pie -no-pie -ffunction-sections -Wl,--gc-sections", False),
        ("clang-22", "-O2 -g -flto=thin -fuse-ld=lld", True),
        ("clang-22", "-O2 -flto -fuse-ld=lld", True),
    ],
)
def test_hard_c_behaves_and_counts_as_stock(hard, flags, use):
    command = f"{PROGRAMS['c']} {flags}"
    expected = train_with_stock_tools(hard, command, 200000)
    build_sampled(hard, f"{command} -Xclang -llvm-verify-each", use and "stock.profdata")
    for setting in SETTINGS:
        assert sample(hard, setting, 200000) == expected, setting

    assert sample(hard, "flipping", 30, "short") == hard.sh("./sampled 30").stdout

    stock, always = read_functions(hard, "stock.profdata"), read_functions(hard, "always.profdata")
    assert without(always, "with_named_label") == without(stock, "with_named_label")
    assert ("constructs.c;with_named_label" in names_of(always)) == use
    assert read_functions(hard, "toggling.profdata").keys() <= stock.keys()


@pytest.mark.parametrize(
    "cc, flags, use",
    [
        ("clang-19", "-O2 -g", True),
        ("clang-22", "-O2 -g", False),
    ],
)
def test_hard_cxx_behaves_and_counts_as_stock(hard, flags, use):
    command = f"{PROGRAMS['c++']} {flags}"
    train_with_stock_tools(hard, command, 100000)
    expected = hard.sh("./stock 100000 4").stdout
    build_sampled(hard, command, use and "stock.profdata")
    for setting in ("off", "always", "toggling"):
        assert sample(hard, setting, "100000 4") == expected, setting
    assert sample(hard, "flipping", 300) == hard.sh("./stock 300").stdout

    sample(hard, "always", 100000, "alone")
    stock, alone = read_functions(hard, "stock.profdata"), read_functions(hard, "alone.profdata")
    assert without(alone, "by_threes|resume") == without(stock, "by_threes|resume")


@pytest.mark.parametrize("cc, seeds", [("clang-19", range(3, 7)), ("clang-22", range(7, 11))])
def test_generated_programs(hard, seeds):
    need("csmith")
    checked = [seed for seed in seeds if check_generated_program(hard, seed)]
    assert len(checked) > len(seeds) / 2
