"""What `hone optimize` compares, what it says of that, and the state in which it leaves a project.
The workloads print a score, so that no verdict depends on the machine's speed."""

import json
import os
import signal
import subprocess
import time

import pytest
from support import HONE, both_families, need

BUILD = "bin/cc -O2 moods.c -o moods"
FASTER = "echo score: $((100 + 50 * o))"
# An optimized build scores twice and half as much by turns, until there is a file ../calm.
ERRATIC = (
    "[ $o = 0 ] || echo >> ../turns; "
    f"if [ $o = 0 ] || [ -e ../calm ]; then {FASTER}; "
    "else echo score: $((50 + $(wc -l < ../turns) % 2 * 150)); fi"
)


@pytest.fixture
def moods(here):
    return here.copy("single").marking_compiler("echo >> ../compiles")


def optimize(folder, script, more="--no-lto", build=BUILD, program="./moods", status=0):
    """Gives the text and the JSON. In the script, $o tells whether the build is optimized."""
    folder.script("load", f"o=$({program} 0 0 output) || exit\n{script}")
    result = folder.hone(f"optimize --build '{build}' --run ./load --higher score: {more}", status)
    if status:
        return result.stderr, None
    return result.stdout, json.loads(folder.bytes(".hone/verdict.json"))


def outputs(verdict):
    return {output["name"]: output for output in verdict["compared"]["workloads"][0]["outputs"]}


def is_plain(folder, program="moods"):
    return not folder.is_instrumented(program) and (
        folder.sh(f"./{program} 0 0 output").stdout == "0\n"
    )


@pytest.mark.parametrize(
    "script, reason",
    [
        (f'echo "sum $o in $(date +%N) ns"; {FASTER}', "(stdout) differs"),
        ('echo "sum $o, score: $((100 + 50 * o))"', 'line 1 is "sum 1, score: 150"'),
        (f"(date +%N; echo $o) > out.txt; {FASTER}", 'line 2 is "1", not "0"'),
        (f"(seq 9; echo 1$o) | shuf; {FASTER}", 'is "11", not "10"'),
        (f"seq 9 | sort -n$([ $o = 0 ] || echo r); {FASTER}", "another order"),
        (f"[ $o = 0 ] || echo bad > errors.log; {FASTER}", "writes no such file"),
    ],
)
def test_a_wrong_answer_shows_beside_what_varies(moods, script, reason):
    _, verdict = optimize(moods, script)
    assert verdict["kept"] == "plain" and reason in verdict["candidates"][0]["reason"]


def test_the_verdict_names_what_was_compared(moods):
    files = "echo 1 > a; printf '\\0%s' $$ > b"
    text, verdict = optimize(moods, f'echo "sum 7, pid $$"; seq 30 | shuf >&2; {files}; {FASTER}')
    assert verdict["kept"] == "pgo" and verdict["output_compared"]
    assert (
        "It behaves the same in what was compared:\n"
        "  `./load`: exit status, stdout (but for 2 words), stderr (in any order), a\n"
        "Not compared, as it varies between runs:\n"
        "  `./load`: b\n"
    ) in text
    found = outputs(verdict)
    assert [(o["compared"], o["whole"]) for o in found.values()] == [
        (True, False),
        (True, False),
        (True, True),
        (False, False),
    ]
    assert found["stdout"]["words_left_out"] == 2 and found["stderr"]["any_order"]


def test_where_nothing_is_steady_the_verdict_says_so(moods):
    text, verdict = optimize(moods, f'echo "took $(date +%N) ns"; {FASTER}')
    assert verdict["kept"] == "pgo" and not verdict["output_compared"]
    assert "Only its exit status was compared" in text and "behaves the same" not in text


@pytest.mark.parametrize(
    "script",
    [
        'echo "sum 7 in 0.00$((2 - o)) s"',
        # It prints whether it was ever held up, which stands for anything that depends on speed.
        "trap 'late=1' CONT; late=$o; sleep 0.05; echo sum 7, late $late",
        # Only the optimized build is quick enough for its threads to overtake each other.
        "[ $o = 0 ] || echo >> ../turns; seq 3 | sort -$([ $o = 1 ] && "
        "[ $(($(wc -l < ../turns) % 2)) = 1 ] && echo r)n",
    ],
)
def test_what_changes_with_speed_is_not_held_against_a_build(moods, script):
    _, verdict = optimize(moods, f"{script}; {FASTER}")
    assert verdict["kept"] == "pgo"
    assert outputs(verdict)["stdout"]["compared"] and not outputs(verdict)["stdout"]["whole"]


