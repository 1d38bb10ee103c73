"""The models by name, with the options and the sizes that each takes."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral, Real
from typing import Any

from jaxsurr._errors import InputError
from jaxsurr.data import check_range
from jaxsurr.response.families._polynomial import Polynomial
from jaxsurr.response.families.rbf import Interpolation, Network
from jaxsurr.response.fitting._learner import Learner
from jaxsurr.response.fitting._problem import Problem
from jaxsurr.response.model._monomials import term_count

KRIGING = ("matern32", "matern52")
NETWORKS = tuple(
    f"{family}-{kernel}"
    for family in ("rbf", "hrbf")
    for kernel in ("gaussian", "multiquadric", "thinplate")
)
MODELS = ("auto", *KRIGING, *NETWORKS, "polynomial")
TREND_DEGREES = {"constant": 0, "linear": 1, "quadratic": 2}

MOST_KRIGING_ROWS = 15_000
EXACT_ROWS, INDUCING_POINTS, MOST_INDUCING_POINTS = 4_000, 2_000, 4_000
MOST_INTERPOLATED_ROWS = 5_000
MOST_CENTRES = 1_000
MOST_TERMS = 1_000


def check_options(name: str, options: Mapping[str, Any]) -> None:
    """`options` has only those that the user gave."""
    if name not in MODELS:
        raise InputError(f"There is no model {name!r}. The models are {', '.join(MODELS)}.")
    interpolating = NETWORKS if options.get("interpolate") else ()
    takers = {
        "keep_outliers": (("auto",), "auto; the other models always fit every row"),
        "noise": (("auto", *KRIGING), "auto, matern32 and matern52"),
        "trend": (KRIGING, "matern32 and matern52"),
        "shared_scale": (KRIGING, "matern32 and matern52"),
        "interpolate": (NETWORKS, "RBF models; Kriging interpolates with noise=0"),
        "width": (NETWORKS, "RBF models"),
        "centres": (
            () if interpolating or "noise" in options else ("auto", *KRIGING, *NETWORKS),
            "Kriging of unknown noise, and RBF models that do not interpolate",
        ),
        "degree": (("polynomial", *interpolating), "polynomial and to RBF interpolation"),
    }
    for option in options:
        if name not in takers[option][0]:
            raise InputError(
                f"{option} does not apply to {name}. It applies to {takers[option][1]}."
            )
    if options.get("trend", "constant") not in TREND_DEGREES:
        raise InputError(f"trend is {', '.join(TREND_DEGREES)}; not {options['trend']!r}.")
    for option, kind, low, high in (
        ("centres", Integral, 1, MOST_CENTRES if name in NETWORKS else MOST_KRIGING_ROWS),
        ("degree", Integral, 0, 20),
        ("width", Real, 1e-6, 1e6),
    ):
        check_range(option, options.get(option), kind, low, high)


def check_size(name: str, options: Mapping[str, Any], problem: Problem) -> None:
    rows, inputs = problem.sample.u.shape
    for applies, limit, what in (
        ("noise" in options, MOST_KRIGING_ROWS, "Kriging with known noise"),
        (options.get("interpolate"), MOST_INTERPOLATED_ROWS, "interpolation"),
    ):
        if applies and rows > limit:
            raise InputError(
                f"{problem.observed.where}{what} takes at most {limit:,} rows, and there are "
                f"{rows:,}. Fit a sample of them, or drop that option."
            )
    if (inducing_points(name, options, rows) or 0) > MOST_INDUCING_POINTS:
        raise InputError(
            f"centres is at most {MOST_INDUCING_POINTS:,}, or all {rows:,} rows for exact Kriging."
        )
    degree = _degree(name, options)
    if (terms := term_count(inputs, degree)) > MOST_TERMS:
        raise InputError(
            f"A polynomial of degree {degree} in {inputs} inputs has {terms:,} terms; "
            f"the limit is {MOST_TERMS:,}."
        )
    problem.require_rows(terms + 1, f"a polynomial of degree {degree} in {inputs} input(s)")


def inducing_points(name: str, options: Mapping[str, Any], rows: int) -> int | None:
    """None unless the model is sparse Kriging."""
    if name not in ("auto", *KRIGING) or "noise" in options:
        return None
    centres = options.get("centres", rows if rows <= EXACT_ROWS else INDUCING_POINTS)
    return int(centres) if centres < rows else None


def learner(name: str, options: Mapping[str, Any]) -> Learner[Any]:
    if name in KRIGING:
        from jaxsurr.response.families.kriging import Kriging, Structure  # GPJax is slow to import

        shared = options.get("shared_scale", False)
        return Kriging(Structure(name, shared_scale=shared, trend_degree=_degree(name, options)))
    if name == "polynomial":
        return Polynomial(options.get("degree"))
    family, kernel = name.split("-")
    if options.get("interpolate"):
        return Interpolation(kernel, _degree(name, options), options.get("width"))
    network = Network(kernel, hybrid=family == "hrbf", width=options.get("width"))
    return replace(network, centres=options.get("centres", network.centres))


def _degree(name: str, options: Mapping[str, Any]) -> int:
    """Of the polynomial that the model must have in full."""
    if "degree" in options:
        return int(options["degree"])
    if options.get("interpolate"):
        return 2 if name.startswith("hrbf") else int(name.endswith("thinplate"))
    return TREND_DEGREES[options.get("trend", "constant")]
