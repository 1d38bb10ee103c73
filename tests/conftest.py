import os
from pathlib import Path

import jax
import pytest

from tests.tables import MODELS, fitted

jax.config.update("jax_numpy_rank_promotion", "raise")
# Commands run in other processes would otherwise write to the home folder.
os.environ["JAX_ENABLE_COMPILATION_CACHE"] = "false"


@pytest.fixture
def data():
    """The folder of public tables."""
    if "JAXSURR_DATA" not in os.environ:
        pytest.skip("JAXSURR_DATA is not set")
    return Path(os.environ["JAXSURR_DATA"])


@pytest.fixture(params=MODELS)
def name(request):
    return request.param


@pytest.fixture
def model(name):
    return fitted(name)
