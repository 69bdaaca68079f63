"""Programs whose distributions of receivers are known."""

import math
import re

import pytest

from gateway import MAKE, instrumented, run_traffic
from sampled import read_functions
from support import ROOT, both_families, need_plugin

both_plugins = pytest.mark.parametrize("cc", ["clang-19", "clang-22"])
FARM = "sh -c '$CXX -O2 -fPIC -shared birds.cc -o libbirds.so"
FARM += " && $CXX -O2 farm.cc ./libbirds.so -o farm'"
WHOLE = "$CXX -O2 farm.cc birds.cc -o farm"
NEW_SITE = "SITE walk(const Animal *animal) { return animal->legs() + 2; }"


def farm(folder):
    if "clang" in folder.env["CC"]:
        need_plugin(folder.env["CC"])
    return folder.copy("calls")


def by_function(items):
    return {item["function"]: item for item in items}


def counts_of(receivers):
    return {receiver["name"]: receiver["count"] for receiver in receivers}


def outcomes(result, which="hot"):
    return {site["function"]: site["outcome"] for site in result["calls"][which]}


@both_plugins
@pytest.mark.parametrize("mode", ["--instrument", "--sample", "--sample --lto"])
def test_classes_are_counted_through_thunks_and_libraries(here, mode):
    farm(here).hone(f"build {mode} -- {FARM}")
    here.hone("run -o profile -- env HONE_SAMPLE=always ./farm 5 2 1 1 1")
    result = here.json("calls profile")
    legs = by_function(result["sites"])["count_legs"]
    assert counts_of(legs["receivers"]) == {
        "Dog": 5000,
        "Puppy": 2000,
        "Cat": 1000,
        "Bird": 1000,
        "(anonymous namespace)::Fish (farm.cc)": 1000,
    }
    assert (
        legs["targets"][0]["count"] == 7000 and "thunk to Dog::legs" in legs["targets"][0]["name"]
    )
    source = (here / "farm.cc").read_text().splitlines()
    assert legs["file"] == "farm.cc" and "animal->legs()" in source[legs["line"] - 1]
    assert {message["message"] for message in result["messages"]} == {
        "Animal::legs() const",
        "Animal::speed() const",
        "Farmer::wage() const",
    }
    assert result["most_common_share"] == pytest.approx(2.5 / 3)
    assert result["monomorphic_share"] == pytest.approx(2 / 3)
    assert (result["class_share"], result["lost_share"]) == (1, 0)
    assert result["degrees"][1]["shape"] == pytest.approx([0.5, 0.2, 0.1, 0.1, 0.1])
    assert result["tests"][-1] == {"tests": 7, "caught": pytest.approx(1)}
    assert {(a["receiver"], a["could_be_final"]) for a in result["advice"]} == {
        ("Bird", False),
        ("Farmer", True),
    }
    assert "could be final" in here.hone("calls profile").stdout
    assert b".debug_line" not in here.bytes("libbirds.so")


@both_plugins
def test_hashes_and_counts_are_the_stock_ones_and_add_to_them(here):
    farm(here).train(WHOLE, "./farm 5 2 1")
    here.sh(f"{WHOLE} -fprofile-generate && LLVM_PROFILE_FILE=stock.profraw ./farm 5 2 1")
    own, stock = (read_functions(here, name) for name in ("profile", "stock.profraw"))
    assert {key: own[key][0] for key in own} == {key: stock[key][0] for key in stock}
    merged = here.hone("merge -o both stock.profraw profile")
    assert not merged.stderr and here.json("calls both")["sends"] == 48000
    here.sh(f"{WHOLE} -Werror -fprofile-use=profile")


def test_a_stock_profile_gives_classes_without_a_map(here):
    here.copy("calls").sh(f"{WHOLE} -fprofile-generate -mllvm -enable-vtable-value-profiling")
    here.sh("LLVM_PROFILE_FILE=stock.profraw ./farm 3 1")
    result = here.json("calls stock.profraw")
    assert counts_of(by_function(result["sites"])["count_legs"]["receivers"]) == {
        "Dog": 3000,
        "Puppy": 1000,
    }
    assert not result["messages"]


