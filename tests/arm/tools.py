"""What `run` has built and unpacked, and what the tests share."""

import os
import time
from collections.abc import Callable
from pathlib import Path

BINARY = Path(os.environ["HEADGATE_BINARY"])
DEB = Path(os.environ["HEADGATE_DEB"])
HOST = Path(os.environ["HEADGATE_EMULATOR"]) / "host"
GUEST = HOST.with_name("guest")
# Emulation on a busy machine is slow, and no test here is about speed.
PATIENCE_SECONDS = 300
KEY_VARIABLE = "HEADGATE_MCP_API_KEY"
HELLO: dict[str, object] = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "initialize",
    "params": {
        "protocolVersion": "2025-11-25",
        "capabilities": {},
        "clientInfo": {"name": "test", "version": "1"},
    },
}


def host_program(name: str) -> list[str]:
    libraries = ":".join(str(folder) for folder in HOST.glob("usr/lib/*-linux-gnu"))
    return ["env", f"LD_LIBRARY_PATH={libraries}", str(HOST / "usr/bin" / name)]


def eventually(holds: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not holds():
        assert time.monotonic() < deadline, f"it never happened that {what}"
        time.sleep(0.2)
