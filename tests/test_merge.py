"""`hone merge`: weights, lists, threads, and what does not add up."""

import random

import pytest
from kinds import collect
from oracles import llvm_text
from raw_profile import Function, Target
from support import HONE, both_families, sibling


def counters(folder, path, name="f"):
    (function,) = folder.json(f"show --function {name} {path}")["matches"]
    return function["counters"]


@pytest.fixture
def small(here):
    here.write_text_profile("a.proftext", f=[10, 1, 0])
    here.write_text_profile("b c.proftext", f=[100, 0, 0])
    return here


def test_whole_weights_are_those_of_llvm_profdata(here, cc):
    tool = sibling(cc, "llvm-profdata")
    collect(here, "ir")
    (here / "list").write_text(
        "3,raw/tally.profraw\n# a comment\n7,raw/zoo.profraw\nraw/idle.profraw"
    )
    here.sh(f"{tool} merge -f list -o theirs")
    here.hone("merge -f list -o ours")
    assert llvm_text(here, tool, "ours") == llvm_text(here, tool, "theirs")


def test_fractions_are_rounded_once_and_never_to_zero(small):
    small.hone("merge --weight 0.25:a.proftext --weight '0.004:b c.proftext' -o out")
    assert counters(small, "out") == [3, 1, 0]
    small.hone(f"merge {'--weight 0.15:a.proftext ' * 20} -o out")
    assert counters(small, "out") == [30, 3, 0]


@pytest.mark.parametrize(
    "text",
    [
        b"2:a.proftext\nb c.proftext\n",
        b"\xef\xbb\xbf# runs\r\n\r\n 2, a.proftext \r\n1.0:b c.proftext",
        "2:a.proftext\r\nb c.proftext\r\n".encode("utf-16"),
        b"a.proftext\0a.proftext\0b c.proftext\0",
    ],
)
def test_lists(small, text):
    (small / "list").write_bytes(text)
    small.hone("merge -f list -o out")
    small.hone("merge --input-files - -o piped < list")
    assert counters(small, "out") == counters(small, "piped") == [120, 2, 0]


@pytest.mark.parametrize(
    "text, cause",
    [
        ("# nothing\n", "names no profile"),
        ("a.proftext\n0,5:a.proftext\n", "line 2: wanted a weight with a decimal point"),
        ("-1:a.proftext\n", "line 1: wanted a weight"),
        ("absent\n", "cannot read absent"),
    ],
)
def test_bad_lists(small, text, cause):
    (small / "list").write_text(text)
    assert cause in small.sh(f"! {HONE} merge -f list -o out").stderr


@pytest.mark.parametrize("output", ["out.profdata", "out.proftext"])
def test_neither_order_nor_threads_show_in_the_bytes(here, output):
    """The site meets more targets than LLVM keeps, so trimming early would show."""
    dice = random.Random(3)
    lines = []
    for run in range(24):
        functions = [Function(f"f{i}", 1, [dice.randrange(99)]) for i in range(400)]
        functions[0].calls = [[(i, dice.randrange(1, 9)) for i in dice.sample(range(-5, 400), 60)]]
        image = Target(dice.choice([8, 9, 10])).image(functions, binary_id=dice.randbytes(8))
        (here / f"{run}.profraw").write_bytes(image)
        lines.append(f"{dice.uniform(0.01, 3):.3f}:{run}.profraw")
    results = set()
    for threads in (1, 1, 2, 3, 24):
        dice.shuffle(lines)
        (here / "list").write_text("\n".join(lines))
        assert "255 values" in here.hone(f"merge -j {threads} -f list -o {output}").stderr
        results.add(here.bytes(output))
    assert len(results) == 1


@pytest.mark.parametrize(
    "kind, name",
    [("front-end", "front-end"), ("block-coverage", "coverage"), ("entry-first", "entry-first")],
)
@pytest.mark.parametrize("options", ["-j 1", "-j 2 --skip-bad"])
def test_kinds_are_not_mixed(here, kind, name, options):
    collect(here, "ir", "a")
    collect(here, kind, "b")
    stderr = here.hone(f"merge {options} -o out a/zoo.profraw b/zoo.profraw", status=1).stderr
    assert all(word in stderr for word in ("a/zoo.profraw", "b/zoo.profraw", name, "LLVM IR"))
    assert not (here / "out").exists()


