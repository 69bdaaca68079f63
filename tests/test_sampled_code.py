"""The plugin: sampled programs behave as plain ones, and count as stock instrumentation does."""

import itertools
import re
from pathlib import Path

import pytest

from generated import check_generated_program
from sampled import SETTINGS, build_sampled, read_functions, sample, train_with_stock_tools
from support import HONE, need, release

PROGRAMS = {
    "c": "$CC constructs.c elsewhere.c",
    "c++": "$CXX -std=c++20 -pthread objects.cc",
}
both_clangs = pytest.mark.parametrize("cc", ["clang-19", "clang-22"])


@pytest.fixture
def hard(here, cc):
    if not (Path(HONE).parent.parent / f"libexec/hone/plugin-{release(cc)}.so").exists():
        pytest.skip(f"Hone was built without the headers of LLVM {release(cc)}")
    return here.copy("hard")


def names_of(functions):
    return {name for name, _ in functions}


def without(functions, pattern):
    return {key: value for key, value in functions.items() if not re.search(pattern, key[0])}


@pytest.mark.parametrize(
    "cc, flags, use",
    [
        ("clang-19", "-O0 -g", False),
        ("clang-19", "-O2 -g", False),
        ("clang-19", "-O2 -g", True),
        ("clang-19", "-O2 -flto=thin -fuse-ld=lld", True),
        ("clang-19", "-O3 -g -flto -fuse-ld=lld -Wl,--gc-sections", True),
        ("clang-22", "-Os -fno-pie -no-pie -ffunction-sections -Wl,--gc-sections", False),
        ("clang-22", "-O2 -g -flto=thin -fuse-ld=lld", True),
        ("clang-22", "-O2 -flto -fuse-ld=lld", True),
    ],
)
def test_hard_c_behaves_and_counts_as_stock(hard, flags, use):
    command = f"{PROGRAMS['c']} {flags}"
    expected = train_with_stock_tools(hard, command, 200000)
    build_sampled(hard, f"{command} -Xclang -llvm-verify-each", use and "stock.profdata")
    for setting in SETTINGS:
        assert sample(hard, setting, 200000) == expected, setting

    assert sample(hard, "flipping", 30, "short") == hard.sh("./sampled 30").stdout

    stock, always = read_functions(hard, "stock.profdata"), read_functions(hard, "always.profdata")
    assert without(always, "with_named_label") == without(stock, "with_named_label")
    assert ("constructs.c;with_named_label" in names_of(always)) == use
    assert read_functions(hard, "toggling.profdata").keys() <= stock.keys()


@pytest.mark.parametrize(
    "cc, flags, use",
    [
        ("clang-19", "-O2 -g", True),
        ("clang-22", "-O2 -g", False),
    ],
)
def test_hard_cxx_behaves_and_counts_as_stock(hard, flags, use):
    command = f"{PROGRAMS['c++']} {flags}"
    train_with_stock_tools(hard, command, 100000)
    expected = hard.sh("./stock 100000 4").stdout
    build_sampled(hard, command, use and "stock.profdata")
    for setting in ("off", "always", "toggling"):
        assert sample(hard, setting, "100000 4") == expected, setting
    assert sample(hard, "flipping", 300) == hard.sh("./stock 300").stdout

    sample(hard, "always", 100000, "alone")
    stock, alone = read_functions(hard, "stock.profdata"), read_functions(hard, "alone.profdata")
    assert without(alone, "by_threes|resume") == without(stock, "by_threes|resume")


@pytest.mark.parametrize("cc, seeds", [("clang-19", range(3, 7)), ("clang-22", range(7, 11))])
def test_generated_programs(hard, seeds):
    need("csmith")
    checked = [seed for seed in seeds if check_generated_program(hard, seed)]
    assert len(checked) > len(seeds) / 2


def functions_in_full(folder, profile):
    for function in folder.json(f"show --top 0 {profile}")["hottest"]:
        yield from folder.json(f"show --function '{function['symbol']}' {profile}")["matches"]