def test_a_log_that_is_rotated_meanwhile_is_not_compared(moods):
    rotate = "[ $o = 0 ] || [ -e log.1 ] || { cp log log.1; echo rotated > log; }"
    _, verdict = optimize(moods, f"{rotate}; echo served >> log; {FASTER}")
    assert verdict["kept"] == "pgo" and not outputs(verdict)["log"]["compared"]


@pytest.mark.parametrize("lock", ["lock", "../lock"])
def test_a_lock_that_a_failed_run_leaves_is_not_held_against_the_others(moods, lock):
    moods.marking_compiler('case "$*" in *moods.c*) echo "$*" > ../flags ;; esac')
    crash = "[ -e ../once ] || ! grep -q -e -flto ../flags || { touch ../once; exit 1; }"
    script = f"mkdir {lock} || exit; {crash}; rmdir {lock}; {FASTER}"
    if lock == "lock":
        assert optimize(moods, script, "")[1]["kept"] == "pgo"
        assert (moods / ".hone/optimize-logs/run-1.pgo+lto.left/lock").is_dir()
    else:
        assert "pgo+lto was rejected before" in optimize(moods, script, "", status=1)[0]


@pytest.mark.parametrize("once", ["printf '1/2 b OK\\n2/2 a OK\\n'; exit", "touch .swp"])
def test_a_chance_event_is_not_held_against_a_build(moods, once):
    chance = f"[ $o = 0 ] || [ -e ../once ] || {{ touch ../once; {once}; }}"
    _, verdict = optimize(moods, f"{FASTER}; {chance}; printf '1/2 a OK\\n2/2 b OK\\n'")
    assert verdict["kept"] == "pgo"


def test_data_that_a_build_generates_wrongly_drops_that_build_alone(moods):
    moods.marking_compiler(
        'case "$*" in *moods.c*) '
        'case "$*" in *-flto*) echo 1111 ;; *) echo 9876 ;; esac >table ;; esac'
    )
    _, verdict = optimize(moods, f"cat table; date +%N; {FASTER}", "")
    assert verdict["kept"] == "pgo" and moods.bytes("table") == b"9876\n"
    assert 'is "1111", not "9876"' in verdict["candidates"][1]["reason"]


@both_families
def test_a_workload_that_links_the_builds_objects_is_refused_with_the_fix(moods, cc):
    (moods / "Makefile").write_text(MAKEFILE + "test: moods.o\n\t$(CC) moods.o -o $@\n")
    (moods / "stall").touch()
    script = f"make -s test && ./test && {FASTER}"
    assert "Make the --build command link it" in optimize(moods, script, "", "make", status=1)[0]
    assert optimize(moods, script, "--no-lto", "make moods test")[1]["kept"] == "pgo"


LIBRARY = """
template <int N> int twice(int x) { return N ? 2 * twice<N / 2>(x) : x; }
#ifdef OPTIMIZED
#define DEPTH 2
#else
#define DEPTH 1
#endif
int (*volatile chosen)(int) = twice<DEPTH>;
extern "C" int api(int x) { return chosen(x); }
extern "C" int unused(void) { return 1; }
"""


