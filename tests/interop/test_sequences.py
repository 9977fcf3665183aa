"""A sequence, by the calendar."""

from datetime import datetime, timedelta

from rig.nursery import LAG, LEAD, LOCAL_TIME, SLACK, Nursery, assert_lasts, assert_waits, site_file

STEP = 3


def test_a_sequence_starts_at_its_wall_time_with_one_pump_start(nursery: Nursery) -> None:
    headgate = nursery.headgate
    headgate.run("clock", "--trust")
    start = datetime.now(LOCAL_TIME).replace(microsecond=0) + timedelta(seconds=4)
    sequence = f"""
[[sequence]]
name = "Soon"
active = true
start = "{start:%H:%M:%S}"
steps = [{{ outputs = ["Valve A"], run = "{STEP}s" }}, {{ outputs = ["Valve B"], run = "{STEP}s" }}]
"""
    headgate.run("apply", headgate.file_of(site_file(nursery.board) + sequence))

    a_opened, started, b_opened, a_closed, stopped, b_closed = nursery.wire.wait_for_moves(6)
    nursery.wire.assert_still()
    story = ["VALVE_A on", "PUMP on", "VALVE_B on", "VALVE_A off", "PUMP off", "VALVE_B off"]
    assert nursery.wire.story() == story
    assert -0.005 <= a_opened.wall - start.timestamp() <= SLACK
    assert_waits(a_opened, started, LEAD)
    assert_lasts(a_opened, a_closed, STEP)
    assert_lasts(b_opened, b_closed, STEP)
    assert_waits(stopped, b_closed, LAG)
