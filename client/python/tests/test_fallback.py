"""When the integrations leave the server alone, against a real server and a scripted clock."""

from types import SimpleNamespace

import pytest

from wavesmith import _fallback
from wavesmith._fallback import Fallback, FallbackWarning, Settings


@pytest.fixture
def attempt(server, monkeypatch):
    """Compiles at a given moment, and says "served", "failed" or "skipped"."""
    fallback = Fallback("a runtime", Settings(server.url, strict=False, timeout=60))

    def attempt(moment, module):
        monkeypatch.setattr(
            _fallback, "time", SimpleNamespace(monotonic=lambda: moment)
        )
        asked = []

        def work(client):
            asked.append(module)
            return client.compile(module, "gfx942", timeout=60)

        return "served" if fallback.attempt(work) else "failed" if asked else "skipped"

    return attempt


def test_the_pause_doubles_until_the_server_is_back(attempt, server, saxpy):
    server.kill()
    with pytest.warns(FallbackWarning) as warned:
        outcomes = [attempt(moment, saxpy) for moment in (0, 1, 2, 5)]
    assert outcomes == ["failed", "skipped", "failed", "skipped"] and len(warned) == 1
    server.start()
    assert attempt(6, saxpy) == "served"
    server.kill()
    assert [attempt(moment, saxpy) for moment in (6, 7, 8)] == [
        "failed",
        "skipped",
        "failed",
    ]


def test_only_a_run_of_refusals_starts_a_pause(attempt, saxpy):
    with pytest.warns(FallbackWarning):
        outcomes = [
            attempt(0, module) for module in ["bad", "bad", saxpy, *["bad"] * 3, saxpy]
        ]
    assert outcomes == [
        "failed",
        "failed",
        "served",
        "failed",
        "failed",
        "failed",
        "skipped",
    ]
