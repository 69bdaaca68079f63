"""Damaged and foreign files, limits, and failing disks."""

import re
import struct
import subprocess
import zlib
from pathlib import Path

import pytest
from kinds import collect
from raw_profile import Function, Target, padded, uleb128
from seeds import READERS, write_seeds
from support import CORPUS, HONE, ROOT, both_families, sibling

FUNCTIONS = [Function("f", 1, [3, 4]), Function("g", 2, [5])]
GOOD = Target().image(FUNCTIONS)
PLACED = r"(at offset|line) \d+: wanted .*, found"


def patched(data, offset, value):
    return data[:offset] + struct.pack("<Q", value) + data[offset + 8 :]


def refusal(folder, data):
    (folder / "bad").write_bytes(data)
    return folder.hone("merge -o out bad", status=1).stderr


def test_a_bad_file_is_named_and_the_old_output_survives(here):
    for name, data in (("good", GOOD), ("cut", GOOD[:200]), ("empty", b"")):
        (here / f"{name}.profraw").write_bytes(data)
    (here / "out").write_text("old")
    stderr = here.hone("merge -o out good.profraw cut.profraw", status=1).stderr
    assert re.search(f"cut.profraw: {PLACED}", stderr)
    assert "empty.profraw: the file is empty" in here.hone("merge -o out empty.*", status=1).stderr
    assert "nothing was written" in here.hone("merge --skip-bad -o out [ce]*", status=1).stderr
    assert here.bytes("out") == b"old"

    result = here.hone("merge --skip-bad -o out *.profraw")
    assert re.findall(r"skipped (\w+)", result.stderr) == ["cut", "empty"]
    result = here.json("merge --skip-bad -o out *.profraw")
    assert (result["inputs"], result["skipped"], result["counts"]) == (1, 2, 12)


def test_damage_has_the_same_effect_after_a_sound_run_of_the_same_binary(here):
    """The second run of a binary takes a shorter way, which must overlook nothing."""
    sound = Target().image([Function("caller", 3, [9], [[(1, 5), (2, 4)]]), *FUNCTIONS])
    (here / "sound").write_bytes(sound)
    refused = set()
    for offset in range(128, len(sound)):
        damaged = bytearray(sound)
        damaged[offset] ^= 8
        (here / "damaged").write_bytes(damaged)
        for name, inputs in (("a", "sound damaged sound"), ("b", "damaged sound sound")):
            refused.add(here.json(f"merge -j 1 --skip-bad -o {name} {inputs}")["skipped"])
        assert here.bytes("a") == here.bytes("b"), offset
    assert refused == {0, 1}


def test_a_wild_counter_costs_only_its_function(here):
    (here / "a.profraw").write_bytes(
        Target().image([Function("wild", 3, [1, 2**57]), *FUNCTIONS])
    )
    assert "left out wild" in here.hone("merge -o out a.profraw").stderr
    assert [function["symbol"] for function in here.json("show out")["hottest"]] == ["f", "g"]


