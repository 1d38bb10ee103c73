"""Response models as a scikit-learn estimator, for pipelines and searches."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from jaxsurr import data, response
from jaxsurr._errors import InputError
from jaxsurr._extras import needed

base = needed("sklearn.base", "sklearn")
validation = needed("sklearn.utils.validation", "sklearn")


class Regressor(base.RegressorMixin, base.BaseEstimator):  # type: ignore[name-defined]
    """`jaxsurr.fit` behind scikit-learn's interface.

    The parameters are options of `fit`, and None leaves one at its default. As elsewhere in
    scikit-learn, NaN is refused and columns must keep their order.

    Attributes:
        model_: the fitted model, to save, export or report on. Its inputs have a DataFrame's names,
            or else x0, x1 and so on.

    Example:
        >>> import numpy as np
        >>> X = np.random.default_rng(0).random((30, 2))
        >>> regressor = Regressor(model="matern52").fit(X, X[:, 0] + X[:, 1] ** 2)
        >>> mean, std = regressor.predict([[0.5, 0.5]], return_std=True)
        >>> mean.round(2), bool(std < 0.01)
        (array([0.75]), True)
    """

    def __init__(
        self,
        model: str = "auto",
        *,
        categorical: Sequence[str | int] | None = None,
        missing: Sequence[float] | None = None,
        ordered: bool = False,
        seed: int = 0,
        noise: float | None = None,
        centres: int | None = None,
        keep_outliers: bool = False,
        trend: str | None = None,
        shared_scale: bool = False,
        width: float | None = None,
        interpolate: bool = False,
        degree: int | None = None,
    ) -> None:
        self.model = model
        self.categorical = categorical
        self.missing = missing
        self.ordered = ordered
        self.seed = seed
        self.noise = noise
        self.centres = centres
        self.keep_outliers = keep_outliers
        self.trend = trend
        self.shared_scale = shared_scale
        self.width = width
        self.interpolate = interpolate
        self.degree = degree

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Fit one response. Rows with equal `groups` are held out together.

        Raises:
            ValueError: as scikit-learn's checks of the arrays, or `jaxsurr.fit`, do.
        """
        table = self._table(X, reset=True)
        if y is None:
            raise InputError("Regressor requires y to be passed, but the target y is None.")
        values = validation.check_array(y, dtype=float, ensure_2d=False, input_name="y")
        values = validation.column_or_1d(values, warn=True)
        validation.check_consistent_length(table, values)
        name = y.name if isinstance(getattr(y, "name", None), str) else "y"
        while name in table:
            name += "_"
        options = self.get_params()
        if self.categorical is not None:
            chosen = np.atleast_1d(np.array(self.categorical, object))
            options["categorical"] = [c if isinstance(c, str) else table.columns[c] for c in chosen]
        self.model_ = response.fit(
            table.assign(**{name: values}),
            response=name,
            inputs=list(table),
            groups=None if groups is None else np.asarray(groups),
            **options,
        )
        return self

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """The mean (n,); and with `return_std`, the `std` of a new observation too.

        Both are NaN in a row that has one of the `missing` codes.
        """
        validation.check_is_fitted(self, "model_")
        table = self._table(X, reset=False)
        if self.missing is not None:
            table = table.copy()
            numeric = list(table.select_dtypes("number"))
            table[numeric] = data.readings(table, numeric, self.missing)
        mean = np.array(self.model_.predict(table))
        return (mean, np.array(self.model_.std(table))) if return_std else mean

    def _table(self, X: Any, *, reset: bool) -> pd.DataFrame:
        """Checked. A DataFrame keeps its columns of text, which are categories, and its units."""
        is_frame = isinstance(X, pd.DataFrame)
        if is_frame:
            validation.validate_data(self, X, reset=reset, skip_check_array=True)
            if X.isna().any(axis=None):
                raise InputError("Input X contains NaN. Drop those rows, or fill them first.")
        else:
            least = 2 if reset else 1
            X = validation.validate_data(self, X, reset=reset, ensure_min_samples=least)
        numbered = [f"x{j}" for j in range(self.n_features_in_)]
        names = list(getattr(self, "feature_names_in_", numbered))
        return (X if is_frame else pd.DataFrame(X)).set_axis(names, axis=1)
