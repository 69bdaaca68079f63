"""Counts that the compilers' own runtimes lose or distort, in each kind of build."""

import re

import pytest
from hosts import FLAGS, build, calls, files, function, install, targets
from support import both_families, every_compiler, need

every_kind = pytest.mark.parametrize(
    "cc, mode", [("clang-19", "instrument"), ("gcc-12", "instrument"), ("clang-19", "sample")]
)


def spool_files(folder):
    return [path.suffix for path in files(folder)]


@every_kind
def test_counts_outlive_any_end_and_a_fork_doubles_nothing(here, cc, mode):
    install(here, mode)
    for end, status in (("kill", 137), ("crash", 139), ("exit", 0), ("exec", 0), ("fork", 0)):
        here.hone(f"run -o {end}.out -- ./host work {end}", status)
        assert calls(here, f"{end}.out") == 10, end
        assert targets(here, f"{end}.out", "serve") == {"common": 90, "rare": 10}, end
    here.hone("run -o both -- ./host work fork work fork work exit")
    assert calls(here, "both") == 30
    assert here.use("kill.out", f"$CC {FLAGS} -Werror host.c -o fast")["profile_applied"] == 1


@every_kind
def test_four_runs_keep_the_shares_of_targets(here, cc, mode):
    install(here, mode).hone("run -o out -- sh -c 'for i in 1 2 3 4; do ./host work; done'")
    assert targets(here, "out", "serve") == {"common": 360, "rare": 40}


@every_kind
def test_targets_cross_libraries_that_come_and_go(here, cc, mode):
    install(here, mode).hone("run -o out -- ./host visit=./plug.so visit=./plug.so")
    assert targets(here, "out", "visit") == {"plug": 2}
    assert targets(here, "out", "plug") == {"rare": 14}


def write_fan(folder, sites, fan):
    lines = ["volatile int sink;"]
    lines += [f"static void t{i}(void) {{ sink = {i}; }}" for i in range(fan)]
    lines += ["void (*volatile all[])(void) = {%s};" % ",".join(f"t{i}" for i in range(fan))]
    lines += ["__attribute__((noinline)) void fan(int i) {%s}" % ("all[i]();" * sites)]
    lines += [f"int main(void) {{ for (volatile int i = 0; i < {fan}; i++) fan(i); }}"]
    (folder / "fan.c").write_text("\n".join(lines) + "\n")


@every_kind
def test_many_sites_with_many_targets_are_silent_and_whole(here, cc, mode):
    write_fan(here, 200, 16)
    build(here, mode, "$CC -O1 fan.c -o fan")
    assert here.sh("HONE_PROFILE_DIR=spool ./fan").stderr == ""
    assert here.json("show spool")["values_dropped"] == 0
    here.hone("run -o out -- ./fan")
    sites = function(here, "out", "fan")["call_targets"]
    assert [len(site["values"]) for site in sites] == [16] * 200


@pytest.mark.parametrize("mode", ["instrument", "sample"])
def test_targets_that_find_no_room_are_reported(here, mode):
    write_fan(here, 16, 600)
    build(here, mode, "$CC -O1 fan.c -o fan")
    assert here.sh("HONE_PROFILE_DIR=spool ./fan").stderr == ""
    sites = function(here, "spool", "fan")["call_targets"]
    kept = sum(value["count"] for site in sites for value in site["values"] if value["name"])
    assert 0 < kept == 16 * 600 - here.json("show spool")["values_dropped"] < 16 * 600
    assert "found no room" in here.hone("merge -o out spool").stderr


@every_kind
def test_threads_that_race_give_a_profile_with_sound_flow(here, cc, mode):
    install(here, mode).hone("run -o out -- ./host threads lose")
    entries, *branches = function(here, "out", "contend")["counters"]
    assert entries >= max(branches) > 1e6
    assert here.use("out", f"$CC {FLAGS} -Werror host.c -o fast")["profile_applied"] == 1


def all_counts(folder, path):
    """Each function's total. Call targets differ, as only Hone's runtime crosses libraries."""
    hottest = folder.json(f"show --top 0 {path}")["hottest"]
    return sorted((function["id"], function["hash"], function["counts"]) for function in hottest)


