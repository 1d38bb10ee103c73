"""The chapter about a replayed trace."""

from jaxsurr.cycle import Replay
from jaxsurr.report._cycle_plots import plot_replay
from jaxsurr.report._parts import Chapter, Section, Verdict

NOTABLE_SHARE = 0.05
POOR_R_SQUARED = 0.8


def cycle_chapter(run: Replay) -> Chapter:
    text = "Where the trace is shaded, the model is beyond its data and its error is unknown."
    sections = [Section("The run", facts=run.facts()), Section("Traces", text, plot_replay(run))]
    return Chapter(f"{run.response} over a cycle", _verdict(run), sections)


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
    all_clear = "Nothing: little is extrapolated" + (
        ", and the measurement agrees." if errors else "."
    )
    return Verdict(expected, domain, concerns, all_clear)