def test_records_that_cannot_be_added_keep_the_heavier_and_say_so(small):
    small.write_text_profile("short.proftext", f=[50])
    for inputs in ("a.proftext short.proftext", "short.proftext a.proftext"):
        assert "numbers of counters differ" in small.hone(f"merge -o out {inputs}").stderr
        assert counters(small, "out") == [50]


def test_sums_saturate_with_a_warning(here):
    here.write_text_profile("a.proftext", f=[1, 2**63, 2**60])
    assert "largest count" in here.hone("merge -o out.proftext a.proftext a.proftext").stderr
    assert f"\n2\n{2**64 - 3}\n" in (here / "out.proftext").read_text()


def test_an_old_output_among_the_inputs_is_pointed_out(small):
    assert "warning" not in small.hone("merge -o sum.profdata .").stderr
    assert "added in too" in small.hone("merge -o sum.profdata .").stderr


def test_a_pipe_is_an_input(small):
    small.sh(f"cat a.proftext | {HONE} merge -o out /dev/stdin")
    assert counters(small, "out") == [10, 1, 0]


def test_text_survives_an_editor(here):
    here.copy("single").train("$CC -O2 tally.c", "./a.out", "clean.proftext")
    edited = b"\xef\xbb\xbf" + here.bytes("clean.proftext").replace(b"\n", b" \t\r\n")
    (here / "edited.proftext").write_bytes(edited)
    here.hone("merge -o again.proftext edited.proftext")
    assert here.bytes("again.proftext") == here.bytes("clean.proftext")


def test_a_folder_gives_its_raw_files_of_any_name_and_tells_of_links(here):
    here.sh("mkdir runs other empty && echo text > runs/notes && ln -s ../other runs/link")
    for name in ("runs/a.profraw", "runs/run.1234", "other/b.profraw"):
        (here / name).write_bytes(Target().image([Function("f", 1, [1])]))
    assert "passed over runs/link" in here.hone("merge -o out runs").stderr
    assert counters(here, "out") == [2]
    assert "holds no" in here.hone("merge -o out runs empty", status=1).stderr
    assert here.json("merge --skip-bad -o out runs empty")["skipped"] == 1


def test_the_output_may_be_stdout(small):
    small.hone("merge -o file a.proftext")
    small.hone("merge -o - a.proftext > dash")
    small.hone("merge -o /dev/stdout a.proftext | cat > piped")
    small.sh(f"printf old > log && {HONE} merge -o /dev/stdout a.proftext >> log")
    assert small.bytes("dash") == small.bytes("piped") == small.bytes("file")
    assert small.bytes("log") == b"old" + small.bytes("file")
    assert "needs stdout" in small.json("merge -o - a.proftext", status=2)["error"]


def test_a_link_as_output_stays_a_link(small):
    small.sh("mkdir real && ln -s real/profile link")
    small.sh(f"ulimit -f 0; {HONE} merge -o link a.proftext", status=1)
    assert not (small / "real" / "profile").exists()
    small.hone("merge -o link a.proftext")
    assert (small / "link").is_symlink() and counters(small, "real/profile") == [10, 1, 0]


@both_families
def test_a_forgotten_output_name_costs_no_run(here, cc):
    here.copy("single").sh("$CC -O2 -fprofile-generate tally.c -o tally")
    for run in ("runs/a", "runs/b"):
        here.sh(f"LLVM_PROFILE_FILE={run} GCOV_PREFIX={run} GCOV_PREFIX_STRIP=99 ./tally")
    assert "would be lost" in here.hone("merge -o runs/*", status=1).stderr
    assert here.json("merge -o runs/a runs/*")["counts"] == 2 * here.json("show runs/b")["counts"]
