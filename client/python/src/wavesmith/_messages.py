"""Between the public dataclasses and the JSON form of the messages with the same fields."""

import base64
import dataclasses
import enum
import functools
import json
import operator
import typing
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from ._requests import Emit, Options

T = TypeVar("T")

_EMITS = {"hsaco": 1, "object": 2, "asm": 3, "llvm": 4}
# The options that are enums, each with its names from 1 on.
_CHOICES = {
    "priority": ("interactive", "batch"),
    "lto": ("full", "link"),
    "compress_debug": ("zlib", "zstd"),
}


def emit_number(emit: Emit) -> int:
    if emit not in _EMITS:
        raise ValueError(f"emit is {emit!r}, not one of {', '.join(_EMITS)}")
    return _EMITS[emit]


def option_fields(options: Options | None) -> dict[str, Any]:
    if options is None:
        return {}
    return (
        _fields(options)
        | {name: _choice(name, getattr(options, name)) for name in _CHOICES}
        | {
            "math": _fields(options.math),
            "register_limits": [vars(limit) for limit in options.register_limits],
            "specializations": [
                dataclasses.asdict(it) for it in options.specializations
            ],
        }
    )


def _choice(option: str, value: str | None) -> int:
    names = (None, *_CHOICES[option])
    if value not in names:
        raise ValueError(f"{option} is {value!r}, not {' or '.join(_CHOICES[option])}")
    return names.index(value)


def _fields(source: Any) -> dict[str, Any]:
    """A switch may be given as anything that is true or false."""
    switches = (it.name for it in dataclasses.fields(source) if it.type is bool)
    return dict(vars(source)) | {name: bool(getattr(source, name)) for name in switches}


def dump(fields: dict[str, Any]) -> str:
    return json.dumps(fields, default=_plain)


def _plain(value: Any) -> str | int:
    """For bytes, and for whole numbers of other types, such as NumPy's."""
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return operator.index(value)


def parse(cls: type[T], text: bytes) -> T:
    return _fill(cls, json.loads(text))


def _fill(cls: type[T], fields: dict[str, Any]) -> T:
    readers = _readers(typing.cast(type, cls))
    return cls(**{name: read(fields.get(name)) for name, read in readers})


@functools.cache
def _readers(cls: type) -> list[tuple[str, Callable[[Any], object]]]:
    types = typing.get_type_hints(cls)
    return [(it.name, _reader(types[it.name])) for it in dataclasses.fields(cls)]


def _reader(annotation: Any) -> Callable[[Any], object]:
    """Only messages and optional fields are ever absent."""
    origin = typing.get_origin(annotation)
    if origin is None:
        if isinstance(annotation, type) and dataclasses.is_dataclass(annotation):
            return lambda value: (
                annotation() if value is None else _fill(annotation, value)
            )
        if isinstance(annotation, enum.EnumMeta):
            return annotation
        return base64.b64decode if annotation is bytes else lambda value: value
    if origin is Mapping:
        return lambda value: dict(sorted(value.items()))
    read = _reader(typing.get_args(annotation)[0])
    if origin is tuple:
        return lambda values: tuple(map(read, values))
    return lambda value: None if value is None else read(value)
