"""Editing a sequence and a function, in Chromium."""

from playwright.sync_api import expect

from rig.console import PHONE, Browse
from rig.headgate import Headgate


def summary(demo: Headgate, name: str) -> list[str]:
    return list(demo.call("get_function_detail", {"function_id": name})["summary"])


def test_a_sequence_shows_its_plan_before_it_is_saved(demo: Headgate, browse: Browse) -> None:
    console = browse(demo, width=PHONE)
    page = console.page
    console.open("/schedule")
    console.open("/schedule/sequences")
    page.get_by_role("link", name="Edit Misting").click()
    before = summary(demo, "Misting")
    save = page.get_by_role("button", name="Save", exact=True)
    expect(save).to_have_count(0)

    page.get_by_role("button", name="Add a step").click()
    step = page.locator("[data-rows] > ol > li").last
    expect(step.get_by_label("Output")).to_be_focused()
    step.get_by_label("Output").select_option(label="Bench B valve")
    step.get_by_label("Runs for").fill("2")
    step.get_by_role("button", name="Move up").click()
    page.locator("[name=start]").fill("10:15")
    console.expect_refusal(400)
    page.get_by_role("button", name="Show the plan").click()
    expect(page.locator(".result")).to_contain_text("has no unit")

    page.locator("[name='step.run']").first.fill("2m")
    page.get_by_role("button", name="Show the plan").click()
    expect(page.locator(".result .lane").first).to_contain_text("Bench B valve 10:15 · 2 min")
    console.check()
    assert summary(demo, "Misting") == before

    page.locator("[name='step.run']").first.fill("3m")
    expect(save).to_have_count(0)
    page.get_by_role("button", name="Show the plan").click()
    save.click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Misting")
    assert "at 10:15" in summary(demo, "Misting")[0]
    assert "Bench B valve 3m, then" in summary(demo, "Misting")[0]

    page.get_by_role("button", name="Deactivate").click()
    expect(page.get_by_text("Inactive")).to_be_visible()
    console.check()


def test_forms_that_are_saved_untouched_change_nothing(demo: Headgate, browse: Browse) -> None:
    page = browse(demo).page
    before = demo.run("export")
    for kind, rows in demo.call("get_function_list", {})["functions"].items():
        for row in rows:
            if row["trigger_type"] == "trigger_sequence":
                page.goto(f"{demo.url}/schedule/sequences/{row['function_id']}/edit")
                page.get_by_role("button", name="Show the plan").click()
            else:
                page.goto(f"{demo.url}/schedule/functions/{row['function_id']}")
            page.get_by_role("button", name="Save", exact=True).click()
            expect(page.locator("#editor"), kind).to_have_count(0)
    assert demo.run("export") == before
