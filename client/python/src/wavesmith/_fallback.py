"""Decides when a runtime's own compiler stands in for the server."""

from __future__ import annotations

import logging
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from _wavesmith_startup import is_set
from wavesmith import Client, DeadlineExceeded, Refused, ServerError, ServerUnavailable

T = TypeVar("T")

DEFAULT_TIMEOUT = 60.0
# Part of the runtimes' cache keys. Raise it when a change here makes cached kernels stale.
CACHE_REVISION = 2
_FIRST_PAUSE = 2.0
# How long the server is taken to be the same compiler, without asking.
_IDENTITY_SECONDS = 1.0
_LONGEST_PAUSE = 300.0
# One refusal says something about one kernel. A run of them says that the server cannot read
# what this runtime writes.
_REFUSALS_BEFORE_PAUSE = 3

_log = logging.getLogger("wavesmith")


class FallbackWarning(RuntimeWarning):
    """A runtime's own compiler was used in place of the server."""


class Unsupported(RuntimeError):
    """The runtime asks for something that only its own compiler can do."""


@dataclass(frozen=True)
class Settings:
    """The arguments that every integration's `enable` takes."""

    server: str | None
    strict: bool
    timeout: float

    @staticmethod
    def resolve(server: str | None, strict: bool | None, timeout: float) -> Settings:
        if not timeout > 0:
            raise ValueError(
                f"timeout must be a positive number of seconds, not {timeout}"
            )
        if strict is None:
            strict = is_set("WAVESMITH_STRICT")
        return Settings(server, strict, timeout)


class Fallback:
    """Tries the server, and after a failure leaves it alone for a pause that keeps doubling.

    It holds no lock, so that it survives `fork`. A race between threads costs at most one more
    attempt.
    """

    def __init__(self, runtime: str, settings: Settings) -> None:
        self.settings = settings
        self._runtime = runtime
        self._client = Client(settings.server)
        self._first_warning = iter([True])
        self._pause = _FIRST_PAUSE
        self._resume_at = 0.0
        self._refusals = 0
        self.was_unreachable = False
        self._identity = ("", -_IDENTITY_SECONDS)

    def attempt(self, work: Callable[[Client], T]) -> T | None:
        """Gives the result of `work`, or None if the runtime has to compile for itself."""
        if self.settings.strict:
            return work(self._client)
        if self.is_paused():
            return None
        started = time.monotonic()
        try:
            result = work(self._client)
        except Unsupported as error:
            self.decline(error)
        except Refused as error:
            self._refusals += 1
            late = any(found.code == "time-limit" for found in error.report.diagnostics)
            if late or self._refusals >= _REFUSALS_BEFORE_PAUSE:
                self._back_off(started)
            self.decline(error)
        except (ServerUnavailable, DeadlineExceeded, ServerError) as error:
            self.was_unreachable = isinstance(error, ServerUnavailable)
            self._back_off(started)
            self.decline(error)
        else:
            self._pause, self._refusals = _FIRST_PAUSE, 0
            return result
        return None

    def identity(self) -> str:
        """Names the compiler that would serve now, for a runtime's cache key. While there is none,
        it is a name of its own, so that what stands in is not found once the server is back."""
        name, asked = self._identity
        if self.is_paused():
            return "absent"
        if time.monotonic() >= asked + _IDENTITY_SECONDS:
            # An answer to this says nothing of whether compiles succeed.
            record = self._pause, self._refusals
            found = self.attempt(
                lambda client: client.capabilities(timeout=self.settings.timeout)
            )
            if found is None:
                return "absent"
            self._pause, self._refusals = record
            name = found.identity[:32] or found.version.replace(".", "_")
            self._identity = (name, time.monotonic())
        return name

    def is_paused(self) -> bool:
        return time.monotonic() < self._paused_until()

    def decline(self, error: Exception) -> None:
        """Notes why the runtime compiles for itself, or raises that reason in strict mode."""
        if self.settings.strict:
            raise error
        _log.info("using %s's own compiler: %s", self._runtime, error)
        if self._claim_warning():
            warnings.warn(
                f"Wavesmith is falling back to {self._runtime}'s own compiler: {error}",
                FallbackWarning,
                stacklevel=2,
            )

    def _back_off(self, started: float) -> None:
        # A server that hangs costs a whole timeout each time, so the pause grows with that cost.
        now = time.monotonic()
        pause = min(max(self._pause, 4 * (now - started)), _LONGEST_PAUSE)
        self._pause_until(now + pause)
        self._pause = 2 * pause

    def _claim_warning(self) -> bool:
        return next(self._first_warning, False)

    def _paused_until(self) -> float:
        return self._resume_at

    def _pause_until(self, moment: float) -> None:
        self._resume_at = moment
