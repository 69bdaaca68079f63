"""`hone optimize --effort full`, and building again from what it saved. So that BOLT wins on any
machine, the load prints a higher figure for a program that BOLT has laid out."""

import re
import shutil

import pytest
from support import HONE, ROOT, Folder, both_families, need

FAVOUR_BOLT = "echo Figure $(grep -q bolt.org {} && echo 2 || echo 1)"
MAKE = "make -j2 CFLAGS='-O2 -g'"


@pytest.fixture(autouse=True)
def bolt(here, there):
    need("llvm-bolt-19", "readelf", "strip")
    here.env["HONE_BOLT"] = there.env["HONE_BOLT"] = "llvm-bolt-19"


def optimize(folder, build, run, program, more=""):
    (folder / "hone.conf").write_text(
        f"build = {build}\nrun = {run} && {FAVOUR_BOLT.format(program)}\n"
        "higher = Figure\neffort = full\noutput = app.hone\n"
    )
    return folder.json(f"optimize {more}")


def with_example(folder):
    shutil.copytree(ROOT / "examples" / "wordfreq", folder.path, dirs_exist_ok=True)
    return folder


@both_families
def test_the_recipe_gives_the_same_bytes_elsewhere(here, there, cc):
    make = "make -j2 CFLAGS=-O2"
    result = optimize(with_example(here), make, "./wordfreq 50", "wordfreq")
    assert result["kept"] == "pgo+bolt" and result["candidates"][2]["trial"]["against"] == "pgo"
    assert here.use("app.hone", make)["compiled"] == 0

    built = with_example(there).use(here / "app.hone", make)
    assert built["layouts"] == [{"path": "wordfreq", "outcome": "exact", "reason": None}]
    assert there.bytes("wordfreq") == here.bytes("wordfreq")

    output = here.sh("./wordfreq 70").stdout
    here.sh("strip wordfreq")
    assert here.sh("./wordfreq 70").stdout == output
    assert re.search(r"GNU_STACK.* RW  ", here.sh("readelf -lW wordfreq").stdout)


def test_a_recipe_outlives_edits_and_says_what_it_lacks(here):
    optimize(with_example(here), MAKE, "./wordfreq 50", "wordfreq", "--no-lto")
    assert b".debug_info" in here.bytes("wordfreq")
    here.hone("export -o same.hone")
    assert here.use("same.hone", MAKE)["compiled"] == 0

    with open(here / "main.c", "a") as source:
        source.write("int added(int x) { return x * 3; }\n")
    assert here.use("app.hone", MAKE)["layouts"][0]["outcome"] == "carried"
    here.sh("./wordfreq 50")
    assert "the link strips it" in here.hone("build --use app.hone make CFLAGS='-O2 -s'").stderr
    assert "no file of that name" in here.hone("build --use app.hone $CC -O2 *.c -o b").stderr

    here.env["HONE_BOLT"] = "off"
    assert "install bolt-19" in here.hone(f"build --use app.hone {MAKE}", 1).stderr
    here.hone(f"build --no-recipe --use app.hone {MAKE}")
    assert b"bolt.org" not in here.bytes("wordfreq")

    here.train(MAKE, "./wordfreq 90")
    assert "layout is left out" in here.hone("export -o later.hone").stderr
    assert here.use("later.hone", MAKE)["layouts"] == []


def test_libraries_exceptions_and_computed_gotos(here):
    here.copy("machine")
    build = "$CC -O2 -fPIC -shared machine.c -o libmachine.so"
    build += " && $CXX -O2 driver.cc -L. -lmachine -Wl,-rpath,. -o driver"
    assert optimize(here, build, "./driver", "driver", "--no-lto")["kept"] == "pgo+bolt"
    assert b"bolt.org" in here.bytes("libmachine.so")


def test_a_server_that_never_exits_is_counted(here):
    build, server = "$CC -O2 server.c -o server", "--serve './server 1 1' --ready './server ask'"
    result = optimize(here.copy("service"), build, "./server ask", "server", f"--no-lto {server}")
    assert result["kept"] == "pgo+bolt"


def test_without_bolt_the_rest_goes_on(here):
    here.env["HONE_BOLT"] = "off"
    result = optimize(here.copy("single"), "$CC -O2 tally.c -o a", "./a", "a", "--no-lto")
    assert "install bolt" in result["candidates"][2]["reason"] and result["recipe"] is None
    assert not (here / "app.hone").exists()


def test_rust_too(tmp_path):
    need("rustc")
    folder = Folder(tmp_path)
    (folder / "one.rs").write_text('fn main() { println!("{}", std::env::args().count()) }')
    assert optimize(folder, "rustc -O one.rs", "./one", "one", "--no-lto")["kept"] == "pgo+bolt"


def test_files_that_bolt_cannot_count_are_left_alone(here):
    build = "mkdir -p tools && $CC -O2 tally.c -o a && $CC -O1 tally.c -o tools/a"
    (here.copy("single") / "hone.conf").write_text(
        f"build = {build} && $CC -O2 -s tally.c -o b\n"
        f"run = ./a >/dev/null && {FAVOUR_BOLT.format('a')}\n"
        "lower = Figure\neffort = full\nno-lto = yes\n"
    )
    result = here.hone("optimize --higher Figure")
    assert "BOLT left out b" in result.stderr and "Only its exit status" in result.stdout
    assert b"bolt.org" in here.bytes("a") and b"bolt.org" not in here.bytes("tools/a")


def test_trouble_with_the_output_or_the_store_is_named_early(here):
    options = "optimize --build '$CC -O2 tally.c -o a' --run ./a"
    assert "cannot write" in here.copy("single").hone(f"{options} -o no/app.hone", 1).stderr
    assert "removed Hone's store" in here.hone(f"{options} --clean 'rm -r .hone'", 1).stderr
    assert not (here / "a").exists()


def test_a_reader_that_leaves_is_an_interrupt(here):
    command = f"{HONE} optimize --build '$CC -O2 tally.c -o a' --run './a; sleep 0.2'"
    here.copy("single").sh(f"{command} 2>&1 | sed /instrumentation/q")
    assert not here.is_instrumented("a")