@every_compiler
def test_counts_equal_those_of_the_compilers_own_runtime(here, cc):
    library = "$CXX -O2 -fPIC -shared animals.cc -o libzoo.so"
    build(here.copy("zoo"), "instrument", f"sh -c '{library} && $CXX -O2 main.cc ./libzoo.so'")
    here.sh("HONE_PROFILE_DIR=spool LLVM_PROFILE_FILE=twice GCOV_PREFIX=twice ./a.out")
    here.sh("LLVM_PROFILE_FILE=stock/%m.profraw GCOV_PREFIX=stock ./a.out")
    assert spool_files(here) == [".hraw", ".hraw"] and not (here / "twice").exists()
    assert all_counts(here, "spool") == all_counts(here, "stock")
    difference = here.json("diff stock spool")
    assert (difference["manhattan"], difference["overlap"]) == (0, 1)


@both_families
def test_values_equal_those_of_the_compilers_own_runtime(here, cc):
    install(here, "instrument").hone("run -o ours -- ./host work")
    here.hone("run -o stock -- env HONE_SAMPLE=off ./host work")
    ours, stock = (function(here, path, "serve") for path in ("ours", "stock"))
    for key in ("counters", "call_targets", "memop_sizes", "operands", "average", "power_of_two"):
        assert ours[key] == stock[key], key


@pytest.mark.parametrize(
    "cc, mode, flags",
    [
        ("clang-19", "instrument", "-fuse-ld=gold -Wl,--gc-sections -no-pie -fno-pie"),
        ("clang-19", "instrument", "-fuse-ld=lld -Wl,--gc-sections -flto=thin"),
        ("clang-19", "instrument", "-static -DALONE -Wl,--gc-sections"),
        ("gcc-12", "instrument", "-fuse-ld=gold -Wl,--gc-sections -no-pie -fno-pie"),
        ("gcc-12", "instrument", "-fuse-ld=lld -Wl,--gc-sections -pthread"),
        # Without that symbol, libgcov's own fork crashes in a static program.
        ("gcc-12", "instrument", "-static -DALONE -Wl,-u,pthread_mutex_init -flto"),
        ("clang-19", "sample", "-fuse-ld=gold -Wl,--gc-sections -no-pie -fno-pie"),
        ("clang-19", "sample", "-fuse-ld=lld -Wl,--gc-sections"),
        ("clang-19", "sample", "-static -DALONE -Wl,--gc-sections"),
    ],
)
def test_other_ways_to_link(here, cc, mode, flags):
    need(*(f"ld.{linker}" for linker in re.findall(r"-fuse-ld=(\w+)", flags)))
    build(here.copy("host"), mode, f"$CC {FLAGS} {flags} host.c -o host")
    here.hone("run -o out -- ./host work fork work kill", status=1)
    assert targets(here, "out", "serve") == {"common": 180, "rare": 20}


@both_families
def test_the_compilers_runtime_counts_where_hones_cannot(here, cc):
    install(here, "instrument")
    here.hone("run -o full -- env HONE_PROFILE_BUDGET_MB=0 ./host work")
    assert calls(here, "full") == 10

    build(here, "instrument", f"$CC -O2 -nodefaultlibs manager.c {'-lgcov' * ('gcc' in cc)} -lc")
    assert b"HONE_PROFILE_DIR" not in here.bytes("a.out")
    here.hone("run -o odd -- ./a.out")
    assert calls(here, "odd")


@pytest.mark.parametrize("cc", ["gcc-12"])
def test_an_object_that_gcc_instrumented_without_hone_is_counted_too(here, cc):
    here.copy("host").sh("$CC -O2 -fprofile-generate -c plug.c")
    build(here, "instrument", f"$CC {FLAGS} host.c plug.o -o host")
    here.hone("run -o out -- ./host work")
    assert calls(here, "out") == 10 and here.json("show out")["objects"] == 2


@both_families
def test_a_program_may_write_and_reset_its_own_counts(here, cc):
    build(here.copy("host"), "instrument", "$CC -O2 manager.c")
    here.hone("run -o out -- ./a.out")
    assert calls(here, "out") == 2
    if "clang" in cc:
        here.hone("run -o out -- ./a.out mine.profraw")
        assert (calls(here, "out"), calls(here, "mine.profraw")) == (1, 1)
