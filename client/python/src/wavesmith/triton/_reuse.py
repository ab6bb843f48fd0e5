"""The default backend: Triton compiles a kernel once, and the server keeps the result for all.

The `ttgir` stage does the work of all four that follow the first IR, or fetches it. The later
stages only hand out their part.
"""

from __future__ import annotations

import hashlib
import json
import logging
import os
import random
import re
import sys
import time
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from triton import knobs

from wavesmith._fallback import CACHE_REVISION
from wavesmith._native import loads_alike

from . import _identity, _positions, _sweep, _texts
from ._service import AuditFailed, AuditWarning, Entry, Metadata, Service, Stages

# They print, record or change what the stages do.
_LOCAL_VARIABLES = (
    "MLIR_ENABLE_DIAGNOSTICS",
    "MLIR_ENABLE_DUMP",
    "MLIR_ENABLE_TIMING",
    "TRITON_PASS_PLUGIN_PATH",
    "TRITON_PLUGIN_PATHS",
    "TRITON_REPRODUCER_PATH",
)
_METHODS = (
    "add_stages",
    "make_ttgir",
    "gluon_to_ttgir",
    "make_llir",
    "make_amdgcn",
    "make_hsaco",
)
# What those stages add to the metadata. Nothing else is taken from an entry.
_NUMBERS = {
    "global_scratch_align",
    "global_scratch_size",
    "num_warps",
    "profile_scratch_align",
    "profile_scratch_size",
    "shared",
}
_FIELDS = _NUMBERS | {"name", "tensordesc_meta"}

_log = logging.getLogger("wavesmith")


def any_set(variables: Iterable[str]) -> str | None:
    for variable in variables:
        if os.environ.get(variable, "").lower() not in ("", "0", "false", "off"):
            return f"{variable} is set"
    return None


def why_not(
    backend: Any, stages: Stages, options: Any, changed: set[str]
) -> str | None:
    """Names whatever could change the code without being in the key."""
    if changed & set(_texts.STAGES) or tuple(stages)[-4:] != _texts.STAGES:
        return "another hook has changed the stages that follow ttir"
    for name in _METHODS:
        home = getattr(getattr(backend, name), "__globals__", {}).get("__name__")
        if home != "triton.backends.amd.compiler":
            return f"the backend's {name} has been replaced"
    callbacks = getattr(sys.modules.get("triton._instrumentation"), "_callbacks", None)
    if (
        options.instrumentation_mode
        or callbacks
        or getattr(backend, "instrumentation", None)
    ):
        return "the kernel is instrumented"
    if knobs.compilation.use_ir_loc:
        return "USE_IR_LOC is set"
    if knobs.compilation.dump_ir_extract_di_local_variables:
        return "LLVM_EXTRACT_DI_LOCAL_VARIABLES is set"
    return any_set(_LOCAL_VARIABLES)


@dataclass(frozen=True)
class _Hit:
    code: bytes
    metadata: Metadata
    seconds: float


class Reuse:
    """One kernel's way through the stages."""

    def __init__(
        self, service: Service, backend: Any, options: Any, language: Any, own: Stages
    ) -> None:
        self._service = service
        self._target = backend.target
        self._options = options
        self._language = language
        self._own = dict(own)
        self._outputs: dict[str, Any] = {}

    def install(self, stages: Stages) -> None:
        if not knobs.compilation.always_compile:
            stages.update({name: self._stage(name) for name in _texts.STAGES})

    def _stage(self, name: str) -> Any:
        def stage(source: Any, metadata: Metadata) -> Any:
            if name == "ttgir":
                self._find_or_compile(source, metadata)
            # A compile of an IR file may begin at a later stage.
            return (
                self._outputs[name]
                if self._outputs
                else self._own[name](source, metadata)
            )

        return stage

    def _find_or_compile(self, module: Any, metadata: Metadata) -> None:
        started, text = time.monotonic(), _positions.printed(module)
        relative, self._positions = _positions.split(text)
        # An assertion's message, in the code itself, has its file, function and line.
        ir = text if "tt.assert" in text else relative
        self._compiler = _identity.compiler()
        parts = (
            CACHE_REVISION,
            self._compiler,
            _identity.options(self._target, self._options),
        )
        self._key = hashlib.sha256(
            f"triton-{parts}-{self._language.name}\n{ir}".encode()
        ).digest()

        if entry := _sweep.look_up(self._key):
            return self._conclude(module, metadata, entry, True, 0.0)
        with self._service.claim(self._key) as answer:
            if answer is not None:
                return self._conclude(
                    module, metadata, *answer, time.monotonic() - started
                )
        self._outputs = _texts.run(self._own, module, metadata)
        self._service.note_fallback(metadata)

    def _conclude(
        self,
        module: Any,
        metadata: Metadata,
        entry: Entry | None,
        may_store: bool,
        spent: float,
    ) -> None:
        service = self._service
        hit = None if entry is None else self._read(entry)
        # Not from the program's own generator, which may be seeded.
        if hit and random.SystemRandom().random() >= service.settings.audit:
            note = _texts.note(
                self._key,
                self._positions,
                self._compiler,
                self._target,
                self._options,
                self._language,
            )
            self._outputs = dict.fromkeys(_texts.STAGES, note) | {"hsaco": hit.code}
            metadata.update(hit.metadata, wavesmith="hit")
            return service.tally.add("hit", max(hit.seconds - spent, 0.0))

        started = time.monotonic()
        self._outputs = _texts.run(self._own, module, metadata)
        seconds = time.monotonic() - started
        fields = {name: metadata[name] for name in _FIELDS if name in metadata}
        if hit and self._agrees(hit, fields):
            metadata["wavesmith"] = "hit"
            return service.tally.add("hit")
        if may_store and not service.store(self._entries(fields, seconds)):
            service.note_fallback(metadata)
        else:
            metadata["wavesmith"] = "miss"
            service.tally.add("miss")
        if hit:
            self._report_difference(fields["name"])

    def _entries(self, fields: Metadata, seconds: float) -> list[Entry]:
        about = {"metadata": fields, "positions": self._positions, "seconds": seconds}
        texts = _texts.entry(self._key, self._positions, self._outputs)
        return [(self._key, self._outputs["hsaco"], json.dumps(about)), texts]

    def _read(self, entry: Entry) -> _Hit | None:
        _, code, text = entry
        try:
            about = json.loads(text)
            fields = about["metadata"]
            is_sound = (
                fields.keys() <= _FIELDS
                and re.fullmatch(r"\w+", fields["name"], re.ASCII)
                and fields["shared"] >= 0
                and all(isinstance(fields.get(name), int | None) for name in _NUMBERS)
                and loads_alike(code, code)
            )
            if not is_sound:
                raise ValueError("its metadata is not that of a kernel")
            code = _positions.Move(about["positions"], self._positions).code(code)
            return _Hit(code, fields, float(about["seconds"]))
        except _texts.MALFORMED as error:
            _log.info("passing over the stored kernel %s: %r", self._key.hex(), error)
            return None

    def _agrees(self, hit: _Hit, fields: Metadata) -> bool:
        is_same = hit.metadata == json.loads(json.dumps(fields))
        return is_same and loads_alike(hit.code, self._outputs["hsaco"])

    def _report_difference(self, kernel: str) -> None:
        message = (
            f"Wavesmith's stored code for {kernel} differs from what Triton makes now "
            f"(key {self._key.hex()}); Triton's is used"
        )
        _log.error(message)
        if self._service.settings.strict:
            raise AuditFailed(message)
        warnings.warn(message, AuditWarning, stacklevel=2)
