"""Unusual code is counted and applied like any other, and what was not counted is reported."""

import os
import shlex

import pytest
from support import HELPERS, every_compiler, every_gcc, need, need_plugin, release

STEP = """static __attribute__((noinline)) unsigned step(unsigned x)
{ if (x % 3) return x * 5 + 1; return x / 3 + 7; }
"""
LOOP = "{ unsigned s = 1; for (unsigned i = 0; i < n; i++) s = step(s + i); return s; }\n"
MAIN = "volatile unsigned rounds = 1000; int main(void) { return work(rounds) == 1; }\n"
PROGRAM = f"{STEP}unsigned work(unsigned n) {LOOP}{MAIN}"
carrying_compilers = pytest.mark.parametrize("cc", ["clang-19", "clang-22", "gcc-11", "gcc-12"])


def write(folder, **files):
    for name, text in files.items():
        (folder / ".".join(name.rsplit("_", 1))).write_text(text)


def shell(command):
    return f"sh -c {shlex.quote(command)}"


def counts_of(folder, function):
    matches = folder.json(f"show --function {function} profile")["matches"]
    return sum(match["counts"] for match in matches)


def assert_all_applies(folder, build, profile="profile"):
    result = folder.use(profile, build)
    assert (result["profile_applied"], result["misses"]) == (1, [])
    assert (result["functions_unknown"], result["foreign_objects"]) == (0, [])
    return result


RESOLVERS = {
    "clones": '__attribute__((target_clones("default", "avx2")))\nstatic unsigned pick(unsigned n)'
    + LOOP,
    "ifunc": f"""#include "dispatch.h"
static unsigned plain(unsigned n) {LOOP}
static void *choose(void) {{ return plain; }}
DEFINE_IFUNC(pick, choose)
""",
}
LINKS = {
    "library": "$CC -O2 -fPIC -shared w.c -o libw.so && $CC -O2 m.c -L. -lw -Wl,-rpath,. -o app",
    "static": "$CC -O2 -c w.c && $CC -O2 -static m.c w.o -o app",
    "lto": "$CC -O2 -flto -fPIC -shared w.c -o libw.so && $CC m.c -L. -lw -Wl,-rpath,. -o app",
}


def write_resolver(folder, kind):
    write(
        folder,
        dispatch_h="#define DEFINE_IFUNC(f, r) unsigned f(unsigned) __attribute__((ifunc(#r)));\n",
        w_c=STEP + RESOLVERS[kind] + "unsigned work(unsigned n) { return pick(n); }\n",
        m_c="unsigned work(unsigned);\n" + MAIN,
    )


@pytest.mark.parametrize("cc", ["clang-19", "gcc-12", "gcc-16"])
@pytest.mark.parametrize("kind", RESOLVERS)
@pytest.mark.parametrize("link", LINKS)
def test_a_resolver_runs_before_the_program_has_started(here, cc, kind, link):
    write_resolver(here, kind)
    here.train(shell(LINKS[link]), "./app")
    assert counts_of(here, "step") >= 1000
    assert_all_applies(here, shell(LINKS[link]))
    here.sh("./app")


@pytest.mark.parametrize("kind", RESOLVERS)
@pytest.mark.parametrize("link", ["library", "static"])
def test_a_resolver_can_be_sampled(here, cc, kind, link):
    need_plugin(cc)
    write_resolver(here, kind)
    here.hone(f"build --sample -- {shell(LINKS[link])}")
    here.hone("run -o profile -- env HONE_SAMPLE=always ./app")
    assert counts_of(here, "step") >= 1000
    assert_all_applies(here, shell(LINKS[link]))


@pytest.mark.parametrize("cc", ["clang-14", "clang-19", "gcc-12"])
@pytest.mark.parametrize("way", ["launcher", "link", "disabled"])
def test_ccache_may_respell_the_source(here, cc, way):
    need("ccache")
    here.sh("mkdir src out links && ln -s $(command -v ccache) links/$CC")
    (here / "src/p.c").write_text(PROGRAM)
    (here / "ccache.conf").write_text(f'base_dir = "{here.path}"\n'.replace('"', ""))
    here.env.update(CCACHE_DIR=str(here / "cache"), CCACHE_CONFIGPATH=str(here / "ccache.conf"))
    start = {"launcher": "ccache $CC", "link": "../links/$CC"}.get(
        way, "CCACHE_DISABLE=1 ccache $CC"
    )
    build = shell(f'top=$PWD && cd out && {start} -O2 -c "$top/src/p.c" && $CC p.o -o ../app')
    here.train(build, "./app")
    if "clang" in cc:
        respelled = "../src/p.c" in here.hone("show --json profile").stdout
        assert respelled == (way != "disabled")
    for _ in ("a miss in the cache", "a hit"):
        assert_all_applies(here, build)


