"""Where a server listens, and how to get a socket to it."""

import errno
import os
import re
import socket
from typing import Any

from ._errors import ServerUnavailable
from ._waiting import Waiter

_TCP = re.compile(
    r"(?:(?P<scheme>https?)://)?(?P<host>[\w.-]+|\[[0-9A-Fa-f:.]+\])(?::(?P<port>\d{1,5}))?/?",
    re.ASCII,
)
CONNECT_SECONDS = 10
# A compile can be silent for minutes, so only probes tell a busy host from a vanished one.
_PROBES = {"TCP_KEEPIDLE": 30, "TCP_KEEPINTVL": 10, "TCP_KEEPCNT": 3}


class Address:
    """`http://HOST:PORT`, `https://HOST[:PORT]` or `unix:PATH`. A bare `HOST:PORT` is the first."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._path = ""
        self.scheme = "http"
        self.authority = "localhost"
        if text.startswith("unix:"):
            self._path = text.removeprefix("unix:").removeprefix("//")
            if self._path and "\0" not in self._path:
                return
        elif parts := _TCP.fullmatch(text):
            self.scheme = parts["scheme"] or "http"
            # As bytes, the name needs no IDNA codec, whose first use is an import.
            self.host = parts["host"].strip("[]").encode()
            self._port = int(parts["port"] or 443)
            self.authority = f"{parts['host']}:{self._port}"
            if self._port < 1 << 16 and (parts["port"] or self.scheme == "https"):
                return
        raise ValueError(
            f"{text!r} is not a server's address: expected http://HOST:PORT, "
            "https://HOST[:PORT] or unix:PATH"
        )

    def __str__(self) -> str:
        return self._text

    @property
    def is_tcp(self) -> bool:
        return not self._path

    async def connect(self, waiter: Waiter) -> socket.socket:
        """Gives a connected socket that does not block."""
        try:
            *others, last = await self._resolve(waiter)
            for family, place in others:
                try:
                    return await _connect(waiter, family, place)
                except OSError:
                    continue
            return await _connect(waiter, *last)
        except OSError as error:
            raise ServerUnavailable(
                f"no server at {self}: {error.strerror or error}"
            ) from None

    async def _resolve(self, waiter: Waiter) -> list[tuple[int, Any]]:
        if self._path:
            return [(socket.AF_UNIX, self._path)]

        def look_up(flags: int = 0) -> list[tuple[int, Any]]:
            found = socket.getaddrinfo(
                self.host, self._port, 0, socket.SOCK_STREAM, 0, flags
            )
            return [(entry[0], entry[4]) for entry in found]

        try:
            return look_up(socket.AI_NUMERICHOST)
        except socket.gaierror:
            return await waiter.in_thread(look_up)


async def _connect(waiter: Waiter, family: int, place: Any) -> socket.socket:
    sock = socket.socket(family, socket.SOCK_STREAM)
    try:
        sock.setblocking(False)
        if family != socket.AF_UNIX:
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            sock.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            for name, value in _PROBES.items():
                sock.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
        code = sock.connect_ex(place)
        if code == errno.EINPROGRESS:
            if await waiter.ready(sock, write=True, limit=CONNECT_SECONDS):
                code = sock.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)
            else:
                waiter.remaining()
                code = errno.ETIMEDOUT
        if code:
            raise OSError(code, os.strerror(code))
    except BaseException:
        sock.close()
        raise
    return sock
