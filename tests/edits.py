"""Random programs of two files, and the edits that a release makes to them."""

import random
from dataclasses import dataclass, field

FUNCTIONS = 6
FILES = ["one", "two"]


@dataclass
class Branch:
    condition: str
    then: list
    otherwise: list


@dataclass
class Loop:
    counter: str
    limit: str
    body: list


@dataclass
class Function:
    name: str
    file: str
    body: list
    parameters: list = field(default_factory=lambda: ["x"])


def render(statements):
    for statement in statements:
        if isinstance(statement, Branch):
            yield from [f"if ({statement.condition}) {{", *render(statement.then)]
            yield from ["} else {", *render(statement.otherwise)] if statement.otherwise else []
            yield "}"
        elif isinstance(statement, Loop):
            name = statement.counter
            yield f"for (unsigned {name} = 0; {name} < {statement.limit}; {name}++) {{"
            yield from [*render(statement.body), "}"]
        else:
            yield statement


def lists_in(statements):
    yield statements
    for statement in statements:
        if isinstance(statement, Branch):
            yield from [*lists_in(statement.then), *lists_in(statement.otherwise)]
        elif isinstance(statement, Loop):
            yield from lists_in(statement.body)


class Program:
    """Each function is static, and has a global caller in its file."""

    def __init__(self, seed):
        self.pick = random.Random(seed)
        self.serial = 10
        self.functions = [
            Function(f"step{i}", FILES[i % 2], [self.statement(3) for _ in range(4)])
            for i in range(FUNCTIONS)
        ]

    def fresh(self):
        self.serial += 1
        return self.serial

    def work(self):
        number = self.fresh()
        return self.pick.choice([f"note(x + {number});", f"x = mix(x ^ {number});"])

    def condition(self):
        return f"(x + {self.fresh()}) % {self.pick.choice([3, 5, 7, 11])} < 2"

    def statement(self, depth):
        kind = self.pick.randrange(5) if depth else 0
        if kind < 2:
            return self.work()
        inner = [self.work(), self.statement(depth - 1)]
        if kind == 2:
            return Loop(f"i{self.fresh()}", f"few + {self.pick.randint(1, 3)}", inner)
        return Branch(self.condition(), inner, [self.work()] if kind == 3 else [])

    def branches(self, function, wanted=lambda branch: True):
        return [
            (statements, index)
            for statements in lists_in(function.body)
            for index, statement in enumerate(statements)
            if isinstance(statement, Branch) and wanted(statement)
        ]

    def add_branch(self, function):
        statements = self.pick.choice([found for found in lists_in(function.body) if found])
        branch = Branch(f"x == {self.fresh()}", [self.pick.choice([self.work(), "return x;"])], [])
        statements.insert(self.pick.randrange(len(statements)), branch)

    def remove_branch(self, function):
        statements, index = self.pick.choice(self.branches(function))
        statements[index : index + 1] = statements[index].otherwise or ["note(x);"]

    def swap_branch(self, function):
        statements, index = self.pick.choice(self.branches(function, lambda b: b.otherwise))
        old = statements[index]
        statements[index] = Branch(f"!({old.condition})", old.otherwise, old.then)

    def wrap_in_loop(self, function):
        index = self.pick.randrange(len(function.body))
        function.body[index] = Loop(f"k{self.fresh()}", "few", [function.body[index]])

    def add_parameter(self, function):
        function.parameters.append(f"p{self.fresh()}")
        function.body.insert(0, f"x += {function.parameters[-1]};")

    def move(self, function):
        function.file = FILES[function.file == FILES[0]]

    def edit(self):
        """Gives each function another kind of edit."""
        kinds = [self.add_branch, self.remove_branch, self.swap_branch]
        kinds += [self.wrap_in_loop, self.add_parameter, self.move]
        self.pick.shuffle(kinds)
        for function, kind in zip(self.functions, kinds):
            lacks_branch = not self.branches(function, lambda branch: branch.otherwise)
            if lacks_branch and kind in (self.remove_branch, self.swap_branch):
                kind = self.add_branch
            kind(function)

    def write(self, folder, suffix):
        for file in FILES:
            own = [function for function in self.functions if function.file == file]
            lines = ["extern unsigned few;", "unsigned mix(unsigned);", "void note(unsigned);"]
            for function in own:
                parameters = ", ".join(f"unsigned {name}" for name in function.parameters)
                lines += [
                    f"__attribute__((noinline)) static unsigned {function.name}({parameters})"
                ]
                lines += ["{", *render(function.body), "return x;", "}"]
            for function in own:
                zeros = ", few - 1" * (len(function.parameters) - 1)
                lines += [f"unsigned call_{function.name}(unsigned x)", "{"]
                lines += [f"return {function.name}(x{zeros}) + 1;", "}"]
            (folder / f"{file}{suffix}").write_text("\n".join(lines) + "\n")
        names = [f"call_{function.name}" for function in self.functions]
        (folder / f"main{suffix}").write_text(
            "#include <stdio.h>\nunsigned few = 1, total;\n"
            + "".join(f"unsigned {name}(unsigned);\n" for name in names)
            + "unsigned mix(unsigned x) { return x * 2654435761u + (x >> 7); }\n"
            + "void note(unsigned x) { total += x; }\n"
            + "int main(void)\n{\nfor (unsigned i = 0; i < 5000; i++)\n"
            + f"note({' + '.join(f'{name}(mix(i + 1000))' for name in names)});\n"
            + 'printf("%u\\n", total);\nreturn 0;\n}\n'
        )
