"""`hone report`, read in headless Chromium. What it shows is held against the other commands."""

import csv
import json
import math
import os
import time
from decimal import ROUND_HALF_UP, Decimal

import pytest

import paused
from browser import Browser
from gateway import MAKE, instrumented, line_of, run_traffic
from raw_profile import Function, Target
from support import Folder, both_families, need, need_plugin

HOSTILE = "</script><!--<script>alert(1)</script><img src=x onerror=alert(2)>&amp;{{script}}\"'"


class Page:
    def __init__(self, browser):
        self.browser = browser
        self.press, self.evaluate = browser.press, browser.evaluate

    def report(self, folder, arguments="", **view):
        made = folder.json(f"report {arguments} -o report.html")
        self.browser.open(folder / "report.html", **view)
        assert self.each("section", "e.id") == made["sections"]
        return made["sections"]

    def each(self, selector, expression="e.textContent"):
        found = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return self.evaluate(f"{found}.map(e => {expression})")

    def text(self, selector):
        return " ".join(self.each(selector))

    def rows(self, table):
        return self.each(
            f"table[aria-label='{table}'] tr:has(td)", "[...e.cells].map(c => c.textContent)"
        )

    def focus(self, selector):
        self.evaluate(f"document.querySelector({json.dumps(selector)}).focus()")

    def focused(self):
        return self.evaluate("document.activeElement.textContent")

    def search(self, query):
        self.press("/")
        self.browser.call("Input.insertText", text=query)

    def listing(self):
        """By line number: the count, the source, and the branches."""
        cells = "[e.cells[1].textContent, [e.cells[0].title, e.cells[2].firstChild?.data ?? '',"
        cells += " [...e.querySelectorAll('.branch')].map(b => b.textContent)]]"
        return {int(line): rest for line, rest in self.each(".listing tr:has(.line)", cells)}


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    need("chromium")
    started = Browser(tmp_path_factory.mktemp("chromium"))
    yield started
    started.close()


@pytest.fixture
def page(browser):
    yield Page(browser)
    assert browser.complaints() == []
    assert [url.rsplit("/", 1)[1] for url in browser.requests()] == ["report.html"]


@pytest.fixture(scope="module")
def traffic(tmp_path_factory):
    folder = instrumented(Folder(tmp_path_factory.mktemp("traffic"), "clang-19"))
    run_traffic(folder, "web 100", "video 300", "web 150", "web 1")
    for label in ("web", "video"):
        folder.hone(f"merge --label {label} -o {label}.profdata")
    return folder


def percent(share):
    if share in (0, 1):
        return f"{share:.0%}"
    rounded = Decimal(100 * share).quantize(Decimal("0.1"), ROUND_HALF_UP)
    return "<0.1%" if share < 0.0005 else ">99.9%" if share >= 0.9995 else f"{rounded}%"


def test_the_store_is_shown_as_the_commands_tell_it(traffic, page):
    assert page.report(traffic) == ["functions", "workloads", "calls"]
    assert "hone optimize" in page.text("#no-verdict") and "hone pause" in page.text("#no-pauses")

    traffic.hone("merge --method sum -o all.profdata")
    hottest = traffic.json("show --top 0 all.profdata")["hottest"]
    shown = [(row[0], row[2]) for row in page.rows("Functions")]
    assert shown == [(percent(item["share"]), item["function"]) for item in hottest]

    survey = traffic.json("workloads")
    assert [row[:2] for row in page.rows("Workloads")] == [["web", "2"], ["video", "1"]]
    assert [row[3] for row in page.rows("Conflicts")] == [
        f"{c['file']}:{c['line']}" for c in survey["conflicts"]
    ]
    assert [(row[0], row[2]) for row in page.rows("Outliers")] == [("4", "web")]
    apart = f"{traffic.json('diff web.profdata video.profdata')['manhattan']:.2f}"
    assert page.rows("Distances") == [["web", "·", apart], ["video", apart, "·"]]

    (site,) = traffic.json("calls all.profdata")["sites"]
    assert page.rows("Target") == [
        [percent(r["share"]), f"{r['count']:,}", r["name"]] for r in site["receivers"]
    ]
    assert page.rows("Stability")[0][:2] == ["web and video", "0%"]


