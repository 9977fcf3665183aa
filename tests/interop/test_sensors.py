"""An XY-MD02's readings, from its registers to the assistant."""

import pytest

from rig.assistant import Assistant, Door, connect
from rig.local import wait_for
from rig.modbus import AIR_UNIT, Cabinet
from rig.nursery import Nursery, site_file

pytestmark = pytest.mark.buses("modbus_tcp", "modbus_rtu")

AIR = f"""
[board.air]
profile = "xy-md02"
bus = "field"
unit = {AIR_UNIT}

[[input]]
name = "Air"
board = "air"
every = "1s"
"""


def wait_for_air(
    assistant: Assistant, quality: str, temperature: float | None, humidity: float | None
) -> None:
    def read() -> dict[str, tuple[str, float | None]]:
        reply = assistant.call("get_sensor_reading", {"device_id": "Air"})
        return {found["measurement"]: (found["quality"], found["value"]) for found in reply["measurements"]}

    wanted = {"temperature": (quality, temperature), "humidity": (quality, humidity)}
    wait_for(str(wanted), lambda: read() == wanted)


def test_readings_keep_their_sign_and_a_dead_unit_is_no_number(nursery: Nursery, board: Cabinet) -> None:
    headgate = nursery.headgate
    headgate.run("apply", headgate.file_of(site_file(board) + AIR))
    with connect(headgate, headgate.create_key(), Door("http", "modern")) as assistant:
        wait_for_air(assistant, "good", 30.5, 54.6)
        board.air = (0xFF33, 0x03D4)
        wait_for_air(assistant, "good", -20.5, 98.0)
        board.air = None
        wait_for_air(assistant, "fault", None, None)
        assert assistant.call("get_sensor_reading", {"device_id": "Air"}).get("value") is None
        board.air = (0, 0x01F4)
        wait_for_air(assistant, "good", 0.0, 50.0)
