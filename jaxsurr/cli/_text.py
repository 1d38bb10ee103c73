"""Models and results as plain text."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from jaxsurr import Comparison, FieldModel, Latency, Replay, ResponseModel

HEADINGS = {
    "parameters": "params",
    "rmse": "RMSE",
    "press_rmse": "PRESS",
    "held_out_rmse": "held-out",
    "validation_rmse": "validation",
    "external_rmse": "external",
    "tolerance": "needs %",
    "place": "shortlist",
    "broken_signs": "wrong sign",
}


def describe(model: "ResponseModel") -> str:
    metrics, boundary, residuals = model.metrics, model.details.boundary, model.details.residuals
    ranges = zip(model.inputs, boundary.low, boundary.high, strict=True)
    lines = [
        ("Response", model.response),
        *(
            ("" if j else "Inputs", f"{name}, {low:.5g} to {high:.5g}")
            for j, (name, low, high) in enumerate(ranges)
        ),
        ("Model", f"{model.name}: {model.description}"),
        ("Rows", f"{metrics.rows}, for {metrics.parameters:.1f} effective parameters"),
        ("Held-out RMSE", f"{metrics.held_out_rmse:.4g}, leaving out {metrics.held_out_method}"),
        ("PRESS RMSE", _figure(metrics.press_rmse)),
        ("RMSE", _figure(metrics.rmse)),
    ]
    sizes = abs(residuals.studentized)
    if suspects := [row for row in sizes.argsort()[::-1][:5] if sizes[row] > 4]:
        rows = ", ".join(
            f"{residuals.row[i]} ({residuals.studentized[i]:+.1f} std)" for i in suspects
        )
        lines.append(("Suspect rows", rows))
    return _aligned(lines)


def describe_field(model: "FieldModel") -> str:
    grid, values = model.grid, model.cases.values
    axes = ", ".join(f"{size} {dim}" for dim, size in zip(grid.dims, grid.space, strict=True))
    ranges = zip(model.conditions, values.min(axis=0), values.max(axis=0), strict=True)
    lines = [
        ("Field", f"{', '.join(grid.channels) or grid.name} on {axes}"),
        ("Cases", f"{len(values)}: " + "; ".join(f"{n} {a:.5g} to {b:.5g}" for n, a, b in ranges)),
        ("Model", model.description),
    ]
    if model.line:
        lines.append(("R² of the line", ", ".join(f"{value:.4f}" for value in model.r_squared)))
    if len(errors := model.errors):
        lines.append(("Left out", "relative L2 error of a case's mean, as the others predict it"))
    for interior, label in ((True, "  interior"), (False, "  extrapolated")):
        if len(folds := errors[errors["interior"] == interior].drop(columns="interior")):
            means = ", ".join(f"{name} {100 * e:.3g}%" for name, e in folds.mean().items())
            lines.append((label, f"{len(folds)} case(s): {means}"))
    return _aligned(lines)


def tabulate(comparison: "Comparison", validated: bool) -> str:
    table = comparison.table
    shown = [name for name in HEADINGS if name in table]
    if not validated:
        shown.remove("validation_rmse")
    if not table["broken_signs"].any():
        shown.remove("broken_signs")
    cells = table[shown].astype({"place": float}).rename(columns=HEADINGS).rename_axis(None)
    return str(cells.to_string(float_format=_figure, na_rep="-"))


def describe_replay(run: "Replay") -> str:
    unit = f" {run.unit}" if run.unit else ""
    lines = [("Response", run.response), ("Duration", f"{run.duration:,.6g}{' s' * bool(unit)}")]
    lines.append(("Total", f"{run.total:.4g}{unit or ', the integral over time'}"))
    if run.distance:
        lines.append(("Distance", f"{run.distance:.4g} km, so {run.per_km:.4g}{unit}/km"))
    lines.append(
        ("Outside data", f"{run.outside:.1%} of the time, {run.outside_mass:.1%} of the total")
    )
    for label, share in (("Engine stopped", run.stopped), ("Fuel cut", run.fuel_cut)):
        lines += [(label, f"{share:.1%} of the time")] * bool(share)
    if errors := run.errors:
        off = "" if errors.total_error is None else f"; predicted is {errors.total_error:+.1%} off"
        lines += [
            ("Measured", f"{errors.measured_total:.4g}{unit}{off}"),
            ("Its delay", f"{errors.delay:.3g}"),
            ("RMSE", f"{errors.rmse:.4g}, R² {_figure(errors.r_squared)}"),
        ]
    return _aligned(lines)


def describe_latency(timing: "Latency") -> str:
    times = {"p50": timing.p50, "p99": timing.p99, "p99.9": timing.p999, "Maximum": timing.maximum}
    lines = [(label, duration(seconds)) for label, seconds in times.items()]
    deadline = duration(timing.deadline)
    lines.append(("Missed", f"{timing.missed:,} of {len(timing.times):,} deadlines of {deadline}"))
    lines.append(("Real time", f"{timing.real_time_factor:.3g} times faster"))
    if timing.cold_start is not None:
        lines.append(("Cold start", duration(timing.cold_start)))
    return _aligned(lines)


def duration(seconds: float) -> str:
    size, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{size * seconds:.3g} {unit}"


def _aligned(lines: list[tuple[str, str]]) -> str:
    return "\n".join(f"{label:15}{text}" for label, text in lines)


def _figure(value: float | None) -> str:
    return "undefined" if value is None else f"{value:.4g}"
