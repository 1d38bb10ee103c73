"""Plots, each a function that returns a matplotlib figure, and the HTML pages made of them."""

from jaxsurr.report._cycle_plots import plot_replay
from jaxsurr.report._field_pictures import plot_means
from jaxsurr.report._field_plots import plot_baselines, plot_latents, plot_losses, plot_spectra
from jaxsurr.report._page import write_report
from jaxsurr.report._quality_plots import plot_candidates, plot_coverage, plot_residuals
from jaxsurr.report._shape_plots import plot_sensitivity, plot_surface, plot_trends

__all__ = [
    "plot_baselines",
    "plot_candidates",
    "plot_coverage",
    "plot_latents",
    "plot_losses",
    "plot_means",
    "plot_replay",
    "plot_residuals",
    "plot_sensitivity",
    "plot_spectra",
    "plot_surface",
    "plot_trends",
    "write_report",
]
