"""What a page shows of the forces on a surface, and of mapping its meshes."""

import numpy as np
from matplotlib.figure import Figure

from jaxsurr._errors import InputError
from jaxsurr.field import FieldModel, Loads
from jaxsurr.report._figures import BLUE, GREY, ORANGE, label, panels
from jaxsurr.report._parts import Chapter, Section, Verdict
from jaxsurr.report.field._verdict import LARGE_ERROR, domain, few_cases, judged_cases

SWEEP_POINTS = 41
MOST_SWEEPS = 6
# A 95% band is this many standard deviations to each side.
BAND = 1.96
# Beside the largest load, an axis spans at least this. A load that symmetry cancels is then flat.
LEAST_SPAN = 1e-4


def loads_chapter(loads: Loads) -> Chapter:
    title = f"Loads by {', '.join(loads.schema.names)}"
    return Chapter(title, _verdict(loads), [loads_section(loads), *_sweeps(loads)])


def _verdict(loads: Loads) -> Verdict:
    model = loads.model
    true, predicted = loads.left_out()
    expected = "One case says nothing of the error at another condition."
    concerns = few_cases(model.cases)
    if len(predicted):
        misses = (predicted - true)[judged_cases(model.errors)].reshape(-1, len(loads.names))
        errors = np.sqrt(np.mean(misses**2, axis=0))
        each = zip(loads.names, errors, loads.units, strict=True)
        listed = ", ".join(f"{error:.2g} {unit}".rstrip() + f" in {n}" for n, error, unit in each)
        expected = f"The RMS error of a case left out is {listed}."
        if errors[:3].max() > LARGE_ERROR * np.abs(true[..., :3]).max():
            concerns.append(
                f"That is over {LARGE_ERROR:.0%} of the largest force. Simulate cases in between."
            )
    return Verdict(expected, domain(model.cases), concerns, "Nothing: the forces' error is small.")


def surface_sections(model: FieldModel) -> list[Section]:
    """The default loads, if there are any and their pressure is named as one; and the mapping."""
    sections = []
    if model.grid.mesh is not None and model.grid.mesh.is_surface:
        try:
            loads = model.loads()
            sections += [loads_section(loads)] if loads.is_named else []
        except InputError:
            pass  # a plane, or a choice that only `field force` can be told
    if (errors := model.mapping_errors) is not None:
        text = (
            "The cases came on different meshes, and were mapped onto the finest. In percent: the "
            "gap between the surfaces over √area, the area gained, and the field's error after "
            "mapping there and back."
        )
        table = (100 * errors).set_axis(model.cases.labels())
        sections.append(Section("Mapping", text, table=table))
    return sections


def loads_section(loads: Loads) -> Section:
    """Along the one condition; or with several, each case as the others predict it."""
    model = loads.model
    ranges = [each for each in model.cases.ranges if each[1] < each[2]]
    source = f"From {loads.description}, with moments about {loads.about}."
    if model.grid.transient:
        text = f"{source} The history at the middle of the conditions, with its 95% band."
        return Section("Forces and moments", text, _plot_history(loads))
    if not ranges:
        table = loads.table(model.cases.values[0])[list(loads.names)].set_axis(["the case"])
        return Section("Forces and moments", source, table=table)
    if len(ranges) == 1:
        text = f"{source} The band is 95%, and the dots are the cases."
        return Section("Forces and moments", text, _plot_sweep(loads, ranges[0][0]))
    text = f"{source} Each case as the others predict it; an open marker is an extrapolation."
    return Section("Forces and moments", text, _plot_left_out(loads))


def _sweeps(loads: Loads) -> list[Section]:
    """Along each of several conditions, with the others at their means."""
    cases = loads.model.cases
    columns = np.flatnonzero(np.ptp(cases.values, axis=0))
    sections = []
    for column in columns[:MOST_SWEEPS] if len(columns) > 1 and loads.model.times is None else ():
        name, low, high = cases.ranges[column]
        at = np.tile(cases.values.mean(axis=0), (SWEEP_POINTS, 1))
        at[:, column] = np.linspace(low, high, SWEEP_POINTS)
        text = "The other conditions are at their means. The band is 95%."
        sections.append(
            Section(f"Along {name}", text, _with_band(loads, at[:, column], at, name)[0])
        )
    return sections


def _titled(loads: Loads) -> tuple[Figure, list]:
    figure, axes = panels(len(loads.names), 3, 2.6)
    for axis, name, unit in zip(axes, loads.names, loads.units, strict=True):
        axis.set_title(label(f"{name} [{unit}]" if unit else name))
    return figure, axes


def _with_band(loads: Loads, along: np.ndarray, at: np.ndarray, name: str) -> tuple[Figure, list]:
    figure, axes = _titled(loads)
    means = loads.predict(at).T
    least = LEAST_SPAN * np.abs(means).max()
    for axis, mean, std in zip(axes, means, loads.std(at).T, strict=True):
        axis.update_datalim([(along[0], mean[0] - least), (along[0], mean[0] + least)])
        axis.fill_between(along, mean - BAND * std, mean + BAND * std, color=BLUE, alpha=0.2, lw=0)
        axis.plot(along, mean, color=BLUE)
        axis.set_xlabel(label(name))
    return figure, axes


def _plot_history(loads: Loads) -> Figure:
    model = loads.model
    return _with_band(loads, np.asarray(model.times), model.cases.values.mean(axis=0), "time")[0]


def _plot_sweep(loads: Loads, name: str) -> Figure:
    cases = loads.model.cases
    sites = cases.values[cases.sites[0]]
    column = int(np.argmax(np.ptp(sites, axis=0) > 0))
    at = np.linspace(sites[0], sites[-1], SWEEP_POINTS)
    figure, axes = _with_band(loads, at[:, column], at, name)
    for axis, own in zip(axes, loads.left_out()[0].T, strict=True):
        axis.plot(sites[:, column], own, "o", color=ORANGE, markersize=4)
    return figure


def _plot_left_out(loads: Loads) -> Figure:
    figure, axes = _titled(loads)
    is_interior = loads.model.errors["interior"].to_numpy()
    true, predicted = loads.left_out()
    for axis, own, others in zip(axes, true.T, predicted.T, strict=True):
        axis.axline((own[0], own[0]), slope=1, color=GREY, lw=1)
        axis.scatter(own, others, 20, np.where(is_interior, BLUE, "none"), edgecolors=BLUE)
        axis.set(xlabel="the case", ylabel="left out")
    return figure
