"""Each peer's Matérn 5/2 Kriging with estimated noise, as a function from data to a predictor.

A peer expects inputs in [0, 1] and a standardised response; `rescaled` supplies them.
"""

import io
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from importlib.util import find_spec
from typing import Any

import numpy as np

from benchmarks.functions import Floats

Predictor = Callable[[Floats], Any]
Fitter = Callable[[Floats, Floats], Predictor]


def matern_regressor(inputs: int) -> Any:
    from sklearn.gaussian_process import GaussianProcessRegressor, kernels

    matern = kernels.Matern(np.ones(inputs), nu=2.5)
    kernel = kernels.ConstantKernel() * matern + kernels.WhiteKernel(1e-2, (1e-10, 1e1))
    return GaussianProcessRegressor(kernel)


def scikit_learn(x: Floats, y: Floats) -> Predictor:
    return matern_regressor(x.shape[1]).fit(x, y).predict


def libkriging(x: Floats, y: Floats) -> Predictor:
    import pylibkriging

    model = pylibkriging.Kriging(y, x, "matern5_2", noise="nugget")
    return lambda points: model.predict(points, False, False, False)[0]


def smt(x: Floats, y: Floats) -> Predictor:
    from smt.surrogate_models import KRG

    model = KRG(corr="matern52", eval_noise=True, n_start=1, print_global=False)
    model.set_training_values(x, y)
    with redirect_stdout(io.StringIO()):  # it prints every eigenvalue of a singular matrix
        model.train()
    return model.predict_values


def botorch(x: Floats, y: Floats) -> Predictor:
    import torch
    from botorch.fit import fit_gpytorch_mll
    from botorch.models import SingleTaskGP
    from gpytorch.mlls import ExactMarginalLogLikelihood

    # Its own default kernel and priors, which are tuned together.
    torch.manual_seed(0)
    model = SingleTaskGP(torch.tensor(x), torch.tensor(y[:, None]))
    fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
    return lambda points: model.posterior(torch.tensor(points)).mean.detach().numpy()


def egobox(x: Floats, y: Floats) -> Predictor:
    import egobox

    # It estimates no noise. One start: only its predictions are timed.
    builder = egobox.Gpx.builder(corr_spec=egobox.CorrelationSpec.MATERN52, theta_n_start=1)
    return builder.fit(x, y).predict


def gpjax(x: Floats, y: Floats) -> Predictor:
    """Fitted by `fit_scipy`; the mean jitted by hand, with the weights solved beforehand."""
    import gpjax as gpx
    import jax

    with jax.enable_x64(True):
        kernel = gpx.kernels.Matern52(lengthscale=jax.numpy.ones(x.shape[1]))
        prior = gpx.gps.Prior(kernel=kernel, mean_function=gpx.mean_functions.Zero())
        data = gpx.Dataset(X=jax.numpy.asarray(x), y=jax.numpy.asarray(y[:, None]))
        model, _ = gpx.fit_scipy(
            model=prior * gpx.likelihoods.Gaussian(obs_stddev=0.1),
            objective=lambda model, data: -gpx.objectives.conjugate_mll(model, data),
            train_data=data,
            verbose=False,
        )
        fitted = model.prior.kernel
        noise = np.diag(model.likelihood.noise_vector(len(y)))
        weights = jax.numpy.linalg.solve(fitted.gram(data.X).as_matrix() + noise, y)
        mean = jax.jit(lambda points: fitted.cross_covariance(points, data.X) @ weights)

    def predict(points: Floats) -> Floats:
        with jax.enable_x64(True):
            return np.asarray(mean(points))

    return predict


def gpytorch(x: Floats, y: Floats, points: int = 500, steps: int = 60) -> Predictor:
    """Titsias's sparse model, by Adam in float32 as GPyTorch's manual has it."""
    import gpytorch
    import torch
    from gpytorch import kernels

    class Sparse(gpytorch.models.ExactGP):
        def __init__(self) -> None:
            super().__init__(inputs, targets, likelihood)
            matern = kernels.ScaleKernel(kernels.MaternKernel(1.5, ard_num_dims=x.shape[1]))
            self.kernel = kernels.InducingPointKernel(matern, inputs[:points].clone(), likelihood)
            self.mean = gpytorch.means.ConstantMean()

        def forward(self, at: torch.Tensor) -> Any:
            return gpytorch.distributions.MultivariateNormal(self.mean(at), self.kernel(at))

    def tensor(values: Floats) -> torch.Tensor:
        return torch.tensor((values - x.mean(axis=0)) / x.std(axis=0), dtype=torch.float32)

    inputs, targets = tensor(x), torch.tensor(y, dtype=torch.float32)
    likelihood = gpytorch.likelihoods.GaussianLikelihood()
    model = Sparse()
    bound = gpytorch.mlls.ExactMarginalLogLikelihood(likelihood, model)
    optimiser = torch.optim.Adam(model.parameters(), 0.1)
    with gpytorch.settings.cholesky_max_tries(6):
        for _ in range(steps):
            optimiser.zero_grad()
            (-bound(model(inputs), targets)).backward()
            optimiser.step()

    def predict(at: Floats) -> Floats:
        with torch.no_grad(), gpytorch.settings.cholesky_max_tries(6):
            return model.eval()(tensor(at)).mean.numpy()

    return predict


def kernel_ridge(x: Floats, y: Floats) -> Predictor:
    """A Gaussian RBF model whose width and ridge are tuned, as a network's are."""
    from sklearn.kernel_approximation import Nystroem
    from sklearn.linear_model import RidgeCV
    from sklearn.model_selection import GridSearchCV
    from sklearn.pipeline import make_pipeline

    features = Nystroem(n_components=min(100, len(x) // 2), random_state=0)
    model = make_pipeline(features, RidgeCV(np.logspace(-8, 0, 9)))
    return GridSearchCV(model, {"nystroem__gamma": np.logspace(-2, 1, 7)}).fit(x, y).predict


def polynomial(x: Floats, y: Floats) -> Predictor:
    from sklearn.linear_model import LinearRegression
    from sklearn.model_selection import GridSearchCV
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import PolynomialFeatures

    model = make_pipeline(PolynomialFeatures(), LinearRegression())
    return GridSearchCV(model, {"polynomialfeatures__degree": range(1, 6)}).fit(x, y).predict


PEERS: dict[str, tuple[str, Fitter]] = {
    "scikit-learn": ("sklearn", scikit_learn),
    "libKriging": ("pylibkriging", libkriging),
    "BoTorch": ("botorch", botorch),
    "SMT": ("smt", smt),
    "egobox": ("egobox", egobox),
    "GPJax": ("gpjax", gpjax),
}


def installed(*names: str) -> dict[str, Fitter]:
    found = {name: PEERS[name][1] for name in names if find_spec(PEERS[name][0])}
    for name in set(names) - set(found):
        print(f"Skipping {name}: it is not installed.", file=sys.stderr)
    return found


def rescaled(fit: Fitter, x: Floats, y: Floats) -> Predictor:
    low, span, mean, spread = x.min(axis=0), np.ptp(x, axis=0), y.mean(), y.std()
    predict = fit((x - low) / span, (y - mean) / spread)
    return lambda points: mean + spread * np.ravel(predict((points - low) / span))
