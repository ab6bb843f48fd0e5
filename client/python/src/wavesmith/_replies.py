"""What the server answers. The .proto files describe every field, under the same name."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum

from ._specialization import Specialization


@dataclass(frozen=True, kw_only=True)
class Location:
    """A place in a source file. `file` is empty for the module's own text."""

    file: str
    line: int
    column: int
    directory: str | None = None
    checksum: str | None = None
    function: str | None = None
    library: bool | None = None


@dataclass(frozen=True, kw_only=True)
class Local:
    """A value or a block. `function` is `None` for the one that the phrase is told of."""

    name: str
    function: str | None = None
    variable: str | None = None
    location: Location | None = None


@dataclass(frozen=True, kw_only=True)
class Subject:
    """One thing that a phrase speaks of, at `start:end` of its text. One other field is set."""

    role: str
    start: int = 0
    end: int = 0
    function: str | None = None
    variable: str | None = None
    value: Local | None = None
    block: Local | None = None
    location: Location | None = None
    number: int | None = None
    text: str | None = None
    quote: str | None = None
    word: str | None = None
    file: bool | None = None
    phrase: "Phrase | None" = None


@dataclass(frozen=True, kw_only=True)
class Phrase:
    """What a text of the report says, as data. `kind` and each `role` are stable names."""

    kind: str
    subjects: tuple[Subject, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Note:
    """A detail of a diagnostic, or with `help`, what to do about it."""

    help: bool
    phrase: Phrase | None


@dataclass(frozen=True, kw_only=True)
class Diagnostic:
    """`severity` is "error", "warning" or "remark", and `code` is a stable name.

    A remark with a `weight` is a finding: it says what to change. `causes` has the nearest first.
    """

    severity: str
    code: str
    message: str
    function: str = ""
    location: Location | None = None
    notes: tuple[str, ...] = ()
    weight: int = 0
    causes: tuple[str, ...] = ()
    instruction: str = ""
    stack: tuple[Location, ...] = ()
    typed_message: Phrase | None = None
    typed_causes: tuple[Phrase, ...] = ()
    typed_notes: tuple[Note, ...] = ()

    def __str__(self) -> str:
        place = ""
        if at := self.location:
            place = f"{at.file or '<module>'}:{at.line}:{at.column}: "
        lines = [f"{place}{self.severity}[{self.code}]: {self.message}"]
        if self.instruction:
            lines.append(f"  at: {self.instruction}")
        lines += [f"  cause: {cause}" for cause in self.causes]
        helps = {n for n, note in enumerate(self.typed_notes) if note.help}
        for n, note in enumerate(self.notes):
            lines.append(f"  {'help' if n in helps else 'note'}: {note}")
        return printable("\n".join(lines))


@dataclass(frozen=True, kw_only=True)
class OccupancyStep:
    """The waves on one SIMD for amounts of a resource up to `up_to`."""

    up_to: int
    waves: int


@dataclass(frozen=True, kw_only=True)
class ResourceLimit:
    """What one resource allows a kernel, and what `used` must become to gain a wave."""

    resource: str
    used: int
    waves: int
    limiting: bool
    needed: int | None
    steps: tuple[OccupancyStep, ...]


class AdviceReason(Enum):
    """What an argument does. A reason that only a later release knows is `UNSPECIFIED`."""

    UNSPECIFIED = "ADVICE_REASON_UNSPECIFIED"
    LOOP_BOUND = "ADVICE_REASON_LOOP_BOUND"
    DIVISOR = "ADVICE_REASON_DIVISOR"
    UNIFORM_BRANCH = "ADVICE_REASON_UNIFORM_BRANCH"

    @classmethod
    def _missing_(cls, value: object) -> "AdviceReason":
        return cls.UNSPECIFIED


@dataclass(frozen=True, kw_only=True)
class SpillingCallee:
    """What a function that was not inlined spills, and the scratch that holds its registers."""

    function: str
    spills: int
    bytes: int


@dataclass(frozen=True, kw_only=True)
class ArgumentAdvice:
    """Why the argument with this index from 0 is worth specialising."""

    argument: int
    reasons: tuple[AdviceReason, ...]


@dataclass(frozen=True, kw_only=True)
class Kernel:
    """What a kernel needs in order to run, as its code object records it."""

    name: str
    vgprs: int
    agprs: int
    sgprs: int
    vgpr_spills: int
    sgpr_spills: int
    lds_bytes: int
    scratch_bytes: int
    occupancy: int
    wavefront_size: int
    max_work_group_size: int
    dynamic_stack: bool
    code_bytes: int
    max_occupancy: int = 0
    limits: tuple[ResourceLimit, ...] = ()
    next_occupancy: int = 0
    location: Location | None = None
    dynamic_lds: bool = False
    callee_spill_bytes: int | None = None
    dynamic_lds_bytes: int | None = None
    assumed: Specialization | None = None
    worth_specializing: tuple[ArgumentAdvice, ...] = ()
    callee_spills: int | None = None
    spilling_callees: tuple[SpillingCallee, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Fact:
    """Something that an analysis concluded, with its causes, nearest first."""

    kind: str
    subject: str
    causes: tuple[str, ...]
    location: Location | None
    sources: tuple[str, ...] = ()
    typed_causes: tuple[int, ...] = ()
    typed_subject: int | None = None


@dataclass(frozen=True, kw_only=True)
class Line:
    """An argument or an instruction, with why it diverges and why it stays flat, if it does."""

    text: str
    location: Location | None
    divergence: tuple[str, ...]
    flat: tuple[str, ...]
    typed_divergence: tuple[int, ...] = ()
    typed_flat: tuple[int, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Block:
    """A basic block. `successors` are positions in `Listing.blocks`."""

    name: str
    successors: tuple[int, ...]
    loop_depth: int
    lines: tuple[Line, ...]


@dataclass(frozen=True, kw_only=True)
class Listing:
    """A function after the optimiser, as `kernels` have it."""

    kernels: tuple[str, ...]
    arguments: tuple[Line, ...]
    blocks: tuple[Block, ...]


@dataclass(frozen=True, kw_only=True)
class Function:
    """Facts about one function."""

    name: str
    attributes: Mapping[str, str] = field(hash=False)
    divergent_values: tuple[str, ...]
    kernel: bool
    facts: tuple[Fact, ...]
    callees: tuple[str, ...] = ()
    location: Location | None = None
    listings: tuple[Listing, ...] = ()
    has_untraced_call: bool = False
    phrases: tuple[Phrase, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Stats:
    """The work done for one request."""

    units_total: int = 0
    units_compiled: int = 0
    functions_total: int = 0
    functions_analyzed: int = 0
    cached: bool = False


@dataclass(frozen=True, kw_only=True)
class CompilerIdentity:
    """Everything besides the request that decides the output."""

    wavesmith: str = ""
    llvm: str = ""
    linker: str = ""
    llvm_major: int = 0


@dataclass(frozen=True, kw_only=True)
class RegisterBudget:
    """What became of one limit on one kernel's registers."""

    kernel: str
    register: str
    requested: int
    effective: int
    used: int
    reason: str
    overridden: bool
    typed_reason: Phrase | None = None


@dataclass(frozen=True, kw_only=True)
class TargetVerdict:
    """Whether a module suits one target."""

    target: str
    legal: bool
    diagnostics: tuple[Diagnostic, ...]


@dataclass(frozen=True, kw_only=True)
class KernelGroup:
    """Kernels that had to be compiled as one unit."""

    kernels: tuple[str, ...]
    reason: str
    typed_reason: Phrase | None = None


@dataclass(frozen=True, kw_only=True)
class MissReason:
    """One thing that has changed since the last request of the same name."""

    kind: str
    subject: str
    part: str
    before: str | None
    after: str | None
    through: str
    message: str


@dataclass(frozen=True, kw_only=True)
class Miss:
    """Kernels that were compiled for the same reasons."""

    kernels: tuple[str, ...]
    reasons: tuple[MissReason, ...]
    more_reasons: int

    def __str__(self) -> str:
        reasons = "; ".join(reason.message for reason in self.reasons)
        more = f"; and {self.more_reasons} more" if self.more_reasons else ""
        return f"{', '.join(self.kernels) or 'no kernel'}: {reasons}{more}"


@dataclass(frozen=True, kw_only=True)
class MissCount:
    """How many kernels were compiled for one kind of reason."""

    kind: str
    kernels: int


@dataclass(frozen=True, kw_only=True)
class Report:
    """What the compiler found and did."""

    refused: bool = False
    diagnostics: tuple[Diagnostic, ...] = ()
    kernels: tuple[Kernel, ...] = ()
    functions: tuple[Function, ...] = ()
    stats: Stats = Stats()
    target: str = ""
    code_object_version: int = 0
    compiler: CompilerIdentity = CompilerIdentity()
    retryable: bool = False
    register_limits: tuple[RegisterBudget, ...] = ()
    targets: tuple[TargetVerdict, ...] = ()
    kept_together: tuple[KernelGroup, ...] = ()
    misses: tuple[Miss, ...] = ()
    language: str = ""


@dataclass(frozen=True, kw_only=True)
class Compiled:
    """The code, and why it came out as it did. Assembly and IR are UTF-8."""

    output: bytes = field(repr=False)
    report: Report


@dataclass(frozen=True, kw_only=True)
class Legality:
    """Whether a kernel may use a feature or a call, and if not, why not."""

    legal: bool
    diagnostics: tuple[Diagnostic, ...]

    def __bool__(self) -> bool:
        return self.legal


@dataclass(frozen=True, kw_only=True)
class Engine:
    """One LLVM that the server drives."""

    major: int
    version: str
    build: str
    library: str = ""
    reason: str = ""


@dataclass(frozen=True, kw_only=True)
class UnusedLibrary:
    """A libLLVM that the server passed over."""

    major: int
    library: str
    reason: str


@dataclass(frozen=True, kw_only=True)
class Gpu:
    """A processor or a generic target."""

    name: str
    wavefront_sizes: tuple[int, ...]
    target_id_features: tuple[str, ...]
    lds_bytes: int


@dataclass(frozen=True, kw_only=True)
class Limits:
    """What one request may use."""

    input_bytes: int
    output_bytes: int
    variable_bytes: int
    worker_memory_bytes: int
    step_time_ms: int
    max_step_time_ms: int
    queue_length: int


@dataclass(frozen=True, kw_only=True)
class Capabilities:
    """What the server can do."""

    version: str
    engines: tuple[Engine, ...]
    gpus: tuple[Gpu, ...]
    limits: Limits
    device_libraries: tuple[str, ...]
    llvm_flags: tuple[str, ...]
    unused_libraries: tuple[UnusedLibrary, ...] = ()
    newest_supported_llvm: int = 0
    identity: str = ""
    rocm_engines: tuple[Engine, ...] = ()
    revision: int = 0


@dataclass(frozen=True, kw_only=True)
class Status:
    """The server's load and counters."""

    version: str
    pid: int
    uptime_seconds: int
    workers: int
    requests_in_flight: int
    requests: int
    cache_hits: int
    units_compiled: int
    worker_failures: int
    memory_cache_bytes: int
    disk_cache_bytes: int
    cache_hits_verified: int
    cache_mismatches: int
    store_hits: int = 0
    store_misses: int = 0
    store_writes: int = 0
    store_bytes: int = 0
    misses: tuple[MissCount, ...] = ()


def printable(text: str) -> str:
    """Escapes control characters, since a message may quote a module and end up on a terminal."""
    return "".join(
        c if c.isprintable() or c in "\n\t" else ascii(c)[1:-1] for c in text
    )
