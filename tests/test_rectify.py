import random
import re
import shutil
import struct

import pytest
from rectifying_builds import thin

from oracles import gcov_counts
from sampled import read_functions
from support import GCCS, need_plugin, sibling

BUILD = "$CC -O2 -Werror router.c -o router"
both_methods = pytest.mark.parametrize("method", ["flow", "paper"])


def counters(folder, profile):
    return {
        name.split(";")[-1]: counts
        for (name, _), (counts, _) in read_functions(folder, profile).items()
    }


def train(folder, suffix=".proftext"):
    folder.copy("single").hone(f"build --instrument -- {BUILD}")
    folder.hone(f"run -o training{suffix} -- ./router 20000")
    folder.hone(f"run -o exact{suffix} -- ./router 300000 9")


def write_sample(folder, rate=1e-3):
    text = (folder / "exact.proftext").read_text()
    (folder / "sample.proftext").write_text(thin(text, rate, random.Random(1)))


def overlap(folder, profile, exact="exact.proftext"):
    return folder.json(f"diff {exact} {profile}")["overlap"]


def test_the_papers_rule_on_counters(here):
    here.write_text_profile("training", f=[7, 7, 7, 3, 0, 0, 9], g=[7, 7], h=[2, 0], k=[5, 5])
    here.write_text_profile("sample", f=[10, 0, 3, 0, 0, 4, 50], g=[0, 0], k=[2, 3], m=[6])
    result = here.json("rectify sample --train training --method paper -o out.proftext")
    # (10 + 1 + 3) / 3 rounds to 5; equal counts of different functions are no group.
    assert counters(here, "out.proftext") == {
        "f": [5, 5, 5, 1, 0, 4, 50],
        "g": [1, 1],
        "h": [1, 0],
        "k": [3, 3],
        "m": [6],
    }
    assert (result["scale"], result["equalities"], result["unmapped"]) == (1, 2, 5)


def test_flow_keeps_an_equality_only_where_the_sample_allows(here):
    here.write_text_profile("training", f=[500, 500, 900, 900, 1])
    here.write_text_profile("sample", f=[96, 104, 1000, 20, 0])
    here.hone("rectify sample --train training --assume sampled -o out.proftext")
    a, b, c, d, rare = counters(here, "out.proftext")["f"]
    assert a == b and c > 20 * d and 0 < rare < a / 100


@both_methods
@pytest.mark.parametrize("cc", ["clang-19", "clang-22"])
def test_a_sparse_profile_is_repaired_and_clang_takes_it(here, cc, method):
    need_plugin(cc)
    train(here)
    write_sample(here)
    assert "set_up" not in counters(here, "sample.proftext")
    result = here.json(
        f"rectify sample.proftext --train training.proftext --method {method} -o out"
    )
    assert (result["taken"], result["unmapped"]) == ("sampled", 0) and result["revived"] >= 1
    assert {"set_up", "lost"} <= set(counters(here, "out"))
    assert overlap(here, "out") > 0.9 > overlap(here, "training.proftext")
    again = here.json("rectify out --train training.proftext --assume exact -o again")
    assert again["balanced"] == 0
    if method == "flow":
        assert (
            "lost"
            in here.sh(
                f"{sibling(cc, 'llvm-profdata')} show --function=main --ic-targets out"
            ).stdout
        )
    assert here.use("out", BUILD)["profile_applied"] == 1
    here.sh(f"{BUILD} -fprofile-use=out")


def thin_gcda(path, one_in):
    data, at, pick = bytearray(path.read_bytes()), 12, random.Random(1)
    unit = 4 if data[7:5:-1] == b"B1" else 1
    at += 4 if unit == 1 else 0
    while at + 8 <= len(data):
        tag, length = struct.unpack_from("<Ii", data, at)
        size = max(length, 0) * unit
        for place in range(at + 8, at + 8 + size, 8) if tag == 0x01A10000 else ():
            (count,) = struct.unpack_from("<Q", data, place)
            struct.pack_into(
                "<Q", data, place, sum(pick.random() * one_in < 1 for _ in range(count))
            )
        at += 8 + size
    path.write_bytes(data)


@both_methods
@pytest.mark.parametrize("cc", [GCCS[0], "gcc-12", GCCS[-1]])
def test_gcc_takes_a_repaired_profile_without_correcting_it(here, cc, method):
    train(here, "")
    shutil.copytree(here / "exact", here / "sample")
    (gcda,) = (here / "sample").glob("*.gcda")
    thin_gcda(gcda, 1000)
    result = here.json(f"rectify sample --train training --method {method} -o out")
    assert (result["taken"], result["unmapped"]) == ("sampled", 0)
    counts = gcov_counts(here, sibling(cc, "gcov-dump"), f"out/{gcda.name}")
    assert all(set(values) != {"0"} for key, values in counts.items() if key[1] == "arcs")
    assert overlap(here, "out", "exact") > 0.9
    # Without -fprofile-correction, counts that break flow or disagree with values are errors.
    here.sh(f"cp out/{gcda.name} router.gcda && {BUILD} -fprofile-use -Wmissing-profile")
    assert here.use("out", BUILD)["profile_applied"] == 1


