"""The chapters about a DMD, spectra and an SPOD."""

import numpy as np
import pandas as pd

from jaxsurr._display import span
from jaxsurr.field import Modes, Spectra, Spod
from jaxsurr.field.modal._modes import UNTRUSTED, percent
from jaxsurr.report._parts import Chapter, Section, Verdict
from jaxsurr.report.field._modal_plots import (
    plot_eigenvalues,
    plot_energies,
    plot_shapes,
    plot_spectra,
)

# With fewer degrees of freedom, a 95% band spans more than a factor of ten.
FEW_DEGREES = 7
MOST_ROWS = 20
SHAPES = "Each is the real part of a mode, at the phase at which that is largest."
PEAKS = "The lower end of a peak's band is above the broadband level beside it, its background."


def dmd_chapter(modes: Modes) -> Chapter:
    """Judged by its prediction of the end of the record, when that is held out."""
    held_out = modes.held_out_error
    error = f"The modes leave {percent(modes.error)} of the fluctuation out."
    concerns = []
    if np.isnan(held_out):
        concerns.append("The record is too short to test a prediction.")
    else:
        error += (
            f" Fitted without the record's last fifth, they predict it {percent(held_out)} off."
        )
    if held_out > UNTRUSTED:
        concerns.append("A prediction beyond the record is not to be trusted.")
    if modes.error > UNTRUSTED:
        concerns.append(
            "A few exponentials do not describe this flow. If it is turbulent, use SPOD."
        )
    domain = f"The record's times are {span(*modes.times[[0, -1]])}. The error grows outside them."
    rates = "A mode above the line grows. In real data, each oscillation has a conjugate as well."
    sections = [
        Section("The modes", facts=modes.facts()[:2], table=modes.table.head(MOST_ROWS)),
        Section("Eigenvalues", rates, plot_eigenvalues(modes)),
        Section("Mode shapes", SHAPES, plot_shapes(modes)),
    ]
    all_clear = "Nothing: the modes fit the record, and predict the part that was held out."
    return Chapter(
        f"DMD of {modes.grid.name}", Verdict(error, domain, concerns, all_clear), sections
    )


def spectra_chapter(spectra: Spectra) -> Chapter:
    """The spectra, and the shapes of the DMD modes that their peaks are matched to."""
    text = "Shading is each spectrum's confidence band, and a triangle is a peak."
    peaks = spectra.peaks.set_index("signal").rename(columns={"strouhal": spectra.quantity})
    sections = [
        Section("The estimate", facts=spectra.facts()),
        Section("Spectra", text, plot_spectra(spectra)),
        *_peak_sections(peaks),
        Section("DMD's mode shapes", SHAPES, plot_shapes(spectra.modes)),
    ]
    verdict = _verdict(spectra, f"{spectra.quantity} {span(*spectra.power.index[[0, -1]])}")
    return Chapter(f"Spectra of {spectra.modes.grid.name}", verdict, sections)


def spod_chapter(result: Spod) -> Chapter:
    """The energies, and the shapes at their peaks."""
    text = "Where the leading mode lies far above the next, one structure dominates the flow."
    sections = [
        Section("The estimate", facts=result.facts()),
        Section("Energies", text, plot_energies(result)),
        *_peak_sections(result.peaks),
    ]
    if result.shapes.shape[1]:
        sections.append(Section("Mode shapes", SHAPES, plot_shapes(result)))
    verdict = _verdict(result, f"frequencies {span(*result.frequency[[0, -1]])}")
    return Chapter(f"SPOD of {result.grid.name}", verdict, sections)


def _peak_sections(peaks: pd.DataFrame) -> list[Section]:
    return [Section("Peaks", PEAKS, table=peaks.head(MOST_ROWS))] if len(peaks) else []


def _verdict(result: Spectra | Spod, covered: str) -> Verdict:
    concerns = []
    if result.freedom < FEW_DEGREES:
        concerns.append(
            f"Only {result.segments} segment(s) are averaged, so broadband levels are rough. A "
            "longer record would narrow the bands."
        )
    return Verdict(
        f"The true spectrum is {result.band}.",
        f"It holds for a stationary flow, at {covered}, in bins {result.bin_width:.3g} wide.",
        concerns,
        f"Nothing: {result.segments} segments are averaged.",
    )