@every_compiler
def test_preprocessed_sources(here, there, cc):
    def build(source, output, language=""):
        return shell(f"$CC -E {source} > {output} && $CC -O2 {language} {output} -o app")

    write(here, p_c=PROGRAM)
    write(there, p_c=PROGRAM)
    profile = here.train(build("p.c", "p.i"), "./app")
    assert_all_applies(here, build("p.c", "p.i"))
    assert_all_applies(here, "$CC -O2 p.c -o app")
    assert_all_applies(there, build('"$PWD/p.c"', "p.i"), profile)
    assert_all_applies(here, build('"$PWD/p.c"', "tmp.txt", "-x cpp-output"))


ODD_NAMES = [
    "a\nb",
    "a;b:c",
    "a:b;c",
    "a b,c=d",
    "a'b\"c\\d",
    "a\udce9\udcff",
    "[a]#b%p^~*",
    "d\n;/e",
]


@pytest.mark.parametrize("cc", ["clang-14", "clang-19", "gcc-12"])
@pytest.mark.parametrize("name", ODD_NAMES, ids=ascii)
def test_odd_file_names(here, there, cc, name):
    for folder in (here, there):
        os.makedirs((folder / name).parent, exist_ok=True)
        (folder / f"{name}.c").write_text(PROGRAM)
        folder.env["NAME"] = name
    build = shell('$CC -O2 -c "$NAME.c" -o "$NAME.o" && $CC "$NAME.o" -o app')
    profile = here.train(build, "./app")
    assert here.hone(f"build --use profile -- {build}").stderr == ""
    assert_all_applies(here, build)
    assert_all_applies(there, shell('$CC -O2 "$PWD/$NAME.c" -o app'), profile)


MODULE_BUILDS = {
    "two phases": "$C --precompile m.cppm -o m.pcm && $C -c m.pcm && $C $USE -c main.cc",
    "one phase": "$C -fmodule-output -c m.cppm && $C $USE -c main.cc",
    "one phase, full": "$C -fno-modules-reduced-bmi -fmodule-output -c m.cppm -o m.o"
    " && $C $USE -c main.cc",
    "no interface": "$C --precompile m.cppm -o m.pcm && $C -c m.cppm && $C $USE -c main.cc",
    "gcc": "$C -fmodules-ts -c -x c++ m.cppm && $C -fmodules-ts -c main.cc",
}


@pytest.mark.parametrize(
    "cc, way",
    [
        ("clang-14", "two phases"),
        ("clang-22", "one phase, full"),
        ("clang-19", "no interface"),
        ("gcc-12", "gcc"),
    ]
    + [(cc, way) for cc in ("clang-19", "clang-22") for way in ("two phases", "one phase")],
)
def test_modules(here, there, cc, way):
    for folder in (here, there):
        write(folder, m_cppm=f"export module m;\n{STEP}export unsigned work(unsigned n) {LOOP}")
        write(folder, main_cc="import m;\n" + MAIN)
        folder.env.update(C=f"{here.env['CXX']} -std=c++20 -O2", USE="-fprebuilt-module-path=.")
    build = f"{MODULE_BUILDS[way]} && $C m.o main.o -o app"
    profile = here.train(shell(build), "./app")
    assert counts_of(here, "step") >= 1000
    assert assert_all_applies(here, shell(build))["unprofiled_files"] == 0
    here.hone("export -o app.hone")
    moved = shell(build.replace(" m.", ' "$PWD"/m.'))
    assert_all_applies(there, moved, here / "app.hone" if way == "no interface" else profile)


@carrying_compilers
def test_files_may_shift_between_the_batches_of_a_unity_build(here, cc):
    if "clang" in cc:
        need_plugin(cc)
    for name in "abc":
        text = f"{STEP}__attribute__((noipa, noinline)) unsigned {name}(unsigned n) {LOOP}"
        text = text.replace("step", f"step_{name}")
        (here / f"{name}.c").write_text(text + f"static void idle_{name}(void) {{ {name}(1); }}\n")
        (here / f"{name}.c").open("a").write(f"void (*keep_{name})(void) = idle_{name};\n")
    write(here, m_c="unsigned a(unsigned), b(unsigned), c(unsigned);\n")
    (here / "m.c").open("a").write("#define work(n) (a(n) + b(n) + c(n))\n" + MAIN)

    def batch(*batches):
        for i, names in enumerate(batches):
            (here / f"unity{i}.c").write_text("".join(f'#include "{n}.c"\n' for n in names))

    build = shell("$CC -O2 -c unity0.c && $CC -O2 -c unity1.c && $CC unity?.o -o app")
    batch("ab", "cm")
    here.train(build, "./app")
    batch("a", "bcm")
    assert assert_all_applies(here, build)["exact"] == 1


