"""The values that an input is confined to: the types of an injector, or a number of pilots."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cached_property
from typing import Any

import numpy as np

from jaxsurr._types import Floats, Indices, Mask

type Label = str | float

# What a change of unit, or storage in float32, may do to a level that is a number.
ROUNDING = 1e-6
MOST_LISTED = 12


@dataclass(frozen=True)
class Levels:
    """An input's levels, in sorted order.

    Attributes:
        labels: as tables hold them; all text, or all numbers.
        values: as arrays hold them. A number stands for itself, and text for its position.
        is_ordered: whether the labels are quantities, as a count is. Otherwise the input is a
            category, and a fit reads nothing into its labels.
    """

    labels: tuple[Label, ...]
    values: tuple[float, ...]
    is_ordered: bool = False

    @classmethod
    def of(cls, labels: Iterable[Any], is_ordered: bool = False) -> "Levels":
        """From labels in any order, which may repeat."""
        distinct = sorted(set(labels))
        if isinstance(distinct[0], str):
            return cls(tuple(map(str, distinct)), tuple(map(float, range(len(distinct)))))
        values = tuple(map(float, distinct))
        return cls(tuple(int(v) if v.is_integer() else v for v in values), values, is_ordered)

    def __len__(self) -> int:
        return len(self.labels)

    def __str__(self) -> str:
        more = f" and {len(self) - MOST_LISTED} more" if len(self) > MOST_LISTED else ""
        return ", ".join(map(repr, self.labels[:MOST_LISTED])) + more

    @property
    def is_text(self) -> bool:
        return isinstance(self.labels[0], str)

    @cached_property
    def tolerance(self) -> float:
        """How far from a level's value a number may be, and still be that level."""
        if all(value.is_integer() for value in self.values):
            return ROUNDING
        least_gap = np.diff(self.values).min(initial=np.inf)
        return float(min(ROUNDING * np.abs(self.values).max(), least_gap / 8))

    def positions(self, values: Any) -> Indices:
        """The position of the level nearest to each value."""
        return np.asarray(self._midpoints.searchsorted(values))

    def nearest(self, values: Any) -> Floats:
        """The value of the level nearest to each value. NaN stays NaN."""
        return np.where(np.isnan(values), np.nan, np.take(self.values, self.positions(values)))

    def is_unseen(self, values: Any) -> Mask:
        """Which values are neither NaN nor that of a level."""
        return np.asarray(np.abs(values - self.nearest(values)) > self.tolerance)

    def value_of(self, label: Any) -> float | None:
        """What an array holds for a label, or None if it is no level."""
        if isinstance(label, str) and label.strip() in self._by_label:
            return self._by_label[label.strip()]
        try:
            number = float(label)
        except (TypeError, ValueError):
            return None
        if np.isnan(number) and not isinstance(label, str):
            return number
        if self.is_text:  # a file's reader makes a number of the label "2"
            return self._by_label.get(number)
        is_level = np.isfinite(number) and not self.is_unseen(number)
        return float(self.nearest(number)) if is_level else None

    def labelled(self, values: Floats) -> Any:
        """A table's column of the labels that these values stand for. NaN is an empty cell."""
        import pandas as pd

        positions = np.where(np.isnan(values), -1, self.positions(values))
        if self.is_text:
            return pd.Categorical.from_codes(positions, pd.Index(self.labels))
        return self.nearest(values) if (positions < 0).any() else np.take(self.labels, positions)

    def only(self, labels: Iterable[Label]) -> "Levels":
        """Some of the levels, with the values that they have here."""
        kept = sorted(map(self.labels.index, labels))
        return replace(
            self,
            labels=tuple(self.labels[i] for i in kept),
            values=tuple(self.values[i] for i in kept),
        )

    def restated(self, gain: float, offset: float, among: "Levels | None") -> "Levels":
        """Numbers as gain × x + offset; or text with the values that it has `among` more levels."""
        if self.is_text:
            return among.only(self.labels) if among else self
        return Levels.of(gain * np.array(self.values) + offset, self.is_ordered)

    def legend(self) -> str:
        """What an array holds for each label."""
        return ", ".join(f"{v:g} for {n!r}" for n, v in zip(self.labels, self.values, strict=True))

    def advice(self, unseen: Any) -> str:
        """Sentences for the end of an error about a label that is no level."""
        by_folded = {str(label).casefold(): label for label in self.labels if self.is_text}
        close = get_close_matches(str(unseen).casefold(), by_folded, n=1)
        hint = f"Did you mean {by_folded[close[0]]!r}? " if close else ""
        remedy = " To predict between them, delete the table's attrs['levels'] and fit again."
        return f"{hint}The model knows only {self}.{remedy * self.is_ordered}"

    @cached_property
    def _midpoints(self) -> Floats:
        return np.add(self.values[:-1], self.values[1:]) / 2

    @cached_property
    def _by_label(self) -> dict[Label, float]:
        found = dict(zip(self.labels, self.values, strict=True))
        for label, value in list(found.items()):
            with suppress(ValueError):
                found.setdefault(float(label), value)
        return found


def on_levels(x: Floats, discrete: Mapping[int, Levels]) -> Floats:
    """Points (..., inputs), with the inputs at these positions moved to their nearest levels."""
    x = x.copy()
    for j, levels in discrete.items():
        x[..., j] = levels.nearest(x[..., j])
    return x


def saved_levels(each: Sequence[dict[str, Any] | None]) -> tuple[Levels | None, ...]:
    """Each input's levels, from the JSON of their fields."""
    return tuple(
        Levels(tuple(one["labels"]), tuple(one["values"]), one["is_ordered"]) if one else None
        for one in each
    )
