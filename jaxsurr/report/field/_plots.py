"""A field model's errors, training and latents."""

from matplotlib.figure import Figure

from jaxsurr._errors import InputError
from jaxsurr.field import FieldModel
from jaxsurr.report._figures import BLUE, DOTS, GREY, ORANGE, RED, label, panels, some

# Errors that span more than this ratio get a logarithmic axis.
LINEAR_RANGE = 30


def plot_baselines(model: FieldModel) -> Figure:
    """The error of each case's mean as the others predict it, beside plain interpolations."""
    errors = model.errors
    figure, (axis,) = panels()
    along = errors.index.get_level_values(0).to_numpy()
    is_interior = errors["interior"].to_numpy()
    colours = BLUE, ORANGE, GREY, RED
    for name, marker, colour in zip(errors.columns[1:], "osD^", colours, strict=True):
        percent = 100 * errors[name].to_numpy()
        size = 10 if name == "model" else 5
        style = {"marker": marker, "linestyle": "", "color": colour, "markersize": size}
        axis.plot(along[is_interior], percent[is_interior], label=name, **style)
        axis.plot(along[~is_interior], percent[~is_interior], fillstyle="none", **style)
    axis.set(xlabel=label(model.conditions[0]), ylabel="relative L2 error, %")
    shown = errors.iloc[:, 1:].to_numpy()
    if shown.max(initial=0) > LINEAR_RANGE * shown.min(initial=1) > 0:
        axis.set_yscale("log")
    figure.legend(loc="outside upper center", ncols=4, frameon=False)
    return figure


def plot_losses(model: FieldModel) -> Figure:
    """A VAE's losses after each epoch."""
    history = model.history
    figure, (loss, divergence) = panels(2)
    loss.semilogy(history["training"], color=GREY, label="training")
    loss.semilogy(history["validation"], color=BLUE, label="validation")
    loss.set(xlabel="epoch", ylabel="loss")
    loss.legend(frameon=False)
    divergence.plot(history["kl"], color=BLUE)
    divergence.set(xlabel="epoch", ylabel="KL divergence")
    return figure


def plot_latents(model: FieldModel) -> Figure:
    """The first two latents of the snapshots, against the first condition and each other."""
    if model.fluctuation is None:
        raise InputError("The cases were steady, so there are no latents.")
    shown = some(len(model.fluctuation.case))
    name = label(model.conditions[0])
    z = model.fluctuation.latents[shown, :2].T
    condition = model.cases.values[model.fluctuation.case[shown], 0]
    figure, axes = panels(2 * len(z) - 1)
    for j, (axis, values) in enumerate(zip(axes, z, strict=False)):
        axis.plot(condition, values, color=BLUE, **DOTS | {"alpha": 0.3})
        axis.set(xlabel=name, ylabel=f"z{j + 1}")
        if line := model.line:
            at = model.encoded_means.index.get_level_values(0)
            axis.plot(at, line.encoded[:, j], "o", color=ORANGE)
            axis.plot(at, line.latents(line.u)[:, j], color=ORANGE)
            axis.set_title(f"encoded means: R² {model.r_squared[j]:.3f}")
    if len(z) > 1:
        dots = axes[2].scatter(*z, 6, condition, linewidths=0, rasterized=True)
        figure.colorbar(dots, label=name)
        axes[2].set(xlabel="z1", ylabel="z2")
    return figure
