"""An assistant asks and a person decides: through every door, in both eras, on every bus."""

import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from rig.assistant import Assistant
from rig.headgate import Headgate, Json
from rig.local import PATIENCE
from rig.nursery import OPEN_VALVE_A, RUN, Nursery
from rig.wire import Relay

RACERS = 32
TIME_TO_DECIDE = 3


def retry(assistant: Assistant, request: str) -> str:
    return str(assistant.call("operate_device", OPEN_VALVE_A | {"_confirmation_id": request})["call_state"])


def waiting(headgate: Headgate) -> list[str]:
    return [request["confirmation_id"] for request in headgate.json("approvals")]


def test_nothing_moves_until_a_person_approves(nursery: Nursery, assistant: Assistant) -> None:
    request = assistant.ask("operate_device", OPEN_VALVE_A)
    refusal = assistant.call("respond_to_confirmation", {"confirmation_id": request, "decision": "approve"})
    assert (refusal["call_state"], refusal["reason_code"]) == ("refused", "needs_person")
    assert refusal["approval_url"] == f"{nursery.headgate.url}/approvals/{request}"
    assert retry(assistant, request) == "pending_approval"
    assert nursery.headgate.attempt("approve", request).returncode != 0, "no terminal, and no --yes"
    nursery.wire.assert_still()
    assert nursery.wire.story() == []
    assert waiting(nursery.headgate) == [request]

    nursery.headgate.run("approve", request, "--yes")
    nursery.assert_one_run(RUN)
    assert waiting(nursery.headgate) == []


def test_racing_approvals_and_retries_switch_it_once(nursery: Nursery, assistant: Assistant) -> None:
    request = assistant.ask("operate_device", OPEN_VALVE_A)
    start = threading.Barrier(2 * RACERS, timeout=PATIENCE)

    def approve() -> Json:
        with nursery.headgate.administrator() as call:
            start.wait()
            return call("respond_to_confirmation", {"confirmation_id": request, "decision": "approve"})

    def ask_again() -> str:
        start.wait()
        return retry(assistant, request)

    with ThreadPoolExecutor(2 * RACERS) as pool:
        approvals = [pool.submit(approve) for _ in range(RACERS)]
        retries = [pool.submit(ask_again) for _ in range(RACERS)]
    verdicts = Counter((done.result()["call_state"], done.result().get("reason_code")) for done in approvals)
    assert verdicts == {("executed", None): 1, ("refused", "confirmation_already_used"): RACERS - 1}
    assert {done.result() for done in retries} <= {"pending_approval", "already_executed"}
    nursery.assert_one_run(RUN)

    assert retry(assistant, request) == "already_executed"
    assert nursery.headgate.attempt("approve", request, "--yes").returncode != 0
    nursery.wire.assert_still(0.5)
    assert nursery.wire.on_commands(Relay.VALVE_A) == 1


class TestWithLittleTimeToDecide:
    @pytest.fixture
    def headgate(self, headgate: Headgate) -> Headgate:
        headgate.environment["HEADGATE_MCP_CONFIRM_TTL_SEC"] = str(TIME_TO_DECIDE)
        return headgate

    def test_rejected_and_expired_requests_never_run(self, nursery: Nursery, assistant: Assistant) -> None:
        forgotten = assistant.ask("operate_device", OPEN_VALVE_A)
        expiry = time.monotonic() + TIME_TO_DECIDE
        rejected = assistant.ask("operate_device", OPEN_VALVE_A)
        nursery.headgate.run("reject", rejected)
        withdrawn = assistant.ask("operate_device", OPEN_VALVE_A)
        assistant.call("respond_to_confirmation", {"confirmation_id": withdrawn, "decision": "reject"})

        def assert_dead(request: str, fate: str) -> None:
            assert nursery.headgate.attempt("approve", request, "--yes").returncode != 0
            assert retry(assistant, request) == fate

        assert_dead(rejected, "approval_rejected")
        assert_dead(withdrawn, "approval_rejected")
        time.sleep(max(0.0, expiry - time.monotonic()) + 0.1)
        assert_dead(forgotten, "approval_expired")
        assert waiting(nursery.headgate) == []
        nursery.wire.assert_still(0.5)
        assert nursery.wire.story() == []
