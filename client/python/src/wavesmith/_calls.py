"""The calls of both clients, which block."""

from collections.abc import Generator, Iterable, Sequence

from . import _messages
from ._errors import Refused, WavesmithError
from ._native import Call, Contents
from ._replies import Capabilities, Compiled, Legality, Report, Status
from ._requests import BatchResult, Job, Module, Options, Source, as_tuple

_Packed = tuple[list[tuple[Contents, str]], str, int, str]


def compile(call: Call, job: Job) -> Compiled:
    outcome = _outcome(*call.compile(_pack(job, {})))
    if isinstance(outcome, Refused):
        raise outcome
    return outcome


def pack(jobs: Iterable[Job]) -> list[_Packed]:
    hashed: dict[Source, Module] = {}
    return [_pack(job, hashed) for job in jobs]


def compile_batch(
    call: Call, packed: list[_Packed]
) -> Generator[BatchResult, None, None]:
    left = set(range(len(packed)))
    try:
        if packed:
            call.start_batch(packed)
        while result := call.next_result():
            index, outcome = result
            left.remove(index)
            yield BatchResult(
                index, _outcome(*outcome) if isinstance(outcome, tuple) else outcome
            )
    except WavesmithError as error:
        for index in sorted(left):
            yield BatchResult(index, error)


def analyze(call: Call, job: Job, values: bool, more_targets: Sequence[str]) -> Report:
    more = list(as_tuple("more_targets", more_targets))
    return _messages.parse(Report, call.analyze(_pack(job, {}), bool(values), more))


def check_legality(
    call: Call,
    target: str,
    feature: str | None,
    intrinsic: str | None,
    options: Options | None,
) -> Legality:
    if (feature is None) == (intrinsic is None):
        raise ValueError("give either feature or call")
    question = {"feature": feature} if intrinsic is None else {"call": intrinsic}
    request = {
        "target": target,
        "options": _messages.option_fields(options),
        **question,
    }
    return _messages.parse(Legality, call.check_legality(_messages.dump(request)))


def capabilities(call: Call) -> Capabilities:
    return _messages.parse(Capabilities, call.capabilities())


def status(call: Call) -> Status:
    return _messages.parse(Status, call.status())


def _outcome(output: bytes, report_json: bytes) -> Compiled | Refused:
    report = _messages.parse(Report, report_json)
    return Refused(report) if report.refused else Compiled(output=output, report=report)


def _pack(job: Job, hashed: dict[Source, Module]) -> _Packed:
    """`hashed` spares the jobs of a batch from each hashing what they share."""
    modules = [
        _module(each, hashed)
        for each in (job.module, *as_tuple("libraries", job.libraries))
    ]
    return (
        [(module._contents, module.name) for module in modules],
        job.target,
        _messages.emit_number(job.emit),
        _messages.dump(_messages.option_fields(job.options)),
    )


def _module(source: Source, hashed: dict[Source, Module]) -> Module:
    if isinstance(source, Module):
        return source
    if not isinstance(source, bytes | str):
        return Module(source)
    if source not in hashed:
        hashed[source] = Module(source)
    return hashed[source]
