"""A first run that needs no data."""

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

import jaxsurr as js
from jaxsurr.cli._console import progress

if TYPE_CHECKING:
    from jaxsurr._types import Floats

# The borehole function: steady flow of water between two aquifers.
LIMITS = {
    "bore_radius_m": (0.05, 0.15),
    "reach_m": (100, 50_000),
    "upper_transmissivity": (63_070, 115_600),
    "lower_transmissivity": (63.1, 116),
    "head_m": (170, 410),
    "length_m": (1_120, 1_680),
    "conductivity": (9_855, 12_045),
}
NOISE = 0.01
TRAINING_ROWS, TEST_ROWS = 120, 1_000


def _flow(x: "Floats") -> "Floats":
    import numpy as np

    radius, reach, upper, lower, head, length, conductivity = x.T
    aquifers = np.log(reach / radius) * (1 / upper + 1 / lower)
    return np.asarray(2 * np.pi * head / (aquifers + 2 * length / (radius**2 * conductivity)))


def demo() -> None:
    """Fit, save, load and test a model of a closed-form engineering function."""
    import numpy as np

    random = np.random.default_rng(0)
    low, high = np.transpose(list(LIMITS.values()))
    x = random.uniform(low, high, size=(TRAINING_ROWS + TEST_ROWS, len(LIMITS)))
    flow = _flow(x) * (1 + NOISE * random.standard_normal(len(x)))
    train, test = slice(TRAINING_ROWS), slice(TRAINING_ROWS, None)
    table = {**dict(zip(LIMITS, x[train].T, strict=True)), "flow_m3_year": flow[train]}

    print(f"Water flow through a borehole, sampled {TRAINING_ROWS} times with {NOISE:.0%} noise.\n")
    with progress() as report:
        fitted = js.fit(table, response="flow_m3_year", inputs="all", progress=report)
    with tempfile.TemporaryDirectory() as folder:
        js.save(fitted, Path(folder, "flow.model"))
        model = js.load(Path(folder, "flow.model"))
    print(model)

    errors = model.predict(x[test]) - flow[test]
    covered = np.mean(np.abs(errors) < 1.96 * model.std(x[test]))
    print(f"\nSaved, loaded and tried on {len(errors):,} new points:")
    print(f"RMSE {np.sqrt(np.mean(errors**2)):.3g}, where the flow's spread is {flow.std():.3g};")
    print(f"{covered:.0%} of them lie in their 95% interval.")
