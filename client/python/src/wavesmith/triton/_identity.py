"""All that decides Triton's code, besides the kernel's IR. Files count by contents, not by path."""

import contextlib
import functools
import hashlib
import os
import tempfile
import time
from typing import Any

import triton
from triton import knobs
from triton._C.libtriton import get_cache_invalidating_env_vars

from wavesmith._native import digest_file

# They say where things are, or what Triton keeps and prints.
_IDLE_KNOBS = {
    "always_compile",
    "codegen_path",
    "front_end_debugging",
    "libhip_path",
    "store_binary_only",
}
# Any variable of the AMD backend counts, even one that Triton reads without a knob.
_PREFIXES = ("AMDGCN_", "TRITON_HIP_")
_IDLE_FOLDERS = {
    "__pycache__",
    "bin",
    "cupti",
    "cupti-blackwell",
    "include",
    "profiler",
    "tools",
}
# A file that changed this recently could change again without a new stamp.
_SETTLING_NS = 2 * 10**9


def compiler() -> str:
    """Triton's build and its knobs, as they are now."""
    groups = (knobs.amd, knobs.compilation, knobs.language)
    settings = [
        sorted(it for it in group.knobs.items() if it[0] not in _IDLE_KNOBS)
        for group in groups
    ]
    variables = {
        name: os.environ[name] for name in os.environ if name.startswith(_PREFIXES)
    }
    variables |= get_cache_invalidating_env_vars()
    build = _build(getattr(knobs.amd, "codegen_path", None))
    return (
        f"{triton.__version__}-{_digest((build, settings, sorted(variables.items())))}"
    )


def options(target: Any, chosen: Any) -> str:
    libraries = [(name, _library(path)) for name, path in chosen.extern_libs]
    return _digest(
        (target, sorted((vars(chosen) | {"extern_libs": libraries}).items()))
    )


def _library(path: str) -> str | None:
    # Triton opens only those that the kernel calls, and says so if it cannot.
    with contextlib.suppress(OSError):
        return digest_file(path)
    return None


@functools.cache
def _build(code_generator: str | None) -> str:
    """The libraries have half a gigabyte, so the digest is kept under the files' stamps."""
    root = os.path.dirname(triton.__file__)
    files = {"code generator": code_generator} if code_generator else {}
    for folder, folders, names in os.walk(root, followlinks=True):
        folders[:] = [name for name in folders if name not in _IDLE_FOLDERS]
        for name in names:
            if name.endswith((".py", ".bc")) or name.startswith("libtriton"):
                files[f"{folder[len(root) :]}/{name}"] = f"{folder}/{name}"
    stamps = [(name, _stamp(path)) for name, path in sorted(files.items())]

    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    notes = (
        f"{os.environ.get('WAVESMITH_CACHE_DIR') or f'{home}/wavesmith'}/triton-builds"
    )
    note = f"{notes}/{_digest(stamps)}"
    with contextlib.suppress(OSError), open(note, errors="replace") as file:
        if len(digest := file.read()) == 64:
            return digest
    settled = time.time_ns() - _SETTLING_NS
    digest = _digest(
        [(name, digest_file(path)) for name, path in sorted(files.items())]
    )
    if all(stamp[-1] < settled for _, stamp in stamps):
        with contextlib.suppress(OSError):
            os.makedirs(os.path.dirname(notes), mode=0o700, exist_ok=True)
            os.makedirs(notes, mode=0o700, exist_ok=True)
            with tempfile.NamedTemporaryFile("w", dir=notes, delete=False) as draft:
                draft.write(digest)
            os.replace(draft.name, note)
    return digest


def _stamp(path: str) -> tuple[int, ...]:
    it = os.stat(path)
    return it.st_dev, it.st_ino, it.st_size, it.st_mtime_ns, it.st_ctime_ns


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()
