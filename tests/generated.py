"""Checks sampled and pruned builds of csmith's programs. Run it for more seeds than the tests."""

import argparse
import tempfile

from sampled import build_sampled, read_functions, sample, train_with_stock_tools
from support import Folder

LEVELS = ["-O2", "-O1 -g", "-O3", "-O2 -g", "-Os"]


def generate(parent, seed):
    """Its folder, its compile, and its output, which is empty if it runs too long to be used."""
    folder = Folder(parent / str(seed), parent.env["CC"])
    folder.sh(f"csmith --seed {seed} --max-funcs 6 -o generated.c")
    command = f"$CC -w -I/usr/include/csmith {LEVELS[seed % len(LEVELS)]} generated.c"
    return folder, command, folder.sh(f"{command} -o plain && timeout 0.5 ./plain || true").stdout


def check_pruning(parent, seed):
    folder, command, expected = generate(parent, seed)
    if not expected:
        return False
    folder.sh(f"{command} -fprofile-instr-generate -o stock")
    folder.hone(f"build --coverage -- {command} -fverify-intermediate-code -o pruned")
    for name in ("stock", "pruned"):
        assert folder.sh(f"LLVM_PROFILE_FILE={name}.profraw ./{name}").stdout == expected
    assert read_functions(folder, "pruned.profraw") == read_functions(folder, "stock.profraw")
    return True


def check_generated_program(parent, seed):
    folder, command, expected = generate(parent, seed)
    if not expected:
        return False
    assert train_with_stock_tools(folder, command, "") == expected
    # Without a profile, the most loops get a switch.
    build_sampled(folder, command, None if seed % 3 else "stock.profdata")
    assert sample(folder, "always", "") == expected
    assert read_functions(folder, "always.profdata") == read_functions(folder, "stock.profdata")
    for setting in ("off", "flipping"):
        assert sample(folder, setting, "") == expected
    return True


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first", type=int)
    parser.add_argument("last", type=int)
    options = parser.parse_args()
    checked = 0
    for seed in range(options.first, options.last + 1):
        with tempfile.TemporaryDirectory() as path:
            print(f"seed {seed}", end="\r", flush=True)
            folder = Folder(path, f"clang-{19 + seed % 2 * 3}")
            checked += check_pruning(folder, seed) and check_generated_program(folder, seed)
    print(f"{checked} programs behaved and counted as they should")


if __name__ == "__main__":
    main()
