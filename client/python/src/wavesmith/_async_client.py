"""The asyncio client."""

import asyncio
import threading
import time
from collections.abc import AsyncGenerator, Callable, Iterable, Sequence
from concurrent.futures import Future
from typing import TypeVar

from . import _calls
from ._access import Access
from ._endpoint import Endpoint
from ._errors import DeadlineExceeded
from ._native import Call
from ._replies import Capabilities, Compiled, Legality, Report, Status
from ._requests import BatchResult, Emit, Job, Options, Source

T = TypeVar("T")

# Each call holds a thread and five files, and a process often may have only 1,024 of those.
_CALLS_AT_ONCE = 128
_turns: dict[asyncio.AbstractEventLoop, asyncio.Semaphore] = {}


class AsyncClient:
    """`Client` for asyncio, with the same methods. Cancelling a task cancels the server's work."""

    def __init__(
        self, server: str | None = None, *, access: Access | None = None
    ) -> None:
        self._endpoint = Endpoint(server, access)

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
        return await self._run(timeout, lambda made: _calls.compile(made, job))

    def compile_batch(
        self, jobs: Iterable[Job], *, timeout: float | None = None
    ) -> AsyncGenerator[BatchResult, None]:
        packed = _calls.pack(jobs)
        waiter = _Waiter(self._endpoint, timeout)

        async def results() -> AsyncGenerator[BatchResult, None]:
            with waiter:
                batch = _calls.compile_batch(waiter.call, packed)
                while result := await waiter.run(lambda _: next(batch, None)):
                    yield result

        return results()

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
            timeout, lambda made: _calls.analyze(made, job, values, more_targets)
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
            lambda made: _calls.check_legality(made, target, feature, call, options),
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

    async def _run(self, timeout: float | None, work: Callable[[Call], T]) -> T:
        if self._endpoint.closed:
            raise ValueError("the client is closed")
        turns, started = _turns_of_this_loop(), time.monotonic()
        try:
            await asyncio.wait_for(turns.acquire(), timeout if turns.locked() else None)
        except asyncio.TimeoutError:
            raise DeadlineExceeded(f"no answer within {timeout} s") from None
        try:
            left = None if timeout is None else timeout - (time.monotonic() - started)
            with _Waiter(self._endpoint, left) as waiter:
                return await waiter.run(work)
        finally:
            turns.release()


def _turns_of_this_loop() -> asyncio.Semaphore:
    """A semaphore belongs to one loop, while a client may outlive it or serve several."""
    loop = asyncio.get_running_loop()
    if loop not in _turns:
        for other in list(_turns):
            if other.is_closed():
                _turns.pop(other, None)
        _turns[loop] = asyncio.Semaphore(_CALLS_AT_ONCE)
    return _turns[loop]


class _Waiter:
    """Runs the steps of one call, each on a thread of its own: a pool would not survive a fork."""

    def __init__(self, endpoint: Endpoint, timeout: float | None) -> None:
        ended = self._ended = threading.Event()

        def check() -> None:
            if ended.is_set():
                raise asyncio.CancelledError

        self.call = endpoint.call(timeout, check).__enter__()
        self._step: Future[object] | None = None

    async def run(self, work: Callable[[Call], T]) -> T:
        step: Future[T] = Future()
        step.set_running_or_notify_cancel()

        def run() -> None:
            try:
                step.set_result(work(self.call))
            except BaseException as error:
                step.set_exception(error)

        threading.Thread(target=run, name="wavesmith", daemon=True).start()
        self._step = step  # type: ignore[assignment]
        return await asyncio.wrap_future(step)

    def __enter__(self) -> "_Waiter":
        return self

    def __exit__(self, *exception: object) -> None:
        self._ended.set()
        if self._step is None:
            self.call.close()
        else:
            self._step.add_done_callback(lambda _: self.call.close())
