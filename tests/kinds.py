"""Fresh profiles of each kind that Clang makes."""

import pytest
from support import release

IR = "-fprofile-generate"
FRONT_END = "-fprofile-instr-generate"

# The flags, and the first of the tested releases that has them.
KINDS = {
    "ir": (IR, 14),
    "front-end": (f"{FRONT_END} -mllvm -enable-value-profiling", 14),
    "plain-names": (f"{IR} -mllvm -enable-name-compression=false", 14),
    "context-sensitive": ("-fcs-profile-generate", 14),
    "entry-first": (f"{IR} -mllvm -pgo-instrument-entry", 14),
    "entry-coverage": (f"{IR} -mllvm -pgo-function-entry-coverage", 19),
    "block-coverage": (f"{IR} -mllvm -pgo-block-coverage", 19),
    "vtables": (f"{IR} -mllvm -enable-vtable-value-profiling", 19),
    "mcdc": (f"{FRONT_END} -fcoverage-mapping -fcoverage-mcdc", 19),
    "temporal": (f"{IR} -mllvm -pgo-temporal-instrumentation", 19),
    "loop-entries": (f"{IR} -mllvm -pgo-instrument-loop-entries", 22),
}


def collect(folder, kind, into="raw"):
    """Two runs of a C program and one of a C++ program, as raw files in the folder `into`."""
    flags, first = KINDS[kind]
    if release(folder.env["CC"]) < first:
        pytest.skip(f"{kind} profiles need Clang {first}")
    folder.copy("single").copy("zoo")
    folder.sh(f"$CC -O2 {flags} tally.c decide.c -o tally")
    folder.sh(f"$CXX -O2 {flags} main.cc animals.cc -o zoo")
    for name, command in (("tally", "tally"), ("idle", "tally idle"), ("zoo", "zoo")):
        folder.sh(f"LLVM_PROFILE_FILE={into}/{name}.profraw ./{command}")