@both_families
@pytest.mark.parametrize(
    "script, reason",
    [
        ("V1 { global: api; unused; _Z*; local: *; };", None),
        ("V1 { global: api; local: *; };", "it lacks unused@@V1"),
        ("V2 { global: api; unused; local: *; };", "it lacks api@@V1 and 1 more"),
        ("V1 { global: *; };", "it adds chosen@@V1"),
    ],
)
def test_a_library_has_to_export_the_same_symbols(moods, cc, script, reason):
    (moods / "lib.cc").write_text(LIBRARY)
    (moods / "plain.map").write_text("V1 { global: api; unused; _Z*; local: *; };")
    (moods / "other.map").write_text(script)
    moods.script(
        "build",
        f"set -e; {BUILD}; bin/cc -O2 -fPIC -c lib.cc\n"
        "[ $(./moods 0 0 output) = 1 ] && map=other || map=plain\n"
        "bin/cc -shared lib.o -Wl,--version-script=$map.map -o libx.so",
    )
    text, verdict = optimize(moods, FASTER, build="./build")
    if reason:
        assert verdict["kept"] == "plain" and reason in verdict["candidates"][0]["reason"]
    else:
        assert verdict["kept"] == "pgo" and "libx.so: 2 exported symbols" in text
        assert verdict["compared"]["libraries"] == [{"name": "libx.so", "symbols": 2}]


NINJA = """
rule cc
  command = bin/cc -O2 -c $in -o $out
rule link
  command = bin/cc $in -o $out && sh check-link
build moods.o: cc moods.c
build moods: link moods.o
"""


def test_a_failed_build_does_not_spoil_a_workload_that_runs_the_build_system(moods):
    need("ninja")
    (moods / "build.ninja").write_text(NINJA)
    (moods / "check-link").write_text("[ ! -e lto ] || { rm lto moods moods.o; exit 1; }")
    moods.marking_compiler('case "$*" in *-flto*moods*|*moods*-flto*) touch lto ;; esac')
    _, verdict = optimize(moods, FASTER, "", "ninja", "ninja >&2 && ./moods")
    assert [c["reason"] for c in verdict["candidates"]] == [None, "its build failed"]
    assert verdict["kept"] == "pgo" and "no work to do" in moods.sh("ninja").stdout
    assert moods.sh("./moods 0 0 output").stdout == "1\n"


def test_the_first_candidate_may_be_the_one_that_fails(moods):
    moods.marking_compiler('case "$*" in *-flto*) ;; *OPTIMIZED*moods.c*) exit 1 ;; esac')
    _, verdict = optimize(moods, FASTER, "--clean 'rm moods'")
    assert verdict["kept"] == "pgo+lto" and verdict["profile_applied"] == 1
    assert verdict["candidates"][0]["reason"] == "its build failed"


def test_a_workload_that_replaces_the_program_is_refused(moods):
    text, _ = optimize(moods, f"[ $o = 0 ] || $CC moods.c -o moods; {FASTER}", status=1)
    assert "made moods anew" in text and is_plain(moods)


@pytest.fixture
def unclear(moods):
    text, verdict = optimize(moods, ERRATIC, "--budget 0.01 -o app.hone")
    assert (verdict["kept"], verdict["verdict"], verdict["resumable"]) == ("plain", "unclear", True)
    assert is_plain(moods)
    moods.commands = [line.split(": hone ")[1] for line in text.splitlines() if ": hone " in line]
    return moods


@both_families
def test_an_unclear_timing_can_be_resumed_without_a_build(unclear, cc):
    compiles = unclear.bytes("../compiles")
    again = unclear.json(unclear.commands[0])
    assert again["resumable"] and again["profile_applied"] == 1 and is_plain(unclear)
    assert unclear.bytes("../compiles") == compiles

    unclear.sh("touch ../calm; echo notes > NOTES; touch moods.c")
    result = unclear.hone("optimize --resume --json")
    verdict = json.loads(result.stdout)
    assert (verdict["kept"], verdict["speedup"]) == ("pgo", pytest.approx(1.5))
    assert result.stderr.count("Building") == 1 and "differs" not in result.stderr
    kept = unclear.bytes("moods")
    unclear.use("app.hone", BUILD)
    assert unclear.bytes("moods") == kept and not is_plain(unclear)
    assert "nothing to resume" in unclear.hone("optimize --resume", 1).stderr
    assert not (unclear / ".hone/optimize-copies").exists()


