"""Inputs with categories: error and time beside one-hot Kriging and SMT's mixed kernels."""

import io
import math
import time
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import partial

import numpy as np
import pandas as pd

import jaxsurr as js
from benchmarks import mixed_tables, peers
from benchmarks.accuracy import rmse
from benchmarks.functions import Floats
from benchmarks.mixed_tables import MixedTable, categories
from benchmarks.report import heading, verdict

type Fitter = Callable[[pd.DataFrame], Callable[[pd.DataFrame], Floats]]

SMT_KERNELS = ("GOWER", "CONT_RELAX", "HOMO_HSPHERE")
# The hypersphere kernel has a parameter for each pair of levels, and takes minutes with more.
MOST_HYPERSPHERE_PAIRS = 12


def ours(train: pd.DataFrame, model: str) -> Callable[[pd.DataFrame], Floats]:
    return js.fit(train, response="y", inputs="all", model=model).predict


def one_hot(train: pd.DataFrame, model: str) -> Callable[[pd.DataFrame], Floats]:
    """The same fit, given a column of 0 and 1 for each level."""
    encoded = pd.get_dummies(train, dtype=float)
    predict = ours(encoded, model)
    return lambda table: predict(
        pd.get_dummies(table).reindex(columns=encoded.columns, fill_value=0)
    )


def smt(train: pd.DataFrame, kernel: str) -> Callable[[pd.DataFrame], Floats]:
    """Its default correlation and starts, since its mixed kernels do not all take Matérn's."""
    from smt.design_space import CategoricalVariable, DesignSpace, FloatVariable
    from smt.surrogate_models import KRG, MixIntKernelType

    inputs = train.drop(columns="y")
    levels = {name: sorted(set(train[name])) for name in categories(train)}

    pairs = sum(math.comb(len(own), 2) for own in levels.values())
    if kernel == "HOMO_HSPHERE" and pairs > MOST_HYPERSPHERE_PAIRS:
        return lambda table: np.full(len(table), np.nan)

    def coded(table: pd.DataFrame) -> Floats:
        codes = {name: table[name].map(own.index) for name, own in levels.items()}
        return table[inputs.columns].assign(**codes).to_numpy(float)

    space = DesignSpace(
        [
            CategoricalVariable(levels[name]) if name in levels else FloatVariable(v.min(), v.max())
            for name, v in inputs.items()
        ]
    )
    model = KRG(
        design_space=space,
        categorical_kernel=MixIntKernelType[kernel],
        eval_noise=True,
        hyper_opt="Cobyla",  # the only one that takes its mixed kernels
        print_global=False,
    )
    model.set_training_values(coded(train), train["y"].to_numpy())
    with redirect_stdout(io.StringIO()):
        model.train()
    return lambda table: model.predict_values(coded(table)).ravel()


def measure(table: MixedTable, fitter: Fitter) -> tuple[float, float]:
    """The RMSE over all the splits, and the mean seconds of a fit, the first included."""
    errors = []
    seconds = []
    for train, test in table.splits:
        start = time.perf_counter()
        predict = fitter(train)
        seconds.append(time.perf_counter() - start)
        errors.append(predict(test) - test["y"].to_numpy())
    error = rmse(np.concatenate(errors))
    return error, math.nan if math.isnan(error) else float(np.mean(seconds))


def _geometric_mean(ratios: pd.Series) -> float:
    return float(np.exp(np.log(ratios).mean()))


def mixed(quick: bool = False) -> None:
    heading("Inputs with categories")
    some = [*mixed_tables.standard(), *mixed_tables.measured()]
    if quick:
        some = [MixedTable(some[0].name, some[0].splits[:1])]
    models = ("matern52",) if quick else ("matern52", "auto")
    fitters: dict[str, Fitter] = {name: partial(ours, model=name) for name in models}
    fitters |= {f"one-hot {name}": partial(one_hot, model=name) for name in models}
    kernels = SMT_KERNELS[: 1 if quick else None] if peers.installed("SMT") else ()
    fitters |= {kernel: partial(smt, kernel=kernel) for kernel in kernels}

    found = pd.DataFrame({t.name: {n: measure(t, f) for n, f in fitters.items()} for t in some}).T
    errors, seconds = (found.map(lambda pair, k=k: pair[k]) for k in range(2))
    for title, figures in (("RMSE", errors), ("Seconds", seconds)):
        print(figures.rename_axis(title).to_string(float_format="{:.3g}".format), end="\n\n")
    for name in models:
        over_one_hot = errors[name] / errors["one-hot matern52"]
        verdict(f"{name}: RMSE over one-hot Kriging's", _geometric_mean(over_one_hot), most=0.8)
        if kernels:
            over_best = errors[name] / errors[list(kernels)].min(axis=1)
            verdict(f"{name}: RMSE over SMT's best kernel's", _geometric_mean(over_best), most=1)
            verdict(f"{name}: the same on the worst table", over_best.max())
        for kernel in kernels:
            speed = _geometric_mean(seconds[kernel] / seconds[name])
            verdict(f"{name}: times faster than SMT's {kernel}", speed, least=5)
    if not quick:
        over_auto = errors["auto"] / errors["one-hot auto"]
        verdict("auto: RMSE over that of auto on one-hot columns", _geometric_mean(over_auto))
