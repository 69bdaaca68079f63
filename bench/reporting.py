"""How long `hone report` takes to write and to open, with 50,000 functions that all ran."""

import random
import statistics
import tempfile
import time
from pathlib import Path

from browser import Browser
from common import HONE, WORK, print_header, print_row, wall_seconds
from raw_profile import Function, Target

FUNCTIONS = 50_000
ROUNDS = 5


def mangled(index: int) -> str:
    """A method that takes a string and a vector, so that its readable name has about 200 bytes."""
    parts = ["engine", f"Component{index // 20}", f"handle_request_{index}"]
    string = "RKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"
    return "_ZN" + "".join(f"{len(part)}{part}" for part in parts) + f"E{string}RSt6vectorIiSaIiEE"


def write_profile(path: Path, seed: int) -> None:
    chance = random.Random(seed)
    functions = []
    for index in range(FUNCTIONS):
        heat = 1 + 10**9 // (index + 1)
        counts = [chance.randint(1, heat) for _ in range(2 + index % 14)]
        targets = [((index + k) % FUNCTIONS, chance.randint(1, heat)) for k in range(1 + index % 7)]
        functions.append(Function(mangled(index), index, counts, [targets] * (index % 5 == 0)))
    path.write_bytes(Target().image(functions))


def time_page(page: Path) -> tuple[float, float]:
    """Seconds until it is painted in a browser that has shown only a blank page, and until its
    first search is."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        browser = Browser(Path(scratch))
        try:
            (Path(scratch) / "blank.html").write_text("<!doctype html><p>.")
            browser.open(Path(scratch) / "blank.html")
            started = time.perf_counter()
            browser.open(page)
            opened = time.perf_counter()
            browser.press("/")
            browser.call("Input.insertText", text=f"handle_request_{FUNCTIONS - 1}")
            browser.wait_for_paint()
            searched = time.perf_counter()
            status = browser.evaluate("document.querySelector('#functions .pager').textContent")
            assert f"of 1 that match, of {FUNCTIONS:,}" in status and not browser.complaints()
        finally:
            browser.close()
    return opened - started, searched - opened


def main() -> None:
    folder = WORK / "reporting"
    folder.mkdir(parents=True, exist_ok=True)
    write_profile(folder / "a.profraw", 1)
    write_profile(folder / "b.profraw", 2)
    print_header("Profiles", "Writing", "Size", "Opening (target: 2 s)", "Slowest", "First search")
    for inputs in (["a.profraw"], ["a.profraw", "b.profraw"]):
        page = folder / "report.html"
        writing = wall_seconds(f"{HONE} report {' '.join(inputs)} -o {page.name}", folder)
        opening, searching = zip(*(time_page(page) for _ in range(ROUNDS)))
        print_row(
            f"{len(inputs)} of {FUNCTIONS:,} functions",
            f"{writing:.2f} s",
            f"{page.stat().st_size / 1e6:.1f} MB",
            f"{statistics.median(opening):.2f} s",
            f"{max(opening):.2f} s",
            f"{statistics.median(searching):.2f} s",
        )


if __name__ == "__main__":
    main()
