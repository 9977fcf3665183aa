"""Node-RED with the least flows that run the site: no authentication, no history and no function nodes."""

import json
from functools import partial

from equipment import BROKER_PORT, Equipment, Order
from product import Commands, Process, Product
from wire import HOST, JSON, Http

PORT = 1880
TOPIC = "nodered"
PACKAGE = "node_modules/node-red"


def copy(source: str, target: str, store: str = "msg") -> object:
    return {"t": "set", "p": target, "pt": store, "to": source, "tot": "msg"}


def flows() -> object:
    pick = [copy("payload.topic", "topic"), copy("payload.state", "payload")]
    nodes: list[dict[str, object]] = [
        {"id": "ask", "type": "http in", "url": "/set", "method": "post", "wires": [["pick"]]},
        {"id": "pick", "type": "change", "rules": pick, "wires": [["command", "reply"]]},
        {"id": "command", "type": "mqtt out", "broker": "broker", "qos": "0"},
        {"id": "reply", "type": "http response"},
        {"id": "keep", "type": "change", "rules": [copy("payload", "last[msg.topic]", "flow")]},
    ]
    listen = {"type": "mqtt in", "broker": "broker", "qos": "0", "datatype": "utf8", "wires": [["keep"]]}
    nodes += [{**listen, "id": kind, "topic": f"{TOPIC}/{kind}/+"} for kind in ("valve", "probe")]
    broker = {"id": "broker", "type": "mqtt-broker", "broker": HOST, "port": BROKER_PORT}
    return [{"id": "site", "type": "tab"}, broker, *({"z": "site", "wires": [], **node} for node in nodes)]


def order(http: Http, valve: int, state: str) -> Order:
    body = json.dumps({"topic": f"{TOPIC}/valve/{valve}/set", "state": state})
    return partial(http.exchange, http.request("/set", body))


class NodeRed(Product):
    name = "Node-RED"
    topic = TOPIC

    def version(self) -> str:
        return str(json.loads((self.installed / PACKAGE / "package.json").read_text())["version"])

    def set_up(self) -> None:
        telemetry = {"enabled": False, "updateNotification": False}
        settings = {"uiHost": HOST, "uiPort": PORT, "flowFile": "flows.json", "telemetry": telemetry}
        (self.folder / "settings.js").write_text(f"module.exports = {json.dumps(settings)}")
        (self.folder / "flows.json").write_text(json.dumps(flows()))

    def start(self) -> Process:
        node, program = self.installed.parent / "tools/bin/node", self.installed / PACKAGE / "red.js"
        return Process([node, program, "--no-telemetry", "--userDir", self.folder], self.folder)

    def answers(self) -> object:
        return order(Http(PORT, JSON), 1, "OFF")()

    def commands(self, equipment: Equipment, count: int) -> Commands:
        times = equipment.time_on_and_off(partial(order, Http(PORT, JSON)), count)
        return Commands(off_over_http=times["OFF"], off=times["OFF"], stop=times["OFF"], on=times["ON"])
