"""The real programs: where each comes from, how it builds itself, and its two workloads."""

import json
import platform
import random
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from common import WORK, WORKLOADS, run

DATA = WORK / "data"
SERVE = WORKLOADS / "serve"


@dataclass(frozen=True)
class Toolchain:
    cc: str
    cxx: str

    @property
    def is_clang(self) -> bool:
        return "clang" in self.cc

    def env(self, flags: str = "") -> dict[str, str]:
        return {"CC": f"{self.cc} {flags}".strip(), "CXX": f"{self.cxx} {flags}".strip()}


def toolchain(cc: str) -> Toolchain:
    return Toolchain(cc, cc.replace("clang", "clang++").replace("gcc", "g++"))


@dataclass(frozen=True)
class Program:
    name: str
    package: str
    build: str  # leaves ./program
    objects: tuple[str, ...]  # patterns for what ./program is linked from
    training: str  # arguments
    real: str
    handler: str  # compiles its part of the request loop
    requests: int  # that take about half a second
    configure: str = "true"  # run with the build's CC and CXX
    generate: str = "true"  # run once, in the pristine source
    linker: str = "$CC"
    libraries: str = ""
    debian_patches: bool = False


PROGRAMS = {
    program.name: program
    for program in [
        Program(
            "lua",
            "lua5.4",
            build='make -j2 -C src CC="$CC -std=gnu99" SYSCFLAGS=-DLUA_USE_LINUX SYSLIBS=-ldl lua'
            " && cp src/lua program",
            objects=("src/*.o",),
            libraries="-lm -ldl",
            training=f"{WORKLOADS}/training.lua",
            real=f"{WORKLOADS}/real.lua",
            handler=f"$CC -Isrc {SERVE}/lua.c",
            requests=10000,
        ),
        Program(
            "sqlite",
            "sqlite3",
            configure="./configure --disable-shared --disable-tcl CFLAGS=-O2",
            build=f"make -j2 libsqlite3.la && $CC -O2 -I. -c {WORKLOADS}/run_sql.c"
            " && $CC run_sql.o .libs/libsqlite3.a -lm -o program",
            objects=("sqlite3.o", "run_sql.o"),
            libraries="-lm",
            training=f"{WORKLOADS}/training.sql",
            real=f"{WORKLOADS}/real.sql",
            handler=f"$CC -I. {SERVE}/sqlite.c",
            requests=35000,
        ),
        Program(
            "jsoncpp",
            "libjsoncpp",
            configure="cmake -S . -B out -G Ninja -DCMAKE_BUILD_TYPE=Release"
            " -DCMAKE_CXX_FLAGS_RELEASE='-O2 -DNDEBUG' -DBUILD_SHARED_LIBS=OFF"
            " -DBUILD_OBJECT_LIBS=OFF -DJSONCPP_WITH_TESTS=OFF -DCCACHE_EXECUTABLE=",
            build=f"cmake --build out -j2 && $CXX -O2 -Iinclude -c {WORKLOADS}/run_json.cc"
            " && $CXX run_json.o out/lib/libjsoncpp.a -o program",
            objects=("out/src/**/*.o", "run_json.o"),
            linker="$CXX",
            training=f"{DATA}/records.json 6",
            real=f"{DATA}/nested.json 6",
            handler=f"$CXX -Iinclude {SERVE}/jsoncpp.cc",
            requests=20000,
        ),
        Program(
            "re2",
            "re2",
            debian_patches=True,
            generate="make REBUILD_TABLES=1 re2/perl_groups.cc re2/unicode_casefold.cc"
            " re2/unicode_groups.cc",
            build='make -j2 CXX="$CXX" CXXFLAGS=-O2 obj/libre2.a'
            f" && $CXX -O2 -I. -c {WORKLOADS}/run_regex.cc"
            " && $CXX run_regex.o obj/libre2.a -pthread -o program",
            objects=("obj/**/*.o", "run_regex.o"),
            linker="$CXX",
            libraries="-pthread",
            training=f"{WORKLOADS}/training.patterns {DATA}/prose.txt",
            real=f"{WORKLOADS}/real.patterns {DATA}/requests.log",
            handler=f"$CXX -I. {SERVE}/re2.cc",
            requests=12000,
        ),
        Program(
            "bzip2",
            "bzip2",
            build='make -j2 CC="$CC" CFLAGS="-O2 -D_FILE_OFFSET_BITS=64" bzip2 && cp bzip2 program',
            objects=("*.o",),
            training=f"-c {DATA}/prose.txt",
            real=f"-c {DATA}/requests.log",
            handler=f"$CC -I. {SERVE}/bzip2.c",
            requests=4000,
        ),
    ]
}


