"""The binary under test: its commands, its daemon and the administrator's socket."""

import json
import os
import signal
import socket
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .local import LOOPBACK, PATIENCE, kill, wait_for, wait_until_listening

Json = dict[str, Any]


class Headgate:
    def __init__(self, folder: Path, port: int) -> None:
        self.binary = os.environ["HEADGATE_BINARY"]
        self.port = port
        self.url = f"http://{LOOPBACK}:{port}"
        self._data = folder / "data"
        self._site_file = folder / "site.toml"
        self._daemon: subprocess.Popen[bytes] | None = None
        self.environment = {"HEADGATE_DATA": str(self._data)}

    def attempt(self, *arguments: str, input: str = "") -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [self.binary, *arguments],
            env=self.environment,
            input=input,
            capture_output=True,
            encoding="utf-8",
            timeout=PATIENCE,
        )

    def run(self, *arguments: str, input: str = "") -> str:
        """What a command that must succeed prints."""
        done = self.attempt(*arguments, input=input)
        assert done.returncode == 0, f"headgate {arguments}: {done.stdout}{done.stderr}"
        return done.stdout

    def json(self, *arguments: str) -> Any:
        return json.loads(self.run(*arguments, "--json"))

    def file_of(self, site: str) -> str:
        self._site_file.write_text(site, encoding="utf-8")
        return str(self._site_file)

    def create_key(self, name: str = "assistant") -> str:
        return self.run("key", "create", "--user", "admin", "--name", name).strip()

    def start(self) -> None:
        command = [self.binary, "run", "--listen", f"{LOOPBACK}:{self.port}"]
        self._daemon = subprocess.Popen(command, env=self.environment, stdin=subprocess.DEVNULL)
        wait_until_listening(self._daemon, self.port)

    def start_demo(self) -> str:
        """The simulated nursery, with its history, records and jobs. Gives the line about its chat page."""
        command = [self.binary, "demo", "--listen", f"{LOOPBACK}:{self.port}"]
        self._daemon = subprocess.Popen(
            command, env=self.environment, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE
        )
        assert self._daemon.stdout and self.url.encode() in self._daemon.stdout.readline()
        lines = (line.decode() for line in self._daemon.stdout)
        return next(line for line in lines if "Teams" in line)

    def call(self, tool: str, arguments: Json) -> Json:
        """A tool that must run, as the administrator."""
        with self.administrator() as call:
            reply = call(tool, arguments)
        assert reply["call_state"] == "executed", reply
        return reply

    def wait_until_in_touch(self) -> None:
        """Until every relay has confirmed its command."""
        wait_for("the relays to answer", lambda: all(o["confirmed"] for o in self.json("status")["outputs"]))

    def kill(self) -> None:
        kill(self._daemon)

    def terminate(self) -> int:
        assert self._daemon
        self._daemon.send_signal(signal.SIGTERM)
        return self._daemon.wait(PATIENCE)

    @contextmanager
    def administrator(self) -> Iterator[Callable[[str, Json], Json]]:
        """Calls tools as a person, on a connection that is already open."""
        with socket.socket(socket.AF_UNIX) as connection, connection.makefile("rb") as replies:
            connection.settimeout(PATIENCE)
            connection.connect(str(self._data / "admin.sock"))

            def call(tool: str, arguments: Json) -> Json:
                connection.sendall(json.dumps({"tool": tool, "arguments": arguments}).encode() + b"\n")
                reply: Json = json.loads(replies.readline())
                return reply

            yield call
