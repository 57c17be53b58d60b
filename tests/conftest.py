import pytest


@pytest.fixture(autouse=True)
def _wide_terminal(monkeypatch):
    """Reports wrap to the terminal, which must not decide a test."""
    monkeypatch.setenv("COLUMNS", "200")
