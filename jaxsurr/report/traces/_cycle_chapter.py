"""The chapter about a replayed trace."""

import pandas as pd

from jaxsurr._display import figure
from jaxsurr.cycle import Replay
from jaxsurr.report._parts import Chapter, Section, Verdict
from jaxsurr.report.traces._cycle_plots import plot_replay

NOTABLE_SHARE = 0.05
MOST_CAUSES, MOST_STRETCHES = 12, 30
POOR_R_SQUARED = 0.8


def cycle_chapter(run: Replay) -> Chapter:
    text = "Where the trace is shaded, the model is beyond its data and its error is unknown."
    sections = [Section("The run", facts=run.facts()), Section("Traces", text, plot_replay(run))]
    if len(run.extrapolation.rows):
        sections += [_causes(run), _stretches(run)]
    return Chapter(f"{run.response} over a cycle", _verdict(run), sections)


def _causes(run: Replay) -> Section:
    causes = run.extrapolation.causes
    text = (
        "Each moment outside has one cause: an input beyond its range, or else inputs that were "
        "not measured together"
        + ", or else a past unlike any in the records" * run.is_dynamic
        + "."
    )
    if len(causes) > MOST_CAUSES:
        text += f" These {MOST_CAUSES} of {len(causes)} have the most of the total."
    causes = causes.head(MOST_CAUSES)
    table = _shares(causes).assign(**{_timed(run, "first at"): _times(run, causes["first"])})
    return Section("Why it left the data", text, table=table)


def _stretches(run: Replay) -> Section:
    every = run.extrapolation.stretches
    listed = every.nlargest(MOST_STRETCHES, ["total", "time"]).sort_index()
    text = (
        "Each stretch, from its first row outside to its last, with the cause that lasted longest."
    )
    if len(listed) < len(every):
        text += (
            f" These {len(listed)} of {len(every)} have the most of the total; the others have "
            f"{every['total'].drop(listed.index).sum():.1%} of it."
        )
    start, end = _times(run, listed["start"]), _times(run, listed["end"])
    when = pd.Index(start.where(start == end, start + " to " + end), name=_timed(run, "time"))
    table = _shares(listed).assign(cause=listed["cause"]).set_axis(when)
    return Section("When it left the data", text, table=table)


def _shares(table: pd.DataFrame) -> pd.DataFrame:
    shares = table[["time", "total"]].map(lambda share: f"{share:.2%}")
    return shares.add_prefix("of the ")


def _times(run: Replay, times: pd.Series) -> pd.Series:
    """With the digits that tell one row from the next."""
    step = run.duration / len(run.time)
    return times.map(lambda time: figure(time, 10 * step))


def _timed(run: Replay, name: str) -> str:
    return f"{name}, s" if run.is_timed else name


def _verdict(run: Replay) -> Verdict:
    unit = f" {run.unit}" if run.unit else ""
    errors = run.errors
    concerns = []
    per_km = f", or {run.per_km:.4g}{unit} a km" if run.distance else ""
    per_km += f", or {run.per_kwh:.4g}{unit} a kWh" if run.work and run.unit else ""
    own_unit = f" {run.response_unit}" if run.response_unit not in ("", "-") else ""
    if run.unit:
        expected = f"{run.response} comes to {run.total:.4g}{unit}{per_km}. "
    elif run.lacks_flow:
        expected = f"{run.response} has no mass here, since the trace has no exhaust flow. "
    else:
        expected = f"The integral of {run.response} over time is {run.total:.4g}{per_km}. "
    if errors is None and run.is_dynamic:
        expected += (
            "There is no measurement to compare with. On held-out stretches the model's RMS error "
            f"was {run.steady_rmse:.3g}{own_unit}."
        )
    elif errors is None:
        expected += (
            f"There is no measurement to compare with. In steady running the model's RMS error is "
            f"{run.steady_rmse:.3g}{own_unit}, so single points are often further off than that. "
            "What the response owes to its past comes on top."
        )
    else:
        expected += (
            f"From moment to moment the prediction is {errors.rmse:.3g}{own_unit} RMS from the "
            "measurement"
        )
        off = errors.total_error
        expected += "." if off is None else f", and in total {off:+.1%}."
        if abs(off or 0) > NOTABLE_SHARE:
            concerns.append(f"The total is {off:+.1%} from the measured one.")
        if errors.r_squared is not None and errors.r_squared < POOR_R_SQUARED:
            concerns.append(
                f"The model explains {max(errors.r_squared, 0):.0%} of the measurement's variance."
                + " It is static, so it misses lags and spikes." * (not run.is_dynamic)
            )
    if max(run.outside, run.outside_mass) > NOTABLE_SHARE:
        concerns.append(
            f"{run.outside_mass:.0%} of the total rests on extrapolation. Measure points in the "
            "shaded stretches."
        )
    domain = (
        f"The model is within its data for {1 - run.outside:.1%} of the time, which accounts for "
        f"{1 - run.outside_mass:.1%} of the total."
    )
    if len(causes := run.extrapolation.causes):
        domain += (
            f" It is outside in {len(run.extrapolation.stretches)} stretch(es). The main cause is "
            f"{causes.index[0]}, with {causes['total'].iloc[0]:.1%} of the total."
        )
    all_clear = "Nothing: little is extrapolated" + (
        ", and the measurement agrees." if errors else "."
    )
    return Verdict(expected, domain, concerns, all_clear)
