"""The server scenarios of the official MCP conformance suite."""

import json
import re
import subprocess
from fnmatch import fnmatch
from pathlib import Path

import pytest

from rig.assistant import VERSIONS
from rig.headgate import Headgate
from rig.proxy import adding_key

APPLICABLE = {
    "legacy": ["server-initialize", "ping", "tools-list", "dns-rebinding-protection"],
    "modern": [
        "server-stateless",
        "tools-list",
        "http-header-validation",
        "dns-rebinding-protection",
        "server-sse-multiple-streams",
        "caching",
    ],
}

NOT_APPLICABLE = {
    "they call the suite's own sample tools, which a product does not have": [
        "tools-call-*",
        "elicitation-*",
        "input-required-result-*",
        "json-schema-2020-12",
        "http-custom-header-server-validation",
    ],
    "Headgate has no sessions, and so no stream to resume": [
        "server-session-lifecycle",
        "server-sse-polling",
    ],
    "Headgate does not declare the capability": [
        "resources-*",
        "sep-2164-resource-not-found",
        "prompts-*",
        "completion-complete",
        "logging-set-level",
        "tasks-*",
        "sep-2640-skills-*",
    ],
}

CHECKS_NOT_APPLICABLE = {
    # They list what Headgate does not declare.
    "caching": {
        "sep-2549-prompts-list-caching-hints",
        "sep-2549-resources-list-caching-hints",
        "sep-2549-resources-templates-list-caching-hints",
    },
    # They call a sample tool.
    "server-stateless": {
        "sep-2575-server-rejects-undeclared-capability",
        "sep-2575-missing-capability-http-400",
        "sep-2575-http-server-no-independent-requests-on-stream",
        "sep-2575-server-no-log-without-loglevel",
    },
}


def conformance(*arguments: str) -> str:
    done = subprocess.run(["conformance", *arguments], capture_output=True, encoding="utf-8", timeout=100)
    return done.stdout + done.stderr


def test_every_scenario_is_run_or_has_a_reason_not_to_be() -> None:
    listed = set(re.findall(r"^ +- (\S+) \[", conformance("list", "--server"), re.MULTILINE))
    patterns = [pattern for patterns in NOT_APPLICABLE.values() for pattern in patterns]
    left = {name for name in listed if not any(fnmatch(name, pattern) for pattern in patterns)}
    assert left == {name for names in APPLICABLE.values() for name in names}


@pytest.mark.parametrize(("era", "scenario"), [(era, name) for era in APPLICABLE for name in APPLICABLE[era]])
def test_scenario(headgate: Headgate, folder: Path, era: str, scenario: str) -> None:
    headgate.run("init")
    headgate.start()
    with adding_key(headgate.port, headgate.create_key()) as url:
        options = [
            "--scenario",
            scenario,
            "--spec-version",
            VERSIONS[era],
            "--output-dir",
            str(folder / "out"),
        ]
        print(conformance("server", "--url", f"{url}/mcp", *options))
    [report] = folder.glob("out/**/checks.json")
    checks = json.loads(report.read_text())
    assert any(check["status"] == "SUCCESS" for check in checks)
    faults = {check["id"] for check in checks if check["status"] in ("FAILURE", "WARNING")}
    assert faults == CHECKS_NOT_APPLICABLE.get(scenario, set())
