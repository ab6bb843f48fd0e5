"""Which of a request's modules travel as bytes. The rest travel as digests."""

from collections.abc import Iterable
from typing import Any

from . import _wire
from ._errors import Refused, ServerError
from ._replies import Diagnostic, Report
from ._requests import Job, Module, Source, as_tuple

MAX_INPUT_BYTES = 256 << 20


class Upload:
    def __init__(self, job: Job, hashed: dict[Source, Module]) -> None:
        """`hashed` spares the jobs of a batch from each hashing what they share."""
        sources = (job.module, *as_tuple("libraries", job.libraries))
        self.modules = [_module(source, hashed) for source in sources]
        # Retries keep these: under a rate limit, going back to digests could use up every turn.
        self._wanted: set[bytes] = set()
        self._everything = job.options is not None and job.options.no_cache

    def check_size(self) -> None:
        if sum(len(module.data) for module in self.modules) > MAX_INPUT_BYTES:
            message = (
                f"{self.modules[0].name or 'the module'} is over the size limit: a module and its "
                f"libraries may hold {MAX_INPUT_BYTES >> 20} MiB ({MAX_INPUT_BYTES} bytes)"
            )
            error = Diagnostic(severity="error", code="size-limit", message=message)
            raise Refused(Report(refused=True, diagnostics=(error,)))

    def includes(self, module: Module) -> bool:
        return self._everything or module.digest in self._wanted

    def add(self, missing: Iterable[bytes]) -> None:
        """Being asked twice means that the server dropped a module or that another replica
        answered. Either can recur, so then everything goes."""
        if self._everything:
            raise ServerError("it asks for a module that was just uploaded")
        self._everything = bool(self._wanted)
        self._wanted.update(missing)


def module_to_proto(module: Module, with_data: bool) -> Any:
    if with_data:
        return _wire.message("Module", name=module.name, data=module.data)
    return _wire.message("Module", name=module.name, digest=module.digest)


def _module(source: Source, hashed: dict[Source, Module]) -> Module:
    if isinstance(source, Module):
        return source
    if not isinstance(source, bytes | str):
        return Module(source)
    if source not in hashed:
        hashed[source] = Module(source)
    return hashed[source]
