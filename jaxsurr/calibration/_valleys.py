"""Looking, cell by cell, for better settings that descent cannot reach."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.stats import qmc

from jaxsurr._types import Floats
from jaxsurr.calibration._assembly import Assembly, Term
from jaxsurr.calibration.reading._limits import Limit
from jaxsurr.calibration.solver._quantities import Sites

SCATTERED = {1: 16, 2: 32}  # trials in each cell, by the number of maps
MOST_SCATTERED = 64
MEASURED = 16  # more trials: the settings of the nearest rows, which find a thin slice of the data
ON_THE_WAY = np.array([0.1, 0.3, 0.5, 0.75])  # where a ridge between two settings is looked for
TRIFLE = 1e-3  # of a response's spread or an input's range: a limit broken by less is still met


def better_valleys(
    nodes: Assembly,
    worth: Mapping[Term, Floats],
    limits: Sequence[Limit],
    z: Floats,
    bounds: tuple[Floats, Floats],
) -> tuple[Floats, Floats]:
    """The cells moved to any better valley that a scatter finds, and what each would gain.

    `worth` has each cell's cost for a unit of each response. Better settings with no ridge on the
    way to them are left alone, since something else, such as a greatest step, holds the cell back.
    """
    (cells,) = np.nonzero(nodes.has_data)
    gains = np.zeros(len(z))
    if not len(cells):
        return z, gains
    sites, now = nodes.sites[cells], z[cells, None]

    def costs(trials: Floats) -> tuple[Floats, Floats]:
        """(cells, trials): the cost, and by how much the worst limit is broken."""
        repeated = sites[np.arange(len(cells)).repeat(trials.shape[1])]
        u = trials.reshape(len(repeated), -1)
        terms = {*worth, *(nodes.term(limit) for limit in limits if limit.kind == "point")}
        values = {term: _predicted(nodes, term, repeated, u) for term in terms}
        broken = np.zeros(len(u))
        for limit in limits:
            if limit.kind == "point":
                spread = nodes.task.models[limit.name].rows.observed.std() or 1.0
                excess = limit.sign * (values[nodes.term(limit)] - limit.bound) / spread
                broken = np.maximum(broken, excess)
            elif limit.kind == "data":
                broken = np.maximum(broken, nodes.region.distance(repeated, u)[0])
        cost = sum(w[cells, None] * values[t].reshape(len(cells), -1) for t, w in worth.items())
        return np.asarray(cost), broken.reshape(len(cells), -1)

    maps = z.shape[1]
    shares = qmc.Sobol(maps, rng=0).random(SCATTERED.get(maps, MOST_SCATTERED))
    low, high = (end[cells, None] for end in bounds)
    measured = nodes.region.nearby_settings(sites, MEASURED).clip(low, high)
    trials = np.concatenate([now, low + (high - low) * shares, measured], axis=1)
    cost, broken = costs(trials)
    choice = np.where(broken > 0, np.inf, cost).argmin(axis=1)
    best = trials[np.arange(len(cells)), choice]
    gain = cost[:, 0] - cost[np.arange(len(cells)), choice]

    between, broken_between = costs(now + ON_THE_WAY[:, None] * (best[:, None] - now))
    is_blocked = (between > cost[:, :1] + TRIFLE) | (broken_between > broken[:, :1] + TRIFLE)
    # Settings that break a limit are worth leaving, at any cost, for a valley that keeps it.
    gain = np.where((broken[:, 0] > TRIFLE) & (choice > 0), np.maximum(gain, broken[:, 0]), gain)
    is_ridge_of_limit = broken_between.max(axis=1) > broken[:, 0] + TRIFLE
    is_moved = (gain > TRIFLE) & np.where(
        broken[:, 0] > TRIFLE, is_ridge_of_limit, is_blocked.any(axis=1)
    )
    moved = z.copy()
    moved[cells[is_moved]] = best[is_moved]
    gains[cells[is_moved]] = gain[is_moved]
    return moved, gains


def _predicted(nodes: Assembly, term: Term, sites: Sites, u: Floats) -> Floats:
    model, x = nodes.task.models[term.response], sites.at(u)
    mean = model.predict(x)
    return np.asarray(mean + term.caution * model.std(x) if term.caution else mean)
