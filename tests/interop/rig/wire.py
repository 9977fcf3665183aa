"""What the relay boards were told and what they did, by their own clock."""

import time
from dataclasses import dataclass, field
from enum import IntEnum

from .local import wait_for


class Relay(IntEnum):
    """Channels, as the example site file wires the first three."""

    PUMP = 1
    VALVE_A = 2
    VALVE_B = 3
    SPARE = 4


@dataclass(frozen=True)
class Switch:
    relay: Relay
    on: bool
    #: The board's own timer did it.
    by_timer: bool = False
    at: float = field(default_factory=time.monotonic)
    wall: float = field(default_factory=time.time)

    def __str__(self) -> str:
        return f"{self.relay.name} {'on' if self.on else 'off'}"


class Wire:
    """A board's record. Its thread appends, and the test reads."""

    def __init__(self) -> None:
        self.commands: list[Switch] = []
        self.moves: list[Switch] = []

    def record(self, switch: Switch) -> None:
        if not switch.by_timer:
            self.commands.append(switch)
        if switch.on != self.is_on(switch.relay):
            self.moves.append(switch)

    def is_on(self, relay: Relay) -> bool:
        return next((move.on for move in self.moves[::-1] if move.relay == relay), False)

    def story(self) -> list[str]:
        return [str(move) for move in self.moves]

    def on_commands(self, relay: Relay) -> int:
        return sum(command.on and command.relay == relay for command in self.commands)

    def wait_for_moves(self, count: int) -> list[Switch]:
        wait_for(f"{count} moves", lambda: len(self.moves) >= count)
        return self.moves[:count]

    def wait_until_told_off(self, *relays: Relay, since: float = 0.0) -> None:
        def were_told() -> bool:
            return set(relays) <= {told.relay for told in self.commands if not told.on and told.at >= since}

        wait_for(f"an off for each of {relays}", were_told)

    def assert_still(self, seconds: float = 1.0) -> None:
        """Nothing moves for a while."""
        before = self.story()
        time.sleep(seconds)
        assert self.story() == before

    def assert_pump_never_ran_against_shut_valves(self) -> None:
        on: set[Relay] = set()
        for move in self.moves:
            on ^= {move.relay}
            assert on != {Relay.PUMP}, f"the pump ran alone after {move}: {self.story()}"

    def timeline(self) -> str:
        switches = sorted({*self.commands, *self.moves}, key=lambda switch: switch.at)
        return "\n".join(
            f"{switch.at - switches[0].at:7.3f} {switch}{' by its timer' * switch.by_timer}"
            for switch in switches
        )
