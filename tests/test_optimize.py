"""`hone optimize` and `hone bench`. Times here come from sleeps that differ severalfold; how well
small differences are told apart is measured in bench/."""

import json
import os
import shutil
import signal
import subprocess
import time

import pytest
from support import HONE, ROOT, both_families

BUILD = "--build 'bin/cc -O2 moods.c -o moods'"


@pytest.fixture
def moods(here):
    return here.copy("single").marking_compiler(
        '[ -z "$BREAK" ] || case "$*" in *moods.c*$BREAK*) echo "broken here" >&2; exit 1 ;; esac'
    )


def optimize(folder, arguments, status=0):
    result = folder.hone(f"optimize --json --budget 10 {arguments}", status)
    return json.loads(result.stdout), result.stderr


def is_optimized(folder):
    assert not folder.is_instrumented("moods")
    return folder.sh("./moods 0 0 output").stdout == "1\n"


@both_families
def test_the_example_builds_behaves_and_can_be_built_again(here, cc):
    shutil.copytree(ROOT / "examples" / "wordfreq", here.path, dirs_exist_ok=True)
    result = here.json("optimize --budget 1 --build 'make -j2' --run './wordfreq 500'")
    assert result["profile_applied"] == 1
    assert [(c["name"], c["built"], c["rejected"]) for c in result["candidates"]] == [
        ("pgo", True, False),
        ("pgo+lto", True, False),
    ]
    kept = here.bytes("wordfreq")
    assert "up to date" in here.sh("make").stdout

    flags = {"plain": "", "pgo": "--use {profile}", "pgo+lto": "--use {profile} --lto"}
    again = f"build {flags[result['kept']].format(**result)} -- make -j2"
    assert here.json(again)["compiled"] == 0
    here.sh("make clean")
    here.hone(again)
    assert here.bytes("wordfreq") == kept


@both_families
def test_a_faster_build_is_kept(moods, cc):
    before = moods.files()
    result, _ = optimize(moods, f"{BUILD} --run './moods 120 30' --check './moods 60 20'")
    assert result["kept"].startswith("pgo") and is_optimized(moods)
    low, high = result["interval"]
    assert 1 < low <= result["speedup"] <= high
    assert moods.files() == before | {"moods"}
    assert [run["label"] for run in moods.json("list")["runs"]] == ["train"]


def test_a_slower_build_is_not(moods):
    text = moods.hone(f"optimize --no-lto --budget 10 {BUILD} --run './moods 30 120'").stdout
    assert "Kept the plain build" in text and "slower than the plain build" in text
    assert not is_optimized(moods)


def test_a_regression_on_a_check_keeps_the_plain_build(moods):
    result, _ = optimize(moods, f"{BUILD} --run './moods 120 30' --check './moods 30 120'")
    assert result["kept"] == "plain" and not is_optimized(moods)
    for candidate in result["candidates"]:
        assert candidate["checks"][0]["verdict"] == "slower"
        assert "./moods 30 120" in candidate["reason"]


@pytest.mark.parametrize(
    "workloads, cause",
    [
        ("--run './moods 20 0 output'", "(stdout)"),
        ("--run './moods 20 0 output >&2'", "(stderr)"),
        ("--run './moods 20 0 output > result.txt'", "(result.txt)"),
        ("--run './moods 20 0 status'", "status 1"),
        ("--run './moods 20 0' --check './moods 0 0 output'", "(stdout)"),
        ("--run './moods 0 0 varying; ./moods 20 0 status'", "status 1"),
    ],
)
def test_a_build_that_behaves_differently_is_rejected(moods, workloads, cause):
    result, _ = optimize(moods, f"--no-lto {BUILD} {workloads}")
    assert result["kept"] == "plain" and not is_optimized(moods)
    assert result["candidates"][0]["rejected"] and cause in result["candidates"][0]["reason"]


@pytest.mark.parametrize("noise", ["./moods 0 0 varying", "date +%s"])
def test_output_that_varies_by_itself_is_not_compared(moods, noise):
    result, stderr = optimize(moods, f"--no-lto {BUILD} --run '{noise}; ./moods 120 30'")
    assert result["kept"] == "pgo"
    assert stderr.count("varies from run to run") == 1


def test_a_copy_that_the_build_makes_is_swapped_too(moods):
    build = "--build 'bin/cc -O2 moods.c -o linked && strip linked -o moods'"
    result, _ = optimize(moods, f"--no-lto {build} --run './moods 120 30'")
    assert result["kept"] == "pgo" and is_optimized(moods)


def test_what_is_made_from_the_program_comes_from_the_kept_build(moods):
    (moods / "Makefile").write_text(
        "moods.gz: moods\n\tgzip -kf moods\nmoods: moods.c\n\tbin/cc -O2 moods.c -o moods\n"
    )
    result, _ = optimize(moods, "--no-lto --build make --run './moods 20 0 output'")
    assert result["kept"] == "plain" and not is_optimized(moods)
    moods.sh("gzip -dc moods.gz | cmp - moods")


