"""gRPC over one HTTP/2 connection, one request at a time.

A connection lasts for one of the client's calls. So threads and forked children share nothing, and
no idle connection, deaf to pings, holds up a server that is stopping.
"""

import binascii
import contextlib
import math
import os
import socket
import struct
import zlib
from collections import deque
from urllib.parse import unquote

from h2 import events
from h2.config import H2Configuration
from h2.connection import H2Connection
from h2.exceptions import H2Error
from h2.settings import SettingCodes, Settings
from hyperframe.frame import Frame, GoAwayFrame

from . import _wire
from ._address import Address
from ._errors import ServerError, ServerUnavailable
from ._replies import printable
from ._waiting import Waiter

_PREFIX = struct.Struct(">BI")
_WINDOW_BYTES = 16 << 20
_CHUNK_BYTES = 256 << 10
_COMPRESS_FROM_BYTES = 64 << 10
# grpc-timeout has room for eight digits.
_LONGEST_TIMEOUT_SECONDS = 99_999
_CANCELLED, _UNKNOWN, _DEADLINE_EXCEEDED, _UNAVAILABLE = 1, 2, 4, 14


class Connection:
    def __init__(self, address: Address, sock: socket.socket, waiter: Waiter) -> None:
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
        self._stream = _Stream(0, b"")
        self.is_draining = False

    async def send(self, method: str, request: bytes) -> None:
        """Begins a request. It travels while `receive` is awaited."""
        headers = [
            (":method", "POST"),
            (":scheme", "http"),
            (":authority", self._address.authority),
            (":path", f"/wavesmith.v1.Compiler/{method}"),
            ("content-type", "application/grpc"),
            ("te", "trailers"),
        ]
        compress = self._address.is_tcp and len(request) >= _COMPRESS_FROM_BYTES
        if compress:
            request = await self._gzip(request)
            headers.append(("grpc-encoding", "gzip"))
        if (seconds := self._waiter.remaining()) < _LONGEST_TIMEOUT_SECONDS:
            headers.append(("grpc-timeout", f"{math.ceil(seconds * 1000)}m"))
        try:
            body = _PREFIX.pack(compress, len(request)) + request
            self._stream = _Stream(self._http.get_next_available_stream_id(), body)
            self._http.send_headers(self._stream.id, headers)
        except H2Error as error:
            raise self._lost(str(error)) from None

    async def receive(self) -> bytes | None:
        """The next message of the reply, or None once the reply has ended well."""
        if os.getpid() != self._owner:
            raise self._lost("it belongs to the parent process")
        stream = self._stream
        while not stream.messages and not stream.ended:
            if stream.fault:
                raise self._lost(stream.fault)
            try:
                self._write()
                await self._waiter.ready(self._socket, write=self._can_write())
                self._read()
            except (OSError, H2Error) as error:
                stream.fault = str(error) or type(error).__name__
        if stream.messages:
            return stream.messages.popleft()
        self._check_status(stream.headers)
        return None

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
        http, stream = self._http, self._stream
        while stream.upload and len(self._unsent) < _CHUNK_BYTES:
            size = min(
                http.local_flow_control_window(stream.id), http.max_outbound_frame_size
            )
            if size <= 0:
                break
            frame, stream.upload = stream.upload[:size], stream.upload[size:]
            http.send_data(stream.id, bytes(frame), end_stream=not stream.upload)
            self._unsent += http.data_to_send()
        self._unsent += http.data_to_send()
        if self._unsent:
            # A server that has hung up may have said why first, so it is the read that fails.
            with contextlib.suppress(BlockingIOError, BrokenPipeError):
                del self._unsent[: self._socket.send(self._unsent, socket.MSG_NOSIGNAL)]

    def _can_write(self) -> bool:
        stream = self._stream
        if self._unsent:
            return True
        return (
            bool(stream.upload) and self._http.local_flow_control_window(stream.id) > 0
        )

    def _read(self) -> None:
        try:
            data = self._socket.recv(_CHUNK_BYTES)
        except BlockingIOError:
            return
        stream = self._stream
        if not data:
            stream.fault = "the server closed it"
        for event in self._http.receive_data(data):
            if isinstance(event, events.ConnectionTerminated):
                self.is_draining = True
                if event.error_code or (event.last_stream_id or 0) < stream.id:
                    stream.fault = "the server is going away"
            elif getattr(event, "stream_id", None) != stream.id:
                continue
            elif isinstance(event, events.ResponseReceived | events.TrailersReceived):
                for name, value in event.headers:
                    stream.headers[name.decode("latin-1")] = value.decode("latin-1")
            elif isinstance(event, events.DataReceived):
                self._http.acknowledge_received_data(
                    event.flow_controlled_length, stream.id
                )
                stream.add(event.data)
            elif isinstance(event, events.StreamEnded):
                stream.ended = True
            elif isinstance(event, events.StreamReset):
                stream.fault = f"the server reset the stream (code {event.error_code})"

    def _check_status(self, headers: dict[str, str]) -> None:
        status = headers.get("grpc-status", "")
        if status == "0":
            return
        if not status.isdecimal():
            http_status = headers.get(":status")
            if http_status in ("429", "502", "503", "504"):
                raise self._lost(f"a proxy answered with HTTP status {http_status}")
            raise ServerError(
                f"the reply is not gRPC (HTTP status {http_status})", _UNKNOWN
            )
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
            raise self._lost(printable(message))
        raise ServerError(message, code, retry_after)

    def _lost(self, reason: str) -> ServerUnavailable:
        return ServerUnavailable(f"lost the connection to {self._address}: {reason}")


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


class _Stream:
    """One request and as much of its reply as has come."""

    def __init__(self, id: int, upload: bytes) -> None:
        self.id = id
        self.upload = memoryview(upload)
        self.headers: dict[str, str] = {}
        self.messages: deque[bytes] = deque()
        self.ended = False
        self.fault = ""
        self._partial = bytearray()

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
