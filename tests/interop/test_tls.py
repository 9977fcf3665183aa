"""The daemon reaches mosquitto over TLS, with a client certificate."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pytest
from paho.mqtt.publish import single

from rig.certificates import issue
from rig.headgate import Headgate
from rig.local import LOOPBACK, reserved_port, wait_for
from rig.mqtt import Broker, Tasmota
from rig.nursery import Nursery, site_file

AIR = """
[board.air]
profile = "mqtt-json"
bus = "field"
topic = "air"

[[input]]
name = "Air"
board = "air"
"""


@dataclass(frozen=True)
class Secured:
    """The board uses the broker's plain port, and the daemon its TLS one."""

    folder: Path
    board: Tasmota
    plain_port: int
    port: int

    def start(self, headgate: Headgate, host: str = LOOPBACK, **files: str) -> None:
        self.board.bus = f'kind = "mqtt"\nurl = "mqtts://{host}:{self.port}"\n'
        self.board.bus += "".join(f'{key} = "{self.folder / name}"\n' for key, name in files.items())
        headgate.run("init", "--site", headgate.file_of(site_file(self.board) + AIR))
        headgate.start()


@pytest.fixture
def secured(folder: Path) -> Iterator[Secured]:
    for name, authority in [("ca", None), ("stranger", None), ("broker", "ca"), ("client", "ca")]:
        issue(folder, name, authority)
    with reserved_port() as plain_port, reserved_port() as port:
        listener = (
            f"listener {port} {LOOPBACK}\nrequire_certificate true\ncafile {folder}/ca.pem\n"
            f"certfile {folder}/broker.pem\nkeyfile {folder}/broker.key\n"
        )
        broker = Broker(folder, plain_port, listener)
        try:
            broker.start()
            with Tasmota(broker) as board:
                yield Secured(folder, board, plain_port, port)
        finally:
            broker.kill()


CLIENT = {"cert_file": "client.pem", "key_file": "client.key"}


def test_a_run_and_a_reading_go_over_tls(secured: Secured, headgate: Headgate) -> None:
    authority = secured.folder / "ca.pem"
    authority.write_bytes(b"\xef\xbb\xbf" + authority.read_bytes().replace(b"\n", b"\r\n"))
    secured.start(headgate, ca_file="ca.pem", **CLIENT)
    headgate.wait_until_in_touch()
    nursery = Nursery(headgate, secured.board)
    nursery.water(3)
    nursery.assert_one_run(3)
    single("air", '{"temperature": 21.5}', hostname=LOOPBACK, port=secured.plain_port)
    wait_for("the reading", lambda: "21.5" in headgate.run("status"))


def test_without_a_ca_file_the_systems_authorities_are_trusted(secured: Secured, headgate: Headgate) -> None:
    headgate.environment["SSL_CERT_FILE"] = str(secured.folder / "ca.pem")
    secured.start(headgate, **CLIENT)
    headgate.wait_until_in_touch()


@pytest.mark.parametrize(
    ("host", "files"),
    [
        (LOOPBACK, {"ca_file": "stranger.pem", **CLIENT}),
        (LOOPBACK, CLIENT),
        ("localhost", {"ca_file": "ca.pem", **CLIENT}),
        (LOOPBACK, {"ca_file": "ca.pem"}),
    ],
    ids=["another authority", "the system's authorities", "another name", "no client certificate"],
)
def test_nothing_is_switched_unless_both_ends_are_who_they_should_be(
    secured: Secured, headgate: Headgate, host: str, files: dict[str, str]
) -> None:
    secured.start(headgate, host, **files)
    assert headgate.attempt("on", "Valve A", "--for", "5s").returncode != 0
    assert secured.board.wire.story() == []
