"""A person at the console, in Chromium. Whatever a page must never do fails the test that saw it."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

from playwright.sync_api import Browser, ConsoleMessage, Dialog, Route, expect, sync_playwright

from .browser import PASSWORD
from .headgate import Headgate
from .local import PATIENCE

PHONE, DESKTOP = 390, 1280
_SERIOUS_FINDINGS = """async () => (await axe.run({ resultTypes: ["violations"] })).violations
    .filter(({ impact }) => ["serious", "critical"].includes(impact))
    .flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`))"""
# Half-way through a fade, text has less contrast than anyone has to read it with.
_TRANSITIONS_END = """async () => {
    await new Promise(requestAnimationFrame);
    const transitions = document.getAnimations().filter((it) => it instanceof CSSTransition);
    await Promise.allSettled(transitions.map((it) => it.finished));
}"""
_TOO_WIDE = """[...document.querySelectorAll("body *")]
    .filter((it) => it.getBoundingClientRect().left + Math.max(it.scrollWidth, it.offsetWidth) > innerWidth)
    .slice(-5).map((it) => it.outerHTML.slice(0, 100))"""

expect.set_options(timeout=PATIENCE * 1000)


@contextmanager
def chromium() -> Iterator[Browser]:
    program = shutil.which("chromium")
    assert program, "chromium is not on the PATH"
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program) as browser:
        yield browser


class Console:
    def __init__(self, browser: Browser, url: str, width: int, language: str, dark: bool) -> None:
        self.url = url
        self.faults: list[str] = []
        #: What pages have asked before acting. The answer is always yes.
        self.questions: list[str] = []
        self._expected: list[str] = []
        self.context = browser.new_context(
            viewport={"width": width, "height": 844 if width < 600 else 800},
            locale=language,
            color_scheme="dark" if dark else "light",
            has_touch=width < 600,
        )
        self.context.set_default_timeout(PATIENCE * 1000)
        self.context.route(lambda address: not address.startswith(f"{url}/"), self._turn_away)
        self.page = self.context.new_page()
        self.page.on("console", self._hear)
        self.page.on("dialog", self._agree)
        self.page.on("pageerror", lambda error: self.faults.append(f"{self.page.url}: {error}"))

    def _turn_away(self, route: Route) -> None:
        self.faults.append(f"a request to another host: {route.request.url}")
        route.abort()

    def _agree(self, dialog: Dialog) -> None:
        if dialog.type == "alert":
            self.faults.append(f"{self.page.url}: a script ran: {dialog.message}")
        self.questions.append(dialog.message)
        dialog.accept()

    def _hear(self, message: ConsoleMessage) -> None:
        if message.type == "error" and not any(text in message.text for text in self._expected):
            self.faults.append(f"{self.page.url}: {message.text} {message.location['url']}")

    def expect_refusal(self, status: int) -> None:
        """Chromium logs every such answer as an error."""
        self._expected.append(f"status of {status}")

    def expect_lost_connection(self) -> None:
        self._expected.append("net::ERR_")

    def sign_in(self, user: str, password: str = PASSWORD) -> None:
        form = {"user": user, "password": password}
        answer = self.context.request.post(f"{self.url}/sign-in", form=dict(form), max_redirects=0)
        assert answer.status == 303, answer.text()

    def open(self, path: str) -> None:
        self.page.goto(self.url + path)
        self.check()

    def check(self) -> None:
        """The page as it is now has no serious axe finding, and fits its window."""
        self.page.wait_for_load_state()
        if not self.page.evaluate("'axe' in window"):
            self.page.evaluate(Path(os.environ["AXE_SCRIPT"]).read_text(encoding="utf-8"))
        self.page.evaluate(_TRANSITIONS_END)
        findings = self.page.evaluate(_SERIOUS_FINDINGS)
        assert not findings, f"{self.page.url}:\n" + "\n".join(findings)
        assert self.overflow() <= 0, f"{self.page.url} scrolls sideways: {self.page.evaluate(_TOO_WIDE)}"

    def overflow(self) -> int:
        return int(self.page.evaluate("document.documentElement.scrollWidth - innerWidth"))


class Browse(Protocol):
    def __call__(
        self,
        headgate: Headgate,
        user: str | None = "admin",
        width: int = DESKTOP,
        language: str = "en",
        dark: bool = False,
    ) -> Console: ...


def set_password(headgate: Headgate, user: str) -> None:
    headgate.call("set_password", {"user": user, "password": PASSWORD})


def add_user(headgate: Headgate, name: str, role: str) -> None:
    headgate.call("edit_user", {"action": "add", "name": name, "role": role})
    set_password(headgate, name)
