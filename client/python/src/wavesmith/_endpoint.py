"""Which server a client calls, and the starting of the local one."""

import contextlib
import functools
import os
import signal
from collections.abc import Callable
from typing import TYPE_CHECKING

from ._access import Access, over_environment, read_token
from ._address import Address
from ._errors import ServerUnavailable
from ._replies import printable
from ._route import Tenant
from ._transport import Connection
from ._waiting import Waiter

if TYPE_CHECKING:
    from ._tls import Tls

_POLL_SECONDS = 0.002


class CannotStart(ServerUnavailable):
    """The local server did not start, and trying again would not help."""

    def __init__(self, message: str) -> None:
        super().__init__(message, retries=0)


class Endpoint:
    """All that a client's calls share. Threads that race here at worst each run `wavesmith start`,
    which has a lock of its own."""

    def __init__(self, server: str | None, access: Access | None) -> None:
        if server is None:
            server = os.environ.get("WAVESMITH_SERVER") or None
        self._is_local = server is None
        self._address = None if server is None else Address(server)
        self.closed = False
        self.is_tcp = self._address is not None and self._address.is_tcp
        # The local server gets no credentials.
        access = Access() if self._is_local else over_environment(access or Access())
        self._token = read_token(access)
        self.tenant = Tenant(access.tenant, self._token)
        self._new_tls: Callable[[], Tls | None] = lambda: None
        if self._address is not None and self._address.scheme == "https":
            # Only here, since a JIT process pays for every import.
            from . import _tls

            context = _tls.make_context(access)
            self._new_tls = functools.partial(_tls.Tls, context, self._address)

    async def connect(self, waiter: Waiter) -> Connection:
        if address := self._address:
            try:
                tls = self._new_tls()
                sock = await address.connect(waiter)
                return Connection(address, sock, waiter, tls, self._token)
            except ServerUnavailable:
                if not self._is_local:
                    raise
        self._address = address = await _start_local_server(waiter)
        return Connection(address, await address.connect(waiter), waiter)


async def _start_local_server(waiter: Waiter) -> Address:
    program = os.environ.get("WAVESMITH_COMMAND") or "wavesmith"
    try:
        output, errors = await _run(waiter, [program, "start"])
    except OSError as error:
        raise CannotStart(
            f"cannot start the local server: {program}: {error.strerror}. Put `wavesmith` on PATH, "
            "or set WAVESMITH_COMMAND or WAVESMITH_SERVER"
        ) from None
    if output.startswith("unix:"):
        with contextlib.suppress(ValueError):
            return Address(output.removesuffix("\n"))
    reason = printable(errors.strip()) or "it printed no address"
    raise CannotStart(f"`{program} start` failed: {reason}")


async def _run(waiter: Waiter, command: list[str]) -> tuple[str, str]:
    """Gives a command's standard output and error.

    `subprocess` waits for pipes to close, which they never do once another thread has forked a
    child that holds them. This waits for the process alone.
    """
    with contextlib.ExitStack() as cleanup:
        actions: list[tuple[object, ...]] = []
        received: dict[int, bytearray] = {}
        for stream in (1, 2):
            reader, writer = os.pipe()
            cleanup.callback(os.close, reader)
            cleanup.callback(os.close, writer)
            os.set_blocking(reader, False)
            received[reader] = bytearray()
            actions.append((os.POSIX_SPAWN_DUP2, writer, stream))
        actions.append((os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0))
        # The server outlives this process, and must not keep its pipes open.
        actions += [(os.POSIX_SPAWN_CLOSE, descriptor) for descriptor in _inheritable()]

        pid = os.posix_spawnp(command[0], command, os.environ, file_actions=actions)
        ended = False
        try:
            while not ended:
                await waiter.sleep(_POLL_SECONDS)
                ended = _reap(pid, os.WNOHANG)
                for reader, data in received.items():
                    with contextlib.suppress(BlockingIOError):
                        data += os.read(reader, 1 << 20)
        finally:
            if not ended:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
                _reap(pid, 0)
    output, errors = (os.fsdecode(bytes(data)) for data in received.values())
    return output, errors


def _reap(pid: int, flags: int) -> bool:
    try:
        return os.waitpid(pid, flags)[0] == pid
    except ChildProcessError:
        # The application ignores SIGCHLD, or reaps every child itself.
        return True


def _inheritable() -> list[int]:
    found = []
    for descriptor in map(int, os.listdir("/dev/fd")):
        with contextlib.suppress(OSError):
            if descriptor > 2 and os.get_inheritable(descriptor):
                found.append(descriptor)
    return found
