"""LLVM's formats, with llvm-profdata and the compilers as oracles."""

import re

import pytest
from kinds import KINDS, collect
from oracles import indexed_version, llvm_merge, llvm_summary, llvm_text
from raw_profile import Function, Target
from support import CORPUS, every_clang, need, sibling

NEWEST = "llvm-profdata-22"
# A release reads one raw version only.
RAW_READERS = {5: 11, 7: 13, 8: 14, 9: 18, 10: 19}
PUBLIC = sorted(
    f"{path.parent.name}/{path.name}"
    for path in CORPUS.glob("llvm-*/*.prof*")
    if not path.name.startswith("not-")
)
WITH_CALLS = [
    Function("caller", 11, [7, 0, 2**40], [[(1, 5), (2, 2)], [(-1, 3)]]),
    Function("a.c;first", 12, [5]),
    Function("second", 13, [2, 1]),
]


def write_large_functions(folder):
    bodies = ("if (x % 3) x++;" * length for length in range(12, 20))
    source = "".join(f"int f{i}(int x) {{ {body} return x; }}\n" for i, body in enumerate(bodies))
    (folder / "a.c").write_text(source + "int main(void) { return f0(0); }")


@every_clang
@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_merges_as_with_llvm_profdata(here, cc, kind):
    tool = sibling(cc, "llvm-profdata")
    collect(here, kind)
    llvm_merge(here, tool, "raw/*", "theirs.profdata")
    expected = llvm_text(here, tool, "theirs.profdata")
    assert len(expected) > 50

    assert "warning" not in here.hone("merge --method sum -o ours.profdata raw").stderr
    assert llvm_text(here, tool, "ours.profdata") == expected
    assert llvm_summary(here, tool, "ours.profdata") == llvm_summary(here, tool, "theirs.profdata")
    here.hone("merge -o from-theirs.profdata theirs.profdata")
    assert llvm_text(here, tool, "from-theirs.profdata") == expected
    here.hone("merge -o ours.proftext raw")
    if kind != "entry-coverage":
        assert llvm_text(here, tool, "ours.proftext") == expected

    here.hone("merge -j 1 -o reversed.profdata $(ls -r raw/*)")
    assert here.bytes("reversed.profdata") == here.bytes("ours.profdata")
    here.hone("merge -o from-text.profdata ours.proftext")
    assert llvm_text(here, tool, "from-text.profdata") == expected
    # Text has no place for the names of vtables that no call used.
    if kind != "vtables":
        assert here.bytes("from-text.profdata") == here.bytes("ours.profdata")


@every_clang
@pytest.mark.parametrize("kind", ["ir", "front-end", "entry-first", "block-coverage", "vtables"])
def test_clang_compiles_the_same_object(here, cc, kind):
    tool = sibling(cc, "llvm-profdata")
    collect(here, kind)
    llvm_merge(here, tool, "raw/*", "theirs")
    here.hone("merge -o default raw")
    here.hone(f"merge --for {cc} -o chosen raw")
    flags = "-mllvm -enable-vtable-profile-use" * (kind == "vtables")
    for command in ("$CC -O2 -c tally.c", f"$CXX -O2 -c main.cc {flags}"):
        here.sh(f"{command} -o plain.o")
        for name in ("theirs", "default", "chosen"):
            here.sh(f"{command} -Werror -fprofile-instr-use={name} -o {name}.o")
        assert here.bytes("theirs.o") != here.bytes("plain.o")
        assert here.bytes("default.o") == here.bytes("chosen.o") == here.bytes("theirs.o")


@every_clang
def test_a_second_context_sensitive_round_gives_the_same_object(here, cc):
    tool = sibling(cc, "llvm-profdata")
    collect(here, "ir")
    here.hone("merge -o first raw")
    here.sh("$CXX -O2 -fprofile-use=first -fcs-profile-generate main.cc animals.cc -o zoo")
    here.sh(f"LLVM_PROFILE_FILE=cs.profraw ./zoo && {tool} merge -o theirs first cs.profraw")
    here.hone("merge -o ours first cs.profraw")
    assert llvm_summary(here, tool, "ours") == llvm_summary(here, tool, "theirs")
    for name in ("first", "ours", "theirs"):
        here.sh(f"$CXX -O2 -c main.cc -fprofile-use={name} -o {name}.o")
    assert here.bytes("ours.o") == here.bytes("theirs.o") != here.bytes("first.o")
    assert here.json("diff first ours")["overlap"] == 1
    assert here.use("ours", "$CXX -O2 main.cc animals.cc")["profile_applied"] > 0.9


