"""The graph of a mean as statements in C or JavaScript, whose arithmetic is spelled alike."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from jaxsurr._types import Floats
from jaxsurr.deploy.exports._expression import ARITHMETIC, FUNCTIONS, Node, traced
from jaxsurr.response import Formula

LONGEST_INLINED = 48


@dataclass(frozen=True)
class Language:
    constant: str
    variable: str  # in C, the type of a real number
    index: str
    functions: dict[str, str] = field(compare=False)
    lanes: int = 1  # numbers in the widest vector that a compiler may use
    suffix: str = ""  # of a literal, and of the names in <math.h>
    dtype: type[np.floating] = np.float64

    def number(self, value: float) -> str:
        """The shortest literal that reads back as the nearest number of this type."""
        return f"{self.dtype(value)!s}{self.suffix}"


def _c(real: str, suffix: str, dtype: type[np.floating]) -> Language:
    functions = {name: name + suffix for name in FUNCTIONS}
    functions |= {"abs": f"fabs{suffix}", "maximum": "LARGER", "minimum": "SMALLER"}
    return Language(f"const {real}", real, "int", functions, 8, suffix, dtype)


C = _c("double", "", np.float64)
C_FLOAT = _c("float", "f", np.float32)
JAVASCRIPT = Language(
    "const",
    "let",
    "let",
    {name: f"Math.{name}" for name in FUNCTIONS} | {"maximum": "Math.max", "minimum": "Math.min"},
)


@dataclass(frozen=True)
class Routine:
    """Statements for the mean at `x`, and the rows of the table `c` that they read."""

    lines: list[str]
    table: list[Floats]


def routine(formula: Formula, inputs: int, language: Language, is_array: bool = False) -> Routine:
    """They return the mean or, if it is an array, put it in `y`."""
    nodes, means = traced(formula, inputs, language.lanes, is_balanced=language == C_FLOAT)
    uses = Counter(operand for node in nodes for operand in node.operands)
    looped = {operand for node in nodes if node.for_each_centre for operand in node.operands}
    texts: dict[Node, str] = {}
    lines: list[str] = []
    loop: list[str] = []
    table: list[Floats] = []
    for node in nodes:
        operands = [
            texts[each] if isinstance(each, Node) else _literal(each, language)
            for each in node.operands
        ]
        if node.operation == "input":
            texts[node] = f"x[{node.value}]"
        elif node.operation == "column":
            texts[node] = f"c[{len(table)}][i]"
            table.append(node.value)
        elif node.operation == "sum":
            texts[node] = "sum"
            lines += [
                f"{language.variable} sum = {language.number(0)};",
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
    if not is_array:
        return Routine([*lines, f"return {texts[means[0]]};"], table)
    return Routine([*lines, *(f"y[{k}] = {texts[m]};" for k, m in enumerate(means))], table)


def _spelled(operation: str, operands: list[str], language: Language) -> str:
    if operation in ARITHMETIC:
        return f"({operands[0]} {operation} {operands[1]})"
    if operation == "neg":
        return f"(-{operands[0]})"
    return f"{language.functions[operation]}({', '.join(operands)})"


def _literal(value: float, language: Language) -> str:
    text = language.number(value)
    return f"({text})" if text.startswith("-") else text