def clangs_own_counts(folder, command, profile):
    """By function: the counts of its blocks and of its edges, sorted."""
    flags = f"-fprofile-use={profile} -mllvm -pgo-view-raw-counts=text"
    listing = folder.sh(f"{command} {flags} -o viewed").stderr
    functions = {}
    for dump in listing.split("Dump Function ")[1:]:
        blocks = re.findall(r"BB: (?!FakeNode).*Count=(\d+)", dump)
        edges = re.findall(r"Edge \d+: \d+-->\d+ ?[^-]*Count=(\d+)", dump)
        functions[dump.split()[0]] = sorted(map(int, blocks)), sorted(map(int, edges))
    return functions


@pytest.mark.parametrize(
    "cc, language, mode", [("clang-19", "c++", "--instrument"), ("clang-22", "c", "--sample")]
)
def test_the_map_gives_the_counts_that_clang_derives(hard, language, mode):
    command = f"{PROGRAMS[language]} -O2"
    hard.hone(f"build {mode} -- {command} -o program")
    hard.sh(f"HONE_SAMPLE=always {HONE} run -o app.profdata -- ./program")
    ours = {
        function["symbol"]: (
            sorted(block["count"] for block in function["blocks"][2:]),
            sorted(edge["count"] for edge in function["edges"]),
        )
        for function in functions_in_full(hard, "app.profdata")
    }
    assert len(ours) > 15
    clangs = clangs_own_counts(hard, command, "app.profdata")
    assert ours.keys() == clangs.keys()
    # A coroutine is entered once and left often, so its flow cannot add up.
    assert all(ours[name] == clangs[name] for name in ours if "count_by_threes" not in name)


def test_blocks_are_shown_with_their_lines(hard):
    hard.train(f"{PROGRAMS['c']} -O1 -g -o program", "./program 90", "app.profdata")
    shown = hard.hone("show --function point app.profdata").stdout
    line = (hard / "constructs.c").read_text().split("choose_step(i)")[0].count("\n") + 1
    assert re.search(rf" 90  constructs.c:{line}  to \d+ \(100%\)", shown)


@both_clangs
def test_bursts_give_a_profile_like_the_exact_one_that_stock_clang_takes(hard):
    command = f"{PROGRAMS['c']} -O2"
    train_with_stock_tools(hard, command, 200000)
    summary = build_sampled(hard, command, "stock.profdata")
    assert "with_named_label" in str(summary)
    hard.sh("HONE_PROFILE_DIR=spool HONE_SAMPLE_RATE=0.3 ./sampled 5000000")
    hard.hone("merge -o bursts.profdata spool")
    assert hard.json("diff stock.profdata bursts.profdata")["overlap"] > 0.5
    hard.sh(f"{command} -fprofile-use=bursts.profdata -Werror -o rebuilt")
    assert hard.use("bursts.profdata", f"{command} -o rebuilt")["profile_applied"] == 1

    for function in functions_in_full(hard, "bursts.profdata"):
        for number, block in list(enumerate(function["blocks"]))[2:]:
            entered = sum(edge["count"] for edge in function["edges"] if edge["to"] == number)
            assert entered == block["count"], function["function"]
        assert function["blocks"][0]["count"] > 0


def test_a_single_long_call_is_sampled(hard):
    (hard / "long.c").write_text(
        "int main(void) {\n"
        "    volatile unsigned state = 1;\n"
        "    for (long i = 0; i < 50000000; i++)\n"
        "        if (i % 4) state += 3; else state ^= state >> 2;\n"
        "}\n"
    )
    build_sampled(hard, "$CC -O2 long.c")
    hard.sh("HONE_PROFILE_DIR=spool HONE_SAMPLE_RATE=0.2 ./sampled")
    [main] = hard.json("show --function main spool")["matches"]
    seldom, often = sorted(main["counters"])[-2:]
    assert 0 < often < 30000000
    assert seldom / often == pytest.approx(1 / 3, rel=0.05)


def test_a_loop_with_two_entries_is_sampled(hard):
    (hard / "knot.c").write_text(
        "int main(int count, char **words) {\n"
        "    volatile unsigned state = 1;\n"
        "    long i = 0;\n"
        "    if (count > 1) goto odd;\n"
        "even: if (i++ % 4) state += 3;\n"
        "odd: state ^= state >> 2;\n"
        "    if (i < 50000000) goto even;\n"
        "}\n"
    )
    build_sampled(hard, "$CC -O2 knot.c")
    hard.sh("HONE_PROFILE_DIR=spool HONE_SAMPLE_RATE=0.2 ./sampled")
    [main] = hard.json("show --function main spool")["matches"]
    assert 0 < max(main["counters"]) < 30000000


