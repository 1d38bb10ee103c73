"""`sensitivity`: the share of a response's variance that each input accounts for."""

import warnings
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import qmc, sobol_indices

from jaxsurr import data
from jaxsurr._errors import DataWarning
from jaxsurr._types import Floats
from jaxsurr.doe import check_seed
from jaxsurr.response import ResponseModels, ResponseSurrogate, varying
from jaxsurr.studies._dependent import Cycle
from jaxsurr.studies._limits import Domain, levels_and_ranges, narrowed_box

MOSTLY_OUTSIDE = 0.5


def sensitivity(
    model: ResponseSurrogate | ResponseModels,
    limits: Mapping[str, Any] | None = None,
    *,
    over: Any = None,
    continuous: Sequence[str] | str = (),
    samples: int = 8192,
    seed: int = 0,
) -> pd.DataFrame:
    """Sobol indices, for inputs that are independent and uniform, or as a cycle has them.

    `first` is Var E[y | xⱼ] / Var y, what an input does alone. `total` is E Var[y | the others] /
    Var y, which adds its interactions. The estimators are those of Saltelli et al. (2010).

    In a cycle the inputs move together. `first` then includes the effect of the inputs that move
    with xⱼ, and `total` is only what the others cannot stand in for, so it can be the smaller.

    Args:
        limits: (low, high), a fixed value or a set of levels, for some inputs. By default, the
            range of the data, or all the levels.
        over: a trace, or operating points with an optional column `weight`. The inputs that it
            holds are drawn from its rows, and the others from their limits.
        continuous: inputs that may lie between their levels. By default one that holds only a few
            consecutive whole numbers, up to 10, takes each of them equally often.
        samples: rounded up to a power of two. Each takes as many predictions as inputs, plus 2;
            with `over`, twice as many.

    Returns:
        `first` and `total` for each input, and for each response of several.

    Raises:
        InputError: if a limit names no input or is not a range, `samples` is out of range, or
            `over` holds none of the inputs.

    Example:
        >>> import jaxsurr as js
        >>> plan = js.design({"a": (0, 1), "b": (0, 1)}, 40).eval("y = 2 * a + b")
        >>> model = js.fit(plan, response="y", inputs="all", model="polynomial")
        >>> js.sensitivity(model)["total"].round(2).to_dict()
        {'a': 0.8, 'b': 0.2}
    """
    data.check_range("samples", samples or 0, Integral, 16, 2**20)
    check_seed(seed)
    models = ResponseModels.of(model)
    levels, ranges = levels_and_ranges(models, limits or {}, continuous)
    domain = Domain.of(narrowed_box(models, ranges), levels, models.schema)
    count = 2 ** int(np.ceil(np.log2(samples)))
    shares = qmc.Sobol(2 * len(models.inputs), rng=seed).random(count)
    a, b = map(domain.spread, np.hsplit(shares, 2))
    if over is None:
        indices: Callable[[ResponseSurrogate], Floats] = partial(_independent_indices, a=a, b=b)
        region = "box between the limits"
        remedy = "Narrow the limits, or fix the inputs that move together."
    else:
        cycle = Cycle(over, models.schema, list(limits or {}), a, b, seed)
        a, indices = cycle.points, cycle.indices
        region = "distribution"
        remedy = "Check its units, and the limits of the inputs that it lacks."
    if (outside := 1 - models.inside(a).mean()) > MOSTLY_OUTSIDE:
        warnings.warn(
            f"{outside:.0%} of the {region} is outside the data, so the indices rest on "
            f"extrapolation. {remedy}",
            DataWarning,
            stacklevel=2,
        )

    index = pd.Index(models.inputs, name="input")
    tables = {
        name: pd.DataFrame(indices(each).T, index, ["first", "total"])
        for name, each in models.items()
    }
    is_several = isinstance(model, Collection)
    table = pd.concat(tables, names=["response"]) if is_several else tables.popitem()[1]
    table.attrs["outside"] = float(outside)
    return table


def _independent_indices(model: ResponseSurrogate, a: Floats, b: Floats) -> Floats:
    """(2, inputs), from two independent samples."""
    count, d = a.shape
    f_a, f_b = model.predict(a), model.predict(b)
    if not varying(f_a[:, None])[0]:
        return np.zeros((2, d))
    crossed = np.array([model.predict(np.where(np.arange(d) == j, b, a)) for j in range(d)])
    values = {"f_A": f_a[None], "f_B": f_b[None], "f_AB": crossed[:, None]}
    # SciPy cannot take a lone input and a lone output, so the output is given twice.
    found = sobol_indices(func={k: v.repeat(2, -2) for k, v in values.items()}, n=count)
    first, total = (np.reshape(s, (2, d))[0] for s in (found.first_order, found.total_order))
    total = total.clip(0, 1)
    return np.array([first.clip(0, total), total])
