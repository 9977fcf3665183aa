"""The site's valves and sensors, on MQTT 3.1.1 at QoS 0. Each controller has its own, under its own topic."""

import itertools
import multiprocessing
import random
import threading
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from multiprocessing.synchronize import Event

from wire import PATIENCE_S, connect, expect

BROKER_PORT = 1883
VALVES = range(1, 33)
SENSORS = range(1, 65)
SENSORS_EVERY_S = 10
WATCHED_SENSOR = 7
# Before each timed command, so that it finds the machine at rest, as a person's would.
PAUSE_S = 0.05

# Sends a request that is ready, and checks the reply.
Order = Callable[[], object]


def valve_name(number: int) -> str:
    return f"Valve {number:02}"


def sensor_name(number: int) -> str:
    return f"Probe {number:02}"


class Mqtt:
    """Only for packets under 128 bytes, whose length is one byte."""

    CONNECT, PUBLISH, RETAIN, SUBSCRIBE = 0x10, 0x30, 0x01, 0x82

    def __init__(self) -> None:
        self.link = connect(BROKER_PORT)
        self.link.settimeout(None)
        self.input = self.link.makefile("rb")
        self._send(self.CONNECT, self._text("MQTT") + b"\4\2\0\0" + self._text(""))
        expect(self._receive()[1] == b"\0\0", "the broker refused us")

    @staticmethod
    def _text(text: str) -> bytes:
        return len(text).to_bytes(2) + text.encode()

    def _send(self, kind: int, body: bytes) -> None:
        self.link.sendall(bytes([kind, len(body)]) + body)

    def _receive(self) -> tuple[int, bytes]:
        kind, length = self.input.read(2)
        return kind, self.input.read(length)

    def subscribe(self, topics: str) -> None:
        self._send(self.SUBSCRIBE, b"\0\1" + self._text(topics) + b"\0")
        expect(self._receive()[1] == b"\0\1\0", "the broker refused the subscription")

    def retain(self, topic: str, payload: str) -> None:
        self._send(self.PUBLISH | self.RETAIN, self._text(topic) + payload.encode())

    def next_message(self) -> tuple[float, str, str]:
        """When it was read, its topic and its payload."""
        kind, body = self._receive()
        at = time.monotonic()
        expect(kind & 0xF0 == self.PUBLISH, body)
        return at, body[2 : 2 + body[1]].decode(), body[2 + body[1] :].decode()


def report_temperatures(topic: str, reporting: Event) -> None:
    """The sensors take turns. Every value differs from the last, by a random step, so all are recorded."""
    mqtt, chance, steps = Mqtt(), random.Random(0), dict.fromkeys(SENSORS, 0)
    for number in SENSORS:
        mqtt.retain(f"{topic}/probe/{number}", "20.00")
    turn = SENSORS_EVERY_S / len(SENSORS)
    for number in itertools.cycle(SENSORS):
        reporting.wait()
        time.sleep(turn - time.monotonic() % turn)
        steps[number] = (steps[number] + chance.randrange(1, 1000)) % 1000
        mqtt.retain(f"{topic}/probe/{number}", f"{20 + steps[number] / 100:.2f}")


def play(topic: str, reporting: Event, changes: Connection) -> None:
    """The valves answer each command with their state, and tell of each change."""
    threading.Thread(target=report_temperatures, args=(topic, reporting), daemon=True).start()
    mqtt, states = Mqtt(), dict.fromkeys(VALVES, "OFF")
    mqtt.subscribe(f"{topic}/valve/+/set")
    mqtt.retain(f"{topic}/status", "online")
    for number, state in states.items():
        mqtt.retain(f"{topic}/valve/{number}", state)
    while True:
        at, command, state = mqtt.next_message()
        number = int(command.split("/")[2])
        mqtt.retain(f"{topic}/valve/{number}", state)
        if states[number] != state:
            states[number] = state
            changes.send((at, number, state))


class Equipment:
    """In a process of its own, so that it never waits for the client's interpreter."""

    def __init__(self, topic: str) -> None:
        processes = multiprocessing.get_context("fork")
        self.reporting = processes.Event()
        self._changes, theirs = processes.Pipe(duplex=False)
        self._process = processes.Process(target=play, args=(topic, self.reporting, theirs), daemon=True)
        self._process.start()

    def close(self) -> None:
        self._process.kill()
        self._process.join()

    def time(self, order: Order, valve: int, state: str) -> float:
        """Seconds from sending the order until the valve reads its command."""
        time.sleep(PAUSE_S)
        sent = time.monotonic()
        order()
        expect(self._changes.poll(PATIENCE_S), f"valve {valve} was not turned {state}")
        at, *change = self._changes.recv()
        expect(change == [valve, state] and at > sent, f"{change} came in place of {[valve, state]}")
        return float(at) - sent

    def time_on_and_off(self, order: Callable[[int, str], Order], count: int) -> dict[str, list[float]]:
        times: dict[str, list[float]] = {"ON": [], "OFF": []}
        for valve, state in itertools.product(in_turn(count), times):
            times[state].append(self.time(order(valve, state), valve, state))
        return times


def in_turn(count: int) -> list[int]:
    return list(itertools.islice(itertools.cycle(VALVES), count))
