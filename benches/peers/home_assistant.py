"""Home Assistant Core with no more than the site needs: the recorder, MQTT and the MCP server."""

import itertools
import json
import re
import secrets
import sqlite3
from contextlib import closing
from functools import partial
from statistics import median
from urllib.parse import urlencode

from equipment import BROKER_PORT, SENSORS, VALVES, WATCHED_SENSOR, Equipment, Order, sensor_name, valve_name
from load import Read
from product import Commands, Process, Product, python_package_version
from wire import FORM, HOST, JSON, Http, Mcp, WebSocket, expect

PORT = 8123
TOPIC = "ha"
READ_TOOL = "homeassistant__GetLiveContext"


def configuration() -> object:
    valves = [
        {
            "name": valve_name(number),
            "unique_id": f"valve{number}",
            "state_topic": f"{TOPIC}/valve/{number}",
            "command_topic": f"{TOPIC}/valve/{number}/set",
        }
        for number in VALVES
    ]
    sensors = [
        {
            "name": sensor_name(number),
            "unique_id": f"probe{number}",
            "state_topic": f"{TOPIC}/probe/{number}",
            "device_class": "temperature",
            "state_class": "measurement",
            "unit_of_measurement": "°C",
        }
        for number in SENSORS
    ]
    return {"recorder": {}, "mqtt": {"switch": valves, "sensor": sensors}}


def disabled_entries() -> object:
    """These enable themselves unless they find a disabled entry, and would then try the network."""
    disabled = {"version": 1, "source": "system", "data": {}, "disabled_by": "user"}
    entries = [disabled | {"entry_id": it, "domain": it, "title": it} for it in ("analytics", "marketplace")]
    return {"version": 1, "minor_version": 1, "key": "core.config_entries", "data": {"entries": entries}}


def onboard() -> str:
    """Makes the first user. Its token lasts half an hour, which is more than a run."""
    client = {"client_id": f"http://{HOST}:{PORT}"}
    user = {"name": "Grower", "username": "grower", "password": secrets.token_hex(), "language": "en"}
    code = Http(PORT, JSON).json("/api/onboarding/users", user | client)["auth_code"]
    http, grant = Http(PORT, FORM), client | {"grant_type": "authorization_code", "code": code}
    return str(json.loads(http.exchange(http.request("/auth/token", urlencode(grant))))["access_token"])


def entity(valve: int) -> dict[str, str]:
    return {"entity_id": f"switch.valve_{valve:02}"}


class HomeAssistant(Product):
    name = "Home Assistant"
    topic = TOPIC

    def _api(self) -> Http:
        return Http(PORT, JSON | {"Authorization": f"Bearer {self.token}"})

    def _connect(self) -> Mcp:
        """Assist has only the tools for devices, and is the quicker of its two endpoints."""
        return Mcp(PORT, "/api/mcp/assist", {"Authorization": f"Bearer {self.token}"})

    def version(self) -> str:
        return python_package_version(self.installed, "homeassistant")

    def set_up(self) -> None:
        (self.folder / "configuration.yaml").write_text(json.dumps(configuration()))
        (self.folder / ".storage").mkdir()
        (self.folder / ".storage/core.config_entries").write_text(json.dumps(disabled_entries()))
        with closing(self.start()) as process:
            process.wait_for(lambda: Http(PORT, JSON).json("/api/onboarding"))
            self.token = onboard()
            process.wait_for(self._is_running)
            plain = {"set_client_cert": False, "set_ca_cert": "off"}
            broker = {"broker": HOST, "port": BROKER_PORT, "other_settings": plain}
            api, flows = self._api(), "/api/config/config_entries/flow"
            for handler, answers in {"mqtt": broker, "mcp_server": {}}.items():
                done = api.json(f"{flows}/{api.json(flows, {'handler': handler})['flow_id']}", answers)
                expect(done["type"] == "create_entry", done)
            process.wait_for(self.is_ready)

    def start(self) -> Process:
        return Process([self.installed / "bin/hass", "--config", ".", "--skip-pip"], self.folder)

    def answers(self) -> object:
        """Well before it serves MCP or knows a state."""
        return self._api().json("/api/")

    def _is_running(self) -> bool:
        return bool(self._api().json("/api/core/state")["state"] == "RUNNING")

    def is_ready(self) -> bool:
        states = self._connect().call(READ_TOOL, {})["content"][0]["text"] if self._is_running() else ""
        return (states.count("state: 'off'"), states.count("state: '2")) == (len(VALVES), len(SENSORS))

    def samples_kept(self) -> int:
        rows = (
            "SELECT count(*) FROM states JOIN states_meta USING (metadata_id) WHERE states_meta.entity_id = ?"
        )
        with closing(sqlite3.connect(self.folder / "home-assistant_v2.db")) as database:
            return int(database.execute(rows, [f"sensor.probe_{WATCHED_SENSOR:02}"]).fetchone()[0])

    def read(self) -> Read:
        return Read(
            self._connect, READ_TOOL, {"name": sensor_name(WATCHED_SENSOR)}, re.compile(rb"state: '2\d\b")
        )

    def commands(self, equipment: Equipment, count: int) -> Commands:
        """Direct service calls, by REST and by the front end's WebSocket. Assist only adds to them."""
        api = self._api()

        def by_rest(valve: int, state: str) -> Order:
            path = f"/api/services/switch/turn_{state.lower()}"
            return partial(api.exchange, api.request(path, json.dumps(entity(valve))))

        rest = equipment.time_on_and_off(by_rest, count)
        link, ids = WebSocket(PORT, "/api/websocket"), itertools.count(1)
        link.receive()
        welcome = link.exchange(link.frame({"type": "auth", "access_token": self.token}))
        expect(welcome["type"] == "auth_ok", welcome)

        def by_websocket(valve: int, state: str) -> Order:
            call = {"type": "call_service", "domain": "switch", "service": f"turn_{state.lower()}"}
            frame = link.frame(call | {"id": next(ids), "target": entity(valve)})
            return lambda: expect((reply := link.exchange(frame))["success"], reply)

        websocket = equipment.time_on_and_off(by_websocket, count)
        on, off = (min(rest[state], websocket[state], key=median) for state in ("ON", "OFF"))
        return Commands(off_over_http=rest["OFF"], off=off, stop=off, on=on)
