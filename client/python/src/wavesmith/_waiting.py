"""Every way in which a call waits, each bounded by the call's deadline.

The calls are written once, as coroutines that wait only through a `Waiter`. With the blocking one
they never suspend, so they need no event loop, thread or lock that a fork could leave broken.
"""

import abc
import math
import select
import socket
import threading
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar, cast

from ._errors import DeadlineExceeded

T = TypeVar("T")

# Under the 2**31 ms that poll takes.
_LONGEST_WAIT = 1e6


class Waiter(abc.ABC):
    def __init__(self, timeout: float | None) -> None:
        if timeout is not None and math.isnan(timeout):
            raise ValueError("timeout is not a number")
        self._timeout = math.inf if timeout is None else timeout
        self._deadline = time.monotonic() + self._timeout

    def remaining(self) -> float:
        """The seconds left, perhaps infinite. Raises once there are none."""
        seconds = self._deadline - time.monotonic()
        if seconds <= 0:
            raise self.exceeded()
        return seconds

    def has_time_for(self, seconds: float) -> bool:
        return time.monotonic() + seconds < self._deadline

    def exceeded(self) -> DeadlineExceeded:
        return DeadlineExceeded(f"the server gave no answer within {self._timeout:g} s")

    def _bounded(self, seconds: float = math.inf) -> float:
        return min(seconds, self.remaining(), _LONGEST_WAIT)

    @abc.abstractmethod
    async def sleep(self, seconds: float) -> None: ...

    @abc.abstractmethod
    async def ready(
        self, sock: socket.socket, *, write: bool, limit: float = math.inf
    ) -> bool:
        """Waits until the socket can be read or, with `write`, written. False if it cannot yet."""

    @abc.abstractmethod
    async def in_thread(self, function: Callable[[], T]) -> T:
        """Runs what cannot be interrupted, and leaves it behind at the deadline."""


class BlockingWaiter(Waiter):
    async def sleep(self, seconds: float) -> None:
        time.sleep(self._bounded(seconds))

    async def ready(
        self, sock: socket.socket, *, write: bool, limit: float = math.inf
    ) -> bool:
        poll = select.poll()
        poll.register(sock, select.POLLIN | (select.POLLOUT if write else 0))
        return bool(poll.poll(self._bounded(limit) * 1000))

    async def in_thread(self, function: Callable[[], T]) -> T:
        results: list[T] = []
        errors: list[Exception] = []

        def run() -> None:
            try:
                results.append(function())
            except Exception as error:
                errors.append(error)

        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        while thread.is_alive():
            thread.join(self._bounded())
        if errors:
            raise errors[0]
        return results[0]


def run_blocking(call: Awaitable[T]) -> T:
    """Runs a coroutine whose waiter is a `BlockingWaiter`."""
    try:
        next(call.__await__())
    except StopIteration as stop:
        return cast(T, stop.value)
    raise AssertionError("a blocking call was suspended")
