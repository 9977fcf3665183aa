"""The official client puts a request to its user."""

from dataclasses import dataclass, field

import pytest
from mcp.client import ClientRequestContext
from mcp_types import ElicitRequestParams, ElicitRequestURLParams, ElicitResult

from rig.assistant import Door, connect
from rig.browser import Browser, choose_password
from rig.nursery import OPEN_VALVE_A, RUN, Nursery

pytestmark = pytest.mark.buses("modbus_tcp")


@dataclass
class User:
    answers: list[ElicitResult]
    shown: list[ElicitRequestParams] = field(default_factory=list)

    async def __call__(self, context: ClientRequestContext, params: ElicitRequestParams) -> ElicitResult:
        self.shown.append(params)
        return self.answers.pop(0)


@pytest.mark.parametrize(
    ("door", "approval"),
    [
        (Door("stdio", "modern"), "standard"),
        (Door("stdio", "legacy"), "standard"),
        (Door("http", "modern"), "prompt"),
    ],
    ids=str,
)
def test_water_runs_only_on_a_yes_at_the_prompt(nursery: Nursery, door: Door, approval: str) -> None:
    headgate, key = nursery.headgate, nursery.headgate.create_key()
    headgate.run("key", "set", "assistant", "--approval", approval)
    yes = ElicitResult(action="accept", content={"approve": True})
    user = User([ElicitResult(action="decline"), ElicitResult(action="cancel"), yes])
    with connect(headgate, key, door, user) as assistant:
        assert assistant.call("operate_device", OPEN_VALVE_A)["call_state"] == "approval_rejected"
        assistant.ask("operate_device", OPEN_VALVE_A)
        assert nursery.wire.story() == []
        assert assistant.call("operate_device", OPEN_VALVE_A)["call_state"] == "executed"
    nursery.assert_one_run(RUN)
    assert all(prompt.mode == "form" and "Open Valve A for 4s" in prompt.message for prompt in user.shown)


def test_over_http_the_prompt_leads_to_the_page(nursery: Nursery) -> None:
    headgate = nursery.headgate
    choose_password(headgate)

    async def reject_there(context: ClientRequestContext, params: ElicitRequestParams) -> ElicitResult:
        assert isinstance(params, ElicitRequestURLParams)
        browser = Browser()
        browser.open(params.url)
        assert "Open Valve A" in browser.sign_in()
        browser.press("Reject")
        return ElicitResult(action="accept", content={"approve": True})

    with connect(headgate, headgate.create_key(), Door("http", "modern"), reject_there) as assistant:
        assert assistant.call("operate_device", OPEN_VALVE_A)["call_state"] == "approval_rejected"
    with connect(headgate, headgate.create_key("older"), Door("http", "legacy"), reject_there) as assistant:
        assistant.ask("operate_device", OPEN_VALVE_A)
    assert nursery.wire.story() == []
