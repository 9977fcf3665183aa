"""Public mode's commands, in real bubblewrap, started for each connection as systemd does it."""

import json
import os
import shutil
import socket
import subprocess
import tempfile
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pytest

from rig.headgate import Headgate
from rig.local import LOOPBACK, kill, wait_for
from rig.public import Model, with_model

NOBODY = 65534


@pytest.fixture
def open_folder() -> Iterator[Path]:
    """One that the sandbox's user may use, outside the sandbox."""
    with tempfile.TemporaryDirectory(prefix="headgate-") as path:
        os.chmod(path, 0o777)
        yield Path(path)


@contextmanager
def sandbox_unit(headgate: Headgate, folder: Path, path: str = "/usr/bin:/bin") -> Iterator[None]:
    address = folder / "sandbox.sock"
    headgate.environment["HEADGATE_SANDBOX_SOCKET"] = str(address)
    # The build may lie where only root can reach it.
    user = NOBODY if os.geteuid() == 0 else None
    binary = shutil.copy(headgate.binary, folder) if user else headgate.binary
    command = [
        "systemd-socket-activate",
        f"--listen={address}",
        "--accept",
        "--inetd",
        f"--setenv=PATH={path}",
    ]
    unit = subprocess.Popen([*command, binary, "sandbox"], user=user, group=user, cwd=folder)
    try:
        wait_for("the sandbox's socket", address.exists)
        yield
    finally:
        kill(unit)


@pytest.fixture
def model(headgate: Headgate, open_folder: Path) -> Iterator[Model]:
    with sandbox_unit(headgate, open_folder), with_model(headgate) as model:
        yield model


def run(model: Model, command: str, seconds: int = 20) -> tuple[Any, str]:
    result = model.json("run_command", command=command, timeout_seconds=seconds)
    return result["ended"], result["output"]


def test_a_skills_script_makes_a_file_that_is_downloaded_and_the_next_request_starts_empty(
    model: Model,
) -> None:
    skills = Path(model.headgate.environment["HEADGATE_DATA"]) / "skills"
    for name, public in [("sums", "true"), ("private", "false")]:
        (skills / name).mkdir(parents=True)
        (skills / name / "SKILL.md").write_text(f"---\ndescription: Adds\npublic: {public}\n---\nRun it.\n")
    (skills / "sums/add").write_text('#!/bin/sh\nawk \'{ sum += $1 } END { print "합계", sum }\' "$1"\n')
    (skills / "sums/add").chmod(0o755)
    (skills / "sums/link").symlink_to(skills / "private/SKILL.md")
    with model.question():
        model.json("write_file", path="in/numbers", content="1\n2\n39\n")
        assert run(model, "skills/sums/add in/numbers > 합계.txt; exit 3") == ({"exit_code": 3}, "")
        assert model.json("read_file", path="/workspace/합계.txt")["content"] == "합계 42\n"
        assert run(model, "LC_ALL=C ls skills/sums; test ! -e skills/private") == (
            {"exit_code": 0},
            "SKILL.md\nadd\n",
        )
        link = model.json("share_file", path="합계.txt")["url"]
        run(
            model,
            "head -c 8M /dev/zero > fits; head -c 8388609 /dev/zero > large; yes 가가 | head -c 42000 > long",
        )
        largest = model.json("share_file", path="fits")["url"]
        assert "8 MiB at most" in model.call("share_file", path="large")
        assert model.json("read_file", path="long")["next_offset"] == 29998
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    assert direct.open(link).read().decode() == "합계 42\n"
    assert direct.open(largest).read() == bytes(8 << 20)
    with model.question():
        assert run(model, "ls")[1] == "skills\n"


def test_a_command_reaches_no_file_listener_or_device_of_the_machine(model: Model, open_folder: Path) -> None:
    outside = open_folder / "outside"
    outside.write_text("only outside")
    outside.chmod(0o666)
    with socket.create_server((LOOPBACK, 0)) as listener, model.question():
        port = listener.getsockname()[1]
        assert "refused" in run(model, f"echo hello > /dev/tcp/{LOOPBACK}/{port}")[1]
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
        for path in [outside, model.headgate.environment["HEADGATE_DATA"]]:
            assert "No such file" in run(model, f"ls {path}")[1]
        devices = "core fd full null ptmx pts random shm stderr stdin stdout tty urandom zero"
        assert set(run(model, "ls /dev")[1].split()) <= set(devices.split())
        assert run(model, "for at in / /dev /usr /etc /run; do test -w $at && echo $at; done")[1] == ""
        run(
            model, f"echo inside > /tmp/scratch; ln -s /tmp/scratch link; ln -s {open_folder} up; mkfifo pipe"
        )
        for path in ["link", "up/outside", "../tmp/scratch", "/tmp/scratch", "pipe"]:
            for tool in ["read_file", "share_file"]:
                refusal = model.call(tool, path=path)
                assert any(
                    why in refusal for why in ["symbolic link", "inside the workspace", "ordinary file"]
                )
    assert outside.read_text() == "only outside"


def test_time_memory_processes_disk_and_output_are_capped_and_the_sandbox_lives_on(model: Model) -> None:
    with model.question():
        assert run(model, "echo begun; sleep 60", seconds=0) == ("out_of_time", "begun\n")
        hold = "(head -c 110M /dev/zero; sleep 60) | tail &"
        assert run(model, f"{hold} {hold} {hold} wait")[0] == "out_of_memory"
        started = run(model, "sh -c 'for n in $(seq 100); do sleep 60 & echo started; done'")[1]
        assert 50 < started.count("started") < 64
        assert run(model, "echo /proc/[0-9]*")[1].count("/proc/") == 2
        assert "No space left" in run(model, "head -c 65M /dev/zero > large; rm large")[1]
        ended, output = run(model, "seq 1000000")
        assert ended == {"exit_code": 0} and len(output) < 21_000
        assert output.startswith("1\n2\n") and "bytes left out" in output and output.endswith("\n1000000\n")


def finding(headgate: Headgate) -> Any:
    findings = json.loads(headgate.attempt("doctor", "--json").stdout)["findings"]
    return next(found for found in findings if found["check"] == "sandbox")


def test_doctor_makes_a_sandbox(model: Model) -> None:
    assert finding(model.headgate)["found"] == "a sandbox was made"


def test_without_bubblewrap_the_tools_are_not_offered_and_doctor_says_why(
    headgate: Headgate, open_folder: Path
) -> None:
    with sandbox_unit(headgate, open_folder, path=str(open_folder)), with_model(headgate) as model:
        with model.question() as tools:
            assert not {"run_command", "read_file", "write_file", "share_file"} & set(tools)
        assert finding(headgate)["verdict"] == "warning"
        assert "bubblewrap (bwrap) cannot be run" in finding(headgate)["found"]
