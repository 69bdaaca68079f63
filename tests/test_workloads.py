import pytest

from gateway import MAKE, instrumented, line_of, run_traffic, secure_share
from support import both_families


def names(folder, options=""):
    return {w["name"]: w["runs"] for w in folder.json(f"workloads {options}")["workloads"]}


def calls_of(folder, profile, function):
    return folder.json(f"show --function {function} {profile}")["matches"][0]["counts"]


@both_families
def test_workloads_are_found_named_and_told_apart(here, cc):
    run_traffic(instrumented(here), "web 100", "video 300", "web 900", "web 150", labelled=False)
    result = here.json("workloads")
    web, video = result["workloads"]
    assert (web["name"], web["run_ids"], web["share"]) == ("handle_web", [4, 3, 1], 0.75)
    assert (video["name"], video["runs"]) == ("handle_video", 1)
    assert video["functions"][0]["share"] > 0.1 > video["functions"][0]["share_elsewhere"]
    branch = next(conflict for conflict in result["conflicts"] if conflict["kind"] == "branch")
    assert (branch["file"], branch["line"]) == ("filter.c", line_of(here, "if (packet->secure)"))
    assert branch["winner"] == "handle_web" and len(branch["sides"]) == 2
    call = next(conflict for conflict in result["conflicts"] if conflict["kind"] == "call")
    assert "gcc" in cc or call["line"] == line_of(here, "state = handlers[")
    assert f"filter.c:{branch['line']}" in here.hone("workloads").stdout
    assert names(here, "--distance 2") == {"filter_packets": 4}


@both_families
def test_the_three_methods_weigh_a_long_run_differently(here, cc):
    run_traffic(instrumented(here), "video 10000", "web 100", "web 100", "web 120")
    totals = [
        here.json(f"merge --method {m} -o {m}")["counts"] for m in ("sum", "scaled", "consensus")
    ]
    assert totals[1:] == pytest.approx([totals[0]] * 2, rel=0.2)
    assert secure_share(here, "sum") < 0.05
    assert secure_share(here, "scaled") == pytest.approx(0.75, abs=0.05)
    assert 0.93 < secure_share(here, "consensus") < 0.99
    for method in ("scaled", "consensus"):
        check = here.json(f"rectify {method} --train {method} --assume exact -o checked")
        assert (check["balanced"], check["unmapped"]) == (0, 0)
        assert here.use(method, MAKE)["profile_applied"] == 1
    # Without -fprofile-correction, GCC refuses counts that break flow.
    here.sh("$CC -O2 -g -Werror -fprofile-use=consensus -c filter.c")
    targets = here.json("show --function filter_packets consensus")["matches"][0]["call_targets"]
    first, second = (value["count"] for value in targets[0]["values"][:2])
    assert first > 15 * second > 0


def test_a_tie_is_neutral_and_weights_break_it(here):
    run_traffic(instrumented(here), "web 100", "video 5000")
    assert here.json("merge -o tie")["method"] == "consensus"
    assert secure_share(here, "tie") == pytest.approx(0.5, abs=0.01)
    assert {conflict["winner"] for conflict in here.json("workloads")["conflicts"]} == {None}
    here.hone("merge --label-weight 3:video -o weighed")
    assert secure_share(here, "weighed") < 0.07
    assert "no selected run" in here.hone("merge --label-weight 2:typo -o other").stderr


def test_older_runs_weigh_less_with_a_half_life(here):
    here.write_text_profile("old.proftext", f=[1000], main=[1])
    here.write_text_profile("new.proftext", g=[1000], main=[1])
    here.sh("touch -d '14 days ago' old.proftext")
    here.hone("add old.proftext new.proftext")
    for method in ("sum", "scaled", "consensus"):
        here.hone(f"merge --method {method} --half-life 7d -o aged")
        assert calls_of(here, "aged", "g") / calls_of(here, "aged", "f") == pytest.approx(
            4, rel=0.01
        )


