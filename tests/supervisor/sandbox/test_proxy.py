"""Which hosts a sandbox reaches, and how `[sandbox]` names them."""

import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from heeler.recovery.errors import BadInput
from heeler.supervisor import config
from heeler.supervisor.sandbox import proxy


def test_a_domain_allows_only_what_it_names():
    names = ["Example.test", "*.cdn.test", "db.test:5432"]
    allowed = ["example.test:443", "example.test:22", "a.b.cdn.test:80", "db.test:5432"]
    denied = ["www.example.test:443", "cdn.test:443", "evilcdn.test:443", "db.test:443"]
    asked = {each: each.partition(":") for each in allowed + denied}
    found = [key for key, (host, _, port) in asked.items() if proxy.allows(names, host, int(port))]
    assert found == allowed


@pytest.mark.parametrize(
    "line",
    ['domains = ["https://example.test/"]', 'write = ["cache"]', 'env = ["A=b"]', "allways = true"],
)
def test_a_mistake_is_refused_with_its_line(tmp_path, line):
    (file := tmp_path / "config.toml").write_text(f"[sandbox]\n{line}\n")
    with pytest.raises(BadInput, match=r"config\.toml:2"):
        config.load(file)


def test_it_tunnels_through_the_users_proxy_and_cannot_be_given_another_host():
    inside, keepers = socket.socketpair()
    with (
        inside,
        keepers,
        socket.create_server(("127.0.0.1", 0)) as users,
        ThreadPoolExecutor() as pool,
    ):
        upstream = {"https": f"http://me:word@127.0.0.1:{users.getsockname()[1]}"}
        users.settimeout(40)
        pool.submit(proxy.Proxy(["example.test"], upstream).answer, keepers)
        inside.sendall(b"GET http://example.test/a?b HTTP/1.1\r\nHost: other.test\r\n\r\n")
        with users.accept()[0] as tunnel, tunnel.makefile("rb") as lines:
            asked = b"".join(iter(lines.readline, b"\r\n"))
            tunnel.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            passed = b"".join(iter(lines.readline, b"\r\n"))
            tunnel.sendall(b"The page")
        assert asked.startswith(b"CONNECT example.test:80 ")
        assert b"Basic bWU6d29yZA==" in asked
        assert passed == b"GET /a?b HTTP/1.1\r\nHost: example.test\r\nConnection: close\r\n"
        assert inside.recv(100) == b"The page"
