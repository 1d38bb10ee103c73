"""What is checked for every command before it starts: repeated options, and its outputs.

A parameter is an output if it has one of the names in `OUTPUTS`. Every other path, and every text
that names a file, is an input.
"""

import glob
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import wraps
from itertools import permutations
from pathlib import Path
from typing import Any, Literal

from typer.core import TyperCommand

from jaxsurr import InputError, data, deploy
from jaxsurr._suffixes import MAPS
from jaxsurr.cli._console import reporting

type Written = Literal["table", "model", "field", "maps"]

OUTPUTS = {name: f"--{name}" for name in ("out", "report", "journal", "front")}
OUTPUTS["exports"] = "the export"
# The names that a value such as yaw=5,speed=30 sets. A comparison, such as a<=1, sets none.
SETTING = re.compile(r"(?:^|,)\s*([^,=<>!]+?)\s*=(?!=)")


class Command(TyperCommand):
    """Typer keeps only the last of a repeated option. Here it adds, or else it is refused."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        values, _, given = self.make_parser(ctx).parse_args(list(args))
        reporting(_check_repeats)(given, values)
        return super().parse_args(ctx, args)


def _check_repeats(given: list[Any], values: Mapping[str, Any]) -> None:
    """Refuse an option that is given twice, unless it adds and sets each name once."""
    for option, count in Counter(given).items():
        if count == 1:
            continue
        spelled = " or ".join([*option.opts, *option.secondary_opts])
        if not option.multiple:
            raise InputError(f"{spelled} is given {count} times. Give it once.")
        names = Counter(n for text in values[option.name] for n in set(SETTING.findall(text)))
        for name in (name for name in names if names[name] > 1):
            raise InputError(f"{spelled} sets {name!r} more than once. Give it once.")


def guarded(command: Callable[..., None], out: Written) -> Callable[..., None]:
    """The command, with its outputs checked first. `out` is what its --out holds."""

    @wraps(command)
    def run(**arguments: Any) -> None:
        outputs = [
            (label, Path(path))
            for name, label in OUTPUTS.items()
            for path in _values(arguments, name)
        ]
        inputs = [
            value for name in arguments.keys() - OUTPUTS for value in _values(arguments, name)
        ]
        for report in _values(arguments, "report"):
            data.check_suffix(report, "report")
        for export in _values(arguments, "exports"):
            data.check_suffix(export, "model")
        check_apart(outputs, inputs)
        for maps in _values(arguments, "out") if out == "maps" else []:
            data.check_suffix(maps, "set of maps", MAPS)
        for label, path in outputs:
            is_model = label == "--out" and out == "model"
            data.check_writable(path, is_folder=is_model)
            if is_model:
                deploy.check_destination(path)
        if out == "table" and arguments.get("out"):
            data.check_table_path(arguments["out"])
        command(**arguments)

    return run


def _values(arguments: Mapping[str, Any], name: str) -> list[Any]:
    """An argument's paths and texts, as a list."""
    value = arguments.get(name)
    values = value if isinstance(value, list | tuple) else [value]
    return [each for each in values if isinstance(each, str | Path)]


def check_apart(outputs: list[tuple[str, Path]], inputs: Iterable[str | Path]) -> None:
    """Refuse an output that is, or lies within, an input or another output."""
    sources = [path for value in inputs for path in _files_named(value)] if outputs else []
    for label, path in outputs:
        for source in sources:
            if _is_same(path, source) or _is_linked_from(path, source):
                raise InputError(
                    f"Not replacing {path}: {label} would replace the input {source}. "
                    "Choose another name."
                )
            if _is_within(path, source):
                raise InputError(
                    f"{label} {path} is inside the input {source}. Choose a place outside it."
                )
    for (label, path), (other_label, other) in permutations(outputs, 2):
        if _is_same(path, other) or _is_within(path, other):
            raise InputError(
                f"{label} {path} would be written over, or into, {other_label} {other}. "
                "Give each its own name."
            )


def _files_named(value: str | Path) -> Iterator[Path]:
    """What a path or a pattern stands for, or the files among the words of a text."""
    if isinstance(value, Path):
        matches = [value] if os.path.exists(value) else map(Path, glob.iglob(str(value)))
        # A terminal or a pipe can be both read and written.
        yield from (path for path in matches if os.path.isfile(path) or os.path.isdir(path))
    else:
        words = {value, value.partition("=")[2], *re.split(r"""[\s=,"']""", value)}
        yield from map(Path, filter(os.path.isfile, words))


def _is_same(path: Path, other: Path) -> bool:
    if os.path.exists(path) and os.path.exists(other):
        return path.samefile(other)
    return os.path.realpath(path) == os.path.realpath(other)


def _is_within(path: Path, folder: Path) -> bool:
    return any(_is_same(parent, folder) for parent in Path(os.path.realpath(path)).parents)


def _is_linked_from(path: Path, folder: Path) -> bool:
    """Whether a folder holds a link to the file, or to a folder that holds it."""
    if not os.path.isfile(path) or not folder.is_dir() or _is_within(path, folder):
        return False
    return any(
        _is_same(path, member) or (member.is_symlink() and _is_within(path, member))
        for member in folder.rglob("*")
    )
