"""Many compiles that share their uploads.

A load balancer routes whole calls. So over TCP the jobs of each module name form a group, which
goes on the route of its first job, and several groups are under way at once. A group goes in
rounds. The first offers digests, and each later one carries the jobs that need an upload or a
retry. A job leaves with exactly one result.
"""

import math
import time
from collections import deque
from collections.abc import AsyncGenerator, Iterable, Iterator
from typing import Any

from . import _wire
from ._calls import Session, compiled_from
from ._errors import (
    DeadlineExceeded,
    Refused,
    ServerError,
    ServerUnavailable,
    WavesmithError,
)
from ._requests import BatchResult, Job, Module, Source
from ._retry import Retries
from ._transport import Connection, Stream
from ._upload import MAX_INPUT_BYTES, Upload, module_to_proto

# Of jobs, and of modules, in one request.
_MAX_ENTRIES = 1 << 16
# The groups under way at once are enough to keep a few replicas busy. Any more would only wait in
# the servers' queues. The most is within the 100 streams that HTTP/2 peers commonly allow.
_GROUPS_PER_WORKER, _MIN_GROUPS, _MAX_GROUPS = 4, 8, 96


class _Pending:
    """A job that has no result yet."""

    def __init__(self, index: int, job: Job, upload: Upload, retries: Retries) -> None:
        self.index = index
        self.upload = upload
        self.retries = retries
        self.pause = 0.0
        self.message = _wire.message(
            "BatchJob",
            target=job.target,
            emit=_wire.emit_to_proto(job.emit),
            options=_wire.options_to_proto(job.options),
        )

    def settle(self, reply: Any, request_id: str) -> BatchResult | None:
        """None means that the job goes into the next round."""
        try:
            if reply.HasField("error"):
                error = reply.error
                delay = (
                    error.retry_after_ms / 1000
                    if error.HasField("retry_after_ms")
                    else None
                )
                raise ServerError(error.message, error.code, delay, request_id)
            if not reply.response.missing:
                return BatchResult(self.index, compiled_from(reply.response))
            self.upload.add(reply.response.missing)
        except WavesmithError as failure:
            return self.fail(failure)
        self.pause = 0.0
        return None

    def fail(self, error: WavesmithError) -> BatchResult | None:
        if (pause := self.retries.pause_after(error)) is None:
            return BatchResult(self.index, error)
        self.pause = pause
        return None


def compile_batch(
    session: Session, jobs: Iterable[Job]
) -> AsyncGenerator[BatchResult, None]:
    """Wrong arguments raise here, before any job has begun."""
    hashed: dict[Source, Module] = {}
    pending = [
        _Pending(index, job, Upload(job, hashed), Retries(session.waiter))
        for index, job in enumerate(jobs)
    ]
    return _run(session, pending)


async def _run(
    session: Session, jobs: list[_Pending]
) -> AsyncGenerator[BatchResult, None]:
    by_name: dict[str, list[_Pending]] = {}
    for job in jobs:
        try:
            job.upload.check_size()
        except Refused as refusal:
            yield BatchResult(job.index, refusal)
            continue
        name = job.upload.modules[0].name if session.endpoint.is_tcp else ""
        by_name.setdefault(name, []).append(job)

    coming = deque(_Group(session, each) for each in by_name.values())
    active: list[_Group] = []
    try:
        width = await _width(session) if len(coming) > _MIN_GROUPS else _MIN_GROUPS
        while coming or active:
            while coming and len(active) < width:
                active.append(coming.popleft())
            await _step(session, active)
            for result in [
                result for group in active for result in group.take_results()
            ]:
                yield result
                if isinstance(result.outcome, ServerUnavailable | DeadlineExceeded):
                    # One group has waited for the server in vain. Those not yet begun do not.
                    while coming:
                        for job in coming.popleft().waiting:
                            yield BatchResult(job.index, result.outcome)
            active = [group for group in active if not group.is_done]
    finally:
        session.disconnect()


async def _width(session: Session) -> int:
    try:
        workers: int = (await session.ask("GetStatus")).workers
    except WavesmithError:
        # The jobs meet the same fault, and retry or report it.
        session.disconnect()
        return _MIN_GROUPS
    return min(max(_GROUPS_PER_WORKER * workers, _MIN_GROUPS), _MAX_GROUPS)


async def _step(session: Session, groups: list["_Group"]) -> None:
    """Sends the requests that are due, waits for something to happen, and reads the replies."""
    connection = next((group.call[0] for group in groups if group.call), None)
    wait = math.inf
    # A connection that is draining first finishes its calls, and then gives way to a new one.
    if connection is None or not connection.is_draining:
        for group in [group for group in groups if not group.call]:
            if (rest := group.prepare()) > 0:
                wait = min(wait, rest)
                continue
            try:
                connection = await session.connect()
                await group.send(connection)
            except WavesmithError as error:
                for each in groups:
                    if not each.call and each.prepare() <= 0:
                        each.fail(error)
                wait = 0
                break

    if connection and any(group.call for group in groups):
        await connection.advance(wait)
        # A list, so that every group reads.
        is_served = any([await group.read() for group in groups])
        for group in groups:
            group.is_served |= is_served
        return
    session.disconnect()
    try:
        if wait:
            await session.waiter.sleep(wait)
    except DeadlineExceeded as error:
        for group in groups:
            group.fail(error)


