"""What a client asks for. compiler.proto describes every option, under the same name."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal, TypeAlias, TypeVar

from ._errors import WavesmithError
from ._native import Contents
from ._replies import Compiled
from ._specialization import Specialization

T = TypeVar("T")

Emit: TypeAlias = Literal["hsaco", "object", "asm", "llvm"]
Priority: TypeAlias = Literal["interactive", "batch"]


class Module:
    """LLVM IR, as text or bitcode, hashed once. `name` is what diagnostics call it."""

    def __init__(self, data: bytes | str, name: str = "") -> None:
        if isinstance(data, str):
            data = data.encode()
        elif not isinstance(data, bytes | bytearray | memoryview):
            raise TypeError(
                f"a module is LLVM IR as bytes or str, not {type(data).__name__}"
            )
        self.data = bytes(data)
        self.name = name
        self._contents = Contents(self.data)
        self.digest = self._contents.digest

    def __reduce__(self) -> tuple[type, tuple[bytes, str]]:
        return Module, (self.data, self.name)

    def __repr__(self) -> str:
        return f"Module({self.name!r}, {len(self.data)} bytes)"


Source: TypeAlias = bytes | str | Module
"""The IR itself, never a path."""


@dataclass(frozen=True, kw_only=True)
class MathControls:
    """How ROCm's device libraries behave, where the module calls them."""

    unsafe_math: bool = False
    finite_only: bool = False
    denormals_are_zero: bool = False
    approximate_sqrt: bool = False


@dataclass(frozen=True)
class RegisterLimit:
    """Limits on one kernel's registers. 0 lifts the kernel's own limit, and None keeps it."""

    kernel: str
    _: KW_ONLY
    vgprs: int | None = None
    sgprs: int | None = None


@dataclass(frozen=True, kw_only=True)
class Options:
    """How to compile. None and 0 leave a choice to the module or the server."""

    opt_level: int | None = None
    no_opt: bool = False
    strip_debug: bool = False
    open_world: bool = False
    llvm_major: int = 0
    features: Sequence[str] = ()
    wavefront_size: int = 0
    code_object_version: int = 0
    math: MathControls = MathControls()
    no_cache: bool = False
    timeout_ms: int = 0
    register_limits: Sequence[RegisterLimit] = ()
    global_isel: bool = False
    assume_divergent: bool = False
    whole_module: bool = False
    priority: Priority | None = None
    fuse_fp: bool = False
    llvm_flags: Sequence[str] = ()
    details: bool = False
    dynamic_lds_bytes: int | None = None
    inline_all: bool = False
    lto: Literal["full", "link"] | None = None
    no_vectorize_loops: bool = False
    no_vectorize_slp: bool = False
    unroll_loops: bool | None = None
    compress_debug: Literal["zlib", "zstd"] | None = None
    kernels_optional: bool = False
    rocm_llvm: bool = False
    kernels: Sequence[str] = ()
    specializations: Sequence[Specialization] = ()
    why: bool = False
    variant: str = ""

    def __post_init__(self) -> None:
        for name in (
            "features",
            "register_limits",
            "llvm_flags",
            "kernels",
            "specializations",
        ):
            object.__setattr__(self, name, as_tuple(name, getattr(self, name)))


@dataclass(frozen=True)
class Job:
    """One compile of a batch, with the arguments of `Client.compile`."""

    module: Source
    target: str
    _: KW_ONLY
    emit: Emit = "hsaco"
    options: Options | None = None
    libraries: Sequence[Source] = ()


@dataclass(frozen=True)
class BatchResult:
    """What became of the job at `index`."""

    index: int
    outcome: Compiled | WavesmithError

    def result(self) -> Compiled:
        """Returns or raises what `Client.compile` would have."""
        if isinstance(self.outcome, WavesmithError):
            raise self.outcome
        return self.outcome


def as_tuple(name: str, items: Sequence[T]) -> tuple[T, ...]:
    """Refuses a lone string, which would otherwise be taken apart into characters."""
    if isinstance(items, str | bytes):
        raise TypeError(f"{name} takes a list, not one {type(items).__name__}")
    return tuple(items)
