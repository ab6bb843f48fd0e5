"""Sends Triton's AMD kernels to a Wavesmith server: call `enable()` before they compile.

Triton's `llir` stage lowers to LLVM IR, links its device libraries, optimises and fills in the
launch metadata, all in one function. That function runs here unchanged, but for its one call to
the optimiser, in whose place the server is asked for the code object. If none comes, the call
goes through, and the kernel ends up exactly as Triton alone would have made it.

Triton's features and flags are not restated here. They are read from the arguments that its
`amdgcn` stage passes to its code generator.
"""

from __future__ import annotations

import contextlib
import hashlib
import os
import types
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from triton import knobs

from wavesmith import Client, Compiled, Options
from wavesmith._fallback import (
    CACHE_REVISION,
    DEFAULT_TIMEOUT,
    Fallback,
    FallbackWarning,
    Settings,
    Unsupported,
)

__all__ = ["FallbackWarning", "Unsupported", "disable", "enable"]

_Metadata = dict[str, Any]
_Stage = Callable[[Any, _Metadata], Any]

# These look into or alter Triton's own LLVM pipeline, so they need that pipeline to run.
_LOCAL_KNOBS = {
    "TRITON_ENABLE_ASAN": ("compilation", "enable_asan"),
    "TRITON_KERNEL_DUMP": ("compilation", "dump_ir"),
    "TRITON_KERNEL_OVERRIDE": ("compilation", "override"),
    "AMDGCN_ENABLE_DUMP": ("amd", "dump_amdgcn"),
    "TRITON_DUMP_MIR": ("amd", "dump_mir"),
    "TRITON_SWAP_MIR": ("amd", "swap_mir"),
}
_LOCAL_VARIABLES = (
    "DISABLE_LLVM_OPT",
    "LLVM_ENABLE_TIMING",
    "LLVM_IR_ENABLE_DUMP",
    "LLVM_PASS_PLUGIN_PATH",
)


def enable(
    server: str | None = None,
    *,
    strict: bool | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    optimizer: bool = True,
    assembly: bool = False,
) -> None:
    """Compiles on `server` from now on. Calling it again only replaces the settings.

    Args:
        server: As for `Client`.
        strict: Raises where Triton's own compiler would stand in. Default: `WAVESMITH_STRICT`.
        timeout: The seconds that one request may take.
        optimizer: Whether the server also takes the place of Triton's LLVM optimiser.
        assembly: Fills `kernel.asm["amdgcn"]` with assembly, which takes a second compile.
    """
    fallback = Fallback("Triton", Settings.resolve(server, strict, timeout))
    disable()
    installed = knobs.runtime.add_stages_inspection_hook
    global _hook
    _hook = _Hook(fallback, optimizer, assembly, installed)
    knobs.runtime.add_stages_inspection_hook = _hook


def disable() -> None:
    """Gives compilation back to Triton, and restores the hook that was set before `enable`."""
    global _hook
    if _hook is None:
        return
    # A hook that was set later may still call this one, which then only passes the call on.
    _hook.active = False
    if knobs.runtime.add_stages_inspection_hook is _hook:
        knobs.runtime.add_stages_inspection_hook = _hook.previous
    _hook = None


class _Hook:
    def __init__(
        self,
        fallback: Fallback,
        optimizer: bool,
        assembly: bool,
        previous: Callable[..., Any] | None,
    ) -> None:
        self.fallback = fallback
        self.optimizer = optimizer
        self.assembly = assembly
        self.previous = previous
        self.active = True
        # Strictness is in the key so that a strict run never finds what a fallback has cached.
        self._key = f"-wavesmith-{CACHE_REVISION}-{optimizer}-{assembly}-{fallback.settings.strict}"
        self._hash = hashlib.sha256(self._key.encode()).hexdigest()

    def __call__(
        self,
        backend: Any = None,
        stages: dict[str, _Stage] | None = None,
        options: Any = None,
        language: Any = None,
        capability: Any = None,
    ) -> tuple[str, str]:
        if stages is None:
            return self._identity()
        original = dict(stages)
        if self.previous is not None:
            self.previous(backend, stages, options, language, capability)
        if self.active and "hsaco" in stages:
            changed = {
                name
                for name, stage in stages.items()
                if stage is not original.get(name)
            }
            if reason := _why_local(backend, stages, changed):
                self.fallback.decline(Unsupported(reason))
            else:
                _Compilation(self, backend, options, stages).install(stages, changed)
        return self._key, self._hash

    def _identity(self) -> tuple[str, str]:
        """Gives the keys of Triton's disk and memory caches. Triton asks at every launch."""
        key, digest = ("", "") if self.previous is None else self.previous()
        return (
            (f"{key}{self._key}", f"{digest}{self._hash}")
            if self.active
            else (key, digest)
        )


