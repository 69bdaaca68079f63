"""Unwinding and naming."""

import json
import re
import shutil
import subprocess
import tempfile

import pytest

from paused import (
    build,
    build_libraries,
    functions,
    last_stack,
    line_of,
    names,
    need_root,
    sample,
    started,
    status_of,
)
from support import HONE, Folder, both_families, need

running_and_waiting = pytest.mark.parametrize("seconds", [60, -60])


@both_families
@pytest.mark.parametrize(
    "flags",
    [
        "-O2 -g",
        "-O0 -g",
        "-O2 -gdwarf-4 -no-pie -fno-omit-frame-pointer",
        "-O2 -g -gz -flto",
        "-O2 -g -gsplit-dwarf",
        "-O2 -g -static",
        "-O2 -g -fuse-ld=lld -B/usr/lib/llvm-19/bin",
        "-O2 -g -fno-asynchronous-unwind-tables",
    ],
)
def test_frames_have_functions_lines_and_source(here, cc, flags):
    build(here, "stacks", flags + (" -fuse-ld=lld" if "lto" in flags and "clang" in cc else ""))
    for seconds, state in ((60, "running"), (-60, "waiting")):
        stack = last_stack(sample(here, f"./stacks plain {seconds}"))
        assert (stack["state"], stack["cut"]) == (state, None)
        at = names(stack).index("settle")
        assert names(stack)[at : at + 5] == ["settle", "folded_in", "plain", "run_mode", "main"]
        inlined, outer = stack["frames"][at + 1 : at + 3]
        assert (inlined["inlined"], outer["inlined"]) == (True, False)
        assert inlined["file"] == str(here / "stacks.c")
        assert inlined["line"] == line_of("stacks.c", "in folded_in")
        assert outer["source"] == "folded_in(seconds); /* in plain */"


@both_families
def test_a_function_that_left_by_a_tail_call_is_put_back(here, cc):
    build(here, "stacks")
    stack = last_stack(sample(here, "./stacks jumping 60"))
    at = names(stack).index("settle")
    assert names(stack)[at : at + 3] == ["settle", "hand_on", "jumping"]
    assert (stack["frames"][at + 1]["tail_call"], stack["frames"][at + 1]["line"]) == (True, None)


def test_a_stack_equals_that_of_eu_stack(here):
    need("eu-stack")
    build(here, "stacks")
    with started(here, "./stacks thirty -60") as process:
        ours = last_stack(here.json(f"pause -n 3 --stacks -p {process.pid}"))
        theirs = re.findall(r"^#\d+ +0x(\w+)", here.sh(f"eu-stack -p {process.pid}").stdout, re.M)
    real = [frame for frame in ours["frames"] if not frame["inlined"] and not frame["tail_call"]]
    offsets = [int(frame["address"], 16) for frame in real]
    returns = [offsets[0]] + [offset + 1 for offset in offsets[1:]]
    assert len(returns) > 30
    assert [address % 4096 for address in returns] == [int(text, 16) % 4096 for text in theirs]


@both_families
@running_and_waiting
@pytest.mark.parametrize("mode", ["wide", "stretched", "signalled"])
def test_odd_frames_are_passed(here, cc, mode, seconds):
    build(here, "stacks")
    stack = last_stack(sample(here, f"./stacks {mode} {seconds}"))
    assert (stack["cut"], stack["guessed"]) == (None, False)
    assert {"settle", mode, "main"} <= set(names(stack))


@running_and_waiting
def test_a_deep_recursion_is_whole_and_counts_once(here, seconds):
    build(here, "stacks")
    report = sample(here, f"./stacks deep {seconds}", "-n 2 --stacks")
    assert names(last_stack(report)).count("descend") == 20001
    assert functions(report)["descend"]["hits"] == report["samples"] == 2


@pytest.mark.parametrize("flags", ["-O2 -g", "-O0 -g"])
def test_a_thread_that_is_starting_a_child_keeps_its_callers(here, flags):
    build(here, "stacks", flags)
    here.sh("mkfifo fifo")
    stack = last_stack(sample(here, "./stacks spawning 60", "-n 5 --stacks"))
    assert stack["system_call"].startswith("clone") and stack["cut"] is None
    assert {"spawning", "main"} <= set(names(stack))