@every_clang
def test_front_end_hashes_stay_valid_for_their_own_and_newer_releases(here, cc):
    """The indexed version tells Clang how to hash functions of more than ten statements."""
    need("clang-22")
    write_large_functions(here)
    here.sh("$CC -fprofile-instr-generate=a.profraw a.c && ./a.out")
    here.hone("merge -o default a.profraw")
    here.hone("merge --for clang-22 -o newest a.profraw")
    here.sh("$CC -Werror -fprofile-instr-use=default a.c")
    here.sh("clang-22 -Werror -fprofile-instr-use=newest a.c")


def test_llvm_cov_reports_the_same_mcdc_coverage(here, cc):
    tool, report = sibling(cc, "llvm-profdata"), sibling(cc, "llvm-cov")
    collect(here, "mcdc")
    here.sh(f"{tool} merge -o theirs raw/*")
    here.hone("merge -o ours raw")
    command = f"{report} show --show-mcdc --check-binary-ids tally --object zoo -instr-profile"
    expected = here.sh(f"{command} theirs").stdout
    assert "MC/DC Coverage for Decision" in expected
    assert here.sh(f"{command} ours").stdout == expected


@pytest.mark.parametrize("flag", ["profile-generate", "instrument-coverage"])
def test_rustc(here, flag):
    need("rustc", NEWEST)
    (here / "a.rs").write_text(
        "#[inline(never)] fn odd(n: usize) -> bool { n % 2 == 1 }\n"
        "fn main() { let end = std::env::args().count() * 99;\n"
        'println!("{}", (0..end).filter(|&n| odd(n)).count()) }'
    )
    here.sh(f"rustc -O -C {flag} a.rs && LLVM_PROFILE_FILE=a.profraw ./a")
    assert here.json("show --function a::odd a.profraw")["matches"][0]["counters"] == [99]
    here.hone("merge --for rustc -o ours.profdata a.profraw")
    if here.bytes("a.profraw")[8] == 10:
        assert llvm_text(here, NEWEST, "ours.profdata") == llvm_text(here, NEWEST, "a.profraw")
    if flag == "profile-generate":
        assert here.sh("rustc -O -C profile-use=ours.profdata a.rs").stderr == ""


@pytest.mark.parametrize("name", PUBLIC or [None])
def test_public_profiles_give_llvms_counts(here, name):
    if not name:
        pytest.skip("the corpus of public profiles is absent")
    raw = re.search(r"\.v(\d+)\.profraw", name)
    tool = f"llvm-profdata-{RAW_READERS[int(raw[1])]}" if raw else NEWEST
    need(tool, NEWEST)
    llvm_merge(here, tool, CORPUS / name, "theirs")
    here.hone(f"merge -o ours {CORPUS / name}")
    if "consecutive-zeros" in name:
        # It lists the size 0 twice at one site. LLVM warns and keeps both, and Hone adds them.
        here.hone("merge -o again theirs")
        assert here.bytes("again") == here.bytes("ours")
    else:
        assert llvm_text(here, NEWEST, "ours") == llvm_text(here, NEWEST, "theirs")


@pytest.mark.parametrize("version", range(5, 11))
@pytest.mark.parametrize("pointer_size, order", [(8, "little"), (4, "little"), (4, "big")])
def test_raw_versions_and_targets(here, version, pointer_size, order):
    (here / "a.profraw").write_bytes(Target(version, pointer_size, order).image(WITH_CALLS))
    (caller,) = here.json("show --function caller a.profraw")["matches"]
    assert caller["counters"] == [7, 0, 2**40]
    assert [
        [(value["symbol"], value["count"]) for value in site["values"]]
        for site in caller["call_targets"]
    ] == [[("a.c;first", 5), ("second", 2)], [(None, 3)]]
    if version in RAW_READERS and order == "little":
        tool = f"llvm-profdata-{RAW_READERS[version]}"
        need(tool)
        here.hone("merge -o ours.proftext a.profraw")
        assert llvm_text(here, tool, "ours.proftext") == llvm_text(here, tool, "a.profraw")


@every_clang
def test_several_images_in_one_file(here, cc):
    collect(here, "ir")
    here.sh("cat raw/* > joined.profraw")
    here.hone("merge -o apart raw")
    here.hone("merge -o joined joined.profraw")
    assert here.bytes("joined") == here.bytes("apart")


