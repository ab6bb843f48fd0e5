"""How a plug-in's being on, and its settings, reach child processes: through the environment."""

import json
import os
from typing import Any

from _wavesmith_startup import is_set


def hand_down(runtime: str, settings: dict[str, Any]) -> None:
    os.environ[f"WAVESMITH_{runtime}"] = "1"
    os.environ[f"WAVESMITH_{runtime}_SETTINGS"] = json.dumps(settings)


def withdraw(runtime: str) -> None:
    os.environ.pop(f"WAVESMITH_{runtime}", None)
    os.environ.pop(f"WAVESMITH_{runtime}_SETTINGS", None)


def inherited(runtime: str) -> dict[str, Any] | None:
    """The arguments for `enable`, if this process is to turn the plug-in on."""
    if not is_set(f"WAVESMITH_{runtime}"):
        return None
    return dict(json.loads(os.environ.get(f"WAVESMITH_{runtime}_SETTINGS") or "{}"))
