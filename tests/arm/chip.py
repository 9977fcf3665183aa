"""A BCM2835's pins, replayed from QEMU's trace of every register write. No glitch is too short for it."""

import re
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

TRACE_EVENT = "memory_region_ops_write"
WRITE = re.compile(r"addr (0x[0-9a-f]+) value (0x[0-9a-f]+) size \d+ name 'bcm2835_gpio'")
SET, CLEAR, PULL, PULL_CLOCK = 0x1C, 0x28, 0x94, 0x98
OUTPUT, PULL_UP = 1, 2
LINES = range(28)


class Level(Enum):
    LOW = "driven low"
    HIGH = "driven high"
    PULLED_UP = "an input, pulled up"
    NOT_PULLED_UP = "an input, not pulled up"


@dataclass(frozen=True)
class Change:
    line: int
    level: Level


@dataclass
class Pin:
    pulled_up: bool
    is_output: bool = False
    latched_high: bool = False

    def level(self) -> Level:
        if self.is_output:
            return Level.HIGH if self.latched_high else Level.LOW
        return Level.PULLED_UP if self.pulled_up else Level.NOT_PULLED_UP


class Chip:
    def __init__(self, trace: Path) -> None:
        self._trace = trace
        self._read_up_to = 0
        self._pull = 0
        # As after a reset.
        self._pins = [Pin(pulled_up=line <= 8) for line in LINES]
        self._changes: list[Change] = []

    def level(self, line: int) -> Level:
        self._catch_up()
        return self._pins[line].level()

    def take_changes(self) -> list[Change]:
        """In order, since the last call."""
        self._catch_up()
        changes, self._changes = self._changes, []
        return changes

    def _catch_up(self) -> None:
        with self._trace.open("rb") as trace:
            trace.seek(self._read_up_to)
            whole_lines, newline, _ = trace.read().rpartition(b"\n")
        self._read_up_to += len(whole_lines + newline)
        for address, value in WRITE.findall(whole_lines.decode()):
            self._write(int(address, 16) & 0xFF, int(value, 16))

    def _write(self, register: int, value: int) -> None:
        if register == PULL:
            self._pull = value
        for line, pin in enumerate(self._pins):
            before, named = pin.level(), value >> line & 1
            if register == line // 10 * 4:
                pin.is_output = value >> line % 10 * 3 & 7 == OUTPUT
            elif named and register in (SET, CLEAR):
                pin.latched_high = register == SET
            elif named and register == PULL_CLOCK:
                pin.pulled_up = self._pull == PULL_UP
            if pin.level() != before:
                self._changes.append(Change(line, pin.level()))
