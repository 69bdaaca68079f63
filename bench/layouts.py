"""Linking one build in several ways, since layout alone moves a time by several percent."""

import random
import shlex
from dataclasses import dataclass
from pathlib import Path

from common import run
from programs import Program


@dataclass
class Built:
    tree: Path
    env: dict[str, str]
    prefix: str = ""  # goes before a link command

    def run(self, program: Program, command: str) -> None:
        # The same settings as in the build command make it the same recipe to Hone.
        command = shlex.quote(f": {shlex.join(shlex.split(program.build))} ; {command}")
        run(f"{self.prefix} sh -c {command}", self.tree, self.env)


def needs_linking(built: Built, layouts: int, name: str = "layout") -> bool:
    return not (built.tree / f"{name}-{layouts - 1}").exists()


def link_layouts(
    program: Program,
    built: Built,
    layouts: int,
    name: str = "layout",
    more: str = "",
    linked_as: str = "",
) -> None:
    """Links the same objects in other orders, behind padding of other sizes. A recipe
    knows a program by its name, which is `linked_as`."""
    tree = built.tree
    found = (path for pattern in program.objects for path in tree.glob(pattern))
    objects = sorted(str(path.relative_to(tree)) for path in found)
    for layout in range(layouts):
        pick = random.Random(layout)
        padding = "".join(
            f'.section {section},"ax"\n.skip {16 * pick.randint(1, 256)}\n'
            for section in (".text.unlikely", ".text.hot", ".text")
        )
        (tree / "padding.s").write_text(padding + '.section .note.GNU-stack,""\n')
        inputs = f"padding.s {' '.join(pick.sample(objects, len(objects)))} {more}"
        output = f"{linked_as} && cp {linked_as} " if linked_as else ""
        output += f"{name}-{layout}"
        built.run(program, f"{program.linker} -O2 {inputs} {program.libraries} -o {output}")
