import pytest


@pytest.fixture(autouse=True)
def _own_cache(monkeypatch, tmp_path_factory):
    """These tests share their virtual environments."""
    monkeypatch.setenv("MENDGYM_CACHE", str(tmp_path_factory.getbasetemp() / "migration-cache"))