@running_and_waiting
def test_a_block_above_a_stack_is_not_copied(here, seconds):
    build(here, "stacks")
    with started(here, f"./stacks merged {seconds}") as process:
        report = here.json(f"pause -n 5 --interval 5 -p {process.pid}")
        # Reading the block would give it two megabytes of page tables.
        assert int(status_of(process, "VmPTE")) < 1000
    assert functions(report)["run_plain"]["hits"] == 5 and not report["cut_short"]


def test_a_stack_that_is_cut_short_is_marked(here):
    build(here, "stacks")
    with started(here, "./stacks generated 60") as process:
        result = here.hone(f"pause -n 3 --stacks -p {process.pid}")
    assert "[generated code]" in result.stdout
    assert "cut short: the code has no unwind tables" in result.stdout
    assert "stacks are cut short" in result.stderr


def test_libraries_that_come_and_go_keep_their_own_names(here):
    build(here, "stacks")
    build_libraries(here)
    report = here.json("pause --interval 5 --stacks -- ./stacks late 1")
    seen = [n for s in report["stacks"] for n in names(s["threads"][0]) if n.startswith("in_")]
    assert seen == sorted(seen) and set(seen) == {"in_first", "in_second"}


@both_families
def test_cpp_names_and_kinds_of_work(here, cc):
    here.copy("paused").sh("$CXX -O2 -g ledger.cc -o ledger")
    report = here.json("pause --interval 2 -- ./ledger")
    post = next(
        f for name, f in functions(report).items() if name.startswith("books::Ledger::post(")
    )
    assert post["share"] > 0.8 and post["file"] == str(here / "ledger.cc")
    assert any(re.match(r"main::.*operator\(\)", name) for name in functions(report))
    assert {"allocation", "strings", "containers"} <= {kind["name"] for kind in report["kinds"]}
    assert "xxxxx" not in json.dumps(report)
    assert f'account = "{"x" * 30}"' in here.hone("pause --values --interval 50 -- ./ledger").stdout


@both_families
def test_the_start_up_of_a_future_is_context(here, cc):
    here.copy("paused").sh("$CXX -O2 -g -pthread future.cc -o future")
    report = here.json("pause --interval 5 -- ./future")
    often = [name for name, found in functions(report).items() if found["share"] > 0.5]
    assert any("spin" in name for name in often)
    assert not any("_M_set_result" in name or "once" in name for name in often)


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_a_separate_debug_file_is_found_by_its_link(here, build_id):
    build(here, "stacks", f"-O2 -g -Wl,--build-id={build_id}")
    here.sh("mkdir .debug && objcopy --only-keep-debug stacks .debug/stacks.debug && strip stacks")
    here.sh("objcopy --add-gnu-debuglink=.debug/stacks.debug stacks")
    assert "folded_in" in functions(sample(here, "./stacks plain 60"))
    build(here, "shares")
    here.sh("cp shares .debug/stacks.debug")
    assert not {"folded_in", "main"} & set(names(last_stack(sample(here, "./stacks plain 60"))))


@pytest.mark.parametrize("symbols", ["kept/whole", "only.debug", "kept"])
def test_a_stripped_binary_is_named_elsewhere(here, there, symbols):
    build(here, "stacks", "-O2 -g -Wl,--build-id")
    (there / "kept").mkdir()
    shutil.copy(here / "stacks", there / "kept" / "whole")
    there.sh("objcopy --only-keep-debug kept/whole only.debug && strip kept/whole -o kept/bare")
    here.sh("strip stacks")
    build_id = re.search(r"Build ID: (\w+)", here.sh("readelf -n stacks").stdout)[1]
    with started(here, "./stacks plain 60") as process:
        result = here.hone(f"pause --json -n 5 -o recording -p {process.pid}")
    assert "has no symbols" in result.stderr and build_id in result.stderr
    bare = functions(json.loads(result.stdout))
    assert len([name for name in bare if name.startswith("stacks+0x")]) in (3, 4)
    shutil.move(here / "recording", there / "recording")
    (here / "stacks").unlink()

    assert "no file of --symbols" in there.hone("pause --read recording --symbols /bin/true").stderr
    there.hone(f"pause --read recording --symbols {symbols} -o named")
    assert functions(there.json("pause --read named"))["folded_in"]["hits"] == 5


