"""The OpenAI-compatible adapter against llama.cpp. `llama/run` runs this. The model is too small to make
sense, so its words are printed and not judged."""

import json
import os
import subprocess
import urllib.request
from collections.abc import Iterator
from pathlib import Path

import pytest

from rig.headgate import Headgate
from rig.local import LOOPBACK, kill, reserved_port, wait_for

MODEL = os.environ.get("HEADGATE_TEST_GGUF", "")
TEMPLATE = Path(__file__).parent / "llama" / "tools.jinja"
KEY = "a-key-for-this-test"
SITE = """
name = "Test"
timezone = "UTC"
board.relays.profile = "sim-relays"
output = [{ name = "Lamp", kind = "light", board = "relays", channel = 1 }]
"""

pytestmark = pytest.mark.skipif(not MODEL, reason="run tests/interop/llama/run")


def is_ready(url: str) -> bool:
    try:
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{url}/health").close()
    except OSError:
        return False
    return True


@pytest.fixture
def llama() -> Iterator[str]:
    with reserved_port() as port:
        url = f"http://{LOOPBACK}:{port}"
    command = ["llama-server", "--model", MODEL, "--host", LOOPBACK, "--port", str(port), "--api-key", KEY]
    command += ["--threads", "1", "--parallel", "1", "--ctx-size", "4096", "--temp", "0"]
    command += ["--jinja", "--chat-template-file", str(TEMPLATE)]
    server = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        wait_for("the model to load", lambda: is_ready(url))
        yield url
    finally:
        kill(server)


def test_a_real_model_calls_a_tool_and_is_given_its_result(headgate: Headgate, llama: str) -> None:
    def run(*arguments: str, typed: str = "") -> str:
        command, environment = [headgate.binary, *arguments], headgate.environment
        done = subprocess.run(command, env=environment, input=typed, capture_output=True, encoding="utf-8")
        print(f"$ headgate {' '.join(arguments)[:100]}\n{done.stdout}{done.stderr}")
        return done.stdout + done.stderr

    headgate.run("init", "--site", headgate.file_of(SITE))
    headgate.start()
    add = ["assistant", "add", "Local", "--provider", "openai", "--model", "smollm2", "--url", llama]
    run(*add, "--max-tokens", "48", "--tools", "lite", "--key-stdin", typed="a-wrong-key")
    assert "did not accept the key" in run("assistant", "test", "Local")
    run("assistant", "add", "Local", "--key-stdin", typed=KEY)
    assert "and called the tool" in run("assistant", "test", "Local")

    headgate.run("assistant", "enable")
    headgate.run("assistant", "start")
    answer = json.loads(run("ask", "--json", "Call the tool get_system_brief."))
    assert answer["text"] and answer["usage"]["tool_calls"] >= 1 and answer["usage"]["tokens"]["cached"] > 0
    assert "get_system_brief" in run("audit")

    assert "too long for its context" in run("ask", "Hello " * 5000)
