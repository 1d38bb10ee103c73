"""`prior=` beside the old model, the new rows alone, and SMT's multi-fidelity Kriging (MFK)."""

import io
import time
from collections.abc import Iterable, Iterator
from contextlib import redirect_stdout
from importlib.util import find_spec
from itertools import islice

import numpy as np
import pandas as pd
from scipy.stats import gmean

import jaxsurr as js
from benchmarks import siblings
from benchmarks.accuracy import fit, rmse
from benchmarks.functions import Floats
from benchmarks.report import heading, verdict
from benchmarks.siblings import Pair

ROWS = (20, 60)


def mfk(pair: Pair, fitted: Floats, new: Floats) -> Floats:
    """It gets the old system's rows, all inputs scaled to [0, 1], and whether there is noise."""
    from smt.applications import MFK

    low, span = pair.old_x.min(axis=0), np.ptp(pair.old_x, axis=0)
    has_noise = not pair.is_exact
    model = MFK(corr="matern52", eval_noise=has_noise, n_start=1, print_global=False)
    model.set_training_values((pair.old_x - low) / span, pair.old_y, name=0)
    model.set_training_values((pair.x[fitted] - low) / span, pair.y[fitted])
    with redirect_stdout(io.StringIO()):
        model.train()
    return model.predict_values((new - low) / span).ravel()


def _measured(pairs: Iterable[Pair], with_peer: bool) -> Iterator[dict[str, object]]:
    """One random draw of each size from each pair. The other rows judge."""
    old_models: dict[bytes, js.ResponseModel] = {}
    for number, pair in enumerate(pairs):
        if (key := pair.old_y.tobytes()) not in old_models:
            old_models[key] = fit(pair.old_x, pair.old_y)
        old = old_models[key]
        for rows in ROWS:
            order = np.random.default_rng([number, rows]).permutation(len(pair.y))
            fitted, judging = order[:rows], order[rows:]
            new, truth = pair.x[judging], pair.y[judging]
            table = pd.DataFrame(pair.x[fitted]).assign(y=pair.y[fitted])
            start = time.process_time()
            model = js.fit(table, response="y", inputs="all", prior=old)
            seconds = time.process_time() - start
            errors = model.predict(new) - truth
            alone = rmse(fit(pair.x[fitted], pair.y[fitted]).predict(new) - truth)
            row = {
                "case": pair.name,
                "rows": rows,
                "weight": model.prior_weight,
                "covered": np.mean(np.abs(errors) < 1.96 * model.std(new)),
                "CPU s": seconds,
                "over alone": rmse(errors) / alone,
                "over better": rmse(errors) / min(alone, rmse(old.predict(new) - truth)),
            }
            if with_peer:
                start = time.process_time()
                row["over MFK"] = rmse(errors) / rmse(mfk(pair, fitted, new) - truth)
                row["its CPU s"] = time.process_time() - start
            yield row


def _study(title: str, pairs: Iterable[Pair], with_peer: bool) -> pd.DataFrame:
    heading(f"A prior and a few rows, {title}: RMSE over that of each rival")
    table = pd.DataFrame(_measured(pairs, with_peer))
    if table.empty:
        print("Skipped: JAXSURR_DATA is not set.")
        return table
    print(table.to_string(index=False, float_format="{:.3g}".format))
    verdict("Covered by 95% intervals", table["covered"].mean(), least=0.9)
    return table


def _compare(table: pd.DataFrame) -> None:
    for rows, part in table.groupby("rows"):
        verdict(
            f"{rows} rows, over the better of old and alone", gmean(part["over better"]), most=0.9
        )
        if "over MFK" in part:
            verdict(f"{rows} rows, over MFK", gmean(part["over MFK"]), most=1.0)


def priors(quick: bool = False) -> None:
    """Ratios are geometric means over the cases. `quick` takes one case, to find errors."""
    has_peer = find_spec("smt") is not None
    if not has_peer:
        print("Skipped MFK: smt is not installed.")
    if quick:
        _compare(_study("one case", islice(siblings.two_fidelities(), 1), has_peer))
        return
    groups = {
        "two fidelities": siblings.two_fidelities(),
        "the reference engine": siblings.reference_engine(),
        "three diesel maps": siblings.diesel_maps(),
    }
    tables = []
    for title, pairs in groups.items():
        if len(table := _study(title, pairs, has_peer)):
            _compare(table)
            tables.append(table)
    heading("A prior and a few rows, all those cases")
    _compare(pd.concat(tables))


def idle_priors() -> None:
    """Where there is little to gain: from a useless prior, or from correcting a good one."""
    useless = _study("where it is useless", siblings.misleading(), with_peer=False)
    verdict("Over the rows alone", gmean(useless["over alone"]), most=1.03)
    verdict("Over the rows alone, at worst", useless["over alone"].max(), most=1.03)
    _compare(_study("where it is nearly right", siblings.close_siblings(), with_peer=False))