_hook: _Hook | None = None


def _why_local(
    backend: Any, stages: dict[str, _Stage], changed: set[str]
) -> str | None:
    if changed & {"amdgcn", "hsaco"} or list(stages)[-3:] != [
        "llir",
        "amdgcn",
        "hsaco",
    ]:
        return "another hook has changed the stages that follow llir"
    for variable, (group, name) in _LOCAL_KNOBS.items():
        if getattr(getattr(knobs, group), name, None):
            return f"{variable} is set"
    for variable in _LOCAL_VARIABLES:
        if os.environ.get(variable, "").lower() not in ("", "0", "false", "off"):
            return f"{variable} is set"
    if not {"translate_to_asm", "compile_amdgpu"} & set(
        backend.make_amdgcn.__code__.co_names
    ):
        return "this version of Triton calls its code generator in an unknown way"
    if not {"llvm", "amd"} <= backend.make_llir.__globals__.keys():
        return "this version of Triton reaches LLVM in an unknown way"
    return None


@dataclass(frozen=True)
class _Result:
    amdgcn: str
    compiled: Compiled


class _Compilation:
    """The last three stages of one kernel, which share one answer from the server."""

    def __init__(
        self, hook: _Hook, backend: Any, options: Any, own: dict[str, _Stage]
    ) -> None:
        self._hook = hook
        self._backend = backend
        self._options = options
        self._own = dict(own)
        self._result: _Result | None = None
        self._asked = False
        self._llir: str | None = None

    def install(self, stages: dict[str, _Stage], changed: set[str]) -> None:
        # Scalarising, and another hook's llir stage, both work on what Triton's optimiser leaves.
        if (
            self._hook.optimizer
            and "llir" not in changed
            and not knobs.amd.scalarize_packed_fops
        ):
            stages["llir"] = self._make_llir
        stages["amdgcn"] = self._make_amdgcn
        stages["hsaco"] = self._make_hsaco

    def _make_llir(self, source: Any, metadata: _Metadata) -> str:
        make_llir = self._backend.make_llir
        llvm, amd = make_llir.__globals__["llvm"], make_llir.__globals__["amd"]

        def optimize_module(module: Any, *arguments: Any, **keywords: Any) -> None:
            # The device libraries bring metadata that would mark the kernel as OpenCL's.
            amd.cleanup_bitcode_metadata(module)
            flags = (
                ["-disable-vector-combine"]
                if keywords.get("disable_vector_combine")
                else []
            )
            self._ask(str(module), Options(llvm_flags=tuple(flags)))
            if self._result is None:
                llvm.optimize_module(module, *arguments, **keywords)

        lower = _with_globals(
            make_llir, llvm=_Overlay(llvm, optimize_module=optimize_module)
        )
        llir: str = lower(source, metadata, self._options)
        self._llir = llir
        return llir

    def _make_amdgcn(self, llir: str, metadata: _Metadata) -> Any:
        # A later hook or an override may have edited the IR since the server saw it.
        if self._result is not None and llir != self._llir:
            self._ask(llir, Options())
        elif not self._asked:
            self._ask(llir, Options(no_opt=True))
        if self._result is None:
            return self._own["amdgcn"](llir, metadata)
        metadata["name"] = self._result.compiled.report.kernels[0].name
        return self._result.amdgcn

    def _make_hsaco(self, amdgcn: str, metadata: _Metadata) -> Any:
        if self._result is None or amdgcn != self._result.amdgcn:
            return self._own["hsaco"](amdgcn, metadata)
        metadata["wavesmith"] = self._result.compiled.report.compiler.wavesmith
        return self._result.compiled.output

    def _ask(self, llir: str, options: Options) -> None:
        self._asked = True
        self._result = self._hook.fallback.attempt(
            lambda client: self._compile(client, llir, options)
        )

    def _compile(self, client: Client, llir: str, options: Options) -> _Result:
        options = _add_codegen_options(options, self._backend, llir, self._options)
        target, timeout = self._options.arch, self._hook.fallback.settings.timeout
        module = llir.encode()
        compiled = client.compile(module, target, options=options, timeout=timeout)
        if self._hook.assembly:
            listing = client.compile(
                module, target, emit="asm", options=options, timeout=timeout
            )
            amdgcn = listing.output.decode()
        else:
            amdgcn = _summary(compiled)
        return _Result(amdgcn, compiled)


