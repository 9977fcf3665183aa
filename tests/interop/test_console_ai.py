"""The console's AI pages, in Chromium."""

from playwright.sync_api import expect

from rig.assistant import DOORS, connect
from rig.console import PHONE, Browse
from rig.headgate import Headgate
from rig.local import wait_for
from rig.model import scripted_model

MARKUP = "<img src=x onerror=alert(1)>"


def test_a_chat_asks_back_and_its_card_opens_the_valve(demo: Headgate, browse: Browse) -> None:
    console = browse(demo, width=PHONE)
    page = console.page

    def is_watering() -> bool:
        return bool(demo.call("get_output_state", {"device_id": "Bench A valve"})["commanded"] == "on")

    with scripted_model() as model:
        console.open("/ai")
        page.get_by_role("link", name="Set it up").click()
        form = page.locator("#new-model")
        form.get_by_text("Add a model").click()
        form.get_by_label("Name").fill("Local")
        form.locator("[name=provider]").select_option("openai")
        form.locator("[name=model]").fill("scripted")
        form.get_by_label("Address").fill(model.url)
        form.get_by_role("button", name="Save").click()
        expect(page.get_by_text("Active", exact=True)).to_be_visible()
        page.get_by_role("button", name="Turn on : Enabled").click()
        page.get_by_role("button", name="Turn on : Running").click()
        expect(page.get_by_text("Ready", exact=True)).to_be_visible()
        console.check()

        console.open("/ai")
        page.get_by_label("Your question").fill(f"Water a bench {MARKUP}")
        page.get_by_role("button", name="Send").click()
        expect(page.get_by_text("Thinking…")).to_be_visible()
        model.call("ask_user", {"question": "Which bench?", "choices": ["Bench A", MARKUP]})
        expect(page.get_by_role("button", name=MARKUP)).to_be_visible()

        model.call("operate_device", {"device_id": "Bench A valve", "state": "on", "duration_minutes": 2})
        model.say(f"**Asked.** {MARKUP} ![a](http://127.0.0.1:1/a.png) [b](javascript:alert(1))")
        page.get_by_role("button", name="Bench A", exact=True).click()
        answer = page.locator("#turn-2 .answer")
        expect(answer.locator("strong")).to_have_text("Asked.")
        expect(answer).to_contain_text(MARKUP)
        expect(page.locator("#transcript img, .answer a")).to_have_count(0)
        assert model.requests[1]["messages"][-1]["content"].endswith("Bench A")
    console.check()

    card = page.locator(".request")
    card.get_by_text("Approve", exact=True).click()
    assert not is_watering()
    card.get_by_role("button", name="Yes, do it now").click()
    expect(card.get_by_role("status")).to_contain_text("admin")
    wait_for("the valve", is_watering)
    console.check()


def test_a_person_confirms_an_assistants_note(demo: Headgate, browse: Browse) -> None:
    key = demo.run("key", "create", "--user", "admin", "--name", "k", "--profile", "configuration").strip()
    console = browse(demo, language="ko", dark=True)
    page = console.page
    with connect(demo, key, DOORS[0]) as assistant:

        def found() -> list[str]:
            results = assistant.call("knowledge_search", {"query": "wasabi"})["results"]
            return [result["context_state"] for result in results]

        assistant.call("knowledge_shelve", {"heading": f"Wasabi {MARKUP}", "content": MARKUP, "tags": "x"})
        assert found() == ["system_generated"]
        console.open("/ai/library")
        page.get_by_role("button", name="켜기 : 확인한 지식만 인용").click()
        expect(page.get_by_text("켜짐")).to_be_visible()
        assert found() == []

        page.get_by_role("link", name="그 메모만 보기").click()
        page.get_by_role("link", name=f"Wasabi {MARKUP}").click()
        console.check()
        page.get_by_role("button", name="확인", exact=True).click()
        expect(page.locator("#standing")).to_have_text("확인됨")
        assert found() == ["user_confirmed"]

    console.open("/ai/library/sources")
    page.get_by_text("파일 올리기").click()
    form = page.locator("form[enctype]")
    form.locator("[name=name]").fill("Pump handbook")
    form.locator("[name=file]").set_input_files(
        {"name": "pump.md", "mimeType": "text/markdown", "buffer": b"# Priming\nFill the housing."}
    )
    form.get_by_role("button").last.click()
    expect(page.locator("#sources li", has_text="Pump handbook")).to_contain_text("동기화됨")
    for path in ("requests", "records", "records/conversations", "records/errors", "records/quality"):
        console.open(f"/ai/{path}")
