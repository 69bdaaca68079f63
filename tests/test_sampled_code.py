"""The plugin: sampled programs behave as plain ones, and count as stock instrumentation does."""

import re
from collections import Counter
from pathlib import Path

import pytest

from support import HONE, need, release, sibling

C_SOURCES = "constructs.c elsewhere.c"
PROGRAMS = {
    "c": f"$CC {C_SOURCES}",
    "c++": "$CXX -std=c++20 -pthread objects.cc",
}
SETTINGS = {
    "off": "HONE_SAMPLE=off",
    "always": "HONE_SAMPLE=always",
    "toggling": "HONE_SAMPLE_RATE=0.5 HONE_SAMPLE_BURST_US=1",
}
VERIFY = "-Xclang -llvm-verify-each"
both_clangs = pytest.mark.parametrize("cc", ["clang-19", "clang-22"])


@pytest.fixture
def hard(here, cc):
    if not (Path(HONE).parent.parent / f"libexec/hone/plugin-{release(cc)}.so").exists():
        pytest.skip(f"Hone was built without the headers of LLVM {release(cc)}")
    return here.copy("hard")


def read_functions(folder, profile):
    """By name and hash: the counters, and each value site's values, as llvm-profdata reads them."""
    tool = sibling(folder.env["CC"], "llvm-profdata")
    text = folder.sh(f"{tool} merge --text -o - {profile}").stdout
    functions = {}
    for record in re.sub(r"^[#:].*\n", "", text, flags=re.M).split("\n\n"):
        if record.strip():
            name, hash, count, *rest = record.strip().split("\n")
            counters, values = [int(n) for n in rest[: int(count)]], rest[int(count) :]
            if any(counters):
                functions[name, hash] = counters, Counter(values)
    return functions


def train_with_stock_tools(folder, command, arguments, profile="stock.profdata"):
    # Counters that are kept in registers lose counts to longjmp.
    folder.sh(f"{command} -fprofile-generate -mllvm -do-counter-promotion=false -o stock")
    output = folder.sh(f"LLVM_PROFILE_FILE=stock-%m.profraw ./stock {arguments}").stdout
    folder.sh(f"{sibling(folder.env['CC'], 'llvm-profdata')} merge -o {profile} stock-*.profraw")
    return output


def sample(folder, setting, arguments, name=None):
    """Runs ./sampled and leaves NAME.profdata, if there are counts."""
    name = name or setting
    result = folder.sh(f"HONE_PROFILE_DIR={name} {SETTINGS[setting]} ./sampled {arguments}")
    assert result.stderr == ""
    if setting != "off":
        folder.hone(f"merge -o {name}.profdata {name}")
    return result.stdout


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
    option = "--use stock.profdata" if use else ""
    hard.hone(f"build --sample {option} -- {command} {VERIFY} -o sampled")
    for setting in SETTINGS:
        assert sample(hard, setting, 200000) == expected, setting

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
    option = "--use stock.profdata" if use else ""
    hard.hone(f"build --sample {option} -- {command} {VERIFY} -o sampled")
    for setting in SETTINGS:
        assert sample(hard, setting, "100000 4") == expected, setting

    sample(hard, "always", 100000, "alone")
    stock, alone = read_functions(hard, "stock.profdata"), read_functions(hard, "alone.profdata")
    assert without(alone, "count_by_threes") == without(stock, "count_by_threes")