def _add_codegen_options(
    options: Options, backend: Any, llir: str, hip_options: Any
) -> Options:
    """Runs Triton's `amdgcn` stage with a code generator that only notes its arguments."""
    noted: list[Options] = []

    def generate(
        _source: str,
        _triple: str,
        _processor: str,
        features: str,
        flags: list[str],
        enable_fp_fusion: bool,
        *_more: Any,
        **_keywords: Any,
    ) -> str:
        noted.append(
            replace(
                options,
                features=tuple(feature for feature in features.split(",") if feature),
                llvm_flags=(*options.llvm_flags, *(f"-{flag}" for flag in flags)),
                fuse_fp=enable_fp_fusion,
                wavefront_size=hip_options.warp_size,
            )
        )
        return ""

    def skip(*_arguments: Any) -> None:
        pass

    llvm = _Overlay(
        backend.make_amdgcn.__globals__["llvm"],
        translate_to_asm=generate,
        translate_to_mir=skip,
        dump_sched_dag=skip,
    )
    stage = _with_globals(backend.make_amdgcn, llvm=llvm, compile_amdgpu=generate)
    # A later Triton may pass other arguments, or want more of the result.
    with contextlib.suppress(AttributeError, KeyError, TypeError):
        stage(llir, {}, hip_options)
    if len(noted) != 1:
        raise Unsupported(
            "this version of Triton calls its code generator in an unknown way"
        )
    return noted[0]


def _summary(compiled: Compiled) -> str:
    """Stands in for the assembly, with the lines that tuning scripts search it for."""
    kernel = compiled.report.kernels[0]
    return (
        f"; {kernel.name}, compiled by Wavesmith for {compiled.report.target}\n"
        f"; codeLenInByte = {kernel.code_bytes}\n"
        f"; ScratchSize: {kernel.scratch_bytes}\n"
        f"; Occupancy: {kernel.occupancy}\n"
        f"; .agpr_count: {kernel.agprs}\n"
        f"; .sgpr_count: {kernel.sgprs}\n"
        f"; .sgpr_spill_count: {kernel.sgpr_spills}\n"
        f"; .vgpr_count: {kernel.vgprs}\n"
        f"; .vgpr_spill_count: {kernel.vgpr_spills}\n"
        '.error "this is a summary: for assembly, call wavesmith.triton.enable(assembly=True)"\n'
    )


class _Overlay:
    """A module with some of its attributes replaced."""

    def __init__(self, module: Any, **replacements: Any) -> None:
        self._module = module
        vars(self).update(replacements)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._module, name)


def _with_globals(function: Any, **replacements: Any) -> Callable[..., Any]:
    """Copies a function so that it sees other globals. Patching them would reach other threads."""
    return types.FunctionType(
        function.__code__,
        {**function.__globals__, **replacements},
        function.__name__,
        function.__defaults__,
        function.__closure__,
    )
