"""The aarch64 binary by itself, under qemu-user, with no ARM library in reach."""

import json
import os
import subprocess
import tempfile
import unittest
from typing import Any

from tools import BINARY, HELLO, KEY_VARIABLE, PATIENCE_SECONDS, eventually, host_program

HEADGATE = [*host_program("qemu-aarch64"), str(BINARY)]


class Binary(unittest.TestCase):
    def setUp(self) -> None:
        self.environment = {**os.environ, "HEADGATE_DATA": self.enterContext(tempfile.TemporaryDirectory())}

    def headgate(self, *arguments: str, given: str = "") -> str:
        command = [*HEADGATE, *arguments]
        return subprocess.check_output(
            command, input=given, env=self.environment, text=True, timeout=PATIENCE_SECONDS
        )

    def ask(self, tool: str, **arguments: object) -> Any:
        messages: list[dict[str, object]] = [
            HELLO,
            {"method": "notifications/initialized"},
            {"id": 2, "method": "tools/call", "params": {"name": tool, "arguments": arguments}},
        ]
        lines = "".join(json.dumps({"jsonrpc": "2.0", **message}) + "\n" for message in messages)
        return json.loads(self.headgate("mcp", given=lines).splitlines()[-1])["result"]["structuredContent"]

    def is_on(self, name: str) -> bool:
        outputs = json.loads(self.headgate("status", "--json"))["outputs"]
        return bool({output["name"]: output["reported"] for output in outputs}[name] == "on")

    def test_it_is_a_static_aarch64_program(self) -> None:
        self.assertRegex(
            subprocess.check_output(["file", BINARY], text=True), "ARM aarch64.*statically linked"
        )

    def test_in_the_demo_an_assistant_asks_a_person_approves_and_the_valve_closes(self) -> None:
        command = [*HEADGATE, "demo", "--listen", "127.0.0.1:0"]
        demo = self.enterContext(
            subprocess.Popen(
                command, env=self.environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
            )
        )
        self.addCleanup(demo.kill)
        assert demo.stdout
        printed = next(line for line in demo.stdout if KEY_VARIABLE in line)
        self.environment[KEY_VARIABLE] = printed.split()[0].removeprefix(f"{KEY_VARIABLE}=")

        # A schedule may hold a valve at any time of day, so the schedules go first.
        self.headgate("apply", "-", given=self.headgate("export").replace("active = true", "active = false"))
        valve = "Bench A valve"
        self.headgate("off", valve)
        asked = self.ask("operate_device", device_id=valve, state="on", duration_seconds=15)
        self.assertEqual(asked["call_state"], "pending_approval")
        self.assertFalse(self.is_on(valve))
        self.headgate("approve", asked["confirmation_id"], "--yes")
        self.assertTrue(self.is_on(valve))
        eventually(lambda: not self.is_on(valve), "the valve closes by itself")
        demo.terminate()
        self.assertEqual(demo.wait(PATIENCE_SECONDS), 0)
