"""The graph of a mean as statements in C or JavaScript, whose arithmetic is spelled alike."""

from collections import Counter
from dataclasses import dataclass

from jaxsurr._types import Floats
from jaxsurr.deploy.exports._expression import ARITHMETIC, Node, traced
from jaxsurr.response import Formula

LONGEST_INLINED = 48


@dataclass(frozen=True)
class Language:
    constant: str
    variable: str
    index: str
    library: str
    renamed: dict[str, str]
    lanes: int = 1  # doubles in the widest vector that a compiler may use


C = Language(
    "const double",
    "double",
    "int",
    "",
    {"abs": "fabs", "maximum": "LARGER", "minimum": "SMALLER"},
    8,
)
JAVASCRIPT = Language("const", "let", "let", "Math.", {"maximum": "max", "minimum": "min"})


@dataclass(frozen=True)
class Routine:
    """Statements that return the mean at `x`, and the rows of the table `c` that they read."""

    lines: list[str]
    table: list[Floats]


def routine(formula: Formula, inputs: int, language: Language) -> Routine:
    nodes = traced(formula, inputs, language.lanes)
    uses = Counter(operand for node in nodes for operand in node.operands)
    looped = {operand for node in nodes if node.for_each_centre for operand in node.operands}
    texts: dict[Node, str] = {}
    lines: list[str] = []
    loop: list[str] = []
    table: list[Floats] = []
    for node in nodes:
        operands = [texts[o] if isinstance(o, Node) else _literal(o) for o in node.operands]
        if node.operation == "input":
            texts[node] = f"x[{node.value}]"
        elif node.operation == "column":
            texts[node] = f"c[{len(table)}][i]"
            table.append(node.value)
        elif node.operation == "sum":
            texts[node] = "sum"
            lines += [
                f"{language.variable} sum = 0.0;",
                f"for ({language.index} i = 0; i < {len(table[0])}; ++i) {{",
                *(f"    {line}" for line in [*loop, f"sum += {operands[0]};"]),
                "}",
            ]
        else:
            texts[node] = text = _spelled(node.operation, operands, language)
            if (
                uses[node] > 1
                or len(text) > LONGEST_INLINED
                or (node in looped and not node.for_each_centre)
            ):
                texts[node] = f"t{len(lines) + len(loop)}"
                statement = f"{language.constant} {texts[node]} = {text};"
                (loop if node.for_each_centre else lines).append(statement)
    return Routine([*lines, f"return {texts[nodes[-1]]};"], table)


def _spelled(operation: str, operands: list[str], language: Language) -> str:
    if operation in ARITHMETIC:
        return f"({operands[0]} {operation} {operands[1]})"
    if operation == "neg":
        return f"(-{operands[0]})"
    return f"{language.library}{language.renamed.get(operation, operation)}({', '.join(operands)})"


def _literal(value: float) -> str:
    return f"({value!r})" if repr(value).startswith("-") else repr(value)
