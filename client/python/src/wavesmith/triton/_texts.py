"""`kernel.asm` after a hit. Triton's cache holds a note in place of each text, which is fetched
when it is asked for, or else made again."""

from __future__ import annotations

import contextlib
import json
import tempfile
import warnings
from collections.abc import Iterator
from typing import Any

from triton._C.libtriton import ir, llvm
from triton.backends.compiler import GPUTarget, Language
from triton.compiler import compiler

from wavesmith import WavesmithError
from wavesmith._patches import Patches

from . import _identity
from ._positions import Move, Positions
from ._service import Entry, Metadata, Service, Stages

STAGES = ("ttgir", "llir", "amdgcn", "hsaco")
# What reading an entry of another shape can raise.
MALFORMED = (
    AttributeError,
    LookupError,
    OverflowError,
    RecursionError,
    TypeError,
    ValueError,
)
_HEADING = "// Wavesmith fetches this text when kernel.asm is asked for it.\n"

# It outlasts `disable`, as kernels do.
_service: Service | None = None


def install(patches: Patches, service: Service) -> None:
    global _service
    _service = service
    patches.set(compiler, "AsmDict", LazyAsm)


def run(stages: Stages, module: Any, metadata: Metadata) -> dict[str, Any]:
    """Each stage's output. The first is printed at once, since the next stage changes it."""
    outputs = {}
    for name in STAGES:
        module = stages[name](module, metadata)
        outputs[name] = module if isinstance(module, bytes) else str(module)
    return outputs


def entry(key: bytes, positions: Positions, outputs: dict[str, Any]) -> Entry:
    texts = {name: outputs[name] for name in STAGES[:-1]}
    return _key_of_texts(key), b"", json.dumps({"positions": positions, **texts})


def note(
    key: bytes,
    positions: Positions,
    build: str,
    target: Any,
    options: Any,
    language: Any,
) -> str:
    about = {
        "target": vars(target),
        "options": vars(options),
        "language": language.name,
        "compiler": build,
    }
    return _HEADING + json.dumps(about | {"key": key.hex(), "positions": positions})


def _key_of_texts(key: bytes) -> bytes:
    """It starts as the kernel's does, so that both reach one replica."""
    return key[:-1] + bytes([key[-1] ^ 1])


class LazyAsm(compiler.AsmDict):  # type: ignore[misc]
    def __getitem__(self, name: str) -> Any:
        value = super().__getitem__(name)
        if isinstance(value, str) and value.startswith(_HEADING):
            about = json.loads(value.removeprefix(_HEADING))
            self.update(self._fetch(name, about) or self._compile(about))
        return super().__getitem__(name)

    # With this, `dict(asm)` and `**asm` go through `__getitem__`.
    def __iter__(self) -> Iterator[str]:
        yield from self.keys()

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self else default  # noqa: SIM401

    def copy(self) -> dict[str, Any]:
        return {name: self[name] for name in self}

    def items(self) -> Any:
        return self.copy().items()

    def values(self) -> Any:
        return self.copy().values()

    def __eq__(self, other: object) -> bool:
        return self.copy() == (other.copy() if isinstance(other, LazyAsm) else other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    # Inductor's workers pickle every kernel, and must not fetch for that.
    def __reduce__(self) -> tuple[Any, ...]:
        return LazyAsm, (list(super().items()),)

    def _fetch(self, name: str, about: dict[str, Any]) -> dict[str, str] | None:
        with contextlib.suppress(WavesmithError, *MALFORMED):
            key = _key_of_texts(bytes.fromhex(about["key"]))
            ((_, _, found),) = (_service and _service.fetch([key])) or []
            stored = json.loads(found)
            texts = {each: str(stored[each]) for each in STAGES[:-1]}
            move = Move(stored["positions"], about["positions"])
            if not move.is_needed:
                return texts
            texts = {
                "ttgir": move.mlir(texts["ttgir"]),
                "llir": move.llvm(texts["llir"]),
            }
            if name == "amdgcn":
                # Assembly has its positions encoded, so it is quicker to be right this way.
                backend, options = _backend(about)
                # The stage before would have done this.
                llvm.init_targets()
                texts[name] = backend.make_amdgcn(texts["llir"], {}, options)
            return texts
        return None

    def _compile(self, about: dict[str, Any]) -> dict[str, str]:
        backend, options = _backend(about)
        is_gluon = Language[about["language"]] == Language.GLUON
        first = backend.gluon_to_ttgir if is_gluon else backend.make_ttgir
        methods = (first, backend.make_llir, backend.make_amdgcn, lambda *_: b"")
        stages: Stages = {
            name: lambda source, metadata, method=method: method(
                source, metadata, options
            )  # type: ignore[misc]
            for name, method in zip(STAGES, methods, strict=True)
        }
        context = ir.context()
        ir.load_dialects(context)
        backend.load_dialects(context)
        with tempfile.NamedTemporaryFile("w", suffix=".mlir") as file:
            file.write(self.get("ttir") or self.get("glir") or self["source"])
            file.flush()
            module = compiler.parse(file.name, "ttir", context)
        outputs = run(stages, module, dict(vars(options)))
        return {name: outputs[name] for name in STAGES[:-1]}


def _backend(about: dict[str, Any]) -> tuple[Any, Any]:
    if about["compiler"] != _identity.compiler():
        message = "Triton's knobs have changed since this kernel was compiled; its text may differ"
        warnings.warn(message, RuntimeWarning, stacklevel=4)
    backend = compiler.make_backend(GPUTarget(**about["target"]))
    return backend, backend.parse_options(dict(about["options"]))
