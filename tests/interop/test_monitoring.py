"""State and notices through mosquitto, and `/metrics` through the official parser."""

import json
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import pytest
from prometheus_client.parser import text_string_to_metric_families

from rig.headgate import Headgate
from rig.local import LOOPBACK, PATIENCE, wait_for
from rig.modbus import AIR_UNIT, Cabinet
from rig.mqtt import Broker
from rig.subscriber import Subscriber

AIR = '온실 "1" \\n {air}'
LAMP = '[[output]]\nname = "Lamp"\nkind = "light"\nboard = "relays"\nchannel = 1\n'
PUBLISH = '[publish]\nbus = "broker"\n'
NOTIFY = '[[notify]]\nname = "News"\nkind = "mqtt"\nbus = "broker"\ntopic = "news"\nseverity = "critical"\n'


def site(cabinet: Cabinet, broker: Broker) -> str:
    return f"""
name = "Hill"
timezone = "UTC"
board.relays = {{ profile = "sim-relays" }}
board.air = {{ profile = "xy-md02", bus = "field", unit = {AIR_UNIT} }}
input = [{{ name = '{AIR}', board = "air", every = "1s" }}]
alarm = [{{ name = "Frost", reading = '{AIR}.temperature', below = 2, latch = true, severity = "critical" }}]

[bus.broker]
kind = "mqtt"
url = "mqtt://{LOOPBACK}:{broker.port}"

[bus.field]
{cabinet.bus}
"""


def wait_until_shown(subscriber: Subscriber, states: dict[str, str]) -> None:
    wait_for(str(states), lambda: states.items() <= subscriber.entities().items())


def test_home_assistant_follows_the_site(headgate: Headgate, modbus_tcp: Cabinet, broker: Broker) -> None:
    base, temperature = site(modbus_tcp, broker), f"{AIR} Temperature"
    headgate.run("init", "--site", headgate.file_of(base + LAMP))
    headgate.start()
    with Subscriber(broker) as subscriber:
        headgate.run("apply", headgate.file_of(base + LAMP + PUBLISH))
        wait_until_shown(subscriber, {temperature: "30.5", "Lamp": "OFF", "Hill Frost": "OFF"})
        headgate.run("on", "Lamp", "--for", "5m")
        headgate.run("stop")
        modbus_tcp.air = (0, 0x01F4)
        wait_until_shown(subscriber, {temperature: "0.0", "Lamp": "ON", "Hill Stopped": "ON"})
        modbus_tcp.air = None
        wait_until_shown(subscriber, {temperature: "unavailable", "Hill Frost": "ON", "Hill Alarms": "ON"})
        headgate.run("off", "Lamp")

    broker.kill()
    broker.start()
    with Subscriber(broker) as subscriber:
        wait_until_shown(subscriber, {"Lamp": "OFF", "Hill Frost": "ON"})
        headgate.kill()
        wait_for("the will", lambda: set(subscriber.entities().values()) == {"unavailable"})

        headgate.run("apply", headgate.file_of(base + PUBLISH))
        headgate.start()
        wait_until_shown(subscriber, {"Hill Frost": "ON"})
        assert not [topic for topic in subscriber.latest if "output" in topic]

        headgate.run("apply", headgate.file_of(base))
        wait_for("everything to be withdrawn", lambda: set(subscriber.latest) <= {"headgate/hill/status"})


def test_a_notice_outlasts_the_broker_and_a_crash(
    headgate: Headgate, modbus_tcp: Cabinet, broker: Broker
) -> None:
    headgate.run("init", "--site", headgate.file_of(site(modbus_tcp, broker) + NOTIFY))
    headgate.start()
    assert headgate.run("notify", "test") == "News: delivered\n"
    broker.kill()
    modbus_tcp.air = (0xFF33, 0x01F4)
    wait_for("the target to fail", lambda: headgate.json("notify", "list")[0]["fault"])
    trial = headgate.attempt("notify", "test", "news")
    assert (trial.returncode, trial.stdout.startswith("News: not delivered: its broker")) == (1, True)
    headgate.run("ack", "frost")
    headgate.kill()

    modbus_tcp.air = (100, 0x01F4)
    broker.start()
    with Subscriber(broker) as subscriber:
        wait_for("the subscription", lambda: headgate.run("notify", "test") and subscriber.history)
        headgate.start()

        def alarms() -> list[tuple[str, int]]:
            notices = [json.loads(payload) for _, payload in list(subscriber.history)]
            return [(notice["event"], notice["alarm"]["number"]) for notice in notices if "alarm" in notice]

        wait_for("three notices", lambda: len(alarms()) >= 3)
        events, numbers = zip(*alarms(), strict=True)
        assert (events, len(set(numbers))) == (("alarm_raised", "alarm_acknowledged", "alarm_cleared"), 1)


def test_metrics_need_a_key_and_leave_out_what_is_unknown(
    headgate: Headgate, modbus_tcp: Cabinet, broker: Broker
) -> None:
    headgate.run("init", "--site", headgate.file_of(site(modbus_tcp, broker) + LAMP + NOTIFY))
    headgate.start()
    key = headgate.run("key", "create", "--user", "admin", "--name", "prometheus", "--readonly").strip()

    def scrape(key: str, metric: str) -> dict[tuple[str, str], float]:
        request = Request(f"{headgate.url}/metrics", headers={"Authorization": f"Bearer {key}"})
        with build_opener(ProxyHandler({})).open(request, timeout=PATIENCE) as response:
            families = list(text_string_to_metric_families(response.read().decode()))
        samples = [s for family in families for s in family.samples if s.name == f"headgate_{metric}"]
        return {(s.labels["name"], s.labels.get("measurement", "")): s.value for s in samples}

    with pytest.raises(HTTPError, match="401") as refusal:
        scrape("wrong", "reading")
    refusal.value.close()
    modbus_tcp.air = (0xFF33, 0x01F4)
    wanted = {(AIR, "temperature"): -20.5, (AIR, "humidity"): 50.0}
    wait_for("the readings", lambda: scrape(key, "reading") == wanted)
    assert scrape(key, "alarm_raised") == {("Frost", ""): 1}
    assert scrape(key, "output_on") == {("Lamp", ""): 0}
    modbus_tcp.air = None
    wait_for("the readings to go", lambda: not scrape(key, "reading"))
    assert scrape(key, "reading_good") == dict.fromkeys(wanted, 0)
