"""What every page of the console does, in Chromium."""

from playwright.sync_api import expect

from rig.console import PHONE, Browse
from rig.headgate import Headgate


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
