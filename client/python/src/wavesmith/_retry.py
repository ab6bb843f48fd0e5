"""When to send a request again. Every request is safe to repeat, since output is deterministic."""

import random
import time

from ._endpoint import CannotStart
from ._errors import Refused, ServerError, ServerUnavailable, WavesmithError
from ._waiting import Waiter

_FIRST_PAUSE = 0.05
_LONGEST_PAUSE = 2.0
# They are few, because the request itself may be what brings the server down.
_RETRIES_AFTER_FAULTS = 3
# A full queue is no fault, so it is outwaited for longer.
_PATIENCE_SECONDS = 60
_RESOURCE_EXHAUSTED = 8
# Forked children do not repeat its draws, and it leaves the application's seeded generator alone.
_JITTER = random.SystemRandom()


class Retries:
    """The back-off of one request."""

    def __init__(self, waiter: Waiter) -> None:
        self._waiter = waiter
        self._pause = _FIRST_PAUSE
        self._faults = 0
        self._busy_since: float | None = None

    def pause_after(self, error: WavesmithError) -> float | None:
        """The seconds to wait before the next attempt, or None to give up with this error."""
        if not _is_retryable(error):
            return None
        least = 0.0
        if isinstance(error, ServerError):
            least = error.retry_after or 0.0
        if isinstance(error, ServerError) and error.code == _RESOURCE_EXHAUSTED:
            self._busy_since = self._busy_since or time.monotonic()
            if time.monotonic() + least > self._busy_since + _PATIENCE_SECONDS:
                return None
        else:
            self._faults += 1
            if self._faults > _RETRIES_AFTER_FAULTS or least > _PATIENCE_SECONDS:
                return None
        pause = least + self._pause * _JITTER.uniform(0.5, 1)
        self._pause = min(2 * self._pause, _LONGEST_PAUSE)
        return pause if self._waiter.has_time_for(pause) else None


def _is_retryable(error: WavesmithError) -> bool:
    if isinstance(error, Refused):
        return error.report.retryable
    if isinstance(error, ServerError):
        return error.retry_after is not None
    return isinstance(error, ServerUnavailable) and not isinstance(error, CannotStart)
