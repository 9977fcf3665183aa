"""The daemon or the broker goes away while water runs."""

import pytest

from rig.local import wait_for
from rig.mqtt import Broker
from rig.nursery import LAG, ONE_RUN, RUN, WIRED, Nursery, assert_lasts
from rig.wire import Relay

#: Longer than any test, in seconds.
LONG_RUN = 600
#: The most by which a board's own timer outlasts the run, in seconds.
TIMER_GRACE = 10


def kill_in_mid_run(nursery: Nursery, seconds: float = LONG_RUN) -> None:
    nursery.water(seconds)
    nursery.headgate.wait_until_in_touch()
    nursery.headgate.kill()
    assert nursery.wire.story() == ONE_RUN[:2]


def test_a_restart_after_sigkill_closes_pump_then_valve_and_logs_it(nursery: Nursery) -> None:
    kill_in_mid_run(nursery)
    nursery.headgate.start()
    nursery.assert_cut_short()
    nursery.wire.assert_still()
    assert nursery.endings("Valve A") == ["interrupted"]
    assert nursery.headgate.json("status")["stop"] is None


def test_safe_off_after_sigkill_closes_pump_then_valve(nursery: Nursery) -> None:
    kill_in_mid_run(nursery)
    nursery.headgate.run("safe-off")
    assert nursery.wire.story() == ONE_RUN, "it is done when the command ends"
    nursery.assert_cut_short()


@pytest.mark.buses("mqtt")
def test_after_sigkill_the_boards_timers_close_pump_then_valve(nursery: Nursery) -> None:
    kill_in_mid_run(nursery, RUN)
    assert_timers_end_the_run(nursery)


def assert_timers_end_the_run(nursery: Nursery) -> None:
    opened, _, stopped, closed = nursery.wire.wait_for_moves(4)
    assert nursery.wire.story() == ONE_RUN
    assert stopped.by_timer and closed.by_timer
    assert closed.at - stopped.at >= LAG
    assert RUN <= closed.at - opened.at <= RUN + TIMER_GRACE


def test_sigterm_closes_pump_then_valve_before_the_daemon_ends(nursery: Nursery) -> None:
    nursery.water(LONG_RUN)
    assert nursery.headgate.terminate() == 0
    assert nursery.wire.story() == ONE_RUN
    nursery.assert_cut_short()
    assert nursery.endings("Valve A") == ["interrupted"]


def test_a_stop_holds_across_a_restart_and_resuming_replays_nothing(nursery: Nursery) -> None:
    headgate = nursery.headgate
    nursery.water(LONG_RUN)
    headgate.run("stop")
    nursery.assert_cut_short()
    headgate.kill()
    headgate.start()
    headgate.wait_until_in_touch()

    refused = headgate.attempt("on", "Valve A", "--for", "1m")
    assert refused.returncode != 0 and "stopped" in refused.stderr
    headgate.run("resume")
    nursery.wire.assert_still()
    assert nursery.wire.story() == ONE_RUN
    nursery.water(LONG_RUN)


@pytest.mark.buses("mqtt")
def test_a_run_ends_on_time_across_a_broker_restart(nursery: Nursery, broker: Broker) -> None:
    seconds = 10
    nursery.water(seconds)
    broker.kill()
    broker.start()
    wait_for("the valve to close", lambda: not nursery.wire.is_on(Relay.VALVE_A))
    opened, *_, closed = nursery.wire.moves
    assert not closed.by_timer
    assert_lasts(opened, closed, seconds)


@pytest.mark.buses("mqtt")
def test_a_broker_that_returns_after_the_run_replays_nothing(nursery: Nursery, broker: Broker) -> None:
    nursery.water(RUN)
    broker.kill()
    assert_timers_end_the_run(nursery)
    ons = [nursery.wire.on_commands(relay) for relay in WIRED]

    broker.start()
    nursery.headgate.wait_until_in_touch()
    nursery.wire.assert_still()
    assert [nursery.wire.on_commands(relay) for relay in WIRED] == ons
    nursery.water(LONG_RUN)
