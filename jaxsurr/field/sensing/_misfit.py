"""Whether a flow could have given some readings; and if not, the likely cause."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from scipy.special import chdtri

from jaxsurr._types import Floats, Indices, Mask
from jaxsurr.field.ensemble._records import Rows
from jaxsurr.field.sensing._expected import FEWEST_SWINGS, SWINGING, Expected, swings
from jaxsurr.field.sensing._mixture import Signals

# A Gaussian flow lies further out than the limit on a squared distance by this chance.
CHANCE = 1e-5
# Turbulence has heavy tails, so one row among many needs this multiple of that squared distance.
WILD_ROW = 4.0
# So many rows show a scatter. A flow may be this much livelier than the cases, or quieter.
FEWEST_FOR_SCATTER = 12
LIVELIEST, QUIETEST = 5.0, 0.02
# Noise of this share of the fluctuation is more likely a mistake than a sensor's; and so is
# noise that is this many times what was stated.
SUSPECT_NOISE = 0.7
UNDERSTATED = 2.0
# The factors between common units: by prefix, and psi, inches of water and km/h.
FACTORS = tuple(f**sign for f in (10, 100, 1e3, 1e5, 1e6, 6894.76, 249.09, 3.6) for sign in (1, -1))
# In the right unit, they have at least this share of the flow's scatter.
SCALED_GAIN = 0.3
# Another order of the columns must be likelier by so many standard errors, as so many batches of at
# least so many rows show them. Swaps are tried for up to so many taps.
ORDER_ERRORS = 4.0
BATCHES = 8
FEWEST_FOR_ORDER = 32
MOST_SWAPPED = 40


def wild_rows(signals: Signals, expected: Expected) -> Mask:
    """The few that lie far out, both for the flow and beside the other rows."""
    distances = np.zeros(len(signals))
    is_whole = np.isfinite(signals).all(axis=1)
    distances[is_whole] = _distances(signals[is_whole], expected)
    usual = max(np.median(distances[is_whole]) / signals.shape[1], 1)
    return np.asarray(distances > WILD_ROW * usual * chdtri(signals.shape[1], CHANCE))


def misfit(signals: Signals, expected: Expected, names: Sequence[int], level: float) -> str:
    """What is wrong with whole rows, or "". `level` is the noise that they show, or NaN."""
    if symptom := _symptom(signals, expected, names) or _excess_noise(level, expected):
        cause = _other_unit(signals, expected, names) or _other_order(signals, expected, names)
        return f"{symptom}. {cause}".strip()
    # Rows that follow each other quickly scatter little too, but no other unit suits those.
    is_quiet = len(signals) >= FEWEST_FOR_SCATTER and expected.gain(signals) < QUIETEST
    if is_quiet and expected.is_unsteady and (cause := _other_unit(signals, expected, names)):
        return f"they have almost none of its fluctuation. {cause}"
    cause = _other_order(signals, expected, names)
    return cause and f"they are not correlated as its taps are. {cause}"


def _symptom(signals: Signals, expected: Expected, names: Sequence[int]) -> str:
    """What is wrong with their level or their scatter, if anything."""
    offset = _level(signals)
    precision = expected.precision_of_level(signals)
    if offset @ precision @ offset > _limit(signals, expected):
        blame = (precision @ offset) ** 2 / precision.diagonal()
        tap = int(blame.argmax())
        mean = expected.taps.ensemble.mean[expected.taps.cells[tap]]
        return (
            f"tap {names[tap]} reads about {mean + offset[tap]:.3g}, where the model has "
            f"{mean:.3g} ± {expected.scatter[tap]:.2g}"
        )
    if len(signals) < FEWEST_FOR_SCATTER or not expected.is_unsteady:
        return ""
    if (gain := expected.gain(signals)) > LIVELIEST:
        return f"they scatter {gain:.3g} times as much as it does"
    is_lively = expected.is_lively
    sizes = np.sqrt(np.mean(signals[:, is_lively] ** 2, axis=0)) / expected.scatter[is_lively]
    if is_lively.any() and sizes.max() < QUIETEST:
        return f"they have {sizes.max():.2g} of its fluctuation"
    return ""


def _level(signals: Signals) -> Floats:
    """The mean of the rows but the furthest tenth. A median would lose the correlations."""
    sizes = np.abs(signals - np.median(signals, axis=0)).sum(axis=1)
    return np.asarray(signals[sizes <= np.quantile(sizes, 0.9)].mean(axis=0))


def _distances(signals: Signals, expected: Expected) -> Floats:
    """Each row's squared Mahalanobis distance."""
    return np.asarray(np.vecdot(signals @ expected.precision, signals))