@both_families
def test_function_pointers_have_targets_and_a_stability(here, cc):
    here.copy("calls").train("$CC -O2 pointers.c", "./a.out 1", "disks")
    here.hone("run -o tapes -- ./a.out 8")
    result = here.json("calls disks tapes")
    (site,) = result["sites"]
    assert site["receivers"][0]["name"].startswith("from_disk") and not site["by_class"]
    assert (result["most_common_share"], result["monomorphic_share"]) == (0.9, 0)
    assert site["message"] == ("Device.read" if "clang" in cc else None)
    stability = result["stability"]
    assert (stability["first_same"], stability["order_same"]) == (0, 0)
    assert stability["l2"] == pytest.approx(0.7 * math.sqrt(2))
    assert stability["changed"][0]["after"][0]["name"].startswith("from_tape")
    assert here.json("calls disks disks")["stability"]["l2"] == 0
    assert "from_tape" in here.hone("calls disks tapes").stdout


def test_stability_holds_across_an_edit_and_another_folder(here, there):
    farm(here).train(WHOLE, "./farm 5 2 1")
    here.hone("export -o old.hone")
    source = (farm(there) / "farm.cc").read_text()
    edited = "return animal->speed() > 0 ? animal->legs() + 1 : 0"
    (there / "farm.cc").write_text(source.replace("return animal->legs() + 1", edited))
    there.train(WHOLE.replace("farm.cc", "./farm.cc"), "./farm 5 1 2")
    stability = there.json(f"calls '{here.path}/old.hone' profile")["stability"]
    assert (stability["common"], stability["only"]) == (3, [0, 1])
    assert stability["first_same"] == pytest.approx(1)
    assert stability["unweighted"]["order_same"] == pytest.approx(2 / 3)
    assert stability["messages"]["common"] == 3


def test_what_full_slots_lose_is_shown(here):
    need_plugin("clang-19")
    functions = "".join(f"static int f{n}(void) {{ return {n}; }}\n" for n in range(100))
    table = f"int (*all[])(void) = {{{','.join(f'f{n}' for n in range(100))}}};\n"
    loop = "int main(void) { for (int i = 0; i < 10000; i++) all[i % 100](); }"
    (here / "many.c").write_text(functions + table + loop)
    here.train("$CC -O2 -mllvm -vp-counters-per-site=50 many.c", "./a.out", "spooled")
    here.sh("LLVM_PROFILE_FILE=stock.profraw ./a.out")
    assert here.json("calls spooled")["lost_share"] == 0
    assert here.json("calls stock.profraw")["lost_share"] > 0.5
    here.sh("rm -r .hone")
    assert here.json("calls stock.profraw")["full_sites"] == 1


def test_a_profile_without_calls_says_how_to_collect_them(here):
    here.write_text_profile("bare", f=[1])
    assert "hone build --instrument" in here.hone("calls bare", 1).stderr
    here.hone("calls", 2)


@pytest.mark.parametrize("cc", ["clang-19", "clang-22", "gcc-12", "gcc-16"])
def test_the_build_tells_what_was_promoted_and_unseen_classes_still_dispatch(here, cc):
    thunk = "inlined" if "clang" in cc else "declined"
    farm(here).train(WHOLE, "./farm 90 0 5")
    expected = here.sh("./farm 1 2 3 4 5").stdout
    result = here.use("profile", WHOLE)
    assert outcomes(result) == {"count_legs": thunk, "race": "needs_lto", "pay": "inlined"}
    assert here.sh("./farm 1 2 3 4 5").stdout == expected
    linker = "-fuse-ld=lld" if "clang" in cc else ""
    assert (
        outcomes(here.json(f"build --use profile --lto -- {WHOLE} {linker}"))["race"] == "inlined"
    )
    assert here.sh("./farm 1 2 3 4 5").stdout == expected
    assert "needs --lto" in here.hone(f"build --use profile -- {WHOLE}").stdout
    tight = outcomes(here.json(f"build --use profile --predict-budget 0.5% -- {WHOLE}"))
    assert tight["count_legs"] == "over_budget"


