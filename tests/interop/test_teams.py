"""From a message in Teams to a coil, with a relay, a site and Pebble as processes; and the app package."""

import json
import os
import ssl
import struct
import time
import uuid
import zipfile
from pathlib import Path

import httpx2
import jsonschema
import pytest
from playwright.sync_api import expect

from rig.console import PHONE, Console, chromium
from rig.headgate import Headgate, Json
from rig.local import LOOPBACK, PATIENCE, wait_for
from rig.nursery import OPEN_VALVE_A, RUN, Nursery, site_file
from rig.pebble import pebble
from rig.teams import APP_ID, SECRET, TENANT, calling, running_cloud
from rig.wire import Relay


@pytest.mark.buses("modbus_tcp")
def test_a_click_through_the_relay_switches_the_coil_once_and_no_other_click_does(
    nursery: Nursery, relay: Headgate, folder: Path, capfd: pytest.CaptureFixture[str]
) -> None:
    site = nursery.headgate
    with running_cloud() as cloud, pebble(folder, relay.port, 86400) as authority:
        site.terminate()
        site.environment["SSL_CERT_FILE"] = str(authority.authorities)
        site.run("apply", site.file_of(site_file(nursery.board) + cloud.settings))
        site.start()
        site.wait_until_in_touch()
        ticket = relay.run("relay", "add", "localhost", "--address", f"{LOOPBACK}:{relay.port}")
        site.run("relay", "join", ticket, "--acme-directory", authority.directory)
        wait_for("the chain", lambda: site.attempt("relay", "check").returncode == 0)
        endpoint = site.json("teams", "status")["endpoint"]
        assert endpoint == f"https://localhost:{relay.port}/api/messages"
        trust = ssl.create_default_context(cafile=authority.authorities)

        def post(activity: Json, token: str | None = None) -> httpx2.Response:
            headers = {"Authorization": f"Bearer {token or cloud.token()}"}
            return httpx2.post(
                endpoint, json=activity, headers=headers, verify=trust, trust_env=False, timeout=PATIENCE
            )

        entry = {"name": "scripted", "provider": "openai", "model": "scripted", "url": f"{cloud.url}/v1"}
        site.call("save_ai_entry", entry)
        site.call("create_ai_agent", {"name": "scripted", "entry_id": "scripted"})
        site.call("activate_ai_agent", {"agent_id": "scripted", "active": True})
        site.call("set_assistant", {"enabled": True, "running": True})
        for user in ("kim", "lee"):
            site.call("edit_user", {"action": "add", "name": user, "role": "editor"})
            post(cloud.activity(user, f"a:{user}", text=site.run("teams", "invite", user)))
            cloud.shown(f"a:{user}", f"connected as {user}")

        cloud.script += [
            calling("search_devices", {"query": "snapdragon"}),
            calling("operate_device", OPEN_VALVE_A),
            {"content": "The petunias can have it."},
        ]
        question = cloud.activity("kim", "a:kim", text="Water the marigolds")
        assert [post(question).status_code for _ in range(2)] == [200, 200]
        cloud.shown("a:kim", "The petunias can have it.")
        card_id, card = cloud.shown("a:kim", "Needs your approval")
        approve = card["attachments"][0]["content"]["body"][-1]["actions"][0]
        assert approve["title"] == "Approve"

        def click(sender: str = "kim", chat: str = "a:kim", tenant: str = TENANT, **fields: object) -> Json:
            value = {"action": {key: approve[key] for key in ("type", "verb", "data")}, "trigger": "manual"}
            invoke = {"type": "invoke", "name": "adaptiveCard/action", "replyToId": card_id, "value": value}
            return cloud.activity(sender, chat, tenant, **invoke, **fields)

        for other in (click("lee"), click("lee", "a:lee"), click("stranger"), click(chat="a:other")):
            assert "Only the person" in post(other).json()["value"]
        assert post(click(tenant=str(uuid.uuid4()))).status_code == 403
        assert post(click(serviceUrl=f"{cloud.url}/emea/")).status_code == 401
        for token in (
            cloud.token(aud=str(uuid.uuid4())),
            cloud.token(iss=f"https://sts.windows.net/{TENANT}/"),
            cloud.token(serviceurl=f"{cloud.url}/emea/"),
            cloud.token(nbf=int(time.time()) - 4000, exp=int(time.time()) - 400),
            cloud.token(key="skype"),
        ):
            assert post(click(), token).status_code == 401
        nursery.wire.assert_still()
        assert nursery.wire.story() == []

        assert post(click()).status_code == 200
        assert cloud.shown("a:kim", "Approved by kim, and done")[0] == card_id
        nursery.assert_one_run(RUN)
        assert "already been decided" in post(click()).text
        nursery.wire.assert_still()
        assert nursery.wire.on_commands(Relay.VALVE_A) == 1 and len(cloud.model_requests) == 3

        findings = json.loads(site.attempt("doctor", "--json").stdout)["findings"]
        assert [found["verdict"] for found in findings if found["check"] == "teams"] == ["ok"] * 4

    site.terminate()
    log, audit = capfd.readouterr().err, json.dumps(site.json("audit"))
    assert "2100 tokens in" in log and "operate_device" in audit and "search_devices" in audit
    assert not [word for word in ("marigolds", "petunias", "snapdragon", SECRET) if word in log + audit]


