"""The .deb on an emulated Pi, under the real systemd. Its active-low relays are watched from outside."""

import json
import tempfile
import unittest
from pathlib import Path

from chip import Change, Level
from pi import Pi
from tools import HELLO, KEY_VARIABLE, eventually

VALVE, PUMP, SPARE = 17, 5, 27
FLOAT, DOOR = 23, 24
UNITS = ["headgate.service", "headgate-shutdown.service", "headgate-relay.service"]
Switching = tuple[int, str]
OPENS: list[Switching] = [(VALVE, "on"), (PUMP, "on")]
CLOSES: list[Switching] = [(PUMP, "off"), (VALVE, "off")]


class Appliance(unittest.TestCase):
    """A boot is slow, so each kernel setting has one, and one story."""

    def boot(self, persist_gpio_outputs: bool) -> None:
        self.pi = Pi(Path(self.enterContext(tempfile.TemporaryDirectory())), persist_gpio_outputs)
        self.addCleanup(self.pi.unplug)
        self.on: set[int] = set()
        self.pi.expect("<booted>")
        setting = self.pi.run("cat /sys/module/pinctrl_bcm2835/parameters/persist_gpio_outputs")
        self.assertEqual(setting, "Y" if persist_gpio_outputs else "N")
        # The root is in memory, and an upgrade holds the unoptimised binary twice.
        self.pi.run("mount -o remount,size=80% /")
        self.pi.run("dpkg --install headgate.deb")

    def service(self, property_: str) -> str:
        return self.pi.run(f"systemctl show --value --property {property_} headgate")

    def switchings(self) -> list[Switching]:
        """What the relays did since the last look. One is on while its line is low, or free to float low."""
        switchings = []
        for change in self.pi.chip.take_changes():
            is_on = change.level in (Level.LOW, Level.NOT_PULLED_UP)
            if is_on != (change.line in self.on):
                self.on ^= {change.line}
                switchings.append((change.line, "on" if is_on else "off"))
        return switchings

    def assert_switched(self, expected: list[Switching]) -> None:
        self.assertEqual(self.switchings(), expected)

    def water(self) -> None:
        self.pi.run("headgate on Valve --for 1h")
        eventually(lambda: self.pi.chip.level(PUMP) == Level.LOW, "the pump runs")
        self.assert_switched(OPENS)

    def wait_for_restart(self, count: int) -> None:
        def is_back() -> bool:
            return self.service("NRestarts") == str(count) and self.service("ActiveState") == "active"

        eventually(is_back, "systemd has started the service again")

    def add_spare(self, polarity: str) -> None:
        spare = (
            f'{{ name = "Spare", kind = "fan", board = "pins", channel = {SPARE}, polarity = "{polarity}" }}'
        )
        self.pi.run(f"sed 's/^]/{spare}]/' site.toml | headgate apply -")

    def test_with_strict_gpiod_from_installation_to_removal(self) -> None:
        self.boot(persist_gpio_outputs=False)
        self.the_units_pass_systemds_checks()
        self.it_is_enabled_and_does_not_start_before_init()
        self.it_starts_with_no_network_and_no_glitch()
        self.the_sandbox_reaches_the_buses_and_no_more()
        self.its_group_may_ask_and_may_not_switch()
        self.an_apply_and_a_restart_disturb_no_line()
        self.a_stop_closes_the_pump_first()
        self.a_kill_releases_the_lines_towards_off()
        self.an_upgrade_restarts_only_a_running_service()
        self.the_wrong_polarity_is_seen()
        self.removal_closes_the_water_and_keeps_the_data()

    def test_with_persistent_outputs_through_a_kill_a_hang_and_a_shutdown(self) -> None:
        self.boot(persist_gpio_outputs=True)
        self.it_starts_with_no_network_and_no_glitch()
        self.an_apply_and_a_restart_disturb_no_line()
        self.a_stop_closes_the_pump_first()
        self.a_contact_is_read()
        self.a_kill_leaves_the_water_on_until_safe_off()
        self.the_unit_runs_safe_off_after_a_kill()
        self.the_watchdog_ends_a_hung_daemon()
        self.a_shutdown_stops_it_before_the_broker_and_the_network()

    def the_units_pass_systemds_checks(self) -> None:
        self.pi.run(f"systemd-analyze verify --recursive-errors=no --man=no {' '.join(UNITS)}")
        for unit in UNITS:
            self.pi.run(f"systemd-analyze security --threshold=30 {unit}")

    def it_is_enabled_and_does_not_start_before_init(self) -> None:
        self.pi.run("systemctl is-enabled headgate && systemctl start headgate")
        self.assertEqual(self.service("ActiveState"), "inactive")

    def it_starts_with_no_network_and_no_glitch(self) -> None:
        self.pi.run("headgate init --site site.toml && systemctl start headgate && headgate status")
        self.pi.run("! systemctl is-active network.target && touch /run/cable")
        self.assertEqual(self.pi.run("stat -c '%U:%G %a' /var/lib/headgate"), "headgate:headgate 750")
        self.assertEqual(self.pi.run(f"stat -c %U /proc/{self.service('MainPID')}"), "headgate")
        eventually(
            lambda: {self.pi.chip.level(VALVE), self.pi.chip.level(PUMP)} == {Level.HIGH}, "both are held"
        )
        self.assert_switched([])

    def the_sandbox_reaches_the_buses_and_no_more(self) -> None:
        self.pi.run("for module in *.ko.xz; do insmod $module || exit; done")
        self.pi.run("udevadm trigger --settle --action add --name-match ttyS1")
        self.pi.run("mkdir --mode 777 /var/open")
        self.pi.run("cp /usr/lib/systemd/system/headgate.service /etc/systemd/system/sandbox.service")
        self.pi.run("systemctl start sandbox || ! journalctl --unit sandbox")

    def its_group_may_ask_and_may_not_switch(self) -> None:
        key = self.pi.run("headgate key create --user admin --name test 2>/dev/null")
        technician = "setpriv --reuid nobody --regid nogroup --groups headgate headgate"
        answer = self.pi.run(f"echo '{json.dumps(HELLO)}' | {KEY_VARIABLE}={key} {technician} mcp")
        self.assertIn("serverInfo", json.loads(answer)["result"])
        self.pi.run(f"! {technician} on Valve")
        self.assert_switched([])

    def an_apply_and_a_restart_disturb_no_line(self) -> None:
        self.pi.run("systemctl restart headgate")
        self.assert_switched([])
        self.water()
        self.add_spare("active-low")
        eventually(lambda: self.pi.chip.level(SPARE) == Level.HIGH, "the new line is held")
        self.pi.run("headgate apply site.toml")
        self.assert_switched([])
        self.pi.run("headgate off Valve")
        self.assert_switched(CLOSES)

    def a_contact_is_read(self) -> None:
        def readings() -> dict[str, float | None]:
            sensors = json.loads(self.pi.run("headgate status --json"))["sensors"]
            return {sensor["name"]: sensor["measurements"][0]["value"] for sensor in sensors}

        self.pi.hold_high(DOOR)
        self.pi.run("cat site.toml contacts.toml | headgate apply -")
        eventually(lambda: None not in readings().values(), "both contacts are read")
        self.assertEqual(readings(), {"Float": 1, "Door": 0})
        self.assertEqual({self.pi.chip.level(FLOAT), self.pi.chip.level(DOOR)}, {Level.PULLED_UP})
        self.assert_switched([])

    def a_stop_closes_the_pump_first(self) -> None:
        self.water()
        self.pi.run("systemctl stop headgate")
        self.assertEqual(self.service("Result"), "success")
        self.pi.run("systemctl start headgate")
        self.assert_switched(CLOSES)

    def a_kill_releases_the_lines_towards_off(self) -> None:
        self.water()
        self.pi.run("systemctl kill --signal=KILL headgate")
        self.wait_for_restart(1)
        changes = self.pi.chip.take_changes()
        self.assertCountEqual(changes[:2], [Change(VALVE, Level.PULLED_UP), Change(PUMP, Level.PULLED_UP)])
        self.assertEqual({change.level for change in changes}, {Level.PULLED_UP, Level.HIGH})
        self.on.clear()

    def an_upgrade_restarts_only_a_running_service(self) -> None:
        before = self.service("MainPID")
        self.pi.run("dpkg --install headgate.deb && systemctl is-active headgate")
        self.assertNotEqual(self.service("MainPID"), before)
        self.pi.run(
            "systemctl stop headgate && dpkg --install headgate.deb && ! systemctl is-active headgate"
        )
        self.pi.run("systemctl start headgate")
        self.assert_switched([])

    def the_wrong_polarity_is_seen(self) -> None:
        """Shows that the checks for a glitch can fail."""
        self.add_spare("active-high")
        eventually(lambda: self.pi.chip.level(SPARE) == Level.LOW, "the new line is held")
        self.assert_switched([(SPARE, "on")])

    def removal_closes_the_water_and_keeps_the_data(self) -> None:
        self.water()
        self.pi.run("dpkg --purge headgate")
        self.assert_switched(CLOSES)
        self.pi.run("test -s /var/lib/headgate/headgate.db && ! systemctl is-active headgate")

    def a_kill_leaves_the_water_on_until_safe_off(self) -> None:
        self.pi.run("systemctl stop headgate")
        pid = self.pi.run("headgate run >log 2>&1 & echo $!")
        eventually(lambda: "Listening" in self.pi.run("cat log"), "the daemon listens")
        self.water()
        self.pi.run(f"kill -KILL {pid}; while [ -e /proc/{pid} ]; do sleep 0.1; done")
        self.assert_switched([])
        self.pi.run("headgate safe-off")
        self.assert_switched(CLOSES)

    def the_unit_runs_safe_off_after_a_kill(self) -> None:
        """Even on a disk that has gone read-only, where it also starts again and waters."""
        self.pi.run("systemctl start headgate")
        self.water()
        invocation = self.service("InvocationID")
        self.pi.run("mount --bind -o ro /var /var && systemctl kill --signal=KILL headgate")
        logged = f"journalctl --quiet _SYSTEMD_INVOCATION_ID={invocation}"
        eventually(lambda: "Every output is off" in self.pi.run(logged), "`safe-off` has run")
        self.assert_switched(CLOSES)
        self.wait_for_restart(1)
        self.water()
        self.pi.run("systemctl stop headgate && umount /var")
        self.assert_switched(CLOSES)

    def the_watchdog_ends_a_hung_daemon(self) -> None:
        self.pi.run("systemctl start headgate")
        self.water()
        self.pi.run(f"kill -STOP {self.service('MainPID')}")
        eventually(lambda: self.pi.chip.level(VALVE) == Level.HIGH, "the valve closes")
        self.wait_for_restart(1)
        self.assert_switched(CLOSES)

    def a_shutdown_stops_it_before_the_broker_and_the_network(self) -> None:
        self.water()
        self.pi.send("dmesg --console-level 7; systemctl halt")
        self.assertEqual(self.pi.expect(r"<broker stops, headgate is (\w+)>")[1], "inactive")
        self.assertEqual(self.pi.expect(r"<network stops, headgate is (\w+)>")[1], "inactive")
        self.assert_switched(CLOSES)
