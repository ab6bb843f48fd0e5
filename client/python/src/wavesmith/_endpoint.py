"""Which server a client calls."""

import contextlib
import os
from collections.abc import Callable

from . import _native
from ._access import Access


class Endpoint:
    def __init__(self, server: str | None, access: Access | None) -> None:
        if server is None:
            server = os.environ.get("WAVESMITH_SERVER") or None
        self.closed = False
        self._native = (
            _native.Endpoint.local(command())
            if server is None
            else _native.Endpoint.named(server, access or Access())
        )

    def call(
        self, timeout: float | None, check: Callable[[], None] | None = None
    ) -> contextlib.closing[_native.Call]:
        """`check` runs now and then during a wait, and raises to cancel it."""
        if self.closed:
            raise ValueError("the client is closed")
        return contextlib.closing(_native.Call(self._native, timeout, check))


def command() -> str:
    """`wavesmith`: the one that the variable names, else the wheel's own, else that on PATH."""
    if named := os.environ.get("WAVESMITH_COMMAND"):
        return named
    site = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    # `pip install --target`, and then PREFIX/lib/python3.X/site-packages.
    for prefix in (site, os.path.normpath(f"{site}/../../..")):
        if os.path.isdir(f"{prefix}/lib/wavesmith") and os.path.isfile(
            f"{prefix}/bin/wavesmith"
        ):
            return f"{prefix}/bin/wavesmith"
    return "wavesmith"
