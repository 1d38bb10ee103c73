import pytest

from tests.calibration.engine import fitted


@pytest.fixture
def models():
    return fitted()
