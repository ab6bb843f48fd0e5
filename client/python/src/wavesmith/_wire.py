"""Between the public dataclasses and protobuf, which stops here and in the calls.

The message classes are made from descriptors, in a pool of their own. Unlike protoc's Python output
that suits every protobuf runtime, and cannot clash with another copy of the same .proto files.
"""

import contextlib
import dataclasses
import functools
import typing
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from google.protobuf import descriptor_pb2, message_factory
from google.protobuf.message import DecodeError

from ._descriptors import FILE_DESCRIPTOR_SET
from ._errors import ServerError
from ._requests import Emit, Options

T = TypeVar("T")

_FILES = descriptor_pb2.FileDescriptorSet.FromString(FILE_DESCRIPTOR_SET).file
MESSAGES: dict[str, Any] = {
    name.rpartition(".")[2]: cls
    for name, cls in message_factory.GetMessages(_FILES).items()
}
_EMITS = {"hsaco": 1, "object": 2, "asm": 3, "llvm": 4}
_PRIORITIES = {None: 0, "interactive": 1, "batch": 2}


def message(kind: str, /, **fields: object) -> Any:
    return MESSAGES[kind](**fields)


def parse(kind: str, data: bytes) -> Any:
    try:
        return MESSAGES[kind].FromString(data)
    except (DecodeError, UnicodeDecodeError) as error:
        raise ServerError(f"its reply is not a {kind}: {error}") from None


def emit_to_proto(emit: Emit) -> int:
    if emit not in _EMITS:
        raise ValueError(f"emit is {emit!r}, not one of {', '.join(_EMITS)}")
    return _EMITS[emit]


def options_to_proto(options: Options | None) -> Any:
    if options is None:
        return message("Options")
    if options.priority not in _PRIORITIES:
        raise ValueError(f"priority is {options.priority!r}, not interactive or batch")
    fields = vars(options) | {
        "math": message("MathControls", **vars(options.math)),
        "register_limits": [
            message("RegisterLimit", **vars(x)) for x in options.register_limits
        ],
        "priority": _PRIORITIES[options.priority],
    }
    return message("Options", **fields)


def from_proto(cls: type[T], source: Any) -> T:
    """Fills a dataclass from the message whose fields have the same names."""
    return cls(
        **{name: read(source, name) for name, read in _readers(typing.cast(type, cls))}
    )


@functools.cache
def _readers(cls: type) -> list[tuple[str, Callable[[Any, str], object]]]:
    return [(field.name, _reader(field.type)) for field in dataclasses.fields(cls)]


def _reader(annotation: Any) -> Callable[[Any, str], object]:
    origin = typing.get_origin(annotation)
    if origin is None:
        if isinstance(annotation, type) and dataclasses.is_dataclass(annotation):
            return lambda source, name: from_proto(annotation, getattr(source, name))
        return getattr
    inner = typing.get_args(annotation)[0]
    if origin is Mapping:
        return lambda source, name: dict(sorted(getattr(source, name).items()))
    if origin is not tuple:
        read = _reader(inner)
        return lambda source, name: (
            read(source, name) if source.HasField(name) else None
        )
    if isinstance(inner, type) and dataclasses.is_dataclass(inner):
        return lambda source, name: tuple(
            from_proto(inner, x) for x in getattr(source, name)
        )
    return lambda source, name: tuple(getattr(source, name))


def retry_delay(status_details: bytes) -> float | None:
    """The seconds in the RetryInfo of a google.rpc.Status, if it has one."""
    with contextlib.suppress(ServerError):
        for detail in parse("Status", status_details).details:
            if detail.type_url.endswith("/google.rpc.RetryInfo"):
                delay = parse("RetryInfo", detail.value).retry_delay
                return max(0.0, float(delay.seconds + delay.nanos / 1e9))
    return None
