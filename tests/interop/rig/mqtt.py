"""mosquitto, and a Tasmota relay board behind it."""

import getpass
import re
import socket
import subprocess
import threading
from pathlib import Path

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion

from .local import LOOPBACK, kill, wait_for, wait_until_listening
from .wire import Relay, Switch, Wire

TOPIC = "shed"
#: Tasmota counts a timer in steps of this many milliseconds.
TIMER_STEP = 50


class Broker:
    def __init__(self, folder: Path, port: int, more_settings: str = "") -> None:
        self.port = port
        self._process: subprocess.Popen[bytes] | None = None
        self._settings = folder / "mosquitto.conf"
        self._settings.write_text(
            f"user {getpass.getuser()}\nallow_anonymous true\nset_tcp_nodelay true\n"
            f"log_type error\nlistener {port} {LOOPBACK}\n{more_settings}"
        )

    def start(self) -> None:
        self._process = subprocess.Popen(["mosquitto", "-c", self._settings])
        wait_until_listening(self._process, self.port)

    def kill(self) -> None:
        kill(self._process)


class Tasmota:
    """Answers `POWER` and `TimedPower`. Its timers run on whether or not it has a broker."""

    def __init__(self, broker: Broker) -> None:
        self.wire = Wire()
        #: The body of its `[bus.…]` table.
        self.bus = f'kind = "mqtt"\nurl = "mqtt://{LOOPBACK}:{broker.port}"'
        self._port = broker.port
        self._lock = threading.Lock()
        self._timers: dict[Relay, threading.Timer] = {}
        self._subscribed = threading.Event()
        self._client = Client(CallbackAPIVersion.VERSION2)
        self._client.will_set(f"tele/{TOPIC}/LWT", "Offline", retain=True)
        self._client.reconnect_delay_set(1, 1)
        self._client.on_connect = self._introduce
        self._client.on_subscribe = lambda *_: self._subscribed.set()
        self._client.on_message = self._obey

    def __enter__(self) -> "Tasmota":
        self._client.connect(LOOPBACK, self._port)
        self._client.loop_start()
        wait_for("the Tasmota board to subscribe", self._subscribed.is_set)
        return self

    def __exit__(self, *_: object) -> None:
        self._client.disconnect()
        self._client.loop_stop()
        for timer in self._timers.values():
            timer.cancel()

    def _introduce(self, client: Client, *_: object) -> None:
        connection = client.socket()
        assert isinstance(connection, socket.socket)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        client.subscribe(f"cmnd/{TOPIC}/#")
        client.publish(f"tele/{TOPIC}/LWT", "Online", retain=True)

    def _obey(self, _client: Client, _data: object, message: MQTTMessage) -> None:
        command = re.fullmatch(rf"cmnd/{TOPIC}/(POWER|TimedPower)(\d+)", message.topic)
        assert command, f"unknown command {message.topic}"
        relay, payload = Relay(int(command[2])), message.payload.decode()
        with self._lock:
            if command[1] == "TimedPower":
                self._set_timer(relay, -(-int(payload) // TIMER_STEP) * TIMER_STEP)
                self.wire.record(Switch(relay, on=True))
            elif payload:
                self.wire.record(Switch(relay, on={"ON": True, "OFF": False}[payload]))
            self._tell(relay)

    def _set_timer(self, relay: Relay, milliseconds: int) -> None:
        def expire() -> None:
            with self._lock:
                if self._timers[relay] is timer:
                    self.wire.record(Switch(relay, on=False, by_timer=True))
                    self._tell(relay)

        if relay in self._timers:
            self._timers[relay].cancel()
        timer = self._timers[relay] = threading.Timer(milliseconds / 1000, expire)
        timer.start()

    def _tell(self, relay: Relay) -> None:
        self._client.publish(f"stat/{TOPIC}/POWER{relay.value}", "ON" if self.wire.is_on(relay) else "OFF")
