"""Sends the kernels of tinygrad's AMD LLVM renderer to a Wavesmith server: call `enable()`."""

from __future__ import annotations

import contextlib
import multiprocessing
import os
import shutil
import tempfile
import weakref
from dataclasses import asdict
from pathlib import Path
from typing import Any

from tinygrad.engine.worker import terminate_worker_pool
from tinygrad.renderer.llvmir import AMDLLVMRenderer
from tinygrad.runtime.support.compiler_llvm import AMDLLVMCompiler
from tinygrad.runtime.support.elf import elf_loader

from wavesmith import Client, Options, _children
from wavesmith._fallback import (
    CACHE_REVISION,
    DEFAULT_TIMEOUT,
    Fallback,
    FallbackWarning,
    Settings,
    Unsupported,
)
from wavesmith._patches import Patches
from wavesmith._verbose import tell_misses, with_history

__all__ = ["FallbackWarning", "Unsupported", "disable", "enable"]

_R_AMDGPU_REL64 = 5
_DESCRIPTOR_BYTES = 64


def enable(
    server: str | None = None,
    *,
    strict: bool | None = None,
    timeout: float = DEFAULT_TIMEOUT,
) -> None:
    """Compiles on `server` from now on, in child processes too. A later call replaces this one.

    Args:
        server: As for `Client`.
        strict: Raises where tinygrad's own compiler would stand in. Default: `WAVESMITH_STRICT`.
        timeout: The seconds that one request may take.
    """
    settings = Settings.resolve(server, strict, timeout)
    if _patch is None or _patch.fallback.settings != settings:
        _install(_SharedFallback(settings, None))
        _children.hand_down("TINYGRAD", asdict(settings))
        # Running workers remember the kernels that they compiled. tinygrad starts new ones.
        terminate_worker_pool()


def disable() -> None:
    """Gives compilation back to tinygrad, and ends its worker processes, which it starts anew."""
    global _patch
    _children.withdraw("TINYGRAD")
    if _patch is not None:
        _patch.undo()
        _patch = None
        terminate_worker_pool()


class _SharedFallback(Fallback):
    """Keeps the warning and the pause in a folder, for tinygrad's short-lived workers to share.

    The folder is only a convenience: without it, each process keeps them for itself.
    """

    def __init__(self, settings: Settings, folder: Path | None) -> None:
        super().__init__("tinygrad", settings)
        self.folder = folder
        self._has_warned = False

    def share(self) -> Path:
        """Makes the folder. A worker never does, since it is killed and could not remove it."""
        if self.folder is None:
            self.folder = Path(tempfile.mkdtemp(prefix="wavesmith-"))
            weakref.finalize(self, shutil.rmtree, self.folder, ignore_errors=True)
            self._pause_until(super()._paused_until())
            if self._has_warned:
                self._claim_warning()
        return self.folder

    def _claim_warning(self) -> bool:
        self._has_warned = True
        try:
            if self.folder is not None:
                (self.folder / "warned").touch(exist_ok=False)
        except FileExistsError:
            return False
        except OSError:
            pass
        return super()._claim_warning()

    # The moment is the file's modification time, which changes atomically. The monotonic clock is
    # the same in all processes.
    def _paused_until(self) -> float:
        if self.folder is not None:
            with contextlib.suppress(OSError):
                return (self.folder / "paused").stat().st_mtime
        return super()._paused_until()

    def _pause_until(self, moment: float) -> None:
        super()._pause_until(moment)
        if self.folder is not None:
            with contextlib.suppress(OSError):
                draft = self.folder / f"paused.{os.getpid()}"
                draft.touch()
                os.utime(draft, (moment, moment))
                draft.replace(self.folder / "paused")


class _Patch(Patches):
    """Replaces attributes of tinygrad's classes, so that it reaches devices that are open too."""

    def __init__(self, fallback: _SharedFallback) -> None:
        super().__init__()
        self.fallback = fallback
        settings, own_compile = fallback.settings, AMDLLVMCompiler.compile
        # Strictness is in the key so that a strict run never finds what a fallback has cached.
        suffix = f"_wavesmith_{CACHE_REVISION}{'_strict' if settings.strict else ''}"

        def compile(compiler: Any, source: str) -> Any:
            code = fallback.attempt(
                lambda client: _compile(client, compiler, source, settings)
            )
            return own_compile(compiler, source) if code is None else code

        # tinygrad asks again after a compile, so what stood in is kept apart.
        def get_cache_key(compiler: Any) -> str | None:
            key = vars(compiler)["cachekey"]
            return None if key is None else f"{key}{suffix}_{fallback.identity()}"

        def set_cache_key(compiler: Any, key: str | None) -> None:
            vars(compiler)["cachekey"] = key

        # tinygrad compiles in freshly spawned processes, to which it pickles the renderer.
        def reduce(renderer: Any) -> tuple[Any, ...]:
            return _rebuild, (
                settings,
                fallback.share(),
                type(renderer),
                renderer.target,
            )

        self.set(AMDLLVMCompiler, "compile", compile)
        self.set(AMDLLVMCompiler, "cachekey", property(get_cache_key, set_cache_key))
        self.set(AMDLLVMRenderer, "__reduce__", reduce)


_patch: _Patch | None = None


def _install(fallback: _SharedFallback) -> None:
    global _patch
    if _patch is not None:
        _patch.undo()
    _patch = _Patch(fallback)


def _rebuild(settings: Settings, folder: Path, renderer: type, target: Any) -> Any:
    """Unpickles a renderer. In a worker, it first takes on the settings of the parent."""
    in_worker = multiprocessing.parent_process() is not None
    if in_worker and (_patch is None or _patch.fallback.folder != folder):
        _install(_SharedFallback(settings, folder))
    return renderer(target)


def _compile(client: Client, compiler: Any, source: str, settings: Settings) -> bytes:
    # With LLVMOPT empty, tinygrad skips the optimiser but still generates code at level 2.
    no_opt = compiler.passes == b"default<O0>"
    options = Options(opt_level=2, no_opt=no_opt, features=("+cumode",))
    options = with_history(options, source)
    compiled = client.compile(
        source.encode(), compiler.arch, options=options, timeout=settings.timeout
    )
    tell_misses(compiled.report)
    _check_loadable(compiled.output)
    return compiled.output


def _check_loadable(code: bytes) -> None:
    """tinygrad takes the start of .rodata for the kernel's descriptor, and applies only REL64."""
    try:
        _, sections, relocations = elf_loader(code)
    except (StopIteration, RuntimeError) as error:
        raise Unsupported(
            "the code object has relocations that tinygrad cannot read"
        ) from error
    rodata = [
        section.header.sh_size for section in sections if section.name == ".rodata"
    ]
    if rodata != [_DESCRIPTOR_BYTES]:
        raise Unsupported(
            "tinygrad loads only code objects with one kernel and no constants"
        )
    if any(kind != _R_AMDGPU_REL64 for _, _, kind, _ in relocations):
        raise Unsupported("the code object has relocations that tinygrad cannot apply")


if (_inherited := _children.inherited("TINYGRAD")) is not None:
    enable(**_inherited)
