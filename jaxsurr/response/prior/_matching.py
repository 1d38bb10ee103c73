"""Matching a prior to the new rows: its response, and its inputs' order, units and levels."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from jaxsurr import data
from jaxsurr._display import span
from jaxsurr._errors import DataWarning, InputError
from jaxsurr._types import Floats
from jaxsurr.data import Levels, Schema
from jaxsurr.response.model._encoding import Encoding, listing
from jaxsurr.response.model._form import Formula
from jaxsurr.response.model._interface import ResponseSurrogate
from jaxsurr.response.prior._formula import Translated

WHERE = "prior: "
# Of n points drawn at random, the outermost is within this many nths of the range's end, 19 times
# in 20. The new rows are taken to speak for that much more than their own ranges.
REACH = 3.0
MOST_NEIGHBOURS = 16
OTHER_SCALE = 20.0  # inputs this many times each other's size look like percents and fractions


def priors_for(prior: Any, responses: Sequence[Any]) -> list[ResponseSurrogate]:
    """One model for each response. A lone model for a lone response may have any name.

    Raises:
        InputError: `prior` is not response models, or lacks one of the responses.
    """
    if isinstance(prior, Mapping):
        prior = list(prior.values())
    models = list(prior) if isinstance(prior, list | tuple) else [prior]
    if not models or not all(isinstance(model, ResponseSurrogate) for model in models):
        raise InputError(
            f"prior is a response model from fit or load, or several; not {prior!r:.60}. "
            "Open a saved model with load, and fit a table first."
        )
    if len(models) == len(responses) == 1:
        return models
    names = [model.response for model in models]
    wanted = list(map(str, responses))
    found = [
        data.match([alike[0] if len(alike) == 1 else name], names, WHERE, "response")[0]
        for name, alike in zip(wanted, data.namesakes(wanted, names), strict=True)
    ]
    return [models[names.index(str(name))] for name in found]


def inputs_of(prior: ResponseSurrogate, table: Any) -> list[Any]:
    """The table's columns that stand for the prior's inputs."""
    return prior.schema.find(table.columns, data.units_of(table), data.where(table) + WHERE)


@dataclass(frozen=True)
class Translation:
    """From the new model's points to the prior's, and from its response back. See `Translated`."""

    positions: tuple[int, ...]
    gains: tuple[float, ...]
    offsets: tuple[float, ...]
    gain: float
    offset: float

    def of(self, formula: Formula, new: Schema, old: Schema) -> Translated:
        """The prior's formula in the new terms. `old` is the prior's schema."""
        texts = {j: k for k, j in enumerate(self.positions) if _is_text(old.levels[k])}
        labels = None
        if texts:
            discrete = {j: new.discrete[j] for j in texts}
            axes = np.eye(len(self.positions))
            values = [
                np.outer(_renumbered(discrete[j], old.discrete[k]), axes[k])
                for j, k in texts.items()
            ]
            labels = Encoding(**listing(discrete), coordinates=np.vstack(values), count=0.0)
        positions, gains, offsets = map(np.array, (self.positions, self.gains, self.offsets))
        return Translated(formula, positions, gains, offsets, labels, self.gain, self.offset)

    def converted(self, gain: Floats, offset: Floats) -> "Translation":
        """For new inputs in other units, in which x becomes gain × x + offset."""
        gains = self.gains / np.take(gain, self.positions)
        offsets = self.offsets - gains * np.take(offset, self.positions)
        return replace(self, gains=tuple(gains.tolist()), offsets=tuple(offsets.tolist()))


def matched(
    observed: data.Observations, prior: ResponseSurrogate
) -> tuple[data.Observations, Translation]:
    """The rows, with levels wherever the prior has them; and the way to the prior's terms.

    Raises:
        InputError: the prior has an input that the rows lack, a unit does not convert, or the rows
            have a level that the prior does not know.
    """
    new = Schema.of(observed.inputs, observed.units, observed.levels)
    old = prior.schema
    stated: dict[Any, str] = dict(zip(new.names, new.units, strict=True))
    try:
        keys = old.find(new.names, stated)
    except InputError as error:
        raise InputError(
            f"{WHERE}each of its inputs must be among the new ones, but {error}"
        ) from None
    positions = [new.names.index(str(key)) for key in keys]
    levels = list(new.levels)
    conversions = []
    for k, j in enumerate(positions):
        name, own, known = new.names[j], new.levels[j], old.levels[k]
        if _is_text(own) != _is_text(known):
            raise InputError(f"{WHERE}{name!r} is text in one of the prior and the rows, not both.")
        if own and known and known.is_text:
            conversions.append(data.Conversion(0.0))
            unseen = [label for label in own.labels if known.value_of(label) is None]
        else:
            conversions.append(old.conversion(k, name, new.units[j], WHERE))
            values = np.unique(observed.x[:, j])
            unseen = values[known.is_unseen(conversions[-1](values))].tolist() if known else []
            if not (new.units[j] and old.units[k]):
                _warn_if_apart(name, values, np.asarray(prior.points)[:, k])
            # The prior has no answer between its levels, so neither has the new model.
            levels[j] = own or (known and Levels.of(values, known.is_ordered))
        if unseen:
            raise InputError(
                f"{WHERE}it knows {name!r} only at {known}, and the rows have {unseen[0]!r}. Fit a "
                "prior without that input, such as to the rows of the most similar level."
            )
    response = Schema.of([observed.response], observed.units[len(new.names) :])
    back = response.conversion(0, prior.response, prior.response_schema.units[0], WHERE)
    gains, offsets = (tuple(map(float, each)) for each in zip(*conversions, strict=True))
    translation = Translation(tuple(positions), gains, offsets, *map(float, back))
    return replace(observed, levels=tuple(levels) if any(levels) else ()), translation


def _warn_if_apart(name: str, new: Floats, old: Floats) -> None:
    """For an input that cannot be converted, since a unit is missing."""
    smaller, larger = sorted([np.abs(new).max(), np.abs(old).max()])
    if new.min() > old.max() or new.max() < old.min() or larger > OTHER_SCALE * smaller > 0:
        warnings.warn(
            f"{WHERE}it knows {name!r} at {span(old.min(), old.max())}, and the rows have "
            f"{span(new.min(), new.max())}, so it may be no help. If their units differ, state "
            "both in the columns' names, where '[-]' is a fraction.",
            DataWarning,
            stacklevel=4,
        )


def supported(x: Floats, new: Schema, known: Floats, old: Schema, way: Translation) -> Floats:
    """The new rows `x`, and those of the prior's `known` points that lie about their ranges.

    Further out, the new rows cannot tell how the two systems differ.
    """
    shared = list(way.positions)
    columns = []
    for values, j, gain, offset, levels in zip(
        known.T, shared, way.gains, way.offsets, old.levels, strict=True
    ):
        own = new.levels[j]
        if own and levels and levels.is_text:
            values = _renumbered(levels, own)[levels.positions(values)]
        else:
            values = (values - offset) / gain
        columns.append(
            np.where(own.is_unseen(values), np.nan, own.nearest(values)) if own else values
        )
    theirs = np.column_stack(columns)

    low, high = x[:, shared].min(axis=0), x[:, shared].max(axis=0)
    reach = (high - low) * REACH / len(x)
    theirs = theirs[np.all((theirs >= low - reach) & (theirs <= high + reach), axis=1)]
    # An input that the prior lacks is taken from one of the nearer new rows, in turn.
    from jaxsurr._neighbours import neighbour_tree  # slow to import, and `predict` does without

    extent = np.where(high > low, high - low, 1.0)
    ordered = np.unique(x, axis=0)
    ranks = np.arange(min(len(ordered) // 2, MOST_NEIGHBOURS) + 1)
    near = neighbour_tree(ordered[:, shared] / extent).query(theirs / extent, ranks + 1)[1]
    points = ordered[near[np.arange(len(near)), np.resize(ranks, len(near))]]
    points[:, shared] = theirs
    return np.unique(np.concatenate([x, points]), axis=0)


def _renumbered(levels: Levels, among: Levels) -> Floats:
    """The value that each of the levels has among others, or NaN."""
    return np.array([among.value_of(label) for label in levels.labels], dtype=float)


def _is_text(levels: Levels | None) -> bool:
    return levels is not None and levels.is_text
