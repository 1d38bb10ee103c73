"""Printing figures beside their targets, and keeping them for the JSON file."""

import math
from typing import Any

VERDICTS: list[dict[str, Any]] = []
_titles = [""]


def heading(title: str) -> None:
    _titles.append(title)
    print(f"\n## {title}\n", flush=True)


def verdict(what: str, value: float, least: float = -math.inf, most: float = math.inf) -> None:
    limits = [f"at least {least:g}"] * (least > -math.inf) + [f"at most {most:g}"] * (
        most < math.inf
    )
    outcome = "not measured" if math.isnan(value) else "met" if least <= value <= most else "MISSED"
    target = ", ".join(limits)
    print(f"{what}: {value:.3f}" + f" ({target}: {outcome})" * bool(limits), flush=True)
    VERDICTS.append(
        {"study": _titles[-1], "what": what, "value": value, "target": target, "outcome": outcome}
    )
