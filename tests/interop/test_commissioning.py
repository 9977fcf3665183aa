"""`scan` and `doctor` against pymodbus on a pseudo-terminal."""

import tomllib

import pytest

from rig.headgate import Headgate
from rig.modbus import AIR_UNIT, BAUD, RELAY_UNIT, Cabinet
from rig.nursery import site_file

pytestmark = pytest.mark.buses("modbus_rtu")


def test_a_bus_is_scanned_before_its_site_exists_and_through_the_daemon(
    board: Cabinet, headgate: Headgate
) -> None:
    def scan(*bus: str) -> dict[int, dict[str, list[str]]]:
        units = headgate.json("scan", *bus, "--units", "1-3")
        return {
            unit["unit"]: {guess["profile"]: guess["readings"] for guess in unit["profiles"]}
            for unit in units
        }

    port = tomllib.loads(board.bus)["port"]
    found = scan(port, "--baud", str(BAUD))
    assert list(found) == [RELAY_UNIT, AIR_UNIT]
    assert "modbus-coils" in found[RELAY_UNIT]
    assert found[AIR_UNIT]["xy-md02"] == ["temperature 30.5 °C", "humidity 54.6 %"]

    headgate.run("init", "--site", headgate.file_of(site_file(board)))
    findings = headgate.json("doctor")["findings"]
    assert [finding["verdict"] for finding in findings if finding["check"] == "bus"] == ["ok"]

    headgate.start()
    headgate.wait_until_in_touch()
    assert scan("field") == found
    assert "other settings" in headgate.attempt("scan", port, "--baud", "4800").stderr
