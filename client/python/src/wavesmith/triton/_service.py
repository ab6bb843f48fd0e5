"""What every compile shares while the plug-in is on: its settings, and the way to the server."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from typing import Any, TypeAlias

from _wavesmith_startup import is_set
from wavesmith import Client, ServerError
from wavesmith._fallback import Fallback, Settings

from ._tally import Tally

Metadata: TypeAlias = dict[str, Any]
Stages: TypeAlias = dict[str, Callable[[Any, Metadata], Any]]
Entry: TypeAlias = tuple[bytes, bytes, str]
"""The key, the code and the JSON."""

# The server's limits.
_MAX_ENTRY_BYTES = 16 << 20
_MAX_LEASE_SECONDS = 600.0
_PERMISSION_DENIED = 7


class AuditWarning(RuntimeWarning):
    """Stored code differed from what Triton makes now, which was used in its place."""


class AuditFailed(RuntimeError):
    """The same, in strict mode."""


@dataclass(frozen=True)
class TritonSettings(Settings):
    backend: str
    audit: float
    summary: bool
    optimizer: bool
    assembly: bool

    @staticmethod
    def choose(
        server: str | None,
        backend: str | None,
        strict: bool | None,
        timeout: float,
        audit: float | None,
        summary: bool | None,
        optimizer: bool | None,
        assembly: bool | None,
    ) -> TritonSettings:
        implied = optimizer is not None or assembly is not None
        if backend not in (None, "triton", "wavesmith"):
            raise ValueError(f'backend is {backend!r}, not "triton" or "wavesmith"')
        if implied and backend == "triton":
            raise ValueError('optimizer and assembly are for backend="wavesmith"')
        share = audit if audit is not None else os.environ.get("WAVESMITH_AUDIT") or 0
        with contextlib.suppress(ValueError):
            share = float(share)
        if not (isinstance(share, float) and 0 <= share <= 1):
            raise ValueError(
                f"audit, or WAVESMITH_AUDIT, is {share!r}, not a share from 0 to 1"
            )
        return TritonSettings(
            **asdict(Settings.resolve(server, strict, timeout)),
            backend=backend or ("wavesmith" if implied else "triton"),
            audit=share,
            summary=is_set("WAVESMITH_SUMMARY") if summary is None else summary,
            optimizer=optimizer is None or optimizer,
            assembly=bool(assembly),
        )

    def arguments(self) -> dict[str, Any]:
        """Those with which `enable` gives the same settings."""
        unused = (
            {"optimizer": None, "assembly": None} if self.backend == "triton" else {}
        )
        return asdict(self) | unused


class Service:
    """Each call gives None, or False, where the compile has to go on without the server."""

    def __init__(self, settings: TritonSettings) -> None:
        self.settings = settings
        self.fallback = Fallback("Triton", settings)
        self.tally = Tally(settings.summary)
        # Triton's hashes of the compiles under way that an outage has hit.
        self.stand_ins: set[str] = set()
        # Whether this process holds such a kernel, for which a server would have made other code.
        self.awaits_server = False

    def note_fallback(self, metadata: Metadata) -> None:
        self.tally.add("fallback")
        if self.fallback.is_paused():
            self.stand_ins.add(metadata["hash"])
            self._note_stand_in()

    def _note_stand_in(self) -> None:
        if self.settings.backend == "wavesmith" and self.fallback.was_unreachable:
            self.awaits_server = True

    def is_up(self) -> bool:
        timeout = self.settings.timeout
        if self.fallback.attempt(lambda client: client.status(timeout=timeout)) is None:
            self._note_stand_in()
            return False
        return True

    def fetch(self, keys: list[bytes]) -> list[Entry] | None:
        def fetch(client: Client) -> list[Entry]:
            with client._endpoint.call(self.settings.timeout) as call:
                return call.fetch(keys)

        return self.fallback.attempt(fetch)

    @contextlib.contextmanager
    def claim(self, key: bytes) -> Iterator[tuple[Entry | None, bool] | None]:
        """Gives the entry, and whether it may be stored. A lease lasts until the block ends."""
        timeout = self.settings.timeout
        with contextlib.ExitStack() as lease:

            def claim(client: Client) -> tuple[Entry | None, bool]:
                call = lease.enter_context(client._endpoint.call(timeout))
                # The wait ends first, since a slow holder is no fault of the server's.
                return call.claim(key, min(0.9 * timeout, _MAX_LEASE_SECONDS))

            yield self.fallback.attempt(claim)

    def store(self, entries: list[Entry]) -> bool:
        """Says whether the server answered. Entries that are too large are left out."""
        entries = [
            each for each in entries if len(each[1]) + len(each[2]) <= _MAX_ENTRY_BYTES
        ]

        def store(client: Client) -> bool:
            try:
                with client._endpoint.call(self.settings.timeout) as call:
                    call.store(entries)
            except ServerError as error:
                if error.code != _PERMISSION_DENIED:
                    raise
            return True

        return bool(self.fallback.attempt(store))
