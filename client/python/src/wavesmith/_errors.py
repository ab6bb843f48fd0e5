"""Why a call gave no result. All of these can be pickled, to cross a process pool."""

from ._replies import Report, printable


class WavesmithError(Exception):
    """The base of the client's errors. Wrong arguments raise ValueError or TypeError instead."""


class Refused(WavesmithError):
    """The module or target was refused, and `report` says why."""

    def __init__(self, report: Report) -> None:
        super().__init__(report)
        self.report = report

    def __str__(self) -> str:
        errors = [
            str(each) for each in self.report.diagnostics if each.severity == "error"
        ]
        return "\n".join(errors) or "the module was refused"


class ServerUnavailable(WavesmithError):
    """No server could be reached or started, or the connection to it kept breaking."""

    def __str__(self) -> str:
        return printable(super().__str__())


class HandshakeFailed(ServerUnavailable):
    """One side refuses the other's certificate, or they speak different protocols."""


class DeadlineExceeded(WavesmithError):
    """The call's `timeout` ran out. The server drops the work."""


class ServerError(WavesmithError):
    """The server could not do the work.

    `code` is a gRPC status code. `retry_after` is in seconds, and None if retrying cannot help.
    `request_id` is the call's name in the server's log, or empty.
    """

    def __init__(
        self,
        message: str,
        code: int = 13,
        retry_after: float | None = None,
        request_id: str = "",
    ) -> None:
        super().__init__(message)
        self.message = message
        self.code = code
        self.retry_after = retry_after
        self.request_id = request_id

    def __str__(self) -> str:
        message = printable(self.message)
        if self.request_id:
            message += f" (request {printable(self.request_id)})"
        return f"the server could not do the work (gRPC status {self.code}): {message}"
