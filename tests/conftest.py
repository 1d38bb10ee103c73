import os
from pathlib import Path

import jax
import pytest

from tests.tables import MODELS, fitted

jax.config.update("jax_numpy_rank_promotion", "raise")
# Commands run in other processes would otherwise write to the home folder.
os.environ["JAX_ENABLE_COMPILATION_CACHE"] = "false"


# The dearest cases of tests that other cases cover too. They run with `-m slow`.
SLOW_CASES = (
    "test_a_fresh_process_predicts_bit_for_bit[paper]",
    "test_channels_a_mask_and_unequal_records[paper]",
    "test_no_collapse_to_the_mean_on_hard_tables[auto-uci",
    "test_detail_that_a_subset_cannot_resolve_is_found[auto]",
    "test_three_active_inputs_among_thirty[auto]",
    "test_an_unstated_log_is_caught_by_its_near_copies_in_any_order[auto]",
    "test_three_active_inputs_among_thirty[matern32]",
    "test_the_reactor_converges",
    "test_a_cycle_emits_grams_and_a_surrogate_agrees",
    "test_examples_in_the_docs_run[docs/autoencoders.md]",
    "test_the_convolutional_network_resumes_too",
    "test_a_fresh_process_predicts_bit_for_bit[vae]",
    "test_jax_and_a_restored_model_agree_with_numpy[outline]",
    "test_the_evidence_compiles_and_its_gradient_is_that_of_autodiff[multiquadric]",
    "test_a_cylinder_sheds_at_its_known_strouhal_number",
    "jaxsurr.dynamic._fit.fit_dynamic",
)


def pytest_itemcollected(item):
    if item.name.startswith(SLOW_CASES):
        item.add_marker(pytest.mark.slow)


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