def test_stock_gcc_folders_bring_their_own_notes(here):
    here.copy("single")
    for name, arguments in ("training", "20000"), ("sample", "300000 9"):
        here.sh(
            f"gcc-12 -O2 -fprofile-generate -ftest-coverage router.c -o router"
            f" && ./router {arguments}"
        )
        here.sh(f"mkdir {name} && mv router.gc* {name}")
    thin_gcda(here / "sample" / "router.gcda", 1000)
    assert here.json("rectify sample --train training -o out")["unmapped"] == 0


@pytest.mark.parametrize("cc", ["clang-19", "gcc-12"])
def test_an_exact_profile_comes_out_unchanged(here, cc):
    train(here, "")
    for exact, prior in ("exact", "training"), ("training", "exact"), ("exact", "exact"):
        assert "nothing was changed" in here.hone(f"rectify {exact} --train {prior} -o out").stdout
        here.sh(f"diff -r {exact} out && rm -r out")


@pytest.mark.parametrize("cc", ["clang-19", "clang-22"])
def test_llvms_own_samples_are_repaired(here, cc):
    need_plugin(cc)
    train(here)
    here.sh(f"{BUILD} -fprofile-generate -mllvm -sampled-instrumentation -o stock")
    here.sh("LLVM_PROFILE_FILE=sample.profraw ./stock 3000000 9")
    result = here.json("rectify sample.profraw --train training.proftext -o out")
    assert (result["taken"], result["unmapped"]) == ("sampled", 0)
    assert here.json("diff exact.proftext out")["coverage"] == 1
    assert here.json("diff exact.proftext sample.profraw")["coverage"] < 1


def test_a_map_may_come_from_a_binary_and_its_lack_is_told(here, there):
    train(here)
    write_sample(here)
    command = f"rectify {here / 'sample.proftext'} --train {here / 'training.proftext'} -o out"
    assert "have no program map" in there.hone(command).stderr
    assert there.json(f"{command} --map {here / 'router'}")["unmapped"] == 0
    assert "holds no program map" in there.hone(f"{command} --map /bin/true", 1).stderr


def test_it_says_whether_there_are_samples_enough(here):
    train(here)
    for rate, verdict in (1e-5, "Too few samples"), (1e-2, "Enough samples"):
        write_sample(here, rate)
        assert (
            verdict in here.hone("rectify sample.proftext --train training.proftext -o out").stdout
        )


def test_the_production_loop_repairs_by_itself(here, cc):
    need_plugin(cc)
    train(here)
    earlier = "training.proftext"
    for round in "123":
        here.hone(f"build --sample --use {earlier} -- {BUILD}")
        here.sh(f"HONE_PROFILE_DIR=spool{round} HONE_SAMPLE_RATE=0.1 ./router 20000000 9")
        here.hone(f"add --label {round} spool{round}")
        earlier = f"round{round}"
        repair = here.json(f"merge --label {round} -o {earlier}")["rectified"]
        assert (repair["taken"], repair["unmapped"]) == ("bursts", 0)
        assert here.json(f"diff training.proftext {earlier}")["coverage"] == 1
        assert overlap(here, earlier) > 0.8

    # A burst may meet any code that runs, but with this skew nothing calls local().
    here.sh("HONE_PROFILE_DIR=spool4 HONE_SAMPLE_RATE=0.1 ./router 20000000 1")
    here.hone("add --label 4 spool4")
    assert here.json("merge --label 4 --no-rectify -o raw")["rectified"] is None
    assert here.json("diff exact.proftext raw")["coverage"] < 1


def test_a_prior_from_another_folder_applies(here, there):
    there.copy("single").hone(f"build --instrument -- $CC -O2 '{there / 'router.c'}' -o router")
    there.hone("run -o prior -- ./router 20000")
    train(here)
    write_sample(here)
    here.hone(f"rectify sample.proftext --train '{there / 'prior'}' -o out")
    assert {name for name, _ in read_functions(here, "out")} == {
        name for name, _ in read_functions(here, "exact.proftext")
    }


def test_other_programs_and_kinds_are_refused(here):
    train(here)
    here.train("$CC -O2 tally.c -o tally", "./tally", "tally.profdata")
    here.train("gcc-12 -O2 router.c -o router", "./router 100", "gcc")
    message = here.hone("rectify exact.proftext --train tally.profdata -o out", 1).stderr
    assert re.search(
        r"exact.proftext \(.*\) and tally.profdata \(.*churn.*\) are profiles of different",
        message,
    )
    message = here.hone("rectify exact.proftext --train gcc -o out", 1).stderr
    assert all(word in message for word in ("exact.proftext", "LLVM IR", "gcc", "GCC"))
    assert not (here / "out").exists()


@pytest.mark.parametrize(
    "arguments, message",
    [
        ("a -o b", "--train"),
        ("a --train b", "-o"),
        ("--train a -o b", "name one"),
        ("a --train b -o c --method best", "flow or paper"),
        ("a --train b -o c --assume so", "exact or sampled"),
    ],
)
def test_wrong_usage(here, arguments, message):
    assert message in here.hone(f"rectify {arguments}", 2).stderr
