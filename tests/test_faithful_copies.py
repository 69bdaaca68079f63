"""A burst computes what the fast code computes, within the same stack, or the function is left."""

import re
import struct

import pytest

from sampled import read_functions
from support import HONE, need_plugin

THIN, FULL = "-flto=thin -fuse-ld=lld", "-flto -fuse-ld=lld"


@pytest.fixture
def hard(here, cc):
    need_plugin(cc)
    return here.copy("hard")


def build(folder, command, options=""):
    """Makes ./plain and ./sampled, and returns the names of the functions that are left."""
    folder.sh(f"{command} -o plain")
    summary = folder.json(
        f"build --sample {options} -- {command} -fverify-intermediate-code -o sampled"
    )
    return {left["symbol"].split(";")[-1] for left in summary["left"]}


def run(folder, setting, arguments=""):
    return folder.sh(f"HONE_PROFILE_DIR=spool HONE_SAMPLE={setting} ./sampled {arguments}").stdout


def counted(folder):
    folder.hone("merge -o always.profdata spool")
    return {name.split(";")[-1] for name, _ in read_functions(folder, "always.profdata")}


PRAGMAS = {"simd_sum", "sum_in_memory", "wide_sum", "regrouped", "regroup_twice"}
ARITHMETIC = PRAGMAS | {"sum", "scale", "residue", "curve"}


@pytest.mark.parametrize(
    "cc, flags, left",
    [
        ("clang-19", "-O2", PRAGMAS),
        ("clang-22", "-O3 -fno-math-errno -mfma", PRAGMAS),
        ("clang-19", f"-O2 -ffp-contract=fast {THIN}", PRAGMAS),
        ("clang-19", "-O2 -ffp-contract=fast -mfma", ARITHMETIC),
        ("clang-22", f"-O2 -ffast-math {FULL}", ARITHMETIC),
        ("clang-19", "-O2 -ffast-math -fno-builtin", ARITHMETIC),
    ],
)
def test_a_burst_changes_no_floating_point_result(hard, flags, left):
    if "-mfma" in flags and " fma " not in open("/proc/cpuinfo").read():
        pytest.skip("the processor has no FMA")
    found = build(hard, f"$CC {flags} -fopenmp-simd floats.c -lm")
    assert run(hard, "always") == run(hard, "off")
    assert found & ARITHMETIC == left
    assert {"print_sums"} | (ARITHMETIC - left) <= counted(hard)
    sums = [output.splitlines()[0] for output in (hard.sh("./plain").stdout, run(hard, "always"))]
    assert sums[0] == sums[1]


def test_a_replaced_function_that_was_inlined_stays_so_in_a_burst(hard):
    (hard / "library.c").write_text(
        "volatile int noise;\n"
        "int answer(void) { " + "noise = 1; " * 36 + "return 1; }\n"
        "int ask(void) { return answer() + noise * 100; }\n"
    )
    (hard / "main.c").write_text(
        "int ask(void);\nint answer(void) { return 2; }\nint main(void) { return ask(); }\n"
    )
    hard.sh("$CC -O2 -fPIC -shared library.c -o library.so && $CC main.c ./library.so -o main")
    hard.sh("./main", status=101)
    hard.hone("build --sample -- $CC -O2 -fPIC -shared library.c -o library.so")
    hard.sh("HONE_PROFILE_DIR=spool HONE_SAMPLE=always ./main", status=101)
    assert counted(hard) == {"ask", "answer"}


def test_a_loop_before_a_jump_with_arguments_on_the_stack_is_left(hard):
    (hard / "wide.c").write_text(
        "typedef long Step(long, long, long, long, long, long, long);\n"
        "Step *volatile next;\n"
        "volatile int noise;\n"
        "long step(long left, long b, long c, long d, long e, long f, long g) {\n"
        "    while (noise) b += noise;\n"
        "    return left ? next(left - 1, b, c, d, e, f, g) : g;\n"
        "}\n"
        "int main(void) { next = step; return next(10000000, 0, 0, 0, 0, 0, 0); }\n"
    )
    assert build(hard, "$CC -O2 wide.c") == {"step"}
    assert run(hard, "always") == run(hard, "off") == hard.sh("./plain").stdout


