"""Printing figures beside their targets."""

import math


def heading(title: str) -> None:
    print(f"\n## {title}\n", flush=True)


def verdict(what: str, value: float, least: float = -math.inf, most: float = math.inf) -> None:
    limits = [f"at least {least:g}"] * (least > -math.inf) + [f"at most {most:g}"] * (
        most < math.inf
    )
    outcome = "not measured" if math.isnan(value) else "met" if least <= value <= most else "MISSED"
    print(f"{what}: {value:.3f} ({', '.join(limits)}: {outcome})", flush=True)
