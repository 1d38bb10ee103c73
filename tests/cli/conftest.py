import pytest
from typer.testing import CliRunner

from jaxsurr.cli import app
from tests.tables import table


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs a command line in an empty folder that has a table, t.csv."""
    monkeypatch.chdir(tmp_path)
    table().to_csv("t.csv", index=False)

    def invoke(line, status=0):
        result = CliRunner().invoke(app, line, catch_exceptions=False)
        assert result.exit_code == status, result.stderr
        return result

    return invoke
