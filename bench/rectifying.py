"""How much of the exact profile's gain a sparse profile gives, as it is and after each repair."""

import argparse
import json
import random
import statistics
from concurrent.futures import ThreadPoolExecutor
from typing import Callable, Sequence

from common import (
    HONE,
    WORK,
    Job,
    interval,
    print_header,
    print_row,
    run,
    say,
    time_in_slices,
    wall_seconds,
)
from programs import PROGRAMS, toolchain, write_data
from rectifying_builds import Subject, thin

# bzip2 gains too little from PGO for a share of its gain to mean anything.
GAINERS = ["lua", "sqlite", "jsoncpp", "re2"]
REPAIRS = ["raw", "paper", "flow"]
ROUNDS = 3

# A row of the table, and its builds: one for each seed.
Rows = dict[str, list[str]]
# By build, its speedup over the plain one in each layout.
Speedups = dict[str, list[float]]


def make_profiles(subject: Subject, options: argparse.Namespace) -> Rows:
    subject.train()
    rows: Rows = {"Exact": ["exact"], "Training alone": ["training"]}
    for power in options.powers:
        for seed in range(options.seeds):
            raw = f"raw-{power}-{seed}"
            subject.sample(raw, 10**power, seed)
            for repair in options.repairs:
                variant = f"{repair}-{power}-{seed}"
                rows.setdefault(f"1 in 10^{power}, {repair}", []).append(variant)
                if repair != "raw":
                    subject.rectify(variant, raw, "training", f"--method {repair}")
    for number in range(1, options.rounds + 1):
        earlier = f"round-{number - 1}" if number > 1 else "training"
        subject.go_round(f"round-{number}", earlier, options.round_seconds)
        rows[f"Bursts, round {number}"] = [f"round-{number}"]
    return rows


def prepare(subject: Subject, options: argparse.Namespace) -> Rows:
    rows = make_profiles(subject, options)
    for variant in ["plain", *sum(rows.values(), [])]:
        subject.build(variant)
        subject.instructions(variant)
    return rows


def time_builds(subject: Subject, variants: list[str], repeats: int) -> Speedups:
    say(f"timing {subject.program.name}")
    checks = {
        run(f"./layout-0 {subject.program.real} | cksum", subject.binaries(v))
        for v in ["plain", *variants]
    }
    assert len(checks) == 1, "the outputs differ"
    speedups: Speedups = {variant: [] for variant in variants}
    for layout in range(subject.layouts):
        command = f"exec ./layout-{layout} {subject.program.real}"
        jobs = [Job(command, subject.binaries(variant)) for variant in ["plain", *variants]]
        rounds = [time_in_slices(jobs) for _ in range(repeats)]
        for index, variant in enumerate(variants, 1):
            speedups[variant].append(statistics.median(times[0] / times[index] for times in rounds))
    return speedups


def report(subjects: list[Subject], rows: Rows, timed: list[Speedups]) -> None:
    mean = statistics.geometric_mean
    layouts = range(subjects[0].layouts)
    best = mean(ratio for speedups in timed for ratio in speedups["exact"])

    def over(variants: Sequence[str], measure: Callable[[Subject, str], float]) -> float:
        return mean(measure(subject, variant) for subject in subjects for variant in variants)

    names = [subject.program.name for subject in subjects]
    print_header("Profile", *names, "Mean", "Of the exact gain", "Instructions", "Overlap")
    for title, variants in rows.items():
        each = [mean(ratio for v in variants for ratio in speedups[v]) for speedups in timed]
        kept = interval(
            [mean(s[v][n] / s["exact"][n] for s in timed) for v in variants for n in layouts]
        )
        share, low, high = (f"{(best * ratio - 1) / (best - 1):.0%}" for ratio in kept)
        print_row(
            title,
            *(f"{speedup:.3f}" for speedup in (*each, mean(each))),
            "" if title == "Exact" else f"{share} ({low} to {high})",
            f"{over(variants, lambda s, v: s.instructions(v) / s.instructions('plain')):.3f}",
            f"{over(variants, Subject.overlap):.2f}",
        )


def report_speed(functions: int) -> None:
    """On a generated program with real maps. Each function has a loop and three branches."""
    folder = WORK / "rectifying-large"
    if not (folder / "exact.proftext").exists():
        folder.mkdir(parents=True, exist_ok=True)
        body = "for (int i = 0; i < n; i++) if (i % {} == 0) s++; else if (i & 4) s--;"
        body += " if (s > 9) s = 0;"
        for part in range(10):
            numbers = range(part, functions, 10)
            lines = [f"void f{n}(int n) {{ {body.format(n % 5 + 2)} }}" for n in numbers]
            calls = "".join(f"f{n}(k * {n * 7 % 101});" for n in numbers)
            text = "\n".join(
                ["extern volatile int s;", *lines, f"void g{part}(int k) {{ {calls} }}"]
            )
            (folder / f"part{part}.c").write_text(text)
        calls = "".join(f"void g{part}(int); g{part}(k * k * k);" for part in range(10))
        (folder / "main.c").write_text(f"volatile int s; int main(int k) {{ {calls} }}")
        run(f"{HONE} build --instrument -- sh -c 'clang-19 -O0 -w *.c -o large'", folder)
        run(f"{HONE} run -o training.profdata -- ./large", folder)
        run(f"{HONE} run -o exact.proftext -- ./large a b c", folder)
    (folder / "sample.proftext").write_text(
        thin((folder / "exact.proftext").read_text(), 0.01, random.Random(1))
    )
    run(f"{HONE} merge -o sample.profdata sample.proftext", folder)
    print_header("Method", "Functions", "Seconds")
    for method in REPAIRS[1:]:
        command = f"{HONE} rectify --json sample.profdata --train training.profdata -o out"
        command += f" --method {method}"
        result = json.loads(run(command, folder))
        assert not result["unmapped"]
        seconds = statistics.median(wall_seconds(command, folder) for _ in range(5))
        print_row(method, f"{result['functions']:,}", f"{seconds:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", nargs="*", choices=PROGRAMS, default=GAINERS)
    parser.add_argument("--compiler", default="clang-19")
    parser.add_argument("--powers", nargs="*", type=int, default=[4, 6], help="of ten: the rates")
    parser.add_argument("--repairs", nargs="+", choices=REPAIRS, default=REPAIRS)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--rounds", type=int, default=ROUNDS)
    parser.add_argument("--round-seconds", type=float, default=2)
    parser.add_argument("--layouts", type=int, default=4, help="at least 2")
    parser.add_argument("--repeats", type=int, default=3, help="0 only builds")
    parser.add_argument(
        "--functions", type=int, default=51000, help="to time a repair on; may be 0"
    )
    options = parser.parse_args()
    write_data()
    subjects = [
        Subject(PROGRAMS[name], toolchain(options.compiler), options.layouts)
        for name in options.programs
    ]
    with ThreadPoolExecutor(2) as pool:
        all_rows = list(pool.map(lambda subject: prepare(subject, options), subjects))
    if subjects and options.repeats:
        variants = [variant for row in all_rows[0].values() for variant in row]
        report(subjects, all_rows[0], [time_builds(s, variants, options.repeats) for s in subjects])
        print()
    if options.functions:
        report_speed(options.functions)


if __name__ == "__main__":
    main()
