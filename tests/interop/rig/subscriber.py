"""What a broker holds and passes on, and what Home Assistant would make of it."""

import json

from jinja2 import StrictUndefined, Template
from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion

from .headgate import Json
from .local import LOOPBACK
from .mqtt import Broker


class Subscriber:
    def __init__(self, broker: Broker) -> None:
        #: The latest payload of each topic that has not been withdrawn.
        self.latest: dict[str, str] = {}
        self.history: list[tuple[str, str]] = []
        self._port = broker.port
        self._client = Client(CallbackAPIVersion.VERSION2)
        self._client.on_connect = lambda client, *_: client.subscribe("#")
        self._client.on_message = self._keep

    def __enter__(self) -> "Subscriber":
        self._client.connect(LOOPBACK, self._port)
        self._client.loop_start()
        return self

    def __exit__(self, *_: object) -> None:
        self._client.disconnect()
        self._client.loop_stop()

    def _keep(self, _client: Client, _data: object, message: MQTTMessage) -> None:
        self.history.append((message.topic, message.payload.decode()))
        if message.payload:
            self.latest[message.topic] = message.payload.decode()
        else:
            self.latest.pop(message.topic, None)

    def entities(self) -> dict[str, str]:
        """The state of each discovered entity, under the name of its device and its own."""
        topics = dict(self.latest)
        configs: list[Json] = [json.loads(topics[t]) for t in topics if t.startswith("homeassistant/")]
        assert not any("command" in key for config in configs for key in config)
        assert len({config["unique_id"] for config in configs}) == len(configs)
        return {f"{c['device']['name']} {c['name'] or ''}".strip(): _state(c, topics) for c in configs}


def _state(config: Json, topics: dict[str, str]) -> str:
    def read(topic: str, template: str | None) -> str:
        if topic not in topics or not template:
            return topics.get(topic, "")
        compiled: Template = Template(template, undefined=StrictUndefined)
        return compiled.render(value_json=json.loads(topics[topic]))

    if all(read(own["topic"], own.get("value_template")) == "online" for own in config["availability"]):
        return read(config["state_topic"], config["value_template"])
    return "unavailable"
