"""Spectra with their bands, DMD's eigenvalues, SPOD's energies, and mode shapes."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from jaxtyping import Complex
from matplotlib.figure import Figure

from jaxsurr._errors import InputError
from jaxsurr.field import Modes, Spectra, Spod
from jaxsurr.report._figures import BLUE, GREY, RED, label, panels
from jaxsurr.report.field._pictures import plot_fields

# A spectrum is shown to this multiple of its typical main peak, for the first harmonics, and
# between these shares of its highest power.
HARMONICS = 6
POWER_LIMITS = (1e-6, 5)
BAND: dict[str, Any] = {"alpha": 0.2, "linewidth": 0, "rasterized": True}
PEAK: dict[str, Any] = {"marker": "v", "linestyle": "", "markersize": 6, "zorder": 3}
# More of SPOD's energies would merge into one grey.
MOST_ENERGIES = 12
MOST_SHAPES = 3


def plot_spectra(spectra: Spectra | Mapping[str, Spectra]) -> Figure:
    """Each signal's spectrum with its band and peaks, and DMD's modes. Several come by title."""
    titled = {"": spectra} if isinstance(spectra, Spectra) else spectra
    figure, axes = panels(len(titled), 3, sharey=True)
    for axis, (title, each) in zip(axes, titled.items(), strict=True):
        # Latents after the third would crowd the plot.
        power = each.power.drop(columns=each.power.filter(regex=r"^z([4-9]|\d\d+)$").columns)
        for name, density in power.items():
            top = density.max() or 1.0
            colour = axis.semilogy(density / top, linewidth=1, label=label(name))[0].get_color()
            band = each.lower[name] / top, each.upper[name] / top
            axis.fill_between(power.index, *band, color=colour, **BAND)
            peaks = each.peaks[each.peaks["signal"] == name]
            axis.plot(peaks["strouhal"], peaks["power"] / top, color=colour, **PEAK)
        moving = each.modes.frequency > 0
        energy = each.modes.energy[moving]
        at = each.time_scale * each.modes.frequency[moving]
        share = energy / energy.max(initial=np.finfo(float).tiny)
        axis.plot(at, share, "ko", markersize=3, label="DMD", zorder=4)
        main = each.peaks["strouhal"][each.peaks["height"] == 1]
        reach = np.fmax(
            HARMONICS * main.median(), each.peaks["strouhal"].max() + 2 * each.bin_width
        )
        highest = np.fmin(reach, power.index[-1])
        axis.set(title=label(title), xlim=(0, highest), ylim=POWER_LIMITS, xlabel=each.quantity)
    figure.supylabel("power / peak", size="medium")
    entries = axes[0].get_legend_handles_labels()
    figure.legend(*entries, loc="outside upper center", ncols=6, frameon=False)
    return figure


def plot_eigenvalues(modes: Modes) -> Figure:
    """DMD's modes by frequency: their energy, and their growth over the record."""
    shown = modes.distinct
    frequency = modes.frequency[shown]
    name = "frequency [Hz]" if modes.seconds else "frequency"
    figure, (energy, growth) = panels(2, sharex=True)
    energy.semilogy(frequency, modes.energy[shown], "o", color=BLUE)
    energy.vlines(frequency, energy.get_ylim()[0], modes.energy[shown], BLUE, linewidth=0.8)
    energy.set(xlabel=name, ylabel="energy")
    growth.axhline(0, color=GREY, linewidth=0.8)
    powers = modes.growth[shown] * np.ptp(modes.times) * (modes.seconds or 1.0)
    growth.plot(frequency, powers, "o", color=BLUE)
    growth.set_yscale("symlog")
    growth.update_datalim([(0, -1), (0, 1)], updatex=False)  # or rounding would look like growth
    growth.set(xlabel=name, ylabel="growth × the record's duration")
    return figure


def plot_energies(result: Spod) -> Figure:
    """SPOD's energies by frequency, with the band and the peaks of the leading one."""
    figure, (axis,) = panels(height=3.8)
    frequency = result.frequency
    others = axis.semilogy(frequency, result.energy[:, 1:MOST_ENERGIES], color=GREY, linewidth=0.6)
    for line in others[:1]:
        line.set_label("further modes")
    axis.semilogy(frequency, result.energy[:, 0], color=BLUE, label="leading mode")
    band = f"{100 * result.confidence:g}% band"
    axis.fill_between(
        frequency, result.lower[:, 0], result.upper[:, 0], color=BLUE, label=band, **BAND
    )
    if len(result.peaks):
        axis.plot(
            result.peaks["frequency"], result.peaks["energy"], color=RED, label="peak", **PEAK
        )
    least, most = np.multiply(POWER_LIMITS, result.energy.max())
    axis.set_ylim(max(axis.get_ylim()[0], least / 100), max(most, result.upper.max()))
    name = "frequency [Hz]" if result.in_hertz else "frequency"
    axis.set(xlabel=name, ylabel="energy per unit frequency", xlim=frequency[[0, -1]])
    figure.legend(loc="outside upper center", ncols=4, frameon=False)
    return figure


def plot_shapes(result: Modes | Spod, frequency: float | None = None) -> Figure:
    """DMD's strongest modes, or SPOD's leading mode at each peak; or those at one frequency."""
    if isinstance(result, Modes):
        shown = result.distinct
        if frequency is not None:
            shown = shown[[np.abs(result.frequency[shown] - frequency).argmin()]]
        shapes = {f"mode {j}, f = {result.frequency[j]:.3g}": result.shapes[j] for j in shown}
    elif not result.shapes.shape[1]:
        raise InputError("There are no shapes to draw, since SPOD was asked for modes=0.")
    elif frequency is None and len(result.peaks) > 1:
        peaks = result.peaks["frequency"]
        shapes = {f"f = {at:.4g}": result.shapes[index, 0] for index, at in peaks.items()}
    else:
        index = result.strongest if frequency is None else result.nearest(frequency)
        at = result.frequency[index]
        shapes = {f"mode {j}, f = {at:.3g}": s for j, s in enumerate(result.shapes[index], 1)}
    titles = list(shapes)[:MOST_SHAPES]
    fields = {title: _turned(shapes[title]) for title in titles}
    return plot_fields(result.grid, fields, signed=True)


def _turned(shape: Complex[np.ndarray, "..."]) -> Any:
    """The real part, at the phase at which it is largest."""
    return (shape * np.exp(-0.5j * np.angle(np.nansum(shape**2)))).real