class _Group:
    """Jobs that share a route and their uploads. It has one request under way at most."""

    def __init__(self, session: Session, jobs: list[_Pending]) -> None:
        first = jobs[0]
        self._route = session.endpoint.tenant.route(
            first.upload.modules[0], first.message.target
        )
        # The jobs of the next round, and this round's requests that are still to be sent.
        self.waiting = jobs
        self._parts: deque[list[_Pending]] = deque()
        # The jobs of the request that is due or under way, by their positions in it.
        self._unanswered: dict[int, _Pending] = {}
        self._due = 0.0
        self._results: list[BatchResult] = []
        self.call: tuple[Connection, Stream] | None = None
        # Whether the server has done any job of the batch since this group last sent.
        self.is_served = False

    @property
    def is_done(self) -> bool:
        return not (self.call or self._unanswered or self._parts or self.waiting)

    def take_results(self) -> list[BatchResult]:
        results, self._results = self._results, []
        return results

    def prepare(self) -> float:
        """Chooses the next request, and gives the seconds until it is due."""
        if not self._unanswered:
            if not self._parts:
                self._parts.extend(
                    _split(sorted(self.waiting, key=lambda job: job.index))
                )
                self.waiting = []
            self._unanswered = dict(enumerate(self._parts.popleft()))
            self._due = time.monotonic() + max(
                job.pause for job in self._unanswered.values()
            )
        return self._due - time.monotonic()

    async def send(self, connection: Connection) -> None:
        part = list(self._unanswered.values())
        if self.is_served:
            for job in part:
                job.retries.renew_patience()
        self.is_served = False
        request = _request(part).SerializeToString()
        self.call = (
            connection,
            await connection.send("CompileBatch", request, self._route),
        )

    async def read(self) -> bool:
        """Takes what has come, without waiting. True if the server did any job."""
        is_served = False
        try:
            while self.call and self.call[1].has_news:
                connection, stream = self.call
                if (data := await connection.receive(stream)) is None:
                    self.call = None
                    if self._unanswered:
                        raise ServerError("it left a job unanswered")
                    break
                reply = _wire.parse("CompileBatchResponse", data)
                if reply.job not in self._unanswered:
                    raise ServerError("it answered a job that is not waiting")
                is_served |= reply.HasField("response")
                job = self._unanswered.pop(reply.job)
                self._file(
                    job, job.settle(reply, stream.headers.get("x-request-id", ""))
                )
        except WavesmithError as error:
            self.fail(error)
        return is_served

    def fail(self, error: WavesmithError) -> None:
        """Ends the request that is due or under way."""
        jobs, self._unanswered, self.call = self._unanswered.values(), {}, None
        for job in jobs:
            self._file(job, job.fail(error))

    def _file(self, job: _Pending, result: BatchResult | None) -> None:
        if result:
            self._results.append(result)
        else:
            self.waiting.append(job)


def _split(jobs: list[_Pending]) -> Iterator[list[_Pending]]:
    """Cuts a round into requests that are within the server's limits."""
    part: list[_Pending] = []
    sizes: dict[tuple[bytes, str], int] = {}
    total = 0
    for job in jobs:
        own = {
            _key(x): len(x.data) * job.upload.includes(x) for x in job.upload.modules
        }
        growth = sum(max(0, size - sizes.get(key, 0)) for key, size in own.items())
        entries = max(len(part) + 1, len(sizes) + len(own))
        if part and (entries > _MAX_ENTRIES or total + growth > MAX_INPUT_BYTES):
            yield part
            part, sizes, total, growth = [], {}, 0, sum(own.values())
        part.append(job)
        sizes.update({key: max(size, sizes.get(key, 0)) for key, size in own.items()})
        total += growth
    yield part


def _request(part: list[_Pending]) -> Any:
    modules = {_key(x): x for job in part for x in job.upload.modules}
    uploaded = {
        _key(x) for job in part for x in job.upload.modules if job.upload.includes(x)
    }
    positions = {key: position for position, key in enumerate(modules)}
    for job in part:
        job.message.module, *libraries = (
            positions[_key(x)] for x in job.upload.modules
        )
        job.message.libraries[:] = libraries
    return _wire.message(
        "CompileBatchRequest",
        modules=[
            module_to_proto(module, key in uploaded) for key, module in modules.items()
        ],
        jobs=[job.message for job in part],
    )


def _key(module: Module) -> tuple[bytes, str]:
    return module.digest, module.name
