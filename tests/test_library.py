"""libhone as it is installed. tests/unit/api_test.c has the calls one by one."""

import re
import shutil
from pathlib import Path

import pytest
from support import HONE, ROOT

BUILD = Path(HONE).parent.parent


@pytest.fixture
def installed(here):
    if re.search("HONE_SANITIZE:BOOL=ON", (BUILD / "CMakeCache.txt").read_text()):
        pytest.skip("a sanitized library does not link into plain programs")
    # Moving the tree shows that no file holds its path.
    here.sh(f"cmake --install {BUILD} --prefix first && mv first prefix")
    shutil.copytree(ROOT / "examples" / "libhone", here.path, dirs_exist_ok=True)
    here.write_text_profile("a.proftext", _Z4worki=[30, 4], main=[1])
    (package,) = here.path.rglob("hone.pc")
    here.env["PKG_CONFIG_PATH"] = str(package.parent)
    here.env["LIB"] = str(package.parent.parent)
    return here


def check(folder, program):
    assert folder.sh(f"{program} out a.proftext a.proftext").stdout == "work(int): 68 counts\n"
    assert folder.json("show out")["counts"] == 70
    assert "cannot read absent" in folder.sh(f"{program} out absent", status=1).stderr


def test_pkg_config(installed):
    compile = "$CC -std=c11 -Wall -Wextra -Wpedantic -Werror hottest.c"
    installed.sh(f"{compile} -o shared $(pkg-config --cflags --libs hone)")
    check(installed, "LD_LIBRARY_PATH=$LIB ./shared")
    installed.sh(f"{compile} -static -o static $(pkg-config --static --cflags --libs hone)")
    check(installed, "./static")


def test_cmake(installed):
    installed.sh("cmake -B b -DCMAKE_PREFIX_PATH=$PWD/prefix && cmake --build b")
    check(installed, "b/hottest")
    check(installed, "b/hottest-static")
    assert "libhone" not in installed.sh("ldd b/hottest-static").stdout


def test_the_header_serves_cxx(installed):
    (installed / "a.cc").write_text(
        "#include <hone/hone.h>\n#include <cstdio>\nint main() { std::puts(hone_version()); }"
    )
    installed.sh("$CXX -Wall -Wpedantic -Werror a.cc $(pkg-config --cflags --libs hone)")
    version = installed.sh("LD_LIBRARY_PATH=$LIB ./a.out").stdout
    assert version == installed.sh("pkg-config --modversion hone").stdout


def test_exactly_the_headers_functions_are_exported(installed):
    header = re.sub(r"/\*.*?\*/", "", (ROOT / "include/hone/hone.h").read_text(), flags=re.S)
    declared = set(re.findall(r"(hone_\w+)\(", header))
    for library in ("-D $LIB/libhone.so", "$LIB/libhone.a"):
        listing = installed.sh(f"nm --defined-only --extern-only {library}").stdout
        assert set(re.findall(r"^\w+ [^A] (\w+)", listing, flags=re.M)) == declared
