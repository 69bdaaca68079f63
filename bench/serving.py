"""What sampling costs PostgreSQL and nginx, and what a rebuild from their traffic gains."""

import argparse
import json
import os
import shutil
import signal
import statistics
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Callable, Iterator

from common import HONE, WITHOUT_ROOT, Job, code_bytes, cost, percent, print_header, print_row, run
from common import say, share_of_gain, start, time_in_slices, use_settings, with_interval
from common import SLICE_SECONDS
from processes import clocks, spent_since
from server_builds import VARIANTS, Builds
from server_programs import PREFIX
from servers import SERVERS, Postgres, Server, give_away

Options = argparse.Namespace
# What is run, by its row: a build, and whether it has a spool.
ROWS = {
    "pgo": ("Stock PGO", "pgo", False),
    "control": ("Stock PGO again, as a control", "pgo", False),
    "sampled": ("Sampling", "sampled", True),
    "off": ("The same build without a spool", "sampled", False),
    "first": ("Sampling, first round", "first", True),
    "plain": ("Plain", "plain", False),
    "rebuilt": ("Rebuilt from traffic", "rebuilt", False),
}
CONNECTIONS = 250  # that take about a second
IDLE_CONNECTIONS = 50
# An idle backend wakes once more, after ten seconds, to hand over its statistics.
SETTLING_SECONDS = 12


@contextmanager
def running(builds: Builds, row: str, layout: int = 0, cores: int = 0) -> Iterator[Any]:
    """PostgreSQL can make a spool in its folder, and nginx's workers cannot."""
    _, variant, samples = ROWS[row]
    env = {"HONE_PROFILE_DIR": "spool"} if samples else {}
    with builds.server.running(builds.binary(variant, layout), env, cores) as server:
        yield server


def hone_json(builds: Builds, variant: str, arguments: str) -> Any:
    return json.loads(run(f"{HONE} --json {arguments}", builds.folder / variant))