def test_calls_that_a_vector_library_may_replace_are_left(hard):
    (hard / "wave.c").write_text(
        "#include <math.h>\n"
        "float values[64];\n"
        "void wave(void) { for (int i = 0; i < 64; i++) values[i] = sinf(values[i]); }\n"
        "int main(void) { return 0; }\n"
    )
    assert build(hard, "$CC -O2 -fno-math-errno wave.c -lm") == set()
    assert build(hard, "$CC -O2 -fno-math-errno -fveclib=libmvec wave.c -lm") == {"wave"}


def stack_used(output):
    """By shape: its result, and the bytes of stack that it took."""
    rows = map(str.split, output.splitlines())
    return {name: (result, int(size)) for name, result, size in rows}


@pytest.mark.parametrize(
    "cc, flags",
    [
        ("clang-19", "-O2"),
        ("clang-22", "-O2 -g -fPIC -fstack-protector-strong"),
        ("clang-19", f"-O2 {THIN}"),
        ("clang-22", f"-O2 {FULL}"),
    ],
)
def test_a_burst_keeps_tail_calls_and_needs_little_more_stack(hard, flags):
    command = f"$CC {flags} depths.c depths_apart.c -pthread"
    for options in ("", "--use always.profdata"):
        assert build(hard, command, options) == set()
        if options:
            hard.hone(f"build {options} -- {command} -o plain")
        plain = stack_used(hard.sh("./plain").stdout)
        assert sum(size < 2000 for _, size in plain.values()) >= 6, "the plain build has no jumps"
        for setting in ("off", "always"):
            for shape, (result, size) in stack_used(run(hard, setting)).items():
                assert result == plain[shape][0]
                assert size <= 1.25 * plain[shape][1] + 2000, (shape, setting, options)
        assert {
            "read_byte",
            "read_number",
            "go_on",
            "far_number",
            "far_step",
            "inner",
            "ping",
            "pong",
        } <= counted(hard)


def test_a_jump_with_arguments_on_the_stack_survives_a_link_without_the_plugin(hard):
    hard.hone("build --sample -- $CC -O2 -flto -c depths.c depths_apart.c")
    hard.sh(f"$CC -O2 {FULL} depths.o depths_apart.o -pthread -o sampled")
    assert stack_used(run(hard, "off"))["many_arguments"][1] < 2000


def section(folder, program, name):
    folder.sh(f"objcopy -O binary -j {name} {program} {program}.bin")
    data = folder.bytes(f"{program}.bin")
    return sorted(struct.unpack(f"{len(data) // 4}i", data))


@pytest.mark.parametrize(
    "cc, flags", [("clang-19", "-O2"), ("clang-22", "-O2 -fno-builtin"), ("clang-19", "-O0")]
)
def test_assembly_that_must_not_repeat_is_emitted_once(hard, flags):
    left = build(hard, f"$CC {flags} assembly.c")
    assert section(hard, "sampled", "entries") == section(hard, "plain", "entries")
    assert set(section(hard, "plain", "entries")) == {1, 2, 3, 4, 5, 6}
    assert run(hard, "always") == hard.sh("./plain").stdout
    assert {"pushes", "uses_macro", "names_by_operand", "counts_itself"} <= left
    assert {"main", "repeats"} <= counted(hard)


def test_a_link_does_not_inline_assembly_into_two_versions(hard):
    (hard / "mark.c").write_text('void mark(void) { __asm__ volatile("the_mark: nop"); }\n')
    (hard / "main.c").write_text(
        "void mark(void);\n"
        "volatile int count = 3;\n"
        "static inline void call(void (*function)(void)) { if (count) function(); }\n"
        "int main(void) { while (count--) call(mark); }\n"
    )
    assert build(hard, f"$CC -O2 {FULL} main.c mark.c") == {"mark"}
    assert hard.sh("nm sampled").stdout.count("the_mark") == 1


