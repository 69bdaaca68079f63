"""Class tests chosen by site and by message, beside none and beside stock PGO, with Clang 19."""

import argparse
import json
import random
import re
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

from common import HONE, ROOT, WORK, Job, count_instructions, interval, print_header, print_row
from common import run, say, time_in_slices, wall_seconds
from programs import PROGRAMS, checkout

ENV = {"CXX": "clang++-19"}
WITHHELD_SHARE = 0.9
VARIANTS = {
    "none": "--use trained.proftext --predict none",
    "withheld": "--use withheld.proftext",
    "message": "--use trained.proftext --predict messages",
    "site": "--use trained.proftext",
}
MAKEFILE = """
FLAGS = -O2 -w -ffunction-sections -flto=thin $(MORE)
LINK = $(CXX) $(FLAGS) -fuse-ld=lld -Wl,--gc-sections,--thinlto-cache-dir=cache
program: $(OBJECTS)
\t$(LINK) $(OBJECTS) -o $@
\tfor n in $(LAYOUTS); do $(LINK) $^ "-Wl,--shuffle-sections=.text*=$$n" -o $(NAME)-$$n; done
%.o: %
\t$(CXX) $(FLAGS) $(INCLUDES) -c $< -o $@
"""
SCHEMA = """<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema">
<xs:element name="orders"><xs:complexType><xs:sequence>
<xs:element name="order" maxOccurs="unbounded"><xs:complexType><xs:sequence>
<xs:element name="customer" type="xs:token"/><xs:element name="placed" type="xs:date"/>
<xs:element name="item" maxOccurs="unbounded"><xs:complexType><xs:sequence>
<xs:element name="code"><xs:simpleType><xs:restriction base="xs:string">
<xs:pattern value="[A-Z]{2}-[0-9]+"/></xs:restriction></xs:simpleType></xs:element>
<xs:element name="price" type="xs:decimal"/><xs:element name="note" type="xs:string" minOccurs="0"/>
</xs:sequence><xs:attribute name="quantity" type="xs:positiveInteger"/>
</xs:complexType></xs:element>
</xs:sequence><xs:attribute name="id" type="xs:ID"/></xs:complexType></xs:element>
</xs:sequence></xs:complexType></xs:element></xs:schema>
"""


@dataclass
class Subject:
    tree: Path
    training: str
    real: str


def write_makefile(tree: Path, sources: list[str], includes: str = "") -> None:
    objects = " ".join(f"{source}.o" for source in sources)
    (tree / "bench.mk").write_text(f"OBJECTS = {objects}\nINCLUDES = {includes}{MAKEFILE}")


def write_orders(path: Path, count: int) -> None:
    pick = random.Random(count)

    def item() -> str:
        note = "<note>Leave it at the door</note>" * (pick.random() < 0.3)
        code, price = f"AB-{pick.randint(1, 9999)}", pick.randint(1, 99999) / 100
        fields = f"<code>{code}</code><price>{price}</price>{note}"
        return f'<item quantity="{pick.randint(1, 20)}">{fields}</item>\n'

    orders = "".join(
        f'<order id="o{number}"><customer>Shop {pick.randint(1, 500)}</customer>'
        f"<placed>2020-0{pick.randint(1, 9)}-1{pick.randint(0, 9)}</placed>\n"
        f'{"".join(item() for _ in range(pick.randint(1, 6)))}</order>\n'
        for number in range(count)
    )
    place = 'xmlns:i="http://www.w3.org/2001/XMLSchema-instance" i:noNamespaceSchemaLocation'
    path.write_text(f'<orders {place}="orders.xsd">\n{orders}</orders>\n')


def prepare_xerces() -> Subject:
    configure = "cmake -S . -B out -DBUILD_SHARED_LIBS=OFF -Dnetwork=OFF -Dtranscoder=gnuiconv"
    configure += " -Dmessage-loader=inmemory -DCMAKE_EXPORT_COMPILE_COMMANDS=ON"
    program = replace(PROGRAMS["lua"], name="xerces", package="xerces-c", configure=configure)
    tree = checkout(program, WORK / "predicting-xerces", ENV)
    files = [
        entry["file"] for entry in json.loads((tree / "out/compile_commands.json").read_text())
    ]
    sources = [
        str(Path(file).relative_to(tree))
        for file in files
        if re.search("/src/(xercesc|SAX2Count)/", file)
    ]
    write_makefile(tree, sources, "-std=c++14 -DHAVE_CONFIG_H -Iout -Iout/src -Isrc")
    (tree / "orders.xsd").write_text(SCHEMA)
    write_orders(tree / "training.xml", 2000)
    write_orders(tree / "real.xml", 12000)
    return Subject(tree, "-v=always training.xml", "-v=always real.xml")


def prepare_drawing() -> Subject:
    tree = WORK / "predicting-drawing"
    shutil.rmtree(tree, ignore_errors=True)
    shutil.copytree(ROOT / "examples" / "drawing", tree)
    write_makefile(tree, ["drawing.cc"])
    return Subject(tree, "3000", "40000")


