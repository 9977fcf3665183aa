"""A model server that says what a test tells it to, when the test tells it."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from queue import Queue
from threading import Thread

from .headgate import Json
from .local import LOOPBACK, PATIENCE


class Model:
    """It speaks OpenAI's chat completions. A request waits for the next turn to be given."""

    def __init__(self) -> None:
        self.url = ""
        self.requests: list[Json] = []
        self.turns: Queue[Json] = Queue()

    def say(self, text: str) -> None:
        self.turns.put({"message": {"role": "assistant", "content": text}, "finish_reason": "stop"})

    def call(self, tool: str, arguments: Json) -> None:
        function = {"name": tool, "arguments": json.dumps(arguments)}
        calls = [{"id": tool, "type": "function", "function": function}]
        self.turns.put({"message": {"role": "assistant", "tool_calls": calls}, "finish_reason": "tool_calls"})


@contextmanager
def scripted_model() -> Iterator[Model]:
    model = Model()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            model.requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            body = json.dumps({"choices": [model.turns.get(timeout=PATIENCE)]}).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    with ThreadingHTTPServer((LOOPBACK, 0), Handler) as server:
        model.url = f"http://{LOOPBACK}:{server.server_port}/v1"
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield model
        finally:
            server.shutdown()
