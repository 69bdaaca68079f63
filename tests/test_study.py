import csv
import json
import signal
import subprocess

import pytest

from support import HONE, need_plugin

PROJECT = "--build '$CC -O2 router.c -o router' --run './router 3000000 9' --train './router 20000'"
QUICK = f"study {PROJECT} --budget 0.1"


@pytest.fixture(autouse=True)
def project(here, cc):
    if "clang" in cc:
        need_plugin(cc)
    here.copy("single")


def test_a_study_measures_each_rate_and_leaves_the_plain_build(here):
    here.sh("$CC -O2 router.c -o plain")
    study = here.json(f"{QUICK} --bursty 40%,0.05 --uniform 1/100,1e-9,1/100000 -o results")
    assert here.bytes("router") == here.bytes("plain")
    assert json.loads(here.bytes("results/study.json")) == study
    assert study["exact"]["weighted_accuracy"] == 1 > study["training"]["weighted_accuracy"]
    assert [point["rate"] for point in study["bursty"]["rates"]] == [0.05, 0.4]
    assert study["bursty"]["rates"][1]["bursts"] > 0

    nothing, sparse, dense = study["uniform"]["rates"]
    assert nothing["counts"] < sparse["counts"] < dense["counts"]
    assert sparse["raw"]["coverage"] < sparse["rectified"]["coverage"]
    assert study["uniform"]["rate_with_accuracy"]["weighted"] > 0
    assert (study["uniform"]["lowest_rate"]["raw"] is None) or study["gains"]

    rows = list(csv.DictReader((here / "results" / "study.csv").open()))
    assert len(rows) == 2 + 2 * 5 and rows[-1]["repair"] == "flow"
    assert float(rows[-1]["speedup"]) == pytest.approx(dense["rectified"]["speedup"], abs=1e-4)


def test_an_interrupted_study_resumes_unless_the_program_has_changed(here):
    command = f"{QUICK} --bursty none --uniform 1/1000,1/100"
    hone = subprocess.Popen(
        f"exec {HONE} {command}",
        shell=True,
        cwd=here.path,
        env=here.env,
        stderr=subprocess.PIPE,
        text=True,
    )
    next(line for line in hone.stderr if "(4 of 6)" in line)
    hone.send_signal(signal.SIGINT)
    assert "resumes the study" in hone.communicate()[1] and hone.returncode == 130
    assert here.json(command)["resumed"] in (3, 4)

    result = here.hone(command)
    assert "Building and timing" not in result.stderr and "Rank correlation" in result.stdout
    here.sh("sed -i s/1664525/22695477/ router.c")
    result = here.hone(f"--json {QUICK} --bursty none --uniform none")
    assert "the program has changed" in result.stderr and json.loads(result.stdout)["resumed"] == 0


@pytest.mark.parametrize("cc", ["gcc-12"])
def test_gcc_is_refused_with_the_way_forward(here, cc):
    assert "needs Clang 19 or 22" in here.hone(QUICK, 1).stderr


@pytest.mark.parametrize("rates", ["2", "0", "1%,", "a", "1/0", "1%,0.01"])
def test_bad_rates_are_refused(here, rates):
    assert "--bursty" in here.hone(f"{QUICK} --bursty {rates}", 2).stderr
