"""Facts about a kernel's launches. specialization.proto describes every field.

The constructors take plain Python values, and the fields hold them as the messages do.
"""

import numbers
import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias


@dataclass(frozen=True, kw_only=True)
class Constant:
    """A value, either as text or as its bytes in memory."""

    text: str = ""
    data: bytes = b""


@dataclass(frozen=True)
class Extent:
    """A size in three dimensions."""

    x: int
    y: int = 1
    z: int = 1


Field: TypeAlias = "bool | int | float | str | tuple[Field, ...] | list[Field]"
Value: TypeAlias = "Field | bytes | bytearray | memoryview | Constant"
"""A number, an aggregate's fields as a tuple, the bytes in memory, or the command's text."""

Size: TypeAlias = int | Sequence[int] | Extent


@dataclass(frozen=True, init=False)
class ArgumentFact:
    """What is known of the argument with this index from 0, or this name."""

    argument: str
    value: Constant | None
    alignment: int
    no_alias: bool

    def __init__(
        self,
        argument: int | str,
        value: "Value | None" = None,
        *,
        alignment: int = 0,
        no_alias: bool = False,
    ) -> None:
        if not isinstance(argument, str):
            argument = str(operator.index(argument))
        vars(self).update(
            argument=argument,
            value=None if value is None else _constant(value),
            alignment=alignment,
            no_alias=bool(no_alias),
        )


@dataclass(frozen=True, init=False)
class VariableFact:
    """What a variable holds throughout the launch."""

    variable: str
    value: Constant

    def __init__(self, variable: str, value: Value) -> None:
        vars(self).update(variable=variable, value=_constant(value))


@dataclass(frozen=True, init=False)
class Specialization:
    """What holds for every launch of the kernel with this symbol or demangled name.

    `arguments` and `variables` are each a list of facts, or a dictionary of values.
    """

    kernel: str
    arguments: tuple[ArgumentFact, ...]
    work_group_size: Extent | None
    group_count: Extent | None
    variables: tuple[VariableFact, ...]

    def __init__(
        self,
        kernel: str,
        arguments: Sequence[ArgumentFact]
        | Mapping[int, Value]
        | Mapping[str, Value]
        | Mapping[int | str, Value] = (),
        *,
        work_group_size: Size | None = None,
        group_count: Size | None = None,
        variables: Sequence[VariableFact] | Mapping[str, Value] = (),
    ) -> None:
        if isinstance(arguments, Mapping):
            arguments = [ArgumentFact(key, value) for key, value in arguments.items()]
        if isinstance(variables, Mapping):
            variables = [VariableFact(key, value) for key, value in variables.items()]
        vars(self).update(
            kernel=kernel,
            arguments=_facts("arguments", ArgumentFact, arguments),
            work_group_size=_extent(work_group_size),
            group_count=_extent(group_count),
            variables=_facts("variables", VariableFact, variables),
        )


def _facts(name: str, kind: type, given: Sequence[object]) -> tuple[object, ...]:
    facts = tuple(given)
    if not all(isinstance(fact, kind) for fact in facts):
        raise TypeError(f"{name} takes a dictionary, or a list of {kind.__name__}")
    return facts


def _constant(value: Value) -> Constant:
    if isinstance(value, Constant):
        return value
    if isinstance(value, bytes | bytearray | memoryview):
        return Constant(data=bytes(value))
    return Constant(text=_text(value))


def _text(value: object) -> str:
    """NumPy's numbers count as `Integral` and `Real` too."""
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, numbers.Integral):
        return str(int(value))
    if isinstance(value, numbers.Real):
        return repr(float(value))
    if isinstance(value, tuple | list):
        return "{" + ", ".join(map(_text, value)) + "}"
    raise TypeError(
        f"a value is a number, a tuple of numbers, or bytes as a whole, not {type(value).__name__}"
    )


def _extent(size: Size | None) -> Extent | None:
    if size is None or isinstance(size, Extent):
        return size
    sizes = size if isinstance(size, Sequence) else [size]
    if not 1 <= len(sizes) <= 3:
        raise ValueError(f"a size has one to three dimensions, not {len(sizes)}")
    return Extent(*map(operator.index, sizes))