def test_bursts_keep_to_a_function_that_replaces_another(hard):
    (hard / "library.c").write_text(
        "__attribute__((noinline)) int answer(void) { return 1; }\n"
        "__attribute__((weak)) int more(void) { return 10; }\n"
        "int ask(void) { return answer() + more(); }\n"
    )
    (hard / "main.c").write_text(
        "int ask(void);\n"
        "int answer(void) { return 2; }\n"
        "int more(void) { return 20; }\n"
        "int main(void) { return ask(); }\n"
    )
    flags = "-O2 -fPIC -fsemantic-interposition"
    hard.hone(f"build --sample -- $CC {flags} -shared library.c -o library.so")
    hard.hone(f"build --sample -- $CC {flags} main.c ./library.so -o sampled")
    hard.sh("HONE_PROFILE_DIR=spool HONE_SAMPLE=always ./sampled", status=22)
    hard.hone("merge -o app.profdata spool")
    assert names_of(read_functions(hard, "app.profdata")) == {"main", "ask", "answer", "more"}


def test_code_that_needs_inlining_to_compile_still_compiles(hard):
    (hard / "constants.c").write_text(
        'extern void broken(void) __attribute__((error("not a constant")));\n'
        "static inline __attribute__((always_inline)) int shift(int value, int by) {\n"
        '    __asm__("shl %1, %0" : "+r"(value) : "i"(by));\n'
        "    return value;\n"
        "}\n"
        "static int spread(int value) {\n"
        "    for (int by = 1; by < 3; by++) {\n"
        "        if (!__builtin_constant_p(by)) broken();\n"
        "        value += shift(value, by);\n"
        "    }\n"
        "    return value;\n"
        "}\n"
        "int main(int argc, char **argv) { return spread(argc); }\n"
    )
    build_sampled(hard, "$CC -O2 constants.c")
    hard.sh("HONE_PROFILE_DIR=spool HONE_SAMPLE=always ./sampled", status=15)


def test_the_plugin_alone_says_what_it_lacks(hard):
    plugin = Path(HONE).parent.parent / "libexec/hone/plugin-19.so"
    command = f"$CC -O2 -c elsewhere.c -fplugin={plugin} -fpass-plugin={plugin}"
    result = hard.sh(f"{command} -mllvm -hone-sample=missing", status=1)
    assert "needs -fprofile-use" in result.stderr


def test_a_stock_profile_does_not_make_the_second_build_stale(hard):
    train_with_stock_tools(hard, f"{PROGRAMS['c']} -O2", 100)
    command = "make CFLAGS=-O2 constructs.o elsewhere.o"
    hard.hone(f"build --sample --use stock.profdata -- {command}")
    assert "up to date" in hard.hone(f"build --sample --use stock.profdata -- {command}").stdout


def write(folder, **sources):
    for name, text in sources.items():
        (folder / name.replace("_", ".")).write_text(text)


def test_recursion_that_becomes_a_loop_needs_no_stack_in_a_burst(hard):
    write(
        hard,
        list_c="struct node { struct node *next; } nodes[3000000];\n"
        "long length(struct node *node) { return node ? 1 + length(node->next) : 0; }\n"
        "int main(void) {\n"
        "    for (int i = 1; i < 3000000; i++) nodes[i].next = &nodes[i - 1];\n"
        "    return length(&nodes[2999999]) != 3000000;\n"
        "}\n",
    )
    build_sampled(hard, "$CC -O2 list.c")
    sample(hard, "always", "")
    assert "length" in names_of(read_functions(hard, "always.profdata"))


