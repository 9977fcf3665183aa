"""A site gets its certificate from Pebble through a relay, and is then used through it."""

import json
import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pytest

from rig.assistant import Door, connect
from rig.headgate import Headgate, Json
from rig.local import LOOPBACK, PATIENCE, wait_for
from rig.pebble import Pebble, pebble

NAME = "localhost"
SITE = """
name = "Behind NAT"
timezone = "UTC"
board.relays.profile = "sim-relays"
output = [{ name = "Valve", kind = "valve", board = "relays", channel = 1 }]
"""


@contextmanager
def enrolled(site: Headgate, relay: Headgate, folder: Path, lifetime: int) -> Iterator[Pebble]:
    with pebble(folder, relay.port, lifetime) as authority:
        site.environment["SSL_CERT_FILE"] = str(authority.authorities)
        site.run("init", "--site", site.file_of(SITE))
        site.start()
        ticket = relay.run("relay", "add", NAME, "--address", f"{LOOPBACK}:{relay.port}")
        site.run("relay", "join", ticket, "--acme-directory", authority.directory, "--email", "a@example.com")
        yield authority


def findings(site: Headgate) -> dict[str, Json]:
    return {found["link"]: found for found in json.loads(site.attempt("relay", "check", "--json").stdout)}


def serial_number(relay: Headgate, authority: Pebble) -> str | None:
    """Of the certificate that a visitor is shown, if it is a trusted one."""
    context = ssl.create_default_context(cafile=authority.authorities)
    try:
        with (
            socket.create_connection((LOOPBACK, relay.port), PATIENCE) as plain,
            context.wrap_socket(plain, server_hostname=NAME) as secure,
        ):
            return str((secure.getpeercert() or {})["serialNumber"])
    except OSError:
        return None


def test_a_certificate_is_issued_through_the_tunnel_and_the_official_client_calls_through_it(
    headgate: Headgate, relay: Headgate, folder: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    with enrolled(headgate, relay, folder, lifetime=90 * 86400) as authority:
        issued = wait_for("a certificate", lambda: serial_number(relay, authority))
        wait_for("the account", lambda: "ACME account https://" in findings(headgate)["certificate"]["found"])
        assert [found["mend"] for found in findings(headgate).values()] == [None, None, None]

    # With the authority gone, a restart must use what was saved.
    headgate.terminate()
    headgate.start()
    assert wait_for("the link", lambda: serial_number(relay, authority)) == issued

    monkeypatch.setenv("SSL_CERT_FILE", str(authority.authorities))
    headgate.url = f"https://{NAME}:{relay.port}"
    key = headgate.create_key()
    for door in (Door("http", "modern"), Door("http", "legacy")):
        with connect(headgate, key, door) as assistant:
            assert assistant.call("get_local_time", {})["call_state"] == "executed"
            reply = assistant.call("operate_device", {"device_id": "Valve", "state": "on"})
            assert reply["approval_url"].startswith(f"{headgate.url}/approvals/")


def test_a_certificate_is_renewed_by_itself(headgate: Headgate, relay: Headgate, folder: Path) -> None:
    with enrolled(headgate, relay, folder, lifetime=15) as authority:
        first = wait_for("a certificate", lambda: serial_number(relay, authority))
        wait_for("the next one", lambda: serial_number(relay, authority) not in (None, first))
