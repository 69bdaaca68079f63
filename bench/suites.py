"""The real programs' own test suites, in sampled builds: off, always on, and toggling fast."""

import argparse
import json
import shlex
import shutil
from dataclasses import dataclass, replace

from common import HONE, NOBODY, WITHOUT_ROOT, WORK, WORKLOADS, print_header, print_row, run, say
from programs import PROGRAMS, checkout, toolchain

SETTINGS = {
    "Off": {"HONE_SAMPLE": "off"},
    "Always": {"HONE_SAMPLE": "always"},
    "Toggling": {"HONE_SAMPLE_RATE": "0.5", "HONE_SAMPLE_BURST_US": "10"},
}
RE2_TESTS = "$(make -pn 2>/dev/null | sed -n 's/^TESTS = //p')"
# SQLite tests what happens without permission, so it must not run as root.
AS_NOBODY = WITHOUT_ROOT and f"chown -R {NOBODY} . && {WITHOUT_ROOT}"
LUA_SCRIPTS = f"for script in {WORKLOADS}/*.lua; do src/lua $script; done"


@dataclass
class Suite:
    build: str
    test: str
    configure: str = ""  # in place of the benchmark's


SUITES = {
    # Lua's releases come without their tests, so it has to agree with the distribution's build.
    "lua": Suite(
        PROGRAMS["lua"].build,
        f'[ "$({LUA_SCRIPTS})" = "$({LUA_SCRIPTS.replace("src/lua", "lua5.4")})" ]',
    ),
    "sqlite": Suite(
        "make -j2 testfixture",
        f"{AS_NOBODY} ./testfixture test/extraquick.test",
        "./configure --disable-shared CFLAGS=-O2",
    ),
    "jsoncpp": Suite(
        "cmake --build out -j2",
        "ctest --test-dir out",
        PROGRAMS["jsoncpp"].configure.replace("TESTS=OFF", "TESTS=ON")
        + " -DJSONCPP_WITH_POST_BUILD_UNITTEST=OFF",
    ),
    "re2": Suite(
        f'make -j2 CXX="$CXX" CXXFLAGS=-O2 {RE2_TESTS}',
        f"for test in {RE2_TESTS}; do $test || exit; done",
    ),
    "bzip2": Suite(PROGRAMS["bzip2"].build, "make test"),
}


def check(name: str, cc: str) -> None:
    say(f"{name} with {cc}")
    suite, env = SUITES[name], toolchain(cc).env()
    program = replace(PROGRAMS[name], configure=suite.configure or PROGRAMS[name].configure)
    tree = checkout(program, WORK / f"suite-{name}", env)
    # Without a profile, the most loops get a switch.
    run(f"{HONE} build --sample -- sh -c {shlex.quote(suite.build)}", tree, env)
    cells = []
    for setting, variables in SETTINGS.items():
        spool = tree / "spool"
        shutil.rmtree(spool, ignore_errors=True)
        run(suite.test, tree, {**variables, "HONE_PROFILE_DIR": str(spool)})
        cells.append("passed")
        if setting != "Off":
            shown = json.loads(run(f"{HONE} show --json {spool}", tree))
            cells[-1] += f", {shown['functions_run']} functions counted"
    print_row(name, cc, *cells)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", nargs="+", choices=SUITES, default=list(SUITES))
    parser.add_argument("--compilers", nargs="+", default=["clang-19", "clang-22"])
    options = parser.parse_args()
    print_header("Program", "Compiler", *SETTINGS)
    for name in options.programs:
        for cc in options.compilers:
            check(name, cc)


if __name__ == "__main__":
    main()
