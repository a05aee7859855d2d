import pytest
from huggingface_hub import constants

from oahuman.errors import OAHumanError
from oahuman.networks import hub


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    return tmp_path


def test_a_cached_model_needs_no_request(cache, monkeypatch):
    folder = cache / "models--some--model" / "snapshots" / "abc"
    folder.mkdir(parents=True)
    (folder.parents[1] / "refs").mkdir()
    (folder.parents[1] / "refs" / "main").write_text("abc")
    for name in hub.MODEL_FILES:
        (folder / name).touch()
    monkeypatch.delattr(hub, "hf_hub_download")
    assert hub.fetch("some/model") == folder


def test_no_network_on_first_use_gives_one_line(cache):
    with pytest.raises(OAHumanError, match=r"^cannot download some/model: .*connection.*$"):
        hub.fetch("some/model")