def test_a_short_run_is_an_outlier_unless_it_recurs_or_has_its_own_label(here):
    for number in range(5):
        here.write_text_profile(f"{number}.proftext", work=[10**6 + number, 5000])
    here.write_text_profile("help.proftext", usage=[30], work=[0, 0])
    here.hone("add *.proftext")
    (outlier,) = here.json("workloads")["outliers"]
    assert outlier["command"] == "help.proftext"
    assert here.json("merge -o merged")["outliers"] == 1
    assert 0 < calls_of(here, "merged", "usage") < 1000
    assert not here.json("workloads --outliers none")["outliers"]
    here.hone("add --label help help.proftext")
    assert names(here) == {"work": 5, "help": 1}
    here.hone("prune --label help")
    here.write_text_profile("again.proftext", usage=[31], work=[0, 0])
    here.hone("add help.proftext again.proftext")
    assert names(here) == {"work": 5, "usage": 2}


def test_one_long_run_condemns_the_others_only_by_the_mean(here):
    for name, count in ("a", 100), ("b", 110), ("c", 120), ("long", 10**6):
        here.write_text_profile(f"{name}.proftext", **{name: [count]})
    here.hone("add *.proftext")
    assert not here.json("workloads")["outliers"]
    assert len(here.json("workloads --outliers mean")["outliers"]) == 3


def test_files_are_blended_as_often_as_they_are_named_and_without_a_map_on_counters(here):
    here.write_text_profile("a", f=[900, 100])
    here.write_text_profile("b", f=[1000, 9000])
    assert here.json("merge --method consensus -o out a a a b")["conflicts"] == 1
    one, other = here.json("show --function f out")["matches"][0]["counters"]
    assert one / (one + other) == pytest.approx(0.88, abs=0.01)
    here.hone("merge --method scaled -o out a --weight 3:b")
    one, other = here.json("show --function f out")["matches"][0]["counters"]
    assert one / (one + other) == pytest.approx(0.3, abs=0.01)
    (here / "bad").write_text("junk\0")
    assert "bad" in here.hone("merge --method scaled -o out a bad", 1).stderr
    assert here.json("merge --method scaled --skip-bad -o out a bad")["skipped"] == 1
    assert not (here / ".hone").exists()


@both_families
def test_a_workload_stays_one_across_an_edit(here):
    run_traffic(instrumented(here), "web 100", "video 100")
    source = (here / "filter.c").read_text()
    check = "if (!packet->length && !packet->address)\nbreak;\nif (packet->secure)"
    (here / "filter.c").write_text(source.replace("if (packet->secure)", check))
    here.hone(f"build --instrument -- {MAKE}")
    run_traffic(here, "web 100", labelled=False)
    assert names(here) == {"web": 2, "video": 1}


def test_drift_advises_a_rebuild_and_a_run_is_placed(here):
    run_traffic(instrumented(here), "web 100")
    here.sh("cp gateway counting")
    assert "no build" in here.hone("workloads --check", 1).stderr
    here.hone("merge -o profile")
    here.use("profile", MAKE)
    here.hone("run -- ./counting web 200")
    assert here.json("workloads --check")["drift"]["distance"] < 0.05
    for batches in (100, 200, 300, 400):
        here.hone(f"run --label video -o latest -- ./counting video {batches}")
    result = here.json("workloads --check --nearest latest", 1)
    assert result["rebuild"] and result["nearest"]["workload"] == "video"
    assert not here.json("workloads --check --max-drift 2")["rebuild"]


@pytest.mark.parametrize(
    "options",
    ["--method best", "--half-life 7", "--label-weight web", "--since 2026", "--distance 3"],
)
def test_a_bad_option_is_named(here, options):
    assert options.split()[0] in here.hone(f"merge {options} -o out", 2).stderr


def test_a_very_old_run_does_not_unbalance_the_others(here):
    instrumented(here)
    for name, traffic in [("old", "video 9000"), ("long", "video 10000"), ("short", "web 100")]:
        here.hone(f"run -o {name} -- ./gateway {traffic}")
    here.hone("prune --all")
    here.sh("touch -d '40 days ago' old")
    here.hone("add old long short")
    here.hone("merge --outliers none --half-life 1d -o blend")
    assert secure_share(here, "blend") == pytest.approx(0.5, abs=0.1)


def test_runs_of_another_compiler_have_no_say(here):
    here.env["CC"] = "gcc-12"
    run_traffic(instrumented(here), "web 9000", "web 9001", "web 9002", labelled=False)
    here.env["CC"] = "clang-19"
    here.hone(f"build --instrument -- {MAKE}")
    own = here.json("run -- ./gateway web 10")["counts"]
    merged = here.json("merge --half-life 7d -o blend")
    assert (merged["counts"], merged["workloads"], merged["outliers"]) == (own, 1, 0)
