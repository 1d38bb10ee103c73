"""From stretches of inputs and one response to all that a model keeps of it."""

from dataclasses import replace

import numpy as np

from jaxsurr._types import Floats, Indices, Mask, Progress
from jaxsurr.dynamic.fitting._calibration import fitted_envelope, fitted_scatter
from jaxsurr.dynamic.fitting._ensemble import fit_ensemble
from jaxsurr.dynamic.fitting._folds import Extent, Folds, folds_of
from jaxsurr.dynamic.fitting._front_end import front_end, main_time_constant
from jaxsurr.dynamic.fitting._ridge import moments, ridge
from jaxsurr.dynamic.fitting._structures import structures
from jaxsurr.dynamic.fitting._training import Examples
from jaxsurr.dynamic.model._channel import Channel, Findings, HeldOut
from jaxsurr.dynamic.model._dynamics import Dynamics
from jaxsurr.dynamic.model._layout import Layout
from jaxsurr.dynamic.model._scatter import UNKNOWN_START, Scatter
from jaxsurr.dynamic.model._sequences import CHUNK
from jaxsurr.dynamic.model._step_responses import timing
from jaxsurr.response import root_mean_square, varying

KEPT_SAMPLES = 20_000  # of those held out, for the report
STEP_BASES = 4
# A start is only taken for unknown if the records outlast its effect by this factor. A response
# that never forgets, as a battery's charge does not, must start where the training records did.
FORGOTTEN_TIMES = 4
STATIC_UNITS, STATIC_SAMPLES = 150, 30_000


def fit_response(
    inputs: list[Floats], responses: list[Floats], dt: float, seed: int, progress: Progress
) -> Channel:
    """A response is NaN where it was not measured."""
    pairs = [(x, y) for x, y in zip(inputs, responses, strict=True) if np.isfinite(y).any()]
    layout = Layout.of([x for x, _ in pairs])
    every_y = np.concatenate([y for _, y in pairs])
    measured = np.flatnonzero(np.isfinite(every_y))
    x, y = np.concatenate(layout.inputs)[measured], every_y[measured]
    middle = float(y.mean())
    spread = float(y.std()) if varying(y[:, None])[0] else 0.0
    scaled = (every_y - middle) / (spread or np.inf)
    longest = max(map(len, layout.inputs))
    random = np.random.default_rng(seed)

    progress("finding the delays")
    memory = front_end(layout.inputs, layout.split(scaled))
    features = layout.features(memory)
    main = main_time_constant(memory, layout.inputs, layout.split(scaled))
    extent = Extent(len(y), longest, main)
    folds = folds_of(extent)
    parts = np.full(layout.size, -1)
    parts[layout.places[measured]] = folds.parts
    examples = Examples(
        features.reshape(-1, CHUNK, features.shape[1]),
        layout.spread_out(np.nan_to_num(scaled).astype(np.float32), 0).reshape(-1, CHUNK),
        layout.opens,
        x.shape[1],
    )
    candidates = structures(memory, extent)
    ensemble = fit_ensemble(examples, candidates, parts, folds.held_out, seed, progress)
    constant = middle + spread * ensemble.constant
    dynamics = Dynamics(
        memory, ensemble.networks, ensemble.shares, ensemble.linear, constant, spread
    )

    progress("checking the blend")
    held_out = np.flatnonzero(folds.parts < folds.held_out)
    predicted = middle + spread * ensemble.predicted
    errors = y[held_out] - predicted
    times = timing(dynamics, random.choice(x, STEP_BASES), longest)
    scatter, variances = _scatter(dynamics, layout, features, measured[held_out], errors)
    if 0 < FORGOTTEN_TIMES * times.forgetting < longest:
        start_variance = (UNKNOWN_START * spread) ** 2
        scatter = replace(scatter, start_variance=start_variance, forgetting=times.forgetting)

    own = features[layout.places[measured]]
    # A slow filter's range is mostly the chance of where a record began. It only bounds a response
    # that never settles, such as a charge.
    is_bounded = dynamics.is_used & (memory.is_quick | (times.settling is None))
    envelope = fitted_envelope(x, own, is_bounded, folds.blocks, random)
    findings = Findings(
        delay=times.delay * dt,
        settling_time=None if times.settling is None else times.settling * dt,
        held_out_rmse=root_mean_square(errors),
        static_rmse=spread
        * _static_error(memory.scaled(x - memory.middle), scaled[measured], folds, random),
        response_std=spread,
        samples=len(y),
        structure=ensemble.description,
    )
    kept = slice(None, None, 1 + len(held_out) // KEPT_SAMPLES)
    shown = held_out[kept]
    inside = _inside_the_rest(x, own, is_bounded, folds, shown, random)
    samples = HeldOut(
        measured[shown], x[shown], y[shown], predicted[kept], np.sqrt(variances[kept]), inside
    )
    ranges = np.array([x.min(axis=0), x.max(axis=0)])
    return Channel(dynamics, scatter, envelope, findings, samples, ranges, float(y.min()))


def _scatter(
    dynamics: Dynamics, layout: Layout, features: Floats, samples: Indices, errors: Floats
) -> tuple[Scatter, Floats]:
    """From the errors at some of the layout's samples. Also the variances there."""
    y, among_networks = dynamics.run(layout, features)
    low, high = np.quantile(y, [0.02, 0.98]).tolist()
    blank = Scatter(np.zeros(0), low, high, dynamics.spread)
    terms = np.hstack([blank.terms(each) for each in layout.split(y)])[:, samples]
    scatter = fitted_scatter(blank, terms, errors, among_networks[samples])
    return scatter, scatter.weights @ terms + among_networks[samples]


def _inside_the_rest(
    x: Floats,
    features: Floats,
    is_bounded: Mask,
    folds: Folds,
    samples: Indices,
    random: np.random.Generator,
) -> Mask:
    """Whether each held-out sample is within the data that its networks were trained on."""
    inside = np.zeros(len(samples), bool)
    for fold in range(folds.held_out):
        rest = folds.parts != fold
        envelope = fitted_envelope(x[rest], features[rest], is_bounded, folds.blocks[rest], random)
        is_own = folds.parts[samples] == fold
        inside[is_own] = envelope.contains(x[samples[is_own]], features[samples[is_own]])
    return inside


def _static_error(u: Floats, y: Floats, folds: Folds, random: np.random.Generator) -> float:
    """The held-out RMSE of a smooth function of the present inputs: ridge on random hinges."""
    some = slice(None, None, 1 + len(u) // STATIC_SAMPLES)
    u = u[some]
    directions = 2 * random.normal(size=(u.shape[1], STATIC_UNITS)) / np.sqrt(u.shape[1])
    offsets = np.vecdot(random.choice(u, STATIC_UNITS), directions.T)
    features = np.hstack([u, np.hypot(u @ directions - offsets, 1)])
    sums = moments(features, y[some], folds.parts[some])
    return float(np.sqrt(max(ridge(sums, folds.held_out).held_out_error, 0)))
