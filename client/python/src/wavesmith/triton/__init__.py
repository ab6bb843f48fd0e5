"""Triton's AMD kernels through a Wavesmith server: set WAVESMITH_TRITON=1, or call `enable()`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

import triton

from wavesmith import _children
from wavesmith._fallback import DEFAULT_TIMEOUT, FallbackWarning, Unsupported

from ._report import KernelReport, report
from ._service import AuditFailed, AuditWarning, Service, TritonSettings

if TYPE_CHECKING:
    from ._hook import Hook

__all__ = [
    "AuditFailed",
    "AuditWarning",
    "FallbackWarning",
    "KernelReport",
    "Unsupported",
    "disable",
    "enable",
    "report",
]

# The plug-in depends on what each of these does inside. Before 3.7, no hook is in its keys.
_TESTED = ("3.7", "3.8", "3.9")

_hook: Hook | None = None


def enable(
    server: str | None = None,
    *,
    backend: Literal["triton", "wavesmith"] | None = None,
    strict: bool | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    audit: float | None = None,
    summary: bool | None = None,
    optimizer: bool | None = None,
    assembly: bool | None = None,
) -> None:
    """Uses `server` from now on, in child processes too. Calling it again replaces the settings.

    Args:
        server: As for `Client`.
        backend: Whose code the kernels get. With "triton", the default, the server only keeps it.
        strict: Raises in place of going on without the server. Default: `WAVESMITH_STRICT`.
        timeout: The seconds that one request, or the wait for another's compile, may take.
        audit: The share of hits to compile again and compare. Default: `WAVESMITH_AUDIT`, or 0.
        summary: Prints hits, misses and time saved at exit. Default: `WAVESMITH_SUMMARY`.
        optimizer: With False, Triton optimises and the server only generates code.
        assembly: Fills `kernel.asm["amdgcn"]` with the server's assembly, by a second compile.
            This and `optimizer` imply `backend="wavesmith"`.
    """
    settings = TritonSettings.choose(
        server, backend, strict, timeout, audit, summary, optimizer, assembly
    )
    service = Service(settings)
    disable()
    if ".".join(triton.__version__.split(".")[:2]) not in _TESTED:
        tested = f"{_TESTED[0]} to {_TESTED[-1]}"
        reason = (
            f"Triton {triton.__version__} is untested; this release works with {tested}"
        )
        service.fallback.decline(Unsupported(reason))
        return
    from ._hook import Hook

    global _hook
    _hook = Hook(service)
    _children.hand_down("TRITON", settings.arguments())


def disable() -> None:
    """Gives compilation back to Triton, and restores the hook that was set before `enable`."""
    global _hook
    _children.withdraw("TRITON")
    if _hook is not None:
        _hook.remove()
        _hook = None


if (_inherited := _children.inherited("TRITON")) is not None:
    enable(**_inherited)
