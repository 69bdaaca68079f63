"""Fuzzes each reader, starting from fresh profiles. `make fuzz` builds the targets and runs it."""

import argparse
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from seeds import READERS, write_seeds
from support import Folder


def fuzz(build, reader, seconds):
    work = build / "campaign"
    corpus = work / "corpus" / reader
    corpus.mkdir(parents=True, exist_ok=True)
    command = [
        build / f"fuzz_{reader}",
        f"-max_total_time={seconds}",
        f"-max_len={65536 if reader == 'store' else 16384}",
        "-timeout=10",
        "-malloc_limit_mb=64",
        f"-artifact_prefix={work}/{reader}-",
        corpus,
        work / "seeds" / reader,
    ]
    log = work / f"{reader}.log"
    with log.open("w") as output:
        status = subprocess.run(command, stderr=output).returncode
    last = log.read_text(errors="replace").splitlines()[-1]
    print(f"{reader}: {f'FAILED, see {log}' if status else last}", flush=True)
    return status


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a folder configured with -DHONE_FUZZ=ON")
    parser.add_argument("readers", nargs="*", default=READERS)
    parser.add_argument("--seconds", type=int, default=600, help="for each reader")
    options = parser.parse_args()
    build = options.build.resolve()
    shutil.rmtree(build / "campaign" / "seeds", ignore_errors=True)
    write_seeds(Folder(build / "campaign" / "seeds", "clang-19"))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        failed = list(pool.map(lambda name: fuzz(build, name, options.seconds), options.readers))
    sys.exit(any(failed))


if __name__ == "__main__":
    main()
