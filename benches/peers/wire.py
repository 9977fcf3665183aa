"""The clients: blocking sockets and requests made beforehand, so that they add little to a timing."""

import json
import re
import socket
from collections.abc import Mapping
from typing import Any

HOST = "127.0.0.1"
PATIENCE_S = 30
MCP_VERSION = "2025-11-25"
JSON = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
FORM = {"Content-Type": "application/x-www-form-urlencoded"}
CONTENT_LENGTH = re.compile(rb"\r\ncontent-length: *(\d+)", re.IGNORECASE)

Headers = Mapping[str, str]


class WrongAnswer(Exception):
    pass


def expect(holds: object, answer: object) -> None:
    if not holds:
        raise WrongAnswer(answer)


def connect(port: int) -> socket.socket:
    link = socket.create_connection((HOST, port), PATIENCE_S)
    link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return link


def body_of(received: bytes) -> bytes | None:
    """None until the whole response is there."""
    end = received.find(b"\r\n\r\n")
    if end < 0:
        return None
    length = CONTENT_LENGTH.search(received, 0, end)
    if length is None or received[9] not in b"23":
        raise WrongAnswer(received)
    return received[end + 4 :] if len(received) - end - 4 == int(length[1]) else None


class Http:
    """One connection, which stays open."""

    def __init__(self, port: int, headers: Headers) -> None:
        self.link = connect(port)
        self.headers = {"Host": f"{HOST}:{port}", **headers}
        self.last_response = b""

    def request(self, path: str, body: str | None = None) -> bytes:
        data = (body or "").encode()
        headers = self.headers | {"Content-Length": str(len(data))}
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        return f"{'GET' if body is None else 'POST'} {path} HTTP/1.1\r\n{lines}\r\n".encode() + data

    def exchange(self, request: bytes) -> bytes:
        self.link.sendall(request)
        self.last_response = b""
        while (body := body_of(self.last_response)) is None:
            more = self.link.recv(1 << 16)
            expect(more, "the server hung up")
            self.last_response += more
        return body

    def json(self, path: str, body: object = None) -> Any:
        return json.loads(self.exchange(self.request(path, None if body is None else json.dumps(body))))


class Mcp:
    """Streamable HTTP, to a server that keeps no sessions and answers in JSON."""

    # Every id has as many digits, so that one can be swapped for another in a request that is ready.
    FIRST_ID = 1_000_000_000

    def __init__(self, port: int, path: str, headers: Headers) -> None:
        self.http, self.path = Http(port, {**JSON, **headers}), path
        us = {"name": "benchmark", "version": "1"}
        hello = {"protocolVersion": MCP_VERSION, "capabilities": {}, "clientInfo": us}
        welcome = self.http.exchange(self._request("initialize", hello))
        expect(json.loads(welcome)["result"]["protocolVersion"] == MCP_VERSION, welcome)
        self.http.headers["MCP-Protocol-Version"] = MCP_VERSION
        self.http.exchange(self.http.request(path, '{"jsonrpc":"2.0","method":"notifications/initialized"}'))

    def _request(self, method: str, params: object) -> bytes:
        message = {"jsonrpc": "2.0", "id": self.FIRST_ID, "method": method, "params": params}
        return self.http.request(self.path, json.dumps(message))

    def request(self, tool: str, arguments: object) -> bytes:
        return self._request("tools/call", {"name": tool, "arguments": arguments})

    def call(self, tool: str, arguments: object) -> Any:
        reply = json.loads(self.http.exchange(self.request(tool, arguments)))
        expect("result" in reply and not reply["result"].get("isError"), reply)
        return reply["result"]


class WebSocket:
    """JSON messages, each in one frame."""

    def __init__(self, port: int, path: str) -> None:
        upgrade = {"Connection": "Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Version": "13"}
        http = Http(port, upgrade | {"Sec-WebSocket-Key": "A" * 22 + "=="})
        self.link, self.input = http.link, http.link.makefile("rb")
        self.link.sendall(http.request(path))
        status = self.input.readline()
        expect(b" 101 " in status, status)
        while self.input.readline().strip():
            pass

    @staticmethod
    def frame(message: object) -> bytes:
        """Masked with zeros."""
        text = json.dumps(message).encode()
        length = bytes([0x80 | len(text)]) if len(text) < 126 else b"\xfe" + len(text).to_bytes(2)
        return b"\x81" + length + bytes(4) + text

    def receive(self) -> Any:
        kind, length = self.input.read(2)
        payload = self.input.read(int.from_bytes(self.input.read(2)) if length == 126 else length)
        expect(kind == 0x81, payload)
        return json.loads(payload)

    def exchange(self, frame: bytes) -> Any:
        self.link.sendall(frame)
        return self.receive()