@pytest.mark.parametrize(
    "mode, environment, flags",
    [
        ("--sample", "", "@debug.rsp"),
        ("--sample", "CCC_OVERRIDE_OPTIONS=#+-g", ""),
        ("--sample", "", "-Xclang -debug-info-kind=limited -Xclang -dwarf-version=5"),
        ("--sample", "", "--config-user-dir=."),
        ("--instrument", "CCC_OVERRIDE_OPTIONS=#+-gline-tables-only", ""),
        ("--sample", "", "-g -g0"),
    ],
)
def test_debug_information_is_as_the_project_asked(hard, mode, environment, flags):
    def sections(name):
        return set(re.findall(r" \.debug_\w+", hard.sh(f"readelf -SW {name}").stdout))

    (hard / "debug.rsp").write_text("-g\n")
    (hard / "clang.cfg").write_text("-g\n")
    (hard / "one.c").write_text("int main(int the_count, char **words) { return !the_count; }\n")
    hard.sh(f"{environment} $CC -O1 {flags} -c one.c -o plain.o")
    hard.sh(f"{environment} {HONE} build {mode} -- sh -c '$CC -O1 {flags} -c one.c && $CC one.o'")
    assert bool(sections("plain.o")) == ("-g0" not in flags)
    assert sections("one.o") >= sections("plain.o")
    assert bool(sections("one.o")) == bool(sections("plain.o"))
    described = [hard.sh(f"readelf -wi {name}").stdout for name in ("plain.o", "one.o")]
    assert ("the_count" in described[0]) == ("the_count" in described[1])

    hard.sh(f"HONE_SAMPLE=always {HONE} run -o app.profdata -- ./a.out")
    assert "one.c:1" in hard.hone("show --function main app.profdata").stdout


def test_a_large_switch_does_not_have_its_odds_guessed_by_every_pass(hard):
    cases = "".join(
        f"case {n}: x = x * {2 * n + 3} + 1; if (x & 8) seen = {n}; break;\n" for n in range(150)
    )
    (hard / "switch.c").write_text(
        "volatile int seen;\n"
        f"unsigned run(unsigned x) {{ while (seen >= 0) switch (x >> 9 & 255) {{\n{cases}}}\n"
        "return x; }\n"
    )
    hard.hone("build --sample -- $IR -O2 -c switch.c")
    code = (hard / "switch.ll").read_text()
    branches = re.findall(r"br i1 .*", code)
    assert len(branches) > 300
    assert sum("!prof" not in branch for branch in branches) < 5


@pytest.mark.parametrize("flags", ["", THIN])
def test_sampled_objects_link_and_run_without_hone(hard, flags):
    hard.sh("$CC constructs.c elsewhere.c -o plain")
    hard.hone(f"build --sample -- $CC -O2 {flags} -c constructs.c elsewhere.c")
    hard.sh(f"$CC {flags} constructs.o elsewhere.o -o sampled")
    assert run(hard, "always", 500) == hard.sh("./plain 500").stdout


@pytest.mark.parametrize(
    "cc, flags",
    [("clang-14", ""), ("clang-19", ""), ("clang-22", f"{THIN}"), ("gcc-11", ""), ("gcc-12", "")],
)
def test_a_killed_program_keeps_the_counts_of_its_loop(here, flags):
    (here / "serve.c").write_text(
        "#include <stddef.h>\n"
        "#include <sys/mman.h>\n"
        "#include <unistd.h>\n"
        "__attribute__((noinline)) int serve(const int *request, int sum) {\n"
        "    for (; *request >= 0; request++)\n"
        "        sum = sum * 5 + 1;\n"
        "    return sum;\n"
        "}\n"
        "int main(void) {\n"
        "    int *requests = mmap(NULL, 45056, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);\n"
        "    mprotect(requests + 10240, 4096, PROT_NONE);\n"
        "    return serve(requests, getpid());\n"
        "}\n"
    )
    here.hone(f"build --instrument --no-prune -- $CC -O2 {flags} serve.c -o server")
    here.sh(f"ulimit -c 0; {HONE} run -o killed -- ./server; true")
    [serve] = here.json("show --function serve killed")["matches"]
    assert max(serve["counters"]) == pytest.approx(10240, abs=1)
