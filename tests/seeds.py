"""Sound inputs for each fuzz target."""

import json
import shutil
import zlib

from hosts import await_collectors, has_plugin
from kinds import collect
from raw_profile import Function, Target
from spool_file import BRANCH, THREADED, Sampled, map_contents, map_piece, sampled_file
from stored import STORED, restore
from support import GCCS

READERS = "raw indexed text gcda gcno hmap spool map elf recording bundle store".split()


def write_llvm_seeds(folder):
    for kind in (
        "plain-names",
        "context-sensitive",
        "block-coverage",
        "vtables",
        "mcdc",
        "temporal",
    ):
        collect(folder, kind, f"runs/{kind}")
        for run in ("tally", "zoo"):
            folder.sh(f"cp runs/{kind}/{run}.profraw raw/{kind}-{run}")
            folder.hone(f"merge --format text -o text/{kind}-{run} raw/{kind}-{run}")
        for reader in ("clang-14", "llvm-18", "llvm-22"):
            folder.hone(f"merge --for {reader} -o indexed/{kind}-{reader} raw/{kind}-tally")
        folder.hone(f"merge -o indexed/{kind} raw/{kind}-zoo")
    functions = [Function("f", 1, [5, 0], [[(1, 4), (-1, 1)]]), Function("g", 2, [4])]
    for version in range(5, 11):
        image = Target(version, 4 << version % 2, "big" if version % 3 else "little").image(
            functions
        )
        (folder / "raw" / f"version-{version}").write_bytes(image * 2)


def write_gcc_seeds(folder):
    for cc in filter(shutil.which, GCCS):
        folder.sh(f"{cc} -O2 -fprofile-generate -ftest-coverage tally.c -o tally && ./tally idle")
        await_collectors(folder / "runs" / cc)
        folder.sh(f"mv tally.gcda gcda/{cc} && mv tally.gcno gcno/{cc}")
    paths = {"directory": "/src", "source": "a.c", "stem": "a"}
    provenance = {"version": 1, "compiler": "gcc 12.2.0", "optimization": "-O2", "lto": False}
    names = {"files": ["a.c"], "functions": [[7, "main", 0, 3]]}
    (folder / "hmap" / "a").write_text(
        json.dumps({"version": 1, "stamp": 1, "paths": paths, "provenance": provenance, **names})
    )


def write_sampled_seeds(folder):
    functions = [
        Sampled("f", (90, 10), switches=[(3, 4, 2)], calls=[({"g": 6}, 3)], earlier_weight=50),
        Sampled("g", (3, 4), BRANCH),
        Sampled("h", (20, 1), left=True),
    ]
    (folder / "spool" / "exact").write_bytes(sampled_file(functions, flags=THREADED, copies=2))
    (folder / "spool" / "bursts").write_bytes(sampled_file(functions, rate=1000, stamp=b"{}"))
    (folder / "map" / "contents").write_bytes(map_contents(functions))
    (folder / "map" / "pieces").write_bytes(map_piece(map_contents(functions)) * 2)


def write_exact_seeds(folder):
    compilers = filter(shutil.which, ("clang-14", "clang-19", "gcc-11", "gcc-12"))
    builds = [("instrument", cc) for cc in compilers]
    for mode, cc in builds + [("sample", "clang-19")] * has_plugin("clang-19"):
        folder.hone(f"build --{mode} -- {cc} -O2 tally.c -o tally")
        folder.sh(f"HONE_SAMPLE=always HONE_PROFILE_DIR=runs/{mode}-{cc} ./tally idle")
        await_collectors(folder / "runs" / f"{mode}-{cc}")
        for path in (folder / "runs" / f"{mode}-{cc}").glob("*"):
            shutil.copy(path, folder / "spool" / f"{mode}-{cc}")


def unpacked(data, start):
    """What follows the magic number, the version and the two sizes."""
    for _ in range(3):
        while data[start] & 0x80:
            start += 1
        start += 1
    return zlib.decompressobj().decompress(data[start:])


def write_exported_seeds(folder):
    for path in STORED.glob("*.hone"):
        contents = unpacked(path.read_bytes(), 8)
        shutil.copy(path, folder / "bundle")
        (folder / "bundle" / path.stem).write_bytes(contents)
        if b"HMAP" in contents:
            (folder / "map" / path.stem).write_bytes(
                unpacked(contents, contents.index(b"HMAP") + 4)
            )
        else:
            # The last notes end one byte before the file does.
            (folder / "gcno" / path.stem).write_bytes(contents[contents.rindex(b"oncg") : -1])


def write_store_seeds(folder):
    """Small pages leave less of each file unused."""
    for path in STORED.glob("version-*.sql"):
        restore(folder / path.stem, path.name, page_size=512).close()
        shutil.move(folder / path.stem / "store.db", folder / "store" / path.stem)


def write_elf_seeds(folder):
    for stamp in (folder / ".hone" / "compilers").glob("stamp-*.o"):
        shutil.copy(stamp, folder / "elf")
    folder.sh("echo 'int f;' | $CC -xc - -shared -nostdlib -s -Wl,--build-id,-n -o elf/library")
    folder.sh("echo 'int f;' | $CC -xc - -c --target=powerpc-linux -o elf/narrow")


def write_seeds(folder):
    """Into a folder for each reader."""
    for reader in READERS:
        (folder / reader).mkdir()
    write_llvm_seeds(folder)
    write_gcc_seeds(folder)
    write_sampled_seeds(folder)
    write_exact_seeds(folder)
    shutil.copy(STORED / "recording-1.jsonl", folder / "recording")
    write_exported_seeds(folder)
    write_store_seeds(folder)
    write_elf_seeds(folder)
