"""Hone changes only the program's own code, and leaves a project that its own tools can build."""

import pytest
from support import HONE, both_families, need_plugin

SHARED = "int pick(int x) { return x & 3 ? x * 5 : x >> 3; }\n"
MAIN = """int pick(int);
int main(void) { int s = 0; for (int i = 0; i < 999; i++) s += pick(i); return s == 1; }
"""
STUB = """int pick(int);
void _start(void) { __asm__ volatile("syscall" : : "a"(60), "D"(pick(0))); }
"""
PROGRAM = "$CC -O2 -c pick.c main.c && $CC pick.o main.o -o app"
SIDE = {
    "pick.s": "$CC -O2 -S pick.c",
    "stub": "$CC -O2 -nostdlib -static stub.c pick.c -o stub",
    "stub-apart": "$CC -O2 -c stub.c && $CC -nostdlib -static stub.o pick.o -o stub-apart",
    "stub-by-ld": "rm -f p.a; ar rcs p.a pick.o && ld stub.o p.a -o stub-by-ld",
    "stub-of-thin": "rm -f t.a; ar rcsT t.a pick.o && ld stub.o t.a -o stub-of-thin",
    "free.o": "$CC -O2 -ffreestanding -c pick.c -o free.o",
}
CLANG_SIDE = {
    "pick.bc": "$CC -O2 -flto=thin -emit-llvm -c pick.c -o pick.bc",
    "bpf.o": "$CC -O2 -target bpf -c pick.c -o bpf.o",
    "wasm.o": "$CC -O2 --target=wasm32 -c pick.c -o wasm.o",
}
MAKEFILE = "CFLAGS = -O2\napp: main.o pick.o\n\t$(CC) -o $@ $^\n"


def write_sources(here):
    for name, text in {"pick.c": SHARED, "main.c": MAIN, "stub.c": STUB}.items():
        (here / name).write_text(text)


@both_families
def test_what_is_not_the_programs_code_is_the_same_in_every_mode(here, cc):
    side = {**SIDE, **(CLANG_SIDE if "clang" in cc else {})}
    modes = ["--instrument", "--use profile", "--use profile --lto"]
    if "clang" in cc:
        need_plugin(cc)
        modes += ["--sample", "--coverage"]
    write_sources(here)
    here.script("build", "\n".join(["set -e", PROGRAM, *side.values()]))
    here.sh("./build")
    stock = {name: here.bytes(name) for name in side}
    for mode in modes:
        assert "left alone" in here.hone(f"build {mode} -- ./build").stderr
        assert [name for name in side if here.bytes(name) != stock[name]] == [], mode
        if mode == "--instrument":
            here.hone("run -o profile -- ./app")
            assert here.json("show --function pick profile")["matches"][0]["counts"] >= 999


@both_families
def test_a_stub_links_again_from_objects_that_are_up_to_date(here):
    write_sources(here)
    stub = "stub: stub.o pick.o\n\t$(CC) -nostdlib -static -o $@ $^\n"
    (here / "Makefile").write_text(MAKEFILE + stub)
    here.hone("build --instrument -- make app stub")
    here.sh("rm stub stub.o")
    here.hone("build --instrument -- make app stub")
    here.sh("./stub")
    assert here.is_instrumented("app") and not here.is_instrumented("stub")


@both_families
def test_a_file_can_turn_profiling_off(here):
    write_sources(here)
    build = "$CC -O2 -c pick.c && $CC -O2 -fno-profile-generate main.c pick.o -o app"
    here.train(f"sh -c '{build}'", "./app")
    assert here.json("show profile")["functions"] == 1


def test_a_build_with_no_code_for_the_program_says_why(here):
    write_sources(here)
    said = here.hone(f"build --instrument -- {CLANG_SIDE['bpf.o']}", status=1).stderr
    assert "pick.c, since it is not for Linux" in said


@pytest.mark.parametrize("cc", ["clang-14", "clang-19", "gcc-12"])
def test_make_works_after_lto(here):
    write_sources(here)
    (here / "Makefile").write_text(MAKEFILE)
    here.train("make", "./app")
    here.hone("build --use profile --lto -- make")
    kept = here.bytes("app")
    here.sh("make")
    assert here.bytes("app") == kept
    here.sh("make -W main.c && ./app")


@both_families
@pytest.mark.parametrize("ending", ["false", "kill -INT $PPID; sleep 5"])
def test_make_gives_a_plain_program_after_an_instrumented_build_failed(here, ending):
    write_sources(here)
    (here / "Makefile").write_text(MAKEFILE)
    here.script("build", f"make && test -e fixed || {{ {ending}; exit 1; }}")
    here.sh(f"! {HONE} build --instrument -- ./build")
    assert here.is_instrumented("app")
    here.sh("cp -a . ../copy; cd ../copy; make -W main.c && ./app")
    assert not here.is_instrumented("../copy/app")
    # Under Hone, the work that was done still stands.
    here.sh("touch fixed")
    assert here.json("build --instrument -- ./build")["compiled"] == 0
    assert "up to date" in here.sh("make").stdout


@both_families
def test_an_instrumented_object_that_was_not_remade_does_not_break_make(here):
    write_sources(here)
    (here / "check.c").write_text(MAIN)
    (here / "Makefile").write_text(MAKEFILE + "check: check.o pick.o\n\t$(CC) -o $@ $^\n")
    here.train("make app check", "./app")
    here.use("profile", "make app")
    here.sh("make check && ./check")
    assert not here.is_instrumented("check")


def test_a_program_that_the_build_does_not_remake_stays(here):
    write_sources(here)
    (here / "Makefile").write_text("done: main.c\n\t$(CC) -O2 main.c pick.c -o app\n\ttouch $@\n")
    here.hone("build -- make")
    before = here.files(), here.bytes("app")
    assert "compiled nothing" in here.hone("build --instrument -- make", status=1).stderr
    assert (here.files(), here.bytes("app")) == before


@pytest.mark.parametrize("target", ["-m32", "--target=aarch64-linux-gnu"])
def test_code_for_another_processor_is_not_sampled(here, target):
    need_plugin("clang-19")
    write_sources(here)
    other = f"$CC {target} -O2 -shared -nostdlib -fuse-ld=lld pick.c -o other.so"
    here.sh(other)
    stock = here.bytes("other.so")
    assert "only for Linux on x86-64" in here.hone(f"build --sample -- {other}", status=1).stderr
    said = here.hone(f"build --sample -- sh -c '{PROGRAM} && {other}'").stderr
    assert "only for Linux on x86-64" in said and here.bytes("other.so") == stock
