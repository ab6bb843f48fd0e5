"""The blocking client."""

from collections.abc import Generator, Iterable, Sequence

from . import _calls
from ._access import Access
from ._endpoint import Endpoint
from ._replies import Capabilities, Compiled, Legality, Report, Status
from ._requests import BatchResult, Emit, Job, Options, Source


class Client:
    """Calls the server at `http://HOST:PORT`, `https://HOST[:PORT]` or `unix:PATH`.

    Without one, it is `WAVESMITH_SERVER`, or else the user's local server, which a call starts
    whenever it is not running. Making a client reads its credentials, and reaches no server.

    Threads may share a client, and it works on both sides of a fork. A `timeout` is in seconds,
    and covers the whole call with its retries.
    """

    def __init__(
        self, server: str | None = None, *, access: Access | None = None
    ) -> None:
        self._endpoint = Endpoint(server, access)

    def compile(
        self,
        module: Source,
        target: str,
        *,
        emit: Emit = "hsaco",
        options: Options | None = None,
        libraries: Sequence[Source] = (),
        timeout: float | None = None,
    ) -> Compiled:
        """Compiles LLVM IR for an AMD target ID, or raises `Refused`."""
        job = Job(module, target, emit=emit, options=options, libraries=libraries)
        with self._endpoint.call(timeout) as made:
            return _calls.compile(made, job)

    def compile_batch(
        self, jobs: Iterable[Job], *, timeout: float | None = None
    ) -> Generator[BatchResult, None, None]:
        """Yields one result for each job, as they finish. Each job fails alone.

        The work begins with the iteration, and closing the iterator cancels what is left.
        """
        packed = _calls.pack(jobs)
        call = self._endpoint.call(timeout)

        def results() -> Generator[BatchResult, None, None]:
            with call as made:
                yield from _calls.compile_batch(made, packed)

        return results()

    def analyze(
        self,
        module: Source,
        target: str,
        *,
        options: Options | None = None,
        libraries: Sequence[Source] = (),
        values: bool = False,
        more_targets: Sequence[str] = (),
        timeout: float | None = None,
    ) -> Report:
        """Reports on a module without generating code.

        Facts come beside errors, so this does not raise `Refused`: see `Report.refused`.
        """
        job = Job(module, target, options=options, libraries=libraries)
        with self._endpoint.call(timeout) as made:
            return _calls.analyze(made, job, values, more_targets)

    def check_legality(
        self,
        target: str,
        *,
        feature: str | None = None,
        call: str | None = None,
        options: Options | None = None,
        timeout: float | None = None,
    ) -> Legality:
        """Says whether a subtarget feature, or else an intrinsic call, is legal on a target."""
        with self._endpoint.call(timeout) as made:
            return _calls.check_legality(made, target, feature, call, options)

    def capabilities(self, *, timeout: float | None = None) -> Capabilities:
        """The server's engines, GPUs and limits."""
        with self._endpoint.call(timeout) as made:
            return _calls.capabilities(made)

    def status(self, *, timeout: float | None = None) -> Status:
        """The server's load and counters."""
        with self._endpoint.call(timeout) as made:
            return _calls.status(made)

    def close(self) -> None:
        """Refuses further calls. Those in flight finish."""
        self._endpoint.closed = True

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
