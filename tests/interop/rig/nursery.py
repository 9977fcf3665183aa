"""A pump and two valves on one board, and what a good run of them looks like."""

from dataclasses import dataclass
from datetime import timedelta, timezone

import pytest

from .headgate import Headgate, Json
from .modbus import RELAY_UNIT, Cabinet
from .mqtt import TOPIC, Tasmota
from .wire import Relay, Switch, Wire

# All in seconds.
LEAD = 0.5
LAG = 0.5
RUN = 4.0
#: How far from its time a switch may be on a loaded machine. The benchmark has the real figure.
SLACK = 0.9

#: Asia/Seoul, which has no daylight saving.
LOCAL_TIME = timezone(timedelta(hours=9))
OPEN_VALVE_A: Json = {"device_id": "Valve A", "state": "on", "duration_seconds": RUN}
ONE_RUN = ["VALVE_A on", "PUMP on", "PUMP off", "VALVE_A off"]
WIRED = (Relay.PUMP, Relay.VALVE_A, Relay.VALVE_B)

Board = Cabinet | Tasmota


def site_file(board: Board, valve_a: Relay = Relay.VALVE_A) -> str:
    is_modbus = isinstance(board, Cabinet)
    return f"""
name = "Nursery"
timezone = "Asia/Seoul"

[bus.field]
{board.bus}

[board.relays]
bus = "field"
profile = "{"modbus-coils" if is_modbus else "tasmota-relay"}"
{f"unit = {RELAY_UNIT}" if is_modbus else f"topic = '{TOPIC}'"}

[[output]]
name = "Pump"
kind = "pump"
board = "relays"
channel = {Relay.PUMP.value}
lead = "{LEAD}s"
lag = "{LAG}s"

[[output]]
name = "Valve A"
kind = "valve"
board = "relays"
channel = {valve_a.value}
supply = "Pump"

[[output]]
name = "Valve B"
kind = "valve"
board = "relays"
channel = {Relay.VALVE_B.value}
supply = "Pump"
"""


def assert_lasts(first: Switch, then: Switch, seconds: float) -> None:
    assert then.at - first.at == pytest.approx(seconds, abs=SLACK), f"from {first} to {then}"


def assert_waits(first: Switch, then: Switch, seconds: float) -> None:
    """A board notes a command before it answers, so no load can make a lead or a lag look short."""
    assert seconds - 0.005 <= then.at - first.at <= seconds + SLACK, f"from {first} to {then}"


@dataclass(frozen=True)
class Nursery:
    headgate: Headgate
    board: Board

    @property
    def wire(self) -> Wire:
        return self.board.wire

    def water(self, seconds: float) -> None:
        """A person opens Valve A. Returns once the pump runs."""
        before = len(self.wire.moves)
        self.headgate.run("on", "Valve A", "--for", f"{seconds}s")
        self.wire.wait_for_moves(before + 2)

    def assert_one_run(self, seconds: float, lead: float = LEAD, lag: float = LAG) -> None:
        """Valve A opens, the pump follows, and both end on time in the reverse order."""
        opened, started, stopped, closed = self.wire.wait_for_moves(4)
        assert self.wire.story() == ONE_RUN
        assert_waits(opened, started, lead)
        assert_waits(stopped, closed, lag)
        assert_lasts(opened, closed, seconds)
        assert not stopped.by_timer and not closed.by_timer

    def assert_cut_short(self) -> None:
        """Headgate stopped the pump, and a lag later closed Valve A."""
        *_, stopped, closed = self.wire.wait_for_moves(4)
        assert self.wire.story() == ONE_RUN
        assert_waits(stopped, closed, LAG)
        assert not stopped.by_timer and not closed.by_timer

    def endings(self, output: str) -> list[object]:
        """How the run log says that each of an output's runs ended."""
        runs = [entry["what"].get("ran") for entry in self.headgate.json("log")]
        return [ran["ending"] for ran in runs if ran and ran["run"]["name"] == output]
