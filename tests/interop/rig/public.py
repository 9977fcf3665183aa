"""Public mode, with a model whose every move the test makes."""

import json
import queue
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from .headgate import Headgate, Json
from .local import LOOPBACK, PATIENCE

SITE = 'name = "Test"\ntimezone = "UTC"\n'


class Model:
    """An OpenAI-compatible server."""

    def __init__(self, headgate: Headgate) -> None:
        self.headgate = headgate
        self.requests: queue.Queue[Json] = queue.Queue()
        self.messages: queue.Queue[Json] = queue.Queue()

    @contextmanager
    def question(self) -> Iterator[list[str]]:
        """One request in public mode. Gives the names of its tools."""
        with ThreadPoolExecutor() as pool:
            asked = pool.submit(self.headgate.run, "ask", "--public", "Go.")
            try:
                yield [
                    tool["function"]["name"] for tool in self.requests.get(timeout=PATIENCE).get("tools", [])
                ]
            finally:
                self.messages.put({"role": "assistant", "content": "Done."})
            assert "Done." in asked.result()

    def call(self, tool: str, **arguments: object) -> str:
        function = {"name": tool, "arguments": json.dumps(arguments)}
        self.messages.put({"role": "assistant", "tool_calls": [{"type": "function", "function": function}]})
        result: str = self.requests.get(timeout=PATIENCE)["messages"][-1]["content"]
        return result

    def json(self, tool: str, **arguments: object) -> Any:
        return json.loads(self.call(tool, **arguments))


@contextmanager
def with_model(headgate: Headgate) -> Iterator[Model]:
    """Starts the daemon, with the assistant running."""
    model = Model(headgate)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            model.requests.put(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            choice = {"message": model.messages.get(timeout=PATIENCE), "finish_reason": "stop"}
            self.send_response_only(200)
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [choice]}).encode())

    with ThreadingHTTPServer((LOOPBACK, 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://{LOOPBACK}:{server.server_port}/v1"
        headgate.run("init", "--site", headgate.file_of(SITE))
        headgate.start()
        calls: dict[str, Json] = {
            "save_ai_entry": {"name": "Test", "provider": "openai", "model": "test", "url": url},
            "create_ai_agent": {"name": "Test", "entry_id": "Test"},
            "activate_ai_agent": {"agent_id": "Test", "active": True},
            "set_assistant": {"enabled": True, "running": True},
        }
        for tool, arguments in calls.items():
            headgate.run("call", tool, json.dumps(arguments))
        try:
            yield model
        finally:
            server.shutdown()
