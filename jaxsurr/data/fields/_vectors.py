"""Which channels are the components of one vector, by their names."""

import re
from collections import defaultdict
from collections.abc import Sequence

from jaxsurr.data.fields._roles import AXES, stem

# As in U_x, U:0, Velocity[i] and Fluent's x-wall-shear.
COMPONENTS = (
    re.compile(r"(?P<vector>.+)[-_: ](?P<part>[xyz]|\d+)", re.IGNORECASE),
    re.compile(r"(?P<vector>.+)\[(?P<part>[ijk]|\d+)\]"),
    re.compile(r"(?P<part>[xyz])[-_ ](?P<vector>.+)", re.IGNORECASE),
    re.compile(r"(?P<vector>.*[a-z])(?P<part>[XYZ])"),
    re.compile(r"(?P<vector>tau|cf|wss)(?P<part>[xyz])", re.IGNORECASE),
)
LETTERS = {letter: index for axes in (AXES, "ijk") for index, letter in enumerate(axes)}


def vectors_among(channels: Sequence[str]) -> dict[str, dict[int, str]]:
    """Each vector's or tensor's channels, by the number of their component, which is 0 for x."""
    found: dict[str, dict[int, str]] = defaultdict(dict)
    numbered = set()
    for channel in channels:
        matches = (each.fullmatch(name) for name in (channel, stem(channel)) for each in COMPONENTS)
        if match := next(filter(None, matches), None):
            part = match["part"].lower()
            found[match["vector"]][int(part) if part.isdigit() else LETTERS[part]] = channel
            numbered |= {match["vector"]} if part.isdigit() else set()
    # T_1 and T_2 are two probes: numbered components count from 0.
    return {
        name: dict(sorted(parts.items()))
        for name, parts in found.items()
        if len(parts) > 1 and (name not in numbered or sorted(parts) == list(range(len(parts))))
    }
