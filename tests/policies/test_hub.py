import shutil
import socket

from huggingface_hub import constants

from mendgym.policies.local.loading import load_policy
from mendgym.policies.settings import ModelSettings


def test_a_cached_model_loads_without_its_hub(random_model, tmp_path, monkeypatch, caplog):
    repository, commit = tmp_path / "models--ours--tiny", "0" * 40
    shutil.copytree(random_model, repository / "snapshots" / commit)
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text(commit)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        monkeypatch.setattr(constants, "ENDPOINT", address)
        files = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace("https://huggingface.co", address)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", files)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        assert load_policy(ModelSettings(name="ours/tiny")).fits(8)
    assert "ours/tiny comes from the cache" in caplog.text
    assert "Retrying" not in caplog.text
