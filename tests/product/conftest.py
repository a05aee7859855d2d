import pytest
from product import doubles
from typer.testing import CliRunner

from oahuman.cli import app


@pytest.fixture
def fake(monkeypatch):
    """The reconstructor that `from_pretrained` now gives."""
    return doubles.install(monkeypatch.setattr)


@pytest.fixture
def oahuman(tmp_path, monkeypatch):
    """Runs the command line in an empty folder."""
    monkeypatch.chdir(tmp_path)
    return lambda *words: CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
