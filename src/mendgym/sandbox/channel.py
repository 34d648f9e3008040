"""Messages over a socket. They are JSON, so that reading a hostile one runs nothing."""

import json
import socket
from typing import Any

_HEADER_BYTES = 4
_LARGEST = 2**26


class ChannelError(Exception):
    """The other end is gone, or sent something that is not a message."""


class Channel:
    def __init__(self, connection: socket.socket) -> None:
        self.connection = connection

    def send(self, message: Any) -> None:
        body = json.dumps(message, separators=(",", ":"), check_circular=False).encode()
        try:
            self.connection.sendall(len(body).to_bytes(_HEADER_BYTES) + body)
        except OSError as error:
            raise ChannelError(f"cannot send: {error}") from error

    def receive(self) -> Any:
        size = int.from_bytes(self._read(_HEADER_BYTES))
        if size > _LARGEST:
            raise ChannelError("the message is too large")
        try:
            return json.loads(self._read(size).decode())
        except (ValueError, RecursionError) as error:
            raise ChannelError("the message is not JSON") from error

    def _read(self, size: int) -> bytes:
        """Never reads ahead: descriptors may be attached to whatever follows."""
        parts = []
        while size:
            try:
                part = self.connection.recv(min(size, 2**20))
            except OSError as error:
                raise ChannelError(f"cannot receive: {error}") from error
            if not part:
                raise ChannelError("the other end is closed")
            parts.append(part)
            size -= len(part)
        return b"".join(parts)