def test_call_targets_follow_a_binary_that_moves_or_changes(here):
    """The last file has the first one's names, at other addresses."""
    for name, start, step in (("a", 0x1000, 16), ("b", 0x7F0000, 16), ("c", 0x1000, -16)):
        image = Target(code_address=start, code_step=step).image(WITH_CALLS)
        (here / f"{name}.profraw").write_bytes(image)
    here.hone("merge -j 1 -o sum.proftext a.profraw b.profraw c.profraw")
    assert "a.c;first:15\nsecond:6\n" in (here / "sum.proftext").read_text()


def test_raw_files_of_different_releases_add_up(here):
    here.copy("single")
    for cc in ("clang-14", "clang-19"):
        need(cc)
        here.sh(f"{cc} -O2 -fprofile-generate tally.c && LLVM_PROFILE_FILE={cc}.profraw ./a.out")
    here.hone("merge -o both *.profraw")
    assert here.json("show --function usual both")["matches"][0]["counters"] == [150]
    (static,) = here.json("show --function unusual both")["matches"]
    assert static["counters"] == [50]
    for cc in ("clang-14", "clang-19"):
        code = here.sh(f"{cc} -O2 -Werror -fprofile-use=both -S -emit-llvm -o - tally.c").stdout
        assert '"function_entry_count", i64 50}' in code


def test_front_end_runs_from_both_sides_of_clang_22_are_warned_of(here):
    write_large_functions(here)
    for cc in ("clang-19", "clang-22"):
        need(cc)
        here.sh(f"{cc} -fprofile-instr-generate={cc}.profraw a.c && ./a.out")
    assert "only the older runs" in here.hone("merge -o both *.profraw").stderr
    assert "pass over 8" in here.hone("merge --for clang-19 -o old clang-22.profraw").stderr
    assert here.json("diff *.profraw")["functions_shared"] == 9


@pytest.mark.parametrize(
    "reader, version", [(12, 7), (14, 7), (15, 8), (16, 9), (17, 10), (18, 11), (19, 12), (22, 13)]
)
def test_for_writes_what_each_release_reads(here, reader, version):
    tool = f"llvm-profdata-{reader}"
    need(tool, NEWEST)
    (here / "a.profraw").write_bytes(Target().image(WITH_CALLS, binary_id=b"\x12\x34"))
    here.sh(f"{NEWEST} merge -o newest a.profraw")
    result = here.hone(f"merge --for llvm-{reader} -o ours newest")
    assert indexed_version(here, "ours") == version
    assert ("binary ids" in result.stderr) == (version < 9)
    separator = ";" if reader >= 18 else ":"
    expected = [line.replace(";", separator) for line in llvm_text(here, NEWEST, "newest")]
    assert llvm_text(here, tool, "ours") == expected
    assert here.json("show ours")["binary_ids"] == ["1234"]
    if version >= 9:
        assert "1234" in here.sh(f"{tool} show --binary-ids ours").stdout


@pytest.mark.parametrize("kind", ["ir", "front-end"])
def test_a_profile_merged_by_a_newer_llvm_serves_an_older_clang(here, kind):
    need(NEWEST)
    collect(here, kind)
    here.sh(f"{NEWEST} merge -o newest raw/*")
    command = "$CC -O2 -Werror -c tally.c -fprofile-instr-use"
    assert "unsupported" in here.sh(f"{command}=newest", status=1).stderr
    assert here.json("merge --for $CC -o ours newest")["indexed_version"] == 12
    here.sh(f"{command}=ours")


@pytest.mark.parametrize(
    "kind, loss", [("vtables", "vtable profiles"), ("mcdc", "MC/DC"), ("temporal", "traces")]
)
@pytest.mark.parametrize("output", ["old.profdata", "old.proftext"])
def test_what_an_older_reader_cannot_hold_is_named(here, kind, loss, output):
    need("llvm-profdata-14")
    collect(here, kind)
    stderr = here.hone(f"merge --for clang-14 -o {output} raw").stderr
    assert re.search(f"warning: .* cannot hold .*{loss}", stderr)
    shown = here.sh(f"llvm-profdata-14 show --function usual --counts {output}").stdout
    assert re.search(r"(Function count: |Block counts: \[)150\b", shown)


def test_for_refuses_what_cannot_work(here):
    collect(here, "block-coverage")
    assert "would misread" in here.hone("merge --for clang-12 -o out raw", status=1).stderr
    assert "LLVM 12 and later" in here.hone("merge --for clang-9 -o out raw", status=1).stderr
    assert "GCC's format" in here.hone("merge --for gcc-12 -o out raw", status=1).stderr
    assert "such as clang-19" in here.hone("merge --for msvc -o out raw", status=2).stderr
    assert not (here / "out").exists()
