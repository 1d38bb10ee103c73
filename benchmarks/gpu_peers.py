"""Kriging in GPyTorch and POD in PyTorch, on a GPU if there is one, from and to NumPy's arrays."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

PREDICTED_AT_ONCE = 20_000
ADAM_STEPS, LBFGS_STEPS = 50, 30


def device() -> str:
    import torch

    return "cuda" if torch.cuda.is_available() else "cpu"


def _gpytorch(x: np.ndarray, y: np.ndarray, is_direct: bool) -> Callable[[np.ndarray], np.ndarray]:
    """Matérn 5/2: as its manual has it, or else by Cholesky's method and L-BFGS in float64."""
    import gpytorch
    import torch
    from gpytorch import kernels, settings

    dtype = torch.float64 if is_direct else torch.float32
    tensor = partial(torch.as_tensor, dtype=dtype, device=device())
    solver = partial(settings.fast_computations, *[not is_direct] * 3)

    class Exact(gpytorch.models.ExactGP):
        def __init__(self) -> None:
            super().__init__(inputs, targets, gpytorch.likelihoods.GaussianLikelihood())
            self.kernel = kernels.ScaleKernel(kernels.MaternKernel(2.5, ard_num_dims=x.shape[1]))
            self.mean = gpytorch.means.ConstantMean()

        def forward(self, at: torch.Tensor) -> Any:
            return gpytorch.distributions.MultivariateNormal(self.mean(at), self.kernel(at))

    inputs, targets = tensor(x), tensor((y - y.mean()) / y.std())
    model = Exact().to(device(), dtype)
    likelihood = gpytorch.mlls.ExactMarginalLogLikelihood(model.likelihood, model)
    lbfgs = partial(torch.optim.LBFGS, max_iter=LBFGS_STEPS, line_search_fn="strong_wolfe")
    optimiser = (lbfgs if is_direct else partial(torch.optim.Adam, lr=0.1))(model.parameters())

    def loss() -> Any:
        optimiser.zero_grad()
        value = -likelihood(model(inputs), targets)
        value.backward()
        return value

    def predict(points: np.ndarray) -> np.ndarray:
        with torch.no_grad(), solver(), settings.skip_posterior_variances():
            means = [model(part).mean for part in tensor(points).split(PREDICTED_AT_ONCE)]
        return y.mean() + y.std() * torch.cat(means).cpu().numpy()

    with solver():
        for _ in range(1 if is_direct else ADAM_STEPS):
            optimiser.step(loss)
    model.eval()
    predict(x[:1])  # which solves for the weights, and waits for the device
    return predict


def _pod(snapshots: np.ndarray, mean: np.ndarray, count: int, by_svd: bool) -> tuple[Any, Any]:
    """The coefficients and the modes."""
    import torch

    matrix = torch.as_tensor(snapshots, device=device()) - torch.as_tensor(mean, device=device())
    if by_svd:
        left, singular, right = torch.linalg.svd(matrix, full_matrices=False)
        left, singular, modes = left[:, :count], singular[:count], right[:count]
    else:
        values, vectors = torch.linalg.eigh(matrix @ matrix.T)
        left, singular = vectors[:, -count:], values[-count:].sqrt()
        modes = (left / singular).T @ matrix
    return (left * singular).cpu().numpy(), modes.cpu().numpy()


KRIGING = {
    "GPyTorch, Adam in float32": partial(_gpytorch, is_direct=False),
    "GPyTorch, L-BFGS in float64": partial(_gpytorch, is_direct=True),
}
POD = {
    "torch.linalg.eigh": partial(_pod, by_svd=False),
    "torch.linalg.svd": partial(_pod, by_svd=True),
}