def test_a_binary_without_debug_data_has_functions_and_advice(here):
    build(here, "stacks", "-O2")
    result = here.hone("pause -- ./stacks plain 0.5")
    assert re.search(r"% .* plain\n", result.stdout) and "build it with -g" in result.stderr


@pytest.fixture
def commoner(here):
    """A folder, and a prefix for commands, of a user without privileges."""
    need_root()
    need("setpriv")
    with tempfile.TemporaryDirectory() as path:
        folder = Folder(path, here.env["CC"])
        folder.path.chmod(0o777)
        shutil.copy(HONE, folder / "hone")
        yield folder, "setpriv --reuid=65534 --regid=65534 --clear-groups"


def replace_files(folder):
    build(folder, "shares")
    folder.sh("mv shares stacks && rm first.so")


def test_replaced_and_deleted_binaries_are_read(here):
    build(here, "stacks")
    build_libraries(here)
    with started(here, "./stacks late 60") as process:
        replace_files(here)
        assert {"late", "in_first"} <= set(functions(here.json(f"pause -n 5 -p {process.pid}")))


def test_without_privileges_a_deleted_library_is_read_from_memory(commoner):
    folder, prefix = commoner
    build(folder, "stacks")
    build_libraries(folder)
    command = f"{prefix} ./hone pause --json -n 3 --interval 1 --thread stacks"
    with started(folder, f"{prefix} ./stacks late 60") as process:
        replace_files(folder)
        result = subprocess.run(
            f"{command} -p {process.pid}",
            shell=True,
            cwd=folder.path,
            capture_output=True,
            text=True,
        )
    if "ptrace_scope" in result.stderr:
        pytest.skip("Yama forbids attaching")
    assert {"late", "in_first"} <= set(functions(json.loads(result.stdout)))


def test_another_users_process_is_refused_with_the_fix(commoner):
    folder, prefix = commoner
    build(folder, "stacks")
    with started(folder, "./stacks plain -60") as process:
        message = folder.sh(f"{prefix} ./hone pause -p {process.pid}", 1).stderr
    assert "no permission" in message and "belongs to user 0" in message and "sudo" in message


def test_another_mount_namespace_has_its_own_files(here):
    if subprocess.run("unshare -Urm true", shell=True, capture_output=True).returncode:
        pytest.skip("mount namespaces are not allowed here")
    build(here, "stacks")
    build(here, "shares")
    here.sh("mkdir app && cp shares app/run && cp shares app/run.debug")
    here.sh("objcopy --only-keep-debug stacks run.debug && strip stacks")
    here.sh("objcopy --add-gnu-debuglink=run.debug stacks")
    here.script(
        "inside",
        "mount -t tmpfs none app && cp stacks app/run && mv run.debug app\nexec app/run plain 60",
    )
    assert "folded_in" in functions(sample(here, "unshare -Urm ./inside"))


@both_families
@pytest.mark.parametrize("level, seconds", [("-O0", 60), ("-O0", -60), ("-O2", 60)])
def test_values_are_shown(here, cc, level, seconds):
    build(here, "stacks", f"{level} -g")
    stack = last_stack(sample(here, f"./stacks ordering {seconds}", "-n 2 --values"))
    arguments = stack["frames"][names(stack).index("ship")]["arguments"]
    assert re.fullmatch(r'0x\w+ \{id = 17, customer = "secret"\}', arguments["order"])
    assert (arguments["address"], arguments["boxes"]) == ('"hidden lane"', "-3")
    assert arguments["priority"] == "URGENT"
    assert arguments["seconds"] in ([str(seconds)] if level == "-O0" else [str(seconds), "?"])


def test_values_stay_private(here):
    build(here, "stacks")
    here.sh("touch with && chmod 666 with")
    here.hone("pause --values -o with -- ./stacks ordering 0.5")
    here.hone("pause -o without -- ./stacks ordering 0.5")
    assert {(here / name).stat().st_mode & 0o777 for name in ("with", "without")} == {0o600}
    assert "secret" in here.hone("pause --read with --values").stdout
    for form in ("", "--json"):
        assert (
            "secret"
            not in here.hone(f"pause {form} --read with --stacks -o copy --folded folded").stdout
        )
    assert not any(b"secret" in here.bytes(name) for name in ("without", "copy", "folded"))
    assert "holds no values" in here.hone("pause --read without --values").stderr
