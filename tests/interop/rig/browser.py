"""A person with a browser that runs no JavaScript: it follows redirects, and sends forms."""

from dataclasses import dataclass, field
from html.parser import HTMLParser
from http.cookiejar import CookieJar
from urllib.parse import urlencode, urljoin
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

from .headgate import Headgate
from .local import PATIENCE

PASSWORD = "a hose by the door"


@dataclass
class Form:
    action: str
    fields: dict[str, str] = field(default_factory=dict)
    buttons: dict[str, dict[str, str]] = field(default_factory=dict)


class Page(HTMLParser):
    def __init__(self, url: str, html: str) -> None:
        super().__init__()
        self.base = url
        self.text = ""
        self.forms: list[Form] = []
        self.links: list[str] = []
        self._button: dict[str, str] | None = None
        self.feed(html)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = {name: value or "" for name, value in attrs}
        pair = {given["name"]: given.get("value", "")} if "name" in given else {}
        if tag == "base":
            self.base = urljoin(self.base, given["href"])
        elif tag == "a":
            self.links.append(given.get("href", ""))
        elif tag == "form":
            self.forms.append(Form(urljoin(self.base, given["action"])))
        elif tag == "input" and (given.get("type") != "checkbox" or "checked" in given):
            self.forms[-1].fields |= pair
        self._button = pair if tag == "button" else None

    def handle_data(self, data: str) -> None:
        self.text += data
        if self._button is not None:
            self.forms[-1].buttons[data.strip()] = self._button
            self._button = None


class Browser:
    def __init__(self) -> None:
        self._opener = build_opener(ProxyHandler({}), HTTPCookieProcessor(CookieJar()))
        self.page = Page("", "")

    def open(self, url: str, form: dict[str, str] | None = None) -> str:
        """The text of the page at which it ends."""
        body = None if form is None else urlencode(form).encode()
        with self._opener.open(url, body, timeout=PATIENCE) as response:
            self.page = Page(response.url, response.read().decode())
        return self.page.text

    def press(self, button: str, **typed: str) -> str:
        [form] = [form for form in self.page.forms if button in form.buttons]
        assert typed.keys() <= form.fields.keys()
        return self.open(form.action, form.fields | typed | form.buttons[button])

    def sign_in(self) -> str:
        return self.press("Sign in", user="admin", password=PASSWORD)


def choose_password(headgate: Headgate) -> None:
    browser = Browser()
    browser.open(headgate.run("user", "password", "admin", "--link").strip())
    assert "Stop water" in browser.press("Save", password=PASSWORD, repeated=PASSWORD)