def test_the_package_fits_microsofts_schema(headgate: Headgate, folder: Path) -> None:
    site = 'name = "Farm"\ntimezone = "UTC"\npublic_url = "https://farm.example.org"'
    headgate.run("init", "--site", headgate.file_of(site))
    path = folder / "app.zip"
    assert "teams set" in headgate.attempt("teams", "package", str(path)).stderr
    registration = ["--tenant", TENANT, "--app-id", APP_ID.upper(), "--secret"]
    headgate.run("teams", "set", "--name", "온" * 30, "--organisation", "G" * 30, *registration, input=SECRET)
    headgate.run("teams", "package", str(path))

    with zipfile.ZipFile(path) as package:
        manifest = json.loads(package.read("manifest.json"))
        sizes = {
            use: struct.unpack(">II", package.read(name)[16:24]) for use, name in manifest["icons"].items()
        }
    schema = Path(
        os.environ["TEAMS_SCHEMAS"], f"v{manifest['manifestVersion']}", "MicrosoftTeams.schema.json"
    )
    # Not `validate`, which first compiles patterns of unused parts that Python cannot read.
    jsonschema.Draft4Validator(json.loads(schema.read_text(encoding="utf-8-sig"))).validate(manifest)
    assert sizes == {"color": (192, 192), "outline": (32, 32)}
    assert manifest["bots"][0]["botId"] == APP_ID and SECRET.encode() not in path.read_bytes()


def test_the_demos_chat_page_waters_a_bench_and_keeps_text_as_text(headgate: Headgate, folder: Path) -> None:
    url = headgate.start_demo().split()[-1]
    assert headgate.json("teams", "status")["bot"] is None
    with chromium() as browser:
        console = Console(browser, url.rsplit("/", 1)[0], PHONE, "en", dark=False)
        console.open("/chat")
        page = console.page
        page.get_by_role("button", name="Water Bench A for two minutes").click()
        expect(page.get_by_text("Needs your approval")).to_be_visible()
        console.check()
        page.get_by_role("button", name="Approve", exact=True).click()
        expect(page.get_by_text("Approved by admin, and done")).to_be_visible()
        outputs = {output["name"]: output["commanded"] for output in headgate.json("status")["outputs"]}
        assert outputs["Bench A valve"] == "on"

        page.get_by_label("You are").select_option("1")
        page.get_by_label("Message", exact=True).fill("<img src=x> water?")
        page.get_by_role("button", name="Send").click()
        expect(page.get_by_text("Connect your account")).to_be_visible()
        expect(page.get_by_text("<img src=x> water?")).to_be_visible()
        assert console.faults == []
    enrolment = folder / "data" / "relay.json"
    assert enrolment.exists() and headgate.terminate() == 0 and not enrolment.exists()
