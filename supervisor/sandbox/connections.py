"""Accepts a sandbox's connections, and joins each to another, in threads."""

import socket
import time
from collections.abc import Callable
from contextlib import suppress
from threading import BoundedSemaphore, Thread

_MOST_AT_ONCE = 256


def in_background(work: Callable[..., object], *arguments: object) -> Thread:
    (thread := Thread(target=work, args=arguments, daemon=True)).start()
    return thread


def serve(listener: socket.socket, answer: Callable[[socket.socket], None]) -> None:
    room = BoundedSemaphore(_MOST_AT_ONCE)

    def one(connection: socket.socket) -> None:
        try:
            with connection, suppress(OSError):
                answer(connection)
        finally:
            room.release()

    def accept() -> None:
        while room.acquire():
            try:
                in_background(one, listener.accept()[0])
            except OSError:  # No descriptor is free just now.
                room.release()
                time.sleep(0.1)

    in_background(accept)


def join(inside: socket.socket, outside: socket.socket) -> None:
    """Until the outside has said all."""
    inside.settimeout(None)
    outside.settimeout(None)
    sending = in_background(_copy, inside, outside)
    _copy(outside, inside)
    with suppress(OSError):
        inside.shutdown(socket.SHUT_RDWR)
    with suppress(OSError):
        outside.shutdown(socket.SHUT_RDWR)
    sending.join()


def _copy(source: socket.socket, target: socket.socket) -> None:
    with suppress(OSError):
        while data := source.recv(2**16):
            target.sendall(data)
    with suppress(OSError):
        target.shutdown(socket.SHUT_WR)
