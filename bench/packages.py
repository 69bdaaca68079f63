"""Ordinary Debian packages through `hone optimize`, and then through their own tools alone."""

import argparse
import json
import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path

from common import HONE, WORK, print_header, print_row, run
from programs import DATA, debian_source, toolchain, write_data


@dataclass(frozen=True)
class Package:
    name: str
    configure: str
    build: str
    workload: str
    test: str
    install: str  # below $DESTDIR
    library: str  # a pattern for the installed one
    source: str  # a hot file, to edit
    generate: str = "true"


PACKAGES = {
    package.name: package
    for package in [
        Package(
            "pcre2",
            generate="autoreconf -fi",
            configure="./configure CFLAGS=-O2",
            build="make -j2",
            workload=rf"./pcre2grep -c '(\w+)e\b.*?(\w)\2' {DATA}/prose.txt",
            # Its third test races with the programs that it starts, also in a plain build.
            test="make -j2 check TESTS='RunTest pcre2posix_test'",
            install="make install",
            library="libpcre2-8.so.*.*",
            source="src/pcre2_match.c",
        ),
        Package(
            "fribidi",
            configure="meson setup out --buildtype=release -Ddocs=false",
            build="meson compile -C out -j2",
            workload=f"out/bin/fribidi --rtl {DATA}/prose.txt",
            test="meson test -C out",
            install="meson install -C out",
            library="libfribidi.so.*.*",
            source="lib/fribidi-bidi.c",
        ),
        Package(
            "pugixml",
            configure="cmake -S . -B out -DCMAKE_BUILD_TYPE=Release -DBUILD_SHARED_LIBS=ON"
            " -DPUGIXML_BUILD_TESTS=ON -DCMAKE_CXX_FLAGS_RELEASE=-O1",
            build="cmake --build out -j2",
            workload="out/pugixml-check",
            test="ctest --test-dir out",
            install="make -C out install",
            library="libpugixml.so.*.*",
            source="src/pugixml.cpp",
        ),
    ]
}


def install(package: Package, folder: Path, env: dict[str, str]) -> str:
    """Tests and installs without Hone, and returns how the installed library was built."""
    root = folder.with_name(folder.name + "-root")
    shutil.rmtree(root, ignore_errors=True)
    for command in (package.build, package.test, package.install):
        run(command, folder, {**env, "DESTDIR": str(root)})
    (library,) = root.rglob(package.library)
    built: str = json.loads(run(f"{HONE} show --json {library}", folder))["built"]
    return "plain" if built == "unknown" else built


def edit(package: Package, folder: Path) -> None:
    source = folder / package.source
    source.write_bytes(b"/* An edit that moves each line. */\n" + source.read_bytes())


def try_out(package: Package, cc: str, budget: int) -> None:
    folder, env = WORK / f"package-{package.name}-{cc}", toolchain(cc).env()
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(
        debian_source(package.name, package.name, True, package.generate), folder, symlinks=True
    )
    run(package.configure, folder, env)
    commands = f"--build {shlex.quote(package.build)} --run {shlex.quote(package.workload)}"
    verdict = json.loads(run(f"{HONE} optimize --json --budget {budget} {commands}", folder, env))
    dropped = [each["name"] for each in verdict["candidates"] if each["rejected"]]
    as_kept = install(package, folder, env)

    # Whatever was kept, LTO is the hardest case for the project's own tools.
    run(f"{HONE} export -o profile.hone", folder)
    edit(package, folder)
    use = f"{HONE} build --json --use profile.hone --lto -- {package.build}"
    applied = json.loads(run(use, folder, env))["profile_applied"]
    with_lto = install(package, folder, env)
    edit(package, folder)
    edited = install(package, folder, env)
    print_row(
        package.name,
        cc,
        verdict["kept"],
        ", ".join(dropped) or "none",
        as_kept,
        f"{applied:.0%}",
        with_lto,
        edited,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--packages", nargs="+", choices=PACKAGES, default=list(PACKAGES))
    parser.add_argument("--compilers", nargs="+", default=["clang-19", "gcc-12"])
    parser.add_argument("--budget", type=int, default=30, help="seconds of timing")
    options = parser.parse_args()
    write_data()
    print_header(
        "Package",
        "Compiler",
        "Kept",
        "Rejected",
        "Installed",
        "Applied after an edit",
        "Installed after `--lto`",
        "After a plain rebuild",
    )
    for name in options.packages:
        for cc in options.compilers:
            try_out(PACKAGES[name], cc, options.budget)


if __name__ == "__main__":
    main()
