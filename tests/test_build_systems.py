"""`hone build` under real build systems, with no change to the project."""

import shlex
import sys

import pytest
from support import HONE, Folder, both_families, every_compiler, need

CMAKE = "cmake -S . -B out -DCMAKE_BUILD_TYPE=Release"
SYSTEMS = {
    "make": ("make", "true", "make -j2", "./shapes"),
    "cmake-make": ("cmake", CMAKE, "cmake --build out -j2", "out/shapes"),
    "cmake-ninja": ("ninja", f"{CMAKE} -G Ninja", "ninja -C out", "out/shapes"),
    "meson": ("meson", "meson setup out", "meson compile -C out", "out/shapes"),
    "libtool": ("libtoolize", "autoreconf -i && ./configure", "make -j2", "./shapes"),
}


@both_families
@pytest.mark.parametrize("system", SYSTEMS)
def test_a_configured_project_goes_round_the_loop_and_moves(here, there, cc, system):
    tool, configure, build, program = SYSTEMS[system]
    need(tool)
    here.copy("shapes").sh(configure)
    files = here.json(f"build -- {build}")["files"]
    output = here.sh(program).stdout

    profile = here.train(build, program)
    result = here.use(profile, build)
    assert (result["profile_applied"], result["compiled"]) == (1, files)
    assert result["unprofiled_files"] == 0
    assert result["functions_applied"] >= 9, "the static and the shared library are in"
    assert not any(here.is_instrumented(path) for path in result["linked"])
    assert here.sh(program).stdout == output

    again = here.use(profile, build)
    assert (again["profile_applied"], again["compiled"]) == (1, 0)

    # libtool cannot cope with a space in the path.
    moved = Folder(here.path.parent / "moved" / "on", cc) if system == "libtool" else there
    moved.copy("shapes")
    both = shlex.quote(f"{configure} && {build}")
    result = moved.use(profile, f"sh -c {both}")
    assert (result["profile_applied"], result["compiled"]) == (1, files)
    assert moved.sh("grep -rlE 'hone-(wrapper|build)' --exclude-dir=.hone . || true").stdout == ""


@both_families
def test_a_cxx_shared_library_through_libtool(here, cc):
    need("libtoolize")
    here.copy("zoo")
    (here / "configure.ac").write_text(
        "AC_INIT([zoo], [1])\nAM_INIT_AUTOMAKE([foreign])\nAC_PROG_CXX\nLT_INIT\n"
        "AC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n"
    )
    (here / "Makefile.am").write_text(
        "lib_LTLIBRARIES = libzoo.la\nlibzoo_la_SOURCES = animals.cc\n"
        "bin_PROGRAMS = zoo\nzoo_SOURCES = main.cc\nzoo_LDADD = libzoo.la\n"
    )
    here.sh("autoreconf -i && ./configure")
    result = here.use(here.train("make", "./zoo"), "make")
    assert (result["profile_applied"], result["unprofiled_files"]) == (1, 0)


@both_families
@pytest.mark.parametrize(
    "rules",
    [
        "tally: tally.o\n%.o: %.c\n\t$(CC) -O2 -c $< -o $@.tmp && mv $@.tmp $@\n",
        "tally: tally.c\n\t$(CC) -O2 $< -o new && mv new $@\n",
        "tally: t.a\n\t$(CC) $< -o $@\nt.a: tally.c\n\t$(CC) -O2 -c $< && ar rc $@ *.o && rm *.o\n",
    ],
)
def test_outputs_that_the_build_renames_or_archives_are_remade(here, cc, rules):
    (here.copy("single") / "Makefile").write_text(rules)
    assert here.use(here.train("make", "./tally"), "make")["profile_applied"] == 1
    assert not here.is_instrumented("tally")


@both_families
def test_an_object_that_is_no_longer_linked_does_not_count(here, cc):
    profile = here.copy("shapes").train("make", "./shapes")
    here.use(profile, "make")
    here.sh("rm app/util.c && echo 'long reduce(long x) { return x; }' > app/new.c")
    for _ in range(2):
        result = here.use(profile, "make")
        assert result["files"] == 4 and result["profile_applied"] < 0.95


def test_two_gcc_objects_of_one_name_are_pointed_out(tmp_path):
    here = Folder(tmp_path, "gcc-12").copy("single")
    twice = 'sh -c "$CC -O2 -c tally.c && $CC -O2 -DEDITED -c tally.c"'
    assert "more than once" in here.hone(f"build --instrument -- {twice}").stderr


@every_compiler
def test_lto_links_through_a_static_library(here, cc):
    profile = here.copy("shapes").train("make", "./shapes")
    output = here.sh("./shapes").stdout
    result = here.json(f"build --use {profile} --lto -- make")
    assert result["lto"] and result["profile_applied"] == 1
    assert here.sh("./shapes").stdout == output
    assert "<scramble>" not in here.sh("objdump --disassemble=main shapes").stdout, "it is inlined"