def test_after_a_failure_the_next_build_is_plain_throughout(here):
    here.copy("shapes")
    optimize(here, "--build make --run './shapes && ! grep -q llvm_prf shapes'", status=1)
    assert not any(map(here.is_instrumented, ["shapes", "libshapes.a", "app/main.o"]))
    assert here.sh("make").stdout.count(" -c ") == 4


def test_a_copy_out_of_reach_is_an_error_not_a_verdict(moods):
    build = "--build 'bin/cc -O2 moods.c -o moods && cp moods ..'"
    result, _ = optimize(moods, f"{build} --run '../moods 20 0'", status=1)
    assert "runs a copy" in result["error"]


def test_a_failed_lto_build_leaves_pgo_in_the_race(moods):
    moods.env["BREAK"] = "-flto"
    result, stderr = optimize(moods, f"{BUILD} --run './moods 120 30'")
    assert result["kept"] == "pgo" and "broken here" in stderr


@pytest.mark.parametrize("flag", ["-fprofile-generate", "-fprofile-use"])
def test_a_failed_build_cites_its_log_and_restores_the_plain_one(moods, flag):
    moods.env["BREAK"] = flag
    build = "--build 'rm -f moods; bin/cc -O2 moods.c -o moods'"
    result, _ = optimize(moods, f"{build} --run './moods 20 0'", status=1)
    log = result["error"].split("The log is ")[1].splitlines()[0]
    assert "broken here" in result["error"] and "broken here" in open(log).read()
    assert not is_optimized(moods)


def test_a_failed_workload_cites_its_log(moods):
    result, _ = optimize(moods, f"{BUILD} --run 'echo no input >&2; exit 4'", status=1)
    assert "status 4" in result["error"] and "| no input" in result["error"]
    assert "run-1.plain.stderr" in result["error"]


def test_a_workload_that_runs_something_else_is_an_error(moods):
    result, _ = optimize(moods, f"{BUILD} --run 'sleep 0.02'", status=1)
    assert "wrote no profile" in result["error"] and not is_optimized(moods)


def test_cleaning_may_fail_only_before_the_first_build(moods):
    arguments = f"--no-lto {BUILD} --run './moods 120 30'"
    assert optimize(moods, f"{arguments} --clean 'rm moods'")[0]["kept"] == "pgo"
    assert "cleaning failed" in optimize(moods, f"{arguments} --clean false", status=1)[0]["error"]
    assert not is_optimized(moods)


def test_a_project_built_without_hone_needs_clean(here):
    here.copy("shapes").sh("make")
    arguments = "--no-lto --budget 0.1 --build make --run ./shapes"
    assert "--clean" in here.hone(f"optimize {arguments}", status=1).stderr
    assert here.json(f"optimize {arguments} --clean 'make clean'")["profile_applied"] == 1
    assert here.json(f"optimize {arguments}")["profile_applied"] == 1


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_ends_the_workload_and_restores_the_plain_build(moods, number):
    moods.env["TMPDIR"] = str(moods / "tmp")
    (moods / "tmp").mkdir()
    stall = (
        "./moods; if grep -q llvm_prf moods; then echo $$ > pid.new; mv pid.new pid; sleep 200; fi"
    )
    process = subprocess.Popen(
        [HONE, "optimize", "--build", "bin/cc -O2 moods.c -o moods", "--run", stall],
        cwd=moods.path,
        env=moods.env,
        stderr=subprocess.PIPE,
        text=True,
    )
    while not (moods / "pid").exists():
        assert process.poll() is None
        time.sleep(0.02)
    process.send_signal(number)
    stderr = process.communicate(timeout=60)[1]
    assert process.returncode == 128 + number
    assert "interrupted" in stderr and "optimize-logs" in stderr
    assert not os.path.exists(f"/proc/{int(moods.bytes('pid'))}")
    assert not is_optimized(moods) and not list((moods / "tmp").iterdir())


@pytest.mark.parametrize("a, b, verdict", [(0.12, 0.03, "faster"), (0.03, 0.12, "slower")])
def test_bench_gives_the_speedup_of_the_second_command(here, a, b, verdict):
    result = here.json(f"bench --budget 5 'sleep {a}' 'echo noise; sleep {b}'")
    assert result["verdict"] == verdict
    assert result["interval"][0] <= result["speedup"] <= result["interval"][1]
    assert (result["speedup"] > 1) == (a > b)


def test_bench_refuses_to_time_a_failure(here):
    here.env["TMPDIR"] = str(here.path)
    stderr = here.hone("bench true 'echo why >&2; false'", status=1).stderr
    assert "status 1" in stderr and "| why" in stderr
