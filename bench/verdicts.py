"""How often `hone bench` is wrong about identical binaries, and finds a planted 3% difference."""

import argparse
import json
import shutil
import statistics

from common import HONE, WORK, WORKLOADS, print_header, print_row, run, say

STEPS = 10_000_000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--comparisons", type=int, default=20)
    options = parser.parse_args()
    folder = WORK / "verdicts"
    folder.mkdir(parents=True, exist_ok=True)
    run(f"cc -O2 {WORKLOADS}/spin.c -o a", folder)

    print_header("Comparison", "Called different", "Target", "Median speedup", "Median rounds")
    for name, steps, wanted, target in (
        ("Identical binaries", STEPS, ("faster", "slower"), "at most 1 in 20"),
        ("3% more work", STEPS * 103 // 100, ("slower",), "at least 18 in 20"),
    ):
        results = []
        for _ in range(options.comparisons):
            (folder / "b").unlink(missing_ok=True)
            shutil.copy(folder / "a", folder / "b")
            result = json.loads(run(f"{HONE} bench --json './a {STEPS}' './b {steps}'", folder))
            say(
                f"  {name}: {result['verdict']}, {result['speedup']:.3f}, {result['rounds']} rounds"
            )
            results.append(result)
        print_row(
            name,
            f"{sum(result['verdict'] in wanted for result in results)} of {len(results)}",
            target,
            f"{statistics.median(result['speedup'] for result in results):.3f}",
            f"{statistics.median(result['rounds'] for result in results):.0f}",
        )


if __name__ == "__main__":
    main()