def test_a_function_that_promotion_turns_into_a_loop_keeps_its_check(hard):
    write(
        hard,
        chain_c="struct link { int (*run)(struct link *, int); } links[21];\n"
        "int step(struct link *link, int sum) { return link[1].run(link + 1, sum + 1); }\n"
        "int last(struct link *link, int sum) { return sum; }\n"
        "int main(void) {\n"
        "    struct link *volatile first = links;\n"
        "    int sum = 0;\n"
        "    for (int i = 0; i < 21; i++) links[i].run = i < 20 ? step : last;\n"
        "    for (int i = 0; i < 100000; i++) sum += first->run(first, 0);\n"
        "    return sum != 2000000;\n"
        "}\n",
    )
    train_with_stock_tools(hard, "$CC -O2 chain.c", "")
    build_sampled(hard, "$CC -O2 chain.c", "stock.profdata")
    sample(hard, "always", "")
    assert read_functions(hard, "always.profdata") == read_functions(hard, "stock.profdata")


@pytest.mark.parametrize("lto", ["", "-flto -fuse-ld=lld", "-flto=thin -fuse-ld=lld"])
def test_files_share_the_counters_of_an_inline_function(hard, lto):
    shared = "__attribute__((noinline)) inline int twice(int x) { return x > 9 ? x : 2 * x; }\n"
    write(
        hard,
        one_cc=shared + "int other(int x) { return twice(x); }\n",
        two_cc=shared + "int other(int);\n"
        "int main(int count, char **) { return twice(count) + other(count) != 4; }\n",
    )
    command = f"$CXX -O2 {lto} one.cc two.cc"
    train_with_stock_tools(hard, command, "")
    build_sampled(hard, command)
    sample(hard, "always", "")
    assert read_functions(hard, "always.profdata") == read_functions(hard, "stock.profdata")


def test_only_files_that_compile_a_function_alike_share_its_copy(hard):
    write(
        hard,
        mix_cc="int g(int);\n"
        "__attribute__((noinline)) inline float mix(float x) { return x * g(SEED); }\n"
        "float use(float x) { return mix(x); }\n",
    )

    def copy_name(flags):
        hard.hone(f"build --sample -- $CXX -O2 {flags} -c mix.cc")
        return re.findall(r"__hone_slow._Z3mix\S+", hard.sh("nm mix.o").stdout)[0]

    usual = copy_name("-DSEED=1")
    assert copy_name("-DSEED=1 -DUNUSED") == usual
    assert copy_name("-DSEED=1 -mavx2") != usual
    assert copy_name("-DSEED=2") != usual


def test_labels_pragmas_and_calls_that_may_throw_compile_quietly(hard):
    write(
        hard,
        odd_cc='extern "C" int cap_set_proc(void *);\n'
        "struct Guard { ~Guard(); };\n"
        "int drop(void *all) { Guard guard; return cap_set_proc(all); }\n"
        'void spin(int x) { asm volatile("/**/ again : dec %0; jnz again" : "+r"(x)); }\n'
        "void clamp(int *__restrict to, const int *from, int count) {\n"
        "#pragma clang loop vectorize(enable)\n"
        "    for (int i = 0; i < count; i++) if (from[i] > 0) to[i] = from[i];\n"
        "}\n",
    )
    assert "warning" not in hard.hone("build --sample -- $CXX -O2 -c odd.cc").stderr


@both_clangs
def test_copies_and_unseen_functions_lie_apart_from_the_code_that_runs(hard):
    def file(n):
        return (
            "extern volatile int sink;\n"
            f"void seen{n}(int x) {{ if (x & 1) sink += {n}; }}\n"
            f"void unseen{n}(int x) {{ if (x & 2) sink -= {n}; }}\n"
        )

    write(hard, a_c=file(1), b_c=file(2), c_c=file(3))
    write(
        hard,
        main_c="volatile int sink; void seen1(int), seen2(int), seen3(int);\n"
        "int main(void) { for (int i = 0; i < 9999; i++) seen1(i), seen2(i), seen3(i); }\n",
    )
    command = "$CC -O2 a.c b.c c.c main.c"
    train_with_stock_tools(hard, command, "")
    build_sampled(hard, command, "stock.profdata")
    names = re.findall(r" [tT] (\S*seen)\d", hard.sh("nm -n sampled").stdout)
    assert [(name, len(list(group))) for name, group in itertools.groupby(names)] == [
        (name, 3) for name in ("seen", "__hone_slow.seen", "__hone_slow.unseen", "unseen")
    ]
