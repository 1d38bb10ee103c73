"""Steady pressures on a mesh: from files to forces, in Python and as commands."""

import logging
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import jaxsurr as js
from benchmarks.jobs.interfaces import command, python
from benchmarks.timing import Call, Feature, Job

type Size = tuple[int, int, int]  # cells, cases and conditions
SIZES = [(2000, 8, 1), (50_000, 30, 2), (500_000, 30, 2)]
NEW = 0.4

PEER_FIT = """
import ezyrb, glob, numpy as np, pandas as pd, pyvista as pv
cases = np.array([pv.read(path)["p"] for path in sorted(glob.glob("*.vtp"))])
database = ezyrb.Database(pd.read_csv("plan.csv").values, cases)
ezyrb.ReducedOrderModel(database, ezyrb.POD("svd"), ezyrb.RBF()).fit().save("m.ezyrb")
"""


def _body(cells: int, conditions: Any) -> Any:
    """An ellipsoid with a suction peak, which the conditions move and deepen."""
    import pyvista as pv

    side = round((cells / 2) ** 0.5) + 1
    body = pv.Sphere(radius=1, theta_resolution=side, phi_resolution=side).scale([2, 1, 0.8])
    body.clear_data()
    x, y, z = body.cell_centers().points.T.astype(float)
    peak = np.exp(-2 * (x - conditions[0]) ** 2 - (y - 1) ** 2)
    body.cell_data["p"] = np.float32(x + 0.3 * z**2 - (1 + conditions[-1]) * peak)
    return body


def _study(size: Size) -> tuple[pd.DataFrame, list[Any], np.ndarray]:
    """The plan, its cases, and a new condition."""
    cells, cases, conditions = size
    plan = js.design(dict.fromkeys("abc"[:conditions], (0, 1)), cases)
    return plan, [_body(cells, row) for row in plan.to_numpy()], np.full(conditions, NEW)


def _fitted(size: Size) -> tuple[js.FieldModel, np.ndarray]:
    plan, cases, new = _study(size)
    return js.fit_field(cases, plan, steady=True), new


def _ezyrb(plan: pd.DataFrame, cases: list[Any]) -> Callable[[np.ndarray], np.ndarray]:
    import ezyrb

    logging.getLogger("ezyrb").setLevel(logging.ERROR)
    database = ezyrb.Database(plan.to_numpy(), np.array([case["p"] for case in cases]))
    model = ezyrb.ReducedOrderModel(database, ezyrb.POD("svd"), ezyrb.RBF()).fit()
    return lambda at: np.ravel(model.predict(at[None]))


def _distance(found: np.ndarray, true: np.ndarray) -> float:
    return float(np.linalg.norm(found - true) / np.linalg.norm(true))


def fitting(size: Size) -> Job:
    plan, cases, new = _study(size)
    true = _body(size[0], new)["p"]
    return Job(
        lambda: js.fit_field(cases, plan, steady=True).predict,
        {"EZyRB": lambda: partial(_ezyrb, plan, cases)},
        lambda predict: _distance(predict(new), true),
    )


def predicting(size: Size) -> Job:
    plan, cases, new = _study(size)
    model = js.fit_field(cases, plan, steady=True)
    return Job(
        partial(model.predict, new),
        {"EZyRB": lambda: partial(_ezyrb(plan, cases), new)},
        partial(_distance, true=_body(size[0], new)["p"]),
    )


def integrating(size: Size) -> Job:
    """The peer's areas and normals are found beforehand."""
    plan, cases, new = _study(size)
    model, body = js.fit_field(cases, plan, steady=True), _body(size[0], new)
    inward = -body.cell_normals * body.compute_cell_sizes()["Area"][:, None]

    def theirs() -> Call:
        predict = _ezyrb(plan, cases)
        return lambda: predict(new) @ inward

    return Job(
        partial(model.force, new), {"EZyRB": theirs}, partial(_distance, true=body["p"] @ inward)
    )


def reading(size: Size) -> Job:
    import pyvista as pv

    _body(size[0], [NEW]).save("body.vtp")
    return Job(
        partial(js.read_field, "body.vtp"),
        {"PyVista": lambda: partial(pv.read, "body.vtp")},
        is_baseline=True,
    )


def writing(write: Callable[..., Any], path: str, size: Size) -> Job:
    return Job(partial(write, _fitted(size)[0], path))


def fitting_files(size: Size) -> Job:
    plan, cases, _ = _study(size)
    plan.to_csv("plan.csv", index=False)
    paths = [f"{number:03}.vtp" for number in range(len(cases))]
    for case, path in zip(cases, paths, strict=True):
        case.save(path)
    stated = [f"--condition {name}={','.join(map(str, plan[name]))}" for name in plan]

    def theirs() -> Call:
        import ezyrb  # noqa: F401  (so that it is skipped by name)

        return partial(python, "-c", PEER_FIT)

    ours = command(" ".join(["field fit --steady --out m", *paths, *stated]))
    return Job(ours, {"an EZyRB script": theirs})


def asking(line: str, size: Size) -> Job:
    model, _ = _fitted(size)
    js.save(model, "m")
    return Job(command(f"field {line} --at {','.join(f'{c}={NEW}' for c in model.conditions)}"))


FEATURES = [
    Feature("surface: read_field", reading, SIZES),
    Feature("surface: fit_field", fitting, SIZES),
    Feature("surface: predict", predicting, SIZES),
    Feature("surface: force", integrating, SIZES),
    Feature("surface: export c", partial(writing, js.export, "m.c"), SIZES),
    Feature("surface: export onnx", partial(writing, js.export, "m.onnx"), SIZES),
    Feature("surface: write_report", partial(writing, js.write_report, "m.html"), SIZES),
    Feature("process: jaxsurr field fit", fitting_files, SIZES),
    Feature("process: jaxsurr field predict", partial(asking, "predict m --out p.vtp"), SIZES),
    Feature("process: jaxsurr field force", partial(asking, "force m"), SIZES),
]
