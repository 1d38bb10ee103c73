"""`sensitivity`: the share of a response's variance that each input accounts for."""

import warnings
from collections.abc import Collection, Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import qmc, sobol_indices

from jaxsurr import data
from jaxsurr._errors import DataWarning
from jaxsurr.doe import check_seed
from jaxsurr.response import ResponseModels, ResponseSurrogate, varying
from jaxsurr.studies._limits import counts, narrowed_box, on_levels, spread_over

MOSTLY_OUTSIDE = 0.5


def sensitivity(
    model: ResponseSurrogate | ResponseModels,
    limits: Mapping[str, Any] | None = None,
    *,
    continuous: Sequence[str] | str = (),
    samples: int = 8192,
    seed: int = 0,
) -> pd.DataFrame:
    """Sobol indices, for inputs that are independent and uniform between their limits.

    `first` is Var E[y | xⱼ] / Var y, what an input does alone. `total` is E Var[y | the others] /
    Var y, which adds its interactions. The estimators are those of Saltelli et al. (2010).

    Args:
        limits: (low, high) or a fixed value for some inputs. By default, the range of the data.
        continuous: inputs that may lie between their levels. By default one that holds only a few
            consecutive whole numbers, from 0 or 1, takes each of them equally often.
        samples: rounded up to a power of two. Each takes as many predictions as inputs, plus 2.

    Returns:
        `first` and `total` for each input, and for each response of several.

    Raises:
        InputError: if a limit names no input or is not a range, or `samples` is out of range.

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
    whole = counts(models, continuous)
    box = on_levels(narrowed_box(models, limits or {}), whole, models.inputs)
    count = 2 ** int(np.ceil(np.log2(samples)))
    d = len(whole)
    shares = qmc.Sobol(2 * d, rng=seed).random(count)
    a, b = (spread_over(half, box, whole) for half in np.hsplit(shares, 2))
    if (outside := 1 - models.inside(a).mean()) > MOSTLY_OUTSIDE:
        warnings.warn(
            f"{outside:.0%} of the box between the limits is outside the data, so the indices rest "
            "on extrapolation. Narrow the limits, or fix the inputs that move together.",
            DataWarning,
            stacklevel=2,
        )

    tables = {}
    for name, each in models.items():
        f_a, f_b = each.predict(a), each.predict(b)
        crossed = np.array([each.predict(np.where(np.arange(d) == j, b, a)) for j in range(d)])
        values = {"f_A": f_a[None], "f_B": f_b[None], "f_AB": crossed[:, None]}
        first = total = np.zeros(d)
        if varying(f_a[:, None])[0]:
            # SciPy cannot take a lone input and a lone output, so the output is given twice.
            found = sobol_indices(func={k: v.repeat(2, -2) for k, v in values.items()}, n=count)
            first, total = (
                np.reshape(s, (2, d))[0] for s in (found.first_order, found.total_order)
            )
        total = total.clip(0, 1)
        indices = {"first": first.clip(0, total), "total": total}
        tables[name] = pd.DataFrame(indices, pd.Index(models.inputs, name="input"))
    is_several = isinstance(model, Collection)
    table = pd.concat(tables, names=["response"]) if is_several else tables.popitem()[1]
    table.attrs["outside"] = float(outside)
    return table