@pytest.mark.parametrize(
    "data, cause",
    [
        (patched(GOOD, 8, 11), "version 11, which is newer"),
        (patched(GOOD, 8, 4), "version 4, which is too old"),
        (b"\xfflprofi\x81" + struct.pack("<8Q", 14, *[0] * 7), "version 14, which is newer"),
        (b"\xfflprofi\x81" + struct.pack("<8Q", 12 | 1 << 62, *[0] * 7), "MemProf"),
        (b"adcg*07B" + bytes(20), "GCC 17"),
        (b"\x81rforpm\xff" + bytes(40), "MemProf"),
        (b"main:184:1\n 1: 10\n 2: 30 work:30\n", "sample profile"),
        (b"PERFILE2" + bytes(40), "perf"),
        (b"\x1f\x8b" + bytes(40), "unpack it"),
        (b"\x7fELF" + bytes(40), "a program"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_formats_are_refused_by_name(here, data, cause):
    assert cause in refusal(here, data)


@pytest.mark.parametrize("option", ["--binary", "--extbinary", "--text"])
def test_llvms_sample_profiles_are_refused_by_name(here, cc, option):
    (here / "a.txt").write_text("main:184:1\n 1: 10\n")
    here.sh(f"{sibling(cc, 'llvm-profdata')} merge --sample {option} -o sampled a.txt")
    assert "sample profile" in refusal(here, here.bytes("sampled"))


@pytest.mark.parametrize("name, cause", [("memprofraw", "MemProf"), ("sample.profdata", "sample")])
def test_public_files_of_other_sorts_are_refused_by_name(here, name, cause):
    path = CORPUS / "llvm-binary" / f"not-instrumentation.{name}"
    if not path.exists():
        pytest.skip("the corpus of public profiles is absent")
    assert cause in refusal(here, path.read_bytes())


def name_bomb():
    packed = zlib.compress(b"f" * 2**27)
    names = uleb128(2**27) + uleb128(len(packed)) + packed
    return Target().header(0, 0, 0, 0, len(names)) + padded(names)


GCDA_START = b"adcg*22B" + struct.pack("<7I", 1, 0, 0x01000000, 12, 7, 0, 0)
BOASTS = {
    "records": lambda: patched(GOOD, 24, 2**40),
    "counters": lambda: patched(GOOD, 40, 2**61 + 3),
    "names": name_bomb,
    "text counters": lambda: b":ir\nf\n1\n200000000\n1\n",
    "text sites": lambda: b":ir\nf\n1\n1\n1\n1\n0\n4000000000\n",
    "gcda zeros": lambda: GCDA_START + struct.pack("<IiI", 0x01A10000, -(2**30), 0),
}


@pytest.mark.parametrize("boast", BOASTS)
def test_a_small_file_cannot_claim_much_memory(here, boast):
    (here / "bad").write_bytes(BOASTS[boast]())
    stderr = here.sh(f"/usr/bin/time -o peak -f %M {HONE} show bad", status=1).stderr
    assert re.search(PLACED, stderr)
    assert int((here / "peak").read_text().split()[-1]) < 64 * 1024


def test_huge_and_endless_files_are_refused_at_once(here):
    here.sh("truncate -s 9G huge.profraw")
    assert "larger than 8 GiB" in here.hone("show huge.profraw", status=1).stderr
    assert "not an instrumentation profile" in here.hone("show /dev/zero", status=1).stderr


@both_families
def test_a_failed_write_leaves_the_old_output_whole(here, cc):
    """A limit on file size fails a write just as a full disk does."""
    here.copy("zoo").train("$CXX -O2 main.cc animals.cc", "./a.out", "out")
    here.sh("cp -r out in")
    before = {name: here.bytes(name) for name in here.files()}
    stderr = here.sh(f"ulimit -f 1; {HONE} merge -o out in in", status=1).stderr
    assert "cannot write" in stderr
    assert {name: here.bytes(name) for name in here.files()} == before


def test_a_full_device_is_an_error(here):
    (here / "a.profraw").write_bytes(GOOD)
    assert "No space left" in here.hone("show a.profraw > /dev/full", status=1).stderr


def test_a_raw_file_can_be_used_directly(here):
    collect(here, "ir")
    assert here.use("raw/zoo.profraw", "$CXX -O2 main.cc animals.cc")["profile_applied"] == 1


def test_the_fuzz_targets_pass_fresh_profiles_and_their_own_findings(here):
    write_seeds(here)
    for reader in READERS:
        target = Path(HONE).parent.parent / f"fuzz_{reader}"
        if not target.exists():
            pytest.skip("the build lacks -DHONE_TESTS=ON")
        inputs = [*(here / reader).iterdir(), *(ROOT / "tests/fuzz/found" / reader).glob("*")]
        assert inputs
        subprocess.run([target, *inputs], check=True)


def test_continuous_mode_is_named_as_a_cause_of_missing_values(here):
    image = Target().image([Function("f", 1, [1], [[]])])
    assert "-disable-vp" in refusal(here, image[:-24])
