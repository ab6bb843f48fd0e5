"""Where the plug-in enters Triton: its hook for stages, and a few of its functions."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from typing import Any

from triton import knobs
from triton.compiler import compiler
from triton.runtime import cache

from wavesmith._fallback import CACHE_REVISION, Unsupported
from wavesmith._patches import Patches

from . import _generate, _identity, _reuse, _sweep, _texts
from ._service import Service, Stages

# These look into or alter Triton's own pipeline, so they need that pipeline to run.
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


class Hook:
    """Making one installs it."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._previous: Callable[..., Any] | None = (
            knobs.runtime.add_stages_inspection_hook
        )
        self._is_active = True
        settings = service.settings
        # Strictness is in the key so that a strict run never finds what was declined.
        parts = (
            CACHE_REVISION,
            settings.backend,
            settings.optimizer,
            settings.assembly,
            settings.strict,
        )
        self._key = f"-wavesmith-{parts}"
        self._hash = hashlib.sha256(self._key.encode()).hexdigest()

        get_key, get_manager = compiler.get_cache_key, compiler.get_cache_manager

        # Triton 3.7 has only the paths of device libraries in its key.
        def get_cache_key(
            source: Any, backend: Any, options: Any, env_vars: Any
        ) -> str:
            key = str(get_key(source, backend, options, env_vars))
            if backend.target.backend != "hip":
                return key
            self._check_installed()
            return key + _identity.options(backend.target, options)

        self._patches = Patches()
        self._patches.set(
            compiler,
            "get_cache_manager",
            lambda key: _Manager(get_manager(key), key, service),
        )
        self._patches.set(compiler, "get_cache_key", get_cache_key)
        self._patches.set(cache, "triton_key", self._compiler_key)
        _texts.install(self._patches, service)
        _sweep.install(self._patches, service)
        knobs.runtime.add_stages_inspection_hook = self

    def remove(self) -> None:
        # A hook that was set later may still call this one, which then only passes the call on.
        self._is_active = False
        self._patches.undo()
        if knobs.runtime.add_stages_inspection_hook is self:
            knobs.runtime.add_stages_inspection_hook = self._previous

    def __call__(
        self,
        backend: Any = None,
        stages: Stages | None = None,
        options: Any = None,
        language: Any = None,
        capability: Any = None,
    ) -> tuple[str, str]:
        if stages is None:
            return self._keys()
        original = dict(stages)
        if self._previous is not None:
            self._previous(backend, stages, options, language, capability)
        if self._is_active and "hsaco" in stages:
            changed = {
                name
                for name, stage in stages.items()
                if stage is not original.get(name)
            }
            if reason := _why_local() or self._install(
                backend, stages, options, language, changed
            ):
                self._service.tally.add("fallback")
                self._service.fallback.decline(Unsupported(reason))
        return self._key, self._hash

    def _install(
        self,
        backend: Any,
        stages: Stages,
        options: Any,
        language: Any,
        changed: set[str],
    ) -> str | None:
        """Gives the reason if it cannot."""
        service = self._service
        if service.settings.backend == "wavesmith":
            if not (reason := _generate.why_not(backend, stages, changed)):
                _generate.Generation(service, backend, options, stages).install(
                    stages, changed
                )
            return reason
        if knobs.runtime.add_stages_inspection_hook is not self:
            return None
        if not (reason := _reuse.why_not(backend, stages, options, changed)):
            _reuse.Reuse(service, backend, options, language, stages).install(stages)
        return reason

    def _check_installed(self) -> None:
        """A hook that the program sets later takes this one's place, or wraps its stages."""
        installed = knobs.runtime.add_stages_inspection_hook
        if installed is None:
            self._previous = None
            knobs.runtime.add_stages_inspection_hook = self
        elif installed is not self and self._service.settings.backend == "triton":
            reason = (
                "another hook was set after this one; call enable() after setting it"
            )
            self._service.fallback.decline(Unsupported(reason))

    def _keys(self) -> tuple[str, str]:
        """For Triton's disk and memory caches. Triton asks at every launch."""
        if self._is_active and self._service.awaits_server and self._service.is_up():
            self._service.awaits_server = False
            self._hash = hashlib.sha256(self._hash.encode()).hexdigest()
        key, digest = ("", "") if self._previous is None else self._previous()
        return (
            (f"{key}{self._key}", f"{digest}{self._hash}")
            if self._is_active
            else (key, digest)
        )

    def _compiler_key(self) -> str:
        """Stands in for Triton's digest of itself, which takes every process up to a second and
        leaves out some knobs. Triton asks before every look-up in its disk cache."""
        key = _identity.compiler()
        if self._is_active and self._service.settings.backend == "wavesmith":
            key += f"-{self._service.fallback.identity()}"
        return key


class _Manager:
    """Triton's cache of one kernel, where what an outage left counts only while it lasts."""

    def __init__(self, manager: Any, key: str, service: Service) -> None:
        self._manager = manager
        self._key = key
        self._service = service

    def __getattr__(self, name: str) -> Any:
        return getattr(self._manager, name)

    def get_group(self, name: str) -> Any:
        if group := self._manager.get_group(name):
            return group
        stand_in = self._manager.get_group(f"fallback.{name}")
        return stand_in if stand_in and not self._service.is_up() else None

    def put_group(self, name: str, group: dict[str, str]) -> Any:
        if self._key in self._service.stand_ins:
            self._service.stand_ins.discard(self._key)
            name = f"fallback.{name}"
        return self._manager.put_group(name, group)


def _why_local() -> str | None:
    for variable, (group, name) in _LOCAL_KNOBS.items():
        if getattr(getattr(knobs, group), name, None):
            return f"{variable} is set"
    return _reuse.any_set(_LOCAL_VARIABLES)
