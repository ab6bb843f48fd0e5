"""gRPC over one HTTP/2 connection.

A connection lasts for one of the client's calls. So threads and forked children share nothing, and
no idle connection, deaf to pings, holds up a server that is stopping.
"""

import binascii
import contextlib
import logging
import math
import os
import socket
import struct
import time
import zlib
from collections import deque
from contextvars import ContextVar
from typing import TYPE_CHECKING
from urllib.parse import unquote

from h2 import events
from h2.config import H2Configuration
from h2.connection import H2Connection
from h2.exceptions import H2Error
from h2.settings import SettingCodes, Settings
from hyperframe.frame import Frame, GoAwayFrame

from . import _wire
from ._address import CONNECT_SECONDS, Address
from ._errors import HandshakeFailed, ServerError, ServerUnavailable, WavesmithError
from ._replies import printable
from ._retry import RESOURCE_EXHAUSTED, RETRIES_IN_OUTAGE
from ._waiting import Waiter

if TYPE_CHECKING:
    from ._tls import Tls

_PREFIX = struct.Struct(">BI")
_WINDOW_BYTES = 16 << 20
_CHUNK_BYTES = 256 << 10
_COMPRESS_FROM_BYTES = 64 << 10
# grpc-timeout has room for eight digits.
_LONGEST_TIMEOUT_SECONDS = 99_999
_CANCELLED, _UNKNOWN, _DEADLINE_EXCEEDED, _PERMISSION_DENIED = 1, 2, 4, 7
_UNAVAILABLE, _UNAUTHENTICATED = 14, 16
_HTTP_CODES = {
    "401": _UNAUTHENTICATED,
    "403": _PERMISSION_DENIED,
    "429": RESOURCE_EXHAUSTED,
}
# The request itself may be what brings a server down. Over TCP, though, one death can break several
# calls, until a proxy learns of it.
_RETRIES_AFTER_LOSS, _RETRIES_AFTER_NETWORK_LOSS = 3, 7
# How other protocols answer HTTP/2's preface.
_OTHER_PROTOCOLS = {
    b"\x15\x03": "it speaks TLS; use https:// in the address",
    b"HT": "it speaks HTTP/1, so this is not the gRPC port",
}

# At DEBUG, hpack logs every header that it encodes, sensitive or not.
_is_encoding_token = ContextVar("is_encoding_token", default=False)
logging.getLogger("hpack.hpack").addFilter(lambda _: not _is_encoding_token.get())


