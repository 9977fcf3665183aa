"""What every page of the console does, in Chromium."""

import re

from playwright.sync_api import expect

from rig.assistant import DOORS, connect
from rig.console import PHONE, Browse, add_user, set_password
from rig.headgate import Headgate

_OWN_AFFAIRS = re.compile("(stop|sign-out|password|account/.*)$")
_LINKS_AND_FORMS = """(html) => {
    const page = new DOMParser().parseFromString(html, "text/html");
    const all = (selector, name) => [...page.querySelectorAll(selector)].map((it) => it.getAttribute(name));
    const links = all("a[href]", "href").map((link) => new URL(link, "site://here/"));
    return [
        links.filter((link) => link.host === "here").map((link) => link.pathname + link.search),
        all("form[method=post]:not([data-harmless])", "action"),
    ];
}"""


def test_stop_and_resume_show_on_every_open_page(demo: Headgate, browse: Browse) -> None:
    phone, desk = browse(demo, width=PHONE, dark=True), browse(demo, language="ko")
    phone.open("/approvals")
    desk.open("/account")
    desk.page.locator("input[name=name]").fill("half typed")
    demo.run("on", "Bench A", "--for", "10m")

    phone.page.get_by_role("button", name="Stop water").click()
    expect(phone.page.get_by_text("Water is stopped")).to_be_visible()
    expect(desk.page.get_by_text("물 공급이 정지되었습니다")).to_be_visible()
    expect(desk.page.locator("input[name=name]")).to_have_value("half typed")
    expect(desk.page.locator("input[name=name]")).to_be_focused()
    phone.check()
    assert demo.json("status")["stop"]["by"] == "admin"

    desk.page.get_by_role("button", name="재개").click()
    expect(phone.page.get_by_text("Water is stopped")).to_have_count(0)
    assert demo.json("status")["stop"] is None


def test_a_page_that_has_lost_its_connection_says_so_and_recovers(demo: Headgate, browse: Browse) -> None:
    demo.run("on", "Bench A", "--for", "10m")
    phone = browse(demo, width=PHONE)
    phone.open("/")
    valve = phone.page.locator("#running .output", has_text="Bench A valve").locator(".tag")
    expect(valve).to_have_css("text-decoration-line", "none")

    phone.expect_lost_connection()
    demo.kill()
    expect(phone.page.get_by_text("No connection")).to_be_visible()
    expect(valve).to_have_css("text-decoration-line", "line-through")
    phone.page.get_by_role("button", name="Turn off: Bench A valve").click()
    expect(phone.page.get_by_text("It may or may not have been done")).to_be_visible()
    phone.check()

    demo.start()
    expect(phone.page.get_by_text("No connection")).to_be_hidden()
    expect(valve).to_have_count(0)
    expect(phone.page.locator("#lately")).to_contain_text("Bench A valve")


def test_an_open_page_ends_with_its_session(demo: Headgate, browse: Browse) -> None:
    desk = browse(demo)
    desk.open("/")
    desk.expect_refusal(401)
    set_password(demo, "admin")
    expect(desk.page.get_by_role("heading", name="Sign in")).to_be_visible()
    desk.check()


def test_a_monitor_finds_nothing_to_change_on_any_page(demo: Headgate, browse: Browse) -> None:
    add_user(demo, "mona", "monitor")
    demo.run("on", "Bench A", "--for", "10m")
    before = demo.run("export")
    desk = browse(demo, user="mona")
    seen, to_see, forms = set[str](), ["/"], set[str]()
    dead_ends: list[str] = []
    while to_see:
        path = to_see.pop()
        # One page of each shape is enough.
        shape = re.sub(r"[0-9a-f-]{36}|=[^&]*", "", path)
        if shape in seen or path.startswith("/language"):
            continue
        seen.add(shape)
        answer = desk.context.request.get(demo.url + path)
        if answer.status != 200:
            dead_ends.append(f"{answer.status} {path}")
        elif answer.headers["content-type"].startswith("text/html"):
            links, actions = desk.page.evaluate(_LINKS_AND_FORMS, answer.text())
            to_see += links
            forms |= {f"{action} on {path}" for action in actions if not _OWN_AFFAIRS.match(action)}
    assert not forms, forms
    assert {"/devices", "/devices/", "/dashboards/", "/devices/health", "/account"} <= seen

    desk.open("/devices")
    token = desk.page.locator("[name=form_token]").first.input_value()
    for tool, fields in {
        "operate_device": {"device_id": "Bench A valve", "state": "off"},
        "set_output_mode": {"device_id": "Mist", "mode": "off"},
        "delete_output": {"output_id": "Grow light"},
        "edit_user": {"action": "add", "name": "mole", "role": "admin"},
    }.items():
        answer = desk.context.request.post(f"{demo.url}/do/{tool}", form={"form_token": token, **fields})
        assert answer.status == 403, tool
    assert demo.run("export") == before
    assert demo.call("get_output_state", {"device_id": "Bench A valve"})["commanded"] == "on"
    assert not dead_ends, dead_ends


def test_markup_in_names_and_notes_is_shown_as_text(demo: Headgate, browse: Browse) -> None:
    markup = "<img src=x onerror=alert(1)>\"'&amp;"
    valve = demo.call("modify_output", {"output_id": "Mist", "name": markup})["device_id"]
    demo.call("create_note", {"name": f"<b>{markup}", "note": f"<script>alert(2)</script>{markup}"})
    tab = demo.call("modify_tab", {"tab_id": "Overview", "name": f"</a>{markup}"})["tab_id"]
    demo.call("operate_device", {"device_id": valve, "state": "on", "duration_minutes": 4})
    with connect(demo, demo.create_key(), DOORS[0]) as assistant:
        assistant.ask("operate_device", {"device_id": valve, "state": "off", "_reason": markup})

    desk = browse(demo)
    for path in ("/", "/devices", f"/devices/{valve}", f"/devices/{valve}/edit", f"/dashboards/{tab}"):
        desk.open(path)
        desk.page.evaluate("Headgate.refresh()")
        expect(desk.page.locator("main")).to_contain_text(markup)
        expect(desk.page.locator("main :is(img, script, b)")).to_have_count(0)
    expect(desk.page.get_by_text("<script>alert(2)</script>")).to_be_visible()
