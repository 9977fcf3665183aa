"""What tools say of the folder with no daemon, without the parts that depend on the day of asking."""

import json
from typing import Any

from rig.headgate import Headgate, Json

from .work import day

#: The envelope, advice to a model, and what time changes.
UNRECORDED = {"now", "server_host", "hint", "_reading", "message", "retention_over"}
#: It revokes the keys of connections.
CHANGED_BY_A_RESTORE = "list_keys"
LISTS = """export_site export_map list_users list_groups list_keys list_linked_accounts get_ai_settings
get_assistant_settings list_gis_inputs list_notices list_advice search_notes search_archives list_knowledge"""


def lasting(value: Any, passing: set[str]) -> Any:
    if isinstance(value, dict):
        return {key: lasting(inner, passing) for key, inner in value.items() if key not in passing}
    return [lasting(item, passing) for item in value] if isinstance(value, list) else value


def record(headgate: Headgate) -> list[Json]:
    answers: list[Json] = []

    def ask(tool: str, without: str = "", **arguments: object) -> Any:
        reply = json.loads(headgate.run("call", tool, json.dumps(arguments)))
        answer = lasting(reply, UNRECORDED | set(without.split()))
        restored = tool != CHANGED_BY_A_RESTORE
        answers.append({"tool": tool, "arguments": arguments, "restored": restored, "answer": answer})
        return reply

    ask("search_audit", without="earlier", everyone=True, writes_only=True)
    ask("get_run_log", limit=10_000, device_id="Tap")
    for tool in LISTS.split():
        ask(tool)
    ask("list_sources", without="sync_state")
    ask("list_dashboards", with_options=True)
    ask("list_plots", without="active day stage", include_ended=True, on=day(0))
    for program in ask("list_programs", without="plots")["programs"]:
        ask("get_program", without="plots", program_id=program["program_id"])
    for conversation in ask("list_conversations")["conversations"]:
        ask("get_conversation", conversation_id=conversation["conversation_id"])
    ask("get_skill", name="scouting", version=1)
    ask("search_notes", query="삽목")
    ask("get_archived_document", document_id="Last winter's frost", include_content=True)
    ask("get_note_attachment", without="bytes", note_id="Aphids on the basil")
    ask("query_reference_table", query="상추")
    # The first day is in rollups, and the second in chunks and batches.
    for back in (13, 0):
        ask("export_history", **{"from": day(-back), "to": day(-back)}, devices=["Field soil"])
    ask("export_runs", **{"from": day(-2), "to": day(0)}, devices=["Tomato drip", "Tap"])
    return answers
