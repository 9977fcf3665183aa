"""The example site file, and applying a file while water runs."""

from pathlib import Path

from rig.assistant import Door, connect
from rig.headgate import Headgate
from rig.local import LOOPBACK, wait_for
from rig.modbus import Cabinet
from rig.mqtt import Broker, Tasmota
from rig.nursery import ONE_RUN, OPEN_VALVE_A, RUN, Nursery, assert_lasts, site_file
from rig.wire import Relay

EXAMPLE = Path(__file__).parents[2] / "examples" / "site.toml"


def test_the_example_runs_as_it_stands(
    modbus_tcp: Cabinet, broker: Broker, mqtt: Tasmota, headgate: Headgate
) -> None:
    site = EXAMPLE.read_text(encoding="utf-8")
    for usual, port in ((5020, modbus_tcp.port), (1883, broker.port)):
        assert site.count(f'{LOOPBACK}:{usual}"') == 1
        site = site.replace(f'{LOOPBACK}:{usual}"', f'{LOOPBACK}:{port}"')
    headgate.run("init", "--site", headgate.file_of(site))
    headgate.start()
    headgate.wait_until_in_touch()

    with connect(headgate, headgate.create_key(), Door("http", "modern")) as assistant:
        air = {"device_id": "House 1 air"}
        wait_for("a reading", lambda: assistant.call("get_sensor_reading", air).get("value") == 30.5)
        for output, seconds in (("Valve A", 6), ("Shed light", 2), ("관수 밸브 3", 2)):
            order = OPEN_VALVE_A | {"device_id": output, "duration_seconds": seconds}
            headgate.run("approve", assistant.ask("operate_device", order), "--yes")

    Nursery(headgate, modbus_tcp).assert_one_run(6, lead=2, lag=2)
    lit, dark = mqtt.wire.wait_for_moves(2)
    assert lit.relay == 1 and not dark.by_timer
    assert_lasts(lit, dark, 2)

    exported = headgate.run("export")
    headgate.run("apply", headgate.file_of(exported))
    assert headgate.run("export") == exported


def test_an_edit_elsewhere_leaves_a_run_its_deadline(nursery: Nursery) -> None:
    headgate, site = nursery.headgate, site_file(nursery.board)
    nursery.water(RUN)
    headgate.run("apply", headgate.file_of(site))
    headgate.run("apply", headgate.file_of(site + '[[place]]\nname = "New house"\nkind = "facility"\n'))
    assert nursery.wire.story() == ONE_RUN[:2]
    nursery.assert_one_run(RUN)
    assert "New house" in headgate.run("export")


def test_a_rewired_valve_is_first_closed_on_its_old_channel(nursery: Nursery) -> None:
    headgate = nursery.headgate
    nursery.water(600)
    headgate.run("apply", headgate.file_of(site_file(nursery.board, valve_a=Relay.SPARE)))
    assert nursery.wire.story() == ONE_RUN, "it is done when the command ends"
    nursery.assert_cut_short()
    nursery.wire.assert_still()

    nursery.water(600)
    assert nursery.wire.story()[4:] == ["SPARE on", "PUMP on"]


def test_a_file_with_a_mistake_changes_nothing(nursery: Nursery) -> None:
    headgate = nursery.headgate
    before = headgate.run("export")
    site = site_file(nursery.board, valve_a=Relay.SPARE) + 'max_onn = "1h"\n'
    nursery.water(RUN)
    refused = headgate.attempt("apply", headgate.file_of(site))
    assert refused.returncode != 0
    assert str(len(site.splitlines())) in refused.stderr and "max_onn" in refused.stderr
    nursery.assert_one_run(RUN)
    assert headgate.run("export") == before
