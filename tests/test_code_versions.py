import re
import shutil

import pytest

from gateway import MAKE, copy_gateway, instrumented, run_traffic
from support import ROOT

TRAFFIC = ["web", "video", "names"]


def trained(folder):
    run_traffic(instrumented(folder), *(f"{name} 100" for name in TRAFFIC))
    folder.hone("export -o app.hone")
    return folder


def functions_run(folder, command, setting=""):
    """The versions of the filter, by Valgrind."""
    folder.sh(f"{setting} valgrind --tool=callgrind --callgrind-out-file=calls {command}")
    return set(re.findall(r"filter_packets\.version\.\d", (folder / "calls").read_text()))


@pytest.mark.parametrize("cc, flags", [("clang-19", ""), ("clang-22", ""), ("clang-19", "--lto")])
def test_each_workload_gets_a_version_that_computes_the_same(here, there, flags):
    expected = trained(here).sh("./gateway video 9").stdout
    shutil.copy(here / "app.hone", copy_gateway(there).path)
    result = there.json(f"build --use app.hone --versions {flags} -- {MAKE}")
    assert result["profile_applied"] == 1 and result["versions"]["copies"] == 3
    assert result["versions"]["functions"] == ["filter_packets"]
    assert sorted(result["versions"]["workloads"]) == sorted(TRAFFIC)
    for name in [*TRAFFIC, "unknown", ""]:
        assert there.sh(f"HONE_WORKLOAD={name} ./gateway video 9").stdout == expected


def test_a_version_has_its_own_counts_even_after_an_edit(here):
    source = (trained(here) / "filter.c").read_text()
    (here / "filter.c").write_text(
        source.replace("    for (size", "if (!count)\nreturn 7;\nfor (size")
    )
    result = here.json("build --use app.hone --versions -- $IR -O2 -g -c filter.c")
    code = (here / "filter.ll").read_text()
    assert result["versions"]["copies"] == 3 and result["carried"] > 0
    for name in TRAFFIC:
        assert len(re.findall(rf"icmp eq ptr %\w+, @handle_{name}", code)) == 1


def test_the_variable_or_a_call_chooses_the_version(here):
    no_inlining = "-mllvm -inline-threshold=-9999 -mllvm -hot-callsite-threshold=-9999"
    make = f"make CFLAGS='-O2 -gdwarf-4 {no_inlining}'"
    run_traffic(instrumented(here), "web 100", "web 200", "video 100")
    here.hone("merge -o profile")
    source = (here / "main.c").read_text()
    choice = "if (argc == 4 && !hone_workload_select(argv[--argc]))\nreturn 3;\nif (argc != 3)"
    (here / "main.c").write_text(
        "#include <hone/workload.h>\n" + source.replace("if (argc != 3)", choice)
    )
    here.env["CPATH"] = str(ROOT / "include")
    here.hone(f"build --use profile --versions -- {make}")
    assert functions_run(here, "./gateway web 1") == set()
    assert functions_run(here, "./gateway web 1", "HONE_WORKLOAD=web") == {
        "filter_packets.version.1"
    }
    assert functions_run(here, "./gateway web 1 video") == {"filter_packets.version.2"}
    here.sh("./gateway web 1 unknown", 3)
    here.hone(f"build --use profile -- {make}")
    here.sh("./gateway web 1 video", 3)


def test_versions_that_are_not_worth_it_or_over_the_budget_are_not_made(here):
    result = trained(here).json(f"build --use app.hone --versions-budget 1% -- {MAKE}")["versions"]
    assert (result["copies"], result["over_budget"], result["worthwhile"]) == (0, 1, False)
    here.hone("export --label web -o web.hone")
    assert "not worth it" in here.hone(f"build --use web.hone --versions -- {MAKE}").stdout
    assert b"HONE_WORKLOAD" not in here.bytes("gateway")


@pytest.mark.parametrize("cc", ["gcc-12"])
def test_gcc_and_sampling_are_refused(here):
    assert "Clang" in trained(here).hone(f"build --use app.hone --versions -- {MAKE}", 1).stderr
    here.hone(f"build --sample --use app.hone --versions -- {MAKE}", 2)
