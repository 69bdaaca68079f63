"""The store at a fleet's size: time and memory for many runs of SQLite, and what SIGKILL loses."""

import argparse
import json
import os
import random
import shlex
import shutil
import sqlite3
import struct
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from carrying import AMALGAMATION, write_sqlite
from common import HONE, WORK, print_header, print_row, run

FOLDER = WORK / "storing"
BATCH = 2000


def train() -> list[bytes]:
    """A raw profile of each of two workloads."""
    if not (FOLDER / "real.profraw").exists():
        write_sqlite(FOLDER, False)
        run(
            f"{HONE} build --instrument -- sh -c {shlex.quote(AMALGAMATION.build)}",
            FOLDER,
            {"CC": "clang-19"},
        )
        for name, arguments in ("training", AMALGAMATION.training), ("real", AMALGAMATION.real):
            run(f"LLVM_PROFILE_FILE={name}.profraw ./program {arguments}", FOLDER)
    return [(FOLDER / f"{name}.profraw").read_bytes() for name in ("training", "real")]


def write_runs(raws: list[bytes], folder: Path, numbers: range) -> None:
    """Each is one of those, with twenty of the counters that ran changed by up to a tenth."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    places = []
    for raw in raws:
        ids, records, padding, counters = struct.unpack_from("4Q", raw, 16)
        start = 128 + ids + 64 * records + padding
        counts = struct.unpack_from(f"{counters}Q", raw, start)
        places.append([(start + 8 * i, count) for i, count in enumerate(counts) if count > 1000])
    for number in numbers:
        pick = random.Random(number)
        kind = number % 3 > 0
        raw = bytearray(raws[kind])
        for offset, count in pick.sample(places[kind], 20):
            struct.pack_into("Q", raw, offset, int(count * pick.uniform(1, 1.1)))
        (folder / f"{number}.profraw").write_bytes(raw)


def measure(arguments: str, store: Path) -> tuple[float, float]:
    """Seconds and megabytes."""
    run(
        f"/usr/bin/time -f '%e %M' -o usage {HONE} {arguments} >output",
        FOLDER,
        {"HONE_DIR": str(store)},
    )
    seconds, kilobytes = map(float, (FOLDER / "usage").read_text().split())
    return seconds, kilobytes / 1000


def new_store(name: str) -> Path:
    """With the program's map in it."""
    shutil.rmtree(FOLDER / name, ignore_errors=True)
    run(f"{HONE} add program", FOLDER, {"HONE_DIR": name})
    return FOLDER / name


def report_scale(raws: list[bytes], sizes: list[int]) -> None:
    print_header("Runs", "Adding", "Store", "`workloads`", "`merge`", "Workloads found")
    store, stored, adding = new_store("store"), 0, 0.0
    for size in sizes:
        for start in range(stored, size, BATCH):
            write_runs(raws, FOLDER / "runs", range(start, min(size, start + BATCH)))
            os.sync()
            adding += measure("add runs", store)[0]
        stored = size
        costs = [measure("merge -o merged", store), measure("workloads --json", store)]
        found = json.loads((FOLDER / "output").read_text())["workloads"]
        print_row(
            f"{size:,}",
            f"{adding:.1f} s",
            f"{(store / 'store.db').stat().st_size / 1e6:,.0f} MB",
            *(f"{seconds:.1f} s, {megabytes:.0f} MB" for seconds, megabytes in reversed(costs)),
            " and ".join(f"{workload['runs']:,}" for workload in found),
        )
    shutil.rmtree(store)


def report_kills(raws: list[bytes], kills: int) -> None:
    """Eight writers add two files at a time, and each is killed at a random moment, or finishes."""
    store = new_store("killed")
    env = {"HONE_DIR": str(store)}

    def write(writer: int) -> list[str]:
        pick, acknowledged, killed, number = random.Random(writer), [], 0, 10**6 * writer
        while killed < kills / 8:
            folder = FOLDER / f"writer-{writer}"
            write_runs(raws, folder, range(number := number + 2, number + 2))
            adder = subprocess.Popen([HONE, "add", folder], env=env, stdout=subprocess.DEVNULL)
            time.sleep(pick.uniform(0, 0.15))
            adder.kill()
            assert adder.wait() in (0, -9)
            killed += adder.returncode != 0
            acknowledged += [] if adder.returncode else [path.name for path in folder.iterdir()]
        return acknowledged

    with ThreadPoolExecutor(8) as pool:
        acknowledged = set(sum(pool.map(write, range(8)), []))
    runs = json.loads(run(f"{HONE} list --json", FOLDER, env))["runs"]
    merged = json.loads(run(f"{HONE} merge --json --method sum -o merged", FOLDER, env))
    (check,) = sqlite3.connect(store / "store.db").execute("PRAGMA integrity_check").fetchone()
    counts = sum(entry["counts"] for entry in runs)
    whole = check == "ok" and merged["counts"] == counts
    lost = acknowledged - {Path(entry["command"]).name for entry in runs}
    print_header("Kills", "Runs acknowledged", "Lost", "The store is whole")
    print_row(kills, len(acknowledged), len(lost), "yes" if whole else "NO")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="*", type=int, default=[1000, 10000, 100000])
    parser.add_argument("--kills", type=int, default=200)
    options = parser.parse_args()
    raws = train()
    report_scale(raws, options.sizes)
    print()
    report_kills(raws, options.kills)


if __name__ == "__main__":
    main()