@both_families
def test_configure_probes_get_no_flags(here, cc):
    here.copy("single").script("configure", "$CC other.c -o home-made-probe")
    result = here.hone("build --instrument -- ./configure")
    assert "only configure probes" in result.stderr
    here.hone('build --instrument -- sh -c "cp other.c conftest.c; $CC conftest.c -o conftest"')
    assert not here.is_instrumented("home-made-probe") and not here.is_instrumented("conftest")


@both_families
def test_response_files(here, cc):
    here.copy("single").sh("mv tally.c 'my tally.c'")
    (here / "inner.rsp").write_text("'my tally.c'\r\n-o my\\ tally\r\n")
    (here / "outer.rsp").write_text('-O2 "@inner.rsp"')
    profile = here.train("$CC @outer.rsp", "'./my tally'")
    result = here.use(profile, "$CC @outer.rsp")
    assert (result["profile_applied"], result["optimization"]) == (1, "-O2")
    assert result["linked"] == [str(here / "my tally")]


@both_families
@pytest.mark.parametrize("way", ["none", "prefix", "masquerade"])
def test_a_new_profile_at_the_old_path_rebuilds_everything(here, cc, way):
    need("ccache")
    here.env["CCACHE_DIR"] = str(here.path.parent / "cache")
    if way == "prefix":
        here.env["CC"] = f"ccache {cc}"
    elif way == "masquerade":
        here.sh(f"mkdir links && ln -s $(command -v ccache) links/{cc}")
        here.env["PATH"] = f"{here / 'links'}:{here.env['PATH']}"
    (here.copy("single") / "Makefile").write_text("CFLAGS = -O2\ntally: tally.o\n")
    here.hone("build -- make")
    plain = here.bytes("tally.o")
    here.train("make", "./tally", "first")
    here.hone("run -o second -- ./tally idle")

    objects = []
    for profile in ("first", "second", "first"):
        here.sh(f"rm -rf current && cp -r {profile} current")
        result = here.use("current", "make")
        assert (result["profile_applied"], result["compiled"]) == (1, 1)
        objects.append(here.bytes("tally.o"))
    assert plain != objects[0] != objects[1] and objects[0] == objects[2]
    here.sh("rm tally.o && make")
    assert here.bytes("tally.o") == plain, "the cache holds nothing of Hone's under plain flags"


@both_families
def test_an_incremental_build_accounts_for_all_files(here, cc):
    profile = here.copy("shapes").train("make", "./shapes")
    here.use(profile, "make")
    here.sh("touch lib/util.c")
    result = here.use(profile, "make -j2")
    assert (result["compiled"], result["files"], result["profile_applied"]) == (1, 4, 1)


@both_families
@pytest.mark.parametrize("move", ["mv", "cp -r"])
def test_a_built_project_can_move_with_its_store(here, cc, move):
    here.copy("shapes").train("make", "./shapes")
    here.sh(f"cd .. && {move} here moved")
    result = Folder(here.path.parent / "moved", cc).use("profile", "make")
    assert (result["compiled"], result["profile_applied"]) == (4, 1)


def test_an_object_remade_without_hone_is_remade_again(here):
    profile = here.copy("shapes").train("make", "./shapes")
    here.use(profile, "make")
    here.sh("touch lib/util.c && make")
    result = here.use(profile, "make")
    assert (result["compiled"], result["profile_applied"]) == (1, 1)


def test_files_of_other_commands_are_left_as_they_were(here):
    here.copy("single").hone("build -- $CC -O2 tally.c -o plain")
    before = (here / "plain").stat()
    here.use(here.train("$CC -O2 tally.c -o counting", "./counting"), "$CC -O2 tally.c -o fast")
    after = (here / "plain").stat()
    assert (before.st_ino, before.st_mtime_ns) == (after.st_ino, after.st_mtime_ns)
    assert here.is_instrumented("counting")


def test_a_build_that_ignores_times_loses_only_what_the_compiler_wrote(here):
    here.copy("single").script("build", "[ -f tally ] || $CC -O2 tally.c -o tally")
    (here / "precious.o").write_text("mine")
    here.hone("build -- ./build")
    here.hone("build --instrument -- ./build")
    assert here.is_instrumented("tally")

    (here / "tally").write_text("mine now")
    here.hone("build -- ./build", status=1)
    assert here.bytes("tally") == b"mine now" and here.bytes("precious.o") == b"mine"


def test_no_compile_is_a_failure_with_advice(here):
    here.copy("shapes").sh("make")
    before = here.files()
    stderr = here.hone("build --instrument -- make", status=1).stderr
    assert "compiled nothing" in stderr and "make clean" in stderr
    assert here.files() == before


def test_objects_from_before_hone_are_pointed_out(here):
    here.copy("shapes").sh("make && touch app/main.c")
    stderr = here.hone("build --instrument -- make", status=0).stderr
    assert "3 linked objects were not compiled" in stderr
    assert "app/util.o" in stderr and "libshapes.a(areas.o)" in stderr


