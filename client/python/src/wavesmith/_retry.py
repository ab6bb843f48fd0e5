"""When to send a request again. Every request is safe to repeat, since output is deterministic."""

import random
import time

from ._errors import Refused, ServerError, ServerUnavailable, WavesmithError
from ._waiting import Waiter

_FIRST_PAUSE = 0.05
_LONGEST_PAUSE = 2.0
# They are few, because the request itself may be what kills the worker.
_RETRIES_AFTER_KILLS = 3
# Enough for a server or a replica to be replaced.
RETRIES_IN_OUTAGE = 12
# A full queue is no fault, so it is outwaited for longer.
_PATIENCE_SECONDS = 60
RESOURCE_EXHAUSTED = 8
# Forked children do not repeat its draws, and it leaves the application's seeded generator alone.
_JITTER = random.SystemRandom()


class Retries:
    """The back-off of one request."""

    def __init__(self, waiter: Waiter) -> None:
        self._waiter = waiter
        self._pause = _FIRST_PAUSE
        self._kills = 0
        self._faults = 0
        self._faults_allowed = 0
        self._busy_since: float | None = None

    def renew_patience(self) -> None:
        """A busy server is serving the same batch, so this request is only waiting its turn."""
        self._busy_since = None

    def pause_after(self, error: WavesmithError) -> float | None:
        """The seconds to wait before the next attempt, or None to give up with this error."""
        least = (error.retry_after or 0.0) if isinstance(error, ServerError) else 0.0
        if least > _PATIENCE_SECONDS or not self._allows(error, least):
            return None
        pause = least + self._pause * _JITTER.uniform(0.5, 1)
        self._pause = min(2 * self._pause, _LONGEST_PAUSE)
        return pause if self._waiter.has_time_for(pause) else None

    def _allows(self, error: WavesmithError, least: float) -> bool:
        if isinstance(error, Refused):
            self._kills += 1
            return error.report.retryable and self._kills <= _RETRIES_AFTER_KILLS
        if isinstance(error, ServerUnavailable):
            allowed = error.retries
        elif not isinstance(error, ServerError) or error.retry_after is None:
            return False
        elif error.code == RESOURCE_EXHAUSTED:
            self._busy_since = self._busy_since or time.monotonic()
            return time.monotonic() + least <= self._busy_since + _PATIENCE_SECONDS
        else:
            allowed = RETRIES_IN_OUTAGE
        # An absent server is waited for longer if this request has seen it go.
        self._faults += 1
        self._faults_allowed = max(self._faults_allowed, allowed)
        return allowed > 0 and self._faults <= self._faults_allowed
