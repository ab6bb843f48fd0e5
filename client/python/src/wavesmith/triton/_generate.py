"""`backend="wavesmith"`: the server optimises the LLVM IR and generates the code.

Triton's `llir` stage lowers to LLVM IR, links its device libraries, optimises and fills in the
launch metadata, all in one function. That function runs here unchanged, but for its one call to
the optimiser, in whose place the server is asked for the code object. If none comes, the call
goes through, and the kernel ends up exactly as Triton alone would have made it.

Triton's features and flags are not restated here. They are read from the arguments that its
`amdgcn` stage passes to its code generator.
"""

from __future__ import annotations

import contextlib
import types
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from triton import knobs

from wavesmith import Client, Compiled, Options
from wavesmith._fallback import Unsupported
from wavesmith._verbose import tell_misses, with_history

from ._service import Metadata, Service, Stages


def why_not(backend: Any, stages: Stages, changed: set[str]) -> str | None:
    if changed & {"amdgcn", "hsaco"} or list(stages)[-3:] != [
        "llir",
        "amdgcn",
        "hsaco",
    ]:
        return "another hook has changed the stages that follow llir"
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


class Generation:
    """The last three stages of one kernel, which share one answer from the server."""

    def __init__(
        self, service: Service, backend: Any, options: Any, own: Stages
    ) -> None:
        self._service = service
        self._backend = backend
        self._options = options
        self._own = dict(own)
        self._result: _Result | None = None
        self._asked = False
        self._llir: str | None = None

    def install(self, stages: Stages, changed: set[str]) -> None:
        # Scalarising, and another hook's llir stage, both work on what Triton's optimiser leaves.
        if (
            self._service.settings.optimizer
            and "llir" not in changed
            and not knobs.amd.scalarize_packed_fops
        ):
            stages["llir"] = self._make_llir
        stages["amdgcn"] = self._make_amdgcn
        stages["hsaco"] = self._make_hsaco

    def _make_llir(self, source: Any, metadata: Metadata) -> str:
        make_llir = self._backend.make_llir
        llvm, amd = make_llir.__globals__["llvm"], make_llir.__globals__["amd"]

        def optimize_module(module: Any, *arguments: Any, **keywords: Any) -> None:
            # The device libraries bring metadata that would mark the kernel as OpenCL's.
            amd.cleanup_bitcode_metadata(module)
            amd.disable_print_inline(module)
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

    def _make_amdgcn(self, llir: str, metadata: Metadata) -> Any:
        # A later hook or an override may have edited the IR since the server saw it.
        if self._result is not None and llir != self._llir:
            self._ask(llir, Options())
        elif not self._asked:
            self._ask(llir, Options(no_opt=True))
        if self._result is None:
            self._service.note_fallback(metadata)
            return self._own["amdgcn"](llir, metadata)
        self._service.tally.add(
            "hit" if self._result.compiled.report.stats.cached else "miss"
        )
        metadata["name"] = self._result.compiled.report.kernels[0].name
        return self._result.amdgcn

    def _make_hsaco(self, amdgcn: str, metadata: Metadata) -> Any:
        if self._result is None or amdgcn != self._result.amdgcn:
            return self._own["hsaco"](amdgcn, metadata)
        metadata["wavesmith"] = self._result.compiled.report.compiler.wavesmith
        return self._result.compiled.output

    def _ask(self, llir: str, options: Options) -> None:
        self._asked = True
        self._result = self._service.fallback.attempt(
            lambda client: self._compile(client, llir, options)
        )

    def _compile(self, client: Client, llir: str, options: Options) -> _Result:
        options = _add_codegen_options(options, self._backend, llir, self._options)
        options = with_history(options, llir)
        target, timeout = self._options.arch, self._service.settings.timeout
        module = llir.encode()
        compiled = client.compile(module, target, options=options, timeout=timeout)
        tell_misses(compiled.report)
        if self._service.settings.assembly:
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
                inline_all=True,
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