def _limit(signals: Signals, expected: Expected) -> float:
    """The squared distance that a row of a flow as lively as these seldom has."""
    gain = np.clip(expected.gain(signals), 1, LIVELIEST)
    return float(gain**2 * chdtri(signals.shape[1], CHANCE))


def _excess_noise(level: float, expected: Expected) -> str:
    stated = np.max(expected.noise / expected.taps.sizes)
    if not level >= max(SUSPECT_NOISE, UNDERSTATED * stated):
        return ""
    return (
        f"they depart from it by {level:.0%} of its fluctuation or more. If that is the sensors' "
        "own, state it as noise (--noise)"
    )


def _other_unit(signals: Signals, expected: Expected, names: Sequence[int]) -> str:
    mean = expected.taps.ensemble.mean[expected.taps.cells]
    readings = signals + mean
    if len(signals) > 1 and not np.ptp(readings, axis=0).any():
        return "No reading ever changes, so the sensors may have been off."
    precision = expected.precision

    def departure(factor: float) -> float:
        """Less the log-likelihood of a row, as it was read."""
        scaled = factor * readings - mean
        return float(np.vecdot(scaled @ precision, scaled).mean() / 2 - len(mean) * np.log(factor))

    factor = min((1, *FACTORS), key=departure)
    scaled = factor * readings - mean
    is_quiet = len(signals) >= FEWEST_FOR_SCATTER and expected.gain(scaled) < SCALED_GAIN
    if factor == 1 or is_quiet or _symptom(scaled, expected, names):
        return ""
    return f"They would fit if multiplied by {factor:.4g}, so their unit is the likely cause."


def _other_order(signals: Signals, expected: Expected, names: Sequence[int]) -> str:
    """Whether the columns are clearly likelier reversed, shifted by one, or with two swapped."""
    count = signals.shape[1]
    if len(signals) < FEWEST_FOR_ORDER or count < 2 or not expected.is_unsteady:
        return ""
    # Rows that follow each other too quickly show only one corner of the flow.
    if np.median(swings(signals)) < FEWEST_SWINGS or expected.gain(signals) < SWINGING:
        return ""
    taps = expected.taps
    mean = taps.ensemble.mean[taps.cells]
    orders = _orders(names)
    precision = expected.precision
    level, scatter = signals.mean(axis=0) + mean, np.cov(signals.T)

    def distance(order: Indices) -> float:
        offset = level[order] - mean
        return float(
            np.sum(precision * scatter[np.ix_(order, order)]) + offset @ precision @ offset
        )

    def gains(rows: Signals, order: Indices) -> Floats:
        moved = (rows + mean)[:, order] - mean
        # By logarithms, so that a few large swings do not decide.
        return np.log((1 + _distances(rows, expected)) / (1 + _distances(moved, expected)))

    how = min(orders, key=lambda how: distance(orders[how]))
    found = gains(signals, orders[how])
    if found.mean() <= 0 or _symptom((signals + mean)[:, orders[how]] - mean, expected, names):
        return ""
    # The cases show how far a stretch of good readings may stray, as in one state of several.
    cases = Rows.of(taps.ensemble.records).values @ taps.modes
    usual = gains(max(expected.gain(signals), 1) * cases, orders[how])
    batches = min(max(len(usual) // len(found), BATCHES), len(usual))
    shorter = min(len(usual) / batches / len(found), 1)
    variance = _batch_variance(usual, batches) * (shorter + 1 / batches)
    variance += _batch_variance(found, BATCHES) / BATCHES
    is_clear = found.mean() - usual.mean() > ORDER_ERRORS * np.sqrt(variance)
    return f"They fit better with {how}, so their order is the likely cause." * bool(is_clear)


def _orders(names: Sequence[int]) -> dict[str, Indices]:
    places = np.arange(len(names))
    orders = {
        "the columns reversed": places[::-1],
        "the last column first": np.roll(places, 1),
        "the first column last": np.roll(places, -1),
    }
    for one, other in combinations(range(len(names)) if len(names) <= MOST_SWAPPED else (), 2):
        order = orders[f"taps {names[one]} and {names[other]} swapped"] = places.copy()
        order[[one, other]] = other, one
    return orders


def _batch_variance(values: Floats, count: int) -> float:
    return float(np.var([batch.mean() for batch in np.array_split(values, count)], ddof=1))
