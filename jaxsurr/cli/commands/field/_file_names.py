"""Reading a condition from the names of the cases' files and folders, where that is certain."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from itertools import compress, takewhile
from pathlib import Path

import jaxsurr as js
from jaxsurr import data

# All that follows the condition's name, up to the end or the next word. A hyphen straight after
# the name could be a separator or a sign, and the 5 of yaw_2_5 a decimal or a count.
VALUE = re.compile(
    r"(?:[_= ](?P<sign>[-+m])?)?(?P<whole>\d+)(?:[.p](?P<part>\d+))?(?P<power>[eE][-+]?\d+)?"
    r"(?P<degrees>deg|°)?(?:$|[-_ ,.](?![kM]$|[ep]\d)(?P<next>[^\W\d_]+))"
)
# Solvers keep their output in these, within the folder of a case.
OUTPUT_FOLDERS = ("postProcessing", "VTK")


def is_spelling(text: str, name: str) -> bool:
    """In either case, except that t is a time and T a temperature."""
    return text == name or (text.casefold() == name.casefold() != "t")


def in_names(name: str, paths: Sequence[Path], wanted: Sequence[bool]) -> list[tuple[float, str]]:
    """A value and its unit for each wanted path, or an InputError if any is in doubt."""
    advice = f"Give the values in the order of the files, as in --condition {name}=2.5,5,10."
    found = []
    for path, labels in compress(zip(paths, _labels(paths), strict=True), wanted):
        label = next((each for each in labels if _tails(name, each)), "")
        if not (tails := _tails(name, label)):
            raise js.InputError(f"{path.name} has no {name!r}, inside or in its name. {advice}")
        if len(tails) > 1 or not (value := VALUE.match(tails[0])):
            raise js.InputError(f"{label!r} does not give {name!r} as one plain number. {advice}")
        found.append(value)
    # Zeros pad to one width, as in 05 and 10. Otherwise they hide a point, as in 08 and 085.
    digits = [value["whole"] for value in found]
    is_padded = any(re.match(r"0\d", each) for each in digits)
    words = {value["next"] or "" for value in found}
    if is_padded and len(set(map(len, digits))) > 1:
        raise js.InputError(f"The zeros in the names leave {name!r} in doubt. {advice}")
    if len(words) > 1 and any(data.is_unit(word) for word in words if word):
        raise js.InputError(f"The names may give {name!r} in different units. {advice}")
    return [(_number(value), _angle_unit(value)) for value in found]


def last_numbers(paths: Sequence[Path]) -> list[float]:
    """The last number in each name that has one, whatever it stands for."""
    found = (re.findall(r"\d+(?:\.\d+)?", _label(path)) for path in paths)
    return [float(numbers[-1]) for numbers in found if numbers]


def _tails(name: str, label: str) -> list[str]:
    """What follows each mention of the name as a word of its own, if a number is part of that."""
    mentions = re.finditer(rf"(?<![^\W\d_]){re.escape(name)}(?=[-_=+. ]*[mp]?\d)", label, re.I)
    return [label[each.end() :] for each in mentions if is_spelling(each[0], name)]


def _angle_unit(value: re.Match[str]) -> str:
    """Any other word after the number could be a unit, or the next part of the name."""
    return "deg" if value["degrees"] else value["next"] if value["next"] in ("deg", "rad") else ""


def _number(value: re.Match[str]) -> float:
    size = float(f"{value['whole']}.{value['part'] or 0}{value['power'] or ''}")
    return -size if value["sign"] in ("-", "m") else size


def _labels(paths: Sequence[Path]) -> list[list[str]]:
    """For each case, the names that may speak of it, from the nearest outwards."""
    # Of a pattern, only the folders before its star are the case's own.
    cases = [
        Path(*takewhile(lambda part: "*" not in part, Path(os.path.abspath(path)).parts))
        for path in paths
    ]
    holds = Counter(folder for case in cases for folder in case.parents)

    def is_about(folder: Path, case: Path) -> bool:
        is_near = folder == case.parent or case.relative_to(folder).parts[0] in OUTPUT_FOLDERS
        if len(cases) == 1:
            return is_near
        return holds[folder] == 1 or (is_near and holds[folder] < len(cases))

    return [
        [_label(case), *(folder.name for folder in case.parents if is_about(folder, case))]
        for case in cases
    ]


def _label(path: Path) -> str:
    return path.name if path.is_dir() else path.stem
