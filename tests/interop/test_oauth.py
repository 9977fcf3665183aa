"""The official client signs in by OAuth, and a person decides in a browser."""

import json
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import jwt
import pytest
from anyio.from_thread import start_blocking_portal
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from mcp import Client
from mcp.client.oauth import BrowserAuth

from rig.assistant import Assistant, Door, connect
from rig.browser import Browser, choose_password
from rig.headgate import Headgate
from rig.local import LOOPBACK, PATIENCE
from rig.nursery import OPEN_VALVE_A, RUN, Nursery


@contextmanager
def signed_in_by_oauth(headgate: Headgate, browser: Browser, mode: str) -> Iterator[Assistant]:
    def consent(url: str) -> None:
        browser.open(url)
        assert "Field helper" in browser.sign_in()
        browser.press("Connect")

    consents: list[Future[None]] = []
    with ThreadPoolExecutor() as person:

        async def open_url(url: str) -> None:
            consents.append(person.submit(consent, url))

        auth = BrowserAuth("Field helper", open_url=open_url)
        client = Client(f"{headgate.url}/mcp", auth=auth, mode=mode, read_timeout_seconds=PATIENCE)
        with start_blocking_portal() as portal, portal.wrap_async_context_manager(client):
            assert [consent.result() for consent in consents] == [None]
            yield Assistant(client, portal)


@pytest.mark.buses("modbus_tcp")
@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_an_oauth_client_asks_and_the_page_moves_the_valve_once(nursery: Nursery, mode: str) -> None:
    headgate, browser = nursery.headgate, Browser()
    choose_password(headgate)
    with signed_in_by_oauth(headgate, browser, mode) as assistant:
        [key] = headgate.json("key", "list")
        assert (key["name"], key["scopes"]) == ("Field helper", {"control": True, "config": False})
        asked = assistant.call("operate_device", OPEN_VALVE_A)
        assert "Open Valve A" in browser.open(asked["approval_url"])
        assert "Move equipment now?" in browser.press("Approve")
        nursery.wire.assert_still()
        assert nursery.wire.story() == []

        confirmation = browser.page
        assert "Approved by admin, and done" in browser.press("Yes, do it now")
        browser.page = confirmation
        assert "does not run again" in browser.press("Yes, do it now")
        nursery.assert_one_run(RUN)
        retry = OPEN_VALVE_A | {"_confirmation_id": asked["confirmation_id"]}
        assert assistant.call("operate_device", retry)["call_state"] == "already_executed"


@pytest.fixture
def issuer(folder: Path) -> Iterator[str]:
    """Publishes what is put in the folder `issuer`."""
    (folder / "issuer/.well-known").mkdir(parents=True)
    handler = partial(SimpleHTTPRequestHandler, directory=str(folder / "issuer"))
    with ThreadingHTTPServer((LOOPBACK, 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://{LOOPBACK}:{server.server_port}"
        server.shutdown()


def test_tokens_from_another_library_pass_in_every_algorithm(
    headgate: Headgate, folder: Path, issuer: str
) -> None:
    rsa_key = rsa.generate_private_key(65537, 2048)
    keys: dict[str, rsa.RSAPrivateKey | ec.EllipticCurvePrivateKey | ed25519.Ed25519PrivateKey] = {
        "RS256": rsa_key,
        "RS384": rsa_key,
        "RS512": rsa_key,
        "PS256": rsa_key,
        "ES256": ec.generate_private_key(ec.SECP256R1()),
        "ES384": ec.generate_private_key(ec.SECP384R1()),
        "EdDSA": ed25519.Ed25519PrivateKey.generate(),
    }
    published = [
        jwt.get_algorithm_by_name(name).to_jwk(key.public_key(), as_dict=True) | {"kid": name}
        for name, key in keys.items()
    ]
    (folder / "issuer/keys").write_text(json.dumps({"keys": published}))
    metadata = {"issuer": issuer, "jwks_uri": f"{issuer}/keys"}
    (folder / "issuer/.well-known/oauth-authorization-server").write_text(json.dumps(metadata))
    site = f'name = "Farm"\ntimezone = "UTC"\noauth_issuer = "{issuer}"\n'
    assert "/password/" in headgate.run("init", "--site", headgate.file_of(site))
    headgate.run("user", "link", "admin", "--subject", "kim")
    headgate.start()

    claims = {"iss": issuer, "aud": f"{headgate.url}/mcp", "sub": "kim", "scope": "aot.read"}
    for name, key in keys.items():
        token = jwt.encode(claims | {"exp": time.time() + 600}, key, name, {"kid": name})
        with connect(headgate, token, Door("http", "modern")) as assistant:
            assert assistant.call("get_local_time", {})["call_state"] == "executed"
