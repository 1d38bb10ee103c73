"""The 20% rule: prefer models whose errors agree with each other, then those that travel well."""

import numpy as np
import pandas as pd

FIRST_TOLERANCE = 20  # percent
TOLERANCE_STEP = 5
PLACES = 3


def shortlist(errors: pd.DataFrame) -> pd.DataFrame:
    """Shortlist three candidates by the 20% rule, and three more by an external table.

    PRESS RMSE may be at most 20% above RMSE, and validation RMSE at most 20% above PRESS RMSE. The
    tolerance widens by 5 points at a time until three candidates pass.

    Args:
        errors: a row for each candidate, with columns rmse, press_rmse, validation_rmse and,
            optionally, external_rmse.

    Returns:
        For each candidate, the `tolerance` in percent that it needs, and its `place` on the
        shortlist: 1 to 3 by tolerance and then validation RMSE, 4 to 6 by external RMSE.
    """
    press, validation = errors["press_rmse"], errors["validation_rmse"]
    excess = 100 * (np.fmax(press / errors["rmse"], validation / press) - 1)
    tolerance = (np.ceil(excess.round(9) / TOLERANCE_STEP) * TOLERANCE_STEP).clip(
        lower=FIRST_TOLERANCE
    )
    places = list(errors.index[np.lexsort((validation, tolerance))][:PLACES])
    if "external_rmse" in errors:
        places += list(errors["external_rmse"].drop(places).nsmallest(PLACES).index)
    place = pd.Series(range(1, len(places) + 1), index=places, dtype="Int64")
    return pd.DataFrame({"tolerance": tolerance, "place": place.reindex(errors.index)})
