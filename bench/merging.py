"""Time and memory of `hone merge` beside llvm-profdata, and how they grow."""

import argparse
import array
import random
import shutil
import statistics
import struct
from dataclasses import dataclass
from typing import Sequence

from common import HONE, ROOT, WORK, interval, print_header, print_row, run, say, wall_seconds
from raw_profile import Function, Target

TOKIO = ROOT.parent / "shared" / "corpus" / "llvm-binary" / "rust-tokio.v8.profraw"
FOLDER = WORK / "merging"
COPIES = 100
PEERS = ["llvm-profdata-14", "llvm-profdata-19", "llvm-profdata-22"]


@dataclass
class Cost:
    seconds: float
    megabytes: float


def write_varied_copies(image: bytes, folder: str, copies: int) -> None:
    """Copies of a version 8 profile, each with other counts in about a third of its counters."""
    ids, records, padding, count = struct.unpack_from("<4Q", image, 16)
    start = 88 + ids + 48 * records + padding
    end = start + 8 * count
    (FOLDER / folder).mkdir()
    for copy in range(copies):
        dice = random.Random(copy)
        counts = array.array("Q", image[start:end])
        for index in dice.sample(range(count), count // 3):
            counts[index] += dice.getrandbits(dice.randrange(1, 24))
        data = image[:start] + counts.tobytes() + image[end:]
        (FOLDER / folder / f"{copy}.profraw").write_bytes(data)


def write_indexed_copies(raw: str, folder: str) -> None:
    (FOLDER / folder).mkdir()
    for path in (FOLDER / raw).iterdir():
        run(f"{PEERS[0]} merge -o {folder}/{path.stem}.profdata {path}", FOLDER)


def generated_program(size: int) -> bytes:
    """An IR profile in which one function in ten has indirect calls."""
    dice = random.Random(size)
    functions = [
        Function(
            f"src/part{index // 50}.cc;_ZN7project6module{index}5visitEPKNS_4NodeE",
            dice.getrandbits(59),
            [0] * dice.randrange(1, 12),
            [[(target, 9) for target in dice.sample(range(size), 3)] for _ in range(2)]
            if index % 10 == 0
            else [],
        )
        for index in range(size)
    ]
    return Target(version=8).image(functions)


def measure(tool: str, threads: int, inputs: str, output: str) -> Cost:
    (FOLDER / output).unlink(missing_ok=True)
    command = f"/usr/bin/time -f %M -o peak {tool} merge -j {threads} -o {output} {inputs}"
    seconds = wall_seconds(command, FOLDER)
    return Cost(seconds, int((FOLDER / "peak").read_text()) / 1024)


def middle(costs: Sequence[Cost]) -> Cost:
    return Cost(
        statistics.median(cost.seconds for cost in costs),
        statistics.median(cost.megabytes for cost in costs),
    )


def check_same_counts() -> None:
    for name in ("ours", "theirs"):
        run(f"{PEERS[-1]} merge -text -o {name}.proftext {name}.profdata", FOLDER)
    run("cmp ours.proftext theirs.proftext", FOLDER)


def race(title: str, folder: str, peers: Sequence[str], target: str, rounds: int) -> None:
    """Each round runs every tool once. The row is against the peer that was fastest."""
    for threads in (1, 2):
        ours: list[Cost] = []
        theirs: dict[str, list[Cost]] = {peer: [] for peer in peers}
        for _ in range(rounds):
            ours.append(measure(HONE, threads, f"{folder}/*", "ours.profdata"))
            for peer in peers:
                theirs[peer].append(measure(peer, threads, f"{folder}/*", "theirs.profdata"))
        check_same_counts()
        best = min(peers, key=lambda peer: middle(theirs[peer]).seconds)
        ratios = [peer.seconds / own.seconds for own, peer in zip(ours, theirs[best])]
        print_row(
            title,
            threads,
            f"{middle(ours).seconds:.2f} s, {middle(ours).megabytes:.0f} MB",
            f"{middle(theirs[best]).seconds:.2f} s, {middle(theirs[best]).megabytes:.0f} MB"
            f" (LLVM {best[-2:]})",
            "{:.1f} ({:.1f} to {:.1f})".format(*interval(ratios)),
            target,
        )


def grow(title: str, tool: str, small: str, large: str, rounds: int) -> None:
    pairs = [
        [measure(tool, 1, inputs, "ours.profdata") for inputs in (small, large)]
        for _ in range(rounds)
    ]
    before, after = (middle(costs) for costs in zip(*pairs))
    print_row(
        title,
        f"{before.seconds:.2f} s to {after.seconds:.2f} s",
        "{:.1f} ({:.1f} to {:.1f})".format(*interval([b.seconds / a.seconds for a, b in pairs])),
        f"{before.megabytes:.0f} MB to {after.megabytes:.0f} MB",
    )


def make_inputs() -> None:
    say("Writing the inputs (3 GB)")
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir(parents=True)
    write_varied_copies(TOKIO.read_bytes(), "raw", COPIES)
    write_indexed_copies("raw", "indexed")
    write_varied_copies(generated_program(40_000), "calls", COPIES)
    write_varied_copies(generated_program(400_000), "large", COPIES // 5)
    write_varied_copies(generated_program(40_000), "small", COPIES // 5)
    run("sync", FOLDER)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--keep", action="store_true", help="keep the inputs, and use kept ones")
    options = parser.parse_args()
    if not TOKIO.exists():
        say(f"Skipped: this needs {TOKIO}; docs/benchmarks.md says where it comes from.")
        return
    if not (options.keep and FOLDER.exists()):
        make_inputs()

    print_header("100 inputs", "Threads", "Hone", "llvm-profdata", "Times as fast", "Target")
    race("tokio, raw", "raw", PEERS[:1], "10", options.rounds)
    race("tokio, indexed", "indexed", PEERS, "2", options.rounds)
    race("generated with call targets, raw", "calls", PEERS[:1], "", options.rounds)
    print()
    print_header("Growth, on one thread", "Time", "Times as long", "Memory")
    grow("100 to 1,000 inputs", HONE, "raw", "raw " * 10, options.rounds)
    grow("40,000 to 400,000 functions", HONE, "small", "large", options.rounds)
    grow("The same with llvm-profdata", PEERS[0], "small/*", "large/*", options.rounds)
    if not options.keep:
        shutil.rmtree(FOLDER)


if __name__ == "__main__":
    main()