def withhold(text: str) -> str:
    """Empties the hottest sites, until they have had WITHHELD_SHARE of the sends."""
    lines, sites = text.split("\n"), []
    for start in (i for i, line in enumerate(lines) if "IPVK_IndirectCallTarget" in line):
        at = start + 4
        for _ in range(int(lines[at - 1])):
            end = at + 1 + int(lines[at])
            sites.append(
                (sum(int(line.rsplit(":", 1)[1]) for line in lines[at + 1 : end]), at, end)
            )
            at = end
    left, chosen = WITHHELD_SHARE * sum(site[0] for site in sites), []
    for sends, at, end in sorted(sites, reverse=True):
        if left > 0:
            chosen.append((at, end))
        left -= sends
    for at, end in sorted(chosen, reverse=True):
        lines[at:end] = ["0"]
    return "\n".join(lines)


def build_all(subject: Subject, variants: list[str], layouts: int) -> None:
    tree, make = subject.tree, "make -Brj2 -f bench.mk"
    run(f"{HONE} build --instrument -- {make}", tree, ENV)
    run(f"{HONE} run -o trained.proftext -- ./program {subject.training}", tree)
    (tree / "withheld.proftext").write_text(withhold((tree / "trained.proftext").read_text()))
    make += f" LAYOUTS='{' '.join(str(n + 1) for n in range(layouts))}'"
    for name in variants:
        say(f"{tree.name}: {name}")
        run(f"{HONE} build --json {VARIANTS[name]} -- {make} NAME={name} >{name}.json", tree, ENV)
    # Hone's counts are the stock ones, but for the classes, which a stock build does not use.
    run(f"{HONE} merge --for clang-18 -o stock.profdata trained.proftext", tree)
    run(f"{make} NAME=stock MORE=-fprofile-use=stock.profdata", tree, ENV)


def time_layout(subject: Subject, names: list[str], layout: int, repeats: int) -> list[float]:
    jobs = [Job(f"exec ./{name}-{layout} {subject.real}", subject.tree) for name in names]
    return [sum(times) for times in zip(*(time_in_slices(jobs) for _ in range(repeats)))]


def report(subject: Subject, variants: list[str], layouts: int, repeats: int) -> None:
    names = [*variants, "stock"]
    times = [time_layout(subject, names, n + 1, repeats) for n in range(layouts)]
    gains = [interval([row[0] / row[i] for row in times]) for i in range(len(names))]
    counts = [count_instructions(f"./{name}-1 {subject.training}", subject.tree) for name in names]
    site = names.index("site")
    for i, name in enumerate(names[1:], 1):
        print_row(
            subject.tree.name.split("-")[1],
            name,
            "{:.3f} ({:.3f} to {:.3f})".format(*gains[i]),
            f"{(gains[i][0] - 1) / (gains[site][0] - 1):.0%}",
            f"{counts[i] / counts[0] - 1:+.2%}",
        )


def report_speed(sites: int) -> None:
    pick, records = random.Random(1), []
    for number in range(sites // 5):
        values = "".join(
            f"{degree}\n"
            + "".join(
                f"f{target}:{pick.randint(1, 10**6)}\n"
                for target in pick.sample(range(999), degree)
            )
            for degree in pick.choices([1, 1, 1, 2, 3, 8], k=5)
        )
        records.append(f"f{number}\n1\n1\n100\n1\n0\n5\n{values}\n")
    (WORK / "sites.proftext").write_text(":ir\n" + "".join(records))
    run(f"{HONE} merge -o sites.profdata sites.proftext", WORK)
    print_header("Sites", "`calls A`", "`calls A B`")
    print_row(
        f"{sites:,}",
        *(f"{wall_seconds(f'{HONE} calls' + ' sites.profdata' * n, WORK):.2f} s" for n in (1, 2)),
    )


def main() -> None:
    preparers = {"drawing": prepare_drawing, "xerces": prepare_xerces}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", nargs="*", choices=preparers, default=list(preparers))
    parser.add_argument("--layouts", type=int, default=16)
    parser.add_argument("--repeats", type=int, default=6)
    parser.add_argument("--only", choices=["build", "time"], help="do one of the two steps")
    options = parser.parse_args()
    print_header(
        "Program", "Prediction", "Speedup over none", "Of the gain by site", "Instructions"
    )
    for name in options.programs:
        path = WORK / f"predicting-{name}.json"
        if options.only != "time":
            subject = preparers[name]()
            build_all(subject, list(VARIANTS), options.layouts)
            path.write_text(json.dumps([str(subject.tree), subject.training, subject.real]))
        tree, training, real = json.loads(path.read_text())
        if options.only != "build":
            report(
                Subject(Path(tree), training, real),
                list(VARIANTS),
                options.layouts,
                options.repeats,
            )
    print()
    report_speed(100_000)


if __name__ == "__main__":
    main()
