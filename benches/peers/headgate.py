"""Headgate as it ships: every call needs a key or a session, and is audited."""

import json
import re
import secrets
import socket
import subprocess
from functools import partial
from urllib.parse import urlencode

from equipment import (
    BROKER_PORT,
    SENSORS,
    SENSORS_EVERY_S,
    VALVES,
    WATCHED_SENSOR,
    Equipment,
    Order,
    in_turn,
    sensor_name,
    valve_name,
)
from load import Read
from product import Commands, Process, Product
from wire import FORM, HOST, PATIENCE_S, Http, Mcp, expect

PORT = 5700
TOPIC = "headgate"
SITE = f"""
name = "Benchmark"
timezone = "Europe/Berlin"
bus.broker = {{ kind = "mqtt", url = "mqtt://{HOST}:{BROKER_PORT}" }}
board.valves = {{ profile = "valves", bus = "broker", topic = "{TOPIC}/valve" }}

[profile.valves]
channels = [{VALVES[0]}, {VALVES[-1]}]
protocol.transport = "mqtt"
protocol.on = {{ topic = "{{topic}}/{{channel}}/set", payload = "ON" }}
protocol.off = {{ topic = "{{topic}}/{{channel}}/set", payload = "OFF" }}
protocol.state = {{ topic = "{{topic}}/{{channel}}", on = "ON", off = "OFF" }}
protocol.presence = [{{ topic = "{TOPIC}/status", online = "online", offline = "offline" }}]

[profile.probe]
protocol = {{ transport = "mqtt", readings = "{{topic}}" }}
measurement = [{{ name = "temperature", unit = "°C", decimals = 2, range = [-40, 125], source = {{}} }}]
"""


def site_file() -> str:
    valves = (
        f'[[output]]\nname = "{valve_name(number)}"\nkind = "valve"\nboard = "valves"\nchannel = {number}\n'
        for number in VALVES
    )
    sensors = (
        f'[board.probe{number}]\nprofile = "probe"\nbus = "broker"\ntopic = "{TOPIC}/probe/{number}"\n'
        f'[[input]]\nname = "{sensor_name(number)}"\nboard = "probe{number}"\nevery = "{SENSORS_EVERY_S}s"\n'
        for number in SENSORS
    )
    return "".join([SITE, *valves, *sensors])


class Administrator:
    """The socket that the command line uses."""

    def __init__(self, path: str) -> None:
        self.link = socket.socket(socket.AF_UNIX)
        self.link.settimeout(PATIENCE_S)
        self.link.connect(path)
        self.input = self.link.makefile("rb")

    def order(self, tool: str, **arguments: object) -> Order:
        return partial(self._exchange, json.dumps({"tool": tool, "arguments": arguments}).encode() + b"\n")

    def _exchange(self, line: bytes) -> None:
        self.link.sendall(line)
        reply = self.input.readline()
        expect(json.loads(reply)["call_state"] == "executed", reply)


class Browser:
    """Signed in to the console."""

    def __init__(self, password: str) -> None:
        self.http = Http(PORT, FORM | {"Origin": f"http://{HOST}:{PORT}"})
        self._post(self.http.request("/sign-in", urlencode({"user": "admin", "password": password})))
        cookies = re.findall(r"set-cookie: ([^;]+)", self.http.last_response.decode())
        self.http.headers["Cookie"] = "; ".join(cookies)
        page = self.http.exchange(self.http.request("/")).decode()
        self.token = re.findall(r'name="form_token" value="([^"]+)"', page)[0]

    def turn_off(self, valve: int) -> Order:
        form = {"form_token": self.token, "device_id": valve_name(valve), "state": "off"}
        return partial(self._post, self.http.request("/do/operate_device", urlencode(form)))

    def _post(self, request: bytes) -> None:
        self.http.exchange(request)
        expect(self.http.last_response.startswith(b"HTTP/1.1 303"), self.http.last_response)


class Headgate(Product):
    name = "Headgate"
    topic = TOPIC

    def _run(self, *arguments: str) -> str:
        command = [str(self.installed), "--data", "data", *arguments]
        return subprocess.check_output(command, cwd=self.folder, env={}, text=True).strip()

    def _connect(self) -> Mcp:
        return Mcp(PORT, "/mcp", {"Authorization": f"Bearer {self.key}"})

    def version(self) -> str:
        return self._run("--version").split()[1]

    def set_up(self) -> None:
        (self.folder / "site.toml").write_text(site_file())
        self._run("init", "--site", "site.toml")
        self.key = self._run("key", "create", "--user", "admin", "--name", "benchmark")

    def start(self) -> Process:
        return Process([self.installed, "--data", "data", "run", "--listen", f"{HOST}:{PORT}"], self.folder)

    def answers(self) -> object:
        return self._connect().call("get_local_time", {})

    def samples_kept(self) -> int:
        detail = self._connect().call("get_sensor_detail", {"loc_id": sensor_name(WATCHED_SENSOR)})
        return int(detail["structuredContent"]["series"][0]["stats"]["count"])

    def read(self) -> Read:
        reading = re.compile(rb'"value":2\d\b')
        return Read(self._connect, "get_sensor_reading", {"device_id": sensor_name(WATCHED_SENSOR)}, reading)

    def commands(self, equipment: Equipment, count: int) -> Commands:
        person, password = Administrator(str(self.folder / "data/admin.sock")), secrets.token_urlsafe()
        person.order("set_password", user="admin", password=password)()
        assistant, browser, times = self._connect(), Browser(password), Commands([], [], [], [])

        def ask_and_approve(valve: int) -> None:
            ask = {"device_id": valve_name(valve), "state": "on", "duration_seconds": 60}
            waiting = assistant.call("operate_device", ask)["structuredContent"]["confirmation_id"]
            approve = person.order("respond_to_confirmation", confirmation_id=waiting, decision="approve")
            times.on.append(equipment.time(approve, valve, "ON"))

        for valve in in_turn(count):
            off = person.order("operate_device", device_id=valve_name(valve), state="off")
            for order, series in [
                (browser.turn_off(valve), times.off_over_http),
                (off, times.off),
                (person.order("stop"), times.stop),
            ]:
                ask_and_approve(valve)
                series.append(equipment.time(order, valve, "OFF"))
            person.order("resume")()
        return times