def apt_options() -> str:
    """Points apt at source packages without touching the system's own lists."""
    parts, lists = WORK / "apt" / "parts", WORK / "apt" / "lists"
    options = f"-o Dir::Etc::SourceList=/dev/null -o Dir::Etc::SourceParts={parts}"
    options += f" -o Dir::State::Lists={lists} -o Dir::Cache={WORK}/apt/cache"
    if not (lists / "updated").exists():
        for folder in (parts, lists / "partial", WORK / "apt" / "cache"):
            folder.mkdir(parents=True, exist_ok=True)
        for path in ("/etc/apt/sources.list", "/etc/apt/sources.list.d/debian.sources"):
            if Path(path).exists():
                text = re.sub(
                    r"^(Types: )?deb\b(?!-)", r"\1deb-src", Path(path).read_text(), 0, re.M
                )
                (parts / Path(path).name).write_text(text)
        run(f"apt-get {options} update", WORK)
        (lists / "updated").touch()
    return options


def debian_source(name: str, package: str, with_patches: bool, generate: str) -> Path:
    download = WORK / "sources" / name
    tree = download / "tree"
    if not (download / "ready").exists():
        shutil.rmtree(download, ignore_errors=True)
        download.mkdir(parents=True)
        # The main suite's version changes least, and mirrors drop security updates soonest.
        package += f"/{platform.freedesktop_os_release()['VERSION_CODENAME']}"
        run(f"apt-get {apt_options()} source --download-only {package}", download)
        patches = "" if with_patches else "--skip-patches"
        run(f"dpkg-source {patches} -x *.dsc tree", download)
        run(generate, tree)
        (download / "ready").touch()
    return tree


def pristine(program: Program) -> Path:
    return debian_source(program.name, program.package, program.debian_patches, program.generate)


def checkout(program: Program, folder: Path, env: dict[str, str]) -> Path:
    """A fresh, configured copy of the source."""
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(pristine(program), folder, symlinks=True, ignore=shutil.ignore_patterns("www"))
    run(program.configure, folder, env)
    return folder


def write_data() -> None:
    """Seeded input files, the same on every machine."""
    pick = random.Random(1)
    letters = "eeeettaaooiinnsshhrrdlcumwfgypbvk"
    words = ["".join(pick.choices(letters, k=pick.randint(2, 10))) for _ in range(4000)]
    weights = [1 / (rank + 1) for rank in range(len(words))]

    def phrase(length: int) -> str:
        return " ".join(pick.choices(words[:500], k=length))

    def tree(depth: int) -> object:
        if not depth:
            return pick.choice([pick.random() * 1e3, pick.randint(0, 9999), None, phrase(2) + "\n"])
        if depth % 2:
            return [tree(depth - 1) for _ in range(pick.randint(2, 6))]
        return {pick.choice(words): tree(depth - 1) for _ in range(pick.randint(2, 5))}

    def request() -> str:
        address = ".".join(str(pick.randint(1, 254)) for _ in range(4))
        path = "/".join(pick.choices(words[:200], k=pick.randint(1, 4)))
        verb, status = pick.choice(["GET"] * 4 + ["POST"]), pick.choice([200] * 8 + [404, 500])
        key, size = pick.randint(1, 10**6), pick.randint(0, 50000)
        return f'{address} "{verb} /{path}?id={key}" {status} {size}'

    prose = pick.choices(words, weights, k=700_000)
    records = [
        {
            "id": i,
            "name": phrase(2),
            "tags": phrase(4).split(),
            "active": i % 3 > 0,
            "note": phrase(9),
        }
        for i in range(9000)
    ]
    files = {
        "prose.txt": "\n".join(
            " ".join(prose[i : i + 12]).capitalize() + "." for i in range(0, len(prose), 12)
        ),
        "requests.log": "\n".join(request() for _ in range(70_000)),
        "records.json": json.dumps(records),
        "nested.json": json.dumps([tree(6) for _ in range(20)], indent=1),
    }
    DATA.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (DATA / name).write_text(text + "\n")