def test_two_profiles_are_compared(traffic, page):
    page.report(traffic, "web.profdata video.profdata")
    stability = traffic.json("calls web.profdata video.profdata")["stability"]
    (pair,), (changed,) = page.rows("Stability"), page.rows("Changed sites")
    assert pair[1:4] == [
        percent(stability["first_same"]),
        percent(stability["order_same"]),
        f"{stability['l2']:.2f}",
    ]
    assert "handle_web" in changed[3] and "handle_video" in changed[4]
    assert {row[1] for row in page.rows("Conflicts")} == {"branch", "call"}

    assert "handle_web" in page.rows("Target")[0][2]
    page.focus("#calls select")
    page.press("ArrowDown")
    assert "handle_video" in page.rows("Target")[0][2]


@both_families
def test_lines_branches_and_the_share_applied(here, page):
    run_traffic(instrumented(here), "web 100")
    here.hone("run --label again -- ./gateway web 120")
    here.hone("export -o web.hone")
    (function,) = here.json("show --function filter_packets web.hone")["matches"]
    branch, secure, plain = (
        line_of(here, text) for text in ("if (packet->secure)", "secure +=", "plain +=")
    )
    counts = {block["line"]: block["count"] for block in function["blocks"]}
    packets = counts[secure] + counts[plain]
    ways = [f"{percent(counts[line] / packets)} → {line}" for line in (secure, plain)]
    source = (here / "filter.c").read_text()

    edit = 'packet->length > 9 ? state + packet->address : (uint64_t)__builtin_printf("x");'
    (here / "filter.c").write_text(source.replace("state + packet->address;", edit))
    os.utime(here / "filter.c", (time.time() + 5,) * 2)
    built = here.use("web.hone", MAKE)
    page.report(here)
    total = built["functions_applied"] + built["functions_missed"]
    assert page.each("#applied .figures b")[:2] == [
        percent(built["profile_applied"]),
        f"{built['functions_applied']} of {total}",
    ]
    assert built["exact"] < 1 and f"applied {percent(built['exact'])}" in page.text("#applied")
    # The two runs are one workload, so their labels are compared.
    assert page.rows("Stability")[0][:2] == ["again and web", "100%"]

    page.search("filter_packets")
    page.focus("#functions tbody tr")
    page.press("Enter")
    lines = page.listing()
    assert lines[secure][:2] == [f"{counts[secure]:,}", source.splitlines()[secure - 1]]
    assert lines[branch][2] == [",  ".join(ways)]
    assert "Modified since the build" in page.text(".listing th")

    elsewhere = Folder(here.path.parent / "elsewhere")
    (here / "filter.c").unlink()
    page.report(elsewhere, here / "web.hone")
    assert "The source is not here" in page.text(".listing th") and page.rows("Lines")


def test_the_verdict_has_each_interval(here, page):
    here.copy("single").marking_compiler()
    result = here.json(
        "optimize --build 'bin/cc -O2 moods.c -o moods' --run './moods 60 5' --no-lto --budget 5"
    )
    assert page.report(here)[:2] == ["verdict", "applied"]
    low, high = result["interval"]
    assert page.rows("Candidates")[0][:4] == [
        "pgo",
        "plain",
        f"{result['speedup']:.3f}×",
        f"{low:.3f} to {high:.3f}",
    ]
    assert "Kept pgo" in page.text(".headline")
    assert page.rows("Compared with the plain build")[:2] == [
        ["workload 1", "exit status", "all"],
        ["workload 1", "stdout", "all; it is empty"],
    ]
    assert page.each("#applied .figures b")[0] == "100%"

    trial = {
        "against": "pgo",
        "speedup": 0.5,
        "interval": [0.25, 0.75],
        "rounds": 6,
        "verdict": "slower",
    }
    result["candidates"] = [{"name": "pgo+bolt", "built": True, "checks": [], "trial": trial}]
    result |= {"metric": {"pattern": "rps (.*)", "better": "higher"}, "figures": [1200, 1500]}
    (here / "service.json").write_text(json.dumps(result))
    page.report(here, "service.json")
    assert page.rows("Candidates")[0][:4] == ["pgo+bolt", "pgo", "0.500×", "0.250 to 0.750"]
    assert page.each("#verdict .figures b")[2] == "1,200 → 1,500"


