"""What the official client makes of the tools, and whom the doors turn away."""

import http.client
import json

import pytest
from jsonschema import Draft202012Validator

from rig.assistant import Assistant
from rig.headgate import Headgate
from rig.local import LOOPBACK, PATIENCE
from rig.nursery import OPEN_VALVE_A, Nursery

pytestmark = pytest.mark.buses("modbus_tcp")


def test_every_listed_tool_has_a_sound_schema(assistant: Assistant) -> None:
    tools = {tool.name: tool for tool in assistant.tools()}
    assert {"operate_device", "get_sensor_reading", "respond_to_confirmation"} <= tools.keys()
    assert not {"apply_site", "export_site", "resume"} & tools.keys(), "those are for people"
    for tool in tools.values():
        assert tool.description and tool.annotations and tool.input_schema["type"] == "object", tool.name
        Draft202012Validator.check_schema(tool.input_schema)
        Draft202012Validator.check_schema(tool.output_schema or {})
        if tool.annotations.read_only_hint and not tool.input_schema.get("required"):
            # Even a refusal must be a result that the client can parse.
            assistant.call(tool.name, {})
    operate = Draft202012Validator(tools["operate_device"].input_schema)
    assert operate.is_valid(OPEN_VALVE_A)
    assert operate.is_valid(OPEN_VALVE_A | {"_confirmation_id": "an id"})
    assert not operate.is_valid({"state": "on"})


def ask_over_http(headgate: Headgate, headers: dict[str, str]) -> int:
    """The status that a request to open a valve gets."""
    parameters = {"name": "operate_device", "arguments": OPEN_VALVE_A}
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": parameters})
    usual = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    connection = http.client.HTTPConnection(LOOPBACK, headgate.port, timeout=PATIENCE)
    try:
        connection.request("POST", "/mcp", body, usual | headers)
        return connection.getresponse().status
    finally:
        connection.close()


def test_http_refuses_a_foreign_page_a_foreign_host_and_a_missing_key(nursery: Nursery) -> None:
    headgate = nursery.headgate
    signed = {"Authorization": f"Bearer {headgate.create_key()}"}
    assert ask_over_http(headgate, {}) == 401
    assert ask_over_http(headgate, {"Authorization": signed["Authorization"][:-1]}) == 401
    assert ask_over_http(headgate, signed | {"Origin": "https://elsewhere.example"}) == 403
    assert ask_over_http(headgate, signed | {"Origin": "null"}) == 403
    assert ask_over_http(headgate, signed | {"Host": f"elsewhere.example:{headgate.port}"}) == 403
    assert headgate.json("approvals") == []

    assert ask_over_http(headgate, signed | {"Origin": headgate.url}) == 200
    assert len(headgate.json("approvals")) == 1


def test_stdio_gives_nothing_without_a_good_key(nursery: Nursery) -> None:
    headgate = nursery.headgate
    key = headgate.create_key()
    for given in ({}, {"HEADGATE_MCP_API_KEY": key[:-1]}):
        headgate.environment |= given
        done = headgate.attempt("mcp")
        assert done.returncode != 0 and done.stdout == ""
        assert "key" in done.stderr.lower()
