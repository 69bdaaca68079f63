"""The stamp, and `hone show` of a binary."""

import random
import re
import shutil
import struct

import pytest
from support import HONE, both_families, need

TALLY = "$CC -O2 tally.c -o tally"


def drop_section_headers(path):
    """As sstrip does."""
    contents = bytearray(path.read_bytes())
    struct.pack_into("<Q", contents, 40, 0)
    struct.pack_into("<HH", contents, 60, 0, 0)
    path.write_bytes(contents)


@both_families
def test_a_stripped_binary_says_how_it_was_built(here, there, cc):
    here.copy("single").train(TALLY, "./tally", "trained")
    here.sh("strip tally")
    shown = here.json("show tally")
    assert shown["built"] == "instrumented" and shown["instrumented"] and not shown["optimized"]
    assert "too slow to ship" in here.hone("show tally").stdout

    build = here.json(f"build --use trained --lto -- {TALLY}")
    here.sh("strip tally")
    shown = here.json("show tally")
    assert shown["built"] == "optimized" and not shown["instrumented"] and not shown["sampled"]
    assert shown["compiler"].startswith(cc.replace("-", " "))
    assert (shown["optimization"], shown["lto"]) == ("-O2", True)
    assert shown["profile_digest"] == build["profile_digest"]
    assert shown["build_id"] in here.sh("readelf -n tally").stdout
    assert shown["stored_build"]["build"] == build["build"]
    counts = here.json("show trained")["counts"]
    assert shown["stored_profile"] == {"name": "trained", "functions": 5, "counts": counts}
    assert f"trained: 5 functions, {counts} counts" in here.hone("show tally").stdout

    shutil.copy(here / "tally", there / "shipped")
    drop_section_headers(there / "shipped")
    assert there.json("show shipped") == {**shown, "stored_build": None, "stored_profile": None}
    assert "not in this store" in there.hone("show shipped").stdout
    assert not (there / ".hone").exists()


def test_the_digest_follows_the_counts_and_not_their_format(here):
    here.copy("single").train(TALLY, "./tally", "once")
    here.hone("merge -o once.proftext once")
    here.hone("merge -o twice once once")
    digests = [here.use(name, TALLY)["profile_digest"] for name in ("once", "twice")]
    assert here.use("once.proftext", TALLY)["profile_digest"] == digests[0] != digests[1]


@pytest.mark.parametrize(
    "cc, flags, kind",
    [
        ("clang-19", "-fprofile-generate", "LLVM"),
        ("clang-19", "-fprofile-instr-generate -fcoverage-mapping", "LLVM coverage"),
        ("clang-19", "--coverage", "LLVM gcov"),
        ("gcc-12", "-fprofile-generate", "GCC"),
        ("gcc-16", "--coverage", "GCC"),
    ],
)
def test_stock_instrumentation_is_recognised(here, cc, flags, kind):
    here.copy("single").sh(f"$CC -O2 {flags} -c tally.c && $CC {flags} -s tally.o -o tally")
    for name in ("tally.o", "tally"):
        assert here.json(f"show {name}")["instrumentation"] == [kind]
    drop_section_headers(here / "tally")
    assert here.json("show tally")["built"] == "instrumented"


def test_a_stamp_does_not_hide_an_instrumented_object(here):
    here.copy("single").train(TALLY, "./tally")
    here.sh("$CC -O2 -fprofile-generate -Dmain=other -c other.c")
    runtime = here.sh("$CC -fprofile-generate -### other.o").stderr
    here.use("profile", f"{TALLY} other.o " + re.search(r'[^"]*rt\.profile[^"]*', runtime)[0])
    shown = here.json("show tally")
    assert shown["built"] == "instrumented" and shown["optimized"]


