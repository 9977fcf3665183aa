"""Those who come over HTTP: a browser, an OAuth client, an outside issuer's account, and Teams."""

import json
import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlencode, urlsplit

import httpx2
import jwt
from cryptography.hazmat.primitives.asymmetric import ec

from rig.assistant import Door, connect
from rig.browser import Browser
from rig.headgate import Headgate, Json
from rig.local import LOOPBACK, PATIENCE, wait_for
from rig.teams import Cloud, calling
from test_oauth import signed_in_by_oauth

SIGNING_KEY = ec.generate_private_key(ec.SECP256R1())


@contextmanager
def authority() -> Iterator[str]:
    """An issuer of tokens, and a knowledge server that sends its users there."""
    pages: dict[str, Json] = {}

    class Handler(BaseHTTPRequestHandler):
        def respond(self) -> None:
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            page = pages.get(self.path)
            self.send_response(401 if page is None else 200)
            self.send_header("WWW-Authenticate", f'Bearer resource_metadata="{url}/about"')
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(page).encode())

        do_GET = do_POST = respond

    with ThreadingHTTPServer((LOOPBACK, 0), Handler) as server:
        url = f"http://{LOOPBACK}:{server.server_port}"
        key = jwt.get_algorithm_by_name("ES256").to_jwk(SIGNING_KEY.public_key(), as_dict=True)
        pages["/about"] = {"resource": f"{url}/mcp", "authorization_servers": [url]}
        pages["/.well-known/oauth-authorization-server"] = {
            "issuer": url,
            "jwks_uri": f"{url}/keys",
            "authorization_endpoint": f"{url}/authorize",
            "token_endpoint": f"{url}/token",
            "code_challenge_methods_supported": ["S256"],
        }
        pages["/keys"] = {"keys": [key | {"kid": "only"}]}
        pages["/token"] = {
            "access_token": "a-fake-token",
            "refresh_token": "a-fake-refresh",
            "expires_in": 3600,
        }
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield url
        server.shutdown()


def come(headgate: Headgate, cloud: Cloud) -> None:
    browser = Browser()
    with signed_in_by_oauth(headgate, browser, "auto") as assistant:
        assistant.call("get_local_time", {})
    cloud.script += [calling("get_local_time", {}), {"content": "It is daytime."}]
    browser.open(f"{headgate.url}/ai")
    [form] = [form for form in browser.page.forms if form.action.endswith("/ai/chat")]
    browser.open(form.action, form.fields | {"question": "Is it day?"})
    wait_for("the answer", lambda: headgate.call("list_conversations", {})["conversations"])
    with authority() as url:
        from_teams(headgate, cloud, browser, url)
        with_an_outside_token(headgate, url)


def from_teams(headgate: Headgate, cloud: Cloud, browser: Browser, authority_url: str) -> None:
    def say(user: str, text: str) -> None:
        activity, token = cloud.activity(user, f"a:{user}", text=text), cloud.token()
        headers = {"Authorization": f"Bearer {token}"}
        endpoint = f"{headgate.url}/api/messages"
        httpx2.post(
            endpoint, json=activity, headers=headers, trust_env=False, timeout=PATIENCE
        ).raise_for_status()

    def connect_link(user: str) -> str:
        cloud.script += [calling("search_nodes", {"query": "pruning"}), {"content": "Please connect."}]
        say(user, "How do we prune?")
        _, card = cloud.shown(f"a:{user}", f"{headgate.url}/api/knowledge")
        return str(re.findall(f'{headgate.url}/api/knowledge[^"]+', json.dumps(card))[0])

    for user in ("admin", "lee"):
        say(user, headgate.run("teams", "invite", user))
        cloud.shown(f"a:{user}", f"connected as {user}")
    headgate.run("teams", "invite", "민아")
    say("admin", "/model scripted")
    cloud.shown("a:admin", "scripted")

    headgate.call("set_knowledge_server", {"url": f"{authority_url}/mcp", "client_id": "a-fake-client"})
    browser.open(connect_link("admin"))
    [consent] = [link for link in browser.page.links if link.startswith(authority_url)]
    asked = parse_qs(urlsplit(consent).query)
    answer = urlencode({"state": asked["state"][0], "code": "1", "iss": authority_url})
    assert "Connected" in browser.open(f"{asked['redirect_uri'][0]}?{answer}")
    connect_link("lee")
    headgate.run("teams", "unlink", "lee")


def with_an_outside_token(headgate: Headgate, issuer: str) -> None:
    site = headgate.run("export")
    headgate.run("apply", headgate.file_of(f'oauth_issuer = "{issuer}"\n{site}'))
    headgate.run("user", "link", "lee", "--subject", "a-fake-subject")
    claims = {"iss": issuer, "aud": f"{headgate.url}/mcp", "sub": "a-fake-subject", "scope": "aot.read"}
    token = jwt.encode(claims | {"exp": time.time() + 600}, SIGNING_KEY, "ES256", {"kid": "only"})
    with connect(headgate, token, Door("http", "modern")) as assistant:
        assistant.call("get_local_time", {})
    headgate.run("apply", headgate.file_of(site))
