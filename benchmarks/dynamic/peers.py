"""What an engineer would otherwise fit. Each gives (samples, responses) for the test records."""

from typing import Any

import numpy as np
import pandas as pd

from benchmarks.dynamic.systems import Floats, System

LAGS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32)
HALF_LIVES = (2, 5, 20, 80, 320, 1280)
GRU_UNITS, GRU_STEPS, GRU_BATCH, GRU_LENGTH = 48, 1500, 32, 256
GRU_WARM_UP = 32  # samples at the start of a window, which the loss skips


def lagged(records: list[pd.DataFrame], inputs: list[str]) -> Floats:
    def features(x: pd.DataFrame) -> Floats:
        shifted = [x.shift(lag).fillna(x.iloc[0]) for lag in LAGS]
        means = [x.ewm(halflife=life, adjust=False).mean() for life in HALF_LIVES]
        return np.hstack([x, *shifted, *means])

    return np.vstack([features(record[inputs].astype(float)) for record in records])


def regressed(system: System, regressor: Any) -> Floats:
    x, test = lagged(system.train, system.inputs), lagged(system.test, system.inputs)
    y = pd.concat(system.train)[system.responses].to_numpy(float)
    return np.column_stack([regressor.fit(x, each).predict(test) for each in y.T])


def ridge(system: System) -> Floats:
    from sklearn.linear_model import RidgeCV
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    return regressed(system, make_pipeline(StandardScaler(), RidgeCV(np.logspace(-3, 4, 15))))


def boosting(system: System) -> Floats:
    from sklearn.ensemble import HistGradientBoostingRegressor

    return regressed(system, HistGradientBoostingRegressor(max_iter=300, random_state=0))


def gru_layers(inputs: int, responses: int) -> tuple[Any, Any]:
    from torch import nn

    head = nn.Sequential(
        nn.Linear(GRU_UNITS, GRU_UNITS), nn.Tanh(), nn.Linear(GRU_UNITS, responses)
    )
    return nn.GRU(inputs, GRU_UNITS, batch_first=True), head


def gru(system: System) -> Floats:
    import torch

    device = "cuda" if torch.cuda.is_available() else "cpu"
    torch.manual_seed(0)
    random = np.random.default_rng(0)
    count = len(system.inputs)
    table = pd.concat(system.train)[system.inputs + system.responses].astype(float)
    middle, spread = table.mean(), table.std()

    def scaled(record: pd.DataFrame) -> Any:
        values = ((record[table.columns] - middle) / spread).to_numpy()
        return torch.tensor(values, dtype=torch.float32, device=device)

    rows = scaled(table)
    ends = np.cumsum([len(record) for record in system.train])
    starts = np.concatenate(
        [np.arange(a, b - GRU_LENGTH + 1) for a, b in zip([0, *ends], ends, strict=False)]
    )
    cell, head = (part.to(device) for part in gru_layers(count, len(system.responses)))
    weights = [*cell.parameters(), *head.parameters()]
    optimiser = torch.optim.AdamW(weights)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 1e-2, total_steps=GRU_STEPS)
    for _ in range(GRU_STEPS):
        batch = rows[random.choice(starts, (GRU_BATCH, 1)) + np.arange(GRU_LENGTH)]
        errors = head(cell(batch[..., :count])[0]) - batch[..., count:]
        optimiser.zero_grad()
        errors[:, GRU_WARM_UP:].square().mean().backward()
        torch.nn.utils.clip_grad_norm_(weights, 1.0)
        optimiser.step()
        schedule.step()

    def free_run(record: pd.DataFrame) -> Any:
        x = scaled(record)[:, :count]
        settled = torch.cat([x[:1].expand(GRU_WARM_UP, -1), x])
        return head(cell(settled[None])[0][0, GRU_WARM_UP:]).cpu().numpy()

    with torch.no_grad():
        y = np.vstack([free_run(record) for record in system.test])
    return y * spread[system.responses].to_numpy() + middle[system.responses].to_numpy()


def narx(system: System) -> Floats:
    """SysIdentPy's quadratic NARX, with its terms chosen by FROLS. It takes one record.

    Its simulation is given the first measured outputs, which no other model here is.
    """
    from sysidentpy.basis_function import Polynomial
    from sysidentpy.model_structure_selection import FROLS
    from sysidentpy.parameter_estimation import LeastSquares

    lags = [1, 2, 3, 5, 8]
    table = pd.concat(system.train).astype(float)
    middle, spread = table.mean(), table.std()

    def columns(record: pd.DataFrame, response: str) -> dict[str, Floats]:
        scaled = (record - middle) / spread
        # Its lags start at one, so the inputs are moved up to give it the present ones too.
        x = scaled[system.inputs].shift(-1).ffill()
        return {"X": x.to_numpy(), "y": scaled[[response]].to_numpy()}

    predicted = []
    for response in system.responses:
        model = FROLS(
            ylag=2,
            xlag=[lags] * len(system.inputs) if len(system.inputs) > 1 else lags,
            order_selection=False,
            n_terms=20,
            estimator=LeastSquares(),
            basis_function=Polynomial(degree=2),
        )
        model.fit(**columns(table, response))
        runs = [model.predict(**columns(record, response)) for record in system.test]
        predicted.append(np.vstack(runs) * spread[response] + middle[response])
    return np.hstack(predicted)


PEERS = {"ridge": ridge, "boosting": boosting, "GRU": gru, "SysIdentPy": narx}
