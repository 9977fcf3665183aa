"""What other programs are given to connect with: schemas, the OpenAPI document and `headgate connect`."""

import json
import subprocess
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

import pytest
from jsonschema import Draft202012Validator
from openapi_spec_validator import validate

from rig.assistant import DOORS, Door, connect
from rig.headgate import Headgate, Json
from rig.local import PATIENCE

#: Does with its last word what sshd does.
SSH = '#!/bin/sh\nfor word; do :; done\nexec /bin/sh -c "$word"\n'


@pytest.fixture
def running(headgate: Headgate) -> Headgate:
    headgate.run("init")
    headgate.start()
    return headgate


@pytest.mark.parametrize("door", DOORS[:2], ids=str)
def test_the_client_takes_the_schema_of_every_module(running: Headgate, door: Door) -> None:
    key = running.create_key()
    running.run("key", "set", "assistant", "--profile", "configuration")
    for drawers in ("off", "on"):
        running.run("ai", "drawers", drawers)
        with connect(running, key, door) as assistant:
            tools = assistant.tools()
        # The client drops a tool that it cannot use.
        assert [tool.name for tool in tools] == [
            t["name"] for t in fetch(running, "/mcp/tools/list", key)["tools"]
        ]
        for tool in tools:
            Draft202012Validator.check_schema(tool.input_schema)


def fetch(headgate: Headgate, path: str, key: str, body: Json | None = None) -> Json:
    request = Request(headgate.url + path, json.dumps(body).encode() if body else None, {"X-API-KEY": key})
    with build_opener(ProxyHandler({})).open(request, timeout=PATIENCE) as response:
        answer: Json = json.load(response)
    return answer


def test_the_openapi_document_is_valid_and_true(running: Headgate) -> None:
    key = running.create_key()
    document = fetch(running, "/mcp/openapi.json", "")
    validate(document)
    assert document["servers"] == [{"url": running.url}]
    for path, methods in document["paths"].items():
        [(method, operation)] = methods.items()
        body = {"name": "get_system_brief", "arguments": "{}"} if method == "post" else None
        schema = operation["responses"]["200"]["content"]["application/json"]["schema"]
        Draft202012Validator(schema).validate(fetch(running, path, key, body))


@pytest.mark.parametrize("way", ["local", "url", "ssh"])
def test_the_printed_configuration_connects(running: Headgate, folder: Path, way: str) -> None:
    options = {"local": [], "url": ["--url", running.url], "ssh": ["--ssh", "pi@greenhouse"]}[way]
    printed = running.run("connect", "claude-desktop", "--new-key", "laptop", *options)
    server = json.loads(printed)["mcpServers"]["headgate"]
    (folder / "headgate").symlink_to(running.binary)
    (folder / "ssh").write_text(SSH)
    (folder / "ssh").chmod(0o755)
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "a", "version": "1"}}
    done = subprocess.run(
        [server["command"], *server["args"]],
        env={"PATH": f"{folder}:/usr/bin:/bin"} | server.get("env", {}),
        input=json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}),
        stdout=subprocess.PIPE,
        encoding="utf-8",
        timeout=PATIENCE,
    )
    assert json.loads(done.stdout)["result"]["serverInfo"]["name"] == "headgate"


def test_a_hosted_assistant_is_given_only_a_public_address(running: Headgate) -> None:
    assert "public_url" in running.attempt("connect", "claude.ai").stderr
    running.run("apply", running.file_of('name = "A"\ntimezone = "UTC"\npublic_url = "https://farm.example"'))
    assert running.run("connect", "chatgpt") == "https://farm.example/mcp\n"