def class_tests(folder, function):
    code = (folder / "farm.ll").read_text()
    return code.split(f"@{function}(", 1)[1].split("\n}\n")[0].count("icmp eq ptr")


@both_plugins
def test_a_new_site_gets_its_messages_targets(here):
    farm(here).train(WHOLE, "./farm 90 0 5")
    (here / "farm.cc").write_text((here / "farm.cc").read_text().replace("// MORE", NEW_SITE))
    command = "$IR -O2 -fverify-intermediate-code -c farm.cc"
    assert outcomes(here.use("profile", command), "predicted") == {"walk": "inlined"}
    assert class_tests(here, "walk") and class_tests(here, "count_legs")
    here.hone(f"build --use profile --predict sites -- {command}")
    assert not class_tests(here, "walk") and class_tests(here, "count_legs")
    here.hone(f"build --use profile --predict none -- {command}")
    assert not class_tests(here, "count_legs")
    by_message = here.json(f"build --use profile --predict messages -- {command}")
    assert outcomes(by_message, "predicted")["count_legs"] == "inlined"


def test_a_flat_message_is_not_predicted_and_another_programs_only_on_request(here, there):
    farm(there).train(WHOLE, "./farm 90")
    there.hone("export -o other.hone")
    farm(here).train(WHOLE, "./farm 1 1 3 3 3")
    (here / "farm.cc").write_text((here / "farm.cc").read_text().replace("// MORE", NEW_SITE))
    assert not here.use("profile", WHOLE)["calls"]["predicted"]
    result = here.json(f"build --use profile --predict-from '{there.path}/other.hone' -- {WHOLE}")
    assert outcomes(result, "predicted") == {"walk": "inlined"}


@both_families
def test_a_site_that_changes_between_workloads_is_not_bet_on(here):
    run_traffic(instrumented(here), "web 100", "web 200", "web 300", "video 100")
    tests = {}
    for method in ("scaled", "consensus"):
        here.hone(f"merge --method {method} -o {method}")
        result = here.use(method, MAKE)
        tests[method] = here.sh("objdump -d gateway").stdout.count("<handle_web>")
    assert outcomes(result) == {"filter_packets": "unsettled"}
    assert tests["scaled"] > tests["consensus"]


@both_plugins
def test_calls_that_are_inlined_into_a_cleanup_keep_their_messages(here):
    command = f"$CXX -O2 {ROOT}/examples/drawing/drawing.cc"
    farm(here).train(command, "./a.out")
    assert {
        (site["message"][:7], site["by_class"])
        for site in here.json("calls --top 3 profile")["sites"]
    } == {("Shape::", True)}
    assert {site["outcome"] for site in here.use("profile", command)["calls"]["hot"]} == {"inlined"}


@both_plugins
def test_a_pointer_beside_a_virtual_call_has_no_classes_and_assembly_is_sound(here):
    source = (farm(here) / "farm.cc").read_text()
    pointer = "int (*volatile hook)(int) = abs;\n"
    pointer += "SITE pay(const Farmer *farmer) { int n = hook(1); return n + farmer->wage(); }\n"
    start, end = source.index("SITE pay"), source.index("// MORE")
    (here / "farm.cc").write_text(source[:start] + pointer + source[end:])
    here.train(f"{WHOLE} -save-temps", "./farm 1")
    sites = here.json("calls profile")["sites"]
    assert {site["message"]: site["by_class"] for site in sites if site["function"] == "pay"} == {
        "hook": False,
        "Farmer::wage() const": True,
    }


@both_plugins
def test_a_method_that_was_never_sent_goes_by_the_others_of_its_class(here):
    source = (farm(here) / "farm.cc").read_text().replace("race(animals[3])", "race(animals[kind])")
    (here / "farm.cc").write_text(source)
    here.train(WHOLE, "./farm 90 0 5")
    (here / "farm.cc").write_text(source.replace("// MORE", NEW_SITE.replace("legs", "age")))
    assert outcomes(here.use("profile", "$IR -O2 -c farm.cc"), "predicted") == {"walk": "inlined"}
    assert re.search(r"icmp eq ptr %\w+, @_ZThn8_NK3Dog3ageEv", (here / "farm.ll").read_text())
