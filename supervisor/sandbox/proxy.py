"""A sandbox's only way to the network: an HTTP proxy that lets the allowed domains through."""

import re
import socket
from collections.abc import Mapping, Sequence

from .connections import join

LOOPBACK = ("localhost", "127.0.0.1")

_SECONDS, _LONGEST_HEAD, _MOST_NOTED = 30, 2**16, 20
_REQUEST = (
    rb"(?P<method>[A-Z]+) (?:http://)?(?P<host>[\w.-]+|\[[\da-fA-F:]+\])(?::(?P<port>\d{1,5}))?"
    rb"(?P<path>[/?]\S*)? (?P<version>HTTP/1\.[01])"
)
_FOR_THIS_HOP = (b"proxy-", b"connection:", b"keep-alive:", b"host:")


def _parts(domain: str) -> tuple[str, int | None]:
    host, _, port = domain.lower().rpartition(":")
    return (host, int(port)) if port.isdecimal() and host else (domain.lower(), None)


def allows(domains: Sequence[str], host: str, port: int) -> bool:
    for name, only in map(_parts, domains):
        below = name.startswith("*") and host.endswith(name[1:])
        same = name == host or (name in LOOPBACK and host in LOOPBACK)
        if (same or below) and only in (None, port):
            return True
    return False


def local_ports(domains: Sequence[str]) -> list[int]:
    """This machine's, which are also reached directly. Only root can listen on a low one."""
    ports = (port for name, port in map(_parts, domains) if name in LOOPBACK and port)
    return sorted({port for port in ports if port >= 1024})


def variables(domains: Sequence[str]) -> dict[str, str]:
    """A server that was started inside is reached directly, unless loopback means the machine's."""
    local = (port for name, port in map(_parts, domains) if name in LOOPBACK)
    direct = "" if any((port or 0) < 1024 for port in local) else ",".join((*LOOPBACK, "::1"))
    return {"no_proxy": direct, "NO_PROXY": direct, "NODE_USE_ENV_PROXY": "1"}


def refusal(domain: str) -> str:
    return f'The sandbox denied {domain}. To allow it, add to [sandbox]: domains = ["{domain}"]'


def forward(port: int, inside: socket.socket) -> None:
    with socket.create_connection(("localhost", port), _SECONDS) as outside:
        join(inside, outside)


class Proxy:
    def __init__(self, domains: Sequence[str], upstream: Mapping[str, str]) -> None:
        self._domains = domains
        self._upstream = upstream
        self.denied: dict[str, None] = {}

    def answer(self, inside: socket.socket) -> None:
        inside.settimeout(_SECONDS)
        (first, *headers), rest = _head(inside)
        if not (asked := re.fullmatch(_REQUEST, first)) or int(asked["port"] or 0) > 65535:
            _reply(inside, "400 Bad Request", "The sandbox's proxy takes HTTP and CONNECT.")
            return
        host, port = asked["host"].decode().lower().rstrip("."), int(asked["port"] or 80)
        if not allows(self._domains, host, port):
            domain = host if port in (80, 443) else f"{host}:{port}"
            if len(self.denied) < _MOST_NOTED:
                self.denied[domain] = None
            _reply(inside, "403 Forbidden", refusal(domain))
            return
        try:
            outside = self._connect(host, port)
        except (OSError, ValueError) as error:
            _reply(inside, "502 Bad Gateway", f"{host}:{port} cannot be reached: {error}")
            return
        with outside:
            if asked["method"] == b"CONNECT":
                inside.sendall(b"HTTP/1.1 200 Connection established\r\n\r\n")
            else:
                outside.sendall(_for_the_server(asked, headers))
            outside.sendall(rest)
            join(inside, outside)

    def _connect(self, host: str, port: int) -> socket.socket:
        proxy = self._upstream.get("https") or self._upstream.get("http")
        listed = (each.strip().lstrip("*.") for each in self._upstream.get("no", "").split(","))
        direct = [*LOOPBACK, *(form for each in listed if each for form in (each, f"*.{each}"))]
        if proxy and self._upstream.get("no") != "*" and not allows(direct, host, port):
            return _tunnel(proxy, host, port)
        return socket.create_connection((host.strip("[]"), port), _SECONDS)


def _head(connection: socket.socket) -> tuple[list[bytes], bytes]:
    data = b""
    while b"\r\n\r\n" not in data:
        if len(data) > _LONGEST_HEAD or not (more := connection.recv(2**14)):
            raise ConnectionError("its request has no end")
        data += more
    head, _, rest = data.partition(b"\r\n\r\n")
    return head.split(b"\r\n"), rest


def _for_the_server(asked: re.Match[bytes], headers: list[bytes]) -> bytes:
    """One request a connection, since the client may mean its next for another host."""
    path = b"/" + (asked["path"] or b"").removeprefix(b"/")
    host = b":".join(filter(None, asked.group("host", "port")))
    kept = (each for each in headers if not each.lower().startswith(_FOR_THIS_HOP))
    first = b" ".join((asked["method"], path, asked["version"]))
    return b"\r\n".join((first, b"Host: " + host, *kept, b"Connection: close", b"", b""))


def _tunnel(proxy: str, host: str, port: int) -> socket.socket:
    """Also for plain HTTP, or a second request could name any host to the user's proxy."""
    from base64 import b64encode
    from http.client import HTTPConnection
    from urllib.parse import unquote, urlsplit

    url = urlsplit(proxy if "://" in proxy else f"http://{proxy}")
    login = b64encode(unquote(f"{url.username}:{url.password or ''}").encode()).decode()
    connection = HTTPConnection(url.hostname or "", url.port, timeout=_SECONDS)
    headers = {"Proxy-Authorization": f"Basic {login}"} if url.username else {}
    connection.set_tunnel(host, port, headers)
    connection.connect()
    return connection.sock


def _reply(connection: socket.socket, status: str, text: str) -> None:
    body = f"{text}\n".encode()
    head = f"HTTP/1.1 {status}\r\nContent-Length: {len(body)}\r\nConnection: close\r\n\r\n"
    connection.sendall(head.encode() + body)
