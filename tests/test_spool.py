"""Reading the runtime's files."""

import json
import re

import pytest
from hosts import files, install
from spool_file import BAD_SETTING, BRANCH, FULL_RATE, THREADED, Sampled, name_id, sampled_file

PERCENT = FULL_RATE // 100


def write(folder, name, *functions, **header):
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_bytes(sampled_file(functions, **header))


def counters(folder, path):
    folder.hone(f"merge -o all.proftext {path}")
    records = re.findall(
        r"(.*)\n# Func Hash:\n(?:.*\n){3}# Counter Values:\n([\d\n]+)",
        (folder / "all.proftext").read_text(),
    )
    return {name: list(map(int, counts.split())) for name, counts in records}


def test_exact_counts_stay_as_they_are_unless_threads_broke_their_flow(here):
    functions = [Sampled("racy", (100, 104), BRANCH), Sampled("cold", (0, 0))]
    write(here, "alone.hraw", *functions, copies=2)
    write(here, "threads.hraw", *functions, flags=THREADED)
    assert counters(here, "alone.hraw") == {"racy": [100, 104], "cold": [0, 0]}
    calls, taken = counters(here, "threads.hraw")["racy"]
    assert 100 <= taken <= calls <= 104


def test_bursts_leave_nothing_cold_and_give_a_loop_its_entry(here):
    inside = Sampled("inside", (5000, 0), switches=[(3, 4, 4)])
    write(here, "a.hraw", inside, Sampled("unseen", (0, 0)), rate=PERCENT)
    assert counters(here, "a.hraw") == {"inside": [pytest.approx(5000, abs=1), 1]}


def test_a_discarded_variant_of_an_inline_function_is_not_called_cold(here):
    write(here, "a.hraw", Sampled("f", (0, 0), hash=2), Sampled("f", (9, 1)))
    assert here.json("show a.hraw")["functions"] == 1


def test_functions_that_are_left_keep_their_earlier_share(here):
    left = [Sampled("big", (9000, 1000), left=True), Sampled("small", (2, 1), left=True)]
    write(here, "a.hraw", Sampled("f", (90, 10), earlier_weight=10000), *left, rate=PERCENT)
    assert counters(here, "a.hraw") == {"f": [90, 10], "big": [90, 10], "small": [1, 1]}
    assert here.json("show a.hraw")["sampling"]["functions_left"] == 2


def test_values_without_room_are_unknown_targets(here):
    caller = Sampled("f", (9, 1), calls=[({"g": 6}, 3)])
    write(here, "a.hraw", caller, Sampled("g", (0, 0)), rate=PERCENT)
    [site] = here.json("show --function f a.hraw")["matches"][0]["call_targets"]
    assert [(value["name"], value["count"]) for value in site["values"]] == [("g", 6), (None, 3)]
    assert "3 values that found no room" in here.hone("show a.hraw").stdout


def test_the_record_of_sampling_survives_each_format(here):
    stamp = json.dumps({"compiler": "clang 19.1.7", "optimization": "-O2"}).encode() + b"\0"
    for process in (1, 2):
        function = Sampled("a.c;f", (9, 1), calls=[({}, 2)])
        write(
            here,
            f"s/{process}.hraw",
            function,
            rate=process * PERCENT,
            process=process,
            stamp=stamp,
        )
    here.hone("merge -o a.profdata s")
    here.hone("merge --for clang-14 -o b.proftext a.profdata")
    shown = here.json("show b.proftext")
    assert (shown["compiler"], shown["binary_ids"]) == ("clang 19.1.7", ["abcd"])
    assert shown["values_dropped"] == 4
    assert shown["sampling"] == {
        "files": 2,
        "bursts": 10,
        "least_rate": 0.01,
        "most_rate": 0.02,
        "sampled_seconds": 0.03,
        "elapsed_seconds": 2,
        "functions_left": 0,
    }
    assert "10 bursts at a rate of 1% to 2%" in here.hone("show b.proftext").stdout


def test_only_the_latest_copy_of_a_file_counts(here):
    write(here, "s/a.hlive", Sampled("f", (1, 1)))
    write(here, "s/a.hraw", Sampled("f", (20, 1)))
    write(here, "s/b.hlive", Sampled("f", (300, 1)), process=2, elapsed=9)
    write(here, "s/c.hlive", Sampled("f", (2, 1)), process=2, elapsed=8)
    write(here, "s/d.hpart", Sampled("f", (4000, 1)), process=3)
    assert counters(here, "s") == {"f": [320, 2]}
    assert counters(here, "s/a.hlive") == {"f": [1, 1]}
    (here / "s/a.hlive").unlink()
    assert counters(here, "s/a.hlive") == {"f": [20, 1]}, "it was sealed since the shell listed it"


def test_many_files_with_one_trouble_give_one_warning(here):
    for process in range(50):
        write(here, f"s/{process}.hraw", Sampled("f", (1, 1)), process=process, flags=BAD_SETTING)
    stderr = here.hone("merge -o out s").stderr
    assert stderr.count("warning") == 1 and "s/0.hraw and 49 more: the program ignored" in stderr


def test_damage_is_placed(here):
    whole = sampled_file([Sampled("f", (1, 1)), Sampled("wild", (1 << 60, 1))])
    (here / "cut.hraw").write_bytes(whole[:-9])
    (here / "wild.hraw").write_bytes(whole)
    assert "cut.hraw: at offset" in here.hone("show cut.hraw", status=1).stderr
    assert "left out wild" in here.hone("show wild.hraw").stderr


def test_a_damaged_name_is_not_believed(here):
    install(here, "sample").sh("HONE_PROFILE_DIR=spool ./host work")
    [path] = files(here)
    whole, rare = path.read_bytes(), name_id("host.c;rare").to_bytes(8, "little")
    (here / "swapped.hraw").write_bytes(whole.replace(rare, bytes(reversed(rare))))
    assert "wanted the name of the id" in here.hone("show swapped.hraw", status=1).stderr
    (here / "cut.hraw").write_bytes(whole[:-9])
    assert "the names" in here.hone("show cut.hraw", status=1).stderr