def test_a_plain_build_is_untouched_and_unknown(here):
    here.copy("single").sh(f"{TALLY} && mv tally stock")
    here.hone(f"build -- {TALLY}")
    assert here.bytes("tally") == here.bytes("stock")
    # Hone itself holds the names that it looks for.
    for name in ("tally", HONE):
        shown = here.json(f"show {name}")
        assert (shown["built"], shown["compiler"]) == ("unknown", None)


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld"])
def test_the_stamp_changes_no_protection(here, linker):
    need("ld.lld-19" if linker == "lld" else f"ld.{linker}")
    here.copy("single").train(TALLY, "./tally")
    build = f"$CC -O2 -fcf-protection -shared -fPIC -nostdlib -fuse-ld={linker} -Wl,--gc-sections"
    here.sh(f"{build} tally.c -o stock.so")
    here.use("profile", f"{build} -Wl,--fatal-warnings -x c tally.c -o stamped.so")
    stock, stamped = (
        re.findall(r"GNU_STACK.*|x86 feature: .*", here.sh(f"readelf -Wln {name}.so").stdout)
        for name in ("stock", "stamped")
    )
    assert stamped == stock and "SHSTK" in stock[1]
    assert here.json("show stamped.so")["built"] == "optimized"


def test_the_stamp_outlasts_the_build(here):
    here.copy("single").train(TALLY, "./tally")
    here.use("profile", f"{TALLY} -Wl,--dependency-file=tally.d")
    (stamp,) = set(re.findall(r"\S*stamp-\w+\.o", (here / "tally.d").read_text()))
    assert (here / stamp).stat().st_mtime < (here / "tally.c").stat().st_mtime


@pytest.mark.parametrize(
    "flags", ["-r", "-nostdlib -Wl,-O1,-r -no-pie", "-nostartfiles -shared -fPIC -T a.ld"]
)
def test_partial_links_and_firmware_get_no_stamp(here, flags):
    here.copy("single").train(TALLY, "./tally")
    (here / "a.ld").write_text("SECTIONS { .text : { *(.text*) } }")
    here.use("profile", f"{TALLY} {flags} -Wl,--unresolved-symbols=ignore-all")
    assert here.json("show tally")["built"] == "unknown"


@pytest.mark.parametrize("target", ["i386-linux-gnu", "powerpc64-linux-gnu"])
def test_other_classes_and_byte_orders_are_read(here, target):
    (here / "a.c").write_text("int f(int x) { return x ? 3 : 4; }")
    link = "-shared -fPIC -nostdlib -fuse-ld=lld -Wl,--build-id=0xc0ffee"
    here.sh(f"$CC --target={target} -fprofile-generate -fPIC -c a.c")
    here.sh(f"$CC --target={target} {link} a.o -o a.so")
    shown = here.json("show a.so")
    assert (shown["built"], shown["build_id"]) == ("instrumented", "c0ffee")


def test_damaged_binaries_get_a_reason(here):
    here.copy("single").hone(f"build --instrument -- {TALLY}")
    whole = here.bytes("tally")
    for size in (4, 40, 100, 5000, len(whole) - 1):
        (here / "cut").write_bytes(whole[:size])
        assert re.search("cut: at offset .*cut short", here.json("show cut", status=1)["error"])
    (here / "bad").write_bytes(whole.replace(b'"mode":', b'"mode"!'))
    assert "stamp is damaged" in here.hone("show bad", status=1).stderr

    chance = random.Random(1)
    headers = [*range(4, 1024), *range(struct.unpack_from("<Q", whole, 40)[0], len(whole))]
    for number in range(60):
        damaged = bytearray(whole)
        for offset in chance.sample(headers, 12):
            damaged[offset] = chance.choice([0, 1, 127, 255])
        (here / f"bad{number}").write_bytes(damaged)
    here.sh(f"for file in bad?*; do {HONE} show $file; [ $? -le 1 ] || exit 1; done")


def test_a_damaged_store_does_not_stop_the_answer(here):
    here.copy("single").hone(f"build --instrument -- {TALLY}")
    (here / ".hone" / "store.db").write_text("not a database" * 100)
    result = here.hone("show tally")
    assert "instrumented" in result.stdout and "move that folder aside" in result.stderr
