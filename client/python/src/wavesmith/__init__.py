"""The client of Wavesmith, a compile server for AMD GPUs.

with wavesmith.Client() as client:
    code_object = client.compile(llvm_ir, "gfx942").output
"""

import pkgutil
from typing import TYPE_CHECKING

# Stubs that protoc generates are `wavesmith.v1`, in a folder of the program's own.
__path__ = pkgutil.extend_path(__path__, __name__)

from ._access import Access
from ._client import Client
from ._errors import (
    DeadlineExceeded,
    HandshakeFailed,
    Refused,
    ServerError,
    ServerUnavailable,
    WavesmithError,
)
from ._replies import (
    AdviceReason,
    ArgumentAdvice,
    Block,
    Capabilities,
    Compiled,
    CompilerIdentity,
    Diagnostic,
    Engine,
    Fact,
    Function,
    Gpu,
    Kernel,
    KernelGroup,
    Legality,
    Limits,
    Line,
    Listing,
    Local,
    Location,
    Miss,
    MissCount,
    MissReason,
    Note,
    OccupancyStep,
    Phrase,
    RegisterBudget,
    Report,
    ResourceLimit,
    SpillingCallee,
    Stats,
    Status,
    Subject,
    TargetVerdict,
    UnusedLibrary,
)
from ._requests import (
    BatchResult,
    Emit,
    Job,
    MathControls,
    Module,
    Options,
    Priority,
    RegisterLimit,
    Source,
)
from ._specialization import (
    ArgumentFact,
    Constant,
    Extent,
    Specialization,
    VariableFact,
)

if TYPE_CHECKING:
    from ._async_client import AsyncClient
else:
    # Importing asyncio takes a JIT process longer than a small compile does.
    def __getattr__(name):
        if name != "AsyncClient":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from ._async_client import AsyncClient

        return AsyncClient


__all__ = [
    "Access",
    "AdviceReason",
    "ArgumentAdvice",
    "ArgumentFact",
    "AsyncClient",
    "BatchResult",
    "Block",
    "Capabilities",
    "Client",
    "Compiled",
    "CompilerIdentity",
    "Constant",
    "DeadlineExceeded",
    "Diagnostic",
    "Emit",
    "Engine",
    "Extent",
    "Fact",
    "Function",
    "Gpu",
    "HandshakeFailed",
    "Job",
    "Kernel",
    "KernelGroup",
    "Legality",
    "Limits",
    "Line",
    "Listing",
    "Local",
    "Location",
    "MathControls",
    "Miss",
    "MissCount",
    "MissReason",
    "Module",
    "Note",
    "OccupancyStep",
    "Options",
    "Phrase",
    "Priority",
    "Refused",
    "RegisterBudget",
    "RegisterLimit",
    "Report",
    "ResourceLimit",
    "ServerError",
    "ServerUnavailable",
    "Source",
    "Specialization",
    "SpillingCallee",
    "Stats",
    "Status",
    "Subject",
    "TargetVerdict",
    "UnusedLibrary",
    "VariableFact",
    "WavesmithError",
]