def test_a_study_has_its_curves(here, page):
    need_plugin(here.env["CC"])
    project = (
        "--build '$CC -O2 router.c -o router' --run './router 300000 9' --train './router 2000'"
    )
    study = here.copy("single").json(
        f"study {project} --budget 0.05 --bursty none --uniform 1/100000,1/100"
    )
    assert "study" in here.json("report -o store.html")["sections"]
    assert page.report(here, ".hone/study/study.csv") == ["study"]
    points = study["uniform"]["rates"]
    coverage = [point[form]["coverage"] for form in ("raw", "rectified") for point in points]
    dots = page.each("#study figure:last-child circle", "[e.textContent, e.cy.baseVal.value]")
    assert [float(tip.split()[-1]) for tip, _ in dots] == pytest.approx(coverage, abs=1e-3)
    assert coverage[0] < coverage[1] and dots[0][1] > dots[1][1]
    assert len(page.rows("Study")) == 6


def test_a_recording_has_flames_findings_and_samples(here, page):
    (here / "spin.c").write_text(
        "#include <stdio.h>\nvolatile long sink;\n"
        "void burn(long turns) { if (turns % 4) burn(turns - 1); else while (turns--) sink++; }\n"
        "void often(void) { burn(30011); }\nvoid seldom(void) { burn(10007); }\n"
        'int main(void) { puts("ready"); fflush(stdout); for (;;) often(), seldom(); }\n'
    )
    here.sh("$CC -O0 -g spin.c -o spin")
    result = paused.sample(here, "./spin", "-n 100 --interval 2 --values -o spin.pauses")
    often = paused.functions(result)["often"]
    assert page.report(here, "spin.pauses") == ["pauses"]
    assert b'"turns":' not in here.bytes("report.html")
    widths = dict(page.each(".flame button", "[e.textContent, parseFloat(e.style.width)]"))
    assert widths["often"] == pytest.approx(100 * often["share"])

    page.search("often function")
    page.press("Enter", "Enter", "Escape")
    hits, samples = often["hits"], result["samples"]
    assert f"Beta({hits + 1}, {samples - hits + 1})" in page.text("#finding figcaption")
    (curve,) = page.each("#finding .stroke", "[...e.points].map(p => [p.x, p.y])")
    ticks = page.each("#finding text[text-anchor=middle]", "parseFloat(e.textContent) || 0")[:-1]
    for step in range(0, len(curve), 10):
        x = (ticks[0] + (ticks[-1] - ticks[0]) * step / (len(curve) - 1)) / 100
        density = math.pow(x / often["share"], hits) * math.pow(
            (1 - x) / (1 - often["share"]), samples - hits
        )
        top, bottom = min(y for _, y in curve), 180
        assert (bottom - curve[step][1]) / (bottom - top) == pytest.approx(density, abs=0.01)
    assert page.each(".flame .chosen") == ["often"]
    example = result["stacks"][often["example"] - 1]["threads"][0]
    assert page.each(".stack li > :first-child") == paused.names(example)
    assert "burn(30011)" in page.text(".stack .chosen")

    page.focus(".flame button")
    page.press("ArrowUp", "ArrowUp", "ArrowRight")
    assert page.focused() == "seldom"
    page.press("Enter")
    assert page.each(".flame button") == ["seldom", "burn"]
    page.press("Escape")
    assert page.focused() == "all"

    page.report(here, "--values spin.pauses")
    assert "turns=" in page.text(".stack")
    assert (here / "report.html").stat().st_mode & 0o077 == 0


def test_a_long_list_is_paged_searched_and_sorted_by_keyboard(here, page):
    here.write_text_profile("many.proftext", **{f"work_{i}": [i] for i in range(1, 1001)})
    page.report(here, "many.proftext")
    assert len(page.rows("Functions")) < 50 and "of 1,000" in page.text("#functions .pager")

    page.press("1", "Tab", "Tab", "Tab", "Enter")
    assert [row[2] for row in page.rows("Functions")[:3]] == ["work_1", "work_10", "work_100"]
    page.press("Tab", "End", "ArrowUp")
    assert page.focused().endswith("work_998")
    page.press("Home", "ArrowRight", "ArrowLeft", "ArrowDown", "Enter")
    assert page.text("#function h3") == "work_10"

    page.search("77 K_7")
    assert {row[2] for row in page.rows("Functions")} == {
        f"work_{i}" for i in range(1000) if "77" in str(i) and str(i)[0] == "7"
    }
    assert page.text("nav output") == "11"
    page.press("Escape")
    assert "1–18 of 1,000" in page.text("#functions .pager")


def test_both_themes_and_a_narrow_window(traffic, page):
    def brightness():
        colours = page.each(
            "body", "[getComputedStyle(e).backgroundColor, getComputedStyle(e).color]"
        )[0]
        return [int(colour[4:].split(",")[0]) for colour in colours]

    page.report(traffic, width=380, scheme="dark")
    background, text = brightness()
    assert background < 50 and text > 200
    assert page.evaluate("document.documentElement.scrollWidth") <= 380
    page.press("t")
    background, text = brightness()
    assert background > 200 and text < 50