def test_records_that_share_counters_are_counted_once(here):
    need("clang++-14", "ld.lld-14")
    write(
        here,
        i_h="extern volatile int s; inline void shared() { s++; }\n",
        a_cc='#include "i.h"\nvolatile int s; void b(); int main() { shared(); b(); b(); }\n',
        b_cc='#include "i.h"\nvoid b() { shared(); }\n',
    )
    here.hone("build --coverage -- clang++-14 -O2 -flto=full -fuse-ld=lld a.cc b.cc -o app")
    here.hone("run -o profile -- ./app")
    assert counts_of(here, "shared") == 3
    here.sh("for i in 1 2 3 4; do LLVM_PROFILE_FILE=$i.profraw ./app; done")
    here.hone("merge -o profile ?.profraw")
    assert counts_of(here, "shared") == 12


@every_gcc
def test_the_same_training_gives_the_same_program(here, cc):
    write(
        here,
        p_c="""#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
static int odd(int x) { return x / 3; } static int even(int x) { return x * 5; }
int (*volatile calls[])(int) = {odd, even};
char from[300], *volatile to;
int main(int count, char **words) {
    char stack[300]; int sum = 0;
    memcpy(to = malloc(300), from, 50 + count);
    memset(to = stack, 1, 100 + count);
    memset(to = mmap(0, 4096, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1, 200 + count);
    for (int i = 1; i < 100; i++) sum += calls[i & 1](i) % (count + i % 4);
    return !sum;
}""",
    )
    build, programs = "$CC -O2 -g -flto p.c -o app", set()
    here.hone(f"build --instrument -- {build} && mv app counting")
    for i in range(4):
        here.hone(f"run -o profile{i} -- ./counting")
    here.train(build, "./app", "profile4")
    for i in range(5):
        here.use(f"profile{i}", build)
        programs.add(here.bytes("app"))
    assert len(programs) == 1


@every_compiler
def test_code_that_was_never_instrumented_is_told_from_code_that_never_ran(here, cc):
    has_maps = "gcc" in cc or (HELPERS / f"plugin-{release(cc)}.so").exists()
    write(
        here,
        p_c=PROGRAM + "int spare(int x) { return x * x; }\n",
        idle_c="int idle(int x) { return x + 1; }\n",
        tool_c="int tool(int x) { return x - 1; } int main(int n, char **v) { return tool(n); }\n",
        new_c="int one(int x) { return x + 2; } int two(int x) { return x * 3; }\n",
        hand_s='.globl by_hand\nby_hand: ret\n.section .note.GNU-stack,"",@progbits\n',
        Makefile_="""CFLAGS = -O2
all: app tool
app: p.o idle.o $(MORE) ; $(CC) $^ -o $@
hand.o: hand.s ; as $< -o $@
""",
    )
    here.sh("mv Makefile. Makefile")
    here.train("make", "./app")
    # Only a map tells of a program that never ran.
    others = [] if has_maps else ["tool.c"]
    result = here.use("profile", "make")
    assert (result["unprofiled_files"], result["unknown_files"]) == (2, others)

    build = "make app MORE='new.o hand.o'"
    for compiled in (3, 0):
        result = here.use("profile", build)
        assert (result["compiled"], result["profile_applied"]) == (compiled, 1)
        assert (result["functions_unknown"], result["unknown_files"]) == (2, ["new.c"])
        assert result["foreign_objects"] == ["hand.o"]
    text = here.hone(f"build --use profile -- {build}").stdout
    assert "2 functions in 1 file (new.c)" in text and "1 object (hand.o)" in text


@pytest.mark.parametrize("cc", ["clang-14", "clang-19"])
@pytest.mark.parametrize("flags", ["-Werror", "-Wall", "-Wall -fcolor-diagnostics"])
def test_asking_clang_for_its_functions_changes_no_diagnostic(here, cc, flags):
    write(here, p_c=PROGRAM + "int spare(int x) { int unused; return x * x; }\n")
    build = f"$CC -O2 {flags} p.c -o app"
    here.train(build, "./app")
    assert here.hone(f"build --use profile -- {build}").stderr == here.sh(build).stderr
