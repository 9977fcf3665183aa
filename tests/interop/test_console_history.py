"""Charts and the map, in Chromium."""

import json
from collections.abc import Callable
from typing import Any

from playwright.sync_api import Page, expect

from rig.console import PHONE, Browse
from rig.headgate import Headgate

MARKUP = "<img src=x onerror=alert(1)>"


def chart_after(page: Page, act: Callable[[], object]) -> Any:
    with page.expect_response("**/history/points?*") as answer:
        act()
    points = answer.value.json()
    expect(page.locator("#caption")).to_have_text(points["caption"])
    return points["chart"]


def test_zooming_fetches_finer_points_by_mouse_keys_and_touch(demo: Headgate, browse: Browse) -> None:
    console = browse(demo, width=PHONE)
    page = console.page
    week = chart_after(page, lambda: console.open("/history?range=7d"))
    expect(page.get_by_role("button", name="7 d")).to_have_attribute("aria-pressed", "true")
    assert week["series"][0]["points"] and week["runs"][0]["spans"]
    console.check()

    area = page.locator(".u-over").first.bounding_box()
    assert area
    left, right, y = area["x"] + area["width"] / 4, area["x"] + area["width"] / 2, area["y"] + 40

    def drag() -> None:
        page.mouse.move(left, y)
        page.mouse.down()
        page.mouse.move(right, y, steps=4)
        page.mouse.up()

    part = chart_after(page, drag)
    quarter = (week["to"] - week["from"]) / 4
    assert part["step"] < week["step"]
    assert abs(part["from"] - week["from"] - quarter) < quarter / 20
    assert f"from={part['from']}" in page.url

    earlier = chart_after(page, lambda: page.locator(".plot").first.press("ArrowLeft"))
    assert earlier["from"] < part["from"] and earlier["step"] == part["step"]

    def swipe() -> None:
        session = console.context.new_cdp_session(page)
        top = page.locator(".u-over").first.evaluate("(area) => area.getBoundingClientRect().top") + 40
        for kind, x in [("touchStart", left), ("touchMove", (left + right) / 2), ("touchMove", right)]:
            session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": top}]})
        session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    assert chart_after(page, swipe)["step"] < earlier["step"]

    with page.expect_download() as download:
        page.get_by_role("link", name="Samples (CSV)").click()
    assert download.value.path().read_text(encoding="utf-8-sig").startswith("time,sensor,")
    page.get_by_role("link", name="As a table").click()
    expect(page.get_by_role("columnheader", name="Time")).to_be_visible()


def test_markup_in_names_stays_text_on_the_map_and_in_legends(demo: Headgate, browse: Browse) -> None:
    status = demo.json("status")
    sensor = status["sensors"][0]
    demo.call("modify_input", {"input_id": sensor["device_id"], "name": f"{MARKUP}1"})
    demo.call("modify_output", {"output_id": "Bench A valve", "name": MARKUP})
    at = demo.call("list_geo_maps", {})["maps"][0]["centre"]
    point = {"type": "Point", "coordinates": [at["longitude"] - 0.0004, at["latitude"]]}
    feature = {"type": "Feature", "properties": {"name": f"{MARKUP}2", "type": "landmark"}, "geometry": point}
    file = json.dumps({"type": "FeatureCollection", "features": [feature]}).encode()

    console = browse(demo, dark=True)
    page = console.page
    console.open("/map")
    page.get_by_text("Import GeoJSON").click()
    page.get_by_label("File", exact=True).set_input_files(
        {"name": "gate.geojson", "mimeType": "application/geo+json", "buffer": file}
    )
    page.locator("#importing").get_by_role("button", name="Save").click()
    expect(page.locator(".place-name", has_text=f"{MARKUP}2")).to_have_count(1)

    page.get_by_text("Place a device").first.click()
    page.locator("#placing select").select_option(label=MARKUP)
    page.locator("#map").click(position={"x": 100, "y": 300})
    page.locator("#placing").get_by_role("button", name="Save").click()
    expect(page.locator("#flash")).to_have_text("Saved")
    expect(page.locator("#placing")).not_to_have_attribute("open", "")

    demo.run("on", MARKUP, "--for", "5m")
    marker = page.locator("#map").get_by_role("button", name=f"{MARKUP} Open")
    marker.press("Enter")
    expect(page.locator(".leaflet-popup-content b")).to_have_text(MARKUP)
    expect(page.locator("main img")).to_have_count(0)
    console.check()

    console.open("/history")
    expect(page.locator(".u-label", has_text=f"{MARKUP}1").first).to_be_visible()
    expect(page.locator("#runs").get_by_text(MARKUP)).to_be_visible()
    expect(page.locator("main img")).to_have_count(0)


def test_a_notes_photo_shows_as_a_thumbnail(demo: Headgate, browse: Browse) -> None:
    phone = browse(demo, width=PHONE)
    page = phone.page
    phone.open("/notes")
    photo = page.screenshot(type="jpeg")
    form = page.locator("#new-note")
    form.locator("summary").click()
    form.locator("[name=note]").fill("Leaf spots")
    form.locator("[name=file]").set_input_files(
        {"name": "잎 #1 & 2.jpg", "mimeType": "image/jpeg", "buffer": photo}
    )
    form.get_by_role("button", name="Save").click()
    expect(page.locator(".photos img")).to_have_js_property("naturalHeight", 256)
    phone.check()
