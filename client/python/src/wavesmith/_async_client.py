"""The asyncio client."""

import asyncio
import math
import socket
from collections.abc import AsyncGenerator, Callable, Coroutine, Iterable, Sequence
from typing import Any, TypeVar

from . import _batch, _calls
from ._access import Access
from ._endpoint import Endpoint
from ._replies import Capabilities, Compiled, Legality, Report, Status
from ._requests import BatchResult, Emit, Job, Options, Source
from ._waiting import Waiter

T = TypeVar("T")

# Each call holds a socket, and a process often may have only 1,024 files.
_CALLS_AT_ONCE = 128


class AsyncClient:
    """`Client` for asyncio, with the same methods. Cancelling a task cancels the server's work."""

    def __init__(
        self, server: str | None = None, *, access: Access | None = None
    ) -> None:
        self._endpoint = Endpoint(server, access)
        self._turns: dict[asyncio.AbstractEventLoop, asyncio.Semaphore] = {}

    async def compile(
        self,
        module: Source,
        target: str,
        *,
        emit: Emit = "hsaco",
        options: Options | None = None,
        libraries: Sequence[Source] = (),
        timeout: float | None = None,
    ) -> Compiled:
        job = Job(module, target, emit=emit, options=options, libraries=libraries)
        return await self._run(timeout, lambda session: _calls.compile(session, job))

    def compile_batch(
        self, jobs: Iterable[Job], *, timeout: float | None = None
    ) -> AsyncGenerator[BatchResult, None]:
        return _batch.compile_batch(
            _calls.Session(self._endpoint, _LoopWaiter(timeout)), jobs
        )

    async def analyze(
        self,
        module: Source,
        target: str,
        *,
        options: Options | None = None,
        libraries: Sequence[Source] = (),
        values: bool = False,
        more_targets: Sequence[str] = (),
        timeout: float | None = None,
    ) -> Report:
        job = Job(module, target, options=options, libraries=libraries)
        return await self._run(
            timeout, lambda session: _calls.analyze(session, job, values, more_targets)
        )

    async def check_legality(
        self,
        target: str,
        *,
        feature: str | None = None,
        call: str | None = None,
        options: Options | None = None,
        timeout: float | None = None,
    ) -> Legality:
        return await self._run(
            timeout,
            lambda session: _calls.check_legality(
                session, target, feature, call, options
            ),
        )

    async def capabilities(self, *, timeout: float | None = None) -> Capabilities:
        return await self._run(timeout, _calls.capabilities)

    async def status(self, *, timeout: float | None = None) -> Status:
        return await self._run(timeout, _calls.status)

    async def close(self) -> None:
        self._endpoint.closed = True

    async def __aenter__(self) -> "AsyncClient":
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    async def _run(
        self,
        timeout: float | None,
        call: Callable[[_calls.Session], Coroutine[Any, Any, T]],
    ) -> T:
        waiter = _LoopWaiter(timeout)
        session = _calls.Session(self._endpoint, waiter)
        turns = self._turns_of_this_loop()
        if turns.locked():
            await waiter.within_deadline(turns.acquire)
        else:
            await turns.acquire()
        try:
            return await call(session)
        finally:
            turns.release()

    def _turns_of_this_loop(self) -> asyncio.Semaphore:
        """A semaphore belongs to one loop, while a client may outlive it or serve several."""
        loop = asyncio.get_running_loop()
        if loop not in self._turns:
            for other in list(self._turns):
                if other.is_closed():
                    self._turns.pop(other, None)
            self._turns[loop] = asyncio.Semaphore(_CALLS_AT_ONCE)
        return self._turns[loop]


class _LoopWaiter(Waiter):
    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(self._bounded(seconds))

    async def ready(
        self, sock: socket.socket, *, write: bool, limit: float = math.inf
    ) -> bool:
        loop = asyncio.get_running_loop()
        woken: asyncio.Future[bool] = loop.create_future()

        def wake(is_ready: bool) -> None:
            if not woken.done():
                woken.set_result(is_ready)

        timer = loop.call_later(self._bounded(limit), wake, False)
        descriptor = sock.fileno()
        try:
            loop.add_reader(descriptor, wake, True)
            if write:
                loop.add_writer(descriptor, wake, True)
            return await woken
        finally:
            timer.cancel()
            loop.remove_reader(descriptor)
            loop.remove_writer(descriptor)

    async def in_thread(self, function: Callable[[], T]) -> T:
        return await self.within_deadline(lambda: asyncio.to_thread(function))

    async def within_deadline(self, start: Callable[[], Coroutine[Any, Any, T]]) -> T:
        seconds = self._bounded()
        try:
            return await asyncio.wait_for(start(), seconds)
        except asyncio.TimeoutError:
            raise self.exceeded() from None
