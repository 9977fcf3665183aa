"""What people and their assistants add to the demo."""

import base64
import json
import struct
import time
import zlib
from datetime import UTC, date, datetime, timedelta

from rig.assistant import Door, connect
from rig.browser import choose_password
from rig.headgate import Headgate, Json
from rig.local import wait_for
from rig.teams import Cloud


def day(ahead: int) -> str:
    return str(date.today() + timedelta(ahead))


def photo() -> str:
    """A green PNG."""

    def chunk(kind: bytes, body: bytes) -> bytes:
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 8, 8, 8, 2, 0, 0, 0))
    pixels = chunk(b"IDAT", zlib.compress((b"\0" + b"\x20\x90\x40" * 8) * 8))
    return base64.b64encode(b"\x89PNG\r\n\x1a\n" + header + pixels + chunk(b"IEND", b"")).decode()


def make_people(headgate: Headgate) -> str:
    choose_password(headgate)
    for user, role in {"민아": "editor", "lee": "monitor", "gone": "editor"}.items():
        headgate.run("user", "add", user, "--role", role)
    headgate.run("key", "create", "--user", "gone", "--name", "lost")
    headgate.run("key", "create", "--user", "lee", "--name", "watch", "--readonly", "--profile", "lite")
    headgate.run("user", "remove", "gone")
    headgate.run("user", "password", "lee", "--link")
    headgate.run("group", "add", "Field crew", "--user", "민아", "--covers", "Field", "--covers", "Tap")
    headgate.run("ai", "drawers", "off")
    headgate.run("key", "revoke", "demo")
    return headgate.run(
        "key", "create", "--user", "admin", "--name", "laptop", "--profile", "configuration"
    ).strip()


def set_up_the_assistant(headgate: Headgate, cloud: Cloud) -> None:
    entry = {"name": "scripted", "provider": "openai", "model": "scripted", "url": f"{cloud.url}/v1"}
    headgate.call("save_ai_entry", entry | {"key": "a-fake-key"})
    headgate.call("create_ai_agent", {"name": "scripted", "entry_id": "scripted", "specialty": "Pests"})
    headgate.call("activate_ai_agent", {"agent_id": "scripted", "active": True})
    headgate.call("set_assistant", {"enabled": True, "running": True})
    for version, instructions in enumerate(["Look at the leaves.", "Look under the leaves."]):
        skill = {"name": "scouting", "description": "For pests.", "instructions": instructions}
        headgate.call("save_skill", skill | {"expected_version": version})
    headgate.call("add_connection", {"name": "Wiki", "url": "https://wiki.example/mcp"})


def write_things_down(headgate: Headgate) -> None:
    headgate.call("attach_photo", {"note_id": "Aphids on the basil", "filename": "leaf.png", "data": photo()})
    headgate.call(
        "add_knowledge", {"content": "Basil hates cold water.", "tags": "basil", "visibility": "personal"}
    )
    tiles = {"url": "https://tiles.example/{z}/{x}/{y}.png", "attribution": "Example"}
    headgate.call("create_gis_input", {"layer_type": "gis_xyz", "name": "Aerial", "params": tiles})
    week = {"target_type": "plot", "target_id": "Vine tomatoes", "start": day(-3), "end": day(-1)}
    headgate.call("create_plot_journal", week)
    wait_for(
        "the journal", lambda: headgate.call("list_plot_journals", {})["journals"][0]["status"] == "done"
    )
    soon = (datetime.now(UTC) + timedelta(seconds=3)).isoformat(timespec="seconds")
    run = {"device_id": "Lamp", "state": "on", "duration_minutes": 1, "scheduled_time": soon}
    headgate.call("schedule_device_control", run)
    wait_for("the reservation", lambda: "Lamp" in headgate.run("log", "Lamp") or is_on(headgate, "Lamp"))


def is_on(headgate: Headgate, output: str) -> bool:
    return bool(headgate.call("get_output_state", {"device_id": output})["reported"] == "on")


def ask_and_decide(headgate: Headgate, key: str) -> None:
    """Leaves a request in each state but `running`, which only a crash leaves."""

    def ask(seconds: int, device: str = "Tap") -> str:
        with connect(headgate, key, Door("http", "modern")) as assistant:
            assistant.call("get_local_time", {})
            run: Json = {
                "device_id": device,
                "state": "on",
                "duration_seconds": seconds,
                "_reason": "It is dry.",
            }
            return str(assistant.call("operate_device", run)["confirmation_id"])

    def restart() -> None:
        headgate.terminate()
        headgate.start()

    headgate.environment["HEADGATE_MCP_CONFIRM_TTL_SEC"] = "1"
    restart()
    ask(10)
    del headgate.environment["HEADGATE_MCP_CONFIRM_TTL_SEC"]
    time.sleep(1)
    restart()
    headgate.run("approve", ask(20), "--yes")
    headgate.run("off", "Tap")
    headgate.run("reject", ask(30))
    outdated = ask(5, "Feed")
    for longest in ("20m", "30m"):
        headgate.call("modify_output", {"output_id": "Feed", "params": {"max_on": longest}})
        if longest == "20m":
            assert headgate.attempt("approve", outdated, "--yes").returncode == 1
    ask(40)
    assert len(json.loads(headgate.run("approvals", "--json"))) == 1


def hold_things(headgate: Headgate) -> None:
    headgate.run("assistant", "stop")
    headgate.run("mode", "Mist", "off")
    headgate.run("mode", "Feed", "hand", "--for", "2h")
    headgate.run("rain-delay", "--for", "48h")
    headgate.run("on", "Tap", "--for", "10m")
    headgate.run("stop")
