"""The real servers: where each comes from, and how it builds itself."""

from common import WORK
from programs import Program, toolchain

TOOLS = toolchain("clang-19")
# The clients, modules and shared files that all builds of PostgreSQL's backend use.
PREFIX = WORK / "servers" / "postgres" / "installed"

# Each is configured once, since the variants differ only in $CC and in what Hone adds.
POSTGRES = Program(
    "postgres",
    "postgresql-15",
    generate=f"./configure CC={TOOLS.cc} CFLAGS=-O2 --prefix={PREFIX} --without-readline",
    build="make -C src/backend generated-headers"
    ' && make CC="$CC" -C src/port libpgport_srv.a'
    ' && make CC="$CC" -C src/common libpgcommon_srv.a'
    ' && make CC="$CC" -C src/backend -o submake-libpgport postgres'
    " && cp src/backend/postgres program",
    # These pass over the loadable modules.
    objects=(
        "src/backend/[!s]*/*.o",
        "src/backend/st*/*.o",
        "src/backend/[!r]*/*/*.o",
        "src/backend/replication/logical/*.o",
        "src/timezone/[!z]*.o",
    ),
    libraries="src/common/libpgcommon_srv.a src/port/libpgport_srv.a -Wl,-E -lz -lm",
    training="",
    real="",
    handler="",
    requests=0,
)

NGINX = Program(
    "nginx",
    "nginx",
    generate=f"CFLAGS=-O2 ./configure --with-cc={TOOLS.cc}",
    build='make CC="$CC" -f objs/Makefile binary && cp objs/nginx program',
    objects=("objs/**/*.o",),
    libraries="-lcrypt -lpcre2-8 -lz -Wl,-E",
    training="",
    real="",
    handler="",
    requests=0,
)