def test_an_unclear_candidate_can_be_taken_and_a_change_bars_resuming(unclear):
    def refusal(change, undo):
        unclear.sh(change)
        message = unclear.hone("optimize --resume", 1).stderr
        unclear.sh(undo)
        return message

    copy = ".hone/optimize-copies/pgo/0"
    assert "moods.c has changed" in refusal("echo >> moods.c", "truncate -s -1 moods.c")
    assert "new.h has been added" in refusal("touch new.h", "rm new.h")
    assert f"{copy} is changed or gone" in refusal(f"mv {copy} aside", f"mv aside {copy}")
    assert "these differ" in unclear.hone("optimize --resume --build make --run x", 2).stderr

    unclear.hone(unclear.commands[1])
    copies = (unclear / ".hone/optimize-copies").glob("pgo*/0")
    assert unclear.bytes("moods") in [path.read_bytes() for path in copies]
    assert "no longer the plain build" in unclear.hone("optimize --resume", 1).stderr
    unclear.hone(f"build -- {BUILD}")

    unclear.sh("touch ../calm; sed -i 's/^exec [^ ]*/& -fstack-protector-all/' bin/cc")
    assert "the compiler or its flags have changed" in unclear.hone("optimize --resume", 1).stderr
    assert is_plain(unclear)


def test_an_edit_outside_the_build_folder_bars_resuming(moods):
    moods.sh("mkdir ../source && mv moods.c ../source && touch ../source/moods.h")
    optimize(moods, ERRATIC, "--no-lto --budget 0.01", "bin/cc -O2 ../source/moods.c -o moods")
    moods.sh("echo >> ../source/moods.h")
    assert "source/moods.h has changed" in moods.hone("optimize --resume", 1).stderr


MAKEFILE = """
moods: moods.o
\tbin/cc moods.o -o $@
moods.o: moods.c
\tbin/cc -O2 -c moods.c
\t@sh stall build
install: moods
\tcp moods installed
"""
# At one point of the run, it starts a daemon and waits.
STALL = """
[ "$1" = "$STALL_IN" ] && [ ! -e ready ] && grep -q llvm_prf moods.o || exit 0
setsid sh -c 'echo $$ > daemon; exec sleep 200' &
until [ -s daemon ]; do sleep 0.01; done
echo $$ > stalled; touch ready; sleep 200
"""


@pytest.mark.parametrize(
    "step, name",
    [("run", "SIGQUIT"), ("run", "SIGHUP"), ("run", "SIGKILL"), ("build", "SIGKILL")],
)
def test_after_a_signal_nothing_runs_on_and_make_gives_the_plain_program(moods, step, name):
    (moods / "Makefile").write_text(MAKEFILE)
    (moods / "stall").write_text(STALL)
    number = getattr(signal, name)
    process = subprocess.Popen(
        [HONE, "optimize", "--build", "make", "--run", "./moods; sh stall run"],
        cwd=moods.path,
        env=moods.env | {"STALL_IN": step, "TMPDIR": str(moods.path.parent)},
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: name == "SIGKILL" or signal.signal(number, signal.SIG_DFL),
    )
    while not (moods / "ready").exists():
        assert process.poll() is None
        time.sleep(0.02)
    os.killpg(process.pid, number)
    assert "back in place" in process.communicate(timeout=60)[1]
    assert process.returncode == (-number if name == "SIGKILL" else 128 + number)
    assert not any(os.path.exists(f"/proc/{int(moods.bytes(n))}") for n in ("daemon", "stalled"))
    assert is_plain(moods) and "-c moods.c" in moods.sh("make install").stdout
    assert is_plain(moods, "installed")


def test_after_a_closed_pipe_the_program_is_plain(moods):
    moods.script(
        "load", "./moods; ! grep -q llvm_prf moods || until [ -e gone ]; do sleep .01; done"
    )
    reader = "(sed /Training/q; exec <&-; touch gone)"
    moods.sh(f"({HONE} optimize --build '{BUILD}' --run ./load; echo $? > status) 2>&1 | {reader}")
    assert int(moods.bytes("status")) == 128 + signal.SIGPIPE and is_plain(moods)


def test_what_a_workload_leaves_running_is_stopped(here):
    here.script("load", "setsid sleep 200 & echo $! >> left; echo score: 1")
    here.hone("bench --higher score: ./load 'echo score: 2'")
    assert not any(os.path.exists(f"/proc/{pid}") for pid in here.bytes("left").decode().split())
