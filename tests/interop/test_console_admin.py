"""The first start and the console's Admin pages, in Chromium."""

import os
import pty
import subprocess
from urllib.parse import urlsplit

from playwright.sync_api import expect

from rig.assistant import DOORS, connect
from rig.browser import PASSWORD
from rig.console import PHONE, Browse, set_password
from rig.headgate import Headgate
from rig.local import LOOPBACK, kill


def test_the_first_link_leads_to_a_site_that_waters(headgate: Headgate, browse: Browse) -> None:
    [link] = [urlsplit(word).path for word in headgate.run("init").split() if word.startswith("http")]
    headgate.start()
    console = browse(headgate, user=None, width=PHONE)
    page = console.page
    console.open("/start")
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()

    console.open(link)
    page.get_by_label("New password").fill(PASSWORD)
    page.get_by_label("The same again").fill(PASSWORD)
    page.get_by_role("button", name="Save").click()
    page.get_by_label("The site's name").fill("Hill Farm")
    page.locator("[name=timezone]").select_option("Asia/Seoul")
    console.check()
    page.get_by_role("button", name="Save and go on").click()

    expect(page.get_by_text("What is connected?")).to_be_visible()
    console.check()
    page.get_by_role("link", name="Add a device").click()
    page.get_by_role("link", name="sim-relays").click()
    page.get_by_label("Name", exact=True).fill("Bed 1")
    page.get_by_label("Kind").select_option("valve")
    page.locator("[name='params.channel']").fill("1")
    page.get_by_role("button", name="Add, then test").click()
    page.get_by_role("link", name="Go on with the set-up").click()
    page.get_by_role("link", name="Go on", exact=True).click()

    page.get_by_label("Starts at").fill("05:30")
    page.get_by_label("Let it run by itself").check()
    console.check()
    page.get_by_role("button", name="Save the schedule").click()
    expect(page.get_by_text("Active", exact=True)).to_be_visible()
    console.check()

    site = headgate.file_of(headgate.run("export"))
    plan = headgate.json("plan", site, "--from", "2027-05-03", "--to", "2027-05-03")
    assert [(switch["at"], switch["output"], switch["state"]) for switch in plan] == [
        ("2027-05-03T05:30:00+09:00", "Bed 1", "on"),
        ("2027-05-03T05:40:00+09:00", "Bed 1", "off"),
    ]
    assert page.request.get(headgate.url + link).status == 404


def test_run_prints_a_first_link_on_a_terminal(headgate: Headgate, browse: Browse) -> None:
    headgate.run("init")
    screen, terminal = pty.openpty()
    command = [headgate.binary, "run", "--listen", f"{LOOPBACK}:{headgate.port}"]
    daemon = subprocess.Popen(command, env=headgate.environment, stdin=subprocess.DEVNULL, stdout=terminal)
    os.close(terminal)
    try:
        with open(screen, encoding="utf-8") as lines:
            link = next(line.strip() for line in lines if "/password/" in line)
            console = browse(headgate, user=None)
            console.page.goto(link)
            expect(console.page.get_by_label("User name")).to_have_value("admin")
    finally:
        kill(daemon)


def test_a_key_is_issued_used_narrowed_and_revoked(demo: Headgate, browse: Browse) -> None:
    console = browse(demo)
    page = console.page
    console.open("/admin/keys")
    form = page.locator("#issue")
    form.locator("[name=name]").fill("<b>laptop")
    form.get_by_label("Library").check()
    form.get_by_role("button", name="Issue a key").click()
    key = form.locator(".copy").inner_text()
    row = page.locator("#keys li", has_text="<b>laptop")
    expect(row).to_contain_text("Daily operations, Library")
    console.check()

    note = {"content": "Basil likes warmth.", "tags": "basil"}
    with connect(demo, key, DOORS[0]) as assistant:
        assert assistant.call("knowledge_shelve", note)["call_state"] == "executed"
        row.get_by_text("Manage").click()
        row.get_by_label("Library").uncheck()
        row.get_by_role("button", name="Save the tools").click()
        expect(page.locator("#flash")).to_contain_text("Saved")
        assert assistant.call("knowledge_shelve", note)["reason_code"] == "tool_profile"

    page.reload()
    assert key not in page.content()
    row.get_by_text("Manage").click()
    row.get_by_role("button", name="Revoke").click()
    expect(row).to_have_count(0)
    assert page.request.get(f"{demo.url}/mcp/tools/list", headers={"X-API-KEY": key}).status == 401


def test_what_was_typed_outlasts_signing_in_again(demo: Headgate, browse: Browse) -> None:
    console = browse(demo, width=PHONE)
    page = console.page
    console.open("/admin/skills/_new")
    page.locator("[name=name]").fill("frost")
    page.locator("[name=description]").fill("Cold nights")
    page.locator("[name=instructions]").fill("Cover the seedlings.")
    page.locator("[name=public]").check()
    console.expect_refusal(401)
    console.context.clear_cookies()
    page.get_by_role("button", name="Save").click()
    page.get_by_label("User name").fill("admin")
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Sign in").click()

    expect(page.locator(".result")).to_contain_text("not saved yet")
    expect(page.locator("[name=public]")).to_be_checked()
    page.get_by_role("button", name="Save").click()
    page.get_by_role("link", name="frost").click()
    expect(page.locator("[name=instructions]")).to_have_value("Cover the seedlings.")


def test_a_connection_is_added_on_an_allowed_host(headgate: Headgate, browse: Browse) -> None:
    headgate.environment["HEADGATE_MCP_ALLOWED_HOSTS"] = LOOPBACK
    headgate.start_demo()
    set_password(headgate, "admin")
    console = browse(headgate, width=PHONE)
    console.open("/admin/connections")
    url = f"https://{LOOPBACK}:{headgate.port}/wiki"
    sheet = console.page.locator("details:has([action='do/add_connection'])")
    sheet.locator("summary").click()
    sheet.locator("[name=name]").fill("Wiki")
    sheet.locator("[name=url]").fill(url)
    sheet.get_by_role("button").click()
    expect(console.page.locator(".entries li", has_text="Wiki")).to_contain_text(url)
    console.check()


def test_the_site_file_goes_out_and_comes_back_with_its_difference(demo: Headgate, browse: Browse) -> None:
    console = browse(demo, width=PHONE, dark=True)
    page = console.page
    console.open("/admin/site")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download the site file").click()
    edited = b"audit_days = 30\n" + download.value.path().read_bytes()
    page.locator("[type=file]").set_input_files(
        {"name": "a.toml", "mimeType": "text/plain", "buffer": edited}
    )
    page.get_by_role("button", name="Show the difference").click()
    expect(page.locator("main li")).to_contain_text(["audit_days"])
    console.check()
    assert "audit_days" not in demo.run("export")
    page.get_by_role("button", name="Apply these changes").click()
    expect(page.get_by_role("heading", name="Applied")).to_be_visible()
    assert "audit_days = 30" in demo.run("export")

    console.open("/admin/checks")
    page.get_by_role("button", name="Run the checks").click()
    expect(page.get_by_text("Problems: ")).to_be_visible()
    console.check()
    for path in ("", "/groups", "/oauth", "/backup", "/remote", "/skills", "/skills/_new", "/connections"):
        console.open(f"/admin{path}")
