"""MCP reads in a closed loop. One thread on epoll, parsing little, costs little beyond its system calls."""

import re
import select
import socket
import time
from collections.abc import Callable
from dataclasses import dataclass

from wire import PATIENCE_S, Mcp, WrongAnswer, body_of, expect


@dataclass(frozen=True)
class Read:
    connect: Callable[[], Mcp]
    tool: str
    arguments: object
    # What only a reply with the reading has in it.
    reading: re.Pattern[bytes]


@dataclass(frozen=True)
class Load:
    seconds_each: list[float]
    per_second: float
    # Of one core. Near 1, the generator was the limit.
    generator_busy: float


@dataclass(slots=True)
class Client:
    link: socket.socket
    before_id: bytes
    after_id: bytes
    id: int = Mcp.FIRST_ID
    sent: float = 0.0
    received: bytes = b""

    def send(self) -> None:
        self.id += 1
        self.received = b""
        request = b"%b%d%b" % (self.before_id, self.id, self.after_id)
        self.sent = time.monotonic()
        self.link.sendall(request)


def generate(read: Read, count: int, seconds: float) -> Load:
    """Fails unless each reply is a success, with its request's id and the reading."""
    clients: dict[int, Client] = {}
    times: list[float] = []
    with select.epoll() as epoll:
        for _ in range(count):
            mcp = read.connect()
            before, _, after = mcp.request(read.tool, read.arguments).rpartition(b"%d" % Mcp.FIRST_ID)
            # With a timeout, Python would poll before every call.
            mcp.http.link.settimeout(None)
            epoll.register(mcp.http.link, select.EPOLLIN)
            clients[mcp.http.link.fileno()] = Client(mcp.http.link, before, after)

        began, used = time.monotonic(), time.process_time()
        for client in clients.values():
            client.send()
        while clients:
            ready = epoll.poll(PATIENCE_S, count)
            expect(ready, "no reply came")
            for descriptor, _ in ready:
                client = clients[descriptor]
                more = client.link.recv(1 << 14)
                now = time.monotonic()
                client.received += more
                if (body := body_of(client.received)) is None:
                    expect(more, "the server hung up")
                    continue
                if b"%d" % client.id not in body or not read.reading.search(body):
                    raise WrongAnswer(body)
                times.append(now - client.sent)
                if now - began < seconds:
                    client.send()
                else:
                    clients.pop(descriptor).link.close()
    elapsed = time.monotonic() - began
    return Load(times, len(times) / elapsed, (time.process_time() - used) / elapsed)
