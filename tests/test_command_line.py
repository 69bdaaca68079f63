import re

import pytest
from support import HELPERS, HONE, ROOT

COMMANDS = "optimize build run add merge show diff list pause rectify study bench doctor".split()
COMMANDS += ["report"]


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ("frobnicate", "unknown command"),
        ("build --instrument", "name the command"),
        ("build --instrument --use p -- make", "one of them"),
        ("build --instrument --sample -- make", "one of them"),
        ("add", "name the profiles"),
        ("show --top 3 /bin/sh", "is a binary"),
        ("build --use -- make", "needs a value"),
        ("run --lable x -- true", "unknown option --lable"),
        ("merge a.profraw", "-o"),
        ("merge --method magic -o x", "wants sum"),
        ("merge --format pdf -o x", "indexed, text or gcda"),
        ("merge --weight 0:a -o x", "wanted a weight"),
        ("merge --weight nan:a -o x", "wanted a weight"),
        ("merge --weight a -o x", "WEIGHT:PROFILE"),
        ("merge -j many -o x a", "--threads"),
        ("merge --label a -o x b", "not files"),
        ("merge -output=x a", "write --output=x"),
        ("merge -format text -o x a", "write --format,"),
        ("merge -failure-mode=all -o x a", "unknown option -failure-mode=all"),
        ("export -onto 3", "write --onto,"),
        ("export -out.hone", "write -o VALUE"),
        ("pause -pid 1", "write --pid,"),
        ("merge -j4x -o x a", "unknown option -j4x"),
        ("merge -o --skip-bad a", "--output needs a value"),
        ("run --label -o x -- true", "write --label=-o"),
        ("merge -o x --output=y a", "given twice"),
        ("merge --label-weight 2:a --label-weight 3:a -o x", "given twice for a"),
        ("prune --older-than 2026-02-31", "wants an age"),
        ("list --since 01-03-26", "wants an age"),
        ("show", "name one profile"),
        ("show --top -1 a", "--top"),
        ("diff a", "two profiles"),
        ("report", "-o report.html"),
        ("bench true", "two commands"),
        ("bench --budget soon true true", "seconds"),
        ("optimize --build make", "workload"),
        ("optimize --build make --run ./app input", "in quotes"),
        ("optimize --build make --run x --effort some", "quick or full"),
    ],
)
def test_wrong_usage(here, arguments, cause):
    result = here.hone(arguments, status=2)
    assert cause in result.stderr and result.stdout == ""
    assert cause in here.json(arguments, status=2)["error"]
    assert not list(here.path.iterdir())


@pytest.mark.parametrize(
    "spelling, name",
    [
        ("-o=x", "x"),
        ("--output=x -j2", "x"),
        ("--output=-x", "-x"),
        ("-o a=b", "a=b"),
    ],
)
def test_spellings_of_a_value(here, spelling, name):
    here.write_text_profile("in", f=[1])
    here.hone(f"merge {spelling} in")
    assert here.files() == {"in", name}


@pytest.mark.parametrize("command", COMMANDS)
def test_each_option_in_the_help_is_in_the_manual(here, command):
    assert command in here.hone("--help").stdout
    text = here.hone(f"{command} --help").stdout
    manual = (ROOT / "docs" / "commands.md").read_text()
    assert text.startswith(f"Usage: hone {command}")
    assert [option for option in re.findall(r"--[a-z-]+", text) if option not in manual] == []


def test_labels_cannot_steer_the_terminal(here):
    here.copy("single").hone("build --instrument -- $CC -O2 tally.c")
    # ESC; CSI as a character and as a byte; an override of direction; and a letter, which stays.
    label = r"a\033[2Jb\302\233c\233d\342\200\256e\303\233"
    here.hone(f"run --label \"$(printf '{label}')\" -- ./a.out")
    for command in ("list", "workloads"):
        assert r"a\x1b[2Jb\u009bc\x9bd\u202ee" + "Û" in here.hone(command).stdout
    assert r"a\u001B[2Jb\u009bc" in here.hone("list --json").stdout
    assert here.json("list")["runs"][0]["label"] == "a\x1b[2Jb\x9bc\uef9bd\u202eeÛ"


def test_doctor_finds_the_compilers(here):
    result = here.json("doctor")
    found = {entry["compiler"].split(".")[0]: entry for entry in result["compilers"]}
    assert result["ready"] and any("ld.bfd" in path for path in result["linkers"])
    for name in ("clang 19", "gcc 12"):
        assert found[name]["runtime"] and found[name]["lto"]
    assert found["clang 19"]["sampling"] == (HELPERS / "plugin-19.so").exists()
    assert "needs Clang" in found["gcc 12"]["sampling_problem"]


def test_doctor_names_what_to_install(here):
    here.script("bin/clang", f'PATH={here.env["PATH"]} exec $REAL "$@" -resource-dir=/nowhere')
    text = here.sh(f"REAL=$CC CC= CXX= PATH=$PWD/bin {HONE} doctor", status=1).stdout
    assert "apt install libclang-rt-19-dev" in text
    assert (
        "apt install clang-19" in here.sh(f"CC= CXX= PATH=/nowhere {HONE} doctor", status=1).stdout
    )
