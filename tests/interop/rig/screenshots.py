"""Saves a picture of each page at each width, in each language and theme."""

import argparse
import re
import tempfile
from contextlib import ExitStack
from itertools import product
from pathlib import Path
from typing import Any

from .browser import PASSWORD
from .console import DESKTOP, PHONE, Console, chromium, set_password
from .headgate import Headgate
from .local import reserved_port


def _own_demo(stack: ExitStack) -> str:
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="headgate-")))
    headgate = Headgate(folder, stack.enter_context(reserved_port()))
    stack.callback(headgate.kill)
    headgate.start_demo()
    set_password(headgate, "admin")
    return headgate.url


def main() -> None:
    parser = argparse.ArgumentParser(prog="screenshots", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("paths", nargs="+")
    parser.add_argument("--widths", nargs="+", type=int, default=[PHONE, DESKTOP])
    parser.add_argument("--languages", nargs="+", default=["en", "ko"])
    parser.add_argument("--themes", nargs="+", choices=["light", "dark"], default=["light", "dark"])
    parser.add_argument("--url", help="a site that is running already, in place of the demo")
    parser.add_argument("--password", default=PASSWORD, help="admin's, at --url")
    given = parser.parse_args()

    with ExitStack() as stack:
        url = given.url or _own_demo(stack)
        browser = stack.enter_context(chromium())
        cookies: list[Any] = []
        for width, language, theme in product(given.widths, given.languages, given.themes):
            console = Console(browser, url, width, language, theme == "dark")
            if cookies:
                console.context.add_cookies(cookies)
            else:
                console.sign_in("admin", given.password)
                cookies = console.context.cookies()
            for path in given.paths:
                console.page.set_viewport_size({"width": width, "height": 800})
                console.page.goto(url + path)
                # A window as tall as the page keeps the phone's bar at the bottom of the picture.
                height = console.page.evaluate("document.documentElement.scrollHeight")
                console.page.set_viewport_size({"width": width, "height": min(height, 6000)})
                console.page.wait_for_timeout(500)
                name = re.sub(r"\W+", "-", path).strip("-") or "today"
                file = given.folder / f"{name}-{width}-{language}-{theme}.png"
                console.page.screenshot(path=file)
                print(file, "scrolls sideways" if console.overflow() > 0 else "")
            for fault in console.faults:
                print(fault)
            console.context.close()


if __name__ == "__main__":
    main()