class Connection:
    def __init__(
        self,
        address: Address,
        sock: socket.socket,
        waiter: Waiter,
        tls: "Tls | None" = None,
        token: str | None = None,
    ) -> None:
        self._tls = tls
        self._token = token
        self._address = address
        self._socket = sock
        self._waiter = waiter
        self._owner = os.getpid()
        self._http = _DrainingConnection(H2Configuration(client_side=True))
        self._http.local_settings = Settings(
            initial_values={
                SettingCodes.INITIAL_WINDOW_SIZE: _WINDOW_BYTES,
                SettingCodes.ENABLE_PUSH: 0,
            }
        )
        self._http.initiate_connection()
        self._http.increment_flow_control_window(_WINDOW_BYTES)
        self._unsent = bytearray()
        self._streams: dict[int, Stream] = {}
        self._handshake_deadline = time.monotonic() + CONNECT_SECONDS
        self._has_heard = False
        self.is_draining = False

    async def send(self, method: str, request: bytes, route: str) -> "Stream":
        """Begins a request. It travels while `receive` or `advance` is awaited."""
        headers = [
            (":method", "POST"),
            (":scheme", self._address.scheme),
            (":authority", self._address.authority),
            (":path", f"/wavesmith.v1.Compiler/{method}"),
            ("content-type", "application/grpc"),
            ("te", "trailers"),
        ]
        if self._token:
            # h2 marks this header as never to be indexed.
            headers.append(("authorization", f"Bearer {self._token}"))
        if route:
            headers.append(("wavesmith-route", route))
        compress = self._address.is_tcp and len(request) >= _COMPRESS_FROM_BYTES
        if compress:
            request = await self._gzip(request)
            headers.append(("grpc-encoding", "gzip"))
        if (seconds := self._waiter.remaining()) < _LONGEST_TIMEOUT_SECONDS:
            headers.append(("grpc-timeout", f"{math.ceil(seconds * 1000)}m"))
        hidden = _is_encoding_token.set(bool(self._token))
        try:
            body = _PREFIX.pack(compress, len(request)) + request
            stream = Stream(self._http.get_next_available_stream_id(), body)
            self._http.send_headers(stream.id, headers)
        except H2Error as error:
            raise self._lost(str(error)) from None
        finally:
            _is_encoding_token.reset(hidden)
        self._streams[stream.id] = stream
        return stream

    async def receive(self, stream: "Stream") -> bytes | None:
        """The next message of the reply, or None once the reply has ended well."""
        while not stream.has_news:
            await self.advance()
        if stream.messages:
            return stream.messages.popleft()
        if stream.fault:
            raise stream.fault
        self._check_status(stream.headers)
        return None

    async def advance(self, limit: float = math.inf) -> None:
        """Sends and receives what it can, waiting up to `limit` seconds for the chance."""
        try:
            if os.getpid() != self._owner:
                raise OSError("it belongs to the parent process")
            if self._tls and not self._tls.is_ready:
                limit = min(limit, self._handshake_deadline - time.monotonic())
                if time.monotonic() >= self._handshake_deadline:
                    raise OSError("the TLS handshake timed out")
            self._write()
            await self._waiter.ready(
                self._socket, write=self._can_write(), limit=max(limit, 0)
            )
            self._read()
        except (OSError, H2Error) as error:
            self._break(self._lost(str(error) or type(error).__name__))
        except WavesmithError as error:
            self._break(error)

    def close(self) -> None:
        """Also cancels the request."""
        # Closing alone would not reach the server while a forked child holds the socket.
        if os.getpid() == self._owner:
            with contextlib.suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)
        self._socket.close()

    async def _gzip(self, data: bytes) -> bytes:
        compressor = zlib.compressobj(1, wbits=16 + zlib.MAX_WBITS)
        parts = []
        for start in range(0, len(data), _CHUNK_BYTES):
            parts.append(compressor.compress(data[start : start + _CHUNK_BYTES]))
            await self._waiter.sleep(0)
        return b"".join([*parts, compressor.flush()])

    def _write(self) -> None:
        data = bytearray()
        if not self._tls or self._tls.is_ready:
            data += self._http.data_to_send()
            for stream in self._streams.values():
                while (size := self._frame_size(stream)) and len(self._unsent) + len(
                    data
                ) < _CHUNK_BYTES:
                    frame, stream.upload = stream.upload[:size], stream.upload[size:]
                    self._http.send_data(
                        stream.id, bytes(frame), end_stream=not stream.upload
                    )
                    data += self._http.data_to_send()
        self._unsent += self._tls.encrypt(bytes(data)) if self._tls else data
        if self._unsent:
            # A server that has hung up may have said why first, so it is the read that fails.
            with contextlib.suppress(BlockingIOError, ConnectionError):
                del self._unsent[: self._socket.send(self._unsent, socket.MSG_NOSIGNAL)]

    def _frame_size(self, stream: "Stream") -> int:
        """How much of the request may go now."""
        if not stream.upload or (self._tls and not self._tls.is_ready):
            return 0
        window = self._http.local_flow_control_window(stream.id)
        return max(0, min(window, self._http.max_outbound_frame_size))

    def _can_write(self) -> bool:
        return bool(self._unsent) or any(map(self._frame_size, self._streams.values()))

    def _read(self) -> None:
        try:
            data = self._socket.recv(_CHUNK_BYTES)
        except BlockingIOError:
            return
        if not data:
            raise OSError("the server closed it")
        is_first, self._has_heard = not self._has_heard, True
        if self._tls:
            data = self._tls.decrypt(data)
        elif is_first and (reason := _OTHER_PROTOCOLS.get(data[:2])):
            raise HandshakeFailed(f"cannot talk to {self._address}: {reason}")
        for event in self._http.receive_data(data):
            self._handle(event)

    def _handle(self, event: events.Event) -> None:
        if isinstance(event, events.ConnectionTerminated):
            last = 0 if event.error_code else event.last_stream_id or 0
            self._break(self._lost("the server is going away"), after=last)
            return
        if isinstance(event, events.DataReceived):
            self._http.acknowledge_received_data(
                event.flow_controlled_length, event.stream_id
            )
        if (stream := self._streams.get(getattr(event, "stream_id", 0))) is None:
            return
        if isinstance(event, events.ResponseReceived | events.TrailersReceived):
            for name, value in event.headers:
                stream.headers[name.decode("latin-1")] = value.decode("latin-1")
        elif isinstance(event, events.DataReceived):
            stream.add(event.data)
        elif isinstance(event, events.StreamEnded):
            stream.ended = True
            del self._streams[stream.id]
            if stream.upload:
                # Answered before it was all sent. Left open, it would count against the limit.
                with contextlib.suppress(H2Error):
                    self._http.reset_stream(stream.id)
        elif isinstance(event, events.StreamReset):
            stream.fault = self._lost(
                f"the server reset the stream (code {event.error_code})"
            )
            del self._streams[stream.id]

    def _break(self, fault: WavesmithError, after: int = 0) -> None:
        """Takes no more requests, and fails those whose stream comes `after` that one."""
        self.is_draining = True
        for number in [number for number in self._streams if number > after]:
            self._streams.pop(number).fault = fault

    def _check_status(self, headers: dict[str, str]) -> None:
        status = headers.get("grpc-status", "")
        if status == "0":
            return
        if not status.isdecimal():
            raise self._not_grpc(headers)
        code = int(status)
        if code == _DEADLINE_EXCEEDED or (
            code == _CANCELLED and not self._waiter.has_time_for(0)
        ):
            raise self._waiter.exceeded()
        message = unquote(headers.get("grpc-message", ""))
        try:
            details = binascii.a2b_base64(
                headers.get("grpc-status-details-bin", "") + "=="
            )
        except ValueError:
            details = b""
        retry_after = _wire.retry_delay(details)
        if code == _UNAVAILABLE and retry_after is None:
            # Wavesmith's own always has a delay, so this is a proxy with no server behind it.
            raise self._no_replica(printable(message))
        if code == _UNAUTHENTICATED:
            advice = (
                "check the token in"
                if self._token
                else "no token was sent; give one with"
            )
            message += (
                f"; {advice} WAVESMITH_TOKEN, WAVESMITH_TOKEN_FILE or Access(token=)"
            )
        raise ServerError(message, code, retry_after, headers.get("x-request-id", ""))

    def _not_grpc(self, headers: dict[str, str]) -> WavesmithError:
        status = headers.get(":status", "")
        reason = f"a proxy answered with HTTP status {printable(status)}"
        if status == "503":
            return self._no_replica(reason)
        if status in ("502", "504"):
            return self._lost(reason)
        if status in _HTTP_CODES:
            return ServerError(
                reason, _HTTP_CODES[status], 0.0 if status == "429" else None
            )
        if headers.get("content-type", "").startswith("application/grpc"):
            return self._lost("the reply was cut short")
        return ServerError(f"the reply is not gRPC (HTTP status {status})", _UNKNOWN)

    def _no_replica(self, reason: str) -> ServerUnavailable:
        return ServerUnavailable(
            f"no server behind {self._address}: {reason}", RETRIES_IN_OUTAGE
        )

    def _lost(self, reason: str) -> ServerUnavailable:
        is_tcp = self._address.is_tcp
        if is_tcp and not self._has_heard:
            other = "http" if self._tls else "https"
            reason += f"; it never answered, so the address may need {other}://"
        return ServerUnavailable(
            f"lost the connection to {self._address}: {reason}",
            _RETRIES_AFTER_NETWORK_LOSS if is_tcp else _RETRIES_AFTER_LOSS,
        )


