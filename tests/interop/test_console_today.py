"""Today, dashboards and devices, in Chromium."""

import pytest
from playwright.sync_api import Response, expect

from rig.assistant import DOORS, connect
from rig.console import PHONE, Browse, set_password
from rig.headgate import Headgate
from rig.mqtt import Broker
from rig.nursery import Nursery


@pytest.mark.buses("modbus_tcp")
def test_a_request_is_approved_on_a_phone_and_the_valve_runs(nursery: Nursery, browse: Browse) -> None:
    headgate = nursery.headgate
    set_password(headgate, "admin")
    phone = browse(headgate, width=PHONE)
    page = phone.page
    phone.open("/")
    expect(page.get_by_text("Nothing is running")).to_be_visible()

    with connect(headgate, headgate.create_key(), DOORS[0]) as assistant:
        asked = {"device_id": "Valve A", "state": "on", "duration_minutes": 10, "_reason": "It looks dry"}
        request = assistant.ask("operate_device", asked)
        expect(page.get_by_text("It looks dry")).to_be_visible()
        expect(page.get_by_role("link", name="1 waiting")).to_be_visible()
        phone.check()
        page.get_by_role("button", name="Approve").tap()
        expect(page.get_by_role("heading", name="Move equipment now?")).to_be_visible()
        phone.check()
        assert not nursery.wire.moves
        page.get_by_role("button", name="Yes, do it now").tap()
        expect(page.get_by_text("Approved by admin, and done")).to_be_visible()
        fate = assistant.call("wait_for_confirmation", {"confirmation_id": request})
        assert fate["call_state"] == "already_executed"

    page.get_by_role("link", name="See what is running").tap()
    valve, pump = (page.locator("#running .output", has_text=name) for name in ("Valve A", "Pump"))
    expect(valve.locator(".tag")).to_have_text("Open")
    expect(pump).to_contain_text("following its valves")
    countdown = valve.locator("span[data-ends]")
    expect(countdown).not_to_have_text(countdown.inner_text())
    phone.check()

    valve.get_by_role("button", name="Turn off").tap()
    expect(page.get_by_text("Nothing is running")).to_be_visible()
    nursery.assert_cut_short()
    expect(page.locator("#lately")).to_contain_text("by hand (admin)")


@pytest.mark.buses("mqtt")
def test_a_silent_board_is_unknown_and_not_off(nursery: Nursery, broker: Broker, browse: Browse) -> None:
    set_password(nursery.headgate, "admin")
    desk = browse(nursery.headgate, language="ko")
    desk.open("/devices")
    valve = desk.page.locator(".output", has_text="Valve A")
    expect(valve.locator(".tag")).to_have_text("닫힘")
    broker.kill()
    expect(valve.locator(".tag")).to_have_text("알 수 없음")
    expect(valve).to_contain_text("명령: 닫힘, 보고: 알 수 없음")
    desk.open("/devices/health")
    expect(desk.page.locator("tr", has_text="relays").locator(".tag")).to_have_text("이상")


def test_today_loads_in_under_150_kb(demo: Headgate, browse: Browse) -> None:
    demo.run("on", "Bench A", "--for", "10m")
    phone = browse(demo, width=PHONE, language="ko")
    answers: list[Response] = []
    phone.page.on("response", lambda answer: answers.append(answer))
    phone.open("/")
    expect(phone.page.locator(".sparkline").first).to_be_visible()
    loaded = [answer for answer in answers if answer.request.resource_type not in ("eventsource", "fetch")]
    sizes = {answer.url: answer.request.sizes()["responseBodySize"] for answer in loaded}
    print(sum(sizes.values()), sizes)
    assert len(sizes) >= 4 and 0 < min(sizes.values()) and sum(sizes.values()) < 150_000


def test_a_refused_run_keeps_what_was_typed_and_a_lock_holds(demo: Headgate, browse: Browse) -> None:
    desk = browse(demo)
    desk.open("/devices")
    mist = desk.page.locator(".output", has_text="Mist")
    desk.expect_refusal(409)
    mist.get_by_label("Minutes for Mist").fill("90")
    mist.get_by_role("button", name="Run").click()
    expect(mist.get_by_role("alert")).to_contain_text("5m")

    demo.run("on", "Bench A", "--for", "10m")
    expect(desk.page.get_by_role("button", name="Turn off: Bench A valve")).to_be_visible()
    expect(mist.get_by_label("Minutes for Mist")).to_have_value("90")
    desk.check()

    mist.get_by_label("Minutes for Mist").fill("4")
    mist.get_by_role("button", name="Run").click()
    expect(mist.locator(".lead .tag")).to_have_text("Open")
    expect(mist.get_by_role("alert")).to_have_count(0)
    mist.get_by_role("button", name="Off", exact=True).click()
    expect(mist).to_contain_text("Locked off by admin")
    expect(mist.locator(".lead .tag")).to_have_text("Closed")
    mist.get_by_role("button", name="Auto").click()
    expect(mist).not_to_contain_text("Locked")
    assert "nobody is working on it" in desk.questions[-1]