@pytest.mark.parametrize("cc", ["gcc-12"])
def test_labels_paths_and_source_stay_text(here, page, cc):
    line = f"int main(void) {{ return 0; }} // {HOSTILE} \u2028\u202e\x1b".encode() + b"\xff."
    (here / "<b>.c").write_bytes(line + b"\n")
    here.env["LABEL"] = HOSTILE
    here.hone("build --instrument -- $CC -O2 '<b>.c'")
    here.hone('run --label "$LABEL" -o "<i>" -- ./a.out')
    here.hone("build --use '<i>' -- $CC -O2 '<b>.c'")
    page.report(here)
    assert page.rows("Workloads")[0][0] == HOSTILE and page.text("#applied code").endswith("<i>")
    assert page.listing()[1][1].endswith(HOSTILE + r" \u2028\u202e\x1b\xff.")
    assert page.text(".listing th") == "<b>.c"
    assert len(page.each("script, img")) == 2


def test_names_stay_text_in_the_page_and_in_its_csv(here, page):
    # In a function's name, a semicolon would end the path of its file.
    names = [HOSTILE.replace(";", ""), "=1+1", " @SUM(A1)", 'a,"b"\nc', "__proto__"]
    (here / "p").write_bytes(Target().image([Function(n, 1, [9 - i]) for i, n in enumerate(names)]))
    page.report(here, "p")
    names[3] = r'a,"b"\x0ac'
    assert [row[2] for row in page.rows("Functions")] == names
    assert 'a,"b"\\nc' in here.hone("show p").stdout

    page.browser.call("Page.setDownloadBehavior", behavior="allow", downloadPath=str(here.path))
    page.focus("#functions .pager button:last-child")
    page.press("Enter")
    while "completed" not in [
        event["state"] for event in page.browser.seen("Page.downloadProgress")
    ]:
        page.browser.receive()
    saved = [row["Function"] for row in csv.DictReader((here / "functions.csv").open())]
    assert saved == [names[0], "'=1+1", "' @SUM(A1)", *names[3:]]


def test_the_policy_admits_no_other_script(here, browser):
    here.write_text_profile("p", main=[1])
    html = here.hone("report p -o -").stdout
    assert "default-src 'none'" in html
    (here / "edited.html").write_text(html.replace("<main", "<script>window.ran = 1</script><main"))
    browser.open(here / "edited.html")
    assert browser.evaluate("[window.ran ?? 0, document.querySelectorAll('section').length]") == [
        0,
        1,
    ]


def test_profiles_that_do_not_go_together_are_shown_apart(here, page):
    here.write_text_profile("idle", main=[0])
    here.write_text_profile("ir", main=[1])
    (here / "front").write_text("main\n1\n1\n5\n")
    assert page.report(here, "idle ir front") == ["functions"]
    assert [note.split()[0] for note in page.each("main > .warning")] == ["idle", "front"]
    assert "No function ran" in page.text("#functions")


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ("-o r.html", "nothing to report"),
        ("missing -o r.html", "cannot read missing"),
        ("junk -o r.html", "not an instrumentation profile"),
        ("other.json -o r.html", "not that of `hone study`"),
        ("p.html -o link", "overwrite its input p.html"),
        ("p.html -o junk", "would be lost"),
        ("p.html -o .", "is a folder"),
        ("p.html -o nowhere/r.html", "nowhere/r.html"),
    ],
)
def test_what_cannot_be_reported_is_explained(here, arguments, cause):
    here.write_text_profile("p.html", main=[1])
    (here / "link").symlink_to("p.html")
    (here / "junk").write_bytes(b"\1\2\3")
    (here / "other.json").write_text('{"exact": 1}')
    before = {name: here.bytes(name) for name in here.files()}
    assert cause in here.json(f"report {arguments}", 1)["error"]
    assert {name: here.bytes(name) for name in here.files()} == before
    assert not (here / ".hone").exists()


def test_a_damaged_verdict_costs_only_its_section(here):
    here.write_text_profile("p.proftext", main=[1])
    here.hone("add p.proftext")
    (here / ".hone" / "verdict.json").write_text("{")
    result = here.hone("report -o r.html")
    assert "left out the store's verdict" in result.stderr
    assert result.stdout.startswith("Wrote r.html") and "functions" in result.stdout