class _DrainingConnection(H2Connection):
    """A server that is stopping sends GOAWAY and then finishes its requests, while h2 takes that
    frame for the end and refuses all that follow."""

    def _receive_goaway_frame(
        self, frame: GoAwayFrame
    ) -> tuple[list[Frame], list[events.Event]]:
        event = events.ConnectionTerminated()
        event.error_code = frame.error_code
        event.last_stream_id = frame.last_stream_id
        return [], [event]


class Stream:
    """One request and as much of its reply as has come."""

    def __init__(self, id: int, upload: bytes) -> None:
        self.id = id
        self.upload = memoryview(upload)
        self.headers: dict[str, str] = {}
        self.messages: deque[bytes] = deque()
        self.ended = False
        self.fault: WavesmithError | None = None
        self._partial = bytearray()

    @property
    def has_news(self) -> bool:
        """Whether `Connection.receive` would not wait."""
        return bool(self.messages or self.ended or self.fault)

    def add(self, data: bytes) -> None:
        if self.headers.get(":status") != "200":
            return
        self._partial += data
        while len(self._partial) >= _PREFIX.size:
            end = _PREFIX.size + _PREFIX.unpack_from(self._partial)[1]
            if len(self._partial) < end:
                return
            self.messages.append(bytes(memoryview(self._partial)[_PREFIX.size : end]))
            del self._partial[:end]