def test_a_device_is_added_tested_changed_and_removed(demo: Headgate, browse: Browse) -> None:
    before = demo.run("export")
    phone = browse(demo, width=PHONE)
    page = phone.page
    phone.open("/devices/new")
    page.get_by_role("link", name="sim-relays").click()
    page.get_by_label("Name", exact=True).fill("Hose reel")
    page.get_by_label("Kind").select_option("valve")
    page.locator("[name='params.channel']").fill("2")
    phone.expect_refusal(400)
    page.get_by_role("button", name="Add, then test").click()
    expect(page.locator(".result")).to_contain_text("Bench A valve")
    page.locator("[name='params.channel']").fill("20")
    page.get_by_role("button", name="Preview").click()
    expect(page.locator(".result")).to_contain_text("Nothing has changed yet")
    phone.check()
    assert demo.run("export") == before

    page.get_by_role("button", name="Add, then test").click()
    page.get_by_role("button", name="Switch on for 5 s").click()
    expect(page.locator(".agenda")).to_contain_text("by hand (admin)")
    phone.check()

    page.get_by_role("link", name="Edit").click()
    expect(page.locator("[name='params.channel']")).to_have_value("20")
    page.locator("[name='params.place']").select_option("Field")
    page.get_by_role("button", name="Save").click()
    expect(page.locator(".facts")).to_contain_text("Field")
    page.get_by_role("link", name="Edit").click()
    page.get_by_role("button", name="Remove this device").click()
    expect(page.get_by_role("heading", name="Devices")).to_be_visible()
    assert demo.run("export") == before


def test_a_dashboard_is_made_with_every_type_of_widget(demo: Headgate, browse: Browse) -> None:
    desk = browse(demo)
    page = desk.page
    desk.open("/dashboards")
    page.get_by_label("Name").fill("Mine")
    page.get_by_role("button", name="Create").click()
    expect(page.get_by_text("no widgets yet")).to_be_visible()

    kinds = [kind["widget_type"] for kind in demo.call("list_widget_types", {})["widget_types"]]
    for kind in kinds:
        page.locator(f"a[href$='kind={kind}']").click()
        if kind == "graph":
            page.get_by_label("House 1 air · temperature").check()
            page.get_by_label("Field soil · soil moisture").check()
            desk.check()
        page.locator("input[name=name]").fill(f"My {kind}")
        page.get_by_role("button", name="Save").click()
        expect(page.locator("#widgets")).to_contain_text(f"My {kind}")
    expect(page.locator("#widgets .note.warning")).to_have_count(0)
    expect(page.locator(".graph path[style]")).to_have_count(2)
    desk.check()

    first = page.locator("#widgets > section").first
    page.get_by_role("button", name="Move My gauge earlier").click()
    expect(first).to_contain_text("My gauge")
    first.get_by_role("button", name="½").click()
    expect(first.get_by_role("button", name="½")).to_have_attribute("aria-pressed", "true")
    [saved] = demo.call("list_dashboards", {"tab_id": "Mine"})["dashboards"]
    assert [widget["widget_type"] for widget in saved["widgets"]] == ["gauge", "reading", *kinds[2:]]
    assert saved["widgets"][0]["width"] == 12
    first.get_by_role("button", name="Delete").click()
    expect(first).to_contain_text("My reading")
    page.get_by_role("button", name="Delete the dashboard").click()
    expect(page.get_by_role("heading", name="Today")).to_be_visible()
    expect(page.get_by_role("link", name="Mine")).to_have_count(0)


def test_an_alarm_appears_and_is_acknowledged(demo: Headgate, browse: Browse) -> None:
    phone = browse(demo, width=PHONE, language="ko", dark=True)
    phone.open("/")
    rule = '\n[[alarm]]\nname = "Too warm"\nreading = "Outside air.temperature"\nabove = -39\ndelay = "0s"\n'
    demo.run("apply", demo.file_of(demo.run("export") + rule))
    alarm = phone.page.locator("#alarms li", has_text="Too warm: 상한 초과")
    expect(alarm).to_be_visible()
    expect(phone.page.get_by_role("link", name="경보")).to_be_visible()
    phone.check()
    alarm.get_by_role("button", name="확인").tap()
    expect(alarm).to_contain_text("admin 님이 확인함")
