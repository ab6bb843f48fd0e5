"""The calls that have one reply, for both clients."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any, TypeVar

from . import _wire
from ._endpoint import Endpoint
from ._errors import Refused, ServerError, WavesmithError
from ._replies import Capabilities, Compiled, Legality, Report, Status
from ._requests import Job, Options, as_tuple
from ._retry import Retries
from ._transport import Connection
from ._upload import Upload, module_to_proto
from ._waiting import Waiter

T = TypeVar("T")


class Session:
    """One call of a client's: its deadline, and the connection that its requests share."""

    def __init__(self, endpoint: Endpoint, waiter: Waiter) -> None:
        if endpoint.closed:
            raise ValueError("the client is closed")
        self.waiter = waiter
        self.endpoint = endpoint
        self._connection: Connection | None = None

    async def connect(self) -> Connection:
        """A connection that takes new requests. One that no longer does is closed."""
        if self._connection is None or self._connection.is_draining:
            self.disconnect()
            self._connection = await self.endpoint.connect(self.waiter)
        return self._connection

    async def ask(self, method: str, route: str = "", **fields: object) -> Any:
        request = _wire.message(f"{method}Request", **fields).SerializeToString()
        connection = await self.connect()
        stream = await connection.send(method, request, route)
        reply = await connection.receive(stream)
        if reply is None or await connection.receive(stream) is not None:
            raise ServerError("it did not send exactly one reply")
        return _wire.parse(f"{method}Response", reply)

    async def retrying(self, attempt: Callable[[], Awaitable[T]]) -> T:
        retries = Retries(self.waiter)
        while True:
            try:
                return await attempt()
            except WavesmithError as error:
                if (pause := retries.pause_after(error)) is None:
                    raise
            finally:
                self.disconnect()
            await self.waiter.sleep(pause)

    def disconnect(self) -> None:
        if self._connection is not None:
            self._connection.close()
            self._connection = None


async def compile(session: Session, job: Job) -> Compiled:
    emit = _wire.emit_to_proto(job.emit)
    upload = Upload(job, {})

    async def attempt() -> Compiled:
        return compiled_from(await _offer(session, "Compile", job, upload, emit=emit))

    return await session.retrying(attempt)


async def analyze(
    session: Session, job: Job, values: bool, more_targets: Sequence[str]
) -> Report:
    more = as_tuple("more_targets", more_targets)
    upload = Upload(job, {})

    async def attempt() -> Report:
        reply = await _offer(
            session, "Analyze", job, upload, values=values, more_targets=more
        )
        return _accepted_report(reply)

    try:
        return await session.retrying(attempt)
    except Refused as refusal:
        return refusal.report


async def check_legality(
    session: Session,
    target: str,
    feature: str | None,
    call: str | None,
    options: Options | None,
) -> Legality:
    if (feature is None) == (call is None):
        raise ValueError("give either feature or call")
    question = {"feature": feature} if call is None else {"call": call}
    settings = _wire.options_to_proto(options)
    reply = await session.retrying(
        lambda: session.ask(
            "CheckLegality", target=target, options=settings, **question
        )
    )
    return _wire.from_proto(Legality, reply)


async def capabilities(session: Session) -> Capabilities:
    reply = await session.retrying(lambda: session.ask("GetCapabilities"))
    return _wire.from_proto(Capabilities, reply)


async def status(session: Session) -> Status:
    return _wire.from_proto(
        Status, await session.retrying(lambda: session.ask("GetStatus"))
    )


def compiled_from(reply: Any) -> Compiled:
    return Compiled(output=reply.output, report=_accepted_report(reply))


def _accepted_report(reply: Any) -> Report:
    if not reply.HasField("report"):
        raise ServerError("its reply has no report")
    report = _wire.from_proto(Report, reply.report)
    if report.refused:
        raise Refused(report)
    return report


async def _offer(
    session: Session, method: str, job: Job, upload: Upload, **fields: object
) -> Any:
    """Sends digests, and then the modules that the server lacks."""
    upload.check_size()
    options = _wire.options_to_proto(job.options)
    route = session.endpoint.tenant.route(upload.modules[0], job.target)
    while True:
        module, *libraries = (
            module_to_proto(x, upload.includes(x)) for x in upload.modules
        )
        reply = await session.ask(
            method,
            route,
            module=module,
            target=job.target,
            options=options,
            libraries=libraries,
            **fields,
        )
        if not reply.missing:
            return reply
        upload.add(reply.missing)
