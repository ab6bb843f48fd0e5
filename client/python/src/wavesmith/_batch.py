"""Many compiles that share their uploads.

A batch goes in rounds. The first offers digests, and each later one carries the jobs that need an
upload or a retry. A job leaves with exactly one result.
"""

from collections.abc import AsyncGenerator, Iterable, Iterator
from typing import Any

from . import _wire
from ._calls import Session, compiled_from
from ._errors import Refused, ServerError, WavesmithError
from ._requests import BatchResult, Job, Module, Source
from ._retry import Retries
from ._upload import MAX_INPUT_BYTES, Upload, module_to_proto

# Of jobs, and of modules, in one request.
_MAX_ENTRIES = 1 << 16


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

    def settle(self, reply: Any) -> BatchResult | None:
        """None means that the job goes into the next round."""
        try:
            if reply.HasField("error"):
                error = reply.error
                delay = (
                    error.retry_after_ms / 1000
                    if error.HasField("retry_after_ms")
                    else None
                )
                raise ServerError(error.message, error.code, delay)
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
    waiting = []
    for job in jobs:
        try:
            job.upload.check_size()
            waiting.append(job)
        except Refused as refusal:
            yield BatchResult(job.index, refusal)

    try:
        while waiting:
            parts, waiting = list(_split(waiting)), []
            for part in parts:
                unanswered = dict(enumerate(part))
                try:
                    if pause := max(job.pause for job in part):
                        session.disconnect()
                        await session.waiter.sleep(pause)
                    connection = await session.send("CompileBatch", _request(part))
                    while (data := await connection.receive()) is not None:
                        reply = _wire.parse("CompileBatchResponse", data)
                        if reply.job not in unanswered:
                            raise ServerError("it answered a job that is not waiting")
                        job = unanswered.pop(reply.job)
                        if result := job.settle(reply):
                            yield result
                        else:
                            waiting.append(job)
                    if unanswered:
                        raise ServerError("it left a job unanswered")
                except WavesmithError as error:
                    session.disconnect()
                    for job in unanswered.values():
                        if result := job.fail(error):
                            yield result
                        else:
                            waiting.append(job)
            waiting.sort(key=lambda job: job.index)
    finally:
        session.disconnect()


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
