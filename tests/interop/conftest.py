"""Every test has its own peers, data folder and daemon."""

import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pytest
from anyio.from_thread import start_blocking_portal

pytest.register_assert_rewrite("rig")

from rig.assistant import DOORS, Assistant, connect  # noqa: E402
from rig.console import DESKTOP, Browse, Console, chromium, set_password  # noqa: E402
from rig.headgate import Headgate  # noqa: E402
from rig.local import LOOPBACK, kill, reserved_port, wait_until_listening  # noqa: E402
from rig.modbus import Cabinet  # noqa: E402
from rig.mqtt import Broker, Tasmota  # noqa: E402
from rig.nursery import WIRED, Board, Nursery, site_file  # noqa: E402


@pytest.fixture
def folder() -> Iterator[Path]:
    """pytest's own folders have paths too long for a Unix socket."""
    with tempfile.TemporaryDirectory(prefix="headgate-") as path:
        yield Path(path)


@pytest.fixture
def broker(folder: Path) -> Iterator[Broker]:
    with reserved_port() as port:
        broker = Broker(folder, port)
        try:
            broker.start()
            yield broker
        finally:
            broker.kill()


@pytest.fixture
def mqtt(broker: Broker) -> Iterator[Tasmota]:
    with Tasmota(broker) as tasmota:
        yield tasmota


@contextmanager
def _cabinet(is_serial: bool) -> Iterator[Cabinet]:
    cabinet = Cabinet()
    serving = cabinet.over_rtu() if is_serial else cabinet.over_tcp()
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(serving):
        yield cabinet


@pytest.fixture
def modbus_tcp() -> Iterator[Cabinet]:
    with _cabinet(is_serial=False) as cabinet:
        yield cabinet


@pytest.fixture
def modbus_rtu() -> Iterator[Cabinet]:
    with _cabinet(is_serial=True) as cabinet:
        yield cabinet


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    """A test runs on every bus, or on those that its `buses` mark names."""
    if "board" in metafunc.fixturenames:
        mark = metafunc.definition.get_closest_marker("buses")
        buses = mark.args if mark else ("mqtt", "modbus_tcp", "modbus_rtu")
        metafunc.parametrize("board", buses, indirect=True)


@pytest.fixture
def board(request: pytest.FixtureRequest) -> Iterator[Board]:
    board: Board = request.getfixturevalue(request.param)
    yield board
    print(board.wire.timeline())
    board.wire.assert_pump_never_ran_against_shut_valves()


@pytest.fixture
def headgate(folder: Path) -> Iterator[Headgate]:
    """Neither initialised nor running."""
    with reserved_port() as port:
        headgate = Headgate(folder, port)
        yield headgate
        headgate.kill()


@pytest.fixture
def relay(folder: Path) -> Iterator[Headgate]:
    with reserved_port() as port:
        relay = Headgate(folder / "relay", port)
        command = [relay.binary, "relay", "--listen", f"{LOOPBACK}:{port}"]
        process = subprocess.Popen(command, env=relay.environment)
        try:
            wait_until_listening(process, port)
            yield relay
        finally:
            kill(process)


@pytest.fixture
def nursery(board: Board, headgate: Headgate) -> Nursery:
    """Running, with every relay told to be off."""
    headgate.run("init", "--site", headgate.file_of(site_file(board)))
    headgate.start()
    board.wire.wait_until_told_off(*WIRED)
    headgate.wait_until_in_touch()
    return Nursery(headgate, board)


@pytest.fixture
def demo(headgate: Headgate) -> Headgate:
    """Running, with a password for admin."""
    headgate.start_demo()
    set_password(headgate, "admin")
    return headgate


@pytest.fixture
def browse(headgate: Headgate) -> Iterator[Browse]:
    """Opens signed-in windows. It asks for `headgate` so that they close before the daemon ends."""
    consoles: list[Console] = []
    with chromium() as browser:

        def browse(
            headgate: Headgate,
            user: str | None = "admin",
            width: int = DESKTOP,
            language: str = "en",
            dark: bool = False,
        ) -> Console:
            consoles.append(Console(browser, headgate.url, width, language, dark))
            if user:
                consoles[-1].sign_in(user)
            return consoles[-1]

        yield browse
    assert not [fault for console in consoles for fault in console.faults]


@pytest.fixture(params=DOORS, ids=str)
def assistant(request: pytest.FixtureRequest, nursery: Nursery) -> Iterator[Assistant]:
    with connect(nursery.headgate, nursery.headgate.create_key(), request.param) as assistant:
        yield assistant