@both_families
def test_a_generator_run_by_the_build_leaves_no_litter(here, cc):
    here.copy("single")
    before = here.files()
    here.hone('build --instrument -- sh -c "$CC -O2 tally.c -o tally && ./tally"')
    assert here.files() == before | {"tally"}


@pytest.mark.parametrize(
    "command",
    [
        "env -i PATH=$PATH $CC tally.c -o tally",
        "xargs -a /dev/null $(command -v $CC) tally.c -o tally",
        f'{sys.executable} -c "import subprocess as s; '
        "s.run(['$CC', 'tally.c', '-otally'], env={'PATH': '$PATH'})\"",
        f"{sys.executable} -c \"import os; os.system('$CC tally.c -o tally')\"",
        "./script tally.c -o tally",
    ],
)
def test_every_way_to_start_a_compiler_is_seen(here, command):
    here.copy("single").script("script", 'exec $CC "$@"')
    assert here.json(f"build --instrument -- {command}")["compiled"] == 1
    assert here.is_instrumented("tally")


def test_cc_may_be_a_link_with_any_name(here):
    here.copy("single").sh("ln -s $(command -v $CC) our-compiler")
    here.env["CC"] = str(here / "our-compiler")
    here.hone("build --instrument -- $CC tally.c -o tally")
    assert here.is_instrumented("tally")


@both_families
def test_assembly_headers_and_partial_links_build_under_werror(here, cc):
    here.copy("single").script(
        "build",
        """set -e
        echo '.section .note.GNU-stack' > empty.S; echo '#include <stdio.h>' > all.h
        $CC -Werror -c empty.S
        $CC -Werror -O2 -x c-header all.h -o all.h.gch
        $CC -Werror -O2 -Winvalid-pch -include all.h -MD -c tally.c
        $CC -Werror -r tally.o empty.o -o both.o
        $CC -Werror both.o -o tally""",
    )
    assert here.use(here.train("./build", "./tally"), "./build")["profile_applied"] == 1
    assert "/proc/" not in (here / "tally.d").read_text()


@both_families
def test_the_projects_own_profile_flags_give_way(here, cc):
    here.copy("single")
    build = "$CC -O2 -fprofile-generate=theirs tally.c -o tally"
    assert "-fprofile-generate=theirs" in here.hone(f"build --instrument -- {build}").stderr
    here.hone("run -o profile -- ./tally")
    assert here.use("profile", build)["profile_applied"] == 1
    assert not here.is_instrumented("tally")


def test_an_unoptimized_build_is_pointed_out(here):
    assert "not optimized" in here.copy("single").hone("build --instrument -- $CC tally.c").stderr


def test_a_sanitized_tool_still_runs_in_the_build(tmp_path):
    here = Folder(tmp_path, "gcc-12").copy("single")
    here.hone('build -- sh -c "$CC -fsanitize=address other.c -o tool && ./tool"')
    assert (here / "tool").exists()


def test_the_status_of_the_command_is_passed_on(here):
    assert here.json("build -- sh -c 'echo noise; exit 7'", status=7)["status"] == 7
    here.hone("build -- sh -c 'kill -TERM $$'", status=143)
    assert "no-such-tool" in here.hone("build -- no-such-tool", status=127).stderr
    assert "already runs inside" in here.hone(f"build -- {HONE} build -- true", status=1).stderr


def test_a_missing_runtime_is_named(here):
    here.copy("single").script("bin/clang", f'exec {here.env["CC"]} "$@" -resource-dir=/nowhere')
    (here / "empty.c").write_text("int main(void) { return 0; }\n")
    stderr = here.hone("build --instrument -- bin/clang empty.c", status=1).stderr
    assert "apt install libclang-rt-19-dev" in stderr


def test_an_old_compiler_is_refused(here):
    here.copy("single").script("bin/gcc", 'exec gcc-12 -U__GNUC__ -D__GNUC__=9 -w "$@"')
    stderr = here.hone("build --instrument -- bin/gcc -c other.c", status=1).stderr
    assert "gcc 9" in stderr and "GCC 11 to 16" in stderr


@both_families
def test_hone_works_from_awkward_folders(here, there, cc):
    home = there.path / "a:b,c"
    home.mkdir()
    there.sh(f"cp -r $(dirname {HONE}) $(dirname {HONE})/../libexec a:b,c")
    deep = Folder(here.path / ("d" * 150) / ("e" * 150), cc).copy("single")
    deep.env["TMPDIR"] = str(there.path)
    hone = shlex.quote(str(home / "bin" / "hone"))
    build = "-- $CC -O2 -c tally.c"
    deep.sh(f"{hone} build --instrument -- $CC -O2 tally.c && {hone} run -o profile -- ./a.out")
    assert "100%" in deep.sh(f"{hone} build --use profile {build}").stdout
    here.copy("single").hone(f"build --use {deep / 'profile'} {build}")
    assert deep.bytes("tally.o") == here.bytes("tally.o")