def time_rows(
    builds: Builds, rows: list[str], load: Callable[[Any, int], Job], options: Options
) -> tuple[dict[str, list[float]], dict[str, int]]:
    """By row: the server's CPU seconds for one load in each layout, and the bursts of all loads.
    A layout's servers are all up at once on one core, where their loads take turns."""
    times: dict[str, list[float]] = {row: [] for row in rows}
    bursts = dict.fromkeys(rows, 0)
    for row in rows:
        builds.binary(ROWS[row][1])
    for layout in range(builds.layouts):
        with ExitStack() as stack:
            servers = [stack.enter_context(running(builds, row, layout, 1)) for row in rows]
            time_in_slices([s.load(s.requests // 5) for s in servers], turn=options.turn)
            rounds = [
                time_in_slices([load(server, seed) for server in servers], turn=options.turn)
                for seed in range(1, options.repeats + 1)
            ]
            for row, server, seconds in zip(rows, servers, zip(*rounds)):
                times[row].append(statistics.mean(seconds))
                _, variant, samples = ROWS[row]
                if samples:
                    server.stop()
                    shown = hone_json(builds, variant, f"show {server.folder}/spool")
                    bursts[row] += shown["sampling"]["bursts"]
        say(f"layout {layout}: " + ", ".join(f"{row} {times[row][-1]:.3f} s" for row in rows))
    return times, bursts


def over(times: list[float], baseline: list[float]) -> list[float]:
    return [ours / theirs for ours, theirs in zip(times, baseline)]


def lasting(server: Server, seed: int) -> Job:
    return server.load(server.requests, seed)


def connecting(server: Postgres, seed: int) -> Job:
    return server.load(CONNECTIONS, seed, "-C")


def report_cost(builds: Builds, options: Options, connects: bool = False) -> None:
    rows = ["pgo", "control", *options.rows]
    times, bursts = time_rows(builds, rows, connecting if connects else lasting, options)
    requests = CONNECTIONS if connects else builds.server.requests
    title = f"{builds.name}, {'a new connection each time' if connects else 'lasting connections'}"
    print_header(title, "CPU time for a request", "Over stock PGO", "Bursts")
    for row in rows:
        each = f"{1e6 * statistics.geometric_mean(times[row]) / requests:.1f} µs"
        more = "" if row == "pgo" else cost(over(times[row], times["pgo"]), True)
        print_row(ROWS[row][0], each, more, bursts[row] or "")


def report_gain(builds: Builds, options: Options) -> None:
    rows = ["pgo", "control", "rebuilt"]
    times, _ = time_rows(builds, ["plain", *rows], lasting, options)
    speedups = {row: over(times["plain"], times[row]) for row in rows}
    print_header(builds.name, "Speedup over plain, in CPU time", "Beside the exact profile")
    for row in rows:
        share = "" if row == "pgo" else share_of_gain(speedups["pgo"], speedups[row])
        print_row(ROWS[row][0], with_interval(speedups[row]), share)
    overlap = hone_json(builds, "rebuilt", f"diff {builds.exact} {builds.exported}")["overlap"]
    print(f"\nThe traffic's profile overlaps the exact one by {overlap:.2f}.")


def hold_connections(stack: ExitStack, server: Postgres, seconds: float) -> None:
    """Each asks one query, and is then idle."""
    server.serve(server.load(server.requests))
    query = "SELECT abalance FROM pgbench_accounts WHERE aid = 1;"
    (server.folder / "idle.sql").write_text(f"{query}\n\\sleep {seconds:.0f} s\n")
    holder = server.pgbench(f"-n -c {IDLE_CONNECTIONS} -t 1 -f idle.sql")
    stack.enter_context(start(holder).killed_after())
    server.wait_until(lambda: len(server.tree.members()) > IDLE_CONNECTIONS, "Too few connected")


def report_idle(builds: Builds, options: Options) -> None:
    """CPU time is that of the processes that last, which leaves out autovacuum's workers."""
    rows, seconds = ["pgo", "sampled"], options.idle_seconds
    with ExitStack() as stack:
        servers = [stack.enter_context(running(builds, row)) for row in rows]
        for server in servers:
            hold_connections(stack, server, seconds + 600)
        time.sleep(SETTLING_SECONDS)
        trees = [server.tree for server in servers]
        before = [(clocks(tree.members()), clocks(tree.roots(detached=True))) for tree in trees]
        time.sleep(seconds)
        shares = [[f"{spent_since(part) / seconds:.4%}" for part in parts] for parts in before]
        memory = [tree.proportional_bytes() for tree in trees]
    title = f"{IDLE_CONNECTIONS} idle connections"
    print_header(title, "Share of a core", "The collector's part", "Proportional memory", "More")
    for row, share, size in zip(rows, shares, memory):
        more = "" if row == "pgo" else percent(size / memory[0])
        print_row(ROWS[row][0], *share, f"{size / 1e6:.1f} MB", more)


def report_spool(builds: Builds, options: Options) -> None:
    binary = builds.binary(options.sampled)
    with builds.spool_folder(options.sampled) as folder:
        with Postgres.running(binary, {"HONE_PROFILE_DIR": f"{folder}/spool"}) as server:
            output = server.serve(server.traffic(options.spool_seconds, "-C"))
        files = [path for path in (folder / "spool").rglob("*") if path.is_file()]
        size = sum(max(path.stat().st_size, 512 * path.stat().st_blocks) for path in files)
        added = run(f"{HONE} add spool 2>&1", folder)
    connections = output.split("actually processed: ")[1].split()[0]
    print_header("Seconds of `pgbench -C`", "Connections", "Files in the spool", "Size")
    print_row(options.spool_seconds, connections, len(files), f"{size / 1e6:.1f} MB")
    print(f"\n`hone add`, which names any loss, says:\n\n```\n{added}```")


def run_regression_suite(builds: Builds, binary: Path, env: dict[str, str]) -> str:
    """The schedule and the server's settings are those of PostgreSQL's `make check`."""
    tests = builds.folder / "plain" / "src" / "test" / "regress"
    results = builds.folder / "regression"
    shutil.rmtree(results, ignore_errors=True)
    results.mkdir()
    places = f"--bindir={PREFIX}/bin --inputdir={tests} --dlpath={tests} --outputdir={results}"
    driver = f"{WITHOUT_ROOT} {tests}/pg_regress {places} --schedule={tests}/parallel_schedule"
    give_away(results)
    with Postgres.running(binary, env, options="-c max_prepared_transactions=2") as server:
        output = server.serve(server.client(driver))
    return output.split("==\n")[-2].strip("=.\n ")


def report_suite(builds: Builds, options: Options) -> None:
    binary = builds.binary(options.sampled)
    print_header("Sampling", "PostgreSQL's regression suite", "Functions counted")
    for mode in ("on", "always"):
        with builds.spool_folder(options.sampled) as folder:
            env = {"HONE_PROFILE_DIR": f"{folder}/spool", "HONE_SAMPLE": mode}
            verdict = run_regression_suite(builds, binary, env)
            shown = hone_json(builds, options.sampled, f"show {folder}/spool")
        print_row(mode.capitalize(), verdict, shown["functions_run"])


def report_code(builds: Builds, options: Options) -> None:
    """Unlike the other times, those of builds are not paired."""
    print_header(builds.name, "Build, CPU time", "File", "Code")
    for variant in ("plain", "pgo", "sampled", "first"):
        binary = builds.binary(variant)
        sizes = (f"{size / 1e6:.2f} MB" for size in (binary.stat().st_size, code_bytes(binary)))
        print_row(VARIANTS[variant], f"{builds.build_seconds(variant):.0f} s", *sizes)


PARTS: dict[str, Callable[[Builds, Options], None]] = {
    "cost": report_cost,
    "connect": lambda builds, options: report_cost(builds, options, connects=True),
    "idle": report_idle,
    "gain": report_gain,
    "code": report_code,
    "spool": report_spool,
    "suite": report_suite,
}
NGINX_PARTS = {"cost", "gain", "code"}


def parse_options() -> Options:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    sampled, rows = ["first", "sampled"], ["sampled", "off", "first"]
    add("--servers", nargs="+", choices=SERVERS, default=list(SERVERS))
    add("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    add("--only-build", nargs="+", choices=VARIANTS, help="make these, and measure nothing")
    add("--reuse", nargs="+", choices=["exact", *VARIANTS], default=[], help="builds to keep")
    add("--jobs", type=int, default=len(os.sched_getaffinity(0)), help="of a build")
    add("--layouts", type=int, default=8, help="at least 2")
    add("--repeats", type=int, default=2, help="loads of about a second, for each layout")
    add(
        "--turn",
        type=float,
        default=SLICE_SECONDS,
        help="seconds for which each load runs at a time",
    )
    add("--rows", nargs="+", choices=rows, default=rows, help="whose cost is measured")
    add("--traffic-from", choices=sampled, default="first", help="for the rebuild")
    add("--traffic-seconds", type=int, default=60)
    add("--sampled", choices=sampled, default="first", help="for the spool and the suite")
    add("--idle-seconds", type=int, default=30)
    add("--spool-seconds", type=int, default=600)
    add("--settings", nargs="+", default=[], metavar="NAME=VALUE")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    use_settings(options.settings)
    # The servers have sessions of their own, so only an orderly exit stops them.
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: sys.exit("Stopped."))
    for name in options.servers:
        traffic = options.traffic_from, options.traffic_seconds
        builds = Builds(SERVERS[name], options.layouts, options.jobs, *traffic, set(options.reuse))
        for variant in options.only_build or []:
            builds.binary(variant)
        for part in [] if options.only_build else options.parts:
            if name == "postgres" or part in NGINX_PARTS:
                PARTS[part](builds, options)
                print(flush=True)


if __name__ == "__main__":
    main()
